/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "t/unit.h"

#include "common/record.h"

static const struct origin origin = {"c", "n1", 42, 1000, 1767225600000};

static json_t *sample_json(void)
{
    struct record record;

    record_init(&record);
    record.origin = origin;
    record.step_id = STEP_BATCH;
    record.state = RECORD_DIED;
    record.elapsed = 2.004;
    record.amounts.of[Q_FLOPS] = amount_of(0x1.123456789abcdp60, QUALITY_MEASURED);
    amount_weaken(&record.amounts.of[Q_FLOPS], QUALITY_PARTIAL, "cut in \xc3");
    record.amounts.of[Q_FLOPS].coverage = 0.5;
    record.amounts.extras[record.amounts.nextras++] =
        (struct extra){"branches", true, amount_of(7, QUALITY_SCALED)};
    return record_to_json(&record);
}

static void a_record_comes_through_json_unchanged(void **state)
{
    json_t *sent = sample_json(), *again;
    char *text = json_dumps(sent, 0);
    json_t *received = json_loads(text, 0, NULL);
    struct record record;

    assert_int_equal(record_from_json(&record, received, NULL), 0);
    assert_true(record.amounts.of[Q_FLOPS].value == 0x1.123456789abcdp60);
    assert_string_equal(record.amounts.extras[0].name, "branches");
    assert_true(record.amounts.extras[0].is_max);
    assert_non_null(strstr(text, "\"energy\": {\"value\": null, \"quality\": \"unavailable\""));
    again = record_to_json(&record);
    assert_true(json_equal(sent, again));
    json_decref(sent);
    json_decref(received);
    json_decref(again);
    free(text);
}

static void a_record_with_an_impossible_member_is_refused(void **state)
{
    static const char *const changes[] = {
        "{\"job_id\": 4294967296}",
        "{\"uid\": -1}",
        "{\"node\": \"\"}",
        "{\"node\": \"a\\nb\"}",
        "{\"step\": \"-1\"}",
        "{\"elapsed\": -1}",
        "{\"state\": 1}",
        "{\"quantities\": {\"flops\": {\"value\": -1, \"quality\": \"measured\"}}}",
        "{\"quantities\": {\"flops\": {\"value\": null, \"quality\": \"measured\"}}}",
        "{\"quantities\": {\"flops\": {\"value\": 1, \"quality\": \"good\"}}}",
    };

    for (size_t i = 0; i < sizeof changes / sizeof changes[0]; i++) {
        json_t *json = sample_json(), *change = json_loads(changes[i], 0, NULL);
        struct record record;

        assert_int_equal(json_object_update(json, change), 0);
        assert_int_equal(record_from_json(&record, json, NULL), -1);
        json_decref(json);
        json_decref(change);
    }
}

static void unknown_names_cost_a_record_nothing(void **state)
{
    json_t *json = sample_json(), *amounts = json_object_get(json, "quantities");
    struct record record;

    json_object_set_new(json, "news", json_pack("[i]", 1));
    json_object_set_new(amounts, "odd", json_string("not an amount"));
    for (int i = 0; i < 2 * MAX_EXTRAS; i++) {
        char name[NAME_SIZE];

        snprintf(name, sizeof name, "later_%d", i);
        json_object_set_new(amounts, name,
                            json_pack("{si ss}", "value", i, "quality", "estimated"));
    }
    assert_int_equal(record_from_json(&record, json, NULL), 0);
    assert_true(record.amounts.of[Q_FLOPS].value == 0x1.123456789abcdp60);
    assert_int_equal(record.amounts.nextras, MAX_EXTRAS);
    assert_string_equal(record.amounts.extras[9].name, "later_8");
    json_decref(json);
}

static bool applies_in_format_1(enum quantity quantity, const char *reason)
{
    json_t *json = sample_json();
    struct record record;

    json_object_del(json, "format");
    json_object_set_new(json_object_get(json, "quantities"), quantities[quantity].name,
                        json_pack("{ss ss}", "quality", "unavailable", "reason", reason));
    assert_int_equal(record_from_json(&record, json, NULL), 0);
    json_decref(json);
    return !record.amounts.of[quantity].does_not_apply;
}

static void format_1_tells_what_does_not_apply_by_its_reasons(void **state)
{
    assert_false(applies_in_format_1(Q_ENERGY_GPU, "the job has no GPU on the node"));
    assert_true(applies_in_format_1(Q_ENERGY_GPU, "NVML could not read the GPU"));
    assert_false(applies_in_format_1(Q_ENERGY_DRAM, "AMD's CPUs do not meter the memory's energy"));
    assert_true(applies_in_format_1(Q_ENERGY_DRAM, "the energy meter's file cannot be read"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_comes_through_json_unchanged),
        cmocka_unit_test(a_record_with_an_impossible_member_is_refused),
        cmocka_unit_test(unknown_names_cost_a_record_nothing),
        cmocka_unit_test(format_1_tells_what_does_not_apply_by_its_reasons),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
