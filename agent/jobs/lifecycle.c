/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step's states. The plugin's requests move it on (agent/hooks/serve.c), and so does finding that
 * its slurmstepd has gone.
 *
 *     start, or a note of one              stop                      goodbye
 *    ------------------------> RUNNING ------------> STOPPED ---------------------> GONE
 *     a checkpoint                |                     |                            ^
 *                                 +---------------------+----------------------------+
 *                                    the connection closes, or slurmstepd is gone: it died
 *
 * A goodbye may come as a note, long after the step's end. It stands for a missing stop too.
 * A step that is GONE leaves the table once its last
 * record has been handed to delivery (agent/records/publisher.c).
 *
 * What must stay true:
 *
 * - A CPU is read before its owners change, so no count goes to a step that came later.
 * - Only a step that is RUNNING owns CPUs, except between step_stop() and steps_hand_on().
 * - Any time of a step that the agent did not count is noted as a gap, never left out silently.
 * - Nothing here waits: the plugin holds the step's tasks until it has its reply. */
#include "agent/jobs/lifecycle.h"

#include <math.h>
#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_step.h"
#include "agent/attribute/cpu_owners.h"
#include "agent/attribute/foreign_work.h"
#include "agent/attribute/suspension.h"
#include "agent/jobs/step_gpus.h"
#include "common/clock.h"

/* Beyond this, the last reading is more likely the next job's than the step's. */
#define MAX_LATE_SECONDS 1.0

#define STALLED_REASON "jobmeterd did not answer in time"
#define ABSENT_REASON "jobmeterd was not running when the step started"

#define CHECK_SECONDS 0.1

/* A requeued job keeps its id, and its steps are numbered from 0 again. */
static bool is_same_attempt(const struct node *node, const struct job *job,
                            const struct request *request)
{
    if (job->origin.job_id != request->job_id || job->origin.uid != request->uid || job->is_over)
        return false;
    return job_is_running(job) ||
           (request->step_id < STEP_INTERACTIVE && request->step_id >= job->next_step &&
            strcmp(job->origin.cluster, node->config->cluster_name) == 0);
}

static struct job *job_for(struct node *node, const struct request *request)
{
    struct job *job = first_job(node->jobs);

    while (job && !is_same_attempt(node, job, request))
        job = job->next;
    if (!job && (job = job_create(node->jobs)))
        job->origin = node_origin(node, request->job_id, request->uid, request->start_ms);
    return job;
}

static bool is_used(const struct plan *plan, void *jobs)
{
    const struct step *step = first_step(jobs);

    while (step && step->plan != plan)
        step = step->next;
    return step != NULL;
}

static void decide_policy(struct node *node, struct step *step, const struct request *request)
{
    char *partition = step->job->partition;

    if ((request->step_id == STEP_BATCH || request->step_id == STEP_EXTERN) &&
        request->partition[0])
        snprintf(partition, NAME_SIZE, "%s", request->partition);
    const struct config *config =
        config_for_partition(node->config, partition[0] ? partition : request->partition);

    if (policy_decide(&step->policy, config, request->options, plans_find_group, node->plans))
        log_line(
            "job %u counts %s: this node lacks a group in \"%s\" or in jobmeter.conf's \"%s\"; "
            "\"jobmeter groups\" lists those that it has",
            request->job_id, step->policy.groups, request->options, config->jobs_group);
    step->job->is_unmeasured &= step->policy.is_unmeasured;
    plans_make_room(node->plans, is_used, node->jobs);
    step_set_plan(step, plans_get(node->plans, step->policy.groups));
}

/* A step as the request describes it, which holds nothing yet. */
static struct step *step_from(struct node *node, const struct request *request)
{
    struct job *job = count_steps(node->jobs) < MAX_STEPS ? job_for(node, request) : NULL;
    struct step *step = job ? step_create(node->jobs, job) : NULL;

    if (!step) {
        log_line("job %u is not measured: there is no room for more than %d steps, or no memory",
                 request->job_id, MAX_STEPS);
        return NULL;
    }
    step->origin = job->origin;
    step->origin.start_ms = request->start_ms;
    step->name = request->name[0] ? strdup(request->name) : NULL;
    step->id = request->step_id;
    step->nodes = step_rank(step) == RANK_SCRIPT ? 1 : request->step_nodes;
    step->ntasks = step_rank(step) == RANK_NUMBERED ? request->step_tasks : step->nodes;
    step_take_gpus(node, step, request);
    step->is_unrecorded = !node->counting;
    if (request->step_id < STEP_INTERACTIVE && request->step_id >= job->next_step)
        job->next_step = request->step_id + 1;
    job->has_new_edge = true;
    family_init(&step->tasks.family, request->stepd_pid, request->pids[0]);
    decide_policy(node, step, request);
    return step;
}

static void set_start(struct step *step, double started_at)
{
    step->started_at = step->gpus_from = step->use.read_at = started_at;
    if (!step->sibling && step->job->drawn_until == 0)
        step->job->started_at = started_at;
}

/* With no task to ask, the extern step may have only Slurm's numbers for its cores, which on some
 * machines are not hwloc's. The other steps know better. */
static void correct_extern_cpus(struct step *extern_step, const struct step *step, bool first)
{
    struct placement *placement = &extern_step->placement;

    if (first)
        hwloc_bitmap_zero(placement->allotted);
    hwloc_bitmap_or(placement->allotted, placement->allotted, step->placement.allotted);
    hwloc_bitmap_copy(placement->reach, placement->allotted);
    placement->is_ambiguous = step->placement.is_ambiguous;
}

/* Slurm tells the extern step neither the job's options nor always its GPUs, so it takes them from
 * the job's other steps. */
static void inform_extern(struct node *node, const struct step *step, double now)
{
    struct job *job = step->job;
    struct step *extern_step = job->steps;
    bool first = !job->has_policy;

    while (extern_step && (extern_step->id != STEP_EXTERN || !extern_step->is_placed))
        extern_step = extern_step->sibling;
    if (!extern_step || extern_step == step)
        return;
    bool misplaced =
        !hwloc_bitmap_isincluded(step->placement.allotted, extern_step->placement.allotted);
    bool other_policy =
        first && !extern_step->has_given_up_use &&
        (extern_step->plan != step->plan || extern_step->policy.off != step->policy.off ||
         extern_step->policy.is_unmeasured != step->policy.is_unmeasured);

    extern_learn_gpus(extern_step, step, now);
    job->has_policy = true;
    if (!misplaced && !other_policy)
        return;
    attribute_step(node, extern_step, now);
    cpus_displace(node, extern_step);
    if (misplaced)
        correct_extern_cpus(extern_step, step, first);
    if (other_policy) {
        extern_step->policy = step->policy;
        job->is_unmeasured = step->policy.is_unmeasured;
        step_set_first_plan(extern_step, step->plan);
    }
    cpus_place(node, extern_step);
}

/* For how long the step has gone on without waiting for this request to be served. */
static double lateness(const struct request *request)
{
    if (!request || !request->deadline_ns)
        return 0;
    return fmax(0, (double)(protocol_now_ns() - request->deadline_ns) * 1e-9);
}

/* The extern step has no task. Under cgroup v1 the child that stands for one is in more of the
 * step's cgroups than slurmstepd is. */
static void find_cgroup(struct step *step, const struct request *request)
{
    struct cgroup *cgroup = &step->tasks.cgroup;
    pid_t task = request->pids[0];

    if (task <= 0 && process_children(request->stepd_pid, &task, 1) == 0)
        task = request->stepd_pid;
    cgroup_find(cgroup, task);
    if (request->pids[0] <= 0 && !cgroup->folders[CGROUP_UNIFIED] &&
        !cgroup->folders[CGROUP_FREEZER]) {
        cgroup_release(cgroup);
        cgroup_find(cgroup, request->stepd_pid);
    }
}

/* Steps that were placed by Slurm's numbers alone move if this step shows that those mean something
 * else. One of them may have been taken to hold the core whose other thread this step has. */
static void find_cpus(struct node *node, struct step *step, const struct request *request)
{
    enum numbering *numbering = job_table_numbering(node->jobs), before = *numbering;

    placement_find(&step->placement, node->hardware->topology, request, &step->tasks.cgroup,
                   numbering);
    if (*numbering == before)
        return;
    for (struct step *other = first_step(node->jobs); other; other = other->next) {
        if (!other->is_placed || !other->placement.is_ambiguous)
            continue;
        attribute_step(node, other, steady_seconds());
        cpus_displace(node, other);
        placement_renumber(&other->placement, node->hardware->topology, *numbering);
        cpus_place(node, other);
    }
}

struct step *step_start(struct node *node, const struct request *request)
{
    node_announce(node, NODE_STEP_STARTS);
    node_hear_names(node, request->node, request->cluster);
    steps_check_alive(node);
    struct step *step = step_from(node, request);
    if (!step)
        return NULL;
    find_cgroup(step, request);
    find_cpus(node, step, request);
    cpus_prepare(node, step);

    double now = steady_seconds();
    set_start(step, now);
    attribute_step(node, step, now);
    suspension_follow_beside(node, step, now);
    inform_extern(node, step, now);
    cpus_place(node, step);

    step->elapsed = lateness(request);
    set_start(step, now - step->elapsed);
    step->gpus_from = now;
    step_add_gap(step, step->started_at, now,
                 request->flags & REQUEST_NOTE ? ABSENT_REASON : STALLED_REASON);
    return step;
}

/* What slurmstepd's getrusage says of the tasks that it has waited for. */
static void take_end(struct step *step, const struct request *request, bool is_final)
{
    if (request)
        step->tasks.end = (struct step_end){
            .is_told = true,
            .is_final = is_final,
            .cpu_time = (double)request->cpu_time_us * 1e-6,
            .system_time = request->flags & REQUEST_HAS_SYSTEM_TIME
                               ? (double)request->system_time_us * 1e-6
                               : NAN,
            .max_resident = (double)request->max_rss_bytes,
            .ntasks = request->ntasks,
            .any_killed = request->signalled > 0,
        };
}

void step_stop(struct node *node, struct step *step, const struct request *request)
{
    double late = lateness(request);

    if (step->phase != PHASE_RUNNING)
        return;
    if (late > MAX_LATE_SECONDS)
        step->distrust = STALLED_REASON;

    double now = steady_seconds();
    take_end(step, request, false);
    by_step_read_end(step, now);
    attribute_step(node, step, now);
    step->phase = PHASE_STOPPED;
    step->stopped_at = now;

    /* The plugin knows when the tasks ended. */
    if (request && request->elapsed_ns > 0 && late > 0)
        late = fmax(late, step->elapsed - (double)request->elapsed_ns * 1e-9);
    step->elapsed = fmax(0, step->elapsed - late);
    step->end_ms -= (int64_t)(late * 1000);
    step->end_was_late |= late > NEGLIGIBLE * step->elapsed;
    step->job->is_over |= step->id == STEP_BATCH || step->id == STEP_EXTERN;
    step->job->has_new_edge = true;
}

void steps_hand_on(struct node *node)
{
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->phase != PHASE_RUNNING)
            cpus_displace(node, step);
    }
}

/* If an agent saw the start, the server may have a record with counts in it. A step that died
 * and has the lowest revision does not replace that. */
static struct step *unknown_step(struct node *node, const struct request *request)
{
    node_hear_names(node, request->node, request->cluster);
    struct step *step = node->counting ? step_from(node, request) : NULL;

    if (!step)
        return NULL;
    step->phase = PHASE_STOPPED;
    step->stopped_at = steady_seconds() - lateness(request);
    step->elapsed = (double)request->elapsed_ns * 1e-9;
    step->end_ms = request->start_ms + request->elapsed_ns / 1000000;
    set_start(step, step->stopped_at - step->elapsed);
    step->gpus_from = step->stopped_at;
    step_add_gap(step, step->started_at - 1e-6, step->stopped_at,
                 ABSENT_REASON ", or has lost its state");
    find_cpus(node, step, request);
    step->state_is_lost = request->flags & REQUEST_ANNOUNCED;
    return step;
}

/* The step was taken for dead as of its checkpoint, but has gone on to an orderly end. */
static void add_unseen_end(struct step *step, const struct request *request)
{
    double unseen = fmax(0, (double)request->elapsed_ns * 1e-9 - step->elapsed);

    step_add_gap(step, step->stopped_at, step->stopped_at + unseen,
                 "jobmeterd was not running when the step ended");
    step->elapsed += unseen;
    step->stopped_at += unseen;
    step->end_ms += (int64_t)(unseen * 1000);
}

void step_goodbye(struct node *node, struct step *step, const struct request *request)
{
    if (!step && !(step = unknown_step(node, request)))
        return;
    if (step->died)
        add_unseen_end(step, request);
    step_stop(node, step, request);
    take_end(step, request, true);
    by_step_read_end(step, step->stopped_at);
    step->wait_status = request->wait_status;
    step->phase = PHASE_GONE;
    step->died = false;
    step->job->has_new_edge = true;
}

void step_died(struct node *node, struct step *step)
{
    if (step->phase == PHASE_GONE)
        return;
    step->died = true;
    step_stop(node, step, NULL);
    steps_hand_on(node);
    step->phase = PHASE_GONE;
}

void step_resume(struct node *node, struct step *step, double downtime, double now)
{
    bool lives = family_stepd_lives(&step->tasks.family);
    double saved_at = now - downtime;

    step_set_plan(step, plans_get(node->plans, step->policy.groups));
    step->is_unrecorded &= !node->counting || !lives;
    if (step->phase != PHASE_GONE && !lives) {
        step->phase = PHASE_GONE;
        step->died = true;
    }
    step->started_at = saved_at - step->elapsed;
    step->use = (struct cpu_use){
        .read_at = saved_at, .switched_at = now, .cpu_time = step->tallies[Q_CPU_TIME].value};
    /* What the checkpoint had of such a step may have gone to the node's line since. */
    for (int q = 0; step->policy.is_unmeasured && q < NQUANTITIES; q++)
        if (quantities[q].scope != SCOPE_STEP)
            step->tallies[q] = (struct tally){0};
    step->has_given_up_use = step->policy.is_unmeasured;
    step->gpus_from = now;
    foreign_work_vouch(step);
    if (step->phase != PHASE_RUNNING) {
        step->stopped_at = saved_at;
        return;
    }
    step_add_gap(step, saved_at, now, "jobmeterd was restarted while the step ran");
    step->elapsed += downtime;
    cpus_place(node, step);
}

/* A goodbye may still be on its way, so a missing step only gives up its CPUs at first. */
void steps_check_alive(struct node *node)
{
    static double checked_at;
    double now = steady_seconds();

    if (fabs(now - checked_at) < CHECK_SECONDS)
        return;
    checked_at = now;
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->is_connected || step->phase == PHASE_GONE)
            continue;
        if (step->stepd_missing_at > 0 && now - step->stepd_missing_at > MAX_LATE_SECONDS) {
            step_died(node, step);
        } else if (step->stepd_missing_at == 0 && !family_stepd_lives(&step->tasks.family)) {
            step->stepd_missing_at = now;
            step->end_was_late |= step->phase == PHASE_RUNNING;
            step_stop(node, step, NULL);
            steps_hand_on(node);
        }
    }
}
