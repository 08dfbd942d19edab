/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/meters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribute/ledger/calibration.h"
#include "agent/strays.h"
#include "common/clock.h"

#define OVERWRITTEN_REASON                                                                         \
    "a program on the socket wrote to MSRs (LIKWID or the like), and may have reprogrammed the "   \
    "memory counters"

/* One interval of one socket, on its way through the ledger. */
struct booking {
    struct interval interval;
    struct part parts[NMETERS]; /* the whole meters */
    struct claim *claims;       /* a job's are side by side */
    struct step **steps;
    size_t count;
};

static void read_meters(const struct node *node, const struct socket *socket,
                        struct booking *booking)
{
    const struct plan *plan = plans_default(node->plans);
    struct counters_value values[COUNTERS_MAX_QUANTITIES];

    if (socket->set)
        counters_set_read(socket->set, values);
    for (enum meter meter = 0; meter < NMETERS; meter++) {
        int index = plan->slots[meter_quantities[meter]];
        struct counters_value value = {NAN, 0, COUNTERS_UNAVAILABLE, NULL};

        if (socket->set && index >= 0)
            value = values[index];
        if (socket->overwritten && meter < FIRST_ENERGY_METER)
            value = (struct counters_value){NAN, 0, COUNTERS_UNAVAILABLE, OVERWRITTEN_REASON};
        booking->parts[meter] = part_of(&value);
        booking->interval.meters[meter] = value.value;
        booking->interval.partial[meter] = value.quality == COUNTERS_PARTIAL;
        booking->interval.sampled[meter] = value.quality == COUNTERS_SCALED;
    }
}

/* Takes each step's presence on the socket, which leaves it empty. */
static void gather_claims(const struct node *node, size_t socket, struct booking *booking)
{
    for (const struct job *job = node->jobs; job; job = job->next) {
        for (struct step *step = job->steps; step; step = step->sibling) {
            struct presence *presence = &step->presences[socket];
            struct claim *claim = &booking->claims[booking->count];

            if (!presence->here)
                continue;
            claim->job = job->state.origin.job_id;
            claim->cores = presence->core_seconds / booking->interval.seconds;
            memcpy(claim->activity, presence->activity, sizeof(claim->activity));
            booking->steps[booking->count++] = step;
            *presence = (struct presence){0};
        }
    }
}

/* What was not the job's on this socket, spread over its steps so that their sum is the job's. */
static void book_others(const struct booking *booking, size_t first, size_t end)
{
    double others = booking->interval.meters[METER_MEM];
    double cores = 0;

    for (size_t i = first; i < end; i++) {
        others -= booking->claims[i].shares[METER_MEM];
        cores += booking->claims[i].cores;
    }
    for (size_t i = first; i < end; i++) {
        const struct claim *claim = &booking->claims[i];
        bool whole = claim->job_whole[METER_MEM];

        if (claim->cores == 0)
            continue;
        struct part part =
            part_share(&booking->parts[METER_MEM], others * claim->cores / cores, whole, whole);

        sum_add(&booking->steps[i]->state.sums[Q_MEM_OTHERS_BYTES], &part,
                claim->cores * booking->interval.seconds);
    }
}

static void book_claims(const struct booking *booking)
{
    for (size_t i = 0, first = 0; i < booking->count; i++) {
        const struct claim *claim = &booking->claims[i];

        for (enum meter meter = 0; meter < NMETERS; meter++) {
            struct part part = part_share(&booking->parts[meter], claim->shares[meter],
                                          claim->whole[meter], claim->job_whole[meter]);

            sum_add(&booking->steps[i]->state.sums[meter_quantities[meter]], &part,
                    claim->cores * booking->interval.seconds);
        }
        if (i + 1 == booking->count || claim[1].job != claim->job) {
            book_others(booking, first, i + 1);
            first = i + 1;
        }
    }
}

static void book_idle(struct node *node, const struct booking *booking, const double idle[NMETERS])
{
    const struct interval *interval = &booking->interval;
    double free_cores = interval->cores;

    for (size_t i = 0; i < booking->count; i++)
        free_cores -= booking->claims[i].cores;
    sum_add_measured(&node->idle[Q_CORE_TIME], fmax(0, free_cores) * interval->seconds,
                     interval->seconds);
    for (enum meter meter = 0; meter < NMETERS; meter++) {
        bool exact = booking->count == 0 || idle[meter] == 0;
        struct part part = part_share(&booking->parts[meter], idle[meter], exact, exact);

        sum_add(&node->idle[meter_quantities[meter]], &part, interval->seconds);
        sum_add(&node->metered[meter_quantities[meter]], &booking->parts[meter], interval->seconds);
    }
}

/* Strays get a claim after the steps', whose shares then go to the idle line. */
static void split(const struct node *node, struct socket *socket, struct booking *booking,
                  double idle[NMETERS])
{
    struct claim *strays = &booking->claims[booking->count];
    double busy = strays_busy(node, socket);

    *strays = (struct claim){.job = JOB_IDLE};
    for (enum activity a = 0; a < NACTIVITIES; a++)
        strays->activity[a] = a == ACTIVITY_CPU_TIME ? busy * booking->interval.seconds : NAN;
    ledger_split(&socket->ledger, &booking->interval, booking->claims, booking->count + (busy > 0),
                 idle);
    for (enum meter meter = 0; meter < NMETERS; meter++)
        idle[meter] += strays->shares[meter];
}

static bool has_msr_writer(const struct node *node, const struct socket *socket)
{
    for (const struct step *step = node->steps; step; step = step->next) {
        if (step->placed && step->state.wrote_msrs &&
            hwloc_bitmap_intersects(step->placement.reach, socket->domain->cpuset))
            return true;
    }
    return false;
}

/* The kernel programs a counter only when its event starts. */
static void reopen_meters(const struct node *node, size_t index)
{
    struct socket *socket = &node->sockets[index];

    counters_set_close(socket->set);
    socket->set = counters_set_open_domain(plans_default(node->plans)->counters, index);
    socket->overwritten = false;
    for (size_t i = 0; socket->set && i < socket->domain->ncpus; i++) {
        const struct cpu *cpu = &node->cpus[socket->domain->cpus[i]];

        counters_set_vacate(socket->set, cpu->number, cpu->vacated);
    }
}

void meters_split_socket(struct node *node, size_t index, double now)
{
    struct socket *socket = &node->sockets[index];
    struct booking booking = {
        .interval = {.seconds = now - socket->split_at, .cores = (double)socket->domain->ncores}};
    double idle[NMETERS];
    size_t room = 1;

    for (const struct step *step = node->steps; step; step = step->next)
        room += step->presences[index].here;
    booking.claims = reallocarray(NULL, room, sizeof(struct claim));
    booking.steps = reallocarray(NULL, room, sizeof(struct step *));
    if (booking.interval.seconds > 0 && booking.claims && booking.steps) {
        bool in_use = has_msr_writer(node, socket);

        booking.interval.late_start = fmax(0, socket->read_at - socket->split_at);
        socket->split_at = now;
        socket->overwritten |= in_use;
        read_meters(node, socket, &booking);
        if (socket->overwritten && !in_use)
            reopen_meters(node, index);
        socket->read_at = steady_seconds();
        gather_claims(node, index, &booking);
        split(node, socket, &booking, idle);
        book_claims(&booking);
        book_idle(node, &booking, idle);
    }
    free(booking.claims);
    free(booking.steps);
}

json_t *meters_calibration(const struct node *node)
{
    const struct counters_hardware *hardware = node->hardware;
    struct ledger *ledgers[hardware->ndomains];

    for (size_t s = 0; s < hardware->ndomains; s++)
        ledgers[s] = &node->sockets[s].ledger;
    return calibration_to_json(ledgers, hardware->ndomains, hardware->identity, hardware->ncores);
}

void meters_adopt_calibration(struct node *node, const json_t *json)
{
    const struct counters_hardware *hardware = node->hardware;
    struct ledger *ledgers[hardware->ndomains];

    for (size_t s = 0; s < hardware->ndomains; s++)
        ledgers[s] = &node->sockets[s].ledger;
    calibration_adopt(ledgers, hardware->ndomains, hardware->identity, hardware->ncores, json);
}
