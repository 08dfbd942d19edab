/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Many connections that behave badly, to a jobmeter-server on this host's loopback, by
 * $JOBMETER_CONF. One that the server closes is opened again, until the time is up. If the server's
 * URL is https, whatever they send goes through TLS.
 *
 *   crowd HOW CONNECTIONS SECONDS
 *
 * Prints "ready" once all have been open, and at the end how many it has opened. */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/client.h"
#include "t/server/samples.h"

#define MAX_CONNECTIONS 8000
#define MAX_SECONDS 120
#define EVENTS_AT_ONCE 256

/* A request is the prefix, then the filler as often as said, and then the suffix. */
static const struct habit {
    const char *name;
    const char *path; /* if the request is sealed, with this user's credential; else it is raw */
    const char *prefix, *filler;
    size_t times;
    const char *suffix;
    size_t withheld;  /* bytes at its end that are never sent */
    bool never_reads; /* the answer */
    bool only_greets; /* with TLS, it leaves the server's part of the handshake unanswered */
} habits[] = {
    {"silent", NULL, "", "", 0, ""},
    {"greeting", NULL, "x", "", 0, "", 0, true, true},
    {"first-line", NULL, "POST " PATH_BATCH " HTTP/1.1\r\n", "", 0, ""},
    {"long-head", NULL, "POST " PATH_BATCH " HTTP/1.1\r\nX: ", "x", 8100, ""},
    {"no-credential", NULL, "POST " PATH_BATCH " HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n", "x",
     20000, ""},
    {"bad-credential", NULL, "POST " PATH_BATCH " HTTP/1.1\r\nAuthorization: MUNGE MUNGE:AwQFA",
     "A", 171, ":\r\n\r\n"},
    {"scrape", NULL, "GET /metrics HTTP/1.1\r\n\r\n", "", 0, ""},
    {"batch", PATH_BATCH, "", " ", 20000, "{}", 1},
    {"half-query", PATH_QUERY, "", " ", 20000, "{}", 1},
    {"query", PATH_QUERY, "{\"steps\":true,\"fields\":[\"name\",\"nodelist\"]}", "", 0, ""},
    {"unread-query", PATH_QUERY, "{\"steps\":true,\"fields\":[\"name\",\"nodelist\"]}", "", 0, "",
     0, true},
};

struct connection {
    int fd;
    SSL *tls;
    struct buffer request;
    size_t sent;
};

static struct config *config;
static struct error error;
static const struct habit *habit;
static struct buffer text;
static struct sockaddr_in server;
static SSL_CTX *tls;
static int epoll;
static size_t nopened;

static bool is_shaking_hands(const struct connection *connection)
{
    return connection->tls && !habit->only_greets && !SSL_is_init_finished(connection->tls);
}

static void send_more(struct connection *connection, int operation)
{
    const struct buffer *request = habit->path ? &connection->request : &text;
    size_t size = request->size - habit->withheld, left = size - connection->sent;
    struct epoll_event event = {habit->never_reads ? EPOLLRDHUP : EPOLLIN, {.ptr = connection}};
    ssize_t sent = 0;

    if (left > 0 && connection->tls)
        sent = SSL_write(connection->tls, request->data + connection->sent, (int)left);
    else if (left > 0)
        sent = write(connection->fd, request->data + connection->sent, left);
    connection->sent += sent > 0 ? (size_t)sent : 0;
    if (connection->tls && SSL_want_read(connection->tls))
        event.events |= is_shaking_hands(connection) ? EPOLLIN : 0;
    else if (connection->sent < size)
        event.events |= EPOLLOUT;
    epoll_ctl(epoll, operation, connection->fd, &event);
}

/* Whether the server has not closed. */
static bool read_more(struct connection *connection)
{
    static char answer[65536];
    int size;

    if (!connection->tls)
        return read(connection->fd, answer, sizeof answer) > 0;
    size = SSL_read(connection->tls, answer, sizeof answer);
    return size > 0 || SSL_get_error(connection->tls, size) == SSL_ERROR_WANT_READ;
}

static void prepare(struct connection *connection)
{
    struct seal_key key;

    connection->request.size = connection->sent = 0;
    exit_unless(!habit->path ||
                    sample_request(config, habit->path, (struct bytes){text.data, text.size}, &key,
                                   &connection->request, &error) == 0,
                error.text);
}

/* It closes with a reset, so that the ports of this host are not used up. */
static void open_connection(struct connection *connection)
{
    connection->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    exit_unless(connection->fd >= 0, "out of descriptors; raise ulimit -n");
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
    (void)!connect(connection->fd, (struct sockaddr *)&server, sizeof server);
    if (tls) {
        exit_unless((connection->tls = SSL_new(tls)), "out of memory");
        SSL_set_fd(connection->tls, connection->fd);
        SSL_set_connect_state(connection->tls);
    }
    send_more(connection, EPOLL_CTL_ADD);
    nopened++;
}

static void on_event(struct connection *connection, uint32_t events)
{
    if (events == EPOLLOUT || (events == EPOLLIN && is_shaking_hands(connection) && text.size > 0 &&
                               recv(connection->fd, &(char){0}, 1, MSG_PEEK) > 0)) {
        send_more(connection, EPOLL_CTL_MOD);
    } else if (habit->never_reads || !read_more(connection)) {
        SSL_free(connection->tls);
        ERR_clear_error();
        close(connection->fd);
        prepare(connection);
        open_connection(connection);
    }
}

static void set_up(const char *how)
{
    for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
        if (strcmp(habits[i].name, how) == 0)
            habit = &habits[i];
    exit_unless(habit, "see t/server/crowd.c for its habits");
    put_bytes(&text, habit->prefix, strlen(habit->prefix));
    for (size_t i = 0; i < habit->times; i++)
        put_bytes(&text, habit->filler, strlen(habit->filler));
    put_bytes(&text, habit->suffix, strlen(habit->suffix));
    exit_unless((config = config_load(NULL, NULL, &error)), error.text);
    exit_unless(sample_prepare_load(config, &server, &error) == 0, error.text);
    if (strncmp(config->cluster_server, "https:", 6) == 0)
        exit_unless((tls = SSL_CTX_new(TLS_client_method())), "out of memory");
    signal(SIGPIPE, SIG_IGN);
    exit_unless((epoll = epoll_create1(0)) >= 0, "out of descriptors");
}

int main(int argc, char **argv)
{
    static struct connection connections[MAX_CONNECTIONS];
    size_t count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    double seconds = argc == 4 ? strtod(argv[3], NULL) : 0, end;

    log_open("crowd", false);
    exit_unless(count > 0 && count <= MAX_CONNECTIONS && seconds <= MAX_SECONDS,
                "see t/server/crowd.c for its usage");
    set_up(argv[1]);
    for (size_t i = 0; i < count; i++)
        prepare(&connections[i]);
    for (size_t i = 0; i < count; i++)
        open_connection(&connections[i]);
    puts("ready");
    fflush(stdout);
    for (end = steady_seconds() + seconds; steady_seconds() < end;) {
        struct epoll_event events[EVENTS_AT_ONCE];
        int nevents = epoll_wait(epoll, events, EVENTS_AT_ONCE, 100);

        for (int i = 0; i < nevents; i++)
            on_event(events[i].data.ptr, events[i].events);
    }
    printf("%zu\n", nopened);
    return 0;
}
