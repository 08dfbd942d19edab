/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Trying the core's counters on the calling thread. An event that a CPU or a hypervisor does not
 * implement opens without complaint and reads 0, which later would pass for "no FLOP". */
#include <time.h>

#include "libcounters/files/arch.h"
#include "libcounters/plan/plan.h"

#define MAX_SECONDS 0.005

static const struct target this_thread = {.cpu = -1, .flags = TARGET_TASK | TARGET_AT_ONCE};

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void known_work(unsigned operations)
{
    volatile double sum = 0;
    while (operations-- > 0)
        sum = sum + 0.5;
}

/* An event that does not open, or gets no counter, cannot be judged. */
static bool stays_at_zero(const struct event *event)
{
    struct batch batch = {.pmu = event->pmu, .nevents = 1, .events = {event}};
    struct slot slot = {.batch = &batch, .unit = event->pmu->units, .target = this_thread};
    slot_open(&slot);
    bool still = slot.nopen > 0;
    double deadline = thread_seconds() + MAX_SECONDS;
    for (bool late = false; still && !late;) {
        struct sample sample;
        late = thread_seconds() > deadline;
        known_work(late ? 100000 : 1000);
        still = !event->pmu->backend->read(&slot, &sample) && sample.counts[0] == 0 &&
                sample.running >= sample.enabled / 2;
    }
    slot_close(&slot);
    return still;
}

/* The kernel may have fewer counters than the arch file: a hypervisor kept some, or SMT was
 * turned off after boot. It refuses a group that cannot fit, whoever else is counting. */
static void count_counters(const struct event *event)
{
    struct pmu *pmu = event->pmu;
    size_t fixed = event->traits.fixed >= 0;
    struct batch batch = {.pmu = pmu};
    while (batch.nevents < pmu->counters + fixed && batch.nevents < BATCH_SIZE)
        batch.events[batch.nevents++] = event;
    struct slot slot = {.batch = &batch, .unit = pmu->units, .target = this_thread};
    slot_open(&slot);
    size_t nopen = slot.nopen;
    slot_close(&slot);
    if (nopen > fixed && nopen < batch.nevents && slot.failures[nopen] &&
        slot.failures[nopen]->absent)
        pmu->counters = nopen - fixed;
}

/* On Broadwell, counters 4 to 7 stay at 0 if they are to count user mode alone, and the kernel
 * hands them out like any other. Without the right to count the kernel, keep to the first four. */
static void avoid_blind_counters(const struct event *event)
{
    struct pmu *pmu = event->pmu;
    size_t good = (size_t)layers_number(&pmu->context->layers, "pmu", pmu->name, "user_counters");
    if (good == 0 || pmu->counters <= good)
        return;
    struct event both = *event;
    both.traits.mode = MODE_BOTH;
    struct batch batch = {.pmu = pmu, .nevents = 1, .events = {&both}};
    struct slot slot = {.batch = &batch, .unit = pmu->units, .target = this_thread};
    slot_open(&slot);
    pmu->subtracts_kernel = slot.nopen > 0;
    slot_close(&slot);
    if (!pmu->subtracts_kernel) {
        pmu->counters = good;
        pmu->one_batch = true;
    }
}

static void keep_ready(struct counters_plan *plan, const struct event *event)
{
    const struct counters_hardware *hardware = &plan->context.node->hardware;
    if (!plan->keeps_ready || hardware->ndomains == 0)
        return;
    plan->idle_batch = (struct batch){.pmu = event->pmu, .nevents = 1, .events = {event}};
    plan->idle_slot = (struct slot){
        .batch = &plan->idle_batch,
        .unit = event->pmu->units,
        .target = {.cpu = hardware->domains[0].cpus[0], .flags = TARGET_NEVER},
    };
    slot_open(&plan->idle_slot);
}

/* The quantity's events, if the kernel counts them on the core. */
static bool resolve_witness(struct context *context, const char *name, struct sum *sum)
{
    const struct backend *const *backends = context->node->backends;
    const struct entry *formula = arch_definition(&context->node->arch, name);
    const struct refusal *refusal;
    size_t rank = 0;
    while (backends[rank] && !backends[rank]->schedules)
        rank++;
    return formula && backends[rank] && resolve_formula(context, formula, rank, sum, &refusal) &&
           sum->terms[0].event->pmu->core && sum->terms[0].event->pmu->backend->schedules;
}

void plan_probe(struct counters_plan *plan)
{
    static const char *const witnesses[] = {"instructions", "cycles", "flops"};
    struct context *context = &plan->context;
    if (plan->dead || context->node->offline)
        return;
    plan->dead = "";
    for (size_t i = 0; i < COUNT_OF(witnesses); i++) {
        struct sum sum;
        if (!resolve_witness(context, witnesses[i], &sum))
            continue;
        if (i == 0) {
            keep_ready(plan, sum.terms[0].event);
            count_counters(sum.terms[0].event);
            avoid_blind_counters(sum.terms[0].event);
        }
        size_t still = 0;
        while (still < sum.nterms && stays_at_zero(sum.terms[still].event))
            still++;
        if (still == sum.nterms)
            plan->dead = arena_printf(&context->arena, "%s %s", plan->dead, witnesses[i]);
    }
}
