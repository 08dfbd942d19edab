/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A result holds for one fingerprint of the node: its hardware, microcode, kernel and arch file.
 * While any subject that the node counts has no verdict for that, the check goes through these
 * stages, and back to the first whenever a step starts:
 *
 *     DUE -> WATCHING (are the CPUs idle?) -> NOTING (that it starts) -> RUNNING
 *
 * What must stay true:
 * - No kernel runs before the disk or the server has the note. A note that the next agent finds
 *   means that something crashed, and the check is not tried again for that fingerprint.
 * - A node that has no result of its own does not replace the server's before it has heard it.
 * - Nothing here waits, and only the agent's start reads the disk. */
#include "agent/self_check/schedule.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribute/by_socket.h"
#include "agent/host/random.h"
#include "agent/host/timer.h"
#include "agent/jobs/job_table.h"
#include "agent/self_check/trials.h"
#include "agent/sources/plans.h"
#include "common/clock.h"

/* The check comes at a random moment, so that nodes that boot together do not make it together, yet
 * within a minute of a node falling idle. */
#define LEAST_DELAY_SECONDS 10.0
#define MOST_DELAY_SECONDS 35.0

/* A try that leaves something open is followed by another, after four times as long each time. */
#define FIRST_RETRY_SECONDS 4.0
#define MAX_TRIES 8

#define WATCH_SECONDS 1.0
#define IDLE_CPUS 0.5 /* that the system may keep busy, and this share of all CPUs besides */
#define IDLE_SHARE 0.005

#define NOTE_POLL_SECONDS 0.02
#define SERVER_WAIT_SECONDS 2.0
#define DISK_WAIT_SECONDS 10.0

#define FIRST_ASK_SECONDS 0.1

enum stage {
    SETTLED,
    DUE,
    WATCHING,
    NOTING,
    RUNNING,
};

struct schedule {
    struct node *node;
    struct delivery *delivery;
    struct trials *trials;
    struct self_check check;
    unsigned known_failures;

    enum stage stage;
    struct event *timer;
    double since;  /* when the stage began */
    double busy_s; /* of all CPUs then */
    unsigned note; /* its number with the delivery */

    bool awaits_server; /* the node had no file, so the server's result is the one that holds */
    struct event *ask_timer;
    double ask_seconds;
};

static void enter(struct schedule *schedule, enum stage stage, double seconds)
{
    schedule->stage = stage;
    schedule->since = steady_seconds();
    if (stage == SETTLED || stage == RUNNING)
        evtimer_del(schedule->timer);
    else
        timer_arm(schedule->timer, seconds);
}

static void wait_for_moment(struct schedule *schedule)
{
    const struct self_check *check = &schedule->check;

    if (!schedule->node->counting || check->result == SELF_CHECK_OFF ||
        check->result == SELF_CHECK_CRASHED || check->tries >= MAX_TRIES)
        enter(schedule, SETTLED, 0);
    else
        enter(schedule, DUE, random_between(LEAST_DELAY_SECONDS, MOST_DELAY_SECONDS));
}

static void keep(struct schedule *schedule, enum self_check_result result)
{
    schedule->check.result = result;
    schedule->check.time_ms = epoch_ms();
    schedule->note = delivery_put_self_check(schedule->delivery, &schedule->check);
}

/* Withhold what has failed. What the ledgers learnt from wrong counts would skew their shares. */
static void apply_new_failures(struct schedule *schedule)
{
    const struct self_check *check = &schedule->check;
    unsigned fresh = check->failed & ~schedule->known_failures;

    for (enum subject s = 0; s < NSUBJECTS; s++)
        if (fresh & 1U << s)
            log_line("self-check: %s is withheld from now on, as it counted %s; "
                     "\"jobmeter verify\" tells more",
                     subject_name(s), check->failures[s]);
    if (fresh) {
        plans_withhold(schedule->node->plans, check);
        sockets_forget_calibration(schedule->node);
    }
    schedule->known_failures = check->failed;
}

static unsigned open_subjects(const struct schedule *schedule)
{
    return self_check_open(&schedule->check, trials_subjects(schedule->trials));
}

static enum self_check_result result_so_far(const struct self_check *check, bool is_open)
{
    if (check->failed)
        return SELF_CHECK_FAILED;
    if (is_open)
        return check->tries > 0 ? SELF_CHECK_INCONCLUSIVE : SELF_CHECK_WAITING;
    return check->passed ? SELF_CHECK_PASSED : SELF_CHECK_EMPTY;
}

static void end_try(enum trials_end end, void *arg)
{
    struct schedule *schedule = arg;
    struct self_check *check = &schedule->check;
    bool is_open = open_subjects(schedule) != 0;
    double retry = ldexp(FIRST_RETRY_SECONDS, 2 * (int)check->tries++);

    apply_new_failures(schedule);
    if (!is_open)
        check->problem[0] = '\0';
    keep(schedule, end == TRIALS_CRASHED ? SELF_CHECK_CRASHED : result_so_far(check, is_open));
    if (end == TRIALS_OVER && is_open && check->tries < MAX_TRIES) {
        log_debug("self-check: to be tried again: %s", check->problem);
        enter(schedule, DUE, random_between(retry, 2 * retry));
        return;
    }
    if (is_open)
        log_line("self-check: given up: %s; run \"jobmeter verify\"", check->problem);
    else if (!check->failed)
        log_line("self-check: the counters agree with known work");
    enter(schedule, SETTLED, 0);
}

void schedule_stop(struct schedule *schedule)
{
    if (!schedule || schedule->stage <= DUE)
        return;
    trials_stop(schedule->trials);
    apply_new_failures(schedule);
    if (schedule->stage >= NOTING)
        keep(schedule, result_so_far(&schedule->check, true));
    wait_for_moment(schedule);
}

/* NAN if it is not known. */
static double busy_seconds(const struct node *node)
{
    size_t count = (size_t)node->hardware->cpu_limit;
    struct counters_cpu_time *times = calloc(count, sizeof *times);
    double sum = 0;

    if (!times)
        return NAN;
    counters_node_cpu_times(plans_node(node->plans), times);
    for (size_t cpu = 0; cpu < count; cpu++)
        sum += isnan(times[cpu].busy_s) ? 0 : times[cpu].busy_s;
    free(times);
    return sum;
}

static void begin_watching(struct schedule *schedule)
{
    enum self_check_result result = result_so_far(&schedule->check, false);

    if (first_step(schedule->node->jobs)) {
        wait_for_moment(schedule);
    } else if (open_subjects(schedule)) {
        schedule->busy_s = busy_seconds(schedule->node);
        enter(schedule, WATCHING, WATCH_SECONDS);
    } else {
        if (result != schedule->check.result)
            keep(schedule, result);
        enter(schedule, SETTLED, 0);
    }
}

static void end_watching(struct schedule *schedule)
{
    const struct node *node = schedule->node;
    double busy = (busy_seconds(node) - schedule->busy_s) / (steady_seconds() - schedule->since);

    if (!(busy < IDLE_CPUS + IDLE_SHARE * (double)node->hardware->ncpus)) {
        wait_for_moment(schedule);
        return;
    }
    schedule->awaits_server = false;
    keep(schedule, SELF_CHECK_STARTED);
    enter(schedule, NOTING, NOTE_POLL_SECONDS);
}

/* A node without a disk loses its own note in a crash, so the server is given a moment too. */
static void await_note(struct schedule *schedule)
{
    double waited = steady_seconds() - schedule->since;
    struct delivery_status status;

    delivery_status(schedule->delivery, &status);
    if (status.self_check_on_server == schedule->note ||
        (status.self_check_on_disk == schedule->note &&
         (status.problem.text[0] || waited > SERVER_WAIT_SECONDS))) {
        enter(schedule, RUNNING, 0);
        trials_start(schedule->trials);
    } else if (waited > DISK_WAIT_SECONDS) {
        snprintf(schedule->check.problem, sizeof schedule->check.problem,
                 "neither the disk nor the server took the note that it starts");
        end_try(TRIALS_OVER, schedule);
    } else {
        timer_arm(schedule->timer, NOTE_POLL_SECONDS);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct schedule *schedule = arg;

    (void)fd, (void)what;
    if (schedule->stage == DUE)
        begin_watching(schedule);
    else if (schedule->stage == WATCHING)
        end_watching(schedule);
    else
        await_note(schedule);
}

static bool holds_here(const struct schedule *schedule, const struct self_check *check)
{
    return check->result != SELF_CHECK_OFF &&
           strcmp(check->fingerprint, schedule->node->hardware->fingerprint) == 0;
}

/* Bring the result in line with the node and the configuration, and keep it if it is news. */
static void follow_node(struct schedule *schedule, bool is_news)
{
    struct self_check *check = &schedule->check;
    bool is_on = schedule->node->config->agent_self_check;

    if (is_on ? !holds_here(schedule, check) : check->result != SELF_CHECK_OFF) {
        *check = (struct self_check){.result = is_on ? SELF_CHECK_WAITING : SELF_CHECK_OFF,
                                     .time_ms = epoch_ms()};
        snprintf(check->fingerprint, sizeof check->fingerprint, "%s",
                 schedule->node->hardware->fingerprint);
        schedule->awaits_server &= is_on;
        is_news = true;
    } else if (check->result == SELF_CHECK_STARTED) {
        check->result = SELF_CHECK_CRASHED;
        snprintf(check->problem, sizeof check->problem, "jobmeterd or the node went down in it");
        log_line("self-check: not tried again, as %s", check->problem);
        is_news = true;
    }
    if (is_news && !schedule->awaits_server)
        delivery_put_self_check(schedule->delivery, check);
    schedule->known_failures = check->failed;
    plans_withhold(schedule->node->plans, check);
    trials_rewind(schedule->trials);
    wait_for_moment(schedule);
}

static void ask_for_servers_result(evutil_socket_t fd, short what, void *arg)
{
    struct schedule *schedule = arg;
    struct delivery_status status;

    (void)fd, (void)what;
    if (!schedule->awaits_server)
        return;
    delivery_status(schedule->delivery, &status);
    if (!status.server_has_answered) {
        schedule->ask_seconds =
            fmin(2 * schedule->ask_seconds, node_sample_interval(schedule->node));
        timer_arm(schedule->ask_timer, schedule->ask_seconds);
        return;
    }
    schedule->awaits_server = false;
    if (holds_here(schedule, &status.servers_self_check))
        schedule->check = status.servers_self_check;
    follow_node(schedule, true);
}

static void on_node_event(enum node_event event, void *schedule)
{
    if (event == NODE_PLANS_ARRIVE)
        follow_node(schedule, false);
    else
        schedule_stop(schedule);
}

struct schedule *schedule_create(struct node *node, struct delivery *delivery)
{
    struct schedule *schedule = calloc(1, sizeof *schedule);

    if (!schedule)
        return NULL;
    schedule->node = node;
    schedule->delivery = delivery;
    if (!(schedule->timer = evtimer_new(node->base, on_timer, schedule)) ||
        !(schedule->ask_timer = evtimer_new(node->base, ask_for_servers_result, schedule)) ||
        !(schedule->trials = trials_create(node, &schedule->check, end_try, schedule))) {
        schedule_destroy(schedule);
        return NULL;
    }
    schedule->awaits_server = self_check_load(&schedule->check, node->config->agent_state_dir) < 0;
    schedule->ask_seconds = FIRST_ASK_SECONDS;
    timer_arm(schedule->ask_timer, schedule->ask_seconds);
    follow_node(schedule, true);
    node->listener = on_node_event;
    node->listener_arg = schedule;
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    schedule->node->listener = NULL;
    trials_destroy(schedule->trials);
    timer_free(schedule->timer);
    timer_free(schedule->ask_timer);
    free(schedule);
}
