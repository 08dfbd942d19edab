/* SPDX-License-Identifier: GPL-2.0-or-later */
/* In no world does the socket work as the ledger assumes. Its power is not linear, each job has a
 * power factor and a share of missed prefetches that no event shows, leakage grows with the load,
 * and the energy meters are noisy. doc/testing.md describes the worlds. */
#include "t/model/shared_socket.h"

#include <math.h>
#include <stdlib.h>

#define METER_NOISE 0.02 /* standard deviations */
#define HIDDEN_POWER 0.10
#define UNEVEN_STATIC 0.15 /* of each chiplet, and again of each core */
#define CHIPLET_CORES 8
#define LEAKAGE 0.10 /* more dynamic power on a socket that is all busy */
#define MOST_MISSED_WRITES 0.30
#define PHASE_SECONDS 300.0 /* on average */

/* Where the clock changes: the socket's share of the nominal clock, and the jobs' shares of that.
 */
#define EMPTY_CLOCK 1.3
#define FULL_CLOCK 0.9
#define VECTOR_CLOCK 0.85
#define LOWEST_CPU_FREQ 0.5 /* a third of the jobs ask for a lower clock */

const struct world worlds[] = {
    {"tuned", {0, 0.2}, {0.2, 0.35}},
    {"few misses", {0, 0.05}, {0.2, 0.35}},
    {"many misses", {0.1, 0.6}, {0.2, 0.35}},
    {"uneven writes", {0, 0.2}, {0.02, 0.5}},
    {"write events", {0, 0.2}, {0.02, 0.5}, .write_events = true},
    {"phases", {0, 0.4}, {0.1, 0.45}, .phases = true},
    {"changing clock", {0, 0.2}, {0.2, 0.35}, .changing_clock = true},
    {"uneven static power", {0, 0.2}, {0.2, 0.35}, .uneven_static = true},
    {"all at once",
     {0.1, 0.6},
     {0.02, 0.5},
     .phases = true,
     .changing_clock = true,
     .uneven_static = true},
};

const size_t nworlds = sizeof(worlds) / sizeof(*worlds);

static double uniform(double low, double high)
{
    return low + (high - low) * drand48();
}

/* A factor around 1. */
static double normal(double stddev)
{
    double radius = sqrt(-2 * log(1 - drand48()));

    return fmax(0.5, 1 + stddev * radius * cos(2 * M_PI * drand48()));
}

void socket_init(struct socket *socket, const struct world *world, const struct chip *chip,
                 bool full, bool sleeps)
{
    double stddev = world->uneven_static ? UNEVEN_STATIC : 0;
    double watts = STATIC_PACKAGE_WATTS * (world->uneven_static ? uniform(0.5, 1.5) : 1);
    double chiplet = 1;

    *socket = (struct socket){.world = world, .chip = chip, .full = full, .sleeps = sleeps};
    for (int core = 0; core < CORES; core++) {
        if (core % CHIPLET_CORES == 0)
            chiplet = normal(stddev);
        socket->static_watts[core] = watts * chiplet * normal(stddev);
    }
}

static void choose_traffic(const struct world *world, struct job *job)
{
    job->profile.written = uniform(world->written.low, world->written.high);
    job->profile.missed = uniform(world->missed.low, world->missed.high);
    job->missed_writes = uniform(0, MOST_MISSED_WRITES);
}

static void choose_program(const struct world *world, struct job *job)
{
    double dice = drand48();

    job->kind = dice < 0.4 ? "compute" : dice < 0.8 ? "memory" : "idle";
    job->profile = *profile_find(dice < 0.25 ? "dgemm" : dice < 0.4 ? "scalar" : "stream");
    job->busy = dice < 0.8 ? uniform(0.85, 1) : 0;
    job->profile.ipc *= uniform(0.6, 1.1);
    job->profile.vector *= uniform(0.3, 1.1);
    job->profile.bandwidth *= dice < 0.4 ? uniform(0.3, 2) : uniform(0.4, 1);
    job->profile.power_factor = normal(HIDDEN_POWER);
    job->clock = drand48() < 1 / 3.0 ? uniform(LOWEST_CPU_FREQ, 1) : 1;
    if (job->profile.vector > 0)
        job->clock *= VECTOR_CLOCK;
    choose_traffic(world, job);
}

/* In the first free slot, on the lowest free cores. */
static void start_job(struct socket *socket, int cores)
{
    static uint32_t last_id;
    struct job *job = socket->jobs;
    uint64_t held = 0;

    while (job->id)
        job++;
    for (int i = 0; i < MAX_JOBS; i++)
        held |= socket->jobs[i].core_mask;
    *job = (struct job){
        .id = ++last_id,
        .start = socket->now,
        .end = socket->now + 60 * exp(uniform(0, log(60))),
    };
    for (uint64_t core = 1; job->cores < cores; core <<= 1) {
        if (held & core)
            continue;
        job->core_mask |= core;
        job->cores++;
    }
    choose_program(socket->world, job);
}

/* Bring the socket back to between 2 and 8 jobs. */
static void start_jobs(struct socket *socket)
{
    int njobs = 0;
    int held = 0;

    for (int i = 0; i < MAX_JOBS; i++) {
        njobs += socket->jobs[i].id != 0;
        held += socket->jobs[i].cores;
    }
    int wanted = (int)uniform(2, MAX_JOBS + 1) - njobs;
    int spare = (socket->full ? CORES : (int)uniform(0.25 * CORES, 0.8 * CORES)) - held;

    if (wanted < 1)
        wanted = socket->full || njobs < 2;
    if (spare < wanted && njobs < 2)
        spare = (int)fmin(wanted, CORES - held);
    for (wanted = (int)fmin(wanted, spare); wanted > 0; wanted--) {
        int most = (int)fmin(spare - wanted + 1, 2.0 * spare / wanted);
        int cores = wanted == 1 ? spare : (int)uniform(1, most + 1);

        start_job(socket, cores);
        spare -= cores;
    }
}

static bool end_jobs(struct socket *socket)
{
    bool ended = false;

    for (struct job *job = socket->jobs; job < socket->jobs + MAX_JOBS; job++) {
        if (job->id && job->end <= socket->now) {
            *job = (struct job){0};
            ended = true;
        }
    }
    return ended;
}

/* A core's second at a share of the nominal clock. Its dynamic power goes with the clock and with
 * the square of the voltage. A memory-bound program gets no faster: it only waits more cycles. */
static struct work rate_at_clock(struct chip chip, struct profile profile, double clock)
{
    double voltage = 0.4 + 0.6 * clock;

    chip.hz *= clock;
    if (profile.scalar > 0)
        profile.bandwidth *= clock;
    else
        profile.ipc /= clock;
    profile.power_factor *= clock * voltage * voltage;
    return work_rate(&chip, &profile);
}

/* No two samples of a job are alike. load is the share of the socket's cores that are busy. */
static void run_job(const struct socket *socket, struct job *job, double load)
{
    const struct world *world = socket->world;
    const double *of = job->done.of;
    double clock = job->clock * (EMPTY_CLOCK + (FULL_CLOCK - EMPTY_CLOCK) * load);

    if (world->phases && drand48() < SAMPLE_SECONDS / PHASE_SECONDS)
        choose_traffic(world, job);
    struct profile now = job->profile;

    now.ipc *= uniform(0.9, 1.1);
    now.vector *= uniform(0.85, 1.05);
    now.bandwidth *= uniform(0.85, 1.05);
    now.missed *= uniform(0.75, 1.25);
    now.written *= uniform(0.9, 1.1);
    struct work rate = rate_at_clock(*socket->chip, now, world->changing_clock ? clock : 1);
    double seen_writes = 1 - job->missed_writes * uniform(0.75, 1.25);

    job->done = (struct work){0};
    work_add(&job->done, &rate, job->busy * job->cores * SAMPLE_SECONDS);
    job->activity[ACTIVITY_CPU_TIME] = of[S_SECONDS];
    job->activity[ACTIVITY_CYCLES] = of[S_CYCLES];
    job->activity[ACTIVITY_INSTRUCTIONS] = of[S_INSTRUCTIONS];
    job->activity[ACTIVITY_FLOPS] = work_flops(&job->done, DOUBLE);
    job->activity[ACTIVITY_READ_BYTES] = of[S_SEEN_LOCAL];
    job->activity[ACTIVITY_WRITE_BYTES] = world->write_events ? of[S_WRITE] * seen_writes : NAN;
}

static double static_package_joules(const struct socket *socket, uint64_t core_mask, double load)
{
    double watts = 0;

    for (int core = 0; core < CORES; core++)
        watts += core_mask >> core & 1 ? socket->static_watts[core] : 0;
    return watts * SAMPLE_SECONDS * (socket->sleeps && load == 0 ? SLEEPING_SHARE : 1);
}

/* Add to each job's truth, and return what the meters show. */
static struct interval read_meters(struct socket *socket, double load)
{
    const double dram = STATIC_DRAM_WATTS * SAMPLE_SECONDS;
    struct interval interval = {.seconds = SAMPLE_SECONDS, .cores = CORES};
    double *meters = interval.meters;

    meters[METER_PACKAGE] = static_package_joules(socket, UINT64_MAX, load);
    meters[METER_DRAM] = dram * CORES;
    for (struct job *job = socket->jobs; job < socket->jobs + MAX_JOBS; job++) {
        if (!job->id)
            continue;
        const double *of = job->done.of;
        double dynamic = of[S_CORE_JOULES] * (1 + LEAKAGE * load);

        job->truth[ENERGY] += static_package_joules(socket, job->core_mask, load) + dynamic +
                              dram * job->cores + of[S_DRAM_JOULES];
        job->truth[TRAFFIC] += of[S_READ] + of[S_WRITE];
        meters[METER_PACKAGE] += dynamic;
        meters[METER_DRAM] += of[S_DRAM_JOULES];
        meters[METER_MEM_READ] += of[S_READ];
        meters[METER_MEM_WRITE] += of[S_WRITE];
    }
    meters[METER_MEM] = meters[METER_MEM_READ] + meters[METER_MEM_WRITE];
    meters[METER_PACKAGE] *= normal(METER_NOISE);
    meters[METER_DRAM] *= normal(METER_NOISE);
    return interval;
}

struct interval socket_run(struct socket *socket)
{
    double load = 0;

    if (end_jobs(socket) || socket->now == BOOT_SECONDS)
        start_jobs(socket);
    for (int i = 0; i < MAX_JOBS; i++)
        load += socket->jobs[i].busy * socket->jobs[i].cores / CORES;
    for (int i = 0; i < MAX_JOBS; i++) {
        if (socket->jobs[i].id)
            run_job(socket, &socket->jobs[i], load);
    }
    socket->now += SAMPLE_SECONDS;
    return read_meters(socket, load);
}
