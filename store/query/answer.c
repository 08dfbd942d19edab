/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/answer.h"

#include <stdlib.h>

#include "store/query/wire.h"

#define PIECE_SIZE (64 * 1024)

struct answer {
    struct store *store;
    struct viewer viewer;
    struct query query;
    struct cursor *cursor;
    struct wire_writer writer;
    bool ended;
};

struct answer *answer_open(struct store *store, const struct viewer *viewer, const char *json,
                           size_t size, struct error *error)
{
    struct answer *answer = calloc(1, sizeof(*answer));
    if (!answer) {
        fail(error, "out of memory");
        return NULL;
    }
    answer->store = store;
    answer->viewer = *viewer;
    if (query_from_json(&answer->query, &answer->writer.columns, json, size, error) < 0) {
        free(answer);
        return NULL;
    }
    return answer;
}

/* 1 if the piece is full, 0 after the last row, or -1. */
static int fill_piece(struct answer *answer, struct error *error)
{
    if (!answer->cursor &&
        !(answer->cursor = cursor_open(answer->store, &answer->viewer, &answer->query, error)))
        return -1;
    while (answer->writer.out.size < PIECE_SIZE) {
        const struct row *row;
        int found = cursor_next(answer->cursor, &row, error);
        if (found <= 0)
            return found;
        if (wire_put_row(&answer->writer, row) < 0)
            return fail(error, "out of memory");
    }
    return 1;
}

struct bytes answer_next(struct answer *answer)
{
    struct error error;
    answer->writer.out.size = 0;
    int result = answer->ended ? 1 : fill_piece(answer, &error);
    if (result <= 0) {
        answer->ended = true;
        /* Without memory for the last frame, the client finds the reply cut short. */
        wire_put_end(&answer->writer, result < 0 ? &error : NULL);
    }
    return (struct bytes){answer->writer.out.data, answer->writer.out.size};
}

bool answer_has_ended(const struct answer *answer)
{
    return answer->ended;
}

struct bytes answer_fail(struct answer *answer, const struct error *why)
{
    answer->ended = true;
    answer->writer.out.size = 0;
    wire_put_end(&answer->writer, why);
    return (struct bytes){answer->writer.out.data, answer->writer.out.size};
}

void answer_close(struct answer *answer)
{
    if (!answer)
        return;
    cursor_close(answer->cursor);
    query_clear(&answer->query);
    free(answer->writer.out.data);
    free(answer);
}
