/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/profile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "common/series_pack.h"

/* A running job's series that ends less than this before the job's last reading goes on. */
#define SERIES_LAG_MS (5 * 60 * 1000)

#define LOOK_BACK 24
#define MOST_STEP_EDGES 60
#define BLANKS " \t\r\n"

struct search {
    const char *id;
    size_t wanted;
    struct profile *profile;
    int64_t job_id, key;
    long long array_id, task;
};

static int consider_attempt(const struct row *row, void *arg, struct error *error)
{
    struct search *search = arg;
    if (row->array_job_id > 0) {
        search->array_id = row->array_job_id;
        search->task = row->array_task_id < 0 ? search->task : row->array_task_id;
    }
    if (search->profile->attempts > 0 && row->job_id != search->job_id)
        return fail(error,
                    "%s names several jobs: name one, such as %lld_%lld, or see all with "
                    "'jobmeter summary --by array -j %lld'",
                    search->id, search->array_id, search->task, search->array_id);
    search->job_id = row->job_id;
    search->profile->attempts = (size_t)row->attempt;
    if ((size_t)row->attempt == search->wanted || search->wanted == 0)
        search->key = row->key;
    return 0;
}

static int find_key(struct search *search, struct source *source, struct error *error)
{
    struct query query = {.kind = QUERY_JOBS,
                          .fields = BIT(F_KEY) | BIT(F_ATTEMPT) | ID_FIELDS,
                          .duplicates = true,
                          .no_hetjob = true};
    int rc = query_add(&query, FILTER_ID, search->id, error);
    if (rc == 0)
        rc = source_query(source, &query, consider_attempt, search, error);
    query_clear(&query);
    if (rc < 0)
        return -1;
    if (search->profile->attempts == 0)
        return source_no_such_job(source, search->id, error);
    if (!search->key)
        return fail(error, "job %s has no attempt %zu; its last is %zu", search->id, search->wanted,
                    search->profile->attempts);
    return 0;
}

static int keep_row(const struct row *row, void *arg, struct error *error)
{
    struct rows *rows = arg;
    struct row **items = grow(rows->items, rows->count, sizeof(struct row *));
    if (!items)
        return fail(error, "out of memory");
    rows->items = items;
    return (items[rows->count++] = row_copy(row)) ? 0 : fail(error, "out of memory");
}

static void rows_clear(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free(rows->items[i]);
    free(rows->items);
}

static int keep_job_or_step(const struct row *row, void *arg, struct error *error)
{
    struct profile *profile = arg;
    if (row->kind == ROW_STEP)
        return keep_row(row, &profile->steps, error);
    free(profile->job);
    return (profile->job = row_copy(row)) ? 0 : fail(error, "out of memory");
}

/* Visit the rows of one kind that belong to the job with that key. */
static int query_job(const struct profile *profile, int64_t key, enum query_kind kind,
                     bit_set fields, row_visitor *visit, void *arg, struct error *error)
{
    struct query query = {.kind = kind,
                          .key = key,
                          .duplicates = true,
                          .steps = kind == QUERY_JOBS,
                          .fields = fields,
                          .quantities = kind == QUERY_SERIES ? 0 : ALL_QUANTITIES};
    return source_query(profile->source, &query, visit, arg, error);
}

static const struct row *find_step(const struct profile *profile, const char *name,
                                   struct error *error)
{
    uint32_t step_id;
    for (size_t i = 0; step_parse(name, &step_id) == 0 && i < profile->steps.count; i++)
        if ((uint32_t)profile->steps.items[i]->step_id == step_id)
            return profile->steps.items[i];
    fail(error, "job %s has no step '%s'; 'jobmeter acct -j %s' lists its steps", profile->id, name,
         profile->id);
    return NULL;
}

static int load_groups(const struct row *job, struct metrics *metrics, struct error *error)
{
    if (!*job->extras && (!*job->group || strcmp(job->group, "default") == 0))
        return 0;
    if (metrics_load_groups(metrics, error) < 0)
        return -1;
    metrics_add_extras(metrics, job);
    return 0;
}

static int load(struct profile *profile, struct metrics *metrics, const char *id, size_t attempt,
                int64_t now, struct error *error)
{
    char job_id[ROW_ID_SIZE];
    size_t length = strlen(id += strspn(id, BLANKS));
    while (length > 0 && strchr(BLANKS, id[length - 1]))
        length--;
    snprintf(job_id, sizeof(job_id), "%.*s", (int)length, id);
    char *dot = strchr(job_id, '.');
    if (dot)
        *dot = '\0';
    struct search search = {.id = job_id, .wanted = attempt, .profile = profile};
    if (find_key(&search, profile->source, error) < 0 ||
        query_job(profile, search.key, QUERY_JOBS, ALL_FIELDS, keep_job_or_step, profile, error) <
            0)
        return -1;
    if (!profile->job)
        return source_no_such_job(profile->source, job_id, error);

    row_id(profile->job, profile->id);
    const struct row *subject = dot ? find_step(profile, dot + 1, error) : profile->job;
    if (!subject || load_groups(profile->job, metrics, error) < 0 ||
        query_job(profile, search.key, QUERY_JOB_NODES, NODE_FIELDS, job_nodes_add, &profile->nodes,
                  error) < 0 ||
        job_nodes_compare(&profile->nodes, metrics, error) < 0)
        return -1;
    if (subject->gpus > 0 && job_gpus_load(&profile->gpus, profile->source, subject, error) < 0)
        return -1;
    profile->nodes.facts.gpus = &profile->gpus.facts;
    row_id(subject, profile->id);
    figures_of_row(&profile->figures, metrics, subject, &profile->nodes.facts, now);
    return 0;
}

static int count_job(const struct row *row, void *arg, struct error *error)
{
    int64_t *first = arg;

    if (*first > 0 && *first != row->job_id) {
        *first = -1;
        return fail(error, "two are enough");
    }
    *first = row->job_id;
    return 0;
}

int profile_count_jobs(struct source *source, const struct query *id, struct error *error)
{
    struct query query = *id;
    int64_t first = 0; /* its id; -1 once there is another */

    query.fields = BIT(F_JOB_ID);
    query.duplicates = query.no_hetjob = query.any_order = true;
    int result = source_query(source, &query, count_job, &first, error);
    return first < 0 ? 2 : result < 0 ? -1 : first > 0;
}

struct last_job {
    int64_t start, job_id;
};

static int keep_last(const struct row *row, void *arg, struct error *error)
{
    struct last_job *last = arg;
    (void)error;
    if (row->start > last->start || (row->start == last->start && row->job_id > last->job_id))
        *last = (struct last_job){row->start, row->job_id};
    return 0;
}

int profile_find_last(struct source *source, int64_t uid, int64_t now, char id[ROW_ID_SIZE],
                      struct error *error)
{
    struct query query = {.fields = BIT(F_JOB_ID) | BIT(F_START), .any_order = true};
    struct last_job last = {.start = 1};
    int result = query_add(&query, FILTER_UID, format_integer(SCRATCH, uid), error);

    /* Look ever further back, so that a user of a million jobs need not read them all. */
    for (int64_t back = 3600; result == 0 && !last.job_id && back / LOOK_BACK < now;
         back *= LOOK_BACK) {
        query.start = back < now ? now - back : 0;
        result = source_query(source, &query, keep_last, &last, error);
    }
    query_clear(&query);
    if (result == 0 && !last.job_id)
        return fail(error, "no job of yours has started yet; name a job");
    format_integer(id, last.job_id);
    return result;
}

struct profile *profile_load(struct source *source, struct metrics *metrics, const char *id,
                             size_t attempt, int64_t now, struct error *error)
{
    struct profile *profile = calloc(1, sizeof(*profile));
    if (!profile) {
        fail(error, "out of memory");
        return NULL;
    }
    profile->source = source;
    if (load(profile, metrics, id, attempt, now, error) == 0)
        return profile;
    profile_destroy(profile);
    return NULL;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    rows_clear(&profile->steps);
    rows_clear(&profile->devices);
    free(profile->nodes.items);
    free(profile->gpus.items);
    free(profile->job);
    free(profile);
}

int profile_load_devices(struct profile *profile, struct error *error)
{
    return query_job(profile, profile->job->key, QUERY_DEVICES,
                     BIT(F_NODE) | BIT(F_STEP_ID) | BIT(F_ELAPSED) | BIT(F_DEVICE_KIND) |
                         BIT(F_DEVICE) | BIT(F_DEVICE_MODEL),
                     keep_row, &profile->devices, error);
}

bool profile_is_running(const struct profile *profile)
{
    const struct row *subject = profile->figures.row;
    return subject->end == ROW_NONE && subject->end_ms > 0 &&
           (subject->running > 0 || strcmp(subject->state, "RUNNING") == 0);
}

char *profile_hardware(const struct profile *profile, char *out, size_t size)
{
    out[0] = '\0';
    for (size_t i = 0; i < profile->nodes.nkinds; i++)
        if (*profile->nodes.kinds[i].cpu_model)
            format_append(out, size, "%s%s", *out ? " and " : "",
                          profile->nodes.kinds[i].cpu_model);
    return out;
}

void profile_figures_of_step(const struct profile *profile, const struct row *step,
                             struct figures *figures)
{
    figures_of_row(figures, profile->figures.metrics, step, &profile->nodes.facts,
                   profile->figures.now);
}

static double step_size(const struct row *step)
{
    return step->amounts[Q_CORE_TIME].value;
}

static bool is_outside(const struct row *step, const struct period *period)
{
    return period && (step->end_ms < period->start_ms || step->start_ms >= period->end_ms);
}

size_t profile_largest_steps(const struct profile *profile, const struct period *period,
                             const struct row **steps, size_t most)
{
    size_t count = 0, smallest = 0;
    for (size_t i = 0; i < profile->steps.count; i++) {
        if (is_outside(profile->steps.items[i], period))
            continue;
        if (count == most && step_size(profile->steps.items[i]) <= step_size(steps[smallest]))
            continue;
        if (count == most)
            memmove(steps + smallest, steps + smallest + 1,
                    (--count - smallest) * sizeof(struct row *));
        steps[count++] = profile->steps.items[i];
        smallest = 0;
        for (size_t k = 1; count == most && k < count; k++)
            smallest = step_size(steps[k]) <= step_size(steps[smallest]) ? k : smallest;
    }
    return count;
}

void profile_start_timeline(const struct profile *profile, const struct period *zoom,
                            struct timeline *timeline, size_t nbins)
{
    const struct row *steps[MOST_STEP_EDGES];
    size_t count = profile_largest_steps(profile, zoom, steps, MOST_STEP_EDGES);
    struct period period =
        zoom ? *zoom : (struct period){profile->job->start_ms, profile->job->end_ms};

    timeline_init(timeline, nbins, period.start_ms, period.end_ms);
    timeline->origin_ms = profile->job->start_ms;
    for (size_t i = 0; i < count; i++) {
        timeline_add_edge(timeline, steps[i]->start_ms);
        timeline_add_edge(timeline, steps[i]->end_ms);
    }
}

double profile_timeline_top(const struct figures *figures, enum quantity quantity, double highest)
{
    if (quantity == Q_GPU_BUSY_TIME)
        return fmax(highest, figures->gpus);
    return quantity == Q_CPU_TIME ? fmax(highest, figures_number(figures, "cores")) : highest;
}

const char *profile_timeline_label(const struct profile *profile, enum quantity quantity)
{
    if (profile_has_gpus(profile) && (quantity == Q_FLOPS || quantity == Q_MEM_BYTES))
        return quantity == Q_FLOPS ? "CPU FLOP/s" : "CPU bandwidth";
    return quantities[quantity].rate_label;
}

struct series_visit {
    series_visitor *visit;
    void *arg;
};

static int unpack_series(const struct row *row, void *arg, struct error *error)
{
    const struct series_visit *call = arg;
    struct series series = {0};
    int result = series_unpack(&series, row->series);

    if (result == 0)
        call->visit(row->node, &series, row->start_ms, call->arg);
    series_release(&series);
    return result < 0
               ? fail(error, "the time series of node %s is damaged; run 'jobmeter db check'",
                      row->node)
               : 0;
}

int profile_each_series(const struct profile *profile, series_visitor *visit, void *arg,
                        struct error *error)
{
    return query_job(profile, profile->job->key, QUERY_SERIES,
                     BIT(F_NODE) | BIT(F_START_MS) | BIT(F_SERIES), unpack_series,
                     &(struct series_visit){visit, arg}, error);
}

struct series_reader {
    const struct profile *profile;
    struct timeline *whole;
    struct node_timeline *nodes;
    size_t nnodes;

    /* Of the node whose series are arriving. */
    char name[NAME_SIZE];
    struct timeline *own; /* or NULL */
    int64_t end_ms;
};

static void end_node(struct series_reader *reader)
{
    bool goes_on = profile_is_running(reader->profile) &&
                   reader->profile->job->end_ms - reader->end_ms < SERIES_LAG_MS;
    timeline_end_node(reader->whole, goes_on ? reader->end_ms : INT64_MAX);
    if (reader->own)
        timeline_end_node(reader->own, goes_on ? reader->end_ms : INT64_MAX);
    reader->own = NULL;
}

static void add_series(struct series_reader *reader, const char *node, const struct series *series,
                       int64_t start_ms)
{
    if (strcmp(reader->name, node) != 0) {
        end_node(reader);
        snprintf(reader->name, sizeof(reader->name), "%s", node);
        for (size_t i = 0; i < reader->nnodes; i++)
            if (strcmp(reader->nodes[i].node->name, node) == 0)
                reader->own = &reader->nodes[i].timeline;
    }
    reader->end_ms = start_ms + series_length_ms(series);
    if (!reader->whole->node || strcmp(reader->whole->node, node) == 0)
        timeline_add(reader->whole, series, start_ms);
    if (reader->own)
        timeline_add(reader->own, series, start_ms);
}

struct series_readers {
    struct series_reader items[2];
    size_t count;
};

static void add_series_to_each(const char *node, const struct series *series, int64_t start_ms,
                               void *arg)
{
    struct series_readers *readers = arg;

    for (size_t i = 0; i < readers->count; i++)
        add_series(&readers->items[i], node, series, start_ms);
}

int profile_load_timelines(const struct profile *profile, const struct timeline_set *sets,
                           size_t count, struct error *error)
{
    struct series_readers readers = {.count = count};

    for (size_t i = 0; i < count; i++)
        readers.items[i] = (struct series_reader){profile, sets[i].whole, sets[i].nodes,
                                                  sets[i].nnodes, .name = ""};
    int result = count > 0 ? profile_each_series(profile, add_series_to_each, &readers, error) : 0;
    for (size_t i = 0; i < count; i++)
        end_node(&readers.items[i]);
    return result;
}

int profile_load_timeline(const struct profile *profile, struct timeline *whole,
                          struct node_timeline *nodes, size_t nnodes, struct error *error)
{
    return profile_load_timelines(profile, &(struct timeline_set){whole, nodes, nnodes}, 1, error);
}
