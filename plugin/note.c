/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/note.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#define PATH_SIZE 160 /* a socket's path has under 108 bytes */

static char *note_path(char path[PATH_SIZE], const char *socket, const struct request *request)
{
    snprintf(path, PATH_SIZE, "%s" PROTOCOL_NOTE_INFIX "%015lld.%u.%u", socket,
             (long long)request->start_ms, request->job_id, request->step_id);
    return path;
}

/* After a boot, the folder is not there until an agent has run. */
static int open_register(const char *socket)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof(path), "%s", socket);
    mkdir(dirname(path), 0700);
    snprintf(path, sizeof(path), "%s" PROTOCOL_REGISTER_SUFFIX, socket);
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

int note_register(const char *socket, const struct request *request)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = protocol_lock_offset(request), .l_len = 1};
    int fd = open_register(socket);

    if (fd >= 0)
        fcntl(fd, F_SETLK, &lock);
    return fd;
}

static bool take_room(const char *socket)
{
    int fd = open_register(socket);

    if (fd < 0)
        return false;
    bool has_room = lseek(fd, 0, SEEK_END) < PROTOCOL_MAX_GOODBYE_NOTES && write(fd, "+", 1) == 1;

    close(fd);
    return has_room;
}

bool note_leave(const char *socket, const struct request *request)
{
    struct request note = *request;
    char path[PATH_SIZE];

    if (note.type == REQUEST_GOODBYE && !take_room(socket))
        return false;
    note.header = (struct protocol_header){PROTOCOL_MAGIC, PROTOCOL_VERSION};
    note.flags |= REQUEST_TRANSIENT | REQUEST_NOTE;
    note.deadline_ns = protocol_now_ns();
    int fd = open(note_path(path, socket, request), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return false;
    bool is_whole = write(fd, &note, sizeof(note)) == sizeof(note);

    if (!is_whole)
        unlink(path);
    close(fd);
    return is_whole;
}

bool note_withdraw(const char *socket, const struct request *request)
{
    char path[PATH_SIZE];

    return unlink(note_path(path, socket, request)) == 0;
}
