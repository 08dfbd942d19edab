/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/node_review.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "common/hostlist.h"
#include "report/format.h"
#include "report/model/summary.h"

#define REVIEW_SECONDS 86400

struct reviewed_node {
    char name[NAME_SIZE]; /* first, for the tree */
    struct findings *findings;
    int64_t recorded_start; /* of the latest job that it sent a record of */
    struct {
        int64_t start, job_id;
    } unrecorded;             /* the latest step that it ran for a job of which it sent none */
    int64_t *unrecorded_jobs; /* the keys of all such jobs */
    size_t nunrecorded;
};

struct node_review {
    int64_t now;
    void *tree;
    struct reviewed_node **nodes;
    size_t count;
    bool has_unrecorded;
    const struct row *step; /* whose nodes are being visited */
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct reviewed_node *find_or_add(struct node_review *review, const char *name)
{
    struct reviewed_node **found = tfind(name, &review->tree, compare_names), **nodes, *node;

    if (found)
        return *found;
    if (!(nodes = grow(review->nodes, review->count, sizeof(struct reviewed_node *))))
        return NULL;
    review->nodes = nodes;
    if (!(node = calloc(1, sizeof *node)))
        return NULL;
    nodes[review->count++] = node;
    format_append(node->name, NAME_SIZE, "%s", name);
    return tsearch(node, &review->tree, compare_names) ? node : NULL;
}

static int note_job(struct node_review *review, struct reviewed_node *node, const struct row *row)
{
    int64_t *keys;

    if (row->start_ms >= 0 && row->start > node->recorded_start)
        node->recorded_start = row->start;
    if (!siblings_lacks_record(row) || row->start < node->recorded_start)
        return 0;
    if (!(keys = grow(node->unrecorded_jobs, node->nunrecorded, sizeof *keys)))
        return -1;
    (node->unrecorded_jobs = keys)[node->nunrecorded++] = row->key;
    review->has_unrecorded = true;
    return 0;
}

static int add_row(const struct row *row, void *arg, struct error *error)
{
    struct node_review *review = arg;
    int64_t now_ms = 1000 * review->now;
    double share = share_within(row_period(row, now_ms),
                                (struct period){now_ms - INT64_C(1000) * REVIEW_SECONDS,
                                                1000 * window_open_end(review->now)});
    struct reviewed_node *node;

    if (share == 0)
        return 0;
    if (!(node = find_or_add(review, row->node)) ||
        (row->kind != ROW_IDLE && note_job(review, node, row) < 0))
        return fail(error, "out of memory");
    return findings_add(&node->findings, FINDINGS_NODE, row, share, error);
}

static int note_step_on(const char *host, void *arg)
{
    const struct node_review *review = arg;
    struct reviewed_node **found = tfind(host, &review->tree, compare_names);
    const struct row *step = review->step;

    for (size_t i = 0;
         found && step->start > (*found)->unrecorded.start && i < (*found)->nunrecorded; i++) {
        if ((*found)->unrecorded_jobs[i] == step->key) {
            (*found)->unrecorded.start = step->start;
            (*found)->unrecorded.job_id = step->job_id;
        }
    }
    return 0;
}

/* A job may hold a node and run nothing there, so only a step shows that a record is due. */
static int add_step(const struct row *row, void *arg, struct error *error)
{
    struct node_review *review = arg;
    int64_t end = row->end == ROW_NONE ? review->now - FIRST_RECORD_SECONDS : row->end;

    (void)error;
    review->step = row;
    if (row->kind == ROW_STEP && row->nodes_reported < row->nnodes && row->start <= end)
        hostlist_each(row->nodelist, note_step_on, review);
    return 0;
}

static int compare_siblings(struct node_review *review, struct error *error)
{
    struct findings **all = calloc(review->count + 1, sizeof(struct findings *));
    int result;

    if (!all)
        return fail(error, "out of memory");
    for (size_t i = 0; i < review->count; i++)
        all[i] = review->nodes[i]->findings;
    result = findings_finish(FINDINGS_NODE, all, review->count, error);
    free(all);
    return result;
}

static int read_rows(struct node_review *review, review_reader *read, void *reader,
                     struct error *error)
{
    struct query query = summary_query(&(struct query){.start = review->now - REVIEW_SECONDS,
                                                       .end = window_open_end(review->now)});

    query.fields |= BIT(F_NODE);
    query.quantities = standard_quantities();
    findings_require(FINDINGS_NODE, &query);
    query.kind = QUERY_JOB_NODES;
    if (read(reader, &query, add_row, review, error) < 0)
        return -1;
    query.kind = QUERY_IDLE;
    if (read(reader, &query, add_row, review, error) < 0)
        return -1;
    query.kind = QUERY_JOBS;
    query.steps = true;
    query.quantities = 0;
    query.fields = BIT(F_KEY) | BIT(F_JOB_ID) | BIT(F_START) | BIT(F_END) | BIT(F_NNODES) |
                   BIT(F_NODES_REPORTED) | BIT(F_NODELIST);
    return review->has_unrecorded ? read(reader, &query, add_step, review, error) : 0;
}

struct node_review *node_review_create(review_reader *read, void *reader, int64_t now,
                                       struct error *error)
{
    struct node_review *review = calloc(1, sizeof *review);

    if (!review) {
        fail(error, "out of memory");
        return NULL;
    }
    review->now = now;
    if (read_rows(review, read, reader, error) == 0 && compare_siblings(review, error) == 0)
        return review;
    node_review_destroy(review);
    return NULL;
}

static void keep(void *node)
{
    (void)node;
}

void node_review_destroy(struct node_review *review)
{
    if (!review)
        return;
    tdestroy(review->tree, keep);
    for (size_t i = 0; i < review->count; i++) {
        findings_destroy(review->nodes[i]->findings);
        free(review->nodes[i]->unrecorded_jobs);
        free(review->nodes[i]);
    }
    free(review->nodes);
    free(review);
}

static int visit_node(const struct reviewed_node *node, review_visitor *visit, void *arg,
                      struct error *error)
{
    char slower[NOTE_SIZE], hungrier[NOTE_SIZE], unrecorded[NOTE_SIZE] = "";

    if (node->unrecorded.start > node->recorded_start)
        format_append(unrecorded, NOTE_SIZE, "it ran a step of job %lld, and sent no record",
                      (long long)node->unrecorded.job_id);
    siblings_describe(slower, node->findings, PROBLEM_SLOWER);
    siblings_describe(hungrier, node->findings, PROBLEM_HUNGRIER);
    return -((*unrecorded && visit(node->name, PROBLEM_NO_PLUGIN, unrecorded, arg, error) < 0) ||
             (*slower && visit(node->name, PROBLEM_SLOWER, slower, arg, error) < 0) ||
             (*hungrier && visit(node->name, PROBLEM_HUNGRIER, hungrier, arg, error) < 0));
}

int node_review_each(const struct node_review *review, review_visitor *visit, void *arg,
                     struct error *error)
{
    for (size_t i = 0; i < review->count; i++)
        if (visit_node(review->nodes[i], visit, arg, error) < 0)
            return -1;
    return 0;
}
