/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading what sacct and squeue print, and running them. */
#include "t/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/record.h"
#include "server/listing.h"
#include "server/program.h"

#define SACCT_TAIL "4|4|2||4000M|billing=4,cpu=4,mem=8000M,node=2|n[1-2]|main|physics|normal||||"
#define SQUEUE_TAIL                                                                                \
    "0|4|1-2|cpu=4,mem=1.50G,node=1|384M|n1|main|(null)|(null)|(null)|(null)|(null)|x|\n"

static struct facts got[4];
static size_t count;
static char text[8192];
static struct error error;

static int keep(const struct facts *facts, void *arg, struct error *why)
{
    got[count++] = *facts;
    return 0;
}

/* "|" stands for the delimiter, "@" for the seal and "!" for a bar. Returns the bytes left over. */
static ssize_t parse(enum listing_kind kind, const char *lines)
{
    struct listing listing;
    char *end = text;
    ssize_t used;

    assert_int_equal(listing_init(&listing, kind, NULL), 0);
    for (; *lines; lines++)
        end = stpcpy(end, *lines == '|'   ? listing.delimiter
                          : *lines == '@' ? listing.seal
                          : *lines == '!' ? "|"
                                          : (char[]){*lines, 0});
    count = 0;
    used = listing_parse(&listing, text, (size_t)(end - text), keep, NULL, &error);
    return used < 0 ? -1 : end - text - used;
}

static void a_name_with_bars_and_newlines_stays_one_field(void **state)
{
    assert_int_equal(parse(LISTING_SACCT, "5@|12|10_2|1000|ada|100|users|6|7|9|CANCELLED by 0|0:15|"
                                          "1-02:03:04|00:00:30|60|" SACCT_TAIL "a!b\n13!x!|\n"),
                     0);
    assert_int_equal(count, 1);
    assert_string_equal(got[0].name, "a|b\n13|x|");
    assert_string_equal(got[0].state, "CANCELLED");
    assert_string_equal(got[0].account, "physics");
    assert_true(got[0].job_id == 12 && got[0].array_job_id == 10 && got[0].array_task_id == 2);
    assert_true(got[0].cancelled_by == 0 && got[0].exit_signal == 15 && got[0].timelimit == 60);
    assert_true(got[0].slurm_elapsed == 93784 && got[0].suspended == 30 && got[0].nnodes == 2);
    assert_int_equal(got[0].alloc_mem, 8000);
}

static void every_form_of_id_is_read(void **state)
{
    parse(
        LISTING_SACCT,
        "5@|10|10_[3-9%2]|1|u|1|g|Unknown|None|Unknown|PENDING|0:0|00:00:00||UNLIMITED|" SACCT_TAIL
        "a|\n"
        "5@|21|20+1|1|u|1|g|5|5|Unknown|RUNNING|0:0|00:00:09||Partition_Limit|" SACCT_TAIL "b|\n"
        "5@|21.batch|20+1.batch|||||5|5|6|COMPLETED|0:0|00:00:01|||" SACCT_TAIL "batch|\n"
        "5@|21.TBD|21.TBD|||||5|5|6|PENDING|0:0|00:00:01|||" SACCT_TAIL "c|\n"
        "5@|21.3+1|20+1.3+1|||||5|5|6|COMPLETED|0:0|00:00:01|||" SACCT_TAIL "d|\n");
    assert_int_equal(count, 4);
    assert_string_equal(got[0].array_tasks, "3-9%2");
    assert_true(got[0].time_start == FACT_UNKNOWN && got[0].timelimit == TIMELIMIT_UNLIMITED);
    assert_true(got[1].het_job_id == 20 && got[1].het_offset == 1);
    assert_true(got[1].slurm_elapsed == FACT_UNKNOWN && got[1].timelimit == TIMELIMIT_PARTITION);
    assert_true(got[2].is_step && got[2].job_id == 21 && got[2].step_id == STEP_BATCH);
    assert_true(got[3].step_id == 3 && got[3].step_part == 1);
}

static void squeues_expected_times_and_flags_are_not_facts(void **state)
{
    parse(LISTING_SQUEUE_JOBS, "5@|1|1|1|u|1|g|5|900|999|REQUEUE_HOLD|0|0:00|1:00:00|" SQUEUE_TAIL
                               "5@|2|2|1|u|1|g|5|6|999|COMPLETING|0|0:03|1-00:00:00|" SQUEUE_TAIL
                               "5@|3|3|1|u|1|g|5|6|9|FAILED|768|0:03|5:00|" SQUEUE_TAIL
                               "5@|4|4|1|u|1|g|5|6|9|FAILED|3:0|0:03|5:00|" SQUEUE_TAIL);
    assert_int_equal(count, 4);
    assert_string_equal(got[0].state, "PENDING");
    assert_true(got[0].time_start == FACT_UNKNOWN && got[0].timelimit == 60 && !got[0].account);
    assert_string_equal(got[1].state, "RUNNING");
    assert_int_equal(got[1].alloc_mem, 1536);
    assert_true(got[1].time_end == FACT_UNKNOWN && got[1].timelimit == 1440);
    assert_true(got[2].exit_code == 3 && got[3].exit_code == 3 && got[3].time_end == 9);
}

static void squeue_tells_suspensions_and_exit_codes_as_sacct_does(void **state)
{
    parse(LISTING_SQUEUE_JOBS, "5@|1|1|1|u|1|g|5|6|34|COMPLETED|0|0:08|5:00|" SQUEUE_TAIL
                               "5@|2|2|1|u|1|g|5|6|9|CANCELLED|15|0:03|5:00|" SQUEUE_TAIL
                               "5@|3|3|1|u|1|g|5|6|9|FAILED|9|0:03|5:00|" SQUEUE_TAIL);
    assert_true(got[0].slurm_elapsed == 8 && got[0].suspended == 20 && got[1].suspended == 0);
    assert_true(got[1].exit_code == 0 && got[1].exit_signal == 0 && got[2].exit_signal == 9);
}

static void half_a_line_waits_and_a_wrong_one_is_refused(void **state)
{
    assert_int_equal(parse(LISTING_SQUEUE_STEPS, "5@|1|1.0|5|0:01|0|2|n[1-3]|a|\n12"), 2);
    assert_true(count == 1 && got[0].nnodes == 3 && got[0].ncpus == FACT_UNKNOWN);
    assert_int_equal(parse(LISTING_SQUEUE_STEPS, "5@|1|1.0|5|0:01|2|2|n1|a|b|\n"), -1);
    assert_int_equal(count, 0);
}

static void a_name_that_holds_the_delimiter_forges_no_line(void **state)
{
    assert_int_equal(
        parse(LISTING_SQUEUE_STEPS, "5@|1|1.0|5|0:01|2|2|n1|a|\n5|9|9.0|5|0:01|2|2|n1|b|\n"), -1);
    assert_true(count == 1 && got[0].job_id == 1);
}

static void a_suspended_job_reads_the_same_at_each_poll(void **state)
{
    parse(LISTING_SACCT,
          "5@|1|1|1|u|1|g|5|5|Unknown|SUSPENDED|0:0|00:00:09|00:01:00|60|" SACCT_TAIL "a|\n");
    assert_true(got[0].slurm_elapsed == 9 && got[0].suspended == FACT_UNKNOWN);
}

static ssize_t count_lines(char *output, size_t size, void *arg, struct error *why)
{
    const char *last = memrchr(output, '\n', size);

    for (size_t i = 0; i < size; i++)
        count += output[i] == '\n';
    return last ? last + 1 - output : 0;
}

static int run_shell(const char *script, int stop_fd, int patience_s)
{
    const char *argv[] = {"sh", "-c", script, NULL};

    count = 0;
    return program_run(&(struct program){argv, NULL, stop_fd, patience_s, count_lines, NULL},
                       &error);
}

static void a_long_output_comes_whole_and_in_pieces(void **state)
{
    assert_int_equal(run_shell("seq 300000", -1, 60), 0);
    assert_int_equal(count, 300000);
}

static void a_command_that_fails_hangs_or_stops_short_is_a_failure(void **state)
{
    int stop_fd = eventfd(1, EFD_CLOEXEC);

    assert_int_equal(run_shell("echo one; echo refused >&2; exit 1", -1, 60), -1);
    assert_string_equal(error.text, "sh failed: refused");
    assert_int_equal(count, 0);
    assert_int_equal(run_shell("echo sacct: error: too wide >&2", -1, 60), -1);
    assert_int_equal(run_shell("printf half", -1, 60), -1);
    assert_int_equal(run_shell("exec sleep 600", -1, 1), -1);
    assert_string_equal(error.text, "sh gave no answer in 1 s");
    assert_int_equal(run_shell("exec sleep 600", stop_fd, 600), -1);
    close(stop_fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_with_bars_and_newlines_stays_one_field),
        cmocka_unit_test(every_form_of_id_is_read),
        cmocka_unit_test(squeues_expected_times_and_flags_are_not_facts),
        cmocka_unit_test(squeue_tells_suspensions_and_exit_codes_as_sacct_does),
        cmocka_unit_test(half_a_line_waits_and_a_wrong_one_is_refused),
        cmocka_unit_test(a_name_that_holds_the_delimiter_forges_no_line),
        cmocka_unit_test(a_suspended_job_reads_the_same_at_each_poll),
        cmocka_unit_test(a_long_output_comes_whole_and_in_pieces),
        cmocka_unit_test(a_command_that_fails_hangs_or_stops_short_is_a_failure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
