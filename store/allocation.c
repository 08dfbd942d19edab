/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm knows what was allocated, but only to the second and in its own kind of CPU. The nodes know
 * their cores and have steady clocks, but see a job only while it runs a step. This file combines
 * the two. What must stay true:
 *
 * - A wall clock never sets the time of something that has ended.
 * - The time is never shorter than what the records counted, or a rate would be too high. */
#include "store/allocation.h"

#include <math.h>

/* Slurm's elapsed time is the difference of two whole seconds, and includes the launch. */
#define ROUNDING_SECONDS 1.5

/* In a step as short as this, a node times a suspension better than Slurm's whole seconds do. */
#define SHORT_STEP_SECONDS 30

/* Nodes start and end a job's steps a moment apart. */
#define LAUNCH_SECONDS 0.5
#define UNNOTICED_SHARE 0.005

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

/* Slurm's rounding, or a record from the middle of a suspension, can take off more time than the
 * tasks can have done without. */
static double less_suspension(double seconds, double suspended, const struct extent *extent)
{
    double busy = extent->cpus > 0 ? extent->cpu_time / (double)extent->cpus : 0;

    return fmax(seconds - suspended, fmin(seconds, busy));
}

/* Slurm's figure is the better one, as a node notices a suspension late. But squeue does not tell
 * it of an attempt that was requeued, and a stopped step can outlast its job. */
static double or_as_nodes_saw(double suspended, const struct extent *extent)
{
    return extent->suspended > suspended + ROUNDING_SECONDS ? extent->suspended : suspended;
}

/* While a job is suspended, Slurm tells only how long it has run. */
static double suspension_of_job(const struct grant *job, const struct extent *extent)
{
    if (!job->has_ended && !isnan(job->elapsed))
        return fmax(0, extent->widest - job->elapsed);
    return or_as_nodes_saw(or_zero(job->suspended), extent);
}

static double seconds_of_job(const struct grant *job, const struct extent *extent, double suspended)
{
    double counted = less_suspension(extent->longest, suspended, extent);
    double seen = fmax(counted, extent->widest - suspended);
    double told = job->elapsed;

    /* Nothing but the clocks tells how long a running job waited for its first step. */
    if (!job->has_ended && isnan(told) && extent->nodes_with_script == 0 && job->start > 0)
        told = fmax(seen,
                    fmin(job->now, (double)extent->end_ms / 1000) - (double)job->start - suspended);
    if (isnan(told) || (!job->has_ended && extent->nodes_with_script > 0) ||
        (extent->nodes > 0 && fabs(told - seen) <= ROUNDING_SECONDS))
        return seen;
    return fmax(told, counted);
}

/* A CPU of Slurm's is at least a thread. Where it is a core, the nodes have seen more threads than
 * Slurm has counted CPUs. */
static double cores_of(const struct extent *extent, double cpus, double nodes)
{
    double on_all = extent->nodes > 0 ? extent->cores * nodes / (double)extent->nodes : 0;

    return fmax(fmax(extent->cores, fmin(on_all, cpus)), cpus / extent->threads_per_core);
}

static bool knows_cores(const struct extent *extent, double cpus, double nodes)
{
    return extent->threads_per_core == 1 || (double)extent->nodes_sized >= nodes ||
           extent->cores >= cpus ||
           (extent->nodes_sized > 0 && (double)extent->nodes >= nodes &&
            extent->cores * extent->threads_per_core == cpus);
}

static double most_nodes(const struct grant *grant, const struct extent *extent)
{
    return fmax(fmax((double)grant->nodes, (double)grant->most_nodes), (double)extent->nodes);
}

static void set_size(struct allocation *allocation, const struct grant *grant,
                     const struct extent *extent)
{
    double nodes = most_nodes(grant, extent);
    double cpus = grant->cpus > 0 ? (double)grant->cpus
                                  : extent->cores * extent->threads_per_core * nodes /
                                        fmax(1, (double)extent->nodes);
    double most_cpus = fmax(cpus, (double)grant->most_cpus);

    allocation->cpu_seconds = fmax(0, cpus * allocation->seconds + grant->earlier_cpu_seconds);
    if (most_cpus > 0)
        allocation->core_seconds =
            allocation->cpu_seconds * cores_of(extent, most_cpus, nodes) / most_cpus;
    allocation->cores_are_estimated = !knows_cores(extent, most_cpus, nodes);
}

/* More nodes have sent records than Slurm has told of, so the job has given some back. */
static struct grant with_unseen_resize(struct grant job, const struct extent *extent)
{
    if (job.most_nodes == 0 && job.nodes > 0 && extent->nodes > job.nodes) {
        job.most_nodes = extent->nodes;
        job.most_cpus = job.cpus * extent->nodes / job.nodes;
        job.earlier_cpu_seconds = (double)(job.most_cpus - job.cpus) * extent->narrowest;
    }
    return job;
}

/* Slurm tells of a resize to the second, and squeue only at the next poll. A node that was given
 * back knows better if it had an extern step. */
static struct grant with_resize_by_nodes(struct grant job, const struct extent *extent)
{
    double nodes = (double)(job.most_nodes - job.nodes);

    if (nodes > 0 && extent->nodes_with_script == job.most_nodes && !(job.suspended > 0) &&
        job.has_ended)
        job.earlier_cpu_seconds =
            (double)(job.most_cpus - job.cpus) / nodes *
            fmax(0, extent->node_seconds - (double)job.nodes * extent->longest);
    return job;
}

struct allocation allocation_of_job(const struct grant *job, const struct extent *extent,
                                    double longest_step)
{
    struct allocation allocation = {.suspended = suspension_of_job(job, extent)};
    struct grant whole = with_resize_by_nodes(with_unseen_resize(*job, extent), extent);

    allocation.seconds = seconds_of_job(job, extent, allocation.suspended);
    if (longest_step > allocation.seconds + ROUNDING_SECONDS && isnan(job->elapsed))
        allocation.seconds = longest_step;
    set_size(&allocation, &whole, extent);
    return allocation;
}

/* A step was suspended for no longer than its job, and ran for no longer than its job. */
static double suspension_of_step(const struct grant *step, const struct extent *extent,
                                 const struct grant *job)
{
    bool is_suspended_now = !job->has_ended && !isnan(job->elapsed);
    double most = is_suspended_now ? INFINITY : or_zero(job->suspended);
    double told = isnan(step->suspended) ? extent->longest - step->elapsed : step->suspended;

    double suspended =
        fmin(most, fmax(0, fmax(or_zero(told), or_zero(extent->longest - job->elapsed))));

    if (extent->tells_suspensions && extent->longest < SHORT_STEP_SECONDS)
        return extent->suspended;
    return extent->suspended > most ? or_as_nodes_saw(suspended, extent) : suspended;
}

struct allocation allocation_of_step(const struct grant *step, const struct extent *extent,
                                     const struct grant *job, bool lacks_end)
{
    struct allocation allocation = {
        .seconds = less_suspension(extent->longest, suspension_of_step(step, extent, job), extent)};

    allocation.suspended = extent->longest - allocation.seconds;
    if (lacks_end)
        allocation.seconds = fmax(allocation.seconds, or_zero(step->elapsed));
    set_size(&allocation, step, extent);
    allocation.cores_are_estimated &= extent->nodes < step->nodes;
    return allocation;
}

/* CPU time beyond that of the cores can only have run on their further threads. What is beyond even
 * those ran outside the step's CPUs, and stays visible. */
void allocation_count_smt(struct allocation *step, const struct record_span *spans, size_t count)
{
    step->smt_seconds = 0;
    for (const struct record_span *span = spans; span < spans + count; span++) {
        double seconds = fmax(0, span->elapsed - step->suspended), cores = span_cores(span);

        step->smt_seconds +=
            fmin(fmax(0, span->cpu_time - cores * seconds), (span->cpus - cores) * seconds);
    }
}

double allocation_idle_share(const struct allocation *allocation, const struct grant *job,
                             const struct extent *extent, double lost)
{
    double seconds = allocation->seconds;

    if (!(seconds > 0 && allocation->core_seconds > 0))
        return 0;
    /* Where every node has told the job's cores, those are all that can be counted. */
    double cores = allocation->core_seconds / seconds;
    if ((double)extent->nodes_sized >= most_nodes(job, extent))
        cores = fmin(cores, extent->cores);
    double counted = fmax(0, extent->core_seconds - extent->cores * allocation->suspended);
    /* A step that is slow to die holds its own node beyond Slurm's end, but not the others. */
    double due = isnan(job->elapsed) ? seconds : fmin(seconds, job->elapsed + ROUNDING_SECONDS);
    double idle = due - (counted + lost) / cores;
    double slack = LAUNCH_SECONDS + (job->most_cpus > 0 ? ROUNDING_SECONDS : 0);

    return idle > fmax(slack, UNNOTICED_SHARE * seconds) ? idle / seconds : 0;
}
