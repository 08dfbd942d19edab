/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A reading covers an interval that ends a few milliseconds after a step has started or ended. It
 * is cut at such edges, and each piece gets its part by time. The last piece gets only idle power,
 * and no work or memory, since no program starts its first kernel so soon. So a step is never given
 * its forerunner's.
 *
 * A piece goes to the steps that held the GPU then, and within a job to those of the highest rank.
 * They get equal parts, or parts by their shards or MPS percentages. If none held it, the energy
 * goes to the idle line. Steps and idle line always add up to the meter, unless a reading came too
 * late to be cut: then the interval is lost to all of them.
 *
 * A GPU does not say whose work it did, so jobs that share one get none of that. */
#include "agent/attribute/gpu_holders.h"

#include <math.h>

#include "agent/attribute/attribute.h"

/* A reading that comes later than this after an edge is lost. */
#define USEFUL_SECONDS 2.0

/* Who holds a GPU during one piece. */
struct holders {
    int gpu;
    double at;
    double count, parts;
    bool are_of_one_job, have_whole;
};

static bool lists_gpu(const struct step *step, int gpu)
{
    return gpu >= 0 && (step->gpus >> gpu & 1);
}

static bool has_gpu(const struct step *step, const struct holders *holders)
{
    return lists_gpu(step, holders->gpu) && !step->use.is_suspended &&
           step->gpus_from <= holders->at && holders->at < step_held_until(step);
}

static bool holds_gpu(const struct step *step, const struct holders *holders)
{
    return has_gpu(step, holders) && step_rank(step) == step->job->top_rank;
}

static double parts_of(const struct step *step)
{
    return step->gpu_hold == GPU_HOLD_PART ? fmax(1, step->gpu_parts) : 1;
}

/* This sets each job's top_rank to the highest of its steps that have the GPU then. */
static struct holders find_holders(const struct node *node, int gpu, double at)
{
    struct holders holders = {gpu, at, .are_of_one_job = true, .have_whole = true};

    for (struct job *job = first_job(node->jobs); job; job = job->next) {
        job->top_rank = 0;
        for (const struct step *step = job->steps; step; step = step->sibling) {
            if (has_gpu(step, &holders) && step_rank(step) > job->top_rank)
                job->top_rank = step_rank(step);
        }
        holders.are_of_one_job &= job->top_rank == 0 || holders.count == 0;
        for (const struct step *step = job->steps; step; step = step->sibling) {
            if (!holds_gpu(step, &holders))
                continue;
            holders.count++;
            holders.parts += parts_of(step);
            holders.have_whole &= step->gpu_hold != GPU_HOLD_PART;
        }
    }
    return holders;
}

/* The first time after that one at which a step takes or gives up the GPU, or else until. */
static double next_edge(const struct node *node, int gpu, double after, double until)
{
    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (lists_gpu(step, gpu))
            until = fmin(until, step_next_edge(step, step->gpus_from, after));
    }
    return until;
}

/* A step's part of the piece's amount. */
static struct amount part_for(const struct step *step, const struct holders *holders,
                              enum quantity quantity, const struct amount *piece)
{
    bool is_held = quantities[quantity].is_held;
    bool job_has_all = holders->are_of_one_job && (holders->have_whole || !is_held);

    if (!is_held && !holders->are_of_one_job && amount_has_value(piece))
        return amount_unavailable(
            "another job shared the GPU, which counts only for all its users");
    return amount_share(
        piece, piece->value * (quantities[quantity].is_max ? 1 : parts_of(step) / holders->parts),
        job_has_all && holders->count == 1, job_has_all);
}

static void add_to_step(struct step *step, const struct holders *holders,
                        const struct device *device, const struct reading *piece, double seconds)
{
    struct step_device *own = step_device(step, device->kind, device->name);

    if (own) {
        struct amount time = amount_of(seconds, QUALITY_MEASURED);

        own->model = device->model;
        own->peaks = device->peaks;
        time = part_for(step, holders, Q_GPU_TIME, &time);
        tally_add_interval(&own->tallies[Q_GPU_TIME], &time, seconds, false);
    }
    for (bit_set left = piece->set; left; left &= left - 1) {
        enum quantity q = first_bit(left);
        struct amount part = part_for(step, holders, q, &piece->amounts.of[q]);

        tally_add_interval(&step->tallies[q], &part, seconds, quantities[q].is_max);
        if (own)
            tally_add_interval(&own->tallies[q], &part, seconds, quantities[q].is_max);
    }
}

/* A piece's part of the reading. The last piece begins at work_until. */
static double value_in(const struct holding *holding, enum quantity quantity, double from,
                       double until, double work_until)
{
    double all = holding->reading->amounts.of[quantity].value;
    double last_rate = quantity == Q_ENERGY_GPU
                           ? fmin(holding->idle_watts, all / (holding->until - holding->from))
                           : 0;

    if (from >= work_until)
        return last_rate * (until - from);
    if (quantities[quantity].is_max)
        return all;
    return (all - last_rate * (holding->until - work_until)) * (until - from) /
           (work_until - holding->from);
}

static void share_piece(struct node *node, const struct holding *holding, double from, double until,
                        double lateness, double work_until)
{
    const struct reading *reading = holding->reading;
    struct holders holders = find_holders(node, holding->gpu, from);
    bool is_exact = lateness <= holding->exact_seconds;
    struct reading piece;

    piece.set = 0;
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        if (!(reading->set & BIT(q)))
            continue;
        struct amount share =
            amount_share(&reading->amounts.of[q], value_in(holding, q, from, until, work_until),
                         is_exact, is_exact);

        if (lateness > USEFUL_SECONDS)
            amount_weaken(&share, QUALITY_UNAVAILABLE, "the device was read too late");
        reading_put(&piece, q, share);
    }
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (!holds_gpu(step, &holders))
            continue;
        add_to_step(step, &holders, &reading->device, &piece, until - from);
        if (!is_exact && lateness <= USEFUL_SECONDS)
            step->late_gpu_seconds += fmin(until - from, lateness);
    }
    if (holders.count == 0 && reading->device.kind && piece.set & BIT(Q_ENERGY_GPU))
        tally_add_interval(&node_tallies(node)->idle[Q_ENERGY_GPU], &piece.amounts.of[Q_ENERGY_GPU],
                           until - from, false);
}

void holders_share_out(struct node *node, const struct holding *holding)
{
    double first_edge = next_edge(node, holding->gpu, holding->from, holding->until);
    double lateness = holding->is_lost ? INFINITY : holding->until - first_edge;
    double work_until = first_edge, from = holding->from, edge;

    while ((edge = next_edge(node, holding->gpu, work_until, holding->until)) < holding->until)
        work_until = edge;
    if (holding->until - work_until > GPU_LEAD_SECONDS)
        work_until = holding->until;
    while (from < holding->until) {
        edge = next_edge(node, holding->gpu, from, holding->until);
        share_piece(node, holding, from, edge, lateness, work_until);
        from = edge;
    }
}

static void count_time_of(struct node *node, int gpu, double from, double until)
{
    while (from < until) {
        double edge = next_edge(node, gpu, from, until);
        struct holders holders = find_holders(node, gpu, from);
        struct amount time = amount_of(edge - from, QUALITY_MEASURED);

        for (struct step *step = first_step(node->jobs); step; step = step->next) {
            if (!holds_gpu(step, &holders))
                continue;
            struct amount part = part_for(step, &holders, Q_GPU_TIME, &time);

            tally_add_interval(&step->tallies[Q_GPU_TIME], &part, edge - from, false);
        }
        if (holders.count > 0)
            attribute_metered(node, Q_GPU_TIME, &time, edge - from);
        from = edge;
    }
}

void holders_count_time(struct node *node, double from, double until)
{
    uint64_t held = 0;

    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        held |= step->gpus;
    for (; held; held &= held - 1)
        count_time_of(node, (int)first_bit(held), from, until);
}
