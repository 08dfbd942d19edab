/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/ledger/gains.h"

#include <math.h>
#include <string.h>

/* Programs have phases, so a gain drifts back to being unknown over about this time. */
#define DRIFT_SECONDS 3600.0
/* Of the meter's bytes in one second, the share that no gain explains, as gains flutter. */
#define NOISE 0.2
#define MIN_GAIN 0.1

static size_t find(const struct gains *gains, uint32_t job)
{
    size_t i = 0;

    while (i < gains->count && gains->jobs[i] != job)
        i++;
    return i;
}

/* The covariance is kept in units of the spread, so a new job's variance is 1. */
void gains_expect(struct gains *gains, uint32_t job, double bytes)
{
    size_t i = find(gains, job);

    if (i == MAX_GAINS) {
        gains->pending_others += bytes;
        return;
    }
    if (i == gains->count) {
        for (size_t j = 0; j < i; j++)
            gains->covariance[i][j] = gains->covariance[j][i] = 0;
        gains->covariance[i][i] = gains->gains[i] = 1;
        gains->jobs[i] = job;
        gains->pending[i] = 0;
        gains->count++;
    }
    gains->pending[i] += bytes;
}

static void forget(struct gains *gains, size_t i)
{
    size_t last = --gains->count;

    gains->jobs[i] = gains->jobs[last];
    gains->gains[i] = gains->gains[last];
    gains->pending[i] = gains->pending[last];
    memmove(gains->covariance[i], gains->covariance[last], sizeof(gains->covariance[i]));
    for (size_t j = 0; j < last; j++)
        gains->covariance[j][i] = gains->covariance[j][last];
}

static void drift(struct gains *gains, double seconds)
{
    double kept = exp(-seconds / DRIFT_SECONDS);

    for (size_t i = 0; i < gains->count; i++) {
        gains->gains[i] = 1 + (gains->gains[i] - 1) * kept;
        for (size_t j = 0; j < gains->count; j++)
            gains->covariance[i][j] *= kept * kept;
        gains->covariance[i][i] += 1 - kept * kept;
    }
}

static void correct(struct gains *gains, double metered, double seconds, double spread)
{
    double expected = gains->pending_others;
    double leverage[MAX_GAINS] = {0};
    double variance = pow(gains->pending_others, 2);

    for (size_t i = 0; i < gains->count; i++) {
        expected += gains->gains[i] * gains->pending[i];
        for (size_t j = 0; j < gains->count; j++)
            leverage[i] += gains->covariance[i][j] * gains->pending[j];
        variance += leverage[i] * gains->pending[i];
    }
    variance += pow(NOISE * fmax(expected, metered) / spread, 2) / fmin(seconds, 10);
    for (size_t i = 0; variance > 0 && i < gains->count; i++) {
        gains->gains[i] =
            fmax(MIN_GAIN, gains->gains[i] + leverage[i] * (metered - expected) / variance);
        for (size_t j = 0; j < gains->count; j++)
            gains->covariance[i][j] -= leverage[i] * leverage[j] / variance;
    }
}

void gains_update(struct gains *gains, double metered, double seconds, double spread)
{
    for (size_t i = gains->count; i-- > 0;) {
        if (gains->pending[i] == 0)
            forget(gains, i);
    }
    drift(gains, seconds);
    if (!isnan(metered))
        correct(gains, metered, seconds, spread);
    memset(gains->pending, 0, sizeof(gains->pending));
    gains->pending_others = 0;
}

double gains_get(const struct gains *gains, uint32_t job)
{
    size_t i = find(gains, job);

    return i < gains->count ? gains->gains[i] : 1;
}
