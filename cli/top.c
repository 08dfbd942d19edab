/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter top */
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/report_options.h"
#include "common/clock.h"
#include "report/model/filters.h"
#include "report/nearest.h"
#include "report/render/top.h"

#define LINES_AROUND_ROWS 9
#define DEFAULT_WATCH_S 5

enum {
    OPTION_SORT = OPTION_NO_LETTER,
    OPTION_LIMIT
};

static const struct command_option options[] = {
    {"jobs", 'j', NULL, "list running jobs, not nodes", NULL},
    {"nodelist", 'N', "NODES", "only these nodes, or the jobs on them", NULL},
    {"sort", OPTION_SORT, "KEY",
     "by flops (the default; of CPUs and GPUs), bandwidth, power, busy, gpus, gpu_busy, gpu_flops, "
     "gpu_bandwidth, age or name",
     "flops bandwidth power busy gpus gpu_busy gpu_flops gpu_bandwidth age name"},
    {"limit", OPTION_LIMIT, "N", "only the first N rows", NULL},
    {"watch", 'w', "[SECONDS]", "repeat every 5 seconds, or as given, until interrupted", NULL},
    {0},
};

static const struct command_example examples[] = {
    {"What is the cluster doing?", "jobmeter top"},
    {"The ten running jobs that draw most power", "jobmeter top --jobs --sort power --limit 10"},
    {"Nodes that have stopped reporting come first", "jobmeter top --sort age"},
    {0},
};

struct view {
    bool of_jobs;
    int sort;
    double limit, watch_s;
};

static int parse_sort(int *key, const struct invocation *invocation)
{
    static const char *const names[] = {
        [LIVE_BUSY] = "busy",           [LIVE_FLOPS] = "flops",
        [LIVE_BANDWIDTH] = "bandwidth", [LIVE_POWER] = "power",
        [LIVE_BY_AGE] = "age",          [LIVE_BY_NAME] = "name",
        [LIVE_GPUS] = "gpus",           [LIVE_GPU_BUSY] = "gpu_busy",
        [LIVE_GPU_FLOPS] = "gpu_flops", [LIVE_GPU_BANDWIDTH] = "gpu_bandwidth",
    };
    struct nearest nearest = {.typed = option_value(invocation, OPTION_SORT)};
    if (!nearest.typed)
        nearest.typed = names[LIVE_FLOPS];
    for (*key = 0; *key <= LIVE_BY_NAME; ++*key) {
        if (strcasecmp(names[*key], nearest.typed) == 0)
            return 0;
        nearest_offer(&nearest, names[*key]);
    }
    return usage_error(invocation, "cannot sort by '%s'%s", nearest.typed,
                       HINT_OR_CHOICES(&nearest, "; the nearest key is '", "'"));
}

/* Clear the screen if it is to be redrawn, and return how many rows to print. */
static size_t start_frame(const struct view *view, const struct layout *layout,
                          const struct live *live)
{
    size_t around = LINES_AROUND_ROWS + top_lines_for_gpus(live);
    double most = view->limit;
    struct winsize size;
    if (view->watch_s > 0 && !layout_is_for_programs(layout) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        fputs("\033[H\033[J", stdout);
        if (size.ws_row > around)
            most = fmin(most, (double)(size.ws_row - around));
    }
    return (size_t)fmin(most, (double)live->count);
}

static int print_once(const struct view *view, struct report *report, struct error *error)
{
    struct live live = {view->of_jobs, epoch_ms(),
                        .usual_interval = report->config->agent_report_interval};
    int result = live_load(&live, report->source, &report->query, error);
    if (result == 0) {
        live_sort(&live, view->sort);
        result = top_write(stdout, &report->layout, &live,
                           start_frame(view, &report->layout, &live), view->watch_s > 0, error);
    }
    live_clear(&live);
    return result;
}

static int watch(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *nodes = option_value(invocation, 'N');
    struct view view = {.of_jobs = option_given(invocation, 'j'),
                        .limit = INFINITY,
                        .watch_s = option_given(invocation, 'w') ? DEFAULT_WATCH_S : 0};

    if (option_number(invocation, OPTION_LIMIT, 0, 1e9, &view.limit) < 0 ||
        option_number(invocation, 'w', 0.1, 86400, &view.watch_s) < 0 ||
        parse_sort(&view.sort, invocation) != 0)
        return EXIT_USAGE;
    if (nodes && filter_add_list(&report->query, FILTER_NODE, nodes, error) < 0)
        return usage_error(invocation, "--nodelist: %s", error->text);
    if (report_connect(report, invocation, error) < 0 || print_once(&view, report, error) < 0)
        return command_failed(error);
    /* Once it has worked, it outlasts a restart of the server. */
    while (view.watch_s > 0 && fflush(stdout) == 0) {
        nanosleep(&(struct timespec){(time_t)view.watch_s, (long)(fmod(view.watch_s, 1) * 1e9)},
                  NULL);
        if (print_once(&view, report, error) < 0)
            command_failed(error);
    }
    return EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    return report_run(invocation, watch);
}

const struct command top_command = {
    .name = "top",
    .summary = "what the nodes, or the running jobs, are doing now",
    .description =
        "List nodes, or the running jobs that you may see, by their FLOP/s, memory bandwidth and "
        "watts in the last sample. Only admins see single nodes: other users get the sums of the "
        "whole cluster, and their jobs. CPUs are those that jobs hold, and Busy how many were at "
        "work. Age is the time since the reading. A node that has missed three reports is silent, "
        "and its old rates are not shown.\n"
        "Where there are GPUs they have columns too, and those that a job holds and leaves idle "
        "are named.",
    .options = {options, layout_options, source_options},
    .examples = examples,
    .run = run,
};
