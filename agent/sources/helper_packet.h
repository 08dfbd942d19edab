/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a helper process sends to the agent. It travels as JSON, since a reading points to texts. */
#ifndef JOBMETER_HELPER_PACKET_H
#define JOBMETER_HELPER_PACKET_H

#include "agent/sources/source.h"

#define HELPER_PACKET_SIZE 16384

struct helper_packet {
    enum {
        PACKET_READING,
        PACKET_ROUND_OVER,
        PACKET_FAILURE
    } kind;
    double at;       /* when it was sent, by the steady clock */
    double cpu_time; /* that the helper had used by then */
    struct reading reading;
    struct amount lack; /* of a failure: why the source cannot be read */
};

/* Returns the size of the text, or 0 for want of memory or room. */
size_t helper_packet_write(const struct helper_packet *packet, char text[HELPER_PACKET_SIZE]);

/* Fails for anything that the agent could not book. The texts of a reading are interned. */
int helper_packet_parse(struct helper_packet *packet, const char *text, size_t size);

#endif
