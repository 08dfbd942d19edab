/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A schema is migrated wholly or not at all. */
#include "t/unit.h"

#include <string.h>

#include "store/sql.h"

#define FIRST "test-1.sql", "CREATE TABLE a (x); INSERT INTO a VALUES (7)"
#define SECOND "test-2.sql", "ALTER TABLE a ADD COLUMN y DEFAULT 8; CREATE TABLE c (z)"

static const char *const first[][2] = {{FIRST}, {0}};
static const char *const second[][2] = {{FIRST}, {SECOND}, {0}};
static const char *const broken[][2] = {{FIRST}, {SECOND}, {"test-3.sql", "DROP TABLE b"}, {0}};

static struct sql sql;

static int check(const char *const (*files)[2], bool migrate)
{
    sql_rollback(&sql);
    return sql_check_schema(&sql, &(struct sql_schema){"test", 42, files}, migrate);
}

static int setup(void **state)
{
    return sql_open(&sql, SQL_IN_MEMORY, SQLITE_OPEN_READWRITE) | check(first, true);
}

static int teardown(void **state)
{
    sql_close(&sql);
    return 0;
}

static void a_migration_keeps_the_data_and_runs_once(void **state)
{
    assert_int_equal(check(second, true), 0);
    assert_int_equal(check(second, true), 0);
    assert_int_equal(sql_number(&sql, "SELECT sum(x * y) FROM a", NULL), 56);
    assert_int_equal(check(first, true), -1);
    assert_non_null(strstr(sql.error.text, "newer"));
}

static void without_a_migration_an_old_database_stays_and_new_tables_are_empty(void **state)
{
    assert_int_equal(check(second, false), 0);
    assert_int_equal(sql_number(&sql, "SELECT count(*) FROM c", NULL), 0);
    assert_false(sql_has_column(&sql, "a", "y") || sql_has_column(&sql, "c", NULL));
    assert_int_equal(sql_number(&sql, "PRAGMA user_version", NULL), 1);
}

static void a_migration_that_fails_undoes_those_before_it(void **state)
{
    assert_int_equal(check(broken, true), -1);
    assert_int_equal(check(first, false), 0);
    assert_int_equal(sql_number(&sql, "SELECT count(*) FROM pragma_table_info('a')", NULL), 1);
}

static void nothing_is_written_after_a_failure(void **state)
{
    sql_do(&sql, "INSERT INTO missing VALUES (1)", NULL);
    assert_int_equal(sql_do(&sql, "INSERT INTO a VALUES (?)", VALUES(INT(1))), 0);
    assert_int_equal(sql_status(&sql, NULL), -1);
    sql_rollback(&sql);
    assert_int_equal(sql_number(&sql, "SELECT count(*) FROM a", NULL), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_migration_keeps_the_data_and_runs_once, setup, teardown),
        cmocka_unit_test_setup_teardown(a_migration_that_fails_undoes_those_before_it, setup,
                                        teardown),
        cmocka_unit_test_setup_teardown(
            without_a_migration_an_old_database_stays_and_new_tables_are_empty, setup, teardown),
        cmocka_unit_test_setup_teardown(nothing_is_written_after_a_failure, setup, teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
