/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the checkpoint of release 0.1.0, which was a copy of its structs. They are repeated here
 * as they were, with a byte for each bool, and must never change.
 *
 * It is a sequence of fields, each a length of 4 bytes and that many: the calibration, a header,
 * the reasons, and the jobs with their steps. An empty field ends each list. */
#include <math.h>
#include <stddef.h>

#include "agent/attribute/by_socket.h"
#include "agent/host/list.h"
#include "agent/jobs/checkpoint.h"
#include "common/series_pack.h"

#define OLD_VERSION 3
#define OLD_QUANTITIES 18 /* in the order of their permanent numbers */
#define OLD_EXTRAS 8
#define OLD_TRACKS 6
#define OLD_REASONS 1024

struct old_origin {
    char cluster[64], node[64];
    uint32_t job_id, uid;
    int64_t start_ms;
};

struct old_sum {
    double value, weight, missed;
    uint16_t reason;
    uint8_t quality, job_quality;
    uint8_t counted;
};

struct old_usage {
    pid_t stepd, session, first_task;
    uint64_t stepd_birth;
    double cpu_time, orphan_time, ended_orphan_time, most_resident, memory_peak, read_at, busy;
    uint8_t was_still, suspended, by_cgroup, killed, one_process_peak;
};

struct old_step {
    struct old_origin origin;
    uint32_t id, nodes, revision;
    int32_t wait_status;
    uint32_t phase;
    uint8_t died, lost, profiled, wrote_msrs, lost_cpu, stalled, unrecorded;
    uint16_t gap_reason;
    double gap, elapsed;
    int64_t end_ms;
    uint64_t gpus;
    struct {
        char groups[64];
        uint8_t off, summary;
    } policy;
    uint32_t layout;
    struct old_usage usage;
    struct old_sum sums[OLD_QUANTITIES + OLD_EXTRAS];
};

struct old_job {
    struct old_origin origin;
    uint8_t over, has_policy;
    uint32_t next_step;
    uint64_t gpus;
    char partition[64];
    double elapsed;
    double sampled[OLD_TRACKS];
    struct old_sum closed[OLD_QUANTITIES];
    struct {
        uint32_t revision, point_ms;
        int64_t packed_ms, length_ms;
        double pending[OLD_TRACKS];
        uint8_t changed;
        uint16_t size;
        unsigned char packed[16 + OLD_TRACKS * (8 + 2 * 128)];
    } timeline;
};

struct old_header {
    uint32_t version, nquantities, job_size, step_size;
    int64_t saved_ns;
};

struct old_reader {
    struct node *node;
    struct bytes in;
    const char *reasons[OLD_REASONS + 1]; /* by number, from 1 */
};

/* Empty at the end of a list. */
static struct bytes take_field(struct old_reader *reader)
{
    const unsigned char *at = take_bytes(&reader->in, sizeof(uint32_t));
    uint32_t size = 0;

    if (at)
        memcpy(&size, at, sizeof size);
    at = take_bytes(&reader->in, size);
    return (struct bytes){at, at ? size : 0};
}

static const char *take_text_field(struct old_reader *reader)
{
    struct bytes field = take_field(reader);

    return take_string(&field);
}

static bool take_struct(struct old_reader *reader, void *value, size_t least, size_t most)
{
    struct bytes field = take_field(reader);

    memset(value, 0, most);
    return field.size >= least && field.size <= most && memcpy(value, field.data, field.size);
}

static const char *reason_of(const struct old_reader *reader, unsigned number)
{
    const char *reason = number <= OLD_REASONS ? reader->reasons[number] : NULL;

    return amount_unavailable(reason ? reason : "part of it was not counted").reason;
}

static struct tally tally_of(const struct old_reader *reader, const struct old_sum *sum)
{
    bool has_loss = sum->reason || sum->missed > 0 || (!sum->counted && sum->weight > 0);

    return (struct tally){sum->value,
                          sum->weight,
                          sum->missed,
                          has_loss ? reason_of(reader, sum->reason) : NULL,
                          (uint8_t)quality_with_number(sum->quality),
                          (uint8_t)quality_with_number(sum->job_quality),
                          sum->counted,
                          has_loss};
}

static void take_tallies(const struct old_reader *reader, const struct old_sum *sums,
                         struct tally tallies[NQUANTITIES])
{
    for (unsigned number = 0; number < OLD_QUANTITIES; number++)
        tallies[quantity_with_number(number)] = tally_of(reader, &sums[number]);
}

static struct origin origin_of(const struct old_origin *old)
{
    struct origin origin = {.job_id = old->job_id, .uid = old->uid, .start_ms = old->start_ms};

    memcpy(origin.cluster, old->cluster, sizeof old->cluster - 1);
    memcpy(origin.node, old->node, sizeof old->node - 1);
    return origin;
}

/* The extras have no names: they were the first of the group's quantities outside the table. A hash
 * of the names that the cores counted tells whether the group is still the same. */
static void take_extras(const struct old_reader *reader, const struct old_step *old,
                        struct step *step)
{
    const struct plan *plan = plans_get(reader->node->plans, step->policy.groups);
    const struct counters_quantity *quantity;
    const char *names[OLD_EXTRAS];
    uint32_t hash = 0, count = 0;

    for (size_t i = 0; (quantity = counters_plan_quantity(plan->counters, i)); i++) {
        int q = quantity_find(quantity->name);
        uint32_t slot = q < 0 ? OLD_QUANTITIES + count : quantities[q].number;

        if (q < 0 ? quantity->helper || count == OLD_EXTRAS : quantities[q].scope != SCOPE_CPU)
            continue;
        if (q < 0)
            names[count++] = quantity->name;
        for (const char *c = quantity->name; !quantity->reason && *c; c++)
            hash = (hash + slot) * 31 + (unsigned char)*c;
    }
    for (uint32_t i = 0; hash == old->layout && i < count; i++) {
        struct tally *tally = step_extra(step, intern(names[i]));

        if (tally)
            *tally = tally_of(reader, &old->sums[OLD_QUANTITIES + i]);
    }
}

/* The orphans' time was not split into user and system. */
static void take_usage(const struct old_usage *old, struct step *step)
{
    struct amount cpu_time = amount_of(old->cpu_time, QUALITY_MEASURED);
    struct amount memory = amount_of(old->memory_peak, QUALITY_MEASURED);

    step->tasks.family = (struct family){.stepd = old->stepd,
                                         .stepd_birth = old->stepd_birth,
                                         .session = old->session,
                                         .first_task = old->first_task,
                                         .ended_orphans.user = old->ended_orphan_time};
    step->tasks.cgroup.gave_times = old->by_cgroup;
    step->tasks.cgroup.gave_last_times = old->by_cgroup && step->phase != PHASE_RUNNING;
    step->tasks.cgroup.gave_memory = amount_has_value(&memory);
    tally_add(&step->tallies[Q_CPU_TIME], &cpu_time, 1, false);
    if (amount_has_value(&memory))
        tally_add(&step->tallies[Q_MEMORY_PEAK], &memory, 1, false);
}

static void take_step(struct old_reader *reader, const struct old_step *old, struct step *step)
{
    const char *text;

    step->origin = origin_of(&old->origin);
    step->id = old->id;
    step->nodes = old->nodes;
    step->revision = old->revision;
    step->wait_status = old->wait_status;
    step->phase = (enum phase)old->phase;
    step->died = old->died;
    step->state_is_lost = old->lost;
    step->is_profiled = old->profiled;
    step->wrote_msrs = old->wrote_msrs;
    step->lost_cpu = old->lost_cpu;
    step->end_was_late = old->stalled;
    step->is_unrecorded = old->unrecorded;
    step->gap = old->gap;
    step->gap_reason = reason_of(reader, old->gap_reason);
    step->elapsed = old->elapsed;
    step->end_ms = old->end_ms;
    step->gpus = old->gpus;
    step->policy = (struct policy){.off = old->policy.off, .summary = old->policy.summary};
    memcpy(step->policy.groups, old->policy.groups, sizeof old->policy.groups - 1);
    take_tallies(reader, old->sums, step->tallies);
    take_extras(reader, old, step);
    take_usage(&old->usage, step);
    list_parse((text = take_text_field(reader)) ? text : "", step->placement.allotted);
    list_parse((text = take_text_field(reader)) ? text : "", step->placement.reach);
    for (enum controller c = CGROUP_UNIFIED; c <= CGROUP_FREEZER; c++)
        step->tasks.cgroup.folders[c] = (text = take_text_field(reader)) ? strdup(text) : NULL;
}

/* What was not yet packed becomes one more point. */
static void take_series(const struct old_job *old, struct series *series)
{
    static const enum quantity tracks[OLD_TRACKS] = {Q_CPU_TIME, Q_FLOPS,        Q_MEM_BYTES,
                                                     Q_ENERGY,   Q_INSTRUCTIONS, Q_CYCLES};

    if (old->timeline.size > sizeof old->timeline.packed ||
        series_unpack(series, (struct bytes){old->timeline.packed, old->timeline.size}) < 0)
        series_release(series);
    if (old->timeline.length_ms <= series_length_ms(series) ||
        series_append(series, old->timeline.length_ms, false) < 0)
        return;
    for (size_t t = 0; t < OLD_TRACKS; t++)
        series_put(series, tracks[t], NULL, old->timeline.pending[t], 1);
}

static int take_job(struct old_reader *reader, const struct old_job *old)
{
    struct job *job = job_create(reader->node->jobs);
    struct old_step old_step;

    if (!job || !job_closed(job))
        return -1;
    job->origin = origin_of(&old->origin);
    job->started_at = old->elapsed;
    job->is_over = old->over;
    job->has_policy = old->has_policy;
    job->next_step = old->next_step;
    job->gpus = old->gpus;
    memcpy(job->partition, old->partition, sizeof old->partition - 1);
    job->series_revision = old->timeline.revision;
    take_series(old, &job->series);
    take_tallies(reader, old->closed, job->closed);
    /* These two said "lost" where they did not apply, which would make the job's energy partial. */
    if (!job->closed[Q_ENERGY_DRAM].has_value)
        job->closed[Q_ENERGY_DRAM] = (struct tally){0};
    if (!old->gpus)
        job->closed[Q_ENERGY_GPU] = (struct tally){0};
    while (take_struct(reader, &old_step, sizeof old_step, sizeof old_step)) {
        struct step *step = step_create(reader->node->jobs, job);

        if (!step)
            return -1;
        take_step(reader, &old_step, step);
    }
    return 0;
}

int checkpoint_read_format_1(struct node *node, struct bytes in, int64_t *saved_ns)
{
    struct old_reader reader = {node, in, {0}};
    const char *text = take_text_field(&reader);
    json_t *calibration = text ? json_loads(text, 0, NULL) : NULL;
    struct old_header header;
    struct old_job job;

    sockets_adopt_calibration(node, calibration);
    json_decref(calibration);
    if (!take_struct(&reader, &header, sizeof header, sizeof header) ||
        header.version != OLD_VERSION || header.nquantities != OLD_QUANTITIES ||
        header.job_size != sizeof(struct old_job) || header.step_size != sizeof(struct old_step))
        return -1;
    *saved_ns = header.saved_ns;
    for (size_t number = 1; (text = take_text_field(&reader)) && number <= OLD_REASONS; number++)
        reader.reasons[number] = text;
    while (take_struct(&reader, &job, offsetof(struct old_job, timeline.packed), sizeof job))
        if (take_job(&reader, &job) < 0)
            return -1;
    return 0;
}
