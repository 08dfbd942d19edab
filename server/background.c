/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/background.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

int background_start(struct background *background, void *(*run)(void *arg), void *arg,
                     struct error *error)
{
    int code;

    if ((background->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        code = errno;
    else if ((code = pthread_create(&background->thread, NULL, run, arg)) != 0)
        close(background->stop_fd);
    else
        return 0;
    return fail(error, "cannot start a thread: %s", strerror(code));
}

void background_stop(struct background *background)
{
    eventfd_write(background->stop_fd, 1);
    pthread_join(background->thread, NULL);
    close(background->stop_fd);
}

bool background_stops_within(const struct background *background, double seconds)
{
    return poll(&(struct pollfd){background->stop_fd, POLLIN, 0}, 1, (int)(1000 * seconds)) > 0;
}
