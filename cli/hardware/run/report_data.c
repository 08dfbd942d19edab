/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The formats for programs. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/hardware/run/report.h"
#include "report/format.h"
#include "report/render/emit.h"
#include "report/render/escape.h"

static const char *const scope_names[] = {"total", "interval", "cpu", "socket", "region", "gpu"};

bool report_next(const struct run_report *report, enum reading_scope scope, size_t *cursor,
                 struct reading *reading)
{
    if (scope == READING_CPU)
        return report->per_cpu && reading_next_cpu(report->counters, cursor, reading);
    if (scope == READING_SOCKET)
        return report->per_socket && reading_next_socket(report->counters, cursor, reading);
    return report->regions && reading_next_region(report->regions, cursor, reading);
}

static void put_csv_row(FILE *out, const struct reading *reading, const struct item *item)
{
    const struct amount *value = &item->amount;

    fprintf(out, "%s,", scope_names[reading->scope]);
    put_csv(out, reading->label);
    fprintf(out, ",%s,", format_number(SCRATCH, reading->seconds));
    put_csv(out, item->name);
    fputc(',', out);
    if (amount_has_value(value))
        put_csv(out,
                item->form == FORM_NAME ? item->cell.text : format_number(SCRATCH, value->value));
    fputc(',', out);
    put_csv(out, item->unit);
    fprintf(out, ",%s,", quality_name(value->quality));
    put_csv(out, value->reason ? value->reason : "");
    fputc('\n', out);
}

static void put_csv_reading(struct run_report *report, const struct reading *reading)
{
    struct item item;

    if (report->intervals == 0 && reading->scope <= READING_INTERVAL)
        fputs("scope,id,elapsed,name,value,unit,quality,reason\n", report->out);
    if (reading->scope == READING_REGION) {
        item = (struct item){"calls", "", .amount.value = (double)reading->calls};
        put_csv_row(report->out, reading, &item);
    }
    for (size_t cursor = 0; reading_next(reading, report->fields, &cursor, &item);)
        put_csv_row(report->out, reading, &item);
}

static void put_csv_gpu(const struct run_report *report, const struct device_figures *gpu)
{
    struct reading reading = {READING_GPU, .seconds = report->total.seconds};
    struct item item;

    snprintf(reading.label, sizeof reading.label, "%s", gpu->name);
    for (bit_set left = RUN_GPU_QUANTITIES; left; left &= left - 1) {
        fill_gpu_item(&item, &gpu->amounts, first_bit(left));
        put_csv_row(report->out, &reading, &item);
    }
}

static int put_csv_summary(struct run_report *report)
{
    struct reading reading;

    put_csv_reading(report, &report->total);
    for (enum reading_scope scope = READING_CPU; scope <= READING_REGION; scope++)
        for (size_t cursor = 0; report_next(report, scope, &cursor, &reading);)
            put_csv_reading(report, &reading);
    for (size_t i = 0; i < report->gpus.watch.count; i++)
        put_csv_gpu(report, &report->gpus.watch.gpus[i].figures);
    return 0;
}

const struct report_format csv_format = {put_csv_reading, put_csv_summary};

static void emit_item(struct emitter *json, const struct item *item)
{
    emit_open(json, item->name, '{');
    if (item->form == FORM_NAME)
        emit_text(json, "value", item->cell.text);
    else
        emit_number(json, "value", amount_has_value(&item->amount) ? item->amount.value : NAN);
    if (item->is_metric)
        emit_string(json, "unit", item->unit);
    emit_quality(json, &item->amount);
    emit_close(json, '}');
}

/* Leaves the object open. */
static void emit_reading(struct emitter *json, const struct run_report *report,
                         const struct reading *reading)
{
    struct item item;

    emit_open(json, NULL, '{');
    emit_number(json, "elapsed", reading->seconds);
    if (reading->scope == READING_REGION) {
        emit_text(json, "name", reading->label);
        emit_number(json, "calls", (double)reading->calls);
        emit_number(json, "threads", reading->threads);
    } else if (reading->scope != READING_TOTAL) {
        emit_number(json, reading->scope == READING_INTERVAL ? "time" : scope_names[reading->scope],
                    strtod(reading->label, NULL));
    }
    for (int metrics = 0; metrics <= 1; metrics++) {
        emit_open(json, metrics ? "metrics" : "quantities", '{');
        for (size_t cursor = 0; reading_next(reading, report->fields, &cursor, &item);)
            if (item.is_metric == metrics)
                emit_item(json, &item);
        emit_close(json, '}');
    }
}

/* The record is printed in one piece, after the command's own output. Until then the intervals,
 * which have no bound, wait in a file. */
static void spool_json_interval(struct run_report *report, const struct reading *reading)
{
    if (report->intervals == 0 && !(report->spool = tmpfile()))
        log_line("cannot keep the timeline in /tmp: %s", strerror(errno));
    if (!report->spool)
        return;
    struct emitter json = {.out = report->spool, .needs_comma = report->intervals > 0};
    emit_reading(&json, report, reading);
    emit_close(&json, '}');
}

static int emit_intervals(struct emitter *json, struct run_report *report)
{
    char buffer[BUFSIZ];
    size_t size;
    int status = 0;

    if (!report->spool)
        return report->intervals ? -1 : 0;
    if (fflush(report->spool) == 0 && !ferror(report->spool)) {
        rewind(report->spool);
        emit_open(json, "intervals", '[');
        while ((size = fread(buffer, 1, sizeof buffer, report->spool)) > 0)
            fwrite(buffer, 1, size, report->out);
        emit_close(json, ']');
    } else {
        log_line("cannot keep the timeline in /tmp: %s", strerror(errno));
        status = -1;
    }
    fclose(report->spool);
    return status;
}

static void emit_list(struct emitter *json, const struct run_report *report,
                      enum reading_scope scope, const char *key)
{
    struct reading reading;

    if (!report_next(report, scope, &(size_t){0}, &reading))
        return;
    emit_open(json, key, '[');
    for (size_t cursor = 0; report_next(report, scope, &cursor, &reading);) {
        emit_reading(json, report, &reading);
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static void emit_gpus(struct emitter *json, const struct gpu_watch *watch)
{
    struct item item;

    if (watch->count == 0)
        return;
    emit_open(json, "gpus", '[');
    for (const struct watched_gpu *gpu = watch->gpus; gpu < watch->gpus + watch->count; gpu++) {
        emit_open(json, NULL, '{');
        emit_text(json, "name", gpu->figures.name);
        emit_text(json, "model", gpu->figures.model);
        emit_open(json, "quantities", '{');
        for (bit_set left = RUN_GPU_QUANTITIES; left; left &= left - 1) {
            fill_gpu_item(&item, &gpu->figures.amounts, first_bit(left));
            emit_item(json, &item);
        }
        emit_close(json, '}');
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static int put_json_summary(struct run_report *report)
{
    struct emitter json = {.out = report->out, .one_line = true};

    emit_reading(&json, report, &report->total);
    emit_open(&json, "command", '[');
    for (char **word = report->argv; *word; word++)
        emit_string(&json, NULL, *word);
    emit_close(&json, ']');
    emit_number(&json, "exit_status", report->exit_status);
    emit_text(&json, "arch", report->hardware->arch);
    emit_text(&json, "group", report->group);
    emit_text(&json, "counted", report->cpus ? report->cpus : "processes");
    emit_list(&json, report, READING_CPU, "cpus");
    emit_list(&json, report, READING_SOCKET, "sockets");
    emit_list(&json, report, READING_REGION, "regions");
    emit_gpus(&json, &report->gpus.watch);
    int status = emit_intervals(&json, report);
    emit_end(&json);
    return status;
}

const struct report_format json_format = {spool_json_interval, put_json_summary};
