/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What scontrol, sacctmgr and sinfo print, read a line at a time. No I/O. A line has no newline,
 * and is changed; a result points into it. listing.h has the replies of sacct and squeue. */
#ifndef JOBMETER_SERVER_REPLIES_H
#define JOBMETER_SERVER_REPLIES_H

#include "server/listing.h"

struct slurm_config {
    char cluster[NAME_SIZE];
    int64_t boot_time;      /* slurmctld's, in seconds since 1970 */
    int64_t slurm_uid;      /* SlurmUser's */
    int64_t sample_seconds; /* between Slurm's samples of a task's memory; 0 if it takes none */
    bool has_accounting;    /* there is a slurmdbd */
    bool hides_steps;       /* Slurm keeps steps out of its database */
    bool private_jobs;
    bool allocates_memory;
};

/* What holds where scontrol says nothing. */
#define SLURM_CONFIG_DEFAULT                                                                       \
    ((struct slurm_config){.slurm_uid = FACT_UNKNOWN, .sample_seconds = 30, .has_accounting = true})

/* Add a line of "scontrol show config" to a struct slurm_config. */
void reply_take_setting(char *line, void *config);

/* The same for "sacctmgr show configuration", of which only PrivateData counts. */
void reply_take_privacy(char *line, void *config);

/* Add a line of "sinfo --format=%m" to a struct node_memories. */
void reply_take_node_memory(char *line, void *memories);

/* Each of these returns false for a line that does not have its form. */

/* "NAME|Operator|account,account" */
struct reply_user {
    const char *name;
    bool is_operator;        /* or an administrator */
    const char *coordinates; /* accounts, with commas between; may be empty */
};
bool reply_read_user(char *line, struct reply_user *user);

/* "ACCOUNT|PARENT". False also for a user's association, and for an account just below root. */
struct reply_account {
    const char *name;
    const char *parent;
};
bool reply_read_account(char *line, struct reply_account *account);

/* "NAME|HOST|STATE" */
struct reply_node {
    const char *name;
    const char *host;  /* without its domain */
    const char *state; /* one of the constants in store/site.h */
};
bool reply_read_node(char *line, struct reply_node *node);

#endif
