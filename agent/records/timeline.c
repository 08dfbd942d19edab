/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time since the series' end is cut wherever one of the job's steps started or ended, or the
 * agent missed some of one. Each piece becomes a point. Each step's growth is spread over the
 * pieces in which it was counted, so none of it shows before the step began or after it ended.
 *
 * A step that another outranks owns few CPUs or none meanwhile, so its growth goes mostly to the
 * other pieces. That does not hold for SCOPE_STEP, which counts its processes wherever they run.
 *
 * A reading of /proc or of a device can come after its time has been drawn. That time, and the time
 * in which the reading then arrives, are drawn as not counted: a gap, not a dip and then a spike.
 */
#include "agent/records/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_step.h"
#include "agent/records/gpu_timeline.h"
#include "agent/records/step_amounts.h"

/* So that a step that was outranked throughout still has somewhere to put its growth. */
#define LEAST_CPUS 1e-6

/* A slow source may be behind by this, and the least length of a point, and still be on time. */
#define SLACK_SECONDS 0.5

/* One step's part of the new time. */
struct step_part {
    const struct step *step;
    double from, until;
    bool has_ended;
    double gap_from, gap_until;
    int rank;
    double cpus;
    double owned;       /* CPUs, in the piece at hand */
    double seconds;     /* in all its pieces */
    double cpu_seconds; /* of CPUs that it owned in the pieces that were counted */
    struct step_growth {
        double value;
        double counted; /* 0 to 1, or NAN if it does not apply */
        enum quality quality;
    } of[NQUANTITIES];
};

struct extension {
    struct job *job;
    struct jobs_growth *growth;
    struct step_part *parts;
    size_t nparts;
    int64_t least_ms;
    double from, until;
};

double timeline_least_seconds(const struct node *node)
{
    return fmin(1, node_sample_interval(node) / 4);
}

static double counted_since(const struct drawn *drawn, const struct tally *tally,
                            const struct amount *amount, enum scope scope)
{
    double weight = tally->weight - drawn->weight;

    if (!amount_has_value(amount))
        return amount->does_not_apply ? NAN : 0;
    if (scope == SCOPE_STEP || !(weight > 0))
        return 1;
    return 1 - (tally->missed - drawn->missed) / weight;
}

static void take_growth(const struct node *node, struct step *step, struct step_growth *of)
{
    struct drawn *drawn = step->drawn;
    struct amounts amounts;

    amounts_of_step(node, step, &amounts);
    for (bit_set left = drawn_quantities(); left; left &= left - 1, drawn++) {
        unsigned q = first_bit(left);
        const struct amount *amount = &amounts.of[q];
        const struct tally *tally = &step->tallies[q];
        double value = amount_has_value(amount) ? amount->value : drawn->value;

        of[q] = (struct step_growth){quantities[q].is_max ? value : fmax(0, value - drawn->value),
                                     counted_since(drawn, tally, amount, quantities[q].scope),
                                     amount->job_quality};
        *drawn = (struct drawn){fmax(value, drawn->value), tally->weight, tally->missed};
    }
    /* The timeline of memory is its level, which can fall, and not the peak so far. */
    if (step->tasks.memory.level > 0 && !step->policy.is_unmeasured)
        of[Q_MEMORY_PEAK] = (struct step_growth){step->tasks.memory.level, 1, QUALITY_MEASURED};
}

void timeline_resume(const struct node *node, struct step *step)
{
    struct step_growth before[NQUANTITIES];

    take_growth(node, step, before);
    gpu_timeline_take(step, true);
    step->gap_from = step->job->drawn_until;
    step->gap_until = step->started_at + step->elapsed;
}

/* Returns whether the scope's growth is left out, because its sources are late now or were at the
 * last extension. */
static bool leave_out_if_late(const struct node *node, struct step_part *part, enum scope scope,
                              double read_until, bool *was_late)
{
    bool is_late = part->until - read_until > timeline_least_seconds(node) + SLACK_SECONDS;
    bool leaves_out = is_late || *was_late;

    *was_late = is_late;
    for (int q = 0; leaves_out && q < NQUANTITIES; q++) {
        if (quantities[q].scope != scope || isnan(part->of[q].counted))
            continue;
        if (quantities[q].energy_domain)
            part->of[Q_ENERGY].value = fmax(0, part->of[Q_ENERGY].value - part->of[q].value);
        part->of[q].value = part->of[q].counted = 0;
    }
    return leaves_out;
}

static void describe_part(const struct node *node, struct step *step,
                          const struct extension *extension, struct step_part *part)
{
    part->from = fmax(extension->from, step->started_at);
    part->until = fmin(extension->until, step->started_at + step->elapsed);
    part->gap_from = fmax(part->from, step->gap_from);
    part->gap_until = fmin(part->until, step->gap_until);
    if (step->gap_until - step->gap_from < timeline_least_seconds(node))
        part->gap_from = part->gap_until = part->from;
    part->step = step;
    part->rank = step_rank(step);
    part->cpus = hwloc_bitmap_weight(step->placement.allotted);
    part->has_ended = step->phase != PHASE_RUNNING;
    take_growth(node, step, part->of);
    extension->growth->lacks_scan |=
        leave_out_if_late(node, part, SCOPE_STEP, by_step_read_until(step), &step->scan_was_late);
    if (step->gpus)
        gpu_timeline_take(step,
                          leave_out_if_late(node, part, SCOPE_DEVICE, devices_read_until(node),
                                            &step->devices_were_late));
    /* GPUs whose energy could never be read leave the other domains' power to be drawn. */
    if (step->tallies[Q_ENERGY_GPU].has_loss && !step->tallies[Q_ENERGY_GPU].has_value)
        part->of[Q_ENERGY_GPU].counted = NAN;
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantities[q].energy_domain)
            part->of[Q_ENERGY].counted = fmin(part->of[Q_ENERGY].counted, part->of[q].counted);
}

/* The end of the piece that begins then, and whether a step starts or ends there. */
static double piece_end(const struct extension *extension, double from, bool *at_edge)
{
    double edge = INFINITY, until = extension->until;

    for (size_t i = 0; i < extension->nparts; i++) {
        const struct step_part *part = &extension->parts[i];

        edge = part->from > from ? fmin(edge, part->from) : edge;
        edge = part->until > from && part->has_ended ? fmin(edge, part->until) : edge;
        if (part->gap_until <= part->gap_from)
            continue;
        until = part->gap_from > from ? fmin(until, part->gap_from) : until;
        until = part->gap_until > from ? fmin(until, part->gap_until) : until;
    }
    *at_edge = edge <= until;
    return fmin(edge, until);
}

static bool runs_at(const struct step_part *part, double at)
{
    return part->from <= at && at < part->until;
}

static bool is_missed_at(const struct step_part *part, double at)
{
    return part->gap_from <= at && at < part->gap_until;
}

/* Set owned for each step that runs then: its CPUs, less those of the steps that outrank it. */
static void find_owned_cpus(struct extension *extension, double at)
{
    double of_rank[RANK_NUMBERED + 1] = {0};
    struct step_part *end = extension->parts + extension->nparts;

    for (const struct step_part *part = extension->parts; part < end; part++)
        of_rank[part->rank] += runs_at(part, at) ? part->cpus : 0;
    for (struct step_part *part = extension->parts; part < end; part++) {
        double taken = 0;

        for (int rank = part->rank + 1; rank <= RANK_NUMBERED; rank++)
            taken = fmax(taken, of_rank[rank]);
        part->owned = runs_at(part, at) ? fmax(LEAST_CPUS, part->cpus - taken) : 0;
    }
}

static void weigh_piece(struct extension *extension, double from, double until, bool at_edge)
{
    (void)at_edge;
    for (size_t i = 0; i < extension->nparts; i++) {
        struct step_part *part = &extension->parts[i];

        part->seconds += part->owned > 0 ? until - from : 0;
        part->cpu_seconds += is_missed_at(part, from) ? 0 : part->owned * (until - from);
    }
}

/* The job's amount in one piece. Its coverage is the share of the piece that was counted. */
static struct amount sum_piece(const struct extension *extension, int q, double from, double until)
{
    bool is_own = quantities[q].scope == SCOPE_STEP;
    struct amount sum = {0};
    double weight = 0;

    for (size_t i = 0; i < extension->nparts; i++) {
        const struct step_part *part = &extension->parts[i];
        const struct step_growth *growth = &part->of[q];

        if (part->owned == 0 || isnan(growth->counted))
            continue;
        weight += part->owned;
        if (!is_own && is_missed_at(part, from))
            continue;
        if (quantities[q].is_max)
            sum.value = is_own ? sum.value + growth->value : fmax(sum.value, growth->value);
        else
            sum.value += growth->value * (until - from) *
                         (is_own ? 1 / part->seconds : part->owned / part->cpu_seconds);
        sum.coverage += part->owned * growth->counted;
        if (growth->counted > 0 && growth->quality > sum.quality)
            sum.quality = sum.job_quality = growth->quality;
    }
    sum.coverage = weight > 0 ? sum.coverage / weight : 0;
    return sum;
}

/* A piece that was not counted at all stays out of the time by which a rate is divided. */
static void add_to_recent(struct tally *tally, int q, const struct amount *piece, double seconds)
{
    struct amount amount = amount_of(piece->value, piece->quality);

    if (piece->coverage < NEGLIGIBLE)
        return;
    if (piece->coverage < 1 - NEGLIGIBLE)
        amount_weaken(&amount, QUALITY_PARTIAL, "some of the last sample is missing");
    tally_add(tally, &amount, seconds, quantities[q].is_max);
}

static void draw_piece(struct extension *extension, double from, double until, bool at_edge)
{
    struct job *job = extension->job;
    bool has_point =
        series_append(&job->series, llround(1000 * (until - job->started_at)), at_edge) == 0;

    for (int q = 0; q < NQUANTITIES; q++) {
        if (!quantity_has_rate(q))
            continue;
        struct amount piece = sum_piece(extension, q, from, until);

        if (has_point && (piece.coverage >= NEGLIGIBLE || piece.value > 0))
            series_put(&job->series, (enum quantity)q, NULL, piece.value, piece.coverage);
        add_to_recent(&job_rate(job, q)->recent, q, &piece, until - from);
        if (until > extension->growth->since)
            add_to_recent(&extension->growth->of[q], q, &piece, until - from);
    }
    for (size_t i = 0; has_point && i < extension->nparts; i++) {
        const struct step_part *part = &extension->parts[i];

        if (part->owned > 0 && !is_missed_at(part, from))
            gpu_timeline_put(part->step, part->owned * (until - from) / part->cpu_seconds);
    }
    series_settle(&job->series, extension->least_ms);
}

/* A step's last readings can arrive after the series has passed its end. */
static void add_late_growth(struct extension *extension, const struct step_part *part)
{
    struct series *series = &extension->job->series;

    gpu_timeline_put(part->step, part->cpu_seconds > 0 ? 0 : 1);
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        bool is_drawn = (quantities[q].scope == SCOPE_STEP ? part->seconds : part->cpu_seconds) > 0;
        const struct series_track *track;

        if (!is_drawn && part->of[q].value > 0 && (track = series_find(series, q, NULL)))
            series_put(series, q, NULL, part->of[q].value,
                       track->points[series->npoints - 1].counted);
    }
}

static void each_piece(struct extension *extension,
                       void (*visit)(struct extension *, double from, double until, bool at_edge))
{
    double from = extension->from;

    while (from < extension->until) {
        bool at_edge;
        double until = piece_end(extension, from, &at_edge);

        find_owned_cpus(extension, from);
        visit(extension, from, until, at_edge);
        from = until;
    }
}

void timeline_extend(const struct node *node, struct job *job, struct jobs_growth *growth)
{
    struct extension extension = {job, growth, .from = fmax(job->started_at, job->drawn_until),
                                  .least_ms = llround(1000 * timeline_least_seconds(node))};
    size_t count = 0;

    for (const struct step *step = job->steps; step; step = step->sibling, count++)
        extension.until = fmax(extension.until, step->started_at + step->elapsed);
    if (count == 0 || !(extension.parts = calloc(count, sizeof *extension.parts)))
        return;
    for (struct step *step = job->steps; step; step = step->sibling)
        describe_part(node, step, &extension, &extension.parts[extension.nparts++]);
    each_piece(&extension, weigh_piece);
    for (size_t i = 0; i < extension.nparts; i++)
        add_late_growth(&extension, &extension.parts[i]);
    each_piece(&extension, draw_piece);
    free(extension.parts);
    job->drawn_until = fmax(extension.from, extension.until);
    job->has_new_edge = false;
}
