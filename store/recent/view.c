/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/recent/view.h"

#include <stdlib.h>
#include <string.h>

#include "store/recent/internal.h"

struct view {
    struct recent *recent;
    int64_t job;
    struct row *row;
    bit_set fields;
    bit_set wanted;
    void **copy;
};

bit_set recent_key_fields(const struct store *store, enum row_kind kind)
{
    static const bit_set fields[NROW_KINDS] = {
        [ROW_JOB] = BIT(F_KEY) | BIT(F_RUNNING),
        [ROW_STEP] = BIT(F_STEP_ID) | BIT(F_RUNNING),
        [ROW_JOB_NODE] = BIT(F_NODE) | BIT(F_STEP_ID) | BIT(F_START_MS) | BIT(F_RUNNING),
        [ROW_DEVICE] = BIT(F_NODE) | BIT(F_STEP_ID) | BIT(F_START_MS) | BIT(F_RUNNING) |
                       BIT(F_DEVICE_KIND) | BIT(F_DEVICE),
        [ROW_SERIES] = BIT(F_NODE) | BIT(F_START_MS),
        [ROW_IDLE] = BIT(F_NODE) | BIT(F_START_MS),
    };

    return store->recent && kind < NROW_KINDS ? fields[kind] : 0;
}

static void take_times(const struct view *view, int64_t end_ms, double elapsed)
{
    if (view->fields & BIT(F_END_MS))
        view->row->end_ms = end_ms;
    if (view->fields & BIT(F_ELAPSED))
        view->row->elapsed = to_millionths(elapsed);
}

/* Takes the text over. */
static void take_amounts(const struct view *view, const struct amount *amounts, char *extras)
{
    for (bit_set left = view->wanted; left; left &= left - 1)
        view->row->amounts[first_bit(left)] = amounts[first_bit(left)];
    *view->copy = extras;
    if (view->fields & BIT(F_EXTRAS))
        view->row->extras = extras ? extras : "";
}

static int compare_step(const void *step_id, const void *preview)
{
    int64_t a = *(const int64_t *)step_id, b = ((const struct preview *)preview)->step_id;

    return (a > b) - (a < b);
}

static void view_totals(const struct view *view, int64_t step_id)
{
    const struct owner *job = recent_find_owner(view->recent, view->job);
    const struct preview *preview =
        job && job->previews
            ? bsearch(&step_id, job->previews, job->npreviews, sizeof *preview, compare_step)
            : NULL;

    if (!preview)
        return;
    if (view->fields & BIT(F_START_MS))
        view->row->start_ms = preview->start_ms;
    if (view->fields & BIT(F_CPU_SECONDS))
        view->row->cpu_seconds = preview->cpu_seconds;
    if (view->fields & BIT(F_CORE_SECONDS))
        view->row->core_seconds = preview->core_seconds;
    if (view->fields & BIT(F_SMT_SECONDS))
        view->row->smt_seconds = preview->smt_seconds;
    take_times(view, preview->end_ms, preview->elapsed);
    take_amounts(view, preview->amounts, preview->extras ? strdup(preview->extras) : NULL);
}

static const struct item *item_of_row(const struct view *view, enum item_kind kind)
{
    const struct row *row = view->row;
    const struct recent_node *node = recent_find_node(view->recent, row->node);
    const struct item *item = node ? LIST_FIRST(&node->items) : NULL;

    while (item && !(item->kind == kind && item->start_ms == row->start_ms &&
                     (kind == ITEM_IDLE
                          ? (item->step_id == STEP_UNMEASURED) == (view->job == STEP_UNMEASURED)
                          : item->owner->key == view->job) &&
                     (kind != ITEM_RECORD || item->step_id == row->step_id)))
        item = LIST_NEXT(item, on_node);
    return item;
}

void device_read_amounts(const json_t *json, bit_set wanted, struct amount of[NQUANTITIES])
{
    for (bit_set left = wanted; left; left &= left - 1) {
        unsigned quantity = first_bit(left);
        const json_t *member = json_object_get(json, quantities[quantity].name);

        if (!member)
            of[quantity] = amount_not_applicable("it is not counted for such a device");
        else if (amount_from_json(&of[quantity], member, NULL) < 0)
            of[quantity] = amount_unavailable("the database is damaged");
    }
}

static bool has_text(const json_t *json, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(json, key));

    return value && strcmp(value, text) == 0;
}

static void view_device(const struct view *view, const struct record *record)
{
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);

        if (!has_text(device, "kind", view->row->device_kind) ||
            !has_text(device, "name", view->row->device))
            continue;
        take_times(view, record->end_ms, record->elapsed);
        device_read_amounts(json_object_get(device, "quantities"), view->wanted,
                            view->row->amounts);
    }
}

static void view_record(const struct view *view, enum item_kind kind)
{
    const struct item *item = item_of_row(view, kind);
    struct record record;

    if (!item)
        return;
    item_get_record(item, &record);
    if (view->row->kind == ROW_DEVICE) {
        view_device(view, &record);
    } else {
        json_t *extras = record.amounts.nextras > 0 ? amounts_to_json(&record.amounts, 0) : NULL;

        take_times(view, record.end_ms, record.elapsed);
        amounts_round_as_stored(record.amounts.of);
        take_amounts(view, record.amounts.of, json_dumps(extras, JSON_COMPACT));
        json_decref(extras);
    }
    json_decref(record.devices);
}

static void view_series(const struct view *view)
{
    const struct item *item = view->fields & BIT(F_SERIES) ? item_of_row(view, ITEM_SERIES) : NULL;
    struct buffer packed = item ? item_get_series(item).packed : (struct buffer){0};

    if (packed.size > 0 && (*view->copy = malloc(packed.size)))
        view->row->series =
            (struct bytes){memcpy(*view->copy, packed.data, packed.size), packed.size};
}

void recent_view_row(struct store *store, int64_t job, struct row *row, bit_set fields,
                     bit_set wanted, void **copy)
{
    struct view view = {store->recent, job, row, fields, wanted, copy};
    bit_set key = recent_key_fields(store, row->kind);

    if (!key || (key & BIT(F_RUNNING) && row->running <= 0))
        return;
    free(*copy);
    *copy = NULL;
    pthread_mutex_lock(&view.recent->lock);
    if (row->kind == ROW_JOB || row->kind == ROW_STEP)
        view_totals(&view, row->kind == ROW_JOB ? WHOLE_JOB : (int32_t)row->step_id);
    else if (row->kind == ROW_SERIES)
        view_series(&view);
    else
        view_record(&view, row->kind == ROW_IDLE ? ITEM_IDLE : ITEM_RECORD);
    pthread_mutex_unlock(&view.recent->lock);
}
