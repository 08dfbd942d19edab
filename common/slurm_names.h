/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's names for this node and its cluster, as far as they are known before a step tells them.
 */
#ifndef JOBMETER_SLURM_NAMES_H
#define JOBMETER_SLURM_NAMES_H

#include "common/amounts.h"
#include "common/slurm_conf.h"

/* Each is empty if not known. */
struct slurm_names {
    char node[NAME_SIZE];
    char cluster[NAME_SIZE];
};

/* Take those that are given and valid. Returns whether that changed anything. */
bool slurm_names_update(struct slurm_names *names, const char *node, const char *cluster);

/* What slurm.conf, which may be NULL, says of this host. */
struct slurm_names slurm_names_in_conf(const struct slurm_file *conf);

/* The names that were last saved in the agent's state_dir, unless the host has another name since,
 * or slurm.conf says something new. Then they are slurm.conf's. */
struct slurm_names slurm_names_load(const char *state_dir, const struct slurm_names *in_conf);
int slurm_names_save(const char *state_dir, const struct slurm_names *in_conf,
                     const struct slurm_names *names);

#endif
