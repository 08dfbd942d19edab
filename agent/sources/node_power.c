/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The energy of the whole node, from its best meter. Where that gives only watts, the power is
 * taken to change evenly between two readings, and the energy is scaled. */
#include <stdlib.h>

#include "agent/sources/power_meter.h"
#include "agent/sources/source.h"
#include "common/clock.h"

/* No node draws this much. Firmware that does not know its power says 2^32 mW, or 65,535 W. */
#define MAX_WATTS 50e3
#define TOO_MUCH_REASON "the node's power meter reads more than any node draws"

static const struct power_meter *const meters[] = {&cray_meter, &acpi_meter, &ipmi_meter, NULL};

struct node_power {
    const struct power_meter *meter;
    struct amount watts;
    double read_at;
};

static struct amount read_watts(const struct power_meter *meter)
{
    struct amount watts = meter->read();

    if (amount_has_value(&watts) && watts.value <= 0)
        return amount_unavailable("the node's power meter reads 0 W");
    return watts.value > MAX_WATTS ? amount_unavailable(TOO_MUCH_REASON) : watts;
}

static bool has_meter(void)
{
    const struct power_meter *const *meter = meters;

    while (*meter && !(*meter)->is_present())
        meter++;
    return *meter;
}

static void *open_power(const struct target *target, struct amount *lack)
{
    struct node_power *power;

    (void)target;
    *lack = amount_unavailable("the node's power meter has gone");
    for (const struct power_meter *const *meter = meters; *meter; meter++) {
        if (!(*meter)->is_present())
            continue;
        struct amount first = (*meter)->gives_joules ? (*meter)->read() : read_watts(*meter);

        if (!amount_has_value(&first)) {
            *lack = first;
        } else if ((power = malloc(sizeof *power))) {
            *power = (struct node_power){*meter, first, steady_seconds()};
            return power;
        }
    }
    return NULL;
}

static struct amount integrate(struct node_power *power, double seconds)
{
    struct amount before = power->watts;

    power->watts = read_watts(power->meter);
    if (!amount_has_value(&power->watts))
        return power->watts;
    if (!amount_has_value(&before))
        return before;
    return amount_of((before.value + power->watts.value) / 2 * seconds, QUALITY_SCALED);
}

static void read_power(void *self, struct sink *sink)
{
    struct node_power *power = self;
    double now = steady_seconds(), seconds = now - power->read_at;
    struct amount joules =
        power->meter->gives_joules ? power->meter->read() : integrate(power, seconds);

    if (joules.value > MAX_WATTS * (seconds + 1))
        joules = amount_unavailable(TOO_MUCH_REASON);
    power->read_at = now;
    sink->reading.device = (struct device){"meter", power->meter->name, .model = ""};
    reading_put(&sink->reading, Q_ENERGY_NODE, joules);
    sink_flush(sink);
}

const struct source node_power_source = {
    .name = "power",
    .scope = SCOPE_NODE,
    .quantities = BIT(Q_ENERGY_NODE),
    .is_slow = true,
    .is_present = has_meter,
    .absence = "the node has no meter for its whole power",
    .open = open_power,
    .read = read_power,
    .close = free,
};
