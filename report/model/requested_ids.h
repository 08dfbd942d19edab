/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ids that a report was asked for. One that is not on record is an error. */
#ifndef JOBMETER_REQUESTED_IDS_H
#define JOBMETER_REQUESTED_IDS_H

#include "report/model/source.h"

/* All zero is empty. */
struct requested_ids {
    struct requested_id *ids;
    size_t count;
};

/* Take the query's ids, which must outlast this. */
int requested_ids_read(struct requested_ids *requested, const struct query *query,
                       struct error *error);
void requested_ids_clear(struct requested_ids *requested);

/* Note as found the ids that name a row, which has its ID_FIELDS. */
void requested_ids_note(struct requested_ids *requested, const struct row *row);

/* Fail if an id that was not found is not on record, whatever the window and the filters. */
int requested_ids_check(struct requested_ids *requested, struct source *source,
                        struct error *error);

#endif
