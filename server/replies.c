/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/replies.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "store/site.h"

/* sinfo ends a state with these while a node is powered down, or on its way down or up. */
#define POWER_MARKS "~%#"

/* The value in "KEY   = value", or NULL if the line is another key's or has no value. */
static const char *value_of(const char *line, const char *key)
{
    if (strncmp(line, key, strlen(key)) != 0)
        return NULL;
    line += strlen(key);
    line += strspn(line, " \t");
    if (*line++ != '=')
        return NULL;
    line += strspn(line, " \t");
    return *line ? line : NULL;
}

/* "30", or "energy=10,task=30". */
static void read_frequency(const char *value, int64_t *seconds)
{
    const char *task = strcasestr(value, "task=");
    const char *number = task ? task + strlen("task=") : value;

    if (*number >= '0' && *number <= '9')
        *seconds = strtoll(number, NULL, 10);
}

void reply_take_privacy(char *line, void *config)
{
    const char *value = value_of(line, "PrivateData");

    if (value && strstr(value, "jobs"))
        ((struct slurm_config *)config)->private_jobs = true;
}

void reply_take_setting(char *line, void *arg)
{
    struct slurm_config *config = arg;
    struct tm boot = {0};
    const char *value;

    reply_take_privacy(line, config);
    if ((value = value_of(line, "AccountingStorageType")))
        config->has_accounting = strstr(value, "slurmdbd") != NULL;
    if ((value = value_of(line, "AccountingStorageEnforce")))
        config->hides_steps = strstr(value, "nosteps") || strstr(value, "nojobs");
    if ((value = value_of(line, "SlurmUser")) && (value = strchr(value, '(')))
        config->slurm_uid = strtoll(value + 1, NULL, 10);
    if ((value = value_of(line, "BOOT_TIME")) && strptime(value, "%FT%T", &boot))
        config->boot_time = timegm(&boot);
    if ((value = value_of(line, "SelectTypeParameters")))
        config->allocates_memory = strcasestr(value, "_MEMORY") != NULL;
    if ((value = value_of(line, "JobAcctGatherFrequency")))
        read_frequency(value, &config->sample_seconds);
    if ((value = value_of(line, "ClusterName")))
        snprintf(config->cluster, sizeof config->cluster, "%.*s", (int)strcspn(value, " \t\r"),
                 value);
}

void reply_take_node_memory(char *line, void *arg)
{
    struct node_memories *memories = arg;

    if (memories->count < MAX_NODE_MEMORIES)
        memories->sizes[memories->count++] = strtoll(line, NULL, 10);
}

bool reply_read_user(char *line, struct reply_user *user)
{
    const char *name = strsep(&line, "|"), *level = strsep(&line, "|");

    if (line)
        *user = (struct reply_user){name, level[0] == 'O' || level[0] == 'A', line};
    return line != NULL;
}

bool reply_read_account(char *line, struct reply_account *account)
{
    account->name = strsep(&line, "|");
    account->parent = line;
    return line && *line && strcmp(line, "root") != 0;
}

static const char *coarse_state(const char *state)
{
    if (strpbrk(state, POWER_MARKS) || strstr(state, "future"))
        return SLURM_POWERED_DOWN;
    return strchr(state, '*') || strstr(state, "down") || strstr(state, "drained") ||
                   strstr(state, "fail")
               ? SLURM_DOWN
               : SLURM_IN_SERVICE;
}

bool reply_read_node(char *line, struct reply_node *node)
{
    char *name = strsep(&line, "|"), *host = strsep(&line, "|");

    if (!line)
        return false;
    host[strcspn(host, ".")] = '\0';
    *node = (struct reply_node){name, host, coarse_state(line)};
    return true;
}
