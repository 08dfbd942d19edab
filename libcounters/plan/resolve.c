/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/plan/resolve.h"

#include <math.h>
#include <string.h>

#include "libcounters/backends/native.h"
#include "libcounters/backends/pmu.h"
#include "libcounters/files/arch.h"
#include "libcounters/files/formula.h"

#define MAX_DEPTH 4
#define MAX_FORMULAS 256 /* that one quantity may lead to, alternatives included */

static const struct refusal not_here = {
    .reason = "this CPU cannot count it as the node is configured",
    .absent = true,
};

struct resolver {
    struct context *context;
    size_t rank;
    int depth;
    int formulas;
    struct sum *sum;
    const struct refusal *refusal;
};

static bool refuse(struct resolver *resolver, const struct refusal *refusal)
{
    resolver->refusal = refusal_prefer(resolver->refusal, refusal);
    return false;
}

static bool refuse_entry(struct resolver *resolver, const struct entry *entry, const char *cause)
{
    struct counters_error error;
    entry_fail(entry, &error, "%s", cause);
    struct context *context = resolver->context;
    return refuse(resolver, refusal_create(context, (struct refusal){
                                                        .reason = arena_printf(&context->arena,
                                                                               "%s", error.text),
                                                        .fix = "correct that line",
                                                        .telling = true,
                                                    }));
}

static bool add_term(struct sum *sum, struct event *event, double weight)
{
    size_t i = 0;
    while (i < sum->nterms && sum->terms[i].event != event)
        i++;
    if (i == MAX_TERMS)
        return false;
    if (i == sum->nterms)
        sum->terms[sum->nterms++] = (struct term){.event = event};
    sum->terms[i].weight += weight;
    return true;
}

static bool add_in_mode(struct resolver *resolver, const struct entry *entry, struct pmu *pmu,
                        struct spec *spec, enum mode mode, double weight)
{
    const struct refusal *refusal = NULL;
    spec->traits.mode = mode;
    struct event *event = pmu_event(pmu, spec, resolver->rank, &refusal);
    if (!event)
        return refuse(resolver, refusal);
    return add_term(resolver->sum, event, weight) ||
           refuse_entry(resolver, entry, "a quantity may have at most 64 events");
}

/* Where some general counters cannot count user mode alone, any event may get one of those. */
static bool add_user_mode(struct resolver *resolver, const struct entry *entry, struct pmu *pmu,
                          struct spec *spec, double weight)
{
    int fixed = spec->traits.fixed;
    if (!pmu->subtracts_kernel || (fixed >= 0 && !pmu_watchdog_has(pmu, fixed)))
        return add_in_mode(resolver, entry, pmu, spec, MODE_USER, weight);
    return add_in_mode(resolver, entry, pmu, spec, MODE_BOTH, weight) &&
           (spec->traits.user || add_in_mode(resolver, entry, pmu, spec, MODE_KERNEL, -weight));
}

static bool add_event(struct resolver *resolver, const struct entry *entry, double weight)
{
    struct context *context = resolver->context;
    struct counters_error error;
    struct spec spec = {.nvariants = 1};
    for (size_t variant = 0; variant < spec.nvariants; variant++) {
        if (spec_parse(&spec, entry->value, variant, &error) < 0)
            return refuse_entry(resolver, entry, error.text);
        bool native = strcasecmp(spec.pmu, "libpfm") == 0;
        struct pmu *pmu = pmu_named(context, native ? "core" : spec.pmu);
        if (!pmu)
            return refuse(resolver, &refusal_no_memory);
        const struct refusal *refusal = NULL;
        if (native && pmu_attach(pmu, resolver->rank) &&
            (refusal = native_translate(context, &spec)))
            return refuse(resolver, refusal);
        if (!add_user_mode(resolver, entry, pmu, &spec, weight))
            return false;
    }
    return true;
}

/* Where a formula's names are looked up: in its own group, if it has one, and in the arch. */
static struct layers scope_of(const struct context *context, const struct entry *formula)
{
    const struct layers *arch = &context->node->arch;
    return datafile_find(formula->file, "group", "quantities") ? layers_over(formula->file, arch)
                                                               : *arch;
}

static bool add_formula(struct resolver *resolver, const struct entry *entry, double weight);

static bool add_name(struct resolver *resolver, const struct entry *user, const char *name,
                     double weight)
{
    struct layers scope = scope_of(resolver->context, user);
    const struct entry *entry = layers_find(&scope, "events", name);
    if (entry)
        return add_event(resolver, entry, weight);
    if (!(entry = arch_definition(&scope, name))) {
        const char *reason = arena_printf(&resolver->context->arena, "this CPU has no %s", name);
        return refuse(resolver, refusal_create(resolver->context,
                                               (struct refusal){.reason = reason, .absent = true}));
    }
    if (resolver->depth == MAX_DEPTH)
        return refuse_entry(resolver, user, "quantities are defined by each other, or too deep");
    struct sum before = *resolver->sum;
    for (; entry; entry = entry_repeat(entry)) {
        if (add_formula(resolver, entry, weight))
            return true;
        *resolver->sum = before;
    }
    return false;
}

static bool add_formula(struct resolver *resolver, const struct entry *entry, double weight)
{
    if (strcmp(entry->section, "missing") == 0)
        return refuse(resolver, refusal_create(resolver->context, (struct refusal){
                                                                      .reason = entry->value,
                                                                      .absent = true,
                                                                  }));
    if (++resolver->formulas > MAX_FORMULAS)
        return resolver->refusal ? false : refuse_entry(resolver, entry, "too many alternatives");
    struct counters_error error;
    struct formula *formula = formula_parse(entry->value, &error);
    if (!formula)
        return refuse_entry(resolver, entry, error.text);
    double constants[FORMULA_MAX_NAMES];
    double weights[FORMULA_MAX_NAMES];
    size_t nnames = 0;
    for (; formula_name(formula, nnames); nnames++)
        constants[nnames] = node_constant(resolver->context->node, formula_name(formula, nnames));
    bool good = formula_weights(formula, constants, weights) ||
                refuse_entry(resolver, entry, "the formula is not a weighted sum on this node");
    resolver->depth++;
    for (size_t i = 0; good && i < nnames; i++)
        if (weights[i] != 0)
            good = add_name(resolver, entry, formula_name(formula, i), weight * weights[i]);
    resolver->depth--;
    formula_destroy(formula);
    return good;
}

bool resolve_formula(struct context *context, const struct entry *formula, size_t rank,
                     struct sum *sum, const struct refusal **refusal)
{
    struct resolver resolver = {.context = context, .rank = rank, .sum = sum};
    sum->nterms = 0;
    bool good = add_formula(&resolver, formula, 1);
    if (good && sum->nterms == 0)
        good = refuse(&resolver, &not_here);
    for (size_t i = 1; good && i < sum->nterms; i++)
        if ((sum->terms[i].event->pmu->scope == SCOPE_CPU) !=
            (sum->terms[0].event->pmu->scope == SCOPE_CPU))
            good = refuse_entry(&resolver, formula, "a core's events and a socket's do not add up");
    *refusal = resolver.refusal;
    return good;
}

/* Follow the first name of each formula down to an event. */
static bool leads_to_domain(struct context *context, struct layers scope, const char *name,
                            int depth)
{
    const struct entry *entry = layers_find(&scope, "events", name);
    struct spec spec;
    if (entry && depth > 0) {
        if (spec_parse(&spec, entry->value, 0, NULL) < 0 || strcasecmp(spec.pmu, "libpfm") == 0)
            return false;
        const struct pmu *pmu = pmu_named(context, spec.pmu);
        return pmu && pmu->scope != SCOPE_CPU;
    }
    const char *declared = layers_text(&scope, "quantity", name, "shared");
    if (declared)
        return strcasecmp(declared, "yes") == 0;
    entry = arch_definition(&scope, name);
    struct formula *formula = entry && depth < MAX_DEPTH ? formula_parse(entry->value, NULL) : NULL;
    size_t i = 0;
    while (formula && formula_name(formula, i) &&
           !isnan(node_constant(NULL, formula_name(formula, i))))
        i++;
    bool shared =
        formula && formula_name(formula, i) &&
        leads_to_domain(context, scope_of(context, entry), formula_name(formula, i), depth + 1);
    formula_destroy(formula);
    return shared;
}

bool resolve_is_shared(struct context *context, const char *quantity)
{
    return leads_to_domain(context, context->layers, quantity, 0);
}
