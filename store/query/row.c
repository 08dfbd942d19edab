/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(NFIELDS < 8 * sizeof(bit_set), "a set has a bit for each field");

const struct field_info row_fields[NFIELDS] = {
#define X(id, member, type) {#member, FIELD_##type, offsetof(struct row, member)},
    ROW_FIELDS(X)
#undef X
};

void row_clear_field(struct row *row, enum field field)
{
    switch (row_fields[field].type) {
    case FIELD_INTEGER:
        ROW_MEMBER(row, field, INTEGER) = ROW_NONE;
        break;
    case FIELD_REAL:
        ROW_MEMBER(row, field, REAL) = NAN;
        break;
    case FIELD_TEXT:
        ROW_MEMBER(row, field, TEXT) = "";
        break;
    case FIELD_BYTES:
        ROW_MEMBER(row, field, BYTES) = (struct bytes){(const unsigned char *)"", 0};
        break;
    }
}

void row_init(struct row *row, enum row_kind kind)
{
    row->kind = kind;
    for (enum field field = 0; field < NFIELDS; field++)
        row_clear_field(row, field);
    row->amounts[0] = amount_unavailable("not asked for");
    for (int quantity = 1; quantity < NQUANTITIES; quantity++)
        row->amounts[quantity] = row->amounts[0];
}

void row_inherit(struct row *part, const struct row *job)
{
    enum row_kind kind = part->kind;
    memcpy(part, job, offsetof(struct row, amounts));
    part->kind = kind;
    part->extras = "";
}

/* The memory outside the row that a field points to. */
static struct bytes field_storage(const struct row *row, enum field field)
{
    if (row_fields[field].type == FIELD_BYTES)
        return ROW_MEMBER(row, field, BYTES);
    if (row_fields[field].type != FIELD_TEXT)
        return (struct bytes){NULL, 0};
    const char *text = ROW_MEMBER(row, field, TEXT);
    return (struct bytes){(const unsigned char *)text, strlen(text) + 1};
}

struct row *row_copy(const struct row *row)
{
    size_t size = sizeof(*row);
    for (enum field field = 0; field < NFIELDS; field++)
        size += field_storage(row, field).size;

    struct row *copy = malloc(size);
    if (!copy)
        return NULL;
    *copy = *row;
    unsigned char *next = (unsigned char *)(copy + 1);
    for (enum field field = 0; field < NFIELDS; field++) {
        struct bytes storage = field_storage(row, field);
        if (storage.size == 0)
            continue;
        memcpy(next, storage.data, storage.size);
        if (row_fields[field].type == FIELD_TEXT)
            ROW_MEMBER(copy, field, TEXT) = (const char *)next;
        else
            ROW_MEMBER(copy, field, BYTES).data = next;
        next += storage.size;
    }
    return copy;
}
