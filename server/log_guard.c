/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/log_guard.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"

#define MIB (INT64_C(1024) * 1024)

/* From the first size on, new queries wait for open ones that are younger than YOUNG_S. From the
 * second on, older ones are ended. From the third on, all are. */
#define WAIT_BYTES (64 * MIB)
#define END_OLD_BYTES (224 * MIB)
#define END_ALL_BYTES (272 * MIB)
#define YOUNG_S 3.0

/* While another program, such as a backup, holds the log, making way is of no use. */
#define OUTSIDER_PAUSE_S 30.0

/* The server's own short reads, as for /metrics, do not enter. */
#define EMPTY_TRIES 20
#define DRAIN_PAUSE_US 10000
#define LOOK_PAUSE_US 100000

struct log_guard {
    struct server *server;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, reading) open; /* oldest first */
    bool is_shut;
    bool is_asleep;
    bool is_stopping;
};

/* Under the lock. Ends the queries that must end, and returns whether to wait for the open ones. */
static bool is_worth_waiting(struct log_guard *guard, int64_t bytes)
{
    double young_since = steady_seconds() - YOUNG_S;
    struct reading *reading = TAILQ_FIRST(&guard->open);

    if (bytes < END_OLD_BYTES)
        return bytes >= WAIT_BYTES && (!reading || reading->since > young_since);
    for (; reading; reading = TAILQ_NEXT(reading, link))
        if (bytes >= END_ALL_BYTES || reading->since <= young_since)
            reading->must_end = true;
    return true;
}

static bool empty_log(struct server *server)
{
    int rc = -1;

    for (int tries = 0; rc < 0 && tries < EMPTY_TRIES; tries++) {
        if (tries > 0)
            usleep(DRAIN_PAUSE_US);
        pthread_mutex_lock(&server->writing);
        rc = store_empty_log(server->store);
        pthread_mutex_unlock(&server->writing);
    }
    return rc == 0;
}

/* Under the lock. Returns whether the log is held by something other than a query. */
static bool look(struct log_guard *guard)
{
    bool is_held = false;

    guard->is_shut = is_worth_waiting(guard, store_log_bytes(guard->server->database));
    if (guard->is_shut && TAILQ_EMPTY(&guard->open)) {
        pthread_mutex_unlock(&guard->lock);
        is_held = !empty_log(guard->server);
        pthread_mutex_lock(&guard->lock);
        guard->is_shut = false;
    }
    if (!guard->is_shut)
        pthread_cond_broadcast(&guard->changed);
    return is_held;
}

static void *run(void *arg)
{
    struct log_guard *guard = arg;
    double held_until = 0;

    pthread_mutex_lock(&guard->lock);
    while (!guard->is_stopping) {
        useconds_t pause_us = guard->is_shut ? DRAIN_PAUSE_US : LOOK_PAUSE_US;

        pthread_mutex_unlock(&guard->lock);
        usleep(pause_us);
        pthread_mutex_lock(&guard->lock);
        if (steady_seconds() >= held_until && look(guard))
            held_until = steady_seconds() + OUTSIDER_PAUSE_S;
        guard->is_asleep = !guard->is_shut && TAILQ_EMPTY(&guard->open);
        while (guard->is_asleep && !guard->is_stopping)
            pthread_cond_wait(&guard->changed, &guard->lock);
    }
    pthread_mutex_unlock(&guard->lock);
    return NULL;
}

struct log_guard *log_guard_create(struct server *server)
{
    struct log_guard *guard = calloc(1, sizeof *guard);

    if (!guard)
        return NULL;
    guard->server = server;
    pthread_mutex_init(&guard->lock, NULL);
    pthread_cond_init(&guard->changed, NULL);
    TAILQ_INIT(&guard->open);
    if (pthread_create(&guard->thread, NULL, run, guard) == 0)
        return guard;
    free(guard);
    return NULL;
}

void log_guard_destroy(struct log_guard *guard)
{
    if (!guard)
        return;
    pthread_mutex_lock(&guard->lock);
    guard->is_stopping = true;
    pthread_cond_broadcast(&guard->changed);
    pthread_mutex_unlock(&guard->lock);
    pthread_join(guard->thread, NULL);
    free(guard);
}

void log_guard_enter(struct log_guard *guard, struct reading *reading)
{
    pthread_mutex_lock(&guard->lock);
    while (guard->is_shut)
        pthread_cond_wait(&guard->changed, &guard->lock);
    reading->must_end = false;
    reading->since = steady_seconds();
    TAILQ_INSERT_TAIL(&guard->open, reading, link);
    if (guard->is_asleep)
        pthread_cond_broadcast(&guard->changed);
    guard->is_asleep = false;
    pthread_mutex_unlock(&guard->lock);
}

void log_guard_leave(struct log_guard *guard, struct reading *reading)
{
    pthread_mutex_lock(&guard->lock);
    TAILQ_REMOVE(&guard->open, reading, link);
    pthread_mutex_unlock(&guard->lock);
}
