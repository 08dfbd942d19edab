/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A connection to the server's database, whose tables are in store/schema/server-*.sql. */
#ifndef JOBMETER_STORE_H
#define JOBMETER_STORE_H

#include <sqlite3.h>
#include <stdint.h>

#include "common/amounts.h"

/* Whoever writes holds a lock, by flock(), on the file whose name is the database's and this.
 * Before release 3.51.3, SQLite can corrupt a database that two connections write. */
#define STORE_LOCK_ENDING ".lock"

/* For one thread at a time. */
struct store;

enum store_mode {
    STORE_READ,
    STORE_WRITE,  /* the database must exist */
    STORE_CREATE, /* create or migrate it as needed */
};

/* Who told a job's or a step's facts. The numbers are stored. */
enum fact_source {
    SOURCE_NODES,
    SOURCE_SQUEUE,
    SOURCE_SACCT,
};

/* Conditions on a row of jobs. Slurm gives a start to some jobs that were cancelled while they
 * waited. sacct has listed all of a job's steps if the server was asking all the time. */
#define HAD_NODES                                                                                  \
    "time_start IS NOT NULL AND state != 'PENDING' AND coalesce(nodelist != 'None assigned',"      \
    " source = 0)"
#define HAS_ALL_STEPS                                                                              \
    "source = 2 AND time_start >= (SELECT value FROM meta WHERE key = 'steps_listed_since')"

/* Why a row of the idle line has no values. */
#define IDLE_GAP_REASON "a node's agent was not running, or has not reported"

/* Refuses a file that is not jobmeter's, a later release's schema and a network file system.
 * Unless the mode is STORE_CREATE, an earlier release's database stays as it is, and what it lacks
 * reads as empty. */
struct store *store_open(const char *path, enum store_mode mode, struct error *error);
void store_close(struct store *store);

/* Have a statement that runs call is_to_end after every so many of SQLite's instructions, and fail
 * if that says so. NULL stops it. */
void store_watch(struct store *store, int steps, int (*is_to_end)(void *arg), void *arg);

/* The size of a database's write-ahead log, or -1 if it has none. */
int64_t store_log_bytes(const char *path);

/* Write the log back, and empty it. Fails at once if a reader still needs it. */
int store_empty_log(struct store *store);

sqlite3 *store_db(struct store *store);

/* The quantities with a permanent number below this have a column each, which is NULL when the
 * value is unavailable. The others share the column "details". */
#define COLUMN_QUANTITIES 18

static inline bool quantity_has_column(enum quantity quantity)
{
    return quantities[quantity].number < COLUMN_QUANTITIES;
}

/* The columns that hold a row's amounts in jobs, steps, records and idle. Those of single
 * quantities are in the order of the table of quantities. */
#define VALUE_COLUMNS                                                                              \
    "details, cpu_time, memory_peak, instructions, cycles, flops, flops_dp, flops_sp,"             \
    " flops_scalar, mem_bytes, mem_read_bytes, mem_write_bytes, mem_others_bytes, energy,"         \
    " energy_package, energy_dram, energy_gpu, core_time, agent_time"
#define AMOUNT_COLUMNS "marks, coverage, " VALUE_COLUMNS
#define NAMOUNT_COLUMNS (3 + COLUMN_QUANTITIES)

/* Whether the database has a column for the quantity's rate. One that an earlier release wrote may
 * not. */
bool store_has_rate(struct store *store, enum quantity quantity);

/* Read a set of amounts from a row that has marks, coverage, details and the set's own columns from
 * that column on. Marks that are NULL make them unavailable: no node has reported. extras is the
 * row's column of that name, where a server that did not yet know a quantity has kept it. */
void store_read_quantities(struct store *store, sqlite3_stmt *row, int column, bit_set set,
                           const char *extras, struct amount of[NQUANTITIES]);

/* The same for all of AMOUNT_COLUMNS, and the extras. */
void store_read_amounts(struct store *store, sqlite3_stmt *row, int column, const char *extras,
                        struct amounts *amounts);

/* Where a rate's quality lies in the column "qualities" of the table "live". */
int store_rate_shift(enum quantity quantity);

#endif
