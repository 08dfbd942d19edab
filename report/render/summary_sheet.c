/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/summary_sheet.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "report/render/sheet.h"
#include "report/render/waste_sheet.h"

struct writer {
    struct sheet sheet;
    const struct summary *summary;
    const struct metric_list *fields; /* NULL for the usual columns */
    bool for_people;
    bool has_gpus; /* some job of the summary had them */
    bool has_indented;
};

static const struct usage *total_of(const struct summary *summary)
{
    return summary->has_idle ? &summary->total : &summary->jobs;
}

/* The legend gives the reasons of the total. */
static void note_reason(struct writer *writer, const struct usage *usage, const char *heading,
                        struct amount amount)
{
    if (heading && usage == total_of(writer->summary) && usage->jobs > 0)
        legend_note(&writer->sheet.legend, heading, &amount);
}

static void put_quantities(struct writer *writer, const struct usage *usage,
                           const struct figures *figures)
{
    static const char *const headings[NQUANTITIES] = {
        [Q_FLOPS] = "operations", [Q_MEM_BYTES] = "traffic", [Q_ENERGY] = "energy"};
    /* The GPUs' operations take the room of the CPUs' traffic. */
    static const char *const beside_gpus[NQUANTITIES] = {
        [Q_FLOPS] = "CPU FLOP", [Q_ENERGY] = "energy", [Q_GPU_FLOPS] = "GPU FLOP"};
    /* Findings take the room of two columns. */
    bool is_roomy = summary_findings_kind(writer->summary) == FINDINGS_NONE;
    bit_set left =
        writer->sheet.layout.json ? writer->summary->needs.quantities : standard_quantities();

    left |= writer->has_gpus && writer->for_people ? BIT(Q_GPU_FLOPS) : 0;
    sheet_open(&writer->sheet, "quantities");
    for (; left; left &= left - 1) {
        unsigned q = first_bit(left);
        const char *heading =
            is_roomy || q == Q_ENERGY ? (writer->has_gpus ? beside_gpus : headings)[q] : NULL;
        sheet_amount(&writer->sheet, quantities[q].name, heading,
                     q == Q_ENERGY ? "Wh" : quantities[q].unit, figures->of[q]);
        note_reason(writer, usage, heading, figures->of[q]);
        legend_note_sources(&writer->sheet.legend, figures->of, heading ? BIT(q) : 0,
                            &figures->of[q]);
    }
    sheet_close(&writer->sheet);
}

static void put_coverage(struct sheet *sheet, const struct usage *usage)
{
    sheet_number(sheet, "coverage", "coverage", "covered",
                 usage->jobs || usage->scopes ? usage_coverage(usage) : NAN);
}

static void put_gpu_hours(struct writer *writer, const struct usage *usage,
                          const struct figures *all)
{
    struct sheet *sheet = &writer->sheet;

    sheet_amount(sheet, "gpu_seconds", "GPU-hours", "h", figures_get(all, "gpu_seconds"));
    if (sheet->layout.json)
        sheet_amount(sheet, "gpu_util", NULL, "%", figures_get(all, "gpu_util"));
    else
        sheet_amount(sheet, NULL, "GPU-h used", "h", all->of[Q_GPU_BUSY_TIME]);
    note_reason(writer, usage, "GPU-h used", all->of[Q_GPU_BUSY_TIME]);
}

static void put_usual_columns(struct writer *writer, const struct summary_line *line,
                              const struct usage *usage, const struct figures *figures)
{
    static const struct tally none;
    struct sheet *sheet = &writer->sheet;
    struct amount efficiency = figures_get(figures, "cpu_eff");

    sheet_number(sheet, "cpu_seconds_allocated", "CPU-hours", "h", usage->cpu_seconds);
    sheet_amount(sheet, "cpu_eff", "used", "%", efficiency);
    note_reason(writer, usage, "used", efficiency);
    if (sheet->layout.json || (writer->has_gpus && writer->for_people))
        put_gpu_hours(writer, usage, figures);
    put_quantities(writer, usage, figures);
    sheet_text(sheet, "energy_scope", NULL, scope_name(SCOPE_SCRATCH, usage->scopes));
    if (writer->summary->has_idle && summary_has_idle_column(writer->summary))
        sheet_amount(sheet, "idle_energy", "idle", "Wh",
                     tally_result(line->idle ? &line->idle->of[Q_ENERGY] : &none));
    if (writer->summary->has_unmeasured && summary_has_idle_column(writer->summary))
        sheet_amount(sheet, "not_measured_energy", "not measured", "Wh",
                     tally_result(line->unmeasured ? &line->unmeasured->of[Q_ENERGY] : &none));
    if (metrics_co2_per_kwh(figures->metrics) > 0)
        sheet_amount(sheet, "co2_grams", "kg CO2", "kg", figures_get(figures, "co2_grams"));
    put_coverage(sheet, usage);
}

/* Idle time has no seconds of a job, so the total's rates are those of the jobs. */
static void put_fields(struct writer *writer, const struct usage *usage, const struct figures *all)
{
    struct sheet *sheet = &writer->sheet;
    const struct figures *of_jobs = all;
    struct figures jobs;

    if (usage == &writer->summary->total) {
        figures_of_usage(&jobs, all->metrics, &writer->summary->jobs);
        of_jobs = &jobs;
    }
    sheet_open(sheet, "metrics");
    for (size_t i = 0; i < writer->fields->count; i++) {
        const struct metric *metric = writer->fields->items[i];
        const struct figures *figures = metric->needs.fields ? of_jobs : all;
        if (metric == metrics_get(all->metrics, "coverage") && !sheet->layout.json)
            put_coverage(sheet, usage);
        else if (sheet->layout.json)
            emit_figure(&sheet->json, figures, metric, true);
        else
            sheet_figure(sheet, figures, metric);
        struct amount amount = figures_read(figures, metric, NULL);
        note_reason(writer, usage, metric->name, amount);
        legend_note_sources(&sheet->legend, figures->of, metric->needs.quantities, &amount);
    }
    sheet_close(sheet);
}

static void emit_outliers(struct emitter *json, const struct findings *findings)
{
    emit_open(json, "outliers", '[');
    for (size_t i = 0; findings && i < findings->ntasks; i++) {
        emit_open(json, NULL, '{');
        emit_number(json, "task", (double)findings->tasks[i].id);
        emit_number(json, "seconds", findings->tasks[i].seconds);
        emit_number(json, "energy", findings->tasks[i].joules);
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static void put_findings(struct writer *writer, const struct findings *findings)
{
    enum findings_kind kind = summary_findings_kind(writer->summary);
    const struct finding_column *columns = findings_columns(kind);
    for (size_t i = 0; columns[i].name; i++)
        sheet_number(&writer->sheet, columns[i].name, columns[i].heading, columns[i].unit,
                     findings ? findings->figures[i] : NAN);
    if (kind != FINDINGS_NONE)
        sheet_text(&writer->sheet, "note", NULL, findings ? findings->note : "");
    if (kind == FINDINGS_ARRAY && writer->sheet.layout.json)
        emit_outliers(&writer->sheet.json, findings);
}

/* The line gives the labels and the findings, and the usage the rest. */
static void put_line(struct writer *writer, const char *member, const struct summary_line *line,
                     const struct usage *usage)
{
    const struct summary *summary = writer->summary;
    struct sheet *sheet = &writer->sheet;
    struct waste waste = waste_result(&usage->waste);
    struct figures figures;
    char indented[2 * MAX_ACCOUNT_DEPTH + 4 * NAME_SIZE] = "";

    sheet_begin_line(sheet, member);
    for (size_t i = 0; i < summary->nkeys; i++) {
        const char *name = summary_key_names[summary->keys[i]], *label = line->labels[i];
        if (label && !*label && writer->for_people)
            label = "(none)";
        if (line->depth > 0 && writer->for_people)
            label =
                format_append(indented, sizeof indented, "%*s%s", 2 * (int)line->depth, "", label);
        if (label || !sheet->layout.json)
            sheet_text(sheet, name, name, label ? label : "");
    }
    if (summary->is_tree && (line->labels[0] || !sheet->layout.json)) {
        sheet_text(sheet, "parent", NULL, line->parent ? line->parent->labels[0] : "");
        sheet_number(sheet, "depth", NULL, "", line->depth);
    }
    sheet_number(sheet, "jobs", "jobs", "", (double)usage->jobs);
    figures_of_usage(&figures, summary->metrics, usage);
    if (summary->order != ORDER_NATURAL) {
        sheet_waste(sheet, &waste, usage->scopes, true, writer->has_gpus);
    } else if (!writer->fields || sheet->layout.json) {
        put_usual_columns(writer, line, usage, &figures);
        put_findings(writer, line->findings);
    }
    if (writer->fields)
        put_fields(writer, usage, &figures);
    sheet_close(sheet);
}

/* The name is a member's in JSON, and the label of a table's line. */
static void put_sum(struct writer *writer, const char *name, const struct usage *usage)
{
    put_line(writer, name,
             &(struct summary_line){.labels = {writer->sheet.layout.json ? NULL : name}}, usage);
}

static void emit_lines(struct writer *writer, const char *name, bool idle)
{
    struct summary_line *const *lines = writer->summary->lines;
    emit_open(&writer->sheet.json, name, '[');
    for (size_t i = 0; i < writer->summary->count; i++)
        if (lines[i]->is_idle == idle)
            put_line(writer, NULL, lines[i], &lines[i]->usage);
    emit_close(&writer->sheet.json, ']');
}

static void put_summary_json(struct writer *writer)
{
    const struct summary *summary = writer->summary;
    struct emitter *json = &writer->sheet.json;
    double co2_per_kwh = metrics_co2_per_kwh(summary->metrics);

    emit_open(json, "by", '[');
    for (size_t i = 0; i < summary->nkeys; i++)
        emit_text(json, NULL, summary_key_names[summary->keys[i]]);
    emit_close(json, ']');
    emit_number(json, "co2_per_kwh", co2_per_kwh > 0 ? co2_per_kwh : NAN);
    emit_lines(writer, "groups", false);
    emit_lines(writer, "idle_groups", true);
    put_sum(writer, "all_jobs", &summary->jobs);
    if (summary->has_idle)
        put_sum(writer, "idle", &summary->idle);
    else
        emit_text(json, "idle", "");
    if (summary->has_unmeasured)
        put_sum(writer, "not_measured", &summary->unmeasured);
    put_sum(writer, "total", total_of(summary));
    emit_end(json);
}

static void put_notes(FILE *out, const struct layout *layout, const struct summary *summary)
{
    const char *gap = "\n";
    for (size_t i = 0; i < summary->count; i++) {
        const struct summary_line *line = summary->lines[i];
        if (!line->findings || !*line->findings->note)
            continue;
        put_prose(out, layout, "%s%s %s: %s\n", gap, summary_key_names[summary->keys[0]],
                  line->labels[0], line->findings->note);
        gap = "";
    }
}

static void put_summary_legend(FILE *out, struct writer *writer)
{
    const struct layout *layout = &writer->sheet.layout;
    struct legend *legend = &writer->sheet.legend;
    double co2_per_kwh = metrics_co2_per_kwh(writer->summary->metrics);
    bool shows_energy = !writer->fields;

    for (size_t i = 0; !shows_energy && i < writer->fields->count; i++)
        shows_energy = writer->fields->items[i]->needs.quantities & BIT(Q_ENERGY);
    if (writer->has_indented)
        put_prose(out, layout, "\nAn account's line includes those that are indented below it.\n");
    legend->scopes = shows_energy ? total_of(writer->summary)->scopes : 0;
    if (writer->summary->order != ORDER_NATURAL) {
        sheet_waste_legend(&writer->sheet);
        legend_write(out, layout, &(struct legend){.scopes = legend->scopes});
        return;
    }
    if (!legend_is_empty(legend))
        fputc('\n', out);
    legend_write(out, layout, legend);
    if (co2_per_kwh > 0 && legend->scopes && !writer->fields)
        put_prose(out, layout, "CO2 is of that energy alone, at %s g a kWh.\n",
                  format_number(SCRATCH, co2_per_kwh));
}

static struct writer writer_of(FILE *out, const struct layout *layout,
                               const struct summary *summary, const struct metric_list *fields)
{
    return (struct writer){{*layout, .json.out = out},
                           summary,
                           fields,
                           !layout_is_for_programs(layout),
                           .has_gpus = summary_has_gpus(summary)};
}

/* The deepest level of a tree down to which it has at most so many lines, or its top. */
static unsigned deepest_shown(const struct summary *summary, size_t most)
{
    size_t counts[MAX_ACCOUNT_DEPTH + 1] = {0}, count = 0;

    if (summary->count <= most)
        return UINT_MAX;
    for (size_t i = 0; i < summary->count; i++)
        counts[MIN(summary->lines[i]->depth, MAX_ACCOUNT_DEPTH)]++;
    for (unsigned depth = 0;; depth++)
        if ((count += counts[depth]) > most)
            return depth > 0 ? depth - 1 : 0;
}

static int put_table(struct writer *writer, size_t most, struct error *error)
{
    const struct summary *summary = writer->summary;
    const struct layout *layout = &writer->sheet.layout;
    unsigned deepest = deepest_shown(summary, most);
    FILE *out = writer->sheet.json.out;
    size_t count = 0;

    put_sum(writer, NULL, total_of(summary)); /* the header */
    for (size_t i = 0; i < summary->count && count < most; i++) {
        if (summary->lines[i]->depth > deepest)
            continue;
        put_line(writer, NULL, summary->lines[i], &summary->lines[i]->usage);
        writer->has_indented |= summary->lines[i]->depth > 0;
        count++;
    }
    if (summary->has_idle && summary_has_idle_column(summary))
        put_sum(writer, IDLE_LABEL, &summary->idle);
    if (summary->has_unmeasured && summary_has_idle_column(summary))
        put_sum(writer, UNMEASURED_LABEL, &summary->unmeasured);
    /* A program adds up a column itself, and would count a total twice. */
    if (writer->for_people)
        put_sum(writer, "(total)", total_of(summary));
    if (sheet_print(&writer->sheet, error) < 0)
        return -1;
    if (count < summary->count)
        put_prose(out, layout, "These are %zu of %zu lines, and the total is that of all.\n", count,
                  summary->count);
    if (writer->for_people && summary->order == ORDER_NATURAL)
        put_notes(out, layout, summary);
    if (layout_has_prose(layout))
        put_summary_legend(out, writer);
    return 0;
}

int summary_write(FILE *out, const struct layout *layout, const struct summary *summary,
                  const struct metric_list *fields, struct error *error)
{
    struct writer writer = writer_of(out, layout, summary, fields);

    sheet_window(&writer.sheet, summary->window, summary->now_ms);
    if (!layout->json)
        return put_table(&writer, summary->count, error);
    put_summary_json(&writer);
    return 0;
}

int summary_write_some(FILE *out, const struct layout *layout, const struct summary *summary,
                       size_t most, struct error *error)
{
    struct writer writer = writer_of(out, layout, summary, NULL);

    return put_table(&writer, most, error);
}
