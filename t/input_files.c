/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/input_files.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "== "
#define MOST_READS 8

static char folder[32];

static void remove_folder(void)
{
    rmdir(folder);
}

const char *input_folder(void)
{
    if (!folder[0] && (!mkdtemp(strcpy(folder, "/dev/shm/jobmeter.XXXXXX")) ||
                       setenv("JOBMETER_SYSROOT", folder, 1) < 0 || atexit(remove_folder) != 0))
        abort();
    return folder;
}

static void write_file(const char *name, const char *data, size_t size)
{
    char path[PATH_MAX];
    int fd;

    snprintf(path, sizeof path, "%s/%s", input_folder(), name);
    for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    if ((fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) < 0 ||
        write(fd, data, size) != (ssize_t)size)
        abort();
    close(fd);
}

static const char *path_of(const char *piece, size_t size, const char *const paths[])
{
    char line[PATH_MAX];

    for (; *paths; paths++) {
        size_t length = (size_t)snprintf(line, sizeof line, MARK "%s\n", *paths);

        if (length <= size && memcmp(piece, line, length) == 0)
            break;
    }
    return *paths;
}

static int remove_inside(const char *path, const struct stat *status, int type, struct FTW *where)
{
    return where->level > 0 ? remove(path) : 0;
}

void input_files_play(const uint8_t *data, size_t size, const char *const paths[],
                      void (*read_files)(void *arg), void *arg)
{
    const char *piece = (const char *)data, *end = piece + size;

    input_folder();
    for (int reads = 0; piece < end && reads < MOST_READS;) {
        const char *next = memmem(piece, (size_t)(end - piece), "\n" MARK, strlen("\n" MARK));
        size_t length = (size_t)((next ? next + 1 : end) - piece);
        const char *path = path_of(piece, length, paths);

        if (path) {
            size_t head = strlen(MARK "\n") + strlen(path);

            write_file(path, piece + head, length - head);
        } else {
            read_files(arg);
            reads++;
        }
        piece += length;
    }
    read_files(arg);
    nftw(folder, remove_inside, 16, FTW_DEPTH | FTW_PHYS);
}
