/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How amounts lie in a row: values in columns or packed in "details", qualities and reasons in a
 * shared row of marks, and coverage, unless all is covered, as two bytes for each quantity's
 * permanent number. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "store/internal.h"

#define FULL_COVERAGE 10000

static void parse_marks(const char *text, struct marks *marks)
{
    json_t *json = json_loads(text, 0, NULL);

    marks->unknown = 0;
    for (int q = 0; q < NQUANTITIES; q++) {
        json_t *mark = json_object_get(json, quantities[q].name);

        if (!mark) {
            marks->amounts[q] = amount_unavailable("not counted");
            marks->unknown |= BIT(q);
        } else if (json_object_set_new(mark, "value", json_integer(0)) < 0 ||
                   amount_from_json(&marks->amounts[q], mark, NULL) < 0) {
            marks->amounts[q] = amount_unavailable("the database is damaged");
        }
    }
    if (!json_object_get(json, "format"))
        quantities_upgrade_format_1(marks->amounts);
    quantities_imply_gpus(marks->amounts, marks->unknown);
    json_decref(json);
}

static char *print_marks(const struct amount amounts[NQUANTITIES])
{
    json_t *json = json_pack("{s:i}", "format", FORMAT_VERSION);
    char *text = NULL;
    int rc = 0;

    for (int q = 0; q < NQUANTITIES; q++) {
        json_t *mark = amount_to_json(&amounts[q]);

        json_object_del(mark, "value");
        json_object_del(mark, "coverage");
        rc |= json_object_set_new(json, quantities[q].name, mark);
    }
    if (rc == 0)
        text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

static const struct marks *without_marks(struct store *store, const char *reason)
{
    struct amount *amounts = store->no_marks.amounts;

    if (!amounts[0].reason || strcmp(amounts[0].reason, reason) != 0)
        for (int q = 0; q < NQUANTITIES; q++)
            amounts[q] = amount_unavailable(reason);
    return &store->no_marks;
}

/* Never NULL, and valid until the next call. */
static const struct marks *find_marks(struct store *store, int64_t marks)
{
    struct marks **slot;
    sqlite3_stmt *row;

    if (marks <= 0)
        return without_marks(store, "no node has sent a record");
    slot = &store->marks[marks % MARKS_CACHED];
    if (*slot && (*slot)->id == marks)
        return *slot;
    if (!*slot && !(*slot = calloc(1, sizeof **slot)))
        return without_marks(store, "out of memory");
    row = sql_query(&store->sql, "SELECT json FROM marks WHERE id = ?", VALUES(INT(marks)));
    if (!sql_next(&store->sql, row))
        return without_marks(store, "the database is damaged");
    parse_marks(sql_text(row, 0), *slot);
    sqlite3_reset(row);
    (*slot)->id = marks;
    return *slot;
}

void amounts_forget_marks(struct store *store)
{
    for (size_t i = 0; i < MARKS_CACHED; i++) {
        free(store->marks[i]);
        store->marks[i] = NULL;
    }
    memset(store->marks_hints, 0, sizeof store->marks_hints);
}

static bool same_marks(const struct amount *a, const struct amount *b)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (a[q].quality != b[q].quality || a[q].job_quality != b[q].job_quality ||
            a[q].reason != b[q].reason || a[q].does_not_apply != b[q].does_not_apply)
            return false;
    return true;
}

static int64_t marks_id(struct store *store, const struct amount *amounts)
{
    size_t hash = 0;
    int64_t *hint;
    char *text;

    for (int q = 0; q < NQUANTITIES; q++)
        hash = hash * 31 + (size_t)amounts[q].quality * 5 + amounts[q].job_quality +
               (uintptr_t)amounts[q].reason;
    hint = &store->marks_hints[hash % (MARKS_HINTS - 5)];
    if (*hint > 0 && same_marks(amounts, find_marks(store, *hint)->amounts))
        return *hint;
    if (!(text = print_marks(amounts)))
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
    sql_do(&store->sql, "INSERT OR IGNORE INTO marks (json) VALUES (?)", VALUES(TEXT(text)));
    *hint = sql_number(&store->sql, "SELECT id FROM marks WHERE json = ?", VALUES(TEXT(text)));
    free(text);
    return *hint;
}

static double stored_value(int quantity, const struct amount *amount)
{
    return amount_has_value(amount) ? details_round((enum quantity)quantity, amount->value) : NAN;
}

void amounts_round_as_stored(struct amount of[NQUANTITIES])
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (amount_has_value(&of[q]))
            of[q].value = stored_value(q, &of[q]);
}

/* One below 1% is rounded up, or the rate over it could be far too high. */
static long stored_coverage(double coverage)
{
    double parts = fmin(1, fmax(0, coverage)) * FULL_COVERAGE;

    return lround(coverage < 0.01 ? ceil(parts - 1e-6) : parts);
}

void amounts_prepare(struct store *store, const struct amount *amounts, struct amount_values *out)
{
    struct sql_value *column = &out->values[NAMOUNT_COLUMNS - COLUMN_QUANTITIES];
    size_t size = 0;

    for (int i = 0; i < NAMOUNT_COLUMNS; i++)
        out->values[i] = (struct sql_value)INT(SQL_NULL);
    out->values[NAMOUNT_COLUMNS].type = SQL_END;
    if (!amounts)
        return;
    out->values[0].integer = marks_id(store, amounts);
    for (unsigned char *pair = out->coverage; pair < out->coverage + sizeof out->coverage;
         pair += 2) {
        pair[0] = FULL_COVERAGE >> 8;
        pair[1] = FULL_COVERAGE & 0xff;
    }
    for (int q = 0; q < NQUANTITIES; q++) {
        long covered = stored_coverage(amounts[q].coverage);
        size_t at = 2 * (size_t)quantities[q].number;

        if (quantity_has_column((enum quantity)q))
            *column++ = (struct sql_value)REAL(stored_value(q, &amounts[q]));
        if (covered == FULL_COVERAGE || !amount_has_value(&amounts[q]))
            continue;
        out->coverage[at] = (unsigned char)(covered >> 8);
        out->coverage[at + 1] = (unsigned char)covered;
        size = at + 2 > size ? at + 2 : size;
    }
    if (size > 0)
        out->values[1] = (struct sql_value)BLOB(out->coverage, size);
    if ((size = details_pack(amounts, out->details)) > 0)
        out->values[2] = (struct sql_value)BLOB(out->details, size);
}

void amounts_shorten(struct amount_values *amounts)
{
    for (int i = 0; i < NAMOUNT_COLUMNS; i++)
        if (amounts->values[i].type == SQL_REAL)
            amounts->values[i].real = short_number(amounts->values[i].real);
}

static double coverage_in(const unsigned char *blob, size_t size, unsigned quantity)
{
    size_t at = 2 * (size_t)quantities[quantity].number;

    return !blob || size < at + 2 ? 1 : (double)(blob[at] << 8 | blob[at + 1]) / FULL_COVERAGE;
}

/* Returns those of the set that the row's marks do not name. */
static bit_set read_columns(struct store *store, sqlite3_stmt *row, int column, bit_set set,
                            struct amount of[NQUANTITIES])
{
    const struct marks *marks = find_marks(store, sqlite3_column_int64(row, column++));
    const unsigned char *coverage = sqlite3_column_blob(row, column);
    size_t size = coverage ? (size_t)sqlite3_column_bytes(row, column) : 0;
    const unsigned char *packed = sqlite3_column_blob(row, ++column);
    struct details details;
    bool is_intact =
        details_unpack(packed, packed ? (size_t)sqlite3_column_bytes(row, column) : 0, &details);

    for (bit_set left = set; left; left &= left - 1) {
        unsigned q = first_bit(left);
        bool has_column = quantity_has_column(q);

        column += has_column;
        of[q] = has_column || is_intact ? marks->amounts[q]
                                        : amount_unavailable("the database is damaged");
        if (!amount_has_value(&of[q]))
            continue;
        of[q].value = has_column ? sqlite3_column_double(row, column) : details_value(&details, q);
        of[q].coverage = coverage_in(coverage, size, q);
    }
    return marks->unknown & set;
}

void store_read_quantities(struct store *store, sqlite3_stmt *row, int column, bit_set set,
                           const char *extras, struct amount of[NQUANTITIES])
{
    bit_set unknown = read_columns(store, row, column, set, of);
    json_t *json = unknown && extras[0] ? json_loads(extras, 0, NULL) : NULL;

    for (; json && unknown; unknown &= unknown - 1) {
        struct amount amount;

        if (amount_from_json(&amount, json_object_get(json, quantities[first_bit(unknown)].name),
                             NULL) == 0)
            of[first_bit(unknown)] = amount;
    }
    json_decref(json);
}

void store_read_amounts(struct store *store, sqlite3_stmt *row, int column, const char *extras,
                        struct amounts *amounts)
{
    json_t *json = extras[0] ? json_loads(extras, 0, NULL) : NULL;

    read_columns(store, row, column, ALL_QUANTITIES, amounts->of);
    amounts->nextras = 0;
    if (json)
        amounts_from_json(amounts, json, NULL);
    json_decref(json);
}

char *extras_to_text(struct store *store, const struct amounts *amounts)
{
    json_t *json;
    char *text;

    if (amounts->nextras == 0)
        return NULL;
    json = amounts_to_json(amounts, 0);
    if (!(text = json_dumps(json, JSON_COMPACT)))
        sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
    json_decref(json);
    return text;
}
