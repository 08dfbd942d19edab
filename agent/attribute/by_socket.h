/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for SCOPE_SOCKET: the ledger splits a socket's traffic and energy among its steps. */
#ifndef JOBMETER_BY_SOCKET_H
#define JOBMETER_BY_SOCKET_H

#include "agent/jobs/job_table.h"
#include "agent/node.h"

struct sockets *sockets_create(const struct counters_hardware *hardware);
void sockets_destroy(struct sockets *sockets);

/* Keep what the ledgers of the old sockets, which may be NULL, have learnt, if they are the same.
 */
void sockets_inherit(struct sockets *sockets, const struct sockets *old);

/* Open the meters. */
void sockets_start(struct node *node, double now);

/* Read a socket's meters and split them. All its owned CPUs must have been read at this now. */
void by_socket_split(struct node *node, size_t socket, double now);

/* Have the meters leave a CPU's counters to a profiler, or no longer. */
void sockets_vacate(struct node *node, size_t socket, int cpu, bool vacate);

/* A program outside any step has written MSRs there. */
void sockets_note_msr_write(struct node *node, size_t socket);

/* What the packages with any of those CPUs have metered since the last call for them. */
double sockets_take_joules(const struct node *node, hwloc_const_bitmap_t cpus);

/* Whether a meter has stood still since the last split, and may yet turn out to have stopped. */
bool sockets_are_in_doubt(const struct node *node);

/* Where energy comes from a power sensor, how often sockets_poll() is to be called; else 0. */
double sockets_poll_interval(const struct node *node);
void sockets_poll(struct node *node);

/* What the ledgers have learnt (ledger/calibration.h). The caller releases the JSON. */
json_t *sockets_calibration(const struct node *node);
void sockets_adopt_calibration(struct node *node, const json_t *json);
void sockets_forget_calibration(struct node *node);

#endif
