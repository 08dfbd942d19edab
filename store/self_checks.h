/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last self-check of each node, as its agent sent it (common/self_check.h). */
#ifndef JOBMETER_STORE_SELF_CHECKS_H
#define JOBMETER_STORE_SELF_CHECKS_H

#include "store/write.h"

/* One that is NULL, has no result or is too large changes nothing. */
int store_put_self_check(struct store *store, const char *node, const json_t *check,
                         struct error *error);

/* NULL if there is none. The caller releases it. */
json_t *store_self_check(struct store *store, const char *node);

#endif
