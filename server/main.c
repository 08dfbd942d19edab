/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter-server: takes records from agents, learns about jobs from Slurm, answers queries. */
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/net/config_check.h"
#include "server/admission.h"
#include "server/cluster.h"
#include "server/metrics_token.h"
#include "server/nonces.h"
#include "server/poller.h"
#include "server/rollup_thread.h"
#include "server/settings.h"
#include "store/recent/recent.h"
#include "store/rejected.h"

#define EXIT_USAGE 2

/* The loop looks for the nodes' bytes again after this many events of others. */
#define EVENTS_PER_TURN 256

static const char usage[] =
    "Usage: jobmeter-server [-f FILE] [-t [-w]] [-v]\n"
    "Store what the nodes' agents measure, and answer queries. It stays in the foreground,\n"
    "logs to standard error, and reads its configuration again on SIGHUP.\n\n"
    "  -f, --config FILE  read FILE, not $JOBMETER_CONF or " SYSCONFDIR "/jobmeter/jobmeter.conf\n"
    "  -t, --test         check the configuration, and exit\n"
    "  -w, --warn         with -t, only warn of settings that have no effect, as the daemon does\n"
    "  -v, --verbose      log more\n"
    "  -V, --version      print the version\n"
    "  -h, --help         print this\n";

static const int handled_signals[] = {SIGHUP, SIGINT, SIGTERM};
#define NSIGNALS (sizeof handled_signals / sizeof *handled_signals)

struct daemon {
    const char *config_path;
    bool only_warn;
    struct server server;
    int lock_fd;
    struct event_base *base;
    struct event *signals[NSIGNALS];
    struct admission *admission;
    struct listener *listener;
    struct poller *poller;
    struct rollup_thread *rollups;
};

static void reload(struct daemon *daemon)
{
    struct error error;
    struct settings *newer = settings_load(daemon->config_path, &error);

    if (!newer || settings_check_reload(daemon->server.settings, newer, &error) < 0 ||
        listener_reload(daemon->listener, newer->config, &error) < 0) {
        log_line("the old configuration stays: %s", error.text);
        settings_destroy(newer);
        return;
    }
    newer->earlier = daemon->server.settings;
    daemon->server.settings = newer;
    config_log_mistakes(newer->config, MISTAKES_AS_WARNINGS);
    log_line("read the configuration again");
}

static void on_signal(evutil_socket_t signal, short what, void *arg)
{
    struct daemon *daemon = arg;

    (void)what;
    if (signal == SIGHUP)
        reload(daemon);
    else
        event_base_loopexit(daemon->base, NULL);
}

static void on_library_message(int severity, const char *message)
{
    (severity >= EVENT_LOG_ERR ? log_line : log_debug)("libevent: %s", message);
}

/* SQLite would let two servers take turns, but each would think that it alone talks to Slurm. */
static int lock_database(struct daemon *daemon, struct error *error)
{
    const char *database = daemon->server.database;
    char real[PATH_MAX], path[PATH_MAX + sizeof STORE_LOCK_ENDING];

    snprintf(path, sizeof path, "%s" STORE_LOCK_ENDING, realpath(database, real) ? real : database);
    if ((daemon->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return fail(error, "cannot create %s: %s; give server_user a folder for the database", path,
                    strerror(errno));
    if (flock(daemon->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(error,
                    "database %s is in use; stop the other jobmeter-server, or let jobmeter db end",
                    daemon->server.database);
    return 0;
}

static int start_loop(struct daemon *daemon, struct error *error)
{
    struct event_config *plan = event_config_new();

    if (plan) {
        event_config_set_max_dispatch_interval(plan, NULL, EVENTS_PER_TURN, PRIORITY_OTHERS);
        daemon->base = event_base_new_with_config(plan);
        event_config_free(plan);
    }
    if (!daemon->base || event_base_priority_init(daemon->base, NPRIORITIES) < 0)
        return fail(error, "cannot start the event loop");
    for (size_t i = 0; i < NSIGNALS; i++)
        if (!(daemon->signals[i] =
                  evsignal_new(daemon->base, handled_signals[i], on_signal, daemon)) ||
            evsignal_add(daemon->signals[i], NULL) < 0)
            return fail(error, "cannot handle signals");
    return 0;
}

static int start(struct daemon *daemon, struct error *error)
{
    struct server *server = &daemon->server;
    const struct config *config = server->settings->config;

    config_log_mistakes(config, MISTAKES_AS_WARNINGS);
    server->database = config->server_database;
    if (settings_check_user(server->settings, error) < 0 || start_loop(daemon, error) < 0 ||
        lock_database(daemon, error) < 0 ||
        !(server->store = store_open(server->database, STORE_CREATE, error)) ||
        !(server->recent = recent_create(server->store, error)))
        return -1;
    metrics_token_make(server->database);
    server_write(server, store_retry_rejected, NULL, error);
    cluster_recall(server);
    if (!(server->nonces = nonces_create()))
        return fail(error, "out of memory");
    if (!(daemon->admission = admission_create(daemon->base, server, error)) ||
        !(daemon->listener =
              listener_create(daemon->base, server, admission_take, daemon->admission, error)) ||
        server_start(server, error) < 0 || !(daemon->poller = poller_create(server, error)) ||
        !(daemon->rollups = rollup_thread_create(server, error)))
        return -1;
    log_line("listening on %s%s, with the database %s", config->server_listen,
             config->server_tls_certificate[0] ? " for TLS" : "", server->database);
    sd_notify(false, "READY=1");
    return 0;
}

static int test(const struct daemon *daemon, struct error *error)
{
    const struct settings *settings = daemon->server.settings;

    if (daemon->only_warn) {
        config_log_mistakes(settings->config, MISTAKES_AS_WARNINGS);
        return 0;
    }
    if (config_log_mistakes(settings->config, MISTAKES_AS_ERRORS) > 0)
        return fail(error, "correct or remove the settings above");
    return settings_check_files(settings, error);
}

static void stop(struct daemon *daemon)
{
    admission_destroy(daemon->admission);
    listener_destroy(daemon->listener);
    rollup_thread_destroy(daemon->rollups);
    poller_destroy(daemon->poller);
    server_stop(&daemon->server);
    for (size_t i = 0; i < NSIGNALS && daemon->signals[i]; i++)
        event_free(daemon->signals[i]);
    if (daemon->base)
        event_base_free(daemon->base);
    nonces_destroy(daemon->server.nonces);
    store_close(daemon->server.store);
    recent_destroy(daemon->server.recent);
    settings_destroy(daemon->server.settings);
    if (daemon->lock_fd >= 0)
        close(daemon->lock_fd);
}

/* Returns an exit status, or -1 to go on. */
static int parse_options(int argc, char **argv, struct daemon *daemon, bool *only_test)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'f'},
        {"test", no_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},
        {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},
        {"warn", no_argument, NULL, 'w'},
        {0},
    };
    int key;

    log_open("jobmeter-server", false);
    while ((key = getopt_long(argc, argv, "f:twvVh", options, NULL)) >= 0) {
        if (key == 'f')
            daemon->config_path = optarg;
        else if (key == 't')
            *only_test = true;
        else if (key == 'w')
            daemon->only_warn = true;
        else if (key == 'v')
            log_open("jobmeter-server", true);
        else if (key == 'V' || key == 'h')
            return fputs(key == 'h' ? usage : "jobmeter-server " PACKAGE_VERSION "\n", stdout) < 0;
        else
            return EXIT_USAGE;
    }
    if (optind == argc)
        return -1;
    log_line("unexpected argument \"%s\"; see jobmeter-server --help", argv[optind]);
    return EXIT_USAGE;
}

/* By default glibc learns from one large query to keep tens of MiB for each of many threads. */
static void return_freed_memory(void)
{
    mallopt(M_ARENA_MAX, 8);
    mallopt(M_MMAP_THRESHOLD, 2 * 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024);
}

int main(int argc, char **argv)
{
    static struct daemon daemon = {
        .server = {.writing = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER},
        .lock_fd = -1,
    };
    struct error error;
    struct settings *settings;
    bool only_test = false;
    int rc = parse_options(argc, argv, &daemon, &only_test);

    if (rc >= 0)
        return rc;
    /* A peer that has gone, and a file at its size limit, are errors to handle. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    event_set_log_callback(on_library_message);
    json_object_seed(0);
    return_freed_memory();
    daemon.server.settings = settings = settings_load(daemon.config_path, &error);
    if (settings)
        rc = only_test ? test(&daemon, &error) : start(&daemon, &error);
    if (rc < 0)
        log_line("%s", error.text);
    else if (!only_test)
        event_base_dispatch(daemon.base);
    stop(&daemon);
    return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
