/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter acct: sacct's selection and layout, with what was measured. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/accounting/listing.h"
#include "cli/accounting/sorter.h"
#include "cli/output/terminal.h"
#include "cli/rows/asked.h"
#include "cli/rows/measure.h"
#include "cli/rows/selection.h"
#include "cli/rows/source.h"

#define MEASURED_FIELDS "cpu_eff,flop_rate,mem_bw,energy%9"
#define DEFAULT_FIELDS "JobID%-16,JobName,State,Elapsed,NCPUS%5," MEASURED_FIELDS
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define LONG_FIELDS                                                                                \
    "JobID%-16,JobIDRaw,JobName,User,Account,Partition,State,ExitCode,Start,Elapsed,NNodes,"       \
    "AllocCPUS,gpus,NTasks,cpu_time,cpu_eff,memory_peak,ipc,clock,flops,flop_rate,mem_bytes,"      \
    "mem_bw,energy,energy_package,energy_dram,energy_gpu,power,quality,coverage"
#define CSV_FIELDS                                                                                 \
    "JobID,JobName,User,Account,Partition,State,Start,End,seconds,NNodes,AllocCPUS,cpu_time,"      \
    "cpu_time_quality,flops,flops_quality,mem_bytes,mem_bytes_quality,energy,energy_quality,"      \
    "energy_scope,coverage"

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

struct report {
    struct query query;
    struct columns columns;
    struct listing listing;
    struct sorter *sorter;
    bool truncates;

    FILE *out;   /* where the current job goes; NULL before the first */
    int64_t key; /* of the current job */
    size_t njobs;
    bool shows_progress;
    struct asked asked;
};

static int read_default_columns(struct report *report, struct error *error)
{
    struct columns *columns = &report->columns;
    const char *ours = getenv("JOBMETER_FORMAT"), *theirs = getenv("SACCT_FORMAT");
    struct error cause;

    if (ours && *ours)
        return columns_add(columns, ours, false, &cause) < 0
                   ? fail(error, "JOBMETER_FORMAT: %s", cause.text)
                   : 0;
    if (report->listing.layout.table.csv)
        return columns_add(columns, CSV_FIELDS, false, error);
    if (theirs && columns_add(columns, theirs, true, &cause) < 0)
        return fail(error, "SACCT_FORMAT: %s", cause.text);
    if (columns_add(columns, columns->count ? MEASURED_FIELDS : DEFAULT_FIELDS, false, error) < 0)
        return -1;
    /* There, values carry no marks. */
    return report->listing.style.for_programs ? columns_add(columns, "quality", false, error) : 0;
}

static int read_columns(struct report *report, const struct invocation *invocation,
                        struct error *error)
{
    struct columns *columns = &report->columns;
    if (option_given(invocation, 'o') && option_given(invocation, 'l'))
        return fail(error, "-o and -l exclude each other: choose one");
    for (size_t i = 0; i < invocation->noptions; i++)
        if (invocation->options[i].key == 'o' &&
            columns_add(columns, invocation->options[i].value, false, error) < 0)
            return -1;
    if (option_given(invocation, 'o') && columns->count == 0)
        return fail(error, "-o names no field: -e lists them");
    if (option_given(invocation, 'b') && columns_add(columns, BRIEF_FIELDS, false, error) < 0)
        return -1;
    if (option_given(invocation, 'l') && columns_add(columns, LONG_FIELDS, false, error) < 0)
        return -1;
    return columns->count ? 0 : read_default_columns(report, error);
}

static int read_style(struct report *report, const struct invocation *invocation, time_t now,
                      struct error *error)
{
    static const char letters[] = "KMGTP";
    const char *units = option_value(invocation, OPTION_UNITS);
    const char *letter = units && *units ? strchr(letters, toupper((unsigned char)*units)) : NULL;
    if (units && !letter)
        return fail(error, "--units: '%.60s' is not one of K, M, G, T and P", units);
    if (layout_read(&report->listing.layout, invocation, error) < 0)
        return -1;
    report->listing.style = (struct cell_style){
        .columns = &report->columns,
        .for_programs = layout_is_for_programs(&report->listing.layout),
        .no_convert = option_given(invocation, OPTION_NOCONVERT),
        .units = letter ? (int)(letter - letters) + 1 : UNITS_AUTO,
        .time_format = report->listing.layout.table.csv ? NULL : getenv("SLURM_TIME_FORMAT"),
        .now = now,
    };
    return 0;
}

static int read_selection(struct report *report, const struct invocation *invocation, time_t now,
                          struct error *error)
{
    struct query *query = &report->query;
    if (selection_read(query, invocation, now, error) < 0)
        return -1;
    for (int i = 0; i < invocation->argc; i++)
        if (selection_add_ids(query, invocation->argv[i], error) < 0)
            return -1;
    if (asked_read(&report->asked, query, error) < 0)
        return -1;

    query->steps = !option_given(invocation, 'X');
    query->duplicates = option_given(invocation, 'D');
    query->fields = BIT(F_KEY) | (report->asked.count ? ID_FIELDS : 0);
    if ((report->truncates = option_given(invocation, 'T')))
        query->fields |=
            BIT(F_START) | BIT(F_END) | BIT(F_SUSPENDED) | BIT(F_START_MS) | BIT(F_END_MS);
    return selection_defaults(query, invocation, now, error);
}

static int read_options(struct report *report, const struct invocation *invocation,
                        struct error *error)
{
    const char *sort = option_value(invocation, OPTION_SORT);
    time_t now = time(NULL);
    if (read_style(report, invocation, now, error) < 0 ||
        read_columns(report, invocation, error) < 0 ||
        read_selection(report, invocation, now, error) < 0 ||
        (sort && !(report->sorter = sorter_create(sort, error))))
        return -1;
    if (report->sorter)
        sorter_require(report->sorter, &report->query);
    listing_require(&report->listing, &report->query);
    return 0;
}

/* Slurm's times are cut as sacct -T cuts them, and the amounts in proportion. */
static void truncate_row(struct row *row, const struct query *query, int64_t now)
{
    int64_t end = query->end && query->end < now ? query->end : now;
    bool is_cut = (row->start > 0 && row->start < query->start) || row->end <= 0 || row->end > end;
    if (!is_cut && row->start > 0)
        return;
    if (row->end <= 0 || row->end > end)
        row->end = end;
    if (row->start <= 0 || row->start > row->end)
        row->start = row->end;
    else if (row->start < query->start)
        row->start = query->start;
    int64_t ran = row->end - row->start - (row->suspended > 0 ? row->suspended : 0);
    row->slurm_elapsed = ran > 0 ? ran : 0;

    if (row->start_ms < 0)
        return;
    double share = share_within(row->start_ms, row->end_ms, query->start * 1000,
                                query->end ? query->end * 1000 : INT64_MAX);
    row->elapsed *= share;
    row->extras = share < 1 ? "" : row->extras;
    for (bit_set left = query->quantities; left; left &= left - 1) {
        struct amount *amount = &row->amounts[first_bit(left)];
        amount_take_share(amount, first_bit(left), share);
        if (share == 0 && ran > 0)
            *amount = amount_unavailable("nothing has been reported for that window");
    }
}

static int begin_job(struct report *report, const struct row *row, struct error *error)
{
    if (report->out)
        listing_end_job(&report->listing, report->out);
    report->key = row->key;
    if (report->shows_progress)
        progress_update("jobs read", report->njobs, 0);
    if (report->sorter)
        return (report->out = sorter_add(report->sorter, row, &report->listing.style, error)) ? 0
                                                                                              : -1;

    /* The header waits for the first row, so that a failure prints nothing but its message. */
    if (report->out)
        fputs_unlocked(listing_separator(&report->listing), stdout);
    else
        listing_begin(&report->listing, stdout);
    report->out = stdout;
    return ferror_unlocked(stdout) ? fail(error, "cannot write the output") : 0;
}

static int put_row(const struct row *row, void *arg, struct error *error)
{
    struct report *report = arg;
    struct row truncated;
    if (report->truncates) {
        truncated = *row;
        truncate_row(&truncated, &report->query, report->listing.style.now);
        row = &truncated;
    }
    if (!report->out || row->key != report->key) {
        if (begin_job(report, row, error) < 0)
            return -1;
        report->njobs++;
    }
    asked_tick(&report->asked, row);
    listing_put(&report->listing, report->out, row);
    return 0;
}

static int print_report(struct report *report, struct source *source, struct error *error)
{
    static char buffer[64 * 1024];
    struct stat output;
    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
    /* The rows themselves show progress on a terminal, and a pipe may lead to a pager. */
    report->shows_progress =
        report->sorter || (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode));

    int result = source_query(source, &report->query, put_row, report, error);
    progress_clear();
    if (result < 0)
        return -1;
    if (report->out)
        listing_end_job(&report->listing, report->out);
    if (report->out != stdout)
        listing_begin(&report->listing, stdout);
    if (report->sorter &&
        sorter_print(report->sorter, stdout, listing_separator(&report->listing), error) < 0)
        return -1;
    listing_end(&report->listing, stdout);
    fflush(stdout);
    return asked_check(&report->asked, source, error);
}

static int run(const struct invocation *invocation)
{
    if (option_given(invocation, 'e')) {
        columns_describe(stdout);
        return EXIT_SUCCESS;
    }
    struct report report = {0};
    struct source *source = NULL;
    struct error error;
    int status = EXIT_SUCCESS;

    if (read_options(&report, invocation, &error) < 0)
        status = usage_error(invocation, "%s", error.text);
    else if (!(source = source_open(invocation, &error)) ||
             print_report(&report, source, &error) < 0)
        status = ferror(stdout) ? EXIT_SUCCESS : command_failed(&error); /* main tells of that */
    source_close(source);
    sorter_destroy(report.sorter);
    asked_clear(&report.asked);
    query_clear(&report.query);
    return status;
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
