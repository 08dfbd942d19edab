/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Run sacct or squeue once and store what it lists, or ask scontrol for the configuration. Each
 * gives up once stop_fd is readable. */
#ifndef JOBMETER_SERVER_SLURM_H
#define JOBMETER_SERVER_SLURM_H

#include "server/replies.h"
#include "server/server.h"
#include "store/facts.h"

#define SLURM_MAX_IDS 2000 /* Slurm's work is quadratic in their number */

struct slurm {
    struct server *server;
    int stop_fd;
    int64_t latest;        /* the latest time at which Slurm has said that something happened */
    int64_t widest_window; /* seconds that slurmdbd takes in one question; 0 if it has no limit */

    /* For an import: sacct also tells what steps have used, and this stores each line. */
    int (*import)(struct store *store, const struct facts *facts, void *arg, struct error *error);
    void *arg;
};

/* Jobs and steps between two times, in as many questions as MaxQueryTimeRange demands. */
int sacct_window(struct slurm *slurm, int64_t start, int64_t end, struct error *error);

/* The same in one question, for which *start is moved up as far as need be. */
int sacct_latest_part(struct slurm *slurm, int64_t *start, int64_t end, struct error *error);

/* Those jobs, less what ended before the start, unless that is 0. */
int sacct_jobs(struct slurm *slurm, const uint32_t *ids, size_t count, int64_t start,
               struct error *error);

/* With a count of 0, all that slurmctld still knows. */
int squeue_jobs(struct slurm *slurm, const uint32_t *ids, size_t count, struct error *error);
int squeue_steps(struct slurm *slurm, struct error *error);

/* What scontrol does not tell stays as it is. */
int scontrol_config(int stop_fd, struct slurm_config *config, struct error *error);

#endif
