/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which GPUs Slurm has given a step. "socket" is the path of the agent's socket. */
#ifndef JOBMETER_PLUGIN_GPUS_H
#define JOBMETER_PLUGIN_GPUS_H

#include <slurm/spank.h>
#include <stdbool.h>

#include "common/protocol.h"

/* In slurmstepd: fill in the GPUs of a request that has its job and step. */
void gpus_describe(spank_t spank, const char *socket, struct request *request);

/* Slurm tells an extern step nothing of its job's GPUs, but it tells the prolog. So the prolog
 * leaves a file beside the socket, which the extern step removes when it ends. */
bool gpus_need_prolog(void);
void gpus_note_for_extern(spank_t spank, const char *socket);
void gpus_remove_note(const char *socket, const struct request *request);

#endif
