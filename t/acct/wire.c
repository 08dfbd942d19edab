/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What travels between a report and the server: ids, queries and rows. */
#include "t/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "store/query/jobref.h"
#include "store/query/wire.h"

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

static void each_form_of_id_is_understood(void **state)
{
    static const char *const ids[] = {"12",  "12.0", "12.Batch", "12_3", "12_[1-5,7%2].extern",
                                      "12+1"};
    static const struct jobref expected[] = {
        {12, -1, -1, -1, -1}, {12, -1, -1, -1, 0},         {12, -1, -1, -1, STEP_BATCH},
        {12, 3, 3, -1, -1},   {12, 1, 5, -1, STEP_EXTERN}, {12, 7, 7, -1, STEP_EXTERN},
        {12, -1, -1, 1, -1},
    };
    struct jobrefs refs = {0};
    for (size_t i = 0; i < LENGTH(ids); i++)
        assert_int_equal(jobrefs_add(&refs, ids[i], NULL), 0);
    assert_int_equal(refs.count, LENGTH(expected));
    assert_memory_equal(refs.items, expected, sizeof(expected));
    jobrefs_clear(&refs);
}

static void ids_select_steps_of_the_tasks_that_they_name(void **state)
{
    static const char *const ids[] = {"12_[1-9].0", "12_3.0", "12_20", "12_5.batch"};
    struct jobrefs refs = {0};
    struct row job;
    for (size_t i = 0; i < LENGTH(ids); i++)
        assert_int_equal(jobrefs_add(&refs, ids[i], NULL), 0);
    jobrefs_sort(&refs);
    row_init(&job, ROW_JOB);
    job.array_job_id = 12;
    for (int task = 0; task <= 21; task++) {
        job.array_task_id = task;
        job.job_id = task == 21 ? 12 : 13 + task;
        assert_int_equal(jobrefs_select(&refs, &job, ROW_NONE), task == 20);
        assert_int_equal(jobrefs_select(&refs, &job, 0), task == 20 || (task >= 1 && task <= 9));
        assert_int_equal(jobrefs_select(&refs, &job, STEP_BATCH), task == 20 || task == 5);
    }
    jobrefs_clear(&refs);
}

static void repeated_and_overlapping_ids_are_merged(void **state)
{
    static const char *const ids[] = {
        "5_[1-9,3,7-12].0", "5_[1-9].1", "6", "6_2", "6.0", "7+1", "7+1"};
    static const int64_t expected[][3] = {{5, 1, 9}, {5, 10, 12}, {6, -1, -1}, {7, -1, -1}};
    struct jobrefs refs = {0}, jobs = {0};
    for (size_t i = 0; i < LENGTH(ids); i++)
        assert_int_equal(jobrefs_add(&refs, ids[i], NULL), 0);
    assert_int_equal(jobrefs_merge(&jobs, &refs, NULL), 0);
    assert_int_equal(jobs.count, LENGTH(expected));
    for (size_t i = 0; i < LENGTH(expected); i++)
        assert_memory_equal(&jobs.items[i], expected[i], sizeof(expected[i]));
    jobrefs_clear(&refs);
    jobrefs_clear(&jobs);
}

static void a_bad_id_names_the_nearest_valid_one(void **state)
{
    static const char *const cases[][2] = {
        {"12.bach", "mean 12.batch?"},
        {"12_3.ext", "mean 12_3.extern?"},
        {"slurm-12_3.out", "mean 12_3?"},
        {"12.solver", "a step is a number, batch, extern or"},
        {"12x", "mean 12?"},
        {"12.", "mean 12?"},
        {"12_1-5", "mean 12_[1-5]?"},
        {"12_[5-1]", "or 12_[1-5,7]?"},
        {"12_[1-5", "or 12_[1-5,7]?"},
        {"-12", "mean 12?"},
        {"0", "ids look like"},
        {"99999999999", "ids look like"},
        {"", "ids look like"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error error = {"it was taken"};
        jobrefs_add(NULL, cases[i][0], &error);
        if (!strstr(error.text, cases[i][1]))
            fail_msg("'%s' should give \"%s\": %s", cases[i][0], cases[i][1], error.text);
    }
}

static void a_query_survives_its_json_whatever_bytes_a_name_has(void **state)
{
    static const char name[] = "100%41 \"caf\xe9\"\n\xc3\xa9";
    struct query sent = {.kind = QUERY_SERIES,
                         .fields = BIT(F_NODE) | BIT(F_KEY),
                         .start = 5,
                         .quantities = BIT(Q_FLOPS),
                         .limits[LIMIT_CPUS] = {2, 8},
                         .steps = true};
    struct query got;
    assert_int_equal(query_add(&sent, FILTER_NAME, name, NULL), 0);
    char *json = query_to_json(&sent, NULL);
    assert_non_null(json);
    assert_int_equal(query_from_json(&got, &(struct query_columns){0}, json, strlen(json), NULL),
                     0);
    assert_string_equal(got.filters[FILTER_NAME].items[0], name);
    assert_true(got.kind == sent.kind && got.fields == sent.fields && got.start == 5 && got.steps);
    assert_true(got.quantities == sent.quantities && got.limits[LIMIT_CPUS].max == 8 &&
                !got.duplicates);
    free(json);
    query_clear(&got);
    query_clear(&sent);
}

static void a_malformed_query_is_refused(void **state)
{
    static const char *const queries[] = {
        "",
        "[]",
        "{\"admin\": true}",
        "{\"kind\": \"secrets\"}",
        "{\"kind\": 1}",
        "{\"uids\": [\"0) OR (1\"]}",
        "{\"uids\": [0]}",
        "{\"ids\": [\"1 OR 1\"]}",
        "{\"names\": \"a\"}",
        "{\"fields\": [\"uid\", \"uid\"]}",
        "{\"fields\": [null]}",
        "{\"start\": 9223372036854775807}",
        "{\"steps\": 1}",
    };
    for (size_t i = 0; i < LENGTH(queries); i++) {
        struct query query;
        if (query_from_json(&query, &(struct query_columns){0}, queries[i], strlen(queries[i]),
                            NULL) == 0)
            fail_msg("took %s", queries[i]);
    }
}

static const struct query everything = {.fields = ALL_FIELDS, .quantities = ALL_QUANTITIES};

/* The server's side of a query. With unknown, two of its names are of a later release. */
static struct wire_writer writer_for(const struct query *query, bool unknown)
{
    struct wire_writer writer = {0};
    struct query got;
    char *json = query_to_json(query, NULL);

    assert_non_null(json);
    if (unknown) {
        strstr(json, "\"account\"")[1] = 'X';
        strstr(json, "\"cycles\"")[1] = 'X';
    }
    assert_int_equal(query_from_json(&got, &writer.columns, json, strlen(json), NULL), 0);
    free(json);
    return writer;
}

static void make_row(struct row *row)
{
    row_init(row, ROW_STEP);
    row->job_id = UINT32_MAX;
    row->start_ms = INT64_MAX;
    row->timelimit = ROW_UNLIMITED;
    row->elapsed = 0.1;
    row->account = "physics";
    row->amounts[Q_CYCLES] = amount_of(7, QUALITY_ESTIMATED);
    row->amounts[Q_ENERGY_GPU] = amount_not_applicable("no GPU");
    row->name = "a\n\xff|";
    row->series = (struct bytes){(const unsigned char *)"\0\1\2", 3};
    row->amounts[Q_FLOPS] = amount_of(1e300, QUALITY_SCALED);
    row->amounts[Q_ENERGY] = amount_of(2.5, QUALITY_MEASURED);
    amount_weaken(&row->amounts[Q_ENERGY], QUALITY_PARTIAL, "a gap");
    row->amounts[Q_ENERGY].coverage = 0.25;
}

static void a_row_arrives_as_it_was_sent(void **state)
{
    struct wire_writer wire = writer_for(&everything, false);
    struct wire_reader reader = {&everything};
    struct row sent, got;
    make_row(&sent);
    row_init(&got, ROW_JOB);
    assert_int_equal(wire_put_row(&wire, &sent) | wire_put_end(&wire, NULL), 0);

    struct bytes input = {wire.out.data, wire.out.size};
    assert_int_equal(wire_get(&reader, &input, &got, NULL), WIRE_GOT_ROW);
    struct row *copy = row_copy(&got);
    assert_non_null(copy);
    assert_int_equal(wire_get(&reader, &input, &got, NULL), WIRE_GOT_END);
    free(wire.out.data);

    assert_true(copy->kind == ROW_STEP && copy->job_id == UINT32_MAX && copy->uid == ROW_NONE);
    assert_true(copy->start_ms == INT64_MAX && copy->timelimit == ROW_UNLIMITED);
    assert_true(copy->elapsed == 0.1 && isnan(copy->peak_bandwidth) && copy->series.size == 3);
    assert_string_equal(copy->name, sent.name);
    assert_memory_equal(copy->series.data, sent.series.data, 3);
    for (int q = 0; q < NQUANTITIES; q++) {
        const struct amount *a = &copy->amounts[q], *b = &sent.amounts[q];
        assert_true(a->value == b->value && a->quality == b->quality && a->coverage == b->coverage);
        assert_true(a->reason == b->reason && a->does_not_apply == b->does_not_apply);
    }
    free(copy);
}

static void a_name_that_the_server_does_not_know_costs_only_itself(void **state)
{
    struct wire_writer wire = writer_for(&everything, true);
    struct wire_reader reader = {&everything};
    struct row sent, got;

    make_row(&sent);
    row_init(&got, ROW_JOB);
    assert_int_equal(wire_put_row(&wire, &sent) | wire_put_end(&wire, NULL), 0);
    struct bytes input = {wire.out.data, wire.out.size};
    assert_int_equal(wire_get(&reader, &input, &got, NULL), WIRE_GOT_ROW);
    assert_string_equal(got.account, "");
    assert_int_equal(got.amounts[Q_CYCLES].quality, QUALITY_UNAVAILABLE);
    assert_string_equal(got.name, sent.name);
    assert_true(got.timelimit == ROW_UNLIMITED && got.amounts[Q_FLOPS].value == 1e300);
    assert_true(got.amounts[Q_ENERGY].value == 2.5 && got.amounts[Q_ENERGY].coverage == 0.25);
    assert_int_equal(wire_get(&reader, &input, &got, NULL), WIRE_GOT_END);
    free(wire.out.data);
}

static void a_reply_that_is_cut_anywhere_never_ends(void **state)
{
    struct wire_writer wire = writer_for(&everything, false);
    struct wire_reader reader = {&everything};
    struct row row;
    make_row(&row);
    assert_int_equal(wire_put_row(&wire, &row) | wire_put_end(&wire, NULL), 0);
    for (size_t size = 0; size < wire.out.size; size++) {
        struct bytes input = {wire.out.data, size};
        enum wire_result result;
        reader = (struct wire_reader){&everything};
        while ((result = wire_get(&reader, &input, &row, NULL)) == WIRE_GOT_ROW)
            ;
        assert_int_equal(result, WIRE_NEEDS_MORE);
    }
    free(wire.out.data);
}

static void a_failure_on_the_way_reaches_the_client(void **state)
{
    struct wire_writer wire = writer_for(&everything, false);
    struct wire_reader reader = {&everything};
    struct error error;
    struct row row;
    assert_int_equal(wire_put_end(&wire, &(struct error){"the disk is gone"}), 0);
    assert_int_equal(wire_get(&reader, &(struct bytes){wire.out.data, wire.out.size}, &row, &error),
                     WIRE_GOT_ERROR);
    assert_non_null(strstr(error.text, "the disk is gone"));
    free(wire.out.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_id_is_understood),
        cmocka_unit_test(ids_select_steps_of_the_tasks_that_they_name),
        cmocka_unit_test(repeated_and_overlapping_ids_are_merged),
        cmocka_unit_test(a_bad_id_names_the_nearest_valid_one),
        cmocka_unit_test(a_query_survives_its_json_whatever_bytes_a_name_has),
        cmocka_unit_test(a_malformed_query_is_refused),
        cmocka_unit_test(a_row_arrives_as_it_was_sent),
        cmocka_unit_test(a_name_that_the_server_does_not_know_costs_only_itself),
        cmocka_unit_test(a_reply_that_is_cut_anywhere_never_ends),
        cmocka_unit_test(a_failure_on_the_way_reaches_the_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
