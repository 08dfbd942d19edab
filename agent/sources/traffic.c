/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/sources/traffic.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

/* Beyond any port or mount, even if the bytes of one second are booked at once. */
#define MAX_BYTES_PER_SECOND 1e12

/* A device that comes or goes having moved less takes nothing from the total. */
#define FEW_BYTES 1000000

struct traffic {
    traffic_lister *list;
    enum quantity in, out;
    struct sink *sink;
    unsigned round;
    bool has_listed; /* the last round did */
    double read_at, seconds;
    size_t count;
    struct known {
        char kind[16], name[NAME_SIZE], identity[NAME_SIZE];
        uint64_t in, out;
        int layout;
        bool has_counts, was_busy;
        unsigned round;
    } known[MAX_NODE_DEVICES];
};

void *traffic_open(traffic_lister *list, enum quantity in, enum quantity out, struct amount *lack)
{
    struct traffic *traffic = calloc(1, sizeof *traffic);

    if (!traffic) {
        *lack = amount_unavailable("out of memory");
        return NULL;
    }
    traffic->list = list;
    traffic->in = in;
    traffic->out = out;
    return traffic;
}

static void put(struct traffic *traffic, struct device device, struct amount in, struct amount out)
{
    traffic->sink->reading.device = device;
    reading_put(&traffic->sink->reading, traffic->in, in);
    reading_put(&traffic->sink->reading, traffic->out, out);
    sink_flush(traffic->sink);
}

static void put_loss(struct traffic *traffic, const char *kind, const char *name, const char *why)
{
    put(traffic, (struct device){kind, name, .model = ""}, amount_unavailable(why),
        amount_unavailable(why));
}

static struct amount growth(const struct traffic *traffic, uint64_t before, uint64_t now)
{
    if (now < before)
        return amount_unavailable("a byte counter was reset");
    if ((double)(now - before) > MAX_BYTES_PER_SECOND * (traffic->seconds + 1))
        return amount_unavailable("a byte counter grew faster than any device can");
    return amount_of((double)(now - before), QUALITY_MEASURED);
}

static struct known *find_or_add(struct traffic *traffic, const struct byte_counts *counts)
{
    struct known new = {.layout = counts->layout};

    snprintf(new.kind, sizeof new.kind, "%s", counts->kind);
    snprintf(new.name, sizeof new.name, "%s", counts->name);
    snprintf(new.identity, sizeof new.identity, "%s",
             counts->identity ? counts->identity : new.name);
    for (struct known *known = traffic->known; known < traffic->known + traffic->count; known++) {
        if (strcmp(known->identity, new.identity) == 0)
            return known;
    }
    if (traffic->count == MAX_NODE_DEVICES)
        return NULL;
    new.has_counts = traffic->has_listed &&
                     (counts->began_at_zero || (counts->in < FEW_BYTES && counts->out < FEW_BYTES));
    traffic->known[traffic->count] = new;
    return &traffic->known[traffic->count++];
}

void traffic_put(struct traffic *traffic, const struct byte_counts *counts)
{
    struct known *known = find_or_add(traffic, counts);

    if (!known) {
        put_loss(traffic, counts->kind, "", "the node has more ports or mounts than are counted");
        return;
    }
    if (known->round == traffic->round)
        return;
    if (counts->problem)
        put_loss(traffic, known->kind, known->name, counts->problem);
    else if (!known->has_counts || known->layout != counts->layout)
        put_loss(traffic, known->kind, known->name, "a byte counter had no earlier reading");
    else
        put(traffic, (struct device){known->kind, known->name, .model = counts->model},
            growth(traffic, known->in, counts->in), growth(traffic, known->out, counts->out));
    known->was_busy = counts->in - known->in > FEW_BYTES || counts->out - known->out > FEW_BYTES;
    known->in = counts->in;
    known->out = counts->out;
    known->layout = counts->layout;
    known->has_counts = !counts->problem;
    known->round = traffic->round;
}

static void forget_missing(struct traffic *traffic)
{
    for (size_t i = traffic->count; i-- > 0;) {
        struct known *known = &traffic->known[i];

        if (known->round == traffic->round)
            continue;
        if (known->was_busy)
            put_loss(traffic, known->kind, known->name, "a port or a mount went away while in use");
        *known = traffic->known[--traffic->count];
    }
}

void traffic_read(void *self, struct sink *sink)
{
    struct traffic *traffic = self;
    double now = steady_seconds();

    traffic->sink = sink;
    traffic->seconds = now - traffic->read_at;
    traffic->read_at = now;
    traffic->round++;
    const char *problem = traffic->list(traffic);

    if (problem)
        put_loss(traffic, "", "", problem);
    forget_missing(traffic);
    traffic->has_listed = !problem;
}
