/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/job_gpus.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/grow.h"
#include "common/series_pack.h"

/* An H200 that runs nothing reads 0.02% busy, and moves 3 MB/s for its driver. */
#define IDLE_BUSY_SHARE 5e-4
#define IDLE_PCIE_RATE 50e6

/* A GPU that a job held for less than this share of its time was not watched throughout. */
#define WATCHED_SHARE 0.99

#define GPU_FIELDS                                                                                 \
    (BIT(F_KEY) | BIT(F_JOB_ID) | BIT(F_NODE) | BIT(F_STEP_ID) | BIT(F_ELAPSED) |                  \
     BIT(F_DEVICE_KIND) | BIT(F_DEVICE) | BIT(F_DEVICE_MODEL) | BIT(F_DEVICE_MEMORY) |             \
     BIT(F_PEAK_FLOPS_DP) | BIT(F_PEAK_FLOPS_SP) | BIT(F_PEAK_FLOPS_TENSOR) |                      \
     BIT(F_PEAK_BANDWIDTH))
#define SERIES_FIELDS (BIT(F_KEY) | BIT(F_NODE) | BIT(F_START_MS) | BIT(F_SERIES))
#define OF_A_GPU (GPU_QUANTITIES | BIT(Q_ENERGY_GPU))

bool gpu_is_idle(double held_seconds, double busy_seconds, double pcie_bytes)
{
    return busy_seconds <= IDLE_BUSY_SHARE * held_seconds &&
           !(pcie_bytes > IDLE_PCIE_RATE * held_seconds);
}

/* The rows of one GPU's steps come together. */
static int add_gpu_row(const struct row *row, void *arg, struct error *error)
{
    struct job_gpus *gpus = arg;
    size_t count = gpus->facts.count;
    struct job_gpu *gpu = count ? &gpus->items[count - 1] : NULL;

    if (strcmp(row->device_kind, "gpu") != 0 ||
        (gpus->facts.step_id != ROW_NONE && row->step_id != gpus->facts.step_id))
        return 0;
    if (!gpu || strcmp(gpu->node, row->node) != 0 || strcmp(gpu->name, row->device) != 0) {
        if (!(gpu = grow(gpus->items, count, sizeof(*gpu))))
            return fail(error, "out of memory");
        gpus->items = gpu;
        gpu += gpus->facts.count++;
        *gpu =
            (struct job_gpu){.model = intern(row->device_model),
                             .peaks = {row->device_memory, row->peak_flops_dp, row->peak_flops_sp,
                                       row->peak_flops_tensor, row->peak_bandwidth}};
        snprintf(gpu->node, sizeof(gpu->node), "%s", row->node);
        snprintf(gpu->name, sizeof(gpu->name), "%s", row->device);
    }
    const struct amount *held = &row->amounts[Q_GPU_TIME];

    for (bit_set left = OF_A_GPU; left; left &= left - 1) {
        unsigned q = first_bit(left);

        tally_add(&gpu->of[q], &row->amounts[q],
                  amount_has_value(held) ? held->value : row->elapsed, quantities[q].is_max);
    }
    return 0;
}

static bool was_never_used(const struct job_gpu *gpu)
{
    struct amount busy = tally_result(&gpu->of[Q_GPU_BUSY_TIME]);

    return amount_is_whole(&busy) &&
           gpu_is_idle(gpu->of[Q_GPU_TIME].value, busy.value, gpu->of[Q_GPU_PCIE_BYTES].value);
}

static void complete_facts(struct gpu_facts *facts, const struct job_gpu *items)
{
    const struct job_gpu *fullest = items;
    double count = (double)facts->count;

    facts->idle_seconds = NAN;
    for (size_t i = 0; i < facts->count; i++) {
        const struct job_gpu *gpu = &items[i];

        facts->unused += was_never_used(gpu);
        facts->model = i == 0 || gpu->model == facts->model ? gpu->model : "mixed";
        facts->peaks.flops_dp += gpu->peaks.flops_dp / count;
        facts->peaks.flops_sp += gpu->peaks.flops_sp / count;
        facts->peaks.flops_tensor += gpu->peaks.flops_tensor / count;
        facts->peaks.bandwidth += gpu->peaks.bandwidth / count;
        if (gpu->of[Q_GPU_MEMORY_PEAK].value > fullest->of[Q_GPU_MEMORY_PEAK].value)
            fullest = gpu;
        facts->peaks.memory = fullest->peaks.memory;
    }
}

/* A point that was not all counted may have had work. */
static bool is_idle_point(const struct series *series, uint32_t point)
{
    const struct series_track *busy = series_find(series, Q_GPU_BUSY_TIME, NULL);
    const struct series_track *held = series_find(series, Q_GPU_TIME, NULL);
    const struct series_track *pcie = series_find(series, Q_GPU_PCIE_BYTES, NULL);

    return busy && held && busy->points[point].counted >= WATCHED_SHARE &&
           gpu_is_idle(held->points[point].amount, busy->points[point].amount,
                       pcie ? pcie->points[point].amount : NAN);
}

/* The GPUs are idle from the last work on any node until the last reading on any. */
static int add_series_row(const struct row *row, void *arg, struct error *error)
{
    struct gpu_facts *facts = arg;
    struct series series = {0};
    int result = series_unpack(&series, row->series);

    if (result == 0 && series_find(&series, Q_GPU_TIME, NULL)) {
        int64_t since_ms, until_ms = row->start_ms + series_length_ms(&series);
        uint32_t first_idle = series.npoints;

        while (first_idle > 0 && is_idle_point(&series, first_idle - 1))
            first_idle--;
        since_ms = row->start_ms + series_start_ms(&series, first_idle);
        if (!isnan(facts->idle_seconds)) {
            int64_t others_until_ms = facts->idle_since_ms + llround(1000 * facts->idle_seconds);

            until_ms = others_until_ms > until_ms ? others_until_ms : until_ms;
            since_ms = facts->idle_since_ms > since_ms ? facts->idle_since_ms : since_ms;
        }
        facts->idle_since_ms = since_ms;
        facts->idle_seconds = (double)(until_ms - since_ms) / 1000;
    }
    series_release(&series);
    return result < 0
               ? fail(error, "the time series of node %s is damaged; run 'jobmeter db check'",
                      row->node)
               : 0;
}

static int by_place(const void *left, const void *right)
{
    const struct job_gpu *a = left, *b = right;
    int order = strverscmp(a->node, b->node);

    return order ? order : strverscmp(a->name, b->name);
}

int job_gpus_load(struct job_gpus *gpus, struct source *source, const struct row *job_or_step,
                  struct error *error)
{
    struct query query = {QUERY_DEVICES, GPU_FIELDS, OF_A_GPU, .key = job_or_step->key,
                          .duplicates = true};

    gpus->facts.step_id = job_or_step->step_id;
    if (source_query(source, &query, add_gpu_row, gpus, error) < 0)
        return -1;
    if (gpus->facts.count == 0)
        return 0;
    qsort(gpus->items, gpus->facts.count, sizeof(*gpus->items), by_place);
    complete_facts(&gpus->facts, gpus->items);
    if (job_or_step->kind != ROW_JOB)
        return 0;
    query.kind = QUERY_SERIES;
    query.fields = SERIES_FIELDS;
    query.quantities = 0;
    return source_query(source, &query, add_series_row, &gpus->facts, error);
}

/* A GPU's rows have only the time in which its node knew of it. What the job lacks for the rest,
 * the GPU lacks too. */
static void limit_to_watched(struct amount of[NQUANTITIES], const struct figures *all)
{
    double watched = of[Q_GPU_TIME].value / all->seconds;

    for (bit_set left = OF_A_GPU; left && watched < WATCHED_SHARE; left &= left - 1) {
        unsigned q = first_bit(left);

        if (!amount_is_whole(&all->of[q]) && amount_has_value(&of[q]))
            amount_limit(&of[q], of[q].coverage * watched, all->of[q].reason);
    }
}

void figures_of_gpu(struct gpu_figures *own, const struct figures *all, const struct job_gpu *gpu)
{
    struct figures *figures = &own->figures;
    struct amount none = amount_not_applicable("it is not counted for one GPU");

    own->gpu_facts = (struct gpu_facts){.count = 1, .model = gpu->model, .peaks = gpu->peaks};
    own->node_facts = (struct node_facts){.gpus = &own->gpu_facts};
    figures_init(figures, all->metrics, none.reason);
    figures->node_facts = &own->node_facts;
    figures->seconds = all->seconds;
    figures->gpus = 1;
    figures->covers_allocation = true;
    for (int q = 0; q < NQUANTITIES; q++)
        figures->own.of[q] = OF_A_GPU & BIT(q) ? tally_result(&gpu->of[q]) : none;
    limit_to_watched(figures->own.of, all);
}

static int note_gpus(const struct row *cluster, void *has_gpus, struct error *error)
{
    (void)error;
    *(bool *)has_gpus = cluster->node_gpus > 0;
    return 0;
}

int cluster_has_gpus(struct source *source, struct error *error)
{
    const struct query query = {QUERY_CLUSTER, .fields = BIT(F_NODE_GPUS)};
    bool has_gpus = false;

    return source_query(source, &query, note_gpus, &has_gpus, error) < 0 ? -1 : has_gpus;
}

struct gpu_index {
    struct indexed_gpus {
        int64_t key; /* first, for by_key() */
        int64_t job_id;
        struct gpu_facts facts;
    } * jobs;
    size_t count;

    struct job_gpus gpus; /* of the job whose rows are arriving */
    int64_t key, job_id;
};

static int by_key(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

static struct gpu_facts *find(const struct gpu_index *index, int64_t key)
{
    struct indexed_gpus *job =
        index->count ? bsearch(&key, index->jobs, index->count, sizeof(*job), by_key) : NULL;

    return job ? &job->facts : NULL;
}

const struct gpu_facts *gpu_index_find(const struct gpu_index *index, int64_t key)
{
    return find(index, key);
}

static int finish_job(struct gpu_index *index, struct error *error)
{
    if (index->gpus.facts.count > 0) {
        struct indexed_gpus *jobs = grow(index->jobs, index->count, sizeof(*jobs));

        if (!jobs)
            return fail(error, "out of memory: select fewer jobs");
        index->jobs = jobs;
        complete_facts(&index->gpus.facts, index->gpus.items);
        jobs[index->count++] = (struct indexed_gpus){index->key, index->job_id, index->gpus.facts};
    }
    index->gpus.facts = (struct gpu_facts){.step_id = ROW_NONE};
    return 0;
}

static int index_gpu_row(const struct row *row, void *arg, struct error *error)
{
    struct gpu_index *index = arg;

    if (row->key != index->key && finish_job(index, error) < 0)
        return -1;
    index->key = row->key;
    index->job_id = row->job_id;
    return add_gpu_row(row, &index->gpus, error);
}

static int index_series_row(const struct row *row, void *index, struct error *error)
{
    struct gpu_facts *facts = find(index, row->key);

    return facts ? add_series_row(row, facts, error) : 0;
}

/* Series are large, so only those of the jobs with GPUs are asked for. */
static int index_series(struct gpu_index *index, struct source *source, struct error *error)
{
    int result = 0;

    for (size_t i = 0; i < index->count && result == 0;) {
        struct query query = {QUERY_SERIES, SERIES_FIELDS, .duplicates = true, .any_order = true,
                              .no_hetjob = true};

        for (size_t n = 0; n < QUERY_MAX_VALUES && i < index->count && result == 0; n++)
            result = query_add(&query, FILTER_ID, format_integer(SCRATCH, index->jobs[i++].job_id),
                               error);
        if (result == 0)
            result = source_query(source, &query, index_series_row, index, error);
        query_clear(&query);
    }
    return result;
}

struct gpu_index *gpu_index_load(struct source *source, const struct query *jobs, bool with_series,
                                 struct error *error)
{
    struct gpu_index *index = calloc(1, sizeof(*index));
    struct query query = *jobs;

    if (!index) {
        fail(error, "out of memory");
        return NULL;
    }
    query.kind = QUERY_DEVICES;
    query.fields = GPU_FIELDS;
    query.quantities =
        BIT(Q_GPU_TIME) | BIT(Q_GPU_BUSY_TIME) | BIT(Q_GPU_PCIE_BYTES) | BIT(Q_GPU_MEMORY_PEAK);
    if (source_query(source, &query, index_gpu_row, index, error) == 0 &&
        finish_job(index, error) == 0) {
        if (index->count > 1)
            qsort(index->jobs, index->count, sizeof(*index->jobs), by_key);
        if (!with_series || index_series(index, source, error) == 0)
            return index;
    }
    gpu_index_destroy(index);
    return NULL;
}

void gpu_index_destroy(struct gpu_index *index)
{
    if (!index)
        return;
    free(index->gpus.items);
    free(index->jobs);
    free(index);
}
