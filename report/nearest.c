/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MAX_COMPARED 48
#define LEAST_FRAGMENT 3
#define MOST_SLIPS 3
#define LETTERS_PER_SLIP 4 /* of the longer name; one slip is near from three letters on */

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours that turn a into b. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t na = strnlen(a, MAX_COMPARED), nb = strnlen(b, MAX_COMPARED);
    size_t edits[MAX_COMPARED + 1][MAX_COMPARED + 1];
    for (size_t i = 0; i <= na; i++) {
        for (size_t j = 0; j <= nb; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = least(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = least(best, edits[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[na][nb];
}

static bool are_few(size_t edits, size_t length, size_t other_length)
{
    size_t longer = length > other_length ? length : other_length;
    if (edits == 1)
        return longer >= LEAST_FRAGMENT;
    return edits <= least(MOST_SLIPS, longer / LETTERS_PER_SLIP);
}

static void add_choice(struct nearest *nearest, const char *name)
{
    size_t used = strlen(nearest->choices), room = sizeof(nearest->choices) - used;
    nearest->are_too_many |=
        (size_t)snprintf(nearest->choices + used, room, "%s%s", used ? ", " : "", name) >= room;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t edits = edit_distance(nearest->typed, name), length = strlen(nearest->typed);
    bool holds_typed = length >= LEAST_FRAGMENT && strcasestr(name, nearest->typed);
    /* A name that holds all that was typed ranks between one slip and two. */
    size_t score = 1 + MAX_COMPARED * 2 * edits;
    if (holds_typed)
        score = least(score, MAX_COMPARED * 3 + edits);
    bool is_near = holds_typed || are_few(edits, length, strlen(name));
    add_choice(nearest, name);
    if (nearest->score == 0 || (is_near == nearest->is_near ? score < nearest->score : is_near)) {
        nearest->score = score;
        nearest->best = name;
        nearest->is_near = is_near;
    }
}

char *nearest_hint(char out[HINT_SIZE], const struct nearest *nearest, const char *before,
                   const char *after)
{
    out[0] = '\0';
    if (nearest->is_near)
        snprintf(out, HINT_SIZE, "%s%s%s", before, nearest->best, after);
    return out;
}

char *nearest_hint_or_choices(char out[HINT_SIZE], const struct nearest *nearest,
                              const char *before, const char *after)
{
    if (!*nearest_hint(out, nearest, before, after) && !nearest->are_too_many)
        snprintf(out, HINT_SIZE, "; choose from %s", nearest->choices);
    return out;
}
