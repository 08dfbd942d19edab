/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/host/link.h"

#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

static int spawn(int fd, int last_stream, char *const argv[], pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    pid_t child = 0;

    if (code != 0)
        return -1;
    for (int stream = STDIN_FILENO; code == 0 && stream <= last_stream; stream++)
        code = posix_spawn_file_actions_adddup2(&actions, fd, stream);
    if (code == 0)
        code = posix_spawn(&child, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
        return -1;
    *pid = child;
    return 0;
}

struct event *link_spawn(struct event_base *base, int socket_type, int last_stream,
                         char *const argv[], event_callback_fn on_readable, void *arg, pid_t *pid)
{
    int fds[2];

    if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, fds) < 0)
        return NULL;
    struct event *link = event_new(base, fds[0], EV_READ | EV_PERSIST, on_readable, arg);

    if (!link)
        close(fds[0]);
    else if (event_add(link, NULL) < 0 || spawn(fds[1], last_stream, argv, pid) < 0)
        link_close(&link);
    close(fds[1]);
    return link;
}

void link_close(struct event **link)
{
    if (!*link)
        return;
    int fd = event_get_fd(*link);

    event_free(*link);
    *link = NULL;
    close(fd);
}
