/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ledger splits what a socket's meters counted among the steps that used the socket. Each step
 * makes a claim with what its cores counted, and what no step caused goes to the idle line. It is
 * pure arithmetic. doc/numbers.md states the rules for users. */
#ifndef JOBMETER_LEDGER_H
#define JOBMETER_LEDGER_H

#include <stddef.h>
#include <stdint.h>

#include "agent/attribute/ledger/fit.h"

/* Meters of bytes, then meters of joules. calibration.c has a name for each. */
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
    bool partial[NMETERS];  /* the meter missed some of the interval */
    bool sampled[NMETERS];  /* one reading of a power sensor stands for the whole interval */

    /* The agent can be held up between reading the cores and reading the meters. */
    double extra_seconds; /* that the meters cover beyond seconds; may be negative */
    double doubt_seconds; /* by which that may be off, as a reading takes time */
};

/* One step's part in one interval of one socket. */
struct claim {
    uint32_t job;
    double cores;                 /* held; 0 for a step that only uses this socket's memory */
    double activity[NACTIVITIES]; /* NAN if not counted */

    double shares[NMETERS];    /* the result; NAN where the meter is */
    bool whole[NMETERS];       /* the step has the meter to itself */
    bool job_whole[NMETERS];   /* its job has */
    bool guessed[NMETERS];     /* nothing that was counted tells its share from another step's */
    bool job_guessed[NMETERS]; /* or from another job's */
};

/* What has been learnt about one socket, and is worth keeping across restarts. */
struct calibration {
    double lowest[NMETERS];  /* the meter's lowest rate; valid if seen is above 0 */
    double seen[NMETERS];    /* seconds for which the meter was watched */
    double quiet[NMETERS];   /* seconds of those in which no job worked */
    double events[NMETERS];  /* bytes that the cores' events counted, with old ones fading */
    double metered[NMETERS]; /* bytes that the meter counted in the same intervals */
    struct fit fits[NENERGY_METERS];
};

/* The sum of an energy meter's latest intervals, until it is long enough to add to the fit. */
struct window {
    double terms[NTERMS];
    double joules;
    bool guessed;      /* some terms were not counted */
    double last_watts; /* of the interval before, to tell a steady load */
    double last_hz;
};

/* The state of one socket. Plain data, in which all zero is a new ledger. */
struct ledger {
    double pinned_watts; /* the package's static power; 0 to learn it */
    struct calibration calibration;
    struct window windows[NENERGY_METERS];
};

/* Split one interval among the claims, of which a job's lie side by side, and learn from it. For
 * every meter that was counted, no share is negative, and the shares and idle sum to the meter
 * exactly, in any order. */
void ledger_split(struct ledger *ledger, const struct interval *interval, struct claim *claims,
                  size_t nclaims, double idle[NMETERS]);

#endif
