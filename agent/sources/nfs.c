/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes that the node's programs read and wrote on each NFS export. In mountstats a mount's
 * line "bytes:" begins with those read, written, read directly and written directly. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sources/node_files.h"
#include "agent/sources/traffic.h"
#include "common/file.h"
#include "common/grow.h"

/* Process 1's, since a service manager may hide /home from the agent. */
#define MOUNTS "/proc/1/mountinfo"
#define STATISTICS "/proc/1/mountstats"

static FILE *open_file(const char *name)
{
    char path[4096];

    snprintf(path, sizeof path, "%s%s", file_sysroot(), name);
    return fopen(path, "re");
}

struct mounts {
    struct mount {
        char number[16];
        char *point;
    } * all;
    size_t count;
};

/* Mounts of one superblock repeat its counts, under whatever source they were mounted from. They
 * have the same device number, which only mountinfo tells. */
static struct mounts read_mounts(void)
{
    FILE *file = open_file(MOUNTS);
    struct mounts mounts = {0};
    struct mount mount, *more;
    char *line = NULL;
    size_t size = 0;

    while (file && getline(&line, &size, file) > 0) {
        if (!strstr(line, " - nfs") ||
            sscanf(line, "%*s %*s %15s %*s %ms", mount.number, &mount.point) != 2)
            continue;
        if ((more = grow(mounts.all, mounts.count, sizeof *more)))
            (mounts.all = more)[mounts.count++] = mount;
        else
            free(mount.point);
    }
    free(line);
    if (file)
        fclose(file);
    return mounts;
}

static void release_mounts(struct mounts *mounts)
{
    for (size_t i = 0; i < mounts->count; i++)
        free(mounts->all[i].point);
    free(mounts->all);
}

/* Of the last mount on that point, or NULL. */
static const char *device_number(const struct mounts *mounts, const char *point)
{
    for (size_t i = mounts->count; i-- > 0;)
        if (strcmp(mounts->all[i].point, point) == 0)
            return mounts->all[i].number;
    return NULL;
}

static void put_mount(struct traffic *traffic, const char *source, const char *device,
                      const char *numbers)
{
    uint64_t read = 0, written = 0;
    struct byte_counts counts = {"mount", source, "NFS", device, .began_at_zero = true};

    if (sscanf(numbers, "%" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64, &counts.in, &counts.out,
               &read, &written) != 4)
        counts.problem = "an NFS mount's statistics have an unknown layout";
    counts.in += read;
    counts.out += written;
    traffic_put(traffic, &counts);
}

static const char *list_mounts(struct traffic *traffic)
{
    FILE *file = open_file(STATISTICS);
    char *line = NULL, source[1024], point[1024], type[16] = "";
    size_t size = 0;

    if (!file)
        return STATISTICS " cannot be read";
    struct mounts mounts = read_mounts();

    while (getline(&line, &size, file) > 0) {
        if (strncmp(line, "device ", 7) == 0) {
            if (sscanf(line, "device %1023s mounted on %1023s with fstype %15s", source, point,
                       type) != 3)
                type[0] = '\0';
        } else if (strncmp(type, "nfs", 3) == 0 && strncmp(line, "\tbytes:", 7) == 0) {
            put_mount(traffic, source, device_number(&mounts, point), line + 7);
        }
    }
    release_mounts(&mounts);
    free(line);
    fclose(file);
    return NULL;
}

static bool has_nfs(void)
{
    return node_has("/proc/fs/nfsfs");
}

static void *open_nfs(const struct target *target, struct amount *lack)
{
    (void)target;
    return traffic_open(list_mounts, Q_FS_READ_BYTES, Q_FS_WRITE_BYTES, lack);
}

const struct source nfs_source = {
    .name = "NFS",
    .scope = SCOPE_NODE,
    .quantities = BIT(Q_FS_READ_BYTES) | BIT(Q_FS_WRITE_BYTES),
    .is_slow = true,
    .is_present = has_nfs,
    .absence = NO_FILE_SYSTEM_REASON,
    .open = open_nfs,
    .read = traffic_read,
    .close = free,
};
