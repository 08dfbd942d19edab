/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef JOBMETER_DESCRIPTORS_H
#define JOBMETER_DESCRIPTORS_H

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

/* For a child that does not exec. EL8's glibc has no closefrom(). */
static inline void close_after(int last_kept)
{
    DIR *dir = opendir("/proc/self/fd");

    if (!dir) {
        for (long fd = sysconf(_SC_OPEN_MAX) - 1; fd > last_kept; fd--)
            close((int)fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(dir));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > last_kept && fd != dirfd(dir))
            close(fd);
    }
    closedir(dir);
}

#endif
