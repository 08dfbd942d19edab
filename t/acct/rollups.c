/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary is the same with roll-ups and without. Jobs, idle time, later changes and questions are
 * drawn at random, over five weeks that have a change of summer time in each zone. */
#include "t/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "report/model/calendar.h"
#include "report/render/summary_sheet.h"
#include "server/rollup_maker.h"
#include "store/facts.h"
#include "store/site.h"
#include "store/write.h"
#include "t/server/samples.h"

#define FIRST_DAY INT64_C(1774051200) /* 21 March 2026 */
#define DAY INT64_C(86400)
#define HOUR 3600
#define DAYS 35
#define NOW (FIRST_DAY + DAYS * DAY)
#define JOBS 160
#define NODES 4
#define USERS 3
#define CHANGES 8
#define QUESTIONS 6

#define PICK(...) ((const char *const[]){__VA_ARGS__})[pick(COUNT(__VA_ARGS__))]
#define COUNT(...) (sizeof(const char *const[]){__VA_ARGS__} / sizeof(char *))

/* Berlin; Santiago, where the change repeats the hour before midnight; and Adelaide, whose days do
 * not begin on an hour of UTC. */
#define ZONES                                                                                      \
    "CET-1CEST,M3.5.0,M10.5.0/3", "<-04>4<-03>,M9.1.6/24,M4.1.6/24",                               \
        "ACST-9:30ACDT,M10.1.0,M4.1.0/3"

extern const struct store_module jobmeter_store;

static char folder[64], path[128];
static struct store *store;
static struct error error;
static unsigned short seed[3];
static size_t rows_read;

static struct job {
    struct facts facts;
    int first_node;
    uint32_t revision;
} jobs[JOBS + CHANGES];
static size_t njobs;

static void must(int rc)
{
    if (rc < 0)
        fail_msg("%s", error.text);
}

static void run_sql(const char *text)
{
    if (sqlite3_exec(store_db(store), text, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s: %s", text, sqlite3_errmsg(store_db(store)));
}

static int64_t pick(int64_t count)
{
    return (int64_t)(erand48(seed) * (double)count);
}

static void set_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

/* Often on an edge of a day or a month, or a second beside one. */
static int64_t pick_time(void)
{
    int64_t time = FIRST_DAY + pick(DAYS * DAY);

    if (pick(3) > 0)
        return time;
    return calendar_start(time, pick(4) ? CALENDAR_DAY : CALENDAR_MONTH) + pick(3) - 1;
}

static void put_record(uint32_t job_id, uint32_t uid, int node, int64_t start_ms, double seconds,
                       uint32_t revision)
{
    struct record record =
        sample_record(job_id, 0, (char[]){'n', (char)('0' + node), 0}, 0, seconds);

    record.origin.uid = uid;
    record.origin.start_ms = start_ms;
    record.end_ms += start_ms;
    record.revision = revision;
    record.step_nodes = 0;
    record.gpus = pick(8) == 0;
    for (int q = 0; q < NQUANTITIES; q++) {
        struct amount *amount = &record.amounts.of[q];

        amount->value *= erand48(seed);
        if (pick(60) == 0)
            *amount = amount_unavailable("a meter failed");
        else if (pick(60) == 0 && amount_has_value(amount))
            amount_limit(amount, erand48(seed), "the agent was away");
    }
    derive_energy(record.amounts.of);
    must(store_put_record(store, &record, &error));
}

/* Some nodes send nothing, and some have a clock that is wrong. */
static void put_records(struct job *job)
{
    const struct facts *facts = &job->facts;
    int64_t end = facts->time_end == FACT_UNKNOWN ? NOW : facts->time_end;

    job->revision++;
    for (int i = 0; i < facts->nnodes; i++)
        if (pick(10) > 0)
            put_record(facts->job_id, (uint32_t)facts->uid, job->first_node + i,
                       1000 * (facts->time_start + (facts->job_id % 9 ? 0 : 40)) - 700,
                       (double)(end - facts->time_start) + 1.4, job->revision);
}

static void put_job(uint32_t id, int64_t uid, int64_t start)
{
    static const char *const lists[][2] = {{"n0", "n[0-1]"}, {"n1", "n[1-2]"}, {"n2", "n[2-3]"}};
    struct job *job = &jobs[njobs++];
    struct facts *facts = &job->facts;
    int64_t length = pick(4) ? (int64_t)pow(2 * DAY, erand48(seed)) - 1 : pick_time() - start;

    *job = (struct job){.first_node = (int)pick(NODES - 1)};
    facts_init(facts, SOURCE_SACCT, id);
    facts->uid = uid;
    facts->time_submit = facts->time_eligible = start - pick(3) * pick(HOUR);
    facts->time_start = start;
    facts->state = "RUNNING";
    facts->slurm_elapsed = llabs(NOW - start); /* else it would go by the real clock */
    if (start + llabs(length) < NOW) {
        facts->state = "COMPLETED";
        facts->time_end = start + (facts->slurm_elapsed = llabs(length));
    }
    facts->nnodes = 1 + pick(2);
    facts->ncpus = 4 * facts->nnodes;
    facts->nodelist = lists[job->first_node][facts->nnodes - 1];
    facts->account = PICK("physics", "Physics", "biology", "");
    facts->partition = PICK("main", "long");
    facts->qos = PICK("normal", "high");
    if (pick(20) > 0)
        must(store_put_facts(store, facts, &error));
    put_records(job);
}

static void put_idle(uint32_t revision)
{
    int64_t hour = pick_time() / HOUR * HOUR, skipped = pick(2) * 1800;

    put_record(JOB_IDLE, 0, (int)pick(NODES), 1000 * (hour + skipped), (double)(HOUR - skipped),
               revision);
}

static void fill(void)
{
    struct node_report report = sample_report();

    must(store_begin(store, &error));
    for (int node = 0; node < NODES; node++)
        must(store_put_report(store, (char[]){'n', (char)('0' + node), 0}, &report, 1000, &error));
    must(store_put_coordinator(store, 1, "physics", &error));
    for (njobs = 0; njobs < JOBS;)
        put_job((uint32_t)njobs + 1, 1 + pick(USERS), pick_time());
    for (int i = 0; i < JOBS; i++)
        put_idle(1);
    must(store_commit_all(store, &error));
}

static void change(int which)
{
    struct job *job = &jobs[pick(JOBS)];
    struct facts *facts = &job->facts;

    must(store_begin(store, &error));
    if (which == 0) { /* late records */
        for (int i = 0; i < 10; i++)
            put_records(&jobs[pick(JOBS)]);
    } else if (which == 1) { /* a requeue */
        put_job(facts->job_id, facts->uid, facts->time_start + 2 * DAY);
    } else if (which == 2) { /* Slurm thinks again */
        facts->time_end = facts->time_start + (facts->slurm_elapsed = pick(DAY));
        facts->account = "history";
        must(store_put_facts(store, facts, &error));
    } else if (which == 3) {
        for (int i = 0; i < 10; i++)
            put_idle(2);
    } else if (which == 4) { /* what jobmeter db prune does */
        run_sql("DELETE FROM series; UPDATE nodes SET hardware = NULL WHERE name = 'n3'");
    } else if (which == 5) {
        run_sql("DELETE FROM jobs WHERE job_id % 17 = 0");
    } else if (which == 6) { /* as release 0.1.0 stored them, which go by the nodes' clocks */
        run_sql("UPDATE jobs SET mean_cpus = NULL, mean_cores = NULL WHERE job_id % 3 = 0");
    } else {
        put_job(1000, 1, pick_time());
    }
    must(store_commit_all(store, &error));
}

static void count_rows(size_t count)
{
    rows_read += count > 0;
}

struct question {
    const char *keys;
    struct viewer viewer;
    struct query query;
    enum summary_order order;
};

/* With every field that sums can give. */
static json_t *answer(const struct question *question)
{
    struct source *source = source_open_database(&jobmeter_store, path, question->viewer, &error);
    struct metrics *metrics = source ? metrics_create(source, 300, &error) : NULL;
    struct summary summary = {.order = question->order, .metrics = metrics, .now_ms = 1000 * NOW};
    struct metric_list fields = {0};
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    json_t *json;

    assert_non_null(metrics);
    source_set_progress(source, count_rows);
    for (const struct metric *metric = NULL; (metric = metrics_next(metrics, metric));) {
        if (metric->needs.nodes || metric->needs.fields & BIT(F_EXTRAS))
            continue;
        metric_list_add(&fields, metric);
        needs_add(&summary.needs, &metric->needs);
    }
    must(summary_set_keys(&summary, question->keys, &error));
    must(summary_load(&summary, source, &question->query, &error));
    must(summary_write(out, &(struct layout){.json = true}, &summary, &fields, &error));
    fclose(out);
    assert_non_null(json = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL));
    free(text);
    summary_clear(&summary);
    metrics_destroy(metrics);
    source_close(source);
    return json;
}

/* Sums in another order differ in their last digits, and may name another of several reasons. */
static void assert_same(json_t *a, json_t *b, const char *name, const struct question *question)
{
    const char *key;
    json_t *member;
    bool same = a && b && json_typeof(a) == json_typeof(b) &&
                json_object_size(a) == json_object_size(b) &&
                json_array_size(a) == json_array_size(b);

    if (same && json_is_number(a))
        same = fabs(json_number_value(a) - json_number_value(b)) <=
               1e-8 * fabs(json_number_value(a)) + 1e-9;
    else if (same && json_is_string(a) && strcmp(name, "reason") != 0)
        same = json_equal(a, b);
    if (!same)
        fail_msg("by %s for uid %u from %lld to %lld in %s, %s is %.200s for %.200s",
                 question->keys, question->viewer.uid, (long long)question->query.start,
                 (long long)question->query.end, getenv("TZ"), name, json_dumps(a, JSON_ENCODE_ANY),
                 json_dumps(b, JSON_ENCODE_ANY));
    json_object_foreach (a, key, member)
        assert_same(member, json_object_get(b, key), strcmp(key, "value") ? key : name, question);
    for (size_t i = 0; i < json_array_size(a); i++)
        assert_same(json_array_get(a, i), json_array_get(b, i), name, question);
}

/* Returns the share of the scan's rows that were read with roll-ups. */
static double assert_equals_scan(const struct question *question)
{
    json_t *summed, *scanned;
    size_t rows_with_sums;

    rows_read = 0;
    summed = answer(question);
    rows_with_sums = rows_read;
    run_sql("UPDATE rollups SET version = -version");
    rows_read = 0;
    scanned = answer(question);
    run_sql("UPDATE rollups SET version = -version");
    assert_same(summed, scanned, "", question);
    json_decref(summed);
    json_decref(scanned);
    return (double)rows_with_sums / (double)rows_read;
}

static void ask_at_random(void)
{
    struct question question = {PICK("user", "account", "partition", "qos", "node", "day", "month",
                                     "year", "month,account", "node,month", "day,partition",
                                     "year,user,qos", "node,account", "hour"),
                                {(uint32_t)pick(USERS), pick(3) > 0},
                                {.start = pick(2) ? pick_time() : FIRST_DAY - 40 * DAY},
                                pick(8) ? ORDER_NATURAL : ORDER_WASTED_SECONDS};
    static const struct {
        enum filter filter;
        const char *value;
    } filters[] = {{FILTER_UID, "2"},    {FILTER_ACCOUNT, "PHYSICS"}, {FILTER_PARTITION, "long"},
                   {FILTER_QOS, "high"}, {FILTER_NODE, "n1"},         {FILTER_STATE, "RUNNING"}};
    int64_t filter = pick(16);

    question.query.end = pick(2) ? pick_time() : NOW;
    if (question.query.end <= question.query.start)
        question.query.end = NOW + 1;
    if (filter < (int64_t)(sizeof filters / sizeof *filters))
        must(query_add(&question.query, filters[filter].filter, filters[filter].value, &error));
    assert_equals_scan(&question);
    query_clear(&question.query);
}

static int setup(void **state)
{
    snprintf(folder, sizeof folder, "/tmp/jobmeter-rollups-XXXXXX");
    snprintf(path, sizeof path, "%s/db", mkdtemp(folder));
    if (!(store = store_open(path, STORE_CREATE, &error)))
        return -1;
    run_sql("PRAGMA synchronous = OFF");
    return 0;
}

static int teardown(void **state)
{
    store_close(store);
    return unlink(path) | rmdir(folder);
}

/* $SEEDS asks for more of them. */
static void summaries_equal_the_scan_whatever_changes(void **state)
{
    static const char *const zones[] = {ZONES};
    const char *seeds = getenv("SEEDS");

    for (long number = 0; number < (seeds ? strtol(seeds, NULL, 10) : 3); number++) {
        memcpy(seed, (unsigned short[]){(unsigned short)number, 2026, 7}, sizeof seed);
        set_zone(zones[number % 3]);
        fill();
        for (int which = 0; which < CHANGES; which++) {
            set_zone(zones[number % 3]);
            must(rollups_make_alone(store, NOW - DAY, &error));
            change(which);
            if (pick(2))
                must(rollups_make_alone(store, NOW - DAY, &error));
            for (int i = 0; i < QUESTIONS; i++) {
                if (pick(8) == 0) /* a client in another zone */
                    set_zone(PICK(ZONES, "UTC0"));
                ask_at_random();
            }
        }
        assert_int_equal(teardown(state) | setup(state), 0);
    }
}

static void sums_by_each_key_read_few_rows(void **state)
{
    static const char *const keys[] = {"user", "account", "partition", "qos",
                                       "node", "day",     "month",     "year"};

    set_zone("UTC0");
    must(store_begin(store, &error));
    for (uint32_t id = 1; id <= 2000; id++) {
        put_record(id, 1 + id % USERS, (int)id % NODES, 1000 * (FIRST_DAY + INT64_C(200) * id + 1),
                   60, 1);
        put_record(JOB_IDLE, 0, (int)id % NODES, 1000 * (FIRST_DAY + INT64_C(200) * id), 60, 1);
    }
    must(store_commit_all(store, &error));
    must(rollups_make_alone(store, NOW, &error));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        assert_true(assert_equals_scan(&(struct question){
                        keys[i], {.admin = true}, {.start = FIRST_DAY - 40 * DAY, .end = NOW}}) <
                    0.01);
}

static int write_after_a_change(void *writes, store_writing *function, void *arg, struct error *why)
{
    if (++*(int *)writes == 2)
        run_sql("UPDATE jobs SET energy = 2 * energy");
    must(store_begin(store, why));
    must(function(store, arg, why));
    return store_commit_all(store, why);
}

static void a_change_while_a_rollup_is_being_made_is_not_lost(void **state)
{
    int writes = 0;

    fill();
    must(rollups_make(&(struct rollup_maker){store, write_after_a_change, &writes}, NOW, &error));
    assert_equals_scan(&(struct question){"user", {.admin = true}, {.start = 1, .end = NOW}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(summaries_equal_the_scan_whatever_changes, setup, teardown),
        cmocka_unit_test_setup_teardown(sums_by_each_key_read_few_rows, setup, teardown),
        cmocka_unit_test_setup_teardown(a_change_while_a_rollup_is_being_made_is_not_lost, setup,
                                        teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
