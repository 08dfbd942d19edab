/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the backends have in common. */
#include "libcounters/backends/backend.h"

#include <stdio.h>
#include <string.h>

const struct refusal refusal_no_memory = {.reason = NO_MEMORY};
const struct refusal refusal_no_descriptors = {
    .reason = "too few file descriptors for the counters: raise the limit (ulimit -n)",
    .fix = "ulimit -n 65536, or LimitNOFILE= in the systemd unit",
    .telling = true,
};
const struct refusal refusal_offline = {.reason = "a CPU was offline", .passing = true};

const struct refusal *refusal_create(struct context *context, struct refusal refusal)
{
    struct refusal *copy = arena_alloc(&context->arena, sizeof(*copy));
    if (!copy)
        return &refusal_no_memory;
    *copy = refusal;
    return copy;
}

const struct refusal *refusal_prefer(const struct refusal *first, const struct refusal *second)
{
    return !first || (second && second->telling && !first->telling) ? second : first;
}

const char *pmu_text(const struct pmu *pmu, const char *key)
{
    return layers_text(&pmu->context->layers, "pmu", pmu->name, key);
}

bool pmu_flag(const struct pmu *pmu, const char *key)
{
    const char *text = pmu_text(pmu, key);
    return text && strcasecmp(text, "yes") == 0;
}

bool pmu_watchdog_has(const struct pmu *pmu, int fixed)
{
    const char *text = pmu_text(pmu, "watchdog_fixed");
    uint64_t counter;
    return pmu->context->node->hardware.nmi_watchdog && text && parse_integer(text, &counter) &&
           counter == (uint64_t)fixed;
}

void pmu_add_unit(struct pmu *pmu, struct unit unit)
{
    struct unit **tail = &pmu->units;
    const char *vendors = pmu_text(pmu, "mirrored_on");
    bool single = pmu_flag(pmu, "one_per_domain") ||
                  (vendors && list_has(vendors, pmu->context->node->vendor));
    for (; *tail; tail = &(*tail)->next)
        if (single && (*tail)->domain == unit.domain)
            return;
    if ((*tail = arena_alloc(&pmu->context->arena, sizeof(unit))))
        **tail = unit;
}

const struct refusal *pmu_missing(struct pmu *pmu, const char *what)
{
    const char *reason = arena_printf(&pmu->context->arena, "the kernel offers no %s", what);
    return refusal_create(
        pmu->context,
        (struct refusal){.reason = reason, .fix = pmu_text(pmu, "fix"), .absent = true});
}

const struct refusal *event_place_fields(struct event *event, const struct spec *spec,
                                         format_source *format_of)
{
    struct context *context = event->pmu->context;
    for (const struct field *field = spec->fields; field < spec->fields + spec->nfields; field++) {
        char format[WORD_SIZE];
        const char *trouble = NULL;
        if (list_has("config config1 config2", field->name))
            snprintf(format, sizeof(format), "%.7s:0-63", field->name);
        else if (!format_of(event->pmu, field->name, format))
            trouble = "has no field";
        if (!trouble && !spec_place(event->config, format, field->value))
            trouble = "has too few bits in its field";
        if (trouble) {
            const char *reason = arena_printf(&context->arena, "the PMU %s %s \"%s\"",
                                              event->pmu->name, trouble, field->name);
            return refusal_create(
                context, (struct refusal){.reason = reason,
                                          .fix = "correct the event, or use a newer kernel"});
        }
    }
    return NULL;
}

void slot_open(struct slot *slot)
{
    slot_fail(slot, NULL);
    slot->last = (struct sample){0};
    slot->worn = slot->moved = false;
    slot->turn_began_ns = 0;
    slot->batch->pmu->backend->open(slot);
}

void slot_close(struct slot *slot)
{
    if (slot->nopen > 0)
        slot->batch->pmu->backend->close(slot);
    slot->nopen = 0;
}

bool slot_is_off_duty(const struct slot *slot, size_t event)
{
    return slot->batch->events[event]->takes_turns && event != slot->on_duty;
}

void slot_fail(struct slot *slot, const struct refusal *refusal)
{
    for (size_t i = 0; i < slot->batch->nevents; i++)
        slot->failures[i] = refusal;
}
