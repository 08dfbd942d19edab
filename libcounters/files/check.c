/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/files/check.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "libcounters/files/arch.h"
#include "libcounters/files/formula.h"
#include "libcounters/files/metric_table.h"
#include "libcounters/files/spec.h"
#include "libcounters/node.h"

typedef int checker(const struct layers *layers, const struct entry *entry,
                    struct counters_error *error);

static int check_number(const struct layers *layers, const struct entry *entry,
                        struct counters_error *error)
{
    (void)layers;
    const char *end;
    double value = parse_real(entry->value, &end);
    if (end == entry->value || *end || !(value >= 0 && value < 1e15))
        return failure(error, "%s must be a number, and not negative", entry->key);
    return 0;
}

static int check_count(const struct layers *layers, const struct entry *entry,
                       struct counters_error *error)
{
    (void)layers;
    uint64_t value;
    if (!parse_integer(entry->value, &value) || value > 64)
        return failure(error, "%s must be a whole number up to 64", entry->key);
    return 0;
}

static int check_match(const struct layers *layers, const struct entry *entry,
                       struct counters_error *error)
{
    (void)layers;
    const char *text = entry->value;
    char word[WORD_SIZE];
    bool good = next_word(&text, " \t", word);
    for (int n = 0; good && next_word(&text, " \t", word); n++) {
        const char *ranges = word;
        for (uint64_t first, last; next_range(&ranges, &first, &last);)
            continue;
        good = n < 3 && *ranges == '\0' && ranges[-1] != ',';
    }
    return good ? 0 : failure(error, "write match as in \"GenuineIntel 6 0x55,0x6a 0-4\"");
}

static int check_quantity_list(const struct layers *layers, const struct entry *entry,
                               struct counters_error *error)
{
    const char *list = entry->value;
    for (char name[WORD_SIZE]; next_word(&list, ",| \t", name);)
        if (!arch_quantity(layers, name))
            return failure(error, "no quantity \"%s\": define it under [quantities]", name);
    return 0;
}

static int check_event(const struct layers *layers, const struct entry *entry,
                       struct counters_error *error)
{
    (void)layers;
    struct spec spec;
    return spec_parse(&spec, entry->value, 0, error);
}

static int check_sum(const struct layers *layers, const struct entry *entry,
                     struct counters_error *error)
{
    struct formula *formula = formula_parse(entry->value, error);
    if (!formula)
        return -1;
    double constants[FORMULA_MAX_NAMES];
    double weights[FORMULA_MAX_NAMES];
    int result = 0;
    const char *name;
    for (size_t i = 0; result == 0 && (name = formula_name(formula, i)); i++) {
        constants[i] = node_constant(NULL, name);
        if (!isnan(constants[i]) || layers_find(layers, "events", name))
            continue;
        if (strcasecmp(name, entry->key) == 0)
            result = failure(error, "%s is defined by itself", name);
        else if (!arch_quantity(layers, name))
            result = failure(error, "no event or quantity \"%s\": define it under [events]", name);
    }
    if (result == 0 && !formula_weights(formula, constants, weights))
        result = failure(error, "a quantity must be a weighted sum: put ratios under [metrics]");
    formula_destroy(formula);
    return result;
}

static int check_limit(const struct layers *layers, const struct entry *entry,
                       struct counters_error *error)
{
    if (!arch_quantity(layers, entry->key))
        return failure(error, "no quantity \"%s\" to limit", entry->key);
    struct formula *formula = formula_bind(entry->value, limit_names, COUNT_OF(limit_names), error);
    formula_destroy(formula);
    return formula ? 0 : -1;
}

static bool group_lists(const struct datafile *group, const char *quantity)
{
    for (const struct entry *entry = group->entries; entry; entry = entry->next) {
        if (strcmp(entry->section, "group") != 0 || !list_has("quantities optional", entry->key))
            continue;
        const char *list = entry->value;
        for (char name[WORD_SIZE]; next_word(&list, ",| \t", name);)
            if (strcasecmp(name, quantity) == 0)
                return true;
    }
    return false;
}

static int check_inputs(const struct datafile *group, const char *text,
                        struct counters_error *error)
{
    struct formula *formula = formula_parse(text, error);
    int result = formula ? 0 : -1;
    const char *name;
    for (size_t i = 0; result == 0 && (name = formula_name(formula, i)); i++)
        if (strcasecmp(name, "time") != 0 && isnan(node_constant(NULL, name)) &&
            !group_lists(group, name))
            result =
                failure(error, "\"%s\" is not among the group's quantities: list it there", name);
    formula_destroy(formula);
    return result;
}

static int check_metric(const struct layers *layers, const struct entry *entry,
                        struct counters_error *error)
{
    (void)layers;
    char text[METRIC_SIZE];
    spec_split_metric(entry->value, text);
    return check_inputs(entry->file, text, error);
}

static int check_metric_list(const struct layers *layers, const struct entry *entry,
                             struct counters_error *error)
{
    (void)layers;
    const char *list = entry->value;
    char line[METRIC_ROW_SIZE];
    struct metric_row row;
    for (char name[WORD_SIZE]; next_word(&list, ", \t", name);) {
        if (!metric_table_find(name, &row, line) || !*row.formula)
            return failure(error, "no shipped formula \"%s\": define it under [metrics]", name);
        if (check_inputs(entry->file, row.formula, error) < 0)
            return -1;
    }
    return 0;
}

enum {
    ARCH = 1,
    GROUP = 2,
    REPEATS = 4,
};

/* A section that ends in a space takes a name. Without keys, a rule takes any name as its key. */
static const struct rule {
    const char *section;
    const char *keys;
    unsigned flags;
    checker *check;
    const char *choices;
} rules[] = {
    {"cpu", "title extends needs evidence", ARCH, NULL, NULL},
    {"cpu", "match", ARCH | REPEATS, check_match, NULL},
    {"cpu", "domain", ARCH, NULL, "socket, die, CMG"},
    {"cpu", "clock_hz dp_flops_per_cycle mem_bytes_per_s vector_bits", ARCH, check_number, NULL},
    {"pmu ", "sysfs fix powercap hwmon_energy hwmon_power", ARCH | GROUP, NULL, NULL},
    {"pmu ", "scope", ARCH | GROUP, NULL, "cpu, domain, one_core, every_core"},
    {"pmu ", "registers", ARCH, NULL,
     "intel_core, amd_core, amd_core_v2, amd_df, amd_df_v2, amd_umc, energy, plain"},
    {"pmu ", "counters counters_without_smt user_counters filters", ARCH | GROUP, check_count,
     NULL},
    {"pmu ", "mirrored_on", ARCH, NULL, NULL},
    {"pmu ", "one_per_domain one_per_package saturates", ARCH | GROUP, NULL, "yes, no"},
    {"pmu ", "watchdog_fixed", ARCH | GROUP, NULL, "0, 1, 2, 3, none"},
    {"pmu ", "tsx_counter", ARCH, NULL, "0, 1, 2, 3, none"},
    {"quantity ", "unit description papi witness", ARCH | GROUP, NULL, NULL},
    {"quantity ", "shared", ARCH | GROUP, NULL, "yes, no"},
    {"quantity ", "moves", ARCH | GROUP, NULL, "always, once"},
    {"quantity ", "sum", ARCH, check_quantity_list, NULL},
    {"quantity ", "uncounted", ARCH, check_sum, NULL},
    {"quantity ", "uncounted_reason", ARCH, NULL, NULL},
    {"events", NULL, ARCH | GROUP, check_event, NULL},
    {"quantities", NULL, ARCH | GROUP | REPEATS, check_sum, NULL},
    {"missing", NULL, ARCH, NULL, NULL},
    {"limits", NULL, ARCH | GROUP, check_limit, NULL},
    {"group", "description archs", GROUP, NULL, NULL},
    {"group", "quantities optional", GROUP | REPEATS, check_quantity_list, NULL},
    {"group", "metrics", GROUP | REPEATS, check_metric_list, NULL},
    {"metrics", NULL, GROUP, check_metric, NULL},
};

static bool in_section(const struct rule *rule, const struct entry *entry)
{
    size_t length = strlen(rule->section);
    return strncmp(rule->section, entry->section, length) == 0 &&
           (rule->section[length - 1] == ' ' || entry->section[length] == '\0');
}

static bool is_name(const char *text)
{
    if (!isalpha((unsigned char)*text) || strlen(text) > 40)
        return false;
    while (isalnum((unsigned char)*text) || *text == '_' || *text == '.')
        text++;
    return *text == '\0';
}

static int apply_rule(const struct rule *rule, const struct layers *layers,
                      const struct entry *entry, struct counters_error *error)
{
    const char *name = rule->keys ? strchr(entry->section, ' ') : NULL;
    name = name ? name + 1 : entry->key;
    if (!is_name(name))
        return failure(error, "\"%s\" is not a name: use up to 40 letters, digits, _ and .", name);
    if (!entry->value[0])
        return failure(error, "%s has no value", entry->key);
    if (!(rule->flags & REPEATS) && entry_repeat(entry))
        return failure(error, "%s is given again on line %d", entry->key,
                       entry_repeat(entry)->line);
    if (rule->choices && !list_has(rule->choices, entry->value))
        return failure(error, "%s must be one of %s", entry->key, rule->choices);
    return rule->check ? rule->check(layers, entry, error) : 0;
}

static int check_entry(const struct layers *layers, const struct entry *entry, unsigned kind,
                       struct counters_error *error)
{
    bool known_section = false;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (!(rule->flags & kind) || !in_section(rule, entry))
            continue;
        known_section = true;
        if (!rule->keys || list_has(rule->keys, entry->key))
            return apply_rule(rule, layers, entry, error);
    }
    if (known_section)
        return failure(error, "[%s] has no key \"%s\": see doc/cpus.md", entry->section,
                       entry->key);
    return failure(error, "%s file has no section [%s]: see doc/cpus.md",
                   kind == ARCH ? "an arch" : "a group", entry->section);
}

static int check_file(const struct layers *layers, unsigned kind, struct counters_error *error)
{
    const struct datafile *file = layers->files[0];
    struct counters_error cause;
    if (!file->entries)
        return failure(error, "%s: the file has no entries", file->path);
    for (const struct entry *entry = file->entries; entry; entry = entry->next)
        if (check_entry(layers, entry, kind, &cause) < 0)
            return entry_fail(entry, error, "%s", cause.text);
    return 0;
}

/* A file of a few lines under a shipped name was meant to amend that file, but replaces it. */
static int check_replacement(const struct layers *layers, struct arena *arena,
                             const struct datafile *archs, struct counters_error *error)
{
    static const char *const essentials[] = {"instructions", "cycles", "flops", "mem_bytes",
                                             "energy_package"};
    const struct datafile *file = layers->files[0];
    const struct datafile *shipped = arch_shipped(archs, file->name);
    struct layers replaced;
    if (!shipped || arch_layers(&replaced, arena, archs, shipped, NULL) < 0)
        return 0;
    const char *lost = NULL;
    if (datafile_find(replaced.files[0], "cpu", "match") && !datafile_find(file, "cpu", "match"))
        lost = "match";
    for (size_t i = 0; !lost && i < COUNT_OF(essentials); i++)
        if (arch_definition(&replaced, essentials[i]) && !arch_definition(layers, essentials[i]))
            lost = essentials[i];
    return lost
               ? failure(error,
                         "%s: it replaces the whole shipped file, but lacks %s: start from a copy, "
                         "or give it a name of its own and extends = %s",
                         file->path, lost, shipped->name)
               : 0;
}

int check_arch(const struct datafile *archs, const struct datafile *file,
               struct counters_error *error)
{
    struct arena arena = {0};
    struct layers layers;
    int result = arch_layers(&layers, &arena, archs, file, error);
    if (result == 0)
        result = check_file(&layers, ARCH, error);
    if (result == 0)
        result = check_replacement(&layers, &arena, archs, error);
    arena_free(&arena);
    return result;
}

int check_group(const struct layers *arch, const struct datafile *file,
                struct counters_error *error)
{
    struct layers layers = layers_over(file, arch);
    if (!is_name(file->name) || list_has("on off summary", file->name))
        return failure(error,
                       "%s: name a group with letters, digits and _, and not on, off or summary",
                       file->path);
    if (check_file(&layers, GROUP, error) < 0)
        return -1;
    if (!datafile_find(file, "group", "quantities"))
        return failure(error, "%s: [group] needs the key \"quantities\"", file->path);
    return 0;
}
