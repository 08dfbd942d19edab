/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/profile/figures.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "cli/rows/measure.h"

/* A kernel may beat the peak that verify measured, but not by more than this. */
#define PEAK_SLACK 1.1

const struct figure_info figure_infos[NFIGURES] = {
#define X(id, name, kind, unit) {name, KIND_##kind, unit},
    FIGURES(X)
#undef X
};

int figure_find(const char *name)
{
    for (int id = 0; id < NFIGURES; id++) {
        if (strcasecmp(figure_infos[id].name, name) == 0)
            return id;
    }
    return -1;
}

struct figure figure_of(double value, enum quality quality)
{
    return (struct figure){value, quality, "", "", NAN};
}

struct figure figure_missing(const char *reason)
{
    return (struct figure){NAN, QUALITY_UNAVAILABLE, reason, "", NAN};
}

bool figure_is_whole(const struct figure *figure)
{
    return figure->quality < QUALITY_PARTIAL;
}

static char *format_count(char out[FORMAT_SIZE], double count)
{
    return format_fixed(out, count, count < 99.95 && fabs(count - round(count)) >= 0.05);
}

const char *figure_format(char out[FORMAT_SIZE], const struct figure figures[NFIGURES],
                          enum figure_id id, unsigned *seen)
{
    const struct figure *figure = &figures[id];
    const char *unit = figure_infos[id].unit;
    switch (figure_infos[id].kind) {
    case KIND_SI:
        format_si(out, figure->value, unit);
        break;
    case KIND_PLAIN:
        format_plain(out, figure->value);
        if (*unit)
            stpcpy(stpcpy(out + strlen(out), " "), unit);
        break;
    case KIND_COUNT:
        format_count(out, figure->value);
        break;
    case KIND_SHARE:
        format_percent(out, figure->value);
        break;
    case KIND_SECONDS:
        format_seconds(out, figure->value);
        break;
    case KIND_MEMORY:
        format_memory(out, figure->value);
        break;
    case KIND_TEXT:
        return figure->quality == QUALITY_UNAVAILABLE ? "-" : figure->text;
    }
    return format_marked(out, figure->quality, seen);
}

static double positive_or_nan(double value)
{
    return value > 0 ? value : NAN;
}

struct peaks peaks_of_node(const struct row *node)
{
    double cores = positive_or_nan((double)node->node_cores);
    double sockets = positive_or_nan((double)node->node_sockets);
    return (struct peaks){
        .core_flops_dp = positive_or_nan(node->peak_flops_dp) / cores,
        .core_flops_sp = positive_or_nan(node->peak_flops_sp) / cores,
        .core_bandwidth = positive_or_nan(node->peak_bandwidth) / cores,
        .socket_cores = cores / sockets,
        .node_sockets = sockets,
        .measured = node->peaks_measured > 0,
    };
}

static struct figure counted(const struct row *row, enum quantity quantity)
{
    const struct amount *amount = &row->amounts[quantity];
    if (amount->quality == QUALITY_UNAVAILABLE)
        return figure_missing(amount->reason);
    return (struct figure){amount->value, amount->quality, amount->reason ? amount->reason : "", "",
                           amount->coverage};
}

static struct figure known(double value, const char *reason_if_not)
{
    return isfinite(value) ? figure_of(value, QUALITY_MEASURED) : figure_missing(reason_if_not);
}

/* A value that was worked out from a and b. */
static struct figure derived(double value, struct figure a, struct figure b)
{
    struct figure result = b.quality > a.quality ? b : a;
    if (result.quality != QUALITY_UNAVAILABLE && !isfinite(value))
        return figure_missing("nothing was counted to divide by");
    result.value = result.quality == QUALITY_UNAVAILABLE ? NAN : value;
    result.coverage = fmin(a.coverage, b.coverage);
    return result;
}

/* The cycles of half a job over the CPU time of all of it would pass for half the clock. */
static struct figure ratio(struct figure a, struct figure b)
{
    if (!coverages_match(a.coverage, b.coverage))
        return figure_missing(b.quality > a.quality ? b.reason : a.reason);
    return derived(a.value / positive_or_nan(b.value), a, b);
}

static struct figure sum(struct figure a, struct figure b)
{
    return derived(a.value + b.value, a, b);
}

static void compute_cores(struct figure *f, const struct row *row)
{
    struct figure core_time = counted(row, Q_CORE_TIME), cycles = counted(row, Q_CYCLES);

    f[FIG_CORES] = ratio(core_time, f[FIG_ELAPSED]);
    f[FIG_CPU_TIME] = counted(row, Q_CPU_TIME);
    /* Two busy threads of one core are still one core. */
    struct figure busy_time =
        derived(fmin(f[FIG_CPU_TIME].value, core_time.value), f[FIG_CPU_TIME], core_time);
    busy_time.coverage = f[FIG_CPU_TIME].coverage;
    f[FIG_BUSY_CORES] = ratio(busy_time, f[FIG_ELAPSED]);
    f[FIG_BUSY_SHARE] = ratio(busy_time, core_time);
    f[FIG_MEMORY_PEAK] = counted(row, Q_MEMORY_PEAK);
    f[FIG_INSTRUCTIONS] = counted(row, Q_INSTRUCTIONS);
    f[FIG_IPC] = ratio(f[FIG_INSTRUCTIONS], cycles);
    f[FIG_CLOCK] = ratio(cycles, f[FIG_CPU_TIME]);
    f[FIG_AGENT_TIME] = counted(row, Q_AGENT_TIME);
    f[FIG_AGENT_SHARE] = ratio(f[FIG_AGENT_TIME], core_time);
}

static struct figure peak_of_cores(double of_one_core, struct figure cores)
{
    struct figure peak = known(of_one_core, "the peak of these nodes is not known; an admin "
                                            "can measure it with jobmeter verify");
    return derived(peak.value * cores.value, peak, cores);
}

static void compute_peaks(struct figure *f, const struct peaks *peaks)
{
    f[FIG_PEAK_DP] = peak_of_cores(peaks->core_flops_dp, f[FIG_CORES]);
    f[FIG_PEAK_SP] = peak_of_cores(peaks->core_flops_sp, f[FIG_CORES]);
    f[FIG_PEAK_BANDWIDTH] = peak_of_cores(peaks->core_bandwidth, f[FIG_CORES]);
    f[FIG_PEAK_KIND] = figure_of(peaks->measured, QUALITY_MEASURED);
    f[FIG_PEAK_KIND].text = peaks->measured ? "measured" : "nominal";
}

/* Each precision is held against its own peak. Where the CPU cannot tell them apart, the work is
 * taken for double precision unless it is too fast for that. */
static struct figure share_of_flop_peak(const struct figure *f)
{
    struct figure apart =
        sum(ratio(f[FIG_FLOP_RATE_DP], f[FIG_PEAK_DP]), ratio(f[FIG_FLOP_RATE_SP], f[FIG_PEAK_SP]));
    struct figure as_double = ratio(f[FIG_FLOP_RATE], f[FIG_PEAK_DP]);
    if (apart.quality != QUALITY_UNAVAILABLE &&
        (figure_is_whole(&apart) || !figure_is_whole(&as_double)))
        return apart;
    return as_double.value > PEAK_SLACK ? ratio(f[FIG_FLOP_RATE], f[FIG_PEAK_SP]) : as_double;
}

static void compute_flops(struct figure *f, const struct row *row)
{
    f[FIG_FLOPS] = counted(row, Q_FLOPS);
    f[FIG_FLOP_RATE] = ratio(f[FIG_FLOPS], f[FIG_ELAPSED]);
    f[FIG_FLOP_RATE_DP] = ratio(counted(row, Q_FLOPS_DP), f[FIG_ELAPSED]);
    f[FIG_FLOP_RATE_SP] = ratio(counted(row, Q_FLOPS_SP), f[FIG_ELAPSED]);
    f[FIG_FLOP_SHARE] = share_of_flop_peak(f);
    f[FIG_FLOP_PER_INSTRUCTION] = ratio(f[FIG_FLOPS], f[FIG_INSTRUCTIONS]);
    struct figure scalar = ratio(counted(row, Q_FLOPS_SCALAR), f[FIG_FLOPS]);
    f[FIG_VECTOR_SHARE] = derived(fmax(0, 1 - scalar.value), scalar, scalar);
}

/* Records do not say which sockets a job had, so take the fewest that hold its cores and can
 * carry the traffic. */
static struct figure socket_load(struct figure traffic, const struct figure *f,
                                 const struct peaks *peaks)
{
    double nodes = f[FIG_NODES].value, one_socket = peaks->core_bandwidth * peaks->socket_cores;
    double for_cores = ceil(f[FIG_CORES].value / nodes / peaks->socket_cores - 0.01);
    double for_traffic = ceil(traffic.value / nodes / one_socket / PEAK_SLACK);
    double sockets = fmin(fmax(1, fmax(for_cores, for_traffic)), peaks->node_sockets);
    return derived(traffic.value / (nodes * sockets * one_socket), traffic, f[FIG_PEAK_BANDWIDTH]);
}

static void compute_memory(struct figure *f, const struct row *row, const struct peaks *peaks)
{
    f[FIG_MEM_BYTES] = counted(row, Q_MEM_BYTES);
    f[FIG_BANDWIDTH] = ratio(f[FIG_MEM_BYTES], f[FIG_ELAPSED]);
    f[FIG_CORE_BANDWIDTH] = ratio(f[FIG_BANDWIDTH], f[FIG_CORES]);
    f[FIG_BANDWIDTH_SHARE] = ratio(f[FIG_BANDWIDTH], f[FIG_PEAK_BANDWIDTH]);
    f[FIG_INTENSITY] = ratio(f[FIG_FLOPS], f[FIG_MEM_BYTES]);
    f[FIG_OTHERS_BANDWIDTH] = ratio(counted(row, Q_MEM_OTHERS_BYTES), f[FIG_ELAPSED]);
    struct figure traffic = sum(f[FIG_BANDWIDTH], f[FIG_OTHERS_BANDWIDTH]);
    f[FIG_OTHERS_SHARE] = traffic.value == 0 ? traffic : ratio(f[FIG_OTHERS_BANDWIDTH], traffic);
    f[FIG_SOCKET_LOAD] = socket_load(traffic, f, peaks);
}

static void compute_energy(struct figure *f, const struct row *row)
{
    f[FIG_ENERGY] = counted(row, Q_ENERGY);
    f[FIG_ENERGY_PACKAGE] = counted(row, Q_ENERGY_PACKAGE);
    f[FIG_ENERGY_DRAM] = counted(row, Q_ENERGY_DRAM);
    f[FIG_ENERGY_GPU] = counted(row, Q_ENERGY_GPU);
    f[FIG_POWER] = ratio(f[FIG_ENERGY], f[FIG_ELAPSED]);
    f[FIG_FLOP_PER_JOULE] = ratio(f[FIG_FLOPS], f[FIG_ENERGY]);
}

void figures_compute(struct figure figures[NFIGURES], const struct row *row,
                     const struct peaks *peaks)
{
    for (int id = 0; id < NFIGURES; id++)
        figures[id] = figure_missing("only the nodes of a whole job are compared");

    double nodes = row->kind == ROW_JOB_NODE ? 1 : (double)row->nnodes;
    figures[FIG_ELAPSED] = known(row->elapsed, "no node has reported");
    figures[FIG_NODES] =
        figure_of(fmax(1, fmax(nodes, (double)row->nodes_reported)), QUALITY_MEASURED);
    figures[FIG_GPUS] =
        figure_of(fmax((double)row->gpus, counted(row, Q_ENERGY_GPU).value > 0), QUALITY_MEASURED);
    compute_cores(figures, row);
    compute_peaks(figures, peaks);
    compute_flops(figures, row);
    compute_memory(figures, row, peaks);
    compute_energy(figures, row);
}
