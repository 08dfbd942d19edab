/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/digest.h"

#include "report/render/summary_sheet.h"
#include "report/render/waste_sheet.h"

#define JOBS_LISTED 5
#define THRESHOLD 0.5

static const struct layout plain;

static int put_waste(FILE *out, struct waste_ranking ranking, struct source *source,
                     const struct query *jobs, struct error *error)
{
    int result = waste_ranking_load(&ranking, source, jobs, error);

    if (result == 0 && ranking.with_gpus.count + ranking.without_gpus.count > 0) {
        fprintf(out, "\nThe jobs that left most %s unused:\n\n",
                ranking.by_memory ? "memory" : "cores or GPUs");
        ranking.window.start_ms = 0; /* the sums have told it */
        result = waste_ranking_write(out, &plain, &ranking, error);
    }
    waste_ranking_clear(&ranking);
    return result;
}

int64_t digest_write(FILE *out, struct metrics *metrics, const struct query *jobs,
                     enum summary_key key, int64_t now, struct error *error)
{
    struct summary summary = {.nkeys = 1, .keys = {key}, .metrics = metrics, .now_ms = 1000 * now};
    struct waste_ranking cores = {
        .most = JOBS_LISTED, .threshold = THRESHOLD, .now_ms = 1000 * now};
    struct waste_ranking memory = cores;
    struct source *source = metrics_source(metrics);
    int64_t njobs = summary_load(&summary, source, jobs, error) < 0 ? -1 : summary.jobs.jobs;

    memory.by_memory = true;
    if (njobs > 0 && (summary_write(out, &plain, &summary, NULL, error) < 0 ||
                      put_waste(out, cores, source, jobs, error) < 0 ||
                      put_waste(out, memory, source, jobs, error) < 0))
        njobs = -1;
    summary_clear(&summary);
    return njobs;
}
