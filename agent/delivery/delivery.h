/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's second thread, which owns the disk and the network: it keeps what the agent hands
 * over in the outbox until the server has acknowledged it. Call all this from one thread. Only
 * create and destroy wait for I/O. Everything handed over is copied. */
#ifndef JOBMETER_DELIVERY_H
#define JOBMETER_DELIVERY_H

#include "common/config.h"
#include "common/net/report.h"
#include "common/self_check.h"
#include "common/series_pack.h"

struct delivery;

/* Open the outbox in state_dir, which is made if need be, and start the thread, with all signals
 * blocked. A corrupt outbox is set aside, and where the disk fails the outbox is kept in memory. */
struct delivery *delivery_create(const struct config *config, struct error *error);

/* Commit, try for a few seconds to send what is left, and stop. */
void delivery_destroy(struct delivery *delivery);

/* Use another server, name for the node, outbox size and so on. state_dir stays. */
void delivery_reconfigure(struct delivery *delivery, const struct config *config);

/* Each replaces a waiting one with the same key. A record that has ended is final: the server lets
 * only another ended one replace it. A step's first and last records go at once, with all else that
 * waits. On a large cluster the server has the rest wait for some minutes. */
void delivery_put_record(struct delivery *delivery, const struct record *record);
void delivery_put_series(struct delivery *delivery, const struct packed_series *series);

/* Only the latest report is kept, in memory. Hand one over at start, before any record, and then
 * every report->interval. */
void delivery_put_report(struct delivery *delivery, const struct node_report *report);

/* The bytes that delivery_restore gives after a restart. */
void delivery_put_checkpoint(struct delivery *delivery, const void *data, size_t size);

/* Wake the thread. All that was put since the last commit reaches the disk together, or not at
 * all, and is then sent. Does nothing if nothing was put. */
void delivery_commit(struct delivery *delivery);

/* The checkpoint that the outbox held at start, once, or NULL. The caller frees it. */
void *delivery_restore(struct delivery *delivery, size_t *size);

/* The calibration that the server last had for this node and hardware, once it has arrived, and
 * once only; else NULL. It is asked for until the first report is acknowledged. The caller
 * releases it. */
json_t *delivery_take_calibration(struct delivery *delivery);

/* Write the node's self-check to state_dir and then send it, without waiting for a commit. Returns
 * its number, by which the status tells how far it has come. */
unsigned delivery_put_self_check(struct delivery *delivery, const struct self_check *check);

struct delivery_status {
    struct outbox_health outbox;
    int64_t acknowledged_ms; /* wall clock of the last acknowledgement; 0 if none */
    struct error problem;    /* why the last attempt failed; empty if it did not */

    unsigned self_check_on_disk; /* the number of the last one that is there */
    unsigned self_check_on_server;
    bool server_has_answered;
    struct self_check servers_self_check; /* in that answer; all zero if it had none */
};

void delivery_status(struct delivery *delivery, struct delivery_status *status);

#endif
