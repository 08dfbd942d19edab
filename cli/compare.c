/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter compare */
#include <stdlib.h>

#include "cli/report_options.h"
#include "report/render/compare.h"

static const struct command_option options[] = {
    {"format", 'o', "FIELDS", "these fields of 'jobmeter acct -e', in place of the usual ones",
     NULL},
    {"fields", 'o', "FIELDS", NULL, NULL},
    {"csv", OPTION_CSV, NULL, "print CSV in base units; the notes go to standard error", NULL},
    {"json", OPTION_JSON, NULL, "print every figure of both, the ratios and the notes as JSON",
     NULL},
    {0},
};

static const struct command_example examples[] = {
    {"Did the new build help?", "jobmeter compare 1234 1235"},
    {"Two steps of one job", "jobmeter compare 1234.0 1234.1"},
    {"Your own choice of fields", "jobmeter compare 1234 1235 -o flop_share,ipc,energy_dram"},
    {0},
};

static int print_comparison(const struct invocation *invocation, struct report *report,
                            struct comparison *comparison, struct error *error)
{
    if (report_read_fields(report, invocation, NULL, error) < 0)
        return report_refuse_field(report, invocation, error);
    comparison->fields = report->fields;
    comparison_make(comparison);
    if (comparison_write(stdout, &report->layout, comparison, error) < 0)
        return command_failed(error);
    for (size_t i = 0; report->layout.csv && i < comparison->nnotes; i++)
        log_line("%s", comparison->notes[i]);
    return EXIT_SUCCESS;
}

static int compare(const struct invocation *invocation, struct report *report, struct error *error)
{
    struct profile *profiles[2] = {0};

    if (invocation->argc != 2)
        return usage_error(invocation, "name two jobs or steps");
    bool loaded = report_connect(report, invocation, error) == 0;
    for (size_t i = 0; loaded && i < 2; i++)
        loaded = (profiles[i] = profile_load(report->source, report->metrics, invocation->argv[i],
                                             0, report->now, error));
    int status =
        loaded ? print_comparison(invocation, report,
                                  &(struct comparison){.a = profiles[0], .b = profiles[1]}, error)
               : command_failed(error);
    profile_destroy(profiles[0]);
    profile_destroy(profiles[1]);
    return status;
}

static int run(const struct invocation *invocation)
{
    return report_run(invocation, compare);
}

const struct command compare_command = {
    .name = "compare",
    .summary = "two jobs side by side",
    .operands = "JOB JOB",
    .description =
        "Put the time, FLOP, memory traffic and energy of two jobs or steps side by side, with the "
        "change from the first to the second. Notes say where the hardware, the allocation, the "
        "sharing of sockets or the energy's scope differed. A partial number gets no change.",
    .options = {options, source_options},
    .examples = examples,
    .run = run,
};
