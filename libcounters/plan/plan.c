/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the names that a caller asks for to a plan's quantities. */
#include "libcounters/plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libcounters/files/arch.h"
#include "libcounters/files/formula.h"

#define MAX_GROUPS 10
#define POLL_INTERVAL_S 0.2
#define NAME_SEPARATORS ", \t"

/* A domain's meters are among the helpers because on A64FX they take the cores' counters. */
#define HELPER_METERS "mem_read_bytes mem_write_bytes energy_package energy_dram"
#define HELPERS                                                                                    \
    "cycles instructions core_dram_read_bytes core_remote_read_bytes core_dram_write_bytes"

enum need {
    REQUIRED = 0,
    OPTIONAL = 1,
    HELPER = 2,
    NOW_AND_THEN = 4,
};

static int add_quantity(struct counters_plan *plan, const char *name, unsigned need,
                        struct counters_error *error);

static void describe(struct counters_plan *plan, struct quantity *quantity)
{
    const struct layers *layers = &plan->context.layers;
    const char *name = quantity->info.name;
    const char *unit = layers_text(layers, "quantity", name, "unit");
    const char *description = layers_text(layers, "quantity", name, "description");
    const char *moves = layers_text(layers, "quantity", name, "moves");
    const char *limit = layers_text(layers, "limits", NULL, name);
    quantity->info.unit = unit ? unit : "";
    quantity->info.description = description ? description : name;
    quantity->info.shared = resolve_is_shared(&plan->context, name);
    if (moves)
        quantity->moves = strcasecmp(moves, "always") == 0 ? MOVES_ALWAYS : MOVES_ONCE;
    if (limit)
        quantity->limit = formula_bind(limit, limit_names, COUNT_OF(limit_names), NULL);
}

/* A total takes in those of its parts that the node has. */
static int add_parts(struct counters_plan *plan, struct quantity *total, const char *list,
                     unsigned need, struct counters_error *error)
{
    const char *source = NULL;
    for (char name[WORD_SIZE]; total->nparts < MAX_PARTS && next_word(&list, ", \t", name);) {
        int index = add_quantity(plan, name, need, error);
        if (index < 0)
            return -1;
        const struct quantity *part = &plan->quantities[index];
        if (total->nparts == 0) {
            total->info.backend = part->info.backend;
            total->info.reason = part->info.reason;
            total->info.fix = part->info.fix;
        } else if (part->info.absent) {
            continue;
        }
        total->parts[total->nparts++] = (size_t)index;
        source = source ? arena_printf(&plan->context.arena, "%s + %s", source, part->info.name)
                        : part->info.name;
    }
    total->info.source = total->info.backend ? source : NULL;
    return 0;
}

static int unknown_name(const struct counters_plan *plan, const char *name,
                        struct counters_error *error)
{
    const struct counters_node *node = plan->context.node;
    const char *absence = counters_node_group_absence(node, name);
    if (absence)
        return failure(error, "%s", absence);
    char groups[300] = "";
    size_t length = 0;
    for (size_t i = 0; i < node->ngroups && length < sizeof(groups); i++)
        length += (size_t)snprintf(groups + length, sizeof(groups) - length, "%s%s", i ? ", " : "",
                                   node->groups[i].name);
    return failure(error, "no group or quantity \"%s\": the groups are %s", name, groups);
}

/* Returns the quantity's index. */
static int add_quantity(struct counters_plan *plan, const char *name, unsigned need,
                        struct counters_error *error)
{
    const char *known = arch_quantity(&plan->context.layers, name);
    if (!known)
        return unknown_name(plan, name, error);
    for (size_t i = 0; i < plan->nquantities; i++) {
        if (strcasecmp(plan->quantities[i].info.name, known) == 0) {
            plan->quantities[i].info.helper &= (need & HELPER) != 0;
            return (int)i;
        }
    }
    if (plan->nquantities == COUNTERS_MAX_QUANTITIES)
        return failure(error, "at most %d quantities can be counted at once: ask for fewer",
                       COUNTERS_MAX_QUANTITIES);
    int index = (int)plan->nquantities++;
    struct quantity *quantity = &plan->quantities[index];
    quantity->info = (struct counters_quantity){
        .name = known, .optional = need & OPTIONAL, .helper = need & HELPER};
    quantity->may_take_turns = need & NOW_AND_THEN;
    describe(plan, quantity);

    const char *parts = layers_text(&plan->context.layers, "quantity", known, "sum");
    if (parts)
        return add_parts(plan, quantity, parts, need, error) < 0 ? -1 : index;
    if (strcmp(known, "cpu_time") == 0) {
        plan->cpu_time = index;
        quantity->info.backend = "kernel";
        quantity->info.source = "the scheduler's clock";
    } else {
        plan_choose(plan, quantity);
    }
    return index;
}

/* "a|b" asks for b as well only if a cannot be counted. */
static int add_word(struct counters_plan *plan, const char *word, unsigned need,
                    struct counters_error *error)
{
    for (char name[WORD_SIZE]; next_word(&word, "|", name);) {
        int index = add_quantity(plan, name, need, error);
        if (index < 0)
            return -1;
        if (plan->quantities[index].info.backend)
            break;
    }
    return 0;
}

static int add_list(struct counters_plan *plan, const char *list, unsigned need,
                    struct counters_error *error)
{
    for (char word[WORD_SIZE]; next_word(&list, NAME_SEPARATORS, word);)
        if (add_word(plan, word, need, error) < 0)
            return -1;
    return 0;
}

static int add_group_key(struct counters_plan *plan, const struct datafile *group, const char *key,
                         unsigned need, struct counters_error *error)
{
    for (const struct entry *entry = datafile_find(group, "group", key); entry;
         entry = entry_repeat(entry))
        if (add_list(plan, entry->value, need, error) < 0)
            return -1;
    return 0;
}

static int add_helpers(struct counters_plan *plan, struct counters_error *error)
{
    const struct counters_hardware *hardware = &plan->context.node->hardware;
    bool one_socket = hardware->ndomains < 2;
    if (add_list(plan, HELPER_METERS, HELPER, error) < 0)
        return -1;
    const char *list = HELPERS;
    for (char name[WORD_SIZE]; next_word(&list, " ", name);) {
        bool remote = strstr(name, "remote");
        if (!(one_socket && remote) &&
            add_quantity(plan, name, HELPER | OPTIONAL | (remote ? NOW_AND_THEN : 0), error) < 0)
            return -1;
    }
    return 0;
}

/* Events are a group's own, but a plan has one quantity and one PMU of each name. */
static int check_clashes(const struct layers *others, const struct datafile *group,
                         struct counters_error *error)
{
    for (const struct entry *entry = group->entries; entry; entry = entry->next) {
        const struct entry *other = layers_find(others, entry->section, entry->key);
        const char *pmu = entry_section_name(entry, "pmu");
        if (other && other->file != group &&
            (pmu ? strcasecmp(other->value, entry->value) != 0
                 : strcmp(entry->section, "quantities") == 0))
            return entry_fail(entry, error,
                              "the group %s also defines %s: rename one, or count them apart",
                              other->file->name, pmu ? pmu : entry->key);
    }
    return 0;
}

/* The groups' own quantities and PMUs lie over the arch's. Returns how many groups there are. */
static int layer_groups(struct counters_plan *plan, const char *names, struct counters_error *error)
{
    const struct counters_node *node = plan->context.node;
    struct layers *layers = &plan->context.layers;
    for (char name[WORD_SIZE]; next_word(&names, NAME_SEPARATORS, name);) {
        const struct datafile *group = datafile_named(node->catalog.groups, name);
        if (!group)
            continue;
        if (layers->count == MAX_GROUPS)
            return failure(error, "at most %d groups can be counted at once", MAX_GROUPS);
        if (!(group = datafile_whole(&plan->context.arena, group, error)) ||
            check_clashes(layers, group, error) < 0)
            return -1;
        layers->files[layers->count++] = group;
    }
    int ngroups = (int)layers->count;
    for (size_t i = 0; i < node->arch.count; i++)
        layers->files[layers->count++] = node->arch.files[i];
    return ngroups;
}

static int build(struct counters_plan *plan, const char *names, unsigned flags,
                 struct counters_error *error)
{
    int ngroups = layer_groups(plan, names, error);
    if (ngroups < 0)
        return -1;
    const struct datafile *const *groups = plan->context.layers.files;
    size_t seen = 0;
    for (char word[WORD_SIZE]; next_word(&names, NAME_SEPARATORS, word);) {
        bool group = datafile_named(plan->context.node->catalog.groups, word);
        if ((group ? add_group_key(plan, groups[seen++], "quantities", REQUIRED, error)
                   : add_word(plan, word, REQUIRED, error)) < 0)
            return -1;
    }
    if (plan->nquantities == 0)
        return unknown_name(plan, "", error);
    if ((flags & COUNTERS_PLAN_SHARING) && add_helpers(plan, error) < 0)
        return -1;
    for (int i = 0; i < ngroups; i++)
        if (add_group_key(plan, groups[i], "optional", OPTIONAL, error) < 0)
            return -1;
    for (int i = 0; i < ngroups; i++)
        plan_add_metrics(plan, groups[i]);
    plan_make_batches(plan);
    return plan->context.arena.failed ? failure(error, NO_MEMORY) : 0;
}

struct counters_plan *counters_plan_open(const struct counters_node *node, const char *names,
                                         unsigned flags, struct counters_error *error)
{
    struct counters_plan *plan = calloc(1, sizeof(*plan));
    if (!plan) {
        failure(error, NO_MEMORY);
        return NULL;
    }
    plan->context.node = node;
    plan->context.tasks = flags & COUNTERS_PLAN_TASKS;
    plan->context.sharing = flags & COUNTERS_PLAN_SHARING;
    plan->keeps_ready = flags & COUNTERS_PLAN_KEEP_READY;
    plan->cpu_time = -1;
    if (build(plan, names ? names : "default", flags, error) < 0) {
        counters_plan_close(plan);
        return NULL;
    }
    return plan;
}

void counters_plan_close(struct counters_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->nquantities; i++)
        formula_destroy(plan->quantities[i].limit);
    for (size_t i = 0; i < plan->nmetrics; i++)
        formula_destroy(plan->metrics[i].formula);
    slot_close(&plan->idle_slot);
    arena_free(&plan->context.arena);
    free(plan);
}

size_t counters_plan_size(const struct counters_plan *plan)
{
    return plan->nquantities;
}

const struct counters_quantity *counters_plan_quantity(const struct counters_plan *plan,
                                                       size_t index)
{
    return index < plan->nquantities ? &plan->quantities[index].info : NULL;
}

double counters_plan_poll_interval(const struct counters_plan *plan)
{
    for (size_t i = 0; i < plan->nevents; i++)
        if (plan->events[i]->sampled)
            return POLL_INTERVAL_S;
    return 0;
}

bool plan_counts_domains(const struct counters_plan *plan)
{
    for (size_t i = 0; i < plan->nquantities; i++)
        if (plan->quantities[i].info.shared && plan->quantities[i].nterms > 0)
            return true;
    return false;
}

static int find_exactly(const struct counters_plan *plan, const char *name)
{
    for (size_t i = 0; name && i < plan->nquantities; i++)
        if (strcasecmp(plan->quantities[i].info.name, name) == 0)
            return (int)i;
    return -1;
}

int counters_plan_find(const struct counters_plan *plan, const char *name)
{
    if (strncasecmp(name, "PAPI_", strlen("PAPI_")) == 0)
        name = arch_quantity(&plan->context.layers, name);
    return find_exactly(plan, name);
}
