/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent starts its own program again, with one end of a packet socket as standard input. For
 * each byte that it sends, the helper answers with a packet of JSON for each reading, and then one
 * that ends the round. A helper whose source does not open says why, and exits.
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
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/host/timer.h"
#include "common/clock.h"
#include "common/record.h"

/* A driver that nobody kept loaded takes some seconds for each GPU to start. */
#define FIRST_ROUND_SECONDS 60
#define ROUND_SECONDS 10
#define REAP_SECONDS 0.5
#define PACKET_SIZE 16384

struct helper {
    const struct source *source;
    const struct helper_calls *calls;
    void *arg;
    struct event_base *base;
    char *setting;

    pid_t pid;          /* 0 once it has been waited for */
    struct event *link; /* NULL once it has been told to die */
    struct event *timer;

    double asking_at; /* when the round under way was asked for; 0 if there is none */
    double asked_at;
    bool asks_again;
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
    int fd = event_get_fd(helper->link);

    event_free(helper->link);
    helper->link = NULL;
    close(fd);
    kill(helper->pid, SIGKILL);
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
    send(event_get_fd(helper->link), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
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

static void take_reading(struct helper *helper, const json_t *json)
{
    const json_t *parts = json_object_get(json, "parts");
    struct device_figures figures;
    struct reading reading = {0};
    struct device *device = &reading.device;

    if (device_from_json(&figures, json, NULL) < 0 || !(device->kind = intern(figures.kind)) ||
        !(device->name = intern(figures.name)) || !(device->model = intern(figures.model)))
        return;
    for (int q = 0; q < NQUANTITIES; q++)
        if (json_object_get(json_object_get(json, "quantities"), quantities[q].name))
            reading_put(&reading, (enum quantity)q, figures.amounts.of[q]);
    for (size_t i = 0; i < json_array_size(parts) && i < MAX_DEVICE_PARTS; i++) {
        struct device_part *part = &device->parts[device->nparts];
        int gpu;

        if (json_unpack(json_array_get(parts, i), "[iF]", &gpu, &part->share) == 0 && gpu >= 0 &&
            gpu < MAX_GPUS) {
            part->gpu = (unsigned)gpu;
            device->nparts++;
        }
    }
    helper->calls->reading(&reading, json_number_value(json_object_get(json, "at")), helper->arg);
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

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct helper *helper = arg;

    (void)fd, (void)what;
    if (!helper->link) {
        reap(helper);
        return;
    }
    log_line("killed the process that reads %s, as it did not answer; check the driver",
             helper->source->name);
    fail_because(helper, "did not answer");
}

static int spawn(struct helper *helper, int fd)
{
    char *argv[] = {"jobmeterd", HELPER_OPTION, (char *)helper->source->name, helper->setting,
                    NULL};
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);

    if (code != 0)
        return -1;
    if ((code = posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO)) == 0)
        code = posix_spawn(&helper->pid, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code == 0 ? 0 : -1;
}

static int start(struct helper *helper, const char *setting)
{
    int fds[2];

    free(helper->setting);
    if (!(helper->setting = strdup(setting)) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
        return -1;
    struct event *link = event_new(helper->base, fds[0], EV_READ | EV_PERSIST, on_packet, helper);

    if (link && event_add(link, NULL) == 0 && spawn(helper, fds[1]) == 0) {
        helper->link = link;
    } else {
        if (link)
            event_free(link);
        close(fds[0]);
    }
    close(fds[1]);
    return helper->link ? 0 : -1;
}

void helper_ask(struct helper *helper, const char *setting)
{
    reap(helper);
    if (helper->asking_at > 0)
        helper->asks_again = true;
    else if (helper->link)
        begin_round(helper, ROUND_SECONDS);
    else if (helper->pid)
        fail_because(helper, "has not yet ended; its driver may hang");
    else if (start(helper, setting) == 0)
        begin_round(helper, FIRST_ROUND_SECONDS);
    else
        fail_because(helper, "could not be started");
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
        struct pollfd link = {event_get_fd(helper->link), POLLIN, 0};

        if (poll(&link, 1, (int)ceil(1000 * seconds)) > 0)
            on_packet(link.fd, EV_READ, helper);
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
    struct device_figures figures = {device->kind, device->name, device->model, reading->amounts};
    json_t *json = device_to_json(&figures, reading->set), *parts = json_array();

    for (size_t i = 0; i < device->nparts; i++)
        json_array_append_new(parts,
                              json_pack("[if]", (int)device->parts[i].gpu, device->parts[i].share));
    json_object_set_new(json, "parts", parts);
    json_object_set_new(json, "at", json_real(steady_seconds()));
    send_packet(json);
}

int helper_main(const char *source_name, const char *setting)
{
    const struct source *const *source = sources;
    struct sink sink = {.take = send_reading};
    struct amount lack;
    char request;
    void *self;

    while (*source && !((*source)->is_slow && strcmp((*source)->name, source_name) == 0))
        source++;
    if (!*source)
        return EXIT_FAILURE;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "jobmeter-helper");
    /* A service manager signals all of a unit's processes. The agent still wants a last round. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    if (!(self = (*source)->open(&(struct target){.setting = setting}, &lack))) {
        send_packet(json_pack("{so}", "lack", amount_to_json(&lack)));
        return EXIT_SUCCESS;
    }
    while (recv(STDIN_FILENO, &request, 1, 0) > 0) {
        (*source)->read(self, &sink);
        send_packet(json_object());
    }
    (*source)->close(self);
    return EXIT_SUCCESS;
}
