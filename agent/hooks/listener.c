/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/hooks/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/hooks/pid_namespace.h"
#include "agent/hooks/request.h"
#include "agent/host/link.h"

#define PAUSE_MICROSECONDS 100000

struct connection {
    LIST_ENTRY(connection) link;
    struct listener *listener;
    struct event *event;
    pid_t peer;
    struct session session;
};

struct listener {
    struct sockaddr_un address;
    int lock_fd;
    int fd;
    struct event *pause;
    struct event *event;
    struct service service;
    LIST_HEAD(, connection) connections;
    struct error last_refusal;
    bool closing;
};

static void close_connection(struct connection *connection)
{
    LIST_REMOVE(connection, link);
    link_close(&connection->event);
    free(connection);
}

/* Every step would bring the same complaint. */
static void log_refusal(struct listener *listener, const char *why)
{
    if (strcmp(listener->last_refusal.text, why) == 0)
        return;
    fail(&listener->last_refusal, "%s", why);
    log_line("refused a request, so a step may go unmeasured: %s", why);
}

/* Returns whether there may be more to read. */
static bool take_request(struct connection *connection)
{
    struct listener *listener = connection->listener;
    int fd = event_get_fd(connection->event);
    struct request request;
    struct error error;
    ssize_t size = recv(fd, &request, sizeof(request), MSG_DONTWAIT | MSG_TRUNC);

    /* A plugin that closed with replies unread gives ECONNRESET once, ahead of its requests. */
    if (size < 0 && (errno == EINTR || errno == ECONNRESET))
        return true;
    if (size < 0 && errno == EAGAIN && !listener->closing)
        return false;
    if (size > 0 && request_check(&request, (size_t)size, &error) == 0) {
        pid_namespace_translate(&request, connection->peer);
        serve_request(&listener->service, &connection->session, &request, fd);
        return true;
    }
    if (size > 0) {
        log_refusal(listener, error.text);
        serve_reply(fd, &(struct reply){0});
    }
    if (!listener->closing)
        serve_hangup(&listener->service, &connection->session);
    close_connection(connection);
    return false;
}

static void on_readable(evutil_socket_t fd, short what, void *connection)
{
    (void)fd, (void)what;
    take_request(connection);
}

static bool is_trusted(int fd, struct ucred *peer)
{
    socklen_t size = sizeof(*peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 &&
           request_is_trusted(peer->uid);
}

static void add_connection(struct listener *listener, int fd)
{
    struct ucred peer = {0};
    struct connection *connection = is_trusted(fd, &peer) ? calloc(1, sizeof(*connection)) : NULL;

    if (!connection ||
        !(connection->event = event_new(listener->service.node->base, fd, EV_READ | EV_PERSIST,
                                        on_readable, connection))) {
        log_refusal(listener, connection ? "out of memory" : "it did not come from root");
        free(connection);
        close(fd);
        return;
    }
    connection->listener = listener;
    connection->peer = peer.pid;
    LIST_INSERT_HEAD(&listener->connections, connection, link);
    event_add(connection->event, NULL);
}

static void on_acceptable(evutil_socket_t listening, short what, void *arg)
{
    struct listener *listener = arg;
    int fd;

    (void)what;
    while ((fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
        add_connection(listener, fd);
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
        return;
    /* The socket stays readable, and would keep the agent spinning beside the jobs. */
    log_refusal(listener, "jobmeterd is out of descriptors or memory; raise its LimitNOFILE");
    event_del(listener->event);
    evtimer_add(listener->pause, (&(struct timeval){0, PAUSE_MICROSECONDS}));
}

static void on_pause_over(evutil_socket_t fd, short what, void *listener)
{
    (void)fd, (void)what;
    event_add(((struct listener *)listener)->event, NULL);
}

static int take_lock(struct listener *listener, const char *path, struct error *error)
{
    char name[sizeof(listener->address.sun_path) + 8];

    snprintf(name, sizeof(name), "%s", path);
    mkdir(dirname(name), 0755);
    snprintf(name, sizeof(name), "%s.lock", path);
    if ((listener->lock_fd = open(name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) < 0)
        return fail(error, "cannot create %s: %s; run as root, or set socket in [agent]", name,
                    strerror(errno));
    if (flock(listener->lock_fd, LOCK_EX | LOCK_NB) < 0)
        return fail(error, "another jobmeterd has the socket %s; stop it first", path);
    return 0;
}

struct listener *listener_create(const char *path, struct error *error)
{
    struct listener *listener = calloc(1, sizeof(*listener));

    if (!listener) {
        fail(error, "out of memory");
        return NULL;
    }
    listener->lock_fd = listener->fd = -1;
    listener->address.sun_family = AF_UNIX;
    if (strlen(path) >= sizeof(listener->address.sun_path)) {
        fail(error, "the socket's path %s is over %zu bytes; shorten socket in [agent]", path,
             sizeof(listener->address.sun_path) - 1);
    } else if (take_lock(listener, path, error) == 0) {
        memcpy(listener->address.sun_path, path, strlen(path));
        return listener;
    }
    listener_destroy(listener);
    return NULL;
}

int listener_start(struct listener *listener, const struct service *service, struct error *error)
{
    const char *path = listener->address.sun_path;
    struct stat status;

    listener->service = *service;
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
    listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Linux gives the socket's own mode to the file that bind makes. */
    if (listener->fd < 0 || fchmod(listener->fd, 0600) < 0 ||
        bind(listener->fd, (struct sockaddr *)&listener->address, sizeof(listener->address)) < 0 ||
        listen(listener->fd, SOMAXCONN) < 0)
        return fail(error, "cannot listen on %s: %s; check socket in [agent]", path,
                    strerror(errno));
    if (!(listener->pause = evtimer_new(service->node->base, on_pause_over, listener)))
        return fail(error, "out of memory");
    listener->event =
        event_new(service->node->base, listener->fd, EV_READ | EV_PERSIST, on_acceptable, listener);
    if (!listener->event || event_add(listener->event, NULL) < 0)
        return fail(error, "out of memory");
    return 0;
}

/* Once a connection is shut for reading, a plugin's send fails and it tries a new connection; so
 * no request is taken and then lost. */
static void drain(struct connection *connection)
{
    shutdown(event_get_fd(connection->event), SHUT_RD);
    while (take_request(connection))
        continue;
}

void listener_close(struct listener *listener)
{
    if (!listener)
        return;
    listener->closing = true;
    if (listener->event) {
        unlink(listener->address.sun_path);
        on_acceptable(listener->fd, EV_READ, listener);
        event_free(listener->event);
    }
    for (struct connection *connection = LIST_FIRST(&listener->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        drain(connection);
    }
    if (listener->pause)
        event_free(listener->pause);
    if (listener->fd >= 0)
        close(listener->fd);
}

void listener_destroy(struct listener *listener)
{
    if (listener && listener->lock_fd >= 0)
        close(listener->lock_fd);
    free(listener);
}
