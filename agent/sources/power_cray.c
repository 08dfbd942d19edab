/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HPE Cray's counter of a node's energy: whole joules, brought up to date ten times a second. */
#include <limits.h>
#include <stdio.h>

#include "agent/sources/node_files.h"
#include "agent/sources/power_meter.h"
#include "common/clock.h"
#include "common/file.h"

#define FOLDER "/sys/cray/pm_counters"

/* The controller has stopped if its count of updates stands still for so long. */
#define STALE_SECONDS 1.0

static struct {
    bool was_read;
    bool is_known;
    uint64_t joules, startup, freshness;
    double fresh_at;
} last;

static bool has_counter(void)
{
    return node_has(FOLDER "/energy");
}

static struct amount read_counter(void)
{
    char folder[PATH_MAX];
    uint64_t joules = 0, startup = 0, freshness = 0;
    double now = steady_seconds();
    struct amount amount = amount_of(0, QUALITY_MEASURED);

    snprintf(folder, sizeof folder, "%s" FOLDER, file_sysroot());
    read_count(folder, "startup", &startup);
    if (!read_count(folder, "freshness", &freshness) || freshness != last.freshness ||
        !last.was_read)
        last.fresh_at = now;
    bool is_known =
        read_count(folder, "energy", &joules) && joules > 0 && now - last.fresh_at < STALE_SECONDS;

    if (!is_known || (last.was_read && !last.is_known))
        amount = amount_unavailable("Cray's energy counter cannot be read, or stands still");
    else if (last.was_read && (startup != last.startup || joules < last.joules))
        amount = amount_unavailable("Cray's energy counter was reset");
    else if (last.was_read)
        amount.value = (double)(joules - last.joules);
    last.was_read = true;
    last.is_known = is_known;
    last.joules = joules;
    last.startup = startup;
    last.freshness = freshness;
    return amount;
}

const struct power_meter cray_meter = {"Cray", has_counter, true, read_counter};
