/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/profile/profile.h"
#include "common/series_pack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/output/terminal.h"
#include "common/grow.h"

/* A running job's series that ends less than this before the job's last reading goes on. */
#define SERIES_LAG_MS (5 * 60 * 1000)

#define BLANKS " \t\r\n"

#define NODE_FIELDS                                                                                \
    (BIT(F_NODE) | BIT(F_ELAPSED) | BIT(F_GPUS) | BIT(F_CPU_MODEL) | BIT(F_NODE_SOCKETS) |         \
     BIT(F_NODE_CORES) | BIT(F_PEAK_FLOPS_DP) | BIT(F_PEAK_FLOPS_SP) | BIT(F_PEAK_BANDWIDTH) |     \
     BIT(F_PEAKS_MEASURED))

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

static int keep_job_or_step(const struct row *row, void *arg, struct error *error)
{
    struct profile *profile = arg;
    struct row **place = &profile->job;
    if (row->kind == ROW_STEP) {
        struct row **steps = grow(profile->steps, profile->nsteps, sizeof(struct row *));
        if (!steps)
            return fail(error, "out of memory");
        profile->steps = steps;
        place = &steps[profile->nsteps++];
    } else {
        free(profile->job);
    }
    progress_update("steps read", profile->nsteps, 0);
    return (*place = row_copy(row)) ? 0 : fail(error, "out of memory");
}

static int choose_subject(struct profile *profile, const char *step, struct error *error)
{
    uint32_t step_id;
    row_id(profile->job, profile->id);
    profile->subject = step ? NULL : profile->job;
    for (size_t i = 0; step && step_parse(step, &step_id) == 0 && i < profile->nsteps; i++) {
        if ((uint32_t)profile->steps[i]->step_id == step_id)
            profile->subject = profile->steps[i];
    }
    if (!profile->subject)
        return fail(error, "job %s has no step '%s'; 'jobmeter acct -j %s' lists its steps",
                    profile->id, step, profile->id);
    row_id(profile->subject, profile->id);
    return 0;
}

static size_t count_kind(struct profile *profile, const struct row *row)
{
    struct node_kind kind = {.cores = row->node_cores};
    snprintf(kind.cpu_model, sizeof(kind.cpu_model), "%s", row->cpu_model);
    size_t i = 0;
    while (i < profile->nkinds && i + 1 < MAX_NODE_KINDS &&
           (profile->kinds[i].cores != kind.cores ||
            strcmp(profile->kinds[i].cpu_model, kind.cpu_model) != 0))
        i++;
    if (i == profile->nkinds)
        profile->kinds[profile->nkinds++] = kind;
    profile->kinds[i].count++;
    return i;
}

/* Move a weighted mean towards a value that has this share of the weight so far. */
static void blend(double *mean, double value, double share)
{
    *mean = share >= 1 ? value : *mean + share * (value - *mean);
}

struct node_reader {
    struct profile *profile;
    double core_time;
};

static void add_peaks(struct node_reader *reader, const struct peaks *peaks, double core_time)
{
    struct peaks *mean = &reader->profile->peaks;
    if (!(core_time > 0))
        return;
    mean->measured = peaks->measured && (reader->core_time == 0 || mean->measured);
    reader->core_time += core_time;
    double share = core_time / reader->core_time;
    blend(&mean->core_flops_dp, peaks->core_flops_dp, share);
    blend(&mean->core_flops_sp, peaks->core_flops_sp, share);
    blend(&mean->core_bandwidth, peaks->core_bandwidth, share);
    blend(&mean->socket_cores, peaks->socket_cores, share);
    blend(&mean->node_sockets, peaks->node_sockets, share);
}

/* Without an extern step, a node has no record of the time between its steps. The job held the
 * same cores then. Any other gap is in the CPU time too. */
static void complete_core_time(struct row *node)
{
    struct amount *held = &node->amounts[Q_CORE_TIME];
    if (held->quality == QUALITY_PARTIAL && node->amounts[Q_CPU_TIME].quality < QUALITY_PARTIAL)
        *held = amount_of(held->value / held->coverage, QUALITY_MEASURED);
}

static int keep_node(const struct row *row, void *arg, struct error *error)
{
    struct node_reader *reader = arg;
    struct profile *profile = reader->profile;
    struct job_node *nodes = grow(profile->nodes, profile->nnodes, sizeof(*nodes));
    if (!nodes)
        return fail(error, "out of memory");
    profile->nodes = nodes;

    struct job_node *node = &nodes[profile->nnodes++];
    struct peaks peaks = peaks_of_node(row);
    struct figure figures[NFIGURES];
    struct row completed = *row;
    complete_core_time(&completed);
    figures_compute(figures, &completed, &peaks);
    snprintf(node->name, sizeof(node->name), "%s", row->node);
    node->reported_share = profile->job->running > 0 ? row->elapsed / profile->job->elapsed : 1;
    node->kind = count_kind(profile, row);
    for (size_t i = 0; i < NNODE_FIGURES; i++) {
        node->figures[i] = figures[node_figure_ids[i]];
        node->figures[i].reason = ""; /* it would not outlast the row */
    }
    add_peaks(reader, &peaks, row->amounts[Q_CORE_TIME].value);
    progress_update("nodes read", profile->nnodes, 0);
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const struct job_node *)a)->name, ((const struct job_node *)b)->name);
}

static int load_nodes(struct profile *profile, struct source *source, struct error *error)
{
    struct node_reader reader = {profile, 0};
    struct query query = {.kind = QUERY_JOB_NODES,
                          .key = profile->job->key,
                          .duplicates = true,
                          .fields = NODE_FIELDS,
                          .quantities = ALL_QUANTITIES};
    profile->peaks = (struct peaks){NAN, NAN, NAN, NAN, NAN, false};
    if (source_query(source, &query, keep_node, &reader, error) < 0)
        return -1;
    if (profile->nnodes > 1)
        qsort(profile->nodes, profile->nnodes, sizeof(*profile->nodes), compare_names);
    return 0;
}

static void take_core_time_from_nodes(struct profile *profile)
{
    struct row *job = profile->job;
    struct amount held = amount_of(0, QUALITY_MEASURED);
    for (size_t i = 0; i < profile->nnodes; i++) {
        const struct figure *cores = &profile->nodes[i].figures[NODE_CORES];
        held.value += cores->value * job->elapsed;
        amount_weaken(&held, cores->quality, NULL);
    }
    if (job->amounts[Q_CORE_TIME].quality == QUALITY_PARTIAL && held.quality < QUALITY_PARTIAL &&
        held.value > 0)
        job->amounts[Q_CORE_TIME] = held;
}

static int compare_nodes(struct profile *profile, struct error *error)
{
    double *scratch = calloc(profile->nnodes + 1, sizeof(*scratch));
    if (!scratch)
        return fail(error, "out of memory");
    balance_compute(profile->figures, profile->nodes, profile->nnodes, scratch);
    free(scratch);
    return 0;
}

static int load(struct profile *profile, struct source *source, const char *id, size_t attempt,
                struct error *error)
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
    if (find_key(&search, source, error) < 0)
        return -1;

    struct query query = {.kind = QUERY_JOBS,
                          .key = search.key,
                          .duplicates = true,
                          .steps = true,
                          .fields = ALL_FIELDS,
                          .quantities = ALL_QUANTITIES};
    if (source_query(source, &query, keep_job_or_step, profile, error) < 0)
        return -1;
    if (!profile->job)
        return source_no_such_job(source, job_id, error);
    if (choose_subject(profile, dot ? dot + 1 : NULL, error) < 0 ||
        load_nodes(profile, source, error) < 0)
        return -1;

    take_core_time_from_nodes(profile);
    figures_compute(profile->figures, profile->subject, &profile->peaks);
    return profile->subject == profile->job ? compare_nodes(profile, error) : 0;
}

struct profile *profile_load(struct source *source, const char *id, size_t attempt,
                             struct error *error)
{
    struct profile *profile = calloc(1, sizeof(*profile));
    if (!profile) {
        fail(error, "out of memory");
        return NULL;
    }
    int rc = load(profile, source, id, attempt, error);
    progress_clear();
    if (rc == 0)
        return profile;
    profile_destroy(profile);
    return NULL;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->nsteps; i++)
        free(profile->steps[i]);
    free(profile->steps);
    free(profile->nodes);
    free(profile->job);
    free(profile);
}

bool profile_is_running(const struct profile *profile)
{
    const struct row *subject = profile->subject;
    return subject->end == ROW_NONE && subject->end_ms > 0 &&
           (subject->running > 0 || strcmp(subject->state, "RUNNING") == 0);
}

static double step_size(const struct row *step)
{
    return step->amounts[Q_CORE_TIME].value;
}

size_t profile_largest_steps(const struct profile *profile, const struct row **steps, size_t most)
{
    size_t count = 0, smallest = 0;
    for (size_t i = 0; i < profile->nsteps; i++) {
        if (count == most && step_size(profile->steps[i]) <= step_size(steps[smallest]))
            continue;
        if (count == most)
            memmove(steps + smallest, steps + smallest + 1,
                    (--count - smallest) * sizeof(struct row *));
        steps[count++] = profile->steps[i];
        smallest = 0;
        for (size_t k = 1; count == most && k < count; k++)
            smallest = step_size(steps[k]) <= step_size(steps[smallest]) ? k : smallest;
    }
    return count;
}

struct series_reader {
    struct timeline *whole;
    struct node_timeline *nodes;
    size_t nnodes;
    bool running;
};

static int add_series(const struct row *row, void *arg, struct error *error)
{
    struct series_reader *reader = arg;
    struct series series = {0};
    if (series_unpack(&series, row->series) < 0)
        return fail(error, "the time series of node %s is damaged; run 'jobmeter db check'",
                    row->node);
    int64_t lag_ms = reader->whole->end_ms - (row->start_ms + series_length_ms(&series));
    bool goes_on = reader->running && lag_ms < SERIES_LAG_MS;
    timeline_add(reader->whole, &series, row->start_ms, goes_on);
    for (size_t i = 0; i < reader->nnodes; i++) {
        if (strcmp(reader->nodes[i].node->name, row->node) == 0)
            timeline_add(&reader->nodes[i].timeline, &series, row->start_ms, goes_on);
    }
    series_release(&series);
    progress_update("time series read", reader->whole->nseries, 0);
    return 0;
}

int profile_load_timeline(const struct profile *profile, struct source *source,
                          struct timeline *whole, struct node_timeline *nodes, size_t nnodes,
                          struct error *error)
{
    struct series_reader reader = {whole, nodes, nnodes, profile_is_running(profile)};
    struct query query = {.kind = QUERY_SERIES,
                          .key = profile->job->key,
                          .duplicates = true,
                          .fields = BIT(F_NODE) | BIT(F_START_MS) | BIT(F_SERIES)};
    timeline_init(whole, profile->job->start_ms, profile->job->end_ms);
    for (size_t i = 0; i < nnodes; i++)
        nodes[i].timeline = *whole;
    int rc = source_query(source, &query, add_series, &reader, error);
    progress_clear();
    return rc;
}
