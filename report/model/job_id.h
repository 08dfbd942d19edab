/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a row's job or step is called. */
#ifndef JOBMETER_JOB_ID_H
#define JOBMETER_JOB_ID_H

#include "store/query/row.h"

#define ROW_ID_SIZE 128

/* The id as sacct writes it: 12, 12_3, 12_[4-9], 12+1, 12.batch. Both return id. */
char *row_id(const struct row *row, char id[ROW_ID_SIZE]);
/* With the job's own number, whatever it is a part of. */
char *row_raw_id(const struct row *row, char id[ROW_ID_SIZE]);

#endif
