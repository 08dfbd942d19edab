/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/waste.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/request.h"

static int largest_first(const void *left, const void *right)
{
    const struct ranked_job *a = left, *b = right;
    if (a->size != b->size)
        return a->size < b->size ? 1 : -1;
    return (a->row->key > b->row->key) - (a->row->key < b->row->key);
}

static void keep_largest(struct ranked_jobs *jobs, size_t count)
{
    if (jobs->count > 1)
        qsort(jobs->items, jobs->count, sizeof(*jobs->items), largest_first);
    while (jobs->count > count)
        free(jobs->items[--jobs->count].row);
}

/* There is room for twice as many as are kept, so that sorting is rare. */
static int keep(struct ranked_jobs *jobs, size_t most, struct ranked_job job, const struct row *row,
                struct error *error)
{
    if (!jobs->items && !(jobs->items = calloc(2 * most, sizeof(job))))
        return fail(error, "out of memory");
    if (jobs->count >= most && job.size < jobs->items[most - 1].size)
        return 0;
    if (!(job.row = row_copy(row)))
        return fail(error, "out of memory");
    jobs->items[jobs->count++] = job;
    if (jobs->count % most == 0)
        keep_largest(jobs, most);
    return 0;
}

/* With waste NULL, the job cannot be judged. */
static int judge(struct waste_ranking *ranking, const struct row *row, const struct waste *waste,
                 struct error *error)
{
    if (!waste || (ranking->by_energy && waste->energy.quality == QUALITY_UNAVAILABLE)) {
        ranking->not_judged++;
        return 0;
    }
    ranking->judged++;
    bool has_gpus = waste->held_gpu_seconds > 0;
    double unused = has_gpus ? waste->unused_gpu_seconds : waste->unused_seconds;

    if (unused <=
        (1 - ranking->threshold) * (has_gpus ? waste->held_gpu_seconds : waste->held_seconds))
        return 0;
    ranking->scopes |= ranking->by_memory ? 0 : energy_scope(row->amounts);
    return keep(
        has_gpus ? &ranking->with_gpus : &ranking->without_gpus, ranking->most,
        (struct ranked_job){*waste, ranking->by_energy ? waste->energy.value : unused, NULL}, row,
        error);
}

static int judge_nodes(struct waste_ranking *ranking, struct error *error)
{
    struct waste waste = waste_result(&ranking->nodes.sum);
    struct row *row = ranking->nodes.first;
    int result = row ? judge(ranking, row, ranking->nodes.have_gap ? NULL : &waste, error) : 0;
    free(row);
    memset(&ranking->nodes, 0, sizeof(ranking->nodes));
    return result;
}

/* The peak of the fullest node stands for all nodes and all the time, so this is the least waste.
 */
static bool row_memory_waste(const struct row *row, double share, struct waste *waste)
{
    struct amount asked = row_memory_asked(row), used = row->amounts[Q_MEMORY_PEAK];
    double node_seconds = share * row->elapsed * (double)row->nnodes;

    *waste = (struct waste){.held_seconds = node_seconds * asked.value,
                            .unused_seconds = node_seconds * fmax(0, asked.value - used.value),
                            .quality = used.quality > asked.quality ? used.quality : asked.quality,
                            .energy = amount_not_applicable("memory is ranked without energy")};
    return waste->quality < QUALITY_PARTIAL && waste->held_seconds > 0 &&
           row_ending(row) != ENDING_OUT_OF_MEMORY;
}

static int add_row(const struct row *row, void *arg, struct error *error)
{
    struct waste_ranking *ranking = arg;
    double share = share_within(row_period(row, ranking->now_ms), ranking->window);
    struct waste waste;

    if (share == 0 || row->uid == ROW_FORGOTTEN_UID)
        return 0;
    bool is_known = (ranking->by_memory ? row_memory_waste : row_waste)(row, share, &waste);
    if (row->kind == ROW_JOB)
        return judge(ranking, row, is_known ? &waste : NULL, error);

    if (ranking->nodes.first && ranking->nodes.first->key != row->key &&
        judge_nodes(ranking, error) < 0)
        return -1;
    if (!ranking->nodes.first && !(ranking->nodes.first = row_copy(row)))
        return fail(error, "out of memory");
    if (is_known)
        waste_add(&ranking->nodes.sum, &waste);
    ranking->nodes.have_gap |= !is_known;
    return 0;
}

int waste_ranking_load(struct waste_ranking *ranking, struct source *source,
                       const struct query *jobs, struct error *error)
{
    struct query query = summary_query(jobs);
    query.fields |= ID_FIELDS | BIT(F_UID) | BIT(F_USER) | BIT(F_ACCOUNT) | BIT(F_NAME);
    query.quantities = WASTE_QUANTITIES;
    if (ranking->by_memory) {
        query.kind = QUERY_JOBS;
        query.fields |= MEMORY_REQUEST_FIELDS | ENDING_FIELDS;
        query.quantities |= BIT(Q_MEMORY_PEAK) | ENDING_QUANTITIES;
    }
    ranking->window = (struct period){query.start * 1000, query.end * 1000};
    if (source_query(source, &query, add_row, ranking, error) < 0 ||
        judge_nodes(ranking, error) < 0)
        return -1;
    keep_largest(&ranking->with_gpus, ranking->most);
    keep_largest(&ranking->without_gpus, ranking->most);
    return 0;
}

void waste_ranking_clear(struct waste_ranking *ranking)
{
    keep_largest(&ranking->with_gpus, 0);
    keep_largest(&ranking->without_gpus, 0);
    free(ranking->with_gpus.items);
    free(ranking->without_gpus.items);
    free(ranking->nodes.first);
}
