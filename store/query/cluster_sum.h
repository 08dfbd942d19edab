/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes' rates as one sum, for a viewer who may not see single nodes. */
#ifndef JOBMETER_CLUSTER_SUM_H
#define JOBMETER_CLUSTER_SUM_H

#include "store/query/reader.h"

/* What the reader must give. */
#define CLUSTER_SUM_FIELDS (BIT(F_END_MS) | BIT(F_REPORT_INTERVAL))

/* Read all ROW_NODEs through the row, and leave their ROW_CLUSTER in it. Returns 1 or -1. */
int cluster_sum(struct reader *nodes, struct row *row, struct error *error);

#endif
