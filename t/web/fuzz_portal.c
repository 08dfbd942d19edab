/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the portal reads of a request before a page runs: the head at either socket, and the URL. */
#include <stdlib.h>
#include <string.h>

#include "web/access.h"
#include "web/page.h"

#define SECRET "0123456789abcdef0123456789abcdef"

static void require(bool ok)
{
    if (!ok)
        abort();
}

/* A page's link to itself cannot leave its attribute, and leads to the same arguments. */
static void check_link(const char *text)
{
    static struct page page;
    static struct target again;
    static char link[LINK_SIZE];

    if (target_parse(&page.target, text, NULL) < 0)
        return;
    page.root = "";
    page_self(link, &page, NULL);
    require(!strpbrk(link, "\"'<>\\: \r\n") && *link != '/');
    if (strlen(link) > TARGET_MAX_BYTES)
        return;
    require(target_parse(&again, link, NULL) == 0 && again.nparts == page.target.nparts &&
            again.narguments == page.target.narguments);
    for (size_t i = 0; i < again.narguments; i++)
        require(strcmp(again.arguments[i].name, page.target.arguments[i].name) == 0 &&
                strcmp(again.arguments[i].value, page.target.arguments[i].value) == 0);
}

static void check_head(const struct portal *portal, const uint8_t *data, size_t size)
{
    struct endpoint endpoint = {portal, .secret = SECRET};
    char *head = strndup((const char *)data, size);
    struct page_request request;
    struct reply reply = {0};

    if (access_check_head(&endpoint, head, &request, &reply)) {
        require(portal->way == PORTAL_SITE ? request.user && *request.user
                                           : memmem(data, size, SECRET, strlen(SECRET)) != NULL);
        check_link(request.target);
    } else {
        require(reply.status > HTTP_OK);
    }
    free(reply.body.data);
    free(head);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct config config = {.portal_hosts = "portal.test, localhost"};

    check_head(&(struct portal){&config, .way = PORTAL_LOOPBACK}, data, size);
    check_head(&(struct portal){&config, .way = PORTAL_SITE}, data, size);
    return 0;
}
