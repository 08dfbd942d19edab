/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/record.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* The year 3000: far enough, and differences of such times cannot overflow. */
#define MAX_TIME_MS 32503680000000LL

static const struct {
    uint32_t id;
    const char *name;
} named_steps[] = {
    {STEP_BATCH, "batch"},
    {STEP_EXTERN, "extern"},
    {STEP_INTERACTIVE, "interactive"},
};

static const char *const state_names[] = {"running", "ended", "died"};

char *step_name(uint32_t step_id, char name[STEP_NAME_SIZE])
{
    for (size_t i = 0; i < COUNT(named_steps); i++)
        if (named_steps[i].id == step_id)
            return strcpy(name, named_steps[i].name);
    snprintf(name, STEP_NAME_SIZE, "%" PRIu32, step_id);
    return name;
}

int step_parse(const char *name, uint32_t *step_id)
{
    unsigned long long number;
    char *end;

    for (size_t i = 0; i < COUNT(named_steps); i++) {
        if (strcasecmp(named_steps[i].name, name) == 0) {
            *step_id = named_steps[i].id;
            return 0;
        }
    }
    if (name[0] < '0' || name[0] > '9')
        return -1;
    number = strtoull(name, &end, 10);
    if (*end || number > UINT32_MAX)
        return -1;
    *step_id = (uint32_t)number;
    return 0;
}

void record_init(struct record *record)
{
    memset(record, 0, offsetof(struct record, amounts));
    record->wait_status = -1;
    amounts_init(&record->amounts, "not counted");
    record->devices = record->definitions = NULL;
}

static bool within(json_int_t value, json_int_t max)
{
    return value >= 0 && value <= max;
}

static bool copy_name(char name[NAME_SIZE], const char *text)
{
    return is_valid_name(text) && strcpy(name, text);
}

json_t *origin_to_json(const struct origin *origin)
{
    return json_pack("{s:s, s:s, s:I, s:I, s:I}", "cluster", origin->cluster, "node", origin->node,
                     "job_id", (json_int_t)origin->job_id, "uid", (json_int_t)origin->uid,
                     "start_ms", (json_int_t)origin->start_ms);
}

int origin_from_json(struct origin *origin, const json_t *json, struct error *error)
{
    const char *cluster = "", *node;
    json_int_t job_id, uid, start_ms;
    json_error_t why;

    memset(origin, 0, sizeof *origin);
    if (json_unpack_ex((json_t *)json, &why, 0, "{s?s, s:s, s:I, s:I, s:I}", "cluster", &cluster,
                       "node", &node, "job_id", &job_id, "uid", &uid, "start_ms", &start_ms) < 0)
        return fail(error, "%s", why.text);
    if (!copy_name(origin->cluster, cluster) || !copy_name(origin->node, node) || !node[0])
        return fail(error, "a cluster or node name is not a word of at most %d characters",
                    NAME_SIZE - 1);
    if (!within(job_id, UINT32_MAX) || !within(uid, UINT32_MAX) || !within(start_ms, MAX_TIME_MS))
        return fail(error, "job_id, uid or start_ms is out of range");
    origin->job_id = (uint32_t)job_id;
    origin->uid = (uint32_t)uid;
    origin->start_ms = start_ms;
    return 0;
}

static json_t *peak_to_json(double peak)
{
    return peak > 0 ? json_real(peak) : NULL;
}

static double peak_in(const json_t *json, const char *key)
{
    double peak = json_number_value(json_object_get(json, key));

    return peak > 0 && peak <= AMOUNT_MAX ? peak : 0;
}

struct device_peaks device_peaks_from_json(const json_t *json)
{
    return (struct device_peaks){peak_in(json, "memory"), peak_in(json, "peak_flops_dp"),
                                 peak_in(json, "peak_flops_sp"), peak_in(json, "peak_flops_tensor"),
                                 peak_in(json, "peak_bandwidth")};
}

json_t *device_to_json(const struct device_figures *device, bit_set set)
{
    const struct device_peaks *peaks = &device->peaks;

    return json_pack(
        "{s:s, s:s, s:s, s:o, s:o*, s:o*, s:o*, s:o*, s:o*}", "kind", device->kind, "name",
        device->name, "model", device->model, "quantities", amounts_to_json(&device->amounts, set),
        "memory", peak_to_json(peaks->memory), "peak_flops_dp", peak_to_json(peaks->flops_dp),
        "peak_flops_sp", peak_to_json(peaks->flops_sp), "peak_flops_tensor",
        peak_to_json(peaks->flops_tensor), "peak_bandwidth", peak_to_json(peaks->bandwidth));
}

int device_from_json(struct device_figures *device, const json_t *json, struct error *error)
{
    json_t *amounts;
    json_error_t why;

    device->model = "";
    device->peaks = device_peaks_from_json(json);
    amounts_init(&device->amounts, "not counted");
    if (json_unpack_ex((json_t *)json, &why, 0, "{s:s, s:s, s?s, s:o}", "kind", &device->kind,
                       "name", &device->name, "model", &device->model, "quantities", &amounts) < 0)
        return fail(error, "%s", why.text);
    return amounts_from_json(&device->amounts, amounts, error);
}

/* JSON takes only UTF-8, which a user's text need not be. */
static json_t *name_to_json(const char name[RECORD_NAME_SIZE])
{
    char copy[RECORD_NAME_SIZE];
    size_t length = strlen(name);
    json_t *json = json_string(name);

    /* A long name may have been cut within a character. */
    for (size_t cut = 1; !json && length == RECORD_NAME_SIZE - 1 && cut < 4; cut++)
        json = json_stringn(name, length - cut);
    for (size_t i = 0; !json && i < length; i++)
        copy[i] = (char)(name[i] & 0x80 ? '?' : name[i]);
    return json ? json : json_stringn(copy, length);
}

static void put_step_facts(json_t *json, const struct record *record)
{
    if (record->name[0])
        json_object_set_new(json, "name", name_to_json(record->name));
    if (record->step_tasks)
        json_object_set_new(json, "step_tasks", json_integer(record->step_tasks));
}

static void take_step_facts(struct record *record, const json_t *json)
{
    const char *name = json_string_value(json_object_get(json, "name"));
    json_int_t tasks = json_integer_value(json_object_get(json, "step_tasks"));

    snprintf(record->name, sizeof record->name, "%s", name ? name : "");
    record->step_tasks = within(tasks, INT32_MAX) ? (uint32_t)tasks : 0;
}

/* A job without GPUs says so once, in energy_gpu. */
static bit_set quantities_to_send(const struct amounts *amounts)
{
    bool has_gpus =
        !amounts->of[Q_ENERGY_GPU].does_not_apply || !amounts->of[Q_GPU_TIME].does_not_apply;

    return has_gpus ? ALL_QUANTITIES : ALL_QUANTITIES & ~GPU_QUANTITIES;
}

json_t *record_to_json(const struct record *record)
{
    char step[STEP_NAME_SIZE];
    json_t *json = origin_to_json(&record->origin);
    json_t *rest = json_pack(
        "{s:s, s:I, s:s, s:I, s:f, s:I, s:I, s:I, s:f, s:I, s:I, s:I, s:i, s:s, s:o, s:O*, s:O*, "
        "s:i}",
        "step", step_name(record->step_id, step), "revision", (json_int_t)record->revision, "state",
        state_names[record->state], "end_ms", (json_int_t)record->end_ms, "elapsed",
        record->elapsed, "steady_ms", (json_int_t)record->steady_ms, "job_cpus",
        (json_int_t)record->job_cpus, "job_steps", (json_int_t)record->job_steps, "suspended",
        record->suspended, "cpus", (json_int_t)record->cpus, "gpus", (json_int_t)record->gpus,
        "step_nodes", (json_int_t)record->step_nodes, "wait_status", record->wait_status, "group",
        record->group, "quantities",
        amounts_to_json(&record->amounts, quantities_to_send(&record->amounts)), "devices",
        record->devices, "definitions", record->definitions, "format", FORMAT_VERSION);

    put_step_facts(rest, record);
    if (record->shared_time > 0)
        json_object_set_new(rest, "shared_time", json_real(record->shared_time));
    if (json_object_update(json, rest) < 0) {
        json_decref(json);
        json = NULL;
    }
    json_decref(rest);
    return json;
}

static int take_devices(struct record *record, json_t *devices, struct error *error)
{
    struct device_figures device;
    struct error why;

    if (!devices)
        return 0;
    if (!json_is_array(devices) || json_array_size(devices) > RECORD_MAX_DEVICES)
        return fail(error, "devices is not a list of at most %d", RECORD_MAX_DEVICES);
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (device_from_json(&device, json_array_get(devices, i), &why) < 0)
            return fail(error, "a device: %s", why.text);
    record->devices = devices;
    return 0;
}

static int state_parse(const char *name, enum record_state *state)
{
    for (enum record_state s = RECORD_RUNNING; s <= RECORD_DIED; s++) {
        if (strcmp(state_names[s], name) == 0) {
            *state = s;
            return 0;
        }
    }
    return -1;
}

int record_from_json(struct record *record, const json_t *json, struct error *error)
{
    const char *step, *state, *group = "";
    json_int_t revision = 0, end_ms, steady_ms = 0, job_cpus = 0, job_steps = 0, cpus = 0, gpus = 0,
               step_nodes = 0;
    json_t *amounts;
    json_error_t why;

    record_init(record);
    if (origin_from_json(&record->origin, json, error) < 0)
        return -1;
    if (json_unpack_ex(
            (json_t *)json, &why, 0,
            "{s:s, s?I, s:s, s:I, s:F, s?I, s?I, s?I, s?F, s?I, s?I, s?I, s?i, s?s, s:o}", "step",
            &step, "revision", &revision, "state", &state, "end_ms", &end_ms, "elapsed",
            &record->elapsed, "steady_ms", &steady_ms, "job_cpus", &job_cpus, "job_steps",
            &job_steps, "suspended", &record->suspended, "cpus", &cpus, "gpus", &gpus, "step_nodes",
            &step_nodes, "wait_status", &record->wait_status, "group", &group, "quantities",
            &amounts) < 0)
        return fail(error, "%s", why.text);
    if (step_parse(step, &record->step_id) < 0 || state_parse(state, &record->state) < 0 ||
        !copy_name(record->group, group))
        return fail(error, "step, state or group is not a valid name");
    if (!within(revision, UINT32_MAX) || !within(end_ms, MAX_TIME_MS) ||
        !within(cpus, UINT16_MAX) || !within(gpus, UINT16_MAX) || !within(step_nodes, INT32_MAX) ||
        record->elapsed < 0 || record->elapsed > (double)MAX_TIME_MS / 1000)
        return fail(error, "revision, end_ms, elapsed, cpus, gpus or step_nodes is out of range");
    record->revision = (uint32_t)revision;
    record->end_ms = end_ms;
    record->steady_ms = within(steady_ms, MAX_TIME_MS) ? steady_ms : 0;
    record->job_cpus = within(job_cpus, UINT16_MAX) ? (uint32_t)job_cpus : 0;
    record->job_steps = within(job_steps, INT32_MAX) ? (uint32_t)job_steps : 0;
    record->suspended = fmin(fmax(0, record->suspended), record->elapsed);
    record->shared_time = fmin(fmax(0, json_number_value(json_object_get(json, "shared_time"))),
                               (double)cpus * record->elapsed);
    record->cpus = (uint32_t)cpus;
    record->gpus = (uint32_t)gpus;
    record->step_nodes = (uint32_t)step_nodes;
    take_step_facts(record, json);
    record->definitions = json_object_get(json, "definitions");
    if (amounts_from_json(&record->amounts, amounts, error) < 0)
        return -1;
    if (!json_object_get(json, "format"))
        quantities_upgrade_format_1(record->amounts.of);
    if (!json_object_get(amounts, quantities[Q_GPU_TIME].name))
        quantities_imply_gpus(record->amounts.of, GPU_QUANTITIES);
    return take_devices(record, json_object_get(json, "devices"), error);
}
