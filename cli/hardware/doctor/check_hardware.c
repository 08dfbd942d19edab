/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where each quantity comes from, or why it is missing. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/hardware/doctor/checks.h"
#include "report/format.h"

#define METER_TRIAL_NS 60000000

static void examine_cpu(struct findings *findings, const struct counters_hardware *hardware)
{
    if (strcmp(hardware->arch, "generic") == 0)
        finding(findings, FINDING_WARNING, "cpu",
                "no arch file matches %s (%s), so only what every CPU has is counted\n"
                "add a file to archs/ in the site's folder, as the manual's page on CPUs shows",
                hardware->model, hardware->identity);
    else
        finding(findings, FINDING_OK, "cpu", "%s (%s) is arch %s; evidence: %s", hardware->model,
                hardware->identity, hardware->arch, hardware->evidence);
    finding(findings, FINDING_OK, "topology", "cores: %zu%s, CPUs: %zu, %ss: %zu", hardware->ncores,
            hardware->hybrid ? " of more than one kind" : "", hardware->ncpus,
            hardware->domain_kind, hardware->ndomains);
}

struct verdict {
    const char *name; /* NULL once it has been told */
    enum severity severity;
    char text[FINDING_SIZE / 2];
    char fix[FINDING_SIZE / 4];
};

static void judge_plan(struct verdict *verdict, const struct counters_quantity *quantity,
                       bool replays)
{
    if (quantity->reason) {
        verdict->severity = quantity->fix ? FINDING_WARNING : FINDING_NOTE;
        snprintf(verdict->text, sizeof verdict->text, "%s", quantity->reason);
        snprintf(verdict->fix, sizeof verdict->fix, "%s", quantity->fix ? quantity->fix : "");
        return;
    }
    bool unsure = replays && strcmp(quantity->backend, "msr") == 0;
    verdict->severity = unsure ? FINDING_NOTE : FINDING_OK;
    snprintf(verdict->text, sizeof verdict->text, "%s, %s%s%s", quantity->backend, quantity->source,
             quantity->multiplexed ? " (scaled)" : "",
             unsure ? ", if the registers answer, which a capture cannot tell" : "");
}

/* Planning tries a core's counters out, but a meter needs time to move. */
static void judge_meter(struct verdict *verdict, const struct counters_plan *plan,
                        const struct counters_quantity *quantity)
{
    struct counters *counters = counters_open_cpus(plan, NULL, 0, NULL);

    if (!counters)
        return;
    nanosleep(&(struct timespec){.tv_nsec = METER_TRIAL_NS}, NULL);
    counters_read(counters);
    struct counters_value value = counters_get(counters, quantity->name);
    if (value.reason) {
        verdict->severity = FINDING_WARNING;
        snprintf(verdict->text, sizeof verdict->text, "%s opens, but the value is %s: %s",
                 quantity->backend, counters_quality_name(value.quality), value.reason);
        strcpy(verdict->fix,
               "on real hardware, look for a setting in the firmware that hides the meter");
    }
    counters_close(counters);
}

static void judge(struct verdict *verdict, const struct examination *exam, const char *name)
{
    struct error error = {"a group of the same name hides it"};
    struct counters_plan *plan = machine_plan(exam->machine, name, 0, &error);
    int index = plan ? counters_plan_find(plan, name) : -1;

    verdict->name = name;
    if (index < 0) {
        verdict->severity = FINDING_FAULT;
        snprintf(verdict->text, sizeof verdict->text, "%s", error.text);
    } else {
        const struct counters_quantity *quantity = counters_plan_quantity(plan, (size_t)index);
        judge_plan(verdict, quantity, exam->replays);
        if (quantity->shared && !quantity->reason && !exam->replays)
            judge_meter(verdict, plan, quantity);
    }
    counters_plan_close(plan);
}

/* A person is told each cause once, with all the quantities that it holds for. */
static void tell(struct findings *findings, struct verdict *first, const struct verdict *end)
{
    char names[FINDING_SIZE] = "";

    format_append(names, sizeof names, "%s", first->name);
    for (struct verdict *other = first + 1; other < end; other++) {
        if (findings->json || first->severity == FINDING_OK || !other->name ||
            strcmp(first->text, other->text) != 0 || strcmp(first->fix, other->fix) != 0)
            continue;
        format_append(names, sizeof names, ", %s", other->name);
        other->name = NULL;
    }
    if (*first->fix)
        finding(findings, first->severity, names, "%s\n%s", first->text, first->fix);
    else
        finding(findings, first->severity, names, "%s", first->text);
}

static void examine_quantities(struct examination *exam)
{
    const struct counters_node *node = exam->machine->node;
    size_t count = 0;

    while (counters_node_quantity(node, count))
        count++;
    struct verdict *verdicts = calloc(count + 1, sizeof *verdicts);
    if (!verdicts) {
        finding(&exam->findings, FINDING_FAULT, "quantities", "out of memory");
        return;
    }
    for (size_t i = 0; i < count; i++)
        judge(&verdicts[i], exam, counters_node_quantity(node, i));
    for (size_t i = 0; i < count; i++)
        if (verdicts[i].name)
            tell(&exam->findings, &verdicts[i], verdicts + count);
    free(verdicts);
}

static void examine_jobs_group(struct examination *exam)
{
    const char *group = exam->config->jobs_group;
    const char *absence = counters_node_group_absence(exam->machine->node, group);
    const struct counters_quantity *quantity;
    char scaled[1024] = "";

    if (absence) {
        finding(&exam->findings, FINDING_FAULT, "group",
                "%s\nset group in [jobs] to one that 'jobmeter groups' lists", absence);
        return;
    }
    if (!counters_node_find_group(exam->machine->node, group)) {
        finding(&exam->findings, FINDING_FAULT, "group",
                "there is no group '%s'\nset group in [jobs] to one that 'jobmeter groups' lists",
                group);
        return;
    }

    struct counters_plan *plan = machine_plan(exam->machine, group, COUNTERS_PLAN_SHARING, NULL);
    for (size_t i = 0; plan && (quantity = counters_plan_quantity(plan, i)); i++)
        if (!quantity->reason && quantity->multiplexed && !quantity->helper)
            format_append(scaled, sizeof scaled, "%s%s", *scaled ? ", " : "", quantity->name);
    if (*scaled)
        finding(&exam->findings, FINDING_NOTE, "group",
                "jobs get '%s'; for want of counters, these are scaled: %s", group, scaled);
    else
        finding(&exam->findings, FINDING_OK, "group", "jobs get '%s', and nothing is scaled",
                group);
    counters_plan_close(plan);
}

void examine_hardware(struct examination *exam)
{
    const struct counters_node *node = exam->machine->node;
    const char *text;

    examine_cpu(&exam->findings, exam->machine->hardware);
    for (size_t i = 0; (text = counters_node_problem(node, i)); i++)
        finding(&exam->findings, FINDING_FAULT, "site files", "%s", text);
    examine_quantities(exam);
    examine_jobs_group(exam);
}
