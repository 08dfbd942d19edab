/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/calendar.h"

#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#define HOUR 3600

/* The nearest second in that direction of another day, month or year. Searching for it holds even
 * where a change of the clocks skips or repeats midnight. */
static int64_t find_edge(int64_t time, int direction, enum calendar_unit unit)
{
    static const int64_t days[] = {
        [CALENDAR_DAY] = 2, [CALENDAR_MONTH] = 33, [CALENDAR_YEAR] = 368};
    int64_t inside = time, outside = time + direction * days[unit] * 86400;
    struct tm here, there;

    localtime_r(&(time_t){time}, &here);
    while (llabs(outside - inside) > 1) {
        int64_t middle = inside + (outside - inside) / 2;
        localtime_r(&(time_t){middle}, &there);
        bool same = there.tm_year == here.tm_year &&
                    (unit > CALENDAR_MONTH || there.tm_mon == here.tm_mon) &&
                    (unit > CALENDAR_DAY || there.tm_mday == here.tm_mday);
        *(same ? &inside : &outside) = middle;
    }
    return outside;
}

int64_t calendar_start(int64_t time, enum calendar_unit unit)
{
    return unit == CALENDAR_HOUR ? time - time % HOUR : find_edge(time, -1, unit) + 1;
}

int64_t calendar_end(int64_t time, enum calendar_unit unit)
{
    return unit == CALENDAR_HOUR ? time - time % HOUR + HOUR : find_edge(time, 1, unit);
}
