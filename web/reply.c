/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/reply.h"

#include <pwd.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "report/render/escape.h"
#include "web/frame.h"

/* Under Open OnDemand the portal shares its origin with a shell, so no script but ours may run.
 * Without a Referer, no link gives the secret away. */
#define GUARD_HEADERS                                                                              \
    "Content-Security-Policy: default-src 'none'; style-src 'self'; script-src 'self'; "           \
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "                     \
    "frame-ancestors 'none'\r\n"                                                                   \
    "X-Content-Type-Options: nosniff\r\n"                                                          \
    "Referrer-Policy: no-referrer\r\n"                                                             \
    "Cross-Origin-Resource-Policy: same-origin\r\n"

static ssize_t add_to_body(void *arg, const char *data, size_t size)
{
    struct buffer *body = arg;

    if (body->size + size > (size_t)PAGE_MAX_MIB << 20)
        body->failed = true;
    if (!body->failed)
        put_bytes(body, data, size);
    return body->failed ? 0 : (ssize_t)size;
}

/* Fails for a target that makes no sense, but the page can still say so. */
static int open_page(struct page *page, struct reply *reply, const struct portal *portal,
                     const struct page_request *request, struct error *error)
{
    static const char ups[3 * TARGET_MAX_PARTS + 1] = "../../../../../../../../";
    int rc;

    *page = (struct page){.config = portal->config, .label = portal->label, .now = time(NULL)};
    page->out = fopencookie(&reply->body, "w", (cookie_io_functions_t){.write = add_to_body});
    if (!page->out)
        abort();
    rc = target_parse(&page->target, request->target, error);
    page->root = page->target.depth > 0 ? ups + 3 * (TARGET_MAX_PARTS - page->target.depth) : "./";
    return rc < 0 ? page_refuse(page, HTTP_BADREQUEST) : 0;
}

static void close_page(struct page *page, struct reply *reply)
{
    fclose(page->out);
    reply->status = page->status ? page->status : HTTP_OK;
    reply->type = page->type ? page->type : TYPE_TEXT;
    snprintf(reply->file_name, sizeof reply->file_name, "%s", page->file_name);
    metrics_destroy(page->metrics);
    source_close(page->source);
}

static void fail_page(struct page *page, struct reply *reply, const char *why)
{
    fflush(page->out);
    clearerr(page->out);
    reply->body.size = 0;
    reply->body.failed = false;
    if (!page->status)
        page->status = HTTP_SERVUNAVAIL;
    frame_put_failure(page, why);
}

static int find_route(struct page *page, struct error *error)
{
    const struct target *target = &page->target;
    size_t noperands = target->nparts > 0 ? target->nparts - 1 : 0;

    for (const struct route *route = routes; route->name; route++)
        if (strcasecmp(route->name, target->nparts > 0 ? target->parts[0] : "") == 0 &&
            route->noperands == noperands && route->make)
            page->route = route;
    if (!page->route) {
        fail(error, "the portal has no such page");
        return page_refuse(page, HTTP_NOTFOUND);
    }
    if (route_admits(page->route, &page->viewer))
        return 0;
    fail(error, "this page is for %s",
         page->route->audience == FOR_ADMINS ? "admins" : "account coordinators and admins");
    return page_refuse(page, HTTP_FORBIDDEN);
}

static int name_viewer(struct page *page, const char *user, struct error *error)
{
    const struct passwd *entry = getpwnam(user);

    if (entry) {
        source_name_viewer(page->source, entry->pw_uid);
        return 0;
    }
    fail(error,
         "you are logged in as '%.60s', but the portal's host has no such user; the site's login "
         "must give the name that you have on the cluster",
         user);
    return page_refuse(page, HTTP_FORBIDDEN);
}

static int open_source(struct page *page, const struct portal *portal, const char *user,
                       struct error *error)
{
    if (portal->database)
        page->source = source_open_database(portal->store, portal->database,
                                            (struct viewer){getuid(), .admin = true}, error);
    else
        page->source = source_open_server(portal->config, error);
    if (!page->source || (user && name_viewer(page, user, error) < 0) ||
        source_get_viewer(page->source, &page->viewer, error) < 0)
        return -1;
    snprintf(page->viewer_name, sizeof page->viewer_name, "%s",
             source_local_name(page->source, page->viewer.uid, false));
    page->metrics = metrics_create_for_site(page->source, page->config, error);
    return page->metrics ? 0 : -1;
}

static int make_page(struct page *page, struct reply *reply, struct error *error)
{
    int rc = page->route->make(page, error);

    if (rc == 0 && page->has_begun)
        frame_end(page);
    fflush(page->out);
    if (!reply->body.failed)
        return rc;
    fail(error, "it would be larger than %d MiB; choose fewer jobs, or use jobmeter acct",
         PAGE_MAX_MIB);
    return page_refuse(page, HTTP_BADREQUEST);
}

void reply_make(struct reply *reply, const struct portal *portal,
                const struct page_request *request)
{
    struct error error;
    struct page page;
    int rc = open_page(&page, reply, portal, request, &error);

    if (rc == 0 && frame_put_file(&page))
        reply->may_be_kept = true;
    else if (rc < 0 || open_source(&page, portal, request->user, &error) < 0 ||
             find_route(&page, &error) < 0 || make_page(&page, reply, &error) < 0)
        fail_page(&page, reply, error.text);
    close_page(&page, reply);
}

void reply_fail(struct reply *reply, const struct portal *portal,
                const struct page_request *request, int status, const char *why)
{
    struct page page;

    open_page(&page, reply, portal, request, NULL);
    page.status = status;
    fail_page(&page, reply, why);
    close_page(&page, reply);
}

void reply_refuse(struct reply *reply, int status, const char *why)
{
    reply->status = status;
    reply->type = TYPE_TEXT;
    put_bytes(&reply->body, why, strlen(why));
    put_bytes(&reply->body, "\n", 1);
}

static const char *status_name(int status)
{
    switch (status) {
    case HTTP_OK:
        return "OK";
    case HTTP_MOVETEMP:
        return "Found";
    case HTTP_NOTFOUND:
        return "Not Found";
    case HTTP_SERVUNAVAIL:
        return "Service Unavailable";
    default:
        return "Refused";
    }
}

static bool send_bytes(int fd, const void *data, size_t size)
{
    for (ssize_t count; size > 0; size -= (size_t)count, data = (const char *)data + count)
        if ((count = write(fd, data, size)) <= 0)
            return false;
    return true;
}

void reply_send(const struct reply *reply, int fd, const char *form, bool is_head)
{
    char *head = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&head, &size);

    if (!out)
        return;
    fprintf(out,
            "%s%d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
            "Cache-Control: private, %s\r\n" GUARD_HEADERS,
            form, reply->status, status_name(reply->status), reply->type, reply->body.size,
            reply->may_be_kept ? "max-age=86400" : "no-store");
    if (strcmp(form, AS_HTTP) == 0)
        fputs("Connection: close\r\n", out);
    if (reply->status == HTTP_BADMETHOD)
        fputs("Allow: GET, HEAD\r\n", out);
    if (*reply->file_name)
        fprintf(out, "Content-Disposition: attachment; filename=\"%s\"\r\n", reply->file_name);
    if (reply->folder)
        fprintf(out, "Location: ./%s/\r\n",
                url_append((char[LINK_SIZE]){""}, LINK_SIZE, reply->folder));
    fputs("\r\n", out);
    if (fclose(out) == 0 && send_bytes(fd, head, size) && !is_head)
        send_bytes(fd, reply->body.data, reply->body.size);
    free(head);
}
