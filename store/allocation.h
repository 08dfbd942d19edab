/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job or a step was given, used or not: its time, CPUs and cores. No I/O. */
#ifndef JOBMETER_ALLOCATION_H
#define JOBMETER_ALLOCATION_H

#include "store/extent.h"

/* What Slurm says of it. Slurm counts in whole seconds. */
struct grant {
    bool has_ended;
    double elapsed;   /* without suspensions; NAN unless it has ended or is suspended now */
    double suspended; /* NAN if Slurm has not told */
    int64_t start;    /* seconds since 1970, or 0 */
    double now;       /* the same, by the server's clock */
    int64_t cpus;     /* 0 if Slurm has not told */
    int64_t nodes;

    /* Of a job that was resized; else 0. */
    int64_t most_cpus;
    int64_t most_nodes;
    double earlier_cpu_seconds; /* what it held then, beyond its last size */
};

struct allocation {
    double seconds;
    bool was_held_longer; /* by the extern step, whose records count that time too */
    double cpu_seconds;   /* of CPUs as Slurm counts them, which may be threads or cores */
    double core_seconds;
    bool cores_are_estimated;
    double smt_seconds; /* CPU time that ran beside another thread of the same core, at the least */
};

/* For how long a record's step was suspended: what its node saw, corrected by what Slurm says. The
 * node has not watched so many of the record's seconds. Extents are taken with the result. */
double allocation_suspension(const struct record_span *span, double unwatched,
                             const struct grant *step, const struct grant *job);

/* A job's time is Slurm's, refined by its records, and at least that of its longest step. */
struct allocation allocation_of_job(const struct grant *job, const struct extent *extent,
                                    double longest_step);

/* A step's time is that of its records, less its suspensions, unless a record lacks its end. */
struct allocation allocation_of_step(const struct grant *step, const struct extent *extent,
                                     bool lacks_end);

/* Set smt_seconds from a step's records. */
void allocation_count_smt(struct allocation *step, const struct record_span *spans, size_t count);

/* The share of a job's cores and time in which it ran no step, and 0 if that is too little to tell.
 * lost is the core-seconds of steps that have no record. */
double allocation_idle_share(const struct allocation *allocation, const struct grant *job,
                             const struct extent *extent, double lost);

#endif
