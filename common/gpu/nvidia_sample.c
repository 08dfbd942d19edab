/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a followed NVIDIA card does, from its samples.
 *
 * From Hopper on, two samples of GPM give percentages for the window between them. Those of the
 * pipes are of cycles, and a power cap moves the clock, so the clock is read at each tick and
 * summed:
 *
 *     FLOP = percentage x weight x multiprocessors x cycles
 *     bytes = percentage x peak bandwidth x seconds
 *
 * What must stay true:
 *
 * - No window is shorter than MIN_WINDOW_SECONDS, below which GPM gives nonsense. A reading that
 *   comes sooner lengthens the last window, and adds only what that had not yet counted.
 * - All time from when the card was followed is either counted or missed, for each quantity. */
#include <math.h>

#include "common/clock.h"
#include "common/gpu/nvidia.h"

#define MIN_WINDOW_SECONDS 0.11
#define TICKS_PER_WINDOW 4

/* GPM's percentages can be a little over 100. */
#define MAX_PERCENT 110
#define MAX_MIB_PER_SECOND 1e8
#define MIB 1048576.0

#define GPM_WORK (GPU_WORK & ~BIT(Q_GPU_CAPPED_TIME) & ~BIT(Q_GPU_MEMORY_PEAK))
#define NO_GPM_REASON "the GPU does not count it (it takes Hopper or later, and driver 520)"
#define NOT_OPEN_REASON "the GPU's driver was still starting"

enum metric {
    GRAPHICS,
    SM,
    DFMA,
    HMMA,
    DRAM,
    FP64,
    FP32,
    PCIE_TX,
    PCIE_RX,
    LINK_RX,
    LINK_TX,
    NMETRICS
};

static const unsigned metric_ids[NMETRICS] = {1, 2, 6, 7, 10, 11, 12, 20, 21, 60, 61};

/* One quantity over one window. */
struct figure {
    double value;
    const char *lack;
};

static void add_term(struct figure *figure, const struct nvml_metrics *metrics, enum metric metric,
                     double factor, const char *if_no_factor)
{
    const struct nvml_metric *found = &metrics->of[metric];

    if (found->status != NVML_SUCCESS)
        figure->lack = nvml_reason(found->status, "the GPU or its driver does not count it");
    else if (!(found->value >= 0 &&
               found->value <= (metric < PCIE_TX ? MAX_PERCENT : MAX_MIB_PER_SECOND)))
        figure->lack = "NVML gave a value that cannot be";
    else if (!(factor > 0))
        figure->lack = if_no_factor;
    else
        figure->value += found->value * factor;
}

static void work_out(const struct card *card, const struct unit *unit,
                     const struct nvml_metrics *metrics, const struct gpm_sample *from,
                     const struct gpm_sample *until, struct figure of[NQUANTITIES])
{
    const struct gpu_model *model = &card->model;
    double seconds = until->at - from->at;
    double cycles = unit->multiprocessors * (until->cycles - from->cycles) / 100;
    const char *no_flop =
        "jobmeter has no weight for this GPU's FLOP; doc/gpus.md shows how to add it";

    if (model->title && (until->unclocked > from->unclocked || unit->multiprocessors == 0)) {
        cycles = 0;
        no_flop = "NVML did not give the GPU's clock or its number of cores";
    }
    add_term(&of[Q_GPU_BUSY_TIME], metrics, GRAPHICS, seconds / 100, NULL);
    add_term(&of[Q_GPU_SM_TIME], metrics, SM, seconds / 100, NULL);
    add_term(&of[Q_GPU_MEM_BYTES], metrics, DRAM, unit->gpu.peaks.bandwidth * seconds / 100,
             "NVML did not give the width and clock of the GPU's memory");
    add_term(&of[Q_GPU_PCIE_BYTES], metrics, PCIE_TX, MIB * seconds, NULL);
    add_term(&of[Q_GPU_PCIE_BYTES], metrics, PCIE_RX, MIB * seconds, NULL);
    add_term(&of[Q_GPU_LINK_BYTES], metrics, LINK_TX, MIB * seconds, NULL);
    add_term(&of[Q_GPU_LINK_BYTES], metrics, LINK_RX, MIB * seconds, NULL);
    add_term(&of[Q_GPU_FLOPS_DP], metrics, FP64, model->fp64 * cycles, no_flop);
    add_term(&of[Q_GPU_FLOPS_DP], metrics, DFMA, model->dfma * cycles, no_flop);
    add_term(&of[Q_GPU_FLOPS_SP], metrics, FP32, model->fp32 * cycles, no_flop);
    add_term(&of[Q_GPU_FLOPS_TENSOR], metrics, HMMA, model->hmma * model->hmma_clock * cycles,
             no_flop);
}

static void miss_until(struct unit *unit, const char *reason, double until)
{
    bit_set set = unit->no_gpm ? GPM_WORK & ~BIT(Q_GPU_BUSY_TIME) : GPM_WORK;

    gpu_miss(&unit->counts, set, reason, until - unit->counted_until);
    unit->counted_until = until;
}

/* Count a window's figure, less what its first part has given. The lead is time before the window
 * in which the card was closed. It gets the mean of the rates on its two sides. */
static void count_figure(struct unit *unit, enum quantity q, const struct figure *figure,
                         double length, bool lengthens, double lead)
{
    double known = lengthens ? unit->last_window[q] : 0, rate = figure->value / length;
    double seconds = unit->spare.at - unit->counted_until;
    double rate_before = unit->last_length > 0 ? unit->last_window[q] / unit->last_length : NAN;

    if (figure->lack || isnan(known)) {
        gpu_miss(&unit->counts, BIT(q), figure->lack ? figure->lack : nvml_reason(-1, NULL),
                 seconds);
        unit->last_window[q] = NAN;
        return;
    }
    gpu_count(&unit->counts, q,
              fmax(0, figure->value - known) +
                  lead * (isnan(rate_before) ? rate : (rate + rate_before) / 2),
              lead > MIN_WINDOW_SECONDS && !isnan(rate_before) ? QUALITY_ESTIMATED
                                                               : QUALITY_MEASURED,
              seconds);
    unit->last_window[q] = fmax(known, figure->value);
}

/* Count the window from that sample to the spare one. */
static void count_window(const struct nvml *nvml, const struct card *card, struct unit *unit,
                         const struct gpm_sample *from)
{
    static struct nvml_metrics metrics = {.version = 1};
    const struct gpm_sample *until = &unit->spare;
    struct figure of[NQUANTITIES] = {0};

    metrics.count = NMETRICS;
    metrics.first = from->data;
    metrics.second = until->data;
    for (int i = 0; i < NMETRICS; i++)
        metrics.of[i] = (struct nvml_metric){.id = metric_ids[i], .value = NAN};
    int status = NVML(nvml, metrics, &metrics);

    for (int i = 0; status != NVML_SUCCESS && i < NMETRICS; i++)
        metrics.of[i].status = status;
    work_out(card, unit, &metrics, from, until, of);
    for (bit_set left = GPM_WORK & ~BIT(Q_GPU_FLOPS); left; left &= left - 1)
        count_figure(unit, first_bit(left), &of[first_bit(left)], until->at - from->at,
                     from == &unit->older, fmax(0, from->at - unit->counted_until));
    unit->last_length = until->at - from->at;
    unit->counted_until = until->at;
}

static void swap(struct gpm_sample *a, struct gpm_sample *b)
{
    struct gpm_sample kept = *a;

    *a = *b;
    *b = kept;
}

static int take_sample(const struct nvml *nvml, const struct card *card, struct unit *unit)
{
    struct gpm_sample *sample = &unit->spare;
    int status = sample->data ? NVML_SUCCESS : NVML(nvml, sample_alloc, &sample->data);

    *sample = (struct gpm_sample){sample->data, card->sampled_at, card->cycles, card->unclocked, 0};
    if (status != NVML_SUCCESS)
        return status;
    if (unit->identity.is_instance)
        status = NVML(nvml, mig_sample, card->handle, unit->gpu_instance, sample->data);
    else
        status = NVML(nvml, sample, card->handle, sample->data);
    sample->taken_by = steady_seconds();
    return status;
}

static void close_window(const struct nvml *nvml, const struct card *card, struct unit *unit)
{
    double now = card->sampled_at;
    bool is_short = unit->newer.at > 0 && now - unit->newer.taken_by < MIN_WINDOW_SECONDS;

    if (is_short && unit->older.at == 0 && !unit->no_gpm)
        return;
    int status = unit->no_gpm ? NVML_NOT_SUPPORTED : take_sample(nvml, card, unit);

    if (status != NVML_SUCCESS) {
        if (!unit->no_gpm && (nvml_lacks(status) || status == NVML_NO_PERMISSION))
            unit->no_gpm = nvml_reason(status, NO_GPM_REASON);
        miss_until(unit, unit->no_gpm ? unit->no_gpm : nvml_reason(status, NULL), now);
        unit->older.at = unit->newer.at = 0;
        return;
    }
    if (unit->newer.at > 0)
        count_window(nvml, card, unit, is_short ? &unit->older : &unit->newer);
    else if (now - unit->counted_until > GPU_LEAD_SECONDS)
        miss_until(unit, NOT_OPEN_REASON, now);
    if (!is_short)
        swap(&unit->older, &unit->newer);
    swap(&unit->newer, &unit->spare);
}

static void sample_clock(const struct nvml *nvml, struct card *card, double seconds)
{
    unsigned mhz = 0;
    int status = NVML(nvml, clock, card->handle, NVML_CLOCK_SM, &mhz);
    double hertz = status == NVML_SUCCESS && mhz > 0 ? mhz * 1e6 : NAN;

    if (isnan(hertz))
        card->unclocked += seconds;
    else
        card->cycles += (hertz + (isnan(card->hertz) ? hertz : card->hertz)) / 2 * seconds;
    card->hertz = hertz;
}

/* Without GPM, the driver says for how much of its last period a kernel ran. */
static void sample_utilization(const struct nvml *nvml, struct unit *unit, double seconds)
{
    struct nvml_utilization use = {0};
    int status = NVML(nvml, utilization, unit->handle, &use);

    if (status == NVML_SUCCESS && use.gpu <= 100)
        gpu_count(&unit->counts, Q_GPU_BUSY_TIME, use.gpu / 100.0 * seconds, QUALITY_MEASURED,
                  seconds);
    else
        gpu_miss(&unit->counts, BIT(Q_GPU_BUSY_TIME), nvml_reason(status, unit->no_gpm), seconds);
}

static void sample_memory(const struct nvml *nvml, struct unit *unit)
{
    double used, size;
    int status = nvml_memory(nvml, unit->handle, &used, &size);

    if (status == NVML_SUCCESS)
        gpu_count(&unit->counts, Q_GPU_MEMORY_PEAK, used, QUALITY_MEASURED, 1);
    else
        gpu_miss(&unit->counts, BIT(Q_GPU_MEMORY_PEAK),
                 nvml_reason(status, "NVML does not give the GPU's use of memory"), 1);
}

/* What changes slowly, or costs more to ask. */
static void sample_state(const struct nvml *nvml, struct card *card)
{
    unsigned long long reasons = 0;

    if (nvml_lacks(card->cap_status = NVML(nvml, reasons, card->handle, &reasons)))
        card->cap_status = NVML(nvml, old_reasons, card->handle, &reasons);
    card->is_capped = reasons & NVML_CAPPED;
    for (size_t i = 0; i < card->nunits; i++)
        sample_memory(nvml, &card->units[i]);
}

/* Of the GPU alone, even on a module. NAN if not known. */
static double read_watts(const struct nvml *nvml, const struct card *card)
{
    struct nvml_field field = {.id = NVML_FIELD_POWER};
    int status = card->is_module ? NVML(nvml, fields, card->handle, 1, &field)
                                 : NVML(nvml, power, card->handle, &field.value.small);

    return status == NVML_SUCCESS && field.status == NVML_SUCCESS && field.value.small > 0
               ? field.value.small / 1000.0
               : NAN;
}

/* A module's meter covers its CPU too, which has a meter of its own. So the GPU's power is summed.
 */
static void sample_module(const struct nvml *nvml, struct card *card, double seconds)
{
    double watts = read_watts(nvml, card), before = isnan(card->watts) ? watts : card->watts;
    struct amount energy =
        isnan(watts) ? amount_unavailable("the GPU's energy counter covers its whole module, CPU "
                                          "included, and NVML does not give the GPU's own power")
                     : amount_of((watts + before) / 2 * seconds, QUALITY_ESTIMATED);

    tally_add_interval(&card->own_energy, &energy, seconds, false);
    card->watts = watts;
}

static void sample(const struct nvml *nvml, struct card *card, bool with_state, bool ends_window)
{
    double now = steady_seconds(), seconds = now - card->sampled_at;
    bool any_gpm = false;

    card->sampled_at = now;
    for (size_t i = 0; i < card->nunits; i++)
        any_gpm |= !card->units[i].no_gpm;
    if (any_gpm)
        sample_clock(nvml, card, seconds);
    for (size_t i = 0; ends_window && i < card->nunits; i++)
        close_window(nvml, card, &card->units[i]);
    if (card->is_module)
        sample_module(nvml, card, seconds);
    bool was_capped = card->is_capped;

    if (with_state)
        sample_state(nvml, card);
    for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
        if (unit->no_gpm)
            sample_utilization(nvml, unit, seconds);
        if (card->cap_status == NVML_SUCCESS)
            gpu_count(&unit->counts, Q_GPU_CAPPED_TIME, was_capped ? seconds : 0, QUALITY_MEASURED,
                      seconds);
        else
            gpu_miss(&unit->counts, BIT(Q_GPU_CAPPED_TIME),
                     nvml_reason(card->cap_status, "NVML does not say why the clock is held down"),
                     seconds);
    }
}

void card_tick(const struct nvml *nvml, struct card *card)
{
    card->ticks++;
    sample(nvml, card, card->ticks % TICKS_PER_WINDOW == 1, card->ticks % TICKS_PER_WINDOW == 0);
}

void card_sample(const struct nvml *nvml, struct card *card)
{
    card->ticks = 0;
    sample(nvml, card, true, true);
}

void card_follow(const struct nvml *nvml, struct card *card, double since)
{
    double now = steady_seconds();
    bool is_late = now - since > GPU_LEAD_SECONDS;

    card->is_followed = true;
    card->sampled_at = is_late ? now : fmin(since, now);
    card->hertz = card->watts = NAN;
    for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
        if (unit->counted_until == 0)
            unit->counted_until = fmin(since, now);
        if (!is_late)
            continue;
        gpu_miss(&unit->counts, GPU_WORK, NOT_OPEN_REASON, now - since);
        unit->counted_until = now;
    }
    card_sample(nvml, card);
}

static void free_sample(const struct nvml *nvml, struct gpm_sample *sample)
{
    if (sample->data)
        NVML(nvml, sample_free, sample->data);
    *sample = (struct gpm_sample){0};
}

void card_unfollow(const struct nvml *nvml, struct card *card)
{
    for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
        free_sample(nvml, &unit->older);
        free_sample(nvml, &unit->newer);
        free_sample(nvml, &unit->spare);
    }
    card->is_followed = false;
}

/* Returns why the meter gave nothing, or NULL. */
static const char *read_meter(const struct nvml *nvml, struct card *card)
{
    unsigned long long millijoules = 0;
    int status = card->handle ? NVML(nvml, energy, card->handle, &millijoules) : card->status;

    /* A GPU has used energy since its driver was loaded, so 0 is a meter that does not work. */
    if (status == NVML_SUCCESS && millijoules == 0)
        status = NVML_NOT_SUPPORTED;
    card->joules = status == NVML_SUCCESS ? (double)millijoules / 1000 : NAN;
    if (status == NVML_SUCCESS)
        return NULL;
    return nvml_reason(status, "the GPU has no energy counter (it takes Volta or later)");
}

static void read_energy(const struct nvml *nvml, struct card *card)
{
    double before = card->joules, now = steady_seconds(), watts = NAN;
    bool is_new = card->metered_at == 0;
    const char *lack = card->is_module ? NULL : read_meter(nvml, card);

    if (card->handle && (is_new || !card->is_followed))
        watts = read_watts(nvml, card);
    if (card->is_module && tally_is_empty(&card->own_energy)) {
        card->watts = NAN;
        sample_module(nvml, card, is_new ? 0 : now - card->metered_at);
    }
    for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
        struct gpu *gpu = &unit->gpu;
        struct amount *energy = &gpu->of[Q_ENERGY_GPU];

        gpu->meter.joules = card->is_module ? NAN : card->joules;
        gpu->meter.watts = watts;
        if (card->is_module) {
            *energy = tally_result(&card->own_energy);
            energy->value *= gpu->meter.share;
        } else {
            *energy = lack ? amount_unavailable(lack)
                           : gpu_meter_energy(before, &gpu->meter, now - card->metered_at);
        }
        if ((gpu->meter.is_new = is_new && (card->is_module ? amount_has_value(energy) : !lack)))
            *energy = amount_unavailable(NOT_OPEN_REASON);
        gpu->set |= BIT(Q_ENERGY_GPU);
    }
    card->own_energy = (struct tally){0};
    card->metered_at = now;
}

void card_read(const struct nvml *nvml, struct card *card)
{
    for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
        unit->gpu.set = 0;
        if (!card->handle)
            gpu_miss(&unit->counts, GPU_WORK, nvml_reason(card->status, nvml_reason(-1, NULL)), 1);
        if (!card->handle || card->is_followed)
            gpu_take_counts(&unit->counts, &unit->gpu);
    }
    read_energy(nvml, card);
}
