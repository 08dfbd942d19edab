/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The energy of a card that no job holds. An open card cannot be reset, so its meter is read only
 * rarely. Until then it is taken to draw what it drew when last idle, and the next reading settles
 * the difference. So over time the estimates add up to the meter. This is arithmetic only. */
#ifndef JOBMETER_IDLE_GPUS_H
#define JOBMETER_IDLE_GPUS_H

#include "common/gpu/gpus.h"

#define IDLE_READING_SECONDS 600

struct card_account {
    double joules, metered_at; /* the meter's last reading */
    struct amount watts;       /* while idle */
    double due_at;             /* when to read it again if it stays idle */
    bool is_estimated;         /* since that reading */
    double booked;             /* by those estimates; NAN if one had no value */
    double owed;               /* what earlier estimates were short by; negative if over */
};

/* The energy of so many further idle seconds. */
struct amount card_estimate(struct card_account *account, double seconds);

/* Take a reading of the meter, which is the first if the account is all zero. "own" is the energy
 * that came with it. Returns whether the card's energy from that time until this is *energy
 * instead, because the helper has not been reading the card since then. */
bool card_settle(struct card_account *account, const struct gpu_meter *meter,
                 const struct amount *own, bool is_held, double from, double until,
                 struct amount *energy);

/* Take out what the estimates were short by, for the idle line. */
double card_take_owed(struct card_account *account);

#endif
