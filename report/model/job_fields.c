/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/job_fields.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/model/job_id.h"
#include "report/timespec.h"

_Static_assert(CELL_SIZE >= TIME_SIZE, "a cell holds a time");
_Static_assert(CELL_SIZE >= ROW_ID_SIZE, "a cell holds an id");

/* clang-format off */
#define ANY(name, width, style, field) {name, width, AS_##style, F_##field, false, NULL}
#define JOB(name, width, style, field) {name, width, AS_##style, F_##field, true, NULL}
#define QUANTITY(name, width, style, quantity) {name, width, AS_##style, Q_##quantity, false, NULL}
#define SACCT_ONLY(name, nearest) {name, 0, AS_SACCT_ONLY, 0, false, nearest}
/* clang-format on */

/* A name that is not kept stands for all that start with it. */
const struct job_field job_fields[] = {
    ANY("Account", 10, TEXT, ACCOUNT),
    SACCT_ONLY("AdminComment", NULL),
    ANY("AllocCPUS", 10, INTEGER, CPUS),
    ANY("AllocNodes", 10, ALLOCATED, NNODES),
    SACCT_ONLY("AllocTRES", "AllocCPUS,gpus"),
    SACCT_ONLY("AssocID", NULL),
    SACCT_ONLY("AveCPUFreq", "clock"),
    SACCT_ONLY("Ave", NULL),
    SACCT_ONLY("BlockID", NULL),
    ANY("Cluster", 10, TEXT, CLUSTER),
    SACCT_ONLY("Comment", NULL),
    JOB("Constraints", 19, TEXT, CONSTRAINTS),
    QUANTITY("ConsumedEnergy", 14, ENERGY, ENERGY),
    QUANTITY("ConsumedEnergyRaw", 17, RAW_ENERGY, ENERGY),
    SACCT_ONLY("Container", NULL),
    ANY("CPUTime", 10, CPU_TIME, SLURM_ELAPSED),
    ANY("CPUTimeRAW", 10, RAW_CPU_TIME, SLURM_ELAPSED),
    SACCT_ONLY("DBIndex", NULL),
    SACCT_ONLY("DerivedExitCode", "ExitCode"),
    ANY("Elapsed", 10, DURATION, SLURM_ELAPSED),
    ANY("ElapsedRaw", 10, INTEGER, SLURM_ELAPSED),
    ANY("Eligible", 19, TIME, ELIGIBLE),
    ANY("End", 19, TIME, END),
    ANY("ExitCode", 8, EXIT, EXIT_CODE),
    SACCT_ONLY("Flags", NULL),
    JOB("GID", 6, INTEGER, GID),
    JOB("Group", 9, TEXT, USER_GROUP),
    ANY("JobID", -12, ID, JOB_ID),
    ANY("JobIDRaw", -12, RAW_ID, JOB_ID),
    ANY("JobName", 10, TEXT, NAME),
    SACCT_ONLY("Layout", NULL),
    SACCT_ONLY("MaxDisk", NULL),
    SACCT_ONLY("MaxPages", NULL),
    SACCT_ONLY("MaxRSS", "memory_peak"),
    SACCT_ONLY("MaxVMSize", "memory_peak"),
    SACCT_ONLY("McsLabel", NULL),
    SACCT_ONLY("MinCPU", NULL),
    ANY("NCPUS", 10, INTEGER, CPUS),
    ANY("NNodes", 8, INTEGER, NNODES),
    ANY("NodeList", 15, TEXT, NODELIST),
    ANY("NTasks", 8, INTEGER, NTASKS),
    JOB("Partition", 10, TEXT, PARTITION),
    SACCT_ONLY("Planned", NULL),
    SACCT_ONLY("Priority", NULL),
    JOB("QOS", 10, TEXT, QOS),
    SACCT_ONLY("Reason", NULL),
    SACCT_ONLY("ReqCPUFreq", NULL),
    ANY("ReqCPUS", 8, INTEGER, REQ_CPUS),
    JOB("ReqMem", 10, MEMORY, REQ_MEM),
    SACCT_ONLY("ReqNodes", "NNodes"),
    SACCT_ONLY("ReqTRES", "ReqCPUS,ReqMem"),
    JOB("Reservation", 20, TEXT, RESERVATION),
    SACCT_ONLY("Reserved", NULL),
    SACCT_ONLY("ResvCPU", NULL),
    ANY("Start", 19, TIME, START),
    ANY("State", 10, STATE, STATE),
    ANY("Submit", 19, TIME, SUBMIT),
    SACCT_ONLY("SubmitLine", NULL),
    ANY("Suspended", 10, DURATION, SUSPENDED),
    SACCT_ONLY("SystemComment", NULL),
    SACCT_ONLY("SystemCPU", "TotalCPU"),
    JOB("Timelimit", 10, TIMELIMIT, TIMELIMIT),
    JOB("TimelimitRaw", 10, RAW_TIMELIMIT, TIMELIMIT),
    QUANTITY("TotalCPU", 10, TOTAL_CPU, CPU_TIME),
    SACCT_ONLY("TRESUsage", NULL),
    JOB("UID", 6, INTEGER, UID),
    JOB("User", 9, TEXT, USER),
    SACCT_ONLY("UserCPU", "TotalCPU"),
    JOB("WCKey", 10, TEXT, WCKEY),
    SACCT_ONLY("WorkDir", NULL),

    {"seconds", 10, AS_SECONDS, F_ELAPSED, false,
     "the time allocated, without suspensions; rates rest on it"},
    {"age", 10, AS_AGE, F_END_MS, false, "how old the values of a running job are"},
    {"gpus", 4, AS_INTEGER, F_GPUS, false, "GPUs allocated"},
    {"nodes_reported", 14, AS_INTEGER, F_NODES_REPORTED, false, "nodes whose values have arrived"},
    {"attempt", 7, AS_INTEGER, F_ATTEMPT, false, "which run of a requeued job it is, from 1"},
    {"counter_group", 13, AS_TEXT, F_GROUP, false, "the groups that were counted"},
    {"step", 8, AS_STEP, F_STEP_ID, false, "the step alone, such as 0 or batch; empty for a job"},
    {"array_job", 9, AS_INTEGER, F_ARRAY_JOB_ID, false, "the id of the job's array"},
    {"array_task", 10, AS_INTEGER, F_ARRAY_TASK_ID, false, "the job's task in its array"},
    {0},
};

void cell_clear(struct cell *cell)
{
    cell->text = cell->buffer;
    cell->buffer[0] = '\0';
    cell->is_number = false;
    cell->number = NAN;
}

const struct job_field *job_field_find(const char *name)
{
    for (const struct job_field *field = job_fields; field->name; field++)
        if (field->style != AS_SACCT_ONLY && strcasecmp(field->name, name) == 0)
            return field;
    return NULL;
}

bit_set job_field_inputs(const struct job_field *field)
{
    static const bit_set by_style[AS_ENERGY] = {
        [AS_TIME] = BIT(F_START) | BIT(F_END),
        [AS_ID] = ID_FIELDS,
        [AS_RAW_ID] = BIT(F_STEP_ID),
        [AS_STATE] = BIT(F_CANCELLED_BY),
        [AS_EXIT] = BIT(F_EXIT_SIGNAL),
        [AS_CPU_TIME] = BIT(F_CPUS),
        [AS_RAW_CPU_TIME] = BIT(F_CPUS),
        [AS_ALLOCATED] = BIT(F_NODELIST),
        [AS_AGE] = BIT(F_RUNNING),
    };
    static const bit_set by_source[NFIELDS] = {
        [F_USER] = BIT(F_UID), [F_USER_GROUP] = BIT(F_GID), [F_REQ_CPUS] = BIT(F_CPUS)};

    if (field->style >= AS_ENERGY)
        return 0;
    return BIT(field->source) | by_style[field->style] | by_source[field->source];
}

void format_in_units(char *out, double value, int units, double step)
{
    value /= pow(step, units);
    char *end = strchr(format_fixed(out, value, value == floor(value) ? 0 : 2), '\0');
    end[0] = "\0KMGTP"[value == 0 ? 0 : units];
    end[1] = '\0';
}

static void format_slurm_energy(char *out, double joules, const struct cell_style *style)
{
    int units = style->units;
    joules = round(joules);
    if (units == UNITS_AUTO && !style->no_convert)
        while (units < 5 && joules >= pow(1000, units + 1))
            units++;
    format_in_units(out, joules, units, 1000);
}

/* MM:SS.mmm below an hour. */
static void format_slurm_cpu(char *out, double seconds)
{
    int64_t ms = (int64_t)fmin(seconds * 1000, 1e18);
    if (ms == 0 || ms >= 3600000)
        format_duration(out, ms / 1000);
    else
        sprintf(out, "%02d:%02d.%03d", (int)(ms / 60000), (int)(ms / 1000 % 60), (int)(ms % 1000));
}

static void fill_quantity(struct cell *cell, const struct job_field *field, const struct row *row,
                          const struct cell_style *style)
{
    cell->is_number = true;
    if (!amount_has_value(&row->amounts[field->source]))
        return;
    cell->number = row->amounts[field->source].value;
    if (field->style == AS_ENERGY)
        format_slurm_energy(cell->buffer, cell->number, style);
    else if (field->style == AS_RAW_ENERGY)
        format_fixed(cell->buffer, cell->number, 0);
    else
        format_slurm_cpu(cell->buffer, cell->number);
}

static void fill_number(struct cell *cell, int64_t number, char *(*format)(char *, int64_t))
{
    cell->is_number = true;
    if (number < 0)
        return;
    cell->number = (double)number;
    format(cell->buffer, number);
}

static void fill_time(struct cell *cell, enum field field, const struct row *row,
                      const struct cell_style *style)
{
    /* A step is submitted and eligible when it starts. */
    int64_t time =
        row->kind == ROW_STEP && field != F_END ? row->start : ROW_MEMBER(row, field, INTEGER);
    if (time > 0) {
        cell->number = (double)time;
        time_format(cell->buffer, time, style->time_format);
    } else {
        cell->text = field == F_START && row->end > 0 ? "None" : "Unknown";
    }
}

static void fill_id(struct cell *cell, enum field_style style, const struct row *row)
{
    cell->number = (double)row->job_id;
    (style == AS_ID ? row_id : row_raw_id)(row, cell->buffer);
    if (style == AS_ID && row->array_job_id > 0) /* tasks sort with their array, in order */
        cell->number = (double)row->array_job_id + (double)row->array_task_id / 0x1p23;
}

static void fill_timelimit(struct cell *cell, enum field_style style, int64_t minutes)
{
    if (minutes == ROW_UNLIMITED) {
        cell->text = "UNLIMITED";
        cell->number = INFINITY;
    } else if (minutes == ROW_PARTITION_LIMIT) {
        cell->text = "Partition_Limit";
    } else if (minutes > 0 && minutes <= UINT32_MAX) {
        cell->number = (double)minutes * (style == AS_TIMELIMIT ? 60 : 1);
        if (style == AS_TIMELIMIT)
            format_duration(cell->buffer, minutes * 60);
        else
            format_integer(cell->buffer, minutes);
    }
}

/* Slurm gave megabytes. sacct moves to a larger unit only while that is exact to a half. */
static void fill_memory(struct cell *cell, const char *text, const struct cell_style *style)
{
    char *unit;
    double megabytes = strtod(text, &unit);
    int units = style->units ? style->units : 2;
    if (strcmp(unit, "M") != 0) {
        cell->text = text;
        return;
    }
    for (double size = megabytes;
         !style->units && !style->no_convert && units < 5 && size >= 1024 && fmod(size, 512) == 0;
         units++)
        size /= 1024;
    cell->number = megabytes * 1024 * 1024;
    format_in_units(cell->buffer, cell->number, units, 1024);
}

void job_field_read(struct cell *cell, const struct job_field *type, const struct row *row,
                    const struct cell_style *style)
{
    enum field field = (enum field)type->source;
    int64_t cpu_time, age = style->now - row->end_ms / 1000;
    switch (type->style) {
    case AS_TEXT:
        cell->text = ROW_MEMBER(row, field, TEXT);
        if (field == F_USER_GROUP && !*cell->text && style->source)
            cell->text = source_local_name(style->source, row->gid, true);
        break;
    case AS_INTEGER:
        field = field == F_REQ_CPUS && row->kind == ROW_STEP ? F_CPUS : field;
        fill_number(cell, ROW_MEMBER(row, field, INTEGER), format_integer);
        break;
    case AS_DURATION:
        fill_number(cell, ROW_MEMBER(row, field, INTEGER), format_duration);
        break;
    case AS_SECONDS:
        cell->is_number = true;
        if (isfinite(row->elapsed))
            format_fixed(cell->buffer, cell->number = row->elapsed, 3);
        break;
    case AS_TIME:
        fill_time(cell, field, row, style);
        break;
    case AS_ID:
    case AS_RAW_ID:
        fill_id(cell, type->style, row);
        break;
    case AS_STEP:
        if (row->kind == ROW_STEP)
            step_name((uint32_t)row->step_id, cell->buffer);
        break;
    case AS_STATE:
        if (row->cancelled_by < 0)
            cell->text = row->state;
        else
            sprintf(cell->buffer, "%.40s by %u", row->state, (uint32_t)row->cancelled_by);
        break;
    case AS_EXIT:
        if (row->exit_code >= 0)
            write_digits(stpcpy(write_digits(cell->buffer, (uint64_t)row->exit_code, 1), ":"),
                         row->exit_signal > 0 ? (uint64_t)row->exit_signal : 0, 1);
        break;
    case AS_CPU_TIME:
    case AS_RAW_CPU_TIME:
        if (row->cpus >= 0 && !__builtin_mul_overflow(row->slurm_elapsed, row->cpus, &cpu_time))
            fill_number(cell, cpu_time,
                        type->style == AS_CPU_TIME ? format_duration : format_integer);
        break;
    case AS_TIMELIMIT:
    case AS_RAW_TIMELIMIT:
        fill_timelimit(cell, type->style, row->timelimit);
        break;
    case AS_ALLOCATED:
        fill_number(cell, strcmp(row->nodelist, ROW_NO_NODES) == 0 ? 0 : row->nnodes,
                    format_integer);
        break;
    case AS_MEMORY:
        fill_memory(cell, row->req_mem, style);
        break;
    case AS_AGE:
        if (row->running > 0)
            fill_number(cell, age > 0 ? age : 0,
                        style->for_programs ? format_integer : format_duration);
        break;
    default:
        fill_quantity(cell, type, row, style);
    }
}
