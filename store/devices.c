/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a record may bring besides its amounts: figures for each device, and the definitions of its
 * group's quantities and metrics. */
#include <math.h>
#include <stdlib.h>

#include "store/internal.h"

#define PEAK(value) REAL((value) > 0 ? (value) : NAN)

static const char *member_text(const json_t *json, const char *key, const char *absent)
{
    const char *text = json_string_value(json_object_get(json, key));

    return text ? text : absent;
}

void devices_write(struct store *store, const struct sql_value *key, const struct record *record)
{
    if (record->devices)
        sql_do(&store->sql, "DELETE FROM devices WHERE " RECORD_KEY, key);
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);
        struct device_peaks peaks = device_peaks_from_json(device);
        char *amounts = json_dumps(json_object_get(device, "quantities"), JSON_COMPACT);

        if (!amounts)
            sql_fail(&store->sql, SQLITE_NOMEM, "out of memory");
        sql_do(&store->sql, "REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               VALUES(LIST(key), TEXT(member_text(device, "kind", "")),
                      TEXT(member_text(device, "name", "")), TEXT(member_text(device, "model", "")),
                      TEXT(amounts), PEAK(peaks.memory), PEAK(peaks.flops_dp), PEAK(peaks.flops_sp),
                      PEAK(peaks.flops_tensor), PEAK(peaks.bandwidth)));
        free(amounts);
    }
}

void devices_move(struct store *store, const struct sql_value *key, int64_t to_job)
{
    sql_do(&store->sql, "UPDATE OR REPLACE devices SET job = ?5 WHERE " RECORD_KEY,
           VALUES(LIST(key), INT(to_job)));
}

void definitions_write(struct store *store, const struct record *record)
{
    const char *name;
    json_t *definition;

    json_object_foreach (record->definitions, name, definition) {
        if (is_valid_name(name))
            sql_do(&store->sql,
                   "INSERT INTO definitions VALUES (?1, ?2, ?3, ?4, ?5)"
                   " ON CONFLICT (name, group_name) DO UPDATE SET (unit, help, formula) ="
                   " (?3, ?4, ?5) WHERE (unit, help, formula) IS NOT (?3, ?4, ?5)",
                   VALUES(TEXT(name), TEXT(record->group),
                          TEXT(member_text(definition, "unit", "")),
                          TEXT(member_text(definition, "help", "")),
                          TEXT(member_text(definition, "formula", NULL))));
    }
}
