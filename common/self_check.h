/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The result of a node's self-check, in which the agent holds the counters against known work. The
 * agent keeps it in its state folder, where doctor reads it, and the server keeps a copy. */
#ifndef JOBMETER_SELF_CHECK_H
#define JOBMETER_SELF_CHECK_H

#include <stdint.h>

#include "common/amount.h"

#define SELF_CHECK_FILE "self-check.json"
#define SELF_CHECK_MAX_BYTES 8192 /* of JSON */

/* What is checked. Sets of subjects have a bit for each. */
enum subject {
    SUBJECT_INSTRUCTIONS,
    SUBJECT_FLOPS,
    SUBJECT_FLOPS_DP,
    SUBJECT_FLOPS_SP,
    SUBJECT_FLOPS_SCALAR,
    SUBJECT_MEM,
    SUBJECT_MEM_READ,
    SUBJECT_MEM_WRITE,
    SUBJECT_CORE_READS, /* the cores' own events, by which traffic is split */
    SUBJECT_CORE_WRITES,
    NSUBJECTS,
};

/* libcounters' name for it. */
const char *subject_name(enum subject subject);

enum self_check_result {
    SELF_CHECK_WAITING,
    SELF_CHECK_STARTED,
    SELF_CHECK_CRASHED, /* it was started and never ended, so it is not tried again */
    SELF_CHECK_PASSED,
    SELF_CHECK_FAILED,
    SELF_CHECK_INCONCLUSIVE, /* nothing failed, but something could not be judged */
    SELF_CHECK_EMPTY,        /* the node counts nothing that can be checked */
    SELF_CHECK_OFF,
};

/* Plain data, in which all zero has not run. */
struct self_check {
    char fingerprint[24]; /* libcounters', of the node that this holds for */
    enum self_check_result result;
    int64_t time_ms;
    unsigned tries;
    unsigned passed;
    unsigned failed;
    char failures[NSUBJECTS][80]; /* what was counted */
    char problem[REASON_SIZE];    /* why the last try left something open; or empty */
};

/* The failed subject for which a quantity must be withheld, or -1. check may be NULL. */
int self_check_withholds(const struct self_check *check, const char *quantity);

/* Those of the set that have not passed and are not withheld. */
unsigned self_check_open(const struct self_check *check, unsigned set);

json_t *self_check_to_json(const struct self_check *check);

/* These leave *check all zero and give -1 if there is no such result. */
int self_check_from_json(struct self_check *check, const json_t *json);
int self_check_load(struct self_check *check, const char *state_dir);

/* Returns once it is on the disk. Sets errno. */
int self_check_save(const struct self_check *check, const char *state_dir);

#endif
