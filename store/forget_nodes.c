/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A forgotten node gets a made-up name, also in its jobs' lists of nodes, and loses its last report
 * and all that its agent had found out. Its records and its idle line stay, and so every sum. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/grow.h"
#include "common/hostlist.h"
#include "store/forget_internal.h"
#include "store/names.h"
#include "store/nodes.h"
#include "store/recent/internal.h"

#define ALIAS_START "(forgotten-"
#define ALIAS "'" ALIAS_START "' || id || ')'"

/* Those who are leaving, in the order of their names. */
struct aliases {
    struct alias {
        char name[NAME_SIZE]; /* first, for the search */
        char alias[NAME_SIZE];
    } * items;
    size_t count;
};

bool job_has_forgotten_node(struct store *store, const struct facts *facts)
{
    return sql_number(&store->sql,
                      "SELECT 1 FROM jobs WHERE job_id = ? AND " ATTEMPT_TIME " = ?"
                      " AND instr(nodelist, '" ALIAS_START "')",
                      VALUES(INT(facts->job_id), INT(facts->time_submit))) == 1;
}

static struct aliases load_aliases(struct store *store)
{
    sqlite3_stmt *rows =
        sql_query(&store->sql, "SELECT name, " ALIAS " FROM temp.leaving ORDER BY name", NULL);
    struct aliases aliases = {0};

    while (sql_next(&store->sql, rows)) {
        struct alias *items = grow(aliases.items, aliases.count, sizeof *items);

        if (!items) {
            sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
            continue;
        }
        aliases.items = items;
        snprintf(items[aliases.count].name, NAME_SIZE, "%s", sql_text(rows, 0));
        snprintf(items[aliases.count++].alias, NAME_SIZE, "%s", sql_text(rows, 1));
    }
    return aliases;
}

static const char *alias_of(const char *host, void *arg)
{
    const struct aliases *aliases = arg;
    const struct alias *found =
        aliases->count ? bsearch(host, aliases->items, aliases->count, sizeof *found, compare_names)
                       : NULL;

    return found ? found->alias : NULL;
}

static int is_leaving(const char *host, void *aliases)
{
    return alias_of(host, aliases) != NULL;
}

struct objection {
    struct aliases aliases;
    struct error *refusal;
    int rc;
};

/* Its agent would send this hour's idle time again, and that would count twice. */
static void object_if_up(const struct node_state *node, void *arg)
{
    struct objection *objection = arg;

    if ((node->is_up || node->is_awaited) && is_leaving(node->name, &objection->aliases))
        objection->rc = fail(objection->refusal,
                             "node %s still reports; stop its jobmeterd, and wait until "
                             "'jobmeter top' calls it silent",
                             node->name);
}

static int begin(struct store *store, bool only_count, struct error *refusal)
{
    struct objection objection = {load_aliases(store), refusal, 0};
    sqlite3_stmt *rows =
        sql_query(&store->sql, "SELECT job_id, nodelist FROM jobs WHERE span = 0", NULL);

    (void)only_count;
    while (sql_next(&store->sql, rows))
        if (hostlist_each(sql_text(rows, 1), is_leaving, &objection.aliases) > 0)
            objection.rc =
                fail(refusal, "job %" PRId64 " still runs there; wait for it, or cancel it",
                     sql_integer(rows, 0));
    if (store->recent)
        store_each_node(store, epoch_ms(), object_if_up, &objection, NULL);
    free(objection.aliases.items);
    return objection.rc;
}

/* Each select gives a list of nodes and a key of three columns, which its update takes. */
static const struct lists {
    const char *select, *update;
} tables[] = {
    {"SELECT nodelist, id, 0, 0 FROM jobs WHERE id > ?1 AND id <= ?2",
     "UPDATE jobs SET nodelist = ?1 WHERE id = ?2 AND ?4 = 0"},
    {"SELECT nodelist, job, step_id, 0 FROM steps WHERE job > ?1 AND job <= ?2",
     "UPDATE stored_steps SET nodelist = ?1 WHERE job = ?2 AND step_id = ?3 AND ?4 = 0"},
    {"SELECT nodelist, job, step_id, part FROM step_parts WHERE job > ?1 AND job <= ?2",
     "UPDATE step_parts SET nodelist = ?1 WHERE job = ?2 AND step_id = ?3 AND part = ?4"},
};

static int64_t change_lists(struct store *store, const struct lists *table, struct aliases *aliases,
                            const struct sql_value *range, bool only_count)
{
    sqlite3_stmt *row = sql_query(&store->sql, table->select, range);
    int64_t count = 0;

    while (sql_next(&store->sql, row)) {
        char *list;

        if (hostlist_each(sql_text(row, 0), is_leaving, aliases) <= 0)
            continue;
        count++;
        if (only_count)
            continue;
        if (!(list = hostlist_rename(sql_text(row, 0), alias_of, aliases)))
            sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
        sql_do(&store->sql, table->update,
               VALUES(TEXT(list), INT(sql_integer(row, 1)), INT(sql_integer(row, 2)),
                      INT(sql_integer(row, 3))));
        free(list);
    }
    return count;
}

static int64_t change_jobs(struct store *store, const struct sql_value *range, bool only_count)
{
    struct aliases aliases = load_aliases(store);
    int64_t count = change_lists(store, tables, &aliases, range, only_count);

    for (size_t i = 1; !only_count && i < sizeof tables / sizeof *tables; i++)
        change_lists(store, &tables[i], &aliases, range, false);
    free(aliases.items);
    return count;
}

static void finish(struct store *store)
{
    struct aliases aliases = load_aliases(store);

    for (size_t i = 0; i < aliases.count; i++)
        recent_forget_node(store, aliases.items[i].name, aliases.items[i].alias);
    free(aliases.items);
    sql_script(&store->sql, "DELETE FROM rejected WHERE node IN" LEAVING_NAMES ";"
                            "DELETE FROM live WHERE node IN" LEAVING_IDS ";"
                            "DELETE FROM self_checks WHERE node IN" LEAVING_IDS ";"
                            "DELETE FROM nodes_off WHERE node IN" LEAVING_IDS ";"
                            "DELETE FROM node_findings WHERE node IN" LEAVING_NAMES ";"
                            "DELETE FROM slurm_nodes WHERE name IN" LEAVING_NAMES ";"
                            "DELETE FROM idle_ends WHERE node IN" LEAVING_IDS ";"
                            "DELETE FROM calibrations WHERE hardware IN"
                            " (SELECT id FROM hardware WHERE node IN" LEAVING_IDS ");"
                            "REPLACE INTO nodes (id, name) SELECT id, " ALIAS " FROM temp.leaving");
}

const struct forgettable forgettable_nodes = {
    .noun = "node",
    .add_to_leaving = "REPLACE INTO temp.leaving SELECT id, name FROM nodes WHERE name = ?",
    .begin = begin,
    .change_jobs = change_jobs,
    .finish = finish,
};
