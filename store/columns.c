/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of the schema that follows from the table of quantities. Adding a column changes no row,
 * so it takes no time however large the database is. */
#include <stdio.h>
#include <string.h>

#include "store/internal.h"

static const char *const tables_of_totals[] = {"jobs", "steps",      "stored_records",
                                               "idle", "unmeasured", NULL};
static const char *const tables_of_rates[] = {"nodes", "live", NULL};

bool store_has_column(struct store *store, enum quantity quantity, bool of_rate)
{
    char column[NAME_SIZE];

    snprintf(column, sizeof column, "%s%s", quantities[quantity].name, of_rate ? "_rate" : "");
    return sql_has_column(&store->sql, of_rate ? tables_of_rates[0] : tables_of_totals[0], column);
}

static void append_new_columns(sqlite3_str *script, struct store *store, enum quantity quantity)
{
    const char *name = quantities[quantity].name;

    if (!store_has_column(store, quantity, false))
        for (const char *const *table = tables_of_totals; *table; table++)
            sqlite3_str_appendf(script, "ALTER TABLE %s ADD COLUMN %s REAL;", *table, name);
    if (!quantity_has_rate((int)quantity) || store_has_column(store, quantity, true))
        return;
    for (const char *const *table = tables_of_rates; *table; table++)
        sqlite3_str_appendf(script, "ALTER TABLE %s ADD COLUMN %s_rate REAL;", *table, name);
    /* A new rate can move the others' bits in "qualities". The next reports refill the table. */
    sqlite3_str_appendall(script, "DELETE FROM live;");
}

/* The view's older columns keep their places. */
static void append_view(sqlite3_str *script)
{
    sqlite3_str_appendall(
        script, "DROP VIEW records; CREATE VIEW records AS SELECT r.job, r.step_id, r.node,"
                " r.start_ms, r.start_ms + r.length_ms AS end_ms, r.revision, r.state,"
                " r.wait_status, r.elapsed, r.cpus, r.gpus, r.hardware, r.group_name, r.extras,"
                " r.marks, r.coverage");
    for (unsigned number = 0; number < QUANTITY_NUMBERS; number++) {
        int quantity = quantity_with_number(number);
        const char *name = quantity < 0 ? NULL : quantities[quantity].name;

        if (name)
            sqlite3_str_appendf(script, ",\n    iif(r.in_step, s.%s, r.%s) AS %s", name, name,
                                name);
    }
    sqlite3_str_appendall(script, ",\n    r.steady_ms, r.job_cpus, r.job_steps, r.suspended_ms"
                                  "\nFROM stored_records r CROSS JOIN steps s"
                                  " ON s.job = r.job AND s.step_id = r.step_id;");
}

void columns_update(struct store *store)
{
    sqlite3_str *script = sqlite3_str_new(NULL);

    for (enum quantity quantity = 0; !store->sql.failure && quantity < NQUANTITIES; quantity++)
        append_new_columns(script, store, quantity);
    bool any = sqlite3_str_length(script) > 0;

    if (any) {
        append_view(script);
        sql_script(&store->sql, "BEGIN IMMEDIATE");
    }
    sql_script_built(&store->sql, script);
    if (any)
        sql_script(&store->sql, "COMMIT");
}
