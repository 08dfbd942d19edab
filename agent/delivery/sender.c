/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/delivery/sender.h"

#include <event2/http.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/host/random.h"
#include "common/clock.h"

/* Steps that end in quick succession share a batch. */
#define LINGER_S 0.1

#define FIRST_BACKOFF_S 0.25
#define SHORT_BACKOFF_S 8
/* Once an outage has lasted for minutes, a cluster's nodes must not come back in seconds. */
#define LONG_OUTAGE_FAILURES 24
#define LONG_BACKOFF_S 30

struct config *route_copy(const struct config *config)
{
    struct config *route = calloc(1, sizeof *route);

    if (route && (route->node = strdup(config->node)) &&
        (route->cluster_name = strdup(config->cluster_name)) &&
        (route->cluster_server = strdup(config->cluster_server)) &&
        (route->cluster_server_user = strdup(config->cluster_server_user)) &&
        (route->cluster_munge_socket = strdup(config->cluster_munge_socket)) &&
        (route->cluster_tls_ca = strdup(config->cluster_tls_ca))) {
        route->agent_outbox_size = config->agent_outbox_size;
        return route;
    }
    config_destroy(route);
    return NULL;
}

void report_replace(json_t **older, json_t *newer)
{
    json_t *calibration = json_object_get(*older, "calibration");

    if (calibration && !json_object_get(newer, "calibration"))
        json_object_set(newer, "calibration", calibration);
    json_decref(*older);
    *older = newer;
}

int sender_init(struct sender *sender, const struct config *config)
{
    sender->outbox_size = (int64_t)config->agent_outbox_size;
    sender->has_news = sender->is_urgent = true;
    return (sender->route = route_copy(config)) ? 0 : -1;
}

void sender_release(struct sender *sender)
{
    outbox_close(sender->outbox);
    config_destroy(sender->route);
    config_destroy(sender->next_route);
    json_decref(sender->report);
    json_decref(sender->calibration);
    json_decref(sender->self_check);
}

void sender_reroute(struct sender *sender, struct config *route)
{
    config_destroy(sender->next_route);
    sender->next_route = route;
    sender->outbox_size = (int64_t)route->agent_outbox_size;
    sender->next_try = 0;
}

void sender_put_report(struct sender *sender, json_t *report, double time)
{
    report_replace(&sender->report, report);
    sender->report_time = time;
    sender->has_news = true;
}

void sender_put_self_check(struct sender *sender, const struct self_check *check, unsigned number)
{
    json_decref(sender->self_check);
    sender->self_check = self_check_to_json(check);
    sender->self_check_number = number;
    sender->has_news |= check->result != SELF_CHECK_WAITING && check->result != SELF_CHECK_OFF;
}

static void self_check_acknowledged(struct sender *sender, unsigned number)
{
    sender->status.self_check_on_server = number;
    if (sender->self_check_number == number) {
        json_decref(sender->self_check);
        sender->self_check = NULL;
    }
}

/* At random between half and all of a doubling pause, so that nodes do not come back together. */
static double backoff(int failures)
{
    double pause = fmin(failures < LONG_OUTAGE_FAILURES ? SHORT_BACKOFF_S : LONG_BACKOFF_S,
                        ldexp(FIRST_BACKOFF_S, failures - 1));

    return random_between(pause / 2, pause);
}

static void note_failure(struct sender *sender, const struct error *error, bool busy)
{
    if (!busy && strcmp(sender->status.problem.text, error->text) != 0) {
        log_line("%s; records wait in the outbox", error->text);
        sender->status.problem = *error;
    }
    if (sender->failures < 64)
        sender->failures++;
    sender->next_try = steady_seconds() + backoff(sender->failures);
}

static void note_success(struct sender *sender, const json_t *answer, bool more)
{
    json_int_t rejected = json_integer_value(json_object_get(answer, "rejected"));
    const char *why = json_string_value(json_object_get(answer, "reason"));

    outbox_acknowledge(sender->outbox);
    if (rejected > 0) {
        outbox_count_lost(sender->outbox, 0, rejected);
        log_line("the server rejected %lld items (%s); run the same version of jobmeter on both",
                 (long long)rejected, why ? why : "no reason given");
    }
    if (sender->status.problem.text[0])
        log_line("the server takes records again");
    sender->status.problem.text[0] = '\0';
    sender->status.acknowledged_ms = epoch_ms();
    sender->failures = 0;
    sender->next_try = more ? 0 : steady_seconds() + LINGER_S;
}

/* Until the server has said what it knows, a calibration of ours must not replace its own. */
static json_t *report_to_send(const struct sender *sender)
{
    json_t *report = json_copy(sender->report);

    if (!sender->calibration_settled)
        json_object_del(report, "calibration");
    return report;
}

static void report_acknowledged(struct sender *sender, const json_t *answer, double time)
{
    if (!sender->calibration_settled) {
        sender->calibration = json_deep_copy(json_object_get(answer, "calibration"));
        self_check_from_json(&sender->status.servers_self_check,
                             json_object_get(answer, "self_check"));
        sender->status.server_has_answered = true;
    }
    sender->calibration_settled = true;
    if (sender->report_time == time) {
        json_decref(sender->report);
        sender->report = NULL;
    }
}

static json_t *post(struct sender *sender, const struct batch_head *head, struct exchange *exchange,
                    struct error *error)
{
    struct batch_writer batch;
    json_t *answer;

    exchange->status = 0;
    fail(error, "cannot make a batch: out of memory");
    if (batch_begin(&batch, head) < 0)
        return NULL;
    outbox_fill(sender->outbox, &batch);
    if (batch_end(&batch) < 0)
        return NULL;
    answer = request_exchange(sender->route, PATH_BATCH, batch.text, batch.size, exchange, error);
    free(batch.text);
    return answer;
}

void sender_send(struct sender *sender, struct exchange *exchange)
{
    double report_time = sender->report_time;
    bool holds = !sender->is_urgent && steady_seconds() < sender->hold_until;
    unsigned self_check_number = sender->self_check_number;
    struct batch_head head = {.self_check = sender->self_check};
    struct error error;
    json_t *answer;
    bool more;

    if (sender->next_route) {
        config_destroy(sender->route);
        sender->route = sender->next_route;
        sender->next_route = NULL;
    }
    sender->has_news = sender->is_urgent = false;
    if (holds)
        head.outbox = outbox_health(sender->outbox);
    if ((holds || outbox_choose(sender->outbox, &head.outbox) == 0) && !sender->report &&
        !head.self_check)
        return;
    more = !holds && head.outbox.items > 0;
    head.cluster = sender->route->cluster_name;
    head.node = sender->route->node;
    if ((head.report = report_to_send(sender))) {
        head.report_age = fmax(0, steady_seconds() - report_time);
        head.wants_calibration = !sender->calibration_settled;
    }
    if ((answer = post(sender, &head, exchange, &error))) {
        note_success(sender, answer, more);
        self_check_acknowledged(sender, self_check_number);
        if (!holds)
            sender->hold_until =
                steady_seconds() + json_number_value(json_object_get(answer, "hold"));
        if (head.report)
            report_acknowledged(sender, answer, report_time);
    } else {
        note_failure(sender, &error, exchange->status == HTTP_BUSY);
        if (exchange->status == HTTP_BADREQUEST)
            outbox_drop_damaged(sender->outbox);
    }
    sender->has_news |= !answer || more;
    sender->is_urgent |= !holds && (!answer || more);
    json_decref(answer);
    json_decref(head.report);
}
