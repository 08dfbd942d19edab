/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/node.h"

#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libcounters/backends/backend.h"
#include "libcounters/backends/journal.h"
#include "libcounters/files/arch.h"
#include "libcounters/sysfs.h"
#include "libcounters/topology.h"

#define CPU_FOLDER "/sys/devices/system/cpu"
#define SOC_FOLDER "/sys/bus/soc/devices"

static const struct backend *const all_backends[NBACKENDS] = {
    &perf_backend,
    &powercap_backend,
    &hwmon_backend,
    &msr_backend,
};

static int choose_backends(struct counters_node *node, const char *list,
                           struct counters_error *error)
{
    if (!list) {
        memcpy(node->backends, all_backends, sizeof(all_backends));
        return 0;
    }
    bool taken[NBACKENDS] = {false};
    size_t count = 0;
    for (char name[WORD_SIZE]; next_word(&list, ", \t", name);) {
        size_t i = 0;
        while (i < NBACKENDS && strcasecmp(all_backends[i]->name, name) != 0)
            i++;
        if (i == NBACKENDS)
            return failure(
                error, "no backend \"%s\": there are perf_event, powercap, hwmon and msr", name);
        if (!taken[i])
            node->backends[count++] = all_backends[i];
        taken[i] = true;
    }
    return 0;
}

/* Each kind of core has a PMU of its own, with a file "cpus". */
static void find_pmus(struct counters_node *node)
{
    const char *root = node->hardware.sysroot;
    node->pmus = sysfs_list(&node->arena, "%s" PMU_FOLDER, root);
    size_t npmus = 0;
    while (node->pmus[npmus])
        npmus++;
    const char **cores = arena_alloc(&node->arena, (npmus + 1) * sizeof(*cores));
    size_t ncores = 0;
    for (const char *const *pmu = node->pmus; cores && *pmu; pmu++)
        if ((name_matches("cpu_*", *pmu, NULL) || name_matches("armv*", *pmu, NULL)) &&
            sysfs_integer(-1, "%s" PMU_FOLDER "/%s/cpus", root, *pmu) >= 0)
            cores[ncores++] = *pmu;
    node->core_pmus = cores;
    node->hardware.hybrid = ncores > 1;
}

/* Arm's firmware names the chip, which the id of a licensed core does not. */
static const char *soc_ids(struct counters_node *node)
{
    const char *root = node->hardware.sysroot;
    const char *ids = "";
    char id[WORD_SIZE];
    for (const char *const *soc = sysfs_list(&node->arena, "%s" SOC_FOLDER, root); *soc; soc++)
        if (sysfs_text(id, sizeof(id), "%s" SOC_FOLDER "/%s/soc_id", root, *soc))
            ids = arena_printf(&node->arena, "%s %s", ids, id);
    return ids;
}

static int choose_arch(struct counters_node *node, const char *name, struct counters_error *error)
{
    struct counters_hardware *hardware = &node->hardware;
    char cpuinfo[4096];
    struct identity identity;
    sysfs_text(cpuinfo, sizeof(cpuinfo), "%s/proc/cpuinfo", hardware->sysroot);
    identity_parse(&identity, cpuinfo);

    const struct datafile *archs = node->catalog.archs;
    const struct datafile *file = NULL;
    if (!name && !hardware->hybrid)
        file = arch_match(&node->arena, archs, &identity, node->pmus, soc_ids(node));
    if (!file && !(file = datafile_named(archs, name ? name : "generic")))
        return failure(error, "there is no arch \"%s\"", name ? name : "generic");
    if (arch_layers(&node->arch, &node->arena, archs, file, error) < 0)
        return -1;

    const char *title = layers_text(&node->arch, "cpu", NULL, "title");
    const struct entry *evidence = datafile_find(node->arch.files[0], "cpu", "evidence");
    node->vendor = arena_printf(&node->arena, "%s", identity.vendor);
    node->revision = arena_printf(&node->arena, "%s", identity.revision);
    hardware->arch = file->name;
    hardware->clock_hz = identity.tsc_hz;
    hardware->arch_title = title ? title : file->name;
    hardware->evidence = evidence ? evidence->value : "none";
    hardware->model =
        arena_printf(&node->arena, "%s", identity.model[0] ? identity.model : hardware->arch_title);
    hardware->identity = arena_printf(
        &node->arena, "%s %#llx %#llx %#llx", identity.vendor, (long long)identity.numbers[0],
        (long long)identity.numbers[1], (long long)identity.numbers[2]);
    return 0;
}

/* The base clock where the system tells it, else the highest, else the arch's usual one. */
static double nominal_clock(const struct counters_hardware *hardware, const struct layers *arch)
{
    const char *root = hardware->sysroot;
    const char *in_name = strstr(hardware->model, "@ ");
    double hz =
        1e3 * (double)sysfs_integer(0, "%s" CPU_FOLDER "/cpu0/cpufreq/base_frequency", root);
    if (hz <= 0)
        hz = 1e6 * (double)sysfs_integer(0, "%s" CPU_FOLDER "/cpu0/acpi_cppc/nominal_freq", root);
    if (hz <= 0 && in_name)
        hz = 1e9 * parse_real(in_name + 2, NULL);
    if (hz <= 0)
        hz = hardware->clock_hz;
    if (hz <= 0)
        hz = 1e3 * (double)sysfs_integer(0, "%s" CPU_FOLDER "/cpu0/cpufreq/cpuinfo_max_freq", root);
    return hz > 0 ? hz : layers_number(arch, "cpu", NULL, "clock_hz");
}

static int describe_hardware(struct counters_node *node, bool tasks_only,
                             struct counters_error *error)
{
    struct counters_hardware *hardware = &node->hardware;
    const struct layers *arch = &node->arch;
    const char *root = hardware->sysroot;
    const char *kind = layers_text(arch, "cpu", NULL, "domain");
    hardware->domain_kind = kind ? kind : "socket";
    if (tasks_only)
        hardware->smt = sysfs_integer(1, "%s" CPU_FOLDER "/smt/active", root) != 0;
    else if (topology_load(hardware, &node->arena, hardware->domain_kind, error) < 0)
        return -1;

    double without_smt = layers_number(arch, "pmu", "core", "counters_without_smt");
    hardware->core_counters = (int)layers_number(arch, "pmu", "core", "counters");
    if (!hardware->smt && without_smt > 0)
        hardware->core_counters = (int)without_smt;
    hardware->nmi_watchdog = sysfs_integer(0, "%s/proc/sys/kernel/nmi_watchdog", root) != 0;
    hardware->clock_hz = nominal_clock(hardware, arch);
    hardware->dp_flops_per_cycle = layers_number(arch, "cpu", NULL, "dp_flops_per_cycle");
    hardware->mem_bytes_per_s = layers_number(arch, "cpu", NULL, "mem_bytes_per_s");

    /* Programs start with the system's default length, which an admin may have lowered. */
    node->vector_bits = layers_number(arch, "cpu", NULL, "vector_bits");
    long long bytes = sysfs_integer(0, "%s/proc/sys/abi/sve_default_vector_length", root);
    if (bytes > 0)
        node->vector_bits = fmin(node->vector_bits, 8 * (double)bytes);
    return 0;
}

/* FNV-1a, with the final 0, so that texts do not run together. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}

/* Without the CPUs and drivers that are there just now, which a prolog may change. */
static const char *fingerprint(struct counters_node *node)
{
    const struct counters_hardware *hardware = &node->hardware;
    char kernel[WORD_SIZE];
    sysfs_text(kernel, sizeof(kernel), "%s/proc/sys/kernel/osrelease", hardware->sysroot);
    uint64_t hash = hash_text(0xcbf29ce484222325,
                              arena_printf(&node->arena, "%s %s %s %zu %s %d", hardware->identity,
                                           hardware->model, node->revision, hardware->ndomains,
                                           kernel, node->msr_writes));
    for (size_t i = 0; node->backends[i]; i++)
        hash = hash_text(hash, node->backends[i]->name);
    for (size_t i = 0; i < node->arch.count; i++)
        for (const struct entry *entry = node->arch.files[i]->entries; entry; entry = entry->next)
            hash = hash_text(hash_text(hash_text(hash, entry->section), entry->key), entry->value);
    return arena_printf(&node->arena, "%016llx", (unsigned long long)hash);
}

static void add_quantity(struct counters_node *node, const char *name)
{
    for (size_t i = node->nquantities; i-- > 0;)
        if (strcasecmp(node->quantities[i], name) == 0)
            return;
    node->quantities[node->nquantities++] = name;
}

static void list_quantities(struct counters_node *node)
{
    size_t most = 0;
    for (size_t i = 0; i < node->arch.count; i++)
        for (const struct entry *entry = node->arch.files[i]->entries; entry; entry = entry->next)
            most++;
    node->quantities = arena_alloc(&node->arena, most * sizeof(*node->quantities));
    for (size_t i = node->arch.count; node->quantities && i-- > 0;)
        for (const struct entry *entry = node->arch.files[i]->entries; entry; entry = entry->next)
            if (arch_entry_quantity(entry))
                add_quantity(node, arch_entry_quantity(entry));
}

static int compare_groups(const void *left, const void *right)
{
    const struct counters_group *a = left;
    const struct counters_group *b = right;
    int by_default = (strcasecmp(b->name, "default") == 0) - (strcasecmp(a->name, "default") == 0);
    return by_default ? by_default : strcasecmp(a->name, b->name);
}

static void list_groups(struct counters_node *node)
{
    const struct datafile *groups = node->catalog.groups;
    size_t most = 0;
    for (const struct datafile *file = groups; file; file = file->next)
        most++;
    if (!(node->groups = arena_alloc(&node->arena, most * sizeof(*node->groups))))
        return;
    for (const struct datafile *file = groups; file; file = file->next) {
        if (datafile_named(groups, file->name) != file)
            continue;
        const struct datafile *head = datafile_glance(&node->arena, file);
        const struct entry *description = head ? datafile_find(head, "group", "description") : NULL;
        node->groups[node->ngroups++] = (struct counters_group){
            .name = file->name,
            .description = description ? description->value : "",
            .path = file->text ? NULL : file->path,
        };
    }
    qsort(node->groups, node->ngroups, sizeof(*node->groups), compare_groups);
}

static int load(struct counters_node *node, const struct counters_options *options,
                struct counters_error *error)
{
    struct arena *arena = &node->arena;
    const char *root = secure_getenv("JOBMETER_SYSROOT");
    const char *site = options->site_dir ? options->site_dir : secure_getenv("COUNTERS_SITE_DIR");
    site = site ? site : SYSCONFDIR "/jobmeter";
    root = node->hardware.sysroot = arena_printf(arena, "%s", root ? root : "");
    node->state_dir = options->state_dir ? arena_printf(arena, "%s", options->state_dir)
                                         : arena_printf(arena, "%s/run/jobmeter-msr", root);
    node->msr_writes = options->msr_writes;
    node->offline = options->offline;
    find_pmus(node);
    catalog_load_archs(&node->catalog, arena, site, options->arch);
    if (choose_backends(node, options->backends, error) < 0 ||
        choose_arch(node, options->arch, error) < 0 ||
        describe_hardware(node, options->tasks_only, error) < 0)
        return -1;
    catalog_load_groups(&node->catalog, arena, site, &node->arch);
    node->hardware.fingerprint = fingerprint(node);
    list_quantities(node);
    list_groups(node);
    if (!node->offline)
        journal_recover(node->state_dir, root);
    return arena->failed ? failure(error, NO_MEMORY) : 0;
}

struct counters_node *counters_node_open(const struct counters_options *options,
                                         struct counters_error *error)
{
    static const struct counters_options defaults;
    struct counters_node *node = calloc(1, sizeof(*node));
    if (!node) {
        failure(error, NO_MEMORY);
        return NULL;
    }
    if (load(node, options ? options : &defaults, error) < 0) {
        counters_node_close(node);
        return NULL;
    }
    return node;
}

void counters_node_close(struct counters_node *node)
{
    if (!node)
        return;
    topology_unload(&node->hardware);
    arena_free(&node->arena);
    free(node);
}

const struct counters_hardware *counters_node_hardware(const struct counters_node *node)
{
    return &node->hardware;
}

int counters_node_domain_of(const struct counters_node *node, int cpu)
{
    for (size_t i = 0; cpu >= 0 && i < node->hardware.ndomains; i++)
        if (hwloc_bitmap_isset(node->hardware.domains[i].cpuset, (unsigned)cpu))
            return (int)i;
    return -1;
}

const char *counters_node_problem(const struct counters_node *node, size_t index)
{
    return index < node->catalog.nproblems ? node->catalog.problems[index] : NULL;
}

const char *counters_node_quantity(const struct counters_node *node, size_t index)
{
    return index < node->nquantities ? node->quantities[index] : NULL;
}

const struct counters_group *counters_node_group(const struct counters_node *node, size_t index)
{
    return index < node->ngroups ? &node->groups[index] : NULL;
}

const struct counters_group *counters_node_find_group(const struct counters_node *node,
                                                      const char *name)
{
    for (size_t i = 0; i < node->ngroups; i++)
        if (strcasecmp(node->groups[i].name, name) == 0)
            return &node->groups[i];
    return NULL;
}

const char *counters_node_group_absence(const struct counters_node *node, const char *name)
{
    const struct absence *absence = node->catalog.absences;
    while (absence && strcasecmp(absence->name, name) != 0)
        absence = absence->next;
    return absence && !counters_node_find_group(node, name) ? absence->reason : NULL;
}

double node_constant(const struct counters_node *node, const char *name)
{
    if (strcasecmp(name, "cores") == 0)
        return node ? (double)node->hardware.ncores : 1;
    if (strcasecmp(name, "numa_per_domain") == 0)
        return node ? topology_numa_per_domain(&node->hardware) : 1;
    if (strcasecmp(name, "vector_bits") == 0)
        return node ? node->vector_bits : 1;
    if (strcasecmp(name, "nominal_hz") == 0)
        return node ? node->hardware.clock_hz : 1;
    return NAN;
}
