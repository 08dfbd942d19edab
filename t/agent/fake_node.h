/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node for the agent's books to be tested on, in one process: it stands in for libcounters and
 * for the clocks, and knows the truth. */
#ifndef JOBMETER_T_FAKE_H
#define JOBMETER_T_FAKE_H

#include "agent/attribute/attribute.h"
#include "agent/attribute/profiler_yield.h"
#include "agent/jobs/lifecycle.h"
#include "agent/records/step_amounts.h"
#include "common/clock.h"

#define FAKE_MAX_CPUS 256
#define FAKE_MAX_SOCKETS 8
#define FAKE_FLOPS 1e10 /* of a busy CPU in a second */

#define FAKE_TEST(test) cmocka_unit_test_setup_teardown(test, open_fake_node, close_fake_node)

struct fake_node {
    struct config config;
    struct event_base *base;
    struct node *node;
    pid_t stepd; /* of every step; with 0 the agent leaves /proc alone */
    double now;
    double wall_step; /* how far the wall clock has been set */
    bool busy[FAKE_MAX_CPUS];
    double remote[FAKE_MAX_CPUS];      /* the share of its traffic that the next socket serves */
    bool groups_swapped;               /* MEM counts what the others do, and the reverse */
    double miscount[FAKE_MAX_SOCKETS]; /* of its traffic, from -1 on, until it is opened again */
    bool no_energy;                    /* for plans that are made from now on */
    bool has_stuck_meter;              /* of energy */
    int programmed[FAKE_MAX_CPUS];
    long cpu_reads;
    double metered[NMETERS]; /* all that the agent has read from the meters */
};

extern struct fake_node fake;

/* The topology is in hwloc's synthetic notation. */
void fake_open(const char *topology);
void fake_close(void);

/* Let time pass, with the busy CPUs at work. */
void fake_pass(double seconds);

/* As the plugin would ask. The request is kept for fake_end. */
struct step *fake_start(struct request *request, uint32_t job, uint32_t step, const char *cores);
void fake_end(const struct request *request);

/* The step's quantity after a read of the whole node, and its job's. */
struct amount fake_step_amount(const struct request *request, enum quantity quantity);
struct amount fake_job_amount(const struct request *request, enum quantity quantity);

#endif
