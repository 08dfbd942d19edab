/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whatever comes and goes on whatever node, jobs plus idle equal the meters. */
#include "t/agent/near.h"

#include <stdio.h>
#include <string.h>

#include "t/agent/fake_node.h"

#define SLOTS 12
#define JOBS 5
#define EVENTS 150
/* Each interval is split exactly; only adding the intervals up rounds. */
#define ROUNDING 1e-12

static struct request requests[SLOTS];
static struct step *running[SLOTS];

static int pick(int count)
{
    return (int)uniform(0, count);
}

static void start_step(int slot, uint32_t serial)
{
    static const char *const options[] = {"", "", "", "off", "MEM"};
    static const uint32_t special[] = {STEP_BATCH, STEP_EXTERN, STEP_INTERACTIVE};
    int cores = (int)fake.node->hardware->ncores;
    int first = pick(cores);
    char list[32];

    requests[slot] = (struct request){0};
    snprintf(requests[slot].options, sizeof(requests[slot].options), "%s", options[pick(5)]);
    snprintf(list, sizeof(list), "%d-%d", first, first + pick(cores - first));
    fake_pass(0.002);
    running[slot] =
        fake_start(&requests[slot], 1 + pick(JOBS), pick(2) ? special[pick(3)] : serial, list);
}

static bool writes_msrs; /* which leaves some traffic out */

static void happen(uint32_t serial)
{
    int slot = pick(SLOTS);
    int cpu = pick((int)fake.node->hardware->ncpus);
    double dice = drand48();
    struct error error;

    fake.busy[cpu] = !fake.busy[cpu];
    fake.remote[cpu] = pick(3) ? 0 : drand48();
    fake_pass(exp(uniform(-8, 3)));
    if (dice < 0.1) {
        attribute_all(fake.node, steady_seconds());
    } else if (dice < 0.13 && writes_msrs) {
        yield_to_profiler(cpu, 0, fake.node);
    } else if (dice < 0.15) {
        assert_int_equal(node_reconfigure(fake.node, &fake.config, &error), 0);
    } else if (!running[slot]) {
        start_step(slot, serial);
    } else {
        if (dice < 0.3)
            step_died(fake.node, running[slot]);
        else
            fake_end(&requests[slot]);
        running[slot] = NULL;
    }
}

/* Returns the sum over the jobs. */
static double check_jobs(enum quantity quantity)
{
    double all = 0;

    for (const struct job *job = first_job(fake.node->jobs); job; job = job->next) {
        struct amounts amounts;
        double steps = 0;

        for (const struct step *step = job->steps; step; step = step->sibling) {
            amounts_of_step(fake.node, step, &amounts);
            assert_true(step->tallies[quantity].value >= 0);
            steps += amounts.of[quantity].value;
        }
        amounts_of_job(fake.node, job, &amounts);
        assert_near(amounts.of[quantity].value, steps, ROUNDING);
        all += steps;
    }
    return all;
}

static void check_books(double started)
{
    const struct tally *idle = node_tallies(fake.node)->idle;
    const struct tally *traffic = &node_tallies(fake.node)->metered[Q_MEM_BYTES];
    double core_time = (double)fake.node->hardware->ncores * (steady_seconds() - started);

    attribute_all(fake.node, steady_seconds());
    assert_true(idle[Q_MEM_BYTES].value >= 0 && idle[Q_ENERGY_PACKAGE].value >= 0);
    assert_near(check_jobs(Q_MEM_BYTES) + idle[Q_MEM_BYTES].value, traffic->value, ROUNDING);
    if (!writes_msrs)
        assert_near(traffic->value, fake.metered[METER_MEM], ROUNDING);
    assert_near(check_jobs(Q_ENERGY) + idle[Q_ENERGY_PACKAGE].value, fake.metered[METER_PACKAGE],
                ROUNDING);
    assert_near(check_jobs(Q_CORE_TIME) + idle[Q_CORE_TIME].value, core_time, 1e-9);
    check_jobs(Q_FLOPS);
}

static void jobs_and_idle_equal_the_meters_and_a_job_is_the_sum_of_its_steps(void **state)
{
    for (long seed = 1; seed <= 60; seed++) {
        char topology[64];

        srand48(seed);
        writes_msrs = seed % 2;
        snprintf(topology, sizeof(topology), "pack:%d core:%d pu:%d", 1 + pick(4), 1 + pick(12),
                 1 << pick(3));
        fake_open(topology);
        fake.stepd = 0;
        memset(running, 0, sizeof(running));
        double started = steady_seconds();

        for (uint32_t event = 1; event <= EVENTS; event++) {
            happen(event);
            if (event % 50 == 0)
                check_books(started);
        }
        fake_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_and_idle_equal_the_meters_and_a_job_is_the_sum_of_its_steps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
