/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The truth about Slurm's steps. When slurmstepd has waited for a task, all that the task and its
 * descendants did becomes one line of JSON in the node's tasks.truth, however the task ended. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "t/model/node/tasks.h"
#include "t/model/preload/preload.h"

static long number_in(char *const environment[], const char *name, long otherwise)
{
    size_t length = strlen(name);

    for (; *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return strtol(*environment + length + 1, NULL, 10);
    return otherwise;
}

void step_task_launched(struct task *task, char *const environment[])
{
    task->launched = task->counted = true;
    task->launch = (struct launch){
        .job = number_in(environment, "SLURM_JOB_ID", 0),
        .restarts = number_in(environment, "SLURM_RESTART_COUNT", 0),
        .step = number_in(environment, "SLURM_STEP_ID", -1),
        .time = node->now,
    };
}

static void print_truth(FILE *line, const struct task *task)
{
    const double *of = task->tree.of;
    const char *comma = "";

    fprintf(line,
            "{\"job\":%ld,\"restarts\":%ld,\"step\":%ld,\"start\":%.4f,\"end\":%.4f,"
            "\"halted\":%.4f,\"cpus\":[",
            task->launch.job, task->launch.restarts, task->launch.step,
            node->born + task->launch.time, node->born + node->now, task->tree_halted);
    for (int cpu = 0; cpu < node->ncpus; cpu++) {
        if (CPU_ISSET(cpu, &task->cpus)) {
            fprintf(line, "%s%d", comma, cpu);
            comma = ",";
        }
    }
    fprintf(line,
            "],\"work\":{\"cpu_time\":%.9g,\"instructions\":%.9g,\"cycles\":%.9g,\"flops\":%.9g,"
            "\"mem_bytes\":%.9g,\"energy\":%.9g}}\n",
            task->tree_real + task->tree_pretended, of[S_INSTRUCTIONS], of[S_CYCLES],
            work_flops(&task->tree, DOUBLE) + work_flops(&task->tree, SINGLE),
            of[S_READ] + of[S_WRITE],
            of[S_CORE_JOULES] + (chip_meters_dram(node_chip(node)) ? of[S_DRAM_JOULES] : 0));
}

void step_task_reaped(const struct task *task)
{
    char path[PATH_MAX + 16];
    FILE *file;

    snprintf(path, sizeof path, "%s/tasks.truth", sysroot);
    if ((file = fopen(path, "ae"))) {
        print_truth(file, task);
        fclose(file);
    }
}
