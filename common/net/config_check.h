/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Settings that read well but mean nothing, such as a section for no node or a file that is absent.
 * They do not stop a program: "-t" and doctor refuse them, and a daemon warns of them. */
#ifndef JOBMETER_CONFIG_CHECK_H
#define JOBMETER_CONFIG_CHECK_H

#include "common/config.h"
#include "common/slurm_conf.h"

struct config_checker {
    /* Without it, a section is held only against the name of the configuration's own node. */
    const struct slurm_file *slurm_conf;
    /* Gets each mistake: where it is and what is wrong, and what to do. */
    void (*mistake)(const char *text, const char *fix, void *arg);
    /* If set, gets each name that slurm.conf has nothing like. That is no proof of a mistake, since
     * nodes and partitions can be made while Slurm runs. */
    void (*unknown)(const struct config_note *section, const char *name, void *arg);
    void *arg;
    /* Leave out what could hang on a file server or a directory: the rules, and users' names. */
    bool must_not_wait;
};

/* Returns the number of mistakes. */
size_t config_check(const struct config *config, const struct config_checker *checker);

enum mistakes_log {
    MISTAKES_AS_ERRORS,
    MISTAKES_AS_WARNINGS,
    MISTAKES_AS_QUICK_WARNINGS, /* with must_not_wait, for the thread that answers hooks */
};

/* For a daemon: log each mistake, with this host's slurm.conf. Returns their number. */
size_t config_log_mistakes(const struct config *config, enum mistakes_log how);

#endif
