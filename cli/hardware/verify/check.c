/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/verify/check.h"

#include <math.h>
#include <stdio.h>

/* Above 1 is a failure. */
static double badness(const struct check *trial)
{
    return trial->quality >= QUALITY_PARTIAL ? INFINITY : fabs(trial->error) / trial->tolerance;
}

void check_add(struct check *check, enum quantity quantity, const struct known_work *work,
               const struct counters_value *value, const char *where)
{
    struct expectation truth = known_work_expect(work, quantity, value->quality == COUNTERS_SCALED);

    if (truth.whole == 0 || (truth.least == 0 && value->quality == COUNTERS_UNAVAILABLE))
        return;

    struct check trial = {.counted = value->value,
                          .tolerance = truth.tolerance,
                          .quality = quality_with_number(value->quality)};
    trial.expected = expectation_nearest(&truth, value->value);
    trial.error = (value->value - trial.expected) / truth.whole;
    snprintf(trial.where, sizeof trial.where, "%s", where);
    snprintf(trial.reason, sizeof trial.reason, "%s", value->reason ? value->reason : "");
    trial.trials = ++check->trials;
    trial.failures = check->failures += badness(&trial) > 1;
    if (check->trials == 1 || badness(&trial) > badness(check))
        *check = trial;
}
