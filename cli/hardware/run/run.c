/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter run: measure a command, with no Slurm and no daemon. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/hardware/cpulist.h"
#include "cli/hardware/machine.h"
#include "cli/hardware/run/process.h"
#include "cli/hardware/run/report.h"
#include "common/clock.h"

#define MIN_INTERVAL 0.01
#define MAX_INTERVAL 86400
/* Well within COUNTERS_READ_INTERVAL, even if this process is woken late. */
#define READ_INTERVAL 10

enum {
    PER_CPU = OPTION_NO_LETTER,
    PER_SOCKET,
    NO_PIN,
    FIELDS,
    JSON,
    CSV
};

static const struct command_option options[] = {
    {"all", 'a', NULL, "count the whole node, with its memory traffic and energy", NULL},
    {"cpus", 'C', "CPUS", "run on these CPUs and count them: 0-3,8 or S1 or S0:0-3", NULL},
    {"no-pin", NO_PIN, NULL, "with -C, let the command run anywhere", NULL},
    {"group", 'g', "GROUP",
     "groups, quantities, metrics or PAPI presets to count; see jobmeter groups", SHIPPED_GROUPS},
    {"fields", FIELDS, "FIELDS",
     "count for these fields of 'jobmeter acct -e', and show them as the metrics", NULL},
    {"format", FIELDS, "FIELDS", NULL, NULL},
    {"regions", 'm', NULL, "leave every counter to the program's marked regions", NULL},
    {"interval", 'I', "TIME", "also print a timeline: milliseconds, or 500ms, 2s, 1min", NULL},
    {"per-cpu", PER_CPU, NULL, "also give each CPU; implies -a, unless there is -C", NULL},
    {"per-socket", PER_SOCKET, NULL, "also give each socket; implies -a, unless there is -C", NULL},
    {"json", JSON, NULL, "print one JSON record, on the last line of standard output", NULL},
    {"csv", CSV, NULL, "print CSV, a value a row, on standard output", NULL},
    {"output", 'o', "FILE", "write the report there; - is standard output", NULL},
    {0}};

struct run {
    const struct invocation *invocation;
    bool counts_cpus;
    bool regions_only;
    double interval;            /* 0 without a timeline */
    char group[512];            /* as it was typed */
    char counted[COUNTED_SIZE]; /* without the fields, and with what they need */
    struct run_fields fields;
    char regions_path[PATH_MAX];
    char cpu_list[CPULIST_SIZE];

    struct machine machine;
    hwloc_bitmap_t cpus;
    struct counters_plan *plan;
    struct counters_plan *regions_plan; /* with -m */
    struct counters *counters;
    struct process process;
    const struct report_format *format;
    struct run_report report;
};

/* In seconds, or 0 if it is not a time. A bare number is milliseconds, as in perf stat. */
static double parse_interval(const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1e-3}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}};
    char *unit;
    double number = strtod(text, &unit);

    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            return number * units[i].seconds;
    return 0;
}

static int join_groups(struct run *run)
{
    size_t used = 0;

    strcpy(run->group, option_given(run->invocation, FIELDS) ? "" : "default");
    for (size_t i = 0; i < run->invocation->noptions; i++) {
        const struct given_option *option = &run->invocation->options[i];

        if (option->key == 'g')
            used += (size_t)snprintf(run->group + used, sizeof run->group - used, "%s%s",
                                     used ? "," : "", option->value);
        if (used >= sizeof run->group)
            return usage_error(run->invocation, "-g takes at most %zu bytes",
                               sizeof run->group - 1);
    }
    return 0;
}

static int read_options(struct run *run)
{
    const struct invocation *invocation = run->invocation;
    const char *interval = option_value(invocation, 'I');

    if (invocation->argc == 0)
        return usage_error(invocation, "name a command to measure, as in: jobmeter run -a sleep 1");
    if (option_given(invocation, 'a') && option_given(invocation, 'C'))
        return usage_error(invocation, "give either -a or -C");
    if (option_given(invocation, JSON) && option_given(invocation, CSV))
        return usage_error(invocation, "give either --json or --csv");
    run->interval = interval ? parse_interval(interval) : 0;
    if (interval && !(run->interval >= MIN_INTERVAL && run->interval <= MAX_INTERVAL))
        return usage_error(invocation, "-I %s is not a time from 10ms to 24h", interval);

    run->report.per_cpu = option_given(invocation, PER_CPU);
    run->report.per_socket = option_given(invocation, PER_SOCKET);
    run->counts_cpus = option_given(invocation, 'a') || option_given(invocation, 'C') ||
                       run->report.per_cpu || run->report.per_socket;
    run->regions_only = option_given(invocation, 'm');
    run->format = option_given(invocation, JSON)  ? &json_format
                  : option_given(invocation, CSV) ? &csv_format
                                                  : &text_format;
    return join_groups(run);
}

static int choose_cpus(struct run *run, struct error *error)
{
    const char *list = option_value(run->invocation, 'C');

    if (!run->counts_cpus)
        return 0;
    if (!(run->cpus = machine_cpus(&run->machine, list, error)))
        return -1;
    run->report.cpus = cpulist_format(run->cpu_list, run->cpus);
    if (list && !option_given(run->invocation, NO_PIN))
        run->process.cpus = run->cpus;
    return 0;
}

static int make_plans(struct run *run, struct error *error)
{
    char names[sizeof "cpu_time," + sizeof run->counted];

    if (run_fields_read(&run->fields, &run->machine, option_value(run->invocation, FIELDS),
                        run->group, run->cpus, run->counted, error) < 0)
        return -1;
    snprintf(names, sizeof names, "cpu_time,%s", run->counted);
    if (run->regions_only &&
        !(run->regions_plan = machine_plan(&run->machine, names, COUNTERS_PLAN_TASKS, error)))
        return -1;
    run->plan = machine_plan(&run->machine, run->regions_only ? "cpu_time" : names,
                             run->counts_cpus ? 0 : COUNTERS_PLAN_TASKS, error);
    return run->plan ? 0 : -1;
}

/* A stream of its own even for standard error, so that the report is written in one piece. */
static int open_output(struct run *run, struct error *error)
{
    const char *path = option_value(run->invocation, 'o');

    if (path && strcmp(path, "-") != 0) {
        run->report.out = fopen(path, "we");
    } else {
        int fd = path || run->format != &text_format ? STDOUT_FILENO : STDERR_FILENO;

        run->report.out = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    }
    if (!run->report.out)
        return fail(error, "cannot write %s: %s", path ? path : "the report", strerror(errno));
    return 0;
}

/* A program that marks regions appends them to this file as it ends. */
static int offer_regions_file(struct run *run, struct error *error)
{
    int fd = mkstemp(temporary_template(run->regions_path, "regions"));

    if (fd < 0) {
        fail(error, "cannot make %s: %s; set TMPDIR", run->regions_path, strerror(errno));
        *run->regions_path = '\0';
        return run->regions_only ? -1 : 0;
    }
    close(fd);
    setenv("COUNTERS_REPORT", run->regions_path, true);
    setenv("COUNTERS_GROUP", run->counted, true);
    setenv("COUNTERS_SITE_DIR", run->machine.config->counters_site_dir, false);
    return 0;
}

static int attach_counters(struct run *run, struct error *error)
{
    /* This process never calls exec, so only the command that inherits its events is counted.
     * The kernel's account of CPU time serves for the total. The first event on a task can stall
     * for 8 ms, so one is opened for CPU time only where a timeline needs it. */
    unsigned flags =
        COUNTERS_INHERIT | COUNTERS_ON_EXEC | (run->interval > 0 ? 0 : COUNTERS_NO_CPU_TIME);
    struct counters_error cause;

    if (run->counts_cpus)
        run->counters = machine_count_cpus(run->plan, run->cpus, error);
    else if (!(run->counters = counters_open_task(run->plan, 0, flags, &cause)))
        fail(error, "%s", cause.text);
    return run->counters ? 0 : -1;
}

static int prepare(struct run *run, struct error *error)
{
    struct counters_options wanted = machine_options(run->invocation);

    wanted.tasks_only = !run->counts_cpus;
    if (machine_open(&run->machine, NULL, wanted, error) < 0)
        return -1;
    machine_log_problems(&run->machine);
    run->process.argv = run->report.argv = run->invocation->argv;
    run->process.file_limit = run->machine.file_limit;
    run->report.hardware = run->machine.hardware;
    run->report.group = run->counted;
    run->report.fields = &run->fields;
    if (choose_cpus(run, error) < 0 || make_plans(run, error) < 0 || open_output(run, error) < 0 ||
        offer_regions_file(run, error) < 0)
        return -1;
    run_gpus_start(&run->report.gpus, run->machine.config, option_given(run->invocation, 'a'));
    process_prepare(&run->process);
    return attach_counters(run, error);
}

static void report_interval(struct run *run, struct interval_sum *sum)
{
    struct reading interval;

    interval_take(sum, run->counters, &interval);
    run->format->interval(&run->report, &interval);
    run->report.intervals++;
    fflush(run->report.out);
}

/* Read the counters until the command ends. A long interval is the sum of shorter reads. */
static void watch(struct run *run)
{
    double span = run->interval > 0 ? run->interval : READ_INTERVAL;
    unsigned reads_per_interval = (unsigned)(span / READ_INTERVAL - 1e-9) + 1;
    double period = span / reads_per_interval;
    double poll = counters_plan_poll_interval(run->plan);
    double due = steady_seconds() + period;
    struct interval_sum sum = {0};

    for (bool ended = false; !ended;) {
        double left = due - steady_seconds();

        ended = process_wait(&run->process, fmax(poll > 0 ? fmin(left, poll) : left, 0));
        if (!ended && (left = due - steady_seconds()) > 0) {
            counters_poll(run->counters);
            continue;
        }
        counters_read(run->counters);
        /* After a stop, the reads that were missed are not made up for. */
        due += period * (double)(1 + (long)(-left / period));
        if (run->interval == 0)
            continue;
        interval_add(&sum, run->counters);
        if (ended || sum.reads == reads_per_interval)
            report_interval(run, &sum);
    }
}

static void take_total(struct run *run)
{
    const struct counters_part *part = counters_total(run->counters);
    const struct process *process = &run->process;
    struct reading *total = &run->report.total;
    struct counters_value own = {.coverage = 1};

    reading_init(total, READING_TOTAL, run->plan, part->seconds, part->values);
    if (process->left_children) {
        own.quality = COUNTERS_PARTIAL;
        own.reason = "the command left processes running, which are not included";
    }
    run_gpus_finish(&run->report.gpus, option_given(run->invocation, 'a'));
    total->gpus = run->report.gpus.has_total ? &run->report.gpus.total : NULL;
    total->memory_peak = own;
    total->memory_peak.value = process->peak_bytes;
    if (!run->counts_cpus) {
        own.value = process->user_seconds + process->system_seconds;
        total->values[counters_plan_find(run->plan, "cpu_time")] = own;
    }
    if (!option_given(run->invocation, 'C') || process->cpus)
        counters_plan_check(run->plan, total->values, process->user_seconds);
}

static void load_regions(struct run *run)
{
    struct counters_error cause;
    struct stat file;

    if (stat(run->regions_path, &file) < 0 || file.st_size == 0) {
        if (run->regions_only)
            log_line("%s reported no regions; it must call counters_regions_close, see counters(3)",
                     run->process.argv[0]);
        return;
    }
    run->report.regions = counters_regions_load(run->regions_only ? run->regions_plan : run->plan,
                                                run->regions_path, &cause);
    if (!run->report.regions)
        log_line("%s", cause.text);
}

static int measure(struct run *run)
{
    int status = process_start(&run->process);

    if (status != 0)
        return status;
    watch(run);
    take_total(run);
    load_regions(run);
    run->report.counters = run->counters;
    run->report.exit_status = status = process_exit_status(&run->process);

    bool lost = run->format->summary(&run->report) < 0;
    if ((fflush(run->report.out) != 0 || ferror(run->report.out)) && errno != EPIPE) {
        log_line("cannot write the report: %s", strerror(errno));
        lost = true;
    }
    return lost && status == 0 ? EXIT_CANNOT_MEASURE : status;
}

static void release(struct run *run)
{
    if (*run->regions_path)
        unlink(run->regions_path);
    /* So that closing the regions does not append them to anybody's file. */
    unsetenv("COUNTERS_REPORT");
    if (run->report.out)
        fclose(run->report.out);
    counters_regions_close(run->report.regions);
    gpu_watch_release(&run->report.gpus.watch);
    counters_close(run->counters);
    counters_plan_close(run->regions_plan);
    counters_plan_close(run->plan);
    hwloc_bitmap_free(run->cpus);
    metrics_destroy(run->fields.metrics);
    machine_close(&run->machine);
}

static int run_main(const struct invocation *invocation)
{
    struct run run = {.invocation = invocation};
    struct error error;
    int status = read_options(&run);

    if (status != 0)
        return status;
    if (prepare(&run, &error) == 0) {
        status = measure(&run);
    } else {
        command_failed(&error);
        status = EXIT_CANNOT_MEASURE;
    }
    release(&run);
    process_repeat_signal(&run.process);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "measure a command, without Slurm",
    .operands = "[--] COMMAND [ARG...]",
    .description =
        "Run a command and count its own processes, or with -a the whole node. Memory traffic and "
        "energy are metered for whole sockets, so they need -a or -C, and those need root or a "
        "perf_event_paranoid of 0. Regions that the program marks with libcounters are reported "
        "too, and so are the GPUs that it uses. Tables go to standard error.\n"
        "Signals are passed on, and the exit status is the command's: 125 if jobmeter itself "
        "failed, 126 if the command cannot be executed, and 127 if it was not found.",
    .runs_command = true,
    .options = {options, machine_option_table},
    .examples =
        (const struct command_example[]){
            {"A program's FLOP, instructions and CPU time", "jobmeter run ./solver input"},
            {"The node's bandwidth, by socket", "jobmeter run -g MEM --per-socket ./solver input"},
            {"Power, twice a second", "jobmeter run -a -g ENERGY -I 500 sleep 10"},
            {"Your own choice of fields", "jobmeter run -a --fields flop_share,mem_bw ./solver"},
            {"A record for a script", "jobmeter run --json -o run.json -- make -j8"},
            {0}},
    .run = run_main,
};
