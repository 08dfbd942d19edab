/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows as bytes, for the server's reply to a query. Numbers are as in common/bytes.h.
 *
 * A reply is a run of frames, each a length of 4 bytes and that many bytes, of which the first is a
 * row's kind or one of the three below. WIRE_END or WIRE_FAILURE ends every reply, so one that was
 * cut short cannot pass for whole.
 *
 * WIRE_HEAD comes before the first row. It has a byte for each field and then each quantity that
 * the query named: 1 if the server knows the name. A row holds those, in the query's order.
 *
 * An amount is a byte with its quality's number and the flags below; the value, unless it is
 * unavailable; the coverage, if it is partial; and the reason, if it is either or is explained. */
#ifndef JOBMETER_WIRE_H
#define JOBMETER_WIRE_H

#include "store/query/query.h"

#define WIRE_HEAD 0xfd
#define WIRE_END 0xfe
#define WIRE_FAILURE 0xff /* is followed by the error's text */

#define WIRE_EXPLAINED 0x20 /* an estimate that has a reason */
#define WIRE_DOES_NOT_APPLY 0x40
#define WIRE_SAME_REASON 0x80 /* as this quantity last had, so it is left out */

#define WIRE_MAX_FRAME (16 * 1024 * 1024)

/* All zero but for the columns at first. The caller empties and frees out. */
struct wire_writer {
    struct query_columns columns;
    struct buffer out;
    bool has_head;
    const char *reasons[NQUANTITIES];
};

/* These fail only for lack of memory. The last frame is of success if failure is NULL. */
int wire_put_row(struct wire_writer *writer, const struct row *row);
int wire_put_end(struct wire_writer *writer, const struct error *failure);

/* All zero but for the query at first. */
struct wire_reader {
    const struct query *query;
    bool has_head;
    bit_set fields; /* those that the server knows */
    bit_set quantities;
    const char *reasons[NQUANTITIES];
};

enum wire_result {
    WIRE_GOT_ERROR = -1, /* the server's, or a malformed frame */
    WIRE_GOT_END,
    WIRE_GOT_ROW,
    WIRE_NEEDS_MORE,
};

/* Take the next row from the front of the input. Every call takes the same row, which has had
 * row_init(), and which then points into the input. */
enum wire_result wire_get(struct wire_reader *reader, struct bytes *input, struct row *row,
                          struct error *error);

#endif
