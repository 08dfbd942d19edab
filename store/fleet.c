/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Only a node that is up is judged beyond its agent: what else is known of the others is old. */
#include "store/fleet.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "common/self_check.h"
#include "store/internal.h"
#include "store/names.h"

/* An agent sends 200 items at a time, so more than this is no batch on its way. */
#define MOST_WAITING 200

/* A meter that stays away for this long is taken to have been removed. */
#define METER_MEMORY_MS (INT64_C(30) * 86400 * 1000)

#define DETAIL_SIZE 400

struct reading {
    struct store *store;
    struct fleet_members *fleet;
    int64_t now_ms;
};

static struct fleet_member *find_reported(const struct fleet_members *fleet, const char *name)
{
    return fleet->nreported
               ? bsearch(name, fleet->items, fleet->nreported, sizeof *fleet->items, compare_names)
               : NULL;
}

static bool is_up(const struct fleet_member *node)
{
    return node && strcmp(node->state, NODE_UP) == 0;
}

static void add_problem(struct fleet_members *fleet, struct fleet_member *node,
                        enum node_problem problem, const char *format, ...) PRINTF_LIKE(4, 5);

static void add_problem(struct fleet_members *fleet, struct fleet_member *node,
                        enum node_problem problem, const char *format, ...)
{
    char detail[DETAIL_SIZE], *longer;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    detail[strcspn(detail, "\n")] = '\0';
    if (asprintf(&longer, "%s%s: %s\n", node->details ? node->details : "",
                 node_problem_name(problem), detail) < 0) {
        fleet->failed = true;
        return;
    }
    free(node->details);
    node->details = longer;
    node->problems |= 1U << problem;
}

static struct fleet_member *add_member(struct fleet_members *fleet, const char *name,
                                       const char *state)
{
    struct fleet_member *items = grow(fleet->items, fleet->count, sizeof *items), *node;

    if (!items) {
        fleet->failed = true;
        return NULL;
    }
    fleet->items = items;
    node = &items[fleet->count++];
    *node = (struct fleet_member){.state = state, .slurm_state = "", .age = NAN};
    memcpy(node->name, name, strnlen(name, NAME_SIZE - 1));
    return node;
}

static void add_reported(const struct node_state *state, void *arg)
{
    const struct node_report *report = &state->report;
    const struct reading *reading = arg;
    /* A report may be later than the round that wrote the others. */
    bool is_later = !reading->store->recent && state->age < 0;
    struct fleet_member *node = add_member(reading->fleet, state->name,
                                           state->is_off              ? NODE_OFF
                                           : state->is_up || is_later ? NODE_UP
                                           : state->is_awaited        ? NODE_AWAITED
                                                                      : NODE_SILENT);

    if (!node)
        return;
    reading->fleet->nreported++;
    memcpy(node->version, report->version, NAME_SIZE);
    memcpy(node->rates, report->rates, sizeof node->rates);
    node->age = fmax(0, state->age);
    node->cores = report->hardware.cores;
    node->cpus = report->hardware.cpus;
    node->gpus = report->hardware.gpus;
    node->peak_flops_dp = report->hardware.peak_flops_dp;
    node->peak_bandwidth = report->hardware.peak_bandwidth;
    node->cpus_held = report->cpus_held;
    node->njobs = (uint32_t)report->njobs;
    node->waiting = report->outbox.items;
}

static void read_slurm_list(struct sql *sql, struct fleet_members *fleet, const char *only)
{
    sqlite3_stmt *row = sql_query(sql, "SELECT name, state FROM slurm_nodes", NULL);

    for (; sql_next(sql, row); fleet->nlisted++) {
        const char *name = sql_text(row, 0), *state = sql_text(row, 1);
        bool is_off = strcmp(state, SLURM_POWERED_DOWN) == 0;
        struct fleet_member *node = find_reported(fleet, name);

        if (only && strcmp(name, only) != 0)
            continue;
        if (node || (node = add_member(fleet, name, is_off ? NODE_OFF : NODE_UNKNOWN)))
            node->slurm_state = is_off                           ? SLURM_POWERED_DOWN
                                : strcmp(state, SLURM_DOWN) == 0 ? SLURM_DOWN
                                                                 : SLURM_IN_SERVICE;
    }
}

static void judge_failure(struct fleet_members *fleet, struct fleet_member *node, const char *text)
{
    json_t *json = json_loads(text, 0, NULL);
    struct self_check check;

    self_check_from_json(&check, json);
    json_decref(json);
    if (check.failed)
        add_problem(fleet, node, PROBLEM_FAILED_CHECK, "%s counted %s, and is withheld%s",
                    subject_name(first_bit(check.failed)), check.failures[first_bit(check.failed)],
                    count_bits(check.failed) > 1 ? "; others failed too" : "");
    else
        add_problem(fleet, node, PROBLEM_FAILED_CHECK, "it %s%s%s", node->self_check,
                    *check.problem ? ": " : "", check.problem);
}

static void read_self_checks(struct sql *sql, struct fleet_members *fleet)
{
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT name, result, iif(result IN ('failed', 'crashed'), json,"
                                  " NULL) FROM self_checks CROSS JOIN nodes ON id = node",
                                  NULL);

    while (sql_next(sql, row)) {
        struct fleet_member *node = find_reported(fleet, sql_text(row, 0));
        const char *result = sql_text(row, 1);

        if (node)
            memcpy(node->self_check, result, strnlen(result, sizeof node->self_check - 1));
        if (is_up(node) && sqlite3_column_type(row, 2) != SQLITE_NULL)
            judge_failure(fleet, node, sql_text(row, 2));
    }
}

static void read_dead_meters(struct sql *sql, struct fleet_members *fleet, int64_t now_ms)
{
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT name, dead FROM meters CROSS JOIN hardware h"
                                  " ON h.id = meters.hardware CROSS JOIN nodes n ON n.id = h.node"
                                  " WHERE dead AND changed_ms > ? AND n.hardware = h.id",
                                  VALUES(INT(now_ms - METER_MEMORY_MS)));

    while (sql_next(sql, row)) {
        struct fleet_member *node = find_reported(fleet, sql_text(row, 0));
        uint64_t dead = (uint64_t)sqlite3_column_int64(row, 1);
        char names[DETAIL_SIZE] = "";

        for (int q = 0; q < NQUANTITIES; q++)
            if (quantity_is_meter(q) && dead >> quantities[q].number & 1)
                snprintf(strchr(names, '\0'), NAME_SIZE, "%s%s", *names ? ", " : "",
                         quantities[q].name);
        if (is_up(node))
            add_problem(fleet, node, PROBLEM_DEAD_METER, "it no longer reads %s", names);
    }
}

static void read_findings(struct sql *sql, struct fleet_members *fleet)
{
    sqlite3_stmt *row = sql_query(sql, "SELECT node, problem, detail FROM node_findings", NULL);

    while (sql_next(sql, row)) {
        struct fleet_member *node = find_reported(fleet, sql_text(row, 0));
        enum node_problem problem = node_problem_find(sql_text(row, 1));

        /* A job's records may be among those that wait. */
        if (is_up(node) && problem < NNODE_PROBLEMS &&
            (problem != PROBLEM_NO_PLUGIN || node->waiting <= MOST_WAITING))
            add_problem(fleet, node, problem, "%s", sql_text(row, 2));
    }
}

static void judge(struct fleet_members *fleet, struct fleet_member *node)
{
    const char *check = node->self_check;
    const char *down = strcmp(node->slurm_state, SLURM_DOWN) == 0 ? "; Slurm has it down" : "";

    if (strcmp(node->state, NODE_UNKNOWN) == 0)
        add_problem(fleet, node, PROBLEM_NO_AGENT, "no agent has reported for it%s", down);
    if (strcmp(node->state, NODE_SILENT) == 0)
        add_problem(fleet, node, PROBLEM_SILENT, "its agent has stopped reporting%s", down);
    if (!is_up(node))
        return;
    if (node->waiting > MOST_WAITING)
        add_problem(fleet, node, PROBLEM_WAITING, "%" PRId64 " wait in its outbox", node->waiting);
    if (strverscmp(node->version, PACKAGE_VERSION) < 0)
        add_problem(fleet, node, PROBLEM_OLD_VERSION, "it runs %s, and the server " PACKAGE_VERSION,
                    *node->version ? node->version : "an unknown version");
    if (strcmp(check, "inconclusive") == 0)
        add_problem(fleet, node, PROBLEM_UNCHECKED, "it could not judge everything");
    else if (!*check || strcmp(check, "waiting") == 0 || strcmp(check, "started") == 0)
        add_problem(fleet, node, PROBLEM_UNCHECKED, "it has not run yet");
}

static void drop_removed(struct fleet_members *fleet)
{
    size_t kept = 0;

    for (size_t i = 0; i < fleet->count; i++) {
        const struct fleet_member *node = &fleet->items[i];

        if (!*node->slurm_state && strcmp(node->state, NODE_OFF) == 0)
            fleet->nreported--;
        else if (kept++ != i)
            fleet->items[kept - 1] = *node;
    }
    fleet->count = kept;
}

int store_read_fleet(struct store *store, const char *only, int64_t now_ms,
                     struct fleet_members *fleet, struct error *error)
{
    struct sql *sql = &store->sql;
    int64_t written_ms =
        store->recent
            ? SQL_NULL
            : sql_number(sql, "SELECT value FROM meta WHERE key = 'reports_written_ms'", NULL);
    struct reading reading = {store, fleet, written_ms == SQL_NULL ? now_ms : written_ms};

    *fleet = (struct fleet_members){0};
    if (store_each_node_named(store, only, reading.now_ms, add_reported, &reading, error) < 0)
        return -1;
    read_slurm_list(sql, fleet, only);
    drop_removed(fleet);
    read_findings(sql, fleet);
    read_dead_meters(sql, fleet, reading.now_ms);
    read_self_checks(sql, fleet);
    for (size_t i = 0; i < fleet->count; i++)
        judge(fleet, &fleet->items[i]);
    return fleet->failed ? fail(error, "out of memory") : sql_status(sql, error);
}

void fleet_members_release(struct fleet_members *fleet)
{
    for (size_t i = 0; i < fleet->count; i++)
        free(fleet->items[i].details);
    free(fleet->items);
}
