/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/nearest.h"
#include "report/render/escape.h"
#include "report/render/legend.h"
#include "report/render/table.h"

static char printed[1024];
static FILE *out;

static void begin(void)
{
    printed[0] = '\0';
    out = fmemopen(printed, sizeof(printed), "w");
    assert_non_null(out);
}

static const char *end(void)
{
    fclose(out);
    return printed;
}

#define assert_prints(call, expected) assert_string_equal((begin(), call, end()), expected)

static void si_keeps_three_digits_across_a_prefix(void **state)
{
    assert_string_equal(format_si(SCRATCH, 3.5e10, "FLOP/s"), "35.0 GFLOP/s");
    assert_string_equal(format_si(SCRATCH, 999.4, "W"), "999 W");
    assert_string_equal(format_si(SCRATCH, 999.6, "W"), "1.00 kW");
    assert_string_equal(format_si(SCRATCH, 9.996e6, ""), "10.0M");
    assert_string_equal(format_si(SCRATCH, 0.0123, "J"), "12.3 mJ");
    assert_string_equal(format_si(SCRATCH, 999.4e3, "g"), "999 kg");
    assert_string_equal(format_si(SCRATCH, 999.6e3, "g"), "1.00 t");
    assert_string_equal(format_si(SCRATCH, 3.95e9, "g"), "3.95 kt");
    assert_string_equal(format_si(SCRATCH, 0, "J"), "0 J");
    assert_string_equal(format_si(SCRATCH, NAN, "J"), "-");
    assert_string_equal(format_memory(SCRATCH, 1.5 * 1024 * 1024), "1.50 MiB");
    assert_string_equal(format_percent(SCRATCH, 1e-6), "<0.1%");
    assert_string_equal(format_percent(SCRATCH, 0.042), "4.2%");
}

static void times_read_as_slurm_and_as_people_write_them(void **state)
{
    assert_string_equal(format_duration(SCRATCH, 3723), "01:02:03");
    assert_string_equal(format_duration(SCRATCH, 12 * 86400 + 59), "12-00:00:59");
    assert_string_equal(format_seconds(SCRATCH, 2.004), "2.00 s");
    assert_string_equal(format_seconds(SCRATCH, 59.97), "1 min");
    assert_string_equal(format_seconds(SCRATCH, 7530), "2 h 5 min");
    assert_string_equal(format_age(SCRATCH, -3), "0 s");
}

static void numbers_of_every_size_survive_being_read_back(void **state)
{
    assert_string_equal(format_number(SCRATCH, 3.5e10), "35000000000");
    assert_string_equal(format_number(SCRATCH, 2.004), "2.004");
    assert_string_equal(format_number(SCRATCH, 8999999999999999), "8999999999999999");
    assert_string_equal(format_integer(SCRATCH, INT64_MIN), "-9223372036854775808");
    srand48(1);
    for (int i = 0; i < 100000; i++) {
        double value = (drand48() - 0.5) * pow(10, i % 600 - 300);
        assert_true(fabs(strtod(format_number(SCRATCH, value), NULL) / value - 1) < 1e-8);
        assert_true(strlen(format_si(SCRATCH, value, "FLOP/s")) < FORMAT_SIZE);
    }
}

static void the_legend_explains_only_the_marks_that_were_printed(void **state)
{
    unsigned seen = 0;
    assert_string_equal(format_marked(format_si(SCRATCH, 5, "J"), QUALITY_MEASURED, &seen),
                        "5.00 J");
    assert_prints(put_marks(out, seen), "");
    assert_string_equal(format_marked(format_si(SCRATCH, 5, "J"), QUALITY_APPORTIONED, &seen),
                        "5.00 J*");
    assert_string_equal(format_marked(format_si(SCRATCH, 0, "J"), QUALITY_UNAVAILABLE, &seen), "-");
    assert_prints(put_marks(out, seen), "* apportioned: a share  - unavailable\n");
}

static void the_legend_warns_of_counts_that_were_split_by_time(void **state)
{
    struct amount of[NQUANTITIES] = {0}, estimate = amount_of(1, QUALITY_ESTIMATED);
    struct legend legend = {0};

    of[Q_MEMORY_PEAK] = of[Q_ENERGY_PACKAGE] = of[Q_FLOPS] = estimate;
    legend_note_sources(&legend, of, BIT(Q_MEMORY_PEAK) | BIT(Q_ENERGY_PACKAGE) | BIT(Q_CYCLES),
                        &estimate);
    assert_prints(put_legend(out, &legend), "");
    legend_note_sources(&legend, of, BIT(Q_FLOPS), &estimate);
    assert_prints(put_legend(out, &legend), "Estimated counts and traffic were split with other "
                                            "work by time, which can be off many times over.\n");
}

static void a_terminal_gets_no_control_and_no_broken_character(void **state)
{
    assert_prints(put_text(out, "a\n\033[2J\x7f\xc3\xa9"), "a\\x0a\\x1b[2J\\x7f\xc3\xa9");
    assert_prints(put_text(out, "\xc2\x9b\xe2\x80\xa8"), "\\xc2\\x9b\\xe2\\x80\\xa8");
    assert_prints(put_text(out, "\xc0\x80\xed\xa0\x80\xc3"), "\\xc0\\x80\\xed\\xa0\\x80\\xc3");
    assert_prints(put_wrapped(out, "one two\033 three", 2, 14), "one two\\x1b\n  three\n");
}

static void a_cell_is_exactly_as_wide_as_asked(void **state)
{
    assert_prints(put_cell(out, "ab", 4), "  ab");
    assert_prints(put_cell(out, "ab", -4), "ab  ");
    assert_prints(put_cell(out, "abcde", 4), "abc+");
    assert_prints(put_cell(out, "a\nb", -5), "a+   ");
    assert_prints(put_cell(out, "\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e", 4), " \xe6\x97\xa5+");
    assert_string_equal(text_shorten(SCRATCH, FORMAT_SIZE, "abcdefgh", 6), "abc...");
    assert_string_equal(text_shorten(SCRATCH, 7, "\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9", 6),
                        "\xc3\xa9...");
}

static void text_cannot_move_the_split_between_fields(void **state)
{
    assert_prints(put_parsable(out, "a|b\n", "|"), "a\\x7cb\\x0a");
    assert_prints(put_parsable(out, "a:b::c:", "::"), "a:b\\x3a:c\\x3a");
    assert_prints(put_parsable(out, "a|b", ""), "a|b");
    assert_prints(put_csv(out, "a,\"b\"\n"), "\"a,\"\"b\"\"\\x0a\"");
}

static void a_spreadsheet_finds_no_formula(void **state)
{
    assert_prints(put_csv(out, "=1+1"), "'=1+1");
    assert_prints(put_csv(out, " @SUM(1,2)"), "\"' @SUM(1,2)\"");
    assert_prints(put_csv(out, "-2+3"), "'-2+3");
    assert_prints(put_csv(out, "-2.5"), "-2.5");
}

static void json_keeps_valid_text_and_html_holds_no_markup(void **state)
{
    const char *valid = "\"\\\n\033\xc3\xa9\xe2\x80\xa8\xf0\x9f\x98\x80";
    begin();
    put_json(out, valid);
    json_t *json = json_loads(end(), JSON_DECODE_ANY, NULL);
    assert_non_null(json);
    assert_string_equal(json_string_value(json), valid);
    json_decref(json);
    assert_prints(put_json(out, "a\xff"), "\"a\\\\xff\"");
    assert_prints(put_html(out, "<a b='&\">"), "&#60;a b=&#39;&#38;&#34;&#62;");
}

static void a_table_aligns_digits_and_has_other_layouts(void **state)
{
    struct table *table = table_create();
    table_column(table, "Name", ALIGN_LEFT);
    table_column(table, "J", ALIGN_MARKED);
    table_cell(table, "a|<");
    table_cell(table, "10*");
    table_cell(table, "\n");
    table_cellf(table, "%d", 200);
    assert_prints(table_print(table, out, &(struct layout){0}, NULL),
                  "Name    J\na|<    10*\n\\x0a  200\n");
    assert_prints(
        table_print(table, out, &(struct layout){.delimiter = "|", .no_header = true}, NULL),
        "a\\x7c<|10*\n\\x0a|200\n");
    assert_prints(table_print(table, out, &(struct layout){.csv = true}, NULL),
                  "Name,J\na|<,10*\n\\x0a,200\n");
    table_destroy(table);
}

static const char *nearest_to(const char *typed)
{
    static const char *const names[] = {"user", "Energy", "ConsumedEnergyRaw", "state", "start"};
    struct nearest nearest = {.typed = typed};
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        nearest_offer(&nearest, names[i]);
    return nearest.best;
}

static const char *hint_for(const char *typed, char out[HINT_SIZE])
{
    static const char *const names[] = {"QOS", "End", "prune", "node", "array"};
    struct nearest nearest = {.typed = typed};
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        nearest_offer(&nearest, names[i]);
    return nearest_hint_or_choices(out, &nearest, "", "?");
}

static void a_far_name_gets_the_choices_and_no_hint(void **state)
{
    static const char *const far[] = {"co2", "verdict", "restore", "model", "e", "ed2", ""};
    char hint[HINT_SIZE];
    for (size_t i = 0; i < sizeof(far) / sizeof(*far); i++)
        assert_string_equal(hint_for(far[i], hint), "; choose from QOS, End, prune, node, array");
    assert_string_equal(hint_for("qso", hint), "QOS?");
    assert_string_equal(hint_for("nodes", hint), "node?");
}

static void a_slip_or_a_fragment_finds_its_name(void **state)
{
    assert_string_equal(nearest_to("ENREGY"), "Energy");
    assert_string_equal(nearest_to("strat"), "start");
    assert_string_equal(nearest_to("raw"), "ConsumedEnergyRaw");
}

static void link_to_job(char href[LINK_SIZE], const struct table_place *place, void *arg)
{
    if (place->row && strcmp(place->heading, "power") == 0)
        url_append(strcpy(href, "jobs?a&name="), LINK_SIZE, place->row[0]);
}

static void a_table_in_html_has_links_and_the_reasons_of_its_marks(void **state)
{
    struct table *table = table_create();

    table_column(table, "name", ALIGN_LEFT);
    table_column(table, "power", ALIGN_MARKED);
    table_cell(table, "<a b>!");
    table_cell(table, "5 W!");
    table_explain(table,
                  &(struct amount){.quality = QUALITY_PARTIAL, .reason = "a \"meter\" died"});
    assert_prints(
        table_finish(table, out, &(struct layout){.html = true, .find_link = link_to_job}, NULL),
        HTML_TABLE_BEGIN "<tr><th>name</th><th class=\"number\">power</th></tr>\n"
                         "<tr><td>&#60;a b&#62;!</td><td class=\"number\"><a "
                         "href=\"jobs?a&#38;name=%3Ca%20b%3E%21\">"
                         "5 W<abbr class=\"mark\" title=\"partial: a &#34;meter&#34; "
                         "died\">!</abbr></a></td></tr>\n" HTML_TABLE_END);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(si_keeps_three_digits_across_a_prefix),
        cmocka_unit_test(times_read_as_slurm_and_as_people_write_them),
        cmocka_unit_test(numbers_of_every_size_survive_being_read_back),
        cmocka_unit_test(the_legend_explains_only_the_marks_that_were_printed),
        cmocka_unit_test(the_legend_warns_of_counts_that_were_split_by_time),
        cmocka_unit_test(a_terminal_gets_no_control_and_no_broken_character),
        cmocka_unit_test(a_cell_is_exactly_as_wide_as_asked),
        cmocka_unit_test(text_cannot_move_the_split_between_fields),
        cmocka_unit_test(a_spreadsheet_finds_no_formula),
        cmocka_unit_test(json_keeps_valid_text_and_html_holds_no_markup),
        cmocka_unit_test(a_table_in_html_has_links_and_the_reasons_of_its_marks),
        cmocka_unit_test(a_table_aligns_digits_and_has_other_layouts),
        cmocka_unit_test(a_far_name_gets_the_choices_and_no_hint),
        cmocka_unit_test(a_slip_or_a_fragment_finds_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
