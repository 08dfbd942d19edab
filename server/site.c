/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/site.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "common/bytes.h"
#include "common/clock.h"
#include "common/grow.h"
#include "server/cluster.h"
#include "server/program.h"
#include "store/facts.h"
#include "store/site.h"

#define CONFIG_EVERY_S 300
#define USERS_INTERVALS 30
#define RETRY_INTERVALS 15
#define DOUBT_INTERVALS 5
#define ACCOUNTS_REST 200 /* times as long as it took, since Slurm lists every user too */
#define PATIENCE_S 30

/* Coordinators that cannot be confirmed for this long lose their view. */
#define COORDINATORS_LAST_S 600

struct coordinator {
    uid_t uid;
    char *accounts; /* with commas between */
};

struct reading {
    struct site site;
    struct server *server;
    char me[NAME_SIZE];
    char cluster[NAME_SIZE];
    int64_t boot_time; /* slurmctld's */
    bool allocates_memory;
    struct node_memories node_memories;
    void (*take_line)(struct reading *reading, char *line);
    struct coordinator *coordinators;
    size_t ncoordinators;
    struct buffer accounts; /* each name and its parent's, as strings */
};

static ssize_t consume_lines(char *text, size_t size, void *arg, struct error *error)
{
    struct reading *reading = arg;
    char *line = text, *end;

    (void)error;
    for (; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        reading->take_line(reading, line);
    }
    return line - text;
}

static bool ask(struct reading *reading, const char *const *argv, int stop_fd,
                void (*take_line)(struct reading *, char *))
{
    struct error error;

    reading->take_line = take_line;
    if (program_run(&(struct program){argv, NULL, stop_fd, PATIENCE_S, consume_lines, reading},
                    &error) == 0)
        return true;
    log_debug("%s", error.text);
    return false;
}

/* "PrivateData = jobs,usage", from slurmctld or from slurmdbd. */
static void take_privacy(struct reading *reading, char *line)
{
    char value[256];

    if (sscanf(line, "PrivateData = %255s", value) == 1 && strstr(value, "jobs"))
        reading->site.private_jobs = true;
}

static void take_setting(struct reading *reading, char *line)
{
    const char *uid = strchr(line, '(');
    char value[NAME_SIZE];
    struct tm boot = {0};

    take_privacy(reading, line);
    if (sscanf(line, "AccountingStorageType = %63s", value) == 1)
        reading->site.has_accounting = strstr(value, "slurmdbd") != NULL;
    if (sscanf(line, "AccountingStorageEnforce = %63s", value) == 1)
        reading->site.hides_steps = strstr(line, "nosteps") || strstr(line, "nojobs");
    if (sscanf(line, "SlurmUser = %63s", value) == 1 && uid)
        reading->site.is_slurm_user = strtoul(uid + 1, NULL, 10) == geteuid();
    if (sscanf(line, "BOOT_TIME = %63s", value) == 1 && strptime(value, "%FT%T", &boot))
        reading->boot_time = timegm(&boot);
    if (sscanf(line, "SelectTypeParameters = %63s", value) == 1)
        reading->allocates_memory = strcasestr(line, "_MEMORY") != NULL;
    sscanf(line, "ClusterName = %63s", reading->cluster);
}

static void take_node_memory(struct reading *reading, char *line)
{
    struct node_memories *nodes = &reading->node_memories;

    if (nodes->count < MAX_NODE_MEMORIES)
        nodes->sizes[nodes->count++] = strtoll(line, NULL, 10);
}

/* "NAME|Operator|account,account" */
static void take_user(struct reading *reading, char *line)
{
    const char *name = strsep(&line, "|"), *level = strsep(&line, "|");
    struct passwd entry, *found = NULL;
    struct coordinator *more;
    char buffer[16384];

    if (!line)
        return;
    if (strcasecmp(name, reading->me) == 0)
        reading->site.is_operator = level[0] == 'O' || level[0] == 'A';
    if (!line[0] || getpwnam_r(name, &entry, buffer, sizeof buffer, &found) != 0 || !found ||
        !(more = grow(reading->coordinators, reading->ncoordinators, sizeof *more)))
        return;
    reading->coordinators = more;
    more[reading->ncoordinators++] = (struct coordinator){found->pw_uid, strdup(line)};
}

static int write_coordinators(struct store *store, void *arg, struct error *error)
{
    struct reading *reading = arg;

    if (store_clear_coordinators(store, error) < 0)
        return -1;
    for (size_t i = 0; i < reading->ncoordinators; i++)
        for (char *rest = reading->coordinators[i].accounts; rest;)
            if (store_put_coordinator(store, reading->coordinators[i].uid, strsep(&rest, ","),
                                      error) < 0)
                return -1;
    return 0;
}

/* "ACCOUNT|PARENT". A user's association has no parent. */
static void take_account(struct reading *reading, char *line)
{
    const char *name = strsep(&line, "|");

    if (line && *line && strcmp(line, "root") != 0) {
        put_string(&reading->accounts, name);
        put_string(&reading->accounts, line);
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

static void refresh_accounts(struct site *site, struct reading *reading, int stop_fd,
                             double interval)
{
    struct health health = server_health(reading->server);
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
    uint64_t hash = 1;
    struct error error;

    snprintf(cluster, sizeof cluster, "cluster=%s", health.cluster);
    if (ask(reading, sacctmgr, stop_fd, take_account) && !reading->accounts.failed) {
        for (size_t i = 0; i < reading->accounts.size; i++)
            hash = (hash ^ reading->accounts.data[i]) * UINT64_C(1099511628211);
        if (hash != site->accounts_hash &&
            server_write(reading->server, write_accounts, &reading->accounts, &error) == 0)
            site->accounts_hash = hash;
    }
    free(reading->accounts.data);
    site->next_accounts =
        start + fmax(USERS_INTERVALS * interval, ACCOUNTS_REST * (steady_seconds() - start));
}

static void refresh_config(struct site *site, struct reading *reading, int stop_fd, double interval)
{
    static const char *const scontrol[] = {"scontrol", "--local", "show", "config", NULL};
    static const char *const sacctmgr[] = {"sacctmgr", "show", "configuration", NULL};
    static const char *const sinfo[] = {"sinfo",   "--all",       "--local", "--noheader",
                                        "--exact", "--format=%m", NULL};
    bool known;

    reading->site = *site;
    reading->site.private_jobs = false;
    known = ask(reading, scontrol, stop_fd, take_setting) &&
            (!reading->site.has_accounting || ask(reading, sacctmgr, stop_fd, take_privacy));
    if (known && (!reading->site.has_accounting || reading->allocates_memory ||
                  ask(reading, sinfo, stop_fd, take_node_memory))) {
        pthread_mutex_lock(&reading->server->lock);
        reading->server->node_memories = reading->node_memories;
        pthread_mutex_unlock(&reading->server->lock);
    }
    if (known && reading->site.has_accounting && !site->has_accounting)
        reading->site.next_users = 0;
    if (known)
        *site = reading->site;
    if (reading->cluster[0])
        cluster_set(reading->server, reading->cluster, reading->boot_time);
    site->config_read = steady_seconds();
    site->next_config = steady_seconds() + (known ? CONFIG_EVERY_S : RETRY_INTERVALS * interval);
}

static void refresh_users(struct site *site, struct reading *reading, int stop_fd, double interval)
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
    struct error error;

    reading->site.is_operator = false;
    bool known = !site->has_accounting || ask(reading, sacctmgr, stop_fd, take_user);

    if (known) {
        site->is_operator = reading->site.is_operator;
        site->knows_level = site->has_accounting;
        site->users_read = start;
        server_write(reading->server, write_coordinators, reading, &error);
    } else if (start - site->users_read > COORDINATORS_LAST_S) {
        server_write(reading->server, write_coordinators, &(struct reading){0}, &error);
    }
    for (size_t i = 0; i < reading->ncoordinators; i++)
        free(reading->coordinators[i].accounts);
    free(reading->coordinators);
    site->next_users = steady_seconds() + (known ? USERS_INTERVALS : RETRY_INTERVALS) * interval;
}

static void judge_rights(struct site *site, struct server *server, const char *me)
{
    struct error problem;

    site->lacks_rights =
        site->private_jobs && geteuid() != 0 && !site->is_slurm_user && !site->is_operator;
    if (site->has_accounting)
        fail(&problem,
             "PrivateData=jobs hides other users' jobs from the server's user; run "
             "\"sacctmgr add user %s account=root adminlevel=operator\"",
             me);
    else
        fail(&problem, "PrivateData=jobs hides other users' jobs from the server's user; without "
                       "slurmdbd, run jobmeter-server as SlurmUser");
    /* Until slurmdbd has told the user's level, the poller is wary, but nobody is alarmed. */
    bool is_sure = site->knows_level || !site->has_accounting;

    server_set_problem(server, &server->health.rights_problem,
                       site->lacks_rights && is_sure ? &problem : NULL);
}

void site_refresh(struct site *site, struct server *server, int stop_fd, double interval)
{
    struct reading reading = {.server = server};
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
    server_user_name(reading.me);
    if (now >= site->next_config)
        refresh_config(site, &reading, stop_fd, interval);
    if (now >= site->next_users)
        refresh_users(site, &reading, stop_fd, interval);
    if (site->has_accounting && now >= site->next_accounts)
        refresh_accounts(site, &reading, stop_fd, interval);
    judge_rights(site, server, reading.me);
}
