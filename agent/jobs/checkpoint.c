/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A checkpoint is MAGIC, a list of entries, and a SHA-256 digest of both. An entry is a name and a
 * sized value, as in common/bytes.h. The entries "job", "step" and "device" begin one; those that
 * follow describe the last that was begun.
 *
 * A reader skips an entry, a quantity or the end of a value that it does not know, and what it does
 * not find stays empty. So names are never changed or reused, and nothing else needs a version. */
#include "agent/jobs/checkpoint.h"

#include <math.h>
#include <sodium.h>
#include <stddef.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_socket.h"
#include "agent/host/list.h"
#include "agent/jobs/lifecycle.h"
#include "agent/jobs/step_gpus.h"
#include "agent/records/timeline.h"
#include "common/clock.h"
#include "common/series_pack.h"

#define MAGIC "jobmeter checkpoint 2"

/* Records may have been sent since the checkpoint, with revisions that it does not know. */
#define REVISION_JUMP 64

struct member {
    const char *name;
    enum member_type {
        MEMBER_NUMBER, /* an integer of any size, a bool or an enum */
        MEMBER_REAL,
        MEMBER_CHARS,
        MEMBER_INTERNED,
        MEMBER_PATH,
        MEMBER_CPUS,
    } type;
    size_t offset, size;
};

#define MEMBER(owner, name, type, member)                                                          \
    {                                                                                              \
        name, MEMBER_##type, offsetof(struct owner, member),                                       \
            sizeof(((struct owner *)NULL)->member)                                                 \
    }

/* NOLINTBEGIN(bugprone-sizeof-expression) */
static const struct member job_members[] = {
    MEMBER(job, "cluster", CHARS, origin.cluster),
    MEMBER(job, "node", CHARS, origin.node),
    MEMBER(job, "job_id", NUMBER, origin.job_id),
    MEMBER(job, "uid", NUMBER, origin.uid),
    MEMBER(job, "start_ms", NUMBER, origin.start_ms),
    MEMBER(job, "over", NUMBER, is_over),
    MEMBER(job, "has_policy", NUMBER, has_policy),
    MEMBER(job, "unmeasured", NUMBER, is_unmeasured),
    MEMBER(job, "next_step", NUMBER, next_step),
    MEMBER(job, "recorded_steps", NUMBER, recorded_steps),
    MEMBER(job, "gpus", NUMBER, gpus),
    MEMBER(job, "partition", CHARS, partition),
    MEMBER(job, "revision", NUMBER, series_revision),
    {0},
};

static const struct member step_members[] = {
    MEMBER(step, "start_ms", NUMBER, origin.start_ms),
    MEMBER(step, "id", NUMBER, id),
    MEMBER(step, "nodes", NUMBER, nodes),
    MEMBER(step, "tasks", NUMBER, ntasks),
    MEMBER(step, "name", PATH, name),
    MEMBER(step, "groups", CHARS, policy.groups),
    MEMBER(step, "off", NUMBER, policy.off),
    MEMBER(step, "unmeasured", NUMBER, policy.is_unmeasured),
    MEMBER(step, "summary", NUMBER, policy.summary),
    MEMBER(step, "allotted", CPUS, placement.allotted),
    MEMBER(step, "job_cpus", NUMBER, placement.job_cpus),
    MEMBER(step, "reach", CPUS, placement.reach),
    MEMBER(step, "unconfined", NUMBER, placement.is_unconfined),
    MEMBER(step, "ambiguous", NUMBER, placement.is_ambiguous),
    MEMBER(step, "mixed_up", NUMBER, was_mixed_up),
    MEMBER(step, "unseen_work", NUMBER, took_unseen_work),
    MEMBER(step, "beside_suspended", NUMBER, was_beside_suspended),
    MEMBER(step, "others_cycles", REAL, others_activity[ACTIVITY_CYCLES]),
    MEMBER(step, "others_instructions", REAL, others_activity[ACTIVITY_INSTRUCTIONS]),
    MEMBER(step, "others_flops", REAL, others_activity[ACTIVITY_FLOPS]),
    MEMBER(step, "late_gpu_seconds", REAL, late_gpu_seconds),
    MEMBER(step, "shared_time", REAL, shared_time),
    MEMBER(step, "hid_logins", NUMBER, hid_logins),
    MEMBER(step, "gpus", NUMBER, gpus),
    MEMBER(step, "gpu_hold", NUMBER, gpu_hold),
    MEMBER(step, "gpu_parts", NUMBER, gpu_parts),
    MEMBER(step, "phase", NUMBER, phase),
    MEMBER(step, "elapsed", REAL, elapsed),
    MEMBER(step, "suspended", REAL, suspended),
    MEMBER(step, "suspended_doubt", REAL, suspended_doubt),
    MEMBER(step, "end_ms", NUMBER, end_ms),
    MEMBER(step, "wait_status", NUMBER, wait_status),
    MEMBER(step, "unrecorded", NUMBER, is_unrecorded),
    MEMBER(step, "died", NUMBER, died),
    MEMBER(step, "state_lost", NUMBER, state_is_lost),
    MEMBER(step, "end_late", NUMBER, end_was_late),
    MEMBER(step, "lost_cpu", NUMBER, lost_cpu),
    MEMBER(step, "gap", REAL, gap),
    MEMBER(step, "gap_reason", INTERNED, gap_reason),
    MEMBER(step, "profiled", NUMBER, is_profiled),
    MEMBER(step, "wrote_msrs", NUMBER, wrote_msrs),
    MEMBER(step, "revision", NUMBER, revision),
    MEMBER(step, "cgroup", PATH, tasks.cgroup.folders[CGROUP_UNIFIED]),
    MEMBER(step, "cpuacct", PATH, tasks.cgroup.folders[CGROUP_CPUACCT]),
    MEMBER(step, "cpuset", PATH, tasks.cgroup.folders[CGROUP_CPUSET]),
    MEMBER(step, "memory", PATH, tasks.cgroup.folders[CGROUP_MEMORY]),
    MEMBER(step, "freezer", PATH, tasks.cgroup.folders[CGROUP_FREEZER]),
    MEMBER(step, "gave_times", NUMBER, tasks.cgroup.gave_times),
    MEMBER(step, "gave_last_times", NUMBER, tasks.cgroup.gave_last_times),
    MEMBER(step, "gave_memory", NUMBER, tasks.cgroup.gave_memory),
    MEMBER(step, "stepd", NUMBER, tasks.family.stepd),
    MEMBER(step, "stepd_birth", NUMBER, tasks.family.stepd_birth),
    MEMBER(step, "session", NUMBER, tasks.family.session),
    MEMBER(step, "first_task", NUMBER, tasks.family.first_task),
    MEMBER(step, "orphans_user", REAL, tasks.family.orphans.user),
    MEMBER(step, "orphans_system", REAL, tasks.family.orphans.system),
    MEMBER(step, "ended_user", REAL, tasks.family.ended_orphans.user),
    MEMBER(step, "ended_system", REAL, tasks.family.ended_orphans.system),
    MEMBER(step, "most_anonymous", REAL, tasks.family.most_anonymous),
    MEMBER(step, "most_needed", REAL, tasks.memory.most_needed),
    MEMBER(step, "most_other", REAL, tasks.memory.most_other),
    MEMBER(step, "most_mapped", REAL, tasks.memory.most_mapped),
    MEMBER(step, "cgroup_peak", REAL, tasks.memory.cgroup_peak),
    MEMBER(step, "memory_samples", NUMBER, tasks.memory.nsamples),
    MEMBER(step, "orphans_read", REAL, tasks.io.last.orphans.read),
    MEMBER(step, "orphans_written", REAL, tasks.io.last.orphans.written),
    MEMBER(step, "ended_read", REAL, tasks.io.ended_orphans.read),
    MEMBER(step, "ended_written", REAL, tasks.io.ended_orphans.written),
    MEMBER(step, "missed_survivors", NUMBER, tasks.family.missed_survivors),
    {0},
};
/* NOLINTEND(bugprone-sizeof-expression) */

static void digest_of(struct bytes bytes, uint8_t digest[crypto_hash_sha256_BYTES])
{

    crypto_hash_sha256(digest, bytes.data, bytes.size);
}

/* An entry's value is gathered first. */
struct writer {
    struct buffer *out;
    struct buffer value;
};

static void put_entry(struct writer *writer, const char *name)
{
    put_string(writer->out, name);
    put_sized(writer->out, (struct bytes){writer->value.data, writer->value.size});
    writer->out->failed |= writer->value.failed;
    writer->value.size = 0;
}

static void put_member(struct writer *writer, const struct member *member, const void *place)
{
    static const char zeros[sizeof(int64_t)];
    char list[32768];

    if (member->type != MEMBER_CHARS && memcmp(place, zeros, member->size) == 0)
        return;
    if (member->type == MEMBER_NUMBER)
        put_integer(&writer->value, member->size == 1   ? *(const bool *)place
                                    : member->size == 4 ? *(const int32_t *)place
                                                        : *(const int64_t *)place);
    else if (member->type == MEMBER_REAL)
        put_real(&writer->value, *(const double *)place);
    else if (member->type == MEMBER_CHARS)
        put_string(&writer->value, place);
    else if (member->type != MEMBER_CPUS)
        put_string(&writer->value, *(const char *const *)place);
    else if (hwloc_bitmap_list_snprintf(list, sizeof list, *(const hwloc_bitmap_t *)place) >= 0)
        put_string(&writer->value, list);
    put_entry(writer, member->name);
}

static void put_members(struct writer *writer, const struct member *members, const void *owner)
{
    for (; members->name; members++)
        put_member(writer, members, (const char *)owner + members->offset);
}

static void put_tally(struct writer *writer, const char *name, const struct tally *tally)
{
    struct buffer *value = &writer->value;

    if (tally_is_empty(tally))
        return;
    put_string(value, name);
    put_real(value, tally->value);
    put_real(value, tally->weight);
    put_real(value, tally->missed);
    put_integer(value, quality_number(tally->quality));
    put_integer(value, quality_number(tally->job_quality));
    put_integer(value, tally->has_value + 2 * tally->has_loss);
    put_string(value, tally->reason ? tally->reason : "");
    put_entry(writer, "tally");
}

static void put_tallies(struct writer *writer, const struct tally tallies[NQUANTITIES])
{
    for (int q = 0; q < NQUANTITIES; q++)
        put_tally(writer, quantities[q].name, &tallies[q]);
}

static void put_peaks(struct buffer *out, const struct device_peaks *peaks)
{
    put_real(out, peaks->memory);
    put_real(out, peaks->flops_dp);
    put_real(out, peaks->flops_sp);
    put_real(out, peaks->flops_tensor);
    put_real(out, peaks->bandwidth);
}

static void put_step(struct writer *writer, const struct step *step)
{
    put_entry(writer, "step");
    put_members(writer, step_members, step);
    put_tallies(writer, step->tallies);
    for (size_t i = 0; i < step->nextras; i++)
        put_tally(writer, step->extras[i].name, &step->extras[i].tally);
    for (size_t i = 0; i < step->ndevices; i++) {
        put_string(&writer->value, step->devices[i].kind);
        put_string(&writer->value, step->devices[i].name);
        put_string(&writer->value, step->devices[i].model);
        put_peaks(&writer->value, &step->devices[i].peaks);
        put_entry(writer, "device");
        put_tallies(writer, step->devices[i].tallies);
    }
}

static void put_job(struct writer *writer, const struct job *job, double now)
{
    put_real(&writer->value, now - job->started_at);
    put_entry(writer, "job");
    put_members(writer, job_members, job);
    if (job->closed)
        put_tallies(writer, job->closed);
    series_pack(&job->series, &writer->value);
    put_entry(writer, "series");
    for (const struct step *step = job->steps; step; step = step->sibling)
        put_step(writer, step);
}

void checkpoint_save(const struct node *node, struct buffer *out)
{
    struct writer writer = {out, {0}};
    double read_at = attribute_read_at(node);
    json_t *json = sockets_calibration(node);
    char *calibration = json_dumps(json, JSON_COMPACT);
    uint8_t digest[crypto_hash_sha256_BYTES];

    put_string(out, MAGIC);
    put_integer(&writer.value, protocol_now_ns() - (int64_t)((steady_seconds() - read_at) * 1e9));
    put_entry(&writer, "saved_ns");
    put_string(&writer.value, calibration ? calibration : "");
    put_entry(&writer, "calibration");
    gpu_files_pack(node, &writer.value);
    put_entry(&writer, "gpu_files");
    for (const struct job *job = first_job(node->jobs); job; job = job->next) {
        if (job->steps)
            put_job(&writer, job, read_at);
    }
    digest_of((struct bytes){out->data, out->size}, digest);
    put_bytes(out, digest, sizeof digest);
    free(writer.value.data);
    free(calibration);
    json_decref(json);
}

/* What the entries are describing. */
struct position {
    struct job *job;
    struct step *step;
    struct tally *tallies;
};

static void take_number(const struct member *member, void *place, struct bytes value)
{
    int64_t number = 0;

    take_integer(&value, &number);
    if (member->size == 1)
        *(bool *)place = number;
    else if (member->size == 4)
        *(int32_t *)place = (int32_t)number;
    else
        *(int64_t *)place = number;
}

static void take_member(const struct member *member, void *owner, const char *name,
                        struct bytes value)
{
    const char *text;

    while (member->name && strcmp(member->name, name) != 0)
        member++;
    if (!member->name)
        return;
    void *place = (char *)owner + member->offset;

    if (member->type == MEMBER_NUMBER)
        take_number(member, place, value);
    else if (member->type == MEMBER_REAL)
        take_real(&value, place);
    else if (!(text = take_string(&value)))
        return;
    else if (member->type == MEMBER_CHARS)
        snprintf(place, member->size, "%s", text);
    else if (member->type == MEMBER_INTERNED)
        *(const char **)place = intern(text);
    else if (member->type == MEMBER_CPUS)
        list_parse(text, *(hwloc_bitmap_t *)place);
    else if (!*(char **)place)
        *(char **)place = strdup(text);
}

static void take_tally(const struct position *at, struct bytes value)
{
    const char *name = take_string(&value), *reason;
    int64_t quality, job_quality, flags;
    struct tally tally = {0}, *place = NULL;

    if (!name || !take_real(&value, &tally.value) || !take_real(&value, &tally.weight) ||
        !take_real(&value, &tally.missed) || !take_integer(&value, &quality) ||
        !take_integer(&value, &job_quality) || !take_integer(&value, &flags) ||
        !(reason = take_string(&value)))
        return;
    tally.quality = (uint8_t)quality_with_number((unsigned)quality);
    tally.job_quality = (uint8_t)quality_with_number((unsigned)job_quality);
    tally.has_value = flags & 1;
    tally.has_loss = flags & 2;
    tally.reason = reason[0] ? amount_unavailable(reason).reason : NULL;
    if (quantity_find(name) >= 0)
        place = &at->tallies[quantity_find(name)];
    else if (at->step && at->tallies == at->step->tallies)
        place = step_extra(at->step, intern(name));
    if (place)
        *place = tally;
}

static int begin_device(struct position *at, struct bytes value)
{
    const char *kind = take_string(&value), *name = take_string(&value);
    const char *model = take_string(&value);
    struct step_device *device =
        kind && name && model ? step_device(at->step, intern(kind), intern(name)) : NULL;

    if (!device || !(model = intern(model)))
        return -1;
    device->model = model;
    take_real(&value, &device->peaks.memory);
    take_real(&value, &device->peaks.flops_dp);
    take_real(&value, &device->peaks.flops_sp);
    take_real(&value, &device->peaks.flops_tensor);
    take_real(&value, &device->peaks.bandwidth);
    at->tallies = device->tallies;
    return 0;
}

static int take_job_entry(struct node *node, struct position *at, const char *name,
                          struct bytes value)
{
    if (strcmp(name, "step") == 0) {
        if (!(at->step = step_create(node->jobs, at->job)))
            return -1;
        at->step->origin = at->job->origin;
        at->step->origin.start_ms = at->step->wait_status = 0;
        at->tallies = at->step->tallies;
    } else if (strcmp(name, "device") == 0 && at->step) {
        return begin_device(at, value);
    } else if (strcmp(name, "tally") == 0) {
        take_tally(at, value);
    } else if (strcmp(name, "series") == 0) {
        if (series_unpack(&at->job->series, value) < 0)
            series_release(&at->job->series);
    } else if (at->step) {
        take_member(step_members, at->step, name, value);
    } else {
        take_member(job_members, at->job, name, value);
    }
    return 0;
}

static int read_entries(struct node *node, struct bytes in, int64_t *saved_ns)
{
    struct position at = {0};
    struct bytes value;
    const char *name, *text;

    while ((name = take_string(&in)) && take_sized(&in, &value)) {
        if (strcmp(name, "saved_ns") == 0) {
            take_integer(&value, saved_ns);
        } else if (strcmp(name, "calibration") == 0 && (text = take_string(&value))) {
            json_t *calibration = json_loads(text, 0, NULL);

            sockets_adopt_calibration(node, calibration);
            json_decref(calibration);
        } else if (strcmp(name, "gpu_files") == 0) {
            gpu_files_unpack(node, value);
        } else if (strcmp(name, "job") == 0) {
            if (!(at.job = job_create(node->jobs)) || !job_closed(at.job))
                return -1;
            at = (struct position){at.job, NULL, at.job->closed};
            take_real(&value, &at.job->started_at);
        } else if (at.job && take_job_entry(node, &at, name, value) < 0) {
            return -1;
        }
    }
    return 0;
}

static void resume_jobs(struct node *node, double downtime, double now)
{
    for (struct job *job = first_job(node->jobs); job; job = job->next) {
        job->started_at = now - downtime - job->started_at;
        job->drawn_until = job->started_at + (double)series_length_ms(&job->series) / 1000;
        job->series_revision += REVISION_JUMP;
    }
    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        step->revision += REVISION_JUMP;
        step_resume(node, step, downtime, now);
        timeline_resume(node, step);
        if (step->gpus)
            devices_note_edge(node);
    }
}

int checkpoint_restore(struct node *node, struct bytes checkpoint, struct error *error)
{
    struct bytes in = {checkpoint.data, checkpoint.size - crypto_hash_sha256_BYTES};
    uint8_t digest[crypto_hash_sha256_BYTES];
    int64_t saved_ns = 0;
    double now = steady_seconds();
    int rc;

    if (checkpoint.size < sizeof(digest))
        return fail(error, "it is cut short");
    digest_of(in, digest);
    if (memcmp(digest, in.data + in.size, sizeof(digest)) != 0)
        return fail(error, "it is corrupt");
    attribute_all(node, now);
    if (in.size >= sizeof MAGIC && memcmp(in.data, MAGIC, sizeof MAGIC) == 0)
        rc = read_entries(node, (struct bytes){in.data + sizeof MAGIC, in.size - sizeof MAGIC},
                          &saved_ns);
    else
        rc = checkpoint_read_format_1(node, in, &saved_ns);
    resume_jobs(node,
                fmax(0, (double)(protocol_now_ns() - saved_ns) * 1e-9 - (steady_seconds() - now)),
                now);
    return rc < 0 ? fail(error, "it is of a later release, or memory ran out") : 0;
}
