/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Booking a socket's traffic and energy, which its steps share. */
#ifndef JOBMETER_METERS_H
#define JOBMETER_METERS_H

#include "agent/node.h"

/* Read a socket's meters and split them. All its held CPUs must have been read at this now. */
void meters_split_socket(struct node *node, size_t socket, double now);

/* calibration_to_json and calibration_adopt, for the node's sockets. */
json_t *meters_calibration(const struct node *node);
void meters_adopt_calibration(struct node *node, const json_t *json);

#endif
