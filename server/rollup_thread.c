/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/rollup_thread.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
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
    pthread_t thread;
    int stop_fd;
    bool gave_up;
    double next_review; /* steady seconds */
};

static bool stops_within(const struct rollup_thread *thread, double seconds)
{
    return poll(&(struct pollfd){thread->stop_fd, POLLIN, 0}, 1, (int)(1000 * seconds)) > 0;
}

static int is_to_end(void *arg)
{
    struct rollup_thread *thread = arg;

    return thread->gave_up |=
           stops_within(thread, 0) || store_log_bytes(thread->server->database) > MAX_LOG_BYTES;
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
    double start, interval;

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
    } while (!stops_within(thread, fmin(MAX_REST_S, fmax(REST_INTERVALS * interval,
                                                         REST * (steady_seconds() - start)))));
    return NULL;
}

struct rollup_thread *rollup_thread_create(struct server *server, struct error *error)
{
    struct rollup_thread *thread = calloc(1, sizeof *thread);
    int code;

    if (!thread || (thread->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0) {
        code = errno;
    } else {
        thread->server = server;
        if ((code = pthread_create(&thread->thread, NULL, run, thread)) == 0)
            return thread;
        close(thread->stop_fd);
    }
    fail(error, "cannot start a thread: %s", strerror(code));
    free(thread);
    return NULL;
}

void rollup_thread_destroy(struct rollup_thread *thread)
{
    if (!thread)
        return;
    eventfd_write(thread->stop_fd, 1);
    pthread_join(thread->thread, NULL);
    close(thread->stop_fd);
    free(thread);
}
