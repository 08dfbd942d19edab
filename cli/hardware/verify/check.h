/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holding what was counted against the work that is known to have been done. Pure arithmetic. */
#ifndef JOBMETER_CHECK_H
#define JOBMETER_CHECK_H

#include "cli/hardware/verify/helper.h"
#include "common/total.h"
#include "libcounters/counters.h"

/* The trials of one quantity under one kernel. All zero has had none. */
struct check {
    unsigned trials;
    unsigned failures;

    /* Of the worst trial. */
    double expected;
    double counted;   /* NAN if it was withheld */
    double error;     /* as a share of all the kernel's FLOP, bytes or instructions */
    double tolerance; /* likewise */
    enum quality quality;
    char where[64];
    char reason[256]; /* why the value was withheld or partial */
};

/* Add a trial. A value that is missing or partial fails, unless there was nothing to count. */
void check_add(struct check *check, enum quantity quantity, const struct known_work *work,
               const struct counters_value *value, const char *where);

#endif
