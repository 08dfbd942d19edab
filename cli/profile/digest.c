/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/profile/digest.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "cli/rows/measure.h"

#define MAX_NODELIST 40
#define NAMED_NODES 3
#define UNMEASURED_S 10 /* Slurm's time includes a prolog and a start */

#define SAY(line, ...) format_append(line, DIGEST_LINE_SIZE, __VA_ARGS__)
#define FIGURE(digest, id) figure_format(SCRATCH, (digest)->profile->figures, id, &(digest)->marks)

static const char *gap(const char *line, const char *separator)
{
    return *line ? separator : "";
}

static bool has(const struct digest *digest, enum figure_id id)
{
    return digest->profile->figures[id].quality != QUALITY_UNAVAILABLE;
}

static void describe_status(struct digest *digest)
{
    const struct profile *profile = digest->profile;
    const struct row *job = profile->job, *subject = profile->subject;
    char *line = digest->status, date[FORMAT_SIZE];
    time_t start = subject->start > 0 ? subject->start : subject->start_ms / 1000;
    struct tm local;

    SAY(line, "%s", subject->state);
    if (has(digest, FIG_ELAPSED))
        SAY(line, " %s %s", profile_is_running(profile) ? "for" : "after",
            FIGURE(digest, FIG_ELAPSED));
    if (subject->end > 0 && (double)subject->slurm_elapsed > 1.1 * subject->elapsed + UNMEASURED_S)
        SAY(line, " measured, of %s", format_seconds(SCRATCH, (double)subject->slurm_elapsed));
    if (profile_is_running(profile))
        SAY(line, ", as of %s ago",
            format_age(SCRATCH, (double)time(NULL) - (double)subject->end_ms / 1000));
    if (profile->attempts > 1)
        SAY(line, ", attempt %lld of %zu", (long long)job->attempt, profile->attempts);
    if (start > 0 && localtime_r(&start, &local) && strftime(date, sizeof(date), "%F %R", &local))
        SAY(line, "; started %s", date);
    SAY(line, "%s by %s", start > 0 ? "" : "; submitted", row_user_name(job));
    if (*job->account && strcmp(job->account, job->user) != 0)
        SAY(line, " for %s", job->account);
}

char *describe_hardware(char out[DIGEST_LINE_SIZE], const struct profile *profile)
{
    out[0] = '\0';
    for (const struct node_kind *kind = profile->kinds; kind < profile->kinds + profile->nkinds;
         kind++) {
        if (*kind->cpu_model)
            SAY(out, "%s%s", gap(out, " and "), kind->cpu_model);
    }
    return out;
}

static void describe_allocation(struct digest *digest)
{
    const struct profile *profile = digest->profile;
    const struct figure *figures = profile->figures;
    const char *nodelist = profile->subject->nodelist;
    char *line = digest->allocation, hardware[DIGEST_LINE_SIZE];

    SAY(line, "%s node%s", FIGURE(digest, FIG_NODES), figures[FIG_NODES].value == 1 ? "" : "s");
    if (*nodelist && strcmp(nodelist, ROW_NO_NODES) != 0)
        SAY(line, " (%.*s%s)", MAX_NODELIST, nodelist,
            strlen(nodelist) > MAX_NODELIST ? "..." : "");
    if (*profile->job->partition)
        SAY(line, " in %s", profile->job->partition);
    if (profile->subject->cpus > 0)
        SAY(line, ", %lld CPU%s", (long long)profile->subject->cpus,
            profile->subject->cpus == 1 ? "" : "s");
    if (figures[FIG_GPUS].value > 0)
        SAY(line, ", %s GPU%s", FIGURE(digest, FIG_GPUS), figures[FIG_GPUS].value == 1 ? "" : "s");
    if (*describe_hardware(hardware, profile))
        SAY(line, "; %s", hardware);
}

static struct reading *add_reading(struct digest *digest, const char *label, const char *value)
{
    struct reading *reading = &digest->readings[digest->nreadings++];
    snprintf(reading->label, sizeof(reading->label), "%.*s", NAME_SIZE - 1, label);
    snprintf(reading->value, sizeof(reading->value), "%s", value);
    reading->share = NAN;
    return reading;
}

static char *next_detail(struct reading *reading)
{
    return reading->details[reading->ndetails++];
}

char *reading_join_details(char out[DIGEST_LINE_SIZE], const struct reading *reading)
{
    out[0] = '\0';
    for (size_t i = 0; i < reading->ndetails; i++)
        SAY(out, "%s%s", gap(out, ", "), reading->details[i]);
    return out;
}

/* Add a text with {figures}, as in a rule, unless one of them is unavailable. */
static void add_detail(struct digest *digest, struct reading *reading, const char *text)
{
    char expanded[VERDICT_TEXT_SIZE];
    int id;
    for (const char *rest = text; rules_next_placeholder(rest, &rest, &id);) {
        if (!has(digest, (enum figure_id)id))
            return;
    }
    SAY(next_detail(reading), "%s",
        verdict_expand(expanded, text, digest->profile->figures, &digest->marks));
}

enum presence {
    ALWAYS,
    IF_KNOWN,
    IF_ABOVE_ZERO,
    IF_SHARE_NOTABLE
};

static const struct reading_form {
    const char *label;
    enum figure_id value;
    enum presence presence;
    int share; /* a figure, or -1 */
    const char *details[DIGEST_MAX_DETAILS];
} forms[] = {
    {"Busy cores", FIG_BUSY_CORES, ALWAYS, FIG_BUSY_SHARE, {"{busy_share} of {cores}"}},
    {"Arithmetic",
     FIG_FLOP_RATE,
     ALWAYS,
     FIG_FLOP_SHARE,
     {"{flop_share} of {peak_kind} peak", "{vector_share} in vectors", "{flops} in all"}},
    {"Bandwidth",
     FIG_BANDWIDTH,
     ALWAYS,
     FIG_BANDWIDTH_SHARE,
     {"{bandwidth_share} of {peak_kind} peak", "{intensity}", "{mem_bytes} in all"}},
    {"Energy", FIG_ENERGY, ALWAYS, -1, {NULL}},
    {"  package", FIG_ENERGY_PACKAGE, IF_KNOWN, -1, {NULL}},
    {"  DRAM", FIG_ENERGY_DRAM, IF_KNOWN, -1, {NULL}},
    {"  GPU", FIG_ENERGY_GPU, IF_ABOVE_ZERO, -1, {NULL}},
    {"Power", FIG_POWER, IF_KNOWN, -1, {"{flop_per_joule}"}},
    {"IPC", FIG_IPC, ALWAYS, -1, {"at a clock of {clock}"}},
    {"Peak memory", FIG_MEMORY_PEAK, IF_KNOWN, -1, {NULL}},
    {"Neighbours",
     FIG_OTHERS_BANDWIDTH,
     IF_SHARE_NOTABLE,
     FIG_OTHERS_SHARE,
     {"{others_share} of the traffic on the job's sockets"}},
    {"Slowest node",
     FIG_SLOWEST_NODE,
     IF_KNOWN,
     -1,
     {"{slowest_clock}, {slowest_share} of the others' clock"}},
    {"FLOP imbalance",
     FIG_FLOP_IMBALANCE,
     IF_SHARE_NOTABLE,
     FIG_FLOP_IMBALANCE,
     {"most on {most_flop_node}, least on {least_flop_node}"}},
    {"CPU imbalance",
     FIG_CPU_IMBALANCE,
     IF_SHARE_NOTABLE,
     FIG_CPU_IMBALANCE,
     {"most on {most_cpu_node}, least on {least_cpu_node}"}},
    {"jobmeter's cost",
     FIG_AGENT_TIME,
     IF_KNOWN,
     -1,
     {"of CPU time", "{agent_share} of the cores held"}},
};

static void describe_energy(struct digest *digest, struct reading *reading)
{
    const struct figure *energy = &digest->profile->figures[FIG_ENERGY];
    double kwh = energy->value / JOULES_PER_KWH, grams = kwh * digest->co2_per_kwh;
    const char *mark = quality_mark(energy->quality);

    SAY(next_detail(reading), "%s kWh%s", format_plain(SCRATCH, kwh), mark);
    if (digest->co2_per_kwh > 0)
        SAY(next_detail(reading), "%s CO2%s at %g g/kWh",
            grams < 1e6 ? format_si(SCRATCH, grams, "g") : format_si(SCRATCH, grams / 1e6, "t"),
            mark, digest->co2_per_kwh);
    SAY(next_detail(reading), "%s", scopes_words(energy_scopes(digest->profile->subject)));
}

static bool is_present(const struct reading_form *form, const struct figure *figures)
{
    switch (form->presence) {
    case IF_KNOWN:
        return figures[form->value].quality != QUALITY_UNAVAILABLE;
    case IF_ABOVE_ZERO:
        return figures[form->value].value > 1e-9;
    case IF_SHARE_NOTABLE:
        return figures[form->share].value >= 0.01;
    default:
        return true;
    }
}

static void add_readings(struct digest *digest)
{
    const struct figure *figures = digest->profile->figures;
    for (const struct reading_form *form = forms; form < forms + sizeof(forms) / sizeof(*forms);
         form++) {
        if (!is_present(form, figures))
            continue;
        struct reading *reading = add_reading(digest, form->label, FIGURE(digest, form->value));
        for (size_t i = 0; i < DIGEST_MAX_DETAILS && form->details[i]; i++)
            add_detail(digest, reading, form->details[i]);
        if (form->share >= 0)
            reading->share = figures[form->share].value;
        if (form->value == FIG_ENERGY && has(digest, FIG_ENERGY))
            describe_energy(digest, reading);
    }
}

static void add_extras(struct digest *digest)
{
    struct extra extras[ROW_MAX_EXTRAS];
    size_t count = row_extras(digest->profile->subject, extras);
    for (size_t i = 0; i < count && digest->nreadings < DIGEST_MAX_READINGS; i++) {
        const struct amount *amount = &extras[i].amount;
        struct reading *reading = add_reading(
            digest, extras[i].name,
            format_marked(format_si(SCRATCH, amount->value, ""), amount->quality, &digest->marks));
        SAY(next_detail(reading), "%s", amount->reason);
    }
}

static bool fall_short_alike(const struct amount *a, const struct amount *b)
{
    return a->quality == b->quality && fabs(a->coverage - b->coverage) < 0.005 &&
           a->reason == b->reason;
}

static void add_caveats(struct digest *digest)
{
    static const enum quantity main[] = {Q_CPU_TIME,  Q_INSTRUCTIONS, Q_CYCLES,     Q_FLOPS,
                                         Q_MEM_BYTES, Q_ENERGY,       Q_ENERGY_GPU, Q_MEMORY_PEAK};
    const struct amount *amounts = digest->profile->subject->amounts;
    size_t count = sizeof(main) / sizeof(*main);
    uint64_t told = 0; /* a bit for each quantity; what has no reading needs no excuse */
    told |= digest->profile->figures[FIG_GPUS].value > 0 ? 0 : BIT(Q_ENERGY_GPU);
    told |= has(digest, FIG_MEMORY_PEAK) ? 0 : BIT(Q_MEMORY_PEAK);

    for (size_t i = 0; i < count; i++) {
        const struct amount *amount = &amounts[main[i]];
        if (amount->quality < QUALITY_PARTIAL || told & BIT(main[i]))
            continue;
        char *line = digest->caveats[digest->ncaveats++];
        for (size_t k = i; k < count; k++) {
            if (!(told & BIT(main[k])) && fall_short_alike(amount, &amounts[main[k]])) {
                SAY(line, "%s%s", gap(line, ", "), quantities[main[k]].name);
                told |= BIT(main[k]);
            }
        }
        SAY(line, " %s", quality_name(amount->quality));
        if (amount->quality == QUALITY_PARTIAL && amount->coverage < 0.995)
            SAY(line, " (%s covered)", format_percent(SCRATCH, amount->coverage));
        SAY(line, ": %s", amount->reason);
    }
}

static void name_absent_nodes(struct digest *digest)
{
    const struct profile *profile = digest->profile;
    char *line = digest->caveats[digest->ncaveats];
    size_t count = 0;
    if (profile->subject != profile->job || profile->job->nodes_reported <= 0)
        return;
    for (size_t i = 0; i < profile->nnodes; i++)
        if (isnan(profile->nodes[i].figures[NODE_ELAPSED].value) && count++ < NAMED_NODES)
            SAY(line, "%s%s", *line ? ", " : "No record came from ", profile->nodes[i].name);
    if (count > NAMED_NODES)
        SAY(line, " and %zu more", count - NAMED_NODES);
    if (count > 0)
        SAY(digest->caveats[digest->ncaveats++],
            ": the job started no step there, or the record was lost.");
}

/* Setting up and other phases can dilute a job's averages until they hide what its one main step
 * shows plainly. */
static void judge_main_step(struct digest *digest, const struct rules *rules)
{
    const struct profile *profile = digest->profile;
    const struct row *step;
    struct figure figures[NFIGURES];
    struct verdict verdict;

    if (profile_largest_steps(profile, &step, 1) == 0 ||
        step->amounts[Q_CORE_TIME].value <= profile->job->amounts[Q_CORE_TIME].value / 2)
        return;
    figures_compute(figures, step, &profile->peaks);
    figures[FIG_GPUS] = profile->figures[FIG_GPUS];
    verdict_judge(&verdict, rules, figures);
    if (verdict.nfindings == 0)
        return;
    digest->verdict = verdict;
    digest->judged_step = step;
    memcpy(digest->judged, figures, sizeof(figures));
    format_append(digest->verdict_scope, FORMAT_SIZE, " in step %s",
                  step_name((uint32_t)step->step_id, SCRATCH));
}

static void judge(struct digest *digest, const struct rules *rules)
{
    const struct profile *profile = digest->profile;
    memcpy(digest->judged, profile->figures, sizeof(digest->judged));
    verdict_judge(&digest->verdict, rules, digest->judged);
    if (digest->verdict.nfindings == 0 && profile->subject == profile->job &&
        figure_is_whole(&profile->figures[FIG_INSTRUCTIONS]))
        judge_main_step(digest, rules);
    if (profile_is_running(profile))
        format_append(digest->verdict_scope, FORMAT_SIZE, ", so far");
}

void digest_init(struct digest *digest, const struct profile *profile, const struct rules *rules,
                 double co2_per_kwh)
{
    memset(digest, 0, sizeof(*digest));
    digest->profile = profile;
    digest->co2_per_kwh = co2_per_kwh;
    judge(digest, rules);
    describe_status(digest);
    describe_allocation(digest);
    add_readings(digest);
    add_extras(digest);
    add_caveats(digest);
    name_absent_nodes(digest);
}
