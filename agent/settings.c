/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's name picks its [node] sections and labels its records, and the cluster's name keeps them
 * from another cluster's server. slurm.conf usually has both. A node without that file, or one that
 * is not listed in it, learns them from its first step, and remembers them. */
#include "agent/settings.h"

#include <stdlib.h>
#include <string.h>

static void read_slurm_conf(struct settings *settings)
{
    const char *path = slurm_conf_path();
    struct slurm_file *conf = path ? slurm_file_load(path, SLURM_ANY_RELEASE, NULL) : NULL;

    settings->in_conf = slurm_names_in_conf(conf);
    slurm_file_destroy(conf);
}

bool settings_take_names(struct settings *settings, const char *node, const char *cluster)
{
    return slurm_names_update(&settings->names, settings->node ? "" : node, cluster);
}

static bool take_saved_names(struct settings *settings, const struct config *config)
{
    struct slurm_names names = slurm_names_load(config->agent_state_dir, &settings->in_conf);

    return settings_take_names(settings, names.node, names.cluster);
}

bool settings_find_names(struct settings *settings, const struct config *in_force)
{
    read_slurm_conf(settings);
    return take_saved_names(settings, in_force);
}

void settings_save_names(struct settings *settings, const struct config *in_force)
{
    if (slurm_names_update(&settings->saved, settings->names.node, settings->names.cluster) &&
        slurm_names_save(in_force->agent_state_dir, &settings->in_conf, &settings->names) < 0)
        log_debug("cannot keep Slurm's names in %s", in_force->agent_state_dir);
}

static bool replace(char **text, const char *by)
{
    char *copy = strdup(by);

    if (copy) {
        free(*text);
        *text = copy;
    }
    return copy;
}

struct config *settings_load(const struct settings *settings, const struct config *in_force,
                             struct error *error)
{
    const struct slurm_names *names = &settings->names;
    const char *node = settings->node ? settings->node : names->node;
    struct config *config = config_load(settings->path, node[0] ? node : NULL, error);

    if (!config)
        return NULL;
    if (in_force && (strcmp(config->agent_socket, in_force->agent_socket) != 0 ||
                     strcmp(config->agent_state_dir, in_force->agent_state_dir) != 0))
        log_line("a new socket or state_dir takes effect only when jobmeterd is restarted");
    if ((!names->cluster[0] || replace(&config->cluster_name, names->cluster)) &&
        (!in_force || (replace(&config->agent_socket, in_force->agent_socket) &&
                       replace(&config->agent_state_dir, in_force->agent_state_dir))))
        return config;
    config_destroy(config);
    fail(error, "out of memory");
    return NULL;
}

struct config *settings_load_first(struct settings *settings, struct error *error)
{
    read_slurm_conf(settings);
    settings_take_names(settings, settings->in_conf.node, settings->in_conf.cluster);
    struct config *first = settings_load(settings, NULL, error);

    if (!first || !take_saved_names(settings, first))
        return first;
    struct config *config = settings_load(settings, first, error);

    config_destroy(first);
    return config;
}
