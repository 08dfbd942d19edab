/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/files/arch.h"

#include <stdio.h>
#include <string.h>

#include "libcounters/sysfs.h"

#define MAX_EXTENDS 12

/* The value of the first line "key : value". */
static bool cpuinfo_field(const char *cpuinfo, const char *key, char *value, size_t size)
{
    for (const char *line = cpuinfo; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        if (strncmp(line, key, strlen(key)) == 0) {
            const char *rest = line + strlen(key);
            rest += strspn(rest, " \t");
            if (*rest == ':') {
                rest += 1 + strspn(rest + 1, " \t");
                snprintf(value, size, "%.*s", (int)(line + length - rest), rest);
                return true;
            }
        }
        line += length;
    }
    return false;
}

void identity_parse(struct identity *identity, const char *cpuinfo)
{
    static const char *const x86[] = {"cpu family", "model", "stepping"};
    static const char *const arm[] = {"CPU implementer", "CPU part", "CPU variant"};
    char text[WORD_SIZE];
    *identity = (struct identity){.vendor = "unknown"};
    bool is_arm = cpuinfo_field(cpuinfo, arm[0], text, sizeof(text));
    if (is_arm)
        strcpy(identity->vendor, "arm");
    else
        cpuinfo_field(cpuinfo, "vendor_id", identity->vendor, sizeof(identity->vendor));
    for (size_t i = 0; i < COUNT_OF(identity->numbers); i++)
        if (cpuinfo_field(cpuinfo, is_arm ? arm[i] : x86[i], text, sizeof(text)))
            parse_integer(text, &identity->numbers[i]);
    cpuinfo_field(cpuinfo, "model name", identity->model, sizeof(identity->model));
    cpuinfo_field(cpuinfo, is_arm ? "CPU revision" : "microcode", identity->revision,
                  sizeof(identity->revision));
    /* On x86, BogoMIPS is twice the TSC's rate, while "cpu MHz" changes from moment to moment. */
    if (!is_arm && cpuinfo_field(cpuinfo, "bogomips", text, sizeof(text)))
        identity->tsc_hz = 1e6 * parse_real(text, NULL) / 2;
}

static bool line_matches(const char *match, const struct identity *identity)
{
    char word[WORD_SIZE];
    if (!next_word(&match, " \t", word) || strcasecmp(word, identity->vendor) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(identity->numbers) && next_word(&match, " \t", word); i++)
        if (!ranges_have(word, identity->numbers[i]))
            return false;
    return true;
}

/* 0 if the file does not match, 1 if it does, and 2 if it also needs something that is there. */
static int match_rank(struct arena *arena, const struct datafile *file,
                      const struct identity *identity, const char *const *pmus, const char *socs)
{
    if ((file->text && !strstr(file->text, identity->vendor)) ||
        !(file = datafile_glance(arena, file)))
        return 0;
    const struct entry *match = datafile_find(file, "cpu", "match");
    while (match && !line_matches(match->value, identity))
        match = entry_repeat(match);
    if (!match)
        return 0;
    const struct entry *needs = datafile_find(file, "cpu", "needs");
    if (!needs)
        return 1;
    const char *words = needs->value;
    for (char word[WORD_SIZE]; next_word(&words, " \t", word);) {
        if (list_has(socs, word))
            return 2;
        for (const char *const *pmu = pmus; *pmu; pmu++)
            if (name_matches(word, *pmu, NULL))
                return 2;
    }
    return 0;
}

const struct datafile *arch_shipped(const struct datafile *archs, const char *name)
{
    while (archs && !archs->text)
        archs = archs->next;
    return datafile_named(archs, name);
}

const struct datafile *arch_match(struct arena *arena, const struct datafile *archs,
                                  const struct identity *identity, const char *const *pmus,
                                  const char *socs)
{
    const struct datafile *best = NULL;
    int best_rank = 0;
    for (const struct datafile *place = archs; place; place = place->next) {
        if (!place->text && arch_shipped(archs, place->name))
            continue;
        const struct datafile *file = datafile_named(archs, place->name);
        int rank = match_rank(arena, file, identity, pmus, socs);
        if (rank > 0 && !place->text)
            rank += 2;
        if (rank > best_rank) {
            best = file;
            best_rank = rank;
        }
    }
    return best;
}

int arch_layers(struct layers *layers, struct arena *arena, const struct datafile *archs,
                const struct datafile *file, struct counters_error *error)
{
    layers->count = 0;
    for (;;) {
        if (!(file = datafile_whole(arena, file, error)))
            return -1;
        layers->files[layers->count++] = file;
        const struct entry *extends = datafile_find(file, "cpu", "extends");
        if (!extends)
            break;
        if (!(file = datafile_named(archs, extends->value)))
            return entry_fail(extends, error, "there is no arch \"%s\" to extend", extends->value);
        for (size_t i = 0; i < layers->count; i++)
            if (strcasecmp(layers->files[i]->name, file->name) == 0)
                return entry_fail(extends, error,
                                  "\"%s\" extends itself: give the file a name of its own, or "
                                  "extend another arch",
                                  file->name);
        if (layers->count == MAX_EXTENDS)
            return entry_fail(extends, error, "archs may extend at most %d deep", MAX_EXTENDS);
    }
    const struct datafile *base = datafile_named(archs, "base");
    if (!base || strcasecmp(file->name, "base") == 0)
        return 0;
    return (layers->files[layers->count++] = datafile_whole(arena, base, error)) ? 0 : -1;
}

const struct entry *arch_definition(const struct layers *layers, const char *quantity)
{
    const struct entry *entry = NULL;
    for (size_t i = 0; i < layers->count && !entry; i++)
        if (!(entry = datafile_find(layers->files[i], "quantities", quantity)))
            entry = datafile_find(layers->files[i], "missing", quantity);
    return entry;
}

const char *arch_entry_quantity(const struct entry *entry)
{
    if (strcmp(entry->section, "quantities") == 0 || strcmp(entry->section, "missing") == 0)
        return entry->key;
    return entry_section_name(entry, "quantity");
}

const char *arch_quantity(const struct layers *layers, const char *name)
{
    char section[2 * WORD_SIZE];
    snprintf(section, sizeof(section), "quantity %s", name);
    const struct entry *described = layers_find(layers, section, "description");
    if (described)
        return arch_entry_quantity(described);
    for (size_t i = layers->count; i-- > 0;) {
        for (const struct entry *entry = layers->files[i]->entries; entry; entry = entry->next) {
            const char *quantity = arch_entry_quantity(entry);
            if (quantity && (strcasecmp(quantity, name) == 0 ||
                             (strcasecmp(entry->key, "papi") == 0 && list_has(entry->value, name))))
                return quantity;
        }
    }
    return NULL;
}
