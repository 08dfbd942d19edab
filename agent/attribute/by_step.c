/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/by_step.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"
#include "common/clock.h"

/* /proc counts in hundredths of a second, so it gives no rate for shorter intervals. */
#define MIN_PROC_SECONDS 0.05

/* The CPU time that tasks may show for being stopped. */
#define STOPPING_SECONDS 0.025

/* How far /proc and the looks for a suspension may be off in the time that a step has run. */
#define UNSEEN_SLACK_SECONDS 0.1

/* A step that keeps this many CPUs busy is at work, although its first task is stopped. */
#define WORKING_CPUS 0.1

/* A step's threads are first sampled at about this age, and then whenever the age has doubled. */
#define FIRST_LOOK_SECONDS 0.5

/* A total never falls, although /proc is not read in an instant and its sums can. Only the estimate
 * of a sum does. Its quality is the latest reading's. */
static void set_total(struct tally *tally, enum quantity quantity, struct amount amount)
{
    bool is_estimate = amount.quality == QUALITY_ESTIMATED || tally->quality == QUALITY_ESTIMATED;

    if (!amount_has_value(&amount) && tally->has_value)
        return;
    if (!is_estimate || quantities[quantity].is_max)
        amount.value = fmax(amount.value, tally->value);
    *tally = (struct tally){0};
    tally_add(tally, &amount, 1, false);
}

enum which_sources {
    WITH_RATES = 1,
    OF_MEMORY = 2, /* a cgroup's is slow to read, so its timeline goes by the last reading */
    OTHERS = 4,
    WITHOUT_RATES = OF_MEMORY | OTHERS,
};

static enum which_sources kind_of(const struct source *source)
{
    if (source->quantities & BIT(Q_MEMORY_PEAK))
        return OF_MEMORY;
    return source->quantities & quantities_with_rates() ? WITH_RATES : OTHERS;
}

static void read_sources(struct step *step, unsigned which)
{
    step->tasks.is_extern = step->id == STEP_EXTERN;
    step->tasks.ncpus = hwloc_bitmap_weight(step->placement.allotted);
    step->tasks.elapsed = step->elapsed;
    for (const struct source *const *source = sources; *source; source++) {
        struct sink sink;

        if ((*source)->scope != SCOPE_STEP || !(which & kind_of(*source)))
            continue;
        step->tasks.cpu_time = step->tallies[Q_CPU_TIME].value;
        const struct reading *reading = source_read(*source, &step->tasks, &sink);

        for (bit_set left = reading->set; left; left &= left - 1)
            set_total(&step->tallies[first_bit(left)], first_bit(left),
                      reading->amounts.of[first_bit(left)]);
    }
}

/* Returns the CPU time that the step has used since the last call. */
static double take_cpu_time(struct step *step, double at)
{
    struct cpu_use *use = &step->use;
    double used = step->tallies[Q_CPU_TIME].value - use->cpu_time;
    double paused = use->paused;

    if (use->is_suspended)
        paused += fmax(0, at - fmax(use->switched_at, use->read_at));
    if (paused == 0 || at - use->read_at - paused >= MIN_PROC_SECONDS) {
        use->busy = used / (at - use->read_at - paused);
        use->knows_busy = true;
    }
    if (paused > 0 && !step->tasks.cgroup.gave_times)
        use->unseen += fmax(0, used - (at - use->read_at - paused + UNSEEN_SLACK_SECONDS) *
                                          hwloc_bitmap_weight(step->placement.reach));
    use->cpu_time += used;
    use->read_at = at;
    use->paused = 0;
    return used;
}

static void follow(struct step *step, double now)
{
    struct cpu_use *use = &step->use;
    double since = use->read_at;

    if (now <= use->looked_at)
        return;
    use->looked_at = now;
    if (now <= since || !(step->tasks.cgroup.gave_times || step->tasks.end.cpu_time > 0))
        return;
    double used = take_cpu_time(step, now);

    use->was_still = used <= 0;
    if (use->stopped_since > 0 && use->stopped_since <= since)
        use->works_on = used > WORKING_CPUS * (now - since);
}

bool by_step_is_stopped(struct step *step, double now)
{
    struct cpu_use *use = &step->use;

    /* Even a process that sleeps has to run for a moment to stop, except under the freezer of
     * cgroup v1. */
    if (use->awake_mark > 0 && use->awake_mark == use->cpu_time && use->looked_at == now &&
        step->tasks.cgroup.gave_times && !step->tasks.cgroup.folders[CGROUP_FREEZER])
        return false;
    bool is_frozen = cgroup_is_frozen(&step->tasks.cgroup);

    use->awake_mark = 0;
    if (!is_frozen && !family_is_stopped(&step->tasks.family)) {
        use->awake_mark = use->cpu_time;
        use->stopped_since = 0;
        use->works_on = false;
        return false;
    }
    if (use->stopped_since == 0)
        use->stopped_since = now;
    if (cgroup_has_times(&step->tasks.cgroup))
        by_step_read(step, now);
    else if (use->works_on && family_is_asleep(&step->tasks.family))
        use->works_on = false;
    return is_frozen || !use->works_on;
}

void by_step_switch(struct step *step, double now)
{
    struct cpu_use *use = &step->use;

    if (use->is_suspended)
        use->paused += fmax(0, now - fmax(use->switched_at, use->read_at));
    step->suspended_doubt += now - fmax(fmax(use->checked_at, use->switched_at),
                                        fmax(step->started_at, step->gap_until));
    use->is_suspended = !use->is_suspended;
    use->is_switching = false;
    use->switched_at = now;
}

void by_step_read(struct step *step, double now)
{
    if (now > step->use.looked_at)
        read_sources(step, WITH_RATES);
    follow(step, now);
}

void by_step_sample(struct step *step, bool reads_all, double now)
{
    bool is_scanned = step->use.scanned_at > step->use.sampled_at;

    by_step_read(step, now);
    if (reads_all || is_scanned)
        read_sources(step, reads_all ? WITHOUT_RATES : OF_MEMORY);
    step->tasks.memory.nsamples += step->tasks.cgroup.gave_memory ? reads_all : is_scanned;
    step->use.sampled_at = now;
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
    tasks->is_extern = step->id == STEP_EXTERN;
    if (step->phase == PHASE_RUNNING)
        step_usage_take_end(tasks);
    tasks->has_ended = true;
    read_sources(step, WITH_RATES);
    read_sources(step, WITHOUT_RATES);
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

bool by_step_is_scanned(const struct step *step)
{
    return (step->tasks.family.stepd && step->phase == PHASE_RUNNING) || by_step_needs_scan(step);
}

static double last_scan_of(const struct step *step)
{
    return fmax(step->started_at, step->tasks.threads.scanned_at);
}

double by_step_next_look(const struct node *node)
{
    double next = INFINITY;

    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        double wait = fmax(FIRST_LOOK_SECONDS, last_scan_of(step) - step->started_at);

        if (by_step_is_scanned(step) && step->phase == PHASE_RUNNING &&
            wait < node_sample_interval(node) / 2)
            next = fmin(next, last_scan_of(step) + wait);
    }
    return next;
}

/* Processes that have not run have nothing new to tell, which spares the scan most batch scripts
 * and extern steps. One scan after they fell still is made all the same: it finds whether they wait
 * for I/O, and the bytes of a child that slurmstepd reaped late. */
static bool can_skip(struct step *step)
{
    struct cpu_use *use = &step->use;

    use->still_scans =
        cgroup_is_still(&step->tasks.cgroup, &use->scan_mark) ? use->still_scans + 1 : 0;
    return use->still_scans > 1 && step->tasks.io.last.times.io_wait == 0;
}

static void describe_for_scan(struct step *step, struct scanned_family *wanted, double now)
{
    const struct family *family = &step->tasks.family;

    wanted->family = (struct family){.stepd = family->stepd,
                                     .stepd_birth = family->stepd_birth,
                                     .session = family->session,
                                     .first_task = family->first_task};
    wanted->wants_memory = !step->tasks.cgroup.gave_memory;
    wanted->seconds = now - last_scan_of(step);
    if (!by_step_needs_scan(step) &&
        snprintf(wanted->cgroup, sizeof wanted->cgroup, "%s",
                 cgroup_times_folder(&step->tasks.cgroup)) >= (int)sizeof wanted->cgroup)
        wanted->cgroup[0] = '\0';
    wanted->is_skipped = wanted->cgroup[0] && can_skip(step);
}

bool by_step_scan(struct node *node, bool for_all, double since)
{
    struct scanned_family *families;
    size_t count = 0;
    bool is_fresh = true;

    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        is_fresh &= !(for_all ? by_step_is_scanned(step) : by_step_needs_scan(step)) ||
                    step->tasks.threads.scanned_at >= since || step->started_at > since;
    if (is_fresh || process_scan_is_busy(node->scan) ||
        !(families = calloc(count_steps(node->jobs), sizeof *families)))
        return is_fresh;
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (by_step_is_scanned(step))
            describe_for_scan(step, &families[count++], steady_seconds());
    }
    process_scan_begin(node->scan, families, count);
    return false;
}

void by_step_found_survivors(struct step *step)
{
    step->tasks.family.missed_survivors = step->tasks.io.has_survivors = false;
    read_sources(step, WITH_RATES);
}

static void update_family(struct family *family, const struct family *found)
{
    family->awake = found->awake;
    family->descendants = found->descendants;
    family->ended_orphans.user += fmax(0, family->orphans.user - found->orphans.user);
    family->ended_orphans.system += fmax(0, family->orphans.system - found->orphans.system);
    family->orphans = found->orphans;
    family->most_anonymous = fmax(family->most_anonymous, found->most_anonymous);
}

static void take_scan(struct step *step, const struct scanned_family *found, double at)
{
    struct cpu_use *use = &step->use;

    use->scanned_at = at;
    if (!found->is_found || found->family.stepd_birth != step->tasks.family.stepd_birth)
        return;
    update_family(&step->tasks.family, &found->family);
    if (step->phase == PHASE_RUNNING && !step->tasks.cgroup.gave_memory)
        step->tasks.memory.level = found->family.most_anonymous;
    if (!by_step_needs_scan(step))
        return;
    read_sources(step, WITH_RATES);
    if (at - use->read_at < MIN_PROC_SECONDS)
        return;
    /* If only its first task is stopped, it has used more than it could before that was seen. */
    double most_before =
        fmax(0, use->stopped_since - use->read_at) * hwloc_bitmap_weight(step->placement.reach);

    use->works_on =
        take_cpu_time(step, at) > most_before + STOPPING_SECONDS && use->stopped_since > 0;
}

/* A scan that began before the tasks ended would count again what slurmstepd has reaped since. */
static void take_usage(struct step *step, const struct scanned_family *found, double at)
{
    step->tasks.threads.scanned_at = at;
    if (found->is_skipped)
        step_usage_take_rest(&step->tasks, found->seconds);
    if (!found->is_found || found->family.stepd_birth != step->tasks.family.stepd_birth)
        return;
    if (step->phase == PHASE_RUNNING)
        step_usage_take_scan(&step->tasks, &found->usage, found->seconds, step->use.is_suspended);
    else if (at >= step->stopped_at)
        step_usage_take_survivors(&step->tasks, &found->usage);
}

void by_step_take_scan(const struct scanned_family *families, size_t count, double at, void *node)
{
    for (struct step *step = first_step(((struct node *)node)->jobs); step; step = step->next) {
        const struct scanned_family *found =
            by_step_is_scanned(step) ? scanned_family_of(families, count, step->tasks.family.stepd)
                                     : NULL;

        if (found)
            take_usage(step, found, at);
        /* Slurm's memory controller is apart from the one for CPU time, and often not in use. */
        if (found &&
            (by_step_needs_scan(step) ? !found->cgroup[0] : !step->tasks.cgroup.gave_memory))
            take_scan(step, found, at);
    }
    attribute_note_answer(node);
}
