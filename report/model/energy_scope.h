/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which domains an amount of energy covers: its scope. A scope has a bit for each domain in the
 * table of quantities, and a set of scopes has a bit for each scope. */
#ifndef JOBMETER_ENERGY_SCOPE_H
#define JOBMETER_ENERGY_SCOPE_H

#include "common/amounts.h"

#define SCOPE_TEXT_SIZE 128

typedef bit_set scope_set;

/* The set of the one scope that these have, or the empty set if they have no energy. */
scope_set energy_scope(const struct amount of[NQUANTITIES]);

/* For programs, "package+dram"; for people, "CPU package and DRAM only". Both are "" for the empty
 * set, and "mixed" for several. They return out. */
char *scope_name(char out[SCOPE_TEXT_SIZE], scope_set scopes);
char *scope_words(char out[SCOPE_TEXT_SIZE], scope_set scopes);

/* Room that lasts to the end of the block. */
#define SCOPE_SCRATCH ((char[SCOPE_TEXT_SIZE]){""})

#endif
