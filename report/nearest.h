/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The valid name that is most like a mistyped one. */
#ifndef JOBMETER_NEAREST_H
#define JOBMETER_NEAREST_H

#include <stdbool.h>
#include <stddef.h>

#define HINT_SIZE 192

/* Set typed, leave the rest zero, offer each valid name, and read best. */
struct nearest {
    const char *typed;
    const char *best; /* points to what was offered */
    size_t score;
    bool is_near; /* enough to be what was meant */
};

/* Letter case is ignored. Of equally near names, the first stays. */
void nearest_offer(struct nearest *nearest, const char *name);

/* The best name between two texts, for a message; or "" if it is far-fetched. */
char *nearest_hint(char out[HINT_SIZE], const struct nearest *nearest, const char *before,
                   const char *after);
#define HINT(nearest, before, after) nearest_hint((char[HINT_SIZE]){""}, nearest, before, after)

#endif
