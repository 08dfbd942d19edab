/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/job_keys.h"

#include <stdlib.h>

#include "common/grow.h"
#include "store/internal.h"

#define POINTER_TYPE "job_keys"
#define ARRAY_BITS 28 /* of a job id, which Slurm keeps below 2^26 but for federations */

/* The members are in the order by which sacct sorts. */
struct note {
    int64_t time_and_array;
    uint32_t task, job_id;
    int64_t key;
};

struct job_keys {
    struct store *store;
    size_t count;
    struct note *notes; /* until they are sorted */
    int64_t *keys;      /* each doubled, plus 1 if its job id may repeat */
};

static void note_job(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    struct job_keys *keys = sqlite3_value_pointer(argv[0], POINTER_TYPE);
    struct note *note =
        keys && keys->count < MAX_JOB_KEYS ? grow(keys->notes, keys->count, sizeof *note) : NULL;

    if (!note) {
        sqlite3_result_error_toobig(context);
        return;
    }
    keys->notes = note;
    note += keys->count++;
    *note = (struct note){.key = sqlite3_value_int64(argv[1])};
    if (argc < 6) {
        note->time_and_array = note->key;
        return;
    }
    note->time_and_array = (int64_t)(((uint64_t)sqlite3_value_int64(argv[2]) << ARRAY_BITS) +
                                     (uint64_t)sqlite3_value_int64(argv[3]) % (1 << ARRAY_BITS));
    note->task = sqlite3_value_type(argv[4]) == SQLITE_NULL
                     ? UINT32_MAX
                     : (uint32_t)sqlite3_value_int64(argv[4]);
    note->job_id = (uint32_t)sqlite3_value_int64(argv[5]);
}

static void end_notes(sqlite3_context *context)
{
    (void)context;
}

static int compare_places(const void *left, const void *right, void *notes)
{
    const struct note *a = (struct note *)notes + *(const uint32_t *)left;
    const struct note *b = (struct note *)notes + *(const uint32_t *)right;

    if (a->time_and_array != b->time_and_array)
        return a->time_and_array < b->time_and_array ? -1 : 1;
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    if (a->job_id != b->job_id)
        return a->job_id < b->job_id ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

/* The notes' places, sorted; or NULL. They are dealt by time into as many buckets as there are
 * notes, which leaves little to compare and takes a fifth of the time of qsort() alone. */
static uint32_t *sort_places(struct note *notes, size_t count)
{
    uint32_t *places = calloc(count + 1, sizeof *places), *ends = calloc(count + 1, sizeof *ends);
    double least = INFINITY, most = -INFINITY, scale;

    if (!places || !ends) {
        free(places);
        free(ends);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        double time = (double)notes[i].time_and_array;

        least = time < least ? time : least;
        most = time > most ? time : most;
    }
    scale = most > least ? (double)(count - 1) / (most - least) : 0;
#define BUCKET(i) (size_t)(((double)notes[i].time_and_array - least) * scale)
    for (size_t i = 0; i < count; i++)
        ends[BUCKET(i) + 1]++;
    for (size_t i = 1; i < count; i++)
        ends[i] += ends[i - 1];
    for (size_t i = 0; i < count; i++)
        places[ends[BUCKET(i)]++] = (uint32_t)i;
#undef BUCKET
    for (size_t i = 0, start = 0; i < count; start = ends[i++])
        if (ends[i] > start + 1)
            qsort_r(places + start, ends[i] - start, sizeof *places, compare_places, notes);
    free(ends);
    return places;
}

/* Job ids are counted by their remainders. Those of a window are nearly consecutive, so few share
 * one, and for those the statement only looks in vain. */
static bool order_keys(struct job_keys *keys)
{
    size_t nnotes = keys->count, nslots = 2 * nnotes + 1;
    uint32_t *places = sort_places(keys->notes, nnotes);
    unsigned char *uses = calloc(nslots, 1);

    keys->keys = places && uses ? calloc(nnotes + 1, sizeof *keys->keys) : NULL;
    keys->count = 0;
    for (size_t i = 0; keys->keys && i < nnotes; i++) {
        unsigned char *slot = &uses[keys->notes[i].job_id % nslots];

        *slot = *slot ? 2 : 1;
    }
    for (size_t i = 0; keys->keys && i < nnotes; i++) {
        const struct note *note = &keys->notes[places[i]];

        if (i == 0 || note->key != keys->notes[places[i - 1]].key)
            keys->keys[keys->count++] = 2 * note->key + (uses[note->job_id % nslots] > 1);
    }
    free(uses);
    free(places);
    free(keys->notes);
    keys->notes = NULL;
    return keys->keys;
}

/* The table, by SQLite's interface for virtual ones. Its hidden column is the argument. */

enum {
    COLUMN_KEY,
    COLUMN_MAY_REPEAT,
    COLUMN_ARGUMENT
};

struct place {
    sqlite3_vtab_cursor base;
    const int64_t *at, *end;
};

static int connect_table(sqlite3 *db, void *arg, int argc, const char *const *argv,
                         sqlite3_vtab **table, char **error)
{
    int result =
        sqlite3_declare_vtab(db, "CREATE TABLE x (job_key INTEGER, may_repeat, keys HIDDEN)");

    (void)arg, (void)argc, (void)argv, (void)error;
    if (result != SQLITE_OK)
        return result;
    return (*table = calloc(1, sizeof **table)) ? SQLITE_OK : SQLITE_NOMEM;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int plan_search(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    for (int i = 0; i < plan->nConstraint; i++) {
        if (plan->aConstraint[i].iColumn == COLUMN_ARGUMENT && plan->aConstraint[i].usable) {
            plan->aConstraintUsage[i].argvIndex = 1;
            plan->aConstraintUsage[i].omit = true;
            plan->estimatedCost = 1;
            return SQLITE_OK;
        }
    }
    return SQLITE_CONSTRAINT;
}

static int open_place(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    struct place *place = calloc(1, sizeof *place);

    (void)table;
    *cursor = (sqlite3_vtab_cursor *)place;
    return place ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_place(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int go_to_first(sqlite3_vtab_cursor *cursor, int plan, const char *name, int argc,
                       sqlite3_value **argv)
{
    const struct job_keys *keys = argc == 1 ? sqlite3_value_pointer(argv[0], POINTER_TYPE) : NULL;
    struct place *place = (struct place *)cursor;

    (void)plan, (void)name;
    if (!keys)
        return SQLITE_MISUSE;
    place->at = keys->keys;
    place->end = keys->keys + keys->count;
    return SQLITE_OK;
}

static int go_to_next(sqlite3_vtab_cursor *cursor)
{
    ((struct place *)cursor)->at++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return ((struct place *)cursor)->at == ((struct place *)cursor)->end;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = *((struct place *)cursor)->at;
    return SQLITE_OK;
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    int64_t both = *((struct place *)cursor)->at;

    sqlite3_result_int64(context, column == COLUMN_KEY ? both >> 1 : both & 1);
    return SQLITE_OK;
}

static void teach_connection(struct store *store)
{
    static const sqlite3_module table = {
        .xConnect = connect_table,
        .xDisconnect = disconnect_table,
        .xBestIndex = plan_search,
        .xOpen = open_place,
        .xClose = close_place,
        .xFilter = go_to_first,
        .xNext = go_to_next,
        .xEof = is_at_end,
        .xRowid = read_rowid,
        .xColumn = read_column,
    };

    if (!store->knows_job_keys)
        store->knows_job_keys =
            sqlite3_create_module(store_db(store), "job_keys", &table, NULL) == SQLITE_OK &&
            sqlite3_create_function(store_db(store), "note_job", -1,
                                    SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, NULL, note_job,
                                    end_notes) == SQLITE_OK;
}

struct job_keys *job_keys_collect(struct store *store, const char *statement)
{
    struct job_keys *keys = calloc(1, sizeof *keys);
    sqlite3_stmt *prepared = NULL;
    bool is_whole;

    teach_connection(store);
    if (!keys ||
        sqlite3_exec(store_db(store), "SAVEPOINT job_keys", NULL, NULL, NULL) != SQLITE_OK) {
        free(keys);
        return NULL;
    }
    keys->store = store;
    if (sqlite3_prepare_v2(store_db(store), statement, -1, &prepared, NULL) == SQLITE_OK)
        job_keys_bind(keys, prepared);
    is_whole = prepared && sqlite3_step(prepared) == SQLITE_ROW;
    sqlite3_finalize(prepared);
    if (is_whole && order_keys(keys))
        return keys;
    job_keys_destroy(keys);
    return NULL;
}

void job_keys_bind(struct job_keys *keys, sqlite3_stmt *statement)
{
    sqlite3_bind_pointer(statement, 1, keys, POINTER_TYPE, NULL);
}

void job_keys_destroy(struct job_keys *keys)
{
    if (!keys)
        return;
    sqlite3_exec(store_db(keys->store), "RELEASE job_keys", NULL, NULL, NULL);
    free(keys->notes);
    free(keys->keys);
    free(keys);
}
