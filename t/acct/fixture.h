/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Test data, written through the product's own store. Each item is a JSON object:
 *
 *   {"cluster": "name"}
 *   {"steps_listed_since": 1}                               store/facts.h
 *   {"coordinator": {"uid": 1000, "account": "physics"}}
 *   {"node": "n[1-2]", "seen_ms": 0, "report": REPORT}      common/net/report.h
 *   {"record": RECORD}                                      common/record.h; job 0 is idle
 *   {"series": ORIGIN + {"point_ms": 1000, "points": {"flops": [1e9, null, ...], ...}}}
 *                         or with "lengths_ms": [...], for points that end at steps' edges
 *   {"job": FACTS, "steps": [FACTS + {"step": "batch", "quantities": {...}}, ...]}
 *
 * FACTS has job_id, user, group and the names in store/facts.h. What it leaves out is taken from
 * the job or worked out. A step with quantities gets such a record on each of its nodes, with
 * "gpus", "counter_group", "definitions" and "devices" if given. There and in a RECORD, a bare
 * number is a measured amount, "energy" alone is the package's, and a further domain that is left
 * out does not apply. A step without time_end is running, and was last read at "read_at", in
 * seconds. */
#ifndef JOBMETER_T_FIXTURE_H
#define JOBMETER_T_FIXTURE_H

#include "store/write.h"

/* Inside a transaction. */
int fixture_put(struct store *store, json_t *item, struct error *error);
int fixture_put_text(struct store *store, const char *item, struct error *error);

/* Releases the series. */
int fixture_put_series(struct store *store, const struct origin *origin, struct series *series,
                       struct error *error);

#endif
