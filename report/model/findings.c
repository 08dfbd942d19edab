/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/findings.h"

#include <stdlib.h>

const struct finding_column *findings_columns(enum findings_kind kind)
{
    static const struct finding_column figures[][MAX_FIGURES + 1] = {
        [FINDINGS_NODE] = {{"clock", "clock", "Hz"},
                           {"power_per_busy_cpu", "busy CPU", "W"},
                           {"power_per_idle_core", "idle core", "W"}},
        [FINDINGS_ARRAY] = {{"seconds_least", "shortest", "s"},
                            {"seconds_median", "median", "s"},
                            {"seconds_most", "longest", "s"},
                            {"energy_least", NULL, "J"},
                            {"energy_median", NULL, "J"},
                            {"energy_most", NULL, "J"}},
    };
    return figures[kind];
}

void findings_require(enum findings_kind kind, struct query *query)
{
    if (kind == FINDINGS_NODE) {
        query->fields |=
            BIT(F_CPU_MODEL) | BIT(F_NODE_CPUS) | BIT(F_NODE_GPUS) | BIT(F_SLURM_ELAPSED);
        query->quantities |= BIT(Q_CYCLES) | BIT(Q_INSTRUCTIONS);
    } else if (kind == FINDINGS_ARRAY) {
        query->fields |= BIT(F_ARRAY_TASK_ID) | BIT(F_RUNNING) | BIT(F_STATE);
    }
}

int findings_add(struct findings **findings, enum findings_kind kind, const struct row *row,
                 double share, struct error *error)
{
    bool is_whole_task = row->kind == ROW_JOB && row->array_task_id >= 0 && row->running <= 0;
    if (kind == FINDINGS_NONE || (kind == FINDINGS_ARRAY && !is_whole_task))
        return 0;
    if (!*findings && !(*findings = calloc(1, sizeof(**findings))))
        return fail(error, "out of memory");
    if (kind == FINDINGS_ARRAY)
        return outliers_add(*findings, row, error);
    siblings_add(*findings, row, share);
    return 0;
}

int findings_finish(enum findings_kind kind, struct findings **all, size_t count,
                    struct error *error)
{
    size_t room = count + 1;
    for (size_t i = 0; i < count; i++)
        room = all[i]->ntasks > room ? all[i]->ntasks : room;
    double *scratch = calloc(room, sizeof(*scratch));
    if (!scratch)
        return fail(error, "out of memory");
    if (kind == FINDINGS_NODE)
        siblings_compare(all, count, scratch);
    for (size_t i = 0; kind == FINDINGS_ARRAY && i < count; i++)
        outliers_find(all[i], scratch);
    free(scratch);
    return 0;
}

void findings_destroy(struct findings *findings)
{
    if (findings)
        free(findings->tasks);
    free(findings);
}
