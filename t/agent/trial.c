/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The self-check's verdicts, and the form in which they are kept. */
#include "t/agent/near.h"

#include <stdlib.h>
#include <string.h>

#include "agent/self_check/trial.h"

#define FLOPS (1U << SUBJECT_FLOPS)

static const struct known_work work = {.seconds = 0.02, .flops_dp = 1e9};

/* Rounds that count those multiples of the work in turn, with rests that count that one between
 * them. */
static struct trial trial_of(const double rounds[3], double rest, bool is_scaled)
{
    struct trial trial = {.open = FLOPS, .scaled = is_scaled ? FLOPS : 0};

    for (int i = 0; i < TRIAL_ROUNDS && trial.open; i++) {
        trial_add_round(&trial, &work, (double[NSUBJECTS]){[SUBJECT_FLOPS] = rounds[i % 3] * 1e9});
        trial_add_rest(&trial, work.seconds, (double[NSUBJECTS]){[SUBJECT_FLOPS] = rest * 1e9});
    }
    assert_int_equal(trial.open, 0);
    return trial;
}

static void only_the_same_error_in_every_round_on_a_quiet_node_fails(void **state)
{
    static const struct {
        double rounds[3], rest;
        bool is_scaled, fails, is_doubtful;
    } cases[] = {
        {{1.005}},
        {{2, 2, 1}},
        {{0.95}, .is_scaled = true},
        {{0.95, 0.95, 0.95}, .fails = true},
        {{0, 0, 0}, .fails = true},
        {{16, 16.5, 15.5}, .fails = true},
        {{INFINITY, INFINITY, INFINITY}, .fails = true},
        {{2, 2, 2}, 1, .is_doubtful = true},
        {{2, 2, 2}, NAN, .is_doubtful = true},
        {{2, 3, 2}, .is_doubtful = true},
        {{1.1, 0.9, 1.1}, .is_doubtful = true},
        {{2, 2, NAN}, .is_doubtful = true},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct trial trial = trial_of(cases[i].rounds, cases[i].rest, cases[i].is_scaled);

        if (trial.failed != (cases[i].fails ? FLOPS : 0) ||
            trial.doubtful != (cases[i].is_doubtful ? FLOPS : 0))
            fail_msg("case %zu: failed %#x, doubtful %#x", i, trial.failed, trial.doubtful);
    }
}

/* Something else does up to three times the work, in some of the rounds and rests. */
static void bursts_of_other_work_condemn_no_good_counter_on_ten_thousand_nodes(void **state)
{
    unsigned short seed[3] = {1, 2, 3};
    int condemned = 0;

    (void)state;
    for (int i = 0; i < 10000; i++) {
        struct trial trial = {.open = FLOPS};

        for (int k = 0; k < 2 * TRIAL_ROUNDS - 1; k++) {
            double noise = erand48(seed) < 0.5 ? 3e9 * erand48(seed) : 0;
            double counts[NSUBJECTS] = {[SUBJECT_FLOPS] = noise + (k % 2 ? 0 : 1e9)};

            if (k % 2)
                trial_add_rest(&trial, work.seconds, counts);
            else
                trial_add_round(&trial, &work, counts);
        }
        condemned += trial.failed != 0;
    }
    assert_int_equal(condemned, 0);
}

static void a_failure_takes_what_depends_on_it(void **state)
{
    struct self_check check = {.failed = FLOPS | 1U << SUBJECT_MEM_WRITE};

    (void)state;
    assert_int_equal(self_check_withholds(&check, "flops_sp"), SUBJECT_FLOPS);
    assert_int_equal(self_check_withholds(&check, "mem_bytes"), SUBJECT_MEM_WRITE);
    assert_int_equal(self_check_withholds(&check, "instructions"), -1);
    check.failed = 1U << SUBJECT_FLOPS_SP;
    assert_int_equal(self_check_withholds(&check, "flops"), -1);
}

static void the_largest_result_is_read_back_whole(void **state)
{
    struct self_check check, copy;

    (void)state;
    memset(&check, 0, sizeof check);
    strcpy(check.fingerprint, "0123456789abcdef");
    check.result = SELF_CHECK_FAILED;
    check.time_ms = 1800000000000;
    check.tries = 3;
    check.passed = check.failed = (1U << NSUBJECTS) - 1;
    memset(check.problem, '"', sizeof check.problem - 1);
    for (int s = 0; s < NSUBJECTS; s++)
        memset(check.failures[s], '\\', sizeof check.failures[s] - 1);
    json_t *json = self_check_to_json(&check);

    assert_in_range(json_dumpb(json, NULL, 0, JSON_INDENT(2)), 1, SELF_CHECK_MAX_BYTES - 2);
    assert_int_equal(self_check_from_json(&copy, json), 0);
    assert_memory_equal(&copy, &check, sizeof check);
    json_object_set_new(json, "result", json_string("splendid"));
    assert_int_equal(self_check_from_json(&copy, json), -1);
    assert_int_equal(copy.failed, 0);
    json_decref(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_same_error_in_every_round_on_a_quiet_node_fails),
        cmocka_unit_test(bursts_of_other_work_condemn_no_good_counter_on_ten_thousand_nodes),
        cmocka_unit_test(a_failure_takes_what_depends_on_it),
        cmocka_unit_test(the_largest_result_is_read_back_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
