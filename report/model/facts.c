/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/facts.h"

#include <math.h>
#include <string.h>

#include "libcounters/base.h"
#include "report/model/gpu_facts.h"
#include "report/model/request.h"
#include "report/model/verdict.h"

/* A kernel may beat the peak that verify measured, but not by more than this. */
#define PEAK_SLACK 1.1

#define TIME (BIT(F_ELAPSED) | BIT(F_CPU_SECONDS))
#define FLOPS (BIT(Q_FLOPS) | BIT(Q_FLOPS_DP) | BIT(Q_FLOPS_SP))
#define HELD (BIT(Q_CORE_TIME) | BIT(Q_CPU_TIME))

/* X(name, inputs, the members of struct needs) */
#define FACTS(X)                                                                                   \
    GPU_FACTS(X)                                                                                   \
    X(energy_scope, "energy", 0)                                                                   \
    X(quality, "", .quantities = MAIN_QUANTITIES)                                                  \
    X(coverage, "", .quantities = MAIN_QUANTITIES)                                                 \
    X(seconds, "", .fields = TIME)                                                                 \
    X(gpus, "", .fields = BIT(F_GPUS))                                                             \
    X(nodes, "", .fields = BIT(F_NNODES) | BIT(F_NODES_REPORTED))                                  \
    X(cpu_seconds_allocated, "", .fields = ALLOCATION_FIELDS)                                      \
    X(cpu_seconds_counted, "", .fields = ALLOCATION_FIELDS, .quantities = BIT(Q_CPU_TIME))         \
    X(busy_cpu_seconds, "cpu_time", .fields = ALLOCATION_FIELDS)                                   \
    X(core_seconds, "", .fields = ALLOCATION_FIELDS, .quantities = HELD)                           \
    X(busy_core_seconds, "cpu_time core_seconds", 0)                                               \
    X(pue, "", 0)                                                                                  \
    X(co2_per_kwh, "", 0)                                                                          \
    X(nominal_hz, "mperf cpu_time core_time", 0)                                                   \
    X(flop_share, "dp_share sp_share flop_rate peak_dp peak_sp", 0)                                \
    X(socket_load, "bandwidth others_bandwidth peak_bandwidth cores nodes", 0)                     \
    X(peak_dp, "cores", .nodes = true)                                                             \
    X(peak_sp, "cores", .nodes = true)                                                             \
    X(peak_bandwidth, "cores", .nodes = true)                                                      \
    X(peak_kind, "", .nodes = true)                                                                \
    X(flop_imbalance, "nodes", .quantities = FLOPS, .nodes = true)                                 \
    X(most_flop_node, "flop_imbalance", 0)                                                         \
    X(least_flop_node, "flop_imbalance", 0)                                                        \
    X(cpu_imbalance, "nodes", .quantities = HELD, .nodes = true)                                   \
    X(most_cpu_node, "cpu_imbalance", 0)                                                           \
    X(least_cpu_node, "cpu_imbalance", 0)                                                          \
    X(slowest_share, "nodes clock", .nodes = true)                                                 \
    X(slowest_node, "slowest_share", 0)                                                            \
    X(slowest_clock, "slowest_share", 0)                                                           \
    X(memory_asked, "", .fields = MEMORY_REQUEST_FIELDS | BIT(F_CPUS))                             \
    X(time_limit, "", .fields = BIT(F_TIMELIMIT))                                                  \
    X(completed, "", .fields = ENDING_FIELDS, .quantities = ENDING_QUANTITIES)                     \
    X(timed_out, "", .fields = ENDING_FIELDS, .quantities = ENDING_QUANTITIES)                     \
    X(out_of_memory, "", .fields = ENDING_FIELDS, .quantities = ENDING_QUANTITIES)                 \
    X(memory_growth, "", 0)                                                                        \
    X(has_topdown, "", .fields = BIT(F_GROUP))                                                     \
    X(verdict, "", 0)

enum fact {
#define X(name, ...) FACT_##name,
    FACTS(X)
#undef X
    NFACTS
};

size_t fact_find(const char *name, struct needs *needs, const char **inputs)
{
    static const struct {
        const char *name, *inputs;
        struct needs needs;
    } facts[NFACTS] = {
#define X(name, inputs, ...) {#name, inputs, {__VA_ARGS__}},
        FACTS(X)
#undef X
    };
    for (size_t fact = 0; fact < NFACTS; fact++) {
        if (strcmp(facts[fact].name, name) == 0) {
            *inputs = facts[fact].inputs;
            *needs = facts[fact].needs;
            needs->quantities |= fact == FACT_energy_scope ? energy_domains() : 0;
            return fact;
        }
    }
    return NFACTS;
}

bool fact_is_time(const struct metric *metric)
{
    return metric && metric->kind == METRIC_FACT &&
           (metric->index == FACT_seconds || metric->index == FACT_core_seconds ||
            metric->index == FACT_gpu_seconds);
}

struct amount fact_known(const struct figures *figures, double value)
{
    return isfinite(value) ? (struct amount){.value = value, .coverage = NAN}
                           : amount_unavailable(figures->unknown);
}

static struct amount with_value(struct amount like, double value)
{
    return amount_derived(value, &like, 1);
}

static struct amount with_text(struct amount like, struct cell *cell, const char *text)
{
    cell->text = text;
    return like;
}

static struct amount ratio(struct amount a, struct amount b)
{
    return amount_derived(a.value / b.value, (struct amount[]){a, b}, 2);
}

static struct amount weakest_of_main(const struct figures *figures)
{
    struct amount weakest = {.quality = QUALITY_UNAVAILABLE};
    for (bit_set left = MAIN_QUANTITIES; left; left &= left - 1)
        amount_keep_weakest(&weakest, &figures->of[first_bit(left)]);
    return weakest;
}

#define NEARLY_ALL 0.99

/* Cores that were allocated are known without counting. */
static struct amount core_seconds(const struct figures *figures)
{
    struct amount held = figures->core_seconds;

    held.coverage = amount_is_whole(&held) ? NAN : held.coverage;
    return held;
}

/* Two busy threads of one core are still one core. */
static struct amount busy_core_seconds(const struct figures *figures, struct amount cpu_time,
                                       struct amount held)
{
    double most = held.value;

    if (figures->covers_allocation && isnan(held.coverage))
        most *= cpu_time.coverage;
    held.coverage = NAN;
    return amount_derived(fmin(cpu_time.value - figures->smt_seconds, most),
                          (struct amount[]){cpu_time, held}, 2);
}

/* Where Slurm counts a core as one CPU, CPU time cannot tell whether its threads worked together or
 * in turns. That all CPUs were busy all the time is then proven only if both threads were. */
static struct amount busy_cpu_seconds(const struct figures *figures, struct amount cpu_time)
{
    struct amount busy = with_value(cpu_time, cpu_time.value - figures->unbilled_seconds);

    if (figures->unbilled_seconds > 0 && busy.value >= NEARLY_ALL * figures->cpu_seconds &&
        figures->unbilled_seconds < (2 * NEARLY_ALL - 1) * busy.value)
        amount_weaken(&busy, QUALITY_ESTIMATED, NULL);
    return busy;
}

/* mperf ticks at the nominal clock while a CPU is busy, with the job's work or any other. */
static struct amount nominal_hz(const struct figures *figures, const struct amount *inputs)
{
    struct amount hz = ratio(inputs[0], inputs[1]);
    if (figures->nominal_hz > 0)
        return fact_known(figures, figures->nominal_hz);
    if (amount_has_value(&hz) &&
        !(amount_has_value(&inputs[2]) && inputs[1].value >= inputs[2].value / 4))
        return amount_unavailable("the cores were too idle to tell their nominal clock");
    amount_weaken(&hz, QUALITY_ESTIMATED, NULL);
    return hz;
}

static struct amount peak_of_cores(double of_one_core, struct amount cores)
{
    if (!(of_one_core > 0))
        return amount_unavailable("the peak of these nodes is not known; an admin can measure it "
                                  "with jobmeter verify");
    return with_value(cores, of_one_core * cores.value);
}

/* Each precision is held against its own peak. Where the CPU cannot tell them apart, the work is
 * taken for double precision unless it is too fast for that. */
static struct amount flop_share(const struct amount *inputs)
{
    struct amount apart = amount_derived(inputs[0].value + inputs[1].value, inputs, 2);
    struct amount as_double = ratio(inputs[2], inputs[3]);
    if (amount_is_whole(&apart) || (amount_has_value(&apart) && !amount_is_whole(&as_double)))
        return apart;
    return as_double.value > PEAK_SLACK ? ratio(inputs[2], inputs[4]) : as_double;
}

/* Records do not say which sockets a job had, so take the fewest that hold its cores and can
 * carry the traffic. */
static struct amount socket_load(const struct peaks *peaks, const struct amount *inputs)
{
    double traffic = inputs[0].value + inputs[1].value, nodes = inputs[4].value;
    double one_socket = peaks->core_bandwidth * peaks->socket_cores;
    double for_cores = ceil(inputs[3].value / nodes / peaks->socket_cores - 0.01);
    double for_traffic = ceil(traffic / nodes / one_socket / PEAK_SLACK);
    double sockets = fmin(fmax(1, fmax(for_cores, for_traffic)), peaks->node_sockets);
    return amount_derived(traffic / (nodes * sockets * one_socket), inputs, 3);
}

/* Whether the nodes can be compared; if not, *why says so. */
static bool can_compare(const struct figures *figures, double nodes, struct amount *why)
{
    if (!figures->row || figures->row->kind != ROW_JOB || !figures->node_facts)
        *why = amount_unavailable("only the nodes of a whole job are compared");
    else if (figures->node_facts->count < 2)
        *why = (nodes > 1 ? amount_unavailable
                          : amount_not_applicable)("it takes the records of two nodes");
    else
        return true;
    return false;
}

static struct amount imbalance(const struct figures *figures, const struct imbalance *nodes)
{
    struct amount total = figures->of[nodes->quantity];
    if (!nodes->most && amount_has_value(&total))
        return amount_unavailable(total.reason ? total.reason : "the cores held are not known");
    /* One precision stands for all FLOP. */
    if (nodes->quantity == Q_FLOPS_DP || nodes->quantity == Q_FLOPS_SP)
        amount_weaken(&total, QUALITY_ESTIMATED, NULL);
    return with_value(total, nodes->share);
}

static struct amount slowest_share(const struct node_facts *nodes, struct amount clock)
{
    if (nodes->slowest)
        return with_value(clock, nodes->slowest_share);
    return amount_unavailable(amount_is_whole(&clock) ? "no two like nodes were busy"
                                                      : clock.reason);
}

static struct amount compute_from_nodes(const struct figures *figures, enum fact fact,
                                        const struct amount *inputs, struct cell *cell)
{
    static const struct node_facts no_nodes;
    const struct node_facts *nodes = figures->node_facts ? figures->node_facts : &no_nodes;
    struct amount why;

    switch (fact) {
    case FACT_socket_load:
        return figures->row ? socket_load(&nodes->peaks, inputs) : fact_known(figures, NAN);
    case FACT_peak_dp:
        return peak_of_cores(nodes->peaks.core_flops_dp, inputs[0]);
    case FACT_peak_sp:
        return peak_of_cores(nodes->peaks.core_flops_sp, inputs[0]);
    case FACT_peak_bandwidth:
        return peak_of_cores(nodes->peaks.core_bandwidth, inputs[0]);
    case FACT_peak_kind:
        return with_text(fact_known(figures, nodes->peaks.measured), cell,
                         nodes->peaks.measured ? "measured" : "nominal");
    case FACT_flop_imbalance:
        return can_compare(figures, inputs->value, &why) ? imbalance(figures, &nodes->flops) : why;
    case FACT_most_flop_node:
        return with_text(inputs[0], cell, nodes->flops.most);
    case FACT_least_flop_node:
        return with_text(inputs[0], cell, nodes->flops.least);
    case FACT_cpu_imbalance:
        return can_compare(figures, inputs->value, &why) ? imbalance(figures, &nodes->cpu_time)
                                                         : why;
    case FACT_most_cpu_node:
        return with_text(inputs[0], cell, nodes->cpu_time.most);
    case FACT_least_cpu_node:
        return with_text(inputs[0], cell, nodes->cpu_time.least);
    case FACT_slowest_share:
        return can_compare(figures, inputs->value, &why) ? slowest_share(nodes, inputs[1]) : why;
    case FACT_slowest_node:
        return with_text(inputs[0], cell, nodes->slowest);
    case FACT_slowest_clock:
        return with_value(inputs[0], nodes->slowest_clock);
    default:
        return amount_unavailable("the table of metrics gives it no formula");
    }
}

/* A request is known without counting. */
static struct amount asked(struct amount amount)
{
    amount.coverage = amount_has_value(&amount) ? NAN : 0;
    return amount;
}

static struct amount compute_from_row(const struct figures *figures, enum fact fact,
                                      struct cell *cell)
{
    const struct row *row = figures->row;

    if (!row)
        return amount_unavailable("only a single job or step has it");
    switch (fact) {
    case FACT_memory_asked:
        return asked(row_memory_asked(row));
    case FACT_time_limit:
        return asked(row_time_limit(row));
    case FACT_completed:
        return fact_known(figures, row_ending(row) == ENDING_COMPLETED);
    case FACT_timed_out:
        return fact_known(figures, strcmp(row->state, "TIMEOUT") == 0);
    case FACT_out_of_memory:
        return fact_known(figures, row_ending(row) == ENDING_OUT_OF_MEMORY);
    case FACT_has_topdown:
        return fact_known(figures, list_has(figures->groups, "TOPDOWN"));
    case FACT_memory_growth:
        return figures->memory_growth ? *figures->memory_growth
                                      : amount_not_applicable("only show reads a job's timeline");
    default:
        return verdict_as_figure(figures, &cell->text);
    }
}

struct amount fact_compute(const struct figures *figures, size_t fact, const struct amount *inputs,
                           struct cell *cell)
{
    double co2_per_kwh;

    if (fact < NGPU_FACTS)
        return gpu_fact_compute(figures, (enum gpu_fact)fact, inputs, cell);
    switch (fact) {
    case FACT_energy_scope:
        scope_name(cell->buffer, figures->scopes ? figures->scopes : energy_scope(figures->of));
        return amount_has_value(inputs) ? fact_known(figures, 0) : inputs[0];
    case FACT_quality:
        return with_text(fact_known(figures, weakest_of_main(figures).quality), cell,
                         quality_name(weakest_of_main(figures).quality));
    case FACT_coverage:
        return fact_known(figures, weakest_of_main(figures).coverage);
    case FACT_seconds:
        return fact_known(figures, figures->seconds);
    case FACT_gpus:
        return fact_known(figures, figures->gpus);
    case FACT_nodes:
        return fact_known(figures, figures->nodes);
    case FACT_cpu_seconds_allocated:
        return fact_known(figures, figures->cpu_seconds);
    case FACT_cpu_seconds_counted:
        return fact_known(figures, figures->cpu_seconds_counted);
    case FACT_core_seconds:
        return core_seconds(figures);
    case FACT_busy_cpu_seconds:
        return busy_cpu_seconds(figures, inputs[0]);
    case FACT_busy_core_seconds:
        return busy_core_seconds(figures, inputs[0], inputs[1]);
    case FACT_co2_per_kwh:
        co2_per_kwh = metrics_co2_per_kwh(figures->metrics);
        return co2_per_kwh > 0 ? fact_known(figures, co2_per_kwh)
                               : amount_unavailable("the site has not set co2_per_kwh");
    case FACT_pue:
        return metrics_pue(figures->metrics) >= 1
                   ? fact_known(figures, metrics_pue(figures->metrics))
                   : amount_unavailable("the site has not set a pue of 1 or more");
    case FACT_nominal_hz:
        return nominal_hz(figures, inputs);
    case FACT_flop_share:
        return flop_share(inputs);
    case FACT_memory_asked:
    case FACT_time_limit:
    case FACT_completed:
    case FACT_timed_out:
    case FACT_out_of_memory:
    case FACT_memory_growth:
    case FACT_has_topdown:
    case FACT_verdict:
        return compute_from_row(figures, (enum fact)fact, cell);
    default:
        return compute_from_nodes(figures, (enum fact)fact, inputs, cell);
    }
}
