/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/ingest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/net/batch.h"
#include "server/cluster.h"
#include "server/gate.h"
#include "store/nodes.h"
#include "store/rejected.h"
#include "store/self_checks.h"

#define GROUP_CALLS 128

/* On a cluster that would send more running totals than this in a second, nodes are asked to hold
 * them back. Those for which memory has no room are written, which costs a dozen pages each. */
#define TOTALS_PER_SECOND 400
#define WRITTEN_TOTALS_PER_SECOND 20
#define MIN_HOLD_S 30
#define MAX_HOLD_S 600

struct arrival {
    struct caller caller;
    struct batch batch;
    json_t *calibration;
    json_t *self_check;
};

struct group {
    size_t count;
    int64_t hold_s;
    bool must_write; /* only a write can show that the database takes them again */
    struct arrival arrivals[GROUP_CALLS];
};

/* Returns HTTP's status. */
static int check(struct server *server, struct arrival *arrival, struct error *error)
{
    const struct caller *caller = &arrival->caller;
    struct error why;

    if (batch_parse(&arrival->batch, caller->call->body, caller->call->size, &why) < 0) {
        fail(error, "the batch is not valid: %s", why.text);
        return HTTP_BADREQUEST;
    }
    return cluster_check(server, &arrival->batch, error) < 0 ? HTTP_CONFLICT : HTTP_OK;
}

static bool admit(struct server *server, struct call *call, struct group *group)
{
    struct arrival *arrival = &group->arrivals[group->count];
    struct error error;
    int status;

    memset(arrival, 0, sizeof *arrival);
    if (gate_admit(server, call, &arrival->caller) < 0)
        return false;
    status = check(server, arrival, &error);
    free(call->body);
    call->body = NULL;
    if (status != HTTP_OK) {
        batch_release(&arrival->batch);
        call_refuse(call, status, error.text);
    }
    return status == HTTP_OK;
}

/* Records need the report's hardware. */
static int write_arrival(struct store *store, struct arrival *arrival, bool must_write,
                         struct error *error)
{
    const struct batch *batch = &arrival->batch;
    const char *node = batch->sender.node;
    int64_t seen_ms = epoch_ms() - (int64_t)(1000 * batch->report_age);

    if (batch->has_report && store_put_hardware(store, node, &batch->report.hardware, error) < 0)
        return -1;
    if (batch->wants_calibration) {
        arrival->calibration = store_calibration(store, node);
        arrival->self_check = store_self_check(store, node);
    }
    if (store_put_self_check(store, node, batch->self_check, error) < 0)
        return -1;
    if (store_put_rejected(store, node, batch->rejected, error) < 0)
        return -1;
    return recent_put_batch(store, batch, seen_ms, must_write || batch->report.is_last, error);
}

static int64_t hold_seconds(struct store *store)
{
    int64_t seconds = store_count_nodes(store) /
                      (recent_is_full(store) ? WRITTEN_TOTALS_PER_SECOND : TOTALS_PER_SECOND);

    return seconds > MIN_HOLD_S ? MIN(seconds, MAX_HOLD_S) : 0;
}

static int write_group(struct store *store, void *arg, struct error *error)
{
    struct group *group = arg;

    for (size_t i = 0; i < group->count; i++)
        if (write_arrival(store, &group->arrivals[i], group->must_write, error) < 0)
            return -1;
    group->hold_s = hold_seconds(store);
    return 0;
}

static void acknowledge(struct server *server, struct arrival *arrival, int64_t hold_s)
{
    const struct batch *batch = &arrival->batch;
    size_t nrejected = json_array_size(batch->rejected);
    json_t *reason = json_object_get(json_array_get(batch->rejected, 0), "reason");

    server->batches++;
    server->records += (long long)batch->nrecords;
    server->series += (long long)batch->nseries;
    server->rejected_items += (long long)nrejected;
    if (nrejected)
        log_line(
            "cannot read %zu items from %s, which wait in the table \"rejected\"; the first: %s",
            nrejected, batch->sender.node, json_string_value(reason));
    gate_reply(&arrival->caller, json_pack("{s:I, s:I, s:O*, s:O*, s:O*, s:I}", "stored",
                                           (json_int_t)batch->nrecords + (json_int_t)batch->nseries,
                                           "rejected", (json_int_t)nrejected, "reason", reason,
                                           "calibration", arrival->calibration, "self_check",
                                           arrival->self_check, "hold", (json_int_t)hold_s));
}

static void ingest(struct call *calls, void *arg)
{
    struct server *server = arg;
    struct group group;
    struct error error;
    bool stored;

    group.count = 0;
    for (struct call *call = calls, *next; call; call = next) {
        next = call->next;
        if (admit(server, call, &group))
            group.count++;
    }
    if (group.count == 0)
        return;
    group.must_write = server_health(server).store_problem.text[0];
    if ((stored = server_write(server, write_group, &group, &error) == 0) && group.must_write)
        server_set_problem(server, &server->health.store_problem, NULL);
    for (struct arrival *a = group.arrivals; a < group.arrivals + group.count; a++) {
        if (stored)
            acknowledge(server, a, group.hold_s);
        else
            call_refuse(a->caller.call, HTTP_SERVUNAVAIL, error.text);
        json_decref(a->calibration);
        json_decref(a->self_check);
        batch_release(&a->batch);
    }
}

/* While one thread writes, the others check and parse. All give way to the event loop and to
 * queries, for which somebody waits. */
const struct pool_plan ingest_plan = {
    .max_threads = 3,
    .niceness = 5,
    .max_waiting_calls = 2048,
    .max_waiting_bytes = 16 * 1024 * 1024,
    .calls_at_once = GROUP_CALLS,
    .bytes_at_once = 640 * 1024,
    .work = ingest,
};
