/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm tells an extern step neither its job's partition nor its GPUs, but it tells the prolog. So
 * the prolog leaves them in a file, which the extern step removes when it ends. "socket" is the
 * path of the agent's socket. */
#ifndef JOBMETER_PLUGIN_PROLOG_H
#define JOBMETER_PLUGIN_PROLOG_H

#include <slurm/spank.h>
#include <stdbool.h>

#include "common/protocol.h"

/* Slurm's own word, which no user can change. */
struct job_facts {
    char partition[sizeof((struct request *)NULL)->partition];
    char gpus[sizeof((struct request *)NULL)->gpus];
    uint32_t gpu_parts;
};

/* Whether jobs may have an extern step. */
bool prolog_is_needed(void);

/* In the prolog. */
void prolog_leave_facts(spank_t spank, const char *socket);

/* In the extern step. The first returns whether the prolog has left any. */
bool prolog_read_facts(const char *socket, uint32_t job_id, struct job_facts *facts);
void prolog_remove_facts(const char *socket, uint32_t job_id);

#endif
