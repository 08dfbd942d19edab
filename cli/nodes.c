/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter nodes */
#include <stdlib.h>

#include "cli/report_options.h"
#include "report/model/filters.h"
#include "report/render/fleet_sheet.h"

enum {
    OPTION_PROBLEM = OPTION_NO_LETTER
};

#define X(id, name, heading, fix) " " name
static const struct command_option options[] = {
    {"all", 'a', NULL, "also a line for each node", NULL},
    {"nodelist", 'N', "NODES", "a line for each of these nodes, and no others", NULL},
    {"problem", OPTION_PROBLEM, "NAMES",
     "a line for each node that has one of these: any" NODE_PROBLEMS(X), "any" NODE_PROBLEMS(X)},
    {0},
};
#undef X

static int list(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *nodes = option_value(invocation, 'N');
    const char *names = option_value(invocation, OPTION_PROBLEM);
    struct fleet fleet = {0};
    struct node_choice choice = {0};
    int result;

    if (nodes && filter_add_list(&report->query, FILTER_NODE, nodes, error) < 0)
        return usage_error(invocation, "--nodelist: %s", error->text);
    if (names && fleet_read_problems(&choice.problems, names, error) < 0)
        return usage_error(invocation, "--problem: %s", error->text);
    if (report_connect(report, invocation, error) < 0)
        return command_failed(error);
    result = fleet_load(&fleet, report->source, &report->query, error);
    if (result == 0 && nodes && fleet.count == 0)
        result = fail(error, "neither Slurm nor an agent has told of %.60s: see sinfo -N", nodes);
    fleet_keep(&fleet, &choice);
    if (result == 0)
        result = fleet_write(stdout, &report->layout, &fleet,
                             nodes || names || option_given(invocation, 'a'), error);
    fleet_clear(&fleet);
    return result < 0 ? command_failed(error) : EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    return report_run(invocation, list);
}

const struct command nodes_command = {
    .name = "nodes",
    .summary = "which nodes are not measured as they should be, and how to mend them",
    .description =
        "Holds the agents' reports against Slurm's own list of nodes, and names each node that has "
        "no agent, a silent one, no plugin, a dead energy meter, a failed or missing self-check, "
        "records waiting or an old version, or that was slower or drew more power than similar "
        "nodes in the last day. Each problem comes with its fix. A node that Slurm has powered "
        "down has none, and one that it has removed is left out.\n"
        "Only admins may ask. With --csv, --json, -p or -P there is always a line for each node.",
    .options = {options, layout_options, source_options},
    .examples =
        (const struct command_example[]){
            {"What needs mending?", "jobmeter nodes"},
            {"Every node's agent and version", "jobmeter nodes --all"},
            {"The nodes that lack an agent, for a script",
             "jobmeter nodes --problem no_agent,silent --csv"},
            {0},
        },
    .run = run,
};
