/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts are taken for each CPU, and only a cpuset keeps other processes off it and the step's own
 * on it. Without one, the time that the kernel books to a job's CPUs is compared with the CPU time
 * of the job's processes, for stretches of about a second or more:
 *
 * - The CPUs did more: another's work is in their counts. The stretch's counts are taken back, and
 *   it becomes time that was not counted.
 * - The CPUs did less: the job worked elsewhere. That share of the stretch was not counted.
 *
 * A confined job is compared only if logins can join it unseen, as under cgroup v1 without cpuacct.
 * There the surplus is the job's own, and it is the CPU time that lacks it.
 *
 * The two sides are not read at the same moment, so each is taken at the bound that speaks for the
 * job. A CPU that several jobs own is left out: its counts are marked already. */
#include "agent/attribute/foreign_work.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/by_step.h"
#include "agent/attribute/cpu.h"
#include "common/clock.h"

#define SURPLUS_REASON                                                                             \
    "other processes worked on the job's CPUs, to which Slurm does not confine jobs here"
#define ELSEWHERE_REASON "the job worked on CPUs that Slurm had not given it"

#define MAX_SKEW_SECONDS 1.5

/* What the two sides may differ by: the kernel's ticks, and the node's own daemons. */
#define TICKS_SECONDS 0.02
#define LEAST_DIFFERENCE_SECONDS 0.1
#define DAEMONS_CPUS 0.05
#define TOLERANCE 0.02

static bool hides_logins(const struct step *step)
{
    const struct cgroup *cgroup = &step->tasks.cgroup;

    return step->id == STEP_EXTERN && cgroup->folders[CGROUP_FREEZER] && !cgroup_has_times(cgroup);
}

static bool is_unconfined(const struct step *step)
{
    return step->placement.is_unconfined && step->plan->counts && !step->policy.off;
}

static bool needs_check(const struct job *job)
{
    for (const struct step *step = job->steps; step; step = step->sibling) {
        if (is_unconfined(step) || hides_logins(step))
            return true;
    }
    return false;
}

bool foreign_work_is_possible(const struct node *node)
{
    const struct job *job = first_job(node->jobs);

    while (job && !needs_check(job))
        job = job->next;
    return job != NULL;
}

static void find_reach(const struct job *job, hwloc_bitmap_t reach)
{
    hwloc_bitmap_zero(reach);
    for (const struct step *step = job->steps; step; step = step->sibling)
        hwloc_bitmap_or(reach, reach, step->placement.reach);
}

static void add_times(const struct node *node, struct job *job, hwloc_bitmap_t reach)
{
    const struct cpus *cpus = node->cpus;
    struct job_balance *balance = &job->balance;

    find_reach(job, reach);
    for (const struct cpu *cpu = NULL; (cpu = next_cpu(node, reach, cpu));) {
        if (cpu->sole_job == job)
            balance->least_done +=
                fmax(0, cpu->spent.user_s - cpus->times_seconds + cpu->sole_seconds);
        balance->most_done += cpu->spent.busy_s;
    }
}

void foreign_work_add_times(struct node *node)
{
    hwloc_bitmap_t reach = hwloc_bitmap_alloc();

    for (struct job *job = first_job(node->jobs); reach && job; job = job->next) {
        if (needs_check(job))
            add_times(node, job, reach);
    }
    for (struct cpu *cpu = node->cpus->all; cpu < node->cpus->all + node->cpus->limit; cpu++)
        cpu->sole_job = NULL;
    hwloc_bitmap_free(reach);
}

/* The tallies of the quantities, and then those of the extras. NULL for one that no CPU counts. */
static struct tally *core_tally(struct step *step, size_t index)
{
    if (index >= NQUANTITIES)
        return &step->extras[index - NQUANTITIES].tally;
    return quantities[index].scope == SCOPE_CPU ? &step->tallies[index] : NULL;
}

void foreign_work_vouch(struct step *step)
{
    size_t count = NQUANTITIES + step->nextras;
    struct vouched *all = reallocarray(step->vouched, count, sizeof *all);

    if (!all)
        return;
    step->vouched = all;
    step->nvouched = count;
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = core_tally(step, i);

        all[i] = tally ? (struct vouched){tally->value, tally->weight - tally->missed}
                       : (struct vouched){0};
    }
}

/* Mark a share of what was counted since the last comparison as missed. */
static void disown(struct step *step, double share, bool takes_back, const char *reason)
{
    for (size_t i = 0; i < NQUANTITIES + step->nextras; i++) {
        struct tally *tally = core_tally(step, i);
        struct vouched before = i < step->nvouched ? step->vouched[i] : (struct vouched){0};
        double lost = tally ? share * (tally->weight - tally->missed - before.counted) : 0;

        if (lost <= 0)
            continue;
        tally->weight -= lost;
        tally_add_interval(tally, (struct amount[]){amount_unavailable(reason)}, lost, false);
        if (takes_back)
            tally->value = before.value;
        step->was_mixed_up = true;
    }
}

/* The job's side of a comparison. */
struct own_time {
    double cpu_time, system_time;
    double skew;     /* seconds between its reading and that of the CPUs' times */
    bool is_lacking; /* some of it is known to be lost */
    bool has_gap;    /* the agent has missed some of the stretch */
    bool has_ended;  /* a step has, so this is the last chance for it */
};

static struct own_time read_own_time(struct job *job, double times_at, double now)
{
    struct own_time own = {0};

    if (job->closed) {
        own.cpu_time = job->closed[Q_CPU_TIME].value;
        own.system_time = job->closed[Q_SYSTEM_TIME].value;
    }
    for (struct step *step = job->steps; step; step = step->sibling) {
        if (step->phase == PHASE_RUNNING && cgroup_has_times(&step->tasks.cgroup))
            by_step_read(step, now);
        own.cpu_time += step->tallies[Q_CPU_TIME].value;
        own.system_time += step->tallies[Q_SYSTEM_TIME].value;
        if (step->phase == PHASE_RUNNING)
            own.skew = fmax(own.skew, steady_seconds() - fmin(times_at, by_step_read_until(step)));
        else
            own.skew = fmax(own.skew, step->stopped_at - times_at);
        own.is_lacking |= step->died || step->tasks.end.any_killed;
        own.has_gap |= step->gap > 0 && step->gap_until > job->balance.since;
        own.has_ended |= step->phase == PHASE_GONE;
    }
    return own;
}

static void compare(struct job *job, const struct own_time *own, double seconds)
{
    const struct job_balance *balance = &job->balance;
    double used = own->cpu_time - balance->cpu_time;
    double in_user_mode = used - (own->system_time - balance->system_time);
    double slack = LEAST_DIFFERENCE_SECONDS + DAEMONS_CPUS * seconds + TOLERANCE * used +
                   (TICKS_SECONDS + own->skew + balance->skew) * balance->ncpus;
    bool has_surplus = balance->least_done > used + slack && !own->is_lacking;
    bool has_shortfall =
        in_user_mode > balance->most_done + slack && !own->has_gap && !balance->has_lost_steps;

    for (struct step *step = job->steps; step; step = step->sibling) {
        if (has_surplus && hides_logins(step))
            step->hid_logins = true;
        if (has_surplus && is_unconfined(step))
            disown(step, 1, true, SURPLUS_REASON);
        else if (has_shortfall && is_unconfined(step))
            disown(step, 1 - balance->most_done / in_user_mode, false, ELSEWHERE_REASON);
        foreign_work_vouch(step);
    }
}

void foreign_work_check(struct node *node, double now)
{
    double times_at = node->cpus->times_at;
    hwloc_bitmap_t reach = hwloc_bitmap_alloc();

    for (struct job *job = first_job(node->jobs); reach && job; job = job->next) {
        double seconds = times_at - fmax(job->balance.since, job->started_at);

        if (!needs_check(job))
            continue;
        struct own_time own = read_own_time(job, times_at, now);

        find_reach(job, reach);
        job->balance.ncpus = fmax(job->balance.ncpus, hwloc_bitmap_weight(reach));
        if (own.skew > MAX_SKEW_SECONDS || seconds < (own.has_ended ? 0 : LEAST_TIMES_SECONDS)) {
            job->balance.has_lost_steps |= own.has_ended;
            continue;
        }
        compare(job, &own, seconds);
        job->balance = (struct job_balance){.since = times_at,
                                            .cpu_time = own.cpu_time,
                                            .system_time = own.system_time,
                                            .skew = own.skew,
                                            .ncpus = job->balance.ncpus};
    }
    hwloc_bitmap_free(reach);
}
