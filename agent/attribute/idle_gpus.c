/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/idle_gpus.h"

#include <math.h>

/* The meter moves in ticks, so the power over a short time is rough. It then serves only for so
 * many times as long. */
#define LEAST_SECONDS 0.1
#define GOOD_SECONDS 2.0
#define SERVES_FOR 8

/* An epilog may reset a GPU that its job has just given up. */
#define EPILOG_SECONDS 60

/* What was booked too much is taken from later estimates, but only this share of each. */
#define REPAID_SHARE 0.25

struct amount card_estimate(struct card_account *account, double seconds)
{
    struct amount energy = account->watts;

    account->is_estimated = true;
    if (!amount_has_value(&energy)) {
        account->booked = NAN;
        return energy;
    }
    energy.value *= seconds;
    account->booked += energy.value;
    double repaid = fmin(fmax(0, -account->owed), REPAID_SHARE * energy.value);

    account->owed += repaid;
    energy.value -= repaid;
    return energy;
}

static struct amount bridge(struct card_account *account, const struct gpu_meter *meter,
                            double from, double until)
{
    double seconds = until - account->metered_at;
    struct amount all = gpu_meter_energy(account->joules, meter, seconds);

    if (isnan(meter->joules) && amount_has_value(&account->watts))
        return amount_of(account->watts.value * (until - from), QUALITY_ESTIMATED);
    if (!amount_has_value(&all))
        return all;
    double watts = all.value / seconds;

    if (!isnan(account->booked))
        account->owed += watts * (from - account->metered_at) - account->booked;
    return amount_of(watts * (until - from), QUALITY_MEASURED);
}

/* Returns for how long the card may now go unread. */
static double learn_watts(struct card_account *account, const struct gpu_meter *meter,
                          bool was_idle, bool is_held, double until)
{
    double seconds = until - account->metered_at;
    struct amount all = gpu_meter_energy(account->joules, meter, seconds);
    bool knows = amount_has_value(&account->watts);
    bool has_mean = was_idle && amount_has_value(&all) && seconds >= LEAST_SECONDS;
    bool is_good = has_mean && seconds >= GOOD_SECONDS;

    if (!is_good && !is_held && !isnan(meter->watts)) {
        account->watts = amount_of(meter->watts, QUALITY_ESTIMATED);
    } else if (is_good || (has_mean && !(is_held && knows))) {
        account->watts = amount_of(all.value / seconds, QUALITY_ESTIMATED);
        if (!is_good && !is_held)
            return SERVES_FOR * seconds;
    } else if (!knows) {
        return is_held ? EPILOG_SECONDS : 0;
    }
    return IDLE_READING_SECONDS;
}

bool card_settle(struct card_account *account, const struct gpu_meter *meter,
                 const struct amount *own, bool is_held, double from, double until,
                 struct amount *energy)
{
    struct gpu_meter whole = *meter;
    bool is_first = account->metered_at == 0, works = meter->is_new || amount_has_value(own);
    bool was_idle = !is_first && (account->is_estimated || meter->is_new || !is_held);
    bool bridges = !is_first && works && (account->is_estimated || meter->is_new);

    whole.share = 1;
    if (is_first)
        account->watts = amount_unavailable("the idle GPU's power is not yet known");
    if (bridges)
        *energy = bridge(account, &whole, from, until);
    if (works) {
        account->due_at = until + learn_watts(account, &whole, was_idle, is_held, until);
    } else {
        /* A counter that was reset works again. */
        account->watts = isnan(meter->joules) || is_first ? *own : account->watts;
        account->due_at = until + IDLE_READING_SECONDS;
    }
    account->joules = meter->joules;
    account->metered_at = until;
    account->is_estimated = false;
    account->booked = 0;
    return bridges;
}

double card_take_owed(struct card_account *account)
{
    double owed = fmax(0, account->owed);

    account->owed -= owed;
    return owed;
}
