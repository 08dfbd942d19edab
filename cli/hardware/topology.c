/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter topology: the node's sockets, cores, caches and memory, and which CPUs share meters. */
#include <stdlib.h>

#include <math.h>

#include "cli/command.h"
#include "cli/hardware/cpulist.h"
#include "cli/hardware/gpu_watch.h"
#include "cli/hardware/machine.h"
#include "cli/terminal.h"
#include "report/format.h"
#include "report/render/emit.h"

enum {
    PER_CPU = OPTION_NO_LETTER,
    CSV,
    JSON
};

static const struct command_option options[] = {
    {"per-cpu", PER_CPU, NULL, "list each CPU with its core, socket, L3, NUMA node and domain",
     NULL},
    {"csv", CSV, NULL, "print that list as CSV", NULL},
    {"json", JSON, NULL, "print everything as JSON", NULL},
    {0}};

static const struct {
    const char *name;
    hwloc_obj_type_t type;
} levels[] = {{"L1d", HWLOC_OBJ_L1CACHE}, {"L2", HWLOC_OBJ_L2CACHE}, {"L3", HWLOC_OBJ_L3CACHE}};

#define NLEVELS (sizeof levels / sizeof *levels)

/* The caches of one level that are alike. A hybrid CPU has more than one kind. */
struct cache_kind {
    const char *level;
    uint64_t bytes;
    unsigned line_bytes;
    int cpus_each;
    unsigned count;
};

#define MAX_CACHE_KINDS 32

static size_t find_cache_kinds(hwloc_topology_t topology, struct cache_kind *kinds)
{
    size_t count = 0;

    for (size_t level = 0; level < NLEVELS; level++) {
        size_t first = count;

        for (hwloc_obj_t cache = NULL;
             (cache = hwloc_get_next_obj_by_type(topology, levels[level].type, cache));) {
            struct cache_kind kind = {levels[level].name, cache->attr->cache.size,
                                      cache->attr->cache.linesize,
                                      hwloc_bitmap_weight(cache->cpuset), 0};
            size_t i = first;

            while (i < count &&
                   (kinds[i].bytes != kind.bytes || kinds[i].cpus_each != kind.cpus_each))
                i++;
            if (i == count && count < MAX_CACHE_KINDS)
                kinds[count++] = kind;
            if (i < count)
                kinds[i].count++;
        }
    }
    return count;
}

static hwloc_obj_t next_numa_node(hwloc_topology_t topology, hwloc_obj_t previous)
{
    return hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, previous);
}

static int sockets(const struct counters_hardware *hardware)
{
    return hwloc_get_nbobjs_by_type(hardware->topology, HWLOC_OBJ_PACKAGE);
}

static int print_identity(const struct counters_hardware *hardware)
{
    struct table *table = table_create();

    table_column(table, "", ALIGN_LEFT);
    table_column(table, "", ALIGN_LEFT);
    table_cell(table, "CPU");
    table_cellf(table, "%s (%s)", hardware->model, hardware->identity);
    table_cell(table, "Arch");
    table_cellf(table, "%s: %s", hardware->arch, hardware->arch_title);
    table_cell(table, "Size");
    table_cellf(table, "%d socket%s, %zu core%s%s, %zu CPU%s", sockets(hardware),
                PLURAL_S(sockets(hardware)), hardware->ncores, PLURAL_S(hardware->ncores),
                hardware->hybrid ? " of more than one kind" : "", hardware->ncpus,
                PLURAL_S(hardware->ncpus));
    table_cell(table, "Online");
    table_cell(table,
               cpulist_format(CPULIST, hwloc_topology_get_topology_cpuset(hardware->topology)));
    if (hardware->clock_hz > 0) {
        table_cell(table, "Clock");
        table_cellf(table, "%s nominal", format_si(SCRATCH, hardware->clock_hz, "Hz"));
    }
    return print_table(table, stdout, (struct layout){.no_header = true});
}

static int print_caches(hwloc_topology_t topology)
{
    struct cache_kind kinds[MAX_CACHE_KINDS];
    size_t count = find_cache_kinds(topology, kinds);

    if (count == 0)
        return 0;

    struct table *table = table_create();
    table_column(table, "Cache", ALIGN_LEFT);
    table_column(table, "Count", ALIGN_RIGHT);
    table_column(table, "Size", ALIGN_RIGHT);
    table_column(table, "Line", ALIGN_RIGHT);
    table_column(table, "CPUs each", ALIGN_RIGHT);
    for (const struct cache_kind *kind = kinds; kind < kinds + count; kind++) {
        table_cell(table, kind->level);
        table_cellf(table, "%u", kind->count);
        table_cell(table, kind->bytes ? format_memory(SCRATCH, (double)kind->bytes) : "-");
        table_cell(table, kind->line_bytes ? format_memory(SCRATCH, kind->line_bytes) : "-");
        table_cellf(table, "%d", kind->cpus_each);
    }
    putchar('\n');
    return print_table(table, stdout, (struct layout){0});
}

static int print_numa_nodes(hwloc_topology_t topology)
{
    struct table *table = table_create();

    table_column(table, "NUMA node", ALIGN_LEFT);
    table_column(table, "Memory", ALIGN_RIGHT);
    table_column(table, "Nearest CPUs", ALIGN_LEFT);
    for (hwloc_obj_t node = NULL; (node = next_numa_node(topology, node));) {
        uint64_t bytes = node->attr->numanode.local_memory;

        table_cellf(table, "%u%s%s", node->os_index, node->subtype ? " " : "",
                    node->subtype ? node->subtype : "");
        table_cell(table, bytes ? format_memory(SCRATCH, (double)bytes) : "-");
        table_cell(table, cpulist_format(CPULIST, node->cpuset));
    }
    putchar('\n');
    return print_table(table, stdout, (struct layout){0});
}

static int print_domains(const struct counters_hardware *hardware)
{
    struct table *table = table_create();

    table_column(table, "Domain", ALIGN_LEFT);
    table_column(table, "Package id", ALIGN_RIGHT);
    table_column(table, "Cores", ALIGN_RIGHT);
    table_column(table, "CPUs that share its memory counters and energy meters", ALIGN_LEFT);
    for (size_t i = 0; i < hardware->ndomains; i++) {
        table_cellf(table, "%s %zu", hardware->domain_kind, i);
        table_cellf(table, "%d", hardware->domains[i].package);
        table_cellf(table, "%zu", hardware->domains[i].ncores);
        table_cell(table, cpulist_format(CPULIST, hardware->domains[i].cpuset));
    }
    putchar('\n');
    return print_table(table, stdout, (struct layout){0});
}

static void add_peak(struct table *table, double peak, const char *unit)
{
    table_cell(table, peak > 0 ? format_si(SCRATCH, peak, unit) : "-");
}

static int print_gpus(const struct gpu_watch *watch)
{
    static const char *const headings[] = {"GPU",       "Model", "File", "NUMA node", "Memory",
                                           "Bandwidth", "FP64",  "FP32", "Tensor"};

    if (watch->count == 0)
        return 0;

    struct table *table = table_create();
    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        table_column(table, headings[i], i < 3 ? ALIGN_LEFT : ALIGN_RIGHT);
    for (const struct watched_gpu *gpu = watch->gpus; gpu < watch->gpus + watch->count; gpu++) {
        const struct device_peaks *peaks = &gpu->figures.peaks;

        table_cell(table, gpu->figures.name);
        table_cell(table, gpu->figures.model);
        table_cell(table, gpu->file);
        table_cell(table, gpu->numa_node < 0 ? "-" : format_integer(SCRATCH, gpu->numa_node));
        table_cell(table, peaks->memory > 0 ? format_memory(SCRATCH, peaks->memory) : "-");
        add_peak(table, peaks->bandwidth, "B/s");
        add_peak(table, peaks->flops_dp, "FLOP/s");
        add_peak(table, peaks->flops_sp, "FLOP/s");
        add_peak(table, peaks->flops_tensor, "FLOP/s");
    }
    putchar('\n');
    return print_table(table, stdout, (struct layout){0});
}

static const char *const place_names[] = {"cpu", "core", "socket", "l3", "numa_node", "domain"};

#define NPLACES (sizeof place_names / sizeof *place_names)

static int index_above(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t pu)
{
    hwloc_obj_t above = hwloc_get_ancestor_obj_by_type(topology, type, pu);

    return above ? (int)above->logical_index : -1;
}

/* Where the CPU after *cpu is, with -1 for what it lacks. Cores are numbered as Slurm does it. */
static bool next_places(const struct machine *machine, int *cpu, int places[NPLACES])
{
    hwloc_topology_t topology = machine->hardware->topology;

    if ((*cpu = hwloc_bitmap_next(hwloc_topology_get_topology_cpuset(topology), *cpu)) < 0)
        return false;

    hwloc_obj_t pu = hwloc_get_pu_obj_by_os_index(topology, (unsigned)*cpu);
    places[0] = *cpu;
    places[1] = index_above(topology, HWLOC_OBJ_CORE, pu);
    places[2] = index_above(topology, HWLOC_OBJ_PACKAGE, pu);
    places[3] = index_above(topology, HWLOC_OBJ_L3CACHE, pu);
    places[4] = hwloc_bitmap_first(pu->nodeset);
    places[5] = counters_node_domain_of(machine->node, *cpu);
    return true;
}

static int print_cpus(const struct machine *machine, bool csv)
{
    struct table *table = table_create();
    int places[NPLACES];

    for (size_t i = 0; i < NPLACES; i++)
        table_column(table, place_names[i], ALIGN_RIGHT);
    for (int cpu = -1; next_places(machine, &cpu, places);)
        for (size_t i = 0; i < NPLACES; i++)
            table_cell(table, places[i] >= 0 ? format_integer(SCRATCH, places[i]) : csv ? "" : "-");
    return print_table(table, stdout, (struct layout){.csv = csv});
}

static void emit_caches(struct emitter *json, hwloc_topology_t topology)
{
    struct cache_kind kinds[MAX_CACHE_KINDS];
    size_t count = find_cache_kinds(topology, kinds);

    for (const struct cache_kind *kind = kinds; kind < kinds + count; kind++) {
        emit_break(json);
        emit_open(json, NULL, '{');
        emit_text(json, "level", kind->level);
        emit_number(json, "count", kind->count);
        emit_number(json, "bytes", (double)kind->bytes);
        emit_number(json, "line_bytes", kind->line_bytes);
        emit_number(json, "cpus_each", kind->cpus_each);
        emit_close(json, '}');
    }
}

static void emit_numa_nodes(struct emitter *json, hwloc_topology_t topology)
{
    for (hwloc_obj_t node = NULL; (node = next_numa_node(topology, node));) {
        emit_break(json);
        emit_open(json, NULL, '{');
        emit_number(json, "id", node->os_index);
        emit_number(json, "bytes", (double)node->attr->numanode.local_memory);
        emit_string(json, "cpus", cpulist_format(CPULIST, node->cpuset));
        emit_close(json, '}');
    }
}

static void emit_domains(struct emitter *json, const struct counters_hardware *hardware)
{
    for (size_t i = 0; i < hardware->ndomains; i++) {
        emit_break(json);
        emit_open(json, NULL, '{');
        emit_text(json, "kind", hardware->domain_kind);
        emit_number(json, "package", hardware->domains[i].package);
        emit_number(json, "cores", (double)hardware->domains[i].ncores);
        emit_text(json, "cpus", cpulist_format(CPULIST, hardware->domains[i].cpuset));
        emit_close(json, '}');
    }
}

static void emit_cpus(struct emitter *json, const struct machine *machine)
{
    int places[NPLACES];

    for (int cpu = -1; next_places(machine, &cpu, places);) {
        emit_break(json);
        emit_open(json, NULL, '{');
        for (size_t i = 0; i < NPLACES; i++)
            emit_number(json, place_names[i], places[i] < 0 ? NAN : (double)places[i]);
        emit_close(json, '}');
    }
}

static void emit_peak(struct emitter *json, const char *key, double peak)
{
    emit_number(json, key, peak > 0 ? peak : NAN);
}

static void emit_gpus(struct emitter *json, const struct gpu_watch *watch)
{
    for (const struct watched_gpu *gpu = watch->gpus; gpu < watch->gpus + watch->count; gpu++) {
        const struct device_peaks *peaks = &gpu->figures.peaks;

        emit_break(json);
        emit_open(json, NULL, '{');
        emit_text(json, "name", gpu->figures.name);
        emit_text(json, "model", gpu->figures.model);
        emit_text(json, "file", gpu->file);
        emit_number(json, "numa_node", gpu->numa_node < 0 ? NAN : (double)gpu->numa_node);
        emit_peak(json, "memory", peaks->memory);
        emit_peak(json, "peak_bandwidth", peaks->bandwidth);
        emit_peak(json, "peak_flops_dp", peaks->flops_dp);
        emit_peak(json, "peak_flops_sp", peaks->flops_sp);
        emit_peak(json, "peak_flops_tensor", peaks->flops_tensor);
        emit_close(json, '}');
    }
}

static void print_json(const struct machine *machine, const struct gpu_watch *gpus)
{
    const struct counters_hardware *hardware = machine->hardware;
    struct emitter json = {.out = stdout};

    emit_open(&json, NULL, '{');
    emit_text(&json, "model", hardware->model);
    emit_text(&json, "identity", hardware->identity);
    emit_text(&json, "arch", hardware->arch);
    emit_number(&json, "sockets", sockets(hardware));
    emit_number(&json, "cores", (double)hardware->ncores);
    emit_number(&json, "cpus", (double)hardware->ncpus);
    emit_flag(&json, "hybrid", hardware->hybrid);
    emit_number(&json, "clock_hz", hardware->clock_hz > 0 ? hardware->clock_hz : NAN);
    emit_open(&json, "caches", '[');
    emit_caches(&json, hardware->topology);
    emit_close(&json, ']');
    emit_open(&json, "numa_nodes", '[');
    emit_numa_nodes(&json, hardware->topology);
    emit_close(&json, ']');
    emit_open(&json, "domains", '[');
    emit_domains(&json, hardware);
    emit_close(&json, ']');
    emit_open(&json, "gpus", '[');
    emit_gpus(&json, gpus);
    emit_close(&json, ']');
    emit_open(&json, "per_cpu", '[');
    emit_cpus(&json, machine);
    emit_close(&json, ']');
    emit_end(&json);
}

static int print(const struct invocation *invocation, const struct machine *machine)
{
    const struct counters_hardware *hardware = machine->hardware;
    bool is_json = option_given(invocation, JSON);
    struct gpu_watch gpus;
    int status = 0;

    if (!is_json && (option_given(invocation, PER_CPU) || option_given(invocation, CSV)))
        return print_cpus(machine, option_given(invocation, CSV));
    gpu_watch_briefly(&gpus, machine->config);
    if (gpus.count == 0 && !gpus.lack.does_not_apply)
        log_line("cannot list the GPUs: %s", gpus.lack.reason);
    if (is_json)
        print_json(machine, &gpus);
    else
        status = print_identity(hardware) || print_caches(hardware->topology) ||
                 print_numa_nodes(hardware->topology) || print_domains(hardware) ||
                 print_gpus(&gpus);
    gpu_watch_release(&gpus);
    return status;
}

static int topology_main(const struct invocation *invocation)
{
    struct machine machine;
    struct error error;
    int status;

    if (option_given(invocation, JSON) && option_given(invocation, CSV))
        return usage_error(invocation, "give either --json or --csv");
    if (machine_open(&machine, NULL, (struct counters_options){0}, &error) < 0) {
        status = command_failed(&error);
    } else {
        machine_log_problems(&machine);
        status = print(invocation, &machine) ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    machine_close(&machine);
    return status;
}

const struct command topology_command = {
    .name = "topology",
    .summary = "show this node's sockets, cores, caches, memory and GPUs",
    .description = "Show the CPU, its caches, its NUMA nodes, its GPUs, and its domains: the sets "
                   "of CPUs that share memory counters and energy meters. CPUs and NUMA nodes have "
                   "the kernel's numbers; cores, sockets and caches are numbered in order, from 0.",
    .options = {options},
    .examples =
        (const struct command_example[]){{"An overview", "jobmeter topology"},
                                         {"Which CPUs are siblings", "jobmeter topology --per-cpu"},
                                         {0}},
    .run = topology_main,
};
