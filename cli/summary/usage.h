/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What some jobs, or idle nodes, used: sums that keep their quality and coverage. */
#ifndef JOBMETER_USAGE_H
#define JOBMETER_USAGE_H

#include "cli/rows/energy.h"
#include "cli/rows/measure.h"
#include "common/total.h"

#define USAGE_QUANTITIES (MAIN_QUANTITIES | ENERGY_QUANTITIES | BIT(Q_CORE_TIME))
#define NUSAGE_QUANTITIES 8
#define USAGE_FIELDS                                                                               \
    (BIT(F_KEY) | BIT(F_START) | BIT(F_END) | BIT(F_START_MS) | BIT(F_END_MS) | BIT(F_ELAPSED) |   \
     BIT(F_CPUS) | BIT(F_GPUS))

struct period {
    int64_t start_ms, end_ms;
};

/* Whether Slurm says that it ran, or runs, well outside the time that its records cover. */
bool is_cut_short(const struct row *row);

/* When a row was measured; or if that is not all of it, when Slurm says that it ran. */
struct period row_period(const struct row *row, int64_t now_ms);

/* Cores that a job held and did not use, and the same share of its energy. */
struct waste {
    double held_seconds, unused_seconds;
    struct amount energy;
};

/* False for a job that cannot be judged: it has GPUs, or some of its CPU time is missing. */
bool row_waste(const struct row *row, double share, struct waste *waste);

/* All zero is empty. */
struct usage {
    int64_t jobs, last_key;
    double cpu_seconds; /* allocated */
    struct tally tallies[NUSAGE_QUANTITIES];
    unsigned scopes;                     /* of the energy */
    double held_seconds, unused_seconds; /* of the jobs that can be judged */
    struct tally wasted_energy;
};

/* Add a share of a job, of a job's node or of an idle record that ran in that period. A job is
 * counted once if its rows come together. */
void usage_add(struct usage *usage, const struct row *row, struct period period, double share);

/* One of the USAGE_QUANTITIES. */
struct amount usage_amount(const struct usage *usage, enum quantity quantity);

struct waste usage_waste(const struct usage *usage);

/* CPU time over the allocated time in which it was measured. */
struct amount usage_efficiency(const struct usage *usage);

/* That of energy, or where there is none, of CPU time. */
double usage_coverage(const struct usage *usage);

#endif
