/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/rules.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/config_value.h"
#include "common/inifile.h"

#define BLANKS " \t"

extern const char *const shipped_rules[][2];

const char *rules_shipped(void)
{
    return shipped_rules[0][1];
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

/* Copy length bytes without the blanks around them. */
static char *copy_trimmed(char name[NAME_SIZE], const char *text, size_t length)
{
    for (; length > 0 && isblank((unsigned char)*text); length--)
        text++;
    while (length > 0 && isblank((unsigned char)text[length - 1]))
        length--;
    snprintf(name, NAME_SIZE, "%.*s", (int)length, text);
    return name;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static const struct metric *find_metric(struct metrics *metrics, const char *name,
                                        struct error *error)
{
    const struct metric *metric = metrics_get(metrics, name);
    if (!metric && metrics_load_groups(metrics, error) == 0 &&
        !(metric = metrics_get(metrics, name))) {
        struct nearest nearest = metrics_nearest(metrics, name);
        fail(error, "unknown figure '%s'%s", name,
             nearest.is_near ? HINT(&nearest, "; the nearest is '", "'")
                             : "; 'jobmeter acct -e' lists them");
    }
    if (!metric || !metric_is_verdict(metric->kind >= METRIC_QUALITY ? metric->inputs[0] : metric))
        return metric;
    fail(error, "a rule cannot rest on the verdict; 'unless' names other rules");
    return NULL;
}

const char *rules_next_placeholder(const char *text, const char **after, char name[NAME_SIZE])
{
    const char *brace = strchr(text, '{');
    if (!brace)
        return NULL;
    const char *end = strchrnul(brace, '}');
    copy_trimmed(name, brace + 1, *end ? (size_t)(end - brace - 1) : 0);
    *after = *end ? end + 1 : end;
    return brace;
}

/* Each of these three takes its part from the start of *text, and the blanks after it. */
static enum relation take_relation(const char **text)
{
    static const struct {
        const char *sign;
        enum relation relation;
    } signs[] = {{"<=", IS_AT_MOST}, {">=", IS_AT_LEAST}, {"==", IS_EQUAL}, {"<", IS_BELOW},
                 {">", IS_ABOVE},    {"=", IS_EQUAL},     {"", IS_KNOWN}};
    size_t i = 0;
    while (strncmp(*text, signs[i].sign, strlen(signs[i].sign)) != 0)
        i++;
    *text = skip_blanks(*text + strlen(signs[i].sign));
    return signs[i].relation;
}

static bool is_word(const char *text, const char *word)
{
    return word_length(text) == strlen(word) && strncasecmp(text, word, strlen(word)) == 0;
}

/* With the units of jobmeter.conf. */
static int take_time(const char *number, const char **unit, double *seconds, struct error *error)
{
    char text[NAME_SIZE];
    const char *end = *unit + word_length(*unit);
    *unit = skip_blanks(end);
    return config_value_set(seconds, VALUE_SECONDS,
                            copy_trimmed(text, number, (size_t)(end - number)), NULL, error);
}

static int take_limit(const char **text, struct condition *condition, struct error *error)
{
    static const char suffixes[] = "%kmgt";
    static const double factors[] = {0.01, 1e3, 1e6, 1e9, 1e12};
    const struct metric *info = condition->metric;
    const char *number = *text;
    char *end;

    condition->limit = strtod(*text, &end);
    if (end == *text || !isfinite(condition->limit))
        return fail(error, "compare %s with a number, such as 0.5, 50%% or 2G", info->name);
    *text = skip_blanks(end);
    if (strcmp(info->unit, "s") == 0 && word_length(*text) > 0 && !is_word(*text, "and") &&
        !is_word(*text, "or"))
        return take_time(number, text, &condition->limit, error);
    const char *suffix = **text ? strchr(suffixes, tolower((unsigned char)**text)) : NULL;
    if (suffix && word_length(*text) <= 1) {
        /* A group's metric may be in percent already. */
        condition->limit *=
            *suffix == *info->unit && *suffix == '%' ? 1 : factors[suffix - suffixes];
        *text = skip_blanks(*text + 1);
    } else if (info->form == FORM_SHARE && condition->limit > 1) {
        return fail(error, "%s is a share: write %g%%", info->name, condition->limit);
    }
    return 0;
}

static int take_condition(struct metrics *metrics, const char **text, struct condition *condition,
                          struct error *error)
{
    char name[NAME_SIZE];
    bool is_negated = is_word(*text, "no");
    if (is_negated)
        *text = skip_blanks(*text + 2);
    size_t length = word_length(*text);
    if (length == 0)
        return fail(error, "expected a condition such as 'busy_share < 50%%' at '%s'", *text);
    while ((*text)[length] == '.' && word_length(*text + length + 1) > 0) /* GROUP.name */
        length += 1 + word_length(*text + length + 1);
    if (!(condition->metric = find_metric(metrics, copy_trimmed(name, *text, length), error)))
        return -1;
    *text = skip_blanks(*text + length);
    condition->relation = is_negated ? IS_MISSING : take_relation(text);
    if (condition->relation <= IS_MISSING)
        return 0;
    if (condition->metric->form == FORM_NAME)
        return fail(error, "%s is a name, and cannot be compared with a number", name);
    return take_limit(text, condition, error);
}

int rule_case_read(struct rule_case *when, struct metrics *metrics, const char *text,
                   struct error *error)
{
    while (when->nconditions < RULE_MAX_CONDITIONS) {
        if (take_condition(metrics, &text, &when->conditions[when->nconditions++], error) < 0)
            return -1;
        if (!*text)
            return 0;
        if (is_word(text, "or") || *text == '|')
            return fail(error, "expected 'and' at '%s'; for 'or', add another 'when' line", text);
        if (!is_word(text, "and"))
            return fail(error,
                        "expected 'and' at '%s'; a condition compares by <, <=, =, >= or > with a "
                        "number that may end in %%, k, M, G or T",
                        text);
        text = skip_blanks(text + 3);
    }
    return fail(error, "a 'when' line has at most %d conditions", RULE_MAX_CONDITIONS);
}

static int add_case(struct metrics *metrics, struct rule *rule, const char *text,
                    struct error *error)
{
    if (rule->ncases == RULE_MAX_CASES)
        return fail(error, "a rule has at most %d 'when' lines", RULE_MAX_CASES);
    return rule_case_read(&rule->cases[rule->ncases++], metrics, text, error);
}

static int add_unless(struct rules *rules, const char *list, struct error *error)
{
    size_t self = rules->count - 1;
    while (*(list += strspn(list, "," BLANKS))) {
        char name[NAME_SIZE];
        uint64_t found = 0;
        copy_trimmed(name, list, strcspn(list, ","));
        list += strcspn(list, ",");
        for (size_t i = 0; i < self; i++)
            found |= strcasecmp(rules->items[i].name, name) == 0 ? UINT64_C(1) << i : 0;
        if (!found)
            return fail(error, "'unless' names [%s], but no such rule stands above this one", name);
        rules->items[self].unless |= found;
    }
    return 0;
}

static int add_text(struct metrics *metrics, char text[RULE_TEXT_SIZE], const char *line,
                    struct error *error)
{
    char name[NAME_SIZE];
    for (const char *brace, *rest = line; (brace = rules_next_placeholder(rest, &rest, name));) {
        if (rest[-1] != '}')
            return fail(error, "'%s' lacks its closing '}'", brace);
        if (!find_metric(metrics, name, error))
            return -1;
    }
    size_t used = strlen(text);
    if (used + 1 + strlen(line) >= RULE_TEXT_SIZE)
        return fail(error, "the text is longer than %d bytes; shorten it", RULE_TEXT_SIZE - 2);
    stpcpy(stpcpy(text + used, used ? " " : ""), line);
    return 0;
}

static int add_rule(struct rules *rules, const char *name, struct error *error)
{
    if (rules->count == RULES_MAX)
        return fail(error, "a file has at most %d rules", RULES_MAX);
    if (!*name || strlen(name) >= NAME_SIZE)
        return fail(error, "a verdict's name has 1 to %d bytes", NAME_SIZE - 1);
    stpcpy(rules->items[rules->count++].name, name);
    return 0;
}

static int take_line(void *arg, const char *section, const char *key, const char *value,
                     struct error *error)
{
    struct rules *rules = arg;
    if (!key)
        return add_rule(rules, section, error);
    if (rules->count == 0)
        return fail(error, "start each rule with its verdict in brackets, such as [idle cores]");

    struct rule *rule = &rules->items[rules->count - 1];
    if (strcasecmp(key, "when") == 0)
        return add_case(rules->metrics, rule, value, error);
    if (strcasecmp(key, "unless") == 0)
        return add_unless(rules, value, error);
    if (strcasecmp(key, "evidence") == 0)
        return add_text(rules->metrics, rule->evidence, value, error);
    if (strcasecmp(key, "advice") == 0)
        return add_text(rules->metrics, rule->advice, value, error);
    return fail(error, "unknown key '%s'; a rule has when, unless, evidence and advice", key);
}

static int check_rules(const struct rules *rules, const char *name, struct error *error)
{
    if (rules->count == 0)
        return fail(error, "%s holds no rule; 'jobmeter show --print-rules' gives a start", name);
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule->ncases == 0 || !*rule->evidence)
            return fail(error, "%s: the rule [%s] needs a line '%s = ...'", name, rule->name,
                        rule->ncases == 0 ? "when" : "evidence");
    }
    return 0;
}

struct rules *rules_read(FILE *file, const char *name, struct metrics *metrics, struct error *error)
{
    struct rules *rules = calloc(1, sizeof(*rules));
    if (!rules) {
        fail(error, "out of memory");
        return NULL;
    }
    rules->metrics = metrics;
    if (inifile_read(file, name, take_line, rules, error) == 0 &&
        check_rules(rules, name, error) == 0)
        return rules;
    free(rules);
    return NULL;
}

struct rules *rules_load(const char *path, struct metrics *metrics, struct error *error)
{
    bool own = path && *path;
    const char *name = own ? path : shipped_rules[0][0];
    FILE *file =
        own ? fopen(path, "re") : fmemopen((char *)rules_shipped(), strlen(rules_shipped()), "r");
    if (!file) {
        fail(error, "cannot read the rules %s: %s; 'jobmeter show --print-rules' gives a start",
             name, strerror(errno));
        return NULL;
    }
    struct rules *rules = rules_read(file, name, metrics, error);
    fclose(file);
    return rules;
}

static void add_needs_of_text(struct metrics *metrics, const char *text, struct needs *needs)
{
    for (char name[NAME_SIZE]; rules_next_placeholder(text, &text, name);)
        needs_add(needs, &metrics_get(metrics, name)->needs);
}

void rules_add_needs(const struct rules *rules, struct needs *needs)
{
    for (size_t i = 0; rules && i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        for (const struct rule_case *when = rule->cases; when < rule->cases + rule->ncases; when++)
            for (size_t k = 0; k < when->nconditions; k++)
                needs_add(needs, &when->conditions[k].metric->needs);
        add_needs_of_text(rules->metrics, rule->evidence, needs);
        add_needs_of_text(rules->metrics, rule->advice, needs);
    }
}
