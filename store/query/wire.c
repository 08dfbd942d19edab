/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/wire.h"

#define LENGTH_SIZE sizeof(uint32_t)

static void put_amount(struct buffer *out, const struct amount *amount, const char **last_reason)
{
    bool is_explained = amount->quality == QUALITY_ESTIMATED && amount->reason;
    bool has_reason = is_explained || !amount_is_whole(amount);
    bool is_same = has_reason && amount->reason == *last_reason;

    put_unsigned(out,
                 quality_number(amount->quality) | (is_same ? WIRE_SAME_REASON : 0) |
                     (amount->does_not_apply ? WIRE_DOES_NOT_APPLY : 0) |
                     (is_explained ? WIRE_EXPLAINED : 0),
                 1);
    if (amount_has_value(amount))
        put_real(out, amount->value);
    if (amount->quality == QUALITY_PARTIAL)
        put_real(out, amount->coverage);
    if (has_reason && !is_same)
        put_string(out, *last_reason = amount->reason);
}

static void put_field(struct buffer *out, const struct row *row, int field)
{
    switch (row_fields[field].type) {
    case FIELD_INTEGER:
        put_integer(out, ROW_MEMBER(row, field, INTEGER));
        break;
    case FIELD_REAL:
        put_real(out, ROW_MEMBER(row, field, REAL));
        break;
    case FIELD_TEXT:
        put_string(out, ROW_MEMBER(row, field, TEXT));
        break;
    case FIELD_BYTES:
        put_sized(out, ROW_MEMBER(row, field, BYTES));
        break;
    }
}

/* Returns where the frame starts. */
static size_t begin_frame(struct buffer *out, unsigned type)
{
    size_t start = out->size;

    put_unsigned(out, (uint64_t)type << 8 * LENGTH_SIZE, LENGTH_SIZE + 1);
    return start;
}

/* A frame that is incomplete is taken back. */
static int end_frame(struct buffer *out, size_t start)
{
    uint32_t length = htole32((uint32_t)(out->size - start - LENGTH_SIZE));

    if (out->failed) {
        out->failed = false;
        out->size = start;
        return -1;
    }
    memcpy(out->data + start, &length, sizeof(length));
    return 0;
}

static int put_head(struct wire_writer *writer)
{
    const struct query_columns *columns = &writer->columns;
    size_t start = begin_frame(&writer->out, WIRE_HEAD);

    for (size_t i = 0; i < columns->fields.count; i++)
        put_unsigned(&writer->out, columns->fields.indexes[i] >= 0, 1);
    for (size_t i = 0; i < columns->quantities.count; i++)
        put_unsigned(&writer->out, columns->quantities.indexes[i] >= 0, 1);
    writer->has_head = true;
    return end_frame(&writer->out, start);
}

int wire_put_row(struct wire_writer *writer, const struct row *row)
{
    const struct query_columns *columns = &writer->columns;

    if (!writer->has_head && put_head(writer) < 0)
        return -1;
    size_t start = begin_frame(&writer->out, row->kind);

    for (size_t i = 0; i < columns->fields.count; i++)
        if (columns->fields.indexes[i] >= 0)
            put_field(&writer->out, row, columns->fields.indexes[i]);
    for (size_t i = 0; i < columns->quantities.count; i++) {
        int quantity = columns->quantities.indexes[i];

        if (quantity >= 0)
            put_amount(&writer->out, &row->amounts[quantity], &writer->reasons[quantity]);
    }
    return end_frame(&writer->out, start);
}

int wire_put_end(struct wire_writer *writer, const struct error *failure)
{
    size_t start = begin_frame(&writer->out, failure ? WIRE_FAILURE : WIRE_END);

    if (failure)
        put_string(&writer->out, failure->text);
    return end_frame(&writer->out, start);
}

static bool take_field(struct bytes *frame, struct row *row, enum field field)
{
    switch (row_fields[field].type) {
    case FIELD_INTEGER:
        return take_integer(frame, &ROW_MEMBER(row, field, INTEGER));
    case FIELD_REAL:
        return take_real(frame, &ROW_MEMBER(row, field, REAL));
    case FIELD_TEXT:
        return (ROW_MEMBER(row, field, TEXT) = take_string(frame));
    case FIELD_BYTES:
        return take_sized(frame, &ROW_MEMBER(row, field, BYTES));
    }
    return false;
}

static bool take_amount(struct bytes *frame, struct amount *amount, const char **last_reason)
{
    const unsigned char *head = take_bytes(frame, 1);
    if (!head)
        return false;
    unsigned number = *head & (WIRE_EXPLAINED - 1);
    enum quality quality = quality_with_number(number);

    *amount = (struct amount){.coverage = quality != QUALITY_UNAVAILABLE,
                              .quality = quality,
                              .job_quality = quality,
                              .does_not_apply =
                                  quality == QUALITY_UNAVAILABLE && *head & WIRE_DOES_NOT_APPLY};
    if (quality_number(quality) != number ||
        (amount_has_value(amount) && !(take_real(frame, &amount->value) && amount->value >= 0)) ||
        (quality == QUALITY_PARTIAL && !take_real(frame, &amount->coverage)))
        return false;
    if (amount_is_whole(amount) && !(quality == QUALITY_ESTIMATED && *head & WIRE_EXPLAINED))
        return true;
    if (!(*head & WIRE_SAME_REASON)) {
        const char *reason = take_string(frame);

        *last_reason = reason ? amount_unavailable(reason).reason : NULL;
    }
    return (amount->reason = *last_reason);
}

/* Those of a set for which the frame's next bytes are 1. */
static bool take_known(struct bytes *frame, bit_set asked, bit_set *known)
{
    for (*known = 0; asked; asked &= asked - 1) {
        const unsigned char *byte = take_bytes(frame, 1);

        if (!byte)
            return false;
        *known |= *byte ? BIT(first_bit(asked)) : 0;
    }
    return true;
}

static bool take_head(struct wire_reader *reader, struct bytes *frame, struct row *row)
{
    if (reader->has_head || !take_known(frame, reader->query->fields, &reader->fields) ||
        !take_known(frame, reader->query->quantities, &reader->quantities))
        return false;
    for (bit_set left = reader->query->quantities & ~reader->quantities; left; left &= left - 1)
        row->amounts[first_bit(left)] =
            amount_unavailable("the server is of an earlier release, which does not know it");
    reader->has_head = true;
    return frame->size == 0;
}

static bool take_row(struct wire_reader *reader, struct bytes *frame, struct row *row)
{
    for (bit_set left = reader->fields; left; left &= left - 1)
        if (!take_field(frame, row, first_bit(left)))
            return false;
    for (bit_set left = reader->quantities; left; left &= left - 1) {
        unsigned quantity = first_bit(left);

        if (!take_amount(frame, &row->amounts[quantity], &reader->reasons[quantity]))
            return false;
    }
    return reader->has_head && frame->size == 0;
}

static int malformed(struct error *error)
{
    return fail(error, "the reply makes no sense: check that [cluster] server names a "
                       "jobmeter-server");
}

enum wire_result wire_get(struct wire_reader *reader, struct bytes *input, struct row *row,
                          struct error *error)
{
    struct bytes rest = *input;
    uint64_t length;

    if (!take_unsigned(&rest, &length, LENGTH_SIZE))
        return WIRE_NEEDS_MORE;
    if (length == 0 || length > WIRE_MAX_FRAME)
        return malformed(error);
    const unsigned char *type = take_bytes(&rest, length);
    if (!type)
        return WIRE_NEEDS_MORE;
    struct bytes frame = {type + 1, length - 1};

    *input = rest;
    if (*type == WIRE_END)
        return WIRE_GOT_END;
    if (*type == WIRE_FAILURE) {
        const char *text = take_string(&frame);
        return text ? fail(error, "the server failed: %s", text) : malformed(error);
    }
    if (*type == WIRE_HEAD)
        return take_head(reader, &frame, row) ? wire_get(reader, input, row, error)
                                              : malformed(error);
    if (*type >= NROW_KINDS || !take_row(reader, &frame, row))
        return malformed(error);
    row->kind = *type;
    return WIRE_GOT_ROW;
}
