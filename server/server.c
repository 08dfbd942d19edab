/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/server.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "store/recent/recent.h"

#define CATCH_UP_PAUSE_US 100000
#define REFUSAL_LOG_PAUSE_S 1.0

int server_write(struct server *server, int (*write)(struct store *, void *, struct error *),
                 void *arg, struct error *error)
{
    struct store *store = server->store;
    int rc = 0;

    pthread_mutex_lock(&server->writing);
    if (store_begin(store, error) < 0 || (write && write(store, arg, error) < 0) ||
        store_commit(store, error) < 0) {
        store_rollback(store);
        server_set_problem(server, &server->health.store_problem, error);
        rc = -1;
    }
    if ((server->totals_lag = store_lags(store)))
        pthread_cond_signal(&server->lag_began);
    pthread_mutex_unlock(&server->writing);
    return rc;
}

static void *catch_up(void *arg)
{
    struct server *server = arg;
    struct error error;

    for (;;) {
        bool going;

        pthread_mutex_lock(&server->writing);
        while ((going = server->catching) && !server->totals_lag)
            pthread_cond_wait(&server->lag_began, &server->writing);
        pthread_mutex_unlock(&server->writing);
        if (!going)
            return NULL;
        usleep(CATCH_UP_PAUSE_US);
        server_write(server, NULL, NULL, &error);
    }
}

int server_start(struct server *server, struct error *error)
{
    int code;

    pthread_cond_init(&server->lag_began, NULL);
    server->catching = true;
    if ((code = pthread_create(&server->catcher, NULL, catch_up, server)) == 0)
        return 0;
    server->catching = false;
    return fail(error, "cannot start a thread: %s", strerror(code));
}

void server_stop(struct server *server)
{
    if (!server->catching)
        return;
    pthread_mutex_lock(&server->writing);
    server->catching = false;
    pthread_cond_signal(&server->lag_began);
    pthread_mutex_unlock(&server->writing);
    pthread_join(server->catcher, NULL);
    if (store_begin(server->store, NULL) < 0 || recent_finish(server->store, NULL) < 0 ||
        store_commit_all(server->store, NULL) < 0)
        store_rollback(server->store);
}

struct health server_health(struct server *server)
{
    struct health health;

    pthread_mutex_lock(&server->lock);
    health = server->health;
    pthread_mutex_unlock(&server->lock);
    return health;
}

char *server_user_name(char name[NAME_SIZE])
{
    struct passwd entry, *found = NULL;
    char buffer[16384];

    getpwuid_r(geteuid(), &entry, buffer, sizeof buffer, &found);
    snprintf(name, NAME_SIZE, "%s", found ? found->pw_name : "");
    return name;
}

void server_set_problem(struct server *server, struct error *slot, const struct error *problem)
{
    pthread_mutex_lock(&server->lock);
    if (problem && strcmp(slot->text, problem->text) != 0)
        log_line("%s", problem->text);
    else if (!problem && slot->text[0])
        log_line("this has cleared: %.*s", (int)strcspn(slot->text, ";"), slot->text);
    *slot = problem ? *problem : (struct error){""};
    pthread_mutex_unlock(&server->lock);
}

void server_note_refusal(struct server *server, const char *what, const char *peer, const char *why)
{
    double now = steady_seconds();
    bool is_due;

    server->refusals++;
    pthread_mutex_lock(&server->lock);
    if ((is_due = now - server->refusal_logged >= REFUSAL_LOG_PAUSE_S))
        server->refusal_logged = now;
    pthread_mutex_unlock(&server->lock);
    if (is_due)
        log_line("refused %s from %s: %s", what, peer, why);
}
