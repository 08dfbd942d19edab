/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/window.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define CLOCK_SLACK_MS 5000 /* by which Slurm's times and a node's may differ */
#define ROUNDING_MS 2000

bool is_cut_short(const struct row *row)
{
    if (!isnan(row->cpu_seconds))
        return false;
    if (row->start_ms < 0)
        return true;
    return row->amounts[Q_CPU_TIME].quality >= QUALITY_PARTIAL && row->start > 0 &&
           (row->end == ROW_NONE || row->start_ms - row->start * 1000 > CLOCK_SLACK_MS ||
            row->end * 1000 - row->end_ms > CLOCK_SLACK_MS);
}

struct period row_period(const struct row *row, int64_t now_ms)
{
    if (is_cut_short(row))
        return (struct period){row->start * 1000, row->end >= 0 ? row->end * 1000 : now_ms};
    if (isnan(row->cpu_seconds) || row->start <= 0)
        return (struct period){row->start_ms, row->end_ms};

    int64_t length_ms = llround(1000 * (row->elapsed + fmax(0, (double)row->suspended)));
    struct period slurm = {row->start * 1000, row->end * 1000};
    if (row->end == ROW_NONE)
        slurm.end_ms = MIN(now_ms, slurm.start_ms + length_ms);
    else if (row->kind == ROW_JOB && slurm.end_ms - length_ms < slurm.start_ms - CLOCK_SLACK_MS &&
             row->start_ms < slurm.start_ms - CLOCK_SLACK_MS)
        slurm.start_ms = slurm.end_ms - length_ms; /* Slurm's Start is that of its last size */
    bool agrees = llabs(row->start_ms - slurm.start_ms) <= ROUNDING_MS &&
                  llabs(row->end_ms - slurm.end_ms) <= ROUNDING_MS;
    return agrees ? (struct period){row->start_ms, row->end_ms} : slurm;
}

double share_within(struct period period, struct period window)
{
    if (period.end_ms <= period.start_ms)
        return period.start_ms >= window.start_ms && period.start_ms < window.end_ms;
    double from = fmax((double)period.start_ms, (double)window.start_ms);
    double to = fmin((double)period.end_ms, (double)window.end_ms);
    return fmax(0, to - from) / ((double)period.end_ms - (double)period.start_ms);
}

double row_truncate(struct row *row, const struct query *query, int64_t now)
{
    struct period whole = isnan(row->cpu_seconds) ? (struct period){row->start_ms, row->end_ms}
                                                  : row_period(row, now * 1000);
    int64_t end = query->end && query->end < now ? query->end : now;
    bool is_cut = (row->start > 0 && row->start < query->start) || row->end <= 0 || row->end > end;
    if (!is_cut && row->start > 0)
        return 1;
    if (row->end <= 0 || row->end > end)
        row->end = end;
    if (row->start <= 0 || row->start > row->end)
        row->start = row->end;
    else if (row->start < query->start)
        row->start = query->start;
    int64_t ran = row->end - row->start - (row->suspended > 0 ? row->suspended : 0);
    row->slurm_elapsed = ran > 0 ? ran : 0;

    if (isnan(row->elapsed))
        return 1;
    double share = share_within(
        whole, (struct period){query->start * 1000, query->end ? query->end * 1000 : INT64_MAX});
    row->elapsed *= share;
    row->cpu_seconds *= share;
    row->core_seconds *= share;
    row->smt_seconds *= share;
    for (bit_set left = query->quantities; left; left &= left - 1) {
        struct amount *amount = &row->amounts[first_bit(left)];
        amount_take_share(amount, quantities[first_bit(left)].is_max, share);
        if (share == 0 && ran > 0 && !amount->does_not_apply)
            *amount = amount_unavailable("nothing has been reported for that window");
    }
    return share;
}
