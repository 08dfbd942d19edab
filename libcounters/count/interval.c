/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a set: from its slots' running counts to each event's count for one interval. */
#include <math.h>
#include <string.h>

#include "libcounters/count/set.h"
#include "libcounters/count/turns.h"

#define LEAST_RUNNING_SHARE 0.02
#define LONGEST_DEFERRAL_NS 100000000 /* ten turns of the slowest multiplexing */
#define PHANTOM_COUNTS_PER_S 1e13
#define DEFAULT_WATTS 500
#define NEARLY_FULL (1ULL << 45) /* of 48 bits, less those that drivers take for a sign */

/* What a slot counted in an interval. */
struct progress {
    struct sample delta;
    double coverage; /* the share of the interval that it was there for */
    const char *gap; /* why that is less than 1 */
    bool deferred;   /* its counts will come with the next interval's */
    const char *failures[BATCH_SIZE];
};

/* The readings of an interval as they are gathered, slot by slot. */
struct gathering {
    const struct counters_set *set;
    struct reading readings[MAX_EVENTS];
    struct interval interval;
    const struct slot *pending_slot; /* a hybrid task's batch, while its other kinds of core come */
    struct progress pending;
};

static bool is_starved(const struct sample *delta)
{
    return (double)delta->running < LEAST_RUNNING_SHARE * (double)delta->enabled;
}

static void fail_all(struct progress *progress, const char *reason)
{
    for (size_t i = 0; i < BATCH_SIZE; i++)
        if (!progress->failures[i])
            progress->failures[i] = reason;
}

/* How far one event has counted, or why that cannot be known. */
static const char *subtract(const struct slot *slot, size_t i, const struct sample *now,
                            double seconds, uint64_t *delta)
{
    const struct event *event = slot->batch->events[i];
    uint64_t modulus = slot->unit->modulus ? slot->unit->modulus : event->modulus;
    *delta = now->counts[i] - slot->last.counts[i];
    if (*delta > INT64_MAX) {
        if (-*delta > modulus)
            return "a counter ran backwards or gave an impossible count, and is left out";
        *delta += modulus;
    }
    if (event->scale == 1)
        return (double)*delta > PHANTOM_COUNTS_PER_S * (seconds + 0.01)
                   ? "a counter gave an impossible count, and is left out"
                   : NULL;
    double watts = event->traits.watts ? (double)event->traits.watts : DEFAULT_WATTS;
    if (modulus && watts * seconds > (double)modulus * event->scale)
        return "the meter may have wrapped unseen: it must be read every 30 s";
    return NULL;
}

/* The events of a CPU that goes offline freeze for good, times and all. */
static void check_presence(struct slot *slot, uint64_t least_ns, struct progress *progress)
{
    if (slot->target.flags & (TARGET_TASK | TARGET_CGROUP))
        return;
    if ((double)progress->delta.enabled < 0.98 * (double)least_ns - 2e6) {
        progress->coverage = (double)progress->delta.enabled / (double)least_ns;
        progress->gap = refusal_offline.reason;
        slot_fail(slot, &refusal_offline);
    }
}

/* A power sensor's running time is the time that its readings tell of. The rest is not made up. */
static void check_sampling(const struct slot *slot, struct progress *progress)
{
    struct sample *delta = &progress->delta;

    if (!slot->batch->events[0]->sampled || delta->running >= delta->enabled)
        return;
    progress->coverage = (double)delta->running / (double)delta->enabled;
    progress->gap = "the power sensor was read too seldom";
    delta->running = delta->enabled;
}

/* A counter that saturates would stand still for good, so it is opened afresh before that. */
static void check_wear(struct slot *slot)
{
    for (size_t i = 0; slot->batch->pmu->saturates && i < slot->batch->nevents; i++)
        slot->worn |= slot->last.counts[i] >= NEARLY_FULL;
}

static void note_motion(struct slot *slot, const struct sample *delta)
{
    slot->still_ns += delta->running;
    for (size_t i = 0; i < slot->batch->nevents; i++) {
        if (delta->counts[i] > 0) {
            slot->moved = true;
            slot->still_ns = 0;
        }
    }
}

/* least_ns has certainly passed since the slot was last read. */
static void advance(struct slot *slot, uint64_t least_ns, struct progress *progress)
{
    struct sample now = slot->last;
    *progress = (struct progress){.coverage = 1};
    const struct refusal *refusal =
        slot->nopen ? slot->batch->pmu->backend->read(slot, &now) : NULL;
    if (refusal) {
        slot_close(slot);
        slot_fail(slot, refusal);
    }
    for (size_t i = 0; i < slot->batch->nevents; i++)
        progress->failures[i] = slot->failures[i] ? slot->failures[i]->reason : NULL;
    if (slot->nopen == 0)
        return;
    for (size_t i = 0; i < slot->batch->nevents; i++)
        if (slot_is_off_duty(slot, i))
            progress->failures[i] = "it shares a counter, and it was another event's turn";

    struct sample *delta = &progress->delta;
    delta->enabled = now.enabled > slot->last.enabled ? now.enabled - slot->last.enabled : 0;
    delta->running = now.running > slot->last.running ? now.running - slot->last.running : 0;
    if (now.enabled == 0 && (slot->target.flags & TARGET_TASK))
        fail_all(progress, reason_too_soon);
    /* A multiplexed batch may have had no turn in a short interval. */
    progress->deferred = is_starved(delta) && slot->last.running > 0 && !slot->unit->cpus &&
                         delta->enabled < LONGEST_DEFERRAL_NS && least_ns < LONGEST_DEFERRAL_NS;
    if (progress->deferred)
        return;
    for (size_t i = 0; i < slot->batch->nevents; i++)
        if (!progress->failures[i])
            progress->failures[i] =
                subtract(slot, i, &now, 1e-9 * (double)delta->enabled, &delta->counts[i]);
    slot->last = now;
    check_sampling(slot, progress);
    check_wear(slot);
    note_motion(slot, delta);
    check_presence(slot, least_ns, progress);
    turns_advance(slot, delta);
}

static void add_count(struct reading *reading, const struct event *event, uint64_t count,
                      const struct progress *progress)
{
    const struct sample *delta = &progress->delta;
    double value = (double)count * event->scale;
    /* The kernel updates the two times apart, which can leave them a little unequal. */
    bool multiplexed = (double)delta->running < 0.9999 * (double)delta->enabled;
    if (multiplexed && !progress->deferred)
        value *= (double)delta->enabled / (double)delta->running;
    reading->count += value;
    reading->covered += progress->coverage;
    reading->scaled |= multiplexed || event->sampled;
    if (progress->coverage < 1)
        reading->reason = progress->gap;
}

static void add_progress(struct gathering *gathering, const struct slot *slot,
                         struct progress *progress)
{
    if (is_starved(&progress->delta) && !progress->deferred)
        fail_all(progress,
                 progress->delta.enabled < LONGEST_DEFERRAL_NS
                     ? "the events never got a counter: the time was too short for their turn"
                     : "the events never got a counter: another program holds them");
    for (size_t i = 0; i < slot->batch->nevents; i++) {
        const struct event *event = slot->batch->events[i];
        if (event->index == SIZE_MAX)
            continue;
        struct reading *reading = &gathering->readings[event->index];
        if (progress->failures[i] && !reading->reason)
            reading->reason = progress->failures[i];
        /* A place without a memory controller is no gap in the count. */
        if (slot->failures[i] && slot->failures[i]->absent && event->pmu->scope == SCOPE_DOMAIN)
            continue;
        reading->units++;
        if (progress->failures[i])
            reading->reason = progress->failures[i];
        else
            add_count(reading, event, progress->delta.counts[i], progress);
    }
}

/* On a hybrid CPU each kind of core runs for its own part of a task's time. */
static void merge(struct progress *into, const struct progress *other)
{
    if (other->delta.enabled > into->delta.enabled)
        into->delta.enabled = other->delta.enabled;
    into->delta.running += other->delta.running;
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        into->delta.counts[i] += other->delta.counts[i];
        if (!into->failures[i])
            into->failures[i] = other->failures[i];
    }
}

static void gather_start(struct gathering *gathering, const struct counters_set *set)
{
    gathering->set = set;
    gathering->pending_slot = NULL;
    memset(gathering->readings, 0, set->plan->nevents * sizeof(gathering->readings[0]));
    gathering->interval = (struct interval){
        .shared = set->domain >= 0,
        .readings = gathering->readings,
        .cpu_time = value_unavailable("CPU time is counted for a task or a cgroup"),
    };
}

static void gather(struct gathering *gathering, const struct slot *slot,
                   const struct progress *progress)
{
    struct interval *interval = &gathering->interval;
    double seconds = 1e-9 * (double)progress->delta.enabled;
    interval->seconds = fmax(interval->seconds, seconds);
    if (slot == gathering->set->clock && slot->nopen == 0)
        interval->cpu_time = value_unavailable(progress->failures[0]);
    else if (slot == gathering->set->clock)
        interval->cpu_time =
            (struct counters_value){.value = progress->deferred ? 0 : seconds, .coverage = 1};

    const struct slot *pending = gathering->pending_slot;
    if (pending && pending->batch == slot->batch && slot->unit->cpus) {
        merge(&gathering->pending, progress);
        return;
    }
    if (pending)
        add_progress(gathering, pending, &gathering->pending);
    gathering->pending_slot = slot;
    gathering->pending = *progress;
}

static void gather_finish(struct gathering *gathering, struct history *history,
                          struct counters_value *values)
{
    if (gathering->pending_slot)
        add_progress(gathering, gathering->pending_slot, &gathering->pending);
    values_of_interval(gathering->set->plan, &gathering->interval, history, values);
}

/* The kernel reads one group at an instant. All else is read in turn, and the reader may be
 * preempted in between. */
static double skew_of(const struct counters_set *set, uint64_t took_ns)
{
    if (set->nslots == 1 && set->slots[0].batch->pmu->backend->schedules)
        return 0;
    return 1e-9 * fmax((double)took_ns, (double)set->read_took_ns);
}

double counters_set_read(struct counters_set *set, struct counters_value *values)
{
    struct gathering gathering;
    gather_start(&gathering, set);
    uint64_t last_ns = set->read_at_ns;
    uint64_t began_ns = monotonic_ns();
    for (struct slot *slot = set->slots; slot < set->slots + set->nslots; slot++) {
        struct progress progress;
        advance(slot, began_ns - last_ns, &progress);
        gather(&gathering, slot, &progress);
    }
    gathering.interval.skew_s = skew_of(set, monotonic_ns() - began_ns);
    gather_finish(&gathering, set->history, values);
    set_repair(set);
    set->read_at_ns = monotonic_ns();
    set->read_took_ns = set->read_at_ns - began_ns;
    return 1e-9 * (double)(set->read_at_ns - last_ns);
}

void counters_set_poll(struct counters_set *set)
{
    for (struct slot *slot = set->slots; slot < set->slots + set->nslots; slot++)
        if (slot->nopen > 0 && slot->batch->events[0]->sampled)
            slot->batch->pmu->backend->read(slot, &(struct sample){0});
}

void set_evaluate(const struct counters_set *set, const struct sample *deltas,
                  struct counters_value *values)
{
    struct gathering gathering;
    gather_start(&gathering, set);
    for (size_t i = 0; i < set->nslots; i++) {
        const struct slot *slot = &set->slots[i];
        struct progress progress = {.delta = deltas[i], .coverage = 1};
        for (size_t j = 0; j < slot->batch->nevents; j++)
            progress.failures[j] = slot->failures[j] ? slot->failures[j]->reason : NULL;
        gather(&gathering, slot, &progress);
    }
    gather_finish(&gathering, NULL, values);
}
