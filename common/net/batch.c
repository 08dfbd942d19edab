/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/net/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int batch_begin(struct batch_writer *writer, const struct batch_head *head)
{
    const struct outbox_health *outbox = &head->outbox;
    json_t *json = json_pack("{s:s, s:s, s:{s:I, s:I, s:I, s:I}, s:O*, s:f, s:b, s:O*}", "cluster",
                             head->cluster, "node", head->node, "outbox", "items",
                             (json_int_t)outbox->items, "bytes", (json_int_t)outbox->bytes,
                             "dropped_series", (json_int_t)outbox->dropped_series,
                             "dropped_records", (json_int_t)outbox->dropped_records, "report",
                             head->report, "report_age", head->report_age, "wants_calibration",
                             (int)head->wants_calibration, "self_check", head->self_check);

    *writer = (struct batch_writer){0};
    if (json && (writer->stream = open_memstream(&writer->text, &writer->size))) {
        fputc('{', writer->stream);
        json_dumpf(json, writer->stream, JSON_COMPACT | JSON_EMBED);
        fputs(",\"records\":[", writer->stream);
    }
    json_decref(json);
    return writer->stream ? 0 : -1;
}

void batch_add_record(struct batch_writer *writer, const char *json)
{
    fputs(writer->nrecords++ ? "," : "", writer->stream);
    fputs(json, writer->stream);
}

void batch_add_series(struct batch_writer *writer, const char *json)
{
    fputs(writer->nseries++ ? "," : "],\"series\":[", writer->stream);
    fputs(json, writer->stream);
}

int batch_end(struct batch_writer *writer)
{
    bool failed = fputs("]}", writer->stream) < 0 || ferror(writer->stream);

    if (fclose(writer->stream) == 0 && !failed)
        return 0;
    free(writer->text);
    writer->text = NULL;
    return -1;
}

static bool too_deep(const char *text, size_t size)
{
    bool quoted = false;
    int depth = 0;

    for (size_t i = 0; i < size && depth <= BATCH_MAX_DEPTH; i++) {
        if (text[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += text[i] == '\\';
        else
            depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
    }
    return depth > BATCH_MAX_DEPTH;
}

static int parse_head(struct batch *batch, json_t *json, struct error *error)
{
    json_int_t items = 0, bytes = 0, series = 0, records = 0;
    json_t *report = NULL;
    json_error_t why;
    int wants = 0;

    if (json_unpack_ex(json, &why, 0, "{s?{s:I, s:I, s:I, s:I}, s?o, s?F, s?b}", "outbox", "items",
                       &items, "bytes", &bytes, "dropped_series", &series, "dropped_records",
                       &records, "report", &report, "report_age", &batch->report_age,
                       "wants_calibration", &wants) < 0)
        return fail(error, "%s", why.text);
    batch->report_age = fmin(fmax(0, batch->report_age), INT32_MAX);
    batch->outbox = (struct outbox_health){items, bytes, series, records};
    batch->wants_calibration = wants;
    batch->self_check = json_incref(json_object_get(json, "self_check"));
    batch->has_report = report != NULL;

    /* The sender's names follow the rules of an origin. */
    json_object_set_new(json, "job_id", json_integer(0));
    json_object_set_new(json, "uid", json_integer(0));
    json_object_set_new(json, "start_ms", json_integer(0));
    if (origin_from_json(&batch->sender, json, error) < 0)
        return -1;
    return report ? report_from_json(&batch->report, report, error) : 0;
}

/* A reason may quote the item, and be cut in the middle of a character. */
static int reject(struct batch *batch, const char *kind, json_t *item, struct error why)
{
    make_ascii(why.text);
    return json_array_append_new(batch->rejected, json_pack("{s:s, s:s, s:O}", "kind", kind,
                                                            "reason", why.text, "item", item));
}

static int take_record(struct batch *batch, json_t *item)
{
    struct record *record = &batch->records[batch->nrecords];
    struct error why;

    if (record_from_json(record, item, &why) < 0)
        return reject(batch, "record", item, why);
    batch->nrecords++;
    return (record->devices && json_array_append(batch->borrowed, record->devices) < 0) ||
                   (record->definitions &&
                    json_array_append(batch->borrowed, record->definitions) < 0)
               ? -1
               : 0;
}

static int take_series(struct batch *batch, json_t *item)
{
    struct packed_series *series = &batch->series[batch->nseries];
    struct error why;

    if (series_from_json(series, item, &why) < 0)
        return reject(batch, "series", item, why);
    if (series->origin.job_id == JOB_IDLE)
        free(series->packed.data);
    else
        batch->nseries++;
    return 0;
}

static int parse_items(struct batch *batch, const json_t *json, struct error *error)
{
    const json_t *records = json_object_get(json, "records");
    const json_t *series = json_object_get(json, "series");
    size_t nrecords = json_array_size(records), nseries = json_array_size(series);
    int rc = 0;

    if ((records && !json_is_array(records)) || (series && !json_is_array(series)))
        return fail(error, "records or series is not an array");
    if (nrecords + nseries > BATCH_MAX_ITEMS)
        return fail(error, "it has more than %d items", BATCH_MAX_ITEMS);
    if ((nrecords && !(batch->records = malloc(nrecords * sizeof *batch->records))) ||
        (nseries && !(batch->series = malloc(nseries * sizeof *batch->series))) ||
        !(batch->rejected = json_array()) || !(batch->borrowed = json_array()))
        return fail(error, "out of memory");
    for (size_t i = 0; i < nrecords; i++)
        rc |= take_record(batch, json_array_get(records, i));
    for (size_t i = 0; i < nseries; i++)
        rc |= take_series(batch, json_array_get(series, i));
    return rc < 0 ? fail(error, "out of memory") : 0;
}

int batch_parse(struct batch *batch, const char *text, size_t size, struct error *error)
{
    json_error_t why;
    json_t *json;
    int rc;

    memset(batch, 0, sizeof *batch);
    if (too_deep(text, size))
        return fail(error, "it is nested more than %d deep", BATCH_MAX_DEPTH);
    if (!(json = json_loadb(text, size, 0, &why)))
        return fail(error, "%s at byte %d", why.text, why.position);
    rc = parse_head(batch, json, error) < 0 ? -1 : parse_items(batch, json, error);
    json_decref(json);
    return rc;
}

static void reject_foreign(struct batch *batch, const struct origin *origin, json_t *item)
{
    struct error why;

    fail(&why, "it is of the cluster %s", origin->cluster);
    reject(batch, "foreign", item, why);
    json_decref(item);
}

void batch_set_apart(struct batch *batch, bool (*is_foreign)(const struct origin *, void *),
                     void *arg)
{
    size_t nrecords = 0, nseries = 0;

    for (size_t i = 0; i < batch->nrecords; i++) {
        const struct record *record = &batch->records[i];

        if (is_foreign(&record->origin, arg))
            reject_foreign(batch, &record->origin, record_to_json(record));
        else if (nrecords++ != i)
            batch->records[nrecords - 1] = *record;
    }
    for (size_t i = 0; i < batch->nseries; i++) {
        const struct packed_series *series = &batch->series[i];

        if (!is_foreign(&series->origin, arg)) {
            batch->series[nseries++] = *series;
            continue;
        }
        reject_foreign(batch, &series->origin, series_to_json(series));
        free(series->packed.data);
    }
    batch->nrecords = nrecords;
    batch->nseries = nseries;
}

void batch_release(struct batch *batch)
{
    report_release(&batch->report);
    free(batch->records);
    for (size_t i = 0; i < batch->nseries; i++)
        free(batch->series[i].packed.data);
    free(batch->series);
    json_decref(batch->self_check);
    json_decref(batch->rejected);
    json_decref(batch->borrowed);
    memset(batch, 0, sizeof *batch);
}
