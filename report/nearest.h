/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The valid name that is most like a mistyped one. */
#ifndef JOBMETER_NEAREST_H
#define JOBMETER_NEAREST_H

#include <stddef.h>

/* Set typed, leave the rest zero, offer each valid name, and read best. */
struct nearest {
    const char *typed;
    const char *best; /* points to what was offered */
    size_t score;
};

/* Letter case is ignored. Of equally near names, the first stays. */
void nearest_offer(struct nearest *nearest, const char *name);

#endif
