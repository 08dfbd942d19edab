/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/records/step_amounts.h"

#include <math.h>
#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/attribute/by_node.h"
#include "agent/attribute/suspension.h"
#include "agent/jobs/step_gpus.h"
#include "common/unmeasured.h"

#define LEAST_DEVICE_BYTES 1e6
#define LEAST_DEVICE_BYTES_PER_SECOND 1e4

#define OFF_REASON "jobmeter was off for the step, which left the core counters free"

/* A step that never owned anything, as a batch step that was always outranked, has counted 0. */
static struct amount result_or_zero(const struct tally *tally)
{
    return tally_is_empty(tally) ? amount_of(0, QUALITY_MEASURED) : tally_result(tally);
}

static struct amount result_unless(const struct amount *lack, const struct tally *tally)
{
    return amount_has_value(lack) ? result_or_zero(tally) : *lack;
}

static struct amount socket_amount(const struct node *node, const struct tally *tallies,
                                   enum quantity quantity)
{
    enum quantity meter = quantity == Q_MEM_OTHERS_BYTES ? Q_MEM_BYTES : quantity;

    /* A meter whose driver has gone is lost, even if the node now seems never to have had it. */
    if (tallies[quantity].has_value && !(plans_default(node->plans)->withheld & BIT(meter)))
        return tally_result(&tallies[quantity]);
    return result_unless(&plans_default(node->plans)->lacks[meter], &tallies[quantity]);
}

static double counted_until(const struct step *step)
{
    return step->stopped_at > 0 ? step->stopped_at : step->started_at + step->elapsed;
}

static struct amount node_amount(const struct node *node, const struct step *step,
                                 enum quantity quantity, const struct tally *tally)
{
    return by_node_result(node, quantity, *tally, step->started_at, counted_until(step));
}

/* A GPU's work is an estimate if late readings shared out more than this part of the time. */
#define LATE_GPU_SHARE 0.3

static struct amount device_amount(const struct node *node, const struct step *step,
                                   enum quantity quantity, const struct tally *tally, int ndevices)
{
    double until = counted_until(step), late = step->late_gpu_seconds;
    double allowed = LATE_GPU_SHARE * __builtin_popcountll(step->gpus);
    struct amount amount =
        devices_result(node, *tally, (size_t)ndevices, step->gpus ? step->gpus_from : until, until);

    amount.does_not_apply = false;
    if (!quantities[quantity].is_held && late > allowed * step->elapsed)
        amount_mark_estimated(&amount, true, late > allowed * (until - step->job->started_at));
    return amount;
}

static struct amount gpu_amount(const struct node *node, const struct step *step,
                                enum quantity quantity)
{
    static struct amount none;

    if (step->gpu_hold == GPU_HOLD_UNKNOWN)
        return amount_unavailable(UNKNOWN_GPUS_REASON);
    if (!none.reason)
        none = amount_not_applicable("the job has no GPU on the node");
    if (!step->job->gpus)
        return none;
    if (quantity == Q_GPU_TIME)
        return result_or_zero(&step->tallies[quantity]);
    return device_amount(node, step, quantity, &step->tallies[quantity],
                         __builtin_popcountll(step->gpus));
}

static struct amount core_amount(const struct step *step, const struct amount *lack,
                                 const struct tally *tally)
{
    return step->policy.off ? amount_unavailable(OFF_REASON) : result_unless(lack, tally);
}

static void mark_end(const struct step *step, struct amount *amount)
{
    if (step->state_is_lost)
        amount_weaken(amount, QUALITY_PARTIAL, "jobmeterd lost its state while the step ran");
    else if (step->died)
        amount_weaken(amount, QUALITY_PARTIAL,
                      "the step's end was not seen: slurmstepd was killed, or jobmeterd was not "
                      "running");
}

/* The most by which a coverage may be off. */
#define COVERAGE_DOUBT 0.05

/* For what is counted only while the agent watches. */
static void mark_losses(const struct step *step, enum scope scope, struct amount *amount)
{
    double ran = fmax(step->elapsed - step->suspended, step->gap);
    double missed = step->gap > 0 ? step->gap / ran : 0;
    /* Work is counted even while a step still seems suspended. With a gap, it then covers more than
     * it seems to. */
    bool is_in_doubt = (scope == SCOPE_CPU || scope == SCOPE_SOCKET) &&
                       missed * step->suspended_doubt > COVERAGE_DOUBT * ran;

    if (!amount_has_value(amount))
        return;
    if (scope != SCOPE_DEVICE && hwloc_bitmap_iszero(step->placement.reach))
        *amount = amount_unavailable("Slurm gave the step cores that the node does not have");
    else if (missed > 1 - NEGLIGIBLE || is_in_doubt)
        *amount = amount_unavailable(step->gap_reason);
    if (step->lost_cpu && scope != SCOPE_DEVICE)
        amount_weaken(amount, QUALITY_PARTIAL, "one of the step's CPUs went offline");
    if (missed > NEGLIGIBLE) {
        amount_weaken(amount, QUALITY_PARTIAL, step->gap_reason);
        amount->coverage *= 1 - missed;
    }
    if (step->end_was_late && !step->died)
        amount_weaken(amount, QUALITY_PARTIAL, "jobmeterd was late for the step's end");
    amount_vet(amount);
    mark_end(step, amount);
}

/* For counts and shares that may hold others' work. */
static void mark_estimate(const struct step *step, enum scope scope, const struct tally *tally,
                          struct amount *amount)
{
    /* The socket's meters are split by counts, which were then not all the step's own. */
    bool is_mixed =
        suspension_took_others_work(step) || (step->was_mixed_up && scope == SCOPE_SOCKET);

    if (is_mixed)
        amount_weaken(amount, QUALITY_ESTIMATED, NULL);
    if (is_mixed || tally->quality == QUALITY_ESTIMATED)
        amount_note_estimate(amount);
}

static struct amount amount_of_quantity(const struct node *node, const struct step *step,
                                        enum quantity quantity)
{
    const struct tally *tally = &step->tallies[quantity];
    enum scope scope = quantities[quantity].scope;
    struct amount amount;

    if (scope == SCOPE_CPU)
        amount = core_amount(step, &step->plan->lacks[quantity], tally);
    else if (scope == SCOPE_SOCKET)
        amount = socket_amount(node, step->tallies, quantity);
    else if (scope == SCOPE_NODE)
        amount = node_amount(node, step, quantity, tally);
    else if (scope == SCOPE_DEVICE)
        amount = gpu_amount(node, step, quantity);
    else
        amount = scope == SCOPE_STEP ? tally_result(tally) : result_or_zero(tally);

    if (scope == SCOPE_STEP)
        mark_end(step, &amount);
    else if (quantity != Q_AGENT_TIME)
        mark_losses(step, scope, &amount);
    if (step->hid_logins && (quantity == Q_CPU_TIME || quantity == Q_SYSTEM_TIME))
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "the job's CPUs did work outside its steps, as in a login over ssh, whose "
                      "CPU time cgroup v1 does not tell without jobacct_gather/cgroup");
    if (scope == SCOPE_CPU || scope == SCOPE_SOCKET)
        mark_estimate(step, scope, tally, &amount);
    if (step->is_profiled && scope == SCOPE_SOCKET && !quantities[quantity].is_held) {
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "the job used the counters itself, so its traffic is an estimate");
        amount_vet(&amount);
    }
    return amount;
}

static const struct tally *tally_of_extra(const struct step *step, const char *name)
{
    static const struct tally empty;

    for (size_t i = 0; i < step->nextras; i++)
        if (step->extras[i].name == name)
            return &step->extras[i].tally;
    return &empty;
}

/* A CPU's counters cannot tell that they are dead from the CPU being idle; the step's CPU time can,
 * if the step is what held the CPUs. */
static void withhold_dead_counts(const struct step *step, struct amounts *amounts)
{
    const struct plan *plan = step->plan;
    struct counters_value values[COUNTERS_MAX_QUANTITIES];
    struct amount *counted[COUNTERS_MAX_QUANTITIES] = {0};
    size_t size = counters_plan_size(plan->counters);

    if (!step->tallies[Q_CORE_TIME].has_value)
        return;
    for (bit_set left = plan->core_quantities; left; left &= left - 1)
        counted[plan->indexes[first_bit(left)]] = &amounts->of[first_bit(left)];
    for (size_t i = 0; i < plan->nextras; i++)
        counted[plan->extras[i].index] = &amounts->extras[i].amount;
    for (size_t i = 0; i < size; i++) {
        if (counted[i] && !amount_is_whole(counted[i]))
            counted[i] = NULL;
        values[i] = counted[i]
                        ? (struct counters_value){counted[i]->value, 1, COUNTERS_MEASURED, NULL}
                        : (struct counters_value){NAN, 0, COUNTERS_UNAVAILABLE, NULL};
    }
    counters_plan_check(plan->counters, values, step->tallies[Q_CPU_TIME].value);
    for (size_t i = 0; i < size; i++) {
        if (counted[i] && isnan(values[i].value))
            *counted[i] = amount_unavailable(values[i].reason);
    }
}

void amounts_of_step(const struct node *node, const struct step *step, struct amounts *amounts)
{
    const struct plan *plan = step->plan;

    if (step->policy.is_unmeasured) {
        amounts_init(amounts, UNMEASURED_REASON);
        if (gpu_amount(node, step, Q_ENERGY_GPU).does_not_apply) {
            amounts->of[Q_ENERGY_GPU] = gpu_amount(node, step, Q_ENERGY_GPU);
            quantities_imply_gpus(amounts->of, GPU_QUANTITIES);
        }
        return;
    }
    for (enum quantity q = 0; q < NQUANTITIES; q++)
        amounts->of[q] = amount_of_quantity(node, step, q);
    for (amounts->nextras = 0; amounts->nextras < plan->nextras; amounts->nextras++) {
        const struct plan_extra *extra = &plan->extras[amounts->nextras];
        const struct tally *tally = tally_of_extra(step, extra->name);
        struct amount amount = core_amount(step, &extra->lack, tally);

        mark_losses(step, SCOPE_CPU, &amount);
        mark_estimate(step, SCOPE_CPU, tally, &amount);
        amounts->extras[amounts->nextras] = (struct extra){extra->name, false, amount};
    }
    withhold_dead_counts(step, amounts);
    derive_energy(amounts->of);
}

static void open_job_total(const struct job *job, struct total *total)
{
    total_init(total, ALL_QUANTITIES);
    if (job->closed)
        memcpy(total->of, job->closed, sizeof total->of);
    if (job->lacks_closed)
        total_add_gap(total, NO_MEMORY_REASON, 1);
}

/* A step weighs as much as the cores that it owned, or would have had the agent been there. */
static void add_to_job_total(struct total *total, const struct step *step, struct amounts amounts)
{
    amounts_for_job(&amounts);
    total_add_quantities(total, amounts.of, step->tallies[Q_CORE_TIME].value + step->gap);
}

void amounts_close_step(struct step *step, const struct amounts *amounts)
{
    struct total total;

    open_job_total(step->job, &total);
    add_to_job_total(&total, step, *amounts);
    if (job_closed(step->job))
        memcpy(step->job->closed, total.of, sizeof total.of);
    else
        step->job->lacks_closed = true;
}

void amounts_of_job(const struct node *node, const struct job *job, struct amounts *amounts)
{
    struct total total;

    open_job_total(job, &total);
    for (const struct step *step = job->steps; step; step = step->sibling) {
        amounts_of_step(node, step, amounts);
        add_to_job_total(&total, step, *amounts);
    }
    total_result(&total, amounts);
}

/* Only the GPUs that jobs hold are followed, so the idle line has none of this. */
static void add_gpu_work(const struct node *node, const struct tally tallies[NQUANTITIES],
                         struct amounts *amounts)
{
    if (amounts->of[Q_ENERGY_GPU].does_not_apply || tallies == node_tallies(node)->idle ||
        tallies == node_tallies(node)->unmeasured) {
        quantities_imply_gpus(amounts->of, GPU_QUANTITIES);
        return;
    }
    for (bit_set left = GPU_QUANTITIES; left; left &= left - 1) {
        enum quantity q = first_bit(left);
        double now = attribute_read_at(node);

        amounts->of[q] = q == Q_GPU_TIME || devices_are_read(node, now - DEVICE_EXACT_SECONDS)
                             ? result_or_zero(&tallies[q])
                             : amount_unavailable("the device's driver does not answer");
    }
}

void amounts_of_node(const struct node *node, const struct tally tallies[NQUANTITIES], double since,
                     struct amounts *amounts)
{
    amounts_init(amounts, "it is counted only for jobs");
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        if (quantities[q].scope == SCOPE_SOCKET && q != Q_MEM_OTHERS_BYTES)
            amounts->of[q] = socket_amount(node, tallies, q);
        else if (q == Q_ENERGY_GPU)
            amounts->of[q] = devices_result(node, tallies[q], devices_count(node), since,
                                            attribute_read_at(node));
        else if (quantities[q].scope == SCOPE_NODE)
            amounts->of[q] = by_node_result(node, q, tallies[q], 0, 0);
        else if (quantities[q].scope == SCOPE_NONE)
            amounts->of[q] = result_or_zero(&tallies[q]);
    }
    add_gpu_work(node, tallies, amounts);
    derive_energy(amounts->of);
}

void amounts_of_unmeasured(const struct node *node, struct amounts *amounts)
{
    const struct tally *tallies = node_tallies(node)->unmeasured;

    amounts_of_node(node, tallies, attribute_read_at(node), amounts);
    if (!amounts->of[Q_ENERGY_GPU].does_not_apply)
        amounts->of[Q_ENERGY_GPU] = result_or_zero(&tallies[Q_ENERGY_GPU]);
    derive_energy(amounts->of);
}

/* A port or a mount that moved next to nothing is not worth its row in the database. */
static bool is_worth_listing(const struct step *step, const struct step_device *own)
{
    double bytes = 0;

    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        if (quantities[q].scope == SCOPE_NODE)
            bytes += own->tallies[q].value;
        else if (!tally_is_empty(&own->tallies[q]))
            return true;
    }
    return bytes >= fmax(LEAST_DEVICE_BYTES, LEAST_DEVICE_BYTES_PER_SECOND * step->elapsed);
}

static json_t *devices_of_step(const struct node *node, const struct step *step)
{
    json_t *list = step->ndevices > 0 && !step->policy.is_unmeasured ? json_array() : NULL;

    for (size_t i = 0; list && i < step->ndevices; i++) {
        const struct step_device *own = &step->devices[i];
        struct device_figures device = {own->kind, own->name, .model = own->model,
                                        .peaks = own->peaks};
        bit_set set = 0;

        if (!is_worth_listing(step, own))
            continue;
        for (enum quantity q = 0; q < NQUANTITIES; q++) {
            if (tally_is_empty(&own->tallies[q]))
                continue;
            set |= BIT(q);
            device.amounts.of[q] = quantities[q].scope == SCOPE_NODE
                                       ? node_amount(node, step, q, &own->tallies[q])
                                       : device_amount(node, step, q, &own->tallies[q], 1);
            mark_losses(step, SCOPE_DEVICE, &device.amounts.of[q]);
        }
        json_array_append_new(list, device_to_json(&device, set));
    }
    return list;
}

static enum record_state record_state_of(const struct step *step)
{
    if (step->phase != PHASE_GONE)
        return RECORD_RUNNING;
    return step->died || step->state_is_lost ? RECORD_DIED : RECORD_ENDED;
}

void fill_record(const struct node *node, const struct step *step, struct record *record)
{
    *record = (struct record){
        .origin = step->origin,
        .step_id = step->id,
        .step_nodes = step->nodes,
        .step_tasks = step->ntasks,
        .wait_status = step->wait_status,
        .revision = step->state_is_lost ? 0 : step->revision,
        .state = record_state_of(step),
        .end_ms = step->end_ms > step->origin.start_ms ? step->end_ms : step->origin.start_ms,
        .elapsed = step->elapsed,
        .steady_ms = llround(1000 * step->started_at),
        .cpus = (uint32_t)hwloc_bitmap_weight(step->placement.allotted),
        .job_cpus = step->placement.job_cpus,
        .job_steps = step->job->recorded_steps,
        .suspended = fmin(step->suspended, step->elapsed),
        .shared_time = step->shared_time,
        .gpus = (uint32_t)__builtin_popcountll(step->gpus),
        .devices = devices_of_step(node, step),
        .definitions = step->plan->definitions,
    };
    snprintf(record->name, sizeof(record->name), "%s", step->name ? step->name : "");
    snprintf(record->group, sizeof(record->group), "%s",
             step->policy.off ? "off" : step->plan->groups);
    amounts_of_step(node, step, &record->amounts);
}
