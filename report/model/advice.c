/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/advice.h"

#include <math.h>

#define MARGIN 1.2
#define SAMPLED_MARGIN 1.35 /* with rounding, still under half as much again */
#define TIME_MARGIN 1.3
#define SPARE_SHARE 0.1  /* a limit of which a run left this much is not raised */
#define MOST_VARIATION 3 /* between what the largest and the smallest run would be advised */
#define IDLE_SHARE 0.5

struct resource {
    enum ending kill;
    double spare, least; /* added to each need; and the smallest advice */
    double least_rise;   /* after a kill, where doubling would add less */
    double (*round_up)(double amount);
};

/* One run's use of a resource. */
struct use {
    double used, limit;
    double enough; /* with its margin */
    bool is_sampled;
};

/* To two digits: 410 MiB, 1,300 MiB, 12 GiB. */
static double round_memory(double bytes)
{
    double unit = bytes >= 10240 * MIB ? 1024 * MIB : MIB;
    double step = unit * pow(10, fmax(0, floor(log10(bytes / unit)) - 1));
    return step * ceil(bytes / step - 1e-9);
}

static double round_time(double seconds)
{
    double step = seconds > 3600 ? 300 : 60;
    return step * ceil(seconds / step - 1e-9);
}

static const struct resource memory = {ENDING_OUT_OF_MEMORY, 32 * MIB, 100 * MIB, 1024 * MIB,
                                       round_memory};
static const struct resource duration = {ENDING_TIMED_OUT, 60, 300, 600, round_time};

static struct use use_of(const struct resource *resource, const struct run *run)
{
    if (resource == &duration)
        return (struct use){run->seconds, run->time_limit, TIME_MARGIN * run->seconds, false};

    bool is_sampled = run->memory_quality != QUALITY_MEASURED;
    double need = run->memory;
    /* Such a value may be of the largest process alone, and each busy CPU may have had one. */
    if (run->memory_quality == QUALITY_PARTIAL)
        need =
            fmax(need, fmin(need * fmax(1, round(run->busy_cpus / run->nodes)), run->memory_asked));
    return (struct use){run->memory, run->memory_asked,
                        isnan(run->memory) ? NAN : need * (is_sampled ? SAMPLED_MARGIN : MARGIN),
                        is_sampled};
}

static double amount_for(const struct resource *resource, double enough)
{
    return resource->round_up(fmax(resource->least, enough + resource->spare));
}

/* A limit that has served may be all that the partition or the node allows. */
static double amount_for_run(const struct resource *resource, const struct use *use)
{
    double amount = amount_for(resource, use->enough);
    return use->used <= (1 - SPARE_SHARE) * use->limit ? fmin(amount, use->limit) : amount;
}

static bool counts(const struct run *run, const struct run *first)
{
    return run->ending != ENDING_OTHER && run->nodes == first->nodes && run->gpus == first->gpus;
}

static struct resource_advice advise(const struct resource *resource, const struct run *runs,
                                     size_t count)
{
    struct resource_advice advice = {BASIS_UNKNOWN, NAN, NAN, NAN, NAN, false};
    double smallest = NAN, largest = NAN, served = NAN, kept = NAN;
    int64_t last_kill = -1, last_success = -1;

    for (const struct run *run = runs; run < runs + count; run++) {
        struct use use = use_of(resource, run);
        if (!counts(run, runs))
            continue;
        if (!isnan(use.enough))
            advice.amount = fmax(advice.amount, amount_for_run(resource, &use));
        kept = fmax(kept, use.limit);
        if (run->ending == resource->kill) {
            /* Without a limit, it was the node that ran out. */
            advice.killed_at = fmax(advice.killed_at, isnan(use.limit) ? use.used : use.limit);
            last_kill = run->submit > last_kill ? run->submit : last_kill;
        } else if (run->ending == ENDING_COMPLETED && !isnan(use.used)) {
            advice.least = fmin(advice.least, use.used);
            advice.most = fmax(advice.most, use.used);
            advice.is_sampled |= use.is_sampled;
            smallest = fmin(smallest, amount_for(resource, use.enough));
            largest = fmax(largest, amount_for(resource, use.enough));
            served = fmax(served, isnan(use.limit) ? INFINITY : use.limit);
            last_success = run->submit > last_success ? run->submit : last_success;
        }
    }
    /* A kill is made good only by a later run that had more, and completed. */
    if (!isnan(advice.killed_at) && !(last_success >= last_kill && served > advice.killed_at)) {
        advice.basis = BASIS_KILL;
        advice.amount = resource->round_up(
            fmax(advice.amount, advice.killed_at + fmax(advice.killed_at, resource->least_rise)));
    } else if (isnan(advice.most)) {
        advice.basis = isnan(kept) ? BASIS_UNKNOWN : BASIS_KEPT;
        advice.amount = kept;
    } else {
        advice.basis = largest > MOST_VARIATION * smallest ? BASIS_TOO_VARIED : BASIS_NEED;
        if (!isnan(advice.killed_at))
            advice.amount =
                fmax(advice.amount, fmin(served, amount_for(resource, MARGIN * advice.killed_at)));
    }
    return advice;
}

static double enough_cpus(const struct run *runs, size_t count)
{
    double most = NAN;

    for (const struct run *run = runs; run < runs + count; run++) {
        if (!counts(run, runs) || run->ending != ENDING_COMPLETED)
            continue;
        if (!(run->busy_share < IDLE_SHARE) || run->gpus > 0)
            return NAN;
        most = fmax(most, fmax(run->nodes, ceil(run->busy_cpus - 0.05)));
    }
    return most < runs->cpus ? most : NAN;
}

void advice_make(struct advice *advice, const struct run *runs, size_t count)
{
    *advice = (struct advice){.nodes = count ? runs->nodes : NAN,
                              .cpus = count ? runs->cpus : NAN,
                              .memory = advise(&memory, runs, count),
                              .time = advise(&duration, runs, count),
                              .enough_cpus = count ? enough_cpus(runs, count) : NAN};
    for (const struct run *run = runs; run < runs + count; run++) {
        if (run->ending == ENDING_OTHER)
            advice->ended_otherwise++;
        else if (!counts(run, runs))
            advice->of_other_size++;
        else if (run->ending == ENDING_COMPLETED)
            advice->completed++;
        else if (run->ending == ENDING_TIMED_OUT)
            advice->timed_out++;
        else
            advice->out_of_memory++;
    }
}
