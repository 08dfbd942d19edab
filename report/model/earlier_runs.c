/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/earlier_runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/history.h"
#include "report/model/spread.h"

#define LOOK_BACK_S (90 * 86400L)
#define LEAST_RUNS 2
#define OVER_MEDIAN 1.5
#define OVER_LARGEST 1.2
#define CHANGE 1.2       /* a figure differed if one of its two values is this much of the other */
#define SHARE_CHANGE 0.1 /* and a share if they lie this far apart */

static const struct measure {
    const char *word, *name;
    size_t offset; /* in struct run */
    double least_excess;
} measures[MAX_DEPARTURES] = {
    {"slower", "seconds", offsetof(struct run, seconds), 3},
    {"more memory", "memory_peak", offsetof(struct run, memory), 64 * MIB},
    {"more energy", "energy", offsetof(struct run, energy), 1000},
};

static double measure_of(const struct measure *measure, const struct run *run)
{
    return *(const double *)((const char *)run + measure->offset);
}

/* Keep the runs that completed before the job started, with NAN for what cannot be compared. */
static void keep_comparable(struct history *history, const struct row *job)
{
    size_t kept = 0;

    for (size_t i = 0; i < history->count && kept < HISTORY_SUBMISSIONS; i++) {
        struct run run = history->runs[i];
        if (run.ending != ENDING_COMPLETED || run.key == job->key || run.end > job->start ||
            run.array_task_id != job->array_task_id)
            continue;
        run.energy = run.energy_scope == energy_scope(job->amounts) ? run.energy : NAN;
        run.memory = run.memory_quality < QUALITY_PARTIAL ? run.memory : NAN;
        history->runs[kept++] = run;
    }
    history->count = kept;
}

/* Returns the run that lies nearest to the median, if the job departs from that; else NULL. */
static const struct run *compare(struct earlier_runs *earlier, const struct measure *measure,
                                 const struct history *history, const struct figures *figures)
{
    const struct metric *metric = metrics_get(figures->metrics, measure->name);
    struct amount own = figures_read(figures, metric, NULL);
    const struct run *usual = NULL;
    double values[HISTORY_SUBMISSIONS];

    for (size_t i = 0; i < history->count; i++)
        values[i] = measure_of(measure, &history->runs[i]);
    struct spread spread = spread_of(values, history->count);
    if (!amount_is_whole(&own) || spread.count < LEAST_RUNS || !(spread.median > 0) ||
        own.value < OVER_MEDIAN * spread.median || own.value < OVER_LARGEST * spread.most ||
        own.value < spread.median + measure->least_excess)
        return NULL;
    earlier->departures[earlier->ndepartures++] =
        (struct departure){measure->word, metric, own.value, spread.median};
    for (const struct run *run = history->runs; run < history->runs + history->count; run++)
        if (!usual || !(fabs(measure_of(measure, usual) - spread.median) <=
                        fmin(INFINITY, fabs(measure_of(measure, run) - spread.median))))
            usual = run;
    return usual;
}

static char *add_difference(struct earlier_runs *earlier)
{
    earlier->ndifferences += earlier->ndifferences < MAX_DIFFERENCES;
    char *text = earlier->differences[earlier->ndifferences - 1];
    text[0] = '\0';
    return text;
}

static void note_figures(struct earlier_runs *earlier, const struct figures *usual,
                         const struct figures *own)
{
    static const struct {
        const char *name, *label;
        double least; /* that either must reach */
    } figures[] = {
        {"instructions", "Instructions", 1e9},
        {"flops", "FLOP", 1e9},
        {"cpu_time", "CPU time", 1},
        {"busy_share", "The cores' use", 0},
        {"clock", "The clock", 0},
        {"ipc", "IPC", 0},
        {"io_stall_share", "Waiting for I/O", 0},
        {"io_read_bytes", "Bytes read", 1e7},
        {"io_write_bytes", "Bytes written", 1e7},
        {"gpu_busy_time", "The GPUs' busy time", 1},
    };
    struct cell before, now;

    for (size_t i = 0; i < sizeof(figures) / sizeof(*figures); i++) {
        const struct metric *metric = metrics_get(own->metrics, figures[i].name);
        struct amount a = figures_format(usual, metric, &before, NULL);
        struct amount b = figures_format(own, metric, &now, NULL);
        double low = fmin(a.value, b.value), high = fmax(a.value, b.value);

        if (amount_is_whole(&a) && amount_is_whole(&b) && high >= figures[i].least &&
            (metric->form == FORM_SHARE ? high - low > SHARE_CHANGE : high > CHANGE * low))
            format_append(add_difference(earlier), COMPARISON_NOTE_SIZE, "%s went from %s to %s.",
                          figures[i].label, before.text, now.text);
    }
}

static int note_differences(struct earlier_runs *earlier, const struct run *run,
                            const struct profile *profile, struct error *error)
{
    struct profile *usual = profile_load(profile->source, profile->figures.metrics,
                                         format_integer(SCRATCH, run->job_id), (size_t)run->attempt,
                                         profile->figures.now, NULL);
    struct comparison *pair = calloc(1, sizeof(*pair));

    /* Its id may since have gone to another job. */
    if (pair && usual && usual->job->key == run->key) {
        stpcpy(earlier->usual_id, usual->id);
        pair->a = usual;
        pair->b = profile;
        comparison_make(pair);
        for (size_t i = 0; i < pair->nnotes; i++)
            stpcpy(add_difference(earlier), pair->notes[i]);
        note_figures(earlier, &usual->figures, &profile->figures);
        if (strcmp(usual->job->nodelist, profile->job->nodelist) != 0)
            format_append(add_difference(earlier), COMPARISON_NOTE_SIZE,
                          "It ran on %.60s, not on %.60s.", profile->job->nodelist,
                          usual->job->nodelist);
    }
    int result = pair ? 0 : fail(error, "out of memory");
    free(pair);
    profile_destroy(usual);
    return result;
}

int earlier_runs_load(struct earlier_runs *earlier, const struct profile *profile,
                      struct error *error)
{
    const struct row *job = profile->job;
    const struct run *usual = NULL;
    struct history history = {0};

    if (!profile_is_of_job(profile) || job->start <= 0 || job->uid < 0 ||
        name_is_generic(job->name))
        return 0;
    int result = history_load_named(&history, profile->figures.metrics, job->uid, job->name,
                                    job->start > LOOK_BACK_S ? job->start - LOOK_BACK_S : 0,
                                    job->start + 1, error);
    keep_comparable(&history, job);
    earlier->count = history.count;
    for (size_t i = 0; result == 0 && i < MAX_DEPARTURES; i++) {
        const struct run *run = compare(earlier, &measures[i], &history, &profile->figures);
        usual = usual ? usual : run;
    }
    if (usual)
        result = note_differences(earlier, usual, profile, error);
    history_clear(&history);
    return result;
}
