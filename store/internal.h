/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files that write the server's database share. Failures stay in store->sql. */
#ifndef JOBMETER_STORE_INTERNAL_H
#define JOBMETER_STORE_INTERNAL_H

#include "store/allocation.h"
#include "store/details.h"
#include "store/facts.h"
#include "store/short_form.h"
#include "store/sql.h"
#include "store/write.h"

#define HOUR_MS INT64_C(3600000)

#define MARKS_CACHED 64
#define MARKS_HINTS 256

/* The qualities and reasons of a row's amounts. */
struct marks {
    int64_t id;
    bit_set unknown; /* to the server that wrote them */
    struct amount amounts[NQUANTITIES];
};

/* The job that Slurm has listed last. Its steps come next. */
struct listed_job {
    uint32_t job_id;
    int64_t job;          /* its row; SQL_NULL if it was not stored */
    int64_t earlier_size; /* that size's row, if the line was of one; else SQL_NULL */
};

struct store {
    struct sql sql;
    struct marks *marks[MARKS_CACHED]; /* by id */
    int64_t marks_hints[MARKS_HINTS];  /* ids by a hash of their content */
    struct marks no_marks;
    char *put_node_rates; /* statements that name every rate's column */
    char *put_job_rates;
    char *get_nodes;
    int64_t node_count;
    double next_node_count; /* steady seconds */

    struct listed_job last_listed;
    bool sweeping;

    double next_turn[2]; /* steady seconds until which the totals of open and of ended jobs wait */
    bool lags;
    int checkpointed;      /* pages in the write-ahead log at the last checkpoint */
    struct recent *recent; /* NULL outside the server */
    bool knows_job_keys;   /* the table and the function of store/query/job_keys.h */
};

/* columns.c */

/* Add the columns that rates lack. */
void columns_update(struct store *store);

/* devices.c */

/* A record's key is its job, step, node and start. */
#define RECORD_KEY "job = ?1 AND step_id = ?2 AND node = ?3 AND start_ms = ?4"

void devices_write(struct store *store, const struct sql_value *key, const struct record *record);
void devices_move(struct store *store, const struct sql_value *key, int64_t to_job);
void definitions_write(struct store *store, const struct record *record);

/* marks.c */

#define AMOUNT_PARAMETERS "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"

struct amount_values {
    struct sql_value values[NAMOUNT_COLUMNS + 1];
    unsigned char coverage[2 * QUANTITY_NUMBERS];
    unsigned char details[DETAILS_SIZE];
};

/* The parameters for AMOUNT_COLUMNS, all NULL if amounts is. */
void amounts_prepare(struct store *store, const struct amount *amounts, struct amount_values *out);
void amounts_shorten(struct amount_values *amounts); /* for stored_steps and stored_records */
void amounts_round_as_stored(struct amount of[NQUANTITIES]);
void amounts_forget_marks(struct store *store);

/* The column "extras". The caller frees the text, which is NULL if there are none. */
char *extras_to_text(struct store *store, const struct amounts *amounts);

/* attempts.c */

/* A node's clock may be this wrong. Ids take longer to wrap. */
#define MAX_DISTANCE_S 86400

/* A scrontab entry keeps its id for ever, with an attempt for each run. So a search for the job id
 * ?1 at the time ?2 looks only at some attempts, in the order of jobs_by_id: those near, to place
 * something, and those around, to find what was placed when fewer were known. */
#define ATTEMPT_TIME "coalesce(time_submit, time_start)"
#define NINTH_ATTEMPT(where, otherwise)                                                            \
    "coalesce((SELECT " ATTEMPT_TIME " FROM jobs WHERE job_id = ?1 AND " ATTEMPT_TIME where        \
    " LIMIT 1 OFFSET 8), " otherwise ")"
#define FIRST_NEAR NINTH_ATTEMPT(" <= ?2 ORDER BY 1 DESC", "-1e15")
#define LAST_NEAR NINTH_ATTEMPT(" > ?2 ORDER BY 1", "1e15")
#define FIRST_AROUND NINTH_ATTEMPT(" <= ?2 - 86400 ORDER BY 1 DESC", "-1e15")
#define LAST_AROUND NINTH_ATTEMPT(" > ?2 + 86400 ORDER BY 1", "1e15")
#define IS_NEAR " BETWEEN " FIRST_NEAR " AND " LAST_NEAR
#define ATTEMPTS_NEAR "job_id = ?1 AND " ATTEMPT_TIME IS_NEAR
#define ATTEMPTS_AROUND "job_id = ?1 AND " ATTEMPT_TIME " BETWEEN " FIRST_AROUND " AND " LAST_AROUND
_Static_assert(MAX_DISTANCE_S == 86400, "as in the SQL above");

/* Where and when something began. A series has the step SQL_NULL. */
struct record_key {
    uint32_t job_id;
    uint32_t uid;
    int64_t step_id;
    int64_t node;
    int64_t start_ms;
    int64_t steady_ms; /* the same by the node's steady clock, or 0; no part of the key */
};

/* The row of jobs that it belongs to, which is made if need be. */
int64_t attempt_of(struct store *store, const struct record_key *key);

/* A row that only nodes have told of and that these facts describe, or SQL_NULL. */
int64_t attempt_to_adopt(struct store *store, const struct facts *facts);

/* After news of a job id's attempts: move records to the right ones, and number them. */
void attempts_regroup(struct store *store, const struct facts *facts);

/* After a new record was put in that row: a misplaced rival may have kept it from its own. */
void attempts_settle(struct store *store, const struct record_key *seen, int64_t job);

/* facts.c */

#define FACT_COLUMN(column, type) ", " #column
#define FACT_PARAMETER(column, type) ", ?"
#define FACT_VALUE(column, type) VALUE_##type(facts->column),
#define VALUE_NUMBER(number) INT(number)
#define VALUE_TEXT(text) TEXT(unless_empty(text))

static inline const char *unless_empty(const char *text)
{
    return text && text[0] ? text : NULL;
}

static inline int64_t start_or_submission(const struct facts *facts)
{
    return facts->time_start != FACT_UNKNOWN ? facts->time_start : facts->time_submit;
}

/* The row of the attempt that was submitted then, or SQL_NULL. */
int64_t facts_find_job(struct store *store, uint32_t job_id, int64_t time_submit);

/* Both return the row. The first makes one only if no row has or fits the facts. */
int64_t facts_write_job(struct store *store, const struct facts *facts, bool *changed);
int64_t facts_insert_job(struct store *store, const struct facts *facts);

/* forget_users.c, forget_nodes.c */

/* Whether a job that the user began then, in seconds since 1970, is not to be stored. */
bool user_is_forgotten(struct store *store, int64_t uid, int64_t time);

bool job_has_forgotten_node(struct store *store, const struct facts *facts);

/* idle.c */

void idle_put_record(struct store *store, const struct record *record);

/* Whether the stored idle line may have a gap where the record lies. */
bool idle_overlaps_gap(struct store *store, const struct record *record);

/* step_facts.c */

void facts_put_step(struct store *store, const struct facts *facts);

/* resizes.c */

/* Store sacct's row for an earlier size of a job. Returns it, and sets the job's last row. */
int64_t resizes_put_earlier_size(struct store *store, const struct facts *facts, int64_t *last,
                                 bool *changed);

/* Before squeue's facts replace those in the row. */
void resizes_note_change(struct store *store, int64_t job, const struct facts *facts);

/* Make the grant of a job's last row that of the whole job. */
void resizes_add_to_grant(struct store *store, int64_t job, uint32_t job_id, struct grant *grant);

/* write.c */

/* What the database has under the key of a step's record, or of a series. */
struct stored_record {
    int64_t job; /* SQL_NULL if it has nothing */
    int64_t revision;
    int64_t state;
};

struct stored_record record_find(struct store *store, const struct record *record);
struct stored_record series_find_stored(struct store *store, const struct packed_series *series);

/* Move a step's record, or a series, between rows of jobs. */
void record_key_move(struct store *store, const struct record_key *key, int64_t from, int64_t to);

/* nodes.c */

int64_t node_id(struct store *store, const char *name);

/* The parts of store_put_report(). */
void node_put_rates(struct store *store, const char *name, const struct node_report *report,
                    int64_t seen_ms, bool with_jobs);
int64_t node_hardware(struct store *store, const char *name);
void node_put_calibration(struct store *store, int64_t hardware, const char *json);

/* stale.c */

#define WHOLE_JOB (INT64_C(1) << 32) /* in place of a step */

enum priority {
    PRIORITY_WAITING,
    PRIORITY_USUAL,   /* with this commit, unless it is large */
    PRIORITY_AT_ONCE, /* Slurm has news, beside which old totals would mislead */
};

/* Note that a step's totals, and so its job's, have changed. For a whole job, at once means each of
 * its steps too. */
void stale_mark(struct store *store, int64_t job, int64_t step_id, enum priority priority);

/* Bring up to date those whose turn it is, or all. Returns whether any are left. */
bool stale_update(struct store *store, bool all);

/* totals/ */

/* A job's totals, and those of every step or else of the stale ones. */
void totals_update_job(struct store *store, int64_t job, bool every_step);
void totals_update_step(struct store *store, int64_t job, int64_t step_id);

#endif
