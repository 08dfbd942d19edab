/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of reports that "jobmeter run" was asked for, beyond the metrics of its groups. */
#ifndef JOBMETER_FIELDS_H
#define JOBMETER_FIELDS_H

#include "cli/hardware/machine.h"
#include "report/model/figures.h"

#define COUNTED_SIZE 2048

/* All zero is empty. */
struct run_fields {
    bool only; /* they replace the groups' metrics */
    size_t count;
    struct {
        char name[NAME_SIZE];
        const struct metric *metric; /* NULL if only the plan knows the name */
    } items[MAX_LISTED / 2];
    struct metrics *metrics;

    /* Of the CPUs that are counted; 0 if the command's processes are. */
    double cpus, cores;
    double nominal_hz;
    struct node_facts node_facts;
};

/* Take the fields of a list, which may be NULL, and those among the words of -g. Put in counted
 * the other words, and the quantities that the fields need. cpus may be NULL. */
int run_fields_read(struct run_fields *fields, const struct machine *machine, const char *list,
                    const char *groups, hwloc_const_bitmap_t cpus, char counted[COUNTED_SIZE],
                    struct error *error);

/* The index of the plan's metric of that name, or -1. */
int plan_find_metric(const struct counters_plan *plan, const char *name);

#endif
