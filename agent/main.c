/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeterd: the node's one owner of counters. */
#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "agent/config_test.h"
#include "agent/hooks/listener.h"
#include "agent/hooks/notes.h"
#include "agent/host/timer.h"
#include "agent/jobs/checkpoint.h"
#include "agent/self_check/child.h"
#include "agent/self_check/schedule.h"
#include "agent/settings.h"
#include "agent/sources/helper.h"
#include "common/clock.h"
#include "common/net/config_check.h"

static const char usage[] =
    "usage: jobmeterd [-f FILE] [-N NODE] [-v] [-t [-w]]\n"
    "\n"
    "Count FLOP, memory traffic and energy for each Slurm step on this node, and send them to\n"
    "jobmeter-server. It stays in the foreground, reloads on SIGHUP and ends on SIGTERM.\n"
    "\n"
    "  -f, --config FILE  read FILE in place of $JOBMETER_CONF or " SYSCONFDIR
    "/jobmeter/jobmeter.conf\n"
    "  -N, --node NODE    this node's name in Slurm (as Slurm tells it)\n"
    "  -t, --test         check the configuration and the site's groups, and exit\n"
    "  -w, --warn         with -t, only warn of settings that have no effect, as the daemon does\n"
    "  -v, --verbose      log more\n"
    "  -V, --version      print the version\n"
    "  -h, --help         print this\n";

#define RENAME_PAUSE_SECONDS 60
#define FIRST_NAMES_SECONDS 2
#define LAST_NAMES_SECONDS 600

static const int signals[] = {SIGHUP, SIGTERM, SIGINT};
#define NSIGNALS (sizeof(signals) / sizeof(*signals))

struct agent {
    struct settings settings;
    double renamed_at;
    struct event *names_timer;
    double names_delay;
    struct config *config;
    struct event_base *base;
    struct event *signal_events[NSIGNALS];
    struct listener *listener;
    struct service service;
    struct schedule *self_check;
};

static void log_state(const struct node *node)
{
    if (node->counting)
        log_line("measuring %s: %s, %zu cores", node->config->node, node->hardware->arch_title,
                 node->hardware->ncores);
    else
        log_line("switched off by enabled = no in [agent]: jobs run unmeasured");
}

static void reconfigure(struct agent *agent)
{
    struct error error;
    struct config *config = settings_load(&agent->settings, agent->config, &error);

    if (!config || node_reconfigure(agent->service.node, config, &error) < 0) {
        log_line("keeping the old configuration: %s", error.text);
        config_destroy(config);
        return;
    }
    delivery_reconfigure(agent->service.delivery, config);
    config_destroy(agent->config);
    agent->config = config;
    settings_save_names(&agent->settings, config);
    sampler_restart(agent->service.sampler);
    log_state(agent->service.node);
}

static void reload(bool is_fresh, void *arg)
{
    struct agent *agent = arg;

    (void)is_fresh;
    if (event_base_got_break(agent->base))
        return;
    sampler_report(agent->service.sampler);
    settings_find_names(&agent->settings, agent->config);
    reconfigure(agent);
    config_log_mistakes(agent->config, MISTAKES_AS_QUICK_WARNINGS);
}

/* The step waits for this, so that its node's own sections hold for it. Should several slurmds
 * share this agent, their steps must not all pay that. */
static void take_names(const char *node, const char *cluster, void *arg)
{
    struct agent *agent = arg;

    if (steady_seconds() < agent->renamed_at + RENAME_PAUSE_SECONDS ||
        !settings_take_names(&agent->settings, node, cluster))
        return;
    agent->renamed_at = steady_seconds();
    reconfigure(agent);
}

/* A node that gets its configuration from slurmctld has no slurm.conf until slurmd has started. */
static void await_slurm_conf(struct agent *agent)
{
    agent->names_delay = fmax(FIRST_NAMES_SECONDS, 2 * agent->names_delay);
    if (!agent->settings.names.cluster[0] && agent->names_delay <= LAST_NAMES_SECONDS)
        timer_arm(agent->names_timer, agent->names_delay);
}

static void on_names_timer(evutil_socket_t fd, short what, void *arg)
{
    struct agent *agent = arg;

    (void)fd, (void)what;
    if (settings_find_names(&agent->settings, agent->config))
        reconfigure(agent);
    await_slurm_conf(agent);
}

static void on_signal(evutil_socket_t number, short what, void *arg)
{
    struct agent *agent = arg;

    (void)what;
    if (number == SIGHUP)
        sampler_refresh(agent->service.sampler, reload, agent);
    else
        event_base_loopbreak(agent->base);
}

static int catch_signals(struct agent *agent, struct error *error)
{
    signal(SIGPIPE, SIG_IGN);
    if (!(agent->base = event_base_new()))
        return fail(error, "cannot make an event loop: %s", strerror(errno));
    for (size_t i = 0; i < NSIGNALS; i++) {
        agent->signal_events[i] = evsignal_new(agent->base, signals[i], on_signal, agent);
        if (!agent->signal_events[i] || evsignal_add(agent->signal_events[i], NULL) < 0)
            return fail(error, "cannot catch signals: %s", strerror(errno));
    }
    return 0;
}

/* Every event on every CPU is a descriptor. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void restore(struct agent *agent)
{
    struct error error;
    size_t size;
    void *data = delivery_restore(agent->service.delivery, &size);

    if (data && checkpoint_restore(agent->service.node, (struct bytes){data, size}, &error) < 0)
        log_line("cannot use the checkpoint in %s, so steps that run now will be partial: %s",
                 agent->config->agent_state_dir, error.text);
    free(data);
}

static int start(struct agent *agent, struct error *error)
{
    struct service *service = &agent->service;

    config_log_mistakes(agent->config, MISTAKES_AS_QUICK_WARNINGS);
    raise_descriptor_limit();
    if (catch_signals(agent, error) < 0 ||
        !(agent->listener = listener_create(agent->config->agent_socket, error)) ||
        !(agent->service.delivery = delivery_create(agent->config, error)) ||
        !(service->node = node_create(agent->config, agent->base, error)))
        return -1;
    if (!(agent->self_check = schedule_create(service->node, service->delivery)))
        return fail(error, "out of memory");
    restore(agent);
    if (!(service->sampler = sampler_create(service->node, agent->service.delivery)) ||
        !(agent->names_timer = evtimer_new(agent->base, on_names_timer, agent)))
        return fail(error, "out of memory");
    service->node->take_names = take_names;
    service->node->take_names_arg = agent;
    settings_save_names(&agent->settings, agent->config);
    await_slurm_conf(agent);
    if (listener_start(agent->listener, service, error) < 0)
        return -1;
    if (take_notes(service->node))
        sampler_note_change(service->sampler);
    log_state(service->node);
    sd_notify(false, "READY=1");
    return 0;
}

static void stop(struct agent *agent)
{
    if (agent->service.node)
        agent->service.node->take_names = NULL;
    timer_free(agent->names_timer);
    listener_close(agent->listener);
    schedule_stop(agent->self_check);
    sampler_destroy(agent->service.sampler);
    schedule_destroy(agent->self_check);
    node_destroy(agent->service.node);
    if (agent->service.delivery)
        delivery_destroy(agent->service.delivery);
    listener_destroy(agent->listener);
    for (size_t i = 0; i < NSIGNALS; i++) {
        if (agent->signal_events[i])
            event_free(agent->signal_events[i]);
    }
    if (agent->base)
        event_base_free(agent->base);
}

static int run(struct agent *agent, struct error *error)
{
    int rc = start(agent, error);

    if (rc == 0 && event_base_dispatch(agent->base) < 0)
        rc = fail(error, "the event loop failed: %s", strerror(errno));
    stop(agent);
    return rc;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'f'}, {"node", required_argument, NULL, 'N'},
        {"test", no_argument, NULL, 't'},         {"warn", no_argument, NULL, 'w'},
        {"verbose", no_argument, NULL, 'v'},      {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0}};
    struct agent agent = {.renamed_at = -INFINITY};
    struct error error;
    bool only_check = false;
    bool only_warn = false;
    bool verbose = false;

    if (argc == 4 && strcmp(argv[1], HELPER_OPTION) == 0)
        return helper_main(argv[2], argv[3]);
    if (argc > 2 && strcmp(argv[1], KNOWN_WORK_OPTION) == 0)
        return child_main(argv + 1);
    for (int option; (option = getopt_long(argc, argv, "f:N:twvVh", options, NULL)) != -1;) {
        if (option == 'h' || option == 'V')
            return fputs(option == 'h' ? usage : "jobmeterd " PACKAGE_VERSION "\n", stdout) < 0;
        if (option == '?')
            return 2;
        agent.settings.path = option == 'f' ? optarg : agent.settings.path;
        agent.settings.node = option == 'N' ? optarg : agent.settings.node;
        only_check |= option == 't';
        only_warn |= option == 'w';
        verbose |= option == 'v';
    }
    log_open("jobmeterd", verbose);
    if (optind < argc) {
        log_line("\"%s\" is not an option; see jobmeterd --help", argv[optind]);
        return 2;
    }
    /* Give the buffers of a report back to the system, rather than keep them in the heap. */
    mallopt(M_MMAP_THRESHOLD, 64 * 1024);
    /* hwloc's plugins cost 3 MiB, and tell of nothing that is counted. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    agent.config = settings_load_first(&agent.settings, &error);
    int rc = !agent.config ? -1
             : only_check  ? config_test(agent.config, only_warn, &error)
                           : run(&agent, &error);

    if (rc < 0)
        log_line("%s", error.text);
    config_destroy(agent.config);
    return rc < 0;
}
