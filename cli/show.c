/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter show */
#include <limits.h>
#include <stdlib.h>

#include "cli/report_options.h"
#include "report/render/show.h"

enum {
    OPTION_HTML = OPTION_NO_LETTER,
    OPTION_STEPS,
    OPTION_NODES,
    OPTION_ATTEMPT,
    OPTION_RULES,
    OPTION_PRINT_RULES,
};

static const struct command_option options[] = {
    {"job", 'j', "JOB", "the job, for hands that are used to sacct", NULL},
    {"steps", OPTION_STEPS, NULL, "list every step, not only the largest", NULL},
    {"nodes", OPTION_NODES, NULL, "list every node", NULL},
    {"format", 'o', "FIELDS", "these fields of 'jobmeter acct -e', in place of the usual figures",
     NULL},
    {"fields", 'o', "FIELDS", NULL, NULL},
    {"html", OPTION_HTML, NULL,
     "print one self-contained page, with a roofline, timelines and a heat map of the nodes", NULL},
    {"json", OPTION_JSON, NULL, "print the verdicts, every figure and every node as JSON", NULL},
    {"attempt", OPTION_ATTEMPT, "N", "the Nth run of a requeued job, not its last", NULL},
    {"co2", OPTION_CO2, "GRAMS", "grams of CO2 for each kWh, in place of the site's factor", NULL},
    {"rules", OPTION_RULES, "FILE", "judge by these rules, not the site's", NULL},
    {"print-rules", OPTION_PRINT_RULES, NULL, "print the shipped rules, to start your own from",
     NULL},
    {0},
};

static const struct command_example examples[] = {
    {"Why was job 1234 slow?", "jobmeter show 1234"},
    {"One of its steps", "jobmeter show 1234.0"},
    {"A page with a roofline", "jobmeter show 1234 --html > 1234.html"},
    {"Energy and CO2 at 380 g a kWh", "jobmeter show 1234 --co2 380"},
    {0},
};

static int print_profile(const struct invocation *invocation, struct report *report,
                         struct profile *profile, struct error *error)
{
    const char *path = option_value(invocation, OPTION_RULES);
    struct show_options show = {report->layout, &report->fields,
                                option_given(invocation, OPTION_STEPS),
                                option_given(invocation, OPTION_NODES)};

    if (show.all_nodes && !profile_is_of_job(profile))
        return usage_error(invocation, "--nodes is for a whole job; leave out the step");
    if (report_read_fields(report, invocation, NULL, error) < 0)
        return report_refuse_field(report, invocation, error);
    struct rules *rules =
        rules_load(path ? path : report->config->reports_rules, report->metrics, error);
    int result = rules ? show_write(stdout, &show, profile, rules, error) : -1;
    free(rules);
    return result < 0 ? command_failed(error) : EXIT_SUCCESS;
}

static int show(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *id = option_value(invocation, 'j');
    struct profile *profile;
    double attempt = 0;

    if (invocation->argc + (id != NULL) > 1)
        return usage_error(invocation, "name one job; 'jobmeter compare' takes two");
    if (!id && !(id = invocation->argv[0]) && !(id = getenv("SLURM_JOB_ID")))
        return usage_error(invocation, "name a job; 'jobmeter acct' lists yours");
    if ((report->layout.html = option_given(invocation, OPTION_HTML)) && report->layout.json)
        return usage_error(invocation, "choose one of --html and --json");
    if (option_number(invocation, OPTION_ATTEMPT, 1, INT_MAX, &attempt) < 0)
        return EXIT_USAGE;
    if (report_connect(report, invocation, error) < 0 ||
        !(profile = profile_load(report->source, report->metrics, id, (size_t)attempt, report->now,
                                 error)))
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
    .operands = "JOB",
    .description =
        "Judge one job or step, running or ended, on one screen: a verdict with its evidence and "
        "advice, the use of cores, arithmetic and memory against their peaks, energy, a timeline "
        "and the steps. A number that is partial or unavailable never leads to a verdict.\n"
        "JOB is an id as sacct takes it: 1234, 1234_7, 1234+1, 1234.0 or 1234.batch. Inside a job "
        "it may be left out.",
    .options = {options, source_options},
    .examples = examples,
    .run = run,
};
