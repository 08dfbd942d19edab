/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/by_step.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"

/* /proc counts in hundredths of a second, so it gives no rate for shorter intervals. */
#define MIN_PROC_SECONDS 0.05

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

static void read_sources(struct step *step, bool all)
{
    static bit_set with_rates;

    if (!with_rates)
        with_rates = quantities_with_rates();
    for (const struct source *const *source = sources; *source; source++) {
        struct sink sink;

        if ((*source)->scope != SCOPE_STEP || !(all || (*source)->quantities & with_rates))
            continue;
        const struct reading *reading = source_read(*source, &step->tasks, &sink);

        for (bit_set left = reading->set; left; left &= left - 1)
            set_total(&step->tallies[first_bit(left)], reading->amounts.of[first_bit(left)]);
    }
}

/* Returns whether the step has used CPU time since the last call. */
static bool take_cpu_time(struct step *step, double at)
{
    struct cpu_use *use = &step->use;
    double used = step->tallies[Q_CPU_TIME].value - use->cpu_time;

    use->busy = used / (at - use->read_at);
    use->cpu_time += used;
    use->read_at = at;
    return used > 0;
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
    bool is_still = !take_cpu_time(step, now);

    /* A task runs for a moment to be stopped or resumed, which cgroup v2 would have shown. */
    if (!(is_still && use->was_still && step->tasks.cgroup.folders[CGROUP_UNIFIED]))
        use->is_suspended = is_still && is_stopped(&step->tasks);
    use->was_still = is_still;
}

/* A step counts as suspended for an interval at both of whose ends it was stopped. */
static void follow_processes(struct step *step, double now)
{
    struct cpu_use *use = &step->use;

    if (step->tasks.end.cpu_time > 0 && now > use->read_at)
        take_cpu_time(step, now);
    if (!is_stopped(&step->tasks))
        use->stopped_since = 0;
    else if (use->stopped_since == 0)
        use->stopped_since = now;
    use->is_suspended = use->stopped_since > 0 && use->stopped_since < now;
}

static void read_step(struct step *step, double now, bool all)
{
    bool is_new = now > step->use.looked_at;

    if (is_new || all)
        read_sources(step, all);
    if (!is_new)
        return;
    step->use.looked_at = now;
    if (!step->tasks.cgroup.gave_times)
        follow_processes(step, now);
    else if (now > step->use.read_at)
        follow_cgroup(step, now);
}

void by_step_read(struct step *step, double now)
{
    read_step(step, now, false);
}

void by_step_read_all(struct step *step, double now)
{
    read_step(step, now, true);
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

bool by_step_await_survivors(struct step *step)
{
    struct family *family = &step->tasks.family;

    return family->missed_survivors = family->stepd && !cgroup_has_times(&step->tasks.cgroup) &&
                                      family_has_survivors(family);
}

void by_step_found_survivors(struct step *step)
{
    step->tasks.family.missed_survivors = false;
    read_sources(step, false);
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
    bool was_stopped = use->stopped_since > 0 && use->stopped_since <= use->read_at;

    use->scanned_at = at;
    if (!found->is_found || found->family.stepd_birth != step->tasks.family.stepd_birth)
        return;
    update_family(&step->tasks.family, &found->family);
    read_sources(step, false);
    /* It may have run between two looks that both found it stopped, as under gang scheduling. */
    if (at - use->read_at >= MIN_PROC_SECONDS && take_cpu_time(step, at) && was_stopped)
        use->stopped_since = 0;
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
