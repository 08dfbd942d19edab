/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/access.h"

#include <errno.h>
#include <netinet/in.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/net/auth.h"
#include "common/net/http_head.h"
#include "web/page.h"

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define LOOPBACK_HOSTS "127.0.0.1 localhost [::1]"

static int open_loopback(struct endpoint *endpoint, struct error *error)
{
    struct sockaddr_in address = {
        AF_INET, htons(endpoint->portal->port), {htonl(INADDR_LOOPBACK)}, {0}};
    unsigned char secret[SECRET_BYTES];

    if ((endpoint->fd = socket(AF_INET, SOCKET_TYPE, 0)) < 0 ||
        setsockopt(endpoint->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(endpoint->fd, &address, sizeof address) < 0 || listen(endpoint->fd, SOMAXCONN) < 0 ||
        getsockname(endpoint->fd, &address, &(socklen_t){sizeof address}) < 0)
        return fail(error, "cannot listen on port %u of 127.0.0.1: %s; choose another with --port",
                    endpoint->portal->port, strerror(errno));
    endpoint->port = ntohs(address.sin_port);
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(endpoint->secret, sizeof endpoint->secret, secret, sizeof secret);
    return 0;
}

/* A portal that was killed leaves its socket behind. */
static void remove_dead_socket(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    struct stat file;

    if (fd < 0)
        return;
    if (lstat(address->sun_path, &file) == 0 && S_ISSOCK(file.st_mode) &&
        connect(fd, address, sizeof *address) < 0 && errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(fd);
}

static int open_site(struct endpoint *endpoint, struct error *error)
{
    const struct config *config = endpoint->portal->config;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = endpoint->portal->socket;

    if (!*config->portal_proxy_user || !*config->portal_hosts)
        return fail(error, "a site's portal needs proxy_user and hosts in the [portal] section of "
                           "jobmeter.conf");
    if (auth_find_user("proxy_user", config->portal_proxy_user, &endpoint->proxy_uid, error) < 0)
        return -1;
    if (!*path || strlen(path) >= sizeof address.sun_path)
        return fail(error, "the socket's path must have 1 to %zu bytes",
                    sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));
    remove_dead_socket(&address);
    /* The file's mode cannot name the proxy, whose group we are not in. The peer's uid decides. */
    if ((endpoint->fd = socket(AF_UNIX, SOCKET_TYPE, 0)) < 0 ||
        bind(endpoint->fd, &address, sizeof address) < 0 || chmod(path, 0666) < 0 ||
        listen(endpoint->fd, SOMAXCONN) < 0)
        return fail(error, "cannot listen on %s: %s", path, strerror(errno));
    return 0;
}

int endpoint_open(struct endpoint *endpoint, const struct portal *portal, struct error *error)
{
    *endpoint = (struct endpoint){.portal = portal, .fd = -1};
    if ((portal->way == PORTAL_SITE ? open_site(endpoint, error)
                                    : open_loopback(endpoint, error)) == 0)
        return 0;
    if (endpoint->fd >= 0)
        close(endpoint->fd);
    return -1;
}

void endpoint_close(struct endpoint *endpoint)
{
    if (endpoint->portal->way == PORTAL_SITE)
        unlink(endpoint->portal->socket);
    close(endpoint->fd);
}

static bool refuse(struct reply *reply, int status, const char *why)
{
    reply_refuse(reply, status, why);
    return false;
}

bool access_check_peer(const struct endpoint *endpoint, int fd, struct reply *reply)
{
    struct ucred peer;

    return endpoint->portal->way != PORTAL_SITE ||
           (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.uid == endpoint->proxy_uid) ||
           refuse(reply, HTTP_FORBIDDEN, "only proxy_user of jobmeter.conf may use this socket");
}

bool access_check_method(const char *method, struct reply *reply)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0 ||
           refuse(reply, HTTP_BADMETHOD, "the portal only shows: use GET or HEAD");
}

void access_add_slash(const char *folder, struct reply *reply)
{
    reply_refuse(reply, HTTP_MOVETEMP, "the address ends with a slash");
    reply->folder = folder;
}

/* The port does not count, since a tunnel may change it. */
static bool is_listed(const char *host, const char *list)
{
    size_t length =
        *host == '[' ? strcspn(host, "]") + (strchr(host, ']') != NULL) : strcspn(host, ":");

    while (*(list += strspn(list, ", \t"))) {
        size_t listed = strcspn(list, ", \t");

        if (listed == length && strncasecmp(list, host, length) == 0)
            return true;
        list += listed;
    }
    return false;
}

static bool take_secret(const struct endpoint *endpoint, struct page_request *request,
                        struct reply *reply)
{
    size_t length = strcspn(request->target, "/?");

    if (length != strlen(endpoint->secret) ||
        sodium_memcmp(request->target, endpoint->secret, length) != 0)
        return refuse(reply, HTTP_FORBIDDEN,
                      "open the whole address that jobmeter web printed; it changes at each start");
    if (request->target[length] != '/') {
        access_add_slash(endpoint->secret, reply);
        return false;
    }
    request->target += length + 1;
    return true;
}

bool access_check_head(const struct endpoint *endpoint, char *head, struct page_request *request,
                       struct reply *reply)
{
    bool is_site = endpoint->portal->way == PORTAL_SITE;
    const char *name, *value, *host = NULL, *user = NULL;
    size_t nhosts = 0, nusers = 0;
    struct request_line line;
    struct error error;
    int more;

    if (head_take_request_line(&head, &line, &error) < 0)
        return refuse(reply, HTTP_BADREQUEST, error.text);
    *request = (struct page_request){.is_head = strcmp(line.method, "HEAD") == 0,
                                     .target = line.target + (*line.target == '/')};
    while ((more = head_take_header(&head, &name, &value, &error)) > 0) {
        if (strcasecmp(name, "Host") == 0)
            host = value, nhosts++;
        if (strcasecmp(name, USER_HEADER) == 0)
            user = value, nusers++;
    }
    if (more < 0)
        return refuse(reply, HTTP_BADREQUEST, error.text);
    if (!access_check_method(line.method, reply))
        return false;
    /* Another site's page can point a name of its own at this address. */
    if (nhosts != 1 ||
        !is_listed(host, is_site ? endpoint->portal->config->portal_hosts : LOOPBACK_HOSTS))
        return refuse(reply, HTTP_FORBIDDEN,
                      is_site ? "the Host header is none of the hosts in jobmeter.conf"
                              : "the Host header must be 127.0.0.1 or localhost");
    if (!is_site)
        return take_secret(endpoint, request, reply);
    if (nusers != 1 || !*user)
        return refuse(reply, HTTP_FORBIDDEN,
                      "the proxy must log the user in, and send the name in one " USER_HEADER
                      " header");
    request->user = user;
    return true;
}
