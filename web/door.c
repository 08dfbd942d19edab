/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/door.h"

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

static int open_loopback(struct door *door, struct error *error)
{
    struct sockaddr_in address = {
        AF_INET, htons(door->portal->port), {htonl(INADDR_LOOPBACK)}, {0}};
    unsigned char secret[SECRET_BYTES];

    if ((door->fd = socket(AF_INET, SOCKET_TYPE, 0)) < 0 ||
        setsockopt(door->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(door->fd, &address, sizeof address) < 0 || listen(door->fd, SOMAXCONN) < 0 ||
        getsockname(door->fd, &address, &(socklen_t){sizeof address}) < 0)
        return fail(error, "cannot listen on port %u of 127.0.0.1: %s; choose another with --port",
                    door->portal->port, strerror(errno));
    door->port = ntohs(address.sin_port);
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(door->secret, sizeof door->secret, secret, sizeof secret);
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

static int open_site(struct door *door, struct error *error)
{
    const struct config *config = door->portal->config;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = door->portal->socket;

    if (!*config->portal_proxy_user || !*config->portal_hosts)
        return fail(error, "a site's portal needs proxy_user and hosts in the [portal] section of "
                           "jobmeter.conf");
    if (auth_find_user("proxy_user", config->portal_proxy_user, &door->proxy_uid, error) < 0)
        return -1;
    if (!*path || strlen(path) >= sizeof address.sun_path)
        return fail(error, "the socket's path must have 1 to %zu bytes",
                    sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));
    remove_dead_socket(&address);
    /* The file's mode cannot name the proxy, whose group we are not in. The peer's uid decides. */
    if ((door->fd = socket(AF_UNIX, SOCKET_TYPE, 0)) < 0 ||
        bind(door->fd, &address, sizeof address) < 0 || chmod(path, 0666) < 0 ||
        listen(door->fd, SOMAXCONN) < 0)
        return fail(error, "cannot listen on %s: %s", path, strerror(errno));
    return 0;
}

int door_open(struct door *door, const struct portal *portal, struct error *error)
{
    *door = (struct door){.portal = portal, .fd = -1};
    if ((portal->way == PORTAL_SITE ? open_site(door, error) : open_loopback(door, error)) == 0)
        return 0;
    if (door->fd >= 0)
        close(door->fd);
    return -1;
}

void door_close(struct door *door)
{
    if (door->portal->way == PORTAL_SITE)
        unlink(door->portal->socket);
    close(door->fd);
}

static bool refuse(struct reply *reply, int status, const char *why)
{
    reply_refuse(reply, status, why);
    return false;
}

bool door_check_peer(const struct door *door, int fd, struct reply *reply)
{
    struct ucred peer;

    return door->portal->way != PORTAL_SITE ||
           (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.uid == door->proxy_uid) ||
           refuse(reply, HTTP_FORBIDDEN, "only proxy_user of jobmeter.conf may use this socket");
}

bool door_check_method(const char *method, struct reply *reply)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0 ||
           refuse(reply, HTTP_BADMETHOD, "the portal only shows: use GET or HEAD");
}

void door_add_slash(const char *folder, struct reply *reply)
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

static bool take_secret(const struct door *door, struct page_request *request, struct reply *reply)
{
    size_t length = strcspn(request->target, "/?");

    if (length != strlen(door->secret) || sodium_memcmp(request->target, door->secret, length) != 0)
        return refuse(reply, HTTP_FORBIDDEN,
                      "open the whole address that jobmeter web printed; it changes at each start");
    if (request->target[length] != '/') {
        door_add_slash(door->secret, reply);
        return false;
    }
    request->target += length + 1;
    return true;
}

bool door_check_head(const struct door *door, char *head, struct page_request *request,
                     struct reply *reply)
{
    bool is_site = door->portal->way == PORTAL_SITE;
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
    if (!door_check_method(line.method, reply))
        return false;
    /* Another site's page can point a name of its own at this address. */
    if (nhosts != 1 ||
        !is_listed(host, is_site ? door->portal->config->portal_hosts : LOOPBACK_HOSTS))
        return refuse(reply, HTTP_FORBIDDEN,
                      is_site ? "the Host header is none of the hosts in jobmeter.conf"
                              : "the Host header must be 127.0.0.1 or localhost");
    if (!is_site)
        return take_secret(door, request, reply);
    if (nusers != 1 || !*user)
        return refuse(reply, HTTP_FORBIDDEN,
                      "the proxy must log the user in, and send the name in one " USER_HEADER
                      " header");
    request->user = user;
    return true;
}
