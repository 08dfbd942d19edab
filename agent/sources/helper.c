/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent starts its own program again, with one end of a packet socket as standard input. For
 * each request that it sends, the helper answers with a packet of JSON for each reading, and then
 * one that ends the round. A helper whose source does not open says why, and exits.
 *
 * What must stay true:
 *
 * - The agent never waits for a helper, except in helper_await().
 * - There is never a second process beside one that has not died, as when a driver holds it.
 * - A helper dies with the agent. */
#include "agent/sources/helper.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/host/link.h"
#include "agent/host/timer.h"
#include "common/clock.h"
#include "common/record.h"

/* A driver that nobody kept loaded takes some seconds for each GPU to start. */
#define FIRST_ROUND_SECONDS 60
#define ROUND_SECONDS 10
#define REAP_SECONDS 0.5
/* A round that is asked for while the last process dies waits for that, but only so long. */
#define DYING_SECONDS 1.0
#define DYING_POLL_SECONDS 0.005
#define PACKET_SIZE 16384

struct helper {
    const struct source *source;
    const struct helper_calls *calls;
    void *arg;
    struct event_base *base;
    char *setting;
    const void *request;
    size_t request_size;

    pid_t pid;          /* 0 once it has been waited for */
    struct event *link; /* NULL once it has been told to die */
    struct event *timer;

    double asking_at; /* when the round under way was asked for; 0 if there is none */
    double asked_at;
    bool asks_again;
    double killed_at;
    double cpu_time, earlier_cpu_time;
};

static void reap(struct helper *helper)
{
    if (helper->pid && !helper->link && waitpid(helper->pid, NULL, WNOHANG) != 0)
        helper->pid = 0;
    if (helper->pid && !helper->link)
        timer_arm(helper->timer, REAP_SECONDS);
}

void helper_stop(struct helper *helper)
{
    helper->asking_at = 0;
    helper->asks_again = false;
    if (!helper->link)
        return;
    link_close(&helper->link);
    kill(helper->pid, SIGKILL);
    helper->killed_at = steady_seconds();
    helper->earlier_cpu_time += helper->cpu_time;
    helper->cpu_time = 0;
    evtimer_del(helper->timer);
    reap(helper);
}

static void fail_round(struct helper *helper, struct amount lack)
{
    helper_stop(helper);
    helper->asked_at = steady_seconds();
    helper->calls->done(&lack, helper->arg);
}

static void fail_because(struct helper *helper, const char *what)
{
    char reason[REASON_SIZE];

    snprintf(reason, sizeof reason, "the process that reads %s %s", helper->source->name, what);
    fail_round(helper, amount_unavailable(reason));
}

static void begin_round(struct helper *helper, double seconds)
{
    helper->asking_at = steady_seconds();
    helper->asks_again = false;
    timer_arm(helper->timer, seconds);
    send(event_get_fd(helper->link), helper->request, helper->request_size,
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void end_round(struct helper *helper)
{
    helper->asked_at = helper->asking_at;
    helper->asking_at = 0;
    evtimer_del(helper->timer);
    if (helper->asks_again)
        begin_round(helper, ROUND_SECONDS);
    helper->calls->done(NULL, helper->arg);
}

static double real_in(const json_t *json, const char *key)
{
    const json_t *member = json_object_get(json, key);

    return member ? json_number_value(member) : NAN;
}

static void take_reading(struct helper *helper, json_t *json)
{
    struct device_figures figures;
    struct reading reading = {0};
    struct device *device = &reading.device;
    struct gpu_meter *meter = &device->meter;
    int is_new, includes_cpu;

    if (device_from_json(&figures, json, NULL) < 0 || !(device->kind = intern(figures.kind)) ||
        !(device->name = intern(figures.name)) || !(device->model = intern(figures.model)) ||
        json_unpack(json, "{s[iiFbbi]}", "gpu", &device->gpu, &meter->card, &meter->share, &is_new,
                    &includes_cpu, &meter->numa_node) < 0 ||
        device->gpu >= MAX_GPUS)
        return;
    device->peaks = figures.peaks;
    meter->joules = real_in(json, "joules");
    meter->watts = real_in(json, "watts");
    meter->is_new = is_new;
    meter->includes_cpu = includes_cpu;
    for (int q = 0; q < NQUANTITIES; q++)
        if (json_object_get(json_object_get(json, "quantities"), quantities[q].name))
            reading_put(&reading, (enum quantity)q, figures.amounts.of[q]);
    helper->calls->reading(&reading, real_in(json, "at"), helper->arg);
}

static void on_packet(evutil_socket_t fd, short what, void *arg)
{
    struct helper *helper = arg;
    char text[PACKET_SIZE];
    ssize_t size = recv(fd, text, sizeof text, MSG_DONTWAIT);
    json_t *json = size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
    struct amount lack;

    (void)what;
    /* A helper that exits with a request unread gives ECONNRESET once, ahead of its packets. */
    if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
        return;
    helper->cpu_time = fmax(helper->cpu_time, json_number_value(json_object_get(json, "cpu_time")));
    if (!json)
        fail_because(helper, "has died");
    else if (amount_from_json(&lack, json_object_get(json, "lack"), NULL) == 0)
        fail_round(helper, lack);
    else if (json_object_get(json, "quantities"))
        take_reading(helper, json);
    else
        end_round(helper);
    json_decref(json);
}

static int start(struct helper *helper)
{
    char *argv[] = {"jobmeterd", HELPER_OPTION, (char *)helper->source->name, helper->setting,
                    NULL};

    if (helper->setting)
        helper->link = link_spawn(helper->base, SOCK_SEQPACKET, STDIN_FILENO, argv, on_packet,
                                  helper, &helper->pid);
    return helper->link ? 0 : -1;
}

static void begin_first_round(struct helper *helper)
{
    if (helper->pid && steady_seconds() - helper->killed_at < DYING_SECONDS) {
        helper->asking_at = steady_seconds();
        timer_arm(helper->timer, DYING_POLL_SECONDS);
    } else if (helper->pid) {
        fail_because(helper, "has not yet ended; its driver may hang");
    } else if (start(helper) == 0) {
        begin_round(helper, FIRST_ROUND_SECONDS);
    } else {
        fail_because(helper, "could not be started");
    }
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct helper *helper = arg;

    (void)fd, (void)what;
    if (!helper->link) {
        reap(helper);
        if (helper_is_busy(helper))
            begin_first_round(helper);
        return;
    }
    log_line("killed the process that reads %s, as it did not answer; check the driver",
             helper->source->name);
    fail_because(helper, "did not answer");
}

void helper_set_request(struct helper *helper, const void *request, size_t size)
{
    helper->request = request;
    helper->request_size = size;
}

void helper_ask(struct helper *helper, const char *setting)
{
    if (helper_is_busy(helper)) {
        helper->asks_again = true;
    } else if (helper->link) {
        begin_round(helper, ROUND_SECONDS);
    } else {
        free(helper->setting);
        helper->setting = strdup(setting);
        reap(helper);
        begin_first_round(helper);
    }
}

double helper_asked_at(const struct helper *helper)
{
    return helper->asked_at;
}

bool helper_is_busy(const struct helper *helper)
{
    return helper->asking_at > 0;
}

double helper_cpu_time(const struct helper *helper)
{
    return helper->earlier_cpu_time + helper->cpu_time;
}

void helper_await(struct helper *helper, double seconds)
{
    for (double until = steady_seconds() + seconds; helper_is_busy(helper) && seconds > 0;
         seconds = until - steady_seconds()) {
        struct pollfd link = {helper->link ? event_get_fd(helper->link) : -1, POLLIN, 0};

        if (poll(&link, 1, (int)ceil(1000 * (helper->link ? seconds : DYING_POLL_SECONDS))) > 0)
            on_packet(link.fd, EV_READ, helper);
        else if (!helper->link)
            on_timer(-1, EV_TIMEOUT, helper);
    }
}

struct helper *helper_create(struct event_base *base, const struct source *source,
                             const struct helper_calls *calls, void *arg)
{
    struct helper *helper = calloc(1, sizeof *helper);

    if (!helper || !(helper->timer = evtimer_new(base, on_timer, helper))) {
        free(helper);
        return NULL;
    }
    helper->source = source;
    helper->calls = calls;
    helper->arg = arg;
    helper->base = base;
    helper_set_request(helper, "", 1);
    return helper;
}

void helper_destroy(struct helper *helper)
{
    if (!helper)
        return;
    helper_stop(helper);
    event_free(helper->timer);
    free(helper->setting);
    free(helper);
}

static void send_packet(json_t *json)
{
    char text[PACKET_SIZE];
    size_t size;

    json_object_set_new(json, "cpu_time", json_real(clock_seconds(CLOCK_PROCESS_CPUTIME_ID)));
    if ((size = json_dumpb(json, text, sizeof text, JSON_COMPACT)) <= sizeof text)
        send(STDIN_FILENO, text, size, MSG_NOSIGNAL);
    json_decref(json);
}

static void send_reading(struct sink *sink)
{
    const struct reading *reading = &sink->reading;
    const struct device *device = &reading->device;
    const struct gpu_meter *meter = &device->meter;
    struct device_figures figures = {device->kind, device->name, device->model, reading->amounts,
                                     device->peaks};
    json_t *json = device_to_json(&figures, reading->set);

    json_object_set_new(json, "gpu",
                        json_pack("[iifbbi]", device->gpu, meter->card, meter->share, meter->is_new,
                                  meter->includes_cpu, meter->numa_node));
    /* JSON has no NAN, so these are then left out. */
    json_object_set_new(json, "joules", json_real(meter->joules));
    json_object_set_new(json, "watts", json_real(meter->watts));
    json_object_set_new(json, "at", json_real(steady_seconds()));
    send_packet(json);
}

/* Returns false once the agent has gone. */
static bool await_request(const struct source *source, void *self, void *request)
{
    struct pollfd link = {STDIN_FILENO, POLLIN, 0};
    double seconds;

    do
        seconds = source->poll ? source->poll(self) : INFINITY;
    while (poll(&link, 1, isinf(seconds) ? -1 : (int)ceil(1000 * seconds)) <= 0);
    return recv(STDIN_FILENO, request, HELPER_MAX_REQUEST, 0) > 0;
}

static void send_lack(const struct amount *lack)
{
    send_packet(json_pack("{so}", "lack", amount_to_json(lack)));
}

int helper_main(const char *source_name, const char *setting)
{
    const struct source *const *source = sources;
    _Alignas(max_align_t) char request[HELPER_MAX_REQUEST] = {0};
    struct sink sink = {.take = send_reading, .request = request};
    void *self;

    while (*source && !((*source)->is_slow && strcmp((*source)->name, source_name) == 0))
        source++;
    if (!*source)
        return EXIT_FAILURE;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "jobmeter-helper");
    /* It is woken just as a step is launched, and is not to take the CPU from that. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    /* A service manager signals all of a unit's processes. The agent still wants a last round. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    if (!(self = (*source)->open(&(struct target){.setting = setting}, &sink.lack))) {
        send_lack(&sink.lack);
        return EXIT_SUCCESS;
    }
    while (!sink.has_failed && await_request(*source, self, request)) {
        (*source)->read(self, &sink);
        if (sink.has_failed)
            send_lack(&sink.lack);
        else
            send_packet(json_object());
    }
    (*source)->close(self);
    return EXIT_SUCCESS;
}
