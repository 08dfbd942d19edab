/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/gpu/models.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/inifile.h"
#include "common/intern.h"

#define MAX_NUMBER 1e6

extern const char *const shipped_gpus[][2];

static const struct {
    const char *name;
    size_t offset;
} numbers[] = {
#define NUMBER(name)                                                                               \
    {                                                                                              \
#name, offsetof(struct gpu_model, name)                                                    \
    }
    NUMBER(cores_per_sm), NUMBER(fp64), NUMBER(fp32),       NUMBER(dfma),         NUMBER(hmma),
    NUMBER(hmma_clock),   NUMBER(dies), NUMBER(idle_watts), NUMBER(includes_cpu),
#undef NUMBER
};

struct candidate {
    const char *const *keys;
    size_t rank; /* of the earliest key that it matches */
    struct gpu_model model;
};

static void match(struct candidate *candidate, const char *patterns)
{
    char text[INTERN_SIZE], *rest;

    snprintf(text, sizeof text, "%s", patterns);
    for (char *pattern = strtok_r(text, ",", &rest); pattern;
         pattern = strtok_r(NULL, ",", &rest)) {
        pattern += strspn(pattern, " \t");
        for (char *end = pattern + strlen(pattern); end > pattern && strchr(" \t", end[-1]);)
            *--end = '\0';
        for (size_t i = 0; i < candidate->rank && candidate->keys[i]; i++)
            if (fnmatch(pattern, candidate->keys[i], FNM_CASEFOLD) == 0)
                candidate->rank = i;
    }
}

static int take_number(struct gpu_model *model, const char *key, const char *value,
                       struct error *error)
{
    char *end;
    double number = strtod(value, &end);

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (strcasecmp(key, numbers[i].name) != 0)
            continue;
        if (*end || end == value || !(number >= 0 && number <= MAX_NUMBER))
            return fail(error, "%s takes a number from 0 to %.0f", key, MAX_NUMBER);
        *(double *)((char *)model + numbers[i].offset) = number;
        return 0;
    }
    return fail(error, "there is no key %s; doc/gpus.md lists them", key);
}

static int take_key(void *arg, const char *section, const char *key, const char *value,
                    struct error *error)
{
    struct candidate *candidate = arg;

    if (strcasecmp(section, "gpu") != 0)
        return fail(error, "a GPU's file has one section, [gpu]");
    if (!key)
        return 0;
    if (strcasecmp(key, "match") == 0)
        match(candidate, value);
    else if (strcasecmp(key, "title") == 0)
        candidate->model.title = intern(value);
    else if (strcasecmp(key, "evidence") == 0)
        candidate->model.evidence = intern(value);
    else
        return take_number(&candidate->model, key, value, error);
    return 0;
}

static int consider(struct candidate *best, FILE *file, const char *name, struct error *error)
{
    struct candidate candidate = {
        best->keys, SIZE_MAX, {intern(name), "the site's file", .dies = 1, .hmma_clock = 1}};

    if (!file)
        return fail(error, "cannot read %s: %s", name, strerror(errno));
    int rc = inifile_read(file, name, take_key, &candidate, error);

    fclose(file);
    if (rc == 0 && candidate.rank < best->rank)
        *best = candidate;
    return rc;
}

int gpu_model_find(const char *site_dir, const char *const keys[], struct gpu_model *model,
                   struct error *error)
{
    struct candidate best = {keys, SIZE_MAX, {.dies = 1}};
    struct error later;
    char pattern[PATH_MAX];
    glob_t found = {0};
    int rc = 0;

    snprintf(pattern, sizeof pattern, "%s/gpus/*.ini", site_dir);
    if (site_dir[0] && glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            rc |= consider(&best, fopen(found.gl_pathv[i], "re"), found.gl_pathv[i],
                           rc ? &later : error);
    }
    globfree(&found);
    for (size_t i = 0; shipped_gpus[i][0]; i++) {
        const char *text = shipped_gpus[i][1];

        rc |= consider(&best, fmemopen((char *)text, strlen(text), "r"), shipped_gpus[i][0],
                       rc ? &later : error);
    }
    *model = best.model;
    return rc;
}
