/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stored/calibration-1.json is what jobmeterd 0.1.0 sent its server after half an hour of jobs on
 * a modelled Ice Lake node, whose two sockets each have 51.2 W of static package power. */
#include "t/agent/near.h"

#include <string.h>

#include "agent/attribute/ledger/calibration.h"
#include "common/net/report.h"

#define CPU "GenuineIntel 0x6 0x6a 0x6"
#define CORES 32
#define SOCKETS 2
#define PACKAGE_FIT 0 /* the first energy meter's */

static struct ledger sockets[SOCKETS];
static struct ledger *const ledgers[SOCKETS] = {&sockets[0], &sockets[1]};

static struct calibration learnt[SOCKETS]; /* from the stored file */
static const struct calibration nothing;
static json_t *stored;  /* the file */
static json_t *written; /* the same, as this build writes it */

static void adopt(const json_t *json)
{
    calibration_adopt(ledgers, SOCKETS, CPU, CORES, json);
}

/* Each test starts with new ledgers. */
static int set_up(void **state)
{
    (void)state;
    stored = json_load_file(SRCDIR "/t/agent/stored/calibration-1.json", 0, NULL);
    memset(sockets, 0, sizeof(sockets));
    adopt(stored);
    written = calibration_to_json(ledgers, SOCKETS, CPU, CORES);
    for (int i = 0; i < SOCKETS; i++)
        learnt[i] = sockets[i].calibration;
    memset(sockets, 0, sizeof(sockets));
    return stored && written && learnt[0].seen[METER_PACKAGE] > 0 ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    json_decref(stored);
    json_decref(written);
    return 0;
}

static json_t *first_socket(const json_t *json)
{
    return json_array_get(json_object_get(json, "sockets"), 0);
}

static json_t *package_fit(const char *part)
{
    json_t *package = json_object_get(first_socket(written), "package");

    return json_object_get(json_object_get(package, "fit"), part);
}

static void assert_calibrations(const struct calibration *first, const struct calibration *second)
{
    assert_memory_equal(&sockets[0].calibration, first, sizeof(*first));
    assert_memory_equal(&sockets[1].calibration, second, sizeof(*second));
}

/* What the first socket learnt of every meter but the package. */
static struct calibration without_package(void)
{
    struct calibration rest = learnt[0];

    rest.lowest[METER_PACKAGE] = rest.seen[METER_PACKAGE] = rest.quiet[METER_PACKAGE] = 0;
    rest.fits[PACKAGE_FIT] = (struct fit){0};
    return rest;
}

/* The next five stored numbers are the values at those five indices. */
static void assert_next(const json_t *numbers, size_t *next, const double *values,
                        const int order[5])
{
    for (int i = 0; i < 5; i++)
        assert_true(values[order[i]] == json_real_value(json_array_get(numbers, (*next)++)));
}

static void every_number_that_the_first_release_stored_is_adopted(void **state)
{
    const int meters[] = {METER_MEM_READ, METER_MEM_WRITE, METER_MEM, METER_PACKAGE, METER_DRAM};
    const int terms[] = {TERM_STATIC, TERM_CYCLES, TERM_INSTRUCTIONS, TERM_FLOPS, TERM_BYTES};

    (void)state;
    for (int s = 0; s < SOCKETS; s++) {
        const json_t *numbers = json_array_get(json_object_get(stored, "sockets"), s);
        const struct calibration *c = &learnt[s];
        const double *fields[] = {c->lowest, c->seen, c->quiet, c->events, c->metered};
        size_t next = 0;

        for (int i = 0; i < 5; i++)
            assert_next(numbers, &next, fields[i], meters);
        for (int m = 3; m < 5; m++) {
            const struct fit *fit = &c->fits[meters[m] - FIRST_ENERGY_METER];

            assert_true(fit->seconds == json_real_value(json_array_get(numbers, next++)));
            for (int i = 0; i < 5; i++)
                assert_next(numbers, &next, fit->gram[terms[i]], terms);
            assert_next(numbers, &next, fit->moments, terms);
            assert_next(numbers, &next, fit->joules, terms);
        }
        assert_int_equal(next, json_array_size(numbers));
    }
}

/* Four cores run the model's dgemm at 26 W, beside an idle job that holds half the socket. */
static void the_first_interval_after_an_upgrade_is_split_by_the_stored_fit(void **state)
{
    struct interval interval = {10, 16, {NAN, NAN, 3e10, 512 + 260, NAN}};
    struct claim claims[] = {{1, 4, {40, 1.16e11, 3.2e11, 3.2e12, 2.4e10, NAN}}, {2, 8, {0}}};
    double idle[NMETERS];

    (void)state;
    ledger_split(&(struct ledger){0}, &interval, claims, 2, idle);
    assert_true(fabs(claims[1].shares[METER_PACKAGE] - 256) > 0.1 * 256);
    adopt(stored);
    ledger_split(&sockets[0], &interval, claims, 2, idle);
    assert_near(claims[1].shares[METER_PACKAGE], 256, 0.01);
}

static void what_is_written_as_text_comes_back_to_the_last_bit(void **state)
{
    char *text = json_dumps(written, JSON_COMPACT);
    json_t *json = json_loads(text, 0, NULL);

    (void)state;
    adopt(json);
    assert_calibrations(&learnt[0], &learnt[1]);
    json_decref(json);
    free(text);
}

static void meters_terms_and_fields_of_a_later_version_are_skipped(void **state)
{
    json_t *socket = first_socket(written);
    json_t *gram = package_fit("gram");

    (void)state;
    json_object_set_new(written, "version", json_integer(3));
    json_object_set(socket, "cores", json_object_get(socket, "dram"));
    json_object_set_new(json_object_get(socket, "mem"), "highest_rate", json_string("unknown"));
    json_object_set_new(package_fit("joules"), "celsius", json_real(-1));
    json_object_set_new(json_object_get(gram, "cycles"), "celsius", json_real(1));
    json_object_set(gram, "celsius", json_object_get(gram, "cycles"));
    adopt(written);
    assert_calibrations(&learnt[0], &learnt[1]);
}

static void a_meter_that_is_missing_costs_no_other_and_keeps_what_the_ledger_has(void **state)
{
    struct calibration expected = without_package();

    (void)state;
    sockets[0].calibration.lowest[METER_PACKAGE] = expected.lowest[METER_PACKAGE] = 60;
    json_object_del(first_socket(written), "package");
    adopt(written);
    assert_calibrations(&expected, &learnt[1]);
}

static void a_term_that_is_missing_is_zero_and_the_others_are_kept(void **state)
{
    struct fit *expected = &learnt[0].fits[PACKAGE_FIT];
    const char *name;
    json_t *row;

    (void)state;
    json_object_del(package_fit("joules"), "flops");
    json_object_del(package_fit("moments"), "flops");
    json_object_del(package_fit("gram"), "flops");
    json_object_foreach (package_fit("gram"), name, row)
        json_object_del(row, "flops");
    expected->joules[TERM_FLOPS] = expected->moments[TERM_FLOPS] = 0;
    for (int term = 0; term < NTERMS; term++)
        expected->gram[term][TERM_FLOPS] = expected->gram[TERM_FLOPS][term] = 0;
    sockets[0].calibration.fits[PACKAGE_FIT].joules[TERM_FLOPS] = 1;
    adopt(written);
    assert_calibrations(&learnt[0], &learnt[1]);
}

static void a_damaged_number_costs_its_meter_and_no_other(void **state)
{
    json_t *damage = json_pack("[f f s n []]", -1.0, 1e300, "51.2");
    struct calibration expected = without_package();

    (void)state;
    for (size_t i = 0; i < 5; i++) {
        json_object_set(package_fit("joules"), "static", json_array_get(damage, i));
        json_array_set(first_socket(stored), 3, json_array_get(damage, i));
        memset(sockets, 0, sizeof(sockets));
        adopt(written);
        assert_calibrations(&expected, &learnt[1]);
        memset(sockets, 0, sizeof(sockets));
        adopt(stored);
        assert_calibrations(&expected, &learnt[1]);
    }
    json_decref(damage);
}

static void a_meter_that_the_ledger_has_watched_for_longer_is_kept(void **state)
{
    struct calibration expected = without_package();

    (void)state;
    sockets[0].calibration.seen[METER_PACKAGE] = expected.seen[METER_PACKAGE] = 86400;
    adopt(written);
    assert_calibrations(&expected, &learnt[1]);
}

static void nothing_is_taken_from_other_hardware(void **state)
{
    (void)state;
    adopt(NULL);
    calibration_adopt(ledgers, SOCKETS, "AuthenticAMD 0x19 0x11 0x1", CORES, written);
    calibration_adopt(ledgers, SOCKETS, CPU, CORES / 2, written);
    calibration_adopt(ledgers, 1, CPU, CORES, written);
    assert_calibrations(&nothing, &nothing);
}

static void the_server_takes_the_calibration_of_sixteen_sockets(void **state)
{
    struct ledger *many[16];

    (void)state;
    adopt(stored);
    for (int i = 0; i < 16; i++)
        many[i] = &sockets[0];
    json_t *json = calibration_to_json(many, 16, CPU, CORES);

    assert_in_range(json_dumpb(json, NULL, 0, JSON_COMPACT), 1, REPORT_MAX_CALIBRATION);
    json_decref(json);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_number_that_the_first_release_stored_is_adopted),
        TEST(the_first_interval_after_an_upgrade_is_split_by_the_stored_fit),
        TEST(what_is_written_as_text_comes_back_to_the_last_bit),
        TEST(meters_terms_and_fields_of_a_later_version_are_skipped),
        TEST(a_meter_that_is_missing_costs_no_other_and_keeps_what_the_ledger_has),
        TEST(a_term_that_is_missing_is_zero_and_the_others_are_kept),
        TEST(a_damaged_number_costs_its_meter_and_no_other),
        TEST(a_meter_that_the_ledger_has_watched_for_longer_is_kept),
        TEST(nothing_is_taken_from_other_hardware),
        TEST(the_server_takes_the_calibration_of_sixteen_sockets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
