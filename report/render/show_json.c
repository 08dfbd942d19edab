/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's verdicts and figures for programs. */
#include <math.h>

#include "report/model/request.h"
#include "report/render/show.h"
#include "report/render/show_gpus.h"

void emit_profile(struct emitter *json, const struct profile *profile,
                  const struct metric_list *fields)
{
    const struct figures *figures = &profile->figures;
    struct metric_list list = {0};

    emit_number(json, "job_id", (double)profile->job->job_id);
    emit_number(json, "attempt", (double)profile->job->attempt);
    emit_text(json, "id", profile->id);
    emit_text(json, "name", figures->row->name);
    emit_text(json, "user", profile->job->user);
    emit_text(json, "account", profile->job->account);
    emit_text(json, "state", figures->row->state);
    bool has_exit = figures->row->end > 0 && figures->row->exit_code >= 0;
    emit_number(json, "exit_code", has_exit ? (double)figures->row->exit_code : NAN);
    emit_number(json, "exit_signal", has_exit ? fmax(0, (double)figures->row->exit_signal) : NAN);
    emit_text(json, "energy_scope", scope_name(SCOPE_SCRATCH, energy_scope(figures->of)));

    emit_open(json, "figures", '{');
    for (const struct metric *metric = NULL; (metric = metrics_next(figures->metrics, metric));) {
        if (!metric_is_of_a_group(metric)) {
            emit_break(json);
            emit_figure(json, figures, metric, true);
        }
    }
    figures_list_groups(figures, &list);
    for (size_t i = 0; i < fields->count; i++)
        metric_list_add(&list, fields->items[i]);
    for (size_t i = 0; i < list.count; i++) {
        if (metric_is_of_a_group(list.items[i]) || list.items[i]->is_unlisted) {
            emit_break(json);
            emit_figure(json, figures, list.items[i], true);
        }
    }
    emit_close(json, '}');
}

static void emit_request(struct emitter *json, const struct figures *figures)
{
    struct request_line lines[MAX_REQUEST_LINES];
    size_t count = request_lines(figures, lines);

    emit_open(json, "request", '{');
    for (const struct request_line *line = lines; line < lines + count; line++) {
        emit_break(json);
        emit_open(json, line->name, '{');
        emit_amount(json, "asked", &line->asked);
        emit_amount(json, "used", &line->used);
        emit_amount(json, "share", &line->share);
        emit_close(json, '}');
    }
    emit_close(json, '}');
}

static void emit_verdicts(struct emitter *json, const struct judgement *judgement)
{
    emit_open(json, "verdicts", '[');
    for (size_t i = 0; i < judgement->count; i++) {
        const struct finding *finding = &judgement->findings[i];
        emit_break(json);
        emit_open(json, NULL, '{');
        emit_text(json, "verdict", finding->rule->name);
        if (finding->step)
            emit_text(json, "step", step_name((uint32_t)finding->step->step_id, SCRATCH));
        if (!isnan(finding->from)) {
            emit_number(json, "from", finding->from);
            emit_number(json, "to", finding->to);
        }
        if (*finding->scope)
            emit_number(json, "share", finding->share);
        emit_text(json, "evidence", finding->evidence);
        emit_text(json, "advice", finding->advice);
        emit_close(json, '}');
    }
    emit_close(json, ']');
    emit_open(json, "unchecked", '[');
    for (size_t i = 0; i < judgement->whole.nunchecked; i++)
        emit_text(json, NULL, judgement->whole.unchecked[i]->name);
    emit_close(json, ']');
}

static void emit_earlier_runs(struct emitter *json, const struct earlier_runs *earlier)
{
    emit_break(json);
    emit_open(json, "earlier_runs", '{');
    emit_number(json, "count", (double)earlier->count);
    emit_open(json, "departures", '[');
    for (size_t i = 0; i < earlier->ndepartures; i++) {
        emit_open(json, NULL, '{');
        emit_text(json, "figure", earlier->departures[i].metric->name);
        emit_number(json, "value", earlier->departures[i].value);
        emit_number(json, "median", earlier->departures[i].median);
        emit_close(json, '}');
    }
    emit_close(json, ']');
    emit_text(json, "usual", earlier->usual_id);
    emit_open(json, "differences", '[');
    for (size_t i = 0; i < earlier->ndifferences; i++)
        emit_text(json, NULL, earlier->differences[i]);
    emit_close(json, ']');
    emit_close(json, '}');
}

static void emit_footprint(struct emitter *json, const struct figures *figures)
{
    emit_break(json);
    emit_figure(json, figures, metrics_get(figures->metrics, "energy_kwh"), false);
    if (metrics_co2_per_kwh(figures->metrics) > 0) {
        emit_figure(json, figures, metrics_get(figures->metrics, "co2_grams"), false);
        emit_number(json, "co2_per_kwh", metrics_co2_per_kwh(figures->metrics));
    }
}

static void emit_nodes(struct emitter *json, const struct profile *profile)
{
    struct metrics *metrics = profile->figures.metrics;
    struct metric_list list = {0};
    struct figures figures;

    metrics_find_list(metrics, &list,
                      "elapsed cores cpu_time busy_share ipc clock flops flop_rate mem_bytes "
                      "bandwidth memory_peak energy power",
                      NULL, NULL);
    if (profile_has_gpus(profile))
        metrics_find_list(metrics, &list, "gpu_util gpu_flop_rate gpu_mem_bw", NULL, NULL);
    for (bit_set left = further_quantities() | BIT(flops_to_show(profile->figures.of)); left;
         left &= left - 1)
        metric_list_add(&list, metrics_get(metrics, quantities[first_bit(left)].name));
    emit_open(json, "nodes", '[');
    for (size_t n = 0; n < profile->nodes.facts.count; n++) {
        const struct job_node *node = &profile->nodes.items[n];
        figures_of_node(&figures, metrics, node);
        emit_break(json);
        emit_open(json, NULL, '{');
        emit_text(json, "node", node->name);
        emit_text(json, "cpu", profile->nodes.kinds[node->kind].cpu_model);
        emit_open(json, "figures", '{');
        for (size_t i = 0; i < list.count; i++)
            emit_figure(json, &figures, list.items[i], false);
        emit_close(json, '}');
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static void emit_device(struct emitter *json, const struct row *device)
{
    emit_break(json);
    emit_open(json, NULL, '{');
    emit_text(json, "node", device->node);
    emit_text(json, "step", step_name((uint32_t)device->step_id, SCRATCH));
    emit_text(json, "kind", device->device_kind);
    emit_text(json, "name", device->device);
    emit_text(json, "model", device->device_model);
    emit_number(json, "elapsed", device->elapsed);
    emit_open(json, "quantities", '{');
    for (int q = 0; q < NQUANTITIES; q++)
        if (!device->amounts[q].does_not_apply)
            emit_amount(json, quantities[q].name, &device->amounts[q]);
    emit_close(json, '}');
    emit_close(json, '}');
}

static void emit_devices(struct emitter *json, const struct profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct row *device = profile->devices.items[i];
        if (!profile_is_of_job(profile) && device->step_id != profile->figures.row->step_id)
            continue;
        if (count++ == 0)
            emit_open(json, "devices", '[');
        emit_device(json, device);
    }
    if (count > 0)
        emit_close(json, ']');
}

void show_json(FILE *out, const struct profile *profile, const struct judgement *judgement,
               const struct metric_list *fields)
{
    struct emitter json = {.out = out};
    emit_open(&json, NULL, '{');
    emit_profile(&json, profile, fields);
    emit_footprint(&json, &profile->figures);
    if (profile_is_of_job(profile))
        emit_request(&json, &profile->figures);
    emit_verdicts(&json, judgement);
    emit_earlier_runs(&json, &judgement->earlier_runs);
    if (profile_is_of_job(profile))
        emit_nodes(&json, profile);
    show_gpus_json(&json, profile);
    emit_devices(&json, profile);
    emit_end(&json);
}
