/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records find their attempt, in whatever order nodes and Slurm speak. */
#include "t/server/store_fixture.h"

#include <stdlib.h>
#include <time.h>

#define JOBS "SELECT attempt, source, state, cpu_time FROM jobs ORDER BY attempt"

static void sweep_and_give_up(const struct facts *listed, int64_t quiet_since)
{
    struct awaiting overdue = {.before = time(NULL) + 10, .quiet_since = quiet_since};

    assert_int_equal(store_begin(store, NULL), 0);
    assert_int_equal(store_sweep_begin(store, NULL), 0);
    assert_int_equal(store_put_facts(store, listed, NULL), 0);
    assert_int_equal(store_sweep_end(store, NULL), 0);
    assert_int_equal(store_give_up(store, &overdue, 7, NULL), 0);
    assert_int_equal(store_commit_all(store, NULL), 0);
}

static void slurms_word_completes_what_the_nodes_began(void **state)
{
    put_record(sample_record(7, STEP_BATCH, "n1", T0 + 5, 10));
    assert_rows(JOBS, "0|0|COMPLETING|40.0");
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 5, 15, 1));
    assert_rows(JOBS, "0|2|COMPLETED|40.0");
}

static void a_job_runs_once_its_nodes_say_so_even_if_slurmdbd_has_not_heard(void **state)
{
    struct record record = sample_record(7, STEP_BATCH, "n1", T0 + 5, 1);

    record.state = RECORD_RUNNING;
    put_facts(job_facts(SOURCE_SACCT, 7, 0, OPEN, OPEN, 1));
    put_record(record);
    put_facts(job_facts(SOURCE_SACCT, 7, 0, OPEN, OPEN, 1));
    assert_rows("SELECT state, time_start, awaited > 0 FROM jobs", "RUNNING|1800000005|1");
}

static void a_stub_of_slurmdbds_counts_only_once_it_is_old(void **state)
{
    int64_t now = time(NULL) - T0;

    for (uint32_t job_id = 1; job_id <= 2; job_id++) {
        int64_t end = job_id == 1 ? now + 1000 : now - 1000;
        struct facts stub = job_facts(SOURCE_SACCT, job_id, end, end, end, 1);

        stub.is_stub = true;
        put_facts(stub);
        put_facts(step_facts(job_id, 0, end, end, 1));
    }
    assert_rows("SELECT job_id FROM jobs JOIN steps ON job = id", "2");
}

/* The first is requeued in the second in which it starts, and squeue sees only the second. */
static void two_batch_steps_are_two_attempts(void **state)
{
    for (uint32_t order = 0; order < 4; order++) {
        struct facts waiting = job_facts(SOURCE_SQUEUE, 1 + order, 0, OPEN, OPEN, 1);
        struct facts again = job_facts(SOURCE_SQUEUE, 1 + order, 0, 6, 7, 1);

        waiting.restarts = again.restarts = 1;
        if (order == 0)
            put_facts(job_facts(SOURCE_SQUEUE, 1 + order, 0, OPEN, OPEN, 1));
        if (order == 1)
            put_facts(again);
        put_record(sample_record(1 + order, STEP_BATCH, "n1", T0, 0.5));
        if (order == 2)
            put_facts(waiting);
        put_record(sample_record(1 + order, STEP_BATCH, "n2", T0 + 6, 1));
        put_facts(again);
    }
    assert_rows("SELECT attempt, source, cpu_time, count(*) FROM jobs GROUP BY 1, 2, 3",
                "0|0|2.0|4;1|1|4.0|4");
}

static void an_attempt_that_follows_within_a_second_stays_apart_before_slurm_tells(void **state)
{
    put_record(sample_record(7, STEP_BATCH, "n1", T0, 10));
    put_record(sample_record(7, STEP_BATCH, "n1", T0 + 11, 1));
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 0, OPEN, 1));
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 0, 10, 1));
    assert_rows(JOBS, "0|2|COMPLETED|40.0;1|0|COMPLETING|4.0");
}

static void a_node_whose_clock_is_wrong_by_hours_still_finds_its_job(void **state)
{
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 5, 15, 2));
    put_record(sample_record(7, 0, "n1", T0 - 7200, 10));
    put_record(sample_record(7, 0, "n2", T0 + 7200, 10));
    assert_rows("SELECT cpu_time, elapsed FROM jobs", "80.0|10.0");
}

static void an_id_that_has_wrapped_is_another_job(void **state)
{
    struct record others = sample_record(7, 1, "n1", T0 + 20, 3);

    others.origin.uid = 2000;
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 0, 10, 1));
    put_record(sample_record(7, 0, "n1", T0, 1));
    put_record(sample_record(7, 1, "n2", T0 + 90 * 86400, 2));
    put_record(others);
    assert_rows("SELECT attempt, uid, cpu_time FROM jobs ORDER BY attempt",
                "0|1000|4.0;1|2000|12.0;2|1000|8.0");
}

static void a_step_that_root_runs_in_a_users_job_is_that_jobs(void **state)
{
    struct record record = sample_record(7, 0, "n1", T0 + 5, 1);

    record.origin.uid = 0;
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 0, OPEN, 1));
    put_record(record);
    assert_rows("SELECT uid, cpu_time FROM jobs", "1000|4.0");
}

static void roots_own_job_stays_apart_from_one_that_slurm_never_ended(void **state)
{
    const int64_t later = (int64_t)90 * 86400;
    struct record step = sample_record(7, 0, "n2", T0 + later, 1);
    struct record batch = sample_record(7, STEP_BATCH, "n1", T0 + later, 1);
    struct facts roots = job_facts(SOURCE_SACCT, 7, later, later, later + 1, 2);

    step.origin.uid = batch.origin.uid = 0;
    roots.uid = 0;
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 0, OPEN, 1));
    put_record(step);
    put_record(batch);
    put_facts(roots);
    assert_rows("SELECT uid, cpu_time FROM jobs ORDER BY attempt", "1000|;0|8.0");
}

static void squeue_ends_an_attempt_when_it_shows_the_next(void **state)
{
    struct facts again = job_facts(SOURCE_SQUEUE, 7, 10, OPEN, OPEN, 1);

    again.restarts = 1;
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, OPEN, 1));
    put_record(sample_record(7, STEP_BATCH, "n1", T0, 10));
    put_facts(again);
    put_record(sample_record(7, STEP_BATCH, "n1", T0 + 16, 1));
    assert_rows(JOBS, "0|1|REQUEUED|40.0;1|1|PENDING|4.0");
}

static void an_attempt_that_squeue_saw_only_waiting_has_the_cpus_that_it_got(void **state)
{
    struct facts waiting = job_facts(SOURCE_SQUEUE, 7, 0, OPEN, OPEN, 1);
    struct facts again = job_facts(SOURCE_SQUEUE, 7, 10, OPEN, OPEN, 1);

    waiting.ncpus = again.ncpus = again.restarts = 1;
    put_facts(waiting);
    put_record(sample_record(7, STEP_BATCH, "n1", T0, 10));
    put_facts(again);
    assert_rows("SELECT coalesce(ncpus, cpus), mean_cpus FROM jobs WHERE attempt = 0", "4|4.0");
}

static void an_attempt_that_squeue_missed_is_unknown(void **state)
{
    struct facts again = job_facts(SOURCE_SQUEUE, 7, 10, 16, 17, 1);

    again.restarts = 1;
    put_facts(again);
    put_record(sample_record(7, STEP_BATCH, "n1", T0, 10));
    put_record(sample_record(7, STEP_BATCH, "n1", T0 + 16, 1));
    sweep_and_give_up(&again, T0);
    assert_rows(JOBS, "0|0|UNKNOWN|40.0;1|1|COMPLETED|4.0");
}

static void an_ended_job_is_not_reopened_by_a_source_that_lags(void **state)
{
    struct facts failed = job_facts(SOURCE_SACCT, 7, 0, 0, 10, 1);

    failed.state = "FAILED";
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, 10, 1));
    put_facts(job_facts(SOURCE_SACCT, 7, 0, 0, OPEN, 1));
    assert_rows(JOBS, "0|1|COMPLETED|");
    put_facts(failed);
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, 10, 1));
    assert_rows(JOBS, "0|2|FAILED|");
}

static void a_job_that_slurm_forgets_ends_once_its_nodes_are_quiet_too(void **state)
{
    struct facts listed = job_facts(SOURCE_SQUEUE, 8, 0, 0, OPEN, 1);
    struct record record = sample_record(7, 0, "n1", T0, 30);

    record.state = RECORD_RUNNING;
    put_record(record);
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, OPEN, 1));
    sweep_and_give_up(&listed, T0);
    assert_rows("SELECT state FROM jobs ORDER BY job_id", "RUNNING;RUNNING");
    sweep_and_give_up(&listed, T0 + 1000);
    assert_rows("SELECT state, time_end FROM jobs ORDER BY job_id", "UNKNOWN|1800000030;RUNNING|");
    assert_int_equal(amount_in("jobs WHERE job_id = 7", Q_CPU_TIME).quality, QUALITY_PARTIAL);
}

/* Each number below count, twice, in any order. */
static void shuffle_twice(int *order, int count, unsigned seed)
{
    for (int i = 0; i < 2 * count; i++) {
        int j = rand_r(&seed) % (i + 1);

        order[i] = order[j];
        order[j] = i % count;
    }
}

#define RUNS 60

/* More attempts than a search looks at, as after an outage of both the nodes' link and Slurm. */
static void a_scrontab_entrys_runs_come_out_the_same_in_any_order(void **state)
{
    for (unsigned seed = 1; seed <= 20; seed++) {
        int order[6 * RUNS] = {0};

        store_fixture_teardown(state);
        store_fixture_setup(state);
        shuffle_twice(order, 3 * RUNS, seed);
        for (int i = 0; i < 6 * RUNS; i++) {
            int64_t run = order[i] / 3, start = 300 * run + 290;

            if (order[i] % 3 == 2)
                put_facts(job_facts(SOURCE_SACCT, 7, start - 290, start, start + 10, 1));
            else
                put_record(sample_record(7, order[i] % 3 ? 0 : STEP_BATCH, "n1", T0 + start,
                                         (double)(run + 1) / 8));
        }
        assert_rows("SELECT count(*), sum(source = 2 AND cpu_time = attempt + 1) FROM jobs",
                    "60|60");
        assert_sound();
    }
}

#define ATTEMPTS 3
#define EVENTS_PER_ATTEMPT 8

/* Attempt n runs from 100 n + 10 for 20 (n + 1) seconds, and is requeued as it ends. */
static void play(int event)
{
    int64_t n = event / EVENTS_PER_ATTEMPT, start = 100 * n + 10, length = 20 * (n + 1);
    int64_t submit = n ? start - 100 + 20 * n : 0;
    int what = event % EVENTS_PER_ATTEMPT;
    struct record record = sample_record(7, what % 3 ? 0 : STEP_BATCH, what % 3 == 2 ? "n2" : "n1",
                                         T0 + start, (double)length);
    struct packed_series series = sample_series(&record);

    record.step_nodes = what % 3 ? 2 : 1;
    if (what == 7) {
        put_facts(job_facts(SOURCE_SACCT, 7, submit, start, start + length, 2));
        put_facts(step_facts(7, 0, start, start + length, 2));
    } else if (what == 6) {
        assert_int_equal(store_begin(store, NULL) | store_put_series(store, &series, NULL) |
                             store_commit_all(store, NULL),
                         0);
    } else {
        if (what >= 3) {
            record.state = RECORD_RUNNING;
            record.revision = 1;
            record.amounts.of[Q_CPU_TIME].value = 1;
        }
        put_record(record);
    }
}

/* Everything comes twice and in any order. */
static void a_requeued_job_comes_out_the_same_in_any_order(void **state)
{
    enum {
        EVENTS = ATTEMPTS * EVENTS_PER_ATTEMPT
    };

    for (unsigned seed = 1; seed <= 150; seed++) {
        int order[2 * EVENTS] = {0};

        store_fixture_teardown(state);
        store_fixture_setup(state);
        shuffle_twice(order, EVENTS, seed);
        for (int i = 0; i < 2 * EVENTS; i++)
            play(order[i]);
        assert_rows("SELECT attempt, source, cpu_time, running, " CPU_TIME_QUALITY ","
                    " (SELECT count(*) FROM series WHERE job = jobs.id) FROM jobs ORDER BY attempt",
                    "0|2|240.0|0|measured|1;1|2|480.0|0|measured|1;2|2|720.0|0|measured|1");
        assert_rows("SELECT count(*) FROM steps", "6");
        assert_sound();
    }
}

static struct record at_uptime(uint32_t step_id, int64_t start, double seconds, int64_t uptime)
{
    struct record record = sample_record(7, step_id, "n1", T0 + start, seconds);

    record.steady_ms = 1000 * uptime;
    return record;
}

/* Slurm has forgotten the second job. Its steps end, and so arrive, before its script. */
static void a_reused_id_is_another_job(void **state)
{
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, 1, 1));
    put_record(at_uptime(STEP_BATCH, 0, 1, 100));
    put_record(at_uptime(0, 20, 3, 120));
    put_record(at_uptime(STEP_BATCH, 20, 4, 120));
    assert_rows(JOBS, "0|1|COMPLETED|4.0;1|0|COMPLETING|28.0");
}

static void even_if_the_first_had_no_script(void **state)
{
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, 1, 1));
    put_record(at_uptime(0, 0, 1, 100));
    put_record(at_uptime(STEP_BATCH, 20, 4, 120));
    assert_rows(JOBS, "0|1|COMPLETED|4.0;1|0|COMPLETING|16.0");
}

static void a_step_that_began_while_the_clock_was_ahead_is_not(void **state)
{
    put_facts(job_facts(SOURCE_SQUEUE, 7, 0, 0, 10, 1));
    put_record(at_uptime(STEP_BATCH, 0, 10, 100));
    put_record(at_uptime(0, 62, 3, 102));
    assert_rows(JOBS, "0|1|COMPLETED|52.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_fixture_test(a_reused_id_is_another_job),
        store_fixture_test(even_if_the_first_had_no_script),
        store_fixture_test(a_step_that_began_while_the_clock_was_ahead_is_not),
        store_fixture_test(slurms_word_completes_what_the_nodes_began),
        store_fixture_test(a_job_runs_once_its_nodes_say_so_even_if_slurmdbd_has_not_heard),
        store_fixture_test(a_stub_of_slurmdbds_counts_only_once_it_is_old),
        store_fixture_test(two_batch_steps_are_two_attempts),
        store_fixture_test(an_attempt_that_follows_within_a_second_stays_apart_before_slurm_tells),
        store_fixture_test(a_node_whose_clock_is_wrong_by_hours_still_finds_its_job),
        store_fixture_test(an_id_that_has_wrapped_is_another_job),
        store_fixture_test(a_step_that_root_runs_in_a_users_job_is_that_jobs),
        store_fixture_test(roots_own_job_stays_apart_from_one_that_slurm_never_ended),
        store_fixture_test(squeue_ends_an_attempt_when_it_shows_the_next),
        store_fixture_test(an_attempt_that_squeue_saw_only_waiting_has_the_cpus_that_it_got),
        store_fixture_test(an_attempt_that_squeue_missed_is_unknown),
        store_fixture_test(an_ended_job_is_not_reopened_by_a_source_that_lags),
        store_fixture_test(a_job_that_slurm_forgets_ends_once_its_nodes_are_quiet_too),
        store_fixture_test(a_scrontab_entrys_runs_come_out_the_same_in_any_order),
        store_fixture_test(a_requeued_job_comes_out_the_same_in_any_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
