/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The portal's event loop: each connection until its head is whole. A connection carries one
 * request. Nobody is known before that, so the oldest makes room when there are too many. */
#ifndef JOBMETER_WEB_LISTENER_H
#define JOBMETER_WEB_LISTENER_H

#include "web/module.h"

/* On loopback it first prints its address. */
int listener_run(const struct portal *portal, struct error *error);

#endif
