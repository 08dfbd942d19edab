/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a socket's meters are split among the steps that used it. Pure arithmetic. */
#ifndef JOBMETER_LEDGER_H
#define JOBMETER_LEDGER_H

#include <stddef.h>
#include <stdint.h>

#include "agent/attribute/ledger/fit.h"

/* Bytes, then joules. */
enum meter {
    METER_MEM_READ,
    METER_MEM_WRITE,
    METER_MEM,
    METER_PACKAGE,
    METER_DRAM,
    NMETERS,
};

#define FIRST_ENERGY_METER METER_PACKAGE
#define NENERGY_METERS (NMETERS - FIRST_ENERGY_METER)

/* What cores count for themselves. */
enum activity {
    ACTIVITY_CPU_TIME, /* needed only where one of the others is missing */
    ACTIVITY_CYCLES,
    ACTIVITY_INSTRUCTIONS,
    ACTIVITY_FLOPS,
    ACTIVITY_READ_BYTES, /* from this socket's memory, by the cores' own events */
    ACTIVITY_WRITE_BYTES,
    NACTIVITIES,
};

struct interval {
    double seconds;
    double cores;           /* of the socket */
    double meters[NMETERS]; /* NAN if not counted */
    bool partial[NMETERS];  /* the meter missed some of it */
    bool sampled[NMETERS];  /* a power sensor's reading stands for all of it */
    double late_start;      /* the most seconds after its start at which the meters were read */
};

/* One step's part in one interval of one socket. */
struct claim {
    uint32_t job;
    double cores;                 /* held; 0 for a step that only uses this socket's memory */
    double activity[NACTIVITIES]; /* NAN if not counted */

    double shares[NMETERS]; /* the result; NAN where the meter is */
    bool whole[NMETERS];    /* the step has the meter to itself */
    bool job_whole[NMETERS];
};

/* What has been learnt about one socket, and is worth keeping across restarts. */
struct calibration {
    double lowest[NMETERS]; /* rates; they hold if seen is above 0 */
    double seen[NMETERS];   /* seconds */
    double quiet[NMETERS];  /* seconds of those in which no job worked */
    double events[NMETERS]; /* the cores' own bytes, and the meter's in the same intervals */
    double metered[NMETERS];
    struct fit fits[NENERGY_METERS];
};

/* Short intervals are gathered until their meters are worth learning from. */
struct window {
    double terms[NTERMS];
    double joules;
    bool guessed; /* some terms were not counted */
    double last_watts;
    double last_hz;
};

/* One socket's. Plain data, in which all zero is a new ledger. */
struct ledger {
    double pinned_watts; /* the package's static power; 0 to learn it */
    struct calibration calibration;
    struct window windows[NENERGY_METERS];
};

/* Split one interval among the claims, and learn from it. For every meter that was counted, no
 * share is negative, and the shares and idle sum to the meter exactly, in any order. */
void ledger_split(struct ledger *ledger, const struct interval *interval, struct claim *claims,
                  size_t nclaims, double idle[NMETERS]);

#endif
