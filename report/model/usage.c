/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/usage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/unmeasured.h"
#include "libcounters/base.h"
#include "report/model/gpu_facts.h"
#include "store/store.h"

#define LEAST_SECONDS 0.001 /* so that a job of no length still weighs in the coverage */

static struct amount row_gpu_seconds(const struct row *row)
{
    return gpu_seconds_allocated(&row->amounts[Q_GPU_TIME], fmax(0, (double)row->gpus),
                                 row->elapsed);
}

static bool row_gpu_waste(const struct row *row, double share, struct waste *waste)
{
    const struct amount *busy = &row->amounts[Q_GPU_BUSY_TIME];
    struct amount held = row_gpu_seconds(row);
    /* Time without a step has no energy either. */
    double with_energy = row->amounts[Q_GPU_TIME].value;

    if (!amount_is_whole(busy) || !(held.value > 0) || !(with_energy > 0))
        return false;
    *waste = (struct waste){.quality =
                                held.quality == QUALITY_ESTIMATED ? held.quality : QUALITY_MEASURED,
                            .energy = row->amounts[Q_ENERGY],
                            .held_gpu_seconds = share * held.value,
                            .unused_gpu_seconds = share * fmax(0, held.value - busy->value)};
    waste->energy.value *= share * fmax(0, 1 - busy->value / with_energy);
    amount_weaken(&waste->energy, QUALITY_APPORTIONED, NULL);
    return true;
}

bool row_waste(const struct row *row, double share, struct waste *waste)
{
    const struct amount *used = &row->amounts[Q_CPU_TIME], *counted = &row->amounts[Q_CORE_TIME];
    if (row->kind != ROW_IDLE && row->gpus > 0)
        return row_gpu_waste(row, share, waste);
    if (row->kind == ROW_IDLE || !amount_is_whole(used))
        return false;

    /* Cores rather than CPUs, since one thread on each core wastes nothing. */
    struct amount held = row_core_seconds(row);
    if (!amount_has_value(&held))
        held = amount_of(row_cpu_seconds(row), QUALITY_MEASURED);
    double with_energy = amount_has_value(counted) ? counted->value : held.value;
    double busy = used->value - row_smt_seconds(row);
    if (!(held.value > 0))
        return false;
    *waste = (struct waste){share * held.value, share * fmax(0, held.value - busy),
                            held.quality == QUALITY_ESTIMATED ? held.quality : QUALITY_MEASURED,
                            .energy = row->amounts[Q_ENERGY]};
    waste->energy.value *= share * fmax(0, 1 - busy / fmin(with_energy, held.value));
    amount_weaken(&waste->energy, QUALITY_APPORTIONED, NULL);
    return true;
}

void waste_add(struct waste_sum *sum, const struct waste *waste)
{
    sum->waste.held_seconds += waste->held_seconds;
    sum->waste.unused_seconds += waste->unused_seconds;
    sum->waste.held_gpu_seconds += waste->held_gpu_seconds;
    sum->waste.unused_gpu_seconds += waste->unused_gpu_seconds;
    if (waste->quality > sum->waste.quality)
        sum->waste.quality = waste->quality;
    tally_add(&sum->energy, &waste->energy, waste->held_seconds + waste->held_gpu_seconds, false);
}

struct waste waste_result(const struct waste_sum *sum)
{
    struct waste waste = sum->waste;
    waste.energy = tally_result(&sum->energy);
    return waste;
}

/* How a row counts in a sum. */
struct part {
    double share;    /* of the row that lies in the window */
    double recorded; /* the share of its time that its records cover */
    double weight;
};

static struct amount part_of(struct amount amount, bool is_max, const struct part *part)
{
    if (amount.coverage > part->recorded)
        amount.coverage = part->recorded;
    amount_take_share(&amount, is_max, part->share);
    return amount;
}

static int add_groups(struct usage *usage, const char *groups)
{
    for (char group[WORD_SIZE], *longer; next_word(&groups, ",", group);) {
        if (usage->groups && list_has(usage->groups, group))
            continue;
        if (asprintf(&longer, "%s,%s", usage->groups ? usage->groups : "", group) < 0)
            return -1;
        free(usage->groups);
        usage->groups = longer;
    }
    return 0;
}

static int add_extras(struct usage *usage, const struct figures *row, const struct part *part)
{
    struct amounts amounts;

    if (!usage->extras && row->own.nextras > 0) {
        if (!(usage->extras = malloc(sizeof(*usage->extras))))
            return -1;
        total_init(usage->extras, 0);
        usage->extras->weight = usage->cpu_seconds; /* of the jobs so far, which had none */
    }
    for (amounts.nextras = 0; amounts.nextras < row->own.nextras; amounts.nextras++) {
        struct extra *extra = &amounts.extras[amounts.nextras];
        *extra = row->own.extras[amounts.nextras];
        extra->amount = part_of(extra->amount, extra->is_max, part);
    }
    if (usage->extras)
        total_add(usage->extras, &amounts, part->weight);
    return add_groups(usage, row->groups);
}

static void add_cores(struct usage *usage, const struct figures *row, const struct part *part,
                      bool with_peaks)
{
    struct amount held = part_of(row->core_seconds, false, part);

    tally_add(&usage->core_seconds, &held, part->weight, false);
    usage->smt_seconds += part->share * row->smt_seconds;
    usage->unbilled_seconds += part->share * row->unbilled_seconds;
    if (with_peaks) {
        struct peaks peaks = row->node_facts ? row->node_facts->peaks : peaks_of_node(row->row);
        peaks_add(&usage->node_facts.peaks, &peaks, held.value);
    }
}

static void add_gpus(struct usage *usage, bit_set wanted, const struct row *row,
                     const struct part *part)
{
    struct amount held = row_gpu_seconds(row);
    double weight = amount_has_value(&held) ? part->share * held.value : 0;

    held = part_of(held, false, part);
    tally_add(&usage->held_gpu_seconds, &held, weight, false);
    for (bit_set left = wanted & GPU_QUANTITIES; left; left &= left - 1) {
        unsigned q = first_bit(left);
        struct amount amount = part_of(row->amounts[q], quantities[q].is_max, part);

        tally_add(&usage->of[q], &amount, weight, quantities[q].is_max);
    }
}

static void add_time(struct usage *usage, const struct figures *row, double seconds)
{
    if (row->row->key != usage->last_key) {
        usage->jobs++;
        usage->last_key = row->row->key;
        usage->last_seconds = 0;
    }
    if (seconds > usage->last_seconds) {
        usage->seconds += seconds - usage->last_seconds;
        usage->last_seconds = seconds;
    }
    usage->node_seconds += seconds * row->nodes;
    usage->gpu_seconds += seconds * row->gpus;
}

static bool is_left_out(const struct row *row)
{
    const struct amount *energy = &row->amounts[Q_ENERGY];

    return !amount_has_value(energy) && strcmp(energy->reason, UNMEASURED_REASON) == 0 &&
           (row->kind == ROW_JOB_NODE || row->nodes_reported >= row->nnodes);
}

static void add_measured_energy(struct usage *usage, const struct row *row, const struct part *part)
{
    struct amount energy = part_of(row->amounts[Q_ENERGY], false, part);

    if (!is_left_out(row))
        tally_add(&usage->energy_if_measured, &energy, part->weight, false);
}

int usage_add(struct usage *usage, const struct needs *needs, const struct figures *figures,
              struct period period, double share)
{
    const struct row *row = figures->row;
    struct part part = {share, 1, 0};
    double seconds = row->elapsed;
    struct waste waste;

    if (is_cut_short(row)) {
        seconds = (double)(period.end_ms - period.start_ms) / 1000;
        seconds = fmax(0, seconds - fmax(0, (double)row->suspended));
        part.recorded = fmin(1, row->elapsed / seconds);
    }
    part.weight = share * fmax(seconds, LEAST_SECONDS) * (row->cpus > 1 ? (double)row->cpus : 1);
    if (row->cpu_seconds > 0)
        part.weight = share * row->cpu_seconds;
    if (row->kind == ROW_IDLE)
        part.weight = share * fmax(seconds, LEAST_SECONDS) * fmax(1, (double)row->node_cores);

    for (bit_set left = needs->quantities & ~GPU_QUANTITIES; left; left &= left - 1) {
        unsigned q = first_bit(left);
        struct amount amount = part_of(row->amounts[q], quantities[q].is_max, &part);
        /* Idle CPUs are not counted at all, which leaves no gap in the sum. */
        if (row->kind != ROW_IDLE || quantities[q].is_held || amount_has_value(&amount) ||
            strcmp(amount.reason, IDLE_GAP_REASON) == 0)
            tally_add(&usage->of[q], &amount, part.weight, quantities[q].is_max);
    }
    usage->scopes |= energy_scope(row->amounts);
    if (row->kind == ROW_IDLE)
        return 0;
    if (needs->fields & BIT(F_EXTRAS) && add_extras(usage, figures, &part) < 0)
        return -1;
    add_measured_energy(usage, row, &part);
    add_cores(usage, figures, &part, needs->nodes);
    add_gpus(usage, needs->quantities, row, &part);
    if (row_waste(row, share, &waste))
        waste_add(&usage->waste, &waste);
    add_time(usage, figures, share * seconds);
    usage->cpu_seconds += part.weight;
    return 0;
}

void usage_merge(struct usage *usage, const struct usage *more, bit_set set)
{
    usage->jobs += more->jobs;
    usage->scopes |= more->scopes;
    if (more->waste.waste.quality > usage->waste.waste.quality)
        usage->waste.waste.quality = more->waste.waste.quality;
#define X(member) usage->member += more->member;
    USAGE_NUMBERS(X)
#undef X
#define X(member) tally_merge(&usage->member, &more->member, false);
    USAGE_TALLIES(X)
#undef X
    for (; set; set &= set - 1) {
        unsigned q = first_bit(set);
        tally_merge(&usage->of[q], &more->of[q], quantities[q].is_max);
    }
}

void usage_clear(struct usage *usage)
{
    free(usage->extras);
    free(usage->groups);
}

void figures_of_usage(struct figures *figures, struct metrics *metrics, const struct usage *usage)
{
    const struct tally *cpu_time = &usage->of[Q_CPU_TIME];

    figures_init(figures, metrics,
                 usage->jobs ? "it is known of one job, not of a sum" : "no job is in this sum");
    for (int q = 0; q < NQUANTITIES; q++)
        figures->own.of[q] = tally_result(&usage->of[q]);
    figures->scopes = usage->scopes;
    if (usage->jobs == 0)
        return;
    figures->seconds = usage->seconds;
    figures->nodes = usage->node_seconds / usage->seconds;
    figures->gpus = usage->gpu_seconds / usage->seconds;
    figures->cpu_seconds = usage->cpu_seconds;
    figures->cpu_seconds_counted = cpu_time->weight - cpu_time->missed;
    figures->core_seconds = tally_result(&usage->core_seconds);
    figures->summed_gpu_seconds = &usage->held_gpu_seconds;
    figures->smt_seconds = usage->smt_seconds;
    figures->unbilled_seconds = usage->unbilled_seconds;
    figures->covers_allocation = true;
    figures->node_facts = &usage->node_facts;
    figures->groups = usage->groups ? usage->groups : "";
    if (usage->extras)
        total_result(usage->extras, &figures->own);
    figures_check_extras(figures);
}

double usage_coverage(const struct usage *usage)
{
    struct amount energy = tally_result(&usage->of[Q_ENERGY]);
    return amount_has_value(&energy) ? energy.coverage
                                     : tally_result(&usage->of[Q_CPU_TIME]).coverage;
}
