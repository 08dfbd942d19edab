/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Backing up, checking and pruning the server's database. */
#ifndef JOBMETER_UPKEEP_H
#define JOBMETER_UPKEEP_H

#include "store/store.h"

/* The total is 0 if it is not known. A backup gives up, and leaves no file, if this says false. */
typedef bool upkeep_progress(const char *what, size_t done, size_t total);

/* Copy one state of the database to a new file, which is for its owner alone and appears only
 * once it is whole and on the disk. */
int store_backup(struct store *store, const char *path, upkeep_progress *progress,
                 struct error *error);

struct inventory {
    int64_t jobs;
    int64_t steps;
    int64_t records;
    int64_t series;
    int64_t nodes;
    int64_t rejected; /* items that the server could not read, and keeps */
    int64_t bytes;
    int64_t free_bytes; /* of those, unused and to be filled first */
    int64_t faults;
};

/* Check the file, and that its tables agree with each other. Reports each kind of fault. */
int store_check(struct store *store, void (*report)(const char *fault), upkeep_progress *progress,
                struct inventory *inventory, struct error *error);

struct pruning {
    int64_t before; /* seconds since 1970 */
    bool only_count;
    int64_t after; /* the series' row that the next step goes on from; 0 at first */
    int64_t last;  /* the row at which it will end */
    bool is_done;
    int64_t series; /* results so far */
    int64_t bytes;
    int64_t nodes;
};

/* One short step towards dropping the series of jobs that ended before the time, and the last
 * reports of nodes silent since then. Repeat it until it is done. */
int store_prune_step(struct store *store, struct pruning *pruning, struct error *error);

#endif
