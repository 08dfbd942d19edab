/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of doctor's examination. Each adds findings, and changes nothing. */
#ifndef JOBMETER_CHECKS_H
#define JOBMETER_CHECKS_H

#include <stdint.h>

#include "cli/hardware/doctor/findings.h"
#include "cli/hardware/machine.h"
#include "common/slurm_names.h"

struct examination {
    struct findings findings;
    const struct machine *machine;
    const struct config *config;
    struct slurm_file *slurm_conf; /* NULL if it cannot be read */
    const char *slurm_problem;     /* and why */
    bool is_configless;            /* it is what the controller lists, and there are no files */
    struct slurm_names names;
    bool replays;        /* the hardware is a capture */
    bool runs_jobs;      /* this host is a compute node */
    uint32_t next_slurm; /* the release to be upgraded to, or 0 */
};

void examine_hardware(struct examination *exam);
void examine_gpus(struct examination *exam); /* a part of the hardware's */
void examine_slurm(struct examination *exam);
/* Parts of Slurm's. The first may replace slurm_conf, and returns the release, or 0. */
uint32_t examine_slurm_conf(struct examination *exam);
void examine_settings(struct examination *exam);
void examine_agent(struct examination *exam);
void examine_self_check(struct examination *exam); /* a part of the agent's */
void examine_server(struct examination *exam);

#endif
