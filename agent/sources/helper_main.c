/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A helper process: it reads one slow source for each request on its standard input. */
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/sources/helper.h"
#include "agent/sources/helper_packet.h"
#include "common/clock.h"

static void send_packet(struct helper_packet *packet)
{
    char text[HELPER_PACKET_SIZE];

    packet->at = steady_seconds();
    packet->cpu_time = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    /* If it cannot be written, the empty packet makes the agent give the round up. */
    send(STDIN_FILENO, text, helper_packet_write(packet, text), MSG_NOSIGNAL);
}

static void send_reading(struct sink *sink)
{
    send_packet(&(struct helper_packet){PACKET_READING, .reading = sink->reading});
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
    send_packet(&(struct helper_packet){PACKET_FAILURE, .lack = *lack});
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
            send_packet(&(struct helper_packet){.kind = PACKET_ROUND_OVER});
    }
    (*source)->close(self);
    return EXIT_SUCCESS;
}
