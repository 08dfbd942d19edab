/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that print a report share: their options, their source and their layout. */
#ifndef JOBMETER_REPORT_OPTIONS_H
#define JOBMETER_REPORT_OPTIONS_H

#include "cli/command.h"
#include "report/model/metrics.h"
#include "report/render/layout.h"

/* Keys that a command may give to options of its own tables, for them to be read here. */
enum {
    OPTION_DELIMITER = OPTION_NO_LETTER + 200,
    OPTION_CSV,
    OPTION_JSON,
    OPTION_CO2,
    OPTION_DB,
};

/* -n, -p, -P, --delimiter, --csv and --json; and --db. */
extern const struct command_option layout_options[], source_options[];

struct report {
    struct layout layout; /* of standard output */
    struct query query;   /* for the command to fill */
    int64_t now;

    /* After report_connect(). */
    struct config *config;
    struct source *source;
    struct metrics *metrics;
    struct metric_list fields; /* after report_read_fields() */
};

/* Read the layout's options, call the command, and release the report. Returns the exit status. */
int report_run(const struct invocation *invocation,
               int (*command)(const struct invocation *, struct report *, struct error *));

/* Load the configuration. With --db that file is read, and whoever may read it sees everything;
 * without, the configuration's server is asked. Progress shows on a terminal. */
int report_connect(struct report *report, const struct invocation *invocation, struct error *error);

/* Find the fields of each -o, as metrics_find() does. */
int report_read_fields(struct report *report, const struct invocation *invocation,
                       const struct query *jobs, struct error *error);

/* The exit status for a field that was not found, having logged why. */
int report_refuse_field(const struct report *report, const struct invocation *invocation,
                        const struct error *error);

#endif
