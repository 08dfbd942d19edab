/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far each rule for splitting a shared socket is from the truth, over random mixes of jobs, in
 * each of the modelled worlds of shared_socket.c.
 *
 * usage: splitting [--jobs] [SEED]
 * Prints the median and 95th percentile of a job's error in percent, or with --jobs every error. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "t/model/shared_socket.h"

#define LEARNING_SECONDS (2 * 3600)
#define LIFE_SECONDS (14 * 3600)
#define MAX_RESULTS 20000 /* jobs of one world */

enum rule {
    WHOLE_NODE,
    BY_CORES,
    BY_OWN_CORES,
    BY_CPU_TIME,
    BY_EVENTS,
    BY_IDLE_AND_EVENTS,
    JOBMETER,
    NRULES,
};

static const char *const rule_names[NRULES] = {
    [WHOLE_NODE] = "whole node",
    [BY_CORES] = "by cores",
    [BY_OWN_CORES] = "by cores, free ones left out",
    [BY_CPU_TIME] = "by CPU time",
    [BY_EVENTS] = "by events",
    [BY_IDLE_AND_EVENTS] = "idle power by cores, the rest by events",
    [JOBMETER] = "jobmeter",
};

static const char *const measure_names[NMEASURES] = {"energy", "traffic"};

/* The jobs that a line of the summary covers. Only the last has those that started while the
 * ledger was new. */
enum subset {
    ALL,
    FULL,
    PART_FILLED,
    SLEEP_STATES,
    FIRST_HOURS,
    NSUBSETS,
};

static const char *const subset_names[NSUBSETS] = {"all", "full", "part-filled", "sleep states",
                                                   "first two hours"};

/* A socket, and what the rules have made of it so far. */
struct trial {
    struct socket socket;
    struct ledger ledger;
    double idle_rates[NMETERS];                  /* the meters' means before the first job */
    double charged[MAX_JOBS][NMEASURES][NRULES]; /* to the job in each of the socket's slots */
};

/* One job's. An idle job's traffic error is NAN: it has none to be wrong by a percentage of. */
struct result {
    bool in_subset[NSUBSETS];
    double errors[NMEASURES][NRULES];
};

static struct result results[MAX_RESULTS];
static size_t nresults;
static bool print_jobs;

static enum measure measure_of(enum meter meter)
{
    return meter >= FIRST_ENERGY_METER ? ENERGY : TRAFFIC;
}

/* The one event of the cores that says most about a meter. */
static double events_of(const struct job *job, enum meter meter)
{
    if (meter == METER_PACKAGE)
        return job->activity[ACTIVITY_CYCLES];
    if (meter == METER_MEM_WRITE && !isnan(job->activity[ACTIVITY_WRITE_BYTES]))
        return job->activity[ACTIVITY_WRITE_BYTES];
    return job->activity[ACTIVITY_READ_BYTES];
}

static void charge_by_other_rules(struct trial *trial, const struct interval *interval,
                                  enum meter meter)
{
    const struct job *jobs = trial->socket.jobs;
    double total = interval->meters[meter];
    double held = 0, cpu_time = 0, events = 0;

    if (trial->socket.now <= BOOT_SECONDS)
        trial->idle_rates[meter] += total / BOOT_SECONDS;
    for (int i = 0; i < MAX_JOBS; i++) {
        held += jobs[i].cores;
        cpu_time += jobs[i].activity[ACTIVITY_CPU_TIME];
        events += events_of(&jobs[i], meter);
    }
    double idle = events > 0 ? fmin(total, trial->idle_rates[meter] * interval->seconds) : total;

    for (int i = 0; i < MAX_JOBS; i++) {
        if (!jobs[i].id)
            continue;
        double *charged = trial->charged[i][measure_of(meter)];
        double of_held = jobs[i].cores / held;
        double of_time = cpu_time > 0 ? jobs[i].activity[ACTIVITY_CPU_TIME] / cpu_time : of_held;
        double of_events = events > 0 ? events_of(&jobs[i], meter) / events : of_held;

        charged[WHOLE_NODE] += total;
        charged[BY_CORES] += total * of_held;
        charged[BY_OWN_CORES] += total * jobs[i].cores / CORES;
        charged[BY_CPU_TIME] += total * of_time;
        charged[BY_EVENTS] += total * of_events;
        charged[BY_IDLE_AND_EVENTS] += idle * jobs[i].cores / CORES + (total - idle) * of_events;
    }
}

static void charge_by_ledger(struct trial *trial, const struct interval *interval)
{
    struct claim claims[MAX_JOBS];
    int slots[MAX_JOBS];
    size_t nclaims = 0;
    double idle[NMETERS];

    for (int i = 0; i < MAX_JOBS; i++) {
        const struct job *job = &trial->socket.jobs[i];

        if (!job->id)
            continue;
        claims[nclaims] = (struct claim){.job = job->id, .cores = job->cores};
        memcpy(claims[nclaims].activity, job->activity, sizeof(job->activity));
        slots[nclaims++] = i;
    }
    ledger_split(&trial->ledger, interval, claims, nclaims, idle);
    for (size_t i = 0; i < nclaims; i++) {
        const double *shares = claims[i].shares;

        trial->charged[slots[i]][ENERGY][JOBMETER] += shares[METER_PACKAGE] + shares[METER_DRAM];
        trial->charged[slots[i]][TRAFFIC][JOBMETER] += shares[METER_MEM];
    }
}

static void print_job(const struct world *world, const struct job *job, const struct result *result)
{
    for (int measure = 0; measure < NMEASURES; measure++) {
        if (isnan(result->errors[measure][JOBMETER]))
            continue;
        printf("%s\t%s\t%u\t%s\t%d\t%.0f", world->name, measure_names[measure], job->id, job->kind,
               job->cores, job->start);
        for (int rule = 0; rule < NRULES; rule++)
            printf("\t%+.1f", result->errors[measure][rule]);
        putchar('\n');
    }
}

/* Note the errors of the job in a slot, and clear the slot's charges for the next job. */
static void judge(struct trial *trial, int slot)
{
    const struct socket *socket = &trial->socket;
    const struct job *job = &socket->jobs[slot];
    bool late = job->start >= LEARNING_SECONDS;
    struct result result = {{
        [ALL] = late,
        [FULL] = late && socket->full,
        [PART_FILLED] = late && !socket->full,
        [SLEEP_STATES] = late && socket->sleeps,
        [FIRST_HOURS] = !late,
    }};

    for (int measure = 0; measure < NMEASURES; measure++) {
        double truth = job->truth[measure];

        for (int rule = 0; rule < NRULES; rule++)
            result.errors[measure][rule] =
                truth > 0 ? 100 * (trial->charged[slot][measure][rule] / truth - 1) : NAN;
    }
    memset(trial->charged[slot], 0, sizeof(trial->charged[slot]));
    if (nresults == MAX_RESULTS)
        errx(1, "a world has more than %d jobs", MAX_RESULTS);
    results[nresults++] = result;
    if (print_jobs)
        print_job(socket->world, job, &result);
}

static void run_socket(const struct world *world, const char *cpu, bool full, bool sleeps)
{
    struct trial trial = {0};

    socket_init(&trial.socket, world, &chips[chip_find(cpu)], full, sleeps);
    while (trial.socket.now < LIFE_SECONDS) {
        struct interval interval = socket_run(&trial.socket);

        charge_by_ledger(&trial, &interval);
        for (enum meter meter = 0; meter < NMETERS; meter++) {
            if (meter != METER_MEM) /* the sum of two others */
                charge_by_other_rules(&trial, &interval, meter);
        }
        for (int i = 0; i < MAX_JOBS; i++) {
            if (trial.socket.jobs[i].id && trial.socket.jobs[i].end <= trial.socket.now)
                judge(&trial, i);
        }
    }
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_line(const struct world *world, int subset, int measure, int rule)
{
    static double sorted[MAX_RESULTS];
    size_t count = 0;

    for (size_t i = 0; i < nresults; i++) {
        if (results[i].in_subset[subset] && !isnan(results[i].errors[measure][WHOLE_NODE]))
            sorted[count++] = fabs(results[i].errors[measure][rule]);
    }
    qsort(sorted, count, sizeof(*sorted), by_size);
    printf("%s\t%s\t%s\t%s\t%zu\t%.2f\t%.2f\n", world->name, subset_names[subset],
           measure_names[measure], rule_names[rule], count, sorted[count / 2],
           sorted[count * 95 / 100]);
}

/* Each CPU full and part-filled, with and without sleep states. */
static void run_world(const struct world *world)
{
    static const char *const cpus[] = {"icx", "zen4", "spr", "zen3"};

    nresults = 0;
    for (int i = 0; i < 16; i++)
        run_socket(world, cpus[i / 4], i & 1, i & 2);
    for (int subset = 0; subset < NSUBSETS && !print_jobs; subset++)
        for (int measure = 0; measure < NMEASURES; measure++)
            for (int rule = 0; rule < NRULES; rule++)
                print_line(world, subset, measure, rule);
}

static void print_header(void)
{
    if (!print_jobs) {
        puts("world\tsubset\tquantity\trule\tjobs\tmedian\tp95");
        return;
    }
    printf("world\tquantity\tjob\tkind\tcores\tstart");
    for (int rule = 0; rule < NRULES; rule++)
        printf("\t%s", rule_names[rule]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    char *end = "";

    print_jobs = argc > 1 && strcmp(argv[1], "--jobs") == 0;
    srand48(argc > 1 + print_jobs ? strtol(argv[1 + print_jobs], &end, 10) : 1);
    if (*end)
        errx(2, "usage: splitting [--jobs] [SEED]");
    print_header();
    for (size_t i = 0; i < nworlds; i++)
        run_world(&worlds[i]);
    return 0;
}
