/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A database in memory for each test, and short ways to write to it and to look at it. */
#ifndef JOBMETER_T_STORE_FIXTURE_H
#define JOBMETER_T_STORE_FIXTURE_H

#include "t/unit.h"

#include <math.h>

#include "store/facts.h"
#include "store/write.h"
#include "t/server/samples.h"

#define T0 1800000000
#define OPEN FACT_UNKNOWN

extern struct store *store;

int store_fixture_setup(void **state);
int store_fixture_teardown(void **state);
#define store_fixture_test(test)                                                                   \
    cmocka_unit_test_setup_teardown(test, store_fixture_setup, store_fixture_teardown)

/* Each commits. */
void put_record(struct record record);
void put_facts(struct facts facts);

/* Times are seconds after T0, or OPEN. */
struct facts job_facts(enum fact_source source, uint32_t job_id, int64_t submit, int64_t start,
                       int64_t end, int64_t nnodes);
struct facts step_facts(uint32_t job_id, uint32_t step_id, int64_t start, int64_t end,
                        int64_t nnodes);

/* A query's rows, with "|" between columns and ";" between rows. Lasts until the next call. */
const char *rows(const char *query);
#define assert_rows(query, expected) assert_string_equal(rows(query), expected)

/* An amount of the first row of, say, "jobs WHERE job_id = 1". */
struct amount amount_in(const char *from, enum quantity quantity);

/* The value is rounded, and the coverage is in percent. */
#define assert_amount(from, quantity, value_, quality_, coverage_)                                 \
    do {                                                                                           \
        struct amount got = amount_in(from, quantity);                                             \
        assert_string_equal(quality_name(got.quality), quality_);                                  \
        assert_int_equal(llround(got.value), value_);                                              \
        assert_int_equal(lround(100 * got.coverage), coverage_);                                   \
    } while (0)

/* "db check" finds no fault. The teardown asserts this too. */
void assert_sound(void);

/* In a query on jobs. */
#define CPU_TIME_QUALITY                                                                           \
    "(SELECT json_extract(json, '$.cpu_time.quality') FROM marks WHERE id = jobs.marks)"

#endif
