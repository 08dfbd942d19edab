/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/acct/fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/total.h"
#include "store/facts.h"

static const char *text_of(const json_t *json, const char *key, const char *absent)
{
    const char *text = json_string_value(json_object_get(json, key));
    return text ? text : absent;
}

static int64_t number_of(const json_t *json, const char *key, int64_t absent)
{
    const json_t *number = json_object_get(json, key);
    return number ? (json_is_null(number) ? FACT_UNKNOWN : (int64_t)json_number_value(number))
                  : absent;
}

static int count_host(const char *host, void *count)
{
    ++*(int64_t *)count;
    return 0;
}

static void read_facts(struct facts *facts, const json_t *json)
{
#define read_NUMBER number_of
#define read_TEXT text_of
#define X(column, type) facts->column = read_##type(json, #column, facts->column);
    SHARED_FACTS(X)
    STEP_FACTS(X)
    JOB_FACTS(X)
    X(user, TEXT)
    X(group, TEXT)
#undef X
    int64_t hosts = 0;
    hostlist_each(facts->nodelist, count_host, &hosts);
    facts->nnodes = number_of(json, "nnodes", hosts);
    facts->time_submit = number_of(json, "time_submit", facts->time_start);
    facts->time_eligible = number_of(json, "time_eligible", facts->time_submit);
    bool ended = facts->time_end != FACT_UNKNOWN;
    facts->state = text_of(json, "state",
                           facts->is_step ? facts->state
                           : ended        ? "COMPLETED"
                                          : "RUNNING");
    if (ended && facts->time_start != FACT_UNKNOWN)
        facts->slurm_elapsed =
            number_of(json, "slurm_elapsed", facts->time_end - facts->time_start);
}

static void expand_numbers(json_t *amounts)
{
    const char *name;
    json_t *value;
    json_object_foreach (amounts, name, value)
        if (json_is_number(value))
            json_object_set_new(amounts, name,
                                json_pack("{sOss}", "value", value, "quality", "measured"));
}

/* The store works energy out from its domains. */
static void complete_energy(json_t *amounts)
{
    json_t *energy = json_object_get(amounts, "energy");
    if (energy && !json_object_get(amounts, "energy_package"))
        json_object_set(amounts, "energy_package", energy);
    for (int q = 0; q < NQUANTITIES; q++) {
        struct amount none = amount_not_applicable("the node has no such meter");
        if (quantities[q].energy_domain && q != Q_ENERGY_PACKAGE &&
            !json_object_get(amounts, quantities[q].name))
            json_object_set_new(amounts, quantities[q].name, amount_to_json(&none));
    }
}

struct on_nodes {
    struct store *store;
    struct record record;
    struct node_report report;
    int64_t seen_ms;
    struct error *error;
};

static int put_record_on(const char *host, void *arg)
{
    struct on_nodes *on = arg;
    snprintf(on->record.origin.node, NAME_SIZE, "%s", host);
    return store_put_record(on->store, &on->record, on->error);
}

static int put_records(struct store *store, const struct facts *step, const json_t *json,
                       struct error *error)
{
    struct on_nodes on = {.store = store, .error = error};
    struct record *record = &on.record;
    bool ended = step->time_end != FACT_UNKNOWN;

    record_init(record);
    record->origin = (struct origin){
        .job_id = step->job_id, .uid = step->uid, .start_ms = step->time_start * 1000};
    record->step_id = step->step_id;
    record->revision = 1;
    record->state = ended ? RECORD_ENDED : RECORD_RUNNING;
    record->end_ms =
        (ended ? step->time_end : number_of(json, "read_at", step->time_start + 1)) * 1000;
    record->elapsed = (double)(record->end_ms - record->origin.start_ms) / 1000;
    record->cpus = step->ncpus / step->nnodes;
    record->gpus = number_of(json, "gpus", 0);
    snprintf(record->group, NAME_SIZE, "%s", text_of(json, "counter_group", "default"));
    record->definitions = json_object_get(json, "definitions");
    record->devices = json_object_get(json, "devices");
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        expand_numbers(json_object_get(json_array_get(record->devices, i), "quantities"));

    json_t *amounts = json_object_get(json, "quantities");
    expand_numbers(amounts);
    complete_energy(amounts);
    if (amounts_from_json(&record->amounts, amounts, error) < 0)
        return -1;
    derive_energy(record->amounts.of);
    return hostlist_each(step->nodelist, put_record_on, &on);
}

static int put_step(struct store *store, const struct facts *job, const json_t *json,
                    struct error *error)
{
    struct facts step = *job;
    step.is_step = true;
    step.name = text_of(json, "step", "batch");
    step.ntasks = 1;
    if (step_parse(step.name, &step.step_id) < 0)
        return fail(error, "no step is called %s", step.name);
    read_facts(&step, json);
    if (store_put_facts(store, &step, error) < 0)
        return -1;
    return json_object_get(json, "quantities") ? put_records(store, &step, json, error) : 0;
}

static int put_job(struct store *store, const json_t *json, const json_t *steps,
                   struct error *error)
{
    struct facts job;
    facts_init(&job, SOURCE_SACCT, number_of(json, "job_id", 1));
    job.uid = job.gid = 1000;
    job.exit_code = job.exit_signal = job.suspended = 0;
    job.ncpus = 1;
    job.nodelist = "n1";
    job.name = "job";
    read_facts(&job, json);
    int result = store_put_facts(store, &job, error);
    for (size_t i = 0; result == 0 && i < json_array_size(steps); i++)
        result = put_step(store, &job, json_array_get(steps, i), error);
    return result;
}

int fixture_put_series(struct store *store, const struct origin *origin, struct series *series,
                       struct error *error)
{
    struct packed_series packed = {*origin, .revision = 1};
    series_pack(series, &packed.packed);
    int result = store_put_series(store, &packed, error);
    free(packed.packed.data);
    series_release(series);
    return result;
}

static int put_series(struct store *store, const json_t *json, struct error *error)
{
    const json_t *lengths = json_object_get(json, "lengths_ms");
    json_t *tracks = json_object_get(json, "points"), *points;
    struct series series = {0};
    struct origin origin;
    size_t count = 0;
    const char *name;

    if (origin_from_json(&origin, json, error) < 0)
        return -1;
    json_object_foreach (tracks, name, points)
        count = json_array_size(points);
    for (size_t i = 0; i < count; i++) {
        int64_t length_ms = lengths ? json_integer_value(json_array_get(lengths, i))
                                    : number_of(json, "point_ms", 1000);
        series_append(&series, series_length_ms(&series) + length_ms, lengths);
        json_object_foreach (tracks, name, points)
            if (json_is_number(json_array_get(points, i)))
                series_put(&series, quantity_find(name), NULL,
                           json_number_value(json_array_get(points, i)), 1);
    }
    return fixture_put_series(store, &origin, &series, error);
}

static int put_report_on(const char *host, void *arg)
{
    struct on_nodes *on = arg;
    return store_put_report(on->store, host, &on->report, on->seen_ms, on->error);
}

static int put_report(struct store *store, const json_t *item, struct error *error)
{
    struct on_nodes on = {.store = store, .seen_ms = number_of(item, "seen_ms", 0), .error = error};
    int result = report_from_json(&on.report, json_object_get(item, "report"), error);
    if (result == 0)
        result = hostlist_each(text_of(item, "node", "n1"), put_report_on, &on);
    report_release(&on.report);
    return result;
}

static int put_coordinator(struct store *store, const json_t *json, struct error *error)
{
    char *sql = sqlite3_mprintf("INSERT INTO coordinators VALUES (%lld, %Q)",
                                (long long)number_of(json, "uid", 0), text_of(json, "account", ""));
    int result = sqlite3_exec(store_db(store), sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return result == SQLITE_OK ? 0 : fail(error, "%s", sqlite3_errstr(result));
}

int fixture_put(struct store *store, json_t *item, struct error *error)
{
    struct record record;
    json_t *json;
    if ((json = json_object_get(item, "job")))
        return put_job(store, json, json_object_get(item, "steps"), error);
    if ((json = json_object_get(item, "record"))) {
        expand_numbers(json_object_get(json, "quantities"));
        complete_energy(json_object_get(json, "quantities"));
        return record_from_json(&record, json, error) < 0 ? -1
                                                          : store_put_record(store, &record, error);
    }
    if ((json = json_object_get(item, "series")))
        return put_series(store, json, error);
    if ((json = json_object_get(item, "coordinator")))
        return put_coordinator(store, json, error);
    if (json_object_get(item, "report"))
        return put_report(store, item, error);
    if (json_object_get(item, "steps_listed_since"))
        return store_note_steps_listed(store, number_of(item, "steps_listed_since", 0), error);
    if (json_object_get(item, "cluster"))
        return store_put_cluster(store, text_of(item, "cluster", ""), error);
    return fail(error, "this is no kind of item that fixture.h lists");
}

int fixture_put_text(struct store *store, const char *item, struct error *error)
{
    json_error_t problem;
    json_t *json = json_loads(item, 0, &problem);
    int result = json ? fixture_put(store, json, error) : fail(error, "%s", problem.text);
    json_decref(json);
    return result;
}
