/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/fleet_sheet.h"

#include <math.h>

#include "report/render/escape.h"

#define LINE_SIZE 2048

const struct fleet_column fleet_columns[NFLEET_RATES] = {
    [FLEET_POWER] = {"power", "Power", "W", 3},
    [FLEET_BUSY] = {"busy_cpus", "Busy CPUs", "CPUs", 0},
    [FLEET_FLOPS] = {"flop_rate", "Arithmetic", "FLOP/s", 1},
    [FLEET_BANDWIDTH] = {"bandwidth", "Bandwidth", "B/s", 2},
    [FLEET_GPU_BUSY] = {"busy_gpus", "Busy GPUs", "CPUs", 0},
};

static size_t count_all(const struct fleet *fleet)
{
    return fleet->nup + fleet->noff + fleet->nawaited + fleet->having[PROBLEM_SILENT] +
           fleet->having[PROBLEM_NO_AGENT];
}

char *fleet_headline(char out[NOTE_SIZE], const struct fleet *fleet)
{
    const struct {
        size_t count;
        const char *words;
    } others[] = {{fleet->noff, "powered down"},
                  {fleet->nawaited, "not yet heard since the server started"},
                  {fleet->having[PROBLEM_SILENT], "silent"},
                  {fleet->having[PROBLEM_NO_AGENT], "without an agent"}};
    size_t count = count_all(fleet);

    *out = '\0';
    format_append(out, NOTE_SIZE, "%zu node%s: %zu up", count, PLURAL_S(count), fleet->nup);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (others[i].count > 0)
            format_append(out, NOTE_SIZE, ", %zu %s", others[i].count, others[i].words);
    if (fleet->nfaulty == 0)
        return format_append(out, NOTE_SIZE, ". No problem was found.");
    return format_append(out, NOTE_SIZE, ". %zu %s a problem.", fleet->nfaulty,
                         fleet->nfaulty == 1 ? "has" : "have");
}

const char *fleet_caveat(const struct fleet *fleet)
{
    return fleet->nlisted > 0 ? NULL
                              : "The server has no list of nodes from Slurm, so a node whose agent "
                                "never ran is missing here. Check that sinfo works for its user.";
}

char *fleet_describe_node(char out[NOTE_SIZE], const struct fleet_node *node)
{
    *out = '\0';
    format_append(out, NOTE_SIZE, "Its state is %s", node->state);
    if (*node->slurm_state)
        format_append(out, NOTE_SIZE, ", and Slurm has it %s", node->slurm_state);
    format_append(out, NOTE_SIZE, ".");
    if (!isnan(node->age))
        format_append(out, NOTE_SIZE, " Agent %.40s last reported %s ago.", node->version,
                      format_age(SCRATCH, node->age));
    if (*node->self_check)
        format_append(out, NOTE_SIZE, " Self-check: %s.", node->self_check);
    return out;
}

static void emit_problems(struct emitter *json, const struct fleet_node *node)
{
    char detail[NOTE_SIZE];

    emit_open(json, "problems", '[');
    for (unsigned left = node->problems; left; left &= left - 1) {
        emit_open(json, NULL, '{');
        emit_text(json, "problem", node_problem_name(first_bit(left)));
        emit_text(json, "detail", fleet_detail(detail, node, first_bit(left)));
        emit_close(json, '}');
    }
    emit_close(json, ']');
}

static void put_problems(struct sheet *sheet, const struct fleet_node *node)
{
    char names[NOTE_SIZE] = "", details[LINE_SIZE] = "", detail[NOTE_SIZE];

    for (unsigned left = node->problems; left; left &= left - 1) {
        format_append(names, sizeof names, "%s%s", *names ? "," : "",
                      node_problem_name(first_bit(left)));
        format_append(details, sizeof details, "%s%s", *details ? ". " : "",
                      fleet_detail(detail, node, first_bit(left)));
    }
    sheet_text(sheet, "problems", "Problems", names);
    sheet_text(sheet, "details", NULL, details);
}

/* With NULL, the header. */
static void put_node(struct sheet *sheet, const struct fleet *fleet, const struct fleet_node *node)
{
    static const struct fleet_node header = {"", "", "", "", "", .details = ""};
    bool is_header = !node, is_roomy = sheet->layout.html;

    node = is_header ? &header : node;
    sheet_begin_line(sheet, NULL);
    sheet_text(sheet, "node", "Node", node->name);
    sheet_text(sheet, "state", "State", node->state);
    sheet_text(sheet, "slurm_state", "In Slurm", node->slurm_state);
    sheet_text(sheet, "version", "Version", node->version);
    sheet_text(sheet, "self_check", "Self-check", node->self_check);
    sheet_number(sheet, "age", NULL, "s", round(node->age * 10) / 10);
    sheet_number(sheet, "records_waiting", NULL, "", node->waiting);
    sheet_number(sheet, "jobs", "Jobs", "", node->jobs);
    sheet_number(sheet, "cpus", NULL, "", node->cpus);
    sheet_number(sheet, "held_cpus", NULL, "", node->cpus_held);
    for (size_t i = 0; i < NFLEET_RATES; i++) {
        const struct fleet_column *column = &fleet_columns[i];
        bool is_shown = (is_roomy || i == FLEET_POWER) && (i != FLEET_GPU_BUSY || fleet->gpus > 0);

        sheet_amount(sheet, column->name, is_shown ? column->heading : NULL, column->unit,
                     node->rates[i]);
        if (is_shown)
            legend_note(&sheet->legend, column->heading, &node->rates[i]);
    }
    if (sheet->layout.json)
        emit_problems(&sheet->json, node);
    else
        put_problems(sheet, node);
    sheet_close(sheet);
}

static void put_problem(FILE *out, const struct layout *layout, const struct fleet *fleet,
                        enum node_problem problem)
{
    char line[LINE_SIZE], detail[NOTE_SIZE];
    size_t count = 0;

    for (size_t i = 0; i < fleet->count; i++) {
        const struct fleet_node *node = fleet->nodes[i];

        if (!(node->problems & 1U << problem) || count++ >= NODES_NAMED)
            continue;
        if (count == 1)
            fprintf(out, "\n%s%s%s (%zu)\n", layout_style(layout, STYLE_WARNING),
                    problem_texts[problem].heading, layout_style(layout, STYLE_PLAIN),
                    fleet->having[problem]);
        snprintf(line, sizeof line, "%s: %s", node->name, fleet_detail(detail, node, problem));
        fputs("  ", out);
        put_wrapped(out, line, 2, REPORT_WIDTH);
    }
    if (count > NODES_NAMED)
        fprintf(out, "  and %zu more, which --problem %s lists\n", count - NODES_NAMED,
                node_problem_name(problem));
    if (count > 0) {
        fputs("  Fix: ", out);
        put_wrapped(out, problem_texts[problem].fix, 7, REPORT_WIDTH);
    }
}

static void emit_fleet(struct sheet *sheet, const struct fleet *fleet)
{
    struct emitter *json = &sheet->json;

    emit_open(json, NULL, '{');
    emit_number(json, "slurm_nodes", fleet->nlisted > 0 ? (double)fleet->nlisted : NAN);
    emit_open(json, "problems", '[');
    for (enum node_problem problem = 0; problem < NNODE_PROBLEMS; problem++) {
        if (fleet->having[problem] == 0)
            continue;
        sheet_begin_line(sheet, NULL);
        emit_text(json, "problem", node_problem_name(problem));
        emit_number(json, "nodes", (double)fleet->having[problem]);
        emit_text(json, "fix", problem_texts[problem].fix);
        sheet_close(sheet);
    }
    emit_close(json, ']');
    emit_open(json, "nodes", '[');
    for (size_t i = 0; i < fleet->count; i++)
        put_node(sheet, fleet, fleet->nodes[i]);
    emit_close(json, ']');
    emit_end(json);
}

int fleet_put_table(FILE *out, const struct layout *layout, const struct fleet *fleet, size_t most,
                    struct error *error)
{
    struct sheet sheet = {*layout, .json.out = out};

    put_node(&sheet, fleet, NULL);
    for (size_t i = 0; i < fleet->count && i < most; i++)
        put_node(&sheet, fleet, fleet->nodes[i]);
    if (sheet_print(&sheet, error) < 0)
        return -1;
    if (fleet->count > most)
        put_prose(out, layout, "These are the first %zu of %zu nodes.\n", most, fleet->count);
    if (layout_has_prose(layout))
        legend_write(out, layout, &sheet.legend);
    return 0;
}

int fleet_write(FILE *out, const struct layout *layout, const struct fleet *fleet, bool with_table,
                struct error *error)
{
    char headline[NOTE_SIZE];

    if (layout->json) {
        emit_fleet(&(struct sheet){*layout, .json.out = out}, fleet);
        return 0;
    }
    if (!layout_has_prose(layout))
        return fleet_put_table(out, layout, fleet, fleet->count, error);
    put_wrapped(out, fleet_headline(headline, fleet), 0, REPORT_WIDTH);
    if (fleet_caveat(fleet))
        put_wrapped(out, fleet_caveat(fleet), 0, REPORT_WIDTH);
    if (with_table && fleet->count > 0) {
        fputc('\n', out);
        if (fleet_put_table(out, layout, fleet, fleet->count, error) < 0)
            return -1;
    }
    for (enum node_problem problem = 0; problem < NNODE_PROBLEMS; problem++)
        put_problem(out, layout, fleet, problem);
    return 0;
}
