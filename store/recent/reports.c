/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each node's last report. It is written at once only if it has more news than rates. */
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "store/recent/internal.h"
#include "store/recent/view.h"

/* Of each job: what comes before its rates, and the value and quality of those that have one. */
static struct buffer pack_jobs(const struct node_report *report)
{
    struct buffer out = {0};
    size_t size = offsetof(struct job_rates, rates) +
                  count_bits(quantities_with_rates()) * (sizeof(double) + 1);

    if (report->njobs > 0)
        buffer_reserve(&out, report->njobs * size);
    for (size_t i = 0; i < report->njobs; i++) {
        put_bytes(&out, &report->jobs[i], offsetof(struct job_rates, rates));
        for (bit_set left = quantities_with_rates(); left; left &= left - 1) {
            put_real(&out, report->jobs[i].rates[first_bit(left)].value);
            put_unsigned(&out, report->jobs[i].rates[first_bit(left)].quality, 1);
        }
    }
    return out;
}

/* The caller frees them. NULL for want of memory. */
static struct job_rates *unpack_jobs(const struct recent_node *node)
{
    struct job_rates *jobs = calloc(node->report.njobs + 1, sizeof *jobs);
    struct bytes in = {node->jobs.data, node->jobs.size};
    const unsigned char *head;

    for (size_t i = 0; jobs && (head = take_bytes(&in, offsetof(struct job_rates, rates))); i++) {
        memcpy(&jobs[i], head, offsetof(struct job_rates, rates));
        for (bit_set left = quantities_with_rates(); left; left &= left - 1) {
            struct amount *rate = &jobs[i].rates[first_bit(left)];
            uint64_t quality = QUALITY_UNAVAILABLE;

            take_real(&in, &rate->value);
            take_unsigned(&in, &quality, 1);
            rate->quality = (enum quality)quality;
        }
    }
    return jobs;
}

static void write_calibration(struct store *store, const struct recent_node *node)
{
    if (node->calibration)
        node_put_calibration(store, node->calibrated_hardware, node->calibration);
}

void report_write(struct store *store, struct recent_node *node)
{
    struct node_report report = node->report;

    report.jobs = unpack_jobs(node);
    if (node->has_report)
        node_put_rates(store, node->name, &report, node->seen_ms, report.jobs != NULL);
    free(report.jobs);
    store_put_health(store, node->name, &node->report.outbox, NULL);
    write_calibration(store, node);
    node->is_unwritten = false;
    node->written_in = store->recent->transaction;
}

/* Returns whether it is the first for that hardware. */
static bool take_calibration(struct store *store, struct recent_node *node, const json_t *json)
{
    int64_t hardware = node_hardware(store, node->name);

    if (hardware != node->calibrated_hardware)
        write_calibration(store, node);
    free(node->calibration);
    node->calibration = json_dumps(json, JSON_COMPACT);
    node->calibrated_hardware = hardware;
    return sql_number(&store->sql, "SELECT 1 FROM calibrations WHERE hardware = ?",
                      VALUES(INT(hardware))) != 1;
}

static bool has_news(struct store *store, const char *node, const struct batch *batch)
{
    return sql_number(&store->sql,
                      "SELECT (dropped_series, dropped_records) IS NOT (?2, ?3) OR (?4 AND"
                      " (seen_ms IS NULL OR (version, report_interval) IS NOT (?5, ?6)"
                      " OR id IN nodes_off)) FROM nodes WHERE name = ?1",
                      VALUES(TEXT(node), INT(batch->outbox.dropped_series),
                             INT(batch->outbox.dropped_records), INT(batch->has_report),
                             TEXT(batch->report.version), REAL(batch->report.interval))) == 1;
}

/* A meter is dead once the node's reports have lacked it for as long as makes a node silent. A
 * report without any rate is of an agent that has just started, or that is told not to count. */
static void take_meters(struct store *store, struct recent_node *node, int64_t seen_ms)
{
    uint64_t meters = 0;
    bool has_rate = false;

    for (int q = 0; q < NQUANTITIES; q++) {
        has_rate |= !isnan(node->report.rates[q]);
        if (quantity_is_meter(q) && !isnan(node->report.rates[q]))
            meters |= UINT64_C(1) << quantities[q].number;
    }
    if (!has_rate || meters != node->meters || node->meters_changed_ms == 0)
        node->meters_changed_ms = has_rate ? seen_ms : 0;
    node->meters = meters;
    if (!has_rate)
        return;
    sql_do(&store->sql,
           "INSERT INTO meters SELECT hardware, ?2, 0, ?4 FROM nodes WHERE name = ?1 AND hardware"
           " ON CONFLICT (hardware) DO UPDATE SET had = had | ?2, dead = iif(?3, had, dead) & ~?2,"
           " changed_ms = ?4 WHERE (had | ?2, iif(?3, had, dead) & ~?2) != (had, dead)",
           VALUES(TEXT(node->name), INT((int64_t)meters),
                  INT(node_is_silent((double)(seen_ms - node->meters_changed_ms) / 1000,
                                     node->report.interval)),
                  INT(seen_ms)));
}

void report_take(struct store *store, struct recent_node *node, const struct batch *batch,
                 int64_t seen_ms, bool must_write)
{
    const struct node_report *report = &batch->report;
    struct buffer jobs = pack_jobs(report);

    if (jobs.failed) {
        free(jobs.data);
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
        return;
    }
    pthread_mutex_lock(&store->recent->lock);
    if (batch->has_report) {
        free(node->jobs.data);
        node->jobs = jobs;
        node->has_report = true;
        node->report = *report;
        node->report.jobs = NULL;
        node->report.calibration = NULL;
        node->seen_ms = seen_ms;
    } else {
        free(jobs.data);
    }
    node->report.outbox = batch->outbox;
    pthread_mutex_unlock(&store->recent->lock);

    node->is_unwritten = true;
    if (batch->has_report)
        take_meters(store, node, seen_ms);
    if (report->calibration)
        must_write |= take_calibration(store, node, report->calibration);
    if (must_write || has_news(store, node->name, batch)) {
        report_write(store, node);
        if (batch->has_report)
            store_put_node_off(store, node->name, false, NULL);
    }
}

const char *recent_calibration(struct store *store, const char *name, int64_t hardware)
{
    const struct recent_node *node = store->recent ? recent_find_node(store->recent, name) : NULL;

    return node && node->calibrated_hardware == hardware ? node->calibration : NULL;
}

void recent_view_node(struct store *store, int64_t now_ms, struct node_state *state)
{
    struct recent *recent = store->recent;
    const struct recent_node *node;

    state->counters = counters_none();
    if (!recent)
        return;
    pthread_mutex_lock(&recent->lock);
    if ((node = recent_find_node(recent, state->name))) {
        state->counters = node->counters;
        state->report.outbox = node->report.outbox;
    }
    if (node && node->has_report) {
        state->report = node->report;
        state->age = (double)(now_ms - node->seen_ms) / 1000;
    } else {
        /* The database says only how the node was when reports were last written. */
        double age_then = state->age - (double)(now_ms - recent->earlier_round_ms) / 1000;

        state->is_awaited =
            !node_is_silent(steady_seconds() - recent->began, state->report.interval) &&
            !node_is_silent(fmax(0, age_then), state->report.interval);
    }
    pthread_mutex_unlock(&recent->lock);
}

/* A temporary table hides the database's table of the same name. */
static void hide_table(struct store *store, const char *table)
{
    sqlite3_str *script = sqlite3_str_new(NULL);
    sqlite3_stmt *row = sql_query(&store->sql,
                                  "SELECT substr(sql, length('CREATE TABLE') + 1)"
                                  " FROM main.sqlite_master WHERE name = ?",
                                  VALUES(TEXT(table)));

    while (sql_next(&store->sql, row))
        sqlite3_str_appendf(script,
                            "CREATE TEMP TABLE%s; INSERT INTO temp.%s SELECT * FROM main.%s",
                            sql_text(row, 0), table, table);
    sql_script_built(&store->sql, script);
}

static bool has_job_of(const struct recent_node *node, int64_t uid)
{
    for (size_t i = 0; i < node->report.njobs; i++) {
        struct job_rates job;

        memcpy(&job, node->jobs.data + i * (node->jobs.size / node->report.njobs),
               offsetof(struct job_rates, rates));
        if (job.uid == uid)
            return true;
    }
    return false;
}

/* Put the node's report into the temporary tables, unless it has no job of that user. */
static void view_report(struct store *store, const struct recent_node *node, bool with_jobs,
                        int64_t uid)
{
    struct node_report report;
    int64_t seen_ms;

    pthread_mutex_lock(&store->recent->lock);
    if (!node->has_report || (uid != ANY_USER && !has_job_of(node, uid))) {
        pthread_mutex_unlock(&store->recent->lock);
        return;
    }
    report = node->report;
    seen_ms = node->seen_ms;
    report.jobs = with_jobs ? unpack_jobs(node) : NULL;
    pthread_mutex_unlock(&store->recent->lock);
    node_put_rates(store, node->name, &report, seen_ms, report.jobs != NULL);
    free(report.jobs);
}

/* The nodes on which the database has a job of the user may no longer report it. */
static void view_former_nodes(struct store *store, int64_t uid)
{
    sqlite3_stmt *row = sql_query(&store->sql,
                                  "SELECT DISTINCT n.name FROM main.live l CROSS JOIN jobs j"
                                  " ON j.id = l.job AND j.uid = ? CROSS JOIN main.nodes n"
                                  " ON n.id = l.node",
                                  VALUES(INT(uid)));

    while (sql_next(&store->sql, row)) {
        pthread_mutex_lock(&store->recent->lock);
        const struct recent_node *node = recent_find_node(store->recent, sql_text(row, 0));

        pthread_mutex_unlock(&store->recent->lock);
        if (node)
            view_report(store, node, true, ANY_USER);
    }
}

int recent_view_reports(struct store *store, bool with_jobs, int64_t uid, struct error *error)
{
    struct recent *recent = store->recent;
    const struct recent_node *node;

    if (!recent)
        return 0;
    sql_script(&store->sql, "PRAGMA temp_store = MEMORY; BEGIN");
    hide_table(store, "nodes");
    if (with_jobs) {
        hide_table(store, "live");
        sql_script(&store->sql, "CREATE INDEX temp.live_by_job ON live (job)");
    }
    if (uid != ANY_USER)
        view_former_nodes(store, uid);
    pthread_mutex_lock(&recent->lock);
    node = recent->nodes;
    pthread_mutex_unlock(&recent->lock);
    for (; node && !store->sql.failure; node = node->next)
        view_report(store, node, with_jobs, uid);
    return sql_status(&store->sql, error);
}

void recent_end_view(struct store *store)
{
    if (!store->recent)
        return;
    sql_rollback(&store->sql);
    sql_script(&store->sql, "PRAGMA temp_store = DEFAULT"); /* a large sort must go to a file */
}
