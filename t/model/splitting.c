/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far each rule for splitting a shared socket is from the truth, over random mixes of jobs.
 *
 * usage: splitting [--jobs] [SEED]
 * Prints the median and 95th percentile of a job's error in percent, or with --jobs every error.
 *
 * The socket does not work as the ledger assumes. Its power is not linear, each job has a power
 * factor and a share of missed prefetches that no event shows, leakage grows with the load, the
 * meters are noisy, and the cores' events see no writes. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribute/ledger/ledger.h"
#include "t/model/node/work.h"

#define CORES 64
#define MAX_JOBS 8
#define NODES 24
#define SAMPLE_SECONDS 10
#define BOOT_SECONDS 300 /* before the first job */
#define LEARNING_SECONDS (2 * 3600)
#define LIFE_SECONDS (14 * 3600)
#define MAX_RESULTS 100000

#define METER_NOISE 0.02 /* standard deviations */
#define HIDDEN_POWER 0.10
#define MOST_MISSED 0.20
#define LEAKAGE 0.10 /* more dynamic power on a socket that is all busy */

enum rule {
    WHOLE_NODE,
    BY_CORES,
    BY_OWN_CORES,
    BY_CPU_TIME,
    JOBMETER,
    NRULES,
};

static const char *const rule_names[NRULES] = {
    "whole node", "by cores", "by cores, free ones left out", "by CPU time", "jobmeter",
};

enum measure {
    ENERGY,
    TRAFFIC,
    NMEASURES,
};

static const char *const measure_names[NMEASURES] = {"energy", "traffic"};

static const struct scenario {
    const char *name;
    bool full, sleeps;
    bool cold; /* judge the jobs that start while the ledger learns, not those after */
} scenarios[] = {
    {"full", .full = true},
    {"full, sleep states", .full = true, .sleeps = true},
    {"part-filled"},
    {"part-filled, sleep states", .sleeps = true},
    {"first two hours", .sleeps = true, .cold = true},
};

struct job {
    unsigned id;
    const char *kind;
    int cores;
    double start, end;
    struct profile profile;
    double busy;
    struct work done; /* in this interval */
    double truth[NMEASURES];
    double charged[NMEASURES][NRULES];
};

struct socket {
    const struct scenario *scenario;
    const struct chip *chip;
    struct ledger ledger;
    double now;
    int njobs;
    struct job jobs[MAX_JOBS];
};

static double errors[NMEASURES][NRULES][MAX_RESULTS];
static size_t nerrors[NMEASURES];
static bool print_jobs;

static double uniform(double low, double high)
{
    return low + (high - low) * drand48();
}

static double normal(double deviation)
{
    return 1 + deviation * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static void choose_program(struct job *job)
{
    double dice = drand48();

    job->kind = dice < 0.4 ? "compute" : dice < 0.8 ? "memory" : "idle";
    job->profile = *profile_find(dice < 0.25 ? "dgemm" : dice < 0.4 ? "scalar" : "stream");
    job->busy = dice < 0.8 ? uniform(0.85, 1) : 0;
    job->profile.ipc *= uniform(0.6, 1.1);
    job->profile.vector *= uniform(0.3, 1.1);
    job->profile.bandwidth *= dice < 0.4 ? uniform(0.3, 2) : uniform(0.4, 1);
    job->profile.written = uniform(0.2, 0.35);
    job->profile.missed = uniform(0, MOST_MISSED);
    job->profile.power_factor = fmax(0.5, normal(HIDDEN_POWER));
}

static int cores_held(const struct socket *socket)
{
    int cores = 0;

    for (int i = 0; i < socket->njobs; i++)
        cores += socket->jobs[i].cores;
    return cores;
}

/* Bring the socket back to between 2 and 8 jobs. */
static void start_jobs(struct socket *socket)
{
    static unsigned last_id;
    int wanted = (int)uniform(2, MAX_JOBS + 1) - socket->njobs;
    int room = socket->scenario->full ? CORES : (int)uniform(0.25 * CORES, 0.8 * CORES);
    int spare = room - cores_held(socket);

    if (wanted < 1)
        wanted = socket->scenario->full || socket->njobs < 2;
    if (spare < wanted && socket->njobs < 2)
        spare = (int)fmin(wanted, CORES - cores_held(socket));
    for (wanted = (int)fmin(wanted, spare); wanted > 0; wanted--) {
        struct job *job = &socket->jobs[socket->njobs++];
        int most = (int)fmin(spare - wanted + 1, 2.0 * spare / wanted);

        *job = (struct job){
            .id = ++last_id,
            .cores = wanted == 1 ? spare : (int)uniform(1, most + 1),
            .start = socket->now,
            .end = socket->now + 60 * exp(uniform(0, log(60))),
        };
        spare -= job->cores;
        choose_program(job);
    }
}

static void judge(const struct scenario *scenario, const struct job *job)
{
    for (int measure = 0; measure < NMEASURES; measure++) {
        /* An idle job has no traffic to be wrong by a percentage of. */
        if (job->truth[measure] == 0 || nerrors[measure] == MAX_RESULTS)
            continue;
        if (print_jobs)
            printf("%s\t%s\t%u\t%s\t%d", scenario->name, measure_names[measure], job->id, job->kind,
                   job->cores);
        for (int rule = 0; rule < NRULES; rule++) {
            double error = 100 * (job->charged[measure][rule] / job->truth[measure] - 1);

            errors[measure][rule][nerrors[measure]] = fabs(error);
            if (print_jobs)
                printf("\t%+.1f%s", error, rule == NRULES - 1 ? "\n" : "");
        }
        nerrors[measure]++;
    }
}

static bool end_jobs(struct socket *socket)
{
    int before = socket->njobs;

    for (int i = socket->njobs - 1; i >= 0; i--) {
        struct job *job = &socket->jobs[i];

        if (job->end > socket->now)
            continue;
        if (socket->scenario->cold || job->start >= LEARNING_SECONDS)
            judge(socket->scenario, job);
        *job = socket->jobs[--socket->njobs];
    }
    return socket->njobs < before;
}

/* Programs have phases, so no two intervals are alike. Returns the cores that were busy. */
static double run_jobs(struct socket *socket)
{
    double busy = 0;

    for (struct job *job = socket->jobs; job < socket->jobs + socket->njobs; job++) {
        struct profile phase = job->profile;
        struct work rate;

        phase.ipc *= uniform(0.9, 1.1);
        phase.vector *= uniform(0.85, 1.05);
        phase.bandwidth *= uniform(0.85, 1.05);
        phase.missed *= uniform(0.75, 1.25);
        phase.written *= uniform(0.9, 1.1);
        rate = work_rate(socket->chip, &phase);
        job->done = (struct work){0};
        work_add(&job->done, &rate, job->busy * job->cores * SAMPLE_SECONDS);
        busy += job->busy * job->cores;
    }
    return busy;
}

/* Book each job's truth, and give what the meters show. */
static struct interval meter(struct socket *socket, double busy)
{
    bool asleep = socket->scenario->sleeps && busy == 0;
    double package = STATIC_PACKAGE_WATTS * SAMPLE_SECONDS * (asleep ? SLEEPING_SHARE : 1);
    double dram = STATIC_DRAM_WATTS * SAMPLE_SECONDS;
    struct interval interval = {.seconds = SAMPLE_SECONDS, .cores = CORES};
    double *meters = interval.meters;

    meters[METER_PACKAGE] = package * CORES;
    meters[METER_DRAM] = dram * CORES;
    for (struct job *job = socket->jobs; job < socket->jobs + socket->njobs; job++) {
        const double *of = job->done.of;
        double dynamic = of[S_CORE_JOULES] * (1 + LEAKAGE * busy / CORES);

        job->truth[ENERGY] += (package + dram) * job->cores + dynamic + of[S_DRAM_JOULES];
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

static void charge_by_ledger(struct socket *socket, const struct interval *interval)
{
    struct claim claims[MAX_JOBS];
    double idle[NMETERS];

    for (int i = 0; i < socket->njobs; i++) {
        const struct job *job = &socket->jobs[i];

        claims[i] = (struct claim){.job = job->id, .cores = job->cores};
        for (int activity = 0; activity < NACTIVITIES; activity++)
            claims[i].activity[activity] = NAN;
        claims[i].activity[ACTIVITY_CPU_TIME] = job->done.of[S_SECONDS];
        claims[i].activity[ACTIVITY_CYCLES] = job->done.of[S_CYCLES];
        claims[i].activity[ACTIVITY_INSTRUCTIONS] = job->done.of[S_INSTRUCTIONS];
        claims[i].activity[ACTIVITY_FLOPS] = work_flops(&job->done, DOUBLE);
        claims[i].activity[ACTIVITY_READ_BYTES] = job->done.of[S_SEEN_LOCAL];
    }
    ledger_split(&socket->ledger, interval, claims, socket->njobs, idle);
    for (int i = 0; i < socket->njobs; i++) {
        const double *shares = claims[i].shares;

        socket->jobs[i].charged[ENERGY][JOBMETER] += shares[METER_PACKAGE] + shares[METER_DRAM];
        socket->jobs[i].charged[TRAFFIC][JOBMETER] += shares[METER_MEM];
    }
}

static void charge_by_other_rules(struct socket *socket, const struct interval *interval,
                                  double busy)
{
    double totals[NMEASURES] = {interval->meters[METER_PACKAGE] + interval->meters[METER_DRAM],
                                interval->meters[METER_MEM]};
    double held = cores_held(socket);

    for (struct job *job = socket->jobs; job < socket->jobs + socket->njobs; job++) {
        double shares[JOBMETER] = {
            [WHOLE_NODE] = 1,
            [BY_CORES] = job->cores / held,
            [BY_OWN_CORES] = (double)job->cores / CORES,
            [BY_CPU_TIME] = busy > 0 ? job->busy * job->cores / busy : job->cores / held,
        };

        for (int measure = 0; measure < NMEASURES; measure++)
            for (int rule = 0; rule < JOBMETER; rule++)
                job->charged[measure][rule] += totals[measure] * shares[rule];
    }
}

static void run_node(const struct scenario *scenario, const struct chip *chip)
{
    struct socket socket = {.scenario = scenario, .chip = chip};

    while (socket.now < (scenario->cold ? LEARNING_SECONDS : LIFE_SECONDS)) {
        struct interval interval;
        double busy;

        if (end_jobs(&socket) || socket.now == BOOT_SECONDS)
            start_jobs(&socket);
        busy = run_jobs(&socket);
        interval = meter(&socket, busy);
        charge_by_ledger(&socket, &interval);
        charge_by_other_rules(&socket, &interval, busy);
        socket.now += SAMPLE_SECONDS;
    }
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_summary(const struct scenario *scenario)
{
    for (int measure = 0; measure < NMEASURES; measure++) {
        size_t count = nerrors[measure];

        for (int rule = 0; rule < NRULES; rule++) {
            double *sorted = errors[measure][rule];

            qsort(sorted, count, sizeof(*sorted), by_size);
            printf("%s\t%s\t%s\t%zu\t%.1f\t%.1f\n", scenario->name, measure_names[measure],
                   rule_names[rule], count, sorted[count / 2], sorted[count * 95 / 100]);
        }
    }
}

static void print_header(void)
{
    if (!print_jobs) {
        puts("scenario\tquantity\trule\tjobs\tmedian\tp95");
        return;
    }
    printf("scenario\tquantity\tjob\tkind\tcores");
    for (int rule = 0; rule < NRULES; rule++)
        printf("\t%s", rule_names[rule]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    static const char *const cpus[] = {"icx", "zen4", "spr", "zen3"};
    char *end = "";

    print_jobs = argc > 1 && strcmp(argv[1], "--jobs") == 0;
    srand48(argc > 1 + print_jobs ? strtol(argv[1 + print_jobs], &end, 10) : 1);
    if (*end)
        errx(2, "usage: splitting [--jobs] [SEED]");
    print_header();
    for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
        memset(nerrors, 0, sizeof(nerrors));
        for (int node = 0; node < NODES; node++)
            run_node(&scenarios[i], &chips[chip_find(cpus[node % 4])]);
        if (!print_jobs)
            print_summary(&scenarios[i]);
    }
    return 0;
}
