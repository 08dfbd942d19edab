/* SPDX-License-Identifier: GPL-2.0-or-later */
/* With $(FAKE_PROC_LINK), the agent finds /proc in input_folder(). */
#ifndef JOBMETER_T_FAKE_PROC_H
#define JOBMETER_T_FAKE_PROC_H

#include "agent/host/process_scan.h"

#define FAKE_STEPD 10

struct fake_scan {
    struct event_base *base;
    struct process_scan *scan;
    struct scanned_family found;
};

void fake_scan_open(struct fake_scan *fake);
void fake_scan_close(struct fake_scan *fake);

/* Scan for the step of FAKE_STEPD, in that cgroup's folder or with "" in all of /proc. */
const struct scanned_family *fake_scan(struct fake_scan *fake, const char *cgroup);

#endif
