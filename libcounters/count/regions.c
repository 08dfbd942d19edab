/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Named regions. A thread keeps raw sums of its own, so that begin and end cost little more than
 * their reads; they become values only when someone asks, or the thread ends. */
#include "libcounters/count/regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libcounters/count/measurement.h"

struct counters_regions *regions_create(const struct counters_plan *plan)
{
    struct counters_regions *regions = calloc(1, sizeof(*regions));
    if (regions) {
        regions->plan = plan;
        regions->pid = getpid();
        pthread_mutex_init(&regions->lock, NULL);
    }
    return regions;
}

struct region *regions_find(struct counters_regions *regions, const char *name)
{
    for (size_t i = 0; i < regions->nregions; i++)
        if (strcmp(regions->regions[i]->info.name, name) == 0)
            return regions->regions[i];
    if (!*name || strlen(name) > MAX_REGION_NAME || regions->nregions == MAX_REGIONS)
        return NULL;
    struct arena *arena = &regions->arena;
    size_t count = regions->plan->nquantities;
    struct region *region = arena_alloc(arena, sizeof(*region));
    if (!region || !(region->sums = arena_alloc(arena, count * sizeof(*region->sums))) ||
        !(region->values = arena_alloc(arena, count * sizeof(*region->values))))
        return NULL;
    region->info.name = arena_printf(arena, "%s", name);
    region->info.values = region->values;
    region->first_ns = UINT64_MAX;
    return regions->regions[regions->nregions++] = region;
}

/* Move what a thread has counted in a region into the region's sums. Needs the lock. */
static void fold(const struct thread *thread, struct visit *visit)
{
    const struct counters_plan *plan = thread->regions->plan;
    struct region *region = visit->region;
    if (visit->calls == 0)
        return;
    struct counters_value values[COUNTERS_MAX_QUANTITIES];
    set_evaluate(thread->set, visit->samples, values);
    memset(visit->samples, 0, thread->set->nslots * sizeof(struct sample));
    for (size_t i = 0; i < plan->nquantities; i++)
        if (!plan->quantities[i].info.shared || !thread->regions->meters)
            value_sum_add(&region->sums[i], &values[i], (double)visit->calls);
    region->info.calls += visit->calls;
    region->info.threads += !visit->counted;
    region->info.seconds = fmax(region->info.seconds, 1e-9 * (double)visit->spent_ns);
    if (visit->first_ns < region->first_ns)
        region->first_ns = visit->first_ns;
    visit->calls = 0;
    visit->counted = true;
}

/* Book the domains' counts so far to every region that some thread is in. Needs the lock. */
static void read_meters(struct counters_regions *regions)
{
    counters_read(regions->meters);
    double seconds = counters_total(regions->meters)->last_seconds;
    for (size_t r = 0; r < regions->nregions; r++) {
        struct region *region = regions->regions[r];
        for (size_t i = 0; region->inside && i < regions->plan->nquantities; i++) {
            if (!regions->plan->quantities[i].info.shared)
                continue;
            struct counters_value value = measurement_last(regions->meters, region->domains, i);
            value_sum_add(&region->sums[i], &value, seconds);
        }
    }
}

/* These two sum the time for which a region is occupied, and never wait for another thread. */
static uint64_t step_in(struct region *region)
{
    bool first = region->inside++ == 0;
    uint64_t now_ns = monotonic_ns();
    if (first) {
        region->occupied_ns -= now_ns;
        atomic_store_explicit(&region->settled_ns, now_ns, memory_order_relaxed);
    }
    return now_ns;
}

static uint64_t step_out(struct region *region)
{
    uint64_t now_ns = monotonic_ns();
    atomic_store_explicit(&region->settled_ns, now_ns, memory_order_relaxed);
    if (--region->inside == 0)
        region->occupied_ns += now_ns;
    return now_ns;
}

/* Meters run for a region from when its first thread enters until its last leaves. A domain joins
 * them when a thread enters that may run there. */
static uint64_t enter_metered(struct counters_regions *regions, struct region *region)
{
    uint64_t domains = measurement_domains_of(regions->plan, 0);
    pthread_mutex_lock(&regions->lock);
    if (region->inside == 0 || (domains & ~region->domains))
        read_meters(regions);
    measurement_add_domains(regions->meters, domains);
    region->domains |= domains;
    uint64_t now_ns = step_in(region);
    pthread_mutex_unlock(&regions->lock);
    return now_ns;
}

static uint64_t leave_metered(struct counters_regions *regions, struct region *region)
{
    pthread_mutex_lock(&regions->lock);
    if (region->inside == 1)
        read_meters(regions);
    uint64_t now_ns = step_out(region);
    pthread_mutex_unlock(&regions->lock);
    return now_ns;
}

static void retire(void *context)
{
    struct thread *thread = context;
    struct counters_regions *regions = thread->regions;
    pthread_mutex_lock(&regions->lock);
    for (size_t i = 0; i < NBUCKETS; i++) {
        for (struct visit *visit; (visit = thread->buckets[i]);) {
            fold(thread, visit);
            if (visit->inside)
                visit->region->lacks_end = true;
            if (visit->inside && --visit->region->inside == 0)
                visit->region->occupied_ns += visit->region->settled_ns;
            thread->buckets[i] = visit->next;
            free(visit);
        }
    }
    struct thread **link = &regions->threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    pthread_mutex_unlock(&regions->lock);
    counters_set_close(thread->set);
    free(thread);
}

static struct thread *enlist(struct counters_regions *regions)
{
    struct thread *thread = calloc(1, sizeof(*thread));
    if (!thread)
        return NULL;
    thread->regions = regions;
    thread->set = counters_set_open_task(regions->plan, 0, 0);
    if (!thread->set || pthread_setspecific(regions->key, thread) != 0) {
        counters_set_close(thread->set);
        free(thread);
        return NULL;
    }
    pthread_mutex_lock(&regions->lock);
    thread->next = regions->threads;
    regions->threads = thread;
    pthread_mutex_unlock(&regions->lock);
    return thread;
}

static struct visit *add_visit(struct thread *thread, struct visit **bucket, const char *name)
{
    struct visit *visit =
        calloc(1, sizeof(*visit) + 2 * thread->set->nslots * sizeof(struct sample));
    if (!visit)
        return NULL;
    pthread_mutex_lock(&thread->regions->lock);
    if ((visit->region = regions_find(thread->regions, name))) {
        visit->next = *bucket;
        *bucket = visit;
    } else {
        free(visit);
        visit = NULL;
    }
    pthread_mutex_unlock(&thread->regions->lock);
    return visit;
}

static struct visit *find_visit(struct thread *thread, const char *name, bool create)
{
    if (thread->latest && strcmp(thread->latest->region->info.name, name) == 0)
        return thread->latest;
    size_t hash = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 31 + (unsigned char)*c;
    struct visit **bucket = &thread->buckets[hash % NBUCKETS];
    struct visit *visit = *bucket;
    while (visit && strcmp(visit->region->info.name, name) != 0)
        visit = visit->next;
    return thread->latest = visit || !create ? visit : add_visit(thread, bucket, name);
}

static bool sample_slot(struct slot *slot, struct sample *sample)
{
    if (slot->nopen == 0)
        return false;
    const struct refusal *refusal = slot->batch->pmu->backend->read(slot, sample);
    if (refusal) {
        slot_close(slot);
        slot_fail(slot, refusal);
    }
    return !refusal;
}

int counters_region_begin(struct counters_regions *regions, const char *name)
{
    if (!regions)
        return 0;
    if (!name || !regions->own_node)
        return -1;
    struct thread *thread = pthread_getspecific(regions->key);
    if (!thread && !(thread = enlist(regions)))
        return -1;
    struct visit *visit = find_visit(thread, name, true);
    if (visit && visit->inside)
        visit->region->lacks_end = true;
    if (!visit || visit->inside)
        return -1;
    struct counters_set *set = thread->set;
    visit->inside = true;
    visit->began_ns =
        regions->meters ? enter_metered(regions, visit->region) : step_in(visit->region);
    if (visit->calls == 0)
        visit->first_ns = visit->began_ns;
    for (size_t i = 0; i < set->nslots; i++)
        sample_slot(&set->slots[i], &visit->samples[set->nslots + i]);
    return 0;
}

int counters_region_end(struct counters_regions *regions, const char *name)
{
    if (!regions)
        return 0;
    struct thread *thread = name && regions->own_node ? pthread_getspecific(regions->key) : NULL;
    struct visit *visit = thread ? find_visit(thread, name, false) : NULL;
    if (!visit || !visit->inside)
        return -1;
    struct counters_set *set = thread->set;
    for (size_t i = 0; i < set->nslots; i++) {
        struct sample now;
        struct sample *sum = &visit->samples[i];
        const struct sample *began = &visit->samples[set->nslots + i];
        if (!sample_slot(&set->slots[i], &now))
            continue;
        sum->enabled += now.enabled - began->enabled;
        sum->running += now.running - began->running;
        for (size_t j = 0; j < set->slots[i].batch->nevents; j++)
            sum->counts[j] += now.counts[j] - began->counts[j];
    }
    uint64_t ended_ns =
        regions->meters ? leave_metered(regions, visit->region) : step_out(visit->region);
    visit->spent_ns += ended_ns - visit->began_ns;
    visit->calls++;
    visit->inside = false;
    return 0;
}

/* A socket's meters take dozens of reads, so the default group goes without them. */
struct counters_regions *counters_regions_open(const char *names, struct counters_error *error)
{
    names = names ? names : secure_getenv("COUNTERS_GROUP");
    names = names && *names ? names : "default";
    struct counters_options options = {.tasks_only = strcasecmp(names, "default") == 0};
    struct counters_node *node = counters_node_open(&options, error);
    struct counters_plan *plan =
        node ? counters_plan_open(node, names, COUNTERS_PLAN_TASKS, error) : NULL;
    struct counters_regions *regions = plan ? regions_create(plan) : NULL;
    if (!regions || pthread_key_create(&regions->key, retire) != 0) {
        if (plan)
            failure(error, "no memory or thread key is left for the regions");
        counters_regions_close(regions);
        counters_plan_close(plan);
        counters_node_close(node);
        return NULL;
    }
    regions->own_node = node;
    regions->own_plan = plan;
    regions->meters = plan_counts_domains(plan) ? measurement_open_domains(plan) : NULL;
    return regions;
}

const struct counters_region *counters_regions_get(struct counters_regions *regions, size_t index)
{
    /* After a fork, the descriptors still count the parent. */
    if (!regions || index >= regions->nregions || regions->pid != getpid())
        return NULL;
    struct region *region = regions->regions[index];
    pthread_mutex_lock(&regions->lock);
    for (struct thread *thread = regions->threads; thread; thread = thread->next) {
        struct visit *visit = find_visit(thread, region->info.name, false);
        if (visit)
            fold(thread, visit);
    }
    /* The longest thread's time stays as a floor, for one that was preempted as it stepped. */
    uint64_t occupied_ns = region->occupied_ns + (region->inside ? region->settled_ns : 0);
    region->info.seconds = fmax(region->info.seconds, 1e-9 * (double)occupied_ns);
    for (size_t i = 0; i < regions->plan->nquantities; i++) {
        region->values[i] = region->info.calls ? value_sum_result(&region->sums[i])
                                               : value_unavailable("the region never ended");
        if (region->lacks_end)
            value_weaken(&region->values[i], COUNTERS_PARTIAL, 1,
                         "the region began more often than it ended");
    }
    pthread_mutex_unlock(&regions->lock);
    return &region->info;
}

const struct counters_plan *counters_regions_plan(const struct counters_regions *regions)
{
    return regions->plan;
}

void counters_regions_close(struct counters_regions *regions)
{
    if (!regions)
        return;
    if (regions->own_node) {
        const char *path = secure_getenv("COUNTERS_REPORT");
        for (size_t i = 0; i < regions->nregions; i++)
            if (regions->regions[i]->inside)
                regions->regions[i]->lacks_end = true;
        if (path)
            regions_report(regions, path);
        pthread_key_delete(regions->key);
    }
    /* In a child of fork, a thread that no longer exists may hold the lock. */
    if (regions->pid != getpid())
        pthread_mutex_init(&regions->lock, NULL);
    for (struct thread *thread = regions->threads, *next; thread; thread = next) {
        next = thread->next;
        retire(thread);
    }
    counters_close(regions->meters);
    counters_plan_close(regions->own_plan);
    counters_node_close(regions->own_node);
    arena_free(&regions->arena);
    pthread_mutex_destroy(&regions->lock);
    free(regions);
}
