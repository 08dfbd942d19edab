/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "jobmeter run" prints: tables, CSV or JSON. */
#ifndef JOBMETER_RUN_REPORT_H
#define JOBMETER_RUN_REPORT_H

#include <stdio.h>

#include "cli/hardware/run/gpus.h"
#include "cli/hardware/run/reading.h"

struct run_report {
    FILE *out;
    char **argv;
    const char *group;
    const struct run_fields *fields;
    const struct counters_hardware *hardware;
    const char *cpus; /* those counted; NULL for the command's processes */
    bool per_cpu;
    bool per_socket;

    /* Set before the summary. */
    const struct counters *counters;
    struct counters_regions *regions; /* may be NULL */
    struct reading total;
    struct run_gpus gpus;
    int exit_status;

    /* The format's own. */
    size_t intervals; /* printed so far */
    unsigned qualities_seen;
    FILE *spool;
};

struct report_format {
    void (*interval)(struct run_report *report, const struct reading *reading);
    /* Returns -1, having logged why, if something was lost. */
    int (*summary)(struct run_report *report);
};

extern const struct report_format text_format, csv_format, json_format;

/* The next of the CPUs, sockets or regions that the report is to show. Start with *cursor 0. */
bool report_next(const struct run_report *report, enum reading_scope scope, size_t *cursor,
                 struct reading *reading);

#endif
