/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/config_value.h"
#include "common/hostlist.h"
#include "common/inifile.h"

#define SYSTEM_FILE SYSCONFDIR "/jobmeter/jobmeter.conf"
#define MAX_PARTITIONS 256

static const struct key {
    const char *section;
    const char *name;
    enum value_type type;
    const char *initial;
    size_t offset;
} keys[] = {
#define X(section, key, type, initial)                                                             \
    {#section, #key, VALUE_##type, initial, offsetof(struct config, section##_##key)},
    CONFIG_KEYS(X)
#undef X
};

#define NKEYS (sizeof keys / sizeof keys[0])

/* The values that one kind of section gave, by key. Later layers override earlier ones. */
struct layer {
    char *partition;
    char *values[NKEYS];
};

struct loader {
    const char *node;
    struct layer plain, this_node, other_nodes;
    struct layer *partitions;
    size_t npartitions;
    struct layer *current;
    const char *sections; /* whose keys the current section takes */
};

static void layer_free(struct layer *layer)
{
    free(layer->partition);
    for (size_t k = 0; k < NKEYS; k++)
        free(layer->values[k]);
}

/* What follows that word in a section's name, or NULL. */
static const char *after_word(const char *section, const char *word)
{
    size_t length = strcspn(section, " \t");

    if (length != strlen(word) || strncasecmp(section, word, length) != 0 || !section[length])
        return NULL;
    return section + length + strspn(section + length, " \t");
}

static int enter_partition(struct loader *loader, const char *name, struct error *error)
{
    struct layer *layers = loader->partitions;
    size_t i = 0;

    while (i < loader->npartitions && strcmp(layers[i].partition, name) != 0)
        i++;
    if (i == MAX_PARTITIONS || strpbrk(name, ", \t"))
        return fail(error, "give each partition its own section, %d at most", MAX_PARTITIONS);
    if (i == loader->npartitions) {
        if (!(layers = reallocarray(layers, i + 1, sizeof *layers)))
            return fail(error, "out of memory");
        loader->partitions = layers;
        layers[loader->npartitions++] = (struct layer){.partition = strdup(name)};
    }
    loader->current = &layers[i];
    loader->sections = "jobs";
    return layers[i].partition ? 0 : fail(error, "out of memory");
}

static int enter_section(struct loader *loader, const char *section, struct error *error)
{
    const char *names;

    if (strpbrk(section, "\"'"))
        return fail(error, "write [%s] without quotes", section);
    if ((names = after_word(section, "partition")))
        return enter_partition(loader, names, error);
    if ((names = after_word(section, "node"))) {
        if (hostlist_each(names, NULL, NULL) < 0)
            return fail(error, "\"%s\" is not a host list, such as n[01-16],gpu1", names);
        loader->current =
            hostlist_has(names, loader->node) ? &loader->this_node : &loader->other_nodes;
        loader->sections = "jobs counters agent";
        return 0;
    }
    for (size_t k = 0; k < NKEYS; k++) {
        if (strcasecmp(keys[k].section, section) == 0) {
            loader->current = &loader->plain;
            loader->sections = keys[k].section;
            return 0;
        }
    }
    return fail(error,
                "unknown section [%s]; there are [cluster], [jobs], [counters], [agent], "
                "[server], [portal], [reports], [partition NAME] and [node NAMES]",
                section);
}

static int refuse_key(const struct loader *loader, const char *name, struct error *error)
{
    const char *home = NULL;
    char known[400] = "";
    size_t used = 0;

    for (const struct key *key = keys; key < keys + NKEYS; key++) {
        if (strcasecmp(key->name, name) == 0)
            home = key->section;
        if (loader->sections && strstr(loader->sections, key->section) && used < sizeof known)
            used += (size_t)snprintf(known + used, sizeof known - used, " %s", key->name);
    }
    if (home)
        return fail(error, "%s belongs under [%s]%s%s", name, home,
                    used ? "; this section takes:" : "", known);
    return fail(error, "unknown key \"%s\"; %s%s", name,
                used ? "this section takes:" : "see jobmeter.conf(5)", known);
}

static int take_value(struct loader *loader, size_t k, const char *value, struct error *error)
{
    char **slot = &loader->current->values[k];
    bool for_nodes =
        loader->current == &loader->this_node || loader->current == &loader->other_nodes;
    union {
        char *text;
        bool truth;
        double number;
    } trial = {NULL};

    if (config_value_set(&trial, keys[k].type, value, loader->node, error) < 0)
        return fail(error, "%s: %s", keys[k].name, error->text);
    config_value_free(&trial, keys[k].type);
    if (*slot && !for_nodes && strcmp(*slot, value) != 0)
        return fail(error, "%s is already set to \"%s\"; remove one of them", keys[k].name, *slot);
    free(*slot);
    return (*slot = strdup(value)) ? 0 : fail(error, "out of memory");
}

static int take_line(void *arg, const char *section, const char *name, const char *value,
                     struct error *error)
{
    struct loader *loader = arg;

    if (!name)
        return enter_section(loader, section, error);
    for (size_t k = 0; k < NKEYS && loader->current; k++)
        if (strcasecmp(keys[k].name, name) == 0 && strstr(loader->sections, keys[k].section))
            return take_value(loader, k, value, error);
    return refuse_key(loader, name, error);
}

static int read_file(struct loader *loader, const char **path, struct error *error)
{
    FILE *file = fopen(*path ? *path : SYSTEM_FILE, "re");
    int rc;

    if (!file && !*path && errno == ENOENT)
        return 0;
    if (!*path)
        *path = SYSTEM_FILE;
    if (!file)
        return fail(error, "cannot read the configuration %s: %s", *path, strerror(errno));
    rc = inifile_read(file, *path, take_line, loader, error);
    fclose(file);
    return rc;
}

static struct config *build(const struct loader *loader, const struct layer *partition)
{
    const struct layer *layers[] = {&loader->plain, partition, &loader->this_node};
    struct config *config = calloc(1, sizeof *config);
    bool ok = config && (config->node = strdup(loader->node));

    for (size_t k = 0; k < NKEYS && ok; k++) {
        const char *text = keys[k].initial;

        for (size_t i = 0; i < sizeof layers / sizeof layers[0]; i++)
            if (layers[i] && layers[i]->values[k])
                text = layers[i]->values[k];
        ok = config_value_set((char *)config + keys[k].offset, keys[k].type, text, loader->node,
                              NULL) == 0;
    }
    if (ok)
        return config;
    config_destroy(config);
    return NULL;
}

static struct config *build_all(const struct loader *loader, const char *path)
{
    struct config *config = build(loader, NULL);
    bool ok = config && (!path || (config->path = strdup(path))) &&
              (config->partitions = calloc(loader->npartitions + 1, sizeof *config->partitions));

    for (size_t i = 0; i < loader->npartitions && ok; i++) {
        struct config_partition *partition = &config->partitions[config->npartitions++];

        ok = (partition->name = strdup(loader->partitions[i].partition)) &&
             (partition->config = build(loader, &loader->partitions[i]));
    }
    if (ok)
        return config;
    config_destroy(config);
    return NULL;
}

struct config *config_load(const char *path, const char *node, struct error *error)
{
    char host[256] = "localhost";
    struct loader loader = {.node = node ? node : host};
    struct config *config = NULL;

    if (!node && gethostname(host, sizeof host - 1) == 0)
        host[strcspn(host, ".")] = '\0';
    if (!path && (path = getenv("JOBMETER_CONF")) && !path[0])
        path = NULL;
    if (read_file(&loader, &path, error) == 0 && !(config = build_all(&loader, path)))
        fail(error, "out of memory");
    layer_free(&loader.plain);
    layer_free(&loader.this_node);
    layer_free(&loader.other_nodes);
    for (size_t i = 0; i < loader.npartitions; i++)
        layer_free(&loader.partitions[i]);
    free(loader.partitions);
    return config;
}

void config_destroy(struct config *config)
{
    int saved = errno;

    if (!config)
        return;
    for (size_t k = 0; k < NKEYS; k++)
        config_value_free((char *)config + keys[k].offset, keys[k].type);
    for (size_t i = 0; i < config->npartitions; i++) {
        free(config->partitions[i].name);
        config_destroy(config->partitions[i].config);
    }
    free(config->partitions);
    free(config->node);
    free(config->path);
    free(config);
    errno = saved;
}

const struct config *config_for_partition(const struct config *config, const char *partition)
{
    for (size_t i = 0; partition && i < config->npartitions; i++)
        if (strcmp(config->partitions[i].name, partition) == 0)
            return config->partitions[i].config;
    return config;
}
