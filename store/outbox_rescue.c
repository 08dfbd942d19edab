/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An outbox knows of each item three times: in the table, in the index by kind, and in the count in
 * "health". So whichever is damaged, the others tell what is lost. */
#include "store/outbox_rescue.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "store/outbox.h"
#include "store/salvage.h"

#define DAMAGED ".damaged"
#define LOG "-wal"

struct rescue {
    struct sql *to;
    int64_t saved_series, saved_records;
    int64_t listed_series, listed_records; /* in the index */
    struct outbox_health health;
};

static const char *with_ending(char name[PATH_MAX], const char *path, const char *ending)
{
    snprintf(name, PATH_MAX, "%s%s", path, ending);
    return name;
}

void outbox_set_aside(const char *path)
{
    char from[PATH_MAX], to[PATH_MAX];

    if (rename(path, with_ending(to, path, DAMAGED)) == 0)
        rename(with_ending(from, path, LOG), with_ending(to, path, DAMAGED LOG));
}

static bool is_kind(int64_t number)
{
    return number >= 0 && number < OUTBOX_KINDS;
}

/* What the new outbox has under the same key is later. */
static void save_item(struct rescue *rescue, struct bytes key, int64_t kind, struct bytes text)
{
    json_t *json = json_loadb((const char *)text.data, text.size, 0, NULL);

    if (json && is_kind(kind)) {
        sql_do(rescue->to,
               "INSERT OR IGNORE INTO items (key, kind, json)"
               " VALUES (CAST(? AS TEXT), ?, CAST(? AS TEXT))",
               VALUES(BLOB(key.data, key.size), INT(kind), BLOB(text.data, text.size)));
        ++*(kind == OUTBOX_SERIES ? &rescue->saved_series : &rescue->saved_records);
    }
    json_decref(json);
}

/* The types are those of store/schema/outbox-1.sql. A checkpoint has a digest of its own. */
static void take_row(const struct salvaged_row *row, void *arg)
{
    const int64_t *numbers = row->integers;
    struct rescue *rescue = arg;

    if (row->is_of_index && strcmp(row->types, "iii") == 0 && is_kind(numbers[0]))
        ++*(numbers[0] == OUTBOX_SERIES ? &rescue->listed_series : &rescue->listed_records);
    else if (strcmp(row->types, "ntit") == 0)
        save_item(rescue, row->bytes[1], numbers[2], row->bytes[3]);
    else if (strcmp(row->types, "iiii") == 0)
        rescue->health = (struct outbox_health){(int32_t)numbers[0], 0, (uint32_t)numbers[2],
                                                (uint32_t)numbers[3]};
    else if (strcmp(row->types, "nb") == 0)
        sql_do(rescue->to, "INSERT OR IGNORE INTO checkpoint VALUES (1, ?)",
               VALUES(BLOB(row->bytes[1].data, row->bytes[1].size)));
}

void outbox_rescue(struct sql *outbox)
{
    char damaged[PATH_MAX], log[PATH_MAX], kept[PATH_MAX];
    struct rescue rescue = {.to = outbox};
    int64_t series, records;

    if (outbox->failure || access(with_ending(damaged, outbox->path, DAMAGED), F_OK) < 0)
        return;
    sql_do(outbox, "BEGIN IMMEDIATE", NULL);
    salvage_rows(damaged, with_ending(log, outbox->path, DAMAGED LOG), take_row, &rescue);
    /* An item of which even the kind is lost counts as a record. */
    series = MAX(0, rescue.listed_series - rescue.saved_series);
    records = MAX(rescue.listed_records, rescue.health.items - rescue.saved_series - series);
    records = MAX(0, records - rescue.saved_records);
    sql_do(outbox,
           "UPDATE health SET dropped_series = dropped_series + ?, dropped_records = "
           "dropped_records + ?",
           VALUES(INT(rescue.health.dropped_series + series),
                  INT(rescue.health.dropped_records + records)));
    sql_do(outbox, "COMMIT", NULL);
    if (outbox->failure)
        return;
    rename(damaged, with_ending(kept, outbox->path, ".corrupt"));
    unlink(log);
    log_line("the outbox was damaged, and is now %s: %" PRId64 " records are saved, and %" PRId64
             " records and %" PRId64 " time series are known to be lost; check the node's disk",
             kept, rescue.saved_records, records, series);
}
