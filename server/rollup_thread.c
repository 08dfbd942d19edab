/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/rollup_thread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "server/background.h"
#include "server/review.h"
#include "store/query/cursor.h"
#include "store/recent/recent.h"

/* Most news of a day has come by then. */
#define SETTLE_S 900

/* Between passes: at least so many of the poller's intervals, and so many times as long as the pass
 * took, within a limit. */
#define REST_INTERVALS 15
#define REST 20
#define MAX_REST_S 900

/* The nodes are reviewed in a pass only after so many times as long as the last review took. */
#define REVIEW_REST 200

/* It holds the writer's lock now and then, so it must not be starved either. */
#define NICENESS 5

/* A long reading keeps the write-ahead log from starting over, so it is given up at this size. */
#define MAX_LOG_BYTES (INT64_C(128) * 1024 * 1024)
#define STEPS_PER_LOOK 100000

struct rollup_thread {
    struct server *server;
    struct background background;
    bool gave_up;
    double next_review; /* steady seconds */
};

static int is_to_end(void *arg)
{
    struct rollup_thread *thread = arg;

    return thread->gave_up |= background_stops_within(&thread->background, 0) ||
                              store_log_bytes(thread->server->database) > MAX_LOG_BYTES;
}

static int write_unless_ending(void *arg, store_writing *function, void *function_arg,
                               struct error *error)
{
    struct rollup_thread *thread = arg;

    return is_to_end(thread) ? -1 : server_write(thread->server, function, function_arg, error);
}

static int review_if_due(struct rollup_thread *thread, const struct rollup_maker *maker,
                         struct error *error)
{
    double start = steady_seconds(), cpu_start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    int rc;

    if (start < thread->next_review)
        return 0;
    recent_share(thread->server->recent, maker->reader);
    rc = review_nodes(maker, epoch_ms() / 1000, error);
    thread->next_review =
        start + REVIEW_REST * (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start);
    return rc;
}

static int make_all(struct rollup_thread *thread, struct error *error)
{
    struct store *reader = store_open(thread->server->database, STORE_READ, error);
    struct rollup_maker maker = {reader, write_unless_ending, thread};
    int rc;

    if (!reader)
        return -1;
    thread->gave_up = false;
    store_watch(reader, STEPS_PER_LOOK, is_to_end, thread);
    rc = rollups_make(&maker, epoch_ms() / 1000 - SETTLE_S, error);
    if (rc == 0)
        rc = review_if_due(thread, &maker, error);
    store_close(reader);
    return thread->gave_up ? 0 : rc;
}

static void *run(void *arg)
{
    struct rollup_thread *thread = arg;
    struct error error, logged = {""};
    double start, interval, rest;

    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    do {
        start = steady_seconds();
        if (make_all(thread, &error) < 0 && strcmp(error.text, logged.text) != 0) {
            log_line(
                "cannot make the roll-ups and review the nodes, so long summaries are slow: %s",
                error.text);
            logged = error;
        }
        interval = fmax(0.1, thread->server->settings->config->server_slurm_interval);
        rest = fmax(REST_INTERVALS * interval, REST * (steady_seconds() - start));
    } while (!background_stops_within(&thread->background, fmin(MAX_REST_S, rest)));
    return NULL;
}

struct rollup_thread *rollup_thread_create(struct server *server, struct error *error)
{
    struct rollup_thread *thread = calloc(1, sizeof *thread);

    if (!thread) {
        fail(error, "out of memory");
        return NULL;
    }
    thread->server = server;
    if (background_start(&thread->background, run, thread, error) == 0)
        return thread;
    free(thread);
    return NULL;
}

void rollup_thread_destroy(struct rollup_thread *thread)
{
    if (thread)
        background_stop(&thread->background);
    free(thread);
}
