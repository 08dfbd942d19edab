/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines under a table: what its marks mean, why values are missing, and what energy covers. */
#ifndef JOBMETER_LEGEND_H
#define JOBMETER_LEGEND_H

#include <stdio.h>

#include "report/model/energy_scope.h"
#include "report/render/layout.h"

#define MAX_REASONS 16
#define RUNNING_MARK '+'

/* It goes wherever such FLOP are shown. */
#define GPU_FLOP_NOTE                                                                              \
    "GPU FLOP assume that each instruction is a full multiply-add, and that tensor work has 16 "   \
    "bits."

/* All zero is empty. */
struct legend {
    unsigned marks; /* a bit for each quality that was printed */
    scope_set scopes;
    bool has_running;
    double age; /* seconds, of the oldest values that have RUNNING_MARK */
    bool has_gpu_flops;
    bool has_guesses;
    size_t nreasons;
    struct {
        const char *heading, *text;
    } reasons[MAX_REASONS];
};

/* Keep the first reason of each heading, which must outlast the legend. Few whole amounts have one,
 * and one that does not apply needs none. */
void legend_note(struct legend *legend, const char *heading, const struct amount *amount);

void legend_note_age(struct legend *legend, double seconds);

/* Note an amount that was made from the GPUs' FLOP, if it needs GPU_FLOP_NOTE. */
void legend_note_gpu_flops(struct legend *legend, const struct amount *amount);

/* Note an amount that was made from some of these quantities, if it rests on an assumption. */
void legend_note_sources(struct legend *legend, const struct amount of[NQUANTITIES],
                         bit_set sources, const struct amount *amount);

static inline bool legend_is_empty(const struct legend *legend)
{
    return legend->marks <= 1U << QUALITY_MEASURED && !legend->scopes && !legend->has_running;
}

/* The marks, a line for each reason with the headings that share it, and the scopes. */
void legend_write(FILE *out, const struct layout *layout, const struct legend *legend);

/* The same as plain text, and its first line alone. Nothing is printed if there is nothing to say.
 */
static inline void put_legend(FILE *out, const struct legend *legend)
{
    legend_write(out, &(struct layout){0}, legend);
}

static inline void put_marks(FILE *out, unsigned marks)
{
    put_legend(out, &(struct legend){.marks = marks});
}

#endif
