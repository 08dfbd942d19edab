/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A reply, read and printed as a report would. Its first 12 bytes say which fields and
 * quantities the query asked for. */
#include <stdlib.h>
#include <string.h>

#include "report/render/listing.h"
#include "store/query/wire.h"

#define MASKS_SIZE 12

static void print_row(const struct row *row)
{
    static struct columns columns;
    static FILE *out;
    if (!out &&
        (!(out = fopen("/dev/null", "w")) || !(columns.metrics = metrics_create(NULL, 400, NULL)) ||
         columns_add(&columns, "ALL", false, NULL) < 0))
        abort();
    for (int json = 0; json <= 1; json++) {
        struct listing listing = {out, {.json = json}, .columns = &columns};
        listing_put(row, &listing, NULL);
        put_legend(out, &listing.legend);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct query query = {0};
    struct wire_reader reader = {&query};
    struct error error;
    struct row row;

    if (size < MASKS_SIZE)
        return 0;
    memcpy(&query.fields, data, 8);
    memcpy(&query.quantities, data + 8, 4);
    query.fields &= ALL_FIELDS;
    query.quantities &= ALL_QUANTITIES;
    struct bytes input = {data + MASKS_SIZE, size - MASKS_SIZE};
    row_init(&row, ROW_JOB);
    while (wire_get(&reader, &input, &row, &error) == WIRE_GOT_ROW) {
        free(row_copy(&row));
        print_row(&row);
    }
    return 0;
}
