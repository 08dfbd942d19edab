/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to ask Slurm for next time, from a job's earlier runs. Pure arithmetic.
 *
 * - The advice never goes below what one of the runs needed.
 * - Only a run that completed shows what is enough, so without one nothing is lowered.
 * - A run that was killed at a limit needed more than that, by an amount that nobody knows. */
#ifndef JOBMETER_ADVICE_H
#define JOBMETER_ADVICE_H

#include "report/model/history.h"

enum advice_basis {
    BASIS_UNKNOWN,    /* there is no amount */
    BASIS_NEED,       /* the most that a run needed, with room to spare */
    BASIS_KILL,       /* more than a limit at which a run was killed */
    BASIS_KEPT,       /* what the job had, as no run shows what is enough */
    BASIS_TOO_VARIED, /* the amount would do for all, but is far too much for some */
};

/* Bytes on each node, or seconds. */
struct resource_advice {
    enum advice_basis basis;
    double amount;
    double least, most; /* of the runs that completed; NAN without one */
    double killed_at;   /* the highest limit that was too low; else NAN */
    bool is_sampled;    /* a higher peak may have passed between samples */
};

struct advice {
    size_t completed, out_of_memory, timed_out; /* the runs that it rests on */
    size_t ended_otherwise, of_other_size;      /* and those that were left out */
    double nodes, cpus;                         /* of the first run */
    struct resource_advice memory, time;
    double enough_cpus; /* if every run left most of its CPUs idle; else NAN */
};

/* The first run gives the size, and runs on other numbers of nodes or GPUs are left out. */
void advice_make(struct advice *advice, const struct run *runs, size_t count);

static inline size_t advice_runs(const struct advice *advice)
{
    return advice->completed + advice->out_of_memory + advice->timed_out;
}

#endif
