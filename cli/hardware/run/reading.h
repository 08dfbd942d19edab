/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One line of a run's report: the values of the whole, a CPU, a socket, a region or an interval. */
#ifndef JOBMETER_READING_H
#define JOBMETER_READING_H

#include "cli/hardware/run/fields.h"
#include "common/total.h"

enum reading_scope {
    READING_TOTAL,
    READING_INTERVAL,
    READING_CPU,
    READING_SOCKET,
    READING_REGION,
    READING_GPU, /* has only its label and seconds here */
};

struct reading {
    enum reading_scope scope;
    char label[128]; /* the CPU's or domain's number, the region's name, the interval's end */
    double seconds;
    unsigned long calls; /* of a region */
    unsigned threads;
    const struct counters_plan *plan;
    struct counters_value values[COUNTERS_MAX_QUANTITIES];
    struct counters_value memory_peak; /* of the total */
    const struct amounts *gpus;        /* likewise; NULL without GPUs */
};

struct item {
    const char *name;
    const char *unit;
    bool is_metric;
    bool expected; /* the plan counts all that it needs */
    enum form form;
    struct amount amount; /* its reason is not interned */
    struct cell cell;     /* has the text of a name */
};

/* Visit the quantities that apply to the scope, then the metrics and the fields. Start with *cursor
 * 0; false comes after the last. Readings of one scope and plan give the same items. */
bool reading_next(const struct reading *reading, const struct run_fields *fields, size_t *cursor,
                  struct item *item);

/* One of RUN_GPU_QUANTITIES. */
void fill_gpu_item(struct item *item, const struct amounts *amounts, enum quantity quantity);

void reading_init(struct reading *reading, enum reading_scope scope,
                  const struct counters_plan *plan, double seconds,
                  const struct counters_value *values);

/* These fill the reading at *cursor, which starts at 0, and give false after the last. A socket's
 * reading has its meters, and the sums of those of its CPUs that were counted. */
bool reading_next_cpu(const struct counters *counters, size_t *cursor, struct reading *reading);
bool reading_next_socket(const struct counters *counters, size_t *cursor, struct reading *reading);
bool reading_next_region(struct counters_regions *regions, size_t *cursor, struct reading *reading);

struct value_sum {
    struct tally tally;
    const char *reason;
};

/* The reads that make up one interval of a timeline. All zero is empty. */
struct interval_sum {
    unsigned reads;
    double seconds;
    struct value_sum values[COUNTERS_MAX_QUANTITIES];
};

/* Add what was counted between the last two reads. */
void interval_add(struct interval_sum *sum, const struct counters *counters);

/* Move the sum into a reading, which is labelled with the time of the last read. */
void interval_take(struct interval_sum *sum, const struct counters *counters,
                   struct reading *reading);

#endif
