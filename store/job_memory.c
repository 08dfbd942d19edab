/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/job_memory.h"

#include <math.h>
#include <stdlib.h>

/* A step that follows another may seem to start a moment before that one's end. */
#define HANDOVER_MS 50

/* What a script takes beside its step changes little, and is not worth a mark. */
#define NEGLIGIBLE_SHARE 0.01

struct ending {
    int64_t node;
    double ms;
    double bytes;
};

static int by_node_and_time(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;

    if (a->node != b->node)
        return (a->node > b->node) - (a->node < b->node);
    return (a->ms > b->ms) - (a->ms < b->ms);
}

/* Starts and endings are in the same order of nodes, so each node's sum begins at 0. */
static double highest_sum(const struct record_span *spans, const struct ending *endings,
                          size_t count)
{
    const struct ending *next = endings;
    double sum = 0, highest = 0;

    for (const struct record_span *span = spans; span < spans + count; span++) {
        for (; next->node < span->node || next->ms < (double)span->began_ms; next++)
            sum -= next->bytes;
        sum += span->memory_peak;
        highest = fmax(highest, sum);
    }
    return highest;
}

void job_memory_add_overlaps(struct amount *peak, const struct record_span *spans, size_t count)
{
    struct ending *endings =
        count > 1 && amount_has_value(peak) ? calloc(count, sizeof *endings) : NULL;

    if (!endings)
        return;
    for (size_t i = 0; i < count; i++)
        endings[i] = (struct ending){spans[i].node,
                                     (double)spans[i].began_ms +
                                         fmax(0, 1000 * spans[i].elapsed - HANDOVER_MS),
                                     spans[i].memory_peak};
    qsort(endings, count, sizeof *endings, by_node_and_time);
    double highest = highest_sum(spans, endings, count);

    free(endings);
    if (highest <= (1 + NEGLIGIBLE_SHARE) * peak->value)
        return;
    peak->value = highest;
    amount_weaken(peak, QUALITY_ESTIMATED, NULL);
}
