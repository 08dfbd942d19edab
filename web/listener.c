/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/listener.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/net/http_head.h"
#include "web/access.h"
#include "web/page.h"
#include "web/page_queue.h"

#define MAX_ARRIVING 128
#define MAX_HEAD_KIB 64 /* a site's login may bring large cookies */
#define HEAD_SECONDS 10
#define ACCEPT_PAUSE_US 100000

struct arrival {
    struct listener *listener;
    int fd;
    struct event *readable; /* NULL if the place is free */
    struct buffer head;
};

struct listener {
    struct endpoint endpoint;
    struct event_base *base;
    struct event *acceptable;
    struct page_queue *queue;
    struct arrival arriving[MAX_ARRIVING]; /* a ring */
    size_t next;
};

/* The connection is closed, unless its descriptor has been taken. */
static void release(struct arrival *arrival)
{
    if (arrival->readable)
        event_free(arrival->readable);
    if (arrival->listener && arrival->fd >= 0)
        close(arrival->fd);
    free(arrival->head.data);
    *arrival = (struct arrival){0};
}

/* A refusal fits the socket's buffer, so this does not wait. */
static void send_refusal(int fd, struct reply *reply, bool is_head)
{
    reply_send(reply, fd, AS_HTTP, is_head);
    free(reply->body.data);
}

static void judge(struct arrival *arrival)
{
    struct listener *listener = arrival->listener;
    struct page_request request = {0};
    struct reply reply = {0};

    if (arrival->head.size > MAX_HEAD_KIB * 1024)
        reply_refuse(&reply, HTTP_BADREQUEST, "the request's head is larger than 64 KiB");
    if (reply.status || !access_check_peer(&listener->endpoint, arrival->fd, &reply) ||
        !access_check_head(&listener->endpoint, (char *)arrival->head.data, &request, &reply)) {
        send_refusal(arrival->fd, &reply, request.is_head);
        return;
    }
    event_del(arrival->readable);
    page_queue_add(listener->queue, arrival->fd, &request);
    arrival->fd = -1;
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
    struct arrival *arrival = arg;
    struct buffer *head = &arrival->head;
    char bytes[16384];
    ssize_t count = what & EV_READ ? read(fd, bytes, sizeof bytes) : 0;

    if (count < 0 && errno == EAGAIN)
        return;
    if (count > 0) {
        put_bytes(head, bytes, (size_t)count);
        if (!head->failed && head->size <= MAX_HEAD_KIB * 1024 &&
            head_size((char *)head->data, head->size) == 0)
            return;
        if (!head->failed && buffer_reserve(head, 1)) {
            head->data[head->size] = '\0';
            judge(arrival);
        }
    }
    release(arrival);
}

static void on_pause_end(evutil_socket_t fd, short what, void *acceptable)
{
    (void)fd, (void)what;
    event_add(acceptable, NULL);
}

/* One at a time, so that those that have come are read before others can push them out. */
static void on_acceptable(evutil_socket_t socket, short what, void *arg)
{
    struct listener *listener = arg;
    struct arrival *arrival = &listener->arriving[listener->next];
    int fd = accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    (void)what;
    if (fd < 0) {
        /* Without a descriptor or memory the socket stays readable. */
        if (errno != EAGAIN && errno != ECONNABORTED &&
            event_base_once(listener->base, -1, EV_TIMEOUT, on_pause_end, listener->acceptable,
                            &(struct timeval){.tv_usec = ACCEPT_PAUSE_US}) == 0)
            event_del(listener->acceptable);
        return;
    }
    listener->next = (listener->next + 1) % MAX_ARRIVING;
    release(arrival);
    *arrival = (struct arrival){.listener = listener, .fd = fd};
    arrival->readable = event_new(listener->base, fd, EV_READ | EV_PERSIST, on_readable, arrival);
    if (!arrival->readable ||
        event_add(arrival->readable, &(struct timeval){.tv_sec = HEAD_SECONDS}) < 0)
        release(arrival);
}

static void on_stop(evutil_socket_t number, short what, void *base)
{
    (void)number, (void)what;
    event_base_loopbreak(base);
}

static void announce(const struct endpoint *endpoint)
{
    char host[256] = "";

    if (endpoint->portal->way == PORTAL_SITE) {
        log_line("the portal listens on %s", endpoint->portal->socket);
        sd_notify(false, "READY=1");
        return;
    }
    printf("http://127.0.0.1:%u/%s/\n", endpoint->port, endpoint->secret);
    gethostname(host, sizeof host - 1);
    if (isatty(STDOUT_FILENO))
        printf("\nOpen that address, and keep it to yourself. Ctrl-C stops the portal.\n"
               "From another computer, first run there: ssh -N -L %u:127.0.0.1:%u %s\n",
               endpoint->port, endpoint->port, host);
    fflush(stdout);
}

static int serve(struct listener *listener, struct error *error)
{
    static const int signals[] = {SIGINT, SIGTERM};
    struct event *stops[2] = {0};
    struct event_base *base = listener->base;
    bool is_ready =
        (listener->queue = page_queue_create(base, listener->endpoint.portal)) &&
        (listener->acceptable = event_new(base, listener->endpoint.fd, EV_READ | EV_PERSIST,
                                          on_acceptable, listener)) &&
        event_add(listener->acceptable, NULL) == 0;

    for (size_t i = 0; i < 2; i++)
        is_ready = is_ready && (stops[i] = evsignal_new(base, signals[i], on_stop, base)) &&
                   event_add(stops[i], NULL) == 0;
    if (is_ready) {
        announce(&listener->endpoint);
        event_base_dispatch(base);
    }
    for (size_t i = 0; i < 2 && stops[i]; i++)
        event_free(stops[i]);
    for (size_t i = 0; i < MAX_ARRIVING; i++)
        release(&listener->arriving[i]);
    if (listener->acceptable)
        event_free(listener->acceptable);
    page_queue_destroy(listener->queue);
    return is_ready ? 0 : fail(error, "out of memory");
}

int listener_run(const struct portal *portal, struct error *error)
{
    struct listener listener = {0};
    int rc;

    if (endpoint_open(&listener.endpoint, portal, error) < 0)
        return -1;
    if ((listener.base = event_base_new())) {
        rc = serve(&listener, error);
        event_base_free(listener.base);
    } else {
        rc = fail(error, "out of memory");
    }
    endpoint_close(&listener.endpoint);
    return rc;
}
