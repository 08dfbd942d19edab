/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A summary as charts, for the portal. */
#ifndef JOBMETER_SUMMARY_HTML_H
#define JOBMETER_SUMMARY_HTML_H

#include <stdio.h>

#include "report/model/fleet.h"
#include "report/model/trend.h"

/* Of a summary by period: what its jobs used in each. */
int summary_put_usage(FILE *out, const struct summary *summary, struct error *error);

/* Of one with idle time: its nodes' mean rates in each, against that fleet's peaks. */
int summary_put_history(FILE *out, const struct summary *summary, const struct fleet *fleet,
                        struct error *error);

#endif
