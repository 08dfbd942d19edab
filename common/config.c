/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/config.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/config_folder.h"
#include "common/config_value.h"
#include "common/grow.h"
#include "common/hostlist.h"
#include "common/inifile.h"

#define SYSTEM_FILE SYSCONFDIR "/jobmeter/jobmeter.conf"
#define MAX_PARTITIONS 256
#define LEAST_OUTBOX_BYTES 65536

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
    unsigned files[NKEYS]; /* the number of the file that gave each */
};

struct loader {
    const char *node;
    struct layer plain, this_node, other_nodes;
    struct layer *partitions;
    size_t npartitions;
    struct config_note *notes;
    size_t nnotes;

    const char *path; /* that is being read */
    unsigned nfiles;
    int line;
    struct layer *current[MAX_PARTITIONS]; /* a section may be that of several partitions */
    size_t ncurrent;
    const char *sections; /* whose keys the current section takes */
};

static int add_note(struct loader *loader, int kind, const char *text, struct error *error)
{
    struct config_note *notes = grow(loader->notes, loader->nnotes, sizeof *notes), *note;
    char place[PATH_MAX + 16] = "";

    if (!notes)
        return fail(error, "out of memory");
    if (loader->path)
        snprintf(place, sizeof place, "%s:%d", loader->path, loader->line);
    loader->notes = notes;
    note = &notes[loader->nnotes++];
    *note = (struct config_note){kind, strdup(place), strdup(text)};
    return note->place && note->text ? 0 : fail(error, "out of memory");
}

static void notes_free(struct config_note *notes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(notes[i].place);
        free(notes[i].text);
    }
    free(notes);
}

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

struct partition_walk {
    struct loader *loader;
    struct error *error;
};

static int enter_partition(const char *name, void *arg)
{
    struct partition_walk *walk = arg;
    struct loader *loader = walk->loader;
    struct layer *layers = loader->partitions;
    size_t i = 0;

    while (i < loader->npartitions && strcmp(layers[i].partition, name) != 0)
        i++;
    if (i == MAX_PARTITIONS || loader->ncurrent == MAX_PARTITIONS)
        return fail(walk->error, "at most %d partitions can have settings", MAX_PARTITIONS);
    if (i == loader->npartitions) {
        layers[i] = (struct layer){.partition = strdup(name)};
        if (!layers[i].partition)
            return fail(walk->error, "out of memory");
        loader->npartitions++;
    }
    loader->current[loader->ncurrent++] = &layers[i];
    return 0;
}

static int enter_partitions(struct loader *loader, const char *names, struct error *error)
{
    if (hostlist_each(names, NULL, NULL) < 0)
        return fail(error, "\"%s\" is not a list of partitions, such as debug,short", names);
    if (!loader->partitions &&
        !(loader->partitions = reallocarray(NULL, MAX_PARTITIONS, sizeof *loader->partitions)))
        return fail(error, "out of memory");
    loader->sections = "jobs";
    if (hostlist_each(names, enter_partition, &(struct partition_walk){loader, error}) < 0)
        return -1;
    return add_note(loader, NOTE_PARTITIONS, names, error);
}

static int enter_section(struct loader *loader, const char *section, struct error *error)
{
    const char *names;

    loader->ncurrent = 0;
    if (strpbrk(section, "\"'"))
        return fail(error, "write [%s] without quotes", section);
    if ((names = after_word(section, "partition")))
        return enter_partitions(loader, names, error);
    if ((names = after_word(section, "node"))) {
        if (hostlist_each(names, NULL, NULL) < 0)
            return fail(error, "\"%s\" is not a host list, such as n[01-16],gpu1", names);
        loader->current[loader->ncurrent++] =
            hostlist_has(names, loader->node) ? &loader->this_node : &loader->other_nodes;
        loader->sections = "jobs counters agent";
        return add_note(loader, NOTE_NODES, names, error);
    }
    for (size_t k = 0; k < NKEYS; k++) {
        if (strcasecmp(keys[k].section, section) == 0) {
            loader->current[loader->ncurrent++] = &loader->plain;
            loader->sections = keys[k].section;
            return 0;
        }
    }
    return fail(error,
                "unknown section [%s]; there are [cluster], [jobs], [counters], [agent], "
                "[server], [portal], [reports], [partition NAMES] and [node NAMES]",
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

#define IS_KEY(key, member) ((key)->offset == offsetof(struct config, member))

/* Why a number that reads well can serve no purpose, or NULL. */
static const char *absurdity(const struct key *key, double number)
{
    if (IS_KEY(key, agent_outbox_size) && number < LEAST_OUTBOX_BYTES)
        return "it is less than 64K; a size without a unit is in bytes, so write one, as in 64M";
    if (IS_KEY(key, reports_pue) && number > 0 && number < 1)
        return "a room takes at least its computers' energy; write 1 or more, as in 1.2";
    return NULL;
}

static int set_in_layer(struct loader *loader, struct layer *layer, size_t k, const char *value,
                        struct error *error)
{
    char **slot = &layer->values[k];
    bool for_nodes = layer == &loader->this_node || layer == &loader->other_nodes;

    if (*slot && !for_nodes && layer->files[k] == loader->nfiles && strcmp(*slot, value) != 0)
        return fail(error, "%s is already set to \"%s\"; remove one of them", keys[k].name, *slot);
    free(*slot);
    layer->files[k] = loader->nfiles;
    return (*slot = strdup(value)) ? 0 : fail(error, "out of memory");
}

static int take_value(struct loader *loader, size_t k, const char *value, struct error *error)
{
    union {
        double number;
        char *text;
        bool truth;
    } trial = {0};
    struct error note;
    const char *why;

    if (config_value_set(&trial, keys[k].type, value, loader->node, error) < 0)
        return fail(error, "%s: %s", keys[k].name, error->text);
    why = absurdity(&keys[k], trial.number);
    config_value_free(&trial, keys[k].type);
    if (why) {
        fail(&note, "%s = %s is ignored: %s", keys[k].name, value, why);
        return add_note(loader, NOTE_IGNORED, note.text, error);
    }
    if (IS_KEY(&keys[k], agent_sample_interval) && trial.number > MAX_SAMPLE_SECONDS) {
        fail(&note,
             "%s = %s is taken for %d seconds, as energy meters could wrap unseen; write that or "
             "less",
             keys[k].name, value, MAX_SAMPLE_SECONDS);
        if (add_note(loader, NOTE_IGNORED, note.text, error) < 0)
            return -1;
    }
    for (size_t i = 0; i < loader->ncurrent; i++)
        if (set_in_layer(loader, loader->current[i], k, value, error) < 0)
            return -1;
    return 0;
}

static int take_line(void *arg, const char *section, const char *name, const char *value,
                     struct error *error)
{
    struct loader *loader = arg;

    if (!name)
        return enter_section(loader, section, error);
    for (size_t k = 0; k < NKEYS && loader->sections; k++)
        if (strcasecmp(keys[k].name, name) == 0 && strstr(loader->sections, keys[k].section))
            return take_value(loader, k, value, error);
    return refuse_key(loader, name, error);
}

static int read_file(void *arg, const char *path, struct error *error)
{
    struct loader *loader = arg;
    FILE *file = fopen(path, "re");
    int rc;

    if (!file)
        return fail(error, "cannot read the configuration %s: %s", path, strerror(errno));
    loader->path = path;
    loader->nfiles++;
    loader->sections = NULL;
    rc = inifile_read_counting(file, path, take_line, loader, &loader->line, error);
    loader->path = NULL;
    fclose(file);
    return rc;
}

/* Sets *path to the system's file if that was read. */
static int read_files(struct loader *loader, const char **path, struct error *error)
{
    struct error why;

    if (!*path && (access(SYSTEM_FILE, F_OK) == 0 || errno != ENOENT))
        *path = SYSTEM_FILE;
    if (*path && read_file(loader, *path, error) < 0)
        return -1;
    int rc = config_folder_each(*path ? *path : SYSTEM_FILE, read_file, loader, &why);

    if (rc == CONFIG_FOLDER_IGNORED)
        return add_note(loader, NOTE_IGNORED, why.text, error);
    return rc < 0 ? fail(error, "%s", why.text) : 0;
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
    if (read_files(&loader, &path, error) == 0 && !(config = build_all(&loader, path)))
        fail(error, "out of memory");
    if (config) {
        config->notes = loader.notes;
        config->nnotes = loader.nnotes;
    } else {
        notes_free(loader.notes, loader.nnotes);
    }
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
    notes_free(config->notes, config->nnotes);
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

bool config_is_default(const char *key, const char *value)
{
    for (size_t k = 0; k < NKEYS; k++)
        if (strcmp(keys[k].name, key) == 0 && strcmp(keys[k].initial, value) == 0)
            return true;
    return false;
}
