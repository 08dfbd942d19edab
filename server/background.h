/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread that works in rounds until it is told to stop. */
#ifndef JOBMETER_BACKGROUND_H
#define JOBMETER_BACKGROUND_H

#include <pthread.h>

#include "common/log.h"

struct background {
    pthread_t thread;
    int stop_fd; /* readable once the thread is to stop */
};

int background_start(struct background *background, void *(*run)(void *arg), void *arg,
                     struct error *error);

/* Tell the thread to stop, and wait for it. */
void background_stop(struct background *background);

/* For the thread: rest for so long, unless it is to stop. Returns whether it is. */
bool background_stops_within(const struct background *background, double seconds);

#endif
