/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/upkeep.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "store/internal.h"
#include "store/nodes.h"

#define BACKUP_PAGES 2048
#define PRUNE_ROWS 1000

/* An open read transaction holds one state. Without it, each write would restart the copy. */
static void begin_reading(struct store *store)
{
    sql_script(&store->sql, "BEGIN; SELECT count(*) FROM meta");
}

static void copy_pages(struct store *store, struct sql *copy, upkeep_progress *progress)
{
    sqlite3_backup *backup = sqlite3_backup_init(copy->db, "main", store->sql.db, "main");
    int result = backup ? SQLITE_OK : sqlite3_errcode(copy->db);

    while (result == SQLITE_OK) {
        size_t total;

        result = sqlite3_backup_step(backup, BACKUP_PAGES);
        total = (size_t)sqlite3_backup_pagecount(backup);
        if (!progress("pages copied", total - (size_t)sqlite3_backup_remaining(backup), total))
            result = SQLITE_INTERRUPT;
    }
    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE)
        sql_fail(copy, result & 0xff, sqlite3_errstr(result));
}

static int write_copy(struct store *store, const char *path, upkeep_progress *progress,
                      struct error *error)
{
    struct sql copy;
    int rc;

    begin_reading(store);
    sql_open(&copy, path, SQLITE_OPEN_READWRITE);
    sql_script(&copy, "PRAGMA journal_mode = OFF");
    if (!copy.failure && !store->sql.failure)
        copy_pages(store, &copy, progress);
    /* The copy is one file, which can be read from any file system. */
    sql_script(&copy, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE");
    rc = sql_status(&store->sql, error) < 0 ? -1 : sql_status(&copy, error);
    sql_close(&copy);
    store_rollback(store);
    return rc;
}

int store_backup(struct store *store, const char *path, upkeep_progress *progress,
                 struct error *error)
{
    char *draft;
    int fd, rc;

    if (access(path, F_OK) == 0)
        return fail(error, "%s exists; remove it, or give the backup another name", path);
    if (asprintf(&draft, "%s.XXXXXX", path) < 0)
        return fail(error, "out of memory");
    if ((fd = mkostemp(draft, O_CLOEXEC)) < 0) {
        free(draft);
        return fail(error, "cannot create %s: %s", path, strerror(errno));
    }
    rc = write_copy(store, draft, progress, error);
    if (rc == 0 && (fsync(fd) < 0 || rename(draft, path) < 0))
        rc = fail(error, "cannot write %s: %s", path, strerror(errno));
    if (rc < 0)
        unlink(draft);
    close(fd);
    free(draft);
    return rc;
}

#define SETTLED " AND id NOT IN (SELECT job FROM stale)"

/* A job's total j against its records' sum r. Each record may be rounded by that much. A total
 * that is withheld, because a lost step leaves it no meaning, differs from no sum. */
#define OR_DIFFERS(name, rounding)                                                                 \
    " OR abs(r." name " - coalesce(j." name ", (SELECT r." name " FROM marks WHERE id = j.marks"   \
    " AND json_extract(json, '$." name ".quality') = 'unavailable'), 0))"                          \
    " > 1e-9 * r." name " + r.count * " rounding

/* A job's energy is the sum of its domains, and each record has rounded those. */
#define OR_ANY_TOTAL_DIFFERS                                                                       \
    OR_DIFFERS("cpu_time", "0")                                                                    \
    OR_DIFFERS("flops", "0") OR_DIFFERS("mem_bytes", "0") OR_DIFFERS("energy", "1e-5")

static const struct {
    const char *fault;
    const char *count;
} rules[] = {
    {"steps belong to no job", "SELECT count(*) FROM steps WHERE job NOT IN (SELECT id FROM jobs)"},
    {"records belong to no step or no node",
     "SELECT count(*) FROM stored_records r WHERE node NOT IN (SELECT id FROM nodes)"
     " OR NOT EXISTS (SELECT 1 FROM steps s WHERE s.job = r.job AND s.step_id = r.step_id)"},
    {"devices belong to no record",
     "SELECT count(*) FROM devices WHERE (job, step_id, node, start_ms) NOT IN"
     " (SELECT job, step_id, node, start_ms FROM stored_records)"},
    {"time series belong to no job",
     "SELECT count(*) FROM series WHERE job NOT IN (SELECT id FROM jobs)"},
    {"jobs are stored twice", "SELECT count(*) FROM (SELECT 1 FROM jobs WHERE source > 0"
                              " AND job_id > 0 GROUP BY job_id, time_submit HAVING count(*) > 1)"},
    {"jobs or steps have lost their qualities",
     "SELECT count(*) FROM (SELECT marks FROM jobs UNION ALL SELECT marks FROM steps)"
     " WHERE marks IS NOT NULL AND marks NOT IN (SELECT id FROM marks)"},
    {"jobs have a total that is not the sum of their records",
     "SELECT count(*) FROM jobs j WHERE EXISTS (SELECT 1 FROM (SELECT total(cpu_time) AS cpu_time,"
     " total(flops) AS flops, total(mem_bytes) AS mem_bytes, total(energy) AS energy,"
     " count(*) AS count FROM records WHERE job = j.id) AS r"
     " WHERE false" OR_ANY_TOTAL_DIFFERS ")" SETTLED
     " AND (nodes_reported > 0 OR id NOT IN (SELECT job FROM imported_jobs))"},
};

#define NRULES (sizeof rules / sizeof *rules)

static void note_faults(int64_t count, const char *fault, void (*report)(const char *fault),
                        struct inventory *inventory)
{
    char line[160];

    if (count <= 0)
        return;
    snprintf(line, sizeof line, "%" PRId64 " %s", count, fault);
    report(line);
    inventory->faults += count;
}

static int64_t count_unreadable_series(struct sql *sql)
{
    sqlite3_stmt *row = sql_query(sql, "SELECT packed FROM series", NULL);
    int64_t count = 0;

    while (sql_next(sql, row)) {
        const unsigned char *packed = sqlite3_column_blob(row, 0);
        struct series series = {0};

        count += series_unpack(&series,
                               (struct bytes){packed, (size_t)sqlite3_column_bytes(row, 0)}) < 0;
        series_release(&series);
    }
    return count;
}

static void take_inventory(struct sql *sql, struct inventory *inventory)
{
    int64_t page = sql_number(sql, "PRAGMA page_size", NULL);

    inventory->jobs = sql_number(sql, "SELECT count(*) FROM jobs", NULL);
    inventory->steps = sql_number(sql, "SELECT count(*) FROM steps", NULL);
    inventory->records = sql_number(sql, "SELECT count(*) FROM stored_records", NULL);
    inventory->series = sql_number(sql, "SELECT count(*) FROM series", NULL);
    inventory->nodes = sql_number(sql, "SELECT count(*) FROM nodes", NULL);
    inventory->rejected = sql_number(sql, "SELECT count(*) FROM rejected", NULL);
    inventory->bytes = sql_number(sql, "PRAGMA page_count", NULL);
    inventory->free_bytes = sql_number(sql, "PRAGMA freelist_count", NULL);
    if (!sql->failure) {
        inventory->bytes *= page;
        inventory->free_bytes *= page;
    }
}

int store_check(struct store *store, void (*report)(const char *fault), upkeep_progress *progress,
                struct inventory *inventory, struct error *error)
{
    struct sql *sql = &store->sql;
    sqlite3_stmt *row;
    int rc;

    *inventory = (struct inventory){0};
    begin_reading(store);
    row = sql_query(sql, "PRAGMA integrity_check(10)", NULL);
    while (sql_next(sql, row) && strcmp(sql_text(row, 0), "ok") != 0) {
        report(sql_text(row, 0));
        inventory->faults++;
    }
    for (size_t i = 0; i < NRULES; i++) {
        progress("checks done", i + 1, NRULES + 2);
        note_faults(sql_number(sql, rules[i].count, NULL), rules[i].fault, report, inventory);
    }
    note_faults(count_unreadable_series(sql), "time series cannot be read", report, inventory);
    take_inventory(sql, inventory);
    rc = sql_status(sql, error);
    store_rollback(store);
    return rc;
}

#define OLD_SERIES                                                                                 \
    " FROM series WHERE rowid > ?1 AND rowid <= ?2"                                                \
    " AND (SELECT time_end FROM jobs WHERE id = job) < ?3"

struct node_pruning {
    struct store *store;
    struct pruning *pruning;
    int64_t now_ms;
};

/* The file may have a report that is hours older than the one in the server's memory, so this goes
 * by the node's state and not by its row. */
static void prune_node(const struct node_state *node, void *arg)
{
    const struct node_pruning *of = arg;

    if (node->is_up || node->is_awaited ||
        (double)of->now_ms / 1000 - node->age >= (double)of->pruning->before)
        return;
    of->pruning->nodes++;
    if (of->pruning->only_count)
        return;
    const struct sql_value *id = VALUES(INT(node_id(of->store, node->name)));

    sql_do(&of->store->sql, "DELETE FROM live WHERE node = ?", id);
    sql_do(&of->store->sql, "UPDATE nodes SET hardware = NULL, seen_ms = NULL WHERE id = ?", id);
}

static void prune_nodes(struct store *store, struct pruning *pruning)
{
    struct node_pruning of = {store, pruning, epoch_ms()};

    store_each_node(store, of.now_ms, prune_node, &of, NULL);
}

int store_prune_step(struct store *store, struct pruning *pruning, struct error *error)
{
    struct sql *sql = &store->sql;
    int64_t end = sql_number(sql,
                             "SELECT coalesce(max(id), ?1) FROM (SELECT rowid AS id FROM series"
                             " WHERE rowid > ?1 ORDER BY rowid LIMIT ?2)",
                             VALUES(INT(pruning->after), INT(PRUNE_ROWS)));
    const struct sql_value *range = VALUES(INT(pruning->after), INT(end), INT(pruning->before));
    sqlite3_stmt *row = sql_query(sql, "SELECT count(*), sum(length(packed))" OLD_SERIES, range);

    while (sql_next(sql, row)) {
        pruning->series += sqlite3_column_int64(row, 0);
        pruning->bytes += sqlite3_column_int64(row, 1);
    }
    if (!pruning->only_count)
        sql_do(sql, "DELETE" OLD_SERIES, range);
    pruning->after = end;
    pruning->last = sql_number(sql, "SELECT coalesce(max(rowid), 0) FROM series", NULL);
    if ((pruning->is_done = pruning->after >= pruning->last))
        prune_nodes(store, pruning);
    return sql_status(sql, error);
}
