/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/requested_ids.h"

#include <stdlib.h>
#include <string.h>

#include "store/query/jobref.h"

struct requested_id {
    int64_t key[3]; /* the job, its task or component, and the step; ROW_NONE for any */
    const char *text;
    bool found;
};

static int compare_ids(const void *a, const void *b)
{
    const struct requested_id *left = a, *right = b;
    for (size_t i = 0; i < 3; i++)
        if (left->key[i] != right->key[i])
            return left->key[i] < right->key[i] ? -1 : 1;
    return 0;
}

/* A list of tasks may have holes, so any task of its array will do for it. */
static int read_id(struct requested_id *id, const char *text, struct error *error)
{
    struct jobrefs refs = {0};
    int result = jobrefs_add(&refs, text, error);
    if (result == 0) {
        const struct jobref *ref = refs.items;
        int64_t part = ref->first_task >= 0 ? ref->first_task : ref->het_offset;
        *id = (struct requested_id){
            {ref->job_id, strchr(text, '[') ? ROW_NONE : part, ref->step_id}, text, false};
    }
    jobrefs_clear(&refs);
    return result;
}

int requested_ids_read(struct requested_ids *requested, const struct query *query,
                       struct error *error)
{
    const struct values *texts = &query->filters[FILTER_ID];
    if (!(requested->ids = calloc(texts->count + 1, sizeof(*requested->ids))))
        return fail(error, "out of memory");
    for (size_t i = 0; i < texts->count; i++)
        if (read_id(&requested->ids[i], texts->items[i], error) < 0)
            return -1;
    if (query->has_id_range)
        return 0;
    qsort(requested->ids, texts->count, sizeof(*requested->ids), compare_ids);
    for (size_t i = 0; i < texts->count; i++)
        if (i == 0 || compare_ids(&requested->ids[requested->count - 1], &requested->ids[i]) != 0)
            requested->ids[requested->count++] = requested->ids[i];
    return 0;
}

void requested_ids_clear(struct requested_ids *requested)
{
    free(requested->ids);
}

void requested_ids_note(struct requested_ids *requested, const struct row *row)
{
    const int64_t jobs[] = {row->job_id, row->array_job_id, row->het_job_id};
    int64_t part = row->array_task_id >= 0 ? row->array_task_id : row->het_offset;
    /* Each of the job's ids, with and without the part and the step. */
    for (size_t i = 0; i < 12 && requested->count > 0; i++) {
        struct requested_id wanted = {
            .key = {jobs[i / 4], i & 1 ? part : ROW_NONE, i & 2 ? row->step_id : ROW_NONE}};
        struct requested_id *id =
            bsearch(&wanted, requested->ids, requested->count, sizeof(wanted), compare_ids);
        if (id)
            id->found = true;
    }
}

static int note_row(const struct row *row, void *requested, struct error *error)
{
    (void)error;
    requested_ids_note(requested, row);
    return 0;
}

int requested_ids_check(struct requested_ids *requested, struct source *source, struct error *error)
{
    struct query query = {.fields = ID_FIELDS, .duplicates = true, .any_order = true};
    const struct requested_id *end = requested->ids + requested->count;
    int result = 0;
    for (const struct requested_id *id = requested->ids; id < end && result == 0; id++) {
        if (id->found)
            continue;
        query.steps |= id->key[2] != ROW_NONE;
        result = query_add(&query, FILTER_ID, id->text, error);
    }
    if (result == 0 && query.filters[FILTER_ID].count > 0)
        result = source_query(source, &query, note_row, requested, error);
    query_clear(&query);
    for (const struct requested_id *id = requested->ids; id < end && result == 0; id++)
        if (!id->found)
            result = source_no_such_job(source, id->text, error);
    return result;
}
