/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fake node of two sockets, and three requests to start steps on it. */
#ifndef JOBMETER_T_BOOKS_FIXTURE_H
#define JOBMETER_T_BOOKS_FIXTURE_H

#include "t/agent/near.h"

#include "t/agent/fake_node.h"

#define TWO_SOCKETS "pack:2 core:4 pu:2"

static struct request a, b, c;

static inline int open_fake_node(void **state)
{
    a = b = c = (struct request){0};
    fake_open(TWO_SOCKETS);
    fake_pass(10);
    attribute_all(fake.node, steady_seconds());
    return 0;
}

static inline int close_fake_node(void **state)
{
    fake_close();
    return 0;
}

static inline void set_busy(int first_cpu, int last_cpu, bool busy)
{
    for (int cpu = first_cpu; cpu <= last_cpu; cpu++)
        fake.busy[cpu] = busy;
}

#define assert_amount(result, expected, expected_quality)                                          \
    do {                                                                                           \
        struct amount got = result;                                                                \
        assert_string_equal(quality_name(got.quality), expected_quality);                          \
        assert_near(got.value, expected, 0.01);                                                    \
    } while (0)

#endif
