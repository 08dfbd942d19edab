/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/figures.h"

#include <math.h>
#include <string.h>

#include "libcounters/files/formula.h"
#include "report/model/facts.h"

#define COVERAGE_TOLERANCE 0.01
#define DISAGREEMENT "two of the groups that were counted define it differently"

void figures_init(struct figures *figures, struct metrics *metrics, const char *unknown)
{
    memset(figures, 0, offsetof(struct figures, own));
    figures->metrics = metrics;
    figures->unknown = unknown;
    figures->groups = "";
    figures->seconds = figures->nodes = figures->gpus = figures->nominal_hz = NAN;
    figures->cpu_seconds = figures->cpu_seconds_counted = NAN;
    figures->core_seconds = (struct amount){.reason = unknown, .quality = QUALITY_UNAVAILABLE};
    figures->of = figures->own.of;
    figures->own.nextras = 0;
}

double row_cpu_seconds(const struct row *row)
{
    if (!isnan(row->cpu_seconds))
        return row->cpu_seconds;
    return row->cpus > 0 ? row->elapsed * (double)row->cpus : NAN;
}

struct amount row_core_seconds(const struct row *row)
{
    const struct amount *held = &row->amounts[Q_CORE_TIME];

    if (!isnan(row->core_seconds))
        return amount_of(row->core_seconds,
                         row->cores_are_estimated > 0 ? QUALITY_ESTIMATED : QUALITY_MEASURED);
    /* It lacks only the time between steps, since any other gap is in the CPU time too. */
    if (held->quality == QUALITY_PARTIAL && held->coverage > 0 &&
        amount_is_whole(&row->amounts[Q_CPU_TIME]))
        return amount_of(held->value / held->coverage, QUALITY_ESTIMATED);
    return *held;
}

double row_smt_seconds(const struct row *row)
{
    return row->smt_seconds > 0 ? row->smt_seconds : 0;
}

/* Where Slurm counts a core as one CPU, two busy threads make one busy CPU. */
static double unbilled_seconds(const struct row *row)
{
    double cpu_time = row->amounts[Q_CPU_TIME].value;

    if (!(row->core_seconds > 0))
        return 0;
    return fmax(0, cpu_time -
                       (cpu_time - row_smt_seconds(row)) * row->cpu_seconds / row->core_seconds);
}

void figures_check_extras(struct figures *figures)
{
    for (size_t i = 0; i < figures->own.nextras && strchr(figures->groups, ','); i++) {
        struct extra *extra = &figures->own.extras[i];
        const struct metric *metric = metrics_get(figures->metrics, extra->name);
        if (metric && !metric_resolve(metric, figures->groups))
            extra->amount = amount_unavailable(DISAGREEMENT);
    }
}

void figures_of_row(struct figures *figures, struct metrics *metrics, const struct row *row,
                    const struct node_facts *node_facts, int64_t now)
{
    figures_init(figures, metrics, "no node has reported");
    figures->row = row;
    figures->node_facts = node_facts;
    figures->groups = row->group;
    figures->now = now;
    figures->of = row->amounts;
    figures->seconds = row->elapsed;
    figures->nodes =
        (double)(row->nnodes > row->nodes_reported ? row->nnodes : row->nodes_reported);
    if (row->kind == ROW_JOB_NODE || figures->nodes < 1)
        figures->nodes = 1;
    figures->gpus = row->gpus > 0 ? (double)row->gpus : row->amounts[Q_ENERGY_GPU].value > 0;
    figures->covers_allocation = !isnan(row->cpu_seconds);
    figures->cpu_seconds = figures->cpu_seconds_counted = row_cpu_seconds(row);
    if (figures->covers_allocation && row->amounts[Q_CPU_TIME].quality == QUALITY_PARTIAL)
        figures->cpu_seconds_counted *= row->amounts[Q_CPU_TIME].coverage;
    figures->core_seconds = row_core_seconds(row);
    figures->smt_seconds = row_smt_seconds(row);
    figures->unbilled_seconds = unbilled_seconds(row);

    if (*row->extras && metrics_have_groups(metrics)) {
        row_extras(row, &figures->own);
        figures_check_extras(figures);
    }
}

enum quantity flops_to_show(const struct amount of[NQUANTITIES])
{
    enum quantity one =
        of[Q_FLOPS_SP].value > of[Q_FLOPS_DP].value || !amount_has_value(&of[Q_FLOPS_DP])
            ? Q_FLOPS_SP
            : Q_FLOPS_DP;
    if (amount_is_whole(&of[Q_FLOPS]) || !amount_has_value(&of[one]))
        return Q_FLOPS;
    return !amount_has_value(&of[Q_FLOPS]) || of[one].value > 2 * of[Q_FLOPS].value ? one : Q_FLOPS;
}

bit_set guessed_quantities(const struct amount of[NQUANTITIES])
{
    bit_set set = 0;

    for (int q = 0; q < NQUANTITIES; q++)
        if (of[q].quality == QUALITY_ESTIMATED && !quantities[q].is_held &&
            (quantities[q].scope == SCOPE_CPU || quantities[q].scope == SCOPE_SOCKET))
            set |= BIT(q);
    return set;
}

/* Inside this file and facts.c, a coverage of NAN stands for what is known without counting, and so
 * goes with any other. */
static void derive(struct amount *result, double value, const struct amount *inputs, size_t count)
{
    double most_covered = 0;

    *result = (struct amount){.coverage = NAN};
    for (const struct amount *input = inputs; input < inputs + count; input++) {
        if (input->does_not_apply) {
            *result = *input;
            return;
        }
        if (input->quality > result->quality) {
            result->quality = result->job_quality = input->quality;
            result->reason = input->reason;
        }
        if (input->coverage > most_covered)
            most_covered = input->coverage;
        if (input->coverage < result->coverage || isnan(result->coverage))
            result->coverage = input->coverage;
    }
    if (!amount_has_value(result))
        result->coverage = 0;
    else if (most_covered - result->coverage > COVERAGE_TOLERANCE)
        *result = amount_unavailable(result->reason);
    else if (!isfinite(value))
        *result = amount_unavailable("there was nothing to divide by");
    else
        result->value = value;
}

struct amount amount_derived(double value, const struct amount *inputs, size_t count)
{
    struct amount result;
    derive(&result, value, inputs, count);
    return result;
}

void amount_keep_weakest(struct amount *weakest, const struct amount *amount)
{
    bool is_first = !amount_has_value(weakest);
    if (!amount_has_value(amount))
        return;
    if (is_first || amount->quality > weakest->quality)
        weakest->quality = amount->quality;
    if (is_first || amount->coverage < weakest->coverage)
        weakest->coverage = amount->coverage;
}

static const struct extra *find_extra(const struct figures *figures, const char *name)
{
    for (size_t i = 0; i < figures->own.nextras; i++)
        if (strcasecmp(figures->own.extras[i].name, name) == 0)
            return &figures->own.extras[i];
    return NULL;
}

static struct amount read_job_field(const struct figures *figures, const struct metric *metric,
                                    struct cell *cell)
{
    if (!figures->row)
        return amount_unavailable(figures->unknown);
    job_field_read(
        cell, &job_fields[metric->index], figures->row,
        &(struct cell_style){.now = figures->now, .source = metrics_source(figures->metrics)});
    if (metric->form == FORM_NAME ? !*cell->text : !isfinite(cell->number))
        return amount_not_applicable("the job has none");
    return fact_known(figures, metric->form == FORM_NAME ? 0 : cell->number);
}

static struct amount read_aspect(const struct figures *figures, enum metric_kind kind,
                                 const struct amount *of, struct cell *cell)
{
    if (kind == METRIC_REASON && !of->reason)
        return amount_not_applicable("the value is complete");
    cell->text = kind == METRIC_QUALITY ? quality_name(of->quality) : of->reason;
    if (kind == METRIC_COVERAGE)
        return fact_known(figures, isnan(of->coverage) ? 1 : of->coverage);
    return fact_known(figures, of->quality);
}

static struct amount read_extra(const struct figures *figures, const struct metric *metric)
{
    const struct extra *extra = find_extra(figures, metric->name);
    return extra ? extra->amount : amount_unavailable("it takes a group that was not counted");
}

/* The share of the allocation that an amount stands for. A domain that is missing takes from
 * energy's coverage, but not from its time. */
static double share_counted(const struct figures *figures, const struct metric *metric,
                            const struct amount *amount)
{
    double most = amount->coverage;

    if (metric && metric->kind == METRIC_QUANTITY && metric->index == Q_ENERGY)
        for (bit_set left = energy_domains(); left; left &= left - 1)
            most = fmax(most, figures->of[first_bit(left)].coverage);
    return most;
}

/* Cut the formula's times down to the part that its partial quantities cover. */
static void fit_times(const struct figures *figures, const struct metric *formula,
                      const struct amount *inputs, double *values)
{
    double share = 1;

    for (size_t i = 0; i < formula->ninputs; i++)
        if (inputs[i].quality == QUALITY_PARTIAL && !fact_is_time(formula->inputs[i]))
            share = fmin(share, share_counted(figures, formula->inputs[i], &inputs[i]));
    for (size_t i = 0; share < 1 && i < formula->ninputs; i++)
        if (fact_is_time(formula->inputs[i]) && isnan(inputs[i].coverage))
            values[i] *= share;
}

static void evaluate(struct amount *result, const struct figures *figures,
                     const struct metric *metric, struct cell *cell)
{
    struct amount inputs[FORMULA_MAX_NAMES];
    double values[FORMULA_MAX_NAMES];

    if (metric && metric->kind == METRIC_QUANTITY) {
        *result = figures->of[metric->index];
    } else if (metric && metric->definitions &&
               !(metric = metric_resolve(metric, figures->groups))) {
        *result = amount_unavailable(DISAGREEMENT);
    } else if (metric && metric->kind == METRIC_EXTRA) {
        *result = read_extra(figures, metric);
    } else if (metric && metric->kind == METRIC_JOB_FIELD) {
        *result = read_job_field(figures, metric, cell);
    } else if (!metric || !metric->inputs) {
        *result = amount_unavailable("its formula could not be read");
    } else if (metric->kind >= METRIC_QUALITY) {
        evaluate(inputs, figures, metric->inputs[0], cell);
        *result = read_aspect(figures, metric->kind, inputs, cell);
    } else {
        for (size_t i = 0; i < metric->ninputs; i++) {
            evaluate(&inputs[i], figures, metric->inputs[i], cell);
            values[i] = inputs[i].value;
        }
        if (metric->kind == METRIC_FORMULA && figures->covers_allocation)
            fit_times(figures, metric, inputs, values);
        if (metric->kind == METRIC_FORMULA)
            derive(result, formula_evaluate(metric->formula, values), inputs, metric->ninputs);
        else
            *result = fact_compute(figures, metric->index, inputs, cell);
    }
}

void figures_evaluate(struct amount *amount, const struct figures *figures,
                      const struct metric *metric, struct cell *cell)
{
    cell_clear(cell);
    evaluate(amount, figures, metric, cell);
    if (isnan(amount->coverage))
        amount->coverage = 1;
    if (!amount_has_value(amount) || metric->form != FORM_NAME)
        cell_clear(cell);
}

struct amount figures_read(const struct figures *figures, const struct metric *metric,
                           struct cell *cell)
{
    struct cell unused;
    struct amount amount;
    figures_evaluate(&amount, figures, metric, cell ? cell : &unused);
    return amount;
}

struct amount figures_get(const struct figures *figures, const char *name)
{
    return figures_read(figures, metrics_get(figures->metrics, name), NULL);
}

double figures_number(const struct figures *figures, const char *name)
{
    struct amount amount = figures_get(figures, name);
    return amount_has_value(&amount) ? amount.value : NAN;
}

const struct metric *figures_meaning(const struct figures *figures, const struct metric *metric)
{
    const struct metric *meaning = metric_resolve(metric, figures->groups);
    return meaning ? meaning : metric;
}

struct amount figures_format(const struct figures *figures, const struct metric *metric,
                             struct cell *cell, unsigned *seen)
{
    struct amount amount = figures_read(figures, metric, cell);
    metric = figures_meaning(figures, metric);
    if (metric->form != FORM_NAME)
        format_marked(format_value(cell->buffer, amount.value, metric->form, metric->unit),
                      amount.quality, seen);
    else if (!amount_has_value(&amount))
        cell->text = "-";
    return amount;
}

void figures_list_groups(const struct figures *figures, struct metric_list *list)
{
    if (!metrics_have_groups(figures->metrics))
        return;
    for (const struct metric *metric = NULL; (metric = metrics_next(figures->metrics, metric));)
        if (metric->kind == METRIC_EXTRA && find_extra(figures, metric->name))
            metric_list_add(list, metric);
    for (const struct metric *metric = NULL; (metric = metrics_next(figures->metrics, metric));) {
        /* Release 0.1.0 sent no definitions, so a metric also belongs if it has a value. */
        if (metric_is_named_by(metric, figures->groups) ||
            (metric_is_of_a_group(metric) &&
             figures_read(figures, metric, NULL).quality != QUALITY_UNAVAILABLE))
            metric_list_add(list, metric);
    }
}
