/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fleet in HTML, for the portal. */
#ifndef JOBMETER_FLEET_HTML_H
#define JOBMETER_FLEET_HTML_H

#include "report/render/fleet_sheet.h"

/* Tiles of what the nodes are doing now, against their peaks. */
void fleet_put_tiles(FILE *out, const struct fleet *fleet);

/* A section for each problem, with its fix. The layout may link nodes, as under the heading "Node",
 * and the list of all that have a problem, by its name under the heading "Problem". */
void fleet_put_problems(FILE *out, const struct layout *layout, const struct fleet *fleet);

/* A cell for each node, shaded by a rate and linked. Where they are too many, a cell has several,
 * and is linked under the heading "Nodes", by a row of the first one's name and the last one's. */
void fleet_put_map(FILE *out, const struct layout *layout, const struct fleet *fleet,
                   enum fleet_rate rate);

#endif
