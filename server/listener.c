/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <math.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/address.h"
#include "common/net/tls.h"
#include "server/local_peer.h"

/* For the database's connections, MUNGE and Slurm's commands. */
#define RESERVED_DESCRIPTORS 320

/* A connection with TLS takes some 60 KiB, so only so many have it at a time. The rest wait as bare
 * sockets, and those of a sender that has its fill keep nobody else waiting. */
#define MAX_WITH_TLS 512
#define MAX_WITH_TLS_OF_SENDER 128

/* While others wait, a connection without a whole head makes room once it is this old, or its
 * peer has been silent for this long. */
#define CROWDED_PATIENCE_S 2.0
#define CROWDED_SILENCE_MS 200
#define RELIEF_PAUSE_US 50000
#define RELIEF_LOOKS 1024

/* Accepting goes before other work, since a node whose connection finds the backlog full tries
 * again only after a second. After this many at once it pauses, or nothing else would be done. */
#define MANY_ACCEPTS 16
#define ACCEPT_PAUSE_US 4000

/* A head fits, and with libevent's own fields it fills a block of 1 KiB. */
#define HEAD_READ_BYTES 896

#define MAX_LINGERING 128
#define LINGER_SECONDS 2

TAILQ_HEAD(links, link);

struct link {
    struct connection connection; /* first */
    TAILQ_ENTRY(link) entry;
    struct links *list; /* NULL while the handler has it */
    struct event *timer;
    double since;
    size_t unread;
    struct ticket of_sender, of_all; /* for TLS */
};

struct listener {
    struct event_base *base;
    struct server *server;
    int fd;
    struct event *acceptable;
    struct event *pause;
    struct event *tls_relief;
    const struct tls_module *tls;
    struct tls_context *tls_context;
    head_handler *handler;
    void *arg;

    struct quota tls_senders, tls_all;
    struct links awaiting_tls; /* each oldest first */
    struct links arriving;
    struct links lingering;
    size_t nlingering;
    size_t count;
    size_t limit;
    bool is_full;
};

union socket_address {
    struct sockaddr_in6 six; /* first, as it is the largest */
    struct sockaddr_in four;
    struct sockaddr any;
};

static void enlist(struct link *link, struct links *list)
{
    struct listener *listener = link->connection.listener;

    listener->nlingering -= link->list == &listener->lingering;
    listener->nlingering += list == &listener->lingering;
    if (link->list)
        TAILQ_REMOVE(link->list, link, entry);
    if ((link->list = list))
        TAILQ_INSERT_TAIL(list, link, entry);
}

static void link_free(struct link *link)
{
    struct listener *listener = link->connection.listener;

    enlist(link, NULL);
    if (link->timer)
        event_free(link->timer);
    if (link->connection.events)
        bufferevent_free(link->connection.events);
    else
        close(link->connection.fd);
    quota_leave(&link->of_all);
    quota_leave(&link->of_sender);
    free(link);
    if (listener->count-- == listener->limit)
        event_add(listener->acceptable, NULL);
}

static void cut(struct link *link, const char *why)
{
    server_note_refusal(link->connection.listener->server, "a connection", link->connection.address,
                        why);
    link_free(link);
}

static void on_end(struct bufferevent *events, short what, void *link)
{
    (void)events;
    if (what != BEV_EVENT_CONNECTED) /* the end of TLS's handshake */
        link_free(link);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct link *link = arg;

    (void)fd, (void)what;
    if (link->list != &link->connection.listener->lingering)
        cut(link, "its request did not arrive in time");
    else
        link_free(link);
}

static void on_lingering(struct bufferevent *events, void *arg)
{
    struct evbuffer *in = bufferevent_get_input(events);
    struct link *link = arg;

    link->unread -= MIN(link->unread, evbuffer_get_length(in));
    evbuffer_drain(in, evbuffer_get_length(in));
    if (link->unread > 0)
        return;
    bufferevent_disable(events, EV_READ);
    if (evbuffer_get_length(bufferevent_get_output(events)) == 0)
        link_free(link);
}

static void linger(struct link *link, size_t unread)
{
    struct listener *listener = link->connection.listener;
    struct bufferevent *events = link->connection.events;

    link->unread = listener->nlingering < MAX_LINGERING ? unread : 0;
    enlist(link, &listener->lingering);
    evtimer_add(link->timer, &(struct timeval){.tv_sec = LINGER_SECONDS});
    bufferevent_setcb(events, on_lingering, on_lingering, on_end, link);
    bufferevent_set_max_single_read(events, 0);
    if (link->unread > 0)
        bufferevent_enable(events, EV_READ);
    on_lingering(events, link);
}

void connection_close(struct connection *connection, size_t unread)
{
    if (unread > 0)
        linger((struct link *)connection, unread);
    else
        link_free((struct link *)connection);
}

static void refuse(struct link *link, int status, const char *why)
{
    struct evbuffer *out = bufferevent_get_output(link->connection.events);

    server_note_refusal(link->connection.listener->server, "a request", link->connection.address,
                        why);
    head_put_answer(out, status, "text/plain", (ssize_t)strlen(why) + 1);
    evbuffer_add_printf(out, "%s\n", why);
    linger(link, 2 * REQUEST_MAX_BODY);
}

static void on_head_bytes(struct bufferevent *events, void *arg)
{
    struct link *link = arg;
    struct listener *listener = link->connection.listener;
    struct evbuffer *in = bufferevent_get_input(events);
    char bytes[MAX_HEAD_BYTES + 1];
    size_t size = (size_t)evbuffer_copyout(in, bytes, sizeof bytes), whole = head_size(bytes, size);
    struct error error;
    struct head head;
    int status;

    if (!whole && size < sizeof bytes)
        return;
    if ((status = head_parse(&head, bytes, whole ? whole : size, &error)) != HTTP_OK) {
        refuse(link, status, error.text);
        return;
    }
    evbuffer_drain(in, whole);
    bufferevent_disable(events, EV_READ);
    bufferevent_set_max_single_read(events, 0);
    evtimer_del(link->timer);
    enlist(link, NULL);
    listener->handler(&link->connection, &head, listener->arg);
}

static void name_address(char text[INET6_ADDRSTRLEN], const union socket_address *address)
{
    const struct in6_addr *six = &address->six.sin6_addr;

    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->four.sin_addr, text, INET6_ADDRSTRLEN);
    else if (IN6_IS_ADDR_V4MAPPED(six))
        inet_ntop(AF_INET, six->s6_addr + 12, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, six, text, INET6_ADDRSTRLEN);
}

bool connection_is_local(const struct connection *connection)
{
    union socket_address address = {0};
    socklen_t size = sizeof address;
    char own[INET6_ADDRSTRLEN] = "";

    if (getsockname(connection->fd, &address.any, &size) == 0)
        name_address(own, &address);
    return strcmp(connection->address, own) == 0 || strcmp(connection->address, "127.0.0.1") == 0;
}

bool connection_is_abandoned(const struct connection *connection)
{
    return poll(&(struct pollfd){connection->fd, POLLRDHUP, 0}, 1, 0) > 0;
}

void connection_name_sender(const struct connection *connection, struct quota *quota,
                            char sender[QUOTA_SENDER_SIZE])
{
    if (quota_count(quota, connection->address) >= quota->max_open &&
        connection_is_local(connection))
        snprintf(sender, QUOTA_SENDER_SIZE, "local uid %ld", local_peer_uid(connection->fd));
    else
        snprintf(sender, QUOTA_SENDER_SIZE, "%s", connection->address);
}

static void begin_reading(void *arg)
{
    struct link *link = arg;
    struct listener *listener = link->connection.listener;
    int fd = link->connection.fd;
    struct bufferevent *events =
        listener->tls ? listener->tls->connection(listener->tls_context, listener->base, fd, NULL)
                      : bufferevent_socket_new(listener->base, fd, BEV_OPT_CLOSE_ON_FREE);

    if (!(link->connection.events = events)) {
        link_free(link);
        return;
    }
    link->since = steady_seconds();
    enlist(link, &listener->arriving);
    bufferevent_setcb(events, on_head_bytes, NULL, on_end, link);
    bufferevent_set_max_single_read(events, HEAD_READ_BYTES);
    bufferevent_set_max_single_write(events, 256 * 1024);
    if (bufferevent_enable(events, EV_READ) < 0)
        link_free(link);
}

static void await_tls_of_all(void *arg)
{
    struct link *link = arg;

    link->of_all = (struct ticket){.granted = begin_reading, .arg = link};
    if (quota_enter(&link->connection.listener->tls_all, "", &link->of_all) < 0)
        link_free(link);
}

static void await_tls(struct link *link)
{
    struct listener *listener = link->connection.listener;
    char sender[QUOTA_SENDER_SIZE];

    enlist(link, &listener->awaiting_tls);
    connection_name_sender(&link->connection, &listener->tls_senders, sender);
    link->of_sender = (struct ticket){.granted = await_tls_of_all, .arg = link};
    if (quota_enter(&listener->tls_senders, sender, &link->of_sender) < 0)
        link_free(link);
}

static void add_link(struct listener *listener, int fd, const union socket_address *peer)
{
    struct link *link = calloc(1, sizeof *link);

    if (!link) {
        close(fd);
        return;
    }
    link->connection = (struct connection){.listener = listener, .fd = fd};
    name_address(link->connection.address, peer);
    link->since = steady_seconds();
    listener->count++;
    if (!(link->timer = evtimer_new(listener->base, on_timer, link)) ||
        evtimer_add(link->timer, &(struct timeval){.tv_sec = REQUEST_SECONDS}) < 0)
        link_free(link);
    else if (listener->tls)
        await_tls(link);
    else
        begin_reading(link);
}

/* Bytes that wait for us, and a TLS handshake that we have just answered, are not its fault. */
static bool is_dawdling(const struct link *link)
{
    int fd = link->connection.fd, waiting = 0;
    struct tcp_info info;
    socklen_t size = sizeof info;

    return steady_seconds() - link->since > CROWDED_PATIENCE_S ||
           (ioctl(fd, SIOCINQ, &waiting) == 0 && waiting == 0 &&
            getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
            MIN(info.tcpi_last_data_recv, info.tcpi_last_data_sent) > CROWDED_SILENCE_MS);
}

static void cut_dawdlers(struct listener *listener)
{
    struct link *link = TAILQ_FIRST(&listener->arriving), *next;

    for (int i = 0; link && i < RELIEF_LOOKS; i++, link = next) {
        bool is_in_the_way = listener->is_full || quota_is_crowded(&link->of_sender) ||
                             quota_is_crowded(&link->of_all);

        next = TAILQ_NEXT(link, entry);
        if (is_in_the_way && is_dawdling(link))
            cut(link, "it is slow to send its request, and the server has no room for others");
    }
}

static void on_pause_end(evutil_socket_t fd, short what, void *arg)
{
    struct listener *listener = arg;

    (void)fd, (void)what;
    if (listener->is_full)
        cut_dawdlers(listener);
    event_add(listener->acceptable, NULL);
}

/* From the newest on, since a link that goes can only let newer ones leave the list. */
static void drop_awaiting_tls(struct listener *listener, double before_seconds)
{
    for (struct link *link = TAILQ_LAST(&listener->awaiting_tls, links), *older; link;
         link = older) {
        older = TAILQ_PREV(link, links, entry);
        if (link->since < before_seconds)
            cut(link, "it has waited for TLS, and the server has no room for others");
    }
}

static void watch_tls_queue(struct listener *listener)
{
    if (!TAILQ_EMPTY(&listener->awaiting_tls) && !evtimer_pending(listener->tls_relief, NULL))
        evtimer_add(listener->tls_relief, &(struct timeval){.tv_usec = RELIEF_PAUSE_US});
}

static void on_tls_relief(evutil_socket_t fd, short what, void *arg)
{
    struct listener *listener = arg;

    (void)fd, (void)what;
    if (listener->is_full)
        drop_awaiting_tls(listener, steady_seconds() - CROWDED_PATIENCE_S);
    cut_dawdlers(listener);
    watch_tls_queue(listener);
}

/* Without room the socket stays readable, so it is left alone until there may be some. */
static void on_acceptable(evutil_socket_t socket, short what, void *arg)
{
    struct listener *listener = arg;
    size_t count = 0;

    (void)what;
    listener->is_full = listener->count >= listener->limit;
    for (; listener->count < listener->limit; count++) {
        union socket_address peer = {0};
        socklen_t size = sizeof peer;
        int fd = accept4(socket, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0) {
            listener->is_full =
                errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM;
            break;
        }
        add_link(listener, fd, &peer);
    }
    watch_tls_queue(listener);
    if (!listener->is_full && count < MANY_ACCEPTS)
        return;
    event_del(listener->acceptable);
    if (!evtimer_pending(listener->pause, NULL))
        evtimer_add(
            listener->pause,
            &(struct timeval){.tv_usec = listener->is_full ? RELIEF_PAUSE_US : ACCEPT_PAUSE_US});
}

int listener_reload(struct listener *listener, const struct config *config, struct error *error)
{
    struct tls_context *context;

    if (!listener->tls)
        return 0;
    context = listener->tls->server(config->server_tls_certificate, config->server_tls_key, error);
    if (!context)
        return -1;
    listener->tls->destroy(listener->tls_context);
    listener->tls_context = context;
    return 0;
}

static void size_for_descriptors(struct listener *listener)
{
    const rlim_t wanted = MAX_CONNECTIONS + 2 * RESERVED_DESCRIPTORS;
    struct rlimit limit = {0};
    int highest;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, wanted);
    setrlimit(RLIMIT_NOFILE, &limit);
    listener->limit = limit.rlim_cur > 2 * RESERVED_DESCRIPTORS
                          ? limit.rlim_cur - RESERVED_DESCRIPTORS
                          : limit.rlim_cur / 4;
    listener->limit = MIN(listener->limit, MAX_CONNECTIONS);
    /* Once there are threads, each doubling of the kernel's table would stall the loop. */
    if ((highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)limit.rlim_cur - 1)) >= 0)
        close(highest);
}

static int bind_socket(struct listener *listener, const char *text, struct error *error)
{
    struct address address;
    struct addrinfo *found;
    int on = 1, rc = 0, fd;

    if (address_parse(&address, "listen", text, error) < 0 ||
        !(found = address_resolve(&address, error)))
        return -1;
    /* The kernel cuts the backlog to net.core.somaxconn. */
    listener->fd = fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, UINT16_MAX) < 0)
        rc = fail(error,
                  "cannot listen on %s: %s; stop what uses it, or change listen in jobmeter.conf",
                  text, strerror(errno));
    freeaddrinfo(found);
    return rc;
}

static int set_up(struct listener *listener, const struct config *config, struct error *error)
{
    if (config->server_tls_certificate[0] &&
        (!(listener->tls = tls_load(error)) || listener_reload(listener, config, error) < 0))
        return -1;
    size_for_descriptors(listener);
    if (bind_socket(listener, config->server_listen, error) < 0)
        return -1;
    if (!(listener->pause = evtimer_new(listener->base, on_pause_end, listener)) ||
        !(listener->tls_relief = evtimer_new(listener->base, on_tls_relief, listener)) ||
        !(listener->acceptable = event_new(listener->base, listener->fd, EV_READ | EV_PERSIST,
                                           on_acceptable, listener)) ||
        event_priority_set(listener->pause, PRIORITY_NODES) < 0 ||
        event_priority_set(listener->acceptable, PRIORITY_NODES) < 0 ||
        event_add(listener->acceptable, NULL) < 0)
        return fail(error, "out of memory");
    return 0;
}

struct listener *listener_create(struct event_base *base, struct server *server,
                                 head_handler *handler, void *arg, struct error *error)
{
    struct listener *listener = calloc(1, sizeof *listener);

    if (!listener) {
        fail(error, "out of memory");
        return NULL;
    }
    *listener =
        (struct listener){.base = base, .server = server, .fd = -1, .handler = handler, .arg = arg};
    listener->tls_senders = (struct quota){.max_open = MAX_WITH_TLS_OF_SENDER};
    listener->tls_all = (struct quota){.max_open = MAX_WITH_TLS};
    TAILQ_INIT(&listener->awaiting_tls);
    TAILQ_INIT(&listener->arriving);
    TAILQ_INIT(&listener->lingering);
    if (set_up(listener, server->settings->config, error) < 0) {
        listener_destroy(listener);
        return NULL;
    }
    return listener;
}

static void free_links(struct links *list)
{
    for (struct link *link = TAILQ_FIRST(list), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        link_free(link);
    }
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    drop_awaiting_tls(listener, INFINITY);
    free_links(&listener->arriving);
    free_links(&listener->lingering);
    if (listener->acceptable)
        event_free(listener->acceptable);
    if (listener->pause)
        event_free(listener->pause);
    if (listener->tls_relief)
        event_free(listener->tls_relief);
    if (listener->fd >= 0)
        close(listener->fd);
    if (listener->tls_context)
        listener->tls->destroy(listener->tls_context);
    free(listener);
}
