/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/turns.h"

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
#define MAX_TURNS_PER_VIEWER 32
#define MAX_TURNS 512
#define TICK_US 100000

struct turn {
    TAILQ_ENTRY(turn) entry;
    int fd;
    struct page_request request;
    pid_t worker; /* 0 while it waits */
    double started;
    bool is_slow;
    bool is_abandoned;
    char texts[]; /* the request's */
};

struct turns {
    const struct portal *portal;
    struct event *tick;
    struct event *child_ended;
    TAILQ_HEAD(, turn) list; /* oldest first */
};

struct load {
    size_t nturns, nworkers, nquick;
};

/* That of one viewer, or with NULL of all. A directory may take a name in any letter case. */
static struct load load_of(const struct turns *turns, const char *user)
{
    struct load load = {0};
    const struct turn *turn;

    TAILQ_FOREACH (turn, &turns->list, entry) {
        if (user && strcasecmp(user, turn->request.user) != 0)
            continue;
        load.nturns++;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE */
        load.nworkers += turn->worker != 0;
        load.nquick += turn->worker != 0 && !turn->is_slow;
    }
    return load;
}

static void end_turn(struct turns *turns, struct turn *turn)
{
    TAILQ_REMOVE(&turns->list, turn, entry);
    close(turn->fd);
    free(turn);
}

/* The page is small enough for the socket's buffer, so this does not wait. */
static void send_failure(const struct turns *turns, int fd, const struct page_request *request,
                         int status, const char *why)
{
    struct reply reply = {0};

    reply_fail(&reply, turns->portal, request, status, why);
    reply_send(&reply, fd, AS_HTTP, request->is_head);
    free(reply.body.data);
}

/* The oldest turn among the viewers who have the fewest pages in the making. */
static struct turn *next_turn(const struct turns *turns)
{
    struct load all = load_of(turns, NULL);
    size_t fewest = all.nworkers < MAX_WORKERS - SPARED_WORKERS ? MAX_WORKERS_PER_VIEWER : 1;
    struct turn *turn, *next = NULL;

    if (all.nquick >= MAX_QUICK_WORKERS || all.nworkers >= MAX_WORKERS)
        return NULL;
    for (turn = TAILQ_FIRST(&turns->list); turn && fewest > 0; turn = TAILQ_NEXT(turn, entry)) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE */
        size_t count = turn->worker ? fewest : load_of(turns, turn->request.user).nworkers;

        if (count < fewest) {
            fewest = count;
            next = turn;
        }
    }
    return next;
}

static void start_turns(struct turns *turns)
{
    struct error error;

    for (struct turn *turn; (turn = next_turn(turns));) {
        turn->started = steady_seconds();
        turn->worker = worker_start(turns->portal, &turn->request, turn->fd, AS_HTTP, &error);
        if (turn->worker < 0) {
            send_failure(turns, turn->fd, &turn->request, HTTP_SERVUNAVAIL, error.text);
            end_turn(turns, turn);
        }
    }
    if (!TAILQ_EMPTY(&turns->list) && !evtimer_pending(turns->tick, NULL))
        evtimer_add(turns->tick, &(struct timeval){.tv_usec = TICK_US});
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
    struct turns *turns = arg;

    (void)fd, (void)what;
    for (struct turn *turn = TAILQ_FIRST(&turns->list), *next; turn; turn = next) {
        next = TAILQ_NEXT(turn, entry);
        turn->is_abandoned = poll(&(struct pollfd){turn->fd, POLLRDHUP, 0}, 1, 0) > 0;
        if (turn->is_abandoned && turn->worker) {
            kill(turn->worker, SIGKILL);
        } else if (turn->is_abandoned) {
            end_turn(turns, turn);
        } else if (turn->worker && !turn->is_slow &&
                   steady_seconds() - turn->started > QUICK_SECONDS) {
            turn->is_slow = true;
            setpriority(PRIO_PROCESS, (id_t)turn->worker,
                        getpriority(PRIO_PROCESS, 0) + SLOW_NICENESS);
        }
    }
    start_turns(turns);
}

static void on_child_ended(evutil_socket_t number, short what, void *arg)
{
    struct turns *turns = arg;
    int status;

    (void)number, (void)what;
    for (struct turn *turn = TAILQ_FIRST(&turns->list), *next; turn; turn = next) {
        next = TAILQ_NEXT(turn, entry);
        if (!turn->worker || waitpid(turn->worker, &status, WNOHANG) <= 0)
            continue;
        if (!turn->is_abandoned)
            worker_finish(turns->portal, &turn->request, turn->fd, AS_HTTP, status);
        end_turn(turns, turn);
    }
    start_turns(turns);
}

static struct turn *turn_create(int fd, const struct page_request *request)
{
    size_t target_size = strlen(request->target) + 1;
    size_t user_size = request->user ? strlen(request->user) + 1 : 0;
    struct turn *turn = calloc(1, sizeof *turn + target_size + user_size);

    if (!turn)
        return NULL;
    turn->fd = fd;
    turn->request.is_head = request->is_head;
    turn->request.target = memcpy(turn->texts, request->target, target_size);
    if (request->user)
        turn->request.user = memcpy(turn->texts + target_size, request->user, user_size);
    return turn;
}

void turns_add(struct turns *turns, int fd, const struct page_request *request)
{
    struct turn *turn;

    if (load_of(turns, request->user).nturns >= MAX_TURNS_PER_VIEWER) {
        send_failure(turns, fd, request, HTTP_BUSY,
                     "too many of your pages are loading; let them finish, or close some");
        close(fd);
    } else if (load_of(turns, NULL).nturns >= MAX_TURNS || !(turn = turn_create(fd, request))) {
        send_failure(turns, fd, request, HTTP_SERVUNAVAIL, "the portal is busy; try again");
        close(fd);
    } else {
        TAILQ_INSERT_TAIL(&turns->list, turn, entry);
        start_turns(turns);
    }
}

struct turns *turns_create(struct event_base *base, const struct portal *portal)
{
    struct turns *turns = calloc(1, sizeof *turns);

    if (!turns)
        return NULL;
    turns->portal = portal;
    TAILQ_INIT(&turns->list);
    if ((turns->tick = evtimer_new(base, on_tick, turns)) &&
        (turns->child_ended = evsignal_new(base, SIGCHLD, on_child_ended, turns)) &&
        event_add(turns->child_ended, NULL) == 0)
        return turns;
    turns_destroy(turns);
    return NULL;
}

void turns_destroy(struct turns *turns)
{
    if (!turns)
        return;
    for (struct turn *turn = TAILQ_FIRST(&turns->list), *next; turn; turn = next) {
        next = TAILQ_NEXT(turn, entry);
        if (turn->worker && kill(turn->worker, SIGKILL) == 0)
            waitpid(turn->worker, NULL, 0);
        end_turn(turns, turn);
    }
    if (turns->tick)
        event_free(turns->tick);
    if (turns->child_ended)
        event_free(turns->child_ended);
    free(turns);
}
