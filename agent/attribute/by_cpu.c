/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each read of a CPU covers an interval in which its owners did not change. Its counts go to:
 *
 * - each owner's cgroup, where the CPU is counted that way; or else
 * - the owners that no step of their job outranks and that are not suspended. If there are several,
 *   they share by their CPU time. Their counts are then estimated: a second of one may hold 40
 * times the FLOP of another's. They are apportioned if one has just been resumed beside another.
 * - If all are suspended, the counts are of one that works all the same or has just been resumed.
 *
 * The same read notes what each step did on the socket, by which by_socket.c later splits the
 * socket's meters, and adds to core_time.
 *
 * What must stay true: the shares of one read add up to it, and every second for which a step owned
 * the CPU enters the weight of its tallies, counted or not. */
#include "agent/attribute/by_cpu.h"

#include <math.h>

#include "agent/attribute/by_step.h"
#include "agent/attribute/cpu.h"

/* A smaller share of a step's reads from other sockets is taken for local. */
#define NEGLIGIBLE_REMOTE 0.01

/* Two steps that own a CPU together for no longer than this are only handing it over. */
#define HANDOVER_SECONDS 0.05

/* A CPU that counts more cycles a second than this runs more than the node's daemons. */
#define WORKING_HZ 1e8

#define PROFILED_REASON "the job used the core counters itself (perf, PAPI, LIKWID or the like)"

/* The first for NULL, and NULL after the last. */
static const struct owner *next_owner(const struct cpu *cpu, const struct owner *owner)
{
    size_t index = owner ? (size_t)(owner - cpu->owners) + 1 : 0;

    return index < cpu->nowners ? &cpu->owners[index] : NULL;
}

static bool depends_on_cpu_time(const struct cpu *cpu, const struct owner *owner, bool is_metered)
{
    bool lacks_cycles = !cpu->plan || cpu->plan->activities[ACTIVITY_CYCLES] < 0;

    return owner->is_top && ((is_metered && lacks_cycles) ||
                             (cpu->ntop > 1 && (is_metered || owner->step->plan->counts)));
}

void by_cpu_weigh(struct node *node, const struct cpu *cpu, double now)
{
    for (const struct owner *owner = NULL; (owner = next_owner(cpu, owner));) {
        if (owner->step->use.is_suspended ||
            depends_on_cpu_time(cpu, owner, plans_default(node->plans)->has_meters))
            by_step_read(owner->step, now);
    }
}

bool by_cpu_needs_scan(const struct node *node)
{
    bool is_metered = plans_default(node->plans)->has_meters;

    for (const struct cpu *cpu = node->cpus->all; cpu < node->cpus->all + node->cpus->limit; cpu++)
        for (const struct owner *owner = NULL; (owner = next_owner(cpu, owner));)
            if ((owner->step->use.is_suspended || depends_on_cpu_time(cpu, owner, is_metered)) &&
                by_step_needs_scan(owner->step))
                return true;
    return false;
}

/* One owner's part of one read. */
struct share {
    const struct reading *reading; /* NULL if nothing was counted */
    const char *reason;            /* then why */
    double seconds;
    double fraction;
    bool step_has_all;
    bool job_has_all;
    bool is_guess, is_job_guess;
};

static void add_share(struct tally *tally, const struct share *share, const struct amount *all)
{
    struct amount part;

    if (all)
        part = amount_share(all, all->value * share->fraction, share->step_has_all,
                            share->job_has_all);
    else
        part = amount_unavailable(
            share->reading ? "its CPUs were shared with a step of another group" : share->reason);
    amount_mark_estimated(&part, share->is_guess, share->is_job_guess);
    if (tally)
        tally_add_interval(tally, &part, share->seconds, false);
}

static const struct amount *find_extra(const struct reading *reading, const char *name)
{
    for (size_t i = 0; reading && i < reading->amounts.nextras; i++)
        if (reading->amounts.extras[i].name == name)
            return &reading->amounts.extras[i].amount;
    return NULL;
}

static void add_counts(struct step *step, const struct share *share)
{
    const struct reading *reading = share->reading;
    const struct plan *plan = step->plan;

    for (bit_set left = plan->core_quantities; left; left &= left - 1) {
        unsigned q = first_bit(left);

        add_share(&step->tallies[q], share,
                  reading && reading->set & BIT(q) ? &reading->amounts.of[q] : NULL);
    }
    for (size_t i = 0; i < plan->nextras; i++)
        add_share(step_extra(step, plan->extras[i].name), share,
                  find_extra(reading, plan->extras[i].name));
}

/* Move the part of the traffic that other packages served to those, in equal parts. */
static void note_remote_traffic(const struct node *node, const struct cpu *cpu, struct step *step,
                                double activity[NACTIVITIES], double remote_bytes)
{
    const struct counters_domain *sockets = node->hardware->domains;
    double remote = fmin(1, remote_bytes / activity[ACTIVITY_READ_BYTES]);
    int package = sockets[cpu->socket].package;
    double others = 0;

    if (!(remote_bytes > NEGLIGIBLE_REMOTE * activity[ACTIVITY_READ_BYTES]))
        return;
    for (size_t s = 0; s < node->hardware->ndomains; s++)
        others += sockets[s].package != package;
    for (enum activity a = ACTIVITY_READ_BYTES; others > 0 && a <= ACTIVITY_WRITE_BYTES; a++) {
        for (size_t s = 0; s < node->hardware->ndomains; s++) {
            if (sockets[s].package == package)
                continue;
            step->sockets[s].done.any = true;
            step->sockets[s].done.activity[a] += activity[a] * remote / others;
        }
        activity[a] *= 1 - remote;
    }
}

static double busy_per_cpu(const struct step *step)
{
    return step->cpus_held > 0 ? step->use.busy / step->cpus_held : 0;
}

/* A step that is not counted is taken to work until its CPU time has been read. Were it taken to
 * rest, its neighbours would be charged for its traffic. */
static double busy_share(const struct step *step, const struct share *share)
{
    if (step->use.is_suspended)
        return 0;
    return share->reading || step->use.knows_busy ? busy_per_cpu(step) : 1;
}

static void note_activity(const struct node *node, const struct cpu *cpu, struct step *step,
                          const struct share *share, double cores)
{
    struct socket_activity *on_socket = &step->sockets[cpu->socket].done;
    struct amount core_time = {.value = cores * share->seconds, .coverage = 1};
    double activity[NACTIVITIES];

    for (enum activity a = 0; a < NACTIVITIES; a++)
        activity[a] = share->reading ? share->reading->activity[a] * share->fraction : NAN;
    activity[ACTIVITY_CPU_TIME] = busy_share(step, share) * share->seconds;
    if (share->reading)
        note_remote_traffic(node, cpu, step, activity,
                            share->reading->remote_bytes * share->fraction);
    for (enum activity a = 0; a < NACTIVITIES; a++)
        on_socket->activity[a] += activity[a];
    on_socket->core_seconds += core_time.value;
    on_socket->held_seconds += cores > 0 ? cpu->core_share * share->seconds : 0;
    on_socket->any = true;
    on_socket->is_guess |= share->is_guess;
    on_socket->is_job_guess |= share->is_job_guess;
    tally_add_interval(&step->tallies[Q_CORE_TIME], &core_time, share->seconds, false);
}

/* The owners that have the strongest claim to a CPU's counts get them all. */
enum claim_strength {
    CLAIM_NONE,
    CLAIM_SUSPENDED, /* but without a cgroup to show that none of its processes has run */
    CLAIM_RESUMED,
    CLAIM_RUNNING,
};

static enum claim_strength claim_of(const struct owner *owner)
{
    const struct cpu_use *use = &owner->step->use;

    if (!owner->is_top)
        return CLAIM_NONE;
    if (!use->is_suspended)
        return CLAIM_RUNNING;
    if (use->is_switching || (owner->step->tasks.cgroup.gave_times && !use->was_still))
        return CLAIM_RESUMED;
    return owner->step->tasks.cgroup.gave_times ? CLAIM_NONE : CLAIM_SUSPENDED;
}

/* The owners that share a CPU's counts. */
struct sharers {
    enum claim_strength strongest;
    size_t count; /* of those that have the strongest claim */
    size_t allotted;
    double busy;
    bool several_steps;
    bool several_jobs;
    const struct job *first; /* of those that have the strongest claim */
    bool is_of_several_jobs;
    bool passes_over_suspended; /* an owner whose claim is CLAIM_SUSPENDED */
};

static bool is_sharer(const struct sharers *sharers, const struct owner *owner)
{
    enum claim_strength claim = claim_of(owner);

    return claim >= CLAIM_RESUMED || (claim > CLAIM_NONE && claim == sharers->strongest);
}

static struct sharers find_sharers(const struct cpu *cpu)
{
    struct sharers sharers = {0};
    const struct job *job = NULL;

    for (const struct owner *owner = NULL; (owner = next_owner(cpu, owner));) {
        if (claim_of(owner) > sharers.strongest)
            sharers.strongest = claim_of(owner);
    }
    for (const struct owner *owner = NULL; (owner = next_owner(cpu, owner));) {
        if (!is_sharer(&sharers, owner)) {
            sharers.passes_over_suspended |= claim_of(owner) == CLAIM_SUSPENDED;
            continue;
        }
        sharers.several_steps |= job != NULL;
        sharers.several_jobs |= job && job != owner->step->job;
        job = owner->step->job;
        if (claim_of(owner) < sharers.strongest)
            continue;
        sharers.count++;
        sharers.allotted += owner->is_allotted;
        sharers.busy += busy_per_cpu(owner->step);
        sharers.first = sharers.first ? sharers.first : owner->step->job;
        sharers.is_of_several_jobs |= sharers.first != owner->step->job;
    }
    return sharers;
}

static void share_by_time(struct share *share, const struct sharers *sharers,
                          const struct owner *owner)
{
    if (claim_of(owner) < sharers->strongest)
        share->fraction = 0;
    else if (sharers->busy > 0)
        share->fraction = busy_per_cpu(owner->step) / sharers->busy;
    else
        share->fraction = 1 / (double)sharers->count;
    share->step_has_all = !sharers->several_steps;
    share->job_has_all = !sharers->several_jobs;
    share->is_guess = sharers->count > 1 && share->seconds > HANDOVER_SECONDS;
    share->is_job_guess = share->is_guess && sharers->is_of_several_jobs;
}

/* Learn from a reading that is one step's, or prepare the split of one that is several steps'. */
static void follow_mixes(const struct cpu *cpu, const struct sharers *sharers,
                         struct mixed_reading *mixed)
{
    for (const struct owner *owner = NULL; mixed->whole && (owner = next_owner(cpu, owner));) {
        struct share share = {0};

        if (claim_of(owner) != CLAIM_RUNNING)
            continue;
        share_by_time(&share, sharers, owner);
        if (sharers->count > 1)
            mixed_reading_add(mixed, &owner->step->mix, share.fraction);
        else
            work_mix_learn(&owner->step->mix, mixed->whole, mixed->until - mixed->from,
                           mixed->until);
    }
}

/* A change of turns is seen only at the next look, so the job whose turn has ended is given some of
 * the next one's work. How much that can be shows once the next one has the CPU to itself. */
static void note_doubt(struct cpu *cpu, const struct sharers *sharers, const struct reading *whole,
                       double now, double seconds)
{
    double checked_at = now;

    for (const struct owner *owner = NULL; (owner = next_owner(cpu, owner));)
        checked_at = fmin(checked_at, owner->step->use.checked_at);
    for (struct owner *owner = cpu->owners; owner < cpu->owners + cpu->nowners; owner++) {
        if (is_sharer(sharers, owner)) {
            if (sharers->several_jobs && claim_of(owner) == sharers->strongest)
                owner->doubtful_seconds += fmin(seconds, now - checked_at);
        } else if (sharers->strongest == CLAIM_RUNNING && sharers->first != owner->step->job) {
            for (enum activity a = 0; a < NACTIVITIES; a++)
                owner->step->others_activity[a] +=
                    fmax(0, whole->activity[a]) * owner->doubtful_seconds / seconds;
            owner->doubtful_seconds = 0;
        }
    }
}

static void note_sole_job(struct cpu *cpu, double seconds)
{
    if (cpu->nowners == 0 || cpu->is_by_cgroup || cpu_has_several_jobs(cpu))
        return;
    if (!cpu->sole_job) {
        cpu->sole_job = cpu->owners[0].step->job;
        cpu->sole_seconds = 0;
    }
    if (cpu->sole_job == cpu->owners[0].step->job)
        cpu->sole_seconds += seconds;
}

static const char *why_not_counted(const struct cpu *cpu, const struct step *step)
{
    if (step->distrust)
        return step->distrust;
    if (cpu_is_profiled(cpu, step->job))
        return PROFILED_REASON;
    if (cpu->is_by_cgroup)
        return "the step's cgroup could not be opened";
    return cpu->ntop > 1 ? "its CPUs were shared with a step that took the core counters"
                         : NO_MEMORY_REASON;
}

/* A step that was launched as Slurm suspended its job can work on, and needs its claim. */
static bool shows_work(const struct share *share)
{
    return share->reading && share->reading->activity[ACTIVITY_CYCLES] * share->fraction >
                                 WORKING_HZ * share->seconds;
}

/* The part of a CPU that would be this owner's if no other job held it, and is not. */
static double part_of_other_jobs(const struct cpu *cpu, const struct sharers *sharers,
                                 const struct owner *owner)
{
    double of_job = 0;

    for (const struct owner *other = NULL; (other = next_owner(cpu, other));)
        of_job += other->step->job == owner->step->job && other->is_allotted &&
                  claim_of(other) == CLAIM_RUNNING;
    return 1 / of_job - 1 / (double)sharers->allotted;
}

static void read_cpu(struct node *node, struct cpu *cpu, double now)
{
    double seconds = now - cpu->read_at;
    struct sharers sharers = find_sharers(cpu);
    struct sink sink;

    if (seconds <= 0)
        return;
    cpu->read_at = now;
    note_sole_job(cpu, seconds);
    const struct reading *whole =
        cpu->counters ? source_read(&cores_source, cpu->counters, &sink) : NULL;
    struct mixed_reading mixed = {.whole = whole, .from = now - seconds, .until = now};
    struct reading part;

    follow_mixes(cpu, &sharers, &mixed);
    if (whole && cpu->nowners > 1)
        note_doubt(cpu, &sharers, whole, now, seconds);
    for (const struct owner *owner = NULL; (owner = next_owner(cpu, owner));) {
        struct step *step = owner->step;
        struct share share = {whole, NULL, seconds, 1, true, true, false, false};
        bool holds_core = claim_of(owner) == CLAIM_RUNNING && owner->is_allotted;

        if (owner->counters)
            share.reading = source_read(&cores_source, owner->counters, &sink);
        else if (is_sharer(&sharers, owner))
            share_by_time(&share, &sharers, owner);
        else
            continue;
        step->was_beside_suspended |= sharers.passes_over_suspended;
        if (mixed.nknown > 0 && claim_of(owner) == CLAIM_RUNNING) {
            share.reading = mixed_reading_part(&mixed, &step->mix, share.fraction, &part);
            share.fraction = 1;
        }
        if (!share.reading || step->distrust) {
            share.reading = NULL;
            share.reason = why_not_counted(cpu, step);
        }
        if (step->plan->counts && !step->policy.off)
            add_counts(step, &share);
        if (step->use.is_suspended && claim_of(owner) != CLAIM_RESUMED && !shows_work(&share))
            continue;
        if (holds_core && sharers.is_of_several_jobs)
            step->shared_time +=
                part_of_other_jobs(cpu, &sharers, owner) * cpu->core_share * seconds;
        note_activity(node, cpu, step, &share,
                      holds_core ? cpu->core_share / (double)sharers.allotted : 0);
    }
}

void by_cpu_read(struct node *node, hwloc_const_bitmap_t set, double now)
{
    for (struct cpu *cpu = NULL; (cpu = next_cpu(node, set, cpu));)
        by_cpu_weigh(node, cpu, now);
    for (struct cpu *cpu = NULL; (cpu = next_cpu(node, set, cpu));)
        read_cpu(node, cpu, now);
}
