/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the agent and reports must agree on about "measure = no". */
#ifndef JOBMETER_COMMON_UNMEASURED_H
#define JOBMETER_COMMON_UNMEASURED_H

/* Why such a step has no values. By it a sum knows that the step's energy is not lost, but on its
 * node's line of what is not measured. */
#define UNMEASURED_REASON "the site measures such a step only if it says --jobmeter=on"

#endif
