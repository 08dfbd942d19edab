/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The secret that opens all of /metrics. It is in a file beside the database, which is read for
 * each scrape, so an admin can replace it at any time. */
#ifndef JOBMETER_METRICS_TOKEN_H
#define JOBMETER_METRICS_TOKEN_H

#include <stdbool.h>

#define METRICS_TOKEN_FILE "metrics.token"

/* Make the file unless it has a token. A failure is only logged, since records matter more. */
void metrics_token_make(const char *database);

/* Spaces and line ends around either do not count. A token of under 16 characters is never right.
 */
bool metrics_token_is(const char *database, const char *given);

#endif
