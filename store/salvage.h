/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows that are left in a damaged SQLite file. SQLite reaches a row through the file's header,
 * its schema and a tree of pages, so one bad page can hide all rows from it. Here each page is read
 * by itself. Which table a row belongs to is then not known, and the caller tells by its values. */
#ifndef JOBMETER_SALVAGE_H
#define JOBMETER_SALVAGE_H

#include "common/bytes.h"

#define SALVAGE_MAX_VALUES 8

struct salvaged_row {
    /* A letter for each value: 'n' NULL, 'i' integer, 'r' real, 't' text or 'b' blob. An INTEGER
     * PRIMARY KEY is NULL, and an index's row ends with the table's row id. */
    char types[SALVAGE_MAX_VALUES + 1];
    bool is_of_index;
    int64_t integers[SALVAGE_MAX_VALUES];
    struct bytes bytes[SALVAGE_MAX_VALUES]; /* of texts and blobs; they may be damaged too */
};

/* Visit the rows of the file as its write-ahead log, which need not exist, has left it. The file
 * must have no free pages, as with auto_vacuum, or deleted rows come back. */
void salvage_rows(const char *path, const char *log_path,
                  void (*visit)(const struct salvaged_row *row, void *arg), void *arg);

#endif
