/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/net/client.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fcntl.h>
#include <jansson.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/net/address.h"
#include "common/net/auth.h"
#include "common/net/tls.h"

/* Seconds of silence. The server begins an answer at once, but a large sum may take long. */
#define CONNECT_TIMEOUT_S 15
#define STREAM_TIMEOUT_S 600

/* A server whose backlog is full drops a connection's first packet, and the kernel would send it
 * again only after a second. */
#define QUICK_CONNECTS 4
#define QUICK_CONNECT_US 200000

#define BUSY_TRIES 10
#define BUSY_PAUSE_US 50000
#define MAX_HEADERS 16384
#define MAX_SMALL_ANSWER (256 * 1024)

struct request {
    struct address address;
    uid_t server_uid;
    const uid_t *viewer;
    const char *path;
    struct bytes body;
    const struct tls_module *tls;
    struct tls_context *tls_context;
    struct event_base *base;
    struct exchange *exchange;
    struct event *tick;
    struct event *connect_timer;
    struct evhttp_connection *connection;

    int status;
    bool is_sealed; /* only a refusal may be in clear */
    struct seal seal;
    struct buffer arrived;
    size_t taken; /* of what has arrived */
    enum {
        UNDER_WAY,
        COMPLETE,
        BROKEN,
        TIMED_OUT,
        NOT_CONNECTED, /* yet; nothing has been sent */
    } state;
};

static int on_headers(struct evhttp_request *http, void *arg)
{
    const char *type = evhttp_find_header(evhttp_request_get_input_headers(http), "Content-Type");
    struct request *request = arg;

    request->status = evhttp_request_get_response_code(http);
    request->is_sealed = type && strcmp(type, SEAL_CONTENT_TYPE) == 0;
    return 0;
}

static struct bytes unread(const struct request *request)
{
    const struct buffer *arrived = &request->arrived;

    return (struct bytes){arrived->data ? arrived->data + request->taken : NULL,
                          arrived->size - request->taken};
}

static void on_piece(struct evhttp_request *http, void *arg)
{
    struct request *request = arg;
    struct evbuffer *piece = evhttp_request_get_input_buffer(http);
    struct buffer *arrived = &request->arrived;
    size_t size = evbuffer_get_length(piece);

    if (request->taken > 0) {
        memmove(arrived->data, unread(request).data, unread(request).size);
        arrived->size -= request->taken;
        request->taken = 0;
    }
    if (!buffer_reserve(arrived, size)) {
        request->state = BROKEN;
        return;
    }
    evbuffer_remove(piece, arrived->data + arrived->size, size);
    arrived->size += size;
}

static void on_error(enum evhttp_request_error cause, void *arg)
{
    struct request *request = arg;

    request->state = cause == EVREQ_HTTP_TIMEOUT ? TIMED_OUT : BROKEN;
}

/* A connection that was refused comes here too, as a request without a status. */
static void on_end(struct evhttp_request *http, void *arg)
{
    struct request *request = arg;

    if (request->state == UNDER_WAY)
        request->state = http && request->status ? COMPLETE : BROKEN;
    if (request->state == COMPLETE)
        on_piece(http, arg);
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
    struct request *request = arg;

    (void)fd, (void)what;
    if (!request->exchange->meanwhile(request->exchange->arg) && request->state == UNDER_WAY)
        request->state = TIMED_OUT;
}

static void on_connect_timer(evutil_socket_t unused, short what, void *arg)
{
    struct request *request = arg;
    int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(request->connection));
    struct tcp_info info;

    (void)unused, (void)what;
    if (request->state == UNDER_WAY &&
        getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
        info.tcpi_state == TCP_SYN_SENT)
        request->state = NOT_CONNECTED;
}

/* Neither libevent nor libmunge keeps a write to a closed socket from raising SIGPIPE. */
static sigset_t hold_sigpipe(void)
{
    sigset_t pipe, before;

    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe, &before);
    return before;
}

static void release_sigpipe(const sigset_t *before)
{
    sigset_t pipe;

    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    sigtimedwait(&pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* Run until the answer has begun and that much of its body is here, or it has ended. */
static void wait_for(struct request *request, size_t bytes)
{
    while (request->state == UNDER_WAY && (!request->status || unread(request).size < bytes))
        if (event_base_loop(request->base, EVLOOP_ONCE) != 0)
            request->state = BROKEN;
}

static bool connect_to(struct request *request, const struct addrinfo *to)
{
    struct bufferevent *events = NULL;
    char host[NI_MAXHOST];

    if (request->connection)
        evhttp_connection_free(request->connection);
    request->connection = NULL;
    if (getnameinfo(to->ai_addr, to->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return false;
    if (request->tls && !(events = request->tls->connection(request->tls_context, request->base, -1,
                                                            request->address.host)))
        return false;
    request->connection = evhttp_connection_base_bufferevent_new(request->base, NULL, events, host,
                                                                 request->address.port);
    if (!request->connection)
        return false;
    evhttp_connection_set_timeout(request->connection, CONNECT_TIMEOUT_S);
    evhttp_connection_set_max_headers_size(request->connection, MAX_HEADERS);
    return true;
}

static void post(struct request *request, const char *authorization, const struct buffer *sealed)
{
    struct evhttp_request *http = evhttp_request_new(on_end, request);
    struct evkeyvalq *headers;

    request->state = BROKEN;
    if (!http)
        return;
    evhttp_request_set_header_cb(http, on_headers);
    evhttp_request_set_chunked_cb(http, on_piece);
    evhttp_request_set_error_cb(http, on_error);
    headers = evhttp_request_get_output_headers(http);
    evhttp_add_header(headers, "Host", request->address.authority);
    evhttp_add_header(headers, "Connection", "close");
    evhttp_add_header(headers, "Content-Type", SEAL_CONTENT_TYPE);
    evhttp_add_header(headers, "Authorization", authorization);
    evbuffer_add(evhttp_request_get_output_buffer(http), sealed->data, sealed->size);
    request->state = UNDER_WAY;
    if (evhttp_make_request(request->connection, http, EVHTTP_REQ_POST, request->path) < 0)
        request->state = BROKEN;
    wait_for(request, 0);
}

static const char *tls_problem(const struct request *request)
{
    if (!request->tls || !request->connection)
        return NULL;
    return request->tls->problem(evhttp_connection_get_bufferevent(request->connection));
}

/* libevent would try only a name's first address, and "localhost" often has two. */
static int send_request(struct request *request, const char *credential,
                        const struct buffer *sealed, struct error *error)
{
    struct addrinfo *addresses = address_resolve(&request->address, error);
    const char *at = request->address.authority, *problem = NULL;
    char authorization[1024];

    if (!addresses)
        return -1;
    snprintf(authorization, sizeof authorization, AUTH_SCHEME "%s", credential);
    for (const struct addrinfo *to = addresses;
         to && !request->status && !problem && request->state != TIMED_OUT; to = to->ai_next) {
        for (int tries = 0; connect_to(request, to); tries++) {
            if (tries < QUICK_CONNECTS)
                evtimer_add(request->connect_timer, &(struct timeval){.tv_usec = QUICK_CONNECT_US});
            post(request, authorization, sealed);
            evtimer_del(request->connect_timer);
            if (request->state != NOT_CONNECTED)
                break;
        }
        problem = tls_problem(request);
    }
    freeaddrinfo(addresses);
    if (request->status)
        return 0;
    if (problem)
        return fail(error,
                    "TLS to jobmeter-server at %s failed: %s; check server and tls_ca in "
                    "jobmeter.conf",
                    at, problem);
    if (request->state == TIMED_OUT)
        return fail(error, "jobmeter-server at %s does not answer in time; see its log", at);
    return fail(error,
                "cannot reach jobmeter-server at %s; start it, or correct server in "
                "jobmeter.conf",
                at);
}

/* libevent ends the process if it cannot make the pipe of a new base, so see that it can. */
static struct event_base *new_base(void)
{
    int fds[4] = {-1, -1, -1, -1};
    bool room = pipe2(fds, O_CLOEXEC) == 0 && pipe2(fds + 2, O_CLOEXEC) == 0;

    for (size_t i = 0; i < 4 && fds[i] >= 0; i++)
        close(fds[i]);
    return room ? event_base_new() : NULL;
}

static int prepare(struct request *request, const struct config *config, struct error *error)
{
    if (request->body.size > REQUEST_MAX_BODY - SEAL_OVERHEAD)
        return fail(error, "the request is larger than the server's limit of %d KiB; ask for less",
                    REQUEST_MAX_BODY / 1024);
    if (address_parse(&request->address, "server", config->cluster_server, error) < 0 ||
        auth_find_user("server_user", config->cluster_server_user, &request->server_uid, error) < 0)
        return -1;
    if (request->address.tls &&
        (!(request->tls = tls_load(error)) ||
         !(request->tls_context = request->tls->client(config->cluster_tls_ca, error))))
        return -1;
    if (!(request->base = new_base()) ||
        !(request->connect_timer = evtimer_new(request->base, on_connect_timer, request)))
        return fail(error, "cannot make a request: out of memory or descriptors");
    if (request->exchange && request->exchange->meanwhile &&
        (!(request->tick = event_new(request->base, request->exchange->fd, EV_READ | EV_PERSIST,
                                     on_tick, request)) ||
         event_add(request->tick, &(struct timeval){.tv_usec = 250000}) < 0))
        return fail(error, "cannot make a request: out of memory");
    return 0;
}

static int cut_short(const struct request *request, struct error *error)
{
    return fail(error, "the answer of jobmeter-server at %s was cut short; try again",
                request->address.authority);
}

/* request_read, for a caller that holds SIGPIPE. */
static int read_frame(struct request *request, struct buffer *buffer, struct error *error)
{
    while (!request->seal.has_ended) {
        struct bytes rest = unread(request);
        int rc = request->is_sealed ? seal_take(&request->seal, &rest, buffer) : -1;

        request->taken = request->arrived.size - rest.size;
        if (rc > 0)
            return 1;
        if (rc < 0 && buffer->failed)
            return fail(error, "out of memory");
        if (rc < 0)
            return fail(error,
                        "what answers at %s has not proved to be jobmeter-server: its answer is "
                        "not sealed with the request's key",
                        request->address.authority);
        if (request->state != UNDER_WAY)
            return cut_short(request, error);
        wait_for(request, rest.size + 1);
    }
    return 0;
}

static void refusal(struct request *request, struct error *error)
{
    struct buffer opened = {0};
    struct bytes text;
    char why[400] = "";

    if (request->is_sealed)
        read_frame(request, &opened, NULL);
    else
        wait_for(request, sizeof why);
    text = request->is_sealed ? (struct bytes){opened.data, opened.size} : unread(request);
    if (text.data)
        memcpy(why, text.data, MIN(text.size, sizeof why - 1));
    free(opened.data);
    why[why[0] == '<' ? 0 : strcspn(why, "\r\n")] = '\0';
    fail(error, "jobmeter-server at %s refused (%d)%s%s", request->address.authority,
         request->status, why[0] ? ": " : "", why);
}

/* A credential is good once, so each try has a key of its own. */
static int try_once(struct request *request, const struct config *config, struct error *error)
{
    struct buffer sealed = {0};
    struct seal_key key;
    char *credential = auth_new_key(config, request->server_uid, request->viewer, &key, error);
    int rc;

    if (!credential)
        return -1;
    request->status = 0;
    request->arrived.size = request->taken = 0;
    seal_request(&key, request->path, request->body, &sealed);
    seal_init(&request->seal, &key, SEAL_ANSWER, request->path);
    rc = sealed.failed ? fail(error, "cannot make a request: out of memory")
                       : send_request(request, credential, &sealed, error);
    free(sealed.data);
    free(credential);
    return rc;
}

static int begin(struct request *request, const struct config *config, struct error *error)
{
    if (prepare(request, config, error) < 0)
        return -1;
    for (int tries = 1;; tries++) {
        if (try_once(request, config, error) < 0)
            return -1;
        if (request->status == HTTP_OK)
            return 0;
        refusal(request, error);
        if (request->status != HTTP_BUSY || request->exchange || tries == BUSY_TRIES)
            return -1;
        usleep((useconds_t)tries * BUSY_PAUSE_US);
    }
}

static struct request *request_create(const char *path, const void *body, size_t size,
                                      struct error *error)
{
    struct request *request = calloc(1, sizeof *request);

    if (request)
        *request = (struct request){.path = path, .body = {body, size}};
    else
        fail(error, "cannot make a request: out of memory");
    return request;
}

struct request *request_open(const struct config *config, const uid_t *viewer, const char *path,
                             const void *body, size_t size, struct error *error)
{
    struct request *request = request_create(path, body, size, error);
    sigset_t signals = hold_sigpipe();

    if (request)
        request->viewer = viewer;
    if (request && begin(request, config, error) < 0) {
        request_close(request);
        request = NULL;
    }
    if (request)
        evhttp_connection_set_timeout(request->connection, STREAM_TIMEOUT_S);
    release_sigpipe(&signals);
    return request;
}

int request_read(struct request *request, struct buffer *buffer, struct error *error)
{
    sigset_t signals = hold_sigpipe();
    int rc = read_frame(request, buffer, error);

    release_sigpipe(&signals);
    return rc;
}

void request_close(struct request *request)
{
    if (!request)
        return;
    if (request->connection)
        evhttp_connection_free(request->connection);
    if (request->tick)
        event_free(request->tick);
    if (request->connect_timer)
        event_free(request->connect_timer);
    if (request->base)
        event_base_free(request->base);
    if (request->tls_context)
        request->tls->destroy(request->tls_context);
    free(request->arrived.data);
    free(request);
}

static json_t *read_json(struct request *request, struct error *error)
{
    struct buffer text = {0};
    json_t *json = NULL;
    int rc;

    while ((rc = read_frame(request, &text, error)) > 0 && text.size <= MAX_SMALL_ANSWER)
        continue;
    if (rc > 0 || (rc == 0 && !(json = json_loadb((const char *)text.data, text.size, 0, NULL))))
        fail(error, "the answer of jobmeter-server at %s is not JSON", request->address.authority);
    free(text.data);
    return json;
}

json_t *request_exchange(const struct config *config, const char *path, const void *body,
                         size_t size, struct exchange *exchange, struct error *error)
{
    struct request *request = request_create(path, body, size, error);
    sigset_t signals = hold_sigpipe();
    json_t *json = NULL;

    if (request)
        request->exchange = exchange;
    if (request && begin(request, config, error) == 0)
        json = read_json(request, error);
    exchange->status = request ? request->status : 0;
    request_close(request);
    release_sigpipe(&signals);
    return json;
}

json_t *request_json_as(const struct config *config, const uid_t *viewer, const char *path,
                        struct error *error)
{
    struct request *request = request_open(config, viewer, path, "", 0, error);
    sigset_t signals = hold_sigpipe();
    json_t *json = request ? read_json(request, error) : NULL;

    request_close(request);
    release_sigpipe(&signals);
    return json;
}

json_t *request_json(const struct config *config, const char *path, const void *body, size_t size,
                     struct error *error)
{
    return request_exchange(config, path, body, size, &(struct exchange){0}, error);
}
