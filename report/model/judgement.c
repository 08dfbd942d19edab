/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/judgement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A step or a phase is judged if it has this share of the job, and lasts long enough. */
#define LEAST_SHARE 0.15
#define MOST_STEPS 6
#define LEAST_STEP_SECONDS 2
#define LEAST_PHASE_SECONDS 5

#define MOST_BINS 60
#define LEAST_BIN_SECONDS 2

/* Memory grows without end if it does so in each of these parts of the job but the first. */
#define GROWTH_PARTS 5
#define LEAST_GROWTH_SHARE 0.25 /* of the peak, in all */
#define LEAST_GROWTH_BYTES 32e6

double growth_without_end(const double *levels, size_t count, double seconds)
{
    double peak = 0, marks[GROWTH_PARTS] = {0};
    size_t length = 0;

    for (size_t i = 0; i < count; i++)
        if (levels[i] >= peak)
            peak = levels[(length = i + 1) - 1];
    /* The job may free its memory, or do something else, shortly before its end. */
    if (length < GROWTH_PARTS || (double)length < 0.75 * (double)count)
        return 0;
    for (size_t i = 0; i < length; i++) {
        size_t part = i * GROWTH_PARTS / length;
        marks[part] = fmax(marks[part], levels[i]);
    }
    double growth = peak - marks[0];
    if (growth < LEAST_GROWTH_SHARE * peak || growth < LEAST_GROWTH_BYTES)
        return 0;
    for (size_t part = 1; part < GROWTH_PARTS; part++)
        if (marks[part] - marks[part - 1] < growth / (GROWTH_PARTS - 1) / 4)
            return 0;
    /* Over the last two parts, since one may hold only a sample or two. */
    return (peak - marks[GROWTH_PARTS - 3]) /
           (2 * seconds * (double)length / (double)count / GROWTH_PARTS);
}

static double seconds_to(const struct timeline *timeline, size_t edge)
{
    return (double)(timeline->edges_ms[edge] - timeline->edges_ms[0]) / 1000;
}

static struct amount memory_growth(const struct timeline *timeline)
{
    double levels[MOST_BINS];

    if (isnan(timeline_read(timeline, Q_MEMORY_PEAK, levels)))
        return amount_not_applicable("the job has no timeline of its memory");
    return amount_of(
        growth_without_end(levels, timeline->nbins, seconds_to(timeline, timeline->nbins)),
        QUALITY_ESTIMATED);
}

static bool has_name(const struct judgement *judgement, const char *name)
{
    for (size_t i = 0; i < judgement->count; i++)
        if (strcasecmp(judgement->findings[i].rule->name, name) == 0)
            return true;
    return false;
}

/* Less is known of a part than of its job. A verdict on the job that could not be checked for the
 * part still silences what it would silence there: a phase that waits for I/O is not just idle. */
static bool is_silenced(const struct judgement *judgement, const struct rules *rules,
                        const struct verdict *verdict, const struct rule *rule)
{
    for (size_t i = 0; i < verdict->nunchecked; i++) {
        const struct rule *unchecked = verdict->unchecked[i];
        if (rule->unless & UINT64_C(1) << (unchecked - rules->items) &&
            has_name(judgement, unchecked->name))
            return true;
    }
    return false;
}

/* Add the first so many of a verdict's findings, each with the rest of the pattern. */
static void add_findings(struct judgement *judgement, const struct rules *rules,
                         const struct verdict *verdict, size_t most, const struct finding *pattern)
{
    for (size_t i = 0; i < verdict->nfindings && i < most && judgement->count < MAX_FINDINGS; i++) {
        const struct rule *rule = verdict->findings[i];
        if (has_name(judgement, rule->name) || is_silenced(judgement, rules, verdict, rule))
            continue;
        struct finding *finding = &judgement->findings[judgement->count++];
        *finding = *pattern;
        finding->rule = rule;
        verdict_expand(finding->evidence, rule->evidence, &verdict->figures, &judgement->marks);
        verdict_expand(finding->advice, rule->advice, &verdict->figures, &judgement->marks);
    }
}

static int largest_first(const void *left, const void *right)
{
    double a = (*(const struct row *const *)left)->amounts[Q_CORE_TIME].value;
    double b = (*(const struct row *const *)right)->amounts[Q_CORE_TIME].value;
    return (a < b) - (a > b);
}

/* The batch step's time is mostly that of the steps that it waits for. */
static void judge_steps(struct judgement *judgement, const struct rules *rules,
                        const struct profile *profile)
{
    const struct row *steps[MOST_STEPS];
    size_t count = profile_largest_steps(profile, NULL, steps, MOST_STEPS);
    struct figures figures;
    struct verdict verdict;

    qsort(steps, count, sizeof(struct row *), largest_first);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)steps[i]->step_id;
        struct finding pattern = {.step = steps[i], .from = NAN, .to = NAN};

        pattern.share = steps[i]->amounts[Q_CORE_TIME].value / profile->figures.core_seconds.value;
        if (id >= STEP_INTERACTIVE || !(pattern.share >= LEAST_SHARE) ||
            (pattern.share <= 0.5 && steps[i]->elapsed < LEAST_STEP_SECONDS))
            continue;
        profile_figures_of_step(profile, steps[i], &figures);
        verdict_judge(&verdict, rules, &figures);
        format_append(pattern.scope, FINDING_SCOPE_SIZE, " in step %u", id);
        add_findings(judgement, rules, &verdict, RULES_MAX, &pattern);
    }
}

/* A job's timeline, bin by bin. */
struct phases {
    struct timeline timeline;
    double rates[NQUANTITIES][MOST_BINS];
    struct row row; /* of the bins that were last judged */
    struct verdict verdict;
};

static struct amount sum_bins(const struct phases *phases, const struct row *job, enum quantity q,
                              uint64_t bins)
{
    const struct timeline *timeline = &phases->timeline;
    struct amount sum = job->amounts[q];

    if (sum.does_not_apply)
        return sum;
    sum.value = 0;
    for (; bins; bins &= bins - 1) {
        size_t bin = first_bit(bins);
        sum.value +=
            phases->rates[q][bin] * (seconds_to(timeline, bin + 1) - seconds_to(timeline, bin));
    }
    if (isnan(sum.value) || quantities[q].is_max || !amount_is_whole(&sum) ||
        (int64_t)timeline->tracks[q].nnodes < job->nodes_reported)
        return amount_unavailable("the timeline lacks it");
    return sum;
}

/* Judge some bins as if they were a step that held all of the job's cores. */
static void judge_bins(struct phases *phases, const struct rules *rules,
                       const struct profile *profile, uint64_t bins)
{
    const struct row *job = profile->job;
    struct row *row = &phases->row;
    struct figures figures;

    *row = *job;
    row->kind = ROW_STEP;
    row->state = row->extras = "";
    row->elapsed = 0;
    for (uint64_t left = bins; left; left &= left - 1)
        row->elapsed += seconds_to(&phases->timeline, first_bit(left) + 1) -
                        seconds_to(&phases->timeline, first_bit(left));
    for (int q = 0; q < NQUANTITIES; q++)
        row->amounts[q] = sum_bins(phases, job, q, bins);
    row->cpu_seconds *= row->elapsed / job->elapsed;
    row->core_seconds *= row->elapsed / job->elapsed;
    row->smt_seconds *= row->amounts[Q_CPU_TIME].value / job->amounts[Q_CPU_TIME].value;
    profile_figures_of_step(profile, row, &figures);
    verdict_judge(&phases->verdict, rules, &figures);
}

/* Whether the job held the same cores all through its timeline: no resize, and no suspension. */
static bool holds_steady(const struct row *job)
{
    return job->suspended <= 0 &&
           fabs(job->cpu_seconds / job->elapsed / (double)job->cpus - 1) < 0.01;
}

static void add_phase(struct judgement *judgement, const struct rules *rules,
                      const struct profile *profile, struct phases *phases, uint64_t bins)
{
    size_t first = first_bit(bins), end = 64 - (size_t)__builtin_clzll(bins);
    struct finding pattern = {.from = seconds_to(&phases->timeline, first),
                              .to = seconds_to(&phases->timeline, end)};

    judge_bins(phases, rules, profile, bins);
    pattern.share = phases->row.elapsed / profile->job->elapsed;
    if (pattern.share < LEAST_SHARE || phases->row.elapsed < LEAST_PHASE_SECONDS)
        return;
    if (count_bits(bins) == end - first)
        format_append(pattern.scope, FINDING_SCOPE_SIZE, " from %s to %s",
                      format_age(SCRATCH, pattern.from), format_age(SCRATCH, pattern.to));
    else
        format_append(pattern.scope, FINDING_SCOPE_SIZE, " for %s of the time",
                      format_percent(SCRATCH, pattern.share));
    add_findings(judgement, rules, &phases->verdict, 1, &pattern);
}

/* A phase is all the bins that get the same first verdict. */
static void judge_phases(struct judgement *judgement, const struct rules *rules,
                         const struct profile *profile, struct phases *phases)
{
    const struct rule *leading[MOST_BINS];
    size_t nbins = phases->timeline.nbins;

    for (int q = 0; q < NQUANTITIES; q++)
        timeline_read(&phases->timeline, q, phases->rates[q]);
    for (size_t bin = 0; bin < nbins; bin++) {
        judge_bins(phases, rules, profile, UINT64_C(1) << bin);
        leading[bin] = phases->verdict.nfindings > 0 ? phases->verdict.findings[0] : NULL;
    }
    for (size_t first = 0; first < nbins; first++) {
        const struct rule *rule = leading[first];
        uint64_t bins = 0;
        for (size_t bin = first; rule && bin < nbins; bin++) {
            if (leading[bin] == rule) {
                bins |= UINT64_C(1) << bin;
                leading[bin] = NULL;
            }
        }
        if (bins)
            add_phase(judgement, rules, profile, phases, bins);
    }
}

static int judge(struct judgement *judgement, struct profile *profile, struct phases *phases,
                 const struct timeline_set *also, struct error *error)
{
    struct timeline_set sets[2];
    size_t nsets = 0;
    const struct rules *rules = metrics_rules(profile->figures.metrics, error);
    double seconds = (double)(profile->job->end_ms - profile->job->start_ms) / 1000;
    bool is_job = profile_is_of_job(profile);

    profile_start_timeline(profile, NULL, &phases->timeline,
                           (size_t)fmax(1, fmin(MOST_BINS, seconds / LEAST_BIN_SECONDS)));
    if (is_job)
        sets[nsets++] = (struct timeline_set){.whole = &phases->timeline};
    if (also)
        sets[nsets++] = *also;
    if (!rules || profile_load_timelines(profile, sets, nsets, error) < 0)
        return -1;
    profile->memory_growth = memory_growth(&phases->timeline);
    profile->figures.memory_growth = &profile->memory_growth;
    verdict_judge(&judgement->whole, rules, &profile->figures);
    add_findings(judgement, rules, &judgement->whole, RULES_MAX,
                 &(struct finding){.share = 1, .from = NAN, .to = NAN});
    if (earlier_runs_load(&judgement->earlier_runs, profile, error) < 0)
        return -1;
    if (!is_job || profile_has_gpus(profile) ||
        !amount_is_whole(&profile->job->amounts[Q_CPU_TIME]))
        return 0;
    judge_steps(judgement, rules, profile);
    if (phases->timeline.nseries > 0 && holds_steady(profile->job))
        judge_phases(judgement, rules, profile, phases);
    return 0;
}

struct judgement *judgement_make(struct profile *profile, struct error *error)
{
    return judgement_make_with(profile, NULL, error);
}

struct judgement *judgement_make_with(struct profile *profile, const struct timeline_set *also,
                                      struct error *error)
{
    struct judgement *judgement = calloc(1, sizeof(*judgement));
    struct phases *phases = calloc(1, sizeof(*phases));
    int result = -1;

    if (judgement && phases)
        result = judge(judgement, profile, phases, also, error);
    else
        fail(error, "out of memory");
    free(phases);
    if (result == 0)
        return judgement;
    free(judgement);
    return NULL;
}
