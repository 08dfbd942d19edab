/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "t/model/node/registers.h"
#include "t/model/tool/tool.h"

#define WORKLOAD_PREFIX "model-"
#define NVARIABLES 5

static const char usage[] =
    "usage: jobmeter-model COMMAND FOLDER [ARGUMENT...]\n"
    "  create FOLDER CPU[,SWITCH[=N]...]  make a node\n"
    "  exec FOLDER PROGRAM [ARGUMENT...]  run a program on it\n"
    "  env FOLDER                         print the variables that exec sets\n"
    "  slurm FOLDER                       print its size for slurm.conf\n"
    "  set FOLDER SWITCH[=N]...           change its faults\n"
    "  skip FOLDER SECONDS                let that much time pass at once on a fast node\n"
    "  msr FOLDER CPU REGISTER [VALUE]    read or write a register, as another program would\n"
    "  controls FOLDER                    print every counter control register that is not 0\n"
    "  status FOLDER                      print its time, its meters and how often it was read\n";

struct node *attach_or_exit(const char *folder)
{
    struct node *node;

    if (!folder && !(folder = getenv("JOBMETER_SYSROOT")))
        errx(1, "this only runs on a modelled node: use scripts/cluster --model or "
                "jobmeter-model exec");
    if (!(node = node_attach(folder)))
        err(1, "%s is no modelled node", folder);
    return node;
}

static void list_variables(const char *folder, const char *variables[NVARIABLES])
{
    char root[PATH_MAX], program[PATH_MAX];
    const char *bin;

    attach_or_exit(folder);
    if (!realpath(folder, root) || !realpath("/proc/self/exe", program))
        err(1, "cannot resolve %s", folder);
    bin = dirname(program);
    variables[0] = text("LD_PRELOAD=%s/jobmeter-model.so", bin);
    variables[1] = text("JOBMETER_SYSROOT=%s", root);
    variables[2] = text("JOBMETER_KERNELS=%s/model-kernels", bin);
    variables[3] = text("HWLOC_XMLFILE=%s/topology.xml", root);
    variables[4] = "HWLOC_THISSYSTEM=1";
}

static void create(const char *folder, char **arguments)
{
    create_node(folder, arguments[0]);
}

static void print_variables(const char *folder, char **arguments)
{
    const char *variables[NVARIABLES];

    list_variables(folder, variables);
    for (int i = 0; i < NVARIABLES; i++)
        puts(variables[i]);
}

static void execute(const char *folder, char **arguments)
{
    const char *variables[NVARIABLES];

    list_variables(folder, variables);
    for (int i = 0; i < NVARIABLES; i++)
        putenv((char *)variables[i]);
    execvp(arguments[0], arguments);
    err(127, "cannot run %s", arguments[0]);
}

static void print_size(const char *folder, char **arguments)
{
    const struct switches *size = &attach_or_exit(folder)->switches;

    printf("CPUs=%lld Sockets=%lld CoresPerSocket=%lld ThreadsPerCore=%lld RealMemory=%lld\n",
           size->sockets * size->cores * size->threads, size->sockets, size->cores, size->threads,
           size->sockets * 32000);
}

static void set_faults(const char *folder, char **arguments)
{
    struct node *node = attach_or_exit(folder);
    struct switches switches = node->switches;

    for (; *arguments; arguments++)
        switch_set(&switches, *arguments, true);
    node_lock(node);
    node_advance(node);
    if (switches.offline < node->ncpus && node_cpu_online(node, (int)switches.offline))
        node->cpus[switches.offline].unplugs++;
    for (int i = 0; i < node->ndomains && !node->switches.dead_energy; i++) {
        node->domains[i].stuck_package = node->domains[i].package_joules;
        node->domains[i].stuck_dram = node->domains[i].dram_joules;
    }
    node->switches = switches;
    node_unlock(node);
    if (chdir(folder) < 0)
        err(1, "cannot enter %s", folder);
    tree_write_state(node);
    tree_write_pmus(node);
}

static void skip_time(const char *folder, char **arguments)
{
    struct node *node = attach_or_exit(folder);
    double seconds = strtod(arguments[0], NULL);

    if (!node->switches.fast || !(seconds > 0))
        errx(2, "only a node with the switch \"fast\" can skip time, and only forwards");
    node_lock(node);
    node_jump(node, seconds);
    node_unlock(node);
}

static void access_register(const char *folder, char **arguments)
{
    struct node *node = attach_or_exit(folder);
    int cpu = (int)strtol(arguments[0], NULL, 0);
    uint32_t address = strtoul(arguments[1], NULL, 0);
    uint64_t value = arguments[2] ? strtoull(arguments[2], NULL, 0) : 0;
    int result;

    if (!node_cpu_online(node, cpu) || chip_is_arm(node_chip(node)))
        errx(1, "CPU %d is offline or has no MSRs", cpu);
    node_lock(node);
    result = arguments[2] ? register_write(node, cpu, address, value)
                          : register_read(node, cpu, address, &value);
    node_unlock(node);
    if (result < 0)
        errx(1, "register %#x: %s", address, strerror(-result));
    if (!arguments[2])
        printf("%#" PRIx64 "\n", value);
}

static void print_controls(const char *folder, char **arguments)
{
    static const uint32_t ranges[] = {0, 0xc0000000, 0xc0010000};
    struct node *node = attach_or_exit(folder);
    uint64_t value;

    for (int cpu = 0; cpu < node->ncpus; cpu++)
        for (int i = 0; i < 3 * 0x1000 && node->cpus[cpu].present; i++) {
            uint32_t address = ranges[i / 0x1000] + i % 0x1000;

            if (register_is_control(node, cpu, address) &&
                register_read(node, cpu, address, &value) == 0 && value)
                printf("%d %#x %#" PRIx64 "\n", cpu, address, value);
        }
}

static void print_status(const char *folder, char **arguments)
{
    struct node *node = attach_or_exit(folder);
    double package = 0, dram = 0, bytes = 0;
    bool with_dram = chip_meters_dram(node_chip(node));
    int threads = 0;

    node_lock(node);
    for (const struct domain *each = node->domains; each < node->domains + node->ndomains; each++) {
        package += each->package_joules;
        dram += each->dram_joules;
        bytes += each->read + each->written;
    }
    for (int i = 0; i < node->nactivities; i++)
        threads += node->activities[i].task.serial && node->activities[i].lease > node->now;
    node_unlock(node);
    printf("{\"cpu\":\"%s\",\"time\":%.6f,\"threads\":%d,\"reads\":%llu,\"reservations\":%u,"
           "\"modest_runs\":%u,\"other_runs\":%u,\"energy_package\":%.6f,"
           "\"energy_dram\":%.6f,\"mem_bytes\":%.0f,\"meters_dram\":%s,"
           "\"static_watts\":%g}\n",
           node_chip(node)->name, node->now, threads, node->reads, node->reservations,
           node->modest_runs, node->other_runs, package, dram, bytes, with_dram ? "true" : "false",
           STATIC_PACKAGE_WATTS + (with_dram ? STATIC_DRAM_WATTS : 0));
}

static int print_help(void)
{
    printf("%s\nCPUs:\n ", usage);
    for (int i = 0; i < nchips; i++)
        printf(" %s", chips[i].name);
    putchar('\n');
    switches_print_help();
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int arguments; /* at least, after the folder */
        void (*run)(const char *folder, char **arguments);
    } commands[] = {
        {"create", 1, create},    {"exec", 1, execute},        {"env", 0, print_variables},
        {"slurm", 0, print_size}, {"set", 1, set_faults},      {"msr", 2, access_register},
        {"skip", 1, skip_time},   {"status", 0, print_status}, {"controls", 0, print_controls},
    };
    const char *name = program_invocation_short_name;

    if (strcmp(name, WORKLOAD_PREFIX "kernels") == 0)
        return kernels_main(argc, argv);
    if (strncmp(name, WORKLOAD_PREFIX, strlen(WORKLOAD_PREFIX)) == 0)
        return workload_main(name + strlen(WORKLOAD_PREFIX), argc, argv);
    if (argc == 2 && strcmp(argv[1], "--help") == 0)
        return print_help();
    for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
        if (argc >= 3 + commands[i].arguments && strcmp(argv[1], commands[i].name) == 0) {
            commands[i].run(argv[2], argv + 3);
            return 0;
        }
    }
    fputs(usage, stderr);
    return 2;
}
