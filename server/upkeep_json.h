/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The requests of "jobmeter db prune", "forget" and "import", and their answers, as JSON. No I/O.
 * An answer is NULL for want of memory. */
#ifndef JOBMETER_SERVER_UPKEEP_JSON_H
#define JOBMETER_SERVER_UPKEEP_JSON_H

#include "server/import.h"
#include "store/forget.h"
#include "store/upkeep.h"

int pruning_from_json(struct pruning *pruning, json_t *request, struct error *error);
json_t *pruning_to_json(const struct pruning *pruning);

/* The names point into the request. */
int forgetting_from_json(struct forgetting *forgetting, json_t *request, struct error *error);
json_t *forgetting_to_json(const struct forgetting *forgetting);

/* The caller then sets is_to_end. */
int import_slice_from_json(struct import_slice *slice, json_t *request, struct error *error);
json_t *import_slice_to_json(const struct import_slice *slice);

#endif
