/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two clusters that share a MUNGE key and a copy of jobmeter.conf would mix their jobs of one id.
 * So nodes and server each take the name from their own Slurm, and the two must agree. */
#include "server/cluster.h"

#include <string.h>
#include <strings.h>

#include "common/clock.h"
#include "store/cluster.h"

struct naming {
    const char *name; /* NULL to leave it */
    int64_t since;
    struct cluster_names names;
};

static int write_name(struct store *store, void *arg, struct error *error)
{
    struct naming *naming = arg;

    if (naming->name && store_name_cluster(store, naming->name, naming->since, error) < 0)
        return -1;
    naming->names = store_cluster_names(store);
    return 0;
}

static void update(struct server *server, struct naming naming)
{
    struct error error;

    if (server_write(server, write_name, &naming, &error) < 0)
        return;
    pthread_mutex_lock(&server->lock);
    snprintf(server->health.cluster, NAME_SIZE, "%s", naming.names.name);
    snprintf(server->health.former_cluster, NAME_SIZE, "%s", naming.names.former);
    server->health.renamed = naming.names.renamed;
    pthread_mutex_unlock(&server->lock);
}

void cluster_recall(struct server *server)
{
    update(server, (struct naming){0});
}

void cluster_set(struct server *server, const char *name, int64_t started)
{
    struct health health = server_health(server);
    /* A database of release 0.1.0 has the name from jobmeter.conf, which has held until now. */
    bool was_setting = strcasecmp(health.cluster, server->settings->config->cluster_name) == 0;

    if (strcmp(health.cluster, name) == 0)
        return;
    if (health.cluster[0])
        log_line("Slurm calls the cluster %s; the jobs so far keep the name %s", name,
                 health.cluster);
    update(server,
           (struct naming){.name = name,
                           .since = started > 0 && !was_setting ? started : epoch_ms() / 1000});
}

struct own_names {
    struct health health;
    const char *setting;
};

/* A node hears of a new name only with its next step. */
static bool is_foreign(const struct origin *origin, void *arg)
{
    const struct own_names *own = arg;
    const struct health *health = &own->health;

    if (!origin->cluster[0] || !health->cluster[0] ||
        strcasecmp(origin->cluster, health->cluster) == 0 ||
        strcasecmp(origin->cluster, own->setting) == 0)
        return false;
    return strcasecmp(origin->cluster, health->former_cluster) != 0 ||
           (origin->job_id != JOB_IDLE && origin->start_ms / 1000 > health->renamed);
}

/* A node that does not yet know its cluster's name is judged by its records. */
static const char *foreign_sender(const struct batch *batch, struct own_names *own)
{
    for (size_t i = 0; !batch->sender.cluster[0] && i < batch->nrecords; i++) {
        if (is_foreign(&batch->records[i].origin, own))
            return batch->records[i].origin.cluster;
    }
    return is_foreign(&batch->sender, own) ? batch->sender.cluster : NULL;
}

int cluster_check(struct server *server, struct batch *batch, struct error *error)
{
    struct own_names own = {server_health(server), server->settings->config->cluster_name};
    const char *theirs;

    if (!own.health.cluster[0])
        snprintf(own.health.cluster, NAME_SIZE, "%s", own.setting);
    if (!(theirs = foreign_sender(batch, &own))) {
        batch_set_apart(batch, is_foreign, &own);
        return 0;
    }
    server->doubts_cluster = true;
    return fail(error,
                "it serves the cluster %s, not %s; set server in [cluster] to that cluster's own "
                "jobmeter-server",
                own.health.cluster, theirs);
}
