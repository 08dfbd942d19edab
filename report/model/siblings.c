/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Nodes that are slower or hungrier than others with the same hardware. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/model/figures.h"
#include "report/model/findings.h"
#include "report/model/spread.h"

#define BUSY_SHARE 0.4 /* of its CPUs' time, for a job to show a node at work; SMT halves it */
#define WORK_TOLERANCE 0.25
#define WORK_NOISE 0.02       /* so that next to no FLOP is like next to no FLOP */
#define UNMEASURED_SHARE 0.02 /* of a node's jobs' time */

enum node_figure {
    NODE_CLOCK,
    NODE_BUSY_POWER,
    NODE_IDLE_POWER,
    /* What kind of work the node did, on which the first two depend. */
    WORK_BUSY_SHARE,
    WORK_FLOP_PER_INSTRUCTION,
    WORK_BYTES_PER_INSTRUCTION,
    NNODE_FIGURES,
};
_Static_assert(NNODE_FIGURES <= MAX_FIGURES, "room for each");

static const struct {
    double tolerance; /* negative if less is worse */
    enum node_problem problem;
    const char *what;
} node_rules[WORK_BUSY_SHARE] = {
    [NODE_CLOCK] = {-0.08, PROBLEM_SLOWER, "clock"},
    [NODE_BUSY_POWER] = {0.15, PROBLEM_HUNGRIER, "busy power"},
    [NODE_IDLE_POWER] = {0.15, PROBLEM_HUNGRIER, "idle power"},
};

static void add_quotient(struct findings *node, enum node_figure figure,
                         const struct amount *dividend, const struct amount *divisor, double share)
{
    if (dividend->quality < QUALITY_PARTIAL && divisor->quality < QUALITY_PARTIAL) {
        node->figures[figure] += share * dividend->value;
        node->divisors[figure] += share * divisor->value;
    }
}

/* A node has the hardware of its last job, or without any the one that it has now. */
static void note_hardware(struct findings *node, const struct row *row, int64_t when_ms)
{
    if (!*row->cpu_model || (*node->hardware && when_ms <= node->hardware_ms))
        return;
    snprintf(node->hardware, sizeof(node->hardware), "%d %d %s", (int)row->node_cpus,
             (int)row->node_gpus, row->cpu_model);
    node->hardware_ms = when_ms;
}

void siblings_merge(struct findings *node, const struct findings *more, const struct row *sum)
{
    note_hardware(node, sum, 0);
    if (more->hardware_ms > node->hardware_ms) {
        memcpy(node->hardware, more->hardware, sizeof(node->hardware));
        node->hardware_ms = more->hardware_ms;
    }
    node->job_seconds += more->job_seconds;
    node->unmeasured_seconds += more->unmeasured_seconds;
    for (enum node_figure figure = 0; figure < NNODE_FIGURES; figure++) {
        node->figures[figure] += more->figures[figure];
        node->divisors[figure] += more->divisors[figure];
    }
}

bool siblings_lacks_record(const struct row *job_node)
{
    return job_node->start_ms < 0 && !amount_has_value(&job_node->amounts[Q_CPU_TIME]) &&
           (job_node->end != ROW_NONE || job_node->slurm_elapsed > FIRST_RECORD_SECONDS);
}

void siblings_add(struct findings *node, const struct row *row, double share)
{
    const struct amount *cpu_time = &row->amounts[Q_CPU_TIME], *energy = &row->amounts[Q_ENERGY];
    note_hardware(node, row, row->kind == ROW_JOB_NODE ? row->end_ms : 0);
    if (row->kind != ROW_IDLE) {
        double seconds = share * fmax(1, fmax(row->elapsed, (double)row->slurm_elapsed));

        node->job_seconds += seconds;
        node->unmeasured_seconds += siblings_lacks_record(row) ? seconds : 0;
    }
    if (row->kind == ROW_IDLE) {
        add_quotient(node, NODE_IDLE_POWER, energy, &row->amounts[Q_CORE_TIME], share);
    } else if (cpu_time->value >= BUSY_SHARE * row_cpu_seconds(row)) {
        const struct amount *instructions = &row->amounts[Q_INSTRUCTIONS];
        add_quotient(node, WORK_BUSY_SHARE, cpu_time, &row->amounts[Q_CORE_TIME], share);
        add_quotient(node, WORK_FLOP_PER_INSTRUCTION, &row->amounts[Q_FLOPS], instructions, share);
        add_quotient(node, WORK_BYTES_PER_INSTRUCTION, &row->amounts[Q_MEM_BYTES], instructions,
                     share);
        add_quotient(node, NODE_CLOCK, &row->amounts[Q_CYCLES], cpu_time, share);
        if (row->gpus <= 0)
            add_quotient(node, NODE_BUSY_POWER, energy, cpu_time, share);
    }
}

/* Turn each node's sum into its quotient. */
static struct spread finish_figure(struct findings **nodes, size_t count, enum node_figure figure,
                                   double *scratch)
{
    for (size_t i = 0; i < count; i++) {
        double divisor = nodes[i]->divisors[figure], *value = &nodes[i]->figures[figure];
        scratch[i] = *value = divisor > 0 ? *value / divisor : NAN;
    }
    return spread_of(scratch, count);
}

static void compare_work(struct findings **nodes, size_t count, double *scratch)
{
    for (enum node_figure figure = WORK_BUSY_SHARE; figure < NNODE_FIGURES; figure++) {
        struct spread spread = finish_figure(nodes, count, figure, scratch);
        for (size_t i = 0; i < count; i++) {
            double value = nodes[i]->figures[figure], usual = spread_usual(&spread, value);
            nodes[i]->did_other_work |= fabs(value - usual) > WORK_TOLERANCE * usual + WORK_NOISE;
        }
    }
}

/* The work of jobs that are not measured is in the node's idle line, which then says nothing. */
static void note_unmeasured_jobs(struct findings *node)
{
    if (node->unmeasured_seconds <= UNMEASURED_SHARE * node->job_seconds)
        return;
    node->divisors[NODE_IDLE_POWER] = 0;
    format_append(node->note, NOTE_SIZE, "jobs here are not measured");
    if (node->unmeasured_seconds < node->job_seconds)
        format_append(node->note, NOTE_SIZE, " for %s of their time",
                      format_percent(SCRATCH, node->unmeasured_seconds / node->job_seconds));
    format_append(node->note, NOTE_SIZE, ": run 'jobmeter doctor' there");
}

static void describe_excess(char out[NOTE_SIZE], enum node_figure figure, double excess)
{
    format_append(out, NOTE_SIZE, "%s %s %s its siblings'", node_rules[figure].what,
                  format_percent(SCRATCH, fabs(excess)), excess > 0 ? "above" : "below");
}

void siblings_describe(char out[NOTE_SIZE], const struct findings *node, enum node_problem problem)
{
    *out = '\0';
    for (enum node_figure figure = 0; figure < WORK_BUSY_SHARE; figure++)
        if (node_rules[figure].problem == problem && node->excesses[figure] != 0)
            describe_excess(format_append(out, NOTE_SIZE, "%s", *out ? "; " : ""), figure,
                            node->excesses[figure]);
}

static void compare_alike(struct findings **nodes, size_t count, double *scratch)
{
    for (size_t i = 0; i < count; i++)
        note_unmeasured_jobs(nodes[i]);
    compare_work(nodes, count, scratch);
    for (enum node_figure figure = 0; figure < WORK_BUSY_SHARE; figure++) {
        struct spread spread = finish_figure(nodes, count, figure, scratch);
        double tolerance = node_rules[figure].tolerance;
        for (size_t i = 0; *nodes[0]->hardware && i < count; i++) {
            double excess = spread_excess(&spread, nodes[i]->figures[figure], fabs(tolerance));
            if (excess * tolerance > 0 &&
                (figure == NODE_IDLE_POWER || !nodes[i]->did_other_work)) {
                format_append(nodes[i]->note, NOTE_SIZE, "%s%s: ", *nodes[i]->note ? "; " : "",
                              node_problem_name(node_rules[figure].problem));
                describe_excess(nodes[i]->note, figure, nodes[i]->excesses[figure] = excess);
            }
        }
    }
}

static int by_hardware(const void *a, const void *b)
{
    return strcmp((*(struct findings *const *)a)->hardware,
                  (*(struct findings *const *)b)->hardware);
}

void siblings_compare(struct findings **nodes, size_t count, double *scratch)
{
    qsort(nodes, count, sizeof(struct findings *), by_hardware);
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next == count || by_hardware(&nodes[first], &nodes[next]) != 0) {
            compare_alike(nodes + first, next - first, scratch);
            first = next;
        }
    }
}
