/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/node_shares.h"

#include <math.h>

#include "agent/attribute/attribute.h"

/* A reading this close to a step's edge is as good as one taken at it. */
#define EXACT_SECONDS 0.15

#define LATE_REASON "the node's counter was read too late"

static bool runs_at(const struct step *step, double at)
{
    return step->started_at <= at && at < step_held_until(step);
}

/* The first time after that one at which a step starts or ends, or else until. */
static double next_edge(const struct node *node, double after, double until)
{
    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        until = fmin(until, step_next_edge(step, step->started_at, after));
    return until;
}

/* A stretch of an interval in which no step starts or ends. */
struct piece {
    double from, seconds;
    double share;          /* of the interval */
    double lateness;       /* how far the reading may be from an edge of it */
    const struct job *job; /* the one at work, if it is alone */
    bool is_shared;
    int rank;
    double nsteps; /* of that rank */
};

static bool is_holder(const struct piece *piece, const struct step *step)
{
    return step->job == piece->job && step_rank(step) == piece->rank;
}

static void find_holders(const struct node *node, struct piece *piece)
{
    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (!runs_at(step, piece->from) || step->use.is_suspended)
            continue;
        piece->is_shared |= piece->job && piece->job != step->job;
        piece->job = step->job;
        if (step_rank(step) > piece->rank) {
            piece->rank = step_rank(step);
            piece->nsteps = 0;
        }
        piece->nsteps += step_rank(step) == piece->rank;
    }
    if (piece->is_shared)
        piece->job = NULL;
}

static struct amount bytes_of_step(const struct piece *piece, const struct step *step,
                                   const struct amount *all)
{
    bool is_exact = piece->lateness <= EXACT_SECONDS;

    if (!amount_has_value(all))
        return *all;
    if (piece->is_shared && !step->use.is_suspended)
        return amount_unavailable("other jobs ran on the node, which counts only all their bytes");
    if (piece->lateness > NODE_USEFUL_SECONDS)
        return amount_unavailable(LATE_REASON);
    if (!is_holder(piece, step))
        return amount_of(0, QUALITY_MEASURED);
    return amount_share(all, all->value * piece->share / piece->nsteps,
                        is_exact && piece->nsteps == 1, is_exact);
}

static void add_bytes(struct step *step, const struct node_reading *reading, enum quantity quantity,
                      const struct amount *bytes, const struct piece *piece)
{
    tally_add_interval(&step->tallies[quantity], bytes, piece->seconds, false);
    if (!reading->name || !reading->name[0] ||
        (bytes->value == 0 && !step_has_device(step, reading->kind, reading->name)))
        return;
    struct step_device *own = step_device(step, reading->kind, reading->name);

    if (!own)
        return;
    own->model = reading->model[0] ? reading->model : own->model;
    /* Until now it moved nothing, or the step got nothing of it. */
    if (tally_is_empty(&own->tallies[quantity]) && step->tallies[quantity].has_loss)
        tally_add_interval(&own->tallies[quantity],
                           (struct amount[]){amount_unavailable(step->tallies[quantity].reason)},
                           piece->from - step->started_at, false);
    tally_add_interval(&own->tallies[quantity], bytes, piece->seconds, false);
}

static void share_piece(struct node *node, const struct piece *piece,
                        const struct node_reading *reading, size_t index)
{
    enum quantity quantity = reading->quantities[index];
    const struct amount *all = &reading->amounts[index];
    bool is_given = piece->job && piece->lateness <= NODE_USEFUL_SECONDS;
    bool is_exact = is_given || piece->lateness <= EXACT_SECONDS;
    struct amount rest =
        amount_share(all, is_given ? 0 : all->value * piece->share, is_exact, is_exact);

    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        if (runs_at(step, piece->from))
            add_bytes(step, reading, quantity, (struct amount[]){bytes_of_step(piece, step, all)},
                      piece);
    }
    tally_add_interval(&node_tallies(node)->idle[quantity], &rest, piece->seconds, false);
}

void share_bytes(struct node *node, const struct node_interval *interval,
                 const struct node_reading *readings, size_t count)
{
    double seconds = interval->until - interval->from, read_at = interval->until + interval->delay;
    double first_edge = next_edge(node, interval->from, read_at);
    double until = interval->from;

    while (until < interval->until) {
        double from = until;

        until = next_edge(node, from, interval->until);
        struct piece piece = {from, until - from, (until - from) / seconds,
                              .lateness = read_at - first_edge};

        find_holders(node, &piece);
        for (size_t i = 0; i < count; i++) {
            for (size_t index = 0; index < readings[i].count; index++)
                share_piece(node, &piece, &readings[i], index);
        }
    }
}

static double component_joules(const struct tally tallies[NQUANTITIES])
{
    double joules = 0;

    for (bit_set left = energy_domains(); left; left &= left - 1)
        joules += tallies[first_bit(left)].value;
    return joules;
}

void power_claims_take(struct node *node, struct power_claims *claims, double since)
{
    double total = component_joules(node_tallies(node)->metered);

    *claims = (struct power_claims){fmax(0, total - claims->total_joules), total};
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        struct power_claim *claim = &step->power_claim;
        double joules = component_joules(step->tallies);
        double core_seconds = step->tallies[Q_CORE_TIME].value;

        /* A step from the checkpoint brings totals for which an earlier agent has given its share.
         */
        if (!claim->is_begun && step->gap > 0 && step->started_at < since)
            *claim =
                (struct power_claim){.total_joules = joules, .total_core_seconds = core_seconds};
        *claim = (struct power_claim){fmax(0, joules - claim->total_joules),
                                      fmax(0, core_seconds - claim->total_core_seconds), joules,
                                      core_seconds, true};
    }
}

/* What all steps claim of one interval. */
struct claimed {
    double joules, core_seconds;
    int nsteps;
    bool is_one_job;
};

static struct claimed sum_claims(const struct node *node)
{
    struct claimed sum = {.is_one_job = true};
    const struct job *job = NULL;

    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->power_claim.core_seconds == 0 && step->power_claim.joules == 0)
            continue;
        sum.joules += step->power_claim.joules;
        sum.core_seconds += step->power_claim.core_seconds;
        sum.nsteps++;
        sum.is_one_job &= !job || job == step->job;
        job = step->job;
    }
    return sum;
}

void share_power(struct node *node, const struct node_interval *interval,
                 const struct power_claims *claims, const struct amount *joules)
{
    double seconds = interval->until - interval->from, cores = (double)node->hardware->ncores;
    struct claimed sum = sum_claims(node);
    bool has_all = sum.is_one_job && sum.core_seconds > 0 &&
                   sum.core_seconds >= cores * fmax(seconds - EXACT_SECONDS, seconds / 2);
    double components = has_all ? sum.joules : fmax(sum.joules, claims->joules);
    double core_seconds = has_all ? sum.core_seconds : fmax(sum.core_seconds, cores * seconds);
    /* Meters at different places disagree, and the node's may read below its components'. */
    double scale = components > joules->value ? joules->value / components : 1;
    double rest = joules->value - scale * components, left = joules->value;
    double read_at = interval->until + interval->delay;
    bool is_late = interval->delay > NODE_USEFUL_SECONDS &&
                   read_at - next_edge(node, interval->from, read_at) > NODE_USEFUL_SECONDS;

    for (struct step *step = first_step(node->jobs); seconds > 0 && step; step = step->next) {
        const struct power_claim *claim = &step->power_claim;
        double held =
            fmin(interval->until, step_held_until(step)) - fmax(interval->from, step->started_at);
        double value = fmax(0, scale * claim->joules + rest * claim->core_seconds / core_seconds);
        struct amount share = amount_share(joules, value, has_all && sum.nsteps == 1, has_all);

        if (claim->core_seconds == 0 && claim->joules == 0)
            continue;
        if (is_late)
            amount_weaken(&share, QUALITY_UNAVAILABLE, LATE_REASON);
        tally_add_interval(&step->tallies[Q_ENERGY_NODE], &share, fmax(0, held), false);
        left -= share.value;
    }
    bool is_exact = has_all || sum.nsteps == 0;
    struct amount idle = amount_share(joules, fmax(0, left), is_exact, is_exact);

    if (seconds > 0)
        tally_add_interval(&node_tallies(node)->idle[Q_ENERGY_NODE], &idle, seconds, false);
}
