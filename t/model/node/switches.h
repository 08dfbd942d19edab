/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can differ between two nodes with the same CPU: their size, their kernel, their faults. */
#ifndef MODEL_SWITCHES_H
#define MODEL_SWITCHES_H

/* X(member, name, default, help). These shape the node, and are given when it is created. */
#define SHAPE_SWITCHES(X)                                                                          \
    X(sockets, "sockets", 0, "sockets (2; 1 on A64FX and on Graviton 2 and 3)")                    \
    X(cores, "cores", 0, "cores of a socket (16; 48 on A64FX)")                                    \
    X(threads, "threads", 0, "threads of a core (2 up to Cascade Lake and on Vera, else 1)")       \
    X(numa, "numa", 0, "NUMA nodes of a socket, as with SNC or NPS (1; 4 on A64FX)")               \
    X(dies, "dies", 0, "dies of a socket (1); Intel's have a meter each, and AMD's mirror one")    \
    X(unknown, "unknown", 0, "the CPU has a model number that no arch file knows")                 \
    X(holes, "holes", 0, "A64FX with 24 cores: 4 packages whose core ids have holes")              \
    X(channels, "channels", 0, "memory channels that hold DIMMs (all)")                            \
    X(cache, "cache", 0, "MiB of L3 cache (32); if given, it serves reads of known work")          \
    X(old_kernel, "old-kernel", 0, "Linux 6.1: no amd_umc, no SCF, fewer aliases and meters")      \
    X(generic_names, "generic-names", 0, "memory controllers are named uncore_type_6_N")           \
    X(phantom, "phantom", 0, "one more memory controller, which returns garbage")                  \
    X(no_perf, "no-perf", 0, "the kernel has no PMU driver")                                       \
    X(no_uncore, "no-uncore", 0, "no PMU for the memory, as under a hypervisor")                   \
    X(no_power_pmu, "no-power-pmu", 0, "no power PMU")                                             \
    X(no_powercap, "no-powercap", 0, "no powercap")                                                \
    X(no_msr, "no-msr", 0, "the msr module is not loaded")                                         \
    X(amd_energy, "amd-energy", 0, "the amd_energy hwmon driver is loaded")                        \
    X(fast, "fast", 0, "while a workload runs, time skips to the product's next timeout")

/* These can also change while the node runs. */
#define FAULT_SWITCHES(X)                                                                          \
    X(sleep, "sleep", 0, "a socket on which nothing runs draws 60% of its static power")           \
    X(no_watchdog, "no-watchdog", 0, "the NMI watchdog is off")                                    \
    X(idle_poll, "idle-poll", 0, "idle CPUs spin in the kernel")                                   \
    X(dead_core, "dead-core", 0, "every core counter stands still")                                \
    X(dead_flops, "dead-flops", 0, "FLOP events stand still")                                      \
    X(dead_memory, "dead-memory", 0, "memory counters stand still")                                \
    X(dead_energy, "dead-energy", 0, "energy meters stand still")                                  \
    X(core_reads, "core-reads", 100, "percent of their reads from memory that cores count")        \
    X(instructions, "instructions", 1, "instructions are counted this many times")                 \
    X(flops, "flops", 100, "percent of the FLOP that cores count")                                 \
    X(traffic, "traffic", 100, "percent of the traffic that memory controllers count")             \
    X(dma, "dma", 0, "MB/s that devices write to each socket's memory, with no CPU busy")          \
    X(flaky, "flaky", 0, "that miscount hits only every other streak of opens")                    \
    X(hog, "hog", 0, "general core counters that someone else's pinned events hold")               \
    X(unprivileged, "unprivileged", 0, "no CPU-wide events, no MSRs, no energy files")             \
    X(paranoid, "paranoid", 2, "perf_event_paranoid; from 3 the unprivileged get nothing")         \
    X(lockdown, "lockdown", 0, "MSR writes give EPERM")                                            \
    X(eio, "eio", -1, "this MSR gives EIO")                                                        \
    X(offline, "offline", -1, "this CPU is offline")                                               \
    X(wall, "wall", 0, "seconds that the wall clock is ahead")

struct switches {
#define X(member, name, initial, help) long long member;
    SHAPE_SWITCHES(X)
    FAULT_SWITCHES(X)
#undef X
};

#endif
