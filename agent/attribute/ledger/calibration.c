/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/attribute/ledger/calibration.h"

#include <string.h>

/* Raise it when struct calibration changes. */
#define CALIBRATION_VERSION 1
#define NNUMBERS (sizeof(struct calibration) / sizeof(double))

json_t *calibration_to_json(const struct node *node)
{
    json_t *sockets = json_array();

    for (size_t s = 0; s < node->hardware->ndomains; s++) {
        json_t *array = json_array();
        double numbers[NNUMBERS];

        memcpy(numbers, &node->sockets[s].ledger.calibration, sizeof(numbers));
        for (size_t i = 0; i < NNUMBERS; i++)
            json_array_append_new(array, json_real(numbers[i]));
        json_array_append_new(sockets, array);
    }
    return json_pack("{si ss sI so}", "version", CALIBRATION_VERSION, "cpu",
                     node->hardware->identity, "cores", (json_int_t)node->hardware->ncores,
                     "sockets", sockets);
}

static bool parse_socket(const json_t *array, struct calibration *calibration)
{
    double numbers[NNUMBERS];

    if (json_array_size(array) != NNUMBERS)
        return false;
    for (size_t i = 0; i < NNUMBERS; i++) {
        numbers[i] = json_number_value(json_array_get(array, i));
        if (!json_is_number(json_array_get(array, i)) || numbers[i] < 0 || numbers[i] > 1e60)
            return false;
    }
    memcpy(calibration, numbers, sizeof(numbers));
    return true;
}

static double experience(const struct calibration *calibration)
{
    return calibration->seen[METER_PACKAGE] + calibration->seen[METER_MEM];
}

void calibration_adopt(struct node *node, const json_t *json)
{
    const json_t *sockets = json_object_get(json, "sockets");
    const char *cpu = json_string_value(json_object_get(json, "cpu"));

    if (json_integer_value(json_object_get(json, "version")) != CALIBRATION_VERSION || !cpu ||
        strcmp(cpu, node->hardware->identity) != 0 ||
        json_integer_value(json_object_get(json, "cores")) != (json_int_t)node->hardware->ncores ||
        json_array_size(sockets) != node->hardware->ndomains)
        return;
    for (size_t s = 0; s < node->hardware->ndomains; s++) {
        struct calibration *own = &node->sockets[s].ledger.calibration;
        struct calibration other;

        if (parse_socket(json_array_get(sockets, s), &other) &&
            experience(&other) > experience(own))
            *own = other;
    }
}
