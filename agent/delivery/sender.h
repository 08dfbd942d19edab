/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The delivery thread's talk with the server: what to send, and when to try again. */
#ifndef JOBMETER_SENDER_H
#define JOBMETER_SENDER_H

#include "agent/delivery/delivery.h"
#include "common/net/client.h"
#include "store/outbox.h"

struct sender {
    struct outbox *outbox;
    int64_t outbox_size;
    struct config *route;
    struct config *next_route; /* waits, since a request may be using the route */
    json_t *report;            /* not yet acknowledged */
    double report_time;
    bool calibration_settled;
    json_t *calibration; /* from the server */
    json_t *self_check;  /* not yet acknowledged */
    unsigned self_check_number;

    bool has_news;
    bool is_urgent;    /* a step has started or ended since the outbox was last empty */
    double hold_until; /* else only reports go until then, as the server has asked */
    double next_try;   /* steady seconds */
    int failures;      /* in a row */
    struct delivery_status status;
};

/* A route is the part of a configuration that leads to the server. Free it with config_destroy. */
struct config *route_copy(const struct config *config);

/* Take a report in place of an older one, but keep that one's calibration if it brings none. */
void report_replace(json_t **older, json_t *newer);

/* The caller opens the outbox; release closes it. */
int sender_init(struct sender *sender, const struct config *config);
void sender_release(struct sender *sender);

/* These take over the route and the report. */
void sender_reroute(struct sender *sender, struct config *route);
void sender_put_report(struct sender *sender, json_t *report, double time);

/* One that has not run waits for the next batch, so that nodes that boot together send no more. */
void sender_put_self_check(struct sender *sender, const struct self_check *check, unsigned number);

/* Send one batch, and set has_news and next_try. */
void sender_send(struct sender *sender, struct exchange *exchange);

#endif
