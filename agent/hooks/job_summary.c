/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/hooks/job_summary.h"

#include <stdio.h>

#include "agent/records/step_amounts.h"

#define NUMBER_SIZE 32
#define SI(value, unit) with_prefix((char[NUMBER_SIZE]){""}, value, unit)

bool job_summary_is_due(const struct step *step, const struct request *request)
{
    if (!step->policy.summary || step->is_unrecorded || step->policy.is_unmeasured ||
        request->node_index != 0)
        return false;
    for (const struct step *other = step->job->steps; other; other = other->sibling) {
        if (other != step && step_rank(other) == RANK_SCRIPT && other->policy.summary)
            return false;
    }
    return step->id != STEP_EXTERN;
}

static const char *with_prefix(char text[NUMBER_SIZE], double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t i = 0;

    for (; value >= 999.5 && i + 1 < sizeof(prefixes) / sizeof(*prefixes); i++)
        value /= 1000;
    snprintf(text, NUMBER_SIZE, "%.3g %s%s", value, prefixes[i], unit);
    return text;
}

/* Starts the line, and returns whether there is a value to put on it. */
static bool begin_line(FILE *out, const char *label, const struct amount *amount)
{
    fprintf(out, "jobmeter:   %-15s ", label);
    if (amount->quality != QUALITY_UNAVAILABLE)
        return true;
    fprintf(out, "unavailable: %.120s\n", amount->reason);
    return false;
}

static void end_line(FILE *out, const struct amount *amount)
{
    if (amount->quality == QUALITY_PARTIAL)
        fprintf(out, " (partial: %.100s)", amount->reason);
    else if (amount->quality != QUALITY_MEASURED)
        fprintf(out, " (%s)", quality_name(amount->quality));
    fputc('\n', out);
}

static void write_rate(FILE *out, const char *label, const struct amount *amount, const char *unit,
                       const char *rate_unit, double seconds)
{
    if (!begin_line(out, label, amount))
        return;
    fputs(SI(amount->value, unit), out);
    if (seconds > 0 && amount->quality != QUALITY_PARTIAL)
        fprintf(out, ", %s", SI(amount->value / seconds, rate_unit));
    end_line(out, amount);
}

static void write_gpus(FILE *out, const struct amount *amounts, double seconds)
{
    const struct amount *busy = &amounts[Q_GPU_BUSY_TIME];

    if (begin_line(out, "GPU time", busy)) {
        fprintf(out, "%.2f s busy, of %.2f s held", busy->value, amounts[Q_GPU_TIME].value);
        end_line(out, busy);
    }
    write_rate(out, "GPU arithmetic", &amounts[Q_GPU_FLOPS], "FLOP", "FLOP/s", seconds);
    write_rate(out, "GPU traffic", &amounts[Q_GPU_MEM_BYTES], "B", "B/s", seconds);
}

static void write_amounts(FILE *out, const struct amount *amounts, double seconds)
{
    const struct amount *cpu_time = &amounts[Q_CPU_TIME];
    const char *separator = "jobmeter:   energy covers   ";
    bool has_gpus = amounts[Q_GPU_TIME].value > 0;

    if (begin_line(out, "CPU time", cpu_time)) {
        fprintf(out, "%.2f s", cpu_time->value);
        if (seconds > 0)
            fprintf(out, ", %.1f CPUs busy", cpu_time->value / seconds);
        end_line(out, cpu_time);
    }
    write_rate(out, has_gpus ? "CPU arithmetic" : "floating point", &amounts[Q_FLOPS], "FLOP",
               "FLOP/s", seconds);
    write_rate(out, has_gpus ? "CPU traffic" : "memory traffic", &amounts[Q_MEM_BYTES], "B", "B/s",
               seconds);
    if (has_gpus)
        write_gpus(out, amounts, seconds);
    write_rate(out, "energy", &amounts[Q_ENERGY], "J", "W", seconds);
    for (int q = 0; q < NQUANTITIES; q++) {
        if (quantities[q].energy_domain && amount_has_value(&amounts[q])) {
            fprintf(out, "%s%s", separator, quantities[q].energy_label);
            separator = ", ";
        }
    }
    if (separator[0] == ',')
        fputc('\n', out);
}

void job_summary_write(const struct node *node, const struct step *step,
                       const struct request *request, char *text, size_t size)
{
    FILE *out = fmemopen(text, size - 1, "w");
    uint32_t job_id = step->origin.job_id;
    bool whole_job = step_rank(step) == RANK_SCRIPT;
    struct amounts amounts;

    if (!out)
        return;
    if (whole_job) {
        amounts_of_job(node, step->job, &amounts);
        fprintf(out, "jobmeter: job %u", job_id);
    } else {
        amounts_of_step(node, step, &amounts);
        fprintf(out, "jobmeter: step %u.%u", job_id, step->id);
    }
    fprintf(out, " ran for %.2f s on %s\n", step->elapsed, step->origin.node);
    write_amounts(out, amounts.of, step->elapsed);
    if (request->job_nodes > 1 || request->step_nodes > 1)
        fprintf(out, "jobmeter: This covers this node only. For the whole job: jobmeter show %u\n",
                job_id);
    else
        fprintf(out, "jobmeter: For more: jobmeter show %u\n", job_id);
    fclose(out);
}
