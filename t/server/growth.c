/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The store's work grows no faster than a job, however that is large. */
#include "t/server/store_fixture.h"

#include <stdio.h>
#include <time.h>

#include "store/query/cursor.h"

#define SMALL 500
#define TICK_INSTRUCTIONS 100

static long ticks;

/* Time passes as SQLite works, so the store's pacing is the same in every run. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    *now = (struct timespec){T0 + ticks / 1000000, ticks % 1000000 * 1000};
    return 0;
}

static int tick(void *arg)
{
    ticks++;
    return 0;
}

/* As in the server, where a commit leaves what is costly for later. */
static void commit_with(const struct record *record, struct facts job, const struct facts *step)
{
    assert_int_equal(store_begin(store, NULL) | store_put_record(store, record, NULL) |
                         store_commit(store, NULL),
                     0);
    assert_int_equal(store_begin(store, NULL) | store_put_facts(store, &job, NULL) |
                         store_put_facts(store, step, NULL) | store_commit(store, NULL),
                     0);
}

static void many_steps(uint32_t job_id, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct record record = sample_record(job_id, i, "n1", T0 + i, 1);
        struct facts step = step_facts(job_id, i, i, i + 1, 1);

        commit_with(&record, job_facts(SOURCE_SACCT, job_id, 0, 0, OPEN, 1), &step);
    }
    put_facts(job_facts(SOURCE_SACCT, job_id, 0, 0, count, 1));
}

static void many_nodes(uint32_t job_id, uint32_t count)
{
    struct facts step = step_facts(job_id, 0, 0, 1, count);

    for (uint32_t i = 0; i < count; i++) {
        char node[NAME_SIZE];
        struct record record;

        snprintf(node, sizeof node, "n%u", i);
        record = sample_record(job_id, 0, node, T0, 1);
        commit_with(&record, job_facts(SOURCE_SACCT, job_id, 0, 0, 1, count), &step);
    }
    put_facts(job_facts(SOURCE_SACCT, job_id, 0, 0, 1, count));
}

static void many_tasks(uint32_t job_id, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct record record = sample_record(job_id + i, STEP_BATCH, "n1", T0 + i, 1);
        struct facts task = job_facts(SOURCE_SACCT, job_id + i, 0, i, i + 1, 1);
        struct facts step = step_facts(job_id + i, STEP_BATCH, i, i + 1, 1);

        task.array_job_id = job_id;
        task.array_task_id = i;
        commit_with(&record, task, &step);
    }
}

/* A scrontab entry, whose every run is an attempt of one id. */
static void many_attempts(uint32_t job_id, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        int64_t start = 1800 * (int64_t)i + 59;
        struct record record = sample_record(job_id, STEP_BATCH, "n1", T0 + start, 1);
        struct facts step = step_facts(job_id, STEP_BATCH, start, start + 1, 1);

        commit_with(&record, job_facts(SOURCE_SACCT, job_id, start - 59, start, start + 1, 1),
                    &step);
    }
    assert_rows("SELECT count(*) FROM jobs WHERE attempt != (time_start - 1800000059) / 1800 OR "
                "cpu_time != 4",
                "0");
}

static void list_the_last_attempt(uint32_t job_id)
{
    struct query query = {.fields = BIT(F_ATTEMPT)};
    const struct row *row;
    struct cursor *cursor;
    char id[16];

    snprintf(id, sizeof id, "%u", job_id);
    assert_int_equal(query_add(&query, FILTER_ID, id, NULL), 0);
    assert_non_null(cursor = cursor_open(store, &(struct viewer){.admin = true}, &query, NULL));
    assert_int_equal(cursor_next(cursor, &row, NULL), 1);
    assert_int_equal(cursor_next(cursor, &row, NULL), 0);
    cursor_close(cursor);
    query_clear(&query);
}

static void assert_linear(void (*run)(uint32_t job_id, uint32_t count))
{
    long before = ticks, small;

    sqlite3_progress_handler(store_db(store), TICK_INSTRUCTIONS, tick, NULL);
    run(1, SMALL);
    small = ticks - before;
    run(1000000, 4 * SMALL);
    assert_in_range(ticks - before - small, small, 5 * small);
    assert_rows("SELECT sum(cpu_time), max(" CPU_TIME_QUALITY ") FROM jobs", "10000.0|measured");
}

static void a_job_of_many_steps(void **state)
{
    assert_linear(many_steps);
}

static void a_job_of_many_nodes(void **state)
{
    assert_linear(many_nodes);
}

static void an_array_of_many_tasks(void **state)
{
    assert_linear(many_tasks);
}

static void a_job_of_many_attempts(void **state)
{
    long before, small;

    assert_linear(many_attempts);
    before = ticks;
    list_the_last_attempt(1);
    small = ticks - before;
    list_the_last_attempt(1000000);
    assert_in_range(ticks - before - small, small, 5 * small);
}

/* Nothing works in between, so the job's turn does not come. */
static void what_waits_does_not_pass_for_whole_once_slurm_ends_the_job(void **state)
{
    struct record running = sample_record(1, SMALL, "n1", T0, 5);

    sqlite3_progress_handler(store_db(store), TICK_INSTRUCTIONS, tick, NULL);
    for (uint32_t i = 0; i < SMALL; i++) {
        struct record record = sample_record(1, i, "n1", T0, 1);
        struct facts step = step_facts(1, i, 0, 1, 1);

        commit_with(&record, job_facts(SOURCE_SACCT, 1, 0, 0, OPEN, 1), &step);
    }
    running.state = RECORD_RUNNING;
    assert_int_equal(store_begin(store, NULL) | store_put_record(store, &running, NULL) |
                         store_commit(store, NULL),
                     0);
    assert_true(store_lags(store));
    assert_rows("SELECT cpu_time, elapsed FROM steps WHERE running", "20.0|5.0");

    struct facts ended = job_facts(SOURCE_SACCT, 1, 0, 0, 10, 1);

    assert_int_equal(store_begin(store, NULL) | store_put_facts(store, &ended, NULL) |
                         store_commit(store, NULL),
                     0);
    assert_rows("SELECT cpu_time, " CPU_TIME_QUALITY " FROM jobs", "2020.0|partial");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_fixture_test(a_job_of_many_steps),
        store_fixture_test(a_job_of_many_nodes),
        store_fixture_test(an_array_of_many_tasks),
        store_fixture_test(a_job_of_many_attempts),
        store_fixture_test(what_waits_does_not_pass_for_whole_once_slurm_ends_the_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
