/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/cluster.h"

#include <strings.h>

#include "store/internal.h"
#include "store/write.h"

struct cluster_names store_cluster_names(struct store *store)
{
    struct cluster_names names = {"", "", 0};
    sqlite3_stmt *row = sql_query(&store->sql,
                                  "SELECT value, name, until FROM meta LEFT JOIN former_clusters"
                                  " WHERE key = 'cluster' ORDER BY until DESC",
                                  NULL);

    if (!sql_next(&store->sql, row))
        return names;
    snprintf(names.name, sizeof names.name, "%s", sql_text(row, 0));
    snprintf(names.former, sizeof names.former, "%s", sql_text(row, 1));
    names.renamed = sqlite3_column_int64(row, 2);
    sqlite3_reset(row);
    return names;
}

int store_put_cluster(struct store *store, const char *name, struct error *error)
{
    sql_do(&store->sql, "REPLACE INTO meta VALUES ('cluster', ?)", VALUES(TEXT(name)));
    return sql_status(&store->sql, error);
}

int store_name_cluster(struct store *store, const char *name, int64_t since, struct error *error)
{
    struct cluster_names names = store_cluster_names(store);

    if (names.name[0] && strcasecmp(names.name, name) != 0)
        sql_do(&store->sql, "INSERT INTO former_clusters VALUES (max(?, ? + 1), ?)",
               VALUES(INT(since), INT(names.renamed), TEXT(names.name)));
    return store_put_cluster(store, name, error);
}
