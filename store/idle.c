/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The idle line, and its gaps. A node's idle records follow each other without a break while its
 * agent runs. Time for which there is none gets a row without values, so that any sum of rows knows
 * how much of the time it covers.
 *
 * What must stay true:
 *
 * - A gap has the revision 0, and overlaps no record. A record that comes late cuts it back.
 * - No row crosses a whole hour of UTC.
 * - The time in which Slurm has a node powered down is no gap. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "store/internal.h"
#include "store/nodes.h"

#define LEAST_GAP_MS 1000
#define LONGEST_GAP_MS (HOUR_MS * 24 * 31)

/* A row of idle_ends. */
struct line_end {
    int64_t start_ms;      /* of the node's latest record; SQL_NULL if it has none */
    int64_t steady_end_ms; /* that record's end by the steady clock, or 0 */
    int64_t until_ms;      /* up to when records and gaps reach */
    int64_t gaps_until_ms;
};

static struct line_end read_end(struct store *store, int64_t node)
{
    sqlite3_stmt *row = sql_query(&store->sql,
                                  "SELECT start_ms, steady_end_ms, until_ms, gaps_until_ms"
                                  " FROM idle_ends WHERE node = ?",
                                  VALUES(INT(node)));
    struct line_end end = {.start_ms = SQL_NULL};

    if (sql_next(&store->sql, row))
        end = (struct line_end){sql_integer(row, 0), sql_integer(row, 1), sql_integer(row, 2),
                                sql_integer(row, 3)};
    sqlite3_reset(row);
    return end;
}

static void write_end(struct store *store, int64_t node, const struct line_end *end)
{
    sql_do(&store->sql, "REPLACE INTO idle_ends VALUES (?, ?, ?, ?, ?)",
           VALUES(INT(node), INT(end->start_ms), INT(end->steady_end_ms), INT(end->until_ms),
                  INT(end->gaps_until_ms)));
}

#define WRITE_ROW(table)                                                                           \
    "REPLACE INTO " table " (start_ms, node, revision, end_ms, elapsed, " AMOUNT_COLUMNS           \
    ") SELECT ?1, ?2, ?3, ?4, ?5, " AMOUNT_PARAMETERS " WHERE NOT EXISTS"                          \
    " (SELECT 1 FROM " table " WHERE start_ms = ?1 AND node = ?2 AND revision >= ?3)"

/* Returns whether the row was new or newer. */
static bool write_row(struct store *store, int64_t node, const struct record *record)
{
    struct amount_values amounts;

    amounts_prepare(store, record->amounts.of, &amounts);
    return sql_do(&store->sql,
                  record_is_of_unmeasured(record) ? WRITE_ROW("unmeasured") : WRITE_ROW("idle"),
                  VALUES(INT(record->origin.start_ms), INT(node), INT(record->revision),
                         INT(record->end_ms), REAL(record->elapsed), LIST(amounts.values)));
}

/* A gap lacks what the node's latest record has. */
static void make_gap(struct store *store, int64_t node, int64_t latest_ms, struct record *gap)
{
    sqlite3_stmt *row = sql_query(
        &store->sql, "SELECT " AMOUNT_COLUMNS " FROM idle WHERE start_ms = ? AND node = ?",
        VALUES(INT(latest_ms), INT(node)));

    record_init(gap);
    if (sql_next(&store->sql, row))
        store_read_quantities(store, row, 0, ALL_QUANTITIES, "", gap->amounts.of);
    sqlite3_reset(row);
    for (int q = 0; q < NQUANTITIES; q++)
        if (amount_has_value(&gap->amounts.of[q]))
            gap->amounts.of[q] = amount_unavailable(IDLE_GAP_REASON);
}

static void write_gap(struct store *store, int64_t node, const struct line_end *end, int64_t from,
                      int64_t to)
{
    struct record gap;

    if (to - from < LEAST_GAP_MS)
        return;
    make_gap(store, node, end->start_ms, &gap);
    for (from = MAX(from, to - LONGEST_GAP_MS); from < to; from = gap.end_ms) {
        gap.origin.start_ms = from;
        gap.end_ms = MIN(to, from - from % HOUR_MS + HOUR_MS);
        gap.elapsed = (double)(gap.end_ms - from) / 1000;
        write_row(store, node, &gap);
    }
}

/* Delete the gaps that overlap a time. Returns whether there were any, and how far they reached. */
static bool delete_gaps(struct store *store, int64_t node, int64_t *from, int64_t *to)
{
#define OVERLAPPING                                                                                \
    " FROM idle WHERE start_ms BETWEEN ?2 - 3600000 AND ?3 - 1 AND node = ?1 AND revision = 0"     \
    " AND end_ms > ?2"
    const struct sql_value *range = VALUES(INT(node), INT(*from), INT(*to));
    int64_t first = sql_number(&store->sql, "SELECT min(start_ms)" OVERLAPPING, range);

    if (first == SQL_NULL)
        return false;
    *to = sql_number(&store->sql, "SELECT max(end_ms)" OVERLAPPING, range);
    *from = first;
    return sql_do(&store->sql, "DELETE" OVERLAPPING, range);
#undef OVERLAPPING
}

/* An agent's first record has no length, and a gap after it needs a start of its own. */
static int64_t end_of(const struct record *record)
{
    return MAX(record->end_ms, record->origin.start_ms + 1);
}

static void cut_gaps_back(struct store *store, int64_t node, const struct line_end *end,
                          const struct record *record)
{
    int64_t from = record->origin.start_ms, to = end_of(record);

    if (from >= end->gaps_until_ms || !delete_gaps(store, node, &from, &to))
        return;
    write_gap(store, node, end, from, record->origin.start_ms);
    if (record->origin.start_ms < end->start_ms)
        write_gap(store, node, end, end_of(record), to);
}

/* A node that has come back has nothing missing after its latest record. */
static void drop_later_gaps(struct store *store, int64_t node, struct line_end *end,
                            const struct record *record)
{
    int64_t from = record->origin.start_ms, to = end->gaps_until_ms;

    if (from < to)
        delete_gaps(store, node, &from, &to);
    end->gaps_until_ms = MIN(end->gaps_until_ms, record->origin.start_ms);
}

void idle_put_record(struct store *store, const struct record *record)
{
    int64_t node = node_id(store, record->origin.node), start_ms = record->origin.start_ms;
    struct line_end end = read_end(store, node);
    bool follows_on =
        record->steady_ms > 0 && llabs(record->steady_ms - end.steady_end_ms) < LEAST_GAP_MS;

    /* That line has no gaps: those of the idle line stand for both. */
    if (record_is_of_unmeasured(record)) {
        write_row(store, node, record);
        return;
    }
    cut_gaps_back(store, node, &end, record);
    if (!write_row(store, node, record) || (start_ms < end.start_ms && !follows_on))
        return;
    if (end.start_ms != SQL_NULL && !follows_on && start_ms - end.until_ms >= LEAST_GAP_MS) {
        write_gap(store, node, &end, end.until_ms, start_ms);
        end.gaps_until_ms = start_ms;
    }
    drop_later_gaps(store, node, &end, record);
    end.start_ms = start_ms;
    end.until_ms = end_of(record);
    end.steady_end_ms =
        record->steady_ms > 0 ? record->steady_ms + llround(1000 * record->elapsed) : 0;
    write_end(store, node, &end);
}

bool idle_overlaps_gap(struct store *store, const struct record *record)
{
    return record->origin.start_ms <
           read_end(store, node_id(store, record->origin.node)).gaps_until_ms;
}

struct round {
    struct store *store;
    int64_t now_ms;
};

static void extend_line(const struct node_state *state, void *arg)
{
    const struct round *round = arg;
    struct store *store = round->store;

    if (state->is_up || state->is_awaited)
        return;
    int64_t node = node_id(store, state->name);
    struct line_end end = read_end(store, node);
    int64_t from = end.until_ms, to = end.until_ms;

    if (end.start_ms == SQL_NULL ||
        round->now_ms - end.until_ms < (state->is_off ? HOUR_MS / 60 : LEAST_GAP_MS))
        return;
    if (!state->is_off) {
        /* The last gap grows, rather than get a neighbour in each round. */
        from -= end.gaps_until_ms == to;
        if (from < to && !delete_gaps(store, node, &from, &to))
            from = to;
        write_gap(store, node, &end, from, round->now_ms);
        end.gaps_until_ms = round->now_ms;
    }
    end.until_ms = round->now_ms;
    write_end(store, node, &end);
}

int store_note_silent_nodes(struct store *store, int64_t now_ms, struct error *error)
{
    return store_each_node(store, now_ms, extend_line, &(struct round){store, now_ms}, error);
}
