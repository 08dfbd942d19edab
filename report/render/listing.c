/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/listing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/job_id.h"
#include "report/model/node_index.h"
#include "report/model/window.h"
#include "report/render/escape.h"
#include "report/render/table.h"

#define HTML_TEXT_WIDTH 40

#define RECORD_FIELDS (BIT(F_EXTRAS + 1) - 1)
#define FIELDS_FROM(first, last) (BIT((last) + 1) - BIT(first))
/* These have their own names; the others are written by hand, or not at all. */
#define SHARED_FIELDS (FIELDS_FROM(F_NAME, F_NODES_REPORTED) & ~BIT(F_ELAPSED) & ~BIT(F_NTASKS))
#define JOB_FIELDS ((FIELDS_FROM(F_CLUSTER, F_ELIGIBLE) & ~BIT(F_USER)) | SHARED_FIELDS)
#define STEP_FIELDS (SHARED_FIELDS | BIT(F_NTASKS) | BIT(F_GROUP))

static void emit_fields(struct emitter *json, const struct row *row, bit_set fields)
{
    for (; fields; fields &= fields - 1) {
        enum field field = first_bit(fields);
        if (row_fields[field].type == FIELD_TEXT) {
            emit_text(json, row_fields[field].name, ROW_MEMBER(row, field, TEXT));
        } else {
            int64_t number = ROW_MEMBER(row, field, INTEGER);
            emit_number(json, row_fields[field].name, number == ROW_NONE ? NAN : (double)number);
        }
    }
}

static void emit_quantities(struct emitter *json, const struct figures *figures)
{
    emit_open(json, "quantities", '{');
    for (int q = 0; q < NQUANTITIES; q++)
        emit_amount(json, quantities[q].name, &figures->of[q]);
    for (size_t i = 0; i < figures->own.nextras; i++) {
        const struct extra *extra = &figures->own.extras[i];
        const struct metric *metric = metrics_get(figures->metrics, extra->name);
        if (metric && figures_meaning(figures, metric)->kind == METRIC_EXTRA)
            emit_figure(json, figures, metric, true);
        else
            emit_amount(json, extra->name, &extra->amount);
    }
    emit_close(json, '}');
}

/* A job's record stays open for its steps. */
static void put_record(struct listing *listing, const struct figures *figures)
{
    const struct row *row = figures->row;
    struct emitter *json = &listing->json;
    char text[ROW_ID_SIZE];

    json->out = listing->job_out;
    json->needs_comma &= row->kind != ROW_JOB;
    emit_break(json);
    emit_open(json, NULL, '{');
    emit_text(json, "id", row_id(row, text));
    if (row->kind == ROW_STEP) {
        emit_text(json, "step", step_name((uint32_t)row->step_id, text));
        emit_fields(json, row, STEP_FIELDS);
    } else {
        emit_text(json, "user", row->user);
        emit_fields(json, row, JOB_FIELDS);
        emit_number(json, "timelimit", row->timelimit < 0 ? NAN : (double)row->timelimit * 60);
    }
    emit_flag(json, "running", row->running > 0);
    emit_number(json, "elapsed", isnan(row->elapsed) ? (double)row->slurm_elapsed : row->elapsed);
    emit_text(json, "energy_scope", scope_name(SCOPE_SCRATCH, energy_scope(figures->of)));
    emit_quantities(json, figures);
    emit_figures(json, "metrics", figures, &listing->json_metrics);
    if (row->kind == ROW_JOB)
        emit_open(json, "steps", '[');
    else
        emit_close(json, '}');
}

static enum alignment html_alignment(const struct column *column)
{
    if (column->field)
        return column->field->style >= AS_ENERGY    ? ALIGN_MARKED
               : column->field->style >= AS_INTEGER ? ALIGN_RIGHT
                                                    : ALIGN_LEFT;
    return column->metric->form == FORM_NAME ? ALIGN_LEFT : ALIGN_MARKED;
}

static const char *order_arrow(const struct sorter *sorter, const struct column *column)
{
    if (!sorter || strcmp(sorter_keys(sorter)->items[0].metric->name, column->metric->name) != 0)
        return "";
    return sorter_descends(sorter) ? " \u2193" : " \u2191";
}

static void put_html_header(const struct listing *listing)
{
    fputs(HTML_TABLE_BEGIN "<tr>", listing->out);
    for (size_t i = 0; i < listing->columns->count; i++) {
        const struct column *column = &listing->columns->items[i];
        char heading[CELL_SIZE] = "";

        format_append(heading, sizeof(heading), "%s%s", column->heading,
                      order_arrow(listing->sorter, column));
        put_html_cell(listing->out, &listing->layout, &(struct table_place){heading, NULL, i},
                      html_alignment(column),
                      column->field ? column->field->help : column->metric->help);
    }
    fputs("<td></td></tr>\n", listing->out);
}

static void put_header(const struct listing *listing)
{
    FILE *out = listing->out;
    const struct columns *columns = listing->columns;
    if (listing->layout.json)
        fputs("{\"jobs\": [", out);
    if (listing->layout.html)
        put_html_header(listing);
    if (listing->layout.json || listing->layout.html || listing->layout.no_header)
        return;
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        if (layout_is_for_programs(&listing->layout))
            put_delimited(out, &listing->layout, column->heading, i + 1 == columns->count);
        else
            fprintf(out, "%*.*s ", column->width, abs(column->width), column->heading);
    }
    fputc('\n', out);
    if (layout_is_for_programs(&listing->layout))
        return;
    for (size_t i = 0; i < columns->count; i++) {
        put_repeated(out, '-', (size_t)abs(columns->items[i].width));
        fputc(' ', out);
    }
    fputc('\n', out);
}

static void put_aligned(FILE *out, const struct cell *cell, const struct column *column)
{
    int width = column->width;
    if (cell->is_number && text_width(cell->text) > (size_t)abs(width))
        put_text(out, cell->text);
    else if (column->field && column->field->style == AS_TIME)
        fprintf(out, "%*.*s", width, abs(width), cell->text);
    else
        put_cell(out, cell->text, width);
    putc_unlocked(' ', out);
}

/* sacct's own fields stay as bare as they are there. */
static bool needs_scope(const struct column *column)
{
    return !column->field && column_is_counted(column) &&
           column->metric->needs.quantities & BIT(Q_ENERGY);
}

/* What a line for people has shown so far. */
struct shown {
    bool counts, age;
};

static void note_cell(struct listing *listing, struct shown *shown, const struct column *column,
                      const struct amount *amount, const struct figures *figures)
{
    shown->age |= column->field && column->field->style == AS_AGE;
    if (!column_is_counted(column))
        return;
    shown->counts |= amount_has_value(amount) && !column->field;
    listing->legend.marks |= 1U << amount->quality;
    legend_note_sources(&listing->legend, figures->of, column->metric->needs.quantities, amount);
    if (figures->row->nodes_reported > 0 || amount_has_value(amount))
        legend_note(&listing->legend, column->heading, amount);
    if (amount_has_value(amount) && needs_scope(column))
        listing->legend.scopes |= energy_scope(figures->of);
}

/* Slurm's Elapsed is of now, but a running job's values are of its last report. So a line for
 * people that does not show their age ends with a mark. */
static bool note_age(struct listing *listing, struct shown shown, const struct figures *figures)
{
    if (!shown.counts || shown.age || figures->row->running <= 0)
        return false;
    legend_note_age(&listing->legend, (double)figures->now - (double)figures->row->end_ms / 1000);
    return true;
}

static void put_line(struct listing *listing, const struct figures *figures)
{
    const struct columns *columns = listing->columns;
    struct shown shown = {0};

    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        struct cell cell;
        struct amount amount;
        column_read(&cell, &amount, column, columns, figures, &listing->style);
        if (listing->style.for_programs) {
            put_delimited(listing->job_out, &listing->layout, cell.text, i + 1 == columns->count);
            continue;
        }
        put_aligned(listing->job_out, &cell, column);
        note_cell(listing, &shown, column, &amount, figures);
    }
    if (note_age(listing, shown, figures))
        putc_unlocked(RUNNING_MARK, listing->job_out);
    putc_unlocked('\n', listing->job_out);
}

static void put_html_line(struct listing *listing, const struct figures *figures)
{
    const struct columns *columns = listing->columns;
    FILE *out = listing->job_out;
    char texts[MAX_LISTED][CELL_SIZE];
    const char *row[MAX_LISTED + 1], *reasons[MAX_LISTED];
    struct shown shown = {0};

    for (size_t i = 0; i < columns->count; i++) {
        struct cell cell;
        struct amount amount;

        column_read(&cell, &amount, &columns->items[i], columns, figures, &listing->style);
        note_cell(listing, &shown, &columns->items[i], &amount, figures);
        reasons[i] = amount.quality == QUALITY_MEASURED ? NULL : amount.reason;
        if (!*cell.text && reasons[i] && !amount.does_not_apply)
            cell.text = quality_mark(QUALITY_UNAVAILABLE);
        row[i] = text_shorten(texts[i], CELL_SIZE, cell.text, HTML_TEXT_WIDTH);
    }
    row[columns->count] = figures->row->key == listing->key_without_action ? "" : listing->action;
    listing->row = figures->row;
    fputs("<tr>", out);
    for (size_t i = 0; i < columns->count; i++)
        put_html_cell(out, &listing->layout,
                      &(struct table_place){columns->items[i].heading, row, i},
                      html_alignment(&columns->items[i]), reasons[i]);
    if (listing->action)
        put_html_cell(out, &listing->layout, &(struct table_place){"", row, columns->count},
                      ALIGN_RIGHT, NULL);
    if (note_age(listing, shown, figures))
        fprintf(out, "<td><abbr title=\"still running\">%c</abbr></td>", RUNNING_MARK);
    fputs("</tr>\n", out);
}

static void end_job(const struct listing *listing)
{
    if (listing->job_out && listing->layout.json)
        fputs_unlocked("]}", listing->job_out);
}

static const char *separator(const struct listing *listing)
{
    return listing->layout.json ? "," : "";
}

static int begin_job(struct listing *listing, const struct figures *figures, struct error *error)
{
    end_job(listing);
    listing->key = figures->row->key;
    if (listing->sorter) {
        listing->job_out = sorter_add(listing->sorter, figures, &listing->style, error);
        return listing->job_out ? 0 : -1;
    }
    /* The header waits for the first row, so that a failure prints nothing but its message. */
    if (listing->job_out)
        fputs_unlocked(separator(listing), listing->out);
    else
        put_header(listing);
    listing->job_out = listing->out;
    return ferror_unlocked(listing->out) ? fail(error, "cannot write the output") : 0;
}

int listing_put(const struct row *row, void *arg, struct error *error)
{
    struct listing *listing = arg;
    struct figures figures;
    struct row truncated;
    double share = 1;

    if (listing->truncates) {
        truncated = *row;
        share = row_truncate(&truncated, &listing->query, listing->style.now);
        row = &truncated;
    }
    figures_of_row(&figures, listing->columns->metrics, row,
                   node_index_find(listing->node_index, row->key), listing->style.now);
    for (size_t i = 0; i < figures.own.nextras; i++)
        amount_take_share(&figures.own.extras[i].amount, figures.own.extras[i].is_max, share);
    if (share == 0)
        figures.own.nextras = 0;
    if ((!listing->job_out || row->key != listing->key) && begin_job(listing, &figures, error) < 0)
        return -1;
    requested_ids_note(&listing->requested, row);
    if (listing->layout.json)
        put_record(listing, &figures);
    else if (listing->layout.html)
        put_html_line(listing, &figures);
    else
        put_line(listing, &figures);
    return 0;
}

static struct needs needs_of(struct listing *listing)
{
    const struct columns *columns = listing->columns;
    struct needs needs = {.fields = BIT(F_KEY) | (listing->requested.count ? ID_FIELDS : 0)};
    bool has_legend = layout_has_prose(&listing->layout);

    columns_add_needs(&needs, columns);
    if (listing->sorter)
        columns_add_needs(&needs, sorter_keys(listing->sorter));
    if (listing->layout.html)
        needs.fields |= ID_FIELDS | BIT(F_ATTEMPT);
    if (listing->truncates)
        needs.fields |= PERIOD_FIELDS;
    if (has_legend)
        needs.fields |=
            needs.quantities || needs.fields & BIT(F_EXTRAS) ? BIT(F_NODES_REPORTED) : 0;
    if (needs.quantities && !listing->style.for_programs)
        needs.fields |= BIT(F_RUNNING) | BIT(F_END_MS);
    if (listing->layout.json)
        needs_add(&needs, &(struct needs){RECORD_FIELDS, .quantities = ALL_QUANTITIES});
    for (const struct column *column = columns->items; column < columns->items + columns->count;
         column++) {
        needs.quantities |= has_legend && needs_scope(column) ? energy_domains() : 0;
        if (listing->layout.json && (!column->field || column->field->help))
            metric_list_add(&listing->json_metrics, column->metric);
    }
    return needs;
}

static int write_rows(struct listing *listing, struct source *source, struct error *error)
{
    struct metrics *metrics = listing->columns->metrics;
    struct needs needs = needs_of(listing);

    listing->query.fields = needs.fields;
    listing->query.quantities = needs.quantities;
    listing->query.jobs_of_steps = listing->layout.json;
    if ((listing->layout.json && metrics_load_groups(metrics, error) < 0) ||
        (needs.nodes && !(listing->node_index =
                              node_index_load(source, &listing->query, metrics, &needs, error))) ||
        source_query(source, &listing->query, listing_put, listing, error) < 0)
        return -1;
    end_job(listing);
    if (listing->job_out != listing->out)
        put_header(listing);
    if (listing->sorter &&
        sorter_print(listing->sorter, listing->out, separator(listing), error) < 0)
        return -1;
    if (listing->layout.json)
        fputs("\n]}\n", listing->out);
    if (listing->layout.html)
        fputs(HTML_TABLE_END, listing->out);
    if (layout_has_prose(&listing->layout) && !legend_is_empty(&listing->legend)) {
        fprintf(listing->out, "\n%s", layout_style(&listing->layout, STYLE_DIM));
        legend_write(listing->out, &listing->layout, &listing->legend);
        fputs(layout_style(&listing->layout, STYLE_PLAIN), listing->out);
    }
    fflush(listing->out);
    return 0;
}

int listing_write(struct listing *listing, struct source *source, const struct query *jobs,
                  struct error *error)
{
    listing->query = *jobs;
    listing->style.source = source;
    bool failed = requested_ids_read(&listing->requested, jobs, error) < 0 ||
                  write_rows(listing, source, error) < 0 ||
                  requested_ids_check(&listing->requested, source, error) < 0;
    requested_ids_clear(&listing->requested);
    node_index_destroy(listing->node_index);
    return failed ? -1 : 0;
}
