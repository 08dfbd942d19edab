/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/column.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/render/escape.h"

static int width_of(const struct metric *metric)
{
    int width = 6, length = (int)strlen(metric->name);
    if (metric->kind == METRIC_REASON)
        return -60;
    if (metric_is_verdict(metric))
        return -26;
    if (metric->kind == METRIC_QUANTITY || metric->kind == METRIC_QUALITY ||
        metric->form == FORM_MEMORY || !strcmp(metric->name, "quality"))
        width = 11;
    else if (metric->form == FORM_NAME)
        width = 16;
    else if (metric->form == FORM_SI || metric->form == FORM_ANY)
        width = strcmp(metric->unit, "s") == 0 ? 11 : 7 + (int)strlen(metric->unit);
    return width > length ? width : length;
}

static int append(struct columns *columns, const struct metric *metric, struct error *error)
{
    if (!metric)
        return fail(error, "out of memory");
    if (columns->count == MAX_LISTED)
        return fail(error, "at most %d fields can be shown", MAX_LISTED);
    const struct job_field *field = job_field_find(metric->name);
    struct column *column = &columns->items[columns->count++];
    *column = (struct column){
        metric, field, field ? field->name : metric->name, field ? field->width : width_of(metric),
        !strcmp(metric->name, "quality") || !strcmp(metric->name, "coverage")};
    if (field && field->style < AS_ENERGY)
        columns->needs.fields |= job_field_inputs(field);
    else if (!column->is_of_line)
        needs_add(&columns->needs, &metric->needs);
    return 0;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* The first of sacct's fields that the name abbreviates. */
static const struct job_field *sacct_field(const char *name)
{
    for (const struct job_field *field = job_fields; *name && field->name; field++) {
        bool is_kept = field->style != AS_SACCT_ONLY;
        if (is_kept ? !field->help && starts_with(field->name, name)
                    : starts_with(field->name, name) || starts_with(name, field->name))
            return field;
    }
    return NULL;
}

/* Without asking the source for names that it alone could know. */
static const struct metric *known_metric(struct columns *columns, const char *name)
{
    const struct metric *metric = metrics_get(columns->metrics, name);
    const struct job_field *field = metric ? NULL : sacct_field(name);
    return field && field->style != AS_SACCT_ONLY ? metrics_get(columns->metrics, field->name)
                                                  : metric;
}

/* "fl" is sacct's Flags, but who types it here wants flops. */
int columns_add_one(struct columns *columns, const char *name, struct error *error)
{
    const struct metric *metric = known_metric(columns, name);
    const struct job_field *field = metric ? NULL : sacct_field(name);

    if (metric || (metric = metrics_find(columns->metrics, name, columns->jobs, error)))
        return append(columns, metric, error);
    if (!field || metrics_source_failed(columns->metrics))
        return -1;
    if (field->help)
        return fail(error, "only sacct has the field '%.60s': the nearest here is %s", name,
                    field->help);
    return fail(error, "only sacct has the field '%.60s': -e lists those that are here", name);
}

/* Everything that -e lists, in its order. */
static int add_all(struct columns *columns, struct error *error)
{
    int result = metrics_load_groups(columns->metrics, error);
    for (const struct job_field *field = job_fields; result == 0 && field->name; field++)
        if (field->style != AS_SACCT_ONLY)
            result = append(columns, metrics_get(columns->metrics, field->name), error);
    for (const struct metric *metric = NULL; result == 0 && columns->count < MAX_LISTED &&
                                             (metric = metrics_next(columns->metrics, metric));)
        if (!job_field_find(metric->name))
            result = append(columns, metric, error);
    return result;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static int add_item(struct columns *columns, char *item, bool lenient, struct error *error)
{
    const char *name = trim(strsep(&item, "%"));
    char *width = item ? trim(item) : NULL, *end;
    size_t first = columns->count;
    bool is_all = *name && starts_with("ALL", name);

    if ((!*name && !width) || (lenient && !is_all && !known_metric(columns, name)))
        return 0;
    if ((is_all ? add_all(columns, error) : columns_add_one(columns, name, error)) < 0)
        return -1;
    if (!width)
        return 0;
    long number = strtol(width, &end, 10);
    if (end == width || *end || number < -MAX_COLUMN_WIDTH || number > MAX_COLUMN_WIDTH)
        return fail(error, "'%.60s' is not a width up to %d: write %s%%20, or %%-20 for the left",
                    width, MAX_COLUMN_WIDTH, columns->items[columns->count - 1].heading);
    while (first < columns->count)
        columns->items[first++].width = (int)number;
    return 0;
}

int columns_add(struct columns *columns, const char *list, bool lenient, struct error *error)
{
    char *copy = strdup(list), *rest = copy;
    int result = copy ? 0 : fail(error, "out of memory");
    while (result == 0 && rest)
        result = add_item(columns, strsep(&rest, ",\n"), lenient, error);
    free(copy);
    return result;
}

/* "quality" and "coverage" read the main quantities if the line shows none. */
void columns_add_needs(struct needs *needs, const struct columns *columns)
{
    needs_add(needs, &columns->needs);
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].is_of_line && !columns->needs.quantities)
            needs->quantities |= MAIN_QUANTITIES;
}

bool column_is_counted(const struct column *column)
{
    const struct metric *metric = column->metric;
    if (column->field)
        return column->field->style >= AS_ENERGY;
    return metric->kind <= METRIC_FACT && metric->form != FORM_NAME && !column->is_of_line &&
           (metric->needs.quantities || metric_is_of_a_group(metric));
}

/* Among the values that the line shows, or if it shows none, among the main quantities. */
static struct amount read_weakest(struct cell *cell, const struct column *column,
                                  const struct columns *line, const struct figures *figures)
{
    struct amount weakest = {.quality = QUALITY_UNAVAILABLE};
    bool any = false;

    for (const struct column *other = line->items; other < line->items + line->count; other++) {
        const struct metric *metric = other->metric;
        if (metric->kind >= METRIC_QUALITY || column_is_counted(other)) {
            struct amount amount = figures_read(
                figures, metric->kind >= METRIC_QUALITY ? metric->inputs[0] : metric, NULL);
            amount_keep_weakest(&weakest, &amount);
            any = true;
        }
    }
    if (!any)
        return figures_read(figures, column->metric, cell);
    cell_clear(cell);
    if (column->metric->form != FORM_NAME)
        return amount_of(weakest.coverage, QUALITY_MEASURED);
    cell->text = quality_name(weakest.quality);
    return amount_of(weakest.quality, QUALITY_MEASURED);
}

static void format_figure(char *out, const struct metric *metric, double value,
                          const struct cell_style *style)
{
    bool is_size = metric->form == FORM_MEMORY;
    if (style->units != UNITS_AUTO && (is_size || metric->form == FORM_SI) &&
        strcmp(metric->unit, "s") != 0)
        format_in_units(out, value, style->units, is_size ? 1024 : 1000);
    else if (style->for_programs || style->no_convert)
        format_number(out, value);
    else
        format_value(out, value, metric->form, metric->form == FORM_PLAIN ? "" : metric->unit);
}

static struct amount read_field(struct cell *cell, const struct job_field *field,
                                const struct row *row, const struct cell_style *style)
{
    cell_clear(cell);
    if (row->kind != ROW_STEP || !field->jobs_only)
        job_field_read(cell, field, row, style);
    if (field->style < AS_ENERGY)
        return (struct amount){0};
    if (!style->for_programs)
        format_marked(cell->buffer, row->amounts[field->source].quality, NULL);
    return row->amounts[field->source];
}

static void format_cell(struct cell *cell, const struct column *column, const struct amount *amount,
                        const struct figures *figures, const struct cell_style *style)
{
    const struct metric *metric = column->metric;
    if (metric->form == FORM_NAME) {
        if (column->is_of_line || metric->kind == METRIC_QUALITY)
            cell->number = amount->value;
        return;
    }
    cell->is_number = true;
    if (amount_has_value(amount))
        cell->number = amount->value;
    if (column->is_of_line || metric->kind == METRIC_COVERAGE) {
        (style->for_programs ? format_number : format_coverage)(cell->buffer, amount->value);
        return;
    }
    if (amount_has_value(amount))
        format_figure(cell->buffer, figures_meaning(figures, metric), amount->value, style);
    if (style->for_programs)
        return;
    /* Our values line up, with a mark or without; sacct's fields end where sacct's do. */
    char *end = strchr(cell->buffer, '\0');
    if (amount->quality != QUALITY_MEASURED)
        *end++ = *quality_mark(amount->quality);
    if (amount->quality == QUALITY_MEASURED || amount->quality == QUALITY_UNAVAILABLE)
        *end++ = ' ';
    *end = '\0';
}

void column_read(struct cell *cell, struct amount *amount, const struct column *column,
                 const struct columns *line, const struct figures *figures,
                 const struct cell_style *style)
{
    if (column->field)
        *amount = read_field(cell, column->field, figures->row, style);
    else if (column->is_of_line)
        *amount = read_weakest(cell, column, line, figures);
    else
        figures_evaluate(amount, figures, column->metric, cell);
    if (!column->field)
        format_cell(cell, column, amount, figures, style);
}

static void describe(FILE *out, const char *name, const char *help, const char *unit)
{
    char line[512] = "";
    put_text(out, format_append(line, sizeof(line), *unit ? "%-19s %s (%s)" : "%-19s %s", name,
                                help, unit));
    fputc('\n', out);
}

void columns_describe(FILE *out, struct metrics *metrics)
{
    const struct job_field *field = job_fields;
    int count = 0;

    for (; field->style == AS_SACCT_ONLY || !field->help; field++)
        if (field->style != AS_SACCT_ONLY)
            fprintf(out, "%-19s%c", field->name, ++count % 4 ? ' ' : '\n');
    fputs(count % 4 ? "\n\n" : "\n", out);
    for (; field->name; field++)
        describe(out, field->name, field->help, "");
    for (const struct metric *metric = NULL; (metric = metrics_next(metrics, metric));) {
        if (!job_field_find(metric->name))
            describe(out, metric->name,
                     *metric->help || !metric->definitions ? metric->help
                                                           : metric->definitions->formula_text,
                     metric->unit);
    }
    fputs("\nAdd _quality, _coverage or _reason to a measurement's name to see how far it holds.\n",
          out);
}
