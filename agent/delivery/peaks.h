/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The peaks that "jobmeter verify" has measured, which it leaves in the agent's state folder. */
#ifndef JOBMETER_PEAKS_H
#define JOBMETER_PEAKS_H

#include <jansson.h>

/* Put them into a node's report in place of the nominal ones, if they are for its hardware. This
 * reads the disk. */
void peaks_apply(json_t *report, const char *state_dir);

#endif
