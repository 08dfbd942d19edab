/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter.conf, and conf.d beside it: the same files for every program and every node. */
#ifndef JOBMETER_CONFIG_H
#define JOBMETER_CONFIG_H

#include <stddef.h>

#include "common/log.h"

/* X(section, key, type, default). Each becomes the member section_key, whose C type is
 * CONFIG_<type>. A SECONDS value may carry a unit (ms, s, min, h, d), and so may a BYTES value
 * (K, M, G). In a PATH, %n stands for the node's name. doc/configuration.md explains each. */
#define CONFIG_KEYS(X)                                                                             \
    X(cluster, name, TEXT, "")                                                                     \
    X(cluster, server, TEXT, "http://localhost:6831")                                              \
    X(cluster, server_user, TEXT, "jobmeter")                                                      \
    X(cluster, agent_user, TEXT, "root")                                                           \
    X(cluster, munge_socket, PATH, "")                                                             \
    X(cluster, tls_ca, PATH, "")                                                                   \
    X(jobs, measure, BOOL, "yes")                                                                  \
    X(jobs, group, TEXT, "default")                                                                \
    X(jobs, summary, BOOL, "no")                                                                   \
    X(jobs, opt_out, BOOL, "yes")                                                                  \
    X(counters, site_dir, PATH, SYSCONFDIR "/jobmeter")                                            \
    X(counters, backends, TEXT, "perf_event,powercap,hwmon,msr")                                   \
    X(counters, msr_writes, BOOL, "no")                                                            \
    X(agent, enabled, BOOL, "yes")                                                                 \
    X(agent, socket, PATH, "/run/jobmeter/agent.sock")                                             \
    X(agent, state_dir, PATH, "/var/lib/jobmeterd")                                                \
    X(agent, sample_interval, SECONDS, "10")                                                       \
    X(agent, report_interval, SECONDS, "30")                                                       \
    X(agent, outbox_size, BYTES, "64M")                                                            \
    X(agent, static_power, NUMBER, "0")                                                            \
    X(agent, self_check, BOOL, "yes")                                                              \
    X(agent, node_traffic, BOOL, "yes")                                                            \
    X(agent, node_power, BOOL, "yes")                                                              \
    X(agent, nvml_library, TEXT, "libnvidia-ml.so.1")                                              \
    X(server, listen, TEXT, "0.0.0.0:6831")                                                        \
    X(server, database, PATH, "/var/lib/jobmeter/jobmeter.db")                                     \
    X(server, admin_group, TEXT, "")                                                               \
    X(server, portal_user, TEXT, "")                                                               \
    X(server, slurm_interval, SECONDS, "2")                                                        \
    X(server, job_metrics, BOOL, "no")                                                             \
    X(server, tls_certificate, PATH, "")                                                           \
    X(server, tls_key, PATH, "")                                                                   \
    X(portal, proxy_user, TEXT, "")                                                                \
    X(portal, hosts, TEXT, "")                                                                     \
    X(reports, co2_per_kwh, NUMBER, "0")                                                           \
    X(reports, pue, NUMBER, "0")                                                                   \
    X(reports, mail_program, PATH, "/bin/mail")                                                    \
    X(reports, rules, PATH, "")

/* A longer sample_interval is taken for this, or energy meters could wrap unseen. */
#define MAX_SAMPLE_SECONDS 30

typedef char *CONFIG_TEXT;
typedef char *CONFIG_PATH;
typedef bool CONFIG_BOOL;
typedef double CONFIG_NUMBER;
typedef double CONFIG_SECONDS;
typedef double CONFIG_BYTES;

/* A [partition NAME] section: the [jobs] keys for that partition's jobs. */
struct config_partition {
    char *name;
    struct config *config;
};

/* A [node NAMES] or [partition NAMES] header, or a setting that is not followed. */
struct config_note {
    enum {
        NOTE_NODES,
        NOTE_PARTITIONS,
        NOTE_IGNORED
    } kind;
    char *place; /* "FILE:LINE", or empty */
    char *text;  /* the names, or why it is not followed */
};

struct config {
    char *path; /* NULL if there was no file */
    char *node;
#define X(section, key, type, initial) CONFIG_##type section##_##key;
    CONFIG_KEYS(X)
#undef X
    size_t npartitions;
    struct config_partition *partitions;
    size_t nnotes; /* for config_check() */
    struct config_note *notes;
};

/* Read path, or if that is NULL $JOBMETER_CONF, or else the system's file, which alone may be
 * absent; then the files in conf.d beside it, each of which overrides those before. A [node NAMES]
 * section that names the node (NULL: this host's short name) overrides the keys of [jobs],
 * [counters] and [agent]. */
struct config *config_load(const char *path, const char *node, struct error *error);
void config_destroy(struct config *config);

/* Whether that is the default of the key of that name. */
bool config_is_default(const char *key, const char *value);

/* The configuration whose jobs_ members apply to a partition, which may be NULL. */
const struct config *config_for_partition(const struct config *config, const char *partition);

#endif
