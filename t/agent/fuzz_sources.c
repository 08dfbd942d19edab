/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of a node's ports, file systems and power meters, and of a step's cgroup. Whatever they
 * hold, a source gives a number that could be true, or none. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sources/source.h"
#include "t/input_files.h"

#define MAX_SOURCES 32
#define RDMA "sys/class/infiniband/mlx5_0/ports/1/"
#define ETHERNET "sys/class/net/eth0/"
#define ACPI "sys/bus/acpi/devices/ACPI000D:00/"
#define GPFS "usr/lpp/mmfs/bin/"

static const char *const paths[] = {
    RDMA "state",
    RDMA "counters/port_rcv_data",
    RDMA "counters/port_xmit_data",
    ETHERNET "type",
    ETHERNET "iflink",
    ETHERNET "uevent",
    ETHERNET "flags",
    ETHERNET "statistics/rx_bytes",
    ETHERNET "statistics/tx_bytes",
    ACPI "power1_average",
    ACPI "power1_oem_info",
    GPFS "answer",
    "sys/kernel/debug/lustre/llite/work/stats",
    "proc/fs/nfsfs",
    "proc/1/mountinfo",
    "proc/1/mountstats",
    "sys/cray/pm_counters/energy",
    "sys/cray/pm_counters/freshness",
    "sys/cray/pm_counters/startup",
    "cpu.stat",
    "cpu.pressure",
    "io.pressure",
    "memory.pressure",
    "memory.current",
    "memory.peak",
    "memory.stat",
    "memory.events",
    "cpuacct.usage",
    "cpuacct.stat",
    "memory.usage_in_bytes",
    "memory.max_usage_in_bytes",
    "memory.oom_control",
    NULL,
};

/* The stand-in for GPFS's program prints the file beside it. */
static void provide_mmpmon(void)
{
    char path[PATH_MAX];
    FILE *file;

    snprintf(path, sizeof path, "%s/" GPFS "mmpmon", input_folder());
    if ((file = fopen(path, "we"))) {
        fputs("#!/bin/sh\nexec cat \"${0%/*}/answer\"\n", file);
        fchmod(fileno(file), 0700);
        fclose(file);
    }
}

static void check(struct sink *sink)
{
    for (bit_set left = sink->reading.set; left; left &= left - 1) {
        const struct amount *amount = &sink->reading.amounts.of[first_bit(left)];

        if (amount_has_value(amount) ? !isfinite(amount->value) || amount->value < 0
                                     : !amount->reason)
            abort();
    }
}

static void read_step(const struct source *source, bool is_version_2)
{
    struct step_tasks tasks = {.ncpus = 4, .elapsed = 10};
    struct sink sink;

    for (int c = 0; c < NCONTROLLERS; c++)
        if ((c == CGROUP_UNIFIED) == is_version_2)
            tasks.cgroup.folders[c] = strdup(input_folder());
    source_read(source, &tasks, &sink);
    check(&sink);
    cgroup_release(&tasks.cgroup);
}

static void read_sources(void *arg)
{
    void **states = arg;
    struct amount lack;

    provide_mmpmon();
    for (size_t i = 0; sources[i]; i++) {
        const struct source *source = sources[i];

        if (source->scope == SCOPE_STEP) {
            read_step(source, false);
            read_step(source, true);
        } else if (source->scope == SCOPE_NODE && source->is_present() &&
                   (states[i] || (states[i] = source->open(&(struct target){0}, &lack)))) {
            source->read(states[i], &(struct sink){.take = check});
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *states[MAX_SOURCES] = {0};

    input_files_play(data, size, paths, read_sources, states);
    for (size_t i = 0; sources[i]; i++)
        if (states[i])
            sources[i]->close(states[i]);
    return 0;
}
