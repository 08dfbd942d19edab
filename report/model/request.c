/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/request.h"

#include <stdlib.h>
#include <string.h>

#define OF_A_JOB "only a whole job has a request"

/* Rows that release 0.1.0 stored have only sacct's ReqMem, which is less than the job was given
 * where it got more CPUs than it asked for. */
struct amount row_memory_asked(const struct row *row)
{
    char *unit;
    double requested = strtod(row->req_mem, &unit);
    double mebibytes = row->alloc_mem >= 0 ? (double)row->alloc_mem : requested;

    if (row->kind != ROW_JOB)
        return amount_not_applicable(OF_A_JOB);
    if (row->alloc_mem == 0)
        return amount_not_applicable("the job has no memory limit");
    if (row->nnodes < 1 || (row->alloc_mem < 0 && (strcmp(unit, "M") != 0 || !(requested > 0))))
        return amount_unavailable("Slurm has not told the job's memory");
    /* Slurm tells only the sum, and memory may go by each node's CPUs. */
    bool is_even = row->alloc_mem >= 0 && row->cpus % row->nnodes == 0;
    return amount_of(mebibytes * MIB / (double)row->nnodes,
                     is_even ? QUALITY_MEASURED : QUALITY_ESTIMATED);
}

/* Slurm's backfill scheduler writes a year into a job that has no limit. */
#define YEAR_MINUTES 525600

struct amount row_time_limit(const struct row *row)
{
    if (row->kind != ROW_JOB)
        return amount_not_applicable(OF_A_JOB);
    if (row->timelimit == ROW_UNLIMITED || row->timelimit == ROW_PARTITION_LIMIT ||
        row->timelimit == YEAR_MINUTES)
        return amount_not_applicable("the job has no time limit of its own");
    if (row->timelimit <= 0)
        return amount_unavailable("Slurm has not told the job's time limit");
    return amount_of(60 * (double)row->timelimit, QUALITY_MEASURED);
}

enum ending row_ending(const struct row *row)
{
    const struct amount *kills = &row->amounts[Q_OOM_KILLS];

    if (strcmp(row->state, "OUT_OF_MEMORY") == 0 || (amount_has_value(kills) && kills->value > 0))
        return ENDING_OUT_OF_MEMORY;
    if (strcmp(row->state, "TIMEOUT") == 0)
        return ENDING_TIMED_OUT;
    return strcmp(row->state, "COMPLETED") == 0 ? ENDING_COMPLETED : ENDING_OTHER;
}

size_t request_lines(const struct figures *figures, struct request_line lines[MAX_REQUEST_LINES])
{
    static const struct {
        const char *name, *label, *asked, *used, *share;
    } forms[MAX_REQUEST_LINES] = {
        {"cores", "Cores", "cores", "busy_cores", "busy_share"},
        {"memory", "Memory", "memory_asked", "memory_peak", "mem_eff"},
        {"time", "Time", "time_limit", "seconds", "time_eff"},
        {"gpus", "GPUs", "gpus", "busy_gpus", "gpu_util"},
    };
    size_t count = 0;

    for (; count < (figures->gpus > 0 ? MAX_REQUEST_LINES : MAX_REQUEST_LINES - 1); count++) {
        const struct metric *used = metrics_get(figures->metrics, forms[count].used);
        lines[count] = (struct request_line){forms[count].name,
                                             forms[count].label,
                                             used->form,
                                             used->unit,
                                             figures_get(figures, forms[count].asked),
                                             figures_read(figures, used, NULL),
                                             figures_get(figures, forms[count].share)};
    }
    return count;
}
