/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/prolog.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Slurm's own. A SPANK plugin is built for one release, within which the layout holds. */
extern slurm_conf_t slurm_conf __attribute__((weak));

/* The slurmstepd that slurmd starts for the prolog may have only some of the configuration. */
bool prolog_is_needed(void)
{
    return strcmp(program_invocation_short_name, "slurmstepd") == 0 ||
           (&slurm_conf && slurm_conf.prolog_flags & PROLOG_FLAG_CONTAIN);
}

static char *facts_path(char path[PATH_MAX], const char *socket, uint32_t job_id)
{
    snprintf(path, PATH_MAX, "%s" PROTOCOL_FACTS_INFIX "%u", socket, job_id);
    return path;
}

static void copy_variable(const char *name, char *text, size_t size)
{
    const char *value = getenv(name);

    snprintf(text, size, "%s", value ? value : "");
}

void prolog_leave_facts(spank_t spank, const char *socket)
{
    const char *parts = getenv("SLURM_SHARDS_ON_NODE");
    struct job_facts facts = {0};
    char path[PATH_MAX];
    uint32_t job_id;

    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return;
    copy_variable("SLURM_JOB_PARTITION", facts.partition, sizeof facts.partition);
    copy_variable("SLURM_JOB_GPUS", facts.gpus, sizeof facts.gpus);
    if (parts || (parts = getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE")))
        facts.gpu_parts = (uint32_t)strtoul(parts, NULL, 10);
    int fd = open(facts_path(path, socket, job_id),
                  O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd < 0)
        return;
    if (write(fd, &facts, sizeof facts) != sizeof facts)
        unlink(path);
    close(fd);
}

bool prolog_read_facts(const char *socket, uint32_t job_id, struct job_facts *facts)
{
    char path[PATH_MAX];
    int fd = open(facts_path(path, socket, job_id), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool is_read = fd >= 0 && read(fd, facts, sizeof *facts) == sizeof *facts;

    if (fd >= 0)
        close(fd);
    return is_read;
}

void prolog_remove_facts(const char *socket, uint32_t job_id)
{
    char path[PATH_MAX];

    unlink(facts_path(path, socket, job_id));
}
