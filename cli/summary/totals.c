/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/summary/totals.h"

#include <math.h>
#include <string.h>

#include "cli/output/escape.h"
#include "cli/output/format.h"
#include "cli/output/reasons.h"
#include "cli/output/terminal.h"
#include "cli/summary/waste.h"

static bool is_for_people(const struct totals *totals)
{
    return !layout_is_for_programs(&totals->sheet->layout);
}

/* NULL for what only programs get. Findings take the room of two columns. */
static const char *heading_of(const struct totals *totals, enum quantity quantity)
{
    static const char *const headings[NQUANTITIES] = {
        [Q_FLOPS] = "operations", [Q_MEM_BYTES] = "traffic", [Q_ENERGY] = "energy"};
    bool is_roomy = groups_findings_kind(totals->groups) == FINDINGS_NONE;
    return is_roomy || quantity == Q_ENERGY ? headings[quantity] : NULL;
}

static void put_quantities(const struct totals *totals, const struct usage *usage)
{
    sheet_open(totals->sheet, "quantities");
    for (bit_set left = USAGE_QUANTITIES; left; left &= left - 1) {
        enum quantity quantity = first_bit(left);
        sheet_amount(totals->sheet, quantities[quantity].name, heading_of(totals, quantity),
                     quantity == Q_ENERGY ? "Wh" : quantities[quantity].unit,
                     usage_amount(usage, quantity));
    }
    sheet_close(totals->sheet);
}

static void put_usage(const struct totals *totals, const struct group *group)
{
    static const struct usage none;
    const struct usage *usage = &group->usage;
    struct sheet *sheet = totals->sheet;

    sheet_number(sheet, "cpu_seconds_allocated", "CPU-hours", "h", usage->cpu_seconds);
    sheet_amount(sheet, "cpu_eff", "used", "%", usage_efficiency(usage));
    put_quantities(totals, usage);
    sheet_text(sheet, "energy_scope", NULL, scopes_name(usage->scopes));
    if (totals->groups->has_idle && groups_hold_idle(totals->groups))
        sheet_amount(sheet, "idle_energy", "idle", "Wh",
                     usage_amount(group->idle ? group->idle : &none, Q_ENERGY));
    if (totals->co2_per_kwh > 0) {
        struct amount co2 = usage_amount(usage, Q_ENERGY);
        co2.value *= totals->co2_per_kwh / JOULES_PER_KWH;
        sheet_amount(sheet, "co2_grams", "kg CO2", "kg", co2);
    }
    sheet_number(sheet, "coverage", "coverage", "covered",
                 usage->jobs || usage->scopes ? usage_coverage(usage) : NAN);
}

static void emit_outliers(struct emitter *json, const struct findings *findings)
{
    emit_open(json, "outliers", '[');
    for (size_t i = 0; findings && i < findings->ntasks; i++) {
        emit_open(json, NULL, '{');
        emit_number(json, "task", (double)findings->tasks[i].id);
        emit_number(json, "seconds", findings->tasks[i].seconds);
        emit_number(json, "energy", findings->tasks[i].joules);
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static void put_findings(const struct totals *totals, const struct findings *findings)
{
    enum findings_kind kind = groups_findings_kind(totals->groups);
    const struct finding_column *figures = findings_columns(kind);
    for (size_t i = 0; figures[i].name; i++)
        sheet_number(totals->sheet, figures[i].name, figures[i].heading, figures[i].unit,
                     findings ? findings->figures[i] : NAN);
    if (kind != FINDINGS_NONE)
        sheet_text(totals->sheet, "note", NULL, findings ? findings->note : "");
    if (kind == FINDINGS_ARRAY && totals->sheet->layout.json)
        emit_outliers(&totals->sheet->json, findings);
}

static void put_line(const struct totals *totals, const char *member, const struct group *group)
{
    const struct groups *groups = totals->groups;
    struct sheet *sheet = totals->sheet;

    sheet_begin_line(sheet, member);
    for (size_t i = 0; i < groups->nkeys; i++) {
        const char *name = group_key_names[groups->keys[i]], *label = group->labels[i];
        if (label && !*label && is_for_people(totals))
            label = "(none)";
        if (label || !sheet->layout.json)
            sheet_text(sheet, name, name, label ? label : "");
    }
    sheet_number(sheet, "jobs", "jobs", "", (double)group->usage.jobs);
    if (totals->shows_waste) {
        struct waste waste = usage_waste(&group->usage);
        put_waste(sheet, &waste);
        sheet_text(sheet, "energy_scope", NULL, scopes_name(group->usage.scopes));
    } else {
        put_usage(totals, group);
        put_findings(totals, group->findings);
    }
    sheet_close(sheet);
}

/* The name is a member's in JSON, and the label of a table's line. */
static void put_sum(const struct totals *totals, const char *name, const struct usage *usage)
{
    put_line(
        totals, name,
        &(struct group){.labels = {totals->sheet->layout.json ? NULL : name}, .usage = *usage});
}

static void emit_groups(const struct totals *totals, const char *name, bool idle)
{
    emit_open(&totals->sheet->json, name, '[');
    for (size_t i = 0; i < totals->groups->count; i++)
        if (totals->groups->items[i]->is_idle == idle)
            put_line(totals, NULL, totals->groups->items[i]);
    emit_close(&totals->sheet->json, ']');
}

static void print_json(const struct totals *totals)
{
    const struct groups *groups = totals->groups;
    struct emitter *json = &totals->sheet->json;
    emit_open(json, "by", '[');
    for (size_t i = 0; i < groups->nkeys; i++)
        emit_text(json, NULL, group_key_names[groups->keys[i]]);
    emit_close(json, ']');
    emit_number(json, "co2_per_kwh", totals->co2_per_kwh > 0 ? totals->co2_per_kwh : NAN);
    emit_groups(totals, "groups", false);
    emit_groups(totals, "idle_groups", true);
    put_sum(totals, "all_jobs", &groups->jobs);
    if (groups->has_idle)
        put_sum(totals, "idle", &groups->idle);
    else
        emit_text(json, "idle", "");
    put_sum(totals, "total", &groups->total);
}

static void print_notes(const struct groups *groups)
{
    const char *gap = "\n";
    for (size_t i = 0; i < groups->count; i++) {
        const struct group *group = groups->items[i];
        if (!group->findings || !*group->findings->note)
            continue;
        printf("%s%s ", gap, group_key_names[groups->keys[0]]);
        put_text(stdout, group->labels[0]);
        printf(": %s\n", group->findings->note);
        gap = "";
    }
}

static void print_reasons(const struct totals *totals)
{
    const struct usage *total = &totals->groups->total;
    struct reasons reasons = {0};
    for (bit_set left = total->jobs > 0 ? MAIN_QUANTITIES : 0; left; left &= left - 1) {
        enum quantity quantity = first_bit(left);
        const char *heading = quantity == Q_CPU_TIME ? "used" : heading_of(totals, quantity);
        struct amount amount = usage_amount(total, quantity);
        if (heading)
            reasons_note(&reasons, heading, amount.quality, amount.reason);
    }
    reasons_print(&reasons, stdout);
}

static void print_legend(const struct totals *totals)
{
    const struct usage *total = &totals->groups->total;
    if (totals->shows_waste) {
        put_waste_legend(totals->sheet);
    } else {
        if (totals->sheet->qualities > 1U << QUALITY_MEASURED || total->scopes)
            putchar('\n');
        put_legend(stdout, totals->sheet->qualities);
        print_reasons(totals);
    }
    put_scopes(stdout, total->scopes);
    if (totals->co2_per_kwh > 0 && total->scopes && !totals->shows_waste)
        printf("CO2 is of that energy alone, at %s g a kWh.\n",
               format_number(SCRATCH, totals->co2_per_kwh));
}

int totals_print(const struct totals *totals)
{
    const struct groups *groups = totals->groups;
    if (totals->sheet->layout.json) {
        print_json(totals);
        return 0;
    }
    put_sum(totals, NULL, &groups->total); /* the header */
    for (size_t i = 0; i < groups->count; i++)
        put_line(totals, NULL, groups->items[i]);
    if (groups->has_idle && groups_hold_idle(groups))
        put_sum(totals, IDLE_LABEL, &groups->idle);
    /* A program adds up a column itself, and would count a total twice. */
    if (is_for_people(totals))
        put_sum(totals, "(total)", &groups->total);
    if (sheet_print(totals->sheet) < 0)
        return -1;
    if (is_for_people(totals) && !totals->shows_waste)
        print_notes(groups);
    if (sheet_has_prose(totals->sheet))
        print_legend(totals);
    return 0;
}
