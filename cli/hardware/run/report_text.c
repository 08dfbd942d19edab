/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The format for people. */
#include <string.h>

#include "cli/hardware/run/report.h"
#include "cli/terminal.h"
#include "report/format.h"
#include "report/render/escape.h"
#include "report/render/legend.h"

#define TIME_WIDTH 10
#define VALUE_WIDTH 13

static const char *format_item(char text[FORMAT_SIZE], const struct item *item, unsigned *seen)
{
    if (item->form == FORM_NAME)
        return amount_has_value(&item->amount) ? item->cell.text : "-";
    return format_marked(format_value(text, item->amount.value, item->form, item->unit),
                         item->amount.quality, seen);
}

static bool expects_a_metric(const struct run_report *report, const struct reading *reading)
{
    struct item item;

    for (size_t cursor = 0; reading_next(reading, report->fields, &cursor, &item);)
        if (item.expected && item.is_metric)
            return true;
    return false;
}

static void put_timeline_row(struct run_report *report, const struct reading *reading, bool heading)
{
    bool metrics = expects_a_metric(report, reading);
    struct item item;

    put_cell(report->out, heading ? "time" : reading->label, TIME_WIDTH);
    for (size_t cursor = 0; reading_next(reading, report->fields, &cursor, &item);) {
        size_t width = text_width(item.name);

        if (!item.expected || item.is_metric != metrics)
            continue;
        fputs("  ", report->out);
        put_cell(report->out,
                 heading ? item.name : format_item(SCRATCH, &item, &report->qualities_seen),
                 width > VALUE_WIDTH ? (int)width : VALUE_WIDTH);
    }
    fputc('\n', report->out);
}

static void put_interval(struct run_report *report, const struct reading *reading)
{
    if (report->intervals == 0)
        put_timeline_row(report, reading, true);
    put_timeline_row(report, reading, false);
}

static void put_heading(const struct run_report *report)
{
    FILE *out = report->out;

    fprintf(out, "\n%s", style(out, STYLE_BOLD));
    for (char **word = report->argv; *word; word++) {
        fputs(word == report->argv ? "" : " ", out);
        put_text(out, *word);
    }
    fprintf(out, "%s: %s, exit status %d\n", style(out, STYLE_PLAIN),
            format_seconds(SCRATCH, report->total.seconds), report->exit_status);
    if (report->cpus)
        fprintf(out, "Counted all that ran on CPUs %s, and the meters of each whole %s (%s).\n",
                report->cpus, report->hardware->domain_kind, report->hardware->arch_title);
    else
        fprintf(out, "Counted the command's own processes (%s).\n", report->hardware->arch_title);
}

static int put_table(struct table *table, FILE *out, bool header)
{
    fputc('\n', out);
    return print_table(table, out, (struct layout){.no_header = !header, .indent = 2});
}

/* Quantities on the left, metrics on the right. What is missing is left to put_reasons. */
static int put_total(struct run_report *report)
{
    struct table *table = table_create();
    size_t cursors[2] = {0};

    for (int side = 0; side < 2; side++) {
        table_column(table, "", ALIGN_LEFT);
        table_column(table, "", ALIGN_MARKED);
    }
    for (;;) {
        struct item items[2];
        bool found[2];

        for (int side = 0; side < 2; side++)
            while ((found[side] =
                        reading_next(&report->total, report->fields, &cursors[side], &items[side])))
                if (items[side].is_metric == side &&
                    items[side].amount.quality != QUALITY_UNAVAILABLE)
                    break;
        if (!found[0] && !found[1])
            return put_table(table, report->out, false);
        for (int side = 0; side < 2; side++) {
            table_cellf(table, "%s%s", side && found[side] ? "    " : "",
                        found[side] ? items[side].name : "");
            table_cell(table, found[side]
                                  ? format_item(SCRATCH, &items[side], &report->qualities_seen)
                                  : "");
        }
    }
}

/* Whether any reading of the scope has a value for the item that ends at that cursor. */
static bool any_has_value(const struct run_report *report, enum reading_scope scope, size_t end)
{
    struct reading reading;
    struct item item;

    for (size_t row = 0; report_next(report, scope, &row, &reading);) {
        size_t cursor = end - 1;

        if (reading_next(&reading, report->fields, &cursor, &item) &&
            item.amount.quality != QUALITY_UNAVAILABLE)
            return true;
    }
    return false;
}

static void add_row(struct run_report *report, struct table *table, const struct reading *reading,
                    const size_t *columns, size_t ncolumns)
{
    struct item item;

    table_cell(table, reading->label);
    if (reading->scope == READING_REGION) {
        table_cellf(table, "%lu", reading->calls);
        table_cellf(table, "%u", reading->threads);
        table_cell(table,
                   reading->calls ? format_seconds(SCRATCH, reading->seconds) : "never ended");
    }
    for (size_t i = 0; i < ncolumns; i++) {
        size_t cursor = columns[i] - 1;

        reading_next(reading, report->fields, &cursor, &item);
        table_cell(table, format_item(SCRATCH, &item, &report->qualities_seen));
    }
}

/* A row for each CPU, socket or region, and a column for each quantity or each metric. */
static int put_scope(struct run_report *report, enum reading_scope scope, const char *heading,
                     bool metrics)
{
    size_t columns[MAX_LISTED];
    size_t ncolumns = 0;
    struct reading reading;
    struct item item;

    if (!report_next(report, scope, &(size_t){0}, &reading))
        return 0;

    struct table *table = table_create();
    table_column(table, heading, ALIGN_LEFT);
    if (scope == READING_REGION) {
        table_column(table, "calls", ALIGN_RIGHT);
        table_column(table, "threads", ALIGN_RIGHT);
        table_column(table, "elapsed", ALIGN_RIGHT);
    }
    for (size_t cursor = 0; reading_next(&reading, report->fields, &cursor, &item);) {
        if (item.is_metric != metrics || !any_has_value(report, scope, cursor) ||
            ncolumns == sizeof columns / sizeof *columns)
            continue;
        table_column(table, item.name, ALIGN_MARKED);
        columns[ncolumns++] = cursor;
    }
    if (metrics && ncolumns == 0) {
        table_destroy(table);
        return 0;
    }
    for (size_t row = 0; report_next(report, scope, &row, &reading);)
        add_row(report, table, &reading, columns, ncolumns);
    return put_table(table, report->out, true);
}

static bool same_reason(const struct counters_value *a, const struct counters_value *b)
{
    return a->quality == b->quality && a->reason && b->reason && strcmp(a->reason, b->reason) == 0;
}

/* One entry for each reason, with the quantities that it holds for. */
static void put_reasons(const struct run_report *report, const struct reading *reading)
{
    const struct counters_value *values = reading->values;
    size_t size = counters_plan_size(reading->plan);
    bool told[COUNTERS_MAX_QUANTITIES] = {0};

    for (size_t i = 0; i < size; i++) {
        const struct counters_quantity *first = counters_plan_quantity(reading->plan, i);

        if (told[i] || !values[i].reason)
            continue;
        fprintf(report->out, "%s", counters_quality_name(values[i].quality));
        for (size_t j = i; j < size; j++) {
            if (!same_reason(&values[i], &values[j]))
                continue;
            fprintf(report->out, "%s%s", j == i ? ": " : ", ",
                    counters_plan_quantity(reading->plan, j)->name);
            told[j] = true;
        }
        fputs("\n  ", report->out);
        put_text(report->out, values[i].reason);
        if (first->reason && first->fix) {
            fputs("\n  Fix: ", report->out);
            put_text(report->out, first->fix);
        }
        fputc('\n', report->out);
    }
}

static void put_missing_fields(const struct run_report *report)
{
    struct legend legend = {0};
    struct item item;

    for (size_t cursor = 0; reading_next(&report->total, report->fields, &cursor, &item);)
        for (size_t i = 0; item.is_metric && i < report->fields->count; i++)
            if (strcasecmp(item.name, report->fields->items[i].name) == 0)
                legend_note(&legend, item.name, &item.amount);
    put_legend(report->out, &legend);
}

static int put_summary(struct run_report *report)
{
    const char *const headings[] = {[READING_CPU] = "CPU",
                                    [READING_SOCKET] = report->hardware->domain_kind,
                                    [READING_REGION] = "region"};
    struct reading region;

    put_heading(report);
    int status = put_total(report);
    status |= run_gpus_print(&report->gpus, report->out, &report->qualities_seen);
    for (enum reading_scope scope = READING_CPU; scope <= READING_REGION; scope++) {
        status |= put_scope(report, scope, headings[scope], false);
        status |= put_scope(report, scope, headings[scope], true);
    }
    fputc('\n', report->out);
    put_marks(report->out, report->qualities_seen);
    put_reasons(report, &report->total);
    run_gpus_print_reasons(&report->gpus, report->out);
    put_missing_fields(report);
    if (report_next(report, READING_REGION, &(size_t){0}, &region) &&
        region.plan != report->total.plan)
        put_reasons(report, &region);
    return status;
}

const struct report_format text_format = {put_interval, put_summary};
