/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/site.h"

#include <stdlib.h>
#include <string.h>

#include "store/internal.h"
#include "store/names.h"

int store_put_slurm_nodes(struct store *store, const struct listed_node *nodes, size_t count,
                          struct error *error)
{
    struct sql *sql = &store->sql;
    sqlite3_stmt *row = sql_query(sql, "SELECT name FROM slurm_nodes", NULL);

    /* SQLite lets a statement's current row be deleted. */
    while (sql_next(sql, row))
        if (!bsearch(sql_text(row, 0), nodes, count, sizeof *nodes, compare_names))
            sql_do(sql, "DELETE FROM slurm_nodes WHERE name = ?", VALUES(TEXT(sql_text(row, 0))));
    for (size_t i = 0; i < count; i++)
        sql_do(sql,
               "INSERT INTO slurm_nodes VALUES (?1, ?2)"
               " ON CONFLICT (name) DO UPDATE SET state = ?2 WHERE state != ?2",
               VALUES(TEXT(nodes[i].name), TEXT(nodes[i].state)));
    return sql_status(sql, error);
}

int store_clear_node_findings(struct store *store, struct error *error)
{
    sql_do(&store->sql, "DELETE FROM node_findings WHERE true", NULL);
    return sql_status(&store->sql, error);
}

int store_put_node_finding(struct store *store, const char *node, enum node_problem problem,
                           const char *detail, struct error *error)
{
    /* The node may have been forgotten since the review read its jobs. */
    sql_do(&store->sql, "REPLACE INTO node_findings SELECT name, ?2, ?3 FROM nodes WHERE name = ?1",
           VALUES(TEXT(node), TEXT(node_problem_name(problem)), TEXT(detail)));
    return sql_status(&store->sql, error);
}

int store_clear_accounts(struct store *store, struct error *error)
{
    sql_do(&store->sql, "DELETE FROM accounts WHERE true", NULL);
    return sql_status(&store->sql, error);
}

int store_put_account(struct store *store, const char *name, const char *parent,
                      struct error *error)
{
    sql_do(&store->sql, "REPLACE INTO accounts VALUES (?, ?)", VALUES(TEXT(name), TEXT(parent)));
    return sql_status(&store->sql, error);
}

int store_clear_coordinators(struct store *store, struct error *error)
{
    sql_do(&store->sql, "DELETE FROM coordinators WHERE true", NULL);
    return sql_status(&store->sql, error);
}

int store_put_coordinator(struct store *store, uint32_t uid, const char *account,
                          struct error *error)
{
    sql_do(&store->sql, "INSERT OR IGNORE INTO coordinators VALUES (?, ?)",
           VALUES(INT(uid), TEXT(account)));
    return sql_status(&store->sql, error);
}
