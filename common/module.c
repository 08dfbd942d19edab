/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

static void *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s.so", folder, name);
    return dlopen(path, RTLD_NOW);
}

const void *module_load(const char *name, struct error *error)
{
    /* The first two are for an installation that was moved: from a program, and from a module. */
    static const char *const folders[] = {"$ORIGIN/../lib/jobmeter", "$ORIGIN/../jobmeter",
                                          PKGLIBDIR};
    void *module = NULL;
    const void *table = NULL;
    char symbol[64];

    snprintf(symbol, sizeof symbol, "jobmeter_%s", name);
    for (size_t i = 0; !module && i < sizeof folders / sizeof *folders; i++)
        module = open_in(folders[i], name);
    if (module)
        table = dlsym(module, symbol);
    if (!table)
        fail(error, "cannot load %s.so: %s; reinstall jobmeter", name, dlerror());
    return table;
}
