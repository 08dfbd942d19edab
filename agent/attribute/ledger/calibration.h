/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node's ledgers have learnt, as JSON for the checkpoint and for the server, which keeps it
 * for nodes without a disk. Both calls take one ledger for each socket, in the sockets' order, and
 * the node's hardware: its CPU's identity and its number of cores. */
#ifndef JOBMETER_CALIBRATION_H
#define JOBMETER_CALIBRATION_H

#include <jansson.h>

#include "agent/attribute/ledger/ledger.h"

/* The caller releases the result; NULL when out of memory. */
json_t *calibration_to_json(struct ledger *const ledgers[], size_t count, const char *cpu,
                            size_t ncores);

/* Take from json each meter of each socket that it has watched at least as long as the ledger has.
 * Nothing is taken if json is NULL or is for other hardware, and no meter that is damaged. */
void calibration_adopt(struct ledger *const ledgers[], size_t count, const char *cpu, size_t ncores,
                       const json_t *json);

#endif
