/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's configuration, read from its files: they are there when slurmctld will not start, and
 * they say what the next restart brings. */
#ifndef JOBMETER_SLURM_CONF_H
#define JOBMETER_SLURM_CONF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "common/log.h"

/* A release is a number as in Slurm's headers, with a byte for each of its three parts. */
#define SLURM_ANY_RELEASE 0 /* accept what any release accepts */

/* A file's lines, without comments, with continued lines joined and included files in place. */
struct slurm_file {
    char *path;
    char **lines;
    size_t nlines;
    struct error problem; /* the first line that Slurm would refuse or skip; empty if none */
};

/* The path of slurm.conf, from $SLURM_CONF or the usual places; NULL if there is none. */
const char *slurm_conf_path(void);

/* These return NULL only if the file itself cannot be read. Like Slurm, they read on after a
 * problem. */
struct slurm_file *slurm_file_load(const char *path, uint32_t release, struct error *error);
/* A file of the same syntax beside slurm.conf, such as cgroup.conf. */
struct slurm_file *slurm_file_load_beside(const char *name, const struct slurm_file *slurm_conf,
                                          uint32_t release, struct error *error);
/* The plugstack.conf that goes with that slurm.conf. */
struct slurm_file *slurm_plugstack_load(const struct slurm_file *slurm_conf, struct error *error);
/* Settings from a stream, which cannot include others. */
struct slurm_file *slurm_file_parse(FILE *stream, struct error *error);
void slurm_file_destroy(struct slurm_file *file);

#define SLURM_VALUE_SIZE 4096

/* Room that lasts to the end of the block. */
#define SLURM_VALUE ((char[SLURM_VALUE_SIZE]){""})

/* The value of Key=Value in a line, in any letter case. Returns value, which is "" if unset. */
char *slurm_line_get(const char *line, const char *key, char value[SLURM_VALUE_SIZE]);

/* The same for the last line that sets the key. The file may be NULL. */
char *slurm_file_get(const struct slurm_file *file, const char *key, char value[SLURM_VALUE_SIZE]);

/* Whether a comma list names the item, with or without a plugin type such as "task/" before it. */
bool slurm_list_has(const char *list, const char *item);

/* Slurm's name for the node that the host is, or "" if it is none. Returns node. */
char *slurm_node_of_host(const struct slurm_file *conf, const char *host,
                         char node[SLURM_VALUE_SIZE]);

#endif
