/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/verify/trials.h"

#include <stdio.h>

#include "cli/hardware/cpulist.h"
#include "cli/terminal.h"

#define SAMPLED_CPUS 4
/* Multiplexed counters need many turns, and a peak needs a clock that has settled. */
#define LONG_TRIAL_FACTOR 5
#define CACHE_MULTIPLE 8
#define MIN_DOMAIN_BYTES ((size_t)256 << 20)
#define UNDISTURBED_SHARE 0.9

struct trial {
    size_t kernel;
    hwloc_const_bitmap_t cpus;
    size_t bytes_each;
    char where[64];
    /* The best rates that its repeats have reached, and whether any had the CPUs to itself. */
    double rates[NPEAKS];
    bool undisturbed;
};

/* By name, since the plan for flops_dp is the group of that name. */
static const struct counters_quantity *planned(const struct counters_plan *plan,
                                               enum quantity quantity)
{
    int index = plan ? counters_plan_find(plan, quantities[quantity].name) : -1;

    return index < 0 ? NULL : counters_plan_quantity(plan, (size_t)index);
}

/* A counter that opens but stands still counts as counted, so that it fails its trials. */
static const struct counters_quantity *counted(const struct counters_plan *plan,
                                               enum quantity quantity)
{
    const struct counters_quantity *found = planned(plan, quantity);

    return found && found->backend ? found : NULL;
}

const char *trials_omission(const struct trials *trials, enum quantity quantity)
{
    const struct counters_plan *plan = trials->own_plans[quantity];
    const struct counters_quantity *found = planned(plan, quantity);

    if (!plan || counted(plan, quantity))
        return NULL;
    return found ? found->reason : "a group of the same name hides it";
}

static int make_plans(struct trials *trials, struct error *error)
{
    const struct machine *machine = trials->machine;

    trials->plan_flags = machine_plan_flags(machine);
    /* As the agent plans it for a job, since that is the packing to be trusted. */
    trials->group_plan =
        machine_plan(machine, trials->group,
                     trials->plan_flags ? trials->plan_flags : COUNTERS_PLAN_SHARING, error);
    if (!trials->group_plan)
        return -1;
    for (enum quantity quantity = 0; quantity < NQUANTITIES; quantity++) {
        if (counted(trials->group_plan, quantity) ||
            !(known_work_tests(quantity, false) || known_work_tests(quantity, true)))
            continue;
        trials->own_plans[quantity] =
            machine_plan(machine, quantities[quantity].name, trials->plan_flags, error);
        if (!trials->own_plans[quantity])
            return -1;
    }
    return 0;
}

static struct counters *open_counters(const struct trials *trials, const struct counters_plan *plan,
                                      const struct trial *trial, struct error *error)
{
    struct counters_error cause;
    struct counters *counters;

    if (!(trials->plan_flags & COUNTERS_PLAN_TASKS))
        return machine_count_cpus(plan, trial->cpus, error);
    /* This process never calls exec, so only the helper that it starts is counted. */
    if (!(counters = counters_open_task(plan, 0, COUNTERS_INHERIT | COUNTERS_ON_EXEC, &cause)))
        fail(error, "%s", cause.text);
    return counters;
}

static void note_rates(struct trial *trial, const struct known_work *work, bool memory)
{
    const double amounts[NPEAKS] = {memory ? 0 : work->flops_dp, work->flops_sp,
                                    work->mem_read_bytes + work->mem_write_bytes};
    double offered = work->seconds * hwloc_bitmap_weight(trial->cpus);

    for (enum peak peak = 0; peak < NPEAKS; peak++)
        if (amounts[peak] / work->seconds > trial->rates[peak])
            trial->rates[peak] = amounts[peak] / work->seconds;
    trial->undisturbed |=
        work->busy_seconds == 0 || work->busy_seconds >= UNDISTURBED_SHARE * offered;
}

/* Whether this plan is the one that tests the quantity under this trial's kernel. */
static bool tests(const struct trials *trials, const struct counters_plan *plan,
                  const struct trial *trial, enum quantity quantity)
{
    return known_work_tests(quantity, trials->kernels[trial->kernel].memory) &&
           counted(plan, quantity) &&
           (plan == trials->group_plan || plan == trials->own_plans[quantity]);
}

static int run_once(struct trials *trials, const struct counters_plan *plan, struct trial *trial,
                    double seconds, struct error *error)
{
    const struct kernel_name *kernel = &trials->kernels[trial->kernel];
    struct counters *counters = open_counters(trials, plan, trial, error);
    struct known_work work;
    struct child helper;

    if (!counters)
        return -1;
    int status = helper_start(&helper, kernel->name, trial->bytes_each, trial->cpus, error);
    if (status == 0) {
        counters_read(counters);
        status = helper_work(&helper, seconds, &work, error);
        counters_read(counters);
    }
    child_stop(&helper);
    if (status == 0) {
        const struct counters_value *values = counters_total(counters)->last_values;

        note_rates(trial, &work, kernel->memory);
        for (enum quantity q = 0; q < NQUANTITIES; q++)
            if (tests(trials, plan, trial, q))
                check_add(&trials->checks[trial->kernel][q], q, &work,
                          &values[counters_plan_find(plan, quantities[q].name)], trial->where);
    }
    counters_close(counters);
    return status;
}

/* A plan that tests nothing is run only for the sake of a peak. */
static int run_plan(struct trials *trials, const struct counters_plan *plan, struct trial *trial,
                    bool for_peak, struct error *error)
{
    bool useful = for_peak;
    bool lengthy = for_peak;

    for (enum quantity quantity = 0; quantity < NQUANTITIES; quantity++) {
        if (tests(trials, plan, trial, quantity)) {
            useful = true;
            lengthy |= counted(plan, quantity)->multiplexed;
        }
    }
    for (unsigned i = 0; useful && i < trials->repeats; i++)
        if (run_once(trials, plan, trial, trials->seconds * (lengthy ? LONG_TRIAL_FACTOR : 1),
                     error) < 0)
            return -1;
    return 0;
}

static int run_trial(struct trials *trials, struct trial *trial, bool for_peak, struct error *error)
{
    int status = run_plan(trials, trials->group_plan, trial, for_peak, error);

    for (enum quantity quantity = 0; status == 0 && quantity < NQUANTITIES; quantity++)
        status = run_plan(trials, trials->own_plans[quantity], trial, false, error);
    return status;
}

/* Single CPUs, spread evenly over the set, and other ones for each kernel. */
static int run_on_single_cpus(struct trials *trials, size_t kernel, hwloc_bitmap_t scratch,
                              struct error *error)
{
    size_t ncpus = (size_t)hwloc_bitmap_weight(trials->cpus);
    size_t stride = trials->each_cpu ? 1 : (ncpus + SAMPLED_CPUS - 1) / SAMPLED_CPUS;
    size_t position = 0;

    for (int cpu = -1; (cpu = hwloc_bitmap_next(trials->cpus, cpu)) >= 0;) {
        struct trial trial = {.kernel = kernel, .cpus = scratch};

        if (position++ % stride != kernel * stride / trials->nkernels)
            continue;
        hwloc_bitmap_only(scratch, (unsigned)cpu);
        snprintf(trial.where, sizeof trial.where, "CPU %d", cpu);
        if (run_trial(trials, &trial, false, error) < 0)
            return -1;
    }
    return 0;
}

static void raise_peaks(struct trials *trials, const double rates[NPEAKS], bool undisturbed)
{
    for (enum peak peak = 0; peak < NPEAKS; peak++)
        if (rates[peak] > trials->peaks[peak])
            trials->peaks[peak] = rates[peak];
    trials->disturbed |= !undisturbed;
}

static int run_flops_kernel(struct trials *trials, size_t kernel, hwloc_bitmap_t scratch,
                            struct error *error)
{
    struct trial trial = {.kernel = kernel, .cpus = scratch, .where = "all cores"};

    if (run_on_single_cpus(trials, kernel, scratch, error) < 0)
        return -1;
    hwloc_bitmap_copy(scratch, trials->cpus);
    cpulist_keep_one_per_core(trials->machine->hardware->topology, scratch);
    if (run_trial(trials, &trial, true, error) < 0)
        return -1;
    raise_peaks(trials, trial.rates, trial.undisturbed);
    return 0;
}

/* Memory for the threads on these CPUs together, so that the caches hold next to none of it. */
static size_t bytes_for(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    size_t cached = cache_bytes(topology, cpus);

    return CACHE_MULTIPLE * cached > MIN_DOMAIN_BYTES ? CACHE_MULTIPLE * cached : MIN_DOMAIN_BYTES;
}

/* A domain at a time, so that one's counters cannot make up for another's. */
static int run_memory_kernel(struct trials *trials, size_t kernel, hwloc_bitmap_t scratch,
                             struct error *error)
{
    const struct counters_hardware *hardware = trials->machine->hardware;
    double rates[NPEAKS] = {0};
    bool undisturbed = true;

    for (size_t domain = 0; domain < hardware->ndomains; domain++) {
        struct trial trial = {.kernel = kernel, .cpus = scratch};

        hwloc_bitmap_and(scratch, trials->cpus, hardware->domains[domain].cpuset);
        cpulist_keep_one_per_core(hardware->topology, scratch);
        if (hwloc_bitmap_iszero(scratch))
            continue;
        trial.bytes_each =
            bytes_for(hardware->topology, scratch) / (size_t)hwloc_bitmap_weight(scratch);
        snprintf(trial.where, sizeof trial.where, "%s %zu", hardware->domain_kind, domain);
        if (run_trial(trials, &trial, true, error) < 0)
            return -1;
        rates[PEAK_BANDWIDTH] += trial.rates[PEAK_BANDWIDTH];
        undisturbed &= trial.undisturbed;
    }
    raise_peaks(trials, rates, undisturbed);
    return 0;
}

int trials_run(struct trials *trials, struct error *error)
{
    int nkernels = helper_list(trials->kernels, error);

    if (nkernels < 0 || make_plans(trials, error) < 0)
        return -1;
    trials->nkernels = (size_t)nkernels;

    hwloc_bitmap_t scratch = hwloc_bitmap_alloc();
    int status = scratch ? 0 : fail(error, "out of memory");
    for (size_t kernel = 0; status == 0 && kernel < trials->nkernels; kernel++) {
        progress_update("kernels", kernel, trials->nkernels);
        status = trials->kernels[kernel].memory ? run_memory_kernel(trials, kernel, scratch, error)
                                                : run_flops_kernel(trials, kernel, scratch, error);
    }
    progress_clear();
    hwloc_bitmap_free(scratch);
    return status;
}

void trials_release(struct trials *trials)
{
    counters_plan_close(trials->group_plan);
    for (enum quantity quantity = 0; quantity < NQUANTITIES; quantity++)
        counters_plan_close(trials->own_plans[quantity]);
}
