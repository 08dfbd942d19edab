/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One step of "jobmeter db import": the jobs that ended in a slice of time. */
#ifndef JOBMETER_SERVER_IMPORT_H
#define JOBMETER_SERVER_IMPORT_H

#include "server/server.h"
#include "store/import.h"

struct import_slice {
    int64_t from; /* seconds since 1970; is moved up if slurmdbd takes only a shorter time */
    int64_t until;
    int (*is_to_end)(void *arg); /* is asked for each line */
    void *arg;
    struct importing importing; /* with sample_seconds below 0, Slurm is asked for that */
};

int import_slice(struct server *server, int stop_fd, struct import_slice *slice,
                 struct error *error);

#endif
