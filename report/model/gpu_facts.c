/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/gpu_facts.h"

#include <math.h>
#include <time.h>

#include "common/total.h"
#include "report/model/facts.h"

/* Two ways to the same GPU-seconds confirm each other if they are this near. */
#define AGREEMENT 0.02

struct amount gpu_seconds_allocated(const struct amount *gpu_time, double gpus, double seconds)
{
    double of_whole_gpus = gpus * seconds;

    if (amount_is_whole(gpu_time))
        return *gpu_time;
    if (gpu_time->value > 0 && gpu_time->quality == QUALITY_PARTIAL && gpu_time->coverage > 0) {
        double scaled = gpu_time->value / gpu_time->coverage;

        if (!(fabs(scaled - of_whole_gpus) <= AGREEMENT * scaled))
            return amount_of(scaled, QUALITY_ESTIMATED);
    }
    if (of_whole_gpus > 0)
        return amount_of(of_whole_gpus, QUALITY_MEASURED);
    return amount_has_value(gpu_time) ? amount_unavailable(gpu_time->reason) : *gpu_time;
}

static struct amount gpu_seconds(const struct figures *figures)
{
    struct amount held =
        figures->summed_gpu_seconds
            ? tally_result(figures->summed_gpu_seconds)
            : gpu_seconds_allocated(&figures->of[Q_GPU_TIME], figures->gpus, figures->seconds);

    held.coverage = amount_has_value(&held) ? NAN : 0;
    return held;
}

/* Whoever has the GPUs' energy in a sum needs their FLOP too. */
static struct amount all_flops(const struct figures *figures, const struct amount *inputs)
{
    if (figures->gpus == 0 || inputs[2].does_not_apply)
        return inputs[0];
    if (inputs[1].does_not_apply)
        return amount_unavailable("the GPUs' FLOP were not counted");
    return amount_derived(inputs[0].value + inputs[1].value, inputs, 2);
}

static struct amount peak(const struct figures *figures, double value)
{
    return value > 0 ? fact_known(figures, value)
                     : amount_unavailable("the GPU's driver and its file in gpus/ do not give it");
}

static struct amount idle_since(const struct gpu_facts *gpus, struct amount idle, struct cell *cell)
{
    time_t since = gpus->idle_since_ms / 1000;
    struct tm local;

    if (idle.value == 0 || !localtime_r(&since, &local))
        return amount_not_applicable("a GPU was at work until the end");
    strftime(cell->buffer, sizeof(cell->buffer), "%F %T", &local);
    cell->text = cell->buffer;
    return idle;
}

/* These hold for the job or step whose GPUs were read, and for no part of it. */
static struct amount compute_use(const struct figures *figures, const struct gpu_facts *gpus,
                                 enum gpu_fact fact, struct amount input, struct cell *cell)
{
    const struct row *row = figures->row;

    if (!row || row->kind == ROW_JOB_NODE || row->step_id != gpus->step_id)
        return amount_unavailable("only 'jobmeter show' gives it for a step");
    if (fact == GPU_FACT_used_gpus || fact == GPU_FACT_unused_gpus) {
        input.value =
            (double)(fact == GPU_FACT_used_gpus ? gpus->count - gpus->unused : gpus->unused);
        if (amount_is_whole(&input))
            input.quality = QUALITY_MEASURED;
        return input;
    }
    if (row->kind != ROW_JOB)
        return amount_not_applicable("it is known only of a whole job");
    if (isnan(gpus->idle_seconds))
        return amount_unavailable("the job has no time series of its GPUs");
    return fact == GPU_FACT_gpu_idle_since ? idle_since(gpus, input, cell)
                                           : fact_known(figures, gpus->idle_seconds);
}

struct amount gpu_fact_compute(const struct figures *figures, enum gpu_fact fact,
                               const struct amount *inputs, struct cell *cell)
{
    const struct gpu_facts *gpus = figures->node_facts ? figures->node_facts->gpus : NULL;

    if (fact == GPU_FACT_gpu_seconds)
        return gpu_seconds(figures);
    if (fact == GPU_FACT_all_flops)
        return all_flops(figures, inputs);
    if (!amount_has_value(inputs))
        return inputs[0];
    if (!gpus || gpus->count == 0)
        return amount_unavailable(figures->row ? "no node has described the job's GPUs"
                                               : figures->unknown);
    switch (fact) {
    case GPU_FACT_gpu_model:
        cell->text = gpus->model;
        return *gpus->model ? fact_known(figures, 0) : amount_unavailable("the driver has no name");
    case GPU_FACT_gpu_memory_size:
        return peak(figures, gpus->peaks.memory);
    case GPU_FACT_gpu_peak_dp:
        return peak(figures, gpus->peaks.flops_dp);
    case GPU_FACT_gpu_peak_sp:
        return peak(figures, gpus->peaks.flops_sp);
    case GPU_FACT_gpu_peak_tensor:
        return peak(figures, gpus->peaks.flops_tensor);
    case GPU_FACT_gpu_peak_bandwidth:
        return peak(figures, gpus->peaks.bandwidth);
    default:
        return compute_use(figures, gpus, fact, inputs[0], cell);
    }
}
