/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A record or a series in as little memory as it needs. A record is its struct without the extras
 * that it lacks, and then its devices as JSON. A series is its origin and then its bytes. */
#include <stdlib.h>
#include <string.h>

#include "store/recent/internal.h"

#define EXTRAS_START offsetof(struct record, amounts.extras)
#define EXTRAS_END (EXTRAS_START + MAX_EXTRAS * sizeof(struct extra))
#define TAIL_SIZE (sizeof(struct record) - EXTRAS_END)

static struct item *item_create(struct recent_node *node, enum item_kind kind,
                                const struct origin *origin, size_t size)
{
    struct item *item = malloc(sizeof *item + size);

    if (item)
        *item = (struct item){.node = node,
                              .kind = kind,
                              .job_id = origin->job_id,
                              .start_ms = origin->start_ms,
                              .counted = counters_none(),
                              .size = size};
    return item;
}

struct item *item_of_record(struct recent_node *node, const struct record *record, bool keeps)
{
    size_t head = EXTRAS_START + record->amounts.nextras * sizeof(struct extra);
    char *devices = keeps && record->devices ? json_dumps(record->devices, JSON_COMPACT) : NULL;
    size_t size = keeps ? head + TAIL_SIZE + strlen(devices ? devices : "") + 1 : 0;
    struct item *item = item_create(node, record_is_of_node(record) ? ITEM_IDLE : ITEM_RECORD,
                                    &record->origin, size);

    if (item) {
        item->step_id = record->step_id;
        item->revision = record->revision;
        item->counted = counters_of(record->amounts.of);
    }
    if (item && keeps) {
        unsigned char *next = mempcpy(item->packed, record, head);

        next = mempcpy(next, (const char *)record + EXTRAS_END, TAIL_SIZE);
        stpcpy((char *)next, devices ? devices : "");
    }
    free(devices);
    return item;
}

void item_get_record(const struct item *item, struct record *record)
{
    const unsigned char *next = item->packed + EXTRAS_START;

    memcpy(record, item->packed, EXTRAS_START);
    memcpy(record->amounts.extras, next, record->amounts.nextras * sizeof(struct extra));
    next += record->amounts.nextras * sizeof(struct extra);
    memcpy((char *)record + EXTRAS_END, next, TAIL_SIZE);
    next += TAIL_SIZE;
    record->devices = *next ? json_loads((const char *)next, 0, NULL) : NULL;
    record->definitions = NULL; /* they were stored with the first revision */
}

struct item *item_of_series(struct recent_node *node, const struct packed_series *series,
                            bool keeps)
{
    struct item *item = item_create(node, ITEM_SERIES, &series->origin,
                                    keeps ? sizeof series->origin + series->packed.size : 0);

    if (item)
        item->revision = series->revision;
    if (item && keeps)
        memcpy(mempcpy(item->packed, &series->origin, sizeof series->origin), series->packed.data,
               series->packed.size);
    return item;
}

struct packed_series item_get_series(const struct item *item)
{
    struct packed_series series = {.revision = item->revision};

    memcpy(&series.origin, item->packed, sizeof series.origin);
    series.packed.data = (unsigned char *)item->packed + sizeof series.origin;
    series.packed.size = item->size - sizeof series.origin;
    return series;
}

struct item *item_find(const struct item *like)
{
    struct item *item;

    LIST_FOREACH (item, &like->node->items, on_node)
        if (item->start_ms == like->start_ms && item->kind == like->kind &&
            item->job_id == like->job_id && item->step_id == like->step_id)
            break;
    return item;
}

void item_write(struct store *store, const struct item *item)
{
    struct record record;

    if (item->kind == ITEM_SERIES) {
        struct packed_series series = item_get_series(item);

        store_put_series(store, &series, NULL);
        return;
    }
    item_get_record(item, &record);
    store_put_record(store, &record, NULL);
    json_decref(record.devices);
}
