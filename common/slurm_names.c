/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/slurm_names.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define NAMES_FILE "names.json"
#define NAMES_FORMAT "{s:s, s:s, s:s, s:{s:s, s:s}}"

static bool update(char name[NAME_SIZE], const char *text)
{
    if (!text[0] || !is_valid_name(text) || strcmp(name, text) == 0)
        return false;
    snprintf(name, NAME_SIZE, "%.*s", NAME_SIZE - 1, text);
    return true;
}

bool slurm_names_update(struct slurm_names *names, const char *node, const char *cluster)
{
    bool is_new_node = update(names->node, node);

    return update(names->cluster, cluster) || is_new_node;
}

static char *short_host_name(char host[HOST_NAME_MAX + 1])
{
    gethostname(host, HOST_NAME_MAX);
    host[strcspn(host, ".")] = '\0';
    return host;
}

struct slurm_names slurm_names_in_conf(const struct slurm_file *conf)
{
    struct slurm_names names = {"", ""};
    char host[HOST_NAME_MAX + 1] = "";

    if (conf)
        slurm_names_update(&names, slurm_node_of_host(conf, short_host_name(host), SLURM_VALUE),
                           slurm_file_get(conf, "ClusterName", SLURM_VALUE));
    /* As Slurm does. */
    for (char *letter = names.cluster; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return names;
}

static bool is_news(const char *now, const char *then)
{
    return now[0] && strcmp(now, then) != 0;
}

struct slurm_names slurm_names_load(const char *state_dir, const struct slurm_names *in_conf)
{
    const char *saved_host, *node, *cluster, *conf_node, *conf_cluster;
    char path[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
    struct slurm_names names = *in_conf;

    snprintf(path, sizeof path, "%s/" NAMES_FILE, state_dir);
    json_t *json = json_load_file(path, 0, NULL);

    if (json_unpack(json, NAMES_FORMAT, "host", &saved_host, "node", &node, "cluster", &cluster,
                    "slurm.conf", "node", &conf_node, "cluster", &conf_cluster) == 0 &&
        strcmp(saved_host, short_host_name(host)) == 0)
        slurm_names_update(&names, is_news(in_conf->node, conf_node) ? "" : node,
                           is_news(in_conf->cluster, conf_cluster) ? "" : cluster);
    json_decref(json);
    return names;
}

int slurm_names_save(const char *state_dir, const struct slurm_names *in_conf,
                     const struct slurm_names *names)
{
    char path[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
    json_t *json =
        json_pack(NAMES_FORMAT, "host", short_host_name(host), "node", names->node, "cluster",
                  names->cluster, "slurm.conf", "node", in_conf->node, "cluster", in_conf->cluster);

    snprintf(path, sizeof path, "%s/" NAMES_FILE, state_dir);
    int rc = json ? json_dump_file(json, path, 0) : -1;

    json_decref(json);
    return rc;
}
