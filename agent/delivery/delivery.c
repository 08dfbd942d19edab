/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/delivery/delivery.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/delivery/peaks.h"
#include "agent/delivery/sender.h"
#include "agent/host/thread.h"
#include "common/clock.h"

/* What may pile up in memory while the thread waits for a disk that hangs. */
#define MAX_WAITING_BYTES (16 * 1024 * 1024)

#define FLUSH_SECONDS 5
#define FLUSH_FAILURES 2

/* What the agent hands over. */
struct pending_batch {
    struct outbox_item *first;
    struct outbox_item *last;
    size_t bytes;
    bool is_urgent;
    int64_t lost_series;
    int64_t lost_records;
    void *checkpoint;
    size_t checkpoint_size;
    json_t *report;
    double report_time;
    struct config *route;
    unsigned self_check_number; /* 0 if there is none */
    struct self_check self_check;
};

struct delivery {
    /* The agent's thread. */
    struct pending_batch open;
    bool any_put;
    unsigned self_checks;
    void *restored;
    size_t restored_size;
    pthread_t thread;
    bool started;

    /* Both, under the lock. */
    pthread_mutex_t lock;
    int wake_fd;
    struct pending_batch committed;
    bool stopping;
    json_t *calibration;
    struct delivery_status status;

    /* The delivery thread. */
    struct sender sender;
    char *state_dir;
    double stop_by;
};

static void pending_release(struct pending_batch *pending)
{
    for (struct outbox_item *item = pending->first, *next; item; item = next) {
        next = item->next;
        free(item);
    }
    free(pending->checkpoint);
    json_decref(pending->report);
    config_destroy(pending->route);
    *pending = (struct pending_batch){0};
}

static void pending_add(struct pending_batch *pending, struct outbox_item *item, bool is_series)
{
    if (!item || pending->bytes > MAX_WAITING_BYTES) {
        pending->lost_series += is_series;
        pending->lost_records += !is_series;
        free(item);
        return;
    }
    item->next = NULL;
    *(pending->last ? &pending->last->next : &pending->first) = item;
    pending->last = item;
    pending->bytes += item->size;
}

/* Empties the newer one. */
static void pending_merge(struct pending_batch *older, struct pending_batch *newer)
{
    for (struct outbox_item *item = newer->first, *next; item; item = next) {
        next = item->next;
        pending_add(older, item, item->kind == OUTBOX_SERIES);
    }
    older->is_urgent |= newer->is_urgent;
    older->lost_series += newer->lost_series;
    older->lost_records += newer->lost_records;
    if (newer->checkpoint) {
        free(older->checkpoint);
        older->checkpoint = newer->checkpoint;
        older->checkpoint_size = newer->checkpoint_size;
    }
    if (newer->report) {
        report_replace(&older->report, newer->report);
        older->report_time = newer->report_time;
    }
    if (newer->route) {
        config_destroy(older->route);
        older->route = newer->route;
    }
    if (newer->self_check_number) {
        older->self_check_number = newer->self_check_number;
        older->self_check = newer->self_check;
    }
    *newer = (struct pending_batch){0};
}

static void keep_self_check(struct delivery *delivery, const struct pending_batch *pending)
{
    sender_put_self_check(&delivery->sender, &pending->self_check, pending->self_check_number);
    if (self_check_save(&pending->self_check, delivery->state_dir) < 0) {
        log_line("cannot write %s/" SELF_CHECK_FILE ": %s", delivery->state_dir, strerror(errno));
        return;
    }
    pthread_mutex_lock(&delivery->lock);
    delivery->sender.status.self_check_on_disk = pending->self_check_number;
    delivery->status.self_check_on_disk = pending->self_check_number;
    pthread_mutex_unlock(&delivery->lock);
}

/* Move what the agent has committed to the outbox. This also runs while a request is under way,
 * so a server that hangs keeps nothing from the disk. Returns whether there is time to go on. */
static bool collect(void *arg)
{
    struct delivery *delivery = arg;
    struct sender *sender = &delivery->sender;
    struct pending_batch pending;
    eventfd_t wakes;

    eventfd_read(delivery->wake_fd, &wakes);
    pthread_mutex_lock(&delivery->lock);
    pending = delivery->committed;
    delivery->committed = (struct pending_batch){0};
    if (delivery->stopping && isinf(delivery->stop_by))
        delivery->stop_by = steady_seconds() + FLUSH_SECONDS;
    pthread_mutex_unlock(&delivery->lock);

    if (pending.route)
        sender_reroute(sender, pending.route);
    if (pending.report) {
        peaks_apply(pending.report, delivery->state_dir);
        sender_put_report(sender, pending.report, pending.report_time);
    }
    if (pending.self_check_number)
        keep_self_check(delivery, &pending);
    pending.route = NULL;
    pending.report = NULL;
    outbox_count_lost(sender->outbox, pending.lost_series, pending.lost_records);
    if (pending.first || pending.checkpoint)
        outbox_put(sender->outbox, pending.first, pending.checkpoint, pending.checkpoint_size,
                   sender->outbox_size);
    sender->has_news |= pending.first != NULL;
    sender->is_urgent |= pending.is_urgent;
    pending_release(&pending);
    return steady_seconds() < delivery->stop_by;
}

static void publish(struct delivery *delivery)
{
    struct sender *sender = &delivery->sender;

    sender->status.outbox = outbox_health(sender->outbox);
    pthread_mutex_lock(&delivery->lock);
    delivery->status = sender->status;
    if (sender->calibration) {
        json_decref(delivery->calibration);
        delivery->calibration = sender->calibration;
        sender->calibration = NULL;
    }
    pthread_mutex_unlock(&delivery->lock);
}

static void flush(struct delivery *delivery, struct exchange *exchange)
{
    struct sender *sender = &delivery->sender;
    int64_t left;

    sender->failures = 0;
    sender->has_news = sender->is_urgent = true;
    while (collect(delivery) && sender->has_news && sender->failures < FLUSH_FAILURES) {
        sender_send(sender, exchange);
        if (sender->failures == 1)
            poll(NULL, 0, (int)(1000 * fmax(0, sender->next_try - steady_seconds())));
    }
    if ((left = outbox_health(sender->outbox).items) > 0)
        log_line("%lld records and series are unsent, and stay in the outbox", (long long)left);
}

static void *run(void *arg)
{
    struct delivery *delivery = arg;
    struct sender *sender = &delivery->sender;
    struct exchange exchange = {collect, delivery, delivery->wake_fd, 0};

    for (collect(delivery); isinf(delivery->stop_by); collect(delivery)) {
        double wait = sender->next_try - steady_seconds();

        if (sender->has_news && wait <= 0) {
            sender_send(sender, &exchange);
            publish(delivery);
            continue;
        }
        publish(delivery);
        poll(&(struct pollfd){delivery->wake_fd, POLLIN, 0}, 1,
             sender->has_news ? (int)ceil(1000 * wait) : -1);
    }
    flush(delivery, &exchange);
    return NULL;
}

static int open_outbox(struct delivery *delivery, const char *folder, struct error *error)
{
    char *path;

    if (asprintf(&path, "%s/outbox.db", folder) < 0)
        return fail(error, "out of memory");
    if (mkdir(folder, 0700) < 0 && errno != EEXIST)
        log_line("cannot make state_dir %s: %s", folder, strerror(errno));
    delivery->sender.outbox = outbox_open(path, error);
    free(path);
    if (!delivery->sender.outbox)
        return -1;
    delivery->restored = outbox_checkpoint(delivery->sender.outbox, &delivery->restored_size);
    delivery->status.outbox = outbox_health(delivery->sender.outbox);
    return 0;
}

static int start(struct delivery *delivery, const struct config *config, struct error *error)
{
    int code;

    if ((delivery->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        !(delivery->state_dir = strdup(config->agent_state_dir)) ||
        sender_init(&delivery->sender, config) < 0)
        return fail(error, "cannot start delivery: %s", strerror(errno));
    if (open_outbox(delivery, config->agent_state_dir, error) < 0)
        return -1;
    json_object_seed(0);
    code = thread_start(&delivery->thread, run, delivery);
    delivery->started = code == 0;
    return code ? fail(error, "cannot start delivery: %s", strerror(code)) : 0;
}

struct delivery *delivery_create(const struct config *config, struct error *error)
{
    struct delivery *delivery = calloc(1, sizeof *delivery);

    if (!delivery) {
        fail(error, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&delivery->lock, NULL);
    delivery->stop_by = INFINITY;
    if (start(delivery, config, error) < 0) {
        delivery_destroy(delivery);
        return NULL;
    }
    return delivery;
}

static void hand_over(struct delivery *delivery, bool stopping)
{
    pthread_mutex_lock(&delivery->lock);
    pending_merge(&delivery->committed, &delivery->open);
    delivery->stopping = stopping;
    pthread_mutex_unlock(&delivery->lock);
    delivery->any_put = false;
    eventfd_write(delivery->wake_fd, 1);
}

void delivery_commit(struct delivery *delivery)
{
    if (delivery->any_put)
        hand_over(delivery, false);
}

void delivery_destroy(struct delivery *delivery)
{
    if (!delivery)
        return;
    if (delivery->started) {
        hand_over(delivery, true);
        pthread_join(delivery->thread, NULL);
    }
    if (delivery->wake_fd >= 0)
        close(delivery->wake_fd);
    sender_release(&delivery->sender);
    json_decref(delivery->calibration);
    free(delivery->restored);
    free(delivery->state_dir);
    pthread_mutex_destroy(&delivery->lock);
    free(delivery);
}

static void hand_over_alone(struct delivery *delivery, struct pending_batch *news)
{
    pthread_mutex_lock(&delivery->lock);
    pending_merge(&delivery->committed, news);
    pthread_mutex_unlock(&delivery->lock);
    eventfd_write(delivery->wake_fd, 1);
}

void delivery_reconfigure(struct delivery *delivery, const struct config *config)
{
    hand_over_alone(delivery, &(struct pending_batch){.route = route_copy(config)});
}

unsigned delivery_put_self_check(struct delivery *delivery, const struct self_check *check)
{
    hand_over_alone(delivery, &(struct pending_batch){.self_check_number = ++delivery->self_checks,
                                                      .self_check = *check});
    return delivery->self_checks;
}

void delivery_put_record(struct delivery *delivery, const struct record *record)
{
    pending_add(&delivery->open, outbox_item_of_record(record), false);
    delivery->open.is_urgent |= record->origin.job_id != JOB_IDLE &&
                                (record->state != RECORD_RUNNING || record->revision <= 1);
    delivery->any_put = true;
}

void delivery_put_series(struct delivery *delivery, const struct packed_series *series)
{
    pending_add(&delivery->open, outbox_item_of_series(series), true);
    delivery->any_put = true;
}

void delivery_put_report(struct delivery *delivery, const struct node_report *report)
{
    struct node_report copy = *report;
    json_t *json;

    /* No JSON value is shared between the threads. */
    copy.calibration = json_deep_copy(report->calibration);
    snprintf(copy.version, sizeof copy.version, "%s", PACKAGE_VERSION);
    if ((json = report_to_json(&copy))) {
        report_replace(&delivery->open.report, json);
        delivery->open.report_time = steady_seconds();
        delivery->any_put = true;
    }
    json_decref(copy.calibration);
}

void delivery_put_checkpoint(struct delivery *delivery, const void *data, size_t size)
{
    void *copy = malloc(size + 1);

    if (!copy)
        return;
    free(delivery->open.checkpoint);
    delivery->open.checkpoint = size ? memcpy(copy, data, size) : copy;
    delivery->open.checkpoint_size = size;
    delivery->any_put = true;
}

void *delivery_restore(struct delivery *delivery, size_t *size)
{
    void *data = delivery->restored;

    *size = data ? delivery->restored_size : 0;
    delivery->restored = NULL;
    return data;
}

json_t *delivery_take_calibration(struct delivery *delivery)
{
    json_t *calibration;

    pthread_mutex_lock(&delivery->lock);
    calibration = delivery->calibration;
    delivery->calibration = NULL;
    pthread_mutex_unlock(&delivery->lock);
    return calibration;
}

void delivery_status(struct delivery *delivery, struct delivery_status *status)
{
    pthread_mutex_lock(&delivery->lock);
    *status = delivery->status;
    pthread_mutex_unlock(&delivery->lock);
}
