/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The inside of a program's regions. */
#ifndef COUNTERS_REGIONS_H
#define COUNTERS_REGIONS_H

#include <pthread.h>
#include <stdatomic.h>

#include "libcounters/count/set.h"

#define MAX_REGIONS 1024
#define MAX_REGION_NAME 127
#define NBUCKETS 128

struct region {
    struct counters_region info;
    atomic_uint inside;           /* threads that are in it now */
    atomic_bool lacks_end;        /* a thread began it again, or finished, while inside */
    _Atomic uint64_t occupied_ns; /* the times when it emptied, less those when it filled */
    _Atomic uint64_t settled_ns;  /* when it filled, or a stay last ended */
    uint64_t first_ns;            /* when its first stay began, by the node's steady clock */
    uint64_t domains;             /* those whose meters it has, as bits */
    struct value_sum *sums;
    struct counters_value *values;
};

/* One thread's stays in one region. */
struct visit {
    struct visit *next;
    struct region *region;
    bool inside;
    bool counted; /* among the region's threads */
    unsigned long calls;
    uint64_t first_ns;
    uint64_t began_ns;
    uint64_t spent_ns;
    struct sample samples[]; /* each slot's sum since the last fold, then each one's at begin */
};

struct thread {
    struct thread *next;
    struct counters_regions *regions;
    struct counters_set *set;
    struct visit *latest;
    struct visit *buckets[NBUCKETS];
};

struct counters_regions {
    const struct counters_plan *plan;
    struct counters_node *own_node; /* NULL for regions that were loaded, which count nothing */
    struct counters_plan *own_plan;
    pthread_key_t key;
    pid_t pid;

    pthread_mutex_t lock; /* for all below */
    struct arena arena;
    struct counters *meters; /* the domains, or NULL */
    struct thread *threads;
    size_t nregions;
    struct region *regions[MAX_REGIONS];
};

struct counters_regions *regions_create(const struct counters_plan *plan);

/* The region of that name, which is made on first use. NULL for a bad name or one too many. */
struct region *regions_find(struct counters_regions *regions, const char *name);

/* regions_file.c: append the regions to the file, if it exists. */
void regions_report(struct counters_regions *regions, const char *path);

/* regions_file.c: add one line of such a file, which is taken apart in place. */
int regions_add_line(struct counters_regions *regions, char *line);

#endif
