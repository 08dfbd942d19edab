/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fast time. On a node with the "fast" switch, the main thread of a process that reads counters
 * does not sit out a timeout while workloads run: the node's time jumps to its end. So no sample
 * is ever missed, however busy the real machine is. Wall clocks and other threads keep real time.
 */
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "t/model/preload/preload.h"

/* Real time that a wait gives to events before each jump. */
#define SLICE_SECONDS 0.002

static __thread bool follows;
static double skipped_before;

static void stop_following(void)
{
    follows = false;
}

void clock_follow(void)
{
    if (!node->switches.fast || gettid() != getpid())
        return;
    follows = true;
    skipped_before = node->skipped;
    pthread_atfork(NULL, NULL, stop_following);
}

static double seconds_of(const struct timespec *time)
{
    return (double)time->tv_sec + (double)time->tv_nsec * 1e-9;
}

static struct timespec timespec_of(double seconds)
{
    return (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = REAL(clock_gettime)(clock, time);

    if (result == 0 && follows &&
        (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME))
        *time = timespec_of(seconds_of(time) + node->skipped - skipped_before);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        time->tv_sec += wall_clock_offset();
    return result;
}

struct wait {
    double deadline;
    bool begun;
    struct timespec slice;
    int slice_ms;
};

static struct wait wait_for(double seconds)
{
    node->sampled = true;
    return (struct wait){.deadline = node_time(node) + seconds};
}

/* Work on another thread, such as a scan of /proc, is to take no more of the node's time than work
 * on the main one. */
static bool other_thread_runs(void)
{
    DIR *threads = opendir("/proc/self/task");
    bool runs = false;

    for (const struct dirent *entry; threads && !runs && (entry = readdir(threads));) {
        char path[NAME_MAX + 32], state = 0;
        FILE *file;

        snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
        if (atoi(entry->d_name) == 0 || atoi(entry->d_name) == getpid() ||
            !(file = fopen(path, "re")))
            continue;
        runs = fscanf(file, "%*[^\n] %*[^\n] State: %c", &state) == 1 && state == 'R';
        fclose(file);
    }
    if (threads)
        closedir(threads);
    return runs;
}

/* Whether to wait for another slice, the last having brought nothing. */
static bool next_slice(struct wait *wait)
{
    double left;

    if (wait->begun && !other_thread_runs()) {
        enter();
        node_skip(node, wait->deadline);
        leave();
    }
    left = wait->deadline - node_time(node);
    if (wait->begun && left <= 0)
        return false;
    wait->begun = true;
    left = fmax(0, fmin(left, SLICE_SECONDS * (node->nactivities ? 1 : 10)));
    wait->slice = timespec_of(left);
    wait->slice_ms = (int)ceil(left * 1000);
    return true;
}

EXPORT int epoll_wait(int fd, struct epoll_event *events, int size, int timeout_ms)
{
    int ready = 0;

    if (!follows || timeout_ms <= 0)
        return REAL(epoll_wait)(fd, events, size, timeout_ms);
    for (struct wait wait = wait_for(timeout_ms * 1e-3); ready == 0 && next_slice(&wait);)
        ready = REAL(epoll_wait)(fd, events, size, wait.slice_ms);
    return ready;
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    int ready = 0;

    if (!follows || !timeout)
        return REAL(ppoll)(fds, count, timeout, mask);
    for (struct wait wait = wait_for(seconds_of(timeout)); ready == 0 && next_slice(&wait);)
        ready = REAL(ppoll)(fds, count, &wait.slice, mask);
    return ready;
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    struct timespec timeout = timespec_of(timeout_ms * 1e-3);

    if (!follows || timeout_ms <= 0)
        return REAL(poll)(fds, count, timeout_ms);
    return ppoll(fds, count, &timeout, NULL);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    if (!follows || !timeout)
        return REAL(sigtimedwait)(set, info, timeout);
    for (struct wait wait = wait_for(seconds_of(timeout)); next_slice(&wait);) {
        int signal = REAL(sigtimedwait)(set, info, &wait.slice);

        if (signal >= 0 || errno != EAGAIN)
            return signal;
    }
    errno = EAGAIN;
    return -1;
}
