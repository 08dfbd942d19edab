/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways to a whole node's power, of which node_power.c uses the first that works. Each runs in
 * that source's helper process, alone, and so may keep its state in static variables. */
#ifndef JOBMETER_POWER_METER_H
#define JOBMETER_POWER_METER_H

#include "common/amount.h"

struct power_meter {
    const char *name;
    bool (*is_present)(void); /* cheap, and never waits */
    bool gives_joules;        /* since its last reading; otherwise the watts of the moment */
    struct amount (*read)(void);
};

extern const struct power_meter cray_meter, acpi_meter, ipmi_meter;

#endif
