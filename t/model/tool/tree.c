/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The made-up /proc, /sys and /dev, apart from the PMUs. */
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "t/model/node/pmus.h"
#include "t/model/tool/tool.h"

#define CPUS "sys/devices/system/cpu"
#define TEXTS 16
#define UNKNOWN_MODEL 0xfe

const char *text(const char *format, ...)
{
    static char texts[TEXTS][PATH_MAX];
    static unsigned next;
    char *result = texts[next++ % TEXTS];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(result, PATH_MAX, format, arguments);
    va_end(arguments);
    return result;
}

static FILE *create_file(const char *path)
{
    FILE *file = fopen(path, "w");
    char folder[PATH_MAX];

    if (file)
        return file;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
        mkdir(folder, 0755);
    }
    if (!(file = fopen(path, "w")))
        err(1, "cannot write %s", path);
    return file;
}

void put(const char *path, const char *format, ...)
{
    FILE *file = create_file(path);
    va_list arguments;

    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    if (fclose(file) != 0)
        err(1, "cannot write %s", path);
}

static void put_list(const char *path, hwloc_const_bitmap_t cpus)
{
    char *list;

    if (hwloc_bitmap_list_asprintf(&list, cpus) < 0)
        err(1, "cannot write %s", path);
    put(path, "%s\n", list);
    free(list);
}

static void describe_x86(FILE *file, const struct node *node, const struct cpu *cpu)
{
    const struct chip *chip = node_chip(node);
    bool intel = chip_is_intel(chip);

    fprintf(file,
            "vendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: %s\n"
            "stepping\t: %u\ncpu MHz\t\t: %.3f\nphysical id\t: %d\nsiblings\t: %lld\n"
            "core id\t\t: %d\ncpu cores\t: %lld\n",
            intel ? "GenuineIntel" : "AuthenticAMD", chip->family,
            node->switches.unknown ? UNKNOWN_MODEL : chip->model, chip->brand, chip->stepping,
            chip->hz / 1e6, cpu->package_id, node->switches.cores * node->switches.threads,
            cpu->core_id, node->switches.cores);
    fputs("microcode\t: 0x1\n", file);
    fprintf(file, "flags\t\t: fpu tsc msr sse sse2 constant_tsc aperfmperf fma avx avx2%s%s%s%s\n",
            chip->vector_bits == 512 ? " avx512f" : "",
            intel ? " arch_perfmon" : " perfctr_core perfctr_nb rapl",
            !intel && chip->kind >= ZEN4 ? " perfmon_v2" : "",
            node->switches.no_uncore ? " hypervisor" : "");
}

static void describe_arm(FILE *file, const struct chip *chip)
{
    fprintf(file,
            "BogoMIPS\t: 200.00\nFeatures\t: fp asimd cpuid%s\nCPU implementer\t: 0x%02x\n"
            "CPU architecture: 8\nCPU variant\t: 0x1\nCPU part\t: 0x%03x\nCPU revision\t: %u\n",
            chip_has_sve(chip) ? " sve" : "", chip->family, chip->model, chip->stepping);
}

static void write_cpuinfo(const struct node *node)
{
    FILE *file = create_file("proc/cpuinfo");

    for (int cpu = 0; cpu < node->ncpus; cpu++) {
        if (!node->cpus[cpu].present)
            continue;
        fprintf(file, "processor\t: %d\n", cpu);
        if (chip_is_arm(node_chip(node)))
            describe_arm(file, node_chip(node));
        else
            describe_x86(file, node, &node->cpus[cpu]);
        fputc('\n', file);
    }
    fclose(file);
}

static void write_cpu(const struct node *node, hwloc_topology_t topology, hwloc_obj_t pu)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, pu);
    const struct cpu *cpu = &node->cpus[pu->os_index];
    const char *folder = text(CPUS "/cpu%u", pu->os_index);

    put(text("%s/topology/core_id", folder), "%d\n", cpu->core_id);
    put(text("%s/topology/physical_package_id", folder), "%d\n", cpu->package_id);
    put_list(text("%s/topology/thread_siblings_list", folder), core->cpuset);
    /* An A64FX says nothing about its clock. */
    if (node_chip(node)->kind != A64FX)
        put(text("%s/cpufreq/cpuinfo_max_freq", folder), "%.0f\n", node_chip(node)->hz / 1000);
    if (chip_is_intel(node_chip(node)))
        put(text("%s/cpufreq/base_frequency", folder), "%.0f\n", node_chip(node)->hz / 1000);
    if (chip_is_arm(node_chip(node)))
        return;
    put(text("dev/cpu/%u/cpuid", pu->os_index), "\n");
    if (node->switches.no_msr)
        return;
    put(text("dev/cpu/%u/msr", pu->os_index), "\n");
    chmod(text("dev/cpu/%u/msr", pu->os_index), 0666);
}

void tree_write_system(const struct node *node, hwloc_topology_t topology)
{
    const struct chip *chip = node_chip(node);
    hwloc_obj_t object = NULL;

    write_cpuinfo(node);
    put("proc/stat", "modelled stat 0 0\n");
    put("proc/sys/kernel/osrelease", "%s\n", node->switches.old_kernel ? "6.1.0" : "6.12.0");
    if (chip_has_sve(chip))
        put("proc/sys/abi/sve_default_vector_length", "%d\n", chip->vector_bits / 8);
    if (!chip_is_arm(chip) && !node->switches.no_msr)
        put("sys/module/msr/parameters/allow_writes", "default\n");
    if (chip->mesh == MESH_SCF)
        put("sys/bus/soc/devices/soc0/soc_id", "jep106:036b:0241\n");
    put(CPUS "/possible", "0-%d\n", node->ncpus - 1);
    put(CPUS "/present", "0-%d\n", node->ncpus - 1);
    put(CPUS "/smt/active", "%d\n", node_has_smt(node));
    while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, object)))
        write_cpu(node, topology, object);
    while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, object)))
        put_list(text("sys/devices/system/node/node%u/cpulist", object->os_index), object->cpuset);
    mkdir("run", 0755);
    chmod("run", 01777);
}

void tree_write_state(const struct node *node)
{
    hwloc_bitmap_t online = hwloc_bitmap_alloc();

    for (int cpu = 0; cpu < node->ncpus; cpu++) {
        if (node_cpu_online(node, cpu))
            hwloc_bitmap_set(online, cpu);
        put(text(CPUS "/cpu%d/online", cpu), "%d\n", node_cpu_online(node, cpu));
    }
    put_list(CPUS "/online", online);
    hwloc_bitmap_free(online);
    put("proc/sys/kernel/nmi_watchdog", "%d\n", node_has_watchdog(node));
    put("proc/sys/kernel/perf_event_paranoid", "%lld\n", node->switches.paranoid);
    put("sys/kernel/security/lockdown", "%s confidentiality\n",
        node->switches.lockdown ? "none [integrity]" : "[none] integrity");
}

static void write_zone(const struct node *node, const char *zone, const char *name,
                       enum meter meter, int domain)
{
    const char *folder = text("sys/class/powercap/intel-rapl:%s", zone);

    put(text("%s/name", folder), "%s\n", name);
    put(text("%s/energy_uj", folder), "modelled powercap %d %d\n", domain, meter);
    put(text("%s/max_energy_range_uj", folder), "%.0f\n",
        floor(UINT32_MAX * powercap_nanojoules(node, meter) / 1000));
}

/* Zones are numbered in the order that they were found, which says nothing about the package. */
static void write_powercap(const struct node *node)
{
    const struct chip *chip = node_chip(node);
    int mirrors = chip_is_intel(chip) ? 1 : (int)node->switches.dies;
    int zones = node->ndomains * mirrors;

    put("sys/class/powercap/intel-rapl/enabled", "1\n");
    for (int i = 0; i < zones; i++) {
        int zone = zones - 1 - i, domain = i / mirrors;
        const struct domain *own = &node->domains[domain];
        const char *die = node->switches.dies > 1 ? text("-die-%d", own->die_id + i % mirrors) : "";

        write_zone(node, text("%d", zone), text("package-%d%s", own->package_id, die),
                   METER_PACKAGE, domain);
        if (chip_is_intel(chip))
            write_zone(node, text("%d:0", zone), "dram", METER_DRAM, domain);
        else
            write_zone(node, text("%d:0", zone), "core", METER_CORES, domain);
    }
    if (chip->kind >= SPR && chip->kind <= GNR)
        write_zone(node, text("%d", zones), "psys", METER_PLATFORM, 0);
}

static void write_grace_meters(const struct node *node)
{
    static const struct {
        const char *label;
        int percent;
    } rails[] = {{"Module", 170}, {"Grace", 100}, {"CPU", 80}, {"SysIO", 5}};

    for (int number = 0; number < 4 * node->ndomains; number++) {
        const char *folder = text("sys/class/hwmon/hwmon%d", number + 1);

        put(text("%s/name", folder), "power_meter\n");
        put(text("%s/device/power1_oem_info", folder), "%s Power Socket %d\n",
            rails[number % 4].label, number / 4);
        put(text("%s/device/power1_average_interval", folder), "%.0f\n", SENSOR_SECONDS * 1000);
        put(text("%s/device/power1_average", folder), "modelled watts %d %d\n", number / 4,
            rails[number % 4].percent);
    }
}

static void write_amd_energy(const struct node *node)
{
    put("sys/class/hwmon/hwmon1/name", "amd_energy\n");
    for (int i = 0; i <= node->ndomains; i++) {
        const char *sensor = text("sys/class/hwmon/hwmon1/energy%d", i + 1);

        put(text("%s_label", sensor), "%s\n", i ? text("Esocket%d", i - 1) : "Ecore000");
        put(text("%s_input", sensor), "modelled joules %d %d\n", i ? i - 1 : 0,
            i ? METER_PACKAGE : METER_CORES);
    }
}

void tree_write_meters(const struct node *node)
{
    const struct chip *chip = node_chip(node);

    put("sys/class/hwmon/hwmon0/name", "nvme\n");
    if (chip->mesh == MESH_SCF)
        write_grace_meters(node);
    if (chip_is_amd(chip) && node->switches.amd_energy)
        write_amd_energy(node);
    if (!chip_is_arm(chip) && !node->switches.no_powercap &&
        !(node->switches.old_kernel && chip->needs_new_kernel))
        write_powercap(node);
}
