/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a roll-up holds: for each set of labels, a summary's own sums of the rows that lie wholly in
 * one period. They are made by the code that sums a scan, so the two agree. store/rollups.h says
 * which roll-ups there are, and how they are kept current. */
#ifndef JOBMETER_MODEL_ROLLUP_H
#define JOBMETER_MODEL_ROLLUP_H

#include "report/model/findings.h"
#include "report/model/usage.h"
#include "store/rollups.h"

/* Stands for this program's arithmetic and layout. A roll-up of another version is not used. */
int64_t rollup_version(void);

/* The query for the rows to add. */
struct query rollup_query(const struct rollup *rollup);

/* NULL for want of memory. */
struct rollup_builder *rollup_builder_create(const struct rollup *rollup);
void rollup_builder_destroy(struct rollup_builder *builder);
int rollup_builder_add(struct rollup_builder *builder, const struct row *row, struct error *error);

/* After the last row. The contents last as long as the builder. */
int rollup_builder_finish(struct rollup_builder *builder, struct rollup_contents *contents,
                          struct error *error);

/* Read a ROW_SUM: those of its quantities, and with findings what it tells of its node. */
int rollup_read(const struct row *sum, bit_set wanted, struct usage *usage,
                struct findings *findings, struct error *error);

#endif
