/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The child first lists its kernels. Then there is a process for each trial, and trial.c judges its
 * rounds of work and the rests between them:
 *
 *     start -> "ready" -> round -> [rest -> round]... -> the process ends
 *
 * What must stay true:
 * - There is one process at a time, with one thread that works.
 * - The sockets' meters are read through the agent's own intervals, so their counts go to the idle
 *   line as ever, and no second set of counters competes with them.
 * - No ledger learns from an interval in which a kernel ran. */
#include "agent/self_check/trials.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/unowned_load.h"
#include "agent/host/timer.h"
#include "agent/self_check/child.h"
#include "agent/self_check/trial.h"
#include "agent/sources/source.h"
#include "common/clock.h"

#define DEADLINE_SECONDS 2.8

/* The length of a round, by the kind of kernel and by whether its events need many turns. */
static const double round_seconds[2][2] = {{0.015, 0.06}, {0.04, 0.2}};

#define MEMORY_KERNEL "copy"
#define MAX_SOCKETS 4 /* whose memory is tried */
#define MAX_RUNS (2 * MAX_KERNELS + MAX_SOCKETS)

/* The groups that count what the default one may leave out, under kernels whose names end so. */
static const struct {
    const char *group;
    const char *suffix;
    enum subject subject;
} precisions[] = {{"FLOPS_DP", "_dp", SUBJECT_FLOPS_DP}, {"FLOPS_SP", "_sp", SUBJECT_FLOPS_SP}};
#define NPRECISIONS (sizeof precisions / sizeof *precisions)

/* What one trial is to do. */
struct run {
    struct kernel_name kernel;
    const char *group;
    unsigned subjects;
    int cpu;
};

struct trials {
    struct node *node;
    struct self_check *check;
    trials_callback *callback;
    void *arg;
    struct child *child;
    struct event *deadline;
    struct event *rest_timer;

    bool is_listed;
    size_t nruns;
    size_t next;
    struct run runs[MAX_RUNS];
    unsigned doubtful;
    const char *doubt; /* why the last of those is */

    /* Of the run under way. */
    struct trial trial;
    void *counters; /* of cores_source */
    double read_at;
    struct tally metered[NSUBJECTS];
};

static const struct counters_quantity *counted(const struct plan *plan, enum subject subject)
{
    int index = counters_plan_find(plan->counters, subject_name(subject));
    const struct counters_quantity *quantity =
        index < 0 ? NULL : counters_plan_quantity(plan->counters, (size_t)index);

    return quantity && !quantity->reason ? quantity : NULL;
}

static unsigned subjects_of(const struct trials *trials, const char *group, bool memory_kernel)
{
    const struct plan *plan = plans_get(trials->node->plans, group);
    unsigned set = 0;

    for (enum subject s = 0; s < NSUBJECTS; s++)
        set |= subject_is_tested(s, memory_kernel) && counted(plan, s) ? 1U << s : 0;
    return set;
}

/* That precision, as a set, if only its own group counts it. */
static unsigned precision_apart(const struct trials *trials, size_t i)
{
    return subjects_of(trials, precisions[i].group, false) & 1U << precisions[i].subject &
           ~subjects_of(trials, "default", false);
}

unsigned trials_subjects(const struct trials *trials)
{
    unsigned set = subjects_of(trials, "default", false) | subjects_of(trials, "default", true);

    for (size_t i = 0; i < NPRECISIONS; i++)
        set |= precision_apart(trials, i);
    return set;
}

/* The socket's last CPU that the agent may use, since the system's work gathers on the first. */
static int cpu_in(const struct counters_domain *socket)
{
    cpu_set_t allowed[16];
    bool is_known = sched_getaffinity(0, sizeof allowed, allowed) == 0;

    for (size_t i = socket->ncpus; is_known && i-- > 0;)
        if (CPU_ISSET_S((size_t)socket->cpus[i], sizeof allowed, allowed))
            return socket->cpus[i];
    return -1;
}

static void add_run(struct trials *trials, struct run run)
{
    if (run.subjects && run.cpu >= 0 && trials->nruns < MAX_RUNS)
        trials->runs[trials->nruns++] = run;
}

static void add_memory_runs(struct trials *trials, const struct kernel_name *kernel)
{
    const struct counters_hardware *hardware = trials->node->hardware;
    unsigned subjects = subjects_of(trials, "default", true);

    for (size_t s = 0; s < hardware->ndomains && s < MAX_SOCKETS; s++)
        add_run(trials, (struct run){*kernel, "default", subjects, cpu_in(&hardware->domains[s])});
}

/* The sockets take turns. */
static void add_flops_runs(struct trials *trials, const struct kernel_name *kernel)
{
    const struct counters_hardware *hardware = trials->node->hardware;
    int cpu = -1;

    for (size_t s = 0; cpu < 0 && s < hardware->ndomains; s++)
        cpu = cpu_in(&hardware->domains[(trials->nruns + s) % hardware->ndomains]);
    add_run(trials, (struct run){*kernel, "default", subjects_of(trials, "default", false), cpu});
    for (size_t i = 0; i < NPRECISIONS; i++)
        if (strstr(kernel->name, precisions[i].suffix))
            add_run(trials,
                    (struct run){*kernel, precisions[i].group, precision_apart(trials, i), cpu});
}

static void close_counters(struct trials *trials)
{
    cores_source.close(trials->counters);
    trials->counters = NULL;
}

void trials_stop(struct trials *trials)
{
    struct node *node = trials->node;

    if (!node->is_self_checking)
        return;
    child_kill(trials->child);
    evtimer_del(trials->deadline);
    evtimer_del(trials->rest_timer);
    close_counters(trials);
    attribute_all(node, steady_seconds());
    unowned_load_forget(node);
    node->is_self_checking = false;
}

void trials_rewind(struct trials *trials)
{
    trials->is_listed = false;
    trials->nruns = trials->next = 0;
    trials->doubtful = 0;
}

static void note_problem(struct trials *trials, const char *problem)
{
    snprintf(trials->check->problem, sizeof trials->check->problem, "%s", problem);
}

static void end(struct trials *trials, enum trials_end how)
{
    trials_stop(trials);
    trials->callback(how, trials->arg);
}

static void give_up(struct trials *trials, const char *problem)
{
    note_problem(trials, problem);
    end(trials, TRIALS_OVER);
}

static void finish(struct trials *trials)
{
    unsigned tried = 0;

    for (size_t i = 0; i < trials->nruns; i++)
        tried |= trials->runs[i].subjects;
    trials->check->passed |= self_check_open(trials->check, tried) & ~trials->doubtful;
    if (trials->doubtful)
        note_problem(trials, trials->doubt);
    if (self_check_open(trials->check, trials_subjects(trials) & ~tried))
        note_problem(trials,
                     "jobmeterd may not run on any CPU that jobs get, or has no kernel for it");
    trials_rewind(trials);
    end(trials, TRIALS_OVER);
}

static void start_child(struct trials *trials, const char *const *arguments)
{
    if (child_start(trials->child, arguments) < 0)
        give_up(trials, "the program that does known work could not be started");
}

static void start_run(struct trials *trials)
{
    while (trials->next < trials->nruns &&
           !self_check_open(trials->check, trials->runs[trials->next].subjects))
        trials->next++;
    if (trials->next == trials->nruns) {
        finish(trials);
        return;
    }
    const struct run *run = &trials->runs[trials->next];
    const struct plan *plan = plans_get(trials->node->plans, run->group);
    char bytes[24], cpu[24];
    struct amount lack;

    trials->trial = (struct trial){.open = self_check_open(trials->check, run->subjects)};
    for (enum subject s = 0; s < NSUBJECTS; s++)
        if (trials->trial.open & 1U << s && counted(plan, s)->multiplexed)
            trials->trial.scaled |= 1U << s;
    snprintf(bytes, sizeof bytes, "%zu", CHILD_ARRAY_BYTES);
    snprintf(cpu, sizeof cpu, "%d", run->cpu);
    if ((trials->counters =
             cores_source.open(&(struct target){.plan = plan, .cpu = run->cpu}, &lack)))
        start_child(trials, (const char *[]){run->kernel.name, bytes, cpu, NULL});
    else
        give_up(trials, lack.reason);
}

static double count_of(const struct amount *amount)
{
    if (amount_is_whole(amount))
        return amount->value;
    return strcmp(amount->reason, COUNTERS_IMPOSSIBLE) == 0 ? INFINITY : NAN;
}

/* The whole node's, so it does not matter which socket holds the kernel's memory. */
static double read_meter(struct trials *trials, enum subject subject, int quantity)
{
    struct tally before = trials->metered[subject];
    const struct tally *now = &node_tallies(trials->node)->metered[quantity];

    trials->metered[subject] = *now;
    return now->missed > before.missed ? NAN : now->value - before.value;
}

/* What has been counted since the last call. Returns how many seconds ago that was. */
static double read_counts(struct trials *trials, double counts[NSUBJECTS])
{
    double before = trials->read_at;
    struct sink sink;
    const struct reading *cores = source_read(&cores_source, trials->counters, &sink);

    trials->read_at = steady_seconds();
    if (trials->runs[trials->next].kernel.memory)
        attribute_all(trials->node, trials->read_at);
    for (enum subject s = 0; s < SUBJECT_CORE_READS; s++) {
        int q = quantity_find(subject_name(s));

        if (quantities[q].scope == SCOPE_SOCKET)
            counts[s] = read_meter(trials, s, q);
        else
            counts[s] = cores->set & BIT(q) ? count_of(&cores->amounts.of[q]) : NAN;
    }
    counts[SUBJECT_CORE_READS] = cores->activity[ACTIVITY_READ_BYTES];
    counts[SUBJECT_CORE_WRITES] = cores->activity[ACTIVITY_WRITE_BYTES];
    return trials->read_at - before;
}

static double round_length(const struct trials *trials)
{
    return round_seconds[trials->runs[trials->next].kernel.memory][trials->trial.scaled != 0];
}

/* The kernel reads one half of its memory, and writes the other. Where the firmware names no L3
 * cache, there may be a large one all the same. */
static double cached_share(const struct trials *trials)
{
    hwloc_topology_t topology = trials->node->hardware->topology;
    hwloc_obj_t cpu =
        hwloc_get_pu_obj_by_os_index(topology, (unsigned)trials->runs[trials->next].cpu);

    if (!cpu || !hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_L3CACHE, cpu))
        return 1;
    return fmin(1, 2 * (double)cache_bytes(topology, cpu->cpuset) / CHILD_ARRAY_BYTES);
}

static void note_failure(struct trials *trials, enum subject subject)
{
    const struct run *run = &trials->runs[trials->next];
    double ratio = trials->trial.ratios[subject];
    char count[40] = "more than the hardware can do";

    if (isfinite(ratio))
        snprintf(count, sizeof count, "%.3g times the known work", ratio);
    snprintf(trials->check->failures[subject], sizeof trials->check->failures[subject],
             "%s, under %.20s on CPU %d", count, run->kernel.name, run->cpu);
    trials->check->failed |= 1U << subject;
}

/* Returns whether the trial was over. */
static bool conclude_run(struct trials *trials)
{
    const struct trial *trial = &trials->trial;

    if (trial->open)
        return false;
    for (enum subject s = 0; s < NSUBJECTS; s++)
        if (trial->failed & 1U << s)
            note_failure(trials, s);
    if (trial->doubtful)
        trials->doubt = trial->doubt;
    trials->doubtful |= trial->doubtful;
    trials->next++;
    close_counters(trials);
    child_dismiss(trials->child);
    return true;
}

static void end_rest(evutil_socket_t fd, short what, void *arg)
{
    struct trials *trials = arg;
    double counts[NSUBJECTS];
    double seconds = read_counts(trials, counts);

    (void)fd, (void)what;
    trial_add_rest(&trials->trial, seconds, counts);
    if (!conclude_run(trials))
        child_ask(trials->child, round_length(trials));
}

/* Anything other than the expected answer is the program's own account of what went wrong. */
static void take_line(const char *line, void *arg)
{
    struct trials *trials = arg;
    struct known_work work = known_work_parse(line);
    struct kernel_name kernel;
    double counts[NSUBJECTS];

    if (!trials->is_listed && kernel_name_parse(&kernel, line)) {
        if (!kernel.memory)
            add_flops_runs(trials, &kernel);
        else if (strcmp(kernel.name, MEMORY_KERNEL) == 0)
            add_memory_runs(trials, &kernel);
    } else if (trials->counters && strcmp(line, "ready") == 0) {
        read_counts(trials, counts);
        child_ask(trials->child, round_length(trials));
    } else if (trials->counters && work.seconds > 0) {
        read_counts(trials, counts);
        work.cached_share = cached_share(trials);
        trial_add_round(&trials->trial, &work, counts);
        if (!conclude_run(trials))
            timer_arm(trials->rest_timer, round_length(trials));
    } else {
        give_up(trials, line);
    }
}

/* A service manager or a terminal signals all of the agent's processes when it is to end. */
static void take_end(int status, void *arg)
{
    struct trials *trials = arg;

    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGINT &&
        WTERMSIG(status) != SIGHUP) {
        note_problem(trials, strsignal(WTERMSIG(status)));
        end(trials, TRIALS_CRASHED);
    } else if (status != 0 || trials->counters) {
        give_up(trials, "the program that does known work ended early");
    } else {
        trials->is_listed = true;
        start_run(trials);
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    give_up(arg, "it did not finish in its three seconds");
}

void trials_start(struct trials *trials)
{
    attribute_all(trials->node, steady_seconds());
    trials->node->is_self_checking = true;
    timer_arm(trials->deadline, DEADLINE_SECONDS);
    if (trials->is_listed) {
        start_run(trials);
        return;
    }
    trials_rewind(trials);
    start_child(trials, (const char *[]){"--list", NULL});
}

struct trials *trials_create(struct node *node, struct self_check *check, trials_callback *callback,
                             void *arg)
{
    static const struct child_calls calls = {take_line, take_end};
    struct trials *trials = calloc(1, sizeof *trials);

    if (!trials)
        return NULL;
    trials->node = node;
    trials->check = check;
    trials->callback = callback;
    trials->arg = arg;
    if ((trials->child = child_create(node->base, &calls, trials)) &&
        (trials->deadline = evtimer_new(node->base, on_deadline, trials)) &&
        (trials->rest_timer = evtimer_new(node->base, end_rest, trials)))
        return trials;
    trials_destroy(trials);
    return NULL;
}

void trials_destroy(struct trials *trials)
{
    if (!trials)
        return;
    child_destroy(trials->child);
    timer_free(trials->deadline);
    timer_free(trials->rest_timer);
    free(trials);
}
