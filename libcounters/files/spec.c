/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/files/spec.h"

#include <stdio.h>
#include <string.h>

/* Take from a list of numbers the one that belongs to the variant. */
static int parse_numbers(struct spec *spec, const char *list, size_t variant, uint64_t *value,
                         struct counters_error *error)
{
    uint64_t numbers[MAX_VARIANTS];
    size_t count = 0;
    for (char word[WORD_SIZE]; next_word(&list, ",", word); count++) {
        if ((count + 1) * spec->nvariants > MAX_VARIANTS)
            return failure(error, "an event may stand for at most %d", MAX_VARIANTS);
        if (!parse_integer(word, &numbers[count]))
            return failure(error,
                           "\"%s\" is not a number: write 199 or 0xc7, and part fields by spaces",
                           word);
    }
    if (count == 0)
        return failure(error, "a field needs a number after its =");
    *value = numbers[variant / spec->nvariants % count];
    spec->nvariants *= count;
    return 0;
}

static int add_field(struct spec *spec, const char *name, uint64_t value,
                     struct counters_error *error)
{
    if (strcasecmp(name, "fixed") == 0) {
        if (value > 3)
            return failure(error, "fixed counters are numbered 0 to 3");
        spec->traits.fixed = (int)value;
    } else if (strcasecmp(name, "wrap") == 0) {
        spec->traits.wrap = value;
    } else if (strcasecmp(name, "watts") == 0) {
        spec->traits.watts = value;
    } else {
        size_t length = strlen(name);
        struct field *field = &spec->fields[spec->nfields];
        if (spec->nfields == MAX_FIELDS)
            return failure(error, "an event may have at most %d fields", MAX_FIELDS);
        if (length == 0 || length >= sizeof(field->name) || strchr(name, '/'))
            return failure(error, "\"%s\" is not the name of a field", name);
        for (size_t i = 0; i < length; i++)
            field->name[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] | 0x20 : name[i]);
        field->value = value;
        spec->nfields++;
    }
    return 0;
}

static int parse_word(struct spec *spec, char *word, size_t variant, struct counters_error *error)
{
    char *equals = strcasecmp(spec->pmu, "libpfm") == 0 ? NULL : strchr(word, '=');
    uint64_t value = 0;
    if (equals) {
        *equals = '\0';
        if (parse_numbers(spec, equals + 1, variant, &value, error) < 0)
            return -1;
        return add_field(spec, word, value, error);
    }
    if (strcasecmp(word, "pair") == 0)
        spec->traits.pair = true;
    else if (strcasecmp(word, "low") == 0)
        spec->traits.low = true;
    else if (strcasecmp(word, "user") == 0)
        spec->traits.user = true;
    else if (spec->alias[0] || strchr(word, '/'))
        return failure(error, "expected field=number, not \"%s\"", word);
    else
        snprintf(spec->alias, sizeof(spec->alias), "%s", word);
    return 0;
}

int spec_parse(struct spec *spec, const char *text, size_t variant, struct counters_error *error)
{
    *spec = (struct spec){.nvariants = 1, .traits.fixed = NO_FIXED_COUNTER};
    if (!next_word(&text, " \t", spec->pmu) || strpbrk(spec->pmu, "=/"))
        return failure(error, "write an event as in \"core event=0xc7 umask=0x03\"");
    for (char word[WORD_SIZE]; next_word(&text, " \t", word);)
        if (parse_word(spec, word, variant, error) < 0)
            return -1;
    return 0;
}

bool spec_field(const struct spec *spec, const char *name, uint64_t *value)
{
    for (size_t i = 0; i < spec->nfields; i++) {
        if (strcmp(spec->fields[i].name, name) == 0) {
            *value = spec->fields[i].value;
            return true;
        }
    }
    return false;
}

bool spec_place(uint64_t config[3], const char *format, uint64_t value)
{
    static const char *const targets[] = {"config:", "config1:", "config2:"};
    size_t target = 0;
    while (strncmp(format, targets[target], strlen(targets[target])) != 0)
        if (++target == COUNT_OF(targets))
            return false;
    format += strlen(targets[target]);
    for (uint64_t first, last; next_range(&format, &first, &last) && last < 64;) {
        for (uint64_t bit = first; bit <= last; bit++) {
            config[target] = (config[target] & ~(1ULL << bit)) | (value & 1) << bit;
            value >>= 1;
        }
    }
    return value == 0;
}

const char *spec_split_metric(const char *value, char text[METRIC_SIZE])
{
    snprintf(text, METRIC_SIZE, "%s", value);
    char *unit = strchr(text, '[');
    char *last = text + strlen(text) - 1;
    if (!unit || *last != ']')
        return "";
    *last = '\0';
    char *end = unit;
    while (end > text && end[-1] == ' ')
        end--;
    *end = '\0';
    return unit + 1;
}
