/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is known of one job or step, gathered from a source of rows. */
#ifndef JOBMETER_PROFILE_H
#define JOBMETER_PROFILE_H

#include "report/model/job_gpus.h"
#include "report/model/job_id.h"
#include "report/model/job_nodes.h"
#include "report/model/timeline.h"
#include "report/model/verdict.h"
#include "report/model/window.h"

/* Rows that own their text. */
struct rows {
    struct row **items;
    size_t count;
};

struct profile {
    struct source *source;
    char id[ROW_ID_SIZE];
    struct row *job;
    size_t attempts;        /* the number of this id's last */
    struct figures figures; /* of the job, or of the step that the id named */
    struct rows steps;
    struct job_nodes nodes;
    struct job_gpus gpus;
    struct rows devices;         /* after profile_load_devices() */
    struct amount memory_growth; /* after judgement_make() */
};

struct node_timeline {
    const struct job_node *node;
    struct timeline timeline;
};

/* id names one job or step, as sacct takes it. attempt counts from 1; 0 is the latest. The source
 * and the metrics must outlast the profile. */
struct profile *profile_load(struct source *source, struct metrics *metrics, const char *id,
                             size_t attempt, int64_t now, struct error *error);
void profile_destroy(struct profile *profile);

/* How many jobs the query's id names: 0, 1, or 2 for several, as an array's does. -1 on failure. */
int profile_count_jobs(struct source *source, const struct query *id, struct error *error);

/* The id of the job that this user started last. */
int profile_find_last(struct source *source, int64_t uid, int64_t now, char id[ROW_ID_SIZE],
                      struct error *error);

int profile_load_devices(struct profile *profile, struct error *error);

/* Visit each series of each node. One node's come together. */
typedef void series_visitor(const char *node, const struct series *series, int64_t start_ms,
                            void *arg);
int profile_each_series(const struct profile *profile, series_visitor *visit, void *arg,
                        struct error *error);

/* Sum the series of all nodes into a timeline, and give each of some nodes its own. They have had
 * profile_start_timeline(). */
int profile_load_timeline(const struct profile *profile, struct timeline *whole,
                          struct node_timeline *nodes, size_t nnodes, struct error *error);

struct timeline_set {
    struct timeline *whole;
    struct node_timeline *nodes;
    size_t nnodes;
};

/* The same for up to two such sets, in one reading of the series. */
int profile_load_timelines(const struct profile *profile, const struct timeline_set *sets,
                           size_t count, struct error *error);

/* Lay bins over the job's time, or over a part of it unless zoom is NULL, with edges where its
 * largest steps start and end. */
void profile_start_timeline(const struct profile *profile, const struct period *zoom,
                            struct timeline *timeline, size_t nbins);

/* What the top of a timeline stands for: its highest rate, or all cores or GPUs of its figures. */
double profile_timeline_top(const struct figures *figures, enum quantity quantity, double highest);

static inline bool profile_is_of_job(const struct profile *profile)
{
    return profile->figures.row == profile->job;
}

static inline bool profile_has_gpus(const struct profile *profile)
{
    return profile->figures.gpus > 0;
}

/* What heads a timeline. Beside GPUs, the CPUs' says that it is theirs. */
const char *profile_timeline_label(const struct profile *profile, enum quantity quantity);

/* Whether more records are to come. */
bool profile_is_running(const struct profile *profile);

void profile_figures_of_step(const struct profile *profile, const struct row *step,
                             struct figures *figures);

/* Fill steps with those that held most core time, in their own order. Returns their count.
 * With a period, only those count that ran in it. */
size_t profile_largest_steps(const struct profile *profile, const struct period *period,
                             const struct row **steps, size_t most);

/* The CPU model of each kind of node. Returns out. */
char *profile_hardware(const struct profile *profile, char *out, size_t size);

#endif
