/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/summary_html.h"

#include <stdlib.h>

#include "report/render/charts.h"
#include "report/render/sheet.h"
#include "report/render/summary_sheet.h"
#include "report/render/trend_chart.h"

static const struct layout html = {.html = true};

/* The table is for whoever has no pointer, or wants the sums. */
static int put_legend_and_table(FILE *out, const struct summary *summary,
                                const struct legend *legend, struct error *error)
{
    put_note(out, "note",
             "A job's use is spread evenly over its time. A line under a bar means that the bar "
             "lacks something, and a grey stretch that there is no value.");
    legend_write(out, &html, legend);
    fputs("<details><summary>As a table</summary>\n", out);
    int result = summary_write_some(out, &html, summary, TREND_MAX_PERIODS, error);
    fputs("</details>\n", out);
    return result;
}

int summary_put_usage(FILE *out, const struct summary *summary, struct error *error)
{
    struct trend *trend = trend_create(summary, error);
    struct legend legend = {0};

    if (!trend)
        return -1;
    chart_trend(out, trend, TREND_CPU_SECONDS, NULL, &legend);
    if (summary_has_gpus(summary))
        chart_trend(out, trend, TREND_GPU_SECONDS, NULL, &legend);
    chart_trend(out, trend, TREND_ENERGY, NULL, &legend);
    free(trend);
    return put_legend_and_table(out, summary, &legend, error);
}

static void put_energy(FILE *out, const struct summary *summary, struct legend *legend)
{
    struct amount all = tally_result(&summary->total.of[Q_ENERGY]);
    struct amount idle = tally_result(&summary->idle.of[Q_ENERGY]);

    if (!summary->has_idle || !amount_has_value(&all))
        return;
    struct amount share = amount_derived(idle.value / all.value, (struct amount[]){idle, all}, 2);

    fprintf(out, "<p class=\"energy\"><b>%s</b> in all, of which idle time took <b>%s</b>",
            format_amount(SCRATCH, &all, "Wh", legend),
            format_amount(SCRATCH, &idle, "Wh", legend));
    if (amount_has_value(&share))
        fprintf(out, " (%s)", format_amount(SCRATCH, &share, "%", legend));
    fputs(".</p>\n", out);
    legend->scopes = summary->total.scopes;
}

int summary_put_history(FILE *out, const struct summary *summary, const struct fleet *fleet,
                        struct error *error)
{
    struct amount flops = tally_result(&fleet->peak_flops);
    struct amount bandwidth = tally_result(&fleet->peak_bandwidth);
    struct amount gpus = amount_of(fleet->gpus, QUALITY_MEASURED);
    struct legend legend = {0};
    struct trend *trend;

    if (summary->count == 0) {
        put_note(out, "empty", "Nothing is on record of this time.");
        return 0;
    }
    if (!(trend = trend_create(summary, error)))
        return -1;
    put_energy(out, summary, &legend);
    chart_trend(out, trend, TREND_POWER, NULL, &legend);
    chart_trend(out, trend, TREND_CPUS, NULL, &legend);
    chart_trend(out, trend, TREND_FLOPS, &flops, &legend);
    chart_trend(out, trend, TREND_BANDWIDTH, &bandwidth, &legend);
    if (summary_has_gpus(summary)) {
        chart_trend(out, trend, TREND_GPUS, &gpus, &legend);
        chart_trend(out, trend, TREND_GPU_FLOPS, NULL, &legend);
    }
    free(trend);
    if (amount_is_whole(&flops) && amount_is_whole(&bandwidth))
        put_note(out, "note", "Peaks are those of today's hardware, in double precision.");
    else
        put_note(out, "note",
                 "Some node's peak is not known; 'jobmeter verify' there measures it.");
    return put_legend_and_table(out, summary, &legend, error);
}
