/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report of "jobmeter acct": a line or a record for each job and step, written as the rows
 * arrive, so that its memory does not grow with them. */
#ifndef JOBMETER_LISTING_H
#define JOBMETER_LISTING_H

#include "report/model/requested_ids.h"
#include "report/render/emit.h"
#include "report/render/layout.h"
#include "report/render/legend.h"
#include "report/render/sorter.h"

#define CSV_FIELDS                                                                                 \
    "JobID,JobName,User,Account,Partition,State,Start,End,seconds,NNodes,AllocCPUS,cpu_time,"      \
    "cpu_time_quality,flops,flops_quality,mem_bytes,mem_bytes_quality,energy,energy_quality,"      \
    "energy_scope,coverage"

/* Set the members down to the first blank line, and leave the rest zero. */
struct listing {
    FILE *out;
    struct layout layout;
    struct cell_style style;
    const struct columns *columns; /* in JSON, the metrics among them are added to each record */
    struct sorter *sorter;         /* may be NULL */
    bool truncates;                /* as sacct -T */
    const char *action;            /* in HTML, a last cell for each line, to link; may be NULL */
    int64_t key_without_action;

    struct query query;
    struct requested_ids requested;
    struct node_index *node_index;
    FILE *job_out;         /* where the current job goes; NULL before the first */
    int64_t key;           /* of the current job */
    const struct row *row; /* in HTML, of the line being written: with its id and its attempt */
    struct emitter json;
    struct metric_list json_metrics;
    struct legend legend;
};

/* List the jobs that the query selects. Fails, after the others, for an id that is not on record.
 */
int listing_write(struct listing *listing, struct source *source, const struct query *jobs,
                  struct error *error);

/* The row_visitor that it uses. */
int listing_put(const struct row *row, void *listing, struct error *error);

#endif
