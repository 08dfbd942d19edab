/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An interval of a socket ends whenever all its owned CPUs have been read together. Each step that
 * did anything there gets a claim, the ledger turns the claims into shares of each meter, and what
 * is left goes to the node's idle line. Steps and idle line always add up to the meter. */
#include "agent/attribute/by_socket.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/cpu_owners.h"
#include "agent/attribute/ledger/calibration.h"
#include "agent/attribute/unowned_load.h"
#include "common/clock.h"

#define OVERWRITTEN_REASON                                                                         \
    "a program on the socket wrote to MSRs (LIKWID or the like), and may have reprogrammed the "   \
    "memory counters"

static const enum quantity meter_quantities[NMETERS] = {
    [METER_MEM_READ] = Q_MEM_READ_BYTES, [METER_MEM_WRITE] = Q_MEM_WRITE_BYTES,
    [METER_MEM] = Q_MEM_BYTES,           [METER_PACKAGE] = Q_ENERGY_PACKAGE,
    [METER_DRAM] = Q_ENERGY_DRAM,
};

struct socket {
    const struct counters_domain *domain;
    void *meters; /* of socket_source */
    struct ledger ledger;
    double split_at;
    double untaken_joules;        /* of its package, for sockets_take_joules() */
    double read_from, read_until; /* its meters were last read between these times */
    struct meter_watch watches[NMETERS];
    struct unproven idle_shares[NMETERS];
    bool is_overwritten; /* another program has written MSRs there since the meters were opened */
};

struct sockets {
    size_t count;
    struct socket *all;
    struct ledger **ledgers; /* of each */
};

struct sockets *sockets_create(const struct counters_hardware *hardware)
{
    struct sockets *sockets = calloc(1, sizeof *sockets);

    if (!sockets || !(sockets->all = calloc(hardware->ndomains, sizeof *sockets->all)) ||
        !(sockets->ledgers = calloc(hardware->ndomains, sizeof(struct ledger *)))) {
        sockets_destroy(sockets);
        return NULL;
    }
    for (; sockets->count < hardware->ndomains; sockets->count++) {
        sockets->all[sockets->count].domain = &hardware->domains[sockets->count];
        sockets->ledgers[sockets->count] = &sockets->all[sockets->count].ledger;
    }
    return sockets;
}

void sockets_destroy(struct sockets *sockets)
{
    if (!sockets)
        return;
    for (size_t s = 0; s < sockets->count; s++)
        socket_source.close(sockets->all[s].meters);
    free(sockets->all);
    free(sockets->ledgers);
    free(sockets);
}

void sockets_inherit(struct sockets *sockets, const struct sockets *old)
{
    for (size_t s = 0; old && old->count == sockets->count && s < sockets->count; s++) {
        if (sockets->all[s].domain->ncores == old->all[s].domain->ncores)
            sockets->all[s].ledger = old->all[s].ledger;
    }
}

/* The kernel programs a counter only when its event starts, so this also mends overwritten ones. */
static void open_meters(struct node *node, size_t index)
{
    struct socket *socket = &node->sockets->all[index];
    struct amount lack;

    socket_source.close(socket->meters);
    socket->meters = socket_source.open(
        &(struct target){.plan = plans_default(node->plans), .socket = index}, &lack);
    socket->is_overwritten = false;
    for (size_t i = 0; i < socket->domain->ncpus; i++) {
        if (cpus_is_vacated(node, socket->domain->cpus[i]))
            sockets_vacate(node, index, socket->domain->cpus[i], true);
    }
}

void sockets_start(struct node *node, double now)
{
    for (size_t s = 0; s < node->sockets->count; s++) {
        node->sockets->all[s].split_at = now;
        node->sockets->all[s].ledger.pinned_watts = node->config->agent_static_power;
        node->sockets->all[s].read_from = steady_seconds();
        if (node->counting)
            open_meters(node, s);
        node->sockets->all[s].read_until = steady_seconds();
    }
}

void sockets_vacate(struct node *node, size_t socket, int cpu, bool vacate)
{
    if (node->sockets->all[socket].meters)
        socket_source_vacate(node->sockets->all[socket].meters, cpu, vacate);
}

void sockets_note_msr_write(struct node *node, size_t socket)
{
    node->sockets->all[socket].is_overwritten = true;
}

bool sockets_are_in_doubt(const struct node *node)
{
    bool any = false;

    for (size_t s = 0; s < node->sockets->count; s++)
        for (enum meter meter = 0; meter < NMETERS; meter++)
            any |= node->sockets->all[s].watches[meter].is_still;
    return any;
}

double sockets_poll_interval(const struct node *node)
{
    return counters_plan_poll_interval(plans_default(node->plans)->counters);
}

void sockets_poll(struct node *node)
{
    for (size_t s = 0; s < node->sockets->count; s++) {
        if (node->sockets->all[s].meters)
            socket_source_poll(node->sockets->all[s].meters);
    }
}

json_t *sockets_calibration(const struct node *node)
{
    return calibration_to_json(node->sockets->ledgers, node->sockets->count,
                               node->hardware->identity, node->hardware->ncores);
}

void sockets_adopt_calibration(struct node *node, const json_t *json)
{
    calibration_adopt(node->sockets->ledgers, node->sockets->count, node->hardware->identity,
                      node->hardware->ncores, json);
}

void sockets_forget_calibration(struct node *node)
{
    for (size_t s = 0; s < node->sockets->count; s++)
        node->sockets->all[s].ledger =
            (struct ledger){.pinned_watts = node->config->agent_static_power};
}

/* One interval of one socket, on its way through the ledger. */
struct socket_split {
    struct socket *socket;
    size_t index;
    struct interval interval;
    struct amount meters[NMETERS];
    struct claim *claims; /* a job's are side by side */
    struct claimant {
        struct step *step;
        bool is_guess, is_job_guess;
        double weight; /* of the interval in the step's coverage */
    } * claimants;     /* of each claim */
    size_t count;
};

/* A socket may write nothing for a while, so reads and writes go by their sum. */
static enum meter watched_for(enum meter meter)
{
    return meter < FIRST_ENERGY_METER ? METER_MEM : meter;
}

/* What is taken from the steps goes to the idle line, so that all still add up to the meter. */
static void take_back_shares(struct node *node, const struct socket_split *split, enum meter meter)
{
    const struct meter_watch *watch = &split->socket->watches[watched_for(meter)];
    enum quantity quantity = meter_quantities[meter];
    struct tally *idle = &node_tallies(node)->idle[quantity];
    double value = unproven_take_back(&split->socket->idle_shares[meter], watch, idle);

    for (struct step *step = first_step(node->jobs); step; step = step->next) {
        struct step_socket *own = &step->sockets[split->index];

        value += unproven_take_back(&own->shares[meter], watch, &step->tallies[quantity]);
        if (meter == METER_MEM)
            unproven_take_back(&own->others_bytes, watch, &step->tallies[Q_MEM_OTHERS_BYTES]);
    }
    idle->value += value;
}

static void withhold_stopped_meters(struct node *node, struct socket_split *split)
{
    struct meter_watch *watches = split->socket->watches;
    bool is_new[NMETERS] = {0};

    for (enum meter meter = METER_MEM; meter < NMETERS; meter++)
        is_new[meter] = meter_watch_follow(&watches[meter], &split->meters[meter]);
    for (enum meter meter = 0; meter < NMETERS; meter++) {
        if (is_new[watched_for(meter)])
            take_back_shares(node, split, meter);
        if (watches[watched_for(meter)].has_stopped && amount_has_value(&split->meters[meter]))
            split->meters[meter] = stopped_meter_amount();
    }
}

static void read_meters(struct node *node, const struct socket *socket, struct socket_split *split)
{
    struct sink sink;
    const struct reading *reading =
        socket->meters ? source_read(&socket_source, socket->meters, &sink) : NULL;

    for (enum meter meter = 0; meter < NMETERS; meter++) {
        enum quantity quantity = meter_quantities[meter];
        struct amount *amount = &split->meters[meter];

        if (socket->is_overwritten && meter < FIRST_ENERGY_METER)
            *amount = amount_unavailable(OVERWRITTEN_REASON);
        else if (!reading)
            *amount = amount_unavailable(NO_MEMORY_REASON);
        else if (reading->set & BIT(quantity))
            *amount = reading->amounts.of[quantity];
        else /* lost, in case a driver brings the meter later */
            *amount = amount_unavailable(plans_default(node->plans)->lacks[quantity].reason);
    }
    withhold_stopped_meters(node, split);
    for (enum meter meter = 0; meter < NMETERS; meter++) {
        const struct amount *amount = &split->meters[meter];

        split->interval.meters[meter] = amount_has_value(amount) ? amount->value : NAN;
        split->interval.partial[meter] = amount->quality == QUALITY_PARTIAL;
        split->interval.sampled[meter] = amount->quality == QUALITY_SCALED;
    }
}

/* Takes what each step did on the socket, which leaves that empty. */
static void gather_claims(const struct node *node, size_t socket, struct socket_split *split)
{
    for (const struct job *job = first_job(node->jobs); job; job = job->next) {
        for (struct step *step = job->steps; step; step = step->sibling) {
            struct socket_activity *done = &step->sockets[socket].done;
            struct claim *claim = &split->claims[split->count];

            if (!done->any)
                continue;
            claim->job = job->origin.job_id;
            claim->cores = done->core_seconds / split->interval.seconds;
            memcpy(claim->activity, done->activity, sizeof(claim->activity));
            split->claimants[split->count++] =
                (struct claimant){step, done->is_guess, done->is_job_guess, done->held_seconds};
            *done = (struct socket_activity){0};
        }
    }
}

static void add_share(const struct socket_split *split, enum meter meter,
                      const struct amount *share, double weight, struct tally *tally,
                      struct unproven *unproven)
{
    tally_add_interval(tally, share, weight, false);
    unproven_add(unproven, &split->socket->watches[watched_for(meter)], share, weight);
}

/* What was not the job's on this socket, spread over its steps so that their sum is the job's. */
static void add_others_traffic(const struct socket_split *split, size_t first, size_t end)
{
    double others = split->interval.meters[METER_MEM];
    double cores = 0;

    for (size_t i = first; i < end; i++) {
        others -= split->claims[i].shares[METER_MEM];
        cores += split->claims[i].cores;
    }
    for (size_t i = first; i < end; i++) {
        const struct claim *claim = &split->claims[i];
        struct step *step = split->claimants[i].step;
        bool whole = claim->job_whole[METER_MEM];

        if (claim->cores == 0)
            continue;
        struct amount share =
            amount_share(&split->meters[METER_MEM], others * claim->cores / cores, whole, whole);
        amount_mark_estimated(&share, false, claim->job_guessed[METER_MEM]);
        add_share(split, METER_MEM, &share, split->claimants[i].weight,
                  &step->tallies[Q_MEM_OTHERS_BYTES], &step->sockets[split->index].others_bytes);
    }
}

static void add_to_steps(const struct socket_split *split)
{
    for (size_t i = 0, first = 0; i < split->count; i++) {
        const struct claim *claim = &split->claims[i];
        const struct claimant *by = &split->claimants[i];

        for (enum meter meter = 0; meter < NMETERS; meter++) {
            struct amount share = amount_share(&split->meters[meter], claim->shares[meter],
                                               claim->whole[meter], claim->job_whole[meter]);

            amount_mark_estimated(&share, claim->guessed[meter] || by->is_guess,
                                  claim->job_guessed[meter] || by->is_job_guess);
            add_share(split, meter, &share, by->weight, &by->step->tallies[meter_quantities[meter]],
                      &by->step->sockets[split->index].shares[meter]);
        }
        if (i + 1 == split->count || claim[1].job != claim->job) {
            add_others_traffic(split, first, i + 1);
            first = i + 1;
        }
    }
}

static void add_to_idle(struct node *node, const struct socket_split *split,
                        const double idle[NMETERS])
{
    struct tally *tallies = node_tallies(node)->idle;
    double seconds = split->interval.seconds, free_cores = split->interval.cores;

    for (size_t i = 0; i < split->count; i++)
        free_cores -= split->claims[i].cores;
    struct amount core_time = amount_of(fmax(0, free_cores) * seconds, QUALITY_MEASURED);

    tally_add_interval(&tallies[Q_CORE_TIME], &core_time, seconds, false);
    for (enum meter meter = 0; meter < NMETERS; meter++) {
        bool exact = split->count == 0 || idle[meter] == 0;
        struct amount share = amount_share(&split->meters[meter], idle[meter], exact, exact);

        amount_mark_estimated(&share, false, split->claims[split->count].guessed[meter]);
        add_share(split, meter, &share, seconds, &tallies[meter_quantities[meter]],
                  &split->socket->idle_shares[meter]);
        attribute_metered(node, meter_quantities[meter], &split->meters[meter], seconds);
    }
}

/* Load that no step owns gets a claim after the steps', whose shares then go to the idle line. */
static void run_ledger(const struct node *node, size_t index, struct socket_split *split,
                       double idle[NMETERS])
{
    struct ledger *ledger = &node->sockets->all[index].ledger, scratch;
    struct claim *unowned = &split->claims[split->count];
    double busy = unowned_load_of(node, node->sockets->all[index].domain);

    *unowned = (struct claim){.job = JOB_IDLE};
    for (enum activity a = 0; a < NACTIVITIES; a++)
        unowned->activity[a] = a == ACTIVITY_CPU_TIME ? busy * split->interval.seconds : NAN;
    if (node->is_self_checking) {
        scratch = *ledger;
        ledger = &scratch;
    }
    ledger_split(ledger, &split->interval, split->claims, split->count + (busy > 0), idle);
    for (enum meter meter = 0; meter < NMETERS; meter++)
        idle[meter] += unowned->shares[meter];
}

static bool has_msr_writer(const struct node *node, const struct socket *socket)
{
    for (const struct step *step = first_step(node->jobs); step; step = step->next) {
        if (step->is_placed && step->wrote_msrs &&
            hwloc_bitmap_intersects(step->placement.reach, socket->domain->cpuset))
            return true;
    }
    return false;
}

double sockets_take_joules(const struct node *node, hwloc_const_bitmap_t cpus)
{
    double joules = 0;

    for (struct socket *socket = node->sockets->all;
         socket < node->sockets->all + node->sockets->count; socket++) {
        if (hwloc_bitmap_intersects(cpus, socket->domain->cpuset)) {
            joules += socket->untaken_joules;
            socket->untaken_joules = 0;
        }
    }
    return joules;
}

/* The meters have just been read, from that time on. */
static void time_reading(struct socket *socket, struct interval *interval, double from)
{
    double until = steady_seconds();
    double least = from - socket->read_until, most = until - socket->read_from;

    interval->extra_seconds = (least + most) / 2 - interval->seconds;
    interval->doubt_seconds = (most - least) / 2;
    socket->read_from = from;
    socket->read_until = until;
}

void by_socket_split(struct node *node, size_t index, double now)
{
    struct socket *socket = &node->sockets->all[index];
    struct socket_split split = {
        .socket = socket,
        .index = index,
        .interval = {.seconds = now - socket->split_at, .cores = (double)socket->domain->ncores}};
    double idle[NMETERS];
    size_t room = 1;

    for (const struct step *step = first_step(node->jobs); step; step = step->next)
        room += step->sockets[index].done.any;
    split.claims = reallocarray(NULL, room, sizeof(struct claim));
    split.claimants = reallocarray(NULL, room, sizeof(struct claimant));
    if (split.interval.seconds > 0 && split.claims && split.claimants) {
        bool in_use = has_msr_writer(node, socket);
        double from = steady_seconds();

        socket->split_at = now;
        socket->is_overwritten |= in_use;
        read_meters(node, socket, &split);
        socket->untaken_joules += fmax(0, split.interval.meters[METER_PACKAGE]);
        if (socket->is_overwritten && !in_use)
            open_meters(node, index);
        time_reading(socket, &split.interval, from);
        gather_claims(node, index, &split);
        run_ledger(node, index, &split, idle);
        add_to_steps(&split);
        add_to_idle(node, &split, idle);
    }
    free(split.claims);
    free(split.claimants);
}
