/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An agent's records and series until the server has them, and its checkpoint. They lie in an
 * SQLite file, or in memory for as long as the disk fails. Failures are logged here. */
#ifndef JOBMETER_OUTBOX_H
#define JOBMETER_OUTBOX_H

#include "common/net/batch.h"

#define OUTBOX_KEY_SIZE (NAME_SIZE + 64)

/* A full outbox drops the lowest kind first, and the highest is sent first. They are stored. */
enum outbox_kind {
    OUTBOX_SERIES,
    OUTBOX_RUNNING,
    OUTBOX_FINAL,
    OUTBOX_KINDS,
};

struct outbox_item {
    struct outbox_item *next;
    enum outbox_kind kind;
    char key[OUTBOX_KEY_SIZE];
    size_t size;
    char json[];
};

/* The caller frees the result; NULL when out of memory. */
struct outbox_item *outbox_item_of_record(const struct record *record);
struct outbox_item *outbox_item_of_series(const struct packed_series *series);

struct outbox;

/* Fails only if another process has the file. A damaged one is rescued: outbox_rescue.h. */
struct outbox *outbox_open(const char *path, struct error *error);
void outbox_close(struct outbox *outbox);

/* Store the items and, unless it is NULL, the checkpoint, in one transaction. An item replaces
 * the one with its key. Then drop the oldest until at most limit bytes are left. */
void outbox_put(struct outbox *outbox, const struct outbox_item *items, const void *checkpoint,
                size_t checkpoint_size, int64_t limit);

/* The caller frees the result, which is NULL if there is none. */
void *outbox_checkpoint(struct outbox *outbox, size_t *size);

/* Choose the items of the next batch. Returns their number, and the health once they are gone. */
size_t outbox_choose(struct outbox *outbox, struct outbox_health *after);

/* Add the chosen items to a batch, before anything else is put. */
void outbox_fill(struct outbox *outbox, struct batch_writer *batch);

/* Drop those of the chosen items that are no longer JSON. SQLite does not notice damage within a
 * text, and one such item spoils its batch. */
void outbox_drop_damaged(struct outbox *outbox);

/* The server has the chosen items. What has replaced one of them since then stays. */
void outbox_acknowledge(struct outbox *outbox);

/* Count items that were lost on the way. */
void outbox_count_lost(struct outbox *outbox, int64_t series, int64_t records);

struct outbox_health outbox_health(struct outbox *outbox);

#endif
