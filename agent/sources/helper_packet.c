/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/sources/helper_packet.h"

#include <math.h>
#include <stdio.h>

#include "common/record.h"

static json_t *reading_to_json(const struct reading *reading)
{
    const struct device *device = &reading->device;
    const struct gpu_meter *meter = &device->meter;
    char name[NAME_SIZE];

    /* A mount's name need not be UTF-8, and a long one may have been cut within a character. */
    snprintf(name, sizeof name, "%s", device->name);
    struct device_figures figures = {device->kind, make_ascii(name), device->model,
                                     reading->amounts, device->peaks};
    json_t *json = device_to_json(&figures, reading->set);

    json_object_set_new(json, "gpu",
                        json_pack("[iifbbi]", device->gpu, meter->card, meter->share, meter->is_new,
                                  meter->includes_cpu, meter->numa_node));
    /* JSON has no NAN, so these are then left out. */
    json_object_set_new(json, "joules", json_real(meter->joules));
    json_object_set_new(json, "watts", json_real(meter->watts));
    return json;
}

size_t helper_packet_write(const struct helper_packet *packet, char text[HELPER_PACKET_SIZE])
{
    json_t *json = packet->kind == PACKET_READING ? reading_to_json(&packet->reading)
                   : packet->kind == PACKET_FAILURE
                       ? json_pack("{so}", "lack", amount_to_json(&packet->lack))
                       : json_object();

    json_object_set_new(json, "at", json_real(packet->at));
    json_object_set_new(json, "cpu_time", json_real(packet->cpu_time));
    size_t size = json_dumpb(json, text, HELPER_PACKET_SIZE, JSON_COMPACT);

    json_decref(json);
    return size <= HELPER_PACKET_SIZE ? size : 0;
}

/* NAN unless it is there, and could be an amount. */
static double number_in(const json_t *json, const char *key)
{
    const json_t *member = json_object_get(json, key);
    double number = json_number_value(member);

    return json_is_number(member) && number >= 0 && number <= AMOUNT_MAX ? number : NAN;
}

static int take_reading(struct reading *reading, json_t *json)
{
    struct device_figures figures;
    struct device *device = &reading->device;
    struct gpu_meter *meter = &device->meter;
    int is_new, includes_cpu;

    if (device_from_json(&figures, json, NULL) < 0 || !(device->kind = intern(figures.kind)) ||
        !(device->name = intern(figures.name)) || !(device->model = intern(figures.model)) ||
        json_unpack(json, "{s[iiFbbi]}", "gpu", &device->gpu, &meter->card, &meter->share, &is_new,
                    &includes_cpu, &meter->numa_node) < 0 ||
        device->gpu >= MAX_GPUS || meter->share < 0 || meter->share > 1)
        return -1;
    device->peaks = figures.peaks;
    meter->joules = number_in(json, "joules");
    meter->watts = number_in(json, "watts");
    meter->is_new = is_new;
    meter->includes_cpu = includes_cpu;
    for (int q = 0; q < NQUANTITIES; q++)
        if (json_object_get(json_object_get(json, "quantities"), quantities[q].name))
            reading_put(reading, (enum quantity)q, figures.amounts.of[q]);
    return 0;
}

static int take_packet(struct helper_packet *packet, json_t *json)
{
    const json_t *lack = json_object_get(json, "lack");

    *packet = (struct helper_packet){PACKET_ROUND_OVER, .at = number_in(json, "at"),
                                     .cpu_time = number_in(json, "cpu_time")};
    if (isnan(packet->at) || isnan(packet->cpu_time))
        return -1;
    if (lack) {
        packet->kind = PACKET_FAILURE;
        return amount_from_json(&packet->lack, lack, NULL) < 0 || amount_has_value(&packet->lack)
                   ? -1
                   : 0;
    }
    if (!json_object_get(json, "quantities"))
        return 0;
    packet->kind = PACKET_READING;
    return take_reading(&packet->reading, json);
}

int helper_packet_parse(struct helper_packet *packet, const char *text, size_t size)
{
    json_t *json = json_loadb(text, size, 0, NULL);
    int rc = take_packet(packet, json);

    json_decref(json);
    return rc;
}
