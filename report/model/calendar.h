/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Days, months and years of local time, which need not have a usual length. */
#ifndef JOBMETER_CALENDAR_H
#define JOBMETER_CALENDAR_H

#include <stdint.h>

enum calendar_unit {
    CALENDAR_HOUR, /* of UTC, as the idle line's are */
    CALENDAR_DAY,
    CALENDAR_MONTH,
    CALENDAR_YEAR,
};

/* The first second of the one that has that time, and the first after it. */
int64_t calendar_start(int64_t time, enum calendar_unit unit);
int64_t calendar_end(int64_t time, enum calendar_unit unit);

#endif
