/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/net/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_rate(double rate)
{
    return rate >= 0 && rate <= AMOUNT_MAX;
}

/* {"flops": 3e9, ...}, without those that were not counted. */
static json_t *rates_to_json(const double *rates, bool with_meters)
{
    json_t *json = json_object();

    for (int q = 0; q < NQUANTITIES; q++)
        if ((quantity_has_rate(q) || (with_meters && quantity_is_meter(q))) && is_rate(rates[q]))
            json_object_set_new(json, quantities[q].name, json_real(rates[q]));
    return json;
}

static void rates_from_json(double *rates, const json_t *json)
{
    for (int q = 0; q < NQUANTITIES; q++) {
        const json_t *rate = json_object_get(json, quantities[q].name);

        rates[q] = json_is_number(rate) && is_rate(json_number_value(rate))
                       ? json_number_value(rate)
                       : NAN;
    }
}

/* "quality_numbers" has a digit for each quantity, at its permanent number, unless that and all
 * later ones are measured. An object for each rate would double the cost of a report. */
static json_t *job_to_json(const struct job_rates *job)
{
    char digits[QUANTITY_NUMBERS];
    double rates[NQUANTITIES];
    size_t length = 0;

    memset(digits, '0', sizeof digits);
    for (int q = 0; q < NQUANTITIES; q++) {
        const struct amount *rate = &job->rates[q];
        unsigned number = quantities[q].number;

        rates[q] = amount_has_value(rate) ? rate->value : NAN;
        if (!amount_has_value(rate) || rate->quality == QUALITY_MEASURED)
            continue;
        digits[number] = (char)('0' + quality_number(rate->quality));
        length = number < length ? length : number + 1;
    }
    return json_pack("{s:I, s:I, s:I, s:o, s:s%}", "job_id", (json_int_t)job->job_id, "uid",
                     (json_int_t)job->uid, "cpus_held", (json_int_t)job->cpus_held, "per_second",
                     rates_to_json(rates, false), "quality_numbers", digits, length);
}

/* A CPU's name is whatever its firmware says, and need not be UTF-8. */
static json_t *printable(const char *text)
{
    char copy[2 * NAME_SIZE];

    snprintf(copy, sizeof copy, "%s", text);
    return json_string(make_ascii(copy));
}

static double or_zero(double peak)
{
    return is_rate(peak) ? peak : 0;
}

json_t *report_to_json(const struct node_report *report)
{
    const struct hardware *h = &report->hardware;
    json_t *jobs = json_array();

    for (size_t i = 0; i < report->njobs && i < REPORT_MAX_JOBS; i++)
        json_array_append_new(jobs, job_to_json(&report->jobs[i]));
    return json_pack("{s:{s:o, s:o, s:I, s:I, s:I, s:I, s:f, s:f, s:f, s:b},"
                     " s:s, s:f, s:I, s:o, s:o, s:O*, s:o*}",
                     "hardware", "arch", printable(h->arch), "cpu", printable(h->cpu), "sockets",
                     (json_int_t)h->sockets, "cores", (json_int_t)h->cores, "cpus",
                     (json_int_t)h->cpus, "gpus", (json_int_t)h->gpus, "peak_flops_dp",
                     or_zero(h->peak_flops_dp), "peak_flops_sp", or_zero(h->peak_flops_sp),
                     "peak_bandwidth", or_zero(h->peak_bandwidth), "peaks_measured",
                     (int)h->peaks_measured, "version", report->version, "interval",
                     report->interval, "cpus_held", (json_int_t)report->cpus_held, "rates",
                     rates_to_json(report->rates, true), "jobs", jobs, "calibration",
                     report->calibration, "is_last", report->is_last ? json_true() : NULL);
}

/* A member that is absent or out of range counts as 0. */
static uint32_t count_in(const json_t *json, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(json, key));

    return value >= 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
}

static double number_in(const json_t *json, const char *key)
{
    return or_zero(json_number_value(json_object_get(json, key)));
}

static void text_in(const json_t *json, const char *key, char *text, size_t size)
{
    const char *value = json_string_value(json_object_get(json, key));

    snprintf(text, size, "%s", value ? value : "");
}

static void hardware_from_json(struct hardware *hardware, const json_t *json)
{
    text_in(json, "arch", hardware->arch, sizeof hardware->arch);
    text_in(json, "cpu", hardware->cpu, sizeof hardware->cpu);
    hardware->sockets = count_in(json, "sockets");
    hardware->cores = count_in(json, "cores");
    hardware->cpus = count_in(json, "cpus");
    hardware->gpus = count_in(json, "gpus");
    hardware->peak_flops_dp = number_in(json, "peak_flops_dp");
    hardware->peak_flops_sp = number_in(json, "peak_flops_sp");
    hardware->peak_bandwidth = number_in(json, "peak_bandwidth");
    hardware->peaks_measured = json_is_true(json_object_get(json, "peaks_measured"));
}

static void job_from_json(struct job_rates *job, const json_t *json)
{
    const json_t *digits = json_object_get(json, "quality_numbers");
    double rates[NQUANTITIES];
    struct amount not_counted = amount_unavailable("not counted");

    job->job_id = count_in(json, "job_id");
    job->uid = count_in(json, "uid");
    job->cpus_held = count_in(json, "cpus_held");
    rates_from_json(rates, json_object_get(json, "per_second"));
    for (int q = 0; q < NQUANTITIES; q++) {
        unsigned number = quantities[q].number;
        int digit = number < json_string_length(digits) ? json_string_value(digits)[number] : '0';

        job->rates[q] = isnan(rates[q])
                            ? not_counted
                            : amount_of(rates[q], quality_with_number((unsigned)(digit - '0')));
    }
}

int report_from_json(struct node_report *report, const json_t *json, struct error *error)
{
    const json_t *hardware = json_object_get(json, "hardware");
    const json_t *jobs = json_object_get(json, "jobs");
    json_t *calibration = json_object_get(json, "calibration");
    size_t njobs = json_array_size(jobs);

    memset(report, 0, sizeof *report);
    if (!json_is_object(hardware))
        return fail(error, "the node's report does not describe its hardware");
    if (njobs > REPORT_MAX_JOBS)
        return fail(error, "the node's report has more than %d jobs", REPORT_MAX_JOBS);
    if (njobs > 0 && !(report->jobs = calloc(njobs, sizeof *report->jobs)))
        return fail(error, "out of memory");
    hardware_from_json(&report->hardware, hardware);
    text_in(json, "version", report->version, sizeof report->version);
    report->interval = number_in(json, "interval");
    report->is_last = json_is_true(json_object_get(json, "is_last"));
    report->cpus_held = count_in(json, "cpus_held");
    rates_from_json(report->rates, json_object_get(json, "rates"));
    for (; report->njobs < njobs; report->njobs++)
        job_from_json(&report->jobs[report->njobs], json_array_get(jobs, report->njobs));
    if (json_is_object(calibration) &&
        json_dumpb(calibration, NULL, 0, JSON_COMPACT) <= REPORT_MAX_CALIBRATION)
        report->calibration = json_incref(calibration);
    return 0;
}

void report_release(struct node_report *report)
{
    free(report->jobs);
    json_decref(report->calibration);
    memset(report, 0, sizeof *report);
}
