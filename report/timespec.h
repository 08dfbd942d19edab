/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times as sacct reads and writes them, in the local time zone. */
#ifndef JOBMETER_TIMESPEC_H
#define JOBMETER_TIMESPEC_H

#include <stdint.h>
#include <time.h>

#include "common/log.h"

#define TIME_SIZE 128

/* 2026-03-02[T14:30[:15]], 03/02[/26][-14:30], 0302[26], 2:30pm, today, noon, now-2days, and
 * also yesterday, 2026-03, 2026/03/02, now-2d and a zone at the end. Unlike sacct, it refuses a day
 * that the month lacks. The error offers the nearest valid time. */
int time_parse(const char *text, time_t now, int64_t *result, struct error *error);

/* A time limit, in minutes rounded up: M, M:S, H:M:S, D-H[:M[:S]] or UNLIMITED. */
int timelimit_parse(const char *text, int64_t *minutes, struct error *error);

/* By a format such as $SLURM_TIME_FORMAT holds: NULL, "standard", "relative" or strftime's.
 * Returns out. */
char *time_format(char out[TIME_SIZE], int64_t seconds, const char *format);

#endif
