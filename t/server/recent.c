/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the server holds in memory. The same batches go to a store that holds, and to one that
 * writes everything. */
#include "t/server/store_fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "store/nodes.h"
#include "store/query/answer.h"
#include "store/recent/internal.h"

#define NODES 3
#define JOBS 4
#define ROUNDS 12
#define SEEDS 3

static char folder[64], path[128];
static struct store *holding, *reader;
static struct recent *recent;
static struct error error;
static struct viewer viewer;
static uint32_t reported_uid;       /* of the job in a node's report */
static int64_t began, window_start; /* seconds */

static void must(int rc)
{
    if (rc < 0)
        fail_msg("%s", error.text);
}

static void start_server(void)
{
    assert_non_null(holding = store_open(path, STORE_CREATE, &error));
    sqlite3_exec(store_db(holding), "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    assert_non_null(recent = recent_create(holding, &error));
    assert_non_null(reader = store_open(path, STORE_READ, &error));
    recent_share(recent, reader);
}

static void kill_server(void)
{
    store_close(reader);
    store_close(holding);
    recent_destroy(recent);
}

static void stop_server(void)
{
    must(store_begin(holding, &error));
    must(recent_finish(holding, &error));
    must(store_commit_all(holding, &error));
    kill_server();
}

static int setup(void **state)
{
    snprintf(folder, sizeof folder, "/tmp/jobmeter-recent-XXXXXX");
    snprintf(path, sizeof path, "%s/db", mkdtemp(folder));
    began = epoch_ms() / 1000 - 60;
    window_start = 0;
    viewer = (struct viewer){.admin = true};
    reported_uid = SAMPLE_UID;
    start_server();
    return store_fixture_setup(state);
}

static int teardown(void **state)
{
    kill_server();
    return store_fixture_teardown(state) | unlink(path) | rmdir(folder);
}

static void commit(void)
{
    must(store_commit_all(holding, &error));
    while (store_lags(holding)) {
        must(store_begin(holding, &error));
        must(store_commit_all(holding, &error));
    }
}

static void hold(const struct batch *batch)
{
    must(store_begin(holding, &error));
    must(store_put_hardware(holding, batch->sender.node, &batch->report.hardware, &error));
    must(recent_put_batch(holding, batch, batch->records->end_ms, false, &error));
}

static void write_all(const struct batch *batch)
{
    const char *node = batch->sender.node;

    must(store_begin(store, &error));
    must(store_put_hardware(store, node, &batch->report.hardware, &error));
    for (size_t i = 0; i < batch->nrecords; i++)
        must(store_put_record(store, &batch->records[i], &error));
    must(store_put_series(store, batch->series, &error));
    must(store_put_report(store, node, &batch->report, batch->records->end_ms, &error));
    must(store_commit_all(store, &error));
}

static struct record revision_of(uint32_t job, uint32_t step, const char *node, int round,
                                 enum record_state state)
{
    struct record record = sample_record(job, step, node, began, 10 * round + 10);

    record.revision = (uint32_t)round + 1;
    record.state = state;
    record.step_nodes = step == STEP_BATCH ? 1 : NODES;
    if (job == JOB_IDLE) /* so that it never ends on the hour */
        record.end_ms++;
    if (round % 5 == 4)
        record.amounts.of[Q_MEM_BYTES] = amount_unavailable("the meter failed");
    record.amounts.nextras = 1;
    record.amounts.extras[0] = (struct extra){intern("l2"), false, record.amounts.of[Q_FLOPS]};
    return record;
}

enum mishap {
    NO_MISHAP,
    SENT_TWICE,
    FAILS_FIRST,
};

/* One node's report of a job's two steps, at 100 W each, and of 100 W of idle power. */
static void deliver(uint32_t job, int node, int round, enum record_state state, enum mishap mishap)
{
    struct batch batch = {.has_report = true, .report = sample_report(), .nseries = 1};
    const char *name = batch.sender.node;
    struct job_rates rates = {job, reported_uid, 4};
    struct record records[3];
    struct packed_series series;
    struct device_figures gpu = {"gpu", "0", "Made-up GPU"};

    snprintf(batch.sender.node, NAME_SIZE, "n%d", node);
    records[0] = revision_of(job, 0, name, round, state);
    records[1] = revision_of(JOB_IDLE, 0, name, round, RECORD_ENDED);
    records[2] = revision_of(job, STEP_BATCH, name, round, state);
    gpu.amounts.of[Q_ENERGY_GPU] = amount_of(round, QUALITY_MEASURED);
    records[0].devices = json_pack("[o]", device_to_json(&gpu, BIT(Q_ENERGY_GPU)));
    series = sample_series(&records[0]);
    for (int q = 0; q < NQUANTITIES; q++)
        rates.rates[q] = amount_of(batch.report.rates[q] += round, QUALITY_MEASURED);
    batch.report.jobs = &rates;
    batch.report.njobs = 1;
    batch.records = records;
    batch.nrecords = node == 0 ? 3 : 2;
    batch.series = &series;

    write_all(&batch);
    if (mishap != NO_MISHAP)
        hold(&batch);
    if (mishap == SENT_TWICE)
        commit();
    if (mishap == FAILS_FIRST)
        store_rollback(holding);
    hold(&batch);
    commit();
    json_decref(records[0].devices);
}

static void tell(uint32_t job, bool has_ended)
{
    struct facts facts = job_facts(SOURCE_SACCT, job, began - T0, began - T0,
                                   has_ended ? began - T0 + INT64_C(10) * ROUNDS : OPEN, NODES);

    facts.account = job % 2 ? "odd" : "even";
    facts.partition = "main";
    facts.nodelist = "n[0-2]";
    put_facts(facts);
    must(store_begin(holding, &error));
    must(store_put_facts(holding, &facts, &error));
    commit();
}

static struct buffer answer_of(struct store *from, enum query_kind kind)
{
    struct query query = {kind, ALL_FIELDS & ~BIT(F_SLURM_ELAPSED), ALL_QUANTITIES, .steps = true,
                          .start = window_start};
    char *json = query_to_json(&query, &error);
    struct answer *answer = answer_open(from, &viewer, json, strlen(json), &error);
    struct buffer all = {0};

    assert_non_null(answer);
    for (struct bytes piece; (piece = answer_next(answer)).size > 0; all.size += piece.size) {
        assert_non_null(buffer_reserve(&all, piece.size));
        memcpy(all.data + all.size, piece.data, piece.size);
    }
    answer_close(answer);
    free(json);
    assert_non_null(all.data);
    return all;
}

static void assert_same_answers(void)
{
    for (enum query_kind kind = 0; kind <= QUERY_DEVICES; kind++) {
        struct buffer held = {0}, written = {0};
        int64_t second;

        /* A running job's figures depend on the second in which they are read. */
        do {
            free(held.data);
            free(written.data);
            second = epoch_ms() / 1000;
            held = answer_of(reader, kind);
            written = answer_of(store, kind);
        } while (epoch_ms() / 1000 != second);
        if (held.size != written.size || memcmp(held.data, written.data, held.size) != 0)
            fail_msg("the answers to a query of kind %d differ", kind);
        free(held.data);
        free(written.data);
    }
}

static void add_package(const struct counted_jobs *jobs, void *sum)
{
    if (strcmp(jobs->account, "odd") == 0)
        *(double *)sum += usage_counter(&jobs->counters, Q_ENERGY_PACKAGE);
}

static double joules_of_odd(void)
{
    double sum = 0;

    recent_each_counted(reader, false, add_package, &sum);
    return sum;
}

static double of_cluster(enum quantity quantity)
{
    struct usage_counters counters = recent_cluster_counters(reader);

    assert_true(count_bits(quantities_with_counters()) <= MAX_COUNTERS);
    return usage_counter(&counters, quantity);
}

static void run_at_random(unsigned short seed[3])
{
    int rounds[JOBS][NODES] = {0};

    for (int step = 0; step < JOBS * NODES * ROUNDS / 2; step++) {
        uint32_t job = 1 + (uint32_t)(erand48(seed) * JOBS);
        int node = (int)(erand48(seed) * NODES), *round = &rounds[job - 1][node];
        double luck = erand48(seed);
        enum record_state state = luck < 0.06   ? RECORD_ENDED
                                  : luck < 0.09 ? RECORD_DIED
                                                : RECORD_RUNNING;

        if (luck > 0.85)
            tell(job, luck > 0.97);
        else if (*round >= 0)
            deliver(job, node, (*round)++, state, (enum mishap)(erand48(seed) * 3));
        if (state != RECORD_RUNNING)
            *round = -1;
        assert_same_answers();
    }
    for (uint32_t job = 1; job <= JOBS; job++)
        tell(job, job == 1);
}

static void queries_and_counters_are_as_if_all_were_written(void **state)
{
    for (unsigned short seed = 0; seed < SEEDS; seed++) {
        run_at_random((unsigned short[]){seed, 7, seed});
        assert_true(joules_of_odd() > 0);
        assert_true(joules_of_odd() ==
                    strtod(rows("SELECT sum(energy_package) FROM jobs WHERE job_id % 2"), NULL));
        assert_true(of_cluster(Q_ENERGY_DRAM) ==
                    strtod(rows("SELECT sum(energy_dram) + (SELECT sum(energy_dram) FROM idle)"
                                " FROM jobs"),
                           NULL));
        assert_true(isnan(of_cluster(Q_ENERGY_GPU)));
        stop_server();
        start_server();
        assert_same_answers();
        assert_int_equal(teardown(state), 0);
        assert_int_equal(setup(state), 0);
    }
}

static void a_report_of_running_steps_writes_nothing(void **state)
{
    int64_t before;

    deliver(1, 0, 0, RECORD_RUNNING, NO_MISHAP);
    tell(1, false);
    before = store_log_bytes(path);
    for (int round = 1; round < ROUNDS; round++)
        deliver(1, 0, round, RECORD_RUNNING, NO_MISHAP);
    assert_int_equal(store_log_bytes(path), before);
    deliver(1, 0, ROUNDS, RECORD_ENDED, NO_MISHAP);
    assert_true(store_log_bytes(path) > before);
}

static void a_window_that_starts_after_the_written_idle_time_has_the_rest(void **state)
{
    for (int round = 0; round < 5; round++)
        deliver(1, 1, round, RECORD_RUNNING, NO_MISHAP);
    window_start = began + 30;
    assert_same_answers();
}

static void a_user_gets_the_latest_rates_and_none_from_a_node_that_the_job_has_left(void **state)
{
    viewer = (struct viewer){SAMPLE_UID};
    tell(1, false);
    for (int round = 0; round < 3; round++)
        deliver(1, 1, round, RECORD_RUNNING, NO_MISHAP);
    assert_string_equal(rows("SELECT count(*) FROM live"), "1");
    assert_same_answers();
    reported_uid++;
    deliver(1, 1, 3, RECORD_RUNNING, NO_MISHAP);
    assert_same_answers();
    reported_uid--;
    deliver(1, 2, 0, RECORD_RUNNING, NO_MISHAP);
    deliver(1, 2, 1, RECORD_RUNNING, NO_MISHAP);
    assert_same_answers();
}

static void an_idle_record_without_length_is_in_no_answer(void **state)
{
    struct record first = revision_of(JOB_IDLE, 0, "n1", 0, RECORD_ENDED);
    struct buffer before = answer_of(store, QUERY_IDLE), after;

    first.end_ms = first.origin.start_ms;
    first.elapsed = 0;
    must(store_begin(store, &error));
    must(store_put_record(store, &first, &error));
    must(store_commit_all(store, &error));
    assert_string_equal(rows("SELECT count(*) FROM idle"), "1");
    after = answer_of(store, QUERY_IDLE);
    assert_int_equal(after.size, before.size);
    free(before.data);
    free(after.data);
}

static void a_kill_loses_no_final_record_and_counts_nothing_twice(void **state)
{
    tell(1, false);
    for (int round = 0; round < 5; round++)
        deliver(1, 1, round, RECORD_RUNNING, NO_MISHAP);
    assert_true(joules_of_odd() == 50 * 80);
    kill_server();
    start_server();
    deliver(1, 1, 5, RECORD_RUNNING, NO_MISHAP);
    assert_same_answers();
    assert_true(joules_of_odd() == 0);
    deliver(1, 1, 6, RECORD_ENDED, NO_MISHAP);
    assert_true(joules_of_odd() == 10 * 80);

    kill_server();
    start_server();
    deliver(1, 1, 6, RECORD_ENDED, NO_MISHAP);
    assert_same_answers();
    assert_true(joules_of_odd() == 0);
}

static void after_a_stop_the_counters_go_on_from_what_was_counted(void **state)
{
    tell(1, false);
    for (int round = 0; round < 5; round++)
        deliver(1, 1, round, RECORD_RUNNING, NO_MISHAP);
    stop_server();
    start_server();
    deliver(1, 1, 7, RECORD_RUNNING, NO_MISHAP);
    assert_true(joules_of_odd() == 30 * 80);
}

static void on_a_large_cluster_first_revisions_wait_for_a_sweep(void **state)
{
    int64_t before;

    tell(1, false);
    deliver(2, 1, 0, RECORD_ENDED, NO_MISHAP);
    recent->nnodes = 10000;
    before = store_log_bytes(path);
    deliver(1, 1, 0, RECORD_RUNNING, SENT_TWICE);
    deliver(1, 1, 1, RECORD_RUNNING, FAILS_FIRST);
    assert_int_equal(store_log_bytes(path), before);
    recent->next_sweep = 0;
    tell(1, false);
    assert_same_answers();
    deliver(1, 1, 2, RECORD_RUNNING, NO_MISHAP);
    deliver(3, 1, 2, RECORD_RUNNING, NO_MISHAP);
    deliver(3, 1, 3, RECORD_ENDED, NO_MISHAP);
    tell(3, true);
    assert_same_answers();
    assert_true(joules_of_odd() == (30 + 40) * 80);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(queries_and_counters_are_as_if_all_were_written),
        TEST(a_report_of_running_steps_writes_nothing),
        TEST(a_window_that_starts_after_the_written_idle_time_has_the_rest),
        TEST(a_user_gets_the_latest_rates_and_none_from_a_node_that_the_job_has_left),
        TEST(an_idle_record_without_length_is_in_no_answer),
        TEST(on_a_large_cluster_first_revisions_wait_for_a_sweep),
        TEST(a_kill_loses_no_final_record_and_counts_nothing_twice),
        TEST(after_a_stop_the_counters_go_on_from_what_was_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
