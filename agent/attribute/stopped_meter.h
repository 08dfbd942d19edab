/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A meter that stops does so in the middle of an interval, whose count then looks right but is too
 * small. Only the next interval shows it. So the shares of the last interval in which a meter moved
 * are remembered, and taken back if it then stands still. The node is read again a moment after a
 * step's end and before its last record, so this also covers a step's last interval. So it is
 * when the agent stops. */
#ifndef JOBMETER_STOPPED_METER_H
#define JOBMETER_STOPPED_METER_H

#include "common/total.h"

/* One meter of one socket. All zero at first. */
struct meter_watch {
    uint32_t moves; /* intervals in which it moved */
    bool is_still; /* it stood still in the last interval, but not yet for long enough to be dead */
    bool is_dead;  /* as libcounters has decided */
    bool has_stopped;
};

/* What one tally has got from a meter since the start of the last interval in which that moved. */
struct unproven {
    uint32_t moves;
    float value, weight;
};

/* Follow the meter through one more interval. Returns true when it is first found stopped.
 * has_stopped then holds up to and including the interval in which it moves again. */
bool meter_watch_follow(struct meter_watch *watch, const struct amount *count);

/* The amount that stands for a stopped meter's count. */
struct amount stopped_meter_amount(void);

void unproven_add(struct unproven *unproven, const struct meter_watch *watch,
                  const struct amount *share, double weight);

/* Make that part of the tally a loss. Returns the value that was taken out. */
double unproven_take_back(struct unproven *unproven, const struct meter_watch *watch,
                          struct tally *tally);

#endif
