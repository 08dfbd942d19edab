/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/node_index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "report/model/job_gpus.h"

struct node_index {
    struct indexed_job {
        int64_t key; /* first, for by_key() */
        struct node_facts facts;
    } * jobs;
    size_t count;
    void *names; /* a tree of tsearch() */
    struct gpu_index *gpus;

    struct metrics *metrics;
    struct job_nodes nodes; /* of the job whose rows are arriving */
    int64_t key;
};

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Point to a copy that the index keeps, once for all jobs. */
static bool keep_name(struct node_index *index, const char **name)
{
    char *copy = *name ? strdup(*name) : NULL;
    char **kept = copy ? tsearch(copy, &index->names, compare_texts) : NULL;
    if (!kept || *kept != copy)
        free(copy);
    return !*name || (*name = kept ? *kept : NULL);
}

static int finish_job(struct node_index *index, struct error *error)
{
    struct node_facts *facts = &index->nodes.facts;
    struct indexed_job *jobs = grow(index->jobs, index->count, sizeof(*jobs));

    index->jobs = jobs ? jobs : index->jobs;
    if (!jobs || job_nodes_compare(&index->nodes, index->metrics, error) < 0 ||
        !keep_name(index, &facts->flops.most) || !keep_name(index, &facts->flops.least) ||
        !keep_name(index, &facts->cpu_time.most) || !keep_name(index, &facts->cpu_time.least) ||
        !keep_name(index, &facts->slowest))
        return fail(error, "out of memory: select fewer jobs");
    jobs[index->count++] = (struct indexed_job){index->key, *facts};
    index->nodes = (struct job_nodes){.items = index->nodes.items};
    return 0;
}

static int index_node(const struct row *row, void *arg, struct error *error)
{
    struct node_index *index = arg;
    if (index->nodes.facts.count > 0 && row->key != index->key && finish_job(index, error) < 0)
        return -1;
    index->key = row->key;
    return job_nodes_add(row, &index->nodes, error);
}

static int by_key(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

struct node_index *node_index_load(struct source *source, const struct query *jobs,
                                   struct metrics *metrics, const struct needs *needs,
                                   struct error *error)
{
    struct node_index *index = calloc(1, sizeof(*index));
    struct query query = *jobs;

    if (!index) {
        fail(error, "out of memory");
        return NULL;
    }
    index->metrics = metrics;
    query.kind = QUERY_JOB_NODES;
    query.fields = NODE_FIELDS | BIT(F_KEY);
    query.quantities = BIT(Q_CORE_TIME) | BIT(Q_CPU_TIME) | BIT(Q_CYCLES) | BIT(Q_FLOPS) |
                       BIT(Q_FLOPS_DP) | BIT(Q_FLOPS_SP);
    query.any_order = true;
    query.filters[FILTER_NODE].count = 0; /* it would leave out a job's other nodes */
    if (source_query(source, &query, index_node, index, error) < 0 ||
        finish_job(index, error) < 0 ||
        (needs->gpus &&
         !(index->gpus = gpu_index_load(source, &query, needs->gpu_series, error)))) {
        node_index_destroy(index);
        return NULL;
    }
    qsort(index->jobs, index->count, sizeof(*index->jobs), by_key);
    for (size_t i = 0; index->gpus && i < index->count; i++)
        index->jobs[i].facts.gpus = gpu_index_find(index->gpus, index->jobs[i].key);
    return index;
}

void node_index_destroy(struct node_index *index)
{
    if (!index)
        return;
    tdestroy(index->names, free);
    gpu_index_destroy(index->gpus);
    free(index->nodes.items);
    free(index->jobs);
    free(index);
}

const struct node_facts *node_index_find(const struct node_index *index, int64_t key)
{
    const struct indexed_job *job =
        index ? bsearch(&key, index->jobs, index->count, sizeof(*job), by_key) : NULL;
    return job ? &job->facts : NULL;
}
