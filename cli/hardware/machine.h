/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This machine, opened the way that jobmeter.conf says, for the commands that look at hardware. */
#ifndef JOBMETER_MACHINE_H
#define JOBMETER_MACHINE_H

#include <hwloc.h>
#include <limits.h>
#include <sys/resource.h>

#include "cli/command.h"
#include "common/config.h"
#include "libcounters/counters.h"

/* For completion. */
#define SHIPPED_GROUPS "default FLOPS_DP FLOPS_SP MEM MEM_DP ENERGY CLOCK BRANCH L2 L3 TOPDOWN"

/* In the agent's state folder. */
#define PEAKS_FILE "peaks.json"

struct machine {
    struct config *config;
    struct counters_node *node;
    const struct counters_hardware *hardware;
    struct rlimit file_limit; /* as it was before machine_open raised it */
};

/* --backends and --msr-writes, and what they ask for. */
extern const struct command_option machine_option_table[];
struct counters_options machine_options(const struct invocation *invocation);

/* Options that are left unset come from the configuration of the node of that name. Without a
 * name it is the node that this job runs on, or the host. Call machine_close whatever it returns.
 */
int machine_open(struct machine *machine, const char *node_name, struct counters_options options,
                 struct error *error);
void machine_close(struct machine *machine);

/* Log each of the site's files that was left out. */
void machine_log_problems(const struct machine *machine);

struct counters_plan *machine_plan(const struct machine *machine, const char *names, unsigned flags,
                                   struct error *error);

/* Whether a plan with those flags gets the core's counters. */
bool machine_counts_instructions(const struct machine *machine, unsigned flags);

/* COUNTERS_PLAN_TASKS if this user may count processes but not CPUs, else 0. */
unsigned machine_plan_flags(const struct machine *machine);

/* The CPUs of a list, as cpulist_parse takes it, or of the whole node if that is NULL. Those in no
 * domain, such as A64FX's assistant cores, are left out. Free it with hwloc_bitmap_free. */
hwloc_bitmap_t machine_cpus(const struct machine *machine, const char *list, struct error *error);

/* How many cores those CPUs belong to. */
size_t machine_cores_of(const struct machine *machine, hwloc_const_bitmap_t cpus);

/* Count the CPUs of a set. */
struct counters *machine_count_cpus(const struct counters_plan *plan, hwloc_const_bitmap_t cpus,
                                    struct error *error);

/* A path in $TMPDIR for mkstemp or mkdtemp. Returns path. */
char *temporary_template(char path[PATH_MAX], const char *purpose);

#endif
