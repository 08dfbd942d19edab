/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/sources/plans.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Users choose the groups, so there must be an end to them. */
#define MAX_PLANS 64

static const char *const activity_names[NACTIVITIES] = {
    [ACTIVITY_CYCLES] = "cycles",
    [ACTIVITY_INSTRUCTIONS] = "instructions",
    [ACTIVITY_FLOPS] = "flops",
    [ACTIVITY_READ_BYTES] = "core_dram_read_bytes",
    [ACTIVITY_WRITE_BYTES] = "core_dram_write_bytes",
};

struct plans {
    struct counters_node *node;
    bool is_enabled;
    struct self_check check;
    struct plan *first; /* the default */
    size_t count;
    size_t problems;
};

static int find_countable(const struct plan *plan, const struct self_check *check, const char *name)
{
    int index = name ? counters_plan_find(plan->counters, name) : -1;

    if (index < 0 || self_check_withholds(check, name) >= 0)
        return -1;
    return counters_plan_quantity(plan->counters, (size_t)index)->reason ? -1 : index;
}

static struct amount withheld_for(enum subject subject)
{
    char reason[REASON_SIZE];

    snprintf(reason, sizeof reason, "the node failed its self-check: it miscounts %s of known work",
             subject_name(subject));
    return amount_unavailable(reason);
}

/* Unavailable if the plan cannot count the quantity for a step. Only memory without a meter does
 * not apply: a CPU without an event for FLOP does them all the same. */
static struct amount lack_of(const struct counters_quantity *quantity, enum scope scope,
                             int failed_subject)
{
    if (failed_subject >= 0)
        return withheld_for((enum subject)failed_subject);
    if (quantity->shared && scope == SCOPE_CPU)
        return amount_unavailable(
            "it is counted for a whole socket, which only \"jobmeter run\" reports");
    if (!quantity->reason)
        return amount_of(0, QUALITY_MEASURED);
    return quantity->absent && quantity_find(quantity->name) == Q_ENERGY_DRAM
               ? amount_not_applicable(quantity->reason)
               : amount_unavailable(quantity->reason);
}

static void map_quantity(struct plan *plan, const struct self_check *check,
                         const struct counters_quantity *quantity, int index)
{
    int failed = self_check_withholds(check, quantity->name);
    int q = quantity_find(quantity->name);
    const char *name = intern(quantity->name);

    if (q < 0 && !quantity->helper && name)
        plan->extras[plan->nextras++] =
            (struct plan_extra){name, index, lack_of(quantity, SCOPE_CPU, failed)};
    if (q >= 0) {
        plan->indexes[q] = index;
        plan->lacks[q] = lack_of(quantity, quantities[q].scope, failed);
        plan->withheld |= failed >= 0 ? BIT(q) : 0;
        if (amount_has_value(&plan->lacks[q]) && quantities[q].scope == SCOPE_CPU)
            plan->core_quantities |= BIT(q);
        if (amount_has_value(&plan->lacks[q]) && quantities[q].scope == SCOPE_SOCKET)
            plan->socket_quantities |= BIT(q);
    }
    if (!quantity->reason && !quantity->shared && q != Q_CPU_TIME) {
        plan->counts = true;
        plan->writes_msrs |= strcmp(quantity->backend, "msr") == 0;
    }
}

static void map_quantities(struct plan *plan, const struct self_check *check)
{
    const struct counters_quantity *quantity;

    plan->core_quantities = plan->socket_quantities = plan->withheld = 0;
    plan->nextras = 0;
    for (int q = 0; q < NQUANTITIES; q++) {
        plan->indexes[q] = -1;
        plan->lacks[q] = amount_unavailable(quantities[q].scope == SCOPE_CPU
                                                ? "the step's group does not count it"
                                                : "the default group does not count it");
    }
    /* libcounters leaves a domain that the node lacks out of "energy". */
    if (counters_plan_find(plan->counters, "energy") >= 0)
        plan->lacks[Q_ENERGY_DRAM] = amount_not_applicable("the node has no meter for its memory");
    for (int i = 0; (quantity = counters_plan_quantity(plan->counters, (size_t)i)); i++)
        map_quantity(plan, check, quantity, i);
    for (int activity = 0; activity < NACTIVITIES; activity++)
        plan->activities[activity] = find_countable(plan, check, activity_names[activity]);
    plan->remote_bytes = find_countable(plan, check, "core_remote_read_bytes");
    plan->has_meters = plan->socket_quantities & (BIT(Q_ENERGY_PACKAGE) | BIT(Q_MEM_BYTES));
}

/* So that reports can show the group on a host that lacks its file. */
static json_t *define_group(const struct plan *plan)
{
    const struct counters_metric *metric;
    json_t *json = json_object();

    for (size_t i = 0; i < plan->nextras; i++) {
        const struct counters_quantity *quantity =
            counters_plan_quantity(plan->counters, (size_t)plan->extras[i].index);

        json_object_set_new(
            json, quantity->name,
            json_pack("{s:s*, s:s*}", "unit", quantity->unit, "help",
                      quantity->description ? intern(quantity->description) : NULL));
    }
    for (size_t i = 0; (metric = counters_plan_metric(plan->counters, i)); i++)
        json_object_set_new(
            json, metric->name,
            json_pack("{s:s*, s:s}", "unit", metric->unit, "formula", metric->formula));
    return json;
}

static struct plan *plan_create(struct plans *plans, const char *groups, struct error *error)
{
    struct plan *plan = calloc(1, sizeof(*plan));
    unsigned flags = COUNTERS_PLAN_SHARING;
    struct counters_error why = {"out of memory"};

    if (plans->is_enabled && !plans->first)
        flags |= COUNTERS_PLAN_KEEP_READY;
    if (!plan || !(plan->counters = counters_plan_open(plans->node, groups, flags, &why))) {
        free(plan);
        fail(error, "cannot count the group %s: %s", groups, why.text);
        return NULL;
    }
    snprintf(plan->groups, sizeof(plan->groups), "%s", groups);
    map_quantities(plan, &plans->check);
    if (strcmp(groups, "default") != 0)
        plan->definitions = define_group(plan);
    plans->count++;
    return plan;
}

static void plan_destroy(struct plan *plan)
{
    counters_plan_close(plan->counters);
    json_decref(plan->definitions);
    free(plan);
}

struct plans *plans_create(const struct config *config, struct error *error)
{
    struct counters_options options = {.site_dir = config->counters_site_dir,
                                       .backends = config->counters_backends,
                                       .msr_writes = config->counters_msr_writes};
    struct counters_error why = {"out of memory"};
    struct plans *plans = calloc(1, sizeof(*plans));
    const char *problem;

    if (!plans || !(plans->node = counters_node_open(&options, &why))) {
        free(plans);
        fail(error, "%s", why.text);
        return NULL;
    }
    for (; (problem = counters_node_problem(plans->node, plans->problems)); plans->problems++)
        log_line("%s", problem);
    plans->is_enabled = config->agent_enabled;
    if (!(plans->first = plan_create(plans, "default", error))) {
        plans_destroy(plans);
        return NULL;
    }
    return plans;
}

void plans_destroy(struct plans *plans)
{
    if (!plans)
        return;
    for (struct plan *plan = plans->first, *next; plan; plan = next) {
        next = plan->next;
        plan_destroy(plan);
    }
    counters_node_close(plans->node);
    free(plans);
}

size_t plans_problems(const struct plans *plans)
{
    return plans->problems;
}

const struct counters_node *plans_node(const struct plans *plans)
{
    return plans->node;
}

const struct counters_hardware *plans_hardware(const struct plans *plans)
{
    return counters_node_hardware(plans->node);
}

void plans_withhold(struct plans *plans, const struct self_check *check)
{
    plans->check = *check;
    for (struct plan *plan = plans->first; plan; plan = plan->next)
        map_quantities(plan, check);
}

const struct plan *plans_default(const struct plans *plans)
{
    return plans->first;
}

const struct plan *plans_get(struct plans *plans, const char *groups)
{
    struct error error = {"too many different groups are in use"};
    struct plan **link = &plans->first;

    while (*link && strcmp((*link)->groups, groups) != 0)
        link = &(*link)->next;
    if (!*link && (plans->count == MAX_PLANS || !(*link = plan_create(plans, groups, &error)))) {
        log_line("counting the default group in place of %s: %s", groups, error.text);
        return plans->first;
    }
    return *link;
}

void plans_make_room(struct plans *plans, plan_test *is_used, void *arg)
{
    if (plans->count < MAX_PLANS)
        return;
    for (struct plan **link = &plans->first->next, *plan; (plan = *link);) {
        if (is_used(plan, arg)) {
            link = &plan->next;
            continue;
        }
        *link = plan->next;
        plan_destroy(plan);
        plans->count--;
    }
}

const char *plans_find_group(const char *name, void *plans)
{
    const struct counters_group *group =
        counters_node_find_group(((struct plans *)plans)->node, name);

    return group ? group->name : NULL;
}
