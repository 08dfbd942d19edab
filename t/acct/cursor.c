/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Queries on a real database. */
#include "t/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/query/cursor.h"
#include "store/query/job_keys.h"
#include "t/acct/fixture.h"

#define ANN 1000
#define BOB 2000
#define CAROL 3000 /* coordinates Bob's account */
#define DAVE 4000  /* has no jobs */
#define NJOBS 400
#define T0 1700000000

static const struct viewer root = {.admin = true};

static int set_up(void **state)
{
    *state = store_open(":memory:", STORE_CREATE, NULL);
    return *state ? store_begin(*state, NULL) : -1;
}

static int tear_down(void **state)
{
    store_close(*state);
    return 0;
}

/* Add an item of fixture.h, written with ' for ". */
PRINTF_LIKE(2, 3) static void put(struct store *store, const char *format, ...)
{
    char item[2048];
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof(item), format, arguments);
    va_end(arguments);
    for (char *quote = item; (quote = strchr(quote, '\''));)
        *quote = '"';
    if (fixture_put_text(store, item, &error) < 0)
        fail_msg("%s: %s", error.text, item);
}

static void commit(struct store *store)
{
    assert_int_equal(store_commit_all(store, NULL), 0);
}

struct rows {
    size_t count;
    struct row *items[NJOBS];
};

/* The rows last until the next call. Clears the query. */
static const struct rows *ask(struct store *store, struct viewer viewer, struct query *query)
{
    static struct rows rows;
    struct error error;
    const struct row *row;
    int found;

    while (rows.count > 0)
        free(rows.items[--rows.count]);
    query->fields = ALL_FIELDS;
    query->quantities = ALL_QUANTITIES;
    struct cursor *cursor = cursor_open(store, &viewer, query, &error);
    if (!cursor)
        fail_msg("%s", error.text);
    while ((found = cursor_next(cursor, &row, &error)) > 0) {
        assert_true(rows.count < NJOBS);
        assert_non_null(rows.items[rows.count++] = row_copy(row));
    }
    assert_int_equal(found, 0);
    cursor_close(cursor);
    query_clear(query);
    return &rows;
}

static struct query *with(struct query *query, enum filter filter, const char *value)
{
    assert_int_equal(query_add(query, filter, value, NULL), 0);
    return query;
}

static void put_report(struct store *store, const char *nodes, int job_id, int uid)
{
    put(store,
        "{'node': '%s', 'seen_ms': %d000, 'report': {'interval': 30, 'cpus_held': 2, 'rates': "
        "{'flops': 7},"
        " 'hardware': {'arch': 'icx', 'cpu': 'X', 'sockets': 1, 'cores': 4, 'cpus': 8, 'gpus': 0},"
        " 'jobs': [{'job_id': %d, 'uid': %d, 'cpus_held': 2, 'per_second': {'flops': 5}}]}}",
        nodes, T0 + 50, job_id, uid);
}

/* Ann's job 1 and Bob's job 2, running, with every kind of row that a job can have. */
static void put_two_users(struct store *store)
{
    for (int id = 1; id <= 2; id++) {
        put(store,
            "{'job': {'job_id': %d, 'uid': %d, 'account': 'a%d', 'time_start': %d, 'nodelist': "
            "'n%d'},"
            " 'steps': [{'quantities': {'flops': 1},"
            " 'devices': [{'kind': 'gpu', 'name': '0', 'quantities': {'energy_gpu': 1}}]}]}",
            id, id * ANN, id, T0, id);
        put(store,
            "{'series': {'cluster': '', 'node': 'n%d', 'job_id': %d, 'uid': %d, 'start_ms': %d000,"
            " 'points': {'flops': [1, 2]}}}",
            id, id, id * ANN, T0);
        put_report(store, id == 1 ? "n1" : "n2", id, id * ANN);
    }
    put(store, "{'coordinator': {'uid': %d, 'account': 'a2'}}", CAROL);
    put(store,
        "{'record': {'cluster': '', 'node': 'n1', 'job_id': 0, 'uid': 0, 'start_ms': %d000, "
        "'step': '0', 'revision': 1,"
        " 'state': 'ended', 'end_ms': %d000, 'elapsed': 9, 'cpus': 0, 'gpus': 0, 'group': '', "
        "'quantities': {'energy': 9}}}",
        T0, T0 + 9);
    commit(store);
}

/* A bit for each job id that shows, however the jobs are asked for. */
static unsigned visible_jobs(struct store *store, struct viewer viewer, enum query_kind kind)
{
    unsigned ids = 0;
    for (int way = 0; way < 6; way++) {
        struct query query = {.kind = kind, .steps = true, .key = way < 2 ? way + 1 : 0};
        if (way == 2 || way == 3)
            with(&query, FILTER_ID, way == 2 ? "1" : "2");
        if (way == 4)
            with(with(&query, FILTER_UID, "1000"), FILTER_UID, "2000");
        const struct rows *rows = ask(store, viewer, &query);
        for (size_t i = 0; i < rows->count; i++)
            ids |= 1U << rows->items[i]->job_id;
    }
    return ids >> 1;
}

static void no_kind_of_query_shows_a_job_to_a_stranger(void **state)
{
    put_two_users(*state);
    for (enum query_kind kind = 0; kind < NQUERY_KINDS; kind++) {
        if (kind == QUERY_IDLE || kind == QUERY_NODES || kind == QUERY_DEFINITIONS ||
            kind == QUERY_CLUSTER || kind == QUERY_FLEET || kind == QUERY_ACCOUNTS)
            continue;
        assert_int_equal(visible_jobs(*state, root, kind), 3);
        assert_int_equal(visible_jobs(*state, (struct viewer){ANN}, kind), 1);
        assert_int_equal(visible_jobs(*state, (struct viewer){BOB}, kind), 2);
        assert_int_equal(visible_jobs(*state, (struct viewer){CAROL}, kind), 2);
        assert_int_equal(visible_jobs(*state, (struct viewer){DAVE}, kind), 0);
    }
}

static void idle_time_and_single_nodes_are_for_admins(void **state)
{
    put_two_users(*state);
    assert_int_equal(ask(*state, root, &(struct query){.kind = QUERY_IDLE})->count, 1);
    assert_int_equal(
        ask(*state, (struct viewer){CAROL}, &(struct query){.kind = QUERY_IDLE})->count, 0);
    const struct rows *nodes = ask(*state, root, &(struct query){.kind = QUERY_NODES});
    assert_int_equal(nodes->count, 2);
    assert_true(nodes->items[0]->job_id == ROW_NONE && nodes->items[0]->uid == ROW_NONE);
    assert_true(nodes->items[0]->amounts[Q_FLOPS].value == 7);

    struct query one = {.kind = QUERY_NODES};
    nodes = ask(*state, (struct viewer){DAVE}, with(&one, FILTER_NODE, "n1"));
    assert_int_equal(nodes->count, 1);
    assert_true(nodes->items[0]->kind == ROW_CLUSTER && nodes->items[0]->nnodes == 2);
    assert_string_equal(nodes->items[0]->node, "");
}

static void a_reused_id_does_not_hide_the_first_owners_job(void **state)
{
    put(*state, "{'job': {'job_id': 7, 'uid': %d, 'time_start': %d, 'time_end': %d}}", ANN, T0,
        T0 + 1);
    put(*state, "{'job': {'job_id': 7, 'uid': %d, 'time_start': %d}}", BOB, T0 + 9000);
    commit(*state);
    assert_int_equal(
        ask(*state, (struct viewer){ANN}, with(&(struct query){0}, FILTER_ID, "7"))->count, 1);
    const struct rows *rows = ask(*state, root, with(&(struct query){0}, FILTER_ID, "7"));
    assert_true(rows->count == 1 && rows->items[0]->uid == BOB);
    assert_int_equal(ask(*state, root, &(struct query){.duplicates = true})->count, 2);
}

static void the_indexes_find_exactly_the_jobs_of_any_window(void **state)
{
    struct {
        int64_t eligible, end;
    } jobs[NJOBS];
    unsigned short seed[3] = {1, 2, 3};

    for (int i = 0; i < NJOBS; i++) {
        /* Lengths at and beside the powers at which the index changes class. */
        jobs[i].eligible = T0 + nrand48(seed) % 100000;
        jobs[i].end = jobs[i].eligible + (1 << nrand48(seed) % 22) + nrand48(seed) % 3 - 1;
        put(*state,
            "{'job': {'job_id': %d, 'uid': %d, 'time_submit': %lld, 'time_start': %lld, '%s': "
            "%lld}}",
            i + 1, i % 2 ? ANN : BOB, (long long)jobs[i].eligible,
            (long long)(jobs[i].eligible + jobs[i].end) / 2, i % 20 ? "time_end" : "unused",
            (long long)jobs[i].end);
        jobs[i].end = i % 20 ? jobs[i].end : INT64_MAX;
    }
    commit(*state);
    for (int round = 0; round < 200; round++) {
        bool as_ann = round % 2;
        struct query query = {.end = jobs[nrand48(seed) % NJOBS].eligible + nrand48(seed) % 3};
        query.start = round % 3 ? query.end - 1 - nrand48(seed) % 5000
                                : jobs[1 + nrand48(seed) % 19].end + round % 2;
        query.end = query.end > query.start ? query.end : query.start + 1;
        size_t expected = 0;
        for (int i = 0; i < NJOBS; i++)
            expected +=
                jobs[i].eligible < query.end && jobs[i].end >= query.start && (i % 2 || !as_ann);
        const struct rows *rows = ask(*state, as_ann ? (struct viewer){ANN} : root, &query);
        assert_int_equal(rows->count, expected);
        for (size_t i = 1; i < rows->count; i++)
            assert_true(rows->items[i - 1]->submit <= rows->items[i]->submit);
    }
}

/* Ids take SQLite's own sort, and a window that of job_keys.c. */
static void a_window_lists_what_the_ids_do_and_in_the_same_order(void **state)
{
    unsigned short seed[3] = {4, 5, 6};
    int64_t keys[NJOBS];

    for (int i = 0; i < NJOBS; i++) {
        long submit = T0 + 10 * (nrand48(seed) % 30), array = nrand48(seed) % 4;

        put(*state,
            "{'job': {'job_id': %ld, 'uid': %d, 'time_submit': %ld, 'time_eligible': %ld,"
            " 'time_start': %ld, 'time_end': %ld, '%s': %ld, '%s': %ld}}",
            1 + nrand48(seed) % 300, i % 2 ? ANN : BOB, submit, submit + nrand48(seed) % 50,
            submit + 50, submit + 50 + (1L << nrand48(seed) % 12),
            array ? "array_job_id" : "unused", array, array ? "array_task_id" : "unused2",
            nrand48(seed) % 3);
    }
    commit(*state);
    for (int round = 0; round < 4; round++) {
        struct viewer viewer = round % 2 ? (struct viewer){ANN} : root;
        const struct rows *rows = ask(*state, viewer, &(struct query){.duplicates = round / 2});
        struct query by_id = {.duplicates = round / 2};
        size_t count = rows->count;

        assert_in_range(count, 100, NJOBS);
        for (size_t i = 0; i < count; i++)
            keys[i] = rows->items[i]->key;
        for (int id = 1; id <= 300; id++) {
            char text[16];

            snprintf(text, sizeof text, "%d", id);
            with(&by_id, FILTER_ID, text);
        }
        rows = ask(*state, viewer, &by_id);
        assert_int_equal(rows->count, count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(rows->items[i]->key, keys[i]);
    }
}

static void a_window_of_more_jobs_than_keys_are_kept_for_is_whole_and_in_order(void **state)
{
    struct query query = {.fields = BIT(F_JOB_ID)};
    char *insert = sqlite3_mprintf(
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
        " INSERT INTO jobs (job_id, uid, state, time_submit, time_eligible)"
        " SELECT i + 1, 0, 'PENDING', %d - i, %d FROM n",
        MAX_JOB_KEYS, T0, T0);
    int64_t next = MAX_JOB_KEYS + 1;
    const struct row *row;

    assert_int_equal(sqlite3_exec(store_db(*state), insert, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_free(insert);
    struct cursor *cursor = cursor_open(*state, &root, &query, NULL);

    while (cursor_next(cursor, &row, NULL) > 0)
        assert_true(row->job_id == next--);
    assert_int_equal(next, 0);
    cursor_close(cursor);
}

static void a_jobs_nodes_add_up_to_the_job(void **state)
{
    put(*state,
        "{'job': {'time_start': %d, 'time_end': %d, 'nodelist': 'n[2,10]', 'ncpus': 8}, 'steps': ["
        " {'nodelist': 'n2', 'ncpus': 4, 'quantities': {'flops': 1, 'memory_peak': 9}},"
        " {'step': '0', 'time_start': %d, 'quantities': {'flops': 10, 'memory_peak': 5}}]}",
        T0, T0 + 10, T0 + 1);
    commit(*state);
    assert_true(ask(*state, root, &(struct query){0})->items[0]->amounts[Q_FLOPS].value == 21);
    const struct rows *rows = ask(*state, root, &(struct query){.kind = QUERY_JOB_NODES});
    assert_int_equal(rows->count, 2);
    const struct row *first = rows->items[0], *second = rows->items[1];
    assert_string_equal(first->node, "n2");
    assert_true(first->amounts[Q_FLOPS].value == 11 && first->amounts[Q_MEMORY_PEAK].value == 9);
    assert_true(first->elapsed == 10 && first->cpus == 4 && first->job_id == 1);
    assert_true(second->amounts[Q_FLOPS].value == 10 && second->elapsed == 10 &&
                second->cpu_seconds == 40);
    assert_int_equal(second->amounts[Q_ENERGY].quality, QUALITY_UNAVAILABLE);
}

static void live_rates_that_lack_a_node_are_partial(void **state)
{
    put(*state,
        "{'job': {'time_start': %d, 'nodelist': 'n[1-4]', 'ncpus': 8}, 'steps': [{'quantities': "
        "{}}]}",
        T0);
    put_report(*state, "n[1-3]", 1, ANN);
    commit(*state);
    const struct rows *rows =
        ask(*state, root, &(struct query){.kind = QUERY_LIVE, .running = true});
    assert_int_equal(rows->count, 1);
    const struct amount *flops = &rows->items[0]->amounts[Q_FLOPS];
    assert_true(flops->value == 15 && flops->quality == QUALITY_PARTIAL && flops->coverage == 0.75);
    assert_int_equal(rows->items[0]->amounts[Q_ENERGY].quality, QUALITY_UNAVAILABLE);
}

static void a_filters_text_is_never_sql(void **state)
{
    put_two_users(*state);
    for (enum filter filter = FILTER_ACCOUNT; filter <= FILTER_NODE; filter++)
        for (enum query_kind kind = QUERY_JOBS; kind <= QUERY_JOB_NODES; kind++)
            assert_int_equal(
                ask(*state, root, with(&(struct query){.kind = kind}, filter, "x') OR ('%'='%"))
                    ->count,
                0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_kind_of_query_shows_a_job_to_a_stranger),
        TEST(idle_time_and_single_nodes_are_for_admins),
        TEST(a_reused_id_does_not_hide_the_first_owners_job),
        TEST(the_indexes_find_exactly_the_jobs_of_any_window),
        TEST(a_window_lists_what_the_ids_do_and_in_the_same_order),
        TEST(a_window_of_more_jobs_than_keys_are_kept_for_is_whole_and_in_order),
        TEST(a_jobs_nodes_add_up_to_the_job),
        TEST(live_rates_that_lack_a_node_are_partial),
        TEST(a_filters_text_is_never_sql),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
