/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent starts its own program again, with one end of a packet socket as standard input. For
 * each request that it sends, the helper (helper_main.c) answers with a packet for each reading,
 * and then one that ends the round. A helper whose source does not open says why, and exits.
 *
 * What must stay true:
 *
 * - The agent never waits for a helper, except in helper_await().
 * - There is never a second process beside one that has not died, as when a driver holds it.
 * - A helper dies with the agent. */
#include "agent/sources/helper.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/host/link.h"
#include "agent/host/timer.h"
#include "agent/sources/helper_packet.h"
#include "common/clock.h"

/* A driver that nobody kept loaded takes some seconds for each GPU to start. */
#define FIRST_ROUND_SECONDS 60
#define ROUND_SECONDS 10
#define REAP_SECONDS 0.5
/* A round that is asked for while the last process dies waits for that, but only so long. */
#define DYING_SECONDS 1.0
#define DYING_POLL_SECONDS 0.005

struct helper {
    const struct source *source;
    const struct helper_calls *calls;
    void *arg;
    struct event_base *base;
    char *setting;
    const void *request;
    size_t request_size;

    pid_t pid;          /* 0 once it has been waited for */
    struct event *link; /* NULL once it has been told to die */
    struct event *timer;

    double asking_at; /* when the round under way was asked for; 0 if there is none */
    double asked_at;
    bool asks_again;
    double killed_at;
    double cpu_time, earlier_cpu_time;
};

static void reap(struct helper *helper)
{
    if (helper->pid && !helper->link && waitpid(helper->pid, NULL, WNOHANG) != 0)
        helper->pid = 0;
    if (helper->pid && !helper->link)
        timer_arm(helper->timer, REAP_SECONDS);
}

void helper_stop(struct helper *helper)
{
    helper->asking_at = 0;
    helper->asks_again = false;
    if (!helper->link)
        return;
    link_close(&helper->link);
    kill(helper->pid, SIGKILL);
    helper->killed_at = steady_seconds();
    helper->earlier_cpu_time += helper->cpu_time;
    helper->cpu_time = 0;
    evtimer_del(helper->timer);
    reap(helper);
}

static void fail_round(struct helper *helper, struct amount lack)
{
    helper_stop(helper);
    helper->asked_at = steady_seconds();
    helper->calls->done(&lack, helper->arg);
}

static void fail_because(struct helper *helper, const char *what)
{
    char reason[REASON_SIZE];

    snprintf(reason, sizeof reason, "the process that reads %s %s", helper->source->name, what);
    fail_round(helper, amount_unavailable(reason));
}

static void begin_round(struct helper *helper, double seconds)
{
    helper->asking_at = steady_seconds();
    helper->asks_again = false;
    timer_arm(helper->timer, seconds);
    send(event_get_fd(helper->link), helper->request, helper->request_size,
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void end_round(struct helper *helper)
{
    helper->asked_at = helper->asking_at;
    helper->asking_at = 0;
    evtimer_del(helper->timer);
    if (helper->asks_again)
        begin_round(helper, ROUND_SECONDS);
    helper->calls->done(NULL, helper->arg);
}

static void on_packet(evutil_socket_t fd, short what, void *arg)
{
    struct helper *helper = arg;
    char text[HELPER_PACKET_SIZE];
    ssize_t size = recv(fd, text, sizeof text, MSG_DONTWAIT);
    struct helper_packet packet;

    (void)what;
    /* A helper that exits with a request unread gives ECONNRESET once, ahead of its packets. */
    if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
        return;
    if (size <= 0) {
        fail_because(helper, "has died");
        return;
    }
    if (helper_packet_parse(&packet, text, (size_t)size) < 0) {
        fail_because(helper, "gave an answer that cannot be true");
        return;
    }
    helper->cpu_time = fmax(helper->cpu_time, packet.cpu_time);
    if (packet.kind == PACKET_READING)
        helper->calls->reading(&packet.reading, packet.at, helper->arg);
    else if (packet.kind == PACKET_FAILURE)
        fail_round(helper, packet.lack);
    else
        end_round(helper);
}

static int start(struct helper *helper)
{
    char *argv[] = {"jobmeterd", HELPER_OPTION, (char *)helper->source->name, helper->setting,
                    NULL};

    if (helper->setting)
        helper->link = link_spawn(helper->base, SOCK_SEQPACKET, STDIN_FILENO, argv, on_packet,
                                  helper, &helper->pid);
    return helper->link ? 0 : -1;
}

static void begin_first_round(struct helper *helper)
{
    if (helper->pid && steady_seconds() - helper->killed_at < DYING_SECONDS) {
        helper->asking_at = steady_seconds();
        timer_arm(helper->timer, DYING_POLL_SECONDS);
    } else if (helper->pid) {
        fail_because(helper, "has not yet ended; its driver may hang");
    } else if (start(helper) == 0) {
        begin_round(helper, FIRST_ROUND_SECONDS);
    } else {
        fail_because(helper, "could not be started");
    }
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct helper *helper = arg;

    (void)fd, (void)what;
    if (!helper->link) {
        reap(helper);
        if (helper_is_busy(helper))
            begin_first_round(helper);
        return;
    }
    log_line("killed the process that reads %s, as it did not answer; check the driver",
             helper->source->name);
    fail_because(helper, "did not answer");
}

void helper_set_request(struct helper *helper, const void *request, size_t size)
{
    helper->request = request;
    helper->request_size = size;
}

void helper_ask(struct helper *helper, const char *setting)
{
    if (helper_is_busy(helper)) {
        helper->asks_again = true;
    } else if (helper->link) {
        begin_round(helper, ROUND_SECONDS);
    } else {
        free(helper->setting);
        helper->setting = strdup(setting);
        reap(helper);
        begin_first_round(helper);
    }
}

double helper_asked_at(const struct helper *helper)
{
    return helper->asked_at;
}

bool helper_is_busy(const struct helper *helper)
{
    return helper->asking_at > 0;
}

double helper_cpu_time(const struct helper *helper)
{
    return helper->earlier_cpu_time + helper->cpu_time;
}

void helper_await(struct helper *helper, double seconds)
{
    for (double until = steady_seconds() + seconds; helper_is_busy(helper) && seconds > 0;
         seconds = until - steady_seconds()) {
        struct pollfd link = {helper->link ? event_get_fd(helper->link) : -1, POLLIN, 0};

        if (poll(&link, 1, (int)ceil(1000 * (helper->link ? seconds : DYING_POLL_SECONDS))) > 0)
            on_packet(link.fd, EV_READ, helper);
        else if (!helper->link)
            on_timer(-1, EV_TIMEOUT, helper);
    }
}

struct helper *helper_create(struct event_base *base, const struct source *source,
                             const struct helper_calls *calls, void *arg)
{
    struct helper *helper = calloc(1, sizeof *helper);

    if (!helper || !(helper->timer = evtimer_new(base, on_timer, helper))) {
        free(helper);
        return NULL;
    }
    helper->source = source;
    helper->calls = calls;
    helper->arg = arg;
    helper->base = base;
    helper_set_request(helper, "", 1);
    return helper;
}

void helper_destroy(struct helper *helper)
{
    if (!helper)
        return;
    helper_stop(helper);
    event_free(helper->timer);
    free(helper->setting);
    free(helper);
}
