/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/host/inventory.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/host/list.h"
#include "common/file.h"

static DIR *open_folder(const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s%s", file_sysroot(), folder);
    return opendir(path);
}

/* In any order. A driver that was loaded anew has the same names, but other inodes. */
static uint64_t hash_folder(const char *folder)
{
    DIR *dir = open_folder(folder);
    uint64_t sum = 0;

    if (!dir)
        return 0;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        uint64_t hash = entry->d_ino;

        for (const char *c = entry->d_name; *c; c++)
            hash = hash * 31 + (unsigned char)*c;
        sum += hash;
    }
    closedir(dir);
    return sum;
}

/* The last CPU is the last to get its MSR devices. */
static uint64_t hash_drivers(int last_cpu)
{
    char devices[32];

    snprintf(devices, sizeof(devices), "/dev/cpu/%d", last_cpu);
    return hash_folder("/sys/bus/event_source/devices") + hash_folder("/sys/class/powercap") +
           hash_folder("/sys/class/hwmon") + hash_folder(devices);
}

/* 0 if there is no such file. */
static uint64_t read_number(const char *path)
{
    char text[32];

    if (file_read(text, sizeof(text), "%s%s", file_sysroot(), path) < 0)
        return 0;
    return strtoull(text, NULL, 10);
}

bool inventory_update(struct inventory *inventory)
{
    struct inventory before = *inventory;
    hwloc_bitmap_t online;
    char text[8192];

    if (file_read(text, sizeof(text), "%s/sys/devices/system/cpu/online", file_sysroot()) < 0 ||
        !(online = hwloc_bitmap_alloc()))
        return false;
    list_parse(text, online);
    /* The kernel counts each device that comes or goes, which is cheaper to ask than the folders.
     */
    *inventory = (struct inventory){online, before.online, before.drivers,
                                    read_number("/sys/kernel/uevent_seqnum"),
                                    read_number("/proc/sys/kernel/nmi_watchdog") != 0};
    if (inventory->uevents == 0 || inventory->uevents != before.uevents)
        inventory->drivers = hash_drivers(hwloc_bitmap_last(online));
    hwloc_bitmap_free(before.lost);
    if (!before.online)
        return false;
    bool same = hwloc_bitmap_isequal(online, before.online) && inventory->drivers == before.drivers;

    hwloc_bitmap_andnot(inventory->lost, before.online, online);
    return !same;
}

void inventory_release(struct inventory *inventory)
{
    hwloc_bitmap_free(inventory->online);
    hwloc_bitmap_free(inventory->lost);
}
