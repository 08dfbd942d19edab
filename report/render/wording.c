/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/wording.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "report/model/request.h"
#include "report/timespec.h"

#define MAX_NODELIST 40
#define NAMED_NODES 3
#define UNMEASURED_S 10 /* Slurm's time includes a prolog and a start */
#define NOTABLE_SHARE 0.01
#define NOTABLE_BYTES 1e6
#define SLOW_SHARE 0.95

#define SAY(line, ...) format_append(line, WORDING_SIZE, __VA_ARGS__)
#define DETAIL(line, ...)                                                                          \
    format_append((line)->details[(line)->ndetails++], WORDING_SIZE / 2, __VA_ARGS__)
#define FIGURE(wording, name) figure_text(wording, name, &(struct cell){0})

static const char *gap(const char *line, const char *separator)
{
    return *line ? separator : "";
}

static const struct metric *metric_of(const struct wording *wording, const char *name)
{
    return metrics_get(wording->profile->figures.metrics, name);
}

static const char *figure_text(struct wording *wording, const char *name, struct cell *cell)
{
    figures_format(&wording->profile->figures, metric_of(wording, name), cell, &wording->marks);
    return cell->text;
}

static void describe_status(struct wording *wording)
{
    const struct profile *profile = wording->profile;
    const struct row *job = profile->job, *subject = profile->figures.row;
    char *line = wording->status, date[TIME_SIZE];
    int64_t start = subject->start > 0 ? subject->start : subject->start_ms / 1000;

    SAY(line, "%s", subject->state);
    if (!isnan(subject->elapsed))
        SAY(line, " %s %s", profile_is_running(profile) ? "for" : "after",
            FIGURE(wording, "elapsed"));
    if (subject->end > 0 && (double)subject->slurm_elapsed > 1.1 * subject->elapsed + UNMEASURED_S)
        SAY(line, " measured, of %s", format_seconds(SCRATCH, (double)subject->slurm_elapsed));
    if (subject->end > 0 && subject->exit_signal > 0 && subject->exit_signal < NSIG)
        SAY(line, ", by signal %lld", (long long)subject->exit_signal);
    else if (subject->end > 0 && subject->exit_code >= 0 && row_ending(subject) != ENDING_TIMED_OUT)
        SAY(line, ", exit code %lld", (long long)subject->exit_code);
    if (profile_is_running(profile))
        SAY(line, ", as of %s ago",
            format_age(SCRATCH, (double)profile->figures.now - (double)subject->end_ms / 1000));
    if (profile->attempts > 1)
        SAY(line, ", attempt %lld of %zu", (long long)job->attempt, profile->attempts);
    if (start > 0)
        SAY(line, "; started %s", time_format(date, start, "%F %R"));
    SAY(line, "%s by %s", start > 0 ? "" : "; submitted", job->user);
    if (*job->account && strcmp(job->account, job->user) != 0)
        SAY(line, " for %s", job->account);
}

static void describe_allocation(struct wording *wording)
{
    const struct profile *profile = wording->profile;
    const struct figures *figures = &profile->figures;
    const char *nodelist = profile->figures.row->nodelist;
    char *line = wording->allocation, hardware[WORDING_SIZE];

    SAY(line, "%s node%s", FIGURE(wording, "nodes"), PLURAL_S(figures->nodes));
    if (*nodelist && strcmp(nodelist, ROW_NO_NODES) != 0)
        SAY(line, " (%.*s%s)", MAX_NODELIST, nodelist,
            strlen(nodelist) > MAX_NODELIST ? "..." : "");
    if (*profile->job->partition)
        SAY(line, " in %s", profile->job->partition);
    if (profile->figures.row->cpus > 0)
        SAY(line, ", %lld CPU%s", (long long)profile->figures.row->cpus,
            PLURAL_S(profile->figures.row->cpus));
    if (figures->gpus > 0)
        SAY(line, ", %s GPU%s", FIGURE(wording, "gpus"), PLURAL_S(figures->gpus));
    if (!isnan(figures_number(figures, "gpu_model")))
        SAY(line, " (%s)", FIGURE(wording, "gpu_model"));
    if (*profile_hardware(profile, hardware, sizeof(hardware)))
        SAY(line, "; %s", hardware);
}

static void describe_departure(struct wording *wording)
{
    const struct earlier_runs *earlier = &wording->judgement->earlier_runs;

    for (size_t i = 0; i < earlier->ndepartures; i++) {
        const struct departure *departure = &earlier->departures[i];
        const struct metric *metric = departure->metric;
        SAY(wording->departure,
            "%sMuch %s than its %zu earlier runs: %s, %s times their median of %s.",
            gap(wording->departure, " "), departure->word, earlier->count,
            FIGURE(wording, metric->name),
            format_fixed(SCRATCH, departure->value / departure->median, 1),
            format_value(SCRATCH, departure->median, metric->form, metric->unit));
    }
    if (*earlier->usual_id)
        format_append(wording->differences, sizeof(wording->differences), "%s job %s%c",
                      earlier->ndifferences ? "Against" : "Nothing that was counted, against",
                      earlier->usual_id, earlier->ndifferences ? ':' : '.');
    for (size_t i = 0; i < earlier->ndifferences; i++)
        format_append(wording->differences, sizeof(wording->differences), " %s",
                      earlier->differences[i]);
}

static struct figure_line *add_line(struct wording *wording, const char *label,
                                    const struct metric *metric, struct amount *amount)
{
    struct figure_line *line = &wording->lines[wording->nlines++];
    struct cell cell;

    *amount = figures_format(&wording->profile->figures, metric, &cell, &wording->marks);
    format_append(line->label, sizeof(line->label), "%s", label);
    format_append(line->value, sizeof(line->value), "%s", cell.text);
    line->share = NAN;
    metric_list_add(&wording->shown, metric);
    return line;
}

char *line_join_details(char out[WORDING_SIZE], const struct figure_line *line)
{
    out[0] = '\0';
    for (size_t i = 0; i < line->ndetails; i++)
        SAY(out, "%s%s", gap(out, ", "), line->details[i]);
    return out;
}

/* Add a text with {figures}, as in a rule, unless one of them is unavailable. */
static void add_detail(struct wording *wording, struct figure_line *line, const char *text)
{
    const struct figures *figures = &wording->profile->figures;
    char name[NAME_SIZE], expanded[VERDICT_TEXT_SIZE];

    for (const char *rest = text; rules_next_placeholder(rest, &rest, name);) {
        if (isnan(figures_number(figures, name)))
            return;
        metric_list_add(&wording->shown, metric_of(wording, name));
    }
    DETAIL(line, "%s", verdict_expand(expanded, text, figures, &wording->marks));
}

enum presence {
    ALWAYS,
    IF_KNOWN,
    IF_SHARE_NOTABLE,
    IF_BYTES_NOTABLE,
    IF_SLOW,
};

/* A line that has a quantity of FLOP is there only if those are the flops_to_show(). */
static const struct line_form {
    const char *label, *figure, *share;
    const char *details[MAX_DETAILS];
    enum presence presence;
    enum quantity flops;
    const char *label_beside_gpus;
} gpu_headlines[HEADLINES] =
    {
        /* clang-format off */
    {"Busy GPUs", "busy_gpus", "gpu_util",
     .details = {"{gpu_util} of {gpus}", "{gpu_fill} filled while busy"}},
    {"GPU arithmetic", "gpu_flop_rate", "gpu_flop_share",
     .details = {"{gpu_flop_share} of peak", "{gpu_tensor_share} in tensors", "{gpu_flops} in all"}},
    {"GPU bandwidth", "gpu_mem_bw", "gpu_mem_bw_share",
     .details = {"{gpu_mem_bw_share} of peak", "{gpu_intensity}", "{gpu_mem_bytes} in all"}},
    {"GPU memory", "gpu_memory_peak", "gpu_memory_share",
     .details = {"{gpu_memory_share} of {gpu_memory_size}"}},
}, forms[] = {
    {"Busy cores", "busy_cores", "busy_share", .details = {"{busy_share} of {cores}"}},
    {"Arithmetic", "flop_rate", "flop_share",
     {"{flop_share} of {peak_kind} peak", "{vector_share} in vectors", "{flops} in all"},
     .flops = Q_FLOPS, .label_beside_gpus = "CPU arithmetic"},
    {"Arithmetic, DP", "dp_rate", "dp_share",
     {"{dp_share} of {peak_kind} peak", "{flops_dp} in double precision alone"}, .flops = Q_FLOPS_DP,
     .label_beside_gpus = "CPU FLOP/s, DP"},
    {"Arithmetic, SP", "sp_rate", "sp_share",
     {"{sp_share} of {peak_kind} peak", "{flops_sp} in single precision alone"}, .flops = Q_FLOPS_SP,
     .label_beside_gpus = "CPU FLOP/s, SP"},
    {"Bandwidth", "bandwidth", "bandwidth_share",
     .details = {"{bandwidth_share} of {peak_kind} peak", "{intensity}", "{mem_bytes} in all"},
     .label_beside_gpus = "CPU bandwidth"},
    {"Energy", "energy", .presence = ALWAYS},
    {"Power", "power", NULL, {"{flop_per_joule}"}, .presence = IF_KNOWN},
    {"GPU power", "gpu_power", NULL, {"{gpu_flop_per_joule}", "capped {gpu_capped_share} of the time"},
     .presence = IF_KNOWN},
    {"GPU transfers", "gpu_pcie_bw", NULL, {"over PCIe", "{gpu_link_bw} over NVLink"},
     .presence = IF_KNOWN},
    {"IPC", "ipc", .details = {"at a clock of {clock}"}},
    {"Peak memory", "memory_peak", NULL, {"on the fullest node"}, .presence = IF_KNOWN},
    {"Read", "io_read_bytes", NULL, {"{io_read_rate} through read calls"}, .presence = IF_BYTES_NOTABLE},
    {"Written", "io_write_bytes", NULL, {"{io_write_rate} through write calls"}, .presence = IF_BYTES_NOTABLE},
    {"Network in", "net_rx_bytes", NULL, {"{net_rx_rate} at the nodes' ports"}, .presence = IF_BYTES_NOTABLE},
    {"Network out", "net_tx_bytes", NULL, {"{net_tx_rate} at the nodes' ports"}, .presence = IF_BYTES_NOTABLE},
    {"Remote reads", "fs_read_bytes", NULL, {"{fs_read_rate} from Lustre, GPFS and NFS"}, .presence = IF_BYTES_NOTABLE},
    {"Remote writes", "fs_write_bytes", NULL, {"{fs_write_rate} to Lustre, GPFS and NFS"}, .presence = IF_BYTES_NOTABLE},
    {"Node energy", "energy_node", NULL,
     {"{node_kwh} at the nodes' own meters", "{node_power}", "{facility_kwh} with cooling"}, .presence = IF_KNOWN},
    {"I/O stalls", "io_stall_share", "io_stall_share", {"of the time"}, .presence = IF_SHARE_NOTABLE},
    {"Memory stalls", "memory_stall_share", "memory_stall_share", {"of the time"}, .presence = IF_SHARE_NOTABLE},
    {"CPU stalls", "cpu_stall_share", "cpu_stall_share",
     {"of the time", "{threads_per_cpu} threads ready for each CPU"}, .presence = IF_SHARE_NOTABLE},
    {"In the kernel", "system_time", "system_share", {"{system_share} of the CPU time"},
     .presence = IF_SHARE_NOTABLE},
    {"Neighbours", "others_bandwidth", "others_share",
     {"{others_share} of the traffic on the job's sockets"}, .presence = IF_SHARE_NOTABLE},
    {"Slowest node", "slowest_node", NULL,
     {"{slowest_clock}, {slowest_share} of the others' clock"}, .presence = IF_SLOW},
    {"FLOP imbalance", "flop_imbalance", "flop_imbalance",
     {"most on {most_flop_node}, least on {least_flop_node}"}, .presence = IF_SHARE_NOTABLE},
    {"CPU imbalance", "cpu_imbalance", "cpu_imbalance",
     {"most on {most_cpu_node}, least on {least_cpu_node}"}, .presence = IF_SHARE_NOTABLE},
    {"jobmeter's cost", "agent_time", NULL, {"of CPU time", "{agent_share} of the cores held"},
     .presence = IF_KNOWN},
      /* clang-format on */
};

static void describe_energy(struct wording *wording, struct figure_line *line, enum quality quality)
{
    const struct figures *figures = &wording->profile->figures;
    double grams = figures_number(figures, "co2_grams");
    struct amount part;

    add_detail(wording, line, "{energy_kwh}");
    if (!isnan(grams))
        DETAIL(line, "%s CO2%s at %g g/kWh", format_si(SCRATCH, grams, "g"), quality_mark(quality),
               metrics_co2_per_kwh(figures->metrics));
    DETAIL(line, "%s", scope_words(SCOPE_SCRATCH, energy_scope(figures->of)));
    for (bit_set left = energy_domains(); left; left &= left - 1) {
        unsigned q = first_bit(left);
        const char *label = quantities[q].energy_label, *last_word = strrchr(label, ' ');
        if (amount_has_value(&figures->of[q]))
            add_line(wording, last_word ? last_word + 1 : label,
                     metric_of(wording, quantities[q].name), &part)
                ->is_part = true;
    }
}

static void add_usual_line(struct wording *wording, const struct line_form *form)
{
    const struct figures *figures = &wording->profile->figures;
    double share = form->share ? figures_number(figures, form->share) : NAN;
    struct amount amount;

    if ((form->flops && form->flops != flops_to_show(figures->of)) ||
        (form->presence == IF_KNOWN && isnan(figures_number(figures, form->figure))) ||
        (form->presence == IF_BYTES_NOTABLE &&
         !(figures_number(figures, form->figure) >= NOTABLE_BYTES)) ||
        (form->presence == IF_SLOW && !(figures_number(figures, "slowest_share") < SLOW_SHARE)) ||
        (form->presence == IF_SHARE_NOTABLE && !(share >= NOTABLE_SHARE)))
        return;
    const char *label =
        figures->gpus > 0 && form->label_beside_gpus ? form->label_beside_gpus : form->label;
    struct figure_line *line = add_line(wording, label, metric_of(wording, form->figure), &amount);
    line->share = share;
    for (size_t i = 0; i < MAX_DETAILS && form->details[i]; i++)
        add_detail(wording, line, form->details[i]);
    if (strcmp(form->figure, "energy") == 0 && amount_has_value(&amount))
        describe_energy(wording, line, amount.quality);
}

/* Under its own name, with what it means or why it is missing. */
static void add_named_line(struct wording *wording, const struct metric *metric)
{
    const struct metric *meaning = figures_meaning(&wording->profile->figures, metric);
    struct amount amount;
    struct figure_line *line = add_line(wording, metric->name, metric, &amount);
    const char *help =
        *meaning->help || !metrics_agree(metric, meaning) ? meaning->help : metric->help;
    DETAIL(line, "%s", amount.reason ? amount.reason : help);
}

static void add_lines(struct wording *wording, const struct metric_list *fields)
{
    const struct figures *figures = &wording->profile->figures;
    struct metric_list further = {0};

    for (size_t i = 0; figures->gpus > 0 && i < HEADLINES; i++)
        add_usual_line(wording, &gpu_headlines[i]);
    wording->nheadlines = wording->nlines + HEADLINES;
    for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
        add_usual_line(wording, &forms[i]);
    wording->first_field = fields->count > 0 ? wording->nlines : 0;
    for (size_t i = 0; i < fields->count; i++)
        add_named_line(wording, fields->items[i]);
    if (fields->count > 0)
        return;

    for (bit_set left = further_quantities() & ~BIT(Q_SYSTEM_TIME); left; left &= left - 1)
        metric_list_add(&further, metric_of(wording, quantities[first_bit(left)].name));
    figures_list_groups(figures, &further);
    for (size_t i = 0; i < further.count; i++) {
        const struct metric *metric = further.items[i];
        struct amount amount = figures_read(figures, metric, NULL);
        bool was_asked_for = figures_meaning(figures, metric)->kind == METRIC_EXTRA;
        if (!metric_list_has(&wording->shown, metric) && !amount.does_not_apply &&
            (was_asked_for || amount_has_value(&amount)))
            add_named_line(wording, metric);
    }
}

static bool fall_short_alike(const struct amount *a, const struct amount *b)
{
    return a->quality == b->quality && fabs(a->coverage - b->coverage) < 0.005 &&
           a->reason == b->reason;
}

/* The quantities behind the usual lines that are not whole, or are guessed. What has no line needs
 * no excuse. */
static size_t list_shortfalls(const struct figures *figures, unsigned list[NQUANTITIES])
{
    bit_set devices = figures->gpus > 0 ? BIT(Q_GPU_BUSY_TIME) | BIT(Q_GPU_FLOPS) |
                                              BIT(Q_GPU_MEM_BYTES) | BIT(Q_GPU_MEMORY_PEAK)
                                        : 0;
    bit_set guessed = guessed_quantities(figures->of);
    size_t count = 0;

    for (bit_set left = energy_domains(); left && figures->gpus > 0; left &= left - 1)
        devices |= quantities[first_bit(left)].scope == SCOPE_DEVICE ? BIT(first_bit(left)) : 0;
    const bit_set sets[] = {MAIN_QUANTITIES | BIT(Q_INSTRUCTIONS) | BIT(Q_CYCLES) |
                                BIT(flops_to_show(figures->of)) | devices,
                            amount_has_value(&figures->of[Q_MEMORY_PEAK]) ? BIT(Q_MEMORY_PEAK) : 0};
    for (size_t i = 0; i < 2; i++)
        for (bit_set left = sets[i]; left; left &= left - 1)
            if (guessed & BIT(first_bit(left)) ||
                (!amount_is_whole(&figures->of[first_bit(left)]) &&
                 !figures->of[first_bit(left)].does_not_apply))
                list[count++] = first_bit(left);
    return count;
}

static void add_caveats(struct wording *wording)
{
    const struct figures *figures = &wording->profile->figures;
    unsigned list[NQUANTITIES];
    size_t count = list_shortfalls(figures, list);
    bit_set told = 0;

    for (size_t i = 0; i < count && wording->ncaveats < MAX_CAVEATS - 3; i++) {
        const struct amount *amount = &figures->of[list[i]];
        if (told & BIT(list[i]))
            continue;
        char *line = wording->caveats[wording->ncaveats++];
        for (size_t k = i; k < count; k++) {
            if (!(told & BIT(list[k])) && fall_short_alike(amount, &figures->of[list[k]])) {
                SAY(line, "%s%s", gap(line, ", "), quantities[list[k]].name);
                told |= BIT(list[k]);
            }
        }
        SAY(line, " %s", quality_name(amount->quality));
        if (amount->quality == QUALITY_PARTIAL && amount->coverage < 0.995)
            SAY(line, " (%s covered)", format_percent(SCRATCH, amount->coverage));
        SAY(line, ": %s", amount_is_whole(amount) ? GUESS_REASON : amount->reason);
    }
    if (figures->core_seconds.quality == QUALITY_ESTIMATED)
        SAY(wording->caveats[wording->ncaveats++],
            "cores estimated: not every node has told how many cores the job held there");
    if (figures_get(figures, "flop_imbalance").quality == QUALITY_ESTIMATED)
        SAY(wording->caveats[wording->ncaveats++],
            "flop_imbalance estimated: the precision that was counted stands for all FLOP");
}

static void name_absent_nodes(struct wording *wording)
{
    const struct profile *profile = wording->profile;
    char *line = wording->caveats[wording->ncaveats];
    size_t count = 0;
    if (!profile_is_of_job(profile) || profile->job->nodes_reported <= 0)
        return;
    for (size_t i = 0; i < profile->nodes.facts.count; i++)
        if (!amount_has_value(&profile->nodes.items[i].of[Q_CPU_TIME]) &&
            !profile->nodes.items[i].has_record && count++ < NAMED_NODES)
            SAY(line, "%s%s", *line ? ", " : "No record came from ", profile->nodes.items[i].name);
    if (count > NAMED_NODES)
        SAY(line, " and %zu more", count - NAMED_NODES);
    if (count > 0)
        SAY(wording->caveats[wording->ncaveats++],
            ": the job started no step there, or the record was lost.");
}

void wording_init(struct wording *wording, const struct profile *profile,
                  const struct judgement *judgement, const struct metric_list *fields)
{
    wording->profile = profile;
    wording->judgement = judgement;
    wording->verdict_suffix = profile_is_running(profile) ? ", so far" : "";
    wording->marks = judgement->marks;
    describe_status(wording);
    describe_allocation(wording);
    describe_departure(wording);
    add_lines(wording, fields);
    add_caveats(wording);
    name_absent_nodes(wording);
}
