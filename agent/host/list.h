/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists with commas. */
#ifndef JOBMETER_LIST_H
#define JOBMETER_LIST_H

#include <hwloc.h>
#include <stdbool.h>

bool list_has(const char *list, const char *word);

/* Parse "0-3,8", as Slurm and the kernel write it. A malformed list gives -1 and the empty set. */
int list_parse(const char *text, hwloc_bitmap_t set);

#endif
