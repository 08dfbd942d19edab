/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter groups: what can be counted, and how. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/hardware/machine.h"
#include "cli/terminal.h"
#include "report/nearest.h"
#include "report/render/escape.h"

/* The SPANK plugin refuses a job only on this status. */
#define EXIT_UNKNOWN_GROUP 3

enum {
    CHECK = OPTION_NO_LETTER
};

static const struct command_option options[] = {
    {"check", CHECK, "GROUP", "print nothing, and exit with 3 if there is no such group", NULL},
    {0}};

static const struct counters_group *find_group(const struct machine *machine, const char *name)
{
    const struct counters_group *group = counters_node_find_group(machine->node, name);
    const char *absence = counters_node_group_absence(machine->node, name);
    struct nearest nearest = {.typed = name};

    if (absence)
        log_line("%s", absence);
    if (group || absence)
        return group;
    for (size_t i = 0; (group = counters_node_group(machine->node, i)); i++)
        nearest_offer(&nearest, group->name);
    log_line("unknown group '%.64s'%s (see 'jobmeter groups')", name,
             HINT_OR_CHOICES(&nearest, "; the nearest is '", "'"));
    return NULL;
}

/* CPU time is had everywhere, so it does not make a group work. */
static const char *support(const struct counters_plan *plan)
{
    const struct counters_quantity *quantity;
    bool counted = false;
    bool missing = false;
    bool multiplexed = false;

    for (size_t i = 0; (quantity = counters_plan_quantity(plan, i)); i++) {
        if ((int)i == counters_plan_find(plan, "cpu_time"))
            continue;
        counted |= !quantity->reason;
        missing |= quantity->reason && !quantity->optional;
        multiplexed |= quantity->multiplexed;
    }
    if (missing)
        return !counted ? "no" : multiplexed ? "in part, scaled" : "in part";
    return multiplexed ? "yes, scaled" : "yes";
}

static int list_groups(const struct machine *machine, unsigned flags)
{
    const struct counters_group *group;
    struct table *table = table_create();

    table_column(table, "Group", ALIGN_LEFT);
    table_column(table, "Counts here", ALIGN_LEFT);
    table_column(table, "Description", ALIGN_LEFT);
    for (size_t i = 0; (group = counters_node_group(machine->node, i)); i++) {
        struct counters_plan *plan = machine_plan(machine, group->name, flags, NULL);

        table_cell(table, group->name);
        table_cell(table, plan ? support(plan) : "no");
        table_cellf(table, "%s%s", group->description, group->path ? " (this site's)" : "");
        counters_plan_close(plan);
    }
    int status = print_table(table, stdout, (struct layout){0});
    puts("\n'jobmeter groups GROUP' gives a group's events and formulas, and why any is missing.");
    return status;
}

static int print_quantities(const struct counters_plan *plan)
{
    const struct counters_quantity *quantity;
    struct table *table = table_create();

    table_column(table, "Quantity", ALIGN_LEFT);
    table_column(table, "Unit", ALIGN_LEFT);
    table_column(table, "Source", ALIGN_LEFT);
    for (size_t i = 0; (quantity = counters_plan_quantity(plan, i)); i++) {
        table_cell(table, quantity->name);
        table_cell(table, quantity->unit);
        if (!quantity->reason)
            table_cellf(table, "%s, %s%s", quantity->backend, quantity->source,
                        quantity->multiplexed ? " (scaled)" : "");
        else
            table_cellf(table, "unavailable: %s", quantity->reason);
    }
    return print_table(table, stdout, (struct layout){0});
}

static int print_metrics(const struct counters_plan *plan)
{
    const struct counters_metric *metric;

    if (!counters_plan_metric(plan, 0))
        return 0;

    struct table *table = table_create();
    table_column(table, "Metric", ALIGN_LEFT);
    table_column(table, "Unit", ALIGN_LEFT);
    table_column(table, "Formula", ALIGN_LEFT);
    for (size_t i = 0; (metric = counters_plan_metric(plan, i)); i++) {
        table_cell(table, metric->name);
        table_cell(table, metric->unit);
        table_cell(table, metric->formula);
    }
    putchar('\n');
    return print_table(table, stdout, (struct layout){0});
}

static int describe(const struct machine *machine, const struct counters_group *group,
                    unsigned flags)
{
    struct error error;
    struct counters_plan *plan = machine_plan(machine, group->name, flags, &error);

    if (!plan)
        return command_failed(&error);
    put_text(stdout, group->name);
    fputs(": ", stdout);
    put_text(stdout, group->description);
    if (group->path) {
        fputs("\nFrom ", stdout);
        put_text(stdout, group->path);
    }
    fputs("\n\n", stdout);
    int status = print_quantities(plan) || print_metrics(plan);
    counters_plan_close(plan);
    return status;
}

static int show(const struct invocation *invocation, const struct machine *machine)
{
    unsigned flags = machine_plan_flags(machine);

    machine_log_problems(machine);
    if (invocation->argc == 0)
        return list_groups(machine, flags) ? EXIT_FAILURE : EXIT_SUCCESS;
    for (int i = 0; i < invocation->argc; i++) {
        const struct counters_group *group = find_group(machine, invocation->argv[i]);

        if (!group)
            return EXIT_UNKNOWN_GROUP;
        fputs(i ? "\n" : "", stdout);
        if (describe(machine, group, flags) != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

/* A job runs on other nodes than the one that it is submitted on. */
static bool exists_anywhere(const struct machine *machine, const char *name)
{
    return counters_node_group_absence(machine->node, name) || find_group(machine, name);
}

static int groups_main(const struct invocation *invocation)
{
    const char *check = option_value(invocation, CHECK);
    struct machine machine;
    struct error error;
    int status;

    if (machine_open(&machine, NULL, (struct counters_options){.tasks_only = check != NULL},
                     &error) < 0)
        status = command_failed(&error);
    else if (check)
        status = exists_anywhere(&machine, check) ? EXIT_SUCCESS : EXIT_UNKNOWN_GROUP;
    else
        status = show(invocation, &machine);
    machine_close(&machine);
    return status;
}

const struct command groups_command = {
    .name = "groups",
    .summary = "list the groups, or show a group's events and formulas",
    .operands = "[GROUP...]",
    .description =
        "A group is a set of quantities to count, and the metrics that follow from them. "
        "Its name, in any letter case, goes after 'jobmeter run -g' or a job's "
        "'--jobmeter='. The list says how much of each you can count on this machine.",
    .choices = SHIPPED_GROUPS,
    .options = {options},
    .examples =
        (const struct command_example[]){{"Which groups work here", "jobmeter groups"},
                                         {"How bandwidth is counted", "jobmeter groups MEM"},
                                         {0}},
    .run = groups_main,
};
