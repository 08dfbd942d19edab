/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes and reads a calibration. A fit is good only once the socket has run at several loads, so
 * it must survive an upgrade that adds a meter or a term. Both therefore go by name:
 *
 *   {"version": 2, "cpu": "GenuineIntel 0x6 0x6a 0x6", "cores": 32, "sockets": [{
 *       METER: {"lowest_rate": N, "seconds": N, "quiet_seconds": N, "event_bytes": N,
 *               "metered_bytes": N, "fit": FIT}, ...}, ...]}
 *   FIT = {"seconds": N, "joules": TERMS, "moments": TERMS, "gram": {TERM: TERMS, ...}}
 *   TERMS = {TERM: N, ...}
 *
 * Only energy meters have a fit. What must stay true:
 * - A name never changes its meaning, so a later version is read like this one.
 * - An unknown name is skipped. The normal equations without a term are those of the other terms.
 * - A meter that is missing keeps what the ledger has. A term that is missing is taken as 0, and
 *   gains weight as the old intervals fade.
 * - Version 1, which jobmeter 0.1.0 stored, is read whole. */
#include "agent/attribute/ledger/calibration.h"

#include <string.h>

#define CALIBRATION_VERSION 2
/* Far above any sum that a socket can reach, and far enough below overflow to multiply two. */
#define MAX_NUMBER 1e60

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

static const char *const meter_names[] = {
    [METER_MEM_READ] = "mem_read", [METER_MEM_WRITE] = "mem_write", [METER_MEM] = "mem",
    [METER_PACKAGE] = "package",   [METER_DRAM] = "dram",
};

static const char *const term_names[] = {
    [TERM_STATIC] = "static", [TERM_CYCLES] = "cycles", [TERM_INSTRUCTIONS] = "instructions",
    [TERM_FLOPS] = "flops",   [TERM_BYTES] = "bytes",
};

_Static_assert(LENGTH(meter_names) == NMETERS, "every meter needs a name");
_Static_assert(LENGTH(term_names) == NTERMS, "every term needs a name");

static json_t *terms_to_json(const double terms[NTERMS])
{
    json_t *json = json_object();

    for (enum term term = 0; term < NTERMS; term++)
        json_object_set_new(json, term_names[term], json_real(terms[term]));
    return json;
}

static json_t *fit_to_json(const struct fit *fit)
{
    json_t *gram = json_object();

    for (enum term term = 0; term < NTERMS; term++)
        json_object_set_new(gram, term_names[term], terms_to_json(fit->gram[term]));
    return json_pack("{sf so so so}", "seconds", fit->seconds, "joules", terms_to_json(fit->joules),
                     "moments", terms_to_json(fit->moments), "gram", gram);
}

static json_t *meter_to_json(const struct calibration *calibration, enum meter meter)
{
    json_t *json = json_pack("{sf sf sf sf sf}", "lowest_rate", calibration->lowest[meter],
                             "seconds", calibration->seen[meter], "quiet_seconds",
                             calibration->quiet[meter], "event_bytes", calibration->events[meter],
                             "metered_bytes", calibration->metered[meter]);

    if (meter >= FIRST_ENERGY_METER)
        json_object_set_new(json, "fit",
                            fit_to_json(&calibration->fits[meter - FIRST_ENERGY_METER]));
    return json;
}

json_t *calibration_to_json(struct ledger *const ledgers[], size_t count, const char *cpu,
                            size_t ncores)
{
    json_t *sockets = json_array();

    for (size_t i = 0; i < count; i++) {
        json_t *socket = json_object();

        for (enum meter meter = 0; meter < NMETERS; meter++)
            json_object_set_new(socket, meter_names[meter],
                                meter_to_json(&ledgers[i]->calibration, meter));
        json_array_append_new(sockets, socket);
    }
    return json_pack("{si ss sI so}", "version", CALIBRATION_VERSION, "cpu", cpu, "cores",
                     (json_int_t)ncores, "sockets", sockets);
}

static bool read_number(const json_t *object, const char *name, double *number)
{
    const json_t *json = json_object_get(object, name);

    *number = json_number_value(json);
    return json_is_number(json) && *number >= 0 && *number <= MAX_NUMBER;
}

/* A term that is missing is left as it is. */
static bool read_terms(const json_t *json, double terms[NTERMS])
{
    for (enum term term = 0; term < NTERMS; term++) {
        if (json_object_get(json, term_names[term]) &&
            !read_number(json, term_names[term], &terms[term]))
            return false;
    }
    return json_is_object(json);
}

static bool read_fit(const json_t *json, struct fit *fit)
{
    const json_t *gram = json_object_get(json, "gram");

    *fit = (struct fit){0};
    for (enum term term = 0; term < NTERMS; term++) {
        const json_t *row = json_object_get(gram, term_names[term]);

        if (row && !read_terms(row, fit->gram[term]))
            return false;
    }
    return json_is_object(gram) && read_number(json, "seconds", &fit->seconds) &&
           read_terms(json_object_get(json, "joules"), fit->joules) &&
           read_terms(json_object_get(json, "moments"), fit->moments);
}

static bool read_meter(const json_t *json, struct calibration *calibration, enum meter meter)
{
    return read_number(json, "lowest_rate", &calibration->lowest[meter]) &&
           read_number(json, "seconds", &calibration->seen[meter]) &&
           read_number(json, "quiet_seconds", &calibration->quiet[meter]) &&
           read_number(json, "event_bytes", &calibration->events[meter]) &&
           read_number(json, "metered_bytes", &calibration->metered[meter]) &&
           (meter < FIRST_ENERGY_METER ||
            read_fit(json_object_get(json, "fit"), &calibration->fits[meter - FIRST_ENERGY_METER]));
}

/* In version 1 a socket is an array of 97 numbers: five fields for five meters, and then the fits
 * of the last two meters. These lists give the order, and must not follow the enums. */
#define V1_NUMBERS 97
static const char *const v1_fields[] = {"lowest_rate", "seconds", "quiet_seconds", "event_bytes",
                                        "metered_bytes"};
static const char *const v1_meters[] = {"mem_read", "mem_write", "mem", "package", "dram"};
static const char *const v1_fits[] = {"package", "dram"};
static const char *const v1_terms[] = {"static", "cycles", "instructions", "flops", "bytes"};

static json_t *name_v1_terms(const json_t *numbers, size_t *next)
{
    json_t *terms = json_object();

    for (size_t i = 0; i < LENGTH(v1_terms); i++)
        json_object_set(terms, v1_terms[i], json_array_get(numbers, (*next)++));
    return terms;
}

static json_t *name_v1_fit(const json_t *numbers, size_t *next)
{
    json_t *fit = json_object();
    json_t *gram = json_object();

    json_object_set(fit, "seconds", json_array_get(numbers, (*next)++));
    for (size_t i = 0; i < LENGTH(v1_terms); i++)
        json_object_set_new(gram, v1_terms[i], name_v1_terms(numbers, next));
    json_object_set_new(fit, "gram", gram);
    json_object_set_new(fit, "moments", name_v1_terms(numbers, next));
    json_object_set_new(fit, "joules", name_v1_terms(numbers, next));
    return fit;
}

/* The socket as later versions have it, or NULL. The caller releases it. */
static json_t *name_v1_socket(const json_t *numbers)
{
    size_t next = LENGTH(v1_fields) * LENGTH(v1_meters);

    if (json_array_size(numbers) != V1_NUMBERS)
        return NULL;
    json_t *socket = json_object();

    for (size_t m = 0; m < LENGTH(v1_meters); m++) {
        json_t *meter = json_object();

        for (size_t f = 0; f < LENGTH(v1_fields); f++)
            json_object_set(meter, v1_fields[f],
                            json_array_get(numbers, f * LENGTH(v1_meters) + m));
        json_object_set_new(socket, v1_meters[m], meter);
    }
    for (size_t i = 0; i < LENGTH(v1_fits); i++)
        json_object_set_new(json_object_get(socket, v1_fits[i]), "fit",
                            name_v1_fit(numbers, &next));
    return socket;
}

static void adopt_socket(struct calibration *own, const json_t *socket)
{
    for (enum meter meter = 0; meter < NMETERS; meter++) {
        struct calibration merged = *own;

        if (read_meter(json_object_get(socket, meter_names[meter]), &merged, meter) &&
            merged.seen[meter] >= own->seen[meter])
            *own = merged;
    }
}

void calibration_adopt(struct ledger *const ledgers[], size_t count, const char *cpu, size_t ncores,
                       const json_t *json)
{
    const json_t *sockets = json_object_get(json, "sockets");
    const char *stored_cpu = json_string_value(json_object_get(json, "cpu"));
    bool is_v1 = json_integer_value(json_object_get(json, "version")) == 1;

    if (!stored_cpu || strcmp(stored_cpu, cpu) != 0 || json_array_size(sockets) != count ||
        json_integer_value(json_object_get(json, "cores")) != (json_int_t)ncores)
        return;
    for (size_t i = 0; i < count; i++) {
        json_t *stored = json_array_get(sockets, i);
        json_t *socket = is_v1 ? name_v1_socket(stored) : json_incref(stored);

        adopt_socket(&ledgers[i]->calibration, socket);
        json_decref(socket);
    }
}
