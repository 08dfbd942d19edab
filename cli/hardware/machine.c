/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/machine.h"

#include <stdlib.h>

#include "cli/hardware/cpulist.h"

#define PLUGINS_PATH "HWLOC_PLUGINS_PATH"

enum {
    BACKENDS = 2 * OPTION_NO_LETTER,
    MSR_WRITES
};

const struct command_option machine_option_table[] = {
    {"backends", BACKENDS, "LIST", "use these, in this order, whatever jobmeter.conf says",
     "perf_event powercap hwmon msr"},
    {"msr-writes", MSR_WRITES, NULL, "let the msr backend program counters; taints the kernel",
     NULL},
    {0}};

struct counters_options machine_options(const struct invocation *invocation)
{
    return (struct counters_options){.backends = option_value(invocation, BACKENDS),
                                     .msr_writes = option_given(invocation, MSR_WRITES)};
}

/* hwloc's plugins look for GPUs and displays, which takes longer than everything else here. */
static struct counters_node *open_without_plugins(const struct counters_options *options,
                                                  struct counters_error *cause)
{
    bool users_choice = getenv(PLUGINS_PATH) != NULL;

    setenv(PLUGINS_PATH, "", false);
    struct counters_node *node = counters_node_open(options, cause);
    if (!users_choice)
        unsetenv(PLUGINS_PATH);
    return node;
}

int machine_open(struct machine *machine, const char *node_name, struct counters_options options,
                 struct error *error)
{
    struct counters_error cause;

    *machine = (struct machine){0};
    getrlimit(RLIMIT_NOFILE, &machine->file_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){machine->file_limit.rlim_max, machine->file_limit.rlim_max});

    machine->config = config_load(NULL, node_name ? node_name : getenv("SLURMD_NODENAME"), error);
    if (!machine->config)
        return -1;
    if (!getenv("COUNTERS_SITE_DIR"))
        options.site_dir = machine->config->counters_site_dir;
    if (!options.backends)
        options.backends = machine->config->counters_backends;
    options.msr_writes |= machine->config->counters_msr_writes;
    if (!(machine->node = open_without_plugins(&options, &cause)))
        return fail(error, "%s", cause.text);
    machine->hardware = counters_node_hardware(machine->node);
    return 0;
}

void machine_close(struct machine *machine)
{
    counters_node_close(machine->node);
    config_destroy(machine->config);
}

void machine_log_problems(const struct machine *machine)
{
    const char *problem;

    for (size_t i = 0; (problem = counters_node_problem(machine->node, i)); i++)
        log_line("%s", problem);
}

struct counters_plan *machine_plan(const struct machine *machine, const char *names, unsigned flags,
                                   struct error *error)
{
    struct counters_error cause;
    struct counters_plan *plan = counters_plan_open(machine->node, names, flags, &cause);

    if (!plan)
        fail(error, "%s", cause.text);
    return plan;
}

bool machine_counts_instructions(const struct machine *machine, unsigned flags)
{
    struct counters_plan *plan = machine_plan(machine, "instructions", flags, NULL);
    bool counts = plan && counters_plan_quantity(plan, 0)->backend;

    counters_plan_close(plan);
    return counts;
}

unsigned machine_plan_flags(const struct machine *machine)
{
    if (!machine_counts_instructions(machine, 0) &&
        machine_counts_instructions(machine, COUNTERS_PLAN_TASKS))
        return COUNTERS_PLAN_TASKS;
    return 0;
}

hwloc_bitmap_t machine_cpus(const struct machine *machine, const char *list, struct error *error)
{
    hwloc_bitmap_t cpus = cpulist_parse(machine->hardware->topology, list ? list : "N", error);

    if (!cpus)
        return NULL;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;)
        if (counters_node_domain_of(machine->node, cpu) < 0)
            hwloc_bitmap_clr(cpus, (unsigned)cpu);
    if (!hwloc_bitmap_iszero(cpus))
        return cpus;
    hwloc_bitmap_free(cpus);
    fail(error, "those CPUs are in no domain, and cannot be counted; see jobmeter topology");
    return NULL;
}

size_t machine_cores_of(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    size_t count = 0;

    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_covering_cpuset_by_type(
                                       machine->hardware->topology, cpus, HWLOC_OBJ_CORE, core));)
        count++;
    return count;
}

struct counters *machine_count_cpus(const struct counters_plan *plan, hwloc_const_bitmap_t cpus,
                                    struct error *error)
{
    int *numbers = calloc((size_t)hwloc_bitmap_weight(cpus) + 1, sizeof *numbers);
    struct counters_error cause = {"out of memory"};
    struct counters *counters = NULL;
    size_t count = 0;

    if (numbers) {
        for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;)
            numbers[count++] = cpu;
        counters = counters_open_cpus(plan, numbers, count, &cause);
    }
    if (!counters)
        fail(error, "%s", cause.text);
    free(numbers);
    return counters;
}

char *temporary_template(char path[PATH_MAX], const char *purpose)
{
    const char *folder = getenv("TMPDIR");

    snprintf(path, PATH_MAX, "%s/jobmeter-%s-XXXXXX", folder && *folder == '/' ? folder : "/tmp",
             purpose);
    return path;
}
