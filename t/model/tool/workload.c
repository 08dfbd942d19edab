/* SPDX-License-Identifier: GPL-2.0-or-later */
/* model-dgemm and its like: programs of known work that use no real CPU. */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "t/model/tool/tool.h"

#define STRAGGLER_WAIT 0.25 /* the share of the time that the others of an imbalanced job work */

static const char usage[] =
    "usage: model-{dgemm,stream,scalar,mixed,idle,imbalanced} [OPTION...] [SECONDS]\n"
    "Pretend to work for SECONDS (1) on each CPU that this process is bound to.\n"
    "  --truth FILE     append what was done as a line of JSON; - is standard output\n"
    "  --cpus N         work on the first N CPUs only, and hold the others idle\n"
    "  --busy SHARE     work for this share of the time, and sleep for the rest\n"
    "  --clock SHARE    run at this share of the normal clock\n"
    "  --bandwidth X    use X times a core's part of the socket's bandwidth\n"
    "  --remote SHARE   take this share of the traffic from the next socket\n"
    "  --missed SHARE   hide this share of the reads from the core's events\n"
    "  --prefetch SHARE have the L2 cache prefetch this share of the reads\n"
    "  --amx SHARE      keep the matrix unit busy for this share of the cycles\n"
    "  --fp16 N         add N half-precision instructions a cycle\n"
    "  --power FACTOR   draw this many times the usual dynamic power\n";

struct request {
    struct profile profile;
    const char *truth;
    double seconds, cpus, busy, clock;
    bool imbalanced;
};

static double number(const char *argument)
{
    char *end;
    double value = strtod(argument, &end);

    if (*end || end == argument || !(value >= 0 && value < 1e9))
        errx(2, "\"%s\" is not a number from 0 up; see --help", argument);
    return value;
}

static void parse(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"cpus", 1, 0, 0},
        {"busy", 1, 0, 0},
        {"clock", 1, 0, 0},
        {"bandwidth", 1, 0, 0},
        {"remote", 1, 0, 0},
        {"missed", 1, 0, 0},
        {"power", 1, 0, 0},
        {"prefetch", 1, 0, 0},
        {"amx", 1, 0, 0},
        {"fp16", 1, 0, 0},
        {"truth", 1, 0, 't'},
        {"help", 0, 0, 'h'},
        {0},
    };
    struct profile *profile = &request->profile;
    double *const numbers[] = {&request->cpus,         &request->busy,       &request->clock,
                               &profile->bandwidth,    &profile->remote,     &profile->missed,
                               &profile->power_factor, &profile->prefetched, &profile->amx,
                               &profile->half};

    for (int index, option; (option = getopt_long(argc, argv, "h", options, &index)) != -1;) {
        if (option == 0) {
            *numbers[index] = number(optarg);
        } else if (option == 't') {
            request->truth = optarg;
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
    if (optind < argc)
        request->seconds = number(argv[optind]);
}

static long slurm_number(const char *name, long otherwise)
{
    const char *value = getenv(name);

    return value ? strtol(value, NULL, 10) : otherwise;
}

/* An imbalanced job's first node has most of the work; on one node, a quarter of its CPUs. */
static bool waits_for_straggler(int index, int count)
{
    if (slurm_number("SLURM_STEP_NUM_NODES", 1) > 1)
        return slurm_number("SLURM_NODEID", 0) > 0;
    index += count * (int)slurm_number("SLURM_PROCID", 0);
    return 4 * index >= count * slurm_number("SLURM_STEP_NUM_TASKS", 1);
}

static struct thread plan_thread(const struct node *node, const struct request *request, int cpu,
                                 double busy)
{
    struct work core = work_rate(node_chip(node), &request->profile);
    struct work full = thread_rate(node, cpu, &core);
    struct thread thread = {.cpu = cpu};

    work_add(&thread.rate, &full, busy * request->clock);
    thread.rate.of[S_SECONDS] = busy;
    return thread;
}

/* True energy is an equal static share for each core held, plus the work's own dynamic energy. */
static json_t *truth_of(const struct node *node, const struct work *done, double elapsed,
                        double cores)
{
    const double *of = done->of;
    double package = of[S_CORE_JOULES] + STATIC_PACKAGE_WATTS * cores * elapsed;
    double dram = of[S_DRAM_JOULES] + STATIC_DRAM_WATTS * cores * elapsed;
    bool with_dram = chip_meters_dram(node_chip(node));
    const struct {
        const char *name;
        double value;
    } values[] = {
        {"elapsed", elapsed},
        {"core_time", cores * elapsed},
        {"cpu_time", of[S_SECONDS]},
        {"instructions", of[S_INSTRUCTIONS]},
        {"cycles", of[S_CYCLES]},
        {"ref_cycles", of[S_CYCLES]},
        {"aperf", of[S_CYCLES]},
        {"mperf", of[S_CYCLES]},
        {"branches", of[S_BRANCHES]},
        {"branch_misses", of[S_BRANCH_MISSES]},
        {"flops", work_flops(done, DOUBLE) + work_flops(done, SINGLE) + work_other_flops(done)},
        {"flops_dp", work_flops(done, DOUBLE)},
        {"flops_sp", work_flops(done, SINGLE)},
        {"flops_scalar", of[S_FLOP_OF(SCALAR, DOUBLE)] + of[S_FLOP_OF(SCALAR, SINGLE)]},
        {"l2_load_bytes", of[S_L1_FILL]},
        {"l2_evict_bytes", of[S_L1_WRITEBACK]},
        {"l2_fetch_bytes", of[S_CODE_FILL]},
        {"l2_misses", of[S_L2_DEMAND] / 64},
        {"l3_load_bytes", of[S_L2_FILL]},
        {"l3_evict_bytes", of[S_L2_WRITEBACK]},
        {"l3_misses", (of[S_SEEN_LOCAL] + of[S_SEEN_REMOTE]) / 64},
        {"mem_bytes", of[S_READ] + of[S_WRITE]},
        {"mem_read_bytes", of[S_READ]},
        {"mem_write_bytes", of[S_WRITE]},
        {"energy", package + (with_dram ? dram : 0)},
        {"energy_package", package},
        {"energy_dram", dram},
        {"static_watts", STATIC_PACKAGE_WATTS + (with_dram ? STATIC_DRAM_WATTS : 0)}, /* a core's */
    };
    json_t *truth = json_object();

    for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
        json_object_set_new(truth, values[i].name, json_real(values[i].value));
    return truth;
}

/* In one write, so that the tasks of a step can share the file. */
static void append_line(const char *path, json_t *json)
{
    int fd = strcmp(path, "-") ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0644) : STDOUT_FILENO;
    char *line = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(12));

    if (fd < 0 || !line || dprintf(fd, "%s\n", line) < 0)
        err(1, "cannot write %s", path);
    free(line);
    json_decref(json);
}

int workload_main(const char *name, int argc, char **argv)
{
    static struct thread threads[MAX_CPUS];
    const struct profile *profile = profile_find(name);
    struct request request = {
        .profile = profile ? *profile : *profile_find("dgemm"),
        .imbalanced = strcmp(name, "imbalanced") == 0,
        .busy = 1,
        .seconds = 1,
        .cpus = MAX_CPUS,
        .clock = 1,
    };
    struct work done = {0};
    struct node *node;
    int cpus[MAX_CPUS], count;
    double cores = 0, elapsed;

    parse(&request, argc, argv);
    if (strcmp(name, "idle") == 0)
        request.busy = 0;
    node = attach_or_exit(NULL);
    count = pretend_begin(node, cpus);
    for (int i = 0; i < count; i++) {
        double busy = i < request.cpus ? request.busy : 0;

        if (request.imbalanced && waits_for_straggler(i, count))
            busy *= STRAGGLER_WAIT;
        threads[i] = plan_thread(node, &request, cpus[i], busy);
        cores += 1.0 / node->cpus[cpus[i]].siblings;
    }
    elapsed = pretend(node, threads, count, request.seconds, &done);
    if (request.truth)
        append_line(request.truth, truth_of(node, &done, elapsed, cores));
    return 0;
}
