/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's time and size are what Slurm gave it, and its coverage is a share of that. */
#include "t/server/store_fixture.h"

#include <math.h>
#include <string.h>

#include "store/job_sum.h"

#define GIVEN "SELECT round(elapsed, 1), round(cpu_seconds, 1), round(core_seconds, 1) FROM "

static struct facts with_cpus(struct facts facts, int64_t cpus)
{
    facts.ncpus = cpus;
    facts.nodelist = facts.nnodes == 1 ? "n1" : "n[1-2]";
    return facts;
}

static void put_job(enum fact_source source, int64_t seconds, int64_t nodes, int64_t cpus)
{
    put_facts(with_cpus(job_facts(source, 1, 0, 0, seconds, nodes), cpus));
}

/* A script that owned its four cores for so many of its seconds, and did nothing. */
static struct record script(double seconds, double owned)
{
    struct record record = sample_record(1, STEP_BATCH, "n1", T0, seconds);

    record.amounts.of[Q_CPU_TIME].value = record.amounts.of[Q_FLOPS].value = 0;
    record.amounts.of[Q_CORE_TIME].value = 4 * owned;
    return record;
}

static void sacct_lists_all_steps(void)
{
    assert_int_equal(store_note_steps_listed(store, T0, NULL), 0);
}

static void two_threads_a_core(void)
{
    struct node_report report = sample_report();

    assert_int_equal(store_put_hardware(store, "n1", &report.hardware, NULL), 0);
}

static void time_without_a_step_is_idle_and_lacks_its_energy(void **state)
{
    put_job(SOURCE_SQUEUE, 12, 1, 4);
    put_record(sample_record(1, 0, "n1", T0 + 6, 2));
    assert_rows(GIVEN "jobs", "12.0|48.0|48.0");
    assert_amount("jobs", Q_CPU_TIME, 8, "measured", 100);
    assert_amount("jobs", Q_ENERGY, 200, "partial", 17);
    assert_amount("steps", Q_ENERGY, 200, "measured", 100);
}

static void a_partial_total_tells_of_an_estimate_in_it(void **state)
{
    struct record record = sample_record(1, 0, "n1", T0 + 6, 2);

    amount_weaken(&record.amounts.of[Q_ENERGY_PACKAGE], QUALITY_ESTIMATED, NULL);
    put_job(SOURCE_SQUEUE, 12, 1, 4);
    put_record(record);
    assert_amount("jobs", Q_ENERGY, 200, "partial", 17);
    assert_string_equal(amount_in("jobs", Q_ENERGY).reason,
                        NO_STEP_REASON "; the rest is estimated");
    assert_string_equal(amount_in("jobs", Q_CORE_TIME).reason, NO_STEP_REASON);
}

static void so_are_cores_without_a_step(void **state)
{
    put_job(SOURCE_SQUEUE, 10, 1, 16);
    put_record(sample_record(1, 0, "n1", T0, 10));
    assert_rows(GIVEN "jobs", "10.0|160.0|160.0");
    assert_amount("jobs", Q_ENERGY, 1000, "partial", 25);
}

static void only_sacct_can_tell_that_a_node_or_a_job_ran_no_step(void **state)
{
    put_job(SOURCE_SQUEUE, 100, 2, 8);
    assert_amount("jobs", Q_CPU_TIME, 0, "unavailable", 0);
    sacct_lists_all_steps();
    put_job(SOURCE_SACCT, 100, 2, 8);
    assert_rows(GIVEN "jobs", "100.0|800.0|800.0");
    assert_amount("jobs", Q_CPU_TIME, 0, "measured", 100);
    assert_amount("jobs", Q_ENERGY, 0, "unavailable", 0);
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 100));
    assert_amount("jobs", Q_CPU_TIME, 400, "measured", 100);
    assert_amount("jobs", Q_ENERGY, 10000, "partial", 50);
    put_facts(with_cpus(step_facts(1, STEP_EXTERN, 0, 100, 2), 8));
    assert_amount("jobs", Q_CPU_TIME, 400, "partial", 50);
}

static void the_nodes_refine_slurms_seconds(void **state)
{
    put_job(SOURCE_SACCT, 3, 1, 4);
    put_record(script(2.3, 2.3));
    assert_rows(GIVEN "jobs", "2.3|9.2|9.2");
    assert_amount("jobs", Q_ENERGY, 230, "measured", 100);
}

static void suspended_time_is_not_the_jobs(void **state)
{
    struct facts job = with_cpus(job_facts(SOURCE_SQUEUE, 1, 0, 0, 28, 1), 4);
    struct record step = sample_record(1, 0, "n1", T0, 28.1);

    job.slurm_elapsed = 8;
    job.suspended = 20;
    step.amounts.of[Q_CPU_TIME].value = 32;
    put_facts(job);
    put_record(script(28.2, 0));
    put_record(step);
    assert_rows(GIVEN "jobs", "8.2|32.8|32.8");
    assert_rows("SELECT round(elapsed) FROM steps", "8.0;8.0");
    assert_amount("jobs", Q_FLOPS, 28100000000, "measured", 100);
}

static void a_step_of_the_wall_clock_changes_no_time(void **state)
{
    struct record batch = script(8.1, 0.1), step = sample_record(1, 0, "n1", T0 + 60, 8);

    batch.steady_ms = 5000;
    step.steady_ms = 5050;
    put_record(batch);
    put_record(step);
    assert_rows(GIVEN "jobs", "8.1|32.4|32.4");
    put_job(SOURCE_SACCT, 8, 1, 4);
    assert_rows(GIVEN "jobs", "8.1|32.4|32.4");
}

/* The step ended under an agent of release 0.1.0, and the script went on under its successor. */
static void a_record_without_a_steady_clock_is_not_held_against_one_with_it(void **state)
{
    struct record batch = script(100, 20);

    batch.steady_ms = 5000;
    put_record(batch);
    put_record(sample_record(1, 0, "n1", T0 + 10, 80));
    assert_rows(GIVEN "jobs", "100.0|400.0|400.0");
    put_job(SOURCE_SACCT, 100, 1, 4);
    assert_rows(GIVEN "jobs", "100.0|400.0|400.0");
}

static void nodes_whose_clocks_differ_hold_the_job_once(void **state)
{
    put_job(SOURCE_SACCT, 10, 2, 8);
    put_record(sample_record(1, STEP_EXTERN, "n1", T0 - 100, 10.2));
    put_record(sample_record(1, STEP_EXTERN, "n2", T0 + 200, 10.2));
    assert_rows(GIVEN "jobs", "10.2|81.6|81.6");
    assert_amount("jobs", Q_ENERGY, 2040, "measured", 100);
}

/* Each node draws 100 W, so the job's power is 200 W only over 6.2 s. */
static void extern_steps_that_end_a_moment_apart_give_the_job_their_mean_time(void **state)
{
    put_job(SOURCE_SACCT, 6, 2, 8);
    put_record(sample_record(1, STEP_EXTERN, "n1", T0, 6.4));
    put_record(sample_record(1, STEP_EXTERN, "n2", T0, 6));
    assert_rows(GIVEN "jobs", "6.2|49.6|49.6");
    assert_amount("jobs", Q_ENERGY, 1240, "measured", 100);
}

static void two_busy_threads_are_one_busy_core(void **state)
{
    struct record step = sample_record(1, 0, "n1", T0, 5);

    two_threads_a_core();
    put_job(SOURCE_SACCT, 10, 1, 2);
    put_record(step);
    assert_rows("SELECT cpu_seconds, core_seconds, cpu_time, smt_seconds FROM jobs",
                "20.0|20.0|20.0|10.0");
}

static void cores_are_estimated_until_a_node_tells_the_jobs(void **state)
{
    struct record step = sample_record(1, 0, "n1", T0, 10);

    two_threads_a_core();
    put_job(SOURCE_SACCT, 10, 1, 8);
    put_record(step);
    assert_rows("SELECT core_seconds, cores_are_estimated FROM jobs", "40.0|1");
    step.revision++;
    step.job_cpus = 16;
    put_record(step);
    assert_rows("SELECT core_seconds, cores_are_estimated FROM jobs", "80.0|0");
}

/* Releases of Slurm differ in the later row's Start. */
static void a_job_that_squeue_first_showed_completing_was_not_resized(void **state)
{
    struct facts leaving = with_cpus(job_facts(SOURCE_SQUEUE, 1, 0, 0, OPEN, 0), 0);
    struct facts ended = with_cpus(job_facts(SOURCE_SQUEUE, 1, 0, 0, 3, 1), 4);

    leaving.is_completing = true;
    leaving.run_time = ended.run_time = 3;
    put_facts(leaving);
    put_facts(ended);
    put_record(script(3, 3));
    assert_rows(GIVEN "jobs", "3.0|12.0|12.0");
}

static void a_resized_job_is_one_job_with_each_size_for_its_time(void **state)
{
    for (uint32_t id = 1; id <= 2; id++) {
        struct facts wide = with_cpus(job_facts(SOURCE_SACCT, id, 0, 0, 12, 2), 8);
        struct facts batch = step_facts(id, STEP_BATCH, 0, 12, 1);

        put_facts(with_cpus(job_facts(SOURCE_SACCT, id, 0, 0, OPEN, 2), 8));
        put_record(sample_record(id, 0, "n2", T0, 12));
        wide.state = batch.state = "RESIZING";
        for (int poll = 0; poll < 2; poll++) {
            put_facts(wide);
            put_facts(batch);
            put_facts(with_cpus(job_facts(SOURCE_SACCT, id, 12, id == 1 ? 0 : 12, 16, 1), 4));
        }
        put_record(sample_record(id, STEP_BATCH, "n1", T0, 16));
    }
    assert_rows("SELECT attempt, state, elapsed, cpu_seconds, cpu_time FROM jobs"
                " ORDER BY job_id, time_submit",
                "0|RESIZING|||;0|COMPLETED|16.0|112.0|112.0;"
                "0|RESIZING|||;0|COMPLETED|16.0|112.0|112.0");
    assert_amount("jobs WHERE state = 'COMPLETED'", Q_ENERGY, 2800, "measured", 100);
    assert_rows("SELECT DISTINCT state, elapsed FROM steps WHERE step_id < 0", "RESIZING|16.0");
}

static void a_resize_that_slurmdbd_missed_shows_in_the_records(void **state)
{
    struct facts first = with_cpus(job_facts(SOURCE_SACCT, 1, 0, 0, 12, 1), 4);

    first.state = "RESIZING";
    put_facts(first);
    put_facts(with_cpus(job_facts(SOURCE_SACCT, 1, 12, 12, 16, 1), 4));
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 16));
    put_record(sample_record(1, STEP_EXTERN, "n2", T0, 12));
    assert_rows(GIVEN "jobs WHERE state = 'COMPLETED'", "16.0|112.0|112.0");
}

static void without_sacct_a_resize_shows_in_squeue(void **state)
{
    struct facts narrow = with_cpus(job_facts(SOURCE_SQUEUE, 1, 0, 0, OPEN, 1), 4);

    put_facts(with_cpus(job_facts(SOURCE_SQUEUE, 1, 0, 0, OPEN, 2), 8));
    narrow.run_time = 12;
    put_facts(narrow);
    put_job(SOURCE_SQUEUE, 16, 1, 4);
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 16));
    put_record(sample_record(1, 0, "n2", T0, 3));
    assert_rows(GIVEN "jobs", "16.0|112.0|112.0");

    /* The poll came 2.5 s after the resize. */
    put_record(sample_record(1, STEP_EXTERN, "n2", T0, 9.5));
    assert_rows(GIVEN "jobs", "16.0|102.0|102.0");
}

static void a_node_tells_how_many_records_are_due(void **state)
{
    struct record outer = script(10, 1);

    outer.step_id = STEP_EXTERN;
    outer.job_steps = 2;
    put_job(SOURCE_SQUEUE, 10, 1, 4);
    put_record(outer);
    assert_amount("jobs", Q_ENERGY, 1000, "partial", 10);
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 9));
    assert_amount("jobs", Q_ENERGY, 1900, "measured", 100);
}

static void a_skipped_step_number_is_no_loss_if_every_node_has_counted_the_steps(void **state)
{
    struct record outer = script(10, 2);

    put_job(SOURCE_SQUEUE, 10, 1, 4);
    put_record(sample_record(1, 1, "n1", T0, 7));
    assert_amount("jobs", Q_FLOPS, 7000000000, "partial", 70);
    outer.step_id = STEP_EXTERN;
    outer.job_steps = 2;
    put_record(outer);
    assert_amount("jobs", Q_FLOPS, 7000000000, "measured", 100);
    outer.revision++;
    amount_limit(&outer.amounts.of[Q_CORE_TIME], 0.9, "the agent was not running");
    put_record(outer);
    assert_amount("jobs", Q_CPU_TIME, 28, "partial", 90);
}

static void a_node_tells_of_a_suspension_that_slurm_does_not(void **state)
{
    struct record stopped = script(200, 5);

    stopped.suspended = 195;
    put_job(SOURCE_SQUEUE, 5, 1, 4);
    put_record(stopped);
    assert_rows(GIVEN "jobs", "5.0|20.0|20.0");

    /* Slurm counts a step as suspended that was launched too late to be stopped. */
    struct facts job = with_cpus(job_facts(SOURCE_SACCT, 2, 0, 0, 10, 1), 4);
    struct record ran = sample_record(2, 0, "n1", T0, 8);

    job.suspended = 7;
    job.slurm_elapsed = 3;
    ran.job_steps = 1;
    ran.amounts.of[Q_CPU_TIME].value = 0;
    put_facts(job);
    put_record(ran);
    assert_rows("SELECT elapsed FROM steps WHERE step_id = 0", "8.0");
}

static void a_suspension_since_1970_is_not_believed(void **state)
{
    struct facts garbled = with_cpus(job_facts(SOURCE_SACCT, 1, 0, 0, 23, 1), 4);
    struct record stopped = script(23, 15);

    garbled.slurm_elapsed = 0;
    garbled.suspended = T0;
    stopped.suspended = 8;
    put_facts(garbled);
    put_record(stopped);
    assert_rows(GIVEN "jobs", "15.0|60.0|60.0");
}

static void an_extern_step_that_never_ran_takes_nothing_from_a_job_that_is_covered(void **state)
{
    put_job(SOURCE_SACCT, 10, 1, 4);
    put_facts(with_cpus(step_facts(1, STEP_EXTERN, 0, 10, 1), 4));
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 10));
    assert_amount("jobs", Q_ENERGY, 1000, "measured", 100);
}

static void nor_does_it_stand_for_the_share_of_cores_that_another_job_held_too(void **state)
{
    struct record batch = script(10, 5);

    batch.amounts.of[Q_CPU_TIME].value = 1;
    put_job(SOURCE_SACCT, 10, 1, 4);
    put_facts(with_cpus(step_facts(1, STEP_EXTERN, 0, 10, 1), 4));
    put_record(batch);
    assert_amount("jobs", Q_CPU_TIME, 1, "partial", 100);
}

static void cores_that_another_job_held_too_are_no_part_of_a_loss(void **state)
{
    struct record batch = script(17, 3), step = sample_record(1, 1, "n1", T0 + 7, 10);

    batch.job_steps = step.job_steps = 3;
    step.amounts.of[Q_CORE_TIME].value = 4 * 5;
    step.shared_time = 4 * 5;
    put_job(SOURCE_SQUEUE, 17, 1, 4);
    put_record(batch);
    put_record(step);
    assert_amount("jobs", Q_FLOPS, 10000000000, "partial", 76);
}

static void slurms_rounding_of_a_step_that_died_is_no_loss_to_its_job(void **state)
{
    struct record step = sample_record(1, 0, "n1", T0, 2.2);

    step.state = RECORD_DIED;
    step.amounts.of[Q_CPU_TIME].value = 2;
    put_job(SOURCE_SACCT, 3, 1, 4);
    put_facts(with_cpus(step_facts(1, 0, 0, 3, 1), 4));
    put_record(script(2.3, 0.1));
    put_record(step);
    assert_true(amount_in("jobs", Q_CPU_TIME).coverage > 0.95);
}

static void slurms_rounding_of_a_lost_step_leaves_the_script_its_coverage(void **state)
{
    struct record batch = script(3.8, 0.38);

    batch.amounts.of[Q_CPU_TIME].value = 0.02;
    batch.job_steps = 2;
    put_job(SOURCE_SACCT, 4, 1, 4);
    put_facts(with_cpus(step_facts(1, 0, 0, 4, 1), 4));
    put_record(batch);
    assert_int_equal(lround(100 * amount_in("jobs", Q_CPU_TIME).coverage), 10);
}

static void a_job_that_was_all_one_unseen_step_has_no_cpu_time(void **state)
{
    struct record batch = script(3.8, 3.8);

    batch.amounts.of[Q_CPU_TIME].value = 0.02;
    batch.job_steps = 1;
    put_job(SOURCE_SACCT, 4, 1, 4);
    put_facts(with_cpus(step_facts(1, 0, 0, 4, 1), 4));
    put_record(batch);
    assert_amount("jobs", Q_CPU_TIME, 0, "unavailable", 0);
}

static void a_tiny_coverage_is_not_rounded_to_nothing(void **state)
{
    put_job(SOURCE_SQUEUE, 100000, 1, 4);
    put_record(sample_record(1, 0, "n1", T0, 4));
    assert_true(amount_in("jobs", Q_ENERGY).coverage >= 4e-5);
}

static void a_heterogeneous_step_is_the_sum_of_its_parts(void **state)
{
    put_job(SOURCE_SACCT, 10, 2, 16);
    for (int poll = 0; poll < 4; poll++) {
        struct facts part = with_cpus(step_facts(1, 0, 0, poll % 2 ? 5 : 10, 1), poll % 2 ? 4 : 12);

        part.step_part = poll % 2;
        part.ntasks = 1;
        part.nodelist = poll % 2 ? "n2" : "n1";
        part.state = poll % 2 ? "FAILED" : "COMPLETED";
        put_facts(part);
    }
    assert_rows("SELECT ncpus, nnodes, ntasks, nodelist, slurm_elapsed, state FROM steps",
                "16|2|2|n1,n2|10|FAILED");
}

static void a_script_weighs_only_as_much_as_it_owned(void **state)
{
    struct record other = sample_record(1, 1, "n1", T0 + 25, 8);

    other.amounts.of[Q_FLOPS] = amount_unavailable("the group does not count it");
    put_job(SOURCE_SACCT, 33, 1, 4);
    put_record(script(33, 0));
    put_record(sample_record(1, 0, "n1", T0, 25));
    put_record(other);
    assert_amount("jobs", Q_FLOPS, 25000000000, "partial", 76);
}

static void dropped_steps_are_as_large_as_the_allocation_leaves_room_for(void **state)
{
    put_record(script(10, 0));
    put_record(sample_record(1, 7, "n1", T0 + 9, 1));
    assert_amount("jobs", Q_FLOPS, 1000000000, "partial", 10);
    sacct_lists_all_steps();
    put_job(SOURCE_SACCT, 10, 1, 4);
    put_facts(with_cpus(step_facts(1, 0, 0, 9, 1), 4));
    assert_amount("jobs", Q_FLOPS, 1000000000, "partial", 10);
    assert_amount("jobs", Q_CPU_TIME, 4, "partial", 10);
}

static void time_that_the_agent_missed_counts_once_for_all_steps(void **state)
{
    struct record batch = script(10, 5), unseen = sample_record(1, 0, "n1", T0, 5);

    for (int q = 0; q < NQUANTITIES; q++) {
        if (quantities[q].scope == SCOPE_STEP || q == Q_ENERGY_GPU)
            continue;
        amount_limit(&batch.amounts.of[q], 0.5, "the agent was not running");
        unseen.amounts.of[q] = amount_unavailable("the agent was not running");
    }
    put_job(SOURCE_SACCT, 10, 1, 4);
    put_record(batch);
    put_record(unseen);
    assert_amount("jobs", Q_ENERGY, 1000, "partial", 50);
    assert_amount("jobs", Q_CPU_TIME, 20, "measured", 100);
}

static void put_suspended_job(int64_t seconds, int64_t suspended, int64_t nodes)
{
    struct facts job =
        with_cpus(job_facts(SOURCE_SACCT, 1, 0, 0, seconds + suspended, nodes), 4 * nodes);

    job.slurm_elapsed = seconds;
    job.suspended = suspended;
    put_facts(job);
}

/* A step that ran for so many seconds, and that its node saw suspended for some more. */
static struct record paused(uint32_t step_id, const char *node, double ran, double suspended)
{
    struct record record = sample_record(1, step_id, node, T0, ran);

    record.elapsed += suspended;
    record.end_ms += (int64_t)(1000 * suspended);
    record.suspended = suspended;
    record.job_steps = 1;
    return record;
}

/* The agent counted 2 s of 10. It missed 2 more of work, and a suspension of 6. */
static void a_suspension_while_the_agent_was_away_is_no_loss(void **state)
{
    struct record batch = paused(STEP_BATCH, "n1", 2, 8);

    batch.suspended = 0;
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantities[q].scope != SCOPE_STEP && q != Q_ENERGY_GPU)
            amount_limit(&batch.amounts.of[q], 0.2, "the agent was not running");
    put_suspended_job(4, 6, 1);
    put_record(batch);
    assert_rows(GIVEN "jobs", "4.0|16.0|16.0");
    assert_amount("steps", Q_FLOPS, 2000000000, "partial", 50);
    assert_amount("jobs", Q_FLOPS, 2000000000, "partial", 50);
    assert_amount("jobs", Q_ENERGY, 200, "partial", 50);
}

/* Under gang scheduling, a step can end on one node before the job is suspended. */
static void a_node_that_was_not_suspended_keeps_its_coverage(void **state)
{
    put_suspended_job(6, 12, 2);
    put_record(paused(STEP_BATCH, "n1", 6, 12));
    put_record(paused(0, "n2", 3, 0));
    assert_rows(GIVEN "jobs", "6.0|48.0|48.0");
    assert_amount("jobs", Q_ENERGY, 900, "partial", 75);
}

static void a_missing_node_weighs_only_as_long_as_the_step_ran(void **state)
{
    struct record half = paused(1, "n1", 2, 20), whole = sample_record(1, 0, "n2", T0 - 8, 8);

    half.step_nodes = 2;
    put_suspended_job(20, 20, 2);
    put_record(whole);
    put_record(half);
    assert_amount("jobs", Q_FLOPS, 10000000000, "partial", 83);
}

static void cpu_time_covers_at_least_what_it_fills(void **state)
{
    put_job(SOURCE_SACCT, 10, 1, 4);
    put_record(sample_record(1, STEP_BATCH, "n1", T0, 10));
    put_facts(with_cpus(step_facts(1, 0, 0, 3, 1), 4));
    assert_amount("jobs", Q_CPU_TIME, 40, "partial", 100);
}

/* The step shared its two cores with one whose record is lost, and ran on both threads of them. */
static void but_that_may_be_both_threads_of_a_core(void **state)
{
    struct record left = sample_record(1, 1, "n1", T0, 10);

    two_threads_a_core();
    left.amounts.of[Q_CPU_TIME].value = 15;
    left.amounts.of[Q_CORE_TIME].value = 10;
    put_job(SOURCE_SQUEUE, 10, 1, 4);
    put_record(left);
    assert_amount("jobs", Q_CPU_TIME, 15, "partial", 50);
    assert_rows("SELECT smt_seconds FROM jobs", "5.0");
}

static void slurms_rounding_of_a_suspension_leaves_a_job_the_time_that_it_ran(void **state)
{
    struct record batch = paused(STEP_BATCH, "n1", 0.4, 6.4);

    batch.amounts.of[Q_CPU_TIME].value = 0.01;
    put_suspended_job(0, 7, 1);
    put_record(batch);
    assert_rows(GIVEN "jobs", "0.4|1.6|1.6");
}

/* Step 1 worked all through a suspension of 5 s. Step 0 has no record. */
static void a_loss_that_the_allocation_cannot_size_withholds_the_totals(void **state)
{
    struct record batch = script(14, 5), escaped = sample_record(1, 1, "n1", T0 + 8, 6);

    batch.suspended = 5;
    batch.job_steps = escaped.job_steps = 3;
    put_suspended_job(9, 5, 1);
    put_record(batch);
    put_record(escaped);
    assert_rows("SELECT flops IS NULL, cpu_time IS NULL FROM jobs", "1|1");
    put_record(sample_record(1, 0, "n1", T0 + 4, 3));
    assert_amount("jobs", Q_FLOPS, 9000000000, "measured", 100);
}

/* Slurm resumed the job after 6 s, but its script stayed stopped until the step had ended. */
static void a_step_that_works_while_its_script_is_stopped_covers_that_time(void **state)
{
    struct record batch = script(70, 4);

    batch.suspended = 66;
    batch.job_steps = 2;
    put_suspended_job(64, 6, 1);
    put_record(batch);
    put_record(paused(0, "n1", 64, 0));
    assert_amount("jobs", Q_ENERGY, 13400, "measured", 100);
}

static void so_does_one_that_runs_in_turns_other_than_its_scripts(void **state)
{
    struct record batch = script(200, 60);

    batch.suspended = 135;
    batch.job_steps = 2;
    put_suspended_job(104, 96, 1);
    put_record(batch);
    put_record(paused(0, "n1", 62, 0));
    assert_int_equal(amount_in("jobs", Q_ENERGY).coverage * 100, 100);
}

static void an_extern_step_that_lingers_adds_no_time(void **state)
{
    struct record outer = script(12, 5);

    outer.step_id = STEP_EXTERN;
    put_job(SOURCE_SACCT, 8, 1, 4);
    put_record(outer);
    put_record(sample_record(1, 0, "n1", T0, 7));
    assert_rows(GIVEN "jobs", "8.0|32.0|32.0");
    assert_amount("jobs", Q_ENERGY, 1900, "estimated", 100);
    assert_amount("jobs", Q_FLOPS, 7000000000, "measured", 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_fixture_test(time_without_a_step_is_idle_and_lacks_its_energy),
        store_fixture_test(a_partial_total_tells_of_an_estimate_in_it),
        store_fixture_test(so_are_cores_without_a_step),
        store_fixture_test(only_sacct_can_tell_that_a_node_or_a_job_ran_no_step),
        store_fixture_test(the_nodes_refine_slurms_seconds),
        store_fixture_test(suspended_time_is_not_the_jobs),
        store_fixture_test(a_step_of_the_wall_clock_changes_no_time),
        store_fixture_test(a_record_without_a_steady_clock_is_not_held_against_one_with_it),
        store_fixture_test(nodes_whose_clocks_differ_hold_the_job_once),
        store_fixture_test(extern_steps_that_end_a_moment_apart_give_the_job_their_mean_time),
        store_fixture_test(two_busy_threads_are_one_busy_core),
        store_fixture_test(cores_are_estimated_until_a_node_tells_the_jobs),
        store_fixture_test(a_job_that_squeue_first_showed_completing_was_not_resized),
        store_fixture_test(a_resized_job_is_one_job_with_each_size_for_its_time),
        store_fixture_test(a_resize_that_slurmdbd_missed_shows_in_the_records),
        store_fixture_test(without_sacct_a_resize_shows_in_squeue),
        store_fixture_test(a_node_tells_how_many_records_are_due),
        store_fixture_test(a_skipped_step_number_is_no_loss_if_every_node_has_counted_the_steps),
        store_fixture_test(a_node_tells_of_a_suspension_that_slurm_does_not),
        store_fixture_test(a_suspension_since_1970_is_not_believed),
        store_fixture_test(an_extern_step_that_never_ran_takes_nothing_from_a_job_that_is_covered),
        store_fixture_test(nor_does_it_stand_for_the_share_of_cores_that_another_job_held_too),
        store_fixture_test(cores_that_another_job_held_too_are_no_part_of_a_loss),
        store_fixture_test(slurms_rounding_of_a_step_that_died_is_no_loss_to_its_job),
        store_fixture_test(slurms_rounding_of_a_lost_step_leaves_the_script_its_coverage),
        store_fixture_test(a_job_that_was_all_one_unseen_step_has_no_cpu_time),
        store_fixture_test(a_tiny_coverage_is_not_rounded_to_nothing),
        store_fixture_test(a_heterogeneous_step_is_the_sum_of_its_parts),
        store_fixture_test(a_script_weighs_only_as_much_as_it_owned),
        store_fixture_test(dropped_steps_are_as_large_as_the_allocation_leaves_room_for),
        store_fixture_test(time_that_the_agent_missed_counts_once_for_all_steps),
        store_fixture_test(a_suspension_while_the_agent_was_away_is_no_loss),
        store_fixture_test(a_node_that_was_not_suspended_keeps_its_coverage),
        store_fixture_test(a_missing_node_weighs_only_as_long_as_the_step_ran),
        store_fixture_test(cpu_time_covers_at_least_what_it_fills),
        store_fixture_test(but_that_may_be_both_threads_of_a_core),
        store_fixture_test(slurms_rounding_of_a_suspension_leaves_a_job_the_time_that_it_ran),
        store_fixture_test(a_loss_that_the_allocation_cannot_size_withholds_the_totals),
        store_fixture_test(a_step_that_works_while_its_script_is_stopped_covers_that_time),
        store_fixture_test(so_does_one_that_runs_in_turns_other_than_its_scripts),
        store_fixture_test(an_extern_step_that_lingers_adds_no_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
