/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The made-up /sys/bus/event_source. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "t/model/node/pmus.h"
#include "t/model/tool/tool.h"

#define FLAGS "edge=18 inv=23 "

/* Each PMU's fields, as NAME=BITS. */
static const char *formats_of(const struct chip *chip, enum pmu_kind kind)
{
    switch (kind) {
    case PMU_CORE:
        if (chip_is_intel(chip))
            return "event=0-7 umask=8-15 pc=19 " FLAGS
                   "cmask=24-31 offcore_rsp=1:0-63 ldlat=1:0-15";
        return chip_is_amd(chip) ? "event=0-7,32-35 umask=8-15 " FLAGS "cmask=24-31"
                                 : "event=0-15 long=1:0 rdpmc=1:1";
    case PMU_IMC:
    case PMU_PHANTOM:
        return chip->kind >= SPR ? "event=0-7 umask=8-15,32-55 " FLAGS "thresh=24-31"
                                 : "event=0-7 umask=8-15 " FLAGS "thresh=24-31";
    case PMU_IMC_FREE:
        return "event=0-7 umask=8-15";
    case PMU_DF:
        return chip->kind >= ZEN4 ? "event=0-7,32-37 umask=8-15,24-27"
                                  : "event=0-7,32-35,59-60 umask=8-15";
    case PMU_UMC:
        return "event=0-7 rdwrmask=8-9";
    case PMU_POWER:
        return "event=0-7";
    case PMU_MSR:
        return "event=0-63";
    case PMU_SCF:
        return "event=0-32";
    case PMU_UCF:
        return "event=0-32 src_loc_noncpu=1:0 src_loc_cpu=1:1 src_rem=1:2 dst_loc_cmem=1:8 "
               "dst_loc_gmem=1:9 dst_loc_other=1:10 dst_rem=1:11";
    case PMU_CMN:
        return "type=0-15 eventid=16-26 occupid=27-30 bynodeid=31 nodeid=32-47";
    default:
        return "";
    }
}

static void write_formats(const char *folder, const char *formats)
{
    char name[32], bits[32];

    for (int used; sscanf(formats, " %31[^=]=%31s%n", name, bits, &used) == 2; formats += used)
        put(text("%s/format/%s", folder, name), "config%s%s\n", strchr(bits, ':') ? "" : ":", bits);
}

static void write_alias(const char *folder, const char *name, const char *terms, const char *unit)
{
    put(text("%s/events/%s", folder, name), "%s\n", terms);
    if (!unit)
        return;
    put(text("%s/events/%s.unit", folder, name), "%s\n", unit);
    put(text("%s/events/%s.scale", folder, name), "%s\n",
        strcmp(unit, "MiB") == 0 ? "6.103515625e-5" : "2.3283064365386962890625e-10");
}

static void write_imc_aliases(const char *folder, const struct node *node)
{
    enum core_kind kind = node_chip(node)->kind;

    if (kind >= GNR) {
        write_alias(folder, "cas_count_read_sch0", "event=0x05,umask=0xcf", "MiB");
        write_alias(folder, "cas_count_read_sch1", "event=0x06,umask=0xcf", "MiB");
        write_alias(folder, "cas_count_write_sch0", "event=0x05,umask=0xf0", "MiB");
        write_alias(folder, "cas_count_write_sch1", "event=0x06,umask=0xf0", "MiB");
    } else if (kind <= ICX) {
        write_alias(folder, "cas_count_read",
                    kind == ICX ? "event=0x04,umask=0x0f" : "event=0x04,umask=0x03", "MiB");
        write_alias(folder, "cas_count_write",
                    kind == ICX ? "event=0x04,umask=0x30" : "event=0x04,umask=0x0c", "MiB");
    } else if (!node->switches.old_kernel) {
        write_alias(folder, "cas_count_read", "event=0x05,umask=0xcf", "MiB");
        write_alias(folder, "cas_count_write", "event=0x05,umask=0xf0", "MiB");
    }
}

static void write_aliases(const char *folder, const struct node *node, const struct pmu *pmu)
{
    const struct chip *chip = node_chip(node);

    if (pmu->kind == PMU_POWER) {
        write_alias(folder, "energy-pkg", "event=0x02", "Joules");
        if (chip_is_intel(chip))
            write_alias(folder, "energy-ram", "event=0x03", "Joules");
        if (chip->kind >= SPR && chip->kind <= GNR)
            write_alias(folder, "energy-psys", "event=0x05", "Joules");
    } else if (pmu->kind == PMU_MSR) {
        write_alias(folder, "tsc", "event=0x00", NULL);
        write_alias(folder, "aperf", "event=0x01", NULL);
        write_alias(folder, "mperf", "event=0x02", NULL);
    } else if (pmu->kind == PMU_CORE && chip_is_arm(chip)) {
        write_alias(folder, "inst_retired", "event=0x0008", NULL);
        write_alias(folder, "cpu_cycles", "event=0x0011", NULL);
    } else if (pmu->kind == PMU_CORE) {
        write_alias(folder, "instructions", "event=0xc0", NULL);
        write_alias(folder, "cpu-cycles", chip_is_amd(chip) ? "event=0x76" : "event=0x3c", NULL);
    } else if (pmu->kind == PMU_IMC && strstr(pmu->name, "imc")) {
        write_imc_aliases(folder, node);
        if (chip->kind >= SPR)
            put(text("%s/alias", folder), "uncore_type_6_%d\n", pmu->unit);
    }
}

static void write_cpumask(const char *folder, const struct node *node, const struct pmu *pmu)
{
    bool is_mirrored = pmu->kind == PMU_POWER && chip_is_amd(node_chip(node));
    char list[MAX_CPUS * 8] = "";

    for (int domain = 0; domain < node->ndomains; domain++) {
        if (pmu->domain == EVERY_DOMAIN || pmu->domain == domain)
            sprintf(list + strlen(list), "%s%d", *list ? "," : "", node_domain_cpu(node, domain));
        for (int die = 1; is_mirrored && die < node->switches.dies; die++)
            sprintf(list + strlen(list), ",%d",
                    node_die_cpu(node, node->domains[domain].package_id, die));
    }
    put(text("%s/cpumask", folder), "%s\n", list);
}

void tree_write_pmus(const struct node *node)
{
    static struct pmu pmus[MAX_PMUS];
    const struct chip *chip = node_chip(node);
    int count = pmus_list(node, pmus);

    for (const struct pmu *pmu = pmus; pmu < pmus + count; pmu++) {
        /* A unit that the kernel has no name for has only the generic fields. */
        bool generic = strstr(pmu->name, "uncore_type");
        char folder[PATH_MAX];

        snprintf(folder, sizeof(folder), "sys/bus/event_source/devices/%.40s", pmu->name);
        put(text("%s/type", folder), "%u\n", pmu->type);
        write_formats(folder, formats_of(generic ? &chips[0] : chip, pmu->kind));
        write_aliases(folder, node, pmu);
        if (pmu->kind >= PMU_POWER)
            write_cpumask(folder, node, pmu);
        else if (pmu->kind == PMU_CORE && chip_is_arm(chip))
            put(text("%s/cpus", folder), "0-%d\n", node->ncpus - 1);
    }
}
