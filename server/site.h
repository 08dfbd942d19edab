/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What changes seldom: the cluster's name, whether it has slurmdbd, who coordinates which account,
 * the accounts' parents, the list of nodes, and whether Slurm lets the server see every job. */
#ifndef JOBMETER_SITE_H
#define JOBMETER_SITE_H

#include "server/node_list.h"
#include "server/replies.h"

struct site {
    struct slurm_config config; /* set it to SLURM_CONFIG_DEFAULT, and leave the rest zero */
    bool lacks_rights;

    bool is_operator;
    bool knows_level;                /* slurmdbd has said whether it is */
    const struct settings *settings; /* that were in force at the last asking */
    double next_config;              /* steady seconds */
    double next_users;
    double config_read;
    double users_read;
    double next_accounts;
    uint64_t accounts_hash; /* of what is stored; 0 at first */
    struct node_list nodes;
};

/* Ask Slurm again for what is due, and after a reload for all. The interval is the poller's. */
void site_refresh(struct site *site, struct server *server, int stop_fd, double interval);

#endif
