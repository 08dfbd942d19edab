/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/summary.h"

#include <stdlib.h>

#include "report/format.h"
#include "report/model/node_index.h"
#include "report/model/rollup.h"
#include "report/model/summary_lines.h"

#define MAX_EDGES 40000

static int finish(struct summary *summary, struct error *error)
{
    if (summary->count == 0)
        return 0;
    summary_reorder(summary, summary->order);

    struct findings **all = calloc(summary->count, sizeof(struct findings *));
    size_t count = 0;
    if (!all)
        return fail(error, "out of memory");
    for (size_t i = 0; i < summary->count; i++)
        if (summary->lines[i]->findings)
            all[count++] = summary->lines[i]->findings;
    int result = findings_finish(summary_findings_kind(summary), all, count, error);
    free(all);
    return result;
}

struct query summary_query(const struct query *jobs)
{
    struct query query = *jobs;
    /* On chosen nodes, only those nodes' part of a job adds up with their idle time. */
    query.kind = jobs->filters[FILTER_NODE].count > 0 ? QUERY_JOB_NODES : QUERY_JOBS;
    query.duplicates = query.measured = query.any_order = true;
    query.steps = false;
    query.fields = USAGE_FIELDS;
    return query;
}

/* Idle time completes the picture only of all jobs. */
static bool selects_all_jobs(const struct query *query)
{
    for (enum filter filter = 0; filter < NFILTERS; filter++)
        if (filter != FILTER_NODE && filter != FILTER_CLUSTER && filter != FILTER_EDGE &&
            query->filters[filter].count > 0)
            return false;
    for (enum limit limit = 0; limit < NLIMITS; limit++)
        if (query->limits[limit].max)
            return false;
    return true;
}

/* Let the query take sums, if those have all that the summary needs. It owns only its edges. */
static int allow_sums(const struct summary *summary, struct query *query, struct error *error)
{
    int64_t edge = query->start;
    char text[FORMAT_SIZE];

    if (summary->needs.nodes || summary->needs.fields & BIT(F_EXTRAS) ||
        summary_has_key(summary, BY_ARRAY) || summary_has_key(summary, BY_NAME) ||
        query->filters[FILTER_ID].count > 0)
        return 0;
    while (summary_is_by_period(summary) &&
           (edge = calendar_end(edge, summary_unit(summary))) < query->end) {
        if (query->filters[FILTER_EDGE].count == MAX_EDGES)
            return 0;
        if (query_add(query, FILTER_EDGE, format_integer(text, edge), error) < 0)
            return -1;
    }
    query->rollup_version = rollup_version();
    query->fields |= BIT(F_SUM);
    return 0;
}

/* What the jobs that are not measured lack is on their own line, so the total lacks nothing. */
static void close_energy_gap(struct summary *summary)
{
    struct tally *total = &summary->total.of[Q_ENERGY];

    *total = summary->jobs.energy_if_measured;
    tally_merge(total, &summary->idle.of[Q_ENERGY], false);
    tally_merge(total, &summary->unmeasured.of[Q_ENERGY], false);
}

static int read_rows(struct summary *summary, struct source *source, struct query query,
                     struct error *error)
{
    if (source_query(source, &query, summary_add_row, summary, error) < 0)
        return -1;
    if (summary->order != ORDER_NATURAL || summary->without_idle || summary->also ||
        !selects_all_jobs(&query))
        return 0;
    query.kind = QUERY_IDLE;
    summary->reads_idle = true;
    if (source_query(source, &query, summary_add_row, summary, error) < 0)
        return -1;
    /* A node that has the one line has the other too. */
    if (!summary->has_idle)
        return 0;
    query.unmeasured = summary->reads_unmeasured = true;
    query.rollup_version = 0;
    if (source_query(source, &query, summary_add_row, summary, error) < 0)
        return -1;
    if (summary->has_unmeasured)
        close_energy_gap(summary);
    return 0;
}

/* Have the query give what the summary needs, and those that it also fills. */
static int prepare(struct summary *summary, struct source *source, struct query *query,
                   struct error *error)
{
    static const bit_set fields[NSUMMARY_KEYS] = {
        [BY_USER] = BIT(F_UID) | BIT(F_USER),
        [BY_ACCOUNT] = BIT(F_ACCOUNT),
        [BY_PARTITION] = BIT(F_PARTITION),
        [BY_QOS] = BIT(F_QOS),
        [BY_NAME] = BIT(F_NAME),
        [BY_ARRAY] = BIT(F_ARRAY_JOB_ID),
        [BY_NODE] = BIT(F_NODE),
    };

    summary->window = (struct period){query->start * 1000, query->end * 1000};
    summary->is_of_chosen_nodes = query->filters[FILTER_NODE].count > 0;
    summary->needs.quantities |= standard_quantities() | USAGE_GPU_QUANTITIES;
    query->kind = summary_has_key(summary, BY_NODE) ? QUERY_JOB_NODES : query->kind;
    query->fields |= summary->needs.fields | (summary->needs.nodes ? PEAK_FIELDS : 0);
    query->quantities = summary->needs.quantities;
    for (size_t i = 0; i < summary->nkeys; i++)
        query->fields |= fields[summary->keys[i]];
    findings_require(summary_findings_kind(summary), query);
    if (summary->is_tree && account_tree_load(&summary->accounts, source, error) < 0)
        return -1;
    account_tree_narrow(&summary->accounts, query);
    return summary->also ? prepare(summary->also, source, query, error) : 0;
}

int summary_load(struct summary *summary, struct source *source, const struct query *jobs,
                 struct error *error)
{
    struct query query = summary_query(jobs);

    if (prepare(summary, source, &query, error) < 0)
        return -1;
    if (summary->needs.nodes && query.kind == QUERY_JOBS &&
        !(summary->node_index =
              node_index_load(source, &query, summary->metrics, &summary->needs, error)))
        return -1;
    bool failed =
        allow_sums(summary, &query, error) < 0 || read_rows(summary, source, query, error) < 0;
    query_clear(&(struct query){.filters[FILTER_EDGE] = query.filters[FILTER_EDGE]});
    for (struct summary *each = summary; each && !failed; each = each->also)
        failed = finish(each, error) < 0;
    return -failed;
}

void summary_clear(struct summary *summary)
{
    summary_free_lines(summary);
    usage_clear(&summary->jobs);
    node_index_destroy(summary->node_index);
    account_tree_clear(&summary->accounts);
}
