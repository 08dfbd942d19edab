/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's configuration: jobmeter.conf, read for the name that Slurm has for this node. */
#ifndef JOBMETER_AGENT_SETTINGS_H
#define JOBMETER_AGENT_SETTINGS_H

#include "common/config.h"
#include "common/slurm_names.h"

struct settings {
    const char *path; /* of jobmeter.conf, or NULL for the usual one */
    const char *node; /* from the command line, which overrules Slurm; or NULL */
    struct slurm_names in_conf;
    struct slurm_names names; /* the best that are known */
    struct slurm_names saved;
};

/* Read slurm.conf, and what earlier steps have told. Returns whether the names have changed. */
bool settings_find_names(struct settings *settings, const struct config *in_force);

/* Take a step's names. Returns whether they are new. */
bool settings_take_names(struct settings *settings, const char *node, const char *cluster);

/* Keep the names for the next start. */
void settings_save_names(struct settings *settings, const struct config *in_force);

/* The first configuration, for which the names are found. */
struct config *settings_load_first(struct settings *settings, struct error *error);

/* Another, for the names as they are. Its socket and state_dir stay those in force. */
struct config *settings_load(const struct settings *settings, const struct config *in_force,
                             struct error *error);

#endif
