/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/nodesum.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "common/hostlist.h"
#include "common/total.h"
#include "store/job_sum.h"
#include "store/names.h"
#include "store/query/allotment.h"

struct host {
    char name[NAME_SIZE];
    bool reported;
};

struct nodesum {
    struct reader places, records, steps;
    bit_set quantities;
    const struct row *job;
    enum {
        STAGE_DONE,
        STAGE_ONLY_NODE,
        STAGE_REPORTED,
        STAGE_ABSENT
    } stage;
    bool lacks_step; /* a node that reported has no record of one of its steps */

    struct row record, row;
    struct row *sum;
    char *extras;      /* of the sum */
    bool record_waits; /* it is the first of the next node */
    struct record_span *spans;

    struct host *hosts; /* sorted; listed only if some have not reported */
    size_t nhosts, next_host;
};

struct nodesum *nodesum_open(struct store *store, const struct selection *selection,
                             struct error *error)
{
    struct nodesum *sums = calloc(1, sizeof(*sums));
    if (!sums) {
        fail(error, "out of memory");
        return NULL;
    }
    bit_set fields = selection->query->fields | BIT(F_NODE);
    sums->quantities = selection->query->quantities;
    row_init(&sums->record, ROW_JOB_NODE);
    row_init(&sums->row, ROW_JOB_NODE);
    if (reader_open(&sums->places, store, READ_PLACE, fields, 0, selection, error) < 0 ||
        reader_open(&sums->records, store, ROW_JOB_NODE,
                    fields | NODESUM_EXTENT_FIELDS | ALLOTMENT_RECORD_FIELDS | BIT(F_SHARED_TIME),
                    total_inputs(sums->quantities) | BIT(Q_CPU_TIME) | BIT(Q_CORE_TIME), selection,
                    error) < 0 ||
        reader_open(&sums->steps, store, ROW_STEP, BIT(F_NNODES) | BIT(F_NODES_REPORTED), 0,
                    selection, error) < 0) {
        nodesum_close(sums);
        return NULL;
    }
    return sums;
}

void nodesum_close(struct nodesum *sums)
{
    if (!sums)
        return;
    reader_close(&sums->places);
    reader_close(&sums->records);
    reader_close(&sums->steps);
    free(sums->sum);
    free(sums->extras);
    free(sums->spans);
    free(sums->hosts);
    free(sums);
}

static int add_host(const char *name, void *arg)
{
    struct nodesum *sums = arg;
    struct host *hosts = grow(sums->hosts, sums->nhosts, sizeof(*hosts));
    if (!hosts)
        return 1;
    sums->hosts = hosts;
    hosts[sums->nhosts].reported = false;
    snprintf(hosts[sums->nhosts++].name, NAME_SIZE, "%s", name);
    return 0;
}

static int list_hosts(struct nodesum *sums, struct error *error)
{
    const struct row *job = sums->job;
    if (job->nodes_reported >= job->nnodes || strcmp(job->nodelist, ROW_NO_NODES) == 0)
        return 0;
    if (hostlist_each(job->nodelist, add_host, sums) > 0)
        return fail(error, "out of memory");
    if (sums->nhosts > 1)
        qsort(sums->hosts, sums->nhosts, sizeof(*sums->hosts), compare_names);
    return 0;
}

/* A step's row tells how many of its nodes sent no record, but not which. */
static int check_steps(struct nodesum *sums, struct error *error)
{
    int64_t absent = sums->job->nnodes - sums->job->nodes_reported;
    int found;
    reader_seek(&sums->steps, sums->job->key);
    while ((found = reader_next(&sums->steps, &sums->row, error)) > 0)
        sums->lacks_step |= sums->row.nnodes - sums->row.nodes_reported > (absent > 0 ? absent : 0);
    return found;
}

int nodesum_seek(struct nodesum *sums, const struct row *job, struct error *error)
{
    sums->job = job;
    sums->nhosts = sums->next_host = 0;
    sums->lacks_step = sums->record_waits = false;
    if (job->nnodes == 1 && job->nodes_reported == 1) {
        sums->stage = STAGE_ONLY_NODE;
        return 0;
    }
    sums->stage = STAGE_REPORTED;
    row_inherit(&sums->record, job);
    reader_seek(&sums->records, job->key);
    return list_hosts(sums, error) < 0 ? -1 : check_steps(sums, error);
}

/* Most jobs have one node, whose sum is the job's own total. */
static int read_only_node(struct nodesum *sums, struct error *error)
{
    row_inherit(&sums->row, sums->job);
    sums->row.extras = sums->job->extras;
    for (bit_set left = sums->quantities; left; left &= left - 1)
        sums->row.amounts[first_bit(left)] = sums->job->amounts[first_bit(left)];
    reader_seek(&sums->places, sums->job->key);
    return reader_next(&sums->places, &sums->row, error);
}

static int add_record(struct nodesum *sums, struct total *total, size_t index, struct error *error)
{
    const struct row *record = &sums->record;
    struct record_span *spans = grow(sums->spans, index, sizeof(*spans));
    if (!spans)
        return fail(error, "out of memory");
    sums->spans = spans;
    spans[index] = (struct record_span){
        .start_ms = record->start_ms,
        .end_ms = record->end_ms,
        .steady_ms = record->steady_ms,
        .elapsed = record->elapsed,
        .job_cpus = (uint32_t)(record->job_cpus > 0 ? record->job_cpus : 0),
        .threads_per_core = (double)record->node_cpus / fmax(1, (double)record->node_cores),
        .cpu_time = record->amounts[Q_CPU_TIME].value,
        .shared_time = fmax(0, record->shared_time),
        .cpus = (uint32_t)record->cpus,
        .gpus = (uint32_t)record->gpus,
        .is_script = record->step_id >= STEP_INTERACTIVE,
        .running = record->running > 0,
    };
    spans[index].suspended = allotment_suspension(&spans[index], sums->job);
    json_t *extras = *record->extras ? json_loads(record->extras, 0, NULL) : NULL;
    struct amounts part;

    amounts_init(&part, "not asked for");
    if (extras)
        amounts_from_json(&part, extras, NULL);
    json_decref(extras);
    memcpy(part.of, record->amounts, sizeof part.of);
    amounts_for_job(&part);
    if (record->running > 0 && sums->job->end != ROW_NONE)
        amounts_limit(&part, false, 1, "the node's final record is missing");
    if (sums->lacks_step)
        amounts_limit(&part, false, 1, "a step lacks the record of one of its nodes");
    total_add(total, &part, record_weight(&spans[index], &record->amounts[Q_CORE_TIME]));
    return 0;
}

static void take_result(struct nodesum *sums, const struct total *total)
{
    struct amounts result;
    json_t *extras;

    total_result(total, &result);
    for (bit_set left = sums->quantities; left; left &= left - 1)
        sums->sum->amounts[first_bit(left)] = result.of[first_bit(left)];
    extras = result.nextras > 0 ? amounts_to_json(&result, 0) : NULL;
    free(sums->extras);
    sums->extras = json_dumps(extras, JSON_COMPACT);
    sums->sum->extras = sums->extras ? sums->extras : "";
    json_decref(extras);
}

static void finish_sum(struct nodesum *sums, const struct total *total, size_t count)
{
    struct row *sum = sums->sum;
    struct extent extent = extent_of(sums->spans, count);
    sum->step_id = ROW_NONE;
    sum->start_ms = extent.start_ms;
    sum->end_ms = extent.end_ms;
    sum->elapsed = extent.longest;
    sum->cpus = extent.cpus;
    sum->gpus = extent.gpus;
    sum->running = extent.running;
    take_result(sums, total);
    allotment_of_node(sum, sums->job, &extent, sums->spans, count);
    allotment_extend_silent(sum);

    struct host *host =
        sums->nhosts ? bsearch(sum->node, sums->hosts, sums->nhosts, sizeof(*host), compare_names)
                     : NULL;
    if (host)
        host->reported = true;
}

/* Sum the records of the next node, which arrive together. */
static int read_reported_node(struct nodesum *sums, struct error *error)
{
    int found = sums->record_waits ? 1 : reader_next(&sums->records, &sums->record, error);
    if (found <= 0)
        return found;

    free(sums->sum);
    if (!(sums->sum = row_copy(&sums->record)))
        return fail(error, "out of memory");
    struct total total;
    size_t count = 0;
    total_init(&total, sums->quantities);
    do {
        if (add_record(sums, &total, count++, error) < 0)
            return -1;
        found = reader_next(&sums->records, &sums->record, error);
    } while (found > 0 && strcmp(sums->record.node, sums->sum->node) == 0);
    sums->record_waits = found > 0;
    finish_sum(sums, &total, count);
    return found < 0 ? -1 : 1;
}

static bool make_absent_node(struct nodesum *sums)
{
    const struct row *job = sums->job;
    struct row *row = &sums->row;
    while (sums->next_host < sums->nhosts && sums->hosts[sums->next_host].reported)
        sums->next_host++;
    if (sums->next_host == sums->nhosts)
        return false;

    row_inherit(row, job);
    row->node = sums->hosts[sums->next_host++].name;
    row->start_ms = row->end_ms = row->gpus = ROW_NONE;
    row->elapsed = NAN;
    row->running = 0;
    row->cpus = job->cpus > 0 ? job->cpus / job->nnodes : ROW_NONE;
    for (bit_set left = sums->quantities; left; left &= left - 1)
        row->amounts[first_bit(left)] = amount_unavailable("a node sent no record");
    allotment_of_absent_node(row, job);
    return true;
}

int nodesum_next(struct nodesum *sums, const struct row **row, struct error *error)
{
    *row = &sums->row;
    if (sums->stage == STAGE_ONLY_NODE) {
        sums->stage = STAGE_DONE;
        return read_only_node(sums, error);
    }
    if (sums->stage == STAGE_REPORTED) {
        int found = read_reported_node(sums, error);
        if (!sums->record_waits)
            sums->stage = STAGE_ABSENT;
        if (found != 0) {
            *row = sums->sum;
            return found;
        }
    }
    return sums->stage == STAGE_ABSENT && make_absent_node(sums);
}
