/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/waste_sheet.h"

#include <math.h>

#include "report/model/job_id.h"
#include "report/model/request.h"
#include "report/render/escape.h"

#define SHOWN_NAME 20 /* columns of a job's name that a person's table has room for */

/* People see the quality as a mark, and JSON has it once for all. */
static void put_waste_figure(struct sheet *sheet, const char *name, const char *heading,
                             const char *unit, const struct waste *waste, double number)
{
    if (layout_is_for_programs(&sheet->layout))
        sheet_number(sheet, name, heading, unit, number);
    else
        sheet_amount(sheet, name, heading, unit,
                     (struct amount){number, .quality = waste->quality});
}

struct waste_columns {
    const char *held, *held_heading, *used, *wasted;
};

static void put_wasted_time(struct sheet *sheet, const struct waste *waste,
                            const struct waste_columns *names, double held_seconds,
                            double unused_seconds)
{
    double held = held_seconds > 0 ? held_seconds : NAN;

    put_waste_figure(sheet, names->held, names->held_heading, "h", waste, held);
    put_waste_figure(sheet, names->used, "busy", "%", waste, 1 - unused_seconds / held);
    put_waste_figure(sheet, names->wasted, "wasted hours", "h", waste,
                     isnan(held) ? NAN : unused_seconds);
}

static void put_core_waste(struct sheet *sheet, const struct waste *waste)
{
    static const struct waste_columns names = {"core_seconds", "core-hours", "used_share",
                                               "wasted_core_seconds"};

    put_wasted_time(sheet, waste, &names, waste->held_seconds, waste->unused_seconds);
}

static void put_gpu_waste(struct sheet *sheet, const struct waste *waste)
{
    static const struct waste_columns names = {"gpu_seconds", "GPU-hours", "gpu_util",
                                               "wasted_gpu_seconds"};

    put_wasted_time(sheet, waste, &names, waste->held_gpu_seconds, waste->unused_gpu_seconds);
}

/* Programs get the GPUs' columns last, so that the others stay in their places. */
void sheet_waste(struct sheet *sheet, const struct waste *waste, scope_set scopes, bool with_cores,
                 bool with_gpus)
{
    bool for_programs = layout_is_for_programs(&sheet->layout);

    if (with_gpus && !for_programs)
        put_gpu_waste(sheet, waste);
    if (with_cores || for_programs)
        put_core_waste(sheet, waste);
    sheet_amount(sheet, "wasted_energy", "wasted energy", "Wh", waste->energy);
    sheet_text(sheet, "energy_scope", NULL, scope_name(SCOPE_SCRATCH, scopes));
    if (sheet->layout.json)
        emit_text(&sheet->json, "core_seconds_quality",
                  quality_name(waste->held_seconds > 0 ? waste->quality : QUALITY_UNAVAILABLE));
    if (with_gpus && for_programs)
        put_gpu_waste(sheet, waste);
}

static void put_marks_alone(const struct sheet *sheet)
{
    fputc('\n', sheet->json.out);
    legend_write(sheet->json.out, &sheet->layout, &(struct legend){.marks = sheet->legend.marks});
}

void sheet_waste_legend(const struct sheet *sheet)
{
    put_marks_alone(sheet);
    put_prose(
        sheet->json.out, &sheet->layout,
        "Wasted energy is a job's energy times the share of its cores that it left unused.\n"
        "For a job with GPUs, those count instead. If that use is not all known, a job is not "
        "judged.\n");
}

static void begin_job_line(struct sheet *sheet, const struct row *row)
{
    char id[ROW_ID_SIZE], name[4 * SHOWN_NAME];

    text_shorten(name, sizeof(name), row->name, SHOWN_NAME);
    sheet_begin_line(sheet, NULL);
    sheet_text(sheet, "id", "job", row_id(row, id));
    sheet_number(sheet, "job_id", NULL, "", (double)row->job_id);
    sheet_text(sheet, "user", "user", row->user);
    sheet_text(sheet, "account", "account", row->account);
    sheet_text(sheet, "name", "name", layout_is_for_programs(&sheet->layout) ? row->name : name);
}

static void put_memory_waste(struct sheet *sheet, const struct ranked_job *job)
{
    const struct waste *waste = &job->waste;
    struct amount asked = row_memory_asked(job->row), peak = job->row->amounts[Q_MEMORY_PEAK];
    struct amount share = {peak.value / asked.value, 1, .quality = waste->quality};

    begin_job_line(sheet, job->row);
    sheet_amount(sheet, "memory_asked", "asked", "memory", asked);
    sheet_amount(sheet, "memory_peak", "peak", "memory", peak);
    if (layout_is_for_programs(&sheet->layout)) {
        sheet_number(sheet, "mem_eff", NULL, "%", share.value);
        sheet_number(sheet, "wasted_byte_seconds", NULL, "", waste->unused_seconds);
    } else {
        sheet_amount(sheet, "mem_eff", "used", "%", share);
        sheet_amount(
            sheet, "wasted_byte_seconds", "wasted GiB-hours", "h",
            (struct amount){waste->unused_seconds / (1024 * MIB), .quality = waste->quality});
    }
    sheet_close(sheet);
}

static void put_ranked_job(struct sheet *sheet, const struct ranked_job *job, bool with_gpus)
{
    begin_job_line(sheet, job->row);
    sheet_waste(sheet, &job->waste, energy_scope(job->row->amounts), !with_gpus, with_gpus);
    sheet_close(sheet);
}

static void put_ranked_jobs(struct sheet *sheet, const struct ranked_jobs *jobs, bool with_gpus)
{
    struct row nothing;

    row_init(&nothing, ROW_JOB);
    if (!sheet->layout.json && !sheet->table)
        put_ranked_job(sheet, &(struct ranked_job){.row = &nothing}, with_gpus); /* the header */
    for (size_t i = 0; i < jobs->count; i++)
        put_ranked_job(sheet, &jobs->items[i], with_gpus);
}

static void put_memory_ranking(struct sheet *sheet, const struct ranked_jobs *jobs)
{
    struct row nothing;

    row_init(&nothing, ROW_JOB);
    if (!sheet->layout.json)
        put_memory_waste(sheet, &(struct ranked_job){.row = &nothing}); /* the header */
    for (size_t i = 0; i < jobs->count; i++)
        put_memory_waste(sheet, &jobs->items[i]);
}

/* People get a table for each kind of job, and programs one list. */
static int put_rankings(struct sheet *sheet, const struct waste_ranking *ranking,
                        struct error *error)
{
    bool has_gpus = ranking->with_gpus.count > 0,
         is_one_list = layout_is_for_programs(&sheet->layout);

    if (ranking->by_memory) {
        put_memory_ranking(sheet, &ranking->without_gpus);
        return 0;
    }
    if (has_gpus)
        put_ranked_jobs(sheet, &ranking->with_gpus, true);
    if (has_gpus && ranking->without_gpus.count == 0)
        return 0;
    if (has_gpus && !is_one_list) {
        if (sheet_print(sheet, error) < 0)
            return -1;
        fputc('\n', sheet->json.out);
    }
    put_ranked_jobs(sheet, &ranking->without_gpus, has_gpus && is_one_list);
    return 0;
}

int waste_ranking_write(FILE *out, const struct layout *layout, const struct waste_ranking *ranking,
                        struct error *error)
{
    struct sheet sheet = {*layout, .json.out = out};

    sheet_window(&sheet, ranking->window, ranking->now_ms);
    if (layout->json) {
        emit_number(&sheet.json, "judged", (double)ranking->judged);
        emit_number(&sheet.json, "not_judged", (double)ranking->not_judged);
        emit_open(&sheet.json, "jobs", '[');
    }
    if (put_rankings(&sheet, ranking, error) < 0)
        return -1;
    if (layout->json) {
        emit_close(&sheet.json, ']');
        emit_end(&sheet.json);
    } else if (sheet_print(&sheet, error) < 0) {
        return -1;
    } else if (layout_has_prose(layout) && ranking->by_memory) {
        put_marks_alone(&sheet);
        put_prose(out, layout,
                  "Memory is of each node, and what lay above the job's peak counts as wasted.\n"
                  "%zu judged, %zu not. 'jobmeter advise JOB' says how much to ask for.\n",
                  ranking->judged, ranking->not_judged);
    } else if (layout_has_prose(layout)) {
        sheet_waste_legend(&sheet);
        put_prose(out, layout, "%zu judged, %zu not. 'jobmeter show JOB' says what to try.\n",
                  ranking->judged, ranking->not_judged);
        legend_write(out, layout, &(struct legend){.scopes = ranking->scopes});
    }
    return 0;
}
