/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm knows what was allocated, but only to the second and in its own kind of CPU. The nodes know
 * their cores and have steady clocks, but see a job only while it runs a step. This file combines
 * the two. What must stay true:
 *
 * - A wall clock never sets the time of something that has ended.
 * - The time is never shorter than that for which tasks ran, or a rate would be too high. */
#include "store/allocation.h"

#include <math.h>

/* Slurm's elapsed time is the difference of two whole seconds, and includes the launch. */
#define ROUNDING_SECONDS 1.5

/* A node notices a suspension late, by up to this share of the step's time. */
#define LATE_SHARE 0.05

/* Nodes start and end a job's steps a moment apart. */
#define LAUNCH_SECONDS 0.5
#define UNNOTICED_SHARE 0.005

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

/* Of those seconds, the ones that the CPU time cannot have done without. */
static double busy_seconds(double seconds, double cpu_time, double cpus)
{
    return cpus > 0 ? fmin(seconds, cpu_time / cpus) : 0;
}

/* Without sacct, Slurm tells only of the job. A step was suspended for no longer than its job, and
 * ran for no longer than its job. While a job is suspended, Slurm tells only how long it has run.
 */
static double suspension_by_slurm(const struct record_span *span, const struct grant *step,
                                  const struct grant *job)
{
    bool is_suspended_now = !job->has_ended && !isnan(job->elapsed);
    double told = !isnan(step->suspended) ? step->suspended
                  : span->is_script       ? job->suspended
                                          : span->elapsed - step->elapsed;

    told = fmax(0, fmax(told, span->elapsed - job->elapsed));
    return is_suspended_now ? told : fmin(told, or_zero(job->suspended));
}

/* Slurm's figure holds as far as the node cannot know better. It is wrong for a step that was
 * launched too late to be stopped or that outlasts its job, and squeue has none for an attempt that
 * was requeued. In a short step, the node's lateness is less than Slurm's rounding. */
double allocation_suspension(const struct record_span *span, double unwatched,
                             const struct grant *step, const struct grant *job)
{
    double late = LATE_SHARE * span->elapsed > ROUNDING_SECONDS ? LATE_SHARE * span->elapsed : 0;
    double more = suspension_by_slurm(span, step, job) - span->suspended;

    if (fabs(more) > late)
        more = more < 1 && span->suspended > 0 ? 0 : fmin(fmax(more, 0), unwatched);
    return fmin(span->suspended + more,
                span->elapsed - busy_seconds(span->elapsed, span->cpu_time, span->cpus));
}

static double suspension_of_job(const struct grant *job, const struct extent *extent)
{
    if (!job->has_ended && !isnan(job->elapsed))
        return fmax(0, extent->widest - job->elapsed);
    return fmax(or_zero(job->suspended), extent->suspended);
}

/* Slurm starts and ends the extern steps of a job's nodes a moment apart, and each node counts for
 * just that long. So the totals belong to the average node's time. */
static double on_average_node(const struct grant *job, const struct extent *extent, double seen)
{
    double mean = extent->node_seconds / fmax(1, (double)extent->nodes);

    if (!job->has_ended || extent->nodes < 2 || extent->nodes_with_script != job->nodes ||
        extent->nodes != job->nodes || seen - mean > LAUNCH_SECONDS)
        return seen;
    return fmin(seen, fmax(mean, extent->longest_tasks - extent->suspended));
}

static void set_seconds(struct allocation *allocation, const struct grant *job,
                        const struct extent *extent)
{
    double suspended = suspension_of_job(job, extent);
    double busy = busy_seconds(extent->longest, extent->cpu_time, (double)extent->cpus);
    double counted = fmax(busy, extent->longest - suspended);

    /* What Slurm's rounding adds to a suspension takes nothing from the time that the nodes saw. */
    if (extent->ran <= counted + ROUNDING_SECONDS)
        counted = fmax(counted, extent->ran);
    double seen = fmax(counted, extent->widest - suspended);
    double told = job->elapsed;

    /* Nothing but the clocks tells how long a running job waited for its first step. */
    if (!job->has_ended && isnan(told) && extent->nodes_with_script == 0 && job->start > 0)
        told = fmax(seen,
                    fmin(job->now, (double)extent->end_ms / 1000) - (double)job->start - suspended);
    if (isnan(told) || (!job->has_ended && extent->nodes_with_script > 0) ||
        (extent->nodes > 0 && fabs(told - seen) <= ROUNDING_SECONDS)) {
        allocation->seconds = on_average_node(job, extent, seen);
        return;
    }
    /* Slurm may take seconds to end the extern step of a job that is over. */
    double with_tasks = fmax(told, fmax(busy, extent->longest_tasks - suspended));

    allocation->seconds = fmax(told, counted);
    if (counted > with_tasks + ROUNDING_SECONDS) {
        allocation->seconds = with_tasks;
        allocation->was_held_longer = counted > (1 + UNNOTICED_SHARE) * with_tasks;
    }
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

/* Nodes that a job gave back were held for at least as long as their records cover, and for just
 * that long if they had an extern step. That is finer than Slurm's word, which comes from squeue
 * only at the next poll, and not at all if the job has ended by then. A slurmdbd that was down
 * until after the resize has the later size in both rows. */
static struct grant with_resize(struct grant job, const struct extent *extent)
{
    bool is_told = job.most_nodes > 0 && job.most_nodes >= extent->nodes;

    if (!is_told && job.nodes > 0 && extent->nodes > job.nodes) {
        job.most_nodes = extent->nodes;
        job.most_cpus = job.cpus * extent->nodes / job.nodes;
    }
    double nodes = (double)(job.most_nodes - job.nodes), cpus = (double)(job.most_cpus - job.cpus);

    if (nodes <= 0 || (is_told && !(job.has_ended && extent->nodes_with_script == job.most_nodes)))
        return job;
    double seconds =
        fmax(extent->narrowest, (extent->node_seconds - (double)job.nodes * extent->ran) / nodes);

    job.earlier_cpu_seconds = fmin(
        cpus * seconds, is_told ? job.earlier_cpu_seconds + cpus * ROUNDING_SECONDS : INFINITY);
    return job;
}

struct allocation allocation_of_job(const struct grant *job, const struct extent *extent,
                                    double longest_step)
{
    struct allocation allocation = {0};
    struct grant whole = with_resize(*job, extent);

    set_seconds(&allocation, job, extent);
    if (longest_step > allocation.seconds + ROUNDING_SECONDS && isnan(job->elapsed))
        allocation.seconds = longest_step;
    set_size(&allocation, &whole, extent);
    return allocation;
}

struct allocation allocation_of_step(const struct grant *step, const struct extent *extent,
                                     bool lacks_end)
{
    struct allocation allocation = {.seconds = extent->ran};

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
        double seconds = span_ran(span), cores = span_cores(span);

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
    /* A step that is slow to die holds its own node beyond Slurm's end, but not the others. */
    double due = isnan(job->elapsed) ? seconds : fmin(seconds, job->elapsed + ROUNDING_SECONDS);
    double idle = due - (extent->core_seconds + lost) / cores;
    double slack = LAUNCH_SECONDS + (job->most_cpus > 0 ? ROUNDING_SECONDS : 0);

    return idle > fmax(slack, UNNOTICED_SHARE * seconds) ? idle / seconds : 0;
}
