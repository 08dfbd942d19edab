/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which NVIDIA cards are open. A card that a process has open cannot be reset or divided anew, so
 * only those that are kept stay open after a reading.
 *
 * NVML lets go only of all its cards at once. To let one go, it is shut down and started again, and
 * the others are opened anew. That takes some 20 ms, for which their rates before and after stand.
 *
 * A card is described afresh whenever it is opened for a reading, so a new MIG layout is seen. */
#include "common/gpu/nvidia.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

/* A sample costs about 0.2 ms of CPU time for each card, so more cards are sampled less often. */
#define TICK_SECONDS_PER_CARD 0.05
#define MIN_TICK_SECONDS 0.125
#define MAX_TICK_SECONDS 0.4

#define MAX_PROCESSES 256

struct nvidia {
    struct nvml nvml;
    const char *library;
    bool is_started;
    uint64_t sought; /* numbers for which every card has been described */
    double tick_at;
    size_t ncards;
    struct card cards[MAX_GPUS];
};

static struct card *cards_end(struct nvidia *self)
{
    return self->cards + self->ncards;
}

static void stop(struct nvidia *self)
{
    for (struct card *card = self->cards; card < cards_end(self); card++) {
        card_unfollow(&self->nvml, card);
        card->handle = NULL;
    }
    if (self->is_started)
        self->nvml.shutdown();
    self->is_started = false;
}

static const char *start(struct nvidia *self)
{
    const char *reason = self->nvml.library ? NULL : nvml_load(&self->nvml, self->library);
    unsigned count = 0;

    if (reason || self->is_started || (reason = nvml_start(&self->nvml)))
        return reason;
    self->is_started = true;
    if (self->nvml.count(&count) != NVML_SUCCESS || count == 0)
        return "NVML finds no GPU";
    count = count < MAX_GPUS ? count : MAX_GPUS;
    if (self->ncards > 0 && count != self->ncards)
        return "a GPU has come or gone";
    for (; self->ncards < count; self->ncards++)
        self->cards[self->ncards] = (struct card){(unsigned)self->ncards, .minor = -1};
    return NULL;
}

static void close_nvidia(void *arg)
{
    struct nvidia *self = arg;

    stop(self);
    nvml_unload(&self->nvml);
    for (struct card *card = self->cards; card < cards_end(self); card++)
        free(card->units);
    free(self);
}

static void *open_nvidia(const char *library, struct amount *lack)
{
    struct nvidia *self = library[0] ? calloc(1, sizeof *self) : NULL;
    const char *reason;

    if (!library[0])
        *lack = amount_not_applicable("it is switched off in jobmeter.conf");
    if (!self)
        return NULL;
    self->library = library;
    self->tick_at = INFINITY;
    if (!(reason = start(self)))
        return self;
    *lack = gpus_nvidia_on_bus() > 0 ? amount_unavailable(reason) : amount_not_applicable(reason);
    close_nvidia(self);
    return NULL;
}

static void open_card(const struct nvidia *self, struct card *card)
{
    card->is_due = true;
    if ((card->status = self->nvml.handle(card->index, &card->handle)) != NVML_SUCCESS)
        card->handle = NULL;
}

/* A card that gives no handle keeps its place in the order, so that those after it keep theirs. */
static void number_units(struct nvidia *self, const struct gpu_request *request)
{
    unsigned order = 0;

    for (struct card *card = self->cards; card < cards_end(self); card++) {
        for (struct unit *unit = card->units; unit < card->units + card->nunits; unit++) {
            bool is_empty = card->is_divided && !unit->identity.is_instance;

            /* The only card needs no number to be told from others. */
            if (self->ncards == 1 && card->minor < 0 && request->files[0].major == NVIDIA_MAJOR)
                unit->identity.minors[0] = request->files[0].minor;
            unit->identity.order = order;
            unit->gpu.number = is_empty ? -1 : gpu_number(request, &unit->identity);
            order += !is_empty;
        }
    }
}

static uint64_t numbers_of(const struct card *card)
{
    uint64_t set = 0;

    for (size_t i = 0; i < card->nunits; i++)
        set |= card->units[i].gpu.number >= 0 ? UINT64_C(1) << card->units[i].gpu.number : 0;
    return set;
}

/* Open the cards that have a GPU that is wanted, or all. */
static const char *open_cards(struct nvidia *self, const struct gpu_request *request, bool all)
{
    for (struct card *card = self->cards; card < cards_end(self); card++) {
        if (card->handle || !(all || numbers_of(card) & request->wanted))
            continue;
        const char *reason = start(self);
        int minor = card->minor;

        if (reason)
            return reason;
        open_card(self, card);
        if (card_describe(&self->nvml, card, request->site_dir) < 0)
            return "there is no memory to read the GPUs";
        if (minor >= 0 && card->minor != minor)
            return "a GPU has come or gone";
    }
    number_units(self, request);
    return NULL;
}

static const char *open_wanted(struct nvidia *self, const struct gpu_request *request)
{
    uint64_t unknown = request->wanted & ~self->sought;

    number_units(self, request);
    const char *reason = open_cards(self, request, request->wants_all || !self->cards[0].units);

    for (struct card *card = self->cards; card < cards_end(self); card++)
        unknown &= ~numbers_of(card);
    self->sought = request->wanted;
    return reason || !unknown ? reason : open_cards(self, request, true);
}

static double tick_seconds(const struct nvidia *self)
{
    double count = 0;

    for (size_t i = 0; i < self->ncards; i++)
        count += self->cards[i].is_followed;
    if (count == 0)
        return INFINITY;
    return fmin(fmax(count * TICK_SECONDS_PER_CARD, MIN_TICK_SECONDS), MAX_TICK_SECONDS);
}

/* Afterwards only the cards with a GPU that is kept are open. */
static const char *let_go(struct nvidia *self, const struct gpu_request *request)
{
    uint64_t was_open = 0;
    bool any_kept = false, any_other = false;
    const char *reason;

    for (struct card *card = self->cards; card < cards_end(self); card++) {
        bool is_kept = numbers_of(card) & request->kept;

        was_open |= (uint64_t)(card->handle != NULL) << card->index;
        any_kept |= card->handle && is_kept;
        any_other |= card->handle && !is_kept;
    }
    if (any_kept && !any_other)
        return NULL;
    /* The meters took some time, which need not add to the time without samples. */
    for (struct card *card = self->cards; card < cards_end(self); card++)
        if (card->is_followed && numbers_of(card) & request->kept)
            card_sample(&self->nvml, card);
    stop(self);
    if (!any_kept) {
        /* The next start then loads the library that goes with the driver of that time. */
        nvml_unload(&self->nvml);
        return NULL;
    }
    if ((reason = start(self)))
        return reason;
    for (struct card *card = self->cards; card < cards_end(self); card++) {
        if (!(was_open >> card->index & 1) || !(numbers_of(card) & request->kept))
            continue;
        open_card(self, card);
        if (card->handle && card_reattach(&self->nvml, card) < 0)
            return "a GPU has come or gone";
        if (card->handle)
            card_follow(&self->nvml, card, card->sampled_at);
    }
    return NULL;
}

static int read_nvidia(void *arg, const struct gpu_request *request, gpu_visit *visit,
                       void *visit_arg, struct amount *lack)
{
    struct nvidia *self = arg;
    const char *reason;

    for (struct card *card = self->cards; card < cards_end(self); card++)
        card->is_due = card->handle;
    reason = open_wanted(self, request);
    /* All work is sampled first, since a meter takes ten times as long to read. */
    for (struct card *card = self->cards; card < cards_end(self); card++) {
        if (card->is_followed)
            card_sample(&self->nvml, card);
        else if (!reason && card->handle && numbers_of(card) & request->wanted)
            card_follow(&self->nvml, card, request->since);
    }
    for (struct card *card = self->cards; card < cards_end(self); card++) {
        if (reason || !card->is_due)
            continue;
        card_read(&self->nvml, card);
        for (size_t i = 0; i < card->nunits; i++)
            visit(&card->units[i].gpu, visit_arg);
    }
    if (!reason)
        reason = let_go(self, request);
    self->tick_at = steady_seconds() + tick_seconds(self);
    if (reason)
        *lack = amount_unavailable(reason);
    return reason ? -1 : 0;
}

static double poll_nvidia(void *arg)
{
    struct nvidia *self = arg;
    double now = steady_seconds();

    if (now < self->tick_at)
        return self->tick_at - now;
    for (struct card *card = self->cards; card < cards_end(self); card++)
        if (card->is_followed)
            card_tick(&self->nvml, card);
    self->tick_at = now + tick_seconds(self);
    return fmax(0, self->tick_at - steady_seconds());
}

static int list_processes(void *arg, const struct gpu *gpu, int pids[], int room)
{
    struct nvidia *self = arg;
    const struct card *card = &self->cards[gpu->meter.card];
    const struct unit *unit = card->units;
    struct nvml_process found[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    int listed = 0;

    while (unit < card->units + card->nunits && strcmp(unit->gpu.name, gpu->name) != 0)
        unit++;
    if (!card->handle || unit == card->units + card->nunits ||
        NVML(&self->nvml, processes, unit->handle, &count, found) != NVML_SUCCESS)
        return -1;
    for (; listed < room && listed < (int)count && listed < MAX_PROCESSES; listed++)
        pids[listed] = (int)found[listed].pid;
    return listed;
}

const struct gpu_driver nvidia_driver = {open_nvidia, close_nvidia, read_nvidia, poll_nvidia,
                                         list_processes};
