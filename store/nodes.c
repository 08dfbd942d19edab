/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/nodes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "store/internal.h"
#include "store/recent/view.h"

#define HEALTH_COLUMNS "outbox_items, outbox_bytes, dropped_series, dropped_records"
#define QUALITY_BITS 3
#define NODE_COUNT_SECONDS 10

int64_t node_id(struct store *store, const char *name)
{
    int64_t id = sql_number(&store->sql, "SELECT id FROM nodes WHERE name = ?", VALUES(TEXT(name)));

    if (id != SQL_NULL)
        return id;
    sql_do(&store->sql, "INSERT INTO nodes (name) VALUES (?)", VALUES(TEXT(name)));
    return sqlite3_last_insert_rowid(store->sql.db);
}

/* Nominal peaks do not replace measured ones, which a node without a disk forgets. */
static int64_t put_hardware(struct store *store, int64_t node, const struct hardware *hardware)
{
    const struct sql_value *key =
        VALUES(INT(node), TEXT(hardware->arch), TEXT(hardware->cpu), INT(hardware->sockets),
               INT(hardware->cores), INT(hardware->cpus), INT(hardware->gpus));

    sql_do(&store->sql,
           "INSERT INTO hardware VALUES (NULL, ?, ?, ?, ?, ?, ?, ?,"
           " nullif(?8, 0), nullif(?9, 0), nullif(?10, 0), ?11) "
           "ON CONFLICT (node, arch, cpu, sockets, cores, cpus, gpus) DO UPDATE SET"
           " peak_flops_dp = excluded.peak_flops_dp, peak_flops_sp = excluded.peak_flops_sp,"
           " peak_bandwidth = excluded.peak_bandwidth, peaks_measured = ?11 "
           "WHERE ?11 >= peaks_measured",
           VALUES(LIST(key), REAL(hardware->peak_flops_dp), REAL(hardware->peak_flops_sp),
                  REAL(hardware->peak_bandwidth), INT(hardware->peaks_measured)));
    return sql_number(&store->sql,
                      "SELECT id FROM hardware WHERE (node, arch, cpu, sockets, cores, cpus, gpus)"
                      " = (?, ?, ?, ?, ?, ?, ?)",
                      key);
}

/* Append a text for each quantity that has a rate, with the quantity's name for any %s. */
static void append_for_rates(sqlite3_str *text, const char *format)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantity_has_rate(q))
            sqlite3_str_appendf(text, format, quantities[q].name);
}

static const char *put_node_rates_sql(struct store *store)
{
    if (!store->put_node_rates) {
        sqlite3_str *text = sqlite3_str_new(NULL);

        sqlite3_str_appendall(text, "UPDATE nodes SET version = ?2, seen_ms = ?3,"
                                    " report_interval = ?4, jobs = ?5, cpus_held = ?6");
        append_for_rates(text, ", %s_rate = ?");
        sqlite3_str_appendall(text, " WHERE id = ?1");
        store->put_node_rates = sqlite3_str_finish(text);
    }
    return store->put_node_rates;
}

static const char *put_job_rates_sql(struct store *store)
{
    if (!store->put_job_rates) {
        sqlite3_str *text = sqlite3_str_new(NULL);

        sqlite3_str_appendall(text, "INSERT INTO live (node, job, cpus_held, qualities");
        append_for_rates(text, ", %s_rate");
        sqlite3_str_appendall(text, ") SELECT ?4, id, ?5, ?6");
        append_for_rates(text, ", ?");
        sqlite3_str_appendall(text, " FROM jobs WHERE +uid = ?3 AND " ATTEMPTS_NEAR
                                    " ORDER BY running > 0 DESC, attempt DESC LIMIT 1"
                                    " ON CONFLICT (node, job) DO UPDATE"
                                    " SET cpus_held = ?5, qualities = ?6");
        append_for_rates(text, ", %s_rate = ?");
        store->put_job_rates = sqlite3_str_finish(text);
    }
    return store->put_job_rates;
}

static const struct sql_value *rate_values(const double rates[NQUANTITIES],
                                           struct sql_value values[NQUANTITIES + 1])
{
    struct sql_value *next = values;

    for (int q = 0; q < NQUANTITIES; q++)
        if (quantity_has_rate(q))
            *next++ = (struct sql_value)REAL(rates[q]);
    next->type = SQL_END;
    return values;
}

int store_rate_shift(enum quantity quantity)
{
    int shift = 0;

    for (int q = 0; q < NQUANTITIES; q++)
        if (quantity_has_rate(q) && quantities[q].number < quantities[quantity].number)
            shift += QUALITY_BITS;
    return shift;
}

/* Returns whether the job is known. */
static bool put_job_rates(struct store *store, int64_t node, const struct job_rates *job)
{
    struct sql_value values[NQUANTITIES + 1];
    double rates[NQUANTITIES];
    int64_t qualities = 0;

    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        rates[q] = amount_has_value(&job->rates[q]) ? job->rates[q].value : NAN;
        if (quantity_has_rate((int)q))
            qualities |= (int64_t)quality_number(job->rates[q].quality) << store_rate_shift(q);
    }
    rate_values(rates, values);
    return sql_do(&store->sql, put_job_rates_sql(store),
                  VALUES(INT(job->job_id), INT(INT64_MAX), INT(job->uid), INT(node),
                         INT(job->cpus_held), INT(qualities), LIST(values), LIST(values)));
}

/* Returns how many rows it wrote. */
static int64_t put_jobs_rates(struct store *store, int64_t node, const struct node_report *report)
{
    int64_t count = 0;

    for (size_t i = 0; i < report->njobs; i++)
        count += put_job_rates(store, node, &report->jobs[i]);
    return count;
}

/* While a node's jobs stay the same, their rows are changed in place, which spares the index. */
static void put_live(struct store *store, int64_t node, const struct node_report *report)
{
    int64_t count = put_jobs_rates(store, node, report);

    if (sql_number(&store->sql, "SELECT count(*) FROM live WHERE node = ?", VALUES(INT(node))) ==
        count)
        return;
    sql_do(&store->sql, "DELETE FROM live WHERE node = ?", VALUES(INT(node)));
    put_jobs_rates(store, node, report);
}

int64_t store_count_nodes(struct store *store)
{
    if (steady_seconds() >= store->next_node_count) {
        store->node_count = sql_number(
            &store->sql, "SELECT count(*) FROM nodes WHERE seen_ms AND id NOT IN nodes_off", NULL);
        store->next_node_count = steady_seconds() + NODE_COUNT_SECONDS;
    }
    return store->node_count;
}

int store_put_hardware(struct store *store, const char *name, const struct hardware *hardware,
                       struct error *error)
{
    int64_t node = node_id(store, name);

    sql_do(&store->sql, "UPDATE nodes SET hardware = ?1 WHERE id = ?2 AND hardware IS NOT ?1",
           VALUES(INT(put_hardware(store, node, hardware)), INT(node)));
    return sql_status(&store->sql, error);
}

void node_put_rates(struct store *store, const char *name, const struct node_report *report,
                    int64_t seen_ms, bool with_jobs)
{
    int64_t node = node_id(store, name);
    struct sql_value rates[NQUANTITIES + 1];

    sql_do(&store->sql, put_node_rates_sql(store),
           VALUES(INT(node), TEXT(report->version), INT(seen_ms), REAL(report->interval),
                  INT((int64_t)report->njobs), INT(report->cpus_held),
                  LIST(rate_values(report->rates, rates))));
    if (with_jobs)
        put_live(store, node, report);
}

void node_put_calibration(struct store *store, int64_t hardware, const char *json)
{
    sql_do(&store->sql,
           "INSERT INTO calibrations VALUES (?1, ?2)"
           " ON CONFLICT (hardware) DO UPDATE SET json = ?2 WHERE json != ?2",
           VALUES(INT(hardware), TEXT(json)));
}

int64_t node_hardware(struct store *store, const char *name)
{
    return sql_number(&store->sql, "SELECT hardware FROM nodes WHERE name = ?", VALUES(TEXT(name)));
}

int store_put_report(struct store *store, const char *name, const struct node_report *report,
                     int64_t seen_ms, struct error *error)
{
    char *calibration = report->calibration ? json_dumps(report->calibration, JSON_COMPACT) : NULL;

    store_put_hardware(store, name, &report->hardware, NULL);
    node_put_rates(store, name, report, seen_ms, true);
    if (calibration)
        node_put_calibration(store, node_hardware(store, name), calibration);
    free(calibration);
    return sql_status(&store->sql, error);
}

/* A node's count begins again when it loses its outbox. The cluster's never goes down. */
int store_put_health(struct store *store, const char *node, const struct outbox_health *health,
                     struct error *error)
{
    int64_t before =
        sql_number(&store->sql, "SELECT coalesce(dropped_records, 0) FROM nodes WHERE name = ?",
                   VALUES(TEXT(node)));
    int64_t dropped = health->dropped_records;

    if (before != SQL_NULL && dropped > 0 && dropped != before)
        sql_do(&store->sql,
               "INSERT INTO meta VALUES ('dropped_records', ?1)"
               " ON CONFLICT (key) DO UPDATE SET value = value + ?1",
               VALUES(INT(dropped > before && before > 0 ? dropped - before : dropped)));
    sql_do(&store->sql, "UPDATE nodes SET (" HEALTH_COLUMNS ") = (?, ?, ?, ?) WHERE name = ?",
           VALUES(INT(health->items), INT(health->bytes), INT(health->dropped_series), INT(dropped),
                  TEXT(node)));
    return sql_status(&store->sql, error);
}

int64_t store_count_dropped(struct store *store)
{
    return sql_number(&store->sql,
                      "SELECT coalesce((SELECT value FROM meta WHERE key = 'dropped_records'), 0)",
                      NULL);
}

int store_put_node_off(struct store *store, const char *node, bool is_off, struct error *error)
{
    sql_do(&store->sql,
           is_off ? "INSERT OR IGNORE INTO nodes_off SELECT id FROM nodes WHERE name = ?"
                  : "DELETE FROM nodes_off WHERE node = (SELECT id FROM nodes WHERE name = ?)",
           VALUES(TEXT(node)));
    return sql_status(&store->sql, error);
}

json_t *store_calibration(struct store *store, const char *node)
{
    int64_t hardware = node_hardware(store, node);
    const char *held = recent_calibration(store, node, hardware);
    sqlite3_stmt *row = sql_query(&store->sql, "SELECT json FROM calibrations WHERE hardware = ?",
                                  VALUES(INT(hardware)));
    json_t *json =
        sql_next(&store->sql, row) ? json_loads(held ? held : sql_text(row, 0), 0, NULL) : NULL;

    sqlite3_reset(row);
    return json;
}

static const char *get_nodes_sql(struct store *store)
{
    if (!store->get_nodes) {
        sqlite3_str *text = sqlite3_str_new(NULL);

        sqlite3_str_appendall(
            text,
            "SELECT name, nodes.id IN nodes_off, seen_ms, report_interval, cpus, jobs,"
            " cpus_held, version, cores, gpus, peak_flops_dp, peak_bandwidth, " HEALTH_COLUMNS);
        for (enum quantity q = 0; q < NQUANTITIES; q++)
            if (quantity_has_rate((int)q))
                sqlite3_str_appendf(text, store_has_rate(store, q) ? ", %s_rate" : ", NULL",
                                    quantities[q].name);
        sqlite3_str_appendall(
            text, " FROM nodes CROSS JOIN hardware ON hardware.id = nodes.hardware"
                  " WHERE name BETWEEN coalesce(?1, '') AND coalesce(?1, x'ff') ORDER BY name");
        store->get_nodes = sqlite3_str_finish(text);
    }
    return store->get_nodes;
}

static void read_node(sqlite3_stmt *row, int64_t now_ms, struct node_state *node)
{
    struct node_report *report = &node->report;
    int column = 0;

    node->name = sql_text(row, column++);
    node->is_off = sqlite3_column_int(row, column++);
    node->age = (double)(now_ms - sqlite3_column_int64(row, column++)) / 1000;
    report->interval = sqlite3_column_double(row, column++);
    report->hardware.cpus = (uint32_t)sqlite3_column_int(row, column++);
    report->njobs = (size_t)sqlite3_column_int(row, column++);
    report->cpus_held = (uint32_t)sqlite3_column_int(row, column++);
    const char *version = sql_text(row, column++);

    memcpy(report->version, version, strnlen(version, NAME_SIZE - 1));
    report->hardware.cores = (uint32_t)sqlite3_column_int(row, column++);
    report->hardware.gpus = (uint32_t)sqlite3_column_int(row, column++);
    report->hardware.peak_flops_dp = sqlite3_column_double(row, column++);
    report->hardware.peak_bandwidth = sqlite3_column_double(row, column++);
    report->outbox.items = sqlite3_column_int64(row, column++);
    report->outbox.bytes = sqlite3_column_int64(row, column++);
    report->outbox.dropped_series = sqlite3_column_int64(row, column++);
    report->outbox.dropped_records = sqlite3_column_int64(row, column++);
    for (int q = 0; q < NQUANTITIES; q++) {
        report->rates[q] = NAN;
        if (quantity_has_rate(q) && sqlite3_column_type(row, column++) != SQLITE_NULL)
            report->rates[q] = sqlite3_column_double(row, column - 1);
    }
}

int store_each_node(struct store *store, int64_t now_ms, node_visitor *visit, void *arg,
                    struct error *error)
{
    return store_each_node_named(store, NULL, now_ms, visit, arg, error);
}

int store_each_node_named(struct store *store, const char *name, int64_t now_ms,
                          node_visitor *visit, void *arg, struct error *error)
{
    sqlite3_stmt *rows = sql_query(&store->sql, get_nodes_sql(store), VALUES(TEXT(name)));

    while (sql_next(&store->sql, rows)) {
        struct node_state node = {0};

        read_node(rows, now_ms, &node);
        recent_view_node(store, now_ms, &node);
        node.is_up = !node.is_off && !node_is_silent(node.age, node.report.interval);
        node.is_awaited &= !node.is_up && !node.is_off;
        visit(&node, arg);
    }
    return sql_status(&store->sql, error);
}
