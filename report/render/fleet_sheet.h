/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reports of "jobmeter nodes". */
#ifndef JOBMETER_FLEET_SHEET_H
#define JOBMETER_FLEET_SHEET_H

#include "report/model/fleet.h"
#include "report/render/sheet.h"

/* Of each problem, so many nodes are named. */
#define NODES_NAMED 10

extern const struct fleet_column {
    const char *name, *heading, *unit;
    int hue; /* in HTML */
} fleet_columns[NFLEET_RATES];

/* "12 nodes: 9 up, 2 powered down, 1 silent. 3 have a problem." Returns out. */
char *fleet_headline(char out[NOTE_SIZE], const struct fleet *fleet);

/* What to know if the server lacks Slurm's list, or NULL. */
const char *fleet_caveat(const struct fleet *fleet);

/* A node's states, version and self-check, in sentences. Returns out. */
char *fleet_describe_node(char out[NOTE_SIZE], const struct fleet_node *node);

/* A line for each of at most so many nodes. Not for JSON. */
int fleet_put_table(FILE *out, const struct layout *layout, const struct fleet *fleet, size_t most,
                    struct error *error);

/* People get each problem with its nodes and its fix, and with_table a line for each node. Programs
 * always get those lines. */
int fleet_write(FILE *out, const struct layout *layout, const struct fleet *fleet, bool with_table,
                struct error *error);

#endif
