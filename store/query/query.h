/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A question to the database, and the JSON in which it travels. */
#ifndef JOBMETER_QUERY_H
#define JOBMETER_QUERY_H

#include "store/query/row.h"

#define QUERY_MAX_SIZE (4 * 1024 * 1024) /* as JSON */
#define QUERY_MAX_VALUES 200000          /* in one filter */
#define QUERY_MAX_CONDITIONS 100 /* states, or constraints: each is a condition of its own */

enum query_kind {
    QUERY_JOBS,      /* a ROW_JOB for each job, and with steps its ROW_STEPs after it */
    QUERY_JOB_NODES, /* a ROW_JOB_NODE for each job and each of its nodes */
    QUERY_SERIES,    /* a ROW_SERIES for each job and each node that sent one */
    QUERY_LIVE,      /* a ROW_LIVE for each job that is in a node's last report */
    QUERY_NEAREST,   /* the one ROW_JOB whose id is nearest to the first of FILTER_ID */
    QUERY_IDLE,      /* the ROW_IDLEs that touch the window; none unless the viewer is an admin */
    QUERY_NODES,     /* a ROW_NODE for each node; unless the viewer is an admin, one ROW_CLUSTER */
    QUERY_DEVICES,   /* a ROW_DEVICE for each job and each device of its records */
    QUERY_DEFINITIONS, /* a ROW_DEFINITION for each that nodes have sent */
    QUERY_CLUSTER,     /* one ROW_CLUSTER, whose node_gpus are the most that any node has had */
    QUERY_FLEET, /* for an admin, a ROW_CLUSTER with Slurm's nnodes, and the ROW_NODEs of fleet.h */
    QUERY_ACCOUNTS, /* a ROW_ACCOUNT for each with a parent, if the viewer sees all jobs of both */
    NQUERY_KINDS,
};

/* A job must match one value of each filter that has any. */
enum filter {
    FILTER_ID, /* see jobref.h */
    FILTER_UID,
    FILTER_GID,
    FILTER_ACCOUNT,
    FILTER_PARTITION,
    FILTER_QOS,
    FILTER_WCKEY,
    FILTER_CONSTRAINT,
    FILTER_NAME,
    FILTER_STATE, /* in full and in capitals; the job was in it during the window */
    FILTER_CLUSTER,
    FILTER_NODE,      /* one host; selects among the rows of nodes too */
    FILTER_NAME_PART, /* the name holds it, in any letter case */
    FILTER_USER,      /* by the name on record, which this machine need not know */
    FILTER_KEY,       /* as "key" below */
    FILTER_EDGE, /* selects nothing: seconds, in rising order, that no ROW_SUM may reach across */
    NFILTERS,
};

enum limit {
    LIMIT_NNODES,
    LIMIT_CPUS,
    LIMIT_TIMELIMIT,
    NLIMITS,
};

/* All zero selects every job of every time, and no field. */
struct query {
    enum query_kind kind;
    bit_set fields;     /* ask only for what is needed: the cost is by the field */
    bit_set quantities; /* likewise */

    struct values {
        char **items;
        size_t count;
    } filters[NFILTERS];
    struct range {
        int64_t min, max; /* no limit if max is 0 */
    } limits[NLIMITS];
    int64_t start, end; /* sacct's window [start, end) in seconds; an end of 0 is no end */
    int64_t key;        /* only the job whose row has this key */

    /* See query_want_first(). */
    int64_t most;
    char order[NAME_SIZE];
    bool descends;

    /* If set, ROW_SUMs of that version may come first, in place of some rows: see store/rollups.h.
     */
    int64_t rollup_version;
    struct range within; /* if max is set, only the members of that period; it does not travel */

    bool has_id_range; /* so an id that selects nothing is no mistake; for the client alone */
    bool steps;
    bool jobs_of_steps; /* a job whose steps alone are named still has its row */
    bool duplicates;    /* every attempt, not only an id's last */
    bool running;       /* only jobs that have not ended */
    bool measured;      /* the jobs that ran in the window, by their nodes' or Slurm's times */
    bool unmeasured;    /* QUERY_IDLE gives what unmeasured steps held instead, and no sums */
    bool any_order;     /* spares sorting the jobs as sacct does */
    bool whole_hetjob;  /* an id of any component selects them all */
    bool no_hetjob;     /* the leader's id selects only the leader */
};

/* Add a copy of a value to a filter. Fails for a malformed id or number. */
int query_add(struct query *query, enum filter filter, const char *value, struct error *error);

/* Say that only the first jobs by a field or a quantity are wanted. The store may then leave out
 * jobs that have ended and are not among the first "most" of those. Jobs without a value come last,
 * and equal ones in sacct's order. The caller still sorts the rows, since they come as ever. */
void query_want_first(struct query *query, const char *name, bool descends, size_t most);

/* Free the filters' values. */
void query_clear(struct query *query);

/* The caller frees the text. */
char *query_to_json(const struct query *query, struct error *error);

#define QUERY_MAX_NAMES 256 /* of fields, and of quantities */

/* The fields and quantities that a client has named, in its order. A name that this program does
 * not know is -1. */
struct query_columns {
    struct name_list {
        size_t count;
        int indexes[QUERY_MAX_NAMES];
    } fields, quantities;
};

/* Fill a query, which needs query_clear() only after success. An unknown field or quantity is left
 * out. An unknown filter is refused, since the answer would be wrong without it. */
int query_from_json(struct query *query, struct query_columns *columns, const char *text,
                    size_t size, struct error *error);

#endif
