/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job asked Slurm for, against what it used, and how it ended. */
#ifndef JOBMETER_REQUEST_H
#define JOBMETER_REQUEST_H

#include "report/model/figures.h"

/* What the functions below read of a row, besides its CPUs. */
#define MEMORY_REQUEST_FIELDS (BIT(F_ALLOC_MEM) | BIT(F_REQ_MEM) | BIT(F_NNODES))
#define ENDING_FIELDS BIT(F_STATE)
#define ENDING_QUANTITIES BIT(Q_OOM_KILLS)

#define MIB (1024.0 * 1024)

/* The bytes that a job was given on each node, and the seconds of its time limit. Neither applies
 * to a step, or to a job without such a limit. */
struct amount row_memory_asked(const struct row *row);
struct amount row_time_limit(const struct row *row);

enum ending {
    ENDING_OTHER, /* failed, cancelled, or not yet ended */
    ENDING_COMPLETED,
    ENDING_TIMED_OUT,
    ENDING_OUT_OF_MEMORY, /* whatever its state, if the kernel killed one of its processes */
};

enum ending row_ending(const struct row *row);

struct request_line {
    const char *name, *label; /* for programs and for people */
    enum form form;
    const char *unit;
    struct amount asked, used, share;
};

#define MAX_REQUEST_LINES 4

/* Cores, memory, time and, if it has any, GPUs. Returns their count. The figures are of a row. */
size_t request_lines(const struct figures *figures, struct request_line lines[MAX_REQUEST_LINES]);

#endif
