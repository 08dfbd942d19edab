/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of store/recent/ share, with each other and with the rest of the store. */
#ifndef JOBMETER_RECENT_INTERNAL_H
#define JOBMETER_RECENT_INTERNAL_H

#include <pthread.h>
#include <sys/queue.h>

#include "store/internal.h"
#include "store/recent/recent.h"

/* What a killed server had counted is ahead of the database until each running record has come
 * again, which is within this time. */
#define CATCH_UP_SECONDS 900

/* How often all items are looked at, for those that are new or whose node has fallen silent. */
#define SWEEP_SECONDS 5

enum item_kind {
    ITEM_RECORD,
    ITEM_IDLE,
    ITEM_SERIES,
};

/* The latest revision of a record or a series that is not final. */
struct item {
    LIST_ENTRY(item) on_node, of_owner;
    struct recent_node *node;
    struct owner *owner;

    /* With the node, its key. */
    enum item_kind kind;
    uint32_t job_id;
    uint32_t step_id;
    int64_t start_ms;

    uint32_t revision;
    double heard;        /* steady seconds */
    bool is_unwritten;   /* the database has an earlier revision */
    bool is_new;         /* it has none, and so the item is its node's for now */
    bool is_ending;      /* its final revision has come */
    uint64_t written_in; /* which transaction */
    struct usage_counters counted;
    size_t size;
    unsigned char packed[]; /* item.c lays it out */
};

/* The totals that a job or a step would have if what is held were written. */
struct preview {
    int64_t step_id; /* or WHOLE_JOB */
    int64_t start_ms, end_ms;
    double elapsed;
    double cpu_seconds, core_seconds, smt_seconds;
    char *extras;
    struct amount amounts[NQUANTITIES];
};

/* Whose items are written together: a job's, or a node's idle records and its report. */
struct owner {
    int64_t key;              /* the row in jobs, or minus that in nodes */
    struct recent_node *node; /* NULL for a job */
    LIST_HEAD(, item) items;
    size_t nitems;
    double heard;

    TAILQ_ENTRY(owner) changed, due, outdated;
    bool is_changed, is_due, is_outdated;

    /* Of a job. */
    uint32_t job_id;
    bool has_ended;
    struct share *share; /* NULL until Slurm has told where it runs */
    char user[NAME_SIZE];
    struct usage_counters counters;
    struct preview *previews; /* in the order of step_id */
    size_t npreviews;
    double next_preview; /* steady seconds */
    bool was_slow;
};

struct recent_node {
    char name[NAME_SIZE]; /* first, for the tree */
    struct recent_node *next;
    LIST_HEAD(, item) items;
    double heard;
    struct usage_counters counters;

    bool has_report;
    struct node_report report; /* without its calibration and its list of jobs */
    struct buffer jobs;        /* as reports.c packs them */
    int64_t seen_ms;
    char *calibration; /* that is yet to be written, or NULL */
    int64_t calibrated_hardware;
    int64_t meters_changed_ms; /* since when its reports have had just these meters */
    uint64_t meters;
    bool is_unwritten;
    uint64_t written_in;
};

/* An account's share of a partition. */
struct share {
    const char *account, *partition;
    struct share *next;
    struct usage_counters counters;
    char texts[];
};

/* Something that the open transaction has taken in, and that counts once it has committed. */
struct arrival {
    STAILQ_ENTRY(arrival) next;
    int64_t owner_key;
    struct recent_node *node;
    struct item *item;            /* NULL for a report */
    bool stays;                   /* further revisions will follow */
    struct usage_counters stored; /* of the revision that the database had */
    bool stored_may_lag;          /* behind what a server that was killed had counted */
};

TAILQ_HEAD(owner_queue, owner);

struct recent {
    pthread_mutex_t lock;
    struct store *writer;

    /* Trees of tsearch(). Nodes and shares are also in lists. Nodes are never removed. */
    void *owners, *node_tree, *share_tree;
    struct recent_node *nodes;
    struct share *shares;
    size_t nnodes;
    size_t bytes; /* of items and previews */
    struct usage_counters counters;

    uint64_t transaction;
    STAILQ_HEAD(, arrival) arrivals;
    struct owner_queue changed;  /* in the database, by the open transaction */
    struct owner_queue due;      /* to be written */
    struct owner_queue outdated; /* whose previews are */
    bool is_previewing;

    double began, next_sweep, last_round; /* steady seconds */
    int64_t began_ms;
    int64_t round_ms;         /* when the round of writing that is under way began; else 0 */
    int64_t earlier_round_ms; /* the last that an earlier server completed; or SQL_NULL */

    /* The key "holds_totals" of meta tells the next server that this one was killed. */
    bool follows_kill;
    bool has_marked;
    uint64_t marked_in;
};

/* recent.c */

struct recent_node *recent_find_node(const struct recent *recent, const char *name);
struct owner *recent_find_owner(const struct recent *recent, int64_t key);

/* These may fail for want of memory. The first takes the lock, and the second needs it. */
struct recent_node *recent_add_node(struct recent *recent, const char *name);
struct owner *recent_add_owner(struct recent *recent, int64_t key);

/* Both need the lock. */
void recent_attach_item(struct recent *recent, struct item *item, struct owner *owner);
void recent_drop_item(struct recent *recent, struct item *item);

/* For store.c and stale.c. Each does nothing unless the store is the writer of a struct recent.
 * recent_committed() returns whether work is left for a later commit. */
void recent_note_change(struct store *store, int64_t owner_key);
void recent_before_commit(struct store *store);
bool recent_committed(struct store *store);
void recent_rolled_back(struct store *store);

/* Write and drop what is held for a node, before it gets that name in the database. */
void recent_forget_node(struct store *store, const char *name, const char *alias);

/* arrivals.c */

bool job_is_open(struct store *store, int64_t job);

/* Take in, or forget, all that the transaction brought. */
void arrivals_apply(struct recent *recent);
void arrivals_discard(struct recent *recent);

/* item.c */

/* The caller frees it. Without keeps, it has only its key, its revision and its counts. */
struct item *item_of_record(struct recent_node *node, const struct record *record, bool keeps);
struct item *item_of_series(struct recent_node *node, const struct packed_series *series,
                            bool keeps);

/* The caller releases record->devices. */
void item_get_record(const struct item *item, struct record *record);

/* It points into the item. */
struct packed_series item_get_series(const struct item *item);

/* The node's item with that key, or NULL. */
struct item *item_find(const struct item *like);
void item_write(struct store *store, const struct item *item);

/* reports.c */

void report_take(struct store *store, struct recent_node *node, const struct batch *batch,
                 int64_t seen_ms, bool must_write);
void report_write(struct store *store, struct recent_node *node);

/* counters.c */

struct usage_counters counters_none(void);
struct usage_counters counters_of(const struct amount of[NQUANTITIES]);

/* Count what has grown from before to now, and make now the greater of the two. Needs the lock. */
void counters_grow(struct recent *recent, struct recent_node *node, struct owner *owner,
                   const struct usage_counters *before, struct usage_counters *now);

/* Book what the job has used, and will use, to its account and partition. Needs the lock. */
void counters_book(struct recent *recent, struct owner *job, const char *account,
                   const char *partition);
void counters_destroy(struct recent *recent);

/* Book the counters of such accounts to ROW_FORGOTTEN. For the writer; it takes the lock. */
void counters_forget_accounts(struct store *store,
                              bool (*is_forgotten)(struct store *store, const char *account));

/* preview.c */

/* Renew those that are outdated and whose turn it is. Outside a transaction. */
void previews_renew(struct recent *recent);

/* Needs the lock. */
void previews_drop(struct recent *recent, struct owner *job);

#endif
