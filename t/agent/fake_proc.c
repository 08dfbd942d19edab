/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/agent/fake_proc.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "t/input_files.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_open(const char *path, int flags, ...), __wrap_open(const char *path, int flags, ...);
__typeof__(fopen) __real_fopen, __wrap_fopen;
__typeof__(opendir) __real_opendir, __wrap_opendir;

static const char *moved(char to[PATH_MAX], const char *path)
{
    snprintf(to, PATH_MAX, "%s%s", strncmp(path, "/proc", 5) == 0 ? input_folder() : "", path);
    return to;
}

/* What the tests create is only for their own user. */
int __wrap_open(const char *path, int flags, ...)
{
    char to[PATH_MAX];

    return __real_open(moved(to, path), flags, 0600);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    char to[PATH_MAX];

    return __real_fopen(moved(to, path), mode);
}

DIR *__wrap_opendir(const char *path)
{
    char to[PATH_MAX];

    return __real_opendir(moved(to, path));
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void keep(const struct scanned_family *families, size_t count, double at, void *fake)
{
    ((struct fake_scan *)fake)->found = families[0];
}

void fake_scan_open(struct fake_scan *fake)
{
    if (!(fake->base = event_base_new()) ||
        !(fake->scan = process_scan_create(fake->base, keep, fake)))
        abort();
}

void fake_scan_close(struct fake_scan *fake)
{
    process_scan_destroy(fake->scan);
    event_base_free(fake->base);
}

const struct scanned_family *fake_scan(struct fake_scan *fake, const char *cgroup)
{
    struct scanned_family *wanted = calloc(1, sizeof *wanted);

    if (!wanted)
        abort();
    family_init(&wanted->family, FAKE_STEPD, 0);
    snprintf(wanted->cgroup, sizeof wanted->cgroup, "%s", cgroup);
    wanted->seconds = 10;
    wanted->wants_memory = true;
    if (process_scan_begin(fake->scan, wanted, 1) < 0)
        abort();
    while (process_scan_is_busy(fake->scan))
        process_scan_await(fake->scan, 60);
    return &fake->found;
}
