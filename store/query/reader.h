/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One statement that fills rows of one kind: which column each field comes from. */
#ifndef JOBMETER_READER_H
#define JOBMETER_READER_H

#include "store/query/select.h"

/* In place of a kind of row: the node and hardware of a job that ran on one. */
#define READ_PLACE NROW_KINDS

struct reader {
    struct store *store;
    sqlite3_stmt *statement;
    enum row_kind kind;
    bit_set fields; /* those asked for that this kind of row has */
    bit_set quantities;
    bit_set open_fields;          /* that only a job which has not ended needs besides */
    sqlite3_stmt *open_statement; /* for those of one job */
    bit_set key_fields;           /* by which the server finds a row in its memory; else empty */
    int64_t job;                  /* as last sought */
    int64_t window_start_ms;      /* for idle rows */
    void *copy;                   /* of what the server holds in memory for the row */
};

/* Needs reader_close() even if it fails. For a ROW_JOB_NODE, the reader gives single records. */
int reader_open(struct reader *reader, struct store *store, enum row_kind kind, bit_set fields,
                bit_set wanted_quantities, const struct selection *selection, struct error *error);
void reader_close(struct reader *reader);

/* Begin again, with the rows of the job that has this key. */
void reader_seek(struct reader *reader, int64_t key);

/* 1 and the reader's fields and amounts in the row, until the next call; 0 at the end; or -1. */
int reader_next(struct reader *reader, struct row *row, struct error *error);

#endif
