/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fleet: the nodes that have reported and those that Slurm lists, each with its problems. A
 * node that Slurm no longer has is left out, and one that it has powered down has no problem. */
#ifndef JOBMETER_STORE_FLEET_H
#define JOBMETER_STORE_FLEET_H

#include "store/nodes.h"
#include "store/site.h"

struct fleet_member {
    char name[NAME_SIZE]; /* first, for comparing */
    const char *state;
    const char *slurm_state; /* empty if Slurm does not list it */
    char version[NAME_SIZE];
    char self_check[16];
    double age; /* NAN if it has never reported */
    uint32_t cores, cpus, gpus, cpus_held, njobs;
    double peak_flops_dp, peak_bandwidth; /* 0 if not known */
    int64_t waiting;
    double rates[NQUANTITIES];
    unsigned problems; /* a bit for each */
    char *details;     /* a line "name: what was seen" for each, or NULL */
};

struct fleet_members {
    struct fleet_member *items;
    size_t count;
    size_t nreported; /* these come first, by name */
    size_t nlisted;   /* by Slurm; 0 if it has not told */
    bool failed;
};

/* Needs fleet_members_release() even if it fails. Outside the server, the fleet is as it was when
 * the reports were last written. Unless only is NULL, just the node of that name is read. */
int store_read_fleet(struct store *store, const char *only, int64_t now_ms,
                     struct fleet_members *fleet, struct error *error);
void fleet_members_release(struct fleet_members *fleet);

#endif
