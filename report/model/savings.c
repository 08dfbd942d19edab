/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/savings.h"

#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "report/model/node_index.h"
#include "report/model/request.h"
#include "report/model/summary.h"

#define BUSY_SHARE 0.75

struct reader {
    struct savings *savings;
    const struct rules *rules;
    struct node_index *node_index;
    struct period window;
    size_t ended;
};

static struct saving *find_saving(struct savings *savings, const struct rule *rule,
                                  const char *job_name)
{
    for (struct saving *own = savings->items; own < savings->items + savings->count; own++)
        if (strcmp(own->rule->name, rule->name) == 0 && strcmp(own->job_name, job_name) == 0)
            return own;
    struct saving *items = grow(savings->items, savings->count, sizeof(*items));

    if (!items)
        return NULL;
    savings->items = items;
    items[savings->count] = (struct saving){rule, strdup(job_name), .example_seconds = -1};
    return items[savings->count].job_name ? &items[savings->count++] : NULL;
}

static bool was_killed(const struct row *row)
{
    return row_ending(row) == ENDING_TIMED_OUT || row_ending(row) == ENDING_OUT_OF_MEMORY;
}

static void count_as_lost(struct waste *waste, const struct row *row, double share)
{
    waste->unused_seconds = waste->held_seconds;
    waste->unused_gpu_seconds = waste->held_gpu_seconds;
    waste->energy = row->amounts[Q_ENERGY];
    amount_take_share(&waste->energy, false, share);
}

static bool take_example(struct savings *savings, struct saving *saving, const struct rule *rule,
                         const struct figures *figures)
{
    char text[VERDICT_TEXT_SIZE];

    row_id(figures->row, saving->example);
    free(saving->evidence);
    free(saving->advice);
    saving->evidence = strdup(verdict_expand(text, rule->evidence, figures, &savings->marks));
    saving->advice = strdup(verdict_expand(text, rule->advice, figures, &savings->marks));
    return saving->evidence && saving->advice;
}

static const struct rule *first_with_advice(const struct rules *rules,
                                            const struct figures *figures)
{
    struct verdict verdict;

    verdict_judge(&verdict, rules, figures);
    for (size_t i = 0; i < verdict.nfindings; i++)
        if (*verdict.findings[i]->advice)
            return verdict.findings[i];
    return NULL;
}

static int add_job(const struct row *row, void *arg, struct error *error)
{
    struct reader *reader = arg;
    struct savings *savings = reader->savings;
    double share = share_within(row_period(row, 1000 * savings->now), reader->window);
    struct figures figures;
    struct waste waste;

    reader->ended += row->end > 0;
    if (share == 0)
        return 0;
    if (!row_waste(row, share, &waste)) {
        savings->not_judged++;
        return 0;
    }
    savings->judged++;
    figures_of_row(&figures, savings->metrics, row, node_index_find(reader->node_index, row->key),
                   savings->now);
    const struct rule *rule = first_with_advice(reader->rules, &figures);
    if (!rule)
        return 0;
    struct saving *saving = find_saving(savings, rule, row->name);
    if (!saving)
        return fail(error, "out of memory");
    if (was_killed(row))
        count_as_lost(&waste, row, share);
    saving->jobs++;
    saving->killed += was_killed(row);
    waste_add(&saving->sum, &waste);
    if (waste.unused_seconds + waste.unused_gpu_seconds <= saving->example_seconds)
        return 0;
    saving->example_seconds = waste.unused_seconds + waste.unused_gpu_seconds;
    return take_example(savings, saving, rule, &figures) ? 0 : fail(error, "out of memory");
}

static int best_first(const void *left, const void *right, void *by_energy)
{
    const struct saving *a = left, *b = right;
    const double gaps[] = {a->was_busy - b->was_busy,
                           a->was_busy ? b->waste.held_gpu_seconds - a->waste.held_gpu_seconds : 0,
                           a->was_busy ? b->waste.held_seconds - a->waste.held_seconds : 0,
                           *(bool *)by_energy ? b->waste.energy.value - a->waste.energy.value : 0,
                           b->waste.unused_gpu_seconds - a->waste.unused_gpu_seconds,
                           b->waste.unused_seconds - a->waste.unused_seconds};

    for (size_t i = 0; i < sizeof(gaps) / sizeof(*gaps); i++)
        if (gaps[i] != 0)
            return gaps[i] < 0 ? -1 : 1;
    return strcmp(a->example, b->example);
}

static double busy_share(const struct waste *waste)
{
    return 1 - (waste->held_gpu_seconds > 0 ? waste->unused_gpu_seconds / waste->held_gpu_seconds
                                            : waste->unused_seconds / waste->held_seconds);
}

static void put_in_order(struct savings *savings)
{
    bool by_energy = true;

    for (size_t i = 0; i < savings->count; i++) {
        struct saving *own = &savings->items[i];

        own->waste = waste_result(&own->sum);
        own->was_busy = own->killed == 0 && busy_share(&own->waste) >= BUSY_SHARE;
        by_energy &= own->was_busy || amount_has_value(&own->waste.energy);
    }
    if (savings->count > 1)
        qsort_r(savings->items, savings->count, sizeof(*savings->items), best_first, &by_energy);
}

int savings_load(struct savings *savings, const struct query *jobs, struct error *error)
{
    struct source *source = metrics_source(savings->metrics);
    struct query query = summary_query(jobs);
    struct reader reader = {savings, metrics_rules(savings->metrics, error),
                            .window = {1000 * query.start, 1000 * query.end}};
    struct needs needs = {query.fields | ID_FIELDS | BIT(F_NAME) | BIT(F_ATTEMPT) | ENDING_FIELDS,
                          .quantities = WASTE_QUANTITIES | ENDING_QUANTITIES};

    if (!reader.rules)
        return -1;
    rules_add_needs(reader.rules, &needs);
    query.fields = needs.fields;
    query.quantities = needs.quantities;
    query_want_first(&query, quantities[Q_CORE_TIME].name, true, SAVINGS_MAX_JOBS);
    bool failed =
        (needs.nodes &&
         !(reader.node_index = node_index_load(source, &query, savings->metrics, &needs, error))) ||
        source_query(source, &query, add_job, &reader, error) < 0;

    node_index_destroy(reader.node_index);
    savings->is_cut = reader.ended >= SAVINGS_MAX_JOBS;
    put_in_order(savings);
    return failed ? -1 : 0;
}

void savings_clear(struct savings *savings)
{
    for (size_t i = 0; i < savings->count; i++) {
        free(savings->items[i].job_name);
        free(savings->items[i].evidence);
        free(savings->items[i].advice);
    }
    free(savings->items);
}
