/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes of the node's network ports. Each byte is counted once, at the port that carries it:
 *
 * - IP over InfiniBand or Slingshot is in the fabric's counters, so its interface is left out.
 * - RoCE bypasses the Ethernet statistics of its port, so both are counted.
 * - Bonds, bridges, VLANs, tunnels and RDMA in software all end in some other port. */
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sources/node_files.h"
#include "agent/sources/traffic.h"
#include "common/file.h"

#define INTERFACES "/sys/class/net/*"
#define RDMA_PORTS "/sys/class/infiniband/*/ports/*"
#define SLINGSHOT_PORTS "/sys/class/cxi/cxi*"

#define ARPHRD_ETHER 1
#define PORT_DOWN 1

/* The files that hold a port's counts. Where there is a second pair, the two are added. */
struct layout {
    const char *in[2], *out[2];
    unsigned bytes_each;
    bool may_be_narrow; /* it has 32 bits on some ports, and then stops at its maximum */
};

/* The first that can be read is taken. */
static const struct layout rdma_layouts[] = {
    /* EFA and Broadcom */
    {{"hw_counters/rx_bytes"}, {"hw_counters/tx_bytes"}, 1, false},
    /* Pensando */
    {{"hw_counters/rx_rdma_ucast_bytes", "hw_counters/rx_rdma_mcast_bytes"},
     {"hw_counters/tx_rdma_ucast_bytes", "hw_counters/tx_rdma_mcast_bytes"},
     1,
     false},
    /* Old releases of Mellanox OFED */
    {{"counters_ext/port_rcv_data_64"}, {"counters_ext/port_xmit_data_64"}, 4, false},
    /* InfiniBand, RoCE on mlx5, and Omni-Path 100 */
    {{"counters/port_rcv_data"}, {"counters/port_xmit_data"}, 4, true},
    /* Cornelis CN5000 */
    {{"hw_counters/RxWords"}, {"hw_counters/TxWords"}, 4, false},
    {{NULL}, {NULL}, 0, false},
};

static const struct layout slingshot_layouts[] = {
    {{"device/telemetry/hni_sts_rx_ok_octets"},
     {"device/telemetry/hni_sts_tx_ok_octets"},
     1,
     false},
    {{NULL}, {NULL}, 0, false},
};

static const struct layout ethernet_layouts[] = {
    {{"statistics/rx_bytes"}, {"statistics/tx_bytes"}, 1, false},
    {{NULL}, {NULL}, 0, false},
};

struct listing {
    struct traffic *traffic;
    bool counts_virtual;
};

static bool read_sum(const char *folder, const char *const files[2], uint64_t *sum)
{
    uint64_t second = 0;

    if (!read_count(folder, files[0], sum) || (files[1] && !read_count(folder, files[1], &second)))
        return false;
    *sum += second;
    return true;
}

static bool is_saturated(const struct layout *layout, uint64_t count)
{
    return count == UINT64_MAX || (layout->may_be_narrow && count == UINT32_MAX);
}

static void put_port(struct listing *listing, const char *folder, const char *name,
                     const char *model, const struct layout *layouts)
{
    struct byte_counts counts = {"port", name, .model = model};
    const struct layout *layout = layouts;

    while (layout->bytes_each && !(read_sum(folder, layout->in, &counts.in) &&
                                   read_sum(folder, layout->out, &counts.out)))
        layout++;
    if (!layout->bytes_each)
        counts.problem = "a network port has no byte counters that can be read";
    else if (is_saturated(layout, counts.in) || is_saturated(layout, counts.out))
        counts.problem = "a network port's byte counter has stopped at its maximum";
    counts.in *= layout->bytes_each;
    counts.out *= layout->bytes_each;
    counts.layout = (int)(layout - layouts);
    traffic_put(listing->traffic, &counts);
}

static void visit_rdma(const char *folder, void *listing)
{
    char device[NAME_SIZE / 2], port[8], name[NAME_SIZE];
    uint64_t state = 0;
    char text[32];

    if (file_read(text, sizeof text, "%s/state", folder) == 0)
        state = strtoull(text, NULL, 10);
    /* Only RDMA in software names a parent: the interface over which it sends. */
    if (state == PORT_DOWN || folder_has(folder, "../../parent"))
        return;
    snprintf(name, sizeof name, "%s:%s", path_part(device, sizeof device, folder, 2),
             path_part(port, sizeof port, folder, 0));
    put_port(listing, folder, name, "RDMA", rdma_layouts);
}

static void visit_slingshot(const char *folder, void *listing)
{
    char name[NAME_SIZE];

    put_port(listing, folder, path_part(name, sizeof name, folder, 0), "Slingshot",
             slingshot_layouts);
}

/* One end of a veth pair, or a container's view of a port, that no bridge has taken. Bridges, bonds
 * and most tunnels name a DEVTYPE; a device that only mirrors packets does without ARP. */
static bool is_virtual_port(const char *folder)
{
    char uevent[256], flags[32];
    uint64_t link;

    return read_count(folder, "iflink", &link) && link != 0 &&
           file_read(uevent, sizeof uevent, "%s/uevent", folder) == 0 &&
           !strstr(uevent, "DEVTYPE=") && file_read(flags, sizeof flags, "%s/flags", folder) == 0 &&
           !(strtoul(flags, NULL, 16) & IFF_NOARP) && !folder_has(folder, "master") &&
           !folder_has(folder, "tun_flags");
}

static void visit_interface(const char *folder, void *arg)
{
    struct listing *listing = arg;
    char name[NAME_SIZE];
    uint64_t type;

    if (read_count(folder, "type", &type) && type == ARPHRD_ETHER &&
        (folder_has(folder, "device") ? !folder_has(folder, "device/cxi")
                                      : listing->counts_virtual && is_virtual_port(folder)) &&
        !folder_has(folder, "lower_*"))
        put_port(listing, folder, path_part(name, sizeof name, folder, 0), "Ethernet",
                 ethernet_layouts);
}

/* A node that forwards packets may send a virtual port's bytes on through a real one. */
static const char *list_ports(struct traffic *traffic)
{
    uint64_t forwards = 0;

    read_count(file_sysroot(), "proc/sys/net/ipv4/ip_forward", &forwards);
    struct listing listing = {traffic, !forwards || !node_has(INTERFACES "/device")};

    node_glob(RDMA_PORTS, visit_rdma, &listing);
    node_glob(SLINGSHOT_PORTS, visit_slingshot, &listing);
    node_glob(INTERFACES, visit_interface, &listing);
    return NULL;
}

static bool has_ports(void)
{
    return node_has("/sys/class/net") || node_has("/sys/class/infiniband") ||
           node_has("/sys/class/cxi");
}

static void *open_network(const struct target *target, struct amount *lack)
{
    (void)target;
    return traffic_open(list_ports, Q_NET_RX_BYTES, Q_NET_TX_BYTES, lack);
}

const struct source network_source = {
    .name = "network",
    .scope = SCOPE_NODE,
    .quantities = BIT(Q_NET_RX_BYTES) | BIT(Q_NET_TX_BYTES),
    .is_slow = true,
    .is_present = has_ports,
    .absence = "the node has no network port",
    .open = open_network,
    .read = traffic_read,
    .close = free,
};
