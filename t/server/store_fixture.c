/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/server/store_fixture.h"

#include <stdio.h>
#include <string.h>

#include "store/upkeep.h"

struct store *store;
static struct error error;

static void must(int rc)
{
    if (rc < 0)
        fail_msg("%s", error.text);
}

int store_fixture_setup(void **state)
{
    return (store = store_open(":memory:", STORE_CREATE, &error)) ? 0 : -1;
}

int store_fixture_teardown(void **state)
{
    assert_sound();
    store_close(store);
    return 0;
}

void put_record(struct record record)
{
    must(store_begin(store, &error));
    must(store_put_record(store, &record, &error));
    must(store_commit_all(store, &error));
}

void put_facts(struct facts facts)
{
    must(store_begin(store, &error));
    must(store_put_facts(store, &facts, &error));
    must(store_commit_all(store, &error));
}

struct facts job_facts(enum fact_source source, uint32_t job_id, int64_t submit, int64_t start,
                       int64_t end, int64_t nnodes)
{
    struct facts facts;

    facts_init(&facts, source, job_id);
    facts.uid = SAMPLE_UID;
    facts.time_submit = facts.time_eligible = T0 + submit;
    facts.nnodes = nnodes;
    facts.state = end != OPEN ? "COMPLETED" : start != OPEN ? "RUNNING" : "PENDING";
    if (start != OPEN)
        facts.time_start = T0 + start;
    if (end != OPEN) {
        facts.time_end = T0 + end;
        facts.slurm_elapsed = end - start;
    }
    return facts;
}

struct facts step_facts(uint32_t job_id, uint32_t step_id, int64_t start, int64_t end,
                        int64_t nnodes)
{
    struct facts facts = job_facts(SOURCE_SACCT, job_id, start, start, end, nnodes);

    facts.is_step = true;
    facts.step_id = step_id;
    return facts;
}

static int add_row(void *text, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(text, "%s%s", i ? "|" : sqlite3_str_length(text) ? ";" : "", values[i]);
    return 0;
}

const char *rows(const char *query)
{
    static char result[1 << 16];
    sqlite3_str *text = sqlite3_str_new(NULL);

    if (sqlite3_exec(store_db(store), query, add_row, text, NULL) != SQLITE_OK)
        fail_msg("%s: %s", query, sqlite3_errmsg(store_db(store)));
    sqlite3_snprintf(sizeof result, result, "%z", sqlite3_str_finish(text));
    return result;
}

struct amount amount_in(const char *from, enum quantity quantity)
{
    struct amounts amounts;
    sqlite3_stmt *row;
    char query[1024];

    snprintf(query, sizeof query, "SELECT " AMOUNT_COLUMNS " FROM %s", from);
    assert_int_equal(sqlite3_prepare_v2(store_db(store), query, -1, &row, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(row), SQLITE_ROW);
    store_read_amounts(store, row, 0, "", &amounts);
    sqlite3_finalize(row);
    return amounts.of[quantity];
}

static void report(const char *fault)
{
    fail_msg("%s", fault);
}

static bool no_progress(const char *what, size_t done, size_t total)
{
    return true;
}

void assert_sound(void)
{
    struct inventory inventory;

    must(store_check(store, report, no_progress, &inventory, &error));
}
