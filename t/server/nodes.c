/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is stored of a node apart from its jobs: its idle time, the gaps in that, and findings. */
#include "t/server/store_fixture.h"

#include "store/nodes.h"
#include "store/site.h"

static void an_idle_record_is_replaced_by_its_later_revisions(void **state)
{
    struct record later = sample_record(JOB_IDLE, 0, "n1", T0, 20);

    later.revision = 3;
    put_record(sample_record(JOB_IDLE, 0, "n1", T0, 10));
    put_record(later);
    put_record(sample_record(JOB_IDLE, 0, "n1", T0, 10));
    assert_rows("SELECT energy, (SELECT count(*) FROM jobs) FROM idle", "2000.0|0");
}

#define IDLE_ROWS                                                                                  \
    "SELECT start_ms / 1000 - 1800000000, end_ms / 1000 - 1800000000, energy FROM idle"

static void an_agent_that_is_killed_before_its_first_report_leaves_a_gap(void **state)
{
    put_record(sample_record(JOB_IDLE, 0, "n1", T0, 0));
    put_record(sample_record(JOB_IDLE, 0, "n1", T0 + 40, 10));
    assert_rows(IDLE_ROWS, "0|0|0.0;0|40|;40|50|1000.0");
}

static void time_without_an_idle_record_is_a_gap_until_one_comes(void **state)
{
    put_record(sample_record(JOB_IDLE, 0, "n1", T0, 10));
    put_record(sample_record(JOB_IDLE, 0, "n1", T0 + 3700, 10));
    assert_rows(IDLE_ROWS, "0|10|1000.0;10|3600|;3600|3700|;3700|3710|1000.0");
    put_record(sample_record(JOB_IDLE, 0, "n1", T0 + 100, 100));
    put_record(sample_record(JOB_IDLE, 0, "n1", T0 + 3600, 100));
    assert_rows(IDLE_ROWS, "0|10|1000.0;10|100|;100|200|10000.0;200|3600|;3600|3700|10000.0;"
                           "3700|3710|1000.0");
}

static void a_step_of_the_clock_is_no_gap(void **state)
{
    for (int i = 0; i < 2; i++) {
        struct record record = sample_record(JOB_IDLE, 0, "n1", T0 + 4000 * i, 10);

        record.steady_ms = 5000 + 10000 * i;
        put_record(record);
    }
    assert_rows(IDLE_ROWS, "0|10|1000.0;4000|4010|1000.0");
}

static void note_silence(int64_t seconds)
{
    assert_int_equal(store_note_silent_nodes(store, 1000 * (T0 + seconds), NULL), 0);
}

static void a_silent_node_has_a_gap_until_now_unless_it_is_powered_down(void **state)
{
    struct node_report report = sample_report();
    struct record record = sample_record(JOB_IDLE, 0, "n1", T0, 10);

    put_record(record);
    assert_int_equal(store_put_report(store, "n1", &report, 1000LL * (T0 + 10), NULL), 0);
    note_silence(40);
    assert_rows(IDLE_ROWS, "0|10|1000.0");
    note_silence(200);
    note_silence(300);
    assert_rows(IDLE_ROWS, "0|10|1000.0;10|300|");

    /* Only the network was away. */
    record = sample_record(JOB_IDLE, 0, "n1", T0, 290);
    record.revision++;
    put_record(record);
    assert_rows(IDLE_ROWS, "0|290|29000.0");

    assert_int_equal(store_put_node_off(store, "n1", true, NULL), 0);
    note_silence(2000);
    put_record(sample_record(JOB_IDLE, 0, "n1", T0 + 2000, 10));
    assert_rows(IDLE_ROWS, "0|290|29000.0;2000|2010|1000.0");
}

static void a_finding_is_kept_only_for_a_node_on_record(void **state)
{
    put_record(sample_record(1, 0, "n1", T0, 1));
    assert_int_equal(store_put_node_finding(store, "n1", 0, "", NULL), 0);
    assert_int_equal(store_put_node_finding(store, "forgotten", 0, "", NULL), 0);
    assert_rows("SELECT node FROM node_findings", "n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_fixture_test(an_idle_record_is_replaced_by_its_later_revisions),
        store_fixture_test(an_agent_that_is_killed_before_its_first_report_leaves_a_gap),
        store_fixture_test(time_without_an_idle_record_is_a_gap_until_one_comes),
        store_fixture_test(a_step_of_the_clock_is_no_gap),
        store_fixture_test(a_silent_node_has_a_gap_until_now_unless_it_is_powered_down),
        store_fixture_test(a_finding_is_kept_only_for_a_node_on_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
