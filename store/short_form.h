/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What goes into the tables stored_steps and stored_records in place of a value. The views "steps"
 * and "records" undo it: see store/schema/server-2.sql. */
#ifndef JOBMETER_STORE_SHORT_FORM_H
#define JOBMETER_STORE_SHORT_FORM_H

#include <math.h>
#include <string.h>

#define DEFAULT_GROUP "default"

/* Seconds and joules are kept to this in every table. */
static inline double to_millionths(double value)
{
    return round(value * 1e6) / 1e6;
}

/* No time or amount is below 0. */
static inline double short_number(double value)
{
    if (value < 0.5e-6)
        return 0;
    return value == floor(value) ? value : -round(value * 1e6);
}

static inline const char *short_state(const char *state)
{
    return state && strcmp(state, "COMPLETED") == 0 ? "C" : state;
}

/* NULL for a step without records. */
static inline const char *short_group(const char *group)
{
    return !*group ? NULL : strcmp(group, DEFAULT_GROUP) == 0 ? "" : group;
}

#endif
