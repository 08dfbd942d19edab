/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/site.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/bytes.h"
#include "common/clock.h"
#include "common/grow.h"
#include "server/cluster.h"
#include "server/program.h"
#include "server/slurm.h"
#include "store/site.h"

#define CONFIG_EVERY_S 300
#define USERS_INTERVALS 30
#define RETRY_INTERVALS 15
#define DOUBT_INTERVALS 5
#define ACCOUNTS_REST 200 /* times as long as it took, since Slurm lists every user too */

/* Coordinators that cannot be confirmed for this long lose their view. */
#define COORDINATORS_LAST_S 600

/* One refresh. */
struct round {
    struct server *server;
    int stop_fd;
    double interval;
    char me[NAME_SIZE]; /* the server's user */
};

/* What sacctmgr says of the users. */
struct users {
    const char *me;
    bool is_operator; /* the server's user */
    struct coordinator {
        uid_t uid;
        char *accounts; /* with commas between */
    } * coordinators;
    size_t ncoordinators;
};

static bool ask(const struct round *round, const char *const *argv,
                void (*take)(char *line, void *arg), void *arg)
{
    struct error error;

    if (program_read_lines(argv, round->stop_fd, take, arg, &error) == 0)
        return true;
    log_debug("%s", error.text);
    return false;
}

static void take_user(char *line, void *arg)
{
    struct users *users = arg;
    struct passwd entry, *found = NULL;
    struct reply_user user;
    struct coordinator *more;
    char buffer[16384];

    if (!reply_read_user(line, &user))
        return;
    if (strcasecmp(user.name, users->me) == 0)
        users->is_operator = user.is_operator;
    if (!user.coordinates[0] || getpwnam_r(user.name, &entry, buffer, sizeof buffer, &found) != 0 ||
        !found || !(more = grow(users->coordinators, users->ncoordinators, sizeof *more)))
        return;
    users->coordinators = more;
    more[users->ncoordinators++] = (struct coordinator){found->pw_uid, strdup(user.coordinates)};
}

static int write_coordinators(struct store *store, void *arg, struct error *error)
{
    const struct users *users = arg;

    if (store_clear_coordinators(store, error) < 0)
        return -1;
    for (size_t i = 0; i < users->ncoordinators; i++)
        for (char *rest = users->coordinators[i].accounts; rest;)
            if (store_put_coordinator(store, users->coordinators[i].uid, strsep(&rest, ","),
                                      error) < 0)
                return -1;
    return 0;
}

/* The buffer gets each name and its parent's, as strings. */
static void take_account(char *line, void *accounts)
{
    struct reply_account account;

    if (reply_read_account(line, &account)) {
        put_string(accounts, account.name);
        put_string(accounts, account.parent);
    }
}

static int write_accounts(struct store *store, void *arg, struct error *error)
{
    const struct buffer *accounts = arg;
    struct bytes rest = {accounts->data, accounts->size};

    if (store_clear_accounts(store, error) < 0)
        return -1;
    for (const char *name; rest.size > 0 && (name = take_string(&rest));)
        if (store_put_account(store, name, take_string(&rest), error) < 0)
            return -1;
    return 0;
}

static void refresh_accounts(struct site *site, const struct round *round)
{
    struct health health = server_health(round->server);
    char cluster[2 * NAME_SIZE];
    const char *const sacctmgr[] = {"sacctmgr",
                                    "--noheader",
                                    "--parsable2",
                                    "show",
                                    "associations",
                                    cluster,
                                    "format=Account,ParentName",
                                    NULL};
    double start = steady_seconds();
    struct buffer accounts = {0};
    uint64_t hash = 1;
    struct error error;

    snprintf(cluster, sizeof cluster, "cluster=%s", health.cluster);
    if (ask(round, sacctmgr, take_account, &accounts) && !accounts.failed) {
        for (size_t i = 0; i < accounts.size; i++)
            hash = (hash ^ accounts.data[i]) * UINT64_C(1099511628211);
        if (hash != site->accounts_hash &&
            server_write(round->server, write_accounts, &accounts, &error) == 0)
            site->accounts_hash = hash;
    }
    free(accounts.data);
    site->next_accounts =
        start + fmax(USERS_INTERVALS * round->interval, ACCOUNTS_REST * (steady_seconds() - start));
}

/* Only sacct's listing needs them, and only where Slurm does not allocate memory. */
static void refresh_node_memories(const struct slurm_config *config, const struct round *round)
{
    static const char *const sinfo[] = {"sinfo",   "--all",       "--local", "--noheader",
                                        "--exact", "--format=%m", NULL};
    struct node_memories memories = {0};

    if (config->has_accounting && !config->allocates_memory &&
        !ask(round, sinfo, reply_take_node_memory, &memories))
        return;
    pthread_mutex_lock(&round->server->lock);
    round->server->node_memories = memories;
    pthread_mutex_unlock(&round->server->lock);
}

static bool ask_config(struct slurm_config *config, const struct round *round)
{
    static const char *const sacctmgr[] = {"sacctmgr", "show", "configuration", NULL};
    struct error error;

    if (scontrol_config(round->stop_fd, config, &error) < 0) {
        log_debug("%s", error.text);
        return false;
    }
    return !config->has_accounting || ask(round, sacctmgr, reply_take_privacy, config);
}

static void refresh_config(struct site *site, const struct round *round)
{
    struct slurm_config config = SLURM_CONFIG_DEFAULT;
    bool known;

    config.has_accounting = site->config.has_accounting;
    if ((known = ask_config(&config, round))) {
        refresh_node_memories(&config, round);
        if (config.has_accounting && !site->config.has_accounting)
            site->next_users = 0;
        site->config = config;
    }
    if (config.cluster[0])
        cluster_set(round->server, config.cluster, config.boot_time);
    site->config_read = steady_seconds();
    site->next_config =
        site->config_read + (known ? CONFIG_EVERY_S : RETRY_INTERVALS * round->interval);
}

static void refresh_users(struct site *site, const struct round *round)
{
    static const char *const sacctmgr[] = {"sacctmgr",
                                           "--noheader",
                                           "--parsable2",
                                           "show",
                                           "user",
                                           "withcoord",
                                           "format=User,AdminLevel,Coordinators",
                                           NULL};
    double start = steady_seconds();
    struct users users = {.me = round->me};
    bool known = !site->config.has_accounting || ask(round, sacctmgr, take_user, &users);
    struct error error;

    if (known) {
        site->is_operator = users.is_operator;
        site->knows_level = site->config.has_accounting;
        site->users_read = start;
        server_write(round->server, write_coordinators, &users, &error);
    } else if (start - site->users_read > COORDINATORS_LAST_S) {
        server_write(round->server, write_coordinators, &(struct users){0}, &error);
    }
    for (size_t i = 0; i < users.ncoordinators; i++)
        free(users.coordinators[i].accounts);
    free(users.coordinators);
    site->next_users =
        steady_seconds() + (known ? USERS_INTERVALS : RETRY_INTERVALS) * round->interval;
}

static void judge_rights(struct site *site, struct server *server, const char *me)
{
    struct error problem;

    site->lacks_rights = site->config.private_jobs && geteuid() != 0 &&
                         geteuid() != site->config.slurm_uid && !site->is_operator;
    if (site->config.has_accounting)
        fail(&problem,
             "PrivateData=jobs hides other users' jobs from the server's user; run "
             "\"sacctmgr add user %s account=root adminlevel=operator\"",
             me);
    else
        fail(&problem, "PrivateData=jobs hides other users' jobs from the server's user; without "
                       "slurmdbd, run jobmeter-server as SlurmUser");
    /* Until slurmdbd has told the user's level, the poller is wary, but nobody is alarmed. */
    bool is_sure = site->knows_level || !site->config.has_accounting;

    server_set_problem(server, &server->health.rights_problem,
                       site->lacks_rights && is_sure ? &problem : NULL);
}

void site_refresh(struct site *site, struct server *server, int stop_fd, double interval)
{
    struct round round = {.server = server, .stop_fd = stop_fd, .interval = interval};
    double now = steady_seconds();

    if (site->settings != server->settings) {
        site->settings = server->settings;
        site->next_config = site->next_users = site->next_accounts = 0;
        site->nodes = (struct node_list){0};
    }
    node_list_refresh(&site->nodes, server, stop_fd, interval);
    if (now > site->config_read + DOUBT_INTERVALS * interval &&
        atomic_exchange(&server->doubts_cluster, false))
        site->next_config = 0;
    if (now < site->next_config && now < site->next_users)
        return;
    if (site->users_read == 0)
        site->users_read = now;
    server_user_name(round.me);
    if (now >= site->next_config)
        refresh_config(site, &round);
    if (now >= site->next_users)
        refresh_users(site, &round);
    if (site->config.has_accounting && now >= site->next_accounts)
        refresh_accounts(site, &round);
    judge_rights(site, server, round.me);
}
