/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/trend.h"

#include <stdlib.h>
#include <sys/param.h>

#define DAY INT64_C(86400)

static const struct trend_caveat unfinished = {"The last period",
                                               "it lacks what the nodes have yet to report"};
static const struct trend_caveat begun = {"The first period with a value",
                                          "the records may begin within it"};
static const struct trend_caveat unrecorded = {"Periods without a value", "nothing is on record"};

enum summary_key trend_key(const struct query *window, int64_t now)
{
    int64_t days = (MIN(window->end, now) - window->start) / DAY;

    if (days < 2)
        return BY_HOUR;
    return days < 100 ? BY_DAY : days < 3660 ? BY_MONTH : BY_YEAR;
}

/* Of the jobs, idle time and unmeasured jobs together. */
static struct amount sum_of_line(const struct summary_line *line, enum quantity quantity)
{
    struct tally sum = quantity == Q_ENERGY && line->unmeasured ? line->usage.energy_if_measured
                                                                : line->usage.of[quantity];

    if (line->idle)
        tally_merge(&sum, &line->idle->of[quantity], false);
    if (line->unmeasured)
        tally_merge(&sum, &line->unmeasured->of[quantity], false);
    return tally_result(&sum);
}

static void take_mean(struct amount *amount, const struct trend_period *when)
{
    amount->value *= 1000 / (double)(when->period.end_ms - when->period.start_ms);
    if (when->caveat && amount_is_whole(amount))
        amount_weaken(amount, QUALITY_PARTIAL, when->caveat->reason);
}

/* Where nodes were up and ran no job, the jobs' use is known to be none. */
static struct amount of_jobs(const struct summary_line *line, struct amount amount)
{
    return line->usage.jobs > 0 ? amount : amount_of(0, QUALITY_MEASURED);
}

static void read_line(struct trend_period *when, const struct summary *summary,
                      const struct summary_line *line)
{
    struct trend_value *values = when->values;
    struct figures jobs;

    figures_of_usage(&jobs, summary->metrics, &line->usage);
    values[TREND_CPUS] = values[TREND_CPU_SECONDS] =
        (struct trend_value){amount_of(line->usage.cpu_seconds, QUALITY_MEASURED),
                             of_jobs(line, figures_get(&jobs, "busy_cpu_seconds"))};
    values[TREND_GPUS] = values[TREND_GPU_SECONDS] = (struct trend_value){
        of_jobs(line, figures_get(&jobs, "gpu_seconds")), of_jobs(line, jobs.of[Q_GPU_BUSY_TIME])};
    values[TREND_ENERGY].whole = jobs.of[Q_ENERGY];
    values[TREND_POWER] =
        (struct trend_value){sum_of_line(line, Q_ENERGY), of_jobs(line, jobs.of[Q_ENERGY])};
    values[TREND_FLOPS].whole = of_jobs(line, sum_of_line(line, Q_FLOPS));
    values[TREND_BANDWIDTH].whole = sum_of_line(line, Q_MEM_BYTES);
    values[TREND_GPU_FLOPS].whole = of_jobs(line, jobs.of[Q_GPU_FLOPS]);
    if (!line->idle)
        amount_weaken(&values[TREND_POWER].whole, QUALITY_PARTIAL, "no idle time is on record");
    for (enum trend_track track = TREND_POWER; track < NTREND_TRACKS; track++) {
        take_mean(&values[track].whole, when);
        take_mean(&values[track].part, when);
    }
}

static void clear_period(struct trend_period *when, const struct summary *summary)
{
    struct trend_value nothing = {summary->without_idle ? amount_not_applicable("no job ran")
                                                        : amount_unavailable(unrecorded.reason),
                                  amount_not_applicable("it has no part")};

    when->caveat = &unrecorded;
    for (enum trend_track track = 0; track < NTREND_TRACKS; track++)
        when->values[track] = nothing;
}

struct trend *trend_create(const struct summary *summary, struct error *error)
{
    int64_t now_ms = summary->now_ms + 1000, end_ms = MIN(summary->window.end_ms, now_ms);
    struct trend *trend = calloc(1, sizeof *trend + TREND_MAX_PERIODS * sizeof *trend->periods);
    size_t next = 0;

    if (!trend) {
        fail(error, "out of memory");
        return NULL;
    }
    trend->summary = summary;
    for (int64_t start_ms = summary->window.start_ms, edge_ms; start_ms < end_ms;
         start_ms = edge_ms) {
        if (trend->count == TREND_MAX_PERIODS) {
            fail(error, "a chart has at most %d periods; choose a shorter time", TREND_MAX_PERIODS);
            free(trend);
            return NULL;
        }
        struct trend_period *when = &trend->periods[trend->count++];

        edge_ms = 1000 * calendar_end(start_ms / 1000, summary_unit(summary));
        when->period = (struct period){start_ms, MIN(edge_ms, end_ms)};
        clear_period(when, summary);
        if (next == summary->count || summary->lines[next]->period.end_ms != edge_ms)
            continue;
        when->caveat = when->period.end_ms == now_ms   ? &unfinished
                       : next == 0 && trend->count > 1 ? &begun
                                                       : NULL;
        read_line(when, summary, summary->lines[next++]);
    }
    return trend;
}
