/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Forgetting removes names, and no number. It goes through all jobs in short steps, and then writes
 * the file anew. forget_users.c and forget_nodes.c say what each kind loses. What must stay true:
 *
 * - No total is worked out anew, so none changes.
 * - The row that leads from a name to the rest goes last, so work that was stopped can go on.
 * - What Slurm and the nodes tell again brings nothing back.
 * - Every table that can hold a user's or a node's name is dealt with. t/server/forget.bats fails
 *   for a table that it does not know. */
#include "store/forget.h"

#include <sys/param.h>

#include "common/hostlist.h"
#include "store/forget_internal.h"

#define JOBS_PER_STEP 2000

struct choice {
    struct store *store;
    const struct forgettable *kind;
    struct error *refusal;
};

static int add_name(const char *name, void *arg)
{
    const struct choice *choice = arg;
    struct sql *sql = &choice->store->sql;

    if (sql_do(sql, choice->kind->add_to_leaving, VALUES(TEXT(name))) > 0 ||
        sql_number(sql, "SELECT 1 FROM meta WHERE key = 'needs_rewrite'", NULL) == 1)
        return 0;
    fail(choice->refusal, "no %s \"%.64s\" is on record; 'jobmeter summary --by %s' lists them",
         choice->kind->noun, name, choice->kind->noun);
    return 1;
}

static int list_leaving(struct choice *choice, const char *names)
{
    int rc;

    if (!sql_has_column(&choice->store->sql, "forgotten_users", NULL))
        return fail(choice->refusal, "an earlier release wrote the database; start jobmeter-server "
                                     "on it once, which upgrades it");
    sql_script(&choice->store->sql,
               "CREATE TEMP TABLE IF NOT EXISTS leaving (id INTEGER PRIMARY KEY, name TEXT);"
               "DELETE FROM temp.leaving");
    if ((rc = hostlist_each(names, add_name, choice)) < 0)
        fail(choice->refusal, "\"%.64s\" is not a list of %ss", names, choice->kind->noun);
    return rc == 0 ? 0 : -1;
}

int store_forget_step(struct store *store, struct forgetting *forgetting, struct error *error)
{
    const struct forgettable *kind =
        forgetting->is_of_nodes ? &forgettable_nodes : &forgettable_users;
    struct sql *sql = &store->sql;
    bool only_count = forgetting->only_count;
    int64_t from = forgetting->after;

    if (list_leaving(&(struct choice){store, kind, error}, forgetting->names) < 0 ||
        (from == 0 && kind->begin(store, only_count, error) < 0))
        return sql_status(sql, error);
    if (!only_count)
        stale_update(store, true);
    forgetting->last = sql_number(sql, "SELECT coalesce(max(id), 0) FROM jobs", NULL);
    forgetting->after = MIN(forgetting->last, from + JOBS_PER_STEP);
    forgetting->jobs +=
        kind->change_jobs(store, VALUES(INT(from), INT(forgetting->after)), only_count);
    forgetting->is_done = forgetting->after == forgetting->last;
    if (forgetting->is_done && !only_count) {
        kind->finish(store);
        sql_script(sql, "DELETE FROM rollups; DELETE FROM temp.leaving;"
                        "REPLACE INTO meta VALUES ('needs_rewrite', 1)");
    }
    return sql_status(sql, error) < 0 ? -1 : 1;
}

/* The copy must go to a file, not to memory. Changing that drops the temporary tables, among them
 * that of a sweep which is under way. */
int store_rewrite(struct store *store, struct error *error)
{
    struct sql *sql = &store->sql;
    int rc;

    store->sweeping = false;
    sql_script(sql, "PRAGMA temp_store = FILE; VACUUM");
    rc = sql_status(sql, error);
    sql_rollback(sql);
    sql_script(sql, "PRAGMA temp_store = MEMORY");
    if (rc < 0)
        store_empty_log(store);
    return rc;
}

int store_finish_rewrite(struct store *store, struct error *error)
{
    int rc;

    if (store_empty_log(store) < 0)
        return 0;
    sql_script(&store->sql, "DELETE FROM meta WHERE key = 'needs_rewrite'");
    rc = sql_status(&store->sql, error);
    sql_rollback(&store->sql);
    return rc < 0 ? -1 : 1;
}
