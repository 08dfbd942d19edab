/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The best rates that the trials reached, which the agent passes on for rooflines. */
#ifndef JOBMETER_VERIFY_PEAKS_H
#define JOBMETER_VERIFY_PEAKS_H

#include "cli/hardware/verify/trials.h"
#include "report/model/job_nodes.h"
#include "report/render/emit.h"

/* Write them where the agent finds them. Fails with the reason if they are not the whole idle
 * node's, or cannot be written. */
int peaks_save(const struct trials *trials, struct error *error);

/* not_saved is why they were not, or NULL. */
void peaks_print(const struct trials *trials, const char *not_saved);

/* As members of an open object. */
void peaks_emit(struct emitter *json, const struct trials *trials);

/* Those that were saved for this hardware, or else its nominal ones. */
struct peaks peaks_of_machine(const struct machine *machine);

#endif
