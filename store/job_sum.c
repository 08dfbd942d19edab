/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's steps overlap: its batch step runs all the time, but owns a core only while no numbered
 * step does. So a record weighs as much as the core-seconds that it owned, with or without other
 * jobs, and the allocation falls into three parts:
 *
 * - What records stand for. Each says how much of that it counted.
 * - What was lost: steps or nodes that ran, or may have, and have no record. That is never more
 * than the records leave of the allocation, which also sizes a loss of which nothing else is known.
 * - The rest, in which no step ran. It has no CPU time and no counts, but its energy is missing. */
#include "store/job_sum.h"

#include <math.h>

/* Of an allocation, by the records, whose edges overlap a little. */
#define MOST_FILL 1.05

static bit_set quantities_of_steps(void)
{
    bit_set set = 0;

    for (int q = 0; q < NQUANTITIES; q++)
        set |= quantities[q].scope == SCOPE_STEP || q == Q_AGENT_TIME ? BIT(q) : 0;
    return set;
}

void job_sum_init(struct job_sum *sum)
{
    total_init(&sum->counted, ALL_QUANTITIES & ~quantities_of_steps());
    total_init(&sum->of_steps, quantities_of_steps());
    sum->counted.is_of_one_job = sum->of_steps.is_of_one_job = true;
    sum->sure = sum->at_most = (struct losses){0};
    sum->reasons = (struct tally){0};
    sum->lost_work = false;
    sum->unwatched = 0;
    sum->why_unwatched = NULL;
}

/* For what the agent counts only while it watches. */
static void scale_coverage(struct amounts *amounts, double factor)
{
    for (bit_set left = ALL_QUANTITIES & ~quantities_of_steps(); left; left &= left - 1) {
        double *coverage = &amounts->of[first_bit(left)].coverage;

        *coverage = fmin(1, *coverage * factor);
    }
    for (size_t i = 0; i < amounts->nextras; i++)
        amounts->extras[i].amount.coverage = fmin(1, amounts->extras[i].amount.coverage * factor);
}

void record_settle_suspension(struct record_span *span, struct amounts *amounts,
                              const struct grant *step, const struct grant *job)
{
    double ran = span_ran(span), missed = ran * (1 - amounts->of[Q_CORE_TIME].coverage);

    /* A node of release 0.1.0 tells neither job_steps nor suspensions. */
    span->suspended = allocation_suspension(span, span->job_steps > 0 ? missed : ran, step, job);
    double unseen = fmin(ran - span_ran(span), missed);

    if (unseen > 0 && unseen < ran)
        scale_coverage(amounts, ran / (ran - unseen));
}

double record_weight(const struct record_span *span, const struct amount *core_time)
{
    if (amount_has_value(core_time) && core_time->coverage > 0)
        return (core_time->value + span->shared_time) / core_time->coverage;
    return span_cores(span) * span_ran(span);
}

static bool any_has_value(const struct amounts *amounts, bit_set set)
{
    while (set && !amount_has_value(&amounts->of[first_bit(set)]))
        set &= set - 1;
    return set != 0;
}

/* While the agent did not watch a script, other steps may have owned its cores. So it weighs only
 * as much as was watched, and the allocation tells the rest. */
static double weigh_script(struct job_sum *sum, const struct record_span *span,
                           struct amounts *amounts)
{
    struct amount core_time = amounts->of[Q_CORE_TIME];
    double watched = core_time.coverage;

    if (watched >= 1 || !any_has_value(amounts, sum->counted.set) != (watched == 0))
        return record_weight(span, &core_time);
    sum->unwatched += span_cores(span) * span_ran(span) * (1 - watched);
    sum->why_unwatched = core_time.reason;
    if (watched > 0)
        scale_coverage(amounts, 1 / watched);
    return core_time.value + span->shared_time;
}

void job_sum_add(struct job_sum *sum, const struct record_span *span, struct amounts *amounts)
{
    double weight = record_weight(span, &amounts->of[Q_CORE_TIME]);

    total_add_quantities(&sum->of_steps, amounts->of, weight);
    total_add(&sum->counted, amounts, span->is_script ? weigh_script(sum, span, amounts) : weight);
}

void job_sum_lose(struct job_sum *sum, const struct loss *loss)
{
    struct losses *losses = loss->is_at_most ? &sum->at_most : &sum->sure;
    struct amount gap = amount_unavailable(loss->reason);

    sum->lost_work |= !loss->is_extern;
    if (loss->cpus > 0)
        losses->cpu_seconds += loss->cpus * loss->node_seconds;
    else
        losses->node_seconds += loss->node_seconds;
    tally_add(&sum->reasons, &gap, loss->node_seconds, false);
}

static double in_core_seconds(const struct losses *losses, const struct allocation *allocation,
                              double nodes)
{
    if (!(allocation->cpu_seconds > 0 && allocation->seconds > 0))
        return 0;
    return allocation->core_seconds * (losses->cpu_seconds / allocation->cpu_seconds +
                                       losses->node_seconds / (nodes * allocation->seconds));
}

void amounts_lack_idle_share(struct amount of[NQUANTITIES], double share)
{
    for (int q = 0; share > 0 && q < NQUANTITIES; q++)
        if (quantities[q].is_held)
            amount_limit(&of[q], of[q].coverage * (1 - share), NO_STEP_REASON);
}

/* The size of a loss is often only a bound. CPU time cannot have been counted in less of the
 * allocation's threads than it fills. */
static void raise_to_cpu_time(struct amount *cpu_time, double thread_seconds)
{
    if (cpu_time->quality == QUALITY_PARTIAL && thread_seconds > 0)
        cpu_time->coverage = fmin(1, fmax(cpu_time->coverage, cpu_time->value / thread_seconds));
}

static void withhold_sums(struct amounts *result, const char *reason)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (amount_has_value(&result->of[q]) && !quantities[q].is_max)
            result->of[q] = amount_unavailable(reason);
    for (size_t i = 0; i < result->nextras; i++)
        result->extras[i].amount = amount_unavailable(reason);
}

/* Slurm says that more was lost than the records leave room for. If the node saw the lost step,
 * that may be Slurm's rounding. Otherwise the script was counted in place of a step that the agent
 * missed, but lacks its CPU time. */
static void limit_by_slurms_seconds(const struct job_sum *sum, const struct extent *extent,
                                    const struct allocation *allocation, double sure, double room,
                                    struct amounts *result)
{
    double one_second = allocation->core_seconds / allocation->seconds;
    double left = fmax(0, allocation->core_seconds - sure);
    bool is_all_lost = left == 0 && result->of[Q_CPU_TIME].value < one_second;

    if (extent->lacks_records && sum->unwatched == 0 && sure - room <= one_second)
        return;
    for (bit_set set = sum->of_steps.set; set; set &= set - 1) {
        struct amount *amount = &result->of[first_bit(set)];

        if (!is_all_lost)
            amount_limit(amount, left / allocation->core_seconds, sum->reasons.reason);
        else if (amount_has_value(amount))
            *amount = amount_unavailable(sum->reasons.reason);
    }
}

void job_sum_result(struct job_sum *sum, const struct grant *job, const struct extent *extent,
                    const struct allocation *allocation, struct amounts *result)
{
    double nodes = fmax((double)job->nodes, (double)extent->nodes);
    double sure = in_core_seconds(&sum->sure, allocation, nodes);
    double all = sure + in_core_seconds(&sum->at_most, allocation, nodes);
    double room = fmax(0, allocation->core_seconds - sum->counted.weight);
    /* An extern step owns only what no other step spans. */
    double unspanned = fmax(0, allocation->core_seconds - extent->core_seconds);
    double lost = fmin(all, sum->lost_work ? room : fmin(room, unspanned));
    double unwatched = fmin(sum->unwatched, room - lost);

    if (sum->reasons.has_loss) {
        /* Slurm may list an extern step that it never launched, as after a quick requeue. */
        if (sum->lost_work || allocation_idle_share(allocation, job, extent, 0) > 0)
            total_add_gap(&sum->counted, sum->reasons.reason, lost);
        total_add_gap(&sum->of_steps, sum->reasons.reason, lost);
    }
    if (sum->why_unwatched)
        total_add_gap(&sum->counted, sum->why_unwatched, unwatched);
    total_result(&sum->of_steps, result);
    total_result(&sum->counted, result);
    amounts_for_job(result);
    /* What no record has a value for lacks it for the records' reason, not for the gaps'. */
    for (bit_set left = sum->counted.set & ~BIT(Q_ENERGY); left; left &= left - 1) {
        const struct tally *tally = &sum->counted.of[first_bit(left)];

        if (tally->has_loss && !tally->has_value)
            result->of[first_bit(left)].reason = tally->reason;
    }

    if (sure > lost)
        limit_by_slurms_seconds(sum, extent, allocation, sure, lost, result);
    raise_to_cpu_time(&result->of[Q_CPU_TIME], allocation->core_seconds * extent->threads_per_core);
    /* A step that works on while its script is stopped holds cores that the extent leaves out. */
    double held_too = fmax(0, sum->counted.weight - extent->core_seconds);

    amounts_lack_idle_share(result->of,
                            allocation_idle_share(allocation, job, extent, lost + held_too));
    for (int q = 0; allocation->was_held_longer && q < NQUANTITIES; q++)
        if (quantities[q].is_held)
            amount_weaken(&result->of[q], QUALITY_ESTIMATED, NULL);
    /* A step that is launched as its job is suspended works on. The records then hold more than the
     * allocation, which no longer tells the size of a loss. */
    if (sum->lost_work && extent->suspended > 0 &&
        sum->counted.weight > MOST_FILL * allocation->core_seconds)
        withhold_sums(result, sum->reasons.reason);
    total_note_estimates(&sum->counted, true, result);
}

void amounts_without_steps(struct amount of[NQUANTITIES])
{
    for (int q = 0; q < NQUANTITIES; q++) {
        of[q] = amount_unavailable("the job ran no step");
        of[q].does_not_apply = !quantities[q].is_held || quantities[q].scope == SCOPE_DEVICE;
        if (quantities[q].scope == SCOPE_STEP && !quantities[q].is_max)
            of[q] = amount_of(0, QUALITY_MEASURED);
    }
}
