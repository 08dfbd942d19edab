/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A new node: its topology and its state. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "t/model/node/registers.h"
#include "t/model/tool/tool.h"

#define TOPOLOGY_FILE "topology.xml"
#define HEAD_START_SECONDS 100 /* the node has been up for a while */

static void choose_size(struct switches *size, const struct chip *chip)
{
    bool a64fx = chip->kind == A64FX;

    if (size->holes) {
        size->sockets = 4;
        size->cores = 6;
        size->numa = 1;
    }
    if (!size->sockets)
        size->sockets = a64fx || chip->mesh == MESH_CMN_HNF ? 1 : 2;
    if (!size->cores)
        size->cores = a64fx ? 48 : 16;
    if (!size->threads)
        size->threads = chip->threads;
    if (!size->numa)
        size->numa = a64fx ? 4 : 1;
    if (!size->dies)
        size->dies = 1;
    if (size->cores % (size->numa * size->dies))
        errx(2, "%lld cores do not divide among %lld NUMA nodes", size->cores,
             size->numa * size->dies);
    if ((double)size->sockets * (double)size->cores * (double)size->threads > MAX_CPUS)
        errx(2, "a modelled node has at most %d CPUs", MAX_CPUS);
}

/* As on Linux, a core's second thread is numbered after all the first threads. */
static const char *synthetic(const struct node *node)
{
    const struct switches *size = &node->switches;
    const char *caches = node_chip(node)->kind == A64FX
                             ? "l2:1(size=8388608)"
                             : text("l3:1(size=%lld)", (size->cache ? size->cache : 32) << 20);

    return text("pack:%lld %s group:%lld [numa(memory=34359738368)] %s core:%lld "
                "pu:%lld(indexes=%lld*%lld:1*%lld)",
                size->sockets, size->dies > 1 ? text("die:%lld", size->dies) : "", size->numa,
                caches, size->cores / size->numa / size->dies, size->threads, size->threads,
                size->sockets * size->cores, size->threads);
}

/* Die and core ids start again in each package. */
static void number_cores(const struct node *node, hwloc_topology_t topology)
{
    static const unsigned with_holes[2][6] = {{0, 1, 6, 7, 8, 10}, {0, 5, 6, 8, 10, 11}};
    hwloc_obj_t core = NULL;

    for (hwloc_obj_t die = NULL; (die = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_DIE, die));)
        die->os_index = die->logical_index % node->switches.dies;
    while ((core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core))) {
        unsigned rank = core->logical_index % node->switches.cores;

        core->os_index = node->switches.holes ? with_holes[core->logical_index / 12][rank] : rank;
    }
}

/* On a Neoverse system, a package's id is its place in a table of the firmware. */
static void number_packages(const struct node *node, hwloc_topology_t topology)
{
    hwloc_obj_t package = NULL;

    while (node_chip(node)->kind > A64FX &&
           (package = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PACKAGE, package)))
        package->os_index = 36 + 2328 * package->logical_index;
}

static int domain_of(struct node *node, hwloc_obj_t pu, int package_id, int die_id)
{
    static int keys[MAX_DOMAINS];
    int key = node_chip(node)->kind == A64FX ? hwloc_bitmap_first(pu->nodeset) : package_id;

    if (!chip_is_intel(node_chip(node)))
        die_id = 0;
    for (int i = 0; i < node->ndomains; i++)
        if (keys[i] == key && node->domains[i].die_id == die_id)
            return i;
    if (node->ndomains == MAX_DOMAINS)
        errx(2, "a modelled node has at most %d sockets", MAX_DOMAINS);
    keys[node->ndomains] = key;
    node->domains[node->ndomains].package_id = package_id;
    node->domains[node->ndomains].die_id = die_id;
    return node->ndomains++;
}

static void add_cpu(struct node *node, hwloc_topology_t topology, hwloc_obj_t pu)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, pu);
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, pu);
    hwloc_obj_t die = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_DIE, pu);
    struct cpu *cpu;

    if (!core || !package || pu->os_index >= MAX_CPUS)
        errx(2, "CPU %u has no core, no package or too high a number", pu->os_index);
    cpu = &node->cpus[pu->os_index];
    cpu->present = true;
    cpu->core_id = (int)core->os_index;
    cpu->package_id = (int)package->os_index;
    cpu->siblings = hwloc_bitmap_weight(core->cpuset);
    cpu->die_id = die && node->switches.dies > 1 ? (int)die->os_index : 0;
    cpu->domain = domain_of(node, pu, cpu->package_id, cpu->die_id);
    node->domains[cpu->domain].cores += 1.0 / cpu->siblings;
    if (node->ncpus <= (int)pu->os_index)
        node->ncpus = (int)pu->os_index + 1;
}

static void measure_size(struct switches *size, hwloc_topology_t topology)
{
    int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);

    size->sockets = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
    size->cores = cores / size->sockets;
    size->threads = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU) / cores;
}

static hwloc_topology_t make_topology(struct node *node, const char *xml)
{
    hwloc_topology_t topology;
    hwloc_obj_t pu = NULL;

    choose_size(&node->switches, node_chip(node));
    unsetenv("HWLOC_XMLFILE");
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_THISSYSTEM");
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (hwloc_topology_init(&topology) < 0 ||
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) < 0 ||
        (xml ? hwloc_topology_set_xml(topology, xml)
             : hwloc_topology_set_synthetic(topology, synthetic(node))) < 0 ||
        hwloc_topology_load(topology) < 0)
        err(2, "cannot load the topology %s", xml ? xml : synthetic(node));
    if (!xml) {
        number_cores(node, topology);
        number_packages(node, topology);
    }
    while ((pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu)))
        add_cpu(node, topology, pu);
    measure_size(&node->switches, topology);
    return topology;
}

/* Returns the topology file that the spec names, if any. */
static const char *parse_spec(struct node *node, char *spec)
{
    const char *name = strsep(&spec, ",");
    const char *xml = NULL;

    if ((node->chip = chip_find(name)) < 0)
        errx(2, "there is no modelled CPU \"%s\"; jobmeter-model --help lists them", name);
    switches_init(&node->switches);
    for (const char *setting; (setting = strsep(&spec, ","));) {
        if (strncmp(setting, "topology=", strlen("topology=")) == 0)
            xml = strchr(setting, '=') + 1;
        else
            switch_set(&node->switches, setting, false);
    }
    return xml;
}

static void boot(struct node *node)
{
    pthread_mutexattr_t shared;

    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&node->lock, &shared);
    node->born = node_time(node) - HEAD_START_SECONDS;
    node->scalar_rate = work_rate(node_chip(node), profile_find("scalar"));
    for (int cpu = 0; cpu < node->ncpus && !chip_is_arm(node_chip(node)); cpu++)
        registers_boot(node, cpu);
}

/* Every user's jobs write to the state. Most of it stays a hole in the file. */
static void save(const struct node *node)
{
    int fd;

    unlink(NODE_FILE);
    if ((fd = open(NODE_FILE, O_WRONLY | O_CREAT | O_EXCL, 0666)) < 0 ||
        ftruncate(fd, sizeof(*node)) < 0 ||
        write(fd, node, (char *)&node->cpus[node->ncpus] - (char *)node) < 0 ||
        fchmod(fd, 0666) < 0 || close(fd) < 0)
        err(1, "cannot write " NODE_FILE);
}

void create_node(const char *folder, char *spec)
{
    static struct node node;
    hwloc_topology_t topology = make_topology(&node, parse_spec(&node, spec));

    boot(&node);
    umask(022);
    put(text("%s/" TOPOLOGY_FILE, folder), "\n");
    if (chdir(folder) < 0 || hwloc_topology_export_xml(topology, TOPOLOGY_FILE, 0) < 0)
        err(1, "cannot write %s/" TOPOLOGY_FILE, folder);
    tree_write_system(&node, topology);
    tree_write_meters(&node);
    tree_write_pmus(&node);
    tree_write_state(&node);
    save(&node);
    hwloc_topology_destroy(topology);
}
