/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sacct and squeue are asked to print, and how it is read. Every field ends in a random
 * delimiter, because a job's name may hold anything else, newlines included. The delimiter shows in
 * the process list, so each line also begins with a time that ends in a random seal. That travels
 * in the environment, which other users cannot read. */
#ifndef JOBMETER_LISTING_H
#define JOBMETER_LISTING_H

#include <sys/types.h>

#include "store/facts.h"

#define TOKEN_SIZE 10 /* older sacct has room for a time of 19 characters */
#define LISTING_FORMAT_SIZE 2048
#define MAX_NODE_MEMORIES 256

enum listing_kind {
    LISTING_SACCT,
    LISTING_SQUEUE_JOBS,
    LISTING_SQUEUE_STEPS,
    NLISTING_KINDS,
};

/* The sizes of memory that Slurm's nodes have, in MiB. Empty where Slurm allocates memory. */
struct node_memories {
    int64_t sizes[MAX_NODE_MEMORIES];
    size_t count;
};

struct listing {
    enum listing_kind kind;
    const struct node_memories *node_memories; /* may be NULL */
    bool has_usage;   /* sacct also tells what steps have used; set it after listing_init() */
    int64_t asked_at; /* seconds since 1970, no later than the program's own "now" */
    char delimiter[TOKEN_SIZE];
    char seal[TOKEN_SIZE];
};

int listing_init(struct listing *listing, enum listing_kind kind, struct error *error);

/* The value of sacct's --format or of squeue's --Format, after the prefix. */
void listing_format(const struct listing *listing, const char *prefix,
                    char format[LISTING_FORMAT_SIZE]);

/* Visit the whole lines of the text, which this changes. Returns the bytes that they take, or -1
 * if the text is not such a listing or visit fails. A line that names no job is passed over. */
ssize_t listing_parse(const struct listing *listing, char *text, size_t size,
                      int (*visit)(const struct facts *facts, void *arg, struct error *error),
                      void *arg, struct error *error);

#endif
