/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter show */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/report_options.h"
#include "report/render/series_sheet.h"
#include "report/render/show.h"

enum {
    OPTION_HTML = OPTION_NO_LETTER,
    OPTION_STEPS,
    OPTION_NODES,
    OPTION_SERIES,
    OPTION_ATTEMPT,
    OPTION_RULES,
    OPTION_PRINT_RULES,
};

static const struct command_option options[] = {
    {"job", 'j', "JOB", "the job, as sacct takes it", NULL},
    {"steps", OPTION_STEPS, NULL, "list every step, not only the largest", NULL},
    {"nodes", OPTION_NODES, NULL, "list every node", NULL},
    {"format", 'o', "FIELDS", "these fields of 'jobmeter acct -e', in place of the usual figures",
     NULL},
    {"fields", 'o', "FIELDS", NULL, NULL},
    {"html", OPTION_HTML, NULL,
     "print one self-contained page, with a roofline, timelines and a heat map of the nodes", NULL},
    {"json", OPTION_JSON, NULL, "print the verdicts, every figure and every node as JSON", NULL},
    {"series", OPTION_SERIES, NULL, "print the job's time series, as CSV or with --json", NULL},
    {"csv", OPTION_CSV, NULL, "with --series: CSV, which is the default", NULL},
    {"attempt", OPTION_ATTEMPT, "N", "the Nth run of a requeued job, not its last", NULL},
    {"co2", OPTION_CO2, "GRAMS", "grams of CO2 for each kWh, in place of the site's factor", NULL},
    {"rules", OPTION_RULES, "FILE", "judge by these rules, not the site's", NULL},
    {"print-rules", OPTION_PRINT_RULES, NULL, "print the shipped rules, to start your own from",
     NULL},
    {0},
};

static const struct command_example examples[] = {
    {"Why was job 1234 slow?", "jobmeter show 1234"},
    {"Your last job", "jobmeter show"},
    {"One step", "jobmeter show 1234.0"},
    {"A page with a roofline", "jobmeter show 1234 --html > 1234.html"},
    {"Its time series, for pandas or a spreadsheet", "jobmeter show 1234 --series > 1234.csv"},
    {"Energy and CO2 at 380 g a kWh", "jobmeter show 1234 --co2 380"},
    {0},
};

static int print_profile(const struct invocation *invocation, struct report *report,
                         struct profile *profile, struct error *error)
{
    bool wants_series = option_given(invocation, OPTION_SERIES);
    struct show_options show = {report->layout, &report->fields,
                                option_given(invocation, OPTION_STEPS),
                                option_given(invocation, OPTION_NODES)};

    if ((show.all_nodes || wants_series) && !profile_is_of_job(profile))
        return usage_error(invocation, "%s is for a whole job; leave out the step",
                           wants_series ? "--series" : "--nodes");
    if (report_read_fields(report, invocation, NULL, error) < 0)
        return report_refuse_field(report, invocation, error);
    int result = wants_series ? series_write(stdout, &report->layout, profile, error)
                              : show_write(stdout, &show, profile, error);
    return result < 0 ? command_failed(error) : EXIT_SUCCESS;
}

static int show(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *id = option_value(invocation, 'j');
    struct profile *profile;
    char last[ROW_ID_SIZE];
    double attempt = 0;

    if (invocation->argc + (id != NULL) > 1)
        return usage_error(invocation, "name one job; 'jobmeter compare' takes two");
    if (!id && !(id = invocation->argv[0]))
        id = getenv("SLURM_JOB_ID");
    if ((report->layout.html = option_given(invocation, OPTION_HTML)) && report->layout.json)
        return usage_error(invocation, "choose one of --html and --json");
    if (option_given(invocation, OPTION_SERIES) ? report->layout.html : report->layout.csv)
        return usage_error(invocation, "--series goes with --csv or --json, and --csv needs it");
    if (option_number(invocation, OPTION_ATTEMPT, 1, INT_MAX, &attempt) < 0)
        return EXIT_USAGE;
    if (report_connect(report, invocation, error) < 0 ||
        (!id && profile_find_last(report->source, getuid(), report->now, last, error) < 0))
        return command_failed(error);
    if (option_given(invocation, OPTION_RULES))
        metrics_set_rules(report->metrics, option_value(invocation, OPTION_RULES));
    if (!(profile = profile_load(report->source, report->metrics, id ? id : last, (size_t)attempt,
                                 report->now, error)))
        return command_failed(error);
    int status = print_profile(invocation, report, profile, error);
    profile_destroy(profile);
    return status;
}

static int run(const struct invocation *invocation)
{
    if (!option_given(invocation, OPTION_PRINT_RULES))
        return report_run(invocation, show);
    fputs(rules_shipped(), stdout);
    return EXIT_SUCCESS;
}

const struct command show_command = {
    .name = "show",
    .summary = "what held a job back, the evidence, and what to try",
    .operands = "[JOB]",
    .description =
        "Judge one job or step, running or ended, on one screen: what it asked for and used, a "
        "verdict with its evidence and advice, the use of cores, arithmetic and memory against "
        "their peaks, energy, a timeline and the steps. A number that is partial or unavailable "
        "never leads to a verdict.\n"
        "JOB is an id as sacct takes it: 1234, 1234_7, 1234+1, 1234.0 or 1234.batch. Without it, "
        "the job is the one that you are in, or else the last that you started.",
    .options = {options, source_options},
    .examples = examples,
    .run = run,
};
