/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening the server's database, and its transactions. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "store/recent/internal.h"

#define CHECKPOINT_PAGES 4096

extern const char *const store_schema_files[][2];

static const struct sql_schema schema = {"server", 0x4a4d5356, store_schema_files};

static const struct {
    uint32_t magic;
    const char *name;
} network_file_systems[] = {
    {0x00006969, "NFS"},    {0x0000517b, "SMB"},  {0xff534d42, "SMB"},    {0xfe534d42, "SMB"},
    {0x0bd00bd0, "Lustre"}, {0x47504653, "GPFS"}, {0x19830326, "BeeGFS"}, {0x00c36400, "CephFS"},
    {0xaad7aaea, "PanFS"},  {0x5346414f, "AFS"},  {0x18031977, "WekaFS"},
};

static const char *network_file_system(const char *path)
{
    char *folder = strdup(path);
    struct statfs status;
    bool known = statfs(path, &status) == 0 || (folder && statfs(dirname(folder), &status) == 0);

    free(folder);
    for (size_t i = 0; known && i < sizeof network_file_systems / sizeof *network_file_systems; i++)
        if (network_file_systems[i].magic == (uint32_t)status.f_type)
            return network_file_systems[i].name;
    return NULL;
}

int64_t store_log_bytes(const char *path)
{
    char log[PATH_MAX];
    struct stat status;

    snprintf(log, sizeof log, "%s-wal", path);
    return stat(log, &status) == 0 ? status.st_size : -1;
}

int store_empty_log(struct store *store)
{
    int result;

    sqlite3_busy_timeout(store->sql.db, 0);
    result = sqlite3_wal_checkpoint_v2(store->sql.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->sql.db, SQL_BUSY_TIMEOUT_MS);
    return result == SQLITE_OK ? 0 : -1;
}

/* SQLite's own rule tries again at every commit while a reader is in the way, and each try sorts
 * the whole log's index. */
static int checkpoint_if_due(void *arg, sqlite3 *db, const char *name, int pages)
{
    struct store *store = arg;

    if (pages < store->checkpointed)
        store->checkpointed = 0;
    if (pages - store->checkpointed >= CHECKPOINT_PAGES) {
        store->checkpointed = pages;
        sqlite3_wal_checkpoint(db, name);
    }
    return SQLITE_OK;
}

struct store *store_open(const char *path, enum store_mode mode, struct error *error)
{
    static const int flags[] = {
        [STORE_READ] = SQLITE_OPEN_READONLY,
        [STORE_WRITE] = SQLITE_OPEN_READWRITE,
        [STORE_CREATE] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
    };
    const char *remote = strcmp(path, SQL_IN_MEMORY) == 0 ? NULL : network_file_system(path);
    struct store *store;

    /* A backup has no write-ahead log, and can be read anywhere. */
    if (remote && (mode != STORE_READ || store_log_bytes(path) >= 0)) {
        fail(error,
             "database %s is on %s, where SQLite's write-ahead log corrupts it; "
             "keep it on a local disk",
             path, remote);
        return NULL;
    }
    if (!(store = calloc(1, sizeof *store))) {
        fail(error, "database %s: out of memory", path);
        return NULL;
    }
    if (sql_open(&store->sql, path, flags[mode]) == 0)
        sql_check_schema(&store->sql, &schema, mode == STORE_CREATE);
    if (mode == STORE_CREATE)
        columns_update(store);
    if (mode == STORE_CREATE)
        sql_script(&store->sql, "PRAGMA journal_mode = WAL; PRAGMA cache_size = -16384;"
                                "PRAGMA temp_store = MEMORY;"
                                "PRAGMA journal_size_limit = 33554432");
    if (mode == STORE_CREATE && !store->sql.failure)
        sqlite3_wal_hook(store->sql.db, checkpoint_if_due, store);
    /* A full check takes minutes; this finds a file that is of no use at all. */
    if (mode == STORE_CREATE)
        sql_script(&store->sql, "SELECT max(id) FROM jobs; SELECT count(*) FROM meta");
    if (mode != STORE_READ)
        sql_script(&store->sql, "PRAGMA synchronous = FULL");
    if (sql_status(&store->sql, error) < 0) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    amounts_forget_marks(store);
    sql_close(&store->sql);
    sqlite3_free(store->put_node_rates);
    sqlite3_free(store->put_job_rates);
    sqlite3_free(store->get_nodes);
    free(store);
}

void store_watch(struct store *store, int steps, int (*is_to_end)(void *arg), void *arg)
{
    sqlite3_progress_handler(store->sql.db, steps, is_to_end, arg);
}

sqlite3 *store_db(struct store *store)
{
    return store->sql.db;
}

int store_begin(struct store *store, struct error *error)
{
    sql_do(&store->sql, "BEGIN IMMEDIATE", NULL);
    return sql_status(&store->sql, error);
}

void store_rollback(struct store *store)
{
    sql_rollback(&store->sql);
    amounts_forget_marks(store);
    store->last_listed.job_id = 0;
    store->sweeping = false;
    recent_rolled_back(store);
}

static int commit(struct store *store, bool all_totals, struct error *error)
{
    recent_before_commit(store);
    store->lags = stale_update(store, all_totals);
    sql_do(&store->sql, "COMMIT", NULL);
    if (sql_status(&store->sql, error) < 0)
        return -1;
    store->lags |= recent_committed(store);
    return 0;
}

int store_commit(struct store *store, struct error *error)
{
    return commit(store, false, error);
}

int store_commit_all(struct store *store, struct error *error)
{
    return commit(store, true, error);
}

bool store_lags(const struct store *store)
{
    return store->lags;
}
