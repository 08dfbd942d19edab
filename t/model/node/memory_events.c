/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the events of the memory controllers count. */
#include "t/model/node/pmus.h"

#define LINE 64.0

/* Channels carry unequal shares, so that a sum cannot be had from some of them. */
static double channel_share(const struct node *node, int unit)
{
    unsigned mask = node_chip(node)->channels;
    int used = node->switches.channels ? (int)node->switches.channels : __builtin_popcount(mask);
    double all = 0;
    int rank;

    if (unit < 0 || unit >= 32 || !(mask >> unit & 1))
        return 0;
    rank = __builtin_popcount(mask & ((1U << unit) - 1));
    for (int i = 0; i < used; i++)
        all += 20 + i;
    return rank < used ? (20 + rank) / all : 0;
}

static double count_imc(enum core_kind kind, const struct domain *domain, uint64_t config)
{
    uint64_t umask = config >> 8;
    unsigned event = config & 0xff;
    uint64_t reads = kind <= CLX ? 0x03 : kind == ICX ? 0x0f : 0xcf;
    uint64_t writes = kind <= CLX ? 0x0c : kind == ICX ? 0x30 : 0xf0;
    double bytes = ((umask & reads) == reads ? domain->read : 0) +
                   ((umask & writes) == writes ? domain->written : 0);

    if (kind >= GNR) /* two sub-channels */
        return bytes / LINE * (event == 0x05 ? 0.52 : event == 0x06 ? 0.48 : 0);
    return event == (kind == SPR ? 0x05 : 0x04) ? bytes / LINE : 0;
}

/* Ice Lake's repeat the traffic; on later CPUs the same codes count queue cycles. */
static double count_free_running(const struct node *node, const struct domain *domain,
                                 uint64_t config)
{
    if (config != 0x20ff && config != 0x21ff)
        return 0;
    if (node_chip(node)->kind != ICX)
        return node->now * 1.2e9;
    return (config == 0x20ff ? domain->read : domain->written) / LINE / 4;
}

static double count_df(const struct node *node, const struct domain *domain, uint64_t config)
{
    unsigned event = (config & 0xff) | (config >> 32 & 0x3f) << 8;
    unsigned umask = (config >> 8 & 0xff) | (config >> 24 & 0xf) << 8;
    double lines =
        channel_share(node, (int)(event >> 6)) / LINE / (node_chip(node)->has_hbm ? 8 : 1);
    double all = umask & 1 ? domain->written : domain->read;
    double remote = umask & 1 ? domain->remote_written : domain->remote_read;

    if (node_chip(node)->kind <= ZEN3)
        return (event & 0x3f) == 0x07 && umask == 0x38 ? (domain->read + domain->written) * lines
                                                       : 0;
    if ((event & 0x3f) != 0x1f || (umask & 0x3fe) != 0x3fe)
        return 0;
    /* Whether Zen4 takes both sources in one event is not documented. */
    if (umask >> 10 == 3 && node_chip(node)->kind == ZEN4)
        return 0;
    return ((umask & 0x400 ? all - remote : 0) + (umask & 0x800 ? remote : 0)) * lines;
}

static double count_umc(const struct domain *domain, uint64_t config)
{
    double bytes = config == 0x10a   ? domain->read
                   : config == 0x20a ? domain->written
                   : config == 0x00a ? domain->read + domain->written
                                     : 0;

    return bytes / LINE;
}

/* Some requests are retried, and are then counted again. */
static double count_cmn(enum mesh mesh, const struct domain *domain, uint64_t config)
{
    double lines = (domain->read + domain->written) / LINE;
    double retries = 0.0005 * lines;

    if ((config & 0xffff) != (mesh == MESH_CMN_HNS ? 0x200 : 0x5))
        return 0;
    return config >> 16 == 0xd ? lines + retries : config >> 16 == 0xc ? retries : 0;
}

/* The filter has sources in bits 0 to 2 and destinations in bits 8 to 11; none means all. */
static double count_ucf(const struct node *node, int domain, uint64_t config, uint64_t filter)
{
    const struct domain *near = &node->domains[domain];
    const struct domain *far = &node->domains[(domain + 1) % node->ndomains];
    bool writes = config == 0x124;
    double all = writes ? near->written : near->read;
    double served = writes ? near->remote_written : near->remote_read;
    double asked = writes ? far->remote_written : far->remote_read;
    uint64_t sources = filter & 7 ? filter : 7, destinations = filter & 0xf00 ? filter : 0xf00;

    if (config != 0x123 && config != 0x124)
        return 0;
    return (sources & 2 && destinations & 0x100 ? all - served : 0) +
           (sources & 4 && destinations & 0x100 ? served : 0) +
           (sources & 2 && destinations & 0x800 ? asked : 0);
}

static double count_rightly(const struct node *node, enum pmu_kind kind, int domain, int unit,
                            uint64_t config, uint64_t config1)
{
    const struct domain *memory = &node->domains[domain];

    switch (kind) {
    case PMU_IMC:
        return count_imc(node_chip(node)->kind, memory, config) * channel_share(node, unit);
    case PMU_IMC_FREE:
        return count_free_running(node, memory, config);
    case PMU_DF:
        return count_df(node, memory, config);
    case PMU_UMC:
        return count_umc(memory, config) * channel_share(node, unit);
    case PMU_SCF:
        return config == 0x1a5 ? memory->read / 32 : config == 0x1db ? memory->written : 0;
    case PMU_UCF:
        return count_ucf(node, domain, config, config1);
    case PMU_CMN:
        return count_cmn(node_chip(node)->mesh, memory, config);
    default:
        return 0;
    }
}

double count_memory(const struct node *node, enum pmu_kind kind, int domain, int unit,
                    uint64_t config, uint64_t config1)
{
    if (node->switches.dead_memory)
        return 0;
    return count_rightly(node, kind, domain, unit, config, config1) *
           (double)node->switches.traffic / 100;
}
