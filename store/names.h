/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For qsort(), bsearch() and tsearch() on items whose first member is their name. */
#ifndef JOBMETER_STORE_NAMES_H
#define JOBMETER_STORE_NAMES_H

#include <string.h>

static inline int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

#endif
