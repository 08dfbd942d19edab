/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/comparison.h"

#include <math.h>
#include <string.h>

#include "libcounters/base.h"

#define TEXT_SIZE 400
/* Less traffic than this from others, as a share of the sockets', is not worth a note. */
#define NOTABLE_SHARE 0.1

/* The name, the label, and the label if a job has GPUs. What lacks the first is only for those. */
static const char *const usual[][3] = {
    {"elapsed", "Elapsed"},
    {"gpu_flops", NULL, "GPU FLOP"},
    {"gpu_util", NULL, "GPUs busy"},
    {"gpu_flop_rate", NULL, "GPU arithmetic"},
    {"gpu_mem_bw", NULL, "GPU bandwidth"},
    {"gpu_memory_peak", NULL, "GPU memory"},
    {"cpu_time", "CPU time"},
    {"flops", "FLOP", "CPU FLOP"},
    {"mem_bytes", "Memory traffic", "CPU memory traffic"},
    {"energy", "Energy"},
    {"flop_rate", "Arithmetic", "CPU arithmetic"},
    {"bandwidth", "Bandwidth", "CPU bandwidth"},
    {"power", "Power"},
    {"flop_per_joule", "Efficiency"},
    {"busy_cores", "Busy cores"},
    {"vector_share", "FLOP in vectors", "CPU FLOP in vectors"},
    {"instructions", "Instructions"},
    {"ipc", "IPC"},
    {"clock", "Clock"},
    {"memory_peak", "Peak memory"},
};

/* The same for the quantities that add_further_fields() adds. */
static const char *const further[][3] = {
    {"system_time", "CPU time in the kernel"},
    {"flops_dp", "FLOP, DP", "CPU FLOP, DP"},
    {"flops_sp", "FLOP, SP", "CPU FLOP, SP"},
};

#define NOTE(pair, ...)                                                                            \
    format_append((pair)->notes[(pair)->nnotes++], COMPARISON_NOTE_SIZE, __VA_ARGS__)

static bool note_difference(struct comparison *pair, const char *what, const char *a, const char *b)
{
    if (!*a || !*b || strcmp(a, b) == 0)
        return false;
    NOTE(pair, "%s differed: %s (job %s), but %s (job %s).", what, a, pair->a->id, b, pair->b->id);
    return true;
}

static char *describe_size(char out[TEXT_SIZE], const struct profile *profile)
{
    double nodes = profile->figures.nodes, gpus = profile->figures.gpus;
    long long cpus = profile->figures.row->cpus;
    out[0] = '\0';
    if (cpus > 0)
        format_append(out, TEXT_SIZE, "%lld CPU%s on %.0f node%s", cpus, PLURAL_S(cpus), nodes,
                      PLURAL_S(nodes));
    if (cpus > 0 && gpus > 0)
        format_append(out, TEXT_SIZE, " with %.0f GPU%s", gpus, PLURAL_S(gpus));
    return out;
}

static const char *describe_sharing(const struct profile *profile)
{
    const struct amount *amounts = profile->job->amounts;
    if (amounts[Q_CYCLES].quality == QUALITY_APPORTIONED)
        return "shared CPUs";
    if (amounts[Q_MEM_BYTES].quality == QUALITY_APPORTIONED ||
        amounts[Q_ENERGY_PACKAGE].quality == QUALITY_APPORTIONED)
        return "part of a socket";
    if (amounts[Q_MEM_BYTES].quality < QUALITY_APPORTIONED ||
        amounts[Q_ENERGY_PACKAGE].quality < QUALITY_APPORTIONED)
        return "whole sockets";
    return "";
}

static void note_neighbours(struct comparison *pair)
{
    const struct figures *a = &pair->a->figures, *b = &pair->b->figures;
    if (fabs(figures_number(a, "others_share") - figures_number(b, "others_share")) > NOTABLE_SHARE)
        note_difference(pair, "The neighbours' memory traffic",
                        format_si(SCRATCH, figures_number(a, "others_bandwidth"), "B/s"),
                        format_si(SCRATCH, figures_number(b, "others_bandwidth"), "B/s"));
}

static void note_state(struct comparison *pair, const struct profile *profile)
{
    const char *state = profile->figures.row->state;
    if (profile_is_running(profile))
        NOTE(pair, "%s is still running, so its totals will grow.", profile->id);
    else if (strcmp(state, "COMPLETED") != 0)
        NOTE(pair, "%s is %s, so it may not have done all its work.", profile->id, state);
}

static void take_notes(struct comparison *pair)
{
    char a[TEXT_SIZE], b[TEXT_SIZE];
    note_difference(pair, "The hardware", profile_hardware(pair->a, a, TEXT_SIZE),
                    profile_hardware(pair->b, b, TEXT_SIZE));
    note_difference(pair, "The allocation", describe_size(a, pair->a), describe_size(b, pair->b));
    note_difference(pair, "The sharing", describe_sharing(pair->a), describe_sharing(pair->b));
    note_neighbours(pair);
    pair->scopes_differ = note_difference(
        pair, "The energy's scope", scope_words(SCOPE_SCRATCH, energy_scope(pair->a->figures.of)),
        scope_words(SCOPE_SCRATCH, energy_scope(pair->b->figures.of)));
    note_state(pair, pair->a);
    note_state(pair, pair->b);
}

static void add_further_fields(struct metric_list *fields, const struct figures *figures)
{
    for (bit_set left = further_quantities() | BIT(flops_to_show(figures->of)); left;
         left &= left - 1)
        if (amount_has_value(&figures->of[first_bit(left)]))
            metric_list_add(fields,
                            metrics_get(figures->metrics, quantities[first_bit(left)].name));
    figures_list_groups(figures, fields);
}

static bool has_gpus(const struct comparison *pair)
{
    return profile_has_gpus(pair->a) || profile_has_gpus(pair->b);
}

void comparison_make(struct comparison *pair)
{
    take_notes(pair);
    if (pair->fields.count > 0)
        return;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (usual[i][1] || has_gpus(pair))
            metric_list_add(&pair->fields, metrics_get(pair->a->figures.metrics, usual[i][0]));
    pair->has_labels = true;
    add_further_fields(&pair->fields, &pair->a->figures);
    add_further_fields(&pair->fields, &pair->b->figures);
}

static const char *find_label(const struct comparison *pair, const char *const labels[][3],
                              size_t count, const char *name)
{
    for (size_t i = 0; pair->has_labels && i < count; i++)
        if (strcmp(labels[i][0], name) == 0)
            return labels[i][labels[i][2] && has_gpus(pair) ? 2 : 1];
    return NULL;
}

const char *comparison_label(const struct comparison *pair, size_t index)
{
    const char *name = pair->fields.items[index]->name;
    const char *label = find_label(pair, usual, COUNT_OF(usual), name);

    if (!label)
        label = find_label(pair, further, COUNT_OF(further), name);
    return label ? label : name;
}

double comparison_ratio(const struct comparison *pair, const struct metric *metric)
{
    struct amount a = figures_read(&pair->a->figures, metric, NULL);
    struct amount b = figures_read(&pair->b->figures, metric, NULL);
    if (!amount_is_whole(&a) || !amount_is_whole(&b) || a.value <= 0 || metric->form == FORM_NAME ||
        (metric->needs.quantities & BIT(Q_ENERGY) && pair->scopes_differ) ||
        !metrics_agree(figures_meaning(&pair->a->figures, metric),
                       figures_meaning(&pair->b->figures, metric)))
        return NAN;
    return b.value / a.value;
}
