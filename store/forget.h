/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Taking users or nodes out of the database, while every sum stays as it was. */
#ifndef JOBMETER_FORGET_H
#define JOBMETER_FORGET_H

#include "store/store.h"

struct forgetting {
    bool is_of_nodes;
    const char *names; /* users' names or uids with commas between, or a host list */
    bool only_count;
    int64_t after; /* the row of jobs that the next step goes on from; 0 at first */
    int64_t last;  /* the row at which it will end */
    bool is_done;
    int64_t jobs; /* changed so far */
};

/* One short step, in a transaction. Repeat it until it is done, and then call the two below.
 * Returns 1, or 0 with the reason if it refuses and has changed nothing, or -1. */
int store_forget_step(struct store *store, struct forgetting *forgetting, struct error *error);

/* SQLite leaves copies of old text in a file's unused bytes. This writes the file anew without
 * them, outside a transaction. It takes as long as a backup, and store_watch() can end it. */
int store_rewrite(struct store *store, struct error *error);

/* Empty the write-ahead log, which has old text too. Returns 1, 0 while a reader is in the way, or
 * -1. Until it has returned 1, a step passes over names that are no longer on record, so that a
 * command which was stopped can be given again. */
int store_finish_rewrite(struct store *store, struct error *error);

#endif
