/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of a node's ports, file systems and power meters, those of a step's cgroup and
 * processes, and a helper's packets. Whatever they hold, a source gives a number that could be
 * true, or none, and a reading reaches the agent as it was. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/hooks/pid_namespace.h"
#include "agent/sources/helper_packet.h"
#include "common/file.h"
#include "t/agent/fake_proc.h"
#include "t/input_files.h"

#define MAX_SOURCES 32
#define TASK 11 /* a child of FAKE_STEPD */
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
    "cgroup.events",
    "cgroup.procs",
    "freezer.state",
    "cpuset.cpus",
    "cpuset.cpus.effective",
    "proc/self/cgroup",
    "proc/self/mountinfo",
    "proc/10/stat",
    "proc/10/status",
    "proc/10/io",
    "proc/10/task/10/io",
    "proc/10/task/10/children",
    "proc/11/cgroup",
    "proc/11/stat",
    "proc/11/statm",
    "proc/11/status",
    "proc/11/io",
    "proc/11/task/11/stat",
    "proc/11/task/11/schedstat",
    "packet",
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

struct readers {
    void *states[MAX_SOURCES];
    struct fake_scan scan;
};

static void check(const struct reading *reading)
{
    for (bit_set left = reading->set; left; left &= left - 1) {
        const struct amount *amount = &reading->amounts.of[first_bit(left)];

        if (amount_has_value(amount) ? !isfinite(amount->value) || amount->value < 0
                                     : !amount->reason)
            abort();
    }
}

static void send_to_agent(struct sink *sink)
{
    struct helper_packet sent = {PACKET_READING, .reading = sink->reading}, taken;
    char text[HELPER_PACKET_SIZE];

    check(&sent.reading);
    if (helper_packet_parse(&taken, text, helper_packet_write(&sent, text)) < 0 ||
        taken.kind != PACKET_READING || taken.reading.set != sent.reading.set)
        abort();
    for (bit_set left = sent.reading.set; left; left &= left - 1)
        if (taken.reading.amounts.of[first_bit(left)].value !=
            sent.reading.amounts.of[first_bit(left)].value)
            abort();
}

static void read_packet(void)
{
    struct helper_packet packet;
    char text[HELPER_PACKET_SIZE];

    if (file_read(text, sizeof text, "%s/packet", input_folder()) < 0 ||
        helper_packet_parse(&packet, text, strlen(text)) < 0)
        return;
    check(&packet.reading);
    if (packet.reading.device.gpu >= MAX_GPUS ||
        (packet.kind == PACKET_FAILURE && !packet.lack.reason))
        abort();
}

/* What the agent looks up as a step starts. */
static void find_step(void)
{
    struct request request = {.type = REQUEST_START, .stepd_pid = 1, .ntasks = 1, .pids = {2}};
    struct cgroup cgroup;

    pid_namespace_translate(&request, FAKE_STEPD);
    cgroup_find(&cgroup, TASK);
    cgroup_release(&cgroup);
}

/* A version of 0 is a step without a cgroup. */
static void read_step(struct fake_scan *scan, int cgroup_version)
{
    const struct scanned_family *found = fake_scan(scan, cgroup_version == 2 ? input_folder() : "");
    struct step_tasks tasks = {.family = found->family, .ncpus = 4, .elapsed = 10, .cpu_time = 5};
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct sink sink;

    for (int c = 0; c < NCONTROLLERS; c++)
        if (cgroup_version == (c == CGROUP_UNIFIED ? 2 : 1))
            tasks.cgroup.folders[c] = strdup(input_folder());
    cgroup_cpuset(&tasks.cgroup, cpus);
    step_usage_take_scan(&tasks, &found->usage, found->seconds,
                         cgroup_is_frozen(&tasks.cgroup) || family_is_stopped(&tasks.family));
    for (size_t i = 0; sources[i]; i++)
        if (sources[i]->scope == SCOPE_STEP)
            check(source_read(sources[i], &tasks, &sink));
    cgroup_release(&tasks.cgroup);
    hwloc_bitmap_free(cpus);
}

static void read_sources(void *arg)
{
    struct readers *readers = arg;
    void **states = readers->states;
    struct amount lack;

    provide_mmpmon();
    read_packet();
    find_step();
    for (int cgroup_version = 0; cgroup_version <= 2; cgroup_version++)
        read_step(&readers->scan, cgroup_version);
    for (size_t i = 0; sources[i]; i++) {
        const struct source *source = sources[i];

        if (source->scope == SCOPE_NODE && source->is_present() &&
            (states[i] || (states[i] = source->open(&(struct target){0}, &lack))))
            source->read(states[i], &(struct sink){.take = send_to_agent});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct readers readers = {0};

    fake_scan_open(&readers.scan);
    input_files_play(data, size, paths, read_sources, &readers);
    fake_scan_close(&readers.scan);
    for (size_t i = 0; sources[i]; i++)
        if (readers.states[i])
            sources[i]->close(readers.states[i]);
    return 0;
}
