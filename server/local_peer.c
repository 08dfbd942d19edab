/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/local_peer.h"

#include <netinet/in.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <unistd.h>

union end {
    struct sockaddr_in6 six; /* first, as it is the largest */
    struct sockaddr_in four;
    struct sockaddr any;
};

static void name_end(const union end *end, uint16_t *port, uint32_t address[4])
{
    *port = end->any.sa_family == AF_INET ? end->four.sin_port : end->six.sin6_port;
    if (end->any.sa_family == AF_INET)
        address[0] = end->four.sin_addr.s_addr;
    else
        memcpy(address, &end->six.sin6_addr, sizeof end->six.sin6_addr);
}

/* sock_diag(7) finds a socket by its two ends. The peer's has ours the other way round. */
long local_peer_uid(int fd)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 request;
    } question = {
        {.nlmsg_len = sizeof question,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_protocol = IPPROTO_TCP,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg found;
    } answer = {0};
    struct inet_diag_sockid *id = &question.request.id;
    union end own = {0}, peer = {0};
    long uid = -1;
    int kernel;

    if (getsockname(fd, &own.any, &(socklen_t){sizeof own}) < 0 ||
        getpeername(fd, &peer.any, &(socklen_t){sizeof peer}) < 0 ||
        (kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)) < 0)
        return -1;
    question.request.sdiag_family = (uint8_t)own.any.sa_family;
    name_end(&peer, &id->idiag_sport, id->idiag_src);
    name_end(&own, &id->idiag_dport, id->idiag_dst);
    /* A socket that its process has closed has no inode, and passes for root's. */
    if (send(kernel, &question, sizeof question, MSG_DONTWAIT) == sizeof question &&
        recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
        answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.found.idiag_inode != 0)
        uid = answer.found.idiag_uid;
    close(kernel);
    return uid;
}
