/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/by_step.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"

/* /proc counts in hundredths of a second, so it gives no rate for shorter intervals. */
#define MIN_PROC_SECONDS 0.05

/* The CPU time that tasks may show for being stopped. */
#define STOPPING_SECONDS 0.025

/* A total never falls, although /proc is not read in an instant and its sums can. Its quality is
 * the latest reading's. */
static void set_total(struct tally *tally, struct amount amount)
{
    if (!amount_has_value(&amount) && tally->has_value)
        return;
    amount.value = fmax(amount.value, tally->value);
    *tally = (struct tally){0};
    tally_add(tally, &amount, 1, false);
}

enum which_sources {
    WITH_RATES = 1,
    WITHOUT_RATES = 2,
};

static void read_sources(struct step *step, unsigned which)
{
    bit_set with_rates = quantities_with_rates();

    for (const struct source *const *source = sources; *source; source++) {
        struct sink sink;

        if ((*source)->scope != SCOPE_STEP ||
            !(which & ((*source)->quantities & with_rates ? WITH_RATES : WITHOUT_RATES)))
            continue;
        const struct reading *reading = source_read(*source, &step->tasks, &sink);

        for (bit_set left = reading->set; left; left &= left - 1)
            set_total(&step->tallies[first_bit(left)], reading->amounts.of[first_bit(left)]);
    }
}

/* Returns the CPU time that the step has used since the last call. */
static double take_cpu_time(struct step *step, double at)
{
    struct cpu_use *use = &step->use;
    double used = step->tallies[Q_CPU_TIME].value - use->cpu_time;

    use->busy = used / (at - use->read_at);
    use->cpu_time += used;
    use->read_at = at;
    return used;
}

/* Slurm calls no hook when it suspends a job: it freezes the cgroup, or else sends SIGSTOP. */
static bool is_stopped(const struct step_tasks *tasks)
{
    struct process task;

    return cgroup_is_frozen(&tasks->cgroup) ||
           (process_read(&task, tasks->family.first_task) == 0 && task.state == 'T');
}

static void follow_cgroup(struct step *step, double now)
{
    struct cpu_use *use = &step->use;
    bool is_still = take_cpu_time(step, now) <= 0;

    /* A task runs for a moment to be stopped or resumed, which cgroup v2 would have shown. */
    if (!(is_still && use->was_still && step->tasks.cgroup.folders[CGROUP_UNIFIED]))
        use->is_suspended = is_still && is_stopped(&step->tasks);
    use->was_still = is_still;
}

/* A step counts as suspended for an interval at both of whose ends its first task was stopped,
 * unless the last scan showed it at work all the same. */
static void follow_processes(struct step *step, double now)
{
    struct cpu_use *use = &step->use;

    if (step->tasks.end.cpu_time > 0 && now > use->read_at)
        take_cpu_time(step, now);
    if (!is_stopped(&step->tasks))
        use->stopped_since = 0;
    else if (use->stopped_since == 0)
        use->stopped_since = now;
    use->is_suspended = use->stopped_since > 0 && use->stopped_since < now && !use->works_on;
}

static void follow(struct step *step, double now)
{
    if (now <= step->use.looked_at)
        return;
    step->use.looked_at = now;
    if (!step->tasks.cgroup.gave_times)
        follow_processes(step, now);
    else if (now > step->use.read_at)
        follow_cgroup(step, now);
}

void by_step_read(struct step *step, double now)
{
    if (now > step->use.looked_at)
        read_sources(step, WITH_RATES);
    follow(step, now);
}

void by_step_read_for_record(struct step *step)
{
    read_sources(step, WITHOUT_RATES);
}

void by_step_read_end(struct step *step, double now)
{
    struct step_tasks *tasks = &step->tasks;

    if (step->phase == PHASE_RUNNING && by_step_needs_scan(step)) {
        tasks->family.missed_survivors = family_has_survivors(&tasks->family);
        if (tasks->end.is_told && tasks->end.cpu_time == 0)
            family_read_reaped(&tasks->family);
    }
    tasks->has_ended = true;
    read_sources(step, WITH_RATES | WITHOUT_RATES);
    follow(step, now);
}

double by_step_read_until(const struct step *step)
{
    return step->phase == PHASE_RUNNING ? fmax(step->use.read_at, step->use.scanned_at) : INFINITY;
}

bool by_step_needs_scan(const struct step *step)
{
    return step->tasks.family.stepd && !cgroup_has_times(&step->tasks.cgroup) &&
           (step->phase == PHASE_RUNNING ||
            (step->phase == PHASE_STOPPED && step->tasks.family.missed_survivors));
}

bool by_step_scan(struct node *node, double since)
{
    struct scanned_family *families;
    size_t count = 0;
    bool is_fresh = true;

    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        is_fresh &=
            !by_step_needs_scan(step) || step->use.scanned_at >= since || step->started_at > since;
    if (is_fresh || process_scan_is_busy(node->scan) ||
        !(families = calloc(count_steps(node->jobs), sizeof *families)))
        return is_fresh;
    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        const struct family *family = &step->tasks.family;

        if (by_step_needs_scan(step))
            families[count++].family = (struct family){.stepd = family->stepd,
                                                       .stepd_birth = family->stepd_birth,
                                                       .session = family->session,
                                                       .first_task = family->first_task};
    }
    process_scan_begin(node->scan, families, count);
    return false;
}

void by_step_found_survivors(struct step *step)
{
    step->tasks.family.missed_survivors = false;
    read_sources(step, WITH_RATES);
}

static void update_family(struct family *family, const struct family *found)
{
    family->descendants = found->descendants;
    family->ended_orphans.user += fmax(0, family->orphans.user - found->orphans.user);
    family->ended_orphans.system += fmax(0, family->orphans.system - found->orphans.system);
    family->orphans = found->orphans;
    family->most_resident = fmax(family->most_resident, found->most_resident);
}

static void take_scan(struct step *step, const struct scanned_family *found, double at)
{
    struct cpu_use *use = &step->use;

    use->scanned_at = at;
    if (!found->is_found || found->family.stepd_birth != step->tasks.family.stepd_birth)
        return;
    update_family(&step->tasks.family, &found->family);
    read_sources(step, WITH_RATES);
    if (at - use->read_at < MIN_PROC_SECONDS)
        return;
    /* It may run between two looks that both find it stopped, as under gang scheduling; or only its
     * first task is stopped. Then it has used more than it could before it was first seen so. */
    double most_before =
        fmax(0, use->stopped_since - use->read_at) * hwloc_bitmap_weight(step->placement.reach);

    use->works_on =
        take_cpu_time(step, at) > most_before + STOPPING_SECONDS && use->stopped_since > 0;
}

void by_step_take_scan(const struct scanned_family *families, size_t count, double at, void *node)
{
    for (struct step *step = first_step(((struct node *)node)->jobs); step; step = step->next) {
        const struct scanned_family *found =
            by_step_needs_scan(step) ? scanned_family_of(families, count, step->tasks.family.stepd)
                                     : NULL;

        if (found)
            take_scan(step, found, at);
    }
    attribute_note_answer(node);
}
