/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one node measured for one step. */
#ifndef JOBMETER_RECORD_H
#define JOBMETER_RECORD_H

#include <stdint.h>

#include "common/amounts.h"

/* Slurm's own numbers. */
#define STEP_INTERACTIVE 0xfffffffaU
#define STEP_BATCH 0xfffffffbU
#define STEP_EXTERN 0xfffffffcU
#define STEP_NAME_SIZE 12

/* What no job held is booked to this job, in records that never cross a whole hour of UTC. */
#define JOB_IDLE 0
#define STEP_UNMEASURED 1 /* of that job: what steps held that the site does not measure */

/* Whose numbers, from where and since when. With a record's step, this is its key. */
struct origin {
    char cluster[NAME_SIZE]; /* empty: the server's own */
    char node[NAME_SIZE];
    uint32_t job_id;
    uint32_t uid;
    int64_t start_ms; /* wall clock */
};

enum record_state {
    RECORD_RUNNING, /* the totals so far */
    RECORD_ENDED,
    RECORD_DIED, /* the step vanished without a goodbye */
};

#define RECORD_NAME_SIZE 128

struct record {
    struct origin origin;
    uint32_t step_id;
    uint32_t revision; /* of two records with one key, the higher replaces the lower */
    enum record_state state;
    int64_t end_ms;     /* wall clock of the last reading */
    double elapsed;     /* seconds by a clock that never steps: the base of every rate */
    int64_t steady_ms;  /* its start by that clock, which orders one node's records; 0 if unknown */
    uint32_t cpus;      /* allocated to the step on this node */
    uint32_t job_cpus;  /* and to its job; 0 if not known */
    uint32_t job_steps; /* of its job that the node has recorded so far, or fewer */
    double suspended;   /* seconds of elapsed, as the node saw it */
    double shared_time; /* core-seconds that it held, and that are in other jobs' core_time */
    uint32_t gpus;
    uint32_t step_nodes; /* of the whole step; 0 if not known */
    uint32_t step_tasks; /* likewise */
    int32_t wait_status; /* the highest of its tasks here, as from wait(2); -1 if not known */
    char group[NAME_SIZE];
    char name[RECORD_NAME_SIZE]; /* a numbered step's: the user's own text; empty if not known */
    struct amounts amounts;

    /* The record borrows these two, and either may be NULL. */
    json_t *devices;     /* a list of device_to_json() */
    json_t *definitions; /* of its group: {name: {"unit", "help", and for a metric "formula"}} */
};

/* Whether it is of a node's hour, and not of a step. */
static inline bool record_is_of_node(const struct record *record)
{
    return record->origin.job_id == JOB_IDLE;
}

static inline bool record_is_of_unmeasured(const struct record *record)
{
    return record_is_of_node(record) && record->step_id == STEP_UNMEASURED;
}

#define RECORD_MAX_DEVICES 256

/* What a GPU holds, and can do in a second at its highest clock. 0 if not known. */
struct device_peaks {
    double memory;
    double flops_dp, flops_sp, flops_tensor;
    double bandwidth;
};

/* The part of a record's amounts that one GPU, network port or file system had. */
struct device_figures {
    const char *kind;
    const char *name; /* tells it from the node's others of its kind */
    const char *model;
    struct amounts amounts;
    struct device_peaks peaks;
};

/* With the quantities of the set. The texts that device_from_json() gives point into the JSON. */
json_t *device_to_json(const struct device_figures *device, bit_set set);
int device_from_json(struct device_figures *device, const json_t *json, struct error *error);
struct device_peaks device_peaks_from_json(const json_t *json);

/* "batch", "extern", "interactive" or the number. Returns name. */
char *step_name(uint32_t step_id, char name[STEP_NAME_SIZE]);
/* The reverse, in any letter case. */
int step_parse(const char *name, uint32_t *step_id);

/* An empty running record in which nothing is available. */
void record_init(struct record *record);

/* The caller releases the result; NULL when out of memory. */
json_t *record_to_json(const struct record *record);

/* Reads every format. Members that it does not know are skipped. */
int record_from_json(struct record *record, const json_t *json, struct error *error);

/* A new object that holds the origin's members, and the reverse. */
json_t *origin_to_json(const struct origin *origin);
int origin_from_json(struct origin *origin, const json_t *json, struct error *error);

#endif
