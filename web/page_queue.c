/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/page_queue.h"

#include <event2/http.h>
#include <poll.h>
#include <signal.h>
#include <strings.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/client.h"
#include "web/worker.h"

#define MAX_QUICK_WORKERS 6
#define QUICK_SECONDS 0.3
#define SLOW_NICENESS 10
#define MAX_WORKERS 10   /* each takes up to 5 MiB on 10,000 nodes */
#define SPARED_WORKERS 4 /* the last are for viewers who have none */
#define MAX_WORKERS_PER_VIEWER 3
#define MAX_PAGES_PER_VIEWER 32
#define MAX_PAGES 512
#define TICK_US 100000

struct queued_page {
    TAILQ_ENTRY(queued_page) entry;
    int fd;
    struct page_request request;
    pid_t worker; /* 0 while it waits */
    double started;
    bool is_slow;
    bool is_abandoned;
    char texts[]; /* the request's */
};

struct page_queue {
    const struct portal *portal;
    struct event *tick;
    struct event *child_ended;
    TAILQ_HEAD(, queued_page) list; /* oldest first */
};

struct load {
    size_t npages, nworkers, nquick;
};

/* That of one viewer, or with NULL of all. A directory may take a name in any letter case. */
static struct load load_of(const struct page_queue *queue, const char *user)
{
    struct load load = {0};
    const struct queued_page *page;

    TAILQ_FOREACH (page, &queue->list, entry) {
        if (user && strcasecmp(user, page->request.user) != 0)
            continue;
        load.npages++;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE */
        load.nworkers += page->worker != 0;
        load.nquick += page->worker != 0 && !page->is_slow;
    }
    return load;
}

static void remove_page(struct page_queue *queue, struct queued_page *page)
{
    TAILQ_REMOVE(&queue->list, page, entry);
    close(page->fd);
    free(page);
}

/* The page is small enough for the socket's buffer, so this does not wait. */
static void send_failure(const struct page_queue *queue, int fd, const struct page_request *request,
                         int status, const char *why)
{
    struct reply reply = {0};

    reply_fail(&reply, queue->portal, request, status, why);
    reply_send(&reply, fd, AS_HTTP, request->is_head);
    free(reply.body.data);
}

/* The oldest page among the viewers who have the fewest pages in the making. */
static struct queued_page *next_page(const struct page_queue *queue)
{
    struct load all = load_of(queue, NULL);
    size_t fewest = all.nworkers < MAX_WORKERS - SPARED_WORKERS ? MAX_WORKERS_PER_VIEWER : 1;
    struct queued_page *page, *next = NULL;

    if (all.nquick >= MAX_QUICK_WORKERS || all.nworkers >= MAX_WORKERS)
        return NULL;
    for (page = TAILQ_FIRST(&queue->list); page && fewest > 0; page = TAILQ_NEXT(page, entry)) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE */
        size_t count = page->worker ? fewest : load_of(queue, page->request.user).nworkers;

        if (count < fewest) {
            fewest = count;
            next = page;
        }
    }
    return next;
}

static void start_workers(struct page_queue *queue)
{
    struct error error;

    for (struct queued_page *page; (page = next_page(queue));) {
        page->started = steady_seconds();
        page->worker = worker_start(queue->portal, &page->request, page->fd, AS_HTTP, &error);
        if (page->worker < 0) {
            send_failure(queue, page->fd, &page->request, HTTP_SERVUNAVAIL, error.text);
            remove_page(queue, page);
        }
    }
    if (!TAILQ_EMPTY(&queue->list) && !evtimer_pending(queue->tick, NULL))
        evtimer_add(queue->tick, &(struct timeval){.tv_usec = TICK_US});
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
    struct page_queue *queue = arg;

    (void)fd, (void)what;
    for (struct queued_page *page = TAILQ_FIRST(&queue->list), *next; page; page = next) {
        next = TAILQ_NEXT(page, entry);
        page->is_abandoned = poll(&(struct pollfd){page->fd, POLLRDHUP, 0}, 1, 0) > 0;
        if (page->is_abandoned && page->worker) {
            kill(page->worker, SIGKILL);
        } else if (page->is_abandoned) {
            remove_page(queue, page);
        } else if (page->worker && !page->is_slow &&
                   steady_seconds() - page->started > QUICK_SECONDS) {
            page->is_slow = true;
            setpriority(PRIO_PROCESS, (id_t)page->worker,
                        getpriority(PRIO_PROCESS, 0) + SLOW_NICENESS);
        }
    }
    start_workers(queue);
}

static void on_child_ended(evutil_socket_t number, short what, void *arg)
{
    struct page_queue *queue = arg;
    int status;

    (void)number, (void)what;
    for (struct queued_page *page = TAILQ_FIRST(&queue->list), *next; page; page = next) {
        next = TAILQ_NEXT(page, entry);
        if (!page->worker || waitpid(page->worker, &status, WNOHANG) <= 0)
            continue;
        if (!page->is_abandoned)
            worker_finish(queue->portal, &page->request, page->fd, AS_HTTP, status);
        remove_page(queue, page);
    }
    start_workers(queue);
}

static struct queued_page *queued_page_create(int fd, const struct page_request *request)
{
    size_t target_size = strlen(request->target) + 1;
    size_t user_size = request->user ? strlen(request->user) + 1 : 0;
    struct queued_page *page = calloc(1, sizeof *page + target_size + user_size);

    if (!page)
        return NULL;
    page->fd = fd;
    page->request.is_head = request->is_head;
    page->request.target = memcpy(page->texts, request->target, target_size);
    if (request->user)
        page->request.user = memcpy(page->texts + target_size, request->user, user_size);
    return page;
}

void page_queue_add(struct page_queue *queue, int fd, const struct page_request *request)
{
    struct queued_page *page;

    if (load_of(queue, request->user).npages >= MAX_PAGES_PER_VIEWER) {
        send_failure(queue, fd, request, HTTP_BUSY,
                     "too many of your pages are loading; let them finish, or close some");
        close(fd);
    } else if (load_of(queue, NULL).npages >= MAX_PAGES ||
               !(page = queued_page_create(fd, request))) {
        send_failure(queue, fd, request, HTTP_SERVUNAVAIL, "the portal is busy; try again");
        close(fd);
    } else {
        TAILQ_INSERT_TAIL(&queue->list, page, entry);
        start_workers(queue);
    }
}

struct page_queue *page_queue_create(struct event_base *base, const struct portal *portal)
{
    struct page_queue *queue = calloc(1, sizeof *queue);

    if (!queue)
        return NULL;
    queue->portal = portal;
    TAILQ_INIT(&queue->list);
    if ((queue->tick = evtimer_new(base, on_tick, queue)) &&
        (queue->child_ended = evsignal_new(base, SIGCHLD, on_child_ended, queue)) &&
        event_add(queue->child_ended, NULL) == 0)
        return queue;
    page_queue_destroy(queue);
    return NULL;
}

void page_queue_destroy(struct page_queue *queue)
{
    if (!queue)
        return;
    for (struct queued_page *page = TAILQ_FIRST(&queue->list), *next; page; page = next) {
        next = TAILQ_NEXT(page, entry);
        if (page->worker && kill(page->worker, SIGKILL) == 0)
            waitpid(page->worker, NULL, 0);
        remove_page(queue, page);
    }
    if (queue->tick)
        event_free(queue->tick);
    if (queue->child_ended)
        event_free(queue->child_ended);
    free(queue);
}
