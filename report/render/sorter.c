/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/grow.h"
#include "libcounters/base.h"

#define MAX_KEYS 8

struct key {
    double number; /* NAN if there is none */
    char *text;    /* NULL unless there is text and no number */
};

struct entry {
    off_t start, end; /* of its text. Without a text, start is its place in the input. */
    int64_t job;
    struct key keys[];
};

struct sorter {
    const struct columns *line;
    struct columns columns;
    bool descending[MAX_KEYS];
    const char *folder;
    FILE *spool;
    char *entries;
    size_t count, entry_size;
    off_t offered;
};

static struct entry *entry_at(const struct sorter *sorter, size_t index)
{
    return (struct entry *)(sorter->entries + index * sorter->entry_size);
}

static int read_keys(struct sorter *sorter, const char *list, struct error *error)
{
    struct columns *columns = &sorter->columns;
    for (char name[WORD_SIZE]; next_word(&list, NAME_SEPARATORS, name);) {
        if (columns->count == MAX_KEYS)
            return fail(error, "--sort takes at most %d fields", MAX_KEYS);
        sorter->descending[columns->count] = *name == '-';
        if (columns_add_one(columns, name + (*name == '-' || *name == '+'), error) < 0)
            return -1;
    }
    return columns->count ? 0 : fail(error, "--sort needs a field, as in --sort=-energy");
}

struct sorter *sorter_create(const char *list, const struct columns *line, const char *folder,
                             struct error *error)
{
    struct sorter *sorter = calloc(1, sizeof(*sorter));
    if (!sorter) {
        fail(error, "out of memory");
        return NULL;
    }
    sorter->line = line;
    sorter->folder = folder;
    sorter->columns.metrics = line->metrics;
    sorter->columns.jobs = line->jobs;
    if (read_keys(sorter, list, error) < 0) {
        free(sorter);
        return NULL;
    }
    sorter->entry_size = sizeof(struct entry) + sorter->columns.count * sizeof(struct key);
    return sorter;
}

static void drop_after(struct sorter *sorter, size_t count)
{
    for (; sorter->count > count; sorter->count--)
        for (size_t k = 0; k < sorter->columns.count; k++)
            free(entry_at(sorter, sorter->count - 1)->keys[k].text);
}

void sorter_destroy(struct sorter *sorter)
{
    if (!sorter)
        return;
    drop_after(sorter, 0);
    if (sorter->spool)
        fclose(sorter->spool);
    free(sorter->entries);
    free(sorter);
}

const struct columns *sorter_keys(const struct sorter *sorter)
{
    return &sorter->columns;
}

bool sorter_descends(const struct sorter *sorter)
{
    return sorter->descending[0];
}

static int spool_failed(const struct sorter *sorter, struct error *error)
{
    if (!sorter->folder)
        return fail(error, "cannot keep the jobs while sorting: %s", strerror(errno));
    return fail(error, "cannot keep the jobs in %s while sorting: %s; set TMPDIR to another folder",
                sorter->folder, strerror(errno));
}

static int open_spool(struct sorter *sorter, struct error *error)
{
    char *path = NULL;
    if (sorter->folder && asprintf(&path, "%s/jobmeter.XXXXXX", sorter->folder) < 0)
        return fail(error, "out of memory");
    int fd = path ? mkostemp(path, O_CLOEXEC) : memfd_create("jobs", MFD_CLOEXEC);
    if (fd >= 0 && ((path && unlink(path) < 0) || !(sorter->spool = fdopen(fd, "w"))))
        close(fd);
    int result = sorter->spool ? 0 : spool_failed(sorter, error);
    free(path);
    return result;
}

/* Room for one more entry, whose keys are empty. */
static struct entry *new_entry(struct sorter *sorter)
{
    char *entries = grow(sorter->entries, sorter->count, sorter->entry_size);
    if (!entries)
        return NULL;
    sorter->entries = entries;
    return memset(entry_at(sorter, sorter->count++), 0, sorter->entry_size);
}

static struct entry *add_entry(struct sorter *sorter, const struct figures *figures,
                               const struct cell_style *style, struct error *error)
{
    struct cell_style plain = *style;
    plain.for_programs = true;
    struct entry *entry = new_entry(sorter);
    bool complete = entry;
    for (size_t k = 0; complete && k < sorter->columns.count; k++) {
        struct cell cell;
        column_read(&cell, &(struct amount){0}, &sorter->columns.items[k], sorter->line, figures,
                    &plain);
        entry->keys[k].number = cell.number;
        if (isnan(cell.number) && *cell.text)
            complete = (entry->keys[k].text = strdup(cell.text));
    }
    if (!complete) {
        fail(error, "out of memory while sorting: select fewer jobs");
        return NULL;
    }
    entry->job = figures->row->key;
    return entry;
}

FILE *sorter_add(struct sorter *sorter, const struct figures *figures,
                 const struct cell_style *style, struct error *error)
{
    struct entry *entry;

    if ((!sorter->spool && open_spool(sorter, error) < 0) ||
        !(entry = add_entry(sorter, figures, style, error)))
        return NULL;
    entry->start = ftello(sorter->spool);
    return sorter->spool;
}

/* Numbers come before text, and text before nothing, in either direction. */
static int rank(const struct key *key)
{
    return !isnan(key->number) ? 0 : key->text ? 1 : 2;
}

static int compare_entries(const void *left, const void *right, void *arg)
{
    const struct sorter *sorter = arg;
    const struct entry *a = left, *b = right;
    for (size_t k = 0; k < sorter->columns.count; k++) {
        const struct key *x = &a->keys[k], *y = &b->keys[k];
        if (rank(x) != rank(y))
            return rank(x) - rank(y);
        int order = x->text && y->text ? strverscmp(x->text, y->text)
                                       : (x->number > y->number) - (x->number < y->number);
        if (order != 0)
            return sorter->descending[k] ? -order : order;
    }
    return (a->start > b->start) - (a->start < b->start);
}

size_t sorter_keep_first(struct sorter *sorter, size_t most)
{
    if (sorter->count > 1)
        qsort_r(sorter->entries, sorter->count, sorter->entry_size, compare_entries, sorter);
    drop_after(sorter, most);
    return sorter->count;
}

int sorter_offer(struct sorter *sorter, const struct figures *figures,
                 const struct cell_style *style, size_t most, struct error *error)
{
    struct entry *entry = add_entry(sorter, figures, style, error);

    if (!entry)
        return -1;
    entry->start = sorter->offered++;
    if (sorter->count >= 2 * most)
        sorter_keep_first(sorter, most);
    return 0;
}

int64_t sorter_job(const struct sorter *sorter, size_t place)
{
    return entry_at(sorter, place)->job;
}

static int copy_entry(const struct sorter *sorter, const struct entry *entry, FILE *out)
{
    char buffer[16 * 1024];
    for (off_t at = entry->start; at < entry->end;) {
        size_t left = (size_t)(entry->end - at);
        ssize_t size =
            pread(fileno(sorter->spool), buffer, left < sizeof(buffer) ? left : sizeof(buffer), at);
        if (size <= 0)
            return -1;
        fwrite_unlocked(buffer, 1, (size_t)size, out);
        at += size;
    }
    return 0;
}

int sorter_print(struct sorter *sorter, FILE *out, const char *separator, struct error *error)
{
    if (sorter->count == 0)
        return 0;
    if (fflush(sorter->spool) != 0 || ferror(sorter->spool))
        return spool_failed(sorter, error);
    for (size_t i = 0; i < sorter->count; i++)
        entry_at(sorter, i)->end =
            i + 1 < sorter->count ? entry_at(sorter, i + 1)->start : ftello(sorter->spool);
    sorter_keep_first(sorter, sorter->count);
    for (size_t i = 0; i < sorter->count && !ferror_unlocked(out); i++) {
        fputs_unlocked(i ? separator : "", out);
        if (copy_entry(sorter, entry_at(sorter, i), out) < 0)
            return spool_failed(sorter, error);
    }
    return 0;
}
