/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asked about a time, sacct lists only the steps that ran in it. So the first question serves the
 * jobs that lie wholly in the slice, and those that began earlier are then asked for by id. */
#include "server/import.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/grow.h"
#include "server/slurm.h"

struct import {
    struct import_slice *slice;
    bool is_by_id;
    uint32_t *ids; /* of the jobs that began before the slice */
    size_t nids;
};

static int ask_frequency(int stop_fd, int64_t *seconds, struct error *error)
{
    struct slurm_config config = SLURM_CONFIG_DEFAULT;
    int rc = scontrol_config(stop_fd, &config, error);

    *seconds = config.sample_seconds;
    return rc;
}

static int put(struct store *store, const struct facts *facts, void *arg, struct error *error)
{
    struct import *import = arg;
    struct import_slice *slice = import->slice;
    bool has_ended_here = facts->time_end >= slice->from && facts->time_end < slice->until;
    bool began_earlier = facts->time_start != FACT_UNKNOWN && facts->time_start < slice->from;
    uint32_t *ids;

    if (slice->is_to_end(slice->arg))
        return fail(error, "the import was stopped");
    if (facts->is_step || (has_ended_here && began_earlier == import->is_by_id))
        return store_import(store, &slice->importing, facts, error);
    if (has_ended_here && began_earlier) {
        if (!(ids = grow(import->ids, import->nids, sizeof *ids)))
            return fail(error, "out of memory");
        (import->ids = ids)[import->nids++] = facts->job_id;
    }
    return store_import_end_job(store, &slice->importing, error);
}

static int end_job(struct store *store, void *importing, struct error *error)
{
    return store_import_end_job(store, importing, error);
}

int import_slice(struct server *server, int stop_fd, struct import_slice *slice,
                 struct error *error)
{
    struct import import = {.slice = slice};
    struct slurm slurm = {.server = server, .stop_fd = stop_fd, .import = put, .arg = &import};
    struct health health = server_health(server);
    int rc;

    if (health.rights_problem.text[0])
        return fail(error, "%s", health.rights_problem.text);
    if (slice->importing.sample_seconds < 0 &&
        ask_frequency(stop_fd, &slice->importing.sample_seconds, error) < 0)
        return -1;
    if ((rc = sacct_latest_part(&slurm, &slice->from, slice->until, error)) == 0)
        rc = server_write(server, end_job, &slice->importing, error);
    import.is_by_id = true;
    for (size_t i = 0; rc == 0 && i < import.nids; i += SLURM_MAX_IDS)
        if ((rc = sacct_jobs(&slurm, import.ids + i, MIN(SLURM_MAX_IDS, import.nids - i), 0,
                             error)) == 0)
            rc = server_write(server, end_job, &slice->importing, error);
    free(import.ids);
    if (rc < 0 && strstr(error->text, "storage is disabled"))
        fail(error, "this cluster has no slurmdbd, so Slurm has kept no earlier jobs");
    return rc;
}
