/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of the schema that follows from the table of quantities. Adding a column changes no row,
 * so it takes no time however large the database is. */
#include <stdio.h>
#include <string.h>

#include "store/internal.h"

static const char *const tables_of_rates[] = {"nodes", "live", NULL};

bool store_has_rate(struct store *store, enum quantity quantity)
{
    char column[NAME_SIZE];

    snprintf(column, sizeof column, "%s_rate", quantities[quantity].name);
    return sql_has_column(&store->sql, tables_of_rates[0], column);
}

static void append_new_columns(sqlite3_str *script, struct store *store, enum quantity quantity)
{
    const char *name = quantities[quantity].name;

    if (!quantity_has_rate((int)quantity) || store_has_rate(store, quantity))
        return;
    for (const char *const *table = tables_of_rates; *table; table++)
        sqlite3_str_appendf(script, "ALTER TABLE %s ADD COLUMN %s_rate REAL;", *table, name);
    /* A new rate can move the others' bits in "qualities". The next reports refill the table. */
    sqlite3_str_appendall(script, "DELETE FROM live;");
}

void columns_update(struct store *store)
{
    sqlite3_str *script = sqlite3_str_new(NULL);

    for (enum quantity quantity = 0; !store->sql.failure && quantity < NQUANTITIES; quantity++)
        append_new_columns(script, store, quantity);
    bool any = sqlite3_str_length(script) > 0;

    if (any)
        sql_script(&store->sql, "BEGIN IMMEDIATE");
    sql_script_built(&store->sql, script);
    if (any)
        sql_script(&store->sql, "COMMIT");
}
