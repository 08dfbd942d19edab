/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's further threads. */
#ifndef JOBMETER_THREAD_H
#define JOBMETER_THREAD_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create(), but the thread leaves all signals to the event loop. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *arg)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, arg);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

#endif
