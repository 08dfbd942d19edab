/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The spread of an array's tasks, and those that stand out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "report/format.h"
#include "report/model/findings.h"
#include "report/model/spread.h"
#include "report/model/window.h"

#define TASK_TOLERANCE 0.3
#define LEAST_TASKS 4 /* for any to be an outlier */
#define NAMED_OUTLIERS 3

static void note_failure(struct findings *array, const struct row *row)
{
    static const char *const failures[] = {"FAILED",    "TIMEOUT",   "OUT_OF_MEMORY", "NODE_FAIL",
                                           "CANCELLED", "BOOT_FAIL", "DEADLINE"};
    for (size_t i = 0; i < sizeof(failures) / sizeof(*failures); i++) {
        if (strcmp(row->state, failures[i]) == 0 &&
            (array->nfailed++ == 0 || row->array_task_id < array->first_failed)) {
            array->first_failed = row->array_task_id;
            stpcpy(array->first_failure, failures[i]);
        }
    }
}

int outliers_add(struct findings *array, const struct row *row, struct error *error)
{
    const struct amount *energy = &row->amounts[Q_ENERGY];
    struct task *tasks = grow(array->tasks, array->ntasks, sizeof(*tasks));
    if (!tasks)
        return fail(error, "out of memory");
    array->tasks = tasks;
    array->array_id = row->array_job_id;
    note_failure(array, row);
    array->tasks[array->ntasks++] = (struct task){
        .id = row->array_task_id,
        .seconds = is_cut_short(row) ? NAN : row->elapsed,
        .joules = energy->quality < QUALITY_PARTIAL ? energy->value : NAN,
    };
    return 0;
}

/* Half the usual is as far off as twice. */
static double distance(double excess)
{
    return fabs(log1p(excess));
}

static int farthest_first(const void *left, const void *right)
{
    const struct task *a = left, *b = right;
    double x = distance(a->excess), y = distance(b->excess);
    return x != y ? (x < y) - (x > y) : (a->id > b->id) - (a->id < b->id);
}

static void mark_outliers(struct findings *array, bool by_energy, double *scratch)
{
    for (size_t i = 0; i < array->ntasks; i++)
        scratch[i] = by_energy ? array->tasks[i].joules : array->tasks[i].seconds;
    struct spread spread = spread_of(scratch, array->ntasks);
    memcpy(array->figures + (by_energy ? 3 : 0),
           (double[]){spread.least, spread.median, spread.most}, 3 * sizeof(double));
    for (size_t i = 0; spread.count >= LEAST_TASKS && i < array->ntasks; i++) {
        struct task *task = &array->tasks[i];
        if (task->excess == 0) {
            task->excess =
                spread_excess(&spread, by_energy ? task->joules : task->seconds, TASK_TOLERANCE);
            task->by_energy = by_energy;
        }
    }
}

void outliers_find(struct findings *array, double *scratch)
{
    if (array->nfailed > 0)
        format_append(array->note, NOTE_SIZE, "%zu of %zu tasks did not complete (%s%lld_%lld: %s)",
                      array->nfailed, array->ntasks, array->nfailed > 1 ? "first " : "",
                      (long long)array->array_id, (long long)array->first_failed,
                      array->first_failure);
    mark_outliers(array, false, scratch);
    mark_outliers(array, true, scratch);
    qsort(array->tasks, array->ntasks, sizeof(*array->tasks), farthest_first);
    while (array->ntasks > 0 && array->tasks[array->ntasks - 1].excess == 0)
        array->ntasks--;
    for (size_t i = 0; i < array->ntasks && i < NAMED_OUTLIERS; i++)
        format_append(array->note, NOTE_SIZE, "%s%lld_%lld took %s times the median %s",
                      i              ? ", "
                      : *array->note ? "; "
                                     : "",
                      (long long)array->array_id, (long long)array->tasks[i].id,
                      format_plain(SCRATCH, 1 + array->tasks[i].excess),
                      array->tasks[i].by_energy ? "energy" : "time");
    if (array->ntasks > NAMED_OUTLIERS)
        format_append(array->note, NOTE_SIZE, ", and %zu more stand out",
                      array->ntasks - NAMED_OUTLIERS);
}
