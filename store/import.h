/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs that no node has measured, with the CPU time and memory that Slurm counted for them. */
#ifndef JOBMETER_IMPORT_H
#define JOBMETER_IMPORT_H

#include "store/facts.h"

/* Set the first, and leave the rest zero. */
struct importing {
    int64_t sample_seconds; /* between Slurm's samples of memory; 0 if it takes none */
    int64_t imported;       /* jobs so far */
    int64_t known;          /* jobs that were measured, imported before, or forgotten */

    /* The job whose steps are coming. */
    int64_t job; /* 0 if they are to be passed over */
    uint32_t job_id;
    int64_t earlier_size;
    int64_t gpus;
};

/* Take a line of sacct, in a transaction. A job must have ended, and all its steps must follow. */
int store_import(struct store *store, struct importing *importing, const struct facts *facts,
                 struct error *error);

/* The last job's steps have all come. A job counts as imported only from then on, so one that was
 * cut short shows no sum of some of its steps. */
int store_import_end_job(struct store *store, struct importing *importing, struct error *error);

#endif
