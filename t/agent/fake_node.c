/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/agent/near.h"

#include "t/agent/fake_node.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define BYTES 1e9 /* that a busy CPU's events see in a second; the meter sees half as many more */

enum {
    INSTRUCTIONS,
    CYCLES,
    FLOPS,
    READS,
    REMOTE_READS,
    MEM,
    JOULES,
    NCOUNTED,
};

static const struct counters_quantity counted[NCOUNTED] = {
    {"instructions", .backend = "fake_node"},
    {"cycles", .backend = "fake_node"},
    {"flops", .backend = "fake_node"},
    {"core_dram_read_bytes", .backend = "fake_node", .helper = true},
    {"core_remote_read_bytes", .backend = "fake_node", .helper = true},
    {"mem_bytes", .backend = "fake_node", .shared = true},
    {"energy_package", .backend = "fake_node", .shared = true},
};

struct counters_node {
    struct counters_hardware hardware;
    struct counters_domain domains[FAKE_MAX_SOCKETS];
    int cpus[FAKE_MAX_CPUS];
};

struct counters_plan {
    bool without_flops;
    bool without_energy;
};

struct counters_set {
    int cpu; /* or -1 */
    const double *totals;
    double moved_at; /* its energy meter */
    double last[NCOUNTED];
};

struct fake_node fake;
static const char *synthetic;
static double cpu_totals[FAKE_MAX_CPUS][NCOUNTED];
static double socket_totals[FAKE_MAX_SOCKETS][NCOUNTED];

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    double seconds = fake.now + (clock == CLOCK_REALTIME ? 1.8e9 + fake.wall_step : 0);

    *time = (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    return 0;
}

struct counters_node *counters_node_open(const struct counters_options *options,
                                         struct counters_error *error)
{
    struct counters_node *node = calloc(1, sizeof(*node));
    hwloc_topology_t topology;

    assert_non_null(node);
    hwloc_topology_init(&topology);
    assert_int_equal(hwloc_topology_set_synthetic(topology, synthetic), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    size_t sockets = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
    size_t cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
    size_t cpus = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);

    node->hardware = (struct counters_hardware){.identity = "fake_node",
                                                .arch = "fake_node",
                                                .model = "fake_node",
                                                .sysroot = "/nonexistent",
                                                .topology = topology,
                                                .ncores = cores,
                                                .ncpus = cpus,
                                                .cpu_limit = (int)cpus,
                                                .ndomains = sockets,
                                                .domains = node->domains};
    for (size_t cpu = 0; cpu < cpus; cpu++)
        node->cpus[cpu] = (int)cpu;
    for (size_t s = 0; s < sockets; s++)
        node->domains[s] = (struct counters_domain){
            (int)s, cores / sockets, cpus / sockets, node->cpus + s * cpus / sockets,
            hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, s)->cpuset};
    return node;
}

void counters_node_close(struct counters_node *node)
{
    hwloc_topology_destroy(node->hardware.topology);
    free(node);
}

const struct counters_hardware *counters_node_hardware(const struct counters_node *node)
{
    return &node->hardware;
}

const char *counters_node_problem(const struct counters_node *node, size_t index)
{
    return NULL;
}

void counters_node_cpu_times(const struct counters_node *node, struct counters_cpu_time *cpus)
{
    for (int cpu = 0; cpu < node->hardware.cpu_limit; cpu++)
        cpus[cpu].busy_s = cpus[cpu].user_s = cpu_totals[cpu][FLOPS] / FAKE_FLOPS;
}

const struct counters_group *counters_node_find_group(const struct counters_node *node,
                                                      const char *name)
{
    static const struct counters_group groups[] = {{.name = "default"}, {.name = "MEM"}};

    static struct counters_group numbered;

    numbered.name = name;
    if (name[0] == '#' && !name[1 + strspn(name + 1, "0123456789")])
        return &numbered;
    return &groups[strcasecmp(name, "MEM") == 0];
}

struct counters_plan *counters_plan_open(const struct counters_node *node, const char *names,
                                         unsigned flags, struct counters_error *error)
{
    struct counters_plan *plan = calloc(1, sizeof(*plan));

    assert_non_null(plan);
    plan->without_flops = (strcmp(names, "MEM") == 0) != fake.groups_swapped;
    plan->without_energy = fake.no_energy;
    return plan;
}

void counters_plan_close(struct counters_plan *plan)
{
    free(plan);
}

size_t counters_plan_size(const struct counters_plan *plan)
{
    return NCOUNTED;
}

const struct counters_quantity *counters_plan_quantity(const struct counters_plan *plan,
                                                       size_t index)
{
    static const struct counters_quantity extra = {"l3_misses", .backend = "fake_node"};

    if (index == FLOPS && plan->without_flops)
        return &extra;
    if (index == JOULES && plan->without_energy)
        return NULL;
    return index < NCOUNTED ? &counted[index] : NULL;
}

int counters_plan_find(const struct counters_plan *plan, const char *name)
{
    int index = NCOUNTED - 1 - plan->without_energy;

    if (strcmp(name, "energy") == 0)
        name = "energy_package";
    while (index >= 0 && strcmp(counters_plan_quantity(plan, index)->name, name) != 0)
        index--;
    return index;
}

const struct counters_metric *counters_plan_metric(const struct counters_plan *plan, size_t index)
{
    return NULL;
}

void counters_plan_check(const struct counters_plan *plan, struct counters_value *values,
                         double user_seconds)
{
}

static struct counters_set *open_set(int cpu, const double *totals)
{
    struct counters_set *set = calloc(1, sizeof(*set));

    assert_non_null(set);
    set->cpu = cpu;
    set->totals = totals;
    set->moved_at = fake.now;
    memcpy(set->last, totals, sizeof(set->last));
    return set;
}

struct counters_set *counters_set_open_cpu(const struct counters_plan *plan, int cpu)
{
    assert_int_equal(fake.programmed[cpu]++, 0);
    return open_set(cpu, cpu_totals[cpu]);
}

struct counters_set *counters_set_open_cgroup(const struct counters_plan *plan, int cpu, int fd)
{
    fail_msg("no step has a cgroup here");
    return NULL;
}

struct counters_set *counters_set_open_domain(const struct counters_plan *plan, size_t domain)
{
    fake.miscount[domain] = 0;
    return open_set(-1, socket_totals[domain]);
}

void counters_set_close(struct counters_set *set)
{
    if (set && set->cpu >= 0)
        fake.programmed[set->cpu]--;
    free(set);
}

double counters_set_read(struct counters_set *set, struct counters_value *values)
{
    for (int i = 0; i < NCOUNTED; i++) {
        values[i] = (struct counters_value){set->totals[i] - set->last[i], 1, COUNTERS_MEASURED};
        set->last[i] = set->totals[i];
    }
    if (values[JOULES].value > 0)
        set->moved_at = fake.now;
    else if (set->cpu < 0 && fake.now - set->moved_at > COUNTERS_METER_MOVES_WITHIN)
        values[JOULES] = (struct counters_value){0, 0, COUNTERS_UNAVAILABLE, COUNTERS_DEAD_METER};
    fake.cpu_reads += set->cpu >= 0;
    fake.metered[METER_MEM] += values[MEM].value;
    fake.metered[METER_PACKAGE] += values[JOULES].value;
    return 0;
}

double counters_plan_poll_interval(const struct counters_plan *plan)
{
    return 0;
}

void counters_set_poll(struct counters_set *set)
{
}

void counters_set_vacate(struct counters_set *set, int cpu, bool vacate)
{
}

void fake_open(const char *topology)
{
    struct error error;

    synthetic = topology;
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    setenv("JOBMETER_SYSROOT", "/nonexistent", 1);
    memset(cpu_totals, 0, sizeof(cpu_totals));
    memset(socket_totals, 0, sizeof(socket_totals));
    fake = (struct fake_node){.now = 1000,
                              .stepd = getpid(),
                              .base = event_base_new(),
                              .config = {.node = "n1",
                                         .cluster_name = "",
                                         .jobs_measure = true,
                                         .jobs_opt_out = true,
                                         .jobs_group = "default",
                                         .agent_enabled = true,
                                         .agent_nvml_library = "",
                                         .agent_state_dir = "/nonexistent",
                                         .agent_socket = "/nonexistent/socket",
                                         .agent_sample_interval = 10,
                                         .agent_report_interval = 30}};
    if (!(fake.node = node_create(&fake.config, fake.base, &error)))
        fail_msg("%s", error.text);
}

void fake_close(void)
{
    node_destroy(fake.node);
    event_base_free(fake.base);
    for (int cpu = 0; cpu < FAKE_MAX_CPUS; cpu++)
        assert_int_equal(fake.programmed[cpu], 0);
}

void fake_pass(double seconds)
{
    const struct counters_hardware *hardware = fake.node->hardware;
    double metered = fake.has_stuck_meter ? 0 : seconds;

    fake.now += seconds;
    for (size_t s = 0; s < hardware->ndomains; s++) {
        socket_totals[s][JOULES] += 5 * metered * (double)hardware->domains[s].ncores;
        socket_totals[s][MEM] += 1e-3 * seconds; /* a memory controller never rests */
    }
    for (size_t cpu = 0; cpu < hardware->ncpus; cpu++) {
        size_t s = cpu * hardware->ndomains / hardware->ncpus;
        double work = fake.busy[cpu] ? seconds : 0;

        cpu_totals[cpu][INSTRUCTIONS] += 4e9 * work;
        cpu_totals[cpu][CYCLES] += 2e9 * work;
        cpu_totals[cpu][FLOPS] += FAKE_FLOPS * work;
        cpu_totals[cpu][READS] += BYTES * work;
        cpu_totals[cpu][REMOTE_READS] += BYTES * work * fake.remote[cpu];
        socket_totals[s][JOULES] += fake.busy[cpu] ? 3 * metered : 0;
        socket_totals[s][MEM] +=
            1.5 * BYTES * work * (1 - fake.remote[cpu]) * (1 + fake.miscount[s]);
        socket_totals[s + 1 < hardware->ndomains ? s + 1 : 0][MEM] +=
            1.5 * BYTES * work * fake.remote[cpu];
    }
}

struct step *fake_start(struct request *request, uint32_t job, uint32_t step_id, const char *cores)
{
    request->job_id = job;
    request->step_id = step_id;
    request->stepd_pid = fake.stepd;
    request->start_ms = (int64_t)(fake.now * 1000);
    snprintf(request->cores, sizeof(request->cores), "%s", cores);
    struct step *step = step_start(fake.node, request);

    assert_non_null(step);
    step->is_connected = true;
    return step;
}

static struct step *find(const struct request *request)
{
    struct step *step =
        find_step(fake.node->jobs, request->job_id, request->step_id, request->start_ms);

    assert_non_null(step);
    return step;
}

void fake_end(const struct request *request)
{
    step_goodbye(fake.node, find(request), request);
    steps_hand_on(fake.node);
}

struct amount fake_step_amount(const struct request *request, enum quantity quantity)
{
    struct amounts amounts;

    attribute_all(fake.node, steady_seconds());
    amounts_of_step(fake.node, find(request), &amounts);
    return amounts.of[quantity];
}

struct amount fake_job_amount(const struct request *request, enum quantity quantity)
{
    struct amounts amounts;

    attribute_all(fake.node, steady_seconds());
    amounts_of_job(fake.node, find(request)->job, &amounts);
    return amounts.of[quantity];
}
