/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "common/total.h"

struct reader {
    struct history *history;
    struct metrics *metrics;
    size_t own; /* the first runs, which the id named, in the order of their keys */
    bool found;
};

bool name_is_generic(const char *name)
{
    static const char *const generic[] = {"",   "wrap", "sbatch", "interactive", "allocation",
                                          "sh", "bash", "zsh",    "tcsh",        "no-shell"};
    for (size_t i = 0; i < sizeof(generic) / sizeof(*generic); i++)
        if (strcmp(name, generic[i]) == 0)
            return true;
    return false;
}

static double value_or_nan(struct amount amount)
{
    return amount_has_value(&amount) ? amount.value : NAN;
}

static struct run run_of(struct metrics *metrics, const struct row *row)
{
    const struct amount *energy = &row->amounts[Q_ENERGY];
    bool has_cpu_time = amount_is_whole(&row->amounts[Q_CPU_TIME]);
    struct figures figures;

    figures_of_row(&figures, metrics, row, NULL, 0);
    return (struct run){
        .key = row->key,
        .job_id = row->job_id,
        .attempt = row->attempt,
        .array_job_id = row->array_job_id,
        .array_task_id = row->array_task_id,
        .submit = row->submit,
        .end = row->end,
        .ending = row_ending(row),
        .nodes = figures.nodes,
        .cpus = (double)row->cpus,
        .gpus = figures.gpus,
        .busy_cpus = has_cpu_time ? row->amounts[Q_CPU_TIME].value / row->elapsed : NAN,
        .busy_share = has_cpu_time ? figures_number(&figures, "busy_share") : NAN,
        /* Release 0.1.0 stored only the time that was measured. */
        .seconds =
            isnan(row->cpu_seconds) ? fmax(row->elapsed, (double)row->slurm_elapsed) : row->elapsed,
        .time_limit = value_or_nan(row_time_limit(row)),
        .memory = value_or_nan(row->amounts[Q_MEMORY_PEAK]),
        .memory_asked = value_or_nan(row_memory_asked(row)),
        .memory_quality = row->amounts[Q_MEMORY_PEAK].quality,
        .energy = amount_is_whole(energy) ? energy->value : NAN,
        .energy_scope = energy_scope(row->amounts),
    };
}

static int by_key(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static int add_run(const struct row *row, void *arg, struct error *error)
{
    struct reader *reader = arg;
    struct history *history = reader->history;

    reader->found = true;
    history->uid = row->uid;
    if (!history->name && !(history->name = strdup(row->name)))
        return fail(error, "out of memory");
    if (row->start <= 0 || row->end <= 0 || strcmp(row->state, "RESIZING") == 0)
        return 0;
    struct run *runs = grow(history->runs, history->count, sizeof(*runs));
    if (!runs)
        return fail(error, "out of memory");
    history->runs = runs;
    runs[history->count++] = run_of(reader->metrics, row);
    return 0;
}

/* The filter on names ignores letter case. */
static int add_namesake(const struct row *row, void *arg, struct error *error)
{
    const struct reader *reader = arg;
    const struct run wanted = {.key = row->key};

    if (strcmp(row->name, reader->history->name) != 0 ||
        (reader->own > 0 &&
         bsearch(&wanted, reader->history->runs, reader->own, sizeof(wanted), by_key)))
        return 0;
    return add_run(row, arg, error);
}

static struct query query_of_runs(void)
{
    return (struct query){
        .fields = BIT(F_KEY) | BIT(F_ATTEMPT) | BIT(F_UID) | BIT(F_NAME) | BIT(F_SUBMIT) |
                  BIT(F_START) | BIT(F_END) | BIT(F_SLURM_ELAPSED) | BIT(F_TIMELIMIT) |
                  BIT(F_GPUS) | ID_FIELDS | ALLOCATION_FIELDS | MEMORY_REQUEST_FIELDS |
                  ENDING_FIELDS,
        .quantities = total_inputs(BIT(Q_CPU_TIME) | BIT(Q_CORE_TIME) | BIT(Q_MEMORY_PEAK) |
                                   BIT(Q_ENERGY) | ENDING_QUANTITIES),
        .duplicates = true,
        .any_order = true,
        .no_hetjob = true};
}

static int latest_first(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    int64_t x = a->array_job_id > 0 ? a->array_job_id : a->job_id;
    int64_t y = b->array_job_id > 0 ? b->array_job_id : b->job_id;

    if (a->submit != b->submit)
        return a->submit < b->submit ? 1 : -1;
    return x != y ? (x < y) - (x > y) : by_key(right, left);
}

static int add_namesakes(struct reader *reader, int64_t start, int64_t end, struct error *error)
{
    struct history *history = reader->history;
    struct query query = query_of_runs();
    size_t kept = reader->own, submissions = reader->own > 0;

    query.start = start;
    query.end = end;
    bool failed =
        query_add(&query, FILTER_UID, format_integer(SCRATCH, history->uid), error) < 0 ||
        query_add(&query, FILTER_NAME, history->name, error) < 0 ||
        source_query(metrics_source(reader->metrics), &query, add_namesake, reader, error) < 0;
    query_clear(&query);
    if (history->count > kept)
        qsort(history->runs + kept, history->count - kept, sizeof(struct run), latest_first);
    for (; kept < history->count; kept++)
        if ((kept == 0 ||
             !runs_are_one_submission(&history->runs[kept], &history->runs[kept - 1])) &&
            ++submissions > HISTORY_SUBMISSIONS)
            break;
    history->count = kept;
    return failed ? -1 : 0;
}

int history_load_named(struct history *history, struct metrics *metrics, int64_t uid,
                       const char *name, int64_t start, int64_t end, struct error *error)
{
    if (!(history->name = strdup(name)))
        return fail(error, "out of memory");
    history->uid = uid;
    return add_namesakes(&(struct reader){.history = history, .metrics = metrics}, start, end,
                         error);
}

int history_load_job(struct history *history, struct metrics *metrics, const char *id,
                     struct error *error)
{
    struct reader reader = {.history = history, .metrics = metrics};
    struct query query = query_of_runs();
    bool failed = query_add(&query, FILTER_ID, id, error) < 0 ||
                  source_query(metrics_source(metrics), &query, add_run, &reader, error) < 0;

    query_clear(&query);
    if (failed)
        return -1;
    if (!reader.found)
        return source_no_such_job(metrics_source(metrics), id, error);
    if ((reader.own = history->count) > 0)
        qsort(history->runs, history->count, sizeof(struct run), by_key);
    if (!name_is_generic(history->name))
        return add_namesakes(&reader, 0, 0, error);
    return 0;
}

void history_clear(struct history *history)
{
    free(history->name);
    free(history->runs);
}
