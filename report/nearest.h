/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The valid name that is most like a mistyped one. */
#ifndef JOBMETER_NEAREST_H
#define JOBMETER_NEAREST_H

#include <stdbool.h>
#include <stddef.h>

#define HINT_SIZE 352
#define CHOICES_SIZE 320

/* Set typed, leave the rest zero, offer each valid name, and read best. */
struct nearest {
    const char *typed;
    const char *best; /* points to what was offered */
    size_t score;
    bool is_near;               /* enough to be what was meant */
    char choices[CHOICES_SIZE]; /* all that was offered, with commas between */
    bool are_too_many;
};

/* Letter case is ignored. Of equally near names, the first stays. */
void nearest_offer(struct nearest *nearest, const char *name);

/* The best name between two texts, for a message; or "" if it is far-fetched. */
char *nearest_hint(char out[HINT_SIZE], const struct nearest *nearest, const char *before,
                   const char *after);
#define HINT(nearest, before, after) nearest_hint((char[HINT_SIZE]){""}, nearest, before, after)

/* The same, but in place of a far-fetched name "; choose from a, b, c", if a line has room. */
char *nearest_hint_or_choices(char out[HINT_SIZE], const struct nearest *nearest,
                              const char *before, const char *after);
#define HINT_OR_CHOICES(nearest, before, after)                                                    \
    nearest_hint_or_choices((char[HINT_SIZE]){""}, nearest, before, after)

#endif
