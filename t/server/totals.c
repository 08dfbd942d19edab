/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records add up to steps and jobs, and whatever is missing shows. */
#include "t/server/store_fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct record of_nodes(uint32_t count, const char *node, double seconds)
{
    struct record record = sample_record(1, 0, node, T0, seconds);

    record.step_nodes = count;
    return record;
}

static struct record running(struct record record, uint32_t revision)
{
    record.state = RECORD_RUNNING;
    record.revision = revision;
    return record;
}

static void a_job_is_the_sum_of_its_steps_and_nodes(void **state)
{
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 12));
    put_record(of_nodes(2, "n1", 10));
    put_record(of_nodes(2, "n2", 9));
    assert_rows("SELECT node, cpu_time FROM records WHERE step_id = 0", "1|40.0;2|36.0");
    assert_rows("SELECT step_id, cpu_time, elapsed, cpus FROM steps",
                "-5|48.0|12.0|4;0|76.0|10.0|8");
    assert_rows("SELECT nodes_reported, elapsed, cpus FROM jobs", "2|12.0|8");
    assert_amount("jobs", Q_CPU_TIME, 124, "measured", 100);
    assert_string_equal(amount_in("jobs", Q_ENERGY_GPU).reason, "the job has no GPUs");
    assert_rows("SELECT energy_gpu IS NULL FROM jobs", "1");
}

static void put_step_of_memory(uint32_t step, const char *node, int start, double seconds,
                               double bytes)
{
    struct record record = sample_record(1, step, node, T0 + start, seconds);

    record.amounts.of[Q_MEMORY_PEAK] = amount_of(bytes, QUALITY_MEASURED);
    put_record(record);
}

static void a_jobs_memory_is_that_of_the_steps_that_ran_together_on_one_node(void **state)
{
    put_step_of_memory(STEP_BATCH, "n1", 0, 30, 5);
    put_step_of_memory(0, "n1", 0, 10, 1000);
    put_step_of_memory(1, "n1", 10, 20, 900);
    put_step_of_memory(2, "n2", 0, 30, 800);
    assert_amount("jobs", Q_MEMORY_PEAK, 1000, "measured", 100);
    put_step_of_memory(3, "n1", 15, 5, 700);
    assert_amount("jobs", Q_MEMORY_PEAK, 5 + 900 + 700, "estimated", 100);
}

static void a_record_counts_once_and_only_a_newer_one_replaces_it(void **state)
{
    struct record died = of_nodes(1, "n1", 7);

    put_record(running(of_nodes(1, "n1", 5), 8));
    put_record(running(of_nodes(1, "n1", 3), 7));
    assert_rows("SELECT cpu_time, running, state FROM jobs", "20.0|1|RUNNING");
    put_record(of_nodes(1, "n1", 10));
    put_record(of_nodes(1, "n1", 10));
    died.state = RECORD_DIED;
    died.revision = 99;
    put_record(died);
    assert_rows("SELECT cpu_time, running FROM jobs", "40.0|0");
    assert_rows("SELECT count(*) FROM records", "1");
}

static void a_node_that_never_reports_shows_in_the_coverage(void **state)
{
    put_record(of_nodes(4, "n1", 10));
    assert_amount("steps", Q_CPU_TIME, 40, "partial", 25);
    assert_amount("records", Q_CPU_TIME, 40, "measured", 100);
    put_facts(job_facts(SOURCE_SACCT, 1, 0, 0, 10, 4));
    put_facts(step_facts(1, 0, 0, 10, 4));
    put_record(of_nodes(4, "n2", 10));
    put_record(of_nodes(4, "n3", 10));
    assert_amount("jobs", Q_ENERGY, 3000, "partial", 75);
    assert_string_equal(amount_in("jobs", Q_FLOPS).reason, "some nodes sent no record");
    put_record(of_nodes(4, "n4", 10));
    assert_amount("jobs", Q_ENERGY, 4000, "measured", 100);
}

static void a_node_that_cannot_count_a_quantity_leaves_the_others_whole(void **state)
{
    struct record other = of_nodes(2, "n2", 10);

    other.amounts.of[Q_FLOPS] = amount_unavailable("this CPU has no FLOP events");
    other.amounts.of[Q_CYCLES] = amount_of(1, QUALITY_SCALED);
    put_record(of_nodes(2, "n1", 10));
    put_record(other);
    assert_amount("jobs", Q_FLOPS, 10000000000, "partial", 50);
    assert_string_equal(amount_in("jobs", Q_FLOPS).reason, "this CPU has no FLOP events");
    assert_int_equal(amount_in("jobs", Q_CYCLES).quality, QUALITY_SCALED);
    assert_amount("jobs", Q_CPU_TIME, 80, "measured", 100);
}

static void a_node_without_a_record_may_have_run_anything(void **state)
{
    put_facts(job_facts(SOURCE_SACCT, 1, 0, 0, 100, 2));
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 100));
    assert_amount("jobs", Q_CPU_TIME, 400, "partial", 50);
    assert_amount("jobs", Q_ENERGY, 10000, "partial", 50);
}

static void a_node_that_is_used_for_part_of_the_job_lacks_only_energy(void **state)
{
    put_facts(job_facts(SOURCE_SACCT, 1, 0, 0, 100, 2));
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 100));
    put_record(sample_record(1, 0, "n2", T0 + 50, 50));
    assert_amount("jobs", Q_CPU_TIME, 600, "measured", 100);
    assert_amount("jobs", Q_ENERGY, 15000, "partial", 75);
}

static void without_sacct_a_missed_step_shows_by_its_number(void **state)
{
    put_facts(job_facts(SOURCE_SQUEUE, 1, 0, 0, 3, 1));
    put_record(sample_record(1, 0, "n1", T0, 1));
    put_record(sample_record(1, 2, "n1", T0 + 2, 1));
    assert_amount("jobs", Q_CPU_TIME, 8, "partial", 67);
    put_record(sample_record(1, 1, "n1", T0 + 1, 1));
    assert_amount("jobs", Q_CPU_TIME, 12, "measured", 100);
}

static void a_step_that_only_slurm_knows_is_there_and_makes_its_job_partial(void **state)
{
    put_facts(job_facts(SOURCE_SACCT, 1, 0, 0, 40, 1));
    put_facts(step_facts(1, 1, 10, 40, 1));
    assert_amount("jobs", Q_CPU_TIME, 0, "unavailable", 0);
    put_record(of_nodes(1, "n1", 10));
    assert_amount("steps WHERE step_id = 1", Q_CPU_TIME, 0, "unavailable", 0);
    assert_amount("jobs", Q_CPU_TIME, 40, "partial", 25);
}

static void a_record_that_never_ends_is_partial_once_slurm_ends_the_step(void **state)
{
    put_record(running(of_nodes(1, "n1", 30), 1));
    put_facts(job_facts(SOURCE_SACCT, 1, 0, 0, OPEN, 1));
    assert_amount("jobs", Q_CPU_TIME, 120, "measured", 100);
    put_facts(step_facts(1, 0, 0, 100, 1));
    assert_amount("steps", Q_CPU_TIME, 120, "partial", 30);
    assert_amount("jobs", Q_CPU_TIME, 120, "partial", 30);
    put_record(of_nodes(1, "n1", 100));
    assert_amount("jobs", Q_CPU_TIME, 400, "measured", 100);
}

static void the_pieces_from_an_agent_that_lost_its_state_add_up(void **state)
{
    put_record(running(of_nodes(1, "n1", 30), 1));
    put_record(sample_record(1, 0, "n1", T0 + 50, 50));
    put_facts(job_facts(SOURCE_SACCT, 1, 0, 0, 100, 1));
    put_facts(step_facts(1, 0, 0, 100, 1));
    assert_rows("SELECT count(*), sum(running) FROM jobs", "1|0");
    assert_amount("jobs", Q_CPU_TIME, 320, "partial", 80);
}

static void an_agent_that_lost_its_state_ends_the_record_and_keeps_its_counts(void **state)
{
    for (uint32_t job_id = 1; job_id <= 2; job_id++) {
        struct record sent = running(sample_record(job_id, 0, "n1", T0, 30), 3);
        struct record lost = sample_record(job_id, 0, "n1", T0, 100);

        lost.state = RECORD_DIED;
        lost.revision = 0;
        lost.amounts.of[Q_CPU_TIME] = amount_unavailable("lost");
        put_record(job_id == 1 ? sent : lost);
        put_record(job_id == 1 ? lost : sent);
    }
    assert_rows("SELECT cpu_time, running, " CPU_TIME_QUALITY " FROM jobs",
                "120.0|0|partial;120.0|0|partial");
}

static void a_socket_that_steps_share_is_measured_for_their_job(void **state)
{
    for (uint32_t step = 0; step < 2; step++) {
        struct record record = sample_record(1, step, "n1", T0, 10);

        record.amounts.of[Q_ENERGY_PACKAGE].quality = QUALITY_APPORTIONED;
        put_record(record);
    }
    assert_amount("steps", Q_ENERGY, 1000, "apportioned", 100);
    assert_amount("jobs", Q_ENERGY, 2000, "measured", 100);
}

static void a_quantity_of_one_steps_group_is_partial_for_the_job(void **state)
{
    struct record record = of_nodes(1, "n1", 10);

    record.amounts.nextras = 1;
    record.amounts.extras[0] =
        (struct extra){intern("branches"), false, amount_of(5, QUALITY_MEASURED)};
    put_record(record);
    put_record(sample_record(1, 1, "n1", T0 + 10, 30));
    assert_rows("SELECT extras FROM steps WHERE step_id = 0",
                "{\"branches\":{\"value\":5.0,\"quality\":\"measured\"}}");
    assert_non_null(strstr(rows("SELECT extras FROM jobs"), "\"partial\""));
    assert_non_null(strstr(rows("SELECT extras FROM jobs"), "\"coverage\":0.25"));
}

static void without_sacct_a_step_ends_as_its_worst_task(void **state)
{
    static const int statuses[] = {0, 3 << 8, 9, -1};

    for (uint32_t step = 0; step < 4; step++) {
        struct record record = sample_record(1, step, "n1", T0, 1);

        record.step_nodes = 2;
        put_record(record);
        assert_rows("SELECT state FROM steps ORDER BY step_id DESC LIMIT 1", "RUNNING");
        strcpy(record.origin.node, "n2");
        record.wait_status = statuses[step];
        put_record(record);
    }
    assert_rows("SELECT state, exit_code, exit_signal FROM steps",
                "COMPLETED|0|0;FAILED|3|0;CANCELLED|0|9;UNKNOWN||");
}

static void a_large_jobs_totals_may_wait_but_are_not_forgotten(void **state)
{
    bool lagged = false;

    for (int i = 0; i < 400; i++) {
        char node[NAME_SIZE];
        struct record record;

        snprintf(node, sizeof node, "n%d", i);
        record = of_nodes(400, node, 1);
        assert_int_equal(store_begin(store, NULL), 0);
        assert_int_equal(store_put_record(store, &record, NULL), 0);
        assert_int_equal(store_commit(store, NULL), 0);
        lagged |= store_lags(store);
    }
    assert_true(lagged);
    put_record(sample_record(2, 0, "n1", T0, 1));
    assert_amount("jobs WHERE job_id = 1", Q_CPU_TIME, 1600, "measured", 100);
}

static void what_was_rolled_back_leaves_no_trace(void **state)
{
    struct record lost = of_nodes(1, "n1", 10), kept = lost;

    lost.amounts.of[Q_FLOPS] = amount_unavailable("aaa");
    kept.amounts.of[Q_FLOPS] = amount_unavailable("bbb");
    assert_int_equal(store_begin(store, NULL), 0);
    assert_int_equal(store_put_record(store, &lost, NULL), 0);
    assert_string_equal(amount_in("records", Q_FLOPS).reason, "aaa");
    store_rollback(store);
    put_record(kept);
    assert_string_equal(amount_in("jobs", Q_FLOPS).reason, "bbb");
}

/* Any quantity may lack a value, be 0, or be past 2^64. */
static struct amount random_amount(unsigned short seed[3], enum quantity quantity)
{
    double kind = erand48(seed), value = pow(10, 33 * erand48(seed) - 7);

    if (kind < 0.2)
        return amount_unavailable("not today");
    value = quantities[quantity].is_integer ? round(value) : value;
    return amount_of(kind < 0.4 ? 0 : value, QUALITY_MEASURED);
}

static void assert_stored(const char *from, const struct record *record)
{
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        struct amount sent = record->amounts.of[q], got = amount_in(from, q);

        if (q != Q_ENERGY && (got.quality != sent.quality ||
                              fabs(got.value - sent.value) > 5.1e-7 + 1e-15 * sent.value))
            fail_msg("%s: %s is %.17g, not %.17g", from, quantities[q].name, got.value, sent.value);
    }
}

static void every_quantity_comes_back_to_a_millionth(void **state)
{
    unsigned short seed[3] = {1, 2, 3};

    for (uint32_t step = 0; step < 5; step++) {
        struct record record = sample_record(1, step, "n1", T0, 10);
        char from[80];

        for (enum quantity q = 0; q < NQUANTITIES; q++)
            record.amounts.of[q] = random_amount(seed, q);
        snprintf(from, sizeof from, "records WHERE step_id = %u AND node = 1", step);
        put_record(record);
        assert_stored(from, &record);
        /* The first record's values move from the step's row to its own. */
        put_record(sample_record(1, step, "n2", T0, 10));
        assert_stored(from, &record);
    }
    assert_rows("SELECT DISTINCT group_name FROM records", "default");
}

static void each_column_holds_the_quantity_of_its_name(void **state)
{
    struct record record = sample_record(1, 0, "n1", T0, 10);

    record.amounts.of[Q_ENERGY_GPU] = amount_of(7, QUALITY_MEASURED);
    record.amounts.of[Q_ENERGY].value += 7;
    record.amounts.of[Q_CPU_TIME].value = 39;
    put_record(record);
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        char query[80];

        snprintf(query, sizeof query, "SELECT %s FROM records", quantities[q].name);
        if (quantity_has_column(q))
            assert_true(fabs(strtod(rows(query), NULL) - record.amounts.of[q].value) < 0.6);
    }
}

static void damaged_details_are_unavailable(void **state)
{
    put_record(sample_record(1, 0, "n1", T0, 10));
    rows("UPDATE jobs SET details = substr(details, 1, length(details) - 1)");
    assert_string_equal(amount_in("jobs", Q_SYSTEM_TIME).reason, "the database is damaged");
    assert_amount("jobs", Q_CPU_TIME, 40, "measured", 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_fixture_test(a_job_is_the_sum_of_its_steps_and_nodes),
        store_fixture_test(a_jobs_memory_is_that_of_the_steps_that_ran_together_on_one_node),
        store_fixture_test(a_record_counts_once_and_only_a_newer_one_replaces_it),
        store_fixture_test(a_node_that_never_reports_shows_in_the_coverage),
        store_fixture_test(a_node_that_cannot_count_a_quantity_leaves_the_others_whole),
        store_fixture_test(a_node_without_a_record_may_have_run_anything),
        store_fixture_test(a_node_that_is_used_for_part_of_the_job_lacks_only_energy),
        store_fixture_test(without_sacct_a_missed_step_shows_by_its_number),
        store_fixture_test(an_agent_that_lost_its_state_ends_the_record_and_keeps_its_counts),
        store_fixture_test(a_step_that_only_slurm_knows_is_there_and_makes_its_job_partial),
        store_fixture_test(a_record_that_never_ends_is_partial_once_slurm_ends_the_step),
        store_fixture_test(the_pieces_from_an_agent_that_lost_its_state_add_up),
        store_fixture_test(a_socket_that_steps_share_is_measured_for_their_job),
        store_fixture_test(a_quantity_of_one_steps_group_is_partial_for_the_job),
        store_fixture_test(without_sacct_a_step_ends_as_its_worst_task),
        store_fixture_test(a_large_jobs_totals_may_wait_but_are_not_forgotten),
        store_fixture_test(what_was_rolled_back_leaves_no_trace),
        store_fixture_test(every_quantity_comes_back_to_a_millionth),
        store_fixture_test(each_column_holds_the_quantity_of_its_name),
        store_fixture_test(damaged_details_are_unavailable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
