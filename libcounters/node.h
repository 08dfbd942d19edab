/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The inside of a node. */
#ifndef COUNTERS_NODE_H
#define COUNTERS_NODE_H

#include "libcounters/files/catalog.h"

#define NBACKENDS 4

struct counters_node {
    struct arena arena;
    struct counters_hardware hardware;
    struct catalog catalog;
    struct layers arch;
    const char *const *pmus;      /* the kernel's, by name */
    const char *const *core_pmus; /* those among them that list their CPUs, on a hybrid CPU */
    const struct backend *backends[NBACKENDS + 1];
    const char *vendor; /* as in an arch file's match */
    const char *revision;
    const char *state_dir;
    bool msr_writes;
    bool offline;
    double vector_bits;
    size_t nquantities;
    const char **quantities;
    size_t ngroups;
    struct counters_group *groups;
};

/* The value of a name that any formula may use, such as "cores", else NaN. A NULL node gives a
 * value that is good for checking a file. */
double node_constant(const struct counters_node *node, const char *name);

#endif
