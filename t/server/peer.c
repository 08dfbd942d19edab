/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for the server's peers, by $JOBMETER_CONF.
 *
 *   peer seal PATH FILE <BODY       print a request's credential, and write its body to FILE
 *   peer post PATH <BODY            send a request, and print the answer
 *   peer fetch PATH <BODY           the same, for an answer that is not JSON
 *   peer batch NODE JOB UID         print a batch of one record, its series and a report
 *   peer deliver NODE [VERB ARG]... run an agent's delivery, and print its status at the end:
 *       jobs FIRST-LAST             a final record and a series for each
 *       running FIRST-LAST          the same, of steps that have run for a while
 *       report JSON                 with that calibration; "null" for none
 *       checkpoint TEXT
 *       await empty|problem|acknowledged|calibration|input|forever
 *   peer false-server PORT HOW      acknowledge everything:
 *       plain | other-key | other-body | unfinished | sealed (if this user can open the credential)
 *   peer relay PORT FILE            pass connections on to the server, and copy their bytes to FILE
 */
#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/delivery/delivery.h"
#include "common/clock.h"
#include "common/net/address.h"
#include "common/net/auth.h"
#include "common/net/client.h"
#include "t/server/samples.h"

#define PATIENCE_S 90

static struct config *config;
static struct error error;

static void check(bool ok)
{
    exit_unless(ok, error.text);
}

static bool is(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static uint32_t number(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

static struct bytes read_body(void)
{
    static unsigned char body[2 * REQUEST_MAX_BODY];

    return (struct bytes){body, fread(body, 1, sizeof body, stdin)};
}

static void seal(const char *path, const char *file)
{
    FILE *out = fopen(file, "w");
    struct buffer sealed = {0};
    struct seal_key key;
    char *credential;
    uid_t server;

    check(out);
    check(auth_find_user("server_user", config->cluster_server_user, &server, &error) == 0);
    check((credential = auth_new_key(config, server, NULL, &key, &error)));
    seal_request(&key, path, read_body(), &sealed);
    check(fwrite(sealed.data, sealed.size, 1, out) == 1 && fclose(out) == 0);
    puts(credential);
    free(credential);
    free(sealed.data);
}

static void print_json(json_t *json)
{
    check(json);
    json_dumpf(json, stdout, JSON_COMPACT);
    puts("");
    json_decref(json);
}

static void post(const char *path)
{
    struct bytes body = read_body();

    print_json(request_json(config, path, body.data, body.size, &error));
}

static void fetch(const char *path)
{
    struct bytes body = read_body();
    struct request *request = request_open(config, NULL, path, body.data, body.size, &error);
    struct buffer piece = {0};
    int rc;

    check(request);
    for (; (rc = request_read(request, &piece, &error)) > 0; piece.size = 0)
        fwrite(piece.data, 1, piece.size, stdout);
    check(rc == 0);
    free(piece.data);
    request_close(request);
}

static void print_batch(const char *node, uint32_t job_id, uint32_t uid)
{
    struct record record = sample_record(job_id, STEP_BATCH, node, epoch_ms() / 1000 - 10, 10);
    struct node_report report = sample_report();
    struct packed_series series;

    record.origin.uid = uid;
    series = sample_series(&record);
    print_json(json_pack("{s:s, s:o, s:[o], s:[o]}", "node", node, "report",
                         report_to_json(&report), "records", record_to_json(&record), "series",
                         series_to_json(&series)));
}

static void put_jobs(struct delivery *delivery, const char *range, enum record_state state)
{
    for (uint32_t id = number(range); id <= number(strchr(range, '-') + 1); id++) {
        struct record record = sample_record(id, STEP_BATCH, config->node, 1800000000, 10);
        struct packed_series series = sample_series(&record);

        record.state = state;
        delivery_put_record(delivery, &record);
        delivery_put_series(delivery, &series);
    }
}

static bool has_come(struct delivery *delivery, const char *what, json_t **calibration)
{
    struct delivery_status status;

    delivery_status(delivery, &status);
    if (is(what, "calibration"))
        return (*calibration = delivery_take_calibration(delivery)) != NULL;
    if (is(what, "problem"))
        return status.problem.text[0];
    if (is(what, "forever"))
        return false;
    if (is(what, "input"))
        return getchar() != 0;
    return status.acknowledged_ms > 0 && (is(what, "acknowledged") || status.outbox.items == 0);
}

static void obey(struct delivery *delivery, const char *verb, const char *arg, json_t **calibration)
{
    struct node_report report = sample_report();
    double deadline = steady_seconds() + PATIENCE_S;

    if (is(verb, "jobs") || is(verb, "running")) {
        put_jobs(delivery, arg, is(verb, "jobs") ? RECORD_ENDED : RECORD_RUNNING);
    } else if (is(verb, "report")) {
        report.calibration = json_loads(arg, 0, NULL);
        delivery_put_report(delivery, &report);
        json_decref(report.calibration);
    } else if (is(verb, "checkpoint")) {
        delivery_put_checkpoint(delivery, arg, strlen(arg));
    } else {
        delivery_commit(delivery);
        fail(&error, "waited in vain for: %s", arg);
        for (; !has_come(delivery, arg, calibration); usleep(20000))
            check(steady_seconds() < deadline);
    }
}

static void deliver(char **script)
{
    struct delivery *delivery = delivery_create(config, &error);
    struct delivery_status status;
    json_t *calibration = NULL;
    char *restored;
    size_t size;

    check(delivery);
    restored = delivery_restore(delivery, &size);
    for (size_t i = 0; i < size; i++)
        if (restored[i] < ' ' || restored[i] > '~')
            restored[i] = '.';
    for (; script[0] && script[1]; script += 2)
        obey(delivery, script[0], script[1], &calibration);
    delivery_status(delivery, &status);
    print_json(json_pack("{s:I, s:I, s:I, s:I, s:s, s:s?, s:o?}", "items",
                         (json_int_t)status.outbox.items, "bytes", (json_int_t)status.outbox.bytes,
                         "dropped_series", (json_int_t)status.outbox.dropped_series,
                         "dropped_records", (json_int_t)status.outbox.dropped_records, "problem",
                         status.problem.text, "restored", restored, "calibration", calibration));
    free(restored);
    delivery_destroy(delivery);
}

/* Under server_user it can learn the key, which an impostor could not. */
static void pretend(struct evhttp_request *request, void *how)
{
    static const unsigned char answer[] = "{\"stored\":2,\"rejected\":0}";
    const char *header =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    struct bytes text = {answer, sizeof answer - 1};
    struct seal_key key = {0};
    struct buffer body = {0};
    struct signer sender;
    struct seal seal;

    auth_open(config, header + strlen(AUTH_SCHEME), &key, &sender, NULL);
    key.bytes[0] ^= is(how, "other-key");
    seal_init(&seal, &key, SEAL_ANSWER, PATH_BATCH);
    if (is(how, "plain")) {
        put_bytes(&body, text.data, text.size);
    } else {
        seal_put(&seal, text, !is(how, "unfinished"), &body);
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                          SEAL_CONTENT_TYPE);
    }
    check(body.data);
    body.data[body.size / 2] ^= is(how, "other-body");
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    free(body.data);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void false_server(uint16_t port, char *how)
{
    struct event_base *base = event_base_new();
    struct evhttp *http = evhttp_new(base);

    signal(SIGPIPE, SIG_IGN);
    fail(&error, "cannot listen on port %d", port);
    check(evhttp_bind_socket(http, "127.0.0.1", port) == 0);
    evhttp_set_gencb(http, pretend, how);
    event_base_dispatch(base);
}

/* Until either end closes. */
static void pass_on(int client, int server, FILE *copy)
{
    struct pollfd ends[] = {{client, POLLIN, 0}, {server, POLLIN, 0}};
    char bytes[16384];

    while (poll(ends, 2, -1) > 0) {
        int from = ends[0].revents ? 0 : 1;
        ssize_t size = read(ends[from].fd, bytes, sizeof bytes);

        if (size <= 0 || fwrite(bytes, (size_t)size, 1, copy) != 1 || fflush(copy) != 0 ||
            send(ends[!from].fd, bytes, (size_t)size, MSG_NOSIGNAL) != size)
            return;
    }
}

/* Both ports are on the loopback. */
static void relay(uint16_t port, const char *file)
{
    struct sockaddr_in at = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int listening = socket(AF_INET, SOCK_STREAM, 0), client;
    FILE *copy = fopen(file, "w");
    struct address address;

    check(address_parse(&address, "listen", config->server_listen, &error) == 0);
    fail(&error, "cannot listen on port %d, or write %s", port, file);
    check(copy && listening >= 0 && bind(listening, (struct sockaddr *)&at, sizeof at) == 0 &&
          listen(listening, 16) == 0);
    at.sin_port = htons(address.port);
    while ((client = accept(listening, NULL, NULL)) >= 0) {
        int server = socket(AF_INET, SOCK_STREAM, 0);

        if (server >= 0 && connect(server, (struct sockaddr *)&at, sizeof at) == 0)
            pass_on(client, server, copy);
        close(server);
        close(client);
    }
    fclose(copy);
}

int main(int argc, char **argv)
{
    log_open("peer", false);
    fail(&error, "see t/server/peer.c for its usage");
    check(argc >= 3);
    check((config = config_load(NULL, is(argv[1], "deliver") ? argv[2] : NULL, &error)));
    if (is(argv[1], "seal") && argc == 4)
        seal(argv[2], argv[3]);
    else if (is(argv[1], "relay") && argc == 4)
        relay((uint16_t)number(argv[2]), argv[3]);
    else if (is(argv[1], "post"))
        post(argv[2]);
    else if (is(argv[1], "fetch"))
        fetch(argv[2]);
    else if (is(argv[1], "batch") && argc == 5)
        print_batch(argv[2], number(argv[3]), number(argv[4]));
    else if (is(argv[1], "deliver"))
        deliver(argv + 3);
    else if (is(argv[1], "false-server") && argc == 4)
        false_server((uint16_t)number(argv[2]), argv[3]);
    else
        check(false);
    config_destroy(config);
    return 0;
}
