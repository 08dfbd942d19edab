/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter acct: sacct's selection and layout, with what was measured. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/report_options.h"
#include "cli/selection.h"
#include "report/model/filters.h"
#include "report/model/job_gpus.h"
#include "report/render/listing.h"

#define MEASURED_FIELDS "cpu_eff,flop_rate,mem_bw,energy%9"
#define DEFAULT_FIELDS "JobID%-16,JobName,State,Elapsed,NCPUS%5," MEASURED_FIELDS
#define GPU_FIELDS "gpu_util,gpu_flop_rate,gpu_mem_bw"
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define LONG_FIELDS                                                                                \
    "JobID%-16,JobIDRaw,JobName,User,Account,Partition,State,ExitCode,Start,Elapsed,NNodes,"       \
    "AllocCPUS,gpus,NTasks,cpu_time,cpu_eff,memory_peak,ipc,clock,flops,flop_rate,mem_bytes,"      \
    "mem_bw,energy,energy_package,energy_dram,energy_gpu,power,quality,coverage"

enum {
    OPTION_UNITS = OPTION_NO_LETTER,
    OPTION_NOCONVERT,
    OPTION_SORT,
    OPTION_IGNORED,
};

static const struct command_option options[] = {
    {"allocations", 'X', NULL, "jobs only, without their steps", NULL},
    {"duplicates", 'D', NULL, "every attempt of a requeued job, and every job of a reused id",
     NULL},
    {"truncate", 'T', NULL, "cut times at the window's edges, and the amounts with them", NULL},
    {"format", 'o', "FIELDS", "these fields, each perhaps with a width: jobid%-20,flops", NULL},
    {"fields", 'o', "FIELDS", NULL, NULL},
    {"helpformat", 'e', NULL, "list the fields", NULL},
    {"help-fields", 'e', NULL, NULL, NULL},
    {"brief", 'b', NULL, "id, state and exit code", NULL},
    {"long", 'l', NULL, "many fields", NULL},
    {"sort", OPTION_SORT, "FIELDS", "order jobs by these fields; -energy puts the most first",
     NULL},
    {"units", OPTION_UNITS, "UNIT", "show amounts in K, M, G, T or P", "K M G T P"},
    {"noconvert", OPTION_NOCONVERT, NULL, "show amounts in base units", NULL},
    {"array", OPTION_IGNORED, NULL, "accepted, as sacct's; tasks that ran are always apart", NULL},
    {"local", OPTION_IGNORED + 1, NULL, "accepted, as sacct's; a server holds one cluster", NULL},
    {0},
};

static int read_default_columns(struct columns *columns, const struct layout *layout,
                                struct error *error)
{
    const char *ours = getenv("JOBMETER_FORMAT"), *theirs = getenv("SACCT_FORMAT");
    struct error cause;

    if (ours && *ours)
        return columns_add(columns, ours, false, &cause) < 0
                   ? fail(error, "JOBMETER_FORMAT: %s", cause.text)
                   : 0;
    if (layout->csv)
        return columns_add(columns, CSV_FIELDS, false, error);
    if (theirs && columns_add(columns, theirs, true, &cause) < 0)
        return fail(error, "SACCT_FORMAT: %s", cause.text);
    if (columns_add(columns, columns->count ? MEASURED_FIELDS : DEFAULT_FIELDS, false, error) < 0)
        return -1;
    /* There, values carry no marks. */
    if (layout_is_for_programs(layout))
        return columns_add(columns, "quality", false, error);
    /* If the source fails, the listing will say why. */
    return cluster_has_gpus(metrics_source(columns->metrics), &cause) > 0
               ? columns_add(columns, GPU_FIELDS, false, error)
               : 0;
}

static int read_columns(struct columns *columns, const struct layout *layout,
                        const struct invocation *invocation, struct error *error)
{
    if (option_given(invocation, 'o') && option_given(invocation, 'l'))
        return fail(error, "-o and -l exclude each other: choose one");
    for (size_t i = 0; i < invocation->noptions; i++)
        if (invocation->options[i].key == 'o' &&
            columns_add(columns, invocation->options[i].value, false, error) < 0)
            return -1;
    if (option_given(invocation, 'o') && columns->count == 0)
        return fail(error, "-o names no field: -e lists them");
    if (layout->json)
        return 0;
    if (option_given(invocation, 'b') && columns_add(columns, BRIEF_FIELDS, false, error) < 0)
        return -1;
    if (option_given(invocation, 'l') && columns_add(columns, LONG_FIELDS, false, error) < 0)
        return -1;
    return columns->count ? 0 : read_default_columns(columns, layout, error);
}

static int read_style(struct cell_style *style, const struct report *report,
                      const struct invocation *invocation, struct error *error)
{
    static const char letters[] = "KMGTP";
    const char *units = option_value(invocation, OPTION_UNITS);
    const char *letter = units && *units ? strchr(letters, toupper((unsigned char)*units)) : NULL;
    if (units && strcasestr(units, "wh"))
        return fail(error, "--units sets only a prefix; for kilowatt-hours, use -o energy_kwh");
    if (units && (!letter || units[1 + strspn(units + 1, "iIbB \t\r")]))
        return fail(error, "--units: '%.60s' is not one of K, M, G, T and P", units);
    *style = (struct cell_style){
        .for_programs = layout_is_for_programs(&report->layout),
        .no_convert = option_given(invocation, OPTION_NOCONVERT),
        .units = letter ? (int)(letter - letters) + 1 : UNITS_AUTO,
        .time_format = report->layout.csv ? NULL : getenv("SLURM_TIME_FORMAT"),
        .now = report->now,
    };
    return 0;
}

static int read_selection(struct report *report, const struct invocation *invocation,
                          struct error *error)
{
    struct query *query = &report->query;
    if (selection_read(query, invocation, report->now, error) < 0)
        return -1;
    for (int i = 0; i < invocation->argc; i++)
        if (filter_add_list(query, FILTER_ID, invocation->argv[i], error) < 0)
            return -1;
    query->steps = !option_given(invocation, 'X');
    query->duplicates = option_given(invocation, 'D');
    return selection_defaults(query, invocation, report->now, error);
}

/* The shipped fields are listed even where there is no source for the site's own. */
static int describe(const struct invocation *invocation, struct report *report, struct error *error)
{
    if (report_connect(report, invocation, error) < 0 &&
        !(report->metrics = metrics_create(NULL, 0, error)))
        return command_failed(error);
    metrics_load_groups(report->metrics, NULL);
    columns_describe(stdout, report->metrics);
    return EXIT_SUCCESS;
}

static int print_listing(struct listing *listing, struct report *report, struct error *error)
{
    static char buffer[64 * 1024];
    struct stat output;

    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
    /* The rows themselves show progress on a terminal, and a pipe may lead to a pager. */
    if (!listing->sorter && !(fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode)))
        source_set_progress(report->source, NULL);
    int result = listing_write(listing, report->source, &report->query, error);
    sorter_destroy(listing->sorter);
    /* main() tells of output that cannot be written. */
    return result == 0 || ferror(stdout) ? EXIT_SUCCESS : command_failed(error);
}

static int list(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *sort = option_value(invocation, OPTION_SORT), *folder = getenv("TMPDIR");
    struct columns columns = {.jobs = &report->query};
    struct listing listing = {stdout, report->layout, .columns = &columns,
                              .truncates = option_given(invocation, 'T')};

    if (option_given(invocation, 'e'))
        return describe(invocation, report, error);
    if (read_style(&listing.style, report, invocation, error) < 0 ||
        read_selection(report, invocation, error) < 0)
        return usage_error(invocation, "%s", error->text);
    if (report_connect(report, invocation, error) < 0)
        return command_failed(error);
    columns.metrics = report->metrics;
    if (read_columns(&columns, &report->layout, invocation, error) < 0 ||
        (sort && !(listing.sorter =
                       sorter_create(sort, &columns, folder && *folder ? folder : "/tmp", error))))
        return report_refuse_field(report, invocation, error);
    return print_listing(&listing, report, error);
}

static int run(const struct invocation *invocation)
{
    return report_run(invocation, list);
}

const struct command acct_command = {
    .name = "acct",
    .summary = "list jobs and steps with their FLOPS, bandwidth and energy, as sacct does",
    .operands = "[JOB...]",
    .description =
        "Lists jobs and their steps with what was measured, and takes sacct's options. Without "
        "any, it shows your jobs since midnight. A running job shows its totals so far.\n"
        "A mark follows each value that was not measured outright, and a legend explains it. "
        "$JOBMETER_FORMAT replaces the default fields; to those in $SACCT_FORMAT, the measured "
        "ones are added. $SLURM_TIME_FORMAT sets how times are shown.",
    .options = {selection_options, options, layout_options, source_options},
    .examples =
        (const struct command_example[]){
            {"One job, step by step", "jobmeter acct -j 1234"},
            {"Last week's jobs that used the most energy",
             "jobmeter acct -X -S now-1week --sort=-energy"},
            {"Your own choice of fields", "jobmeter acct -o jobid,jobname%20,flops,mem_bw,power"},
            {"For a spreadsheet", "jobmeter acct -X -S now-4weeks --csv"},
            {0},
        },
    .run = run,
};
