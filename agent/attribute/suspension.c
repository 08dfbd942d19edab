/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm suspends a job by stopping its processes, and may then freeze its cgroups. The agent has to
 * look for that, and takes the moment of the look for the moment of the change.
 *
 * So what ran since the look before is given to the wrong step. The looks are spaced to keep that a
 * fixed share of the time since the last change: small where another job takes over the CPUs and
 * their counts, and larger where only held cores and their static power are at stake. A job that
 * runs undisturbed is soon looked at only with each sample.
 *
 * What must stay true: a step's CPUs are read before its is_suspended changes. */
#include "agent/attribute/suspension.h"

#include <math.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_step.h"
#include "agent/attribute/cpu_owners.h"

static const struct pace {
    double share;          /* of the time since the last change */
    double least;          /* seconds */
    double least_per_step; /* bounds the cost on a node of many steps */
} taking_turns = {0.001, 0.02, 0.005}, sharing = {0.05, 0.02, 0.01}, alone = {0.05, 0.25, 0.05};

/* Counts are estimates if more than this share of them may be those of the job whose turn came. */
#define DOUBTFUL_SHARE 0.2
/* No CPU runs faster. */
#define MOST_HZ 6e9
/* The CPU time that a change of turns may put into the wrong step's counts. */
#define SWITCH_SECONDS 0.05

static bool is_watched(const struct step *step)
{
    return step->phase == PHASE_RUNNING && step->is_placed;
}

/* The extern step may have no process to show it, so it goes with the job's other steps. */
static bool seems_suspended(struct step *step, bool is_urgent, double now)
{
    bool has_others = false, all_suspended = true;

    for (const struct step *other = step->job->steps; other; other = other->sibling) {
        if (step->id != STEP_EXTERN || other == step || !is_watched(other))
            continue;
        has_others = true;
        all_suspended &= other->use.is_suspended != other->use.is_switching;
    }
    if (has_others)
        return all_suspended;
    /* Its cgroup's CPU time is cheaper to read than its state, but shows a stop one look later. */
    if (!is_urgent && !step->use.is_suspended && cgroup_has_times(&step->tasks.cgroup)) {
        by_step_read(step, now);
        if (!step->use.was_still)
            return false;
    }
    return by_step_is_stopped(step, now);
}

static bool is_beside(const struct step *step, const struct step *other)
{
    return step->job != other->job &&
           hwloc_bitmap_intersects(step->placement.reach, other->placement.reach);
}

/* The list has the newest step first, so a job's extern step comes after its others. */
static bool follow(struct node *node, const struct step *beside, double now)
{
    bool any = false, is_urgent = beside || cpus_mix_jobs(node);

    for (struct step *step = first_step(node->jobs); node->counting && step; step = step->next) {
        if (!is_watched(step) || (beside && !is_beside(step, beside)))
            continue;
        any |= step->use.is_switching =
            seems_suspended(step, is_urgent, now) != step->use.is_suspended;
        if (!step->use.is_switching)
            step->use.checked_at = now;
    }
    for (struct step *step = first_step(node->jobs); any && step; step = step->next) {
        if (step->use.is_switching)
            attribute_step(node, step, now);
    }
    for (struct step *step = first_step(node->jobs); any && step; step = step->next) {
        if (step->use.is_switching)
            by_step_switch(step, now);
    }
    return any;
}

bool suspension_follow(struct node *node, double now)
{
    return follow(node, NULL, now);
}

void suspension_follow_beside(struct node *node, const struct step *step, double now)
{
    follow(node, step, now);
}

static void mark_estimated(struct step *step, double unseen)
{
    double cpu_seconds = step->elapsed * hwloc_bitmap_weight(step->placement.reach);

    step->took_unseen_work |= unseen > NEGLIGIBLE * cpu_seconds;
}

/* A step that has been resumed did its unseen work last, perhaps when the other had ended. */
static double unseen_beside(const struct step *step, const struct step *other)
{
    if (other->phase == PHASE_RUNNING ||
        (step->use.is_suspended && family_is_stopped(&step->tasks.family)))
        return step->use.unseen;
    return step->use.unseen - fmax(0, step->use.read_at - other->stopped_at) *
                                  hwloc_bitmap_weight(step->placement.reach);
}

void suspension_mark_unseen_work(struct node *node)
{
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->use.unseen == 0)
            continue;
        for (struct step *other = first_step(node->jobs); other; other = other->next) {
            if (is_beside(step, other)) {
                double unseen = unseen_beside(step, other);

                mark_estimated(other, unseen);
                mark_estimated(step, unseen);
            }
        }
        step->use.unseen = 0;
    }
}

static bool is_doubtful(const struct step *step, enum activity activity, enum quantity quantity)
{
    return step->others_activity[activity] > DOUBTFUL_SHARE * step->tallies[quantity].value;
}

bool suspension_took_others_work(const struct step *step)
{
    double most_cycles = MOST_HZ * (step->tallies[Q_CPU_TIME].value + SWITCH_SECONDS);

    return step->took_unseen_work || is_doubtful(step, ACTIVITY_CYCLES, Q_CYCLES) ||
           is_doubtful(step, ACTIVITY_INSTRUCTIONS, Q_INSTRUCTIONS) ||
           is_doubtful(step, ACTIVITY_FLOPS, Q_FLOPS) ||
           (step->was_beside_suspended && step->phase != PHASE_RUNNING &&
            step->tallies[Q_CYCLES].value > most_cycles);
}

double suspension_look_interval(const struct node *node, double now)
{
    double changed_at = -INFINITY;
    bool any_suspended = false;

    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (!is_watched(step) || !node->counting)
            continue;
        changed_at = fmax(changed_at, fmax(step->started_at, step->use.switched_at));
        any_suspended |= step->use.is_suspended;
    }
    const struct pace *pace = !cpus_mix_jobs(node) ? &alone
                              : any_suspended      ? &taking_turns
                                                   : &sharing;

    return fmax(pace->share * (now - changed_at),
                fmax(pace->least, pace->least_per_step * (double)count_steps(node->jobs)));
}
