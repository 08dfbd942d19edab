/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/verdict.h"

#include <string.h>
#include <strings.h>

/* In this order, "and" is the least and "or" the greatest. */
enum truth {
    IS_FALSE,
    IS_UNKNOWN,
    IS_TRUE
};

struct answer {
    enum truth truth;
    const struct metric *lacking; /* when unknown */
};

static struct answer both(struct answer a, struct answer b)
{
    return b.truth < a.truth ? b : a;
}

static struct answer either(struct answer a, struct answer b)
{
    return b.truth > a.truth ? b : a;
}

static bool holds(enum relation relation, double value, double limit)
{
    if (value < limit)
        return relation == IS_BELOW || relation == IS_AT_MOST;
    if (value > limit)
        return relation == IS_ABOVE || relation == IS_AT_LEAST;
    return relation != IS_BELOW && relation != IS_ABOVE;
}

/* A group's own counts are split together with the cycles. */
static bool is_guess(const struct amount *amount, const struct metric *metric,
                     const struct figures *figures)
{
    bit_set sources = metric->needs.quantities;

    if (metric_is_of_a_group(metric))
        sources |= BIT(Q_CYCLES);
    return amount->quality == QUALITY_ESTIMATED && sources & guessed_quantities(figures->of);
}

static struct answer check_condition(const struct condition *condition,
                                     const struct figures *figures)
{
    struct amount amount = figures_read(figures, condition->metric, NULL);
    bool is_evidence = amount_is_whole(&amount) && !is_guess(&amount, condition->metric, figures);
    enum truth truth = IS_FALSE;

    if (!is_evidence && condition->relation != IS_MISSING)
        truth = amount.does_not_apply ? IS_FALSE : IS_UNKNOWN;
    else if (condition->relation == IS_MISSING)
        truth = is_evidence ? IS_FALSE : IS_TRUE;
    else if (condition->relation == IS_KNOWN ||
             holds(condition->relation, amount.value, condition->limit))
        truth = IS_TRUE;
    return (struct answer){truth, condition->metric};
}

/* What a rule quotes must be there as well. */
static struct answer check_text(const char *text, const struct figures *figures)
{
    struct answer answer = {.truth = IS_TRUE};
    for (char name[NAME_SIZE]; rules_next_placeholder(text, &text, name);) {
        struct condition is_known = {metrics_get(figures->metrics, name), IS_KNOWN, 0};
        answer = both(answer, check_condition(&is_known, figures));
    }
    return answer;
}

static struct answer check_case(const struct rule_case *when, const struct figures *figures)
{
    struct answer all = {.truth = IS_TRUE};
    for (size_t i = 0; i < when->nconditions; i++)
        all = both(all, check_condition(&when->conditions[i], figures));
    return all;
}

bool verdict_case_holds(const struct rule_case *when, const struct figures *figures)
{
    return check_case(when, figures).truth == IS_TRUE;
}

static struct answer check_rule(const struct rule *rule, const struct figures *figures)
{
    struct answer any = {.truth = IS_FALSE};
    for (const struct rule_case *when = rule->cases; when < rule->cases + rule->ncases; when++)
        any = either(any, check_case(when, figures));
    if (any.truth == IS_FALSE)
        return any;
    return both(any, both(check_text(rule->evidence, figures), check_text(rule->advice, figures)));
}

static bool is_listed(const struct rule *const *list, size_t count, const struct rule *rule)
{
    while (count > 0 && strcasecmp(list[count - 1]->name, rule->name) != 0)
        count--;
    return count > 0;
}

static void add_once(const struct rule **list, size_t *count, const struct rule *rule)
{
    if (!is_listed(list, *count, rule))
        list[(*count)++] = rule;
}

void verdict_judge(struct verdict *verdict, const struct rules *rules,
                   const struct figures *figures)
{
    uint64_t held = 0;
    verdict->figures = *figures;
    verdict->nfindings = verdict->nunchecked = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        struct answer answer = check_rule(rule, figures);
        if (answer.truth == IS_FALSE || (held & rule->unless))
            continue;
        if (answer.truth == IS_TRUE) {
            held |= UINT64_C(1) << i;
            add_once(verdict->findings, &verdict->nfindings, rule);
            continue;
        }
        if (verdict->nunchecked == 0)
            verdict->lacking = answer.lacking;
        add_once(verdict->unchecked, &verdict->nunchecked, rule);
    }
    /* Another rule of the same name may have given the verdict. */
    size_t kept = 0;
    for (size_t i = 0; i < verdict->nunchecked; i++)
        if (!is_listed(verdict->findings, verdict->nfindings, verdict->unchecked[i]))
            verdict->unchecked[kept++] = verdict->unchecked[i];
    verdict->nunchecked = kept;
}

char *verdict_expand(char out[VERDICT_TEXT_SIZE], const char *text, const struct figures *figures,
                     unsigned *seen)
{
    char name[NAME_SIZE];
    struct cell cell;
    out[0] = '\0';
    for (const char *brace, *after; (brace = rules_next_placeholder(text, &after, name));
         text = after) {
        figures_format(figures, metrics_get(figures->metrics, name), &cell, seen);
        format_append(out, VERDICT_TEXT_SIZE, "%.*s%s", (int)(brace - text), text, cell.text);
    }
    return format_append(out, VERDICT_TEXT_SIZE, "%s", text);
}

char *verdict_why_none(char out[VERDICT_TEXT_SIZE], const struct verdict *verdict)
{
    const struct amount *cpu_time = &verdict->figures.of[Q_CPU_TIME];
    out[0] = '\0';
    if (verdict->nunchecked == 0)
        return format_append(out, VERDICT_TEXT_SIZE, "Nothing stands out.");
    format_append(out, VERDICT_TEXT_SIZE, "%sNot checked:",
                  amount_is_whole(cpu_time) ? "Nothing stands out in what was counted. " : "");
    for (size_t i = 0; i < verdict->nunchecked; i++)
        format_append(out, VERDICT_TEXT_SIZE, " %s%c", verdict->unchecked[i]->name,
                      i + 1 < verdict->nunchecked ? ',' : '.');
    struct amount lacking = figures_read(&verdict->figures, verdict->lacking, NULL);
    return format_append(out, VERDICT_TEXT_SIZE, " The evidence%s is %s: %s.",
                         verdict->nunchecked > 1 ? " for the first" : "",
                         quality_name(lacking.quality),
                         amount_is_whole(&lacking) ? GUESS_REASON : lacking.reason);
}

struct amount verdict_as_figure(const struct figures *figures, const char **name)
{
    struct error error;
    const struct rules *rules = metrics_rules(figures->metrics, &error);
    struct verdict verdict;

    if (!rules)
        return amount_unavailable(error.text);
    verdict_judge(&verdict, rules, figures);
    if (verdict.nfindings > 0) {
        *name = verdict.findings[0]->name;
        return amount_of(0, QUALITY_MEASURED);
    }
    return verdict.nunchecked > 0 ? amount_unavailable("no rule held, and some lacked evidence")
                                  : amount_not_applicable("nothing stands out");
}
