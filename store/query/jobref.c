/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/jobref.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/grow.h"

#define MAX_NUMBER 0xfffffff0U /* Slurm keeps the rest for special values */
#define FORMS "ids look like 12, 12.0, 12.batch, 12_3, 12_[1-5] or 12+1"

static bool take_number(const char **text, int64_t *number)
{
    const char *digit = *text;
    for (*number = 0; isdigit((unsigned char)*digit); digit++)
        if ((*number = *number * 10 + (*digit - '0')) > MAX_NUMBER)
            return false;
    bool found = digit > *text;
    *text = digit;
    return found;
}

static bool take_char(const char **text, char wanted)
{
    if (**text != wanted)
        return false;
    ++*text;
    return true;
}

static bool take_range(const char **text, struct jobref *ref)
{
    if (!take_number(text, &ref->first_task))
        return false;
    ref->last_task = ref->first_task;
    if (take_char(text, '-') && !take_number(text, &ref->last_task))
        return false;
    return ref->first_task <= ref->last_task;
}

/* "1-5,7]", or with the throttle that Slurm prints, "1-5%2]". */
static bool skip_ranges(const char **text)
{
    struct jobref unused;
    do {
        if (!take_range(text, &unused))
            return false;
    } while (take_char(text, ','));
    if (take_char(text, '%') && !take_number(text, &unused.job_id))
        return false;
    return take_char(text, ']');
}

/* Take all but the step. Sets ranges to the inside of the brackets, if there are any. */
static bool take_job(const char **text, struct jobref *ref, const char **ranges)
{
    *ref = (struct jobref){ROW_NONE, ROW_NONE, ROW_NONE, ROW_NONE, ROW_NONE, 0};
    *ranges = NULL;
    if (!take_number(text, &ref->job_id) || ref->job_id == 0)
        return false;
    if (take_char(text, '+'))
        return take_number(text, &ref->het_offset);
    if (!take_char(text, '_'))
        return true;
    if (take_char(text, '[')) {
        *ranges = *text;
        return skip_ranges(text);
    }
    bool found = take_number(text, &ref->first_task);
    ref->last_task = ref->first_task;
    return found;
}

/* The named step that begins with the same two letters as the text, or NULL. */
static char *nearest_step(const char *text, char name[STEP_NAME_SIZE])
{
    static const uint32_t steps[] = {STEP_BATCH, STEP_EXTERN, STEP_INTERACTIVE};
    for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
        if (strncasecmp(text, step_name(steps[i], name), 2) == 0)
            return name;
    return NULL;
}

/* Offer the first thing in the text that is an id, as 12 in "slurm-12.out". */
static int refuse(const char *text, struct error *error)
{
    const char *start = text + strcspn(text, "123456789"), *end = start, *ranges;
    struct jobref ref;
    if (!take_job(&end, &ref, &ranges)) {
        end = start;
        if (!take_number(&end, &ref.job_id))
            return fail(error, "'%.60s' is not a job id: " FORMS, text);
    }
    if (end == start + strspn(start, "0123456789") && *end == '_' && end[1] == '[')
        return fail(error, "'%.60s' is not a job id: did you mean %.*s, or %.*s_[1-5,7]?", text,
                    (int)(end - start), start, (int)(end - start), start);

    char step[STEP_NAME_SIZE + 1] = "";
    if (start == text && *end == '.' && end[1]) {
        step[0] = '.';
        if (!nearest_step(end + 1, step + 1))
            return fail(error,
                        "'%.60s' is not a job id: a step is a number, batch, extern or interactive",
                        text);
    } else if (ref.first_task >= 0 && *end == '-' && !ranges) {
        return fail(error, "'%.60s' is not a job id: did you mean %lld_[%lld%.12s]?", text,
                    (long long)ref.job_id, (long long)ref.first_task, end);
    }
    return fail(error, "'%.60s' is not a job id: did you mean %.*s%s? (" FORMS ")", text,
                (int)(end - start), start, step);
}

static int append(struct jobrefs *refs, const struct jobref *ref, struct error *error)
{
    struct jobref *items = grow(refs->items, refs->count, sizeof(*items));
    if (!items)
        return fail(error, "out of memory");
    refs->items = items;
    refs->items[refs->count++] = *ref;
    return 0;
}

int jobrefs_add(struct jobrefs *refs, const char *text, struct error *error)
{
    const char *rest = text, *ranges;
    struct jobref ref;
    if (!take_job(&rest, &ref, &ranges))
        return refuse(text, error);
    if (*rest) {
        uint32_t step_id;
        if (!take_char(&rest, '.') || step_parse(rest, &step_id) < 0)
            return refuse(text, error);
        ref.step_id = step_id;
    }
    if (!refs)
        return 0;
    if (!ranges)
        return append(refs, &ref, error);
    do {
        take_range(&ranges, &ref);
        if (append(refs, &ref, error) < 0)
            return -1;
    } while (take_char(&ranges, ','));
    return 0;
}

void jobrefs_clear(struct jobrefs *refs)
{
    free(refs->items);
    *refs = (struct jobrefs){0};
}

/* A job is a task of an array or a component, never both, so one number serves: its part. */
static int64_t first_part(const struct jobref *ref)
{
    return ref->first_task >= 0 ? ref->first_task : ref->het_offset;
}

static int64_t last_part(const struct jobref *ref)
{
    return ref->last_task >= 0    ? ref->last_task
           : ref->het_offset >= 0 ? ref->het_offset
                                  : INT64_MAX;
}

static int compare_refs(const void *left, const void *right)
{
    const struct jobref *a = left, *b = right;
    if (a->job_id != b->job_id)
        return a->job_id < b->job_id ? -1 : 1;
    if (a->step_id != b->step_id)
        return a->step_id < b->step_id ? -1 : 1;
    return (first_part(a) > first_part(b)) - (first_part(a) < first_part(b));
}

void jobrefs_sort(struct jobrefs *refs)
{
    if (refs->count > 1)
        qsort(refs->items, refs->count, sizeof(*refs->items), compare_refs);
    for (size_t i = 0; i < refs->count; i++) {
        struct jobref *ref = &refs->items[i];
        ref->reach = last_part(ref);
        if (i > 0 && ref[-1].job_id == ref->job_id && ref[-1].step_id == ref->step_id &&
            ref[-1].reach > ref->reach)
            ref->reach = ref[-1].reach;
    }
}

int jobrefs_merge(struct jobrefs *jobs, const struct jobrefs *refs, struct error *error)
{
    for (size_t i = 0; i < refs->count; i++) {
        if (append(jobs, &refs->items[i], error) < 0)
            return -1;
        jobs->items[i].step_id = ROW_NONE;
    }
    jobrefs_sort(jobs);
    size_t kept = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        struct jobref ref = jobs->items[i];
        int64_t covered = kept > 0 && jobs->items[kept - 1].job_id == ref.job_id
                              ? jobs->items[kept - 1].reach
                              : INT64_MIN;
        if (last_part(&ref) <= covered)
            continue;
        if (ref.first_task >= 0 && ref.first_task <= covered)
            ref.first_task = covered + 1;
        jobs->items[kept++] = ref;
    }
    jobs->count = kept;
    return 0;
}

/* The last reference to that job id that sorts no later than the step and part, or NULL. */
static const struct jobref *find(const struct jobrefs *refs, int64_t job_id, int64_t step_id,
                                 int64_t part)
{
    const struct jobref wanted = {job_id, part, part, ROW_NONE, step_id, 0};
    size_t low = 0, high = refs->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_refs(&refs->items[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && refs->items[low - 1].job_id == job_id ? &refs->items[low - 1] : NULL;
}

static bool names(const struct jobrefs *refs, int64_t job_id, int64_t step_id, int64_t part)
{
    const struct jobref *ref = find(refs, job_id, step_id, part);
    return ref && ref->step_id == step_id && ref->reach >= part;
}

bool jobrefs_select(const struct jobrefs *refs, const struct row *job, int64_t step_id)
{
    const int64_t ids[] = {job->job_id, job->array_job_id, job->het_job_id};
    int64_t part = job->array_task_id >= 0 ? job->array_task_id : job->het_offset;
    bool is_named = false;
    for (size_t i = 0; i < sizeof(ids) / sizeof(*ids); i++) {
        if (names(refs, ids[i], ROW_NONE, part) || names(refs, ids[i], step_id, part))
            return true;
        is_named |= find(refs, ids[i], INT64_MAX, part) != NULL;
    }
    /* A job that no id names was brought in by --whole-hetjob. */
    return !is_named;
}
