/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the server's threads share: the settings, the one writing connection, and its health. */
#ifndef JOBMETER_SERVER_H
#define JOBMETER_SERVER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "common/config.h"
#include "server/listing.h"
#include "store/write.h"

#define MAX_ADMIN_GROUPS 32

/* Never changed once in force. A reload puts new ones in front, and all last until the end. */
struct settings {
    struct config *config;
    uid_t server_uid;
    uid_t agent_uid;
    bool has_portal_user;
    uid_t portal_uid;
    size_t nadmin_groups;
    gid_t admin_gids[MAX_ADMIN_GROUPS];
    struct settings *earlier;
};

/* X(member, description): what /metrics counts. */
#define SERVER_COUNTERS(X)                                                                         \
    X(batches, "Batches stored.")                                                                  \
    X(records, "Records stored.")                                                                  \
    X(series, "Time series stored.")                                                               \
    X(rejected_items, "Records and series set apart because they were not valid.")                 \
    X(queries, "Queries answered.")                                                                \
    X(refusals, "Requests refused, and connections cut for breaking a limit.")                     \
    X(slurm_failures, "Failed runs of sacct and squeue.")

struct health {
    char cluster[NAME_SIZE]; /* empty until known */
    char former_cluster[NAME_SIZE];
    int64_t renamed; /* when it got the present name, in seconds since 1970 */
    enum fact_source slurm_source;
    double slurm_time;          /* steady seconds of the last good poll; 0 if none */
    struct error slurm_problem; /* each is empty while there is none */
    struct error rights_problem;
    struct error store_problem;
};

struct server {
    struct settings *_Atomic settings;
    const char *database;
    struct nonces *nonces;

    pthread_mutex_t writing;
    struct store *store;
    struct recent *recent;
    bool totals_lag;
    pthread_cond_t lag_began;
    pthread_t catcher; /* brings lagging totals up to date when no write comes */
    bool catching;

    pthread_mutex_t lock;
    struct health health;
    struct node_memories node_memories;
    atomic_bool doubts_cluster; /* a node has named another, so Slurm is to be asked again */
    double refusal_logged;      /* steady seconds */

#define X(member, description) atomic_llong member;
    SERVER_COUNTERS(X)
#undef X
};

/* Start and stop that thread. */
int server_start(struct server *server, struct error *error);
void server_stop(struct server *server);

/* Run a function in a transaction of the one writer, and commit unless it fails. */
int server_write(struct server *server, int (*write)(struct store *, void *, struct error *),
                 void *arg, struct error *error);

struct health server_health(struct server *server);

/* The user that this process runs as, or "" if the host has no name for it. Returns name. */
char *server_user_name(char name[NAME_SIZE]);

/* Set one of the health's problems, or clear it with NULL. A new one is logged. */
void server_set_problem(struct server *server, struct error *slot, const struct error *problem);

/* Count a refusal, and log it. Anyone can cause one, so at most one a second is logged. */
void server_note_refusal(struct server *server, const char *what, const char *peer,
                         const char *why);

#endif
