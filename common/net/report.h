/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node is, and what it is doing now. Only the quantities that have a rate travel, and
 * the node's meters. */
#ifndef JOBMETER_REPORT_H
#define JOBMETER_REPORT_H

#include <math.h>

#include "common/record.h"

#define REPORT_MAX_JOBS 1024
#define REPORT_MAX_CALIBRATION (64 * 1024) /* bytes of JSON */

struct hardware {
    char arch[NAME_SIZE];    /* the file in archs/ */
    char cpu[2 * NAME_SIZE]; /* the model's name */
    uint32_t sockets;
    uint32_t cores;
    uint32_t cpus;
    uint32_t gpus;
    double peak_flops_dp; /* a second, for the whole node; 0 if not known */
    double peak_flops_sp;
    double peak_bandwidth;
    bool peaks_measured; /* by jobmeter verify; else they are nominal */
};

struct job_rates {
    uint32_t job_id;
    uint32_t uid;
    uint32_t cpus_held;
    struct amount rates[NQUANTITIES]; /* a second, over the last sample; no reasons travel */
};

struct outbox_health {
    int64_t items;
    int64_t bytes;
    int64_t dropped_series;
    int64_t dropped_records;
};

struct node_report {
    struct hardware hardware;
    double interval; /* seconds until the next report */
    bool is_last;    /* the agent is stopping */
    uint32_t cpus_held;
    double rates[NQUANTITIES]; /* of the whole node, idle included; NAN if not counted */
    size_t njobs;
    struct job_rates *jobs;
    json_t *calibration; /* an object that only agents read, or NULL for no news */

    /* Filled in by the sender. */
    char version[NAME_SIZE];
    struct outbox_health outbox;
};

/* Whether a node's report has its rate, so that the server notices when its meter dies. */
static inline bool quantity_is_meter(int quantity)
{
    return quantities[quantity].energy_domain || quantity == Q_ENERGY || quantity == Q_ENERGY_NODE;
}

/* A node is silent once it has missed three reports, with 5 s for their delivery. So is one whose
 * last report has no age, or lies as far in the future. */
static inline bool node_is_silent(double age_s, double interval_s)
{
    return !(fabs(age_s) <= 3 * interval_s + 5);
}

/* The caller releases the result; NULL when out of memory. The outbox's health is left out. */
json_t *report_to_json(const struct node_report *report);

/* Whatever it returns, call report_release afterwards. */
int report_from_json(struct node_report *report, const json_t *json, struct error *error);
void report_release(struct node_report *report);

#endif
