/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/config_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A configuration may lie where anyone can make a folder beside it, as in /tmp. */
static bool is_trusted(const struct stat *folder, const char *beside)
{
    struct stat file;

    return folder->st_uid == 0 || (stat(beside, &file) == 0 && file.st_uid == folder->st_uid);
}

static int is_conf_file(const struct dirent *entry)
{
    return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

/* Whatever the locale, so that every program reads the same. */
static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int config_folder_each(const char *beside, config_file_visit *visit, void *arg, struct error *error)
{
    char folder[PATH_MAX], file[PATH_MAX + NAME_MAX + 1];
    struct dirent **entries;
    struct stat status;
    int count, rc = 0;

    snprintf(folder, sizeof folder, "%.*sconf.d", (int)(basename(beside) - beside), beside);
    if (stat(folder, &status) < 0)
        return 0;
    if (!is_trusted(&status, beside)) {
        fail(error, "%s is ignored: it must belong to root, or to the owner of %s", folder, beside);
        return CONFIG_FOLDER_IGNORED;
    }
    if ((count = scandir(folder, &entries, is_conf_file, by_bytes)) < 0)
        return fail(error, "cannot read the configuration in %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        snprintf(file, sizeof file, "%s/%s", folder, entries[i]->d_name);
        rc = rc < 0 ? rc : visit(arg, file, error);
        free(entries[i]);
    }
    free(entries);
    return rc;
}
