/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an agent sends in one request. doc/http.md shows it and its acknowledgement. */
#ifndef JOBMETER_BATCH_H
#define JOBMETER_BATCH_H

#include <stdio.h>

#include "common/net/report.h"
#include "common/series_pack.h"

#define BATCH_MAX_ITEMS 1000 /* records and series together */
#define BATCH_MAX_DEPTH 16

struct batch_head {
    const char *cluster;
    const char *node;
    struct outbox_health outbox;
    json_t *report;    /* or NULL */
    double report_age; /* seconds */
    bool wants_calibration;
    json_t *self_check; /* or NULL */
};

/* A batch's text is put together from its items' texts, the records first. */
struct batch_writer {
    FILE *stream;
    char *text;
    size_t size;
    size_t nrecords;
    size_t nseries;
};

int batch_begin(struct batch_writer *writer, const struct batch_head *head);
void batch_add_record(struct batch_writer *writer, const char *json);
void batch_add_series(struct batch_writer *writer, const char *json);

/* Sets text, which the caller frees, and size. */
int batch_end(struct batch_writer *writer);

struct batch {
    struct origin sender; /* its cluster and node */
    struct outbox_health outbox;
    bool has_report;
    struct node_report report;
    double report_age;
    bool wants_calibration;
    json_t *self_check; /* or NULL */
    size_t nrecords;
    struct record *records;
    size_t nseries;
    struct packed_series *series;

    /* Items that are not valid are set apart, since refusing the batch would hold up its node for
     * ever. Each is {"kind": "record" or "series", "reason", "item"}. */
    json_t *rejected;

    json_t *borrowed; /* keeps what the records point to */
};

/* Whatever it returns, call batch_release afterwards. */
int batch_parse(struct batch *batch, const char *text, size_t size, struct error *error);
void batch_release(struct batch *batch);

/* Move the items of another cluster to rejected, where their kind is "foreign". */
void batch_set_apart(struct batch *batch, bool (*is_foreign)(const struct origin *, void *),
                     void *arg);

#endif
