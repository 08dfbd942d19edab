/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter advise */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/report_options.h"
#include "report/model/filters.h"
#include "report/model/profile.h"
#include "report/render/advice_sheet.h"

enum {
    OPTION_NAME = OPTION_NO_LETTER
};

static const struct command_option options[] = {
    {"job", 'j', "JOB", "the job, as sacct takes it", NULL},
    {"name", OPTION_NAME, "NAME", "your runs of this name, in place of a job's", NULL},
    {"json", OPTION_JSON, NULL, "JSON, in bytes and seconds", NULL},
    {0},
};

static int load(struct history *history, const struct invocation *invocation,
                const struct report *report, struct error *error)
{
    const struct values *ids = &report->query.filters[FILTER_ID];
    const char *name = option_value(invocation, OPTION_NAME);
    char last[ROW_ID_SIZE];

    if (name)
        return history_load_named(history, report->metrics, getuid(), name, 0, 0, error);
    if (ids->count == 0 &&
        profile_find_last(report->source, getuid(), report->now, last, error) < 0)
        return -1;
    return history_load_job(history, report->metrics, ids->count ? ids->items[0] : last, error);
}

static int advise(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *id = invocation->argc > 0 ? invocation->argv[0] : option_value(invocation, 'j');
    struct history history = {0};

    if (id && filter_add_list(&report->query, FILTER_ID, id, error) < 0)
        return usage_error(invocation, "%s", error->text);
    if (invocation->argc + option_given(invocation, 'j') + option_given(invocation, OPTION_NAME) >
            1 ||
        report->query.filters[FILTER_ID].count > 1)
        return usage_error(invocation, "name one job, or give --name");
    if (id && strchr(id, '.'))
        return usage_error(invocation, "advice is for a whole job; leave out the step");
    bool failed = report_connect(report, invocation, error) < 0 ||
                  load(&history, invocation, report, error) < 0 ||
                  advice_write(stdout, &report->layout, &history, error) < 0;
    history_clear(&history);
    return failed ? command_failed(error) : EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    return report_run(invocation, advise);
}

const struct command advise_command = {
    .name = "advise",
    .summary = "how much memory and time to ask for next time",
    .operands = "[JOB]",
    .description =
        "Prints #SBATCH lines for the next run of a job or an array, by default of the last that "
        "you started. They rest on its owner's last 20 submissions under its name, with all of an "
        "array's tasks. They never go below what one of those needed, and ask for more after a "
        "run that was killed at its limit. Where the runs differ too much, a comment says so.",
    .options = {options, source_options},
    .examples =
        (const struct command_example[]){
            {"For the next run of job 1234", "jobmeter advise 1234"},
            {"From your runs of one name", "jobmeter advise --name solver"},
            {0},
        },
    .run = run,
};
