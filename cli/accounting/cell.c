/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/accounting/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/output/format.h"
#include "cli/rows/energy.h"
#include "cli/rows/measure.h"
#include "cli/rows/names.h"
#include "cli/rows/timespec.h"

_Static_assert(CELL_SIZE >= TIME_SIZE, "a cell holds a time");
_Static_assert(CELL_SIZE >= ROW_ID_SIZE, "a cell holds an id");

static void measure(struct amount *amount, const struct column_type *type, const struct row *row)
{
    *amount = row->amounts[type->source];
    if (type->per >= 0)
        amount_divide_by(amount, &row->amounts[type->per]);
    else if (type->per == PER_SECOND)
        amount_divide(amount, row->elapsed);
    else if (type->per == PER_CPU_SECOND)
        amount_divide(amount, row->elapsed * (double)row->cpus);
}

/* As sacct has it: whole if exact, else two decimals, and the unit's letter. */
static void format_in_units(char *out, double value, int units, double step)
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

static void format_amount(char *out, const struct column_type *type, double value,
                          const struct cell_style *style)
{
    bool is_time = strcmp(type->unit, "s") == 0, is_size = type->source == Q_MEMORY_PEAK;
    if (style->units != UNITS_AUTO && type->style == COLUMN_AMOUNT && !is_time)
        format_in_units(out, value, style->units, is_size ? 1024 : 1000);
    else if (style->for_programs || style->no_convert)
        format_number(out, value);
    else if (type->style == COLUMN_PERCENT)
        format_percent(out, value);
    else if (type->style == COLUMN_PLAIN)
        format_plain(out, value);
    else if (is_time)
        format_seconds(out, value);
    else if (is_size)
        format_memory(out, value);
    else
        format_si(out, value, type->unit);
}

static void fill_value(struct cell *cell, const struct column_type *type,
                       const struct cell_style *style)
{
    enum quality quality = cell->amount.quality;
    cell->is_number = true;
    if (quality != QUALITY_UNAVAILABLE) {
        cell->number = cell->amount.value;
        if (type->style == COLUMN_SLURM_ENERGY)
            format_slurm_energy(cell->buffer, cell->number, style);
        else if (type->style == COLUMN_SLURM_RAW)
            format_fixed(cell->buffer, cell->number, 0);
        else if (type->style == COLUMN_SLURM_CPU)
            format_slurm_cpu(cell->buffer, cell->number);
        else
            format_amount(cell->buffer, type, cell->number, style);
    }
    if (style->for_programs)
        return;
    format_marked(cell->buffer, quality, NULL);
    /* Our values line up, with a mark or without; sacct's fields end where sacct's do. */
    if (type->help && (quality == QUALITY_MEASURED || quality == QUALITY_UNAVAILABLE))
        memcpy(strchr(cell->buffer, '\0'), " ", 2);
}

static void fill_aspect(struct cell *cell, enum aspect aspect, const struct cell_style *style)
{
    if (aspect == ASPECT_REASON) {
        cell->text = cell->amount.reason ? cell->amount.reason : "";
    } else if (aspect == ASPECT_QUALITY) {
        cell->text = quality_name(cell->amount.quality);
        cell->number = cell->amount.quality;
    } else {
        cell->is_number = true;
        cell->number = cell->amount.coverage;
        (style->for_programs ? format_number : format_coverage)(cell->buffer, cell->number);
    }
}

static void keep_weakest(struct amount *weakest, const struct amount *amount)
{
    if (amount->quality == QUALITY_UNAVAILABLE)
        return;
    bool is_first = weakest->quality == QUALITY_UNAVAILABLE;
    if (is_first || amount->quality > weakest->quality)
        weakest->quality = amount->quality;
    if (is_first || amount->coverage < weakest->coverage)
        weakest->coverage = amount->coverage;
}

/* Among the values that the line shows, or if it shows none, among the main quantities. */
static void find_weakest(struct amount *weakest, const struct columns *columns,
                         const struct row *row)
{
    bool any = false;
    weakest->quality = QUALITY_UNAVAILABLE;
    weakest->coverage = 0;
    for (size_t i = 0; i < columns->count; i++) {
        struct amount amount;
        if (is_measurement(&columns->items[i])) {
            measure(&amount, &columns->items[i].type, row);
            keep_weakest(weakest, &amount);
            any = true;
        }
    }
    for (bit_set left = any ? 0 : MAIN_QUANTITIES; left; left &= left - 1)
        keep_weakest(weakest, &row->amounts[first_bit(left)]);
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

static void fill_id(struct cell *cell, enum style_of_column style, const struct row *row)
{
    cell->number = (double)row->job_id;
    (style == COLUMN_ID ? row_id : row_raw_id)(row, cell->buffer);
    if (style == COLUMN_ID && row->array_job_id > 0) /* tasks sort with their array, in order */
        cell->number = (double)row->array_job_id + (double)row->array_task_id / 0x1p23;
}

static void fill_timelimit(struct cell *cell, enum style_of_column style, int64_t minutes)
{
    if (minutes == ROW_UNLIMITED) {
        cell->text = "UNLIMITED";
        cell->number = INFINITY;
    } else if (minutes == ROW_PARTITION_LIMIT) {
        cell->text = "Partition_Limit";
    } else if (minutes > 0 && minutes <= UINT32_MAX) {
        cell->number = (double)minutes;
        if (style == COLUMN_TIMELIMIT)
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

static void fill_fact(struct cell *cell, const struct column_type *type, const struct row *row,
                      const struct cell_style *style)
{
    enum field field = (enum field)type->source;
    int64_t cpu_time, age = style->now - row->end_ms / 1000;
    switch (type->style) {
    case COLUMN_TEXT:
        cell->text = ROW_MEMBER(row, field, TEXT);
        break;
    case COLUMN_INTEGER:
        field = field == F_REQ_CPUS && row->kind == ROW_STEP ? F_CPUS : field;
        fill_number(cell, ROW_MEMBER(row, field, INTEGER), format_integer);
        break;
    case COLUMN_DURATION:
        fill_number(cell, ROW_MEMBER(row, field, INTEGER), format_duration);
        break;
    case COLUMN_SECONDS:
        cell->is_number = true;
        if (isfinite(row->elapsed))
            format_fixed(cell->buffer, cell->number = row->elapsed, 3);
        break;
    case COLUMN_TIME:
        fill_time(cell, field, row, style);
        break;
    case COLUMN_ID:
    case COLUMN_RAW_ID:
        fill_id(cell, type->style, row);
        break;
    case COLUMN_USER:
        cell->text = row_user_name(row);
        break;
    case COLUMN_GROUP:
        cell->text = row_group_name(row);
        break;
    case COLUMN_STATE:
        if (row->cancelled_by < 0)
            cell->text = row->state;
        else
            sprintf(cell->buffer, "%.40s by %u", row->state, (uint32_t)row->cancelled_by);
        break;
    case COLUMN_EXIT:
        if (row->exit_code >= 0)
            write_digits(stpcpy(write_digits(cell->buffer, (uint64_t)row->exit_code, 1), ":"),
                         row->exit_signal > 0 ? (uint64_t)row->exit_signal : 0, 1);
        break;
    case COLUMN_CPU_TIME:
    case COLUMN_RAW_CPU_TIME:
        if (row->cpus >= 0 && !__builtin_mul_overflow(row->slurm_elapsed, row->cpus, &cpu_time))
            fill_number(cell, cpu_time,
                        type->style == COLUMN_CPU_TIME ? format_duration : format_integer);
        break;
    case COLUMN_TIMELIMIT:
    case COLUMN_RAW_TIMELIMIT:
        fill_timelimit(cell, type->style, row->timelimit);
        break;
    case COLUMN_ALLOCATED:
        fill_number(cell, strcmp(row->nodelist, ROW_NO_NODES) == 0 ? 0 : row->nnodes,
                    format_integer);
        break;
    case COLUMN_MEMORY:
        fill_memory(cell, row->req_mem, style);
        break;
    case COLUMN_AGE:
        if (row->running > 0)
            fill_number(cell, age > 0 ? age : 0,
                        style->for_programs ? format_integer : format_duration);
        break;
    case COLUMN_SCOPE:
        cell->text = scopes_name(energy_scopes(row));
        break;
    default:
        find_weakest(&cell->amount, style->columns, row);
        fill_aspect(cell, type->style == COLUMN_QUALITY ? ASPECT_QUALITY : ASPECT_COVERAGE, style);
    }
}

void cell_fill(struct cell *cell, const struct column *column, const struct row *row,
               const struct cell_style *style)
{
    cell->text = cell->buffer;
    cell->buffer[0] = '\0';
    cell->is_number = false;
    cell->number = NAN;
    if (is_measurement(column)) {
        measure(&cell->amount, &column->type, row);
        if (column->aspect == ASPECT_VALUE)
            fill_value(cell, &column->type, style);
        else
            fill_aspect(cell, column->aspect, style);
    } else if (row->kind != ROW_STEP || !column->type.jobs_only) {
        fill_fact(cell, &column->type, row, style);
    }
}
