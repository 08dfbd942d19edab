/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An amount for each quantity: what a record, a step, a job or a device has. */
#ifndef JOBMETER_AMOUNTS_H
#define JOBMETER_AMOUNTS_H

#include "common/amount.h"
#include "common/quantity.h"

#define NAME_SIZE 64
#define MAX_EXTRAS 64

/* Format 1 is release 0.1.0's, whose records and rows name no format. */
#define FORMAT_VERSION 2

/* A quantity outside the table: one that the step's group counts, or one of a later release. */
struct extra {
    const char *name; /* interned */
    bool is_max;
    struct amount amount;
};

struct amounts {
    struct amount of[NQUANTITIES];
    size_t nextras;
    struct extra extras[MAX_EXTRAS];
};

/* Make every quantity unavailable, and drop the extras. */
void amounts_init(struct amounts *amounts, const char *reason);

/* Whether a text can name a node, a group or a quantity: printable ASCII without spaces, and
 * shorter than NAME_SIZE. */
bool is_valid_name(const char *text);

/* amount_limit() for the whole table, or with only_held for the quantities that are held. */
void quantities_limit(struct amount of[NQUANTITIES], bool only_held, double coverage,
                      const char *reason);

/* The same, and unless only_held for the extras too. */
void amounts_limit(struct amounts *amounts, bool only_held, double coverage, const char *reason);

/* amount_for_job() for all. */
void amounts_for_job(struct amounts *amounts);

/* {name: amount} for a set of the table's quantities, and for the extras. A maximum says
 * "max": true, for a reader that does not know its name. NULL when out of memory. */
json_t *amounts_to_json(const struct amounts *amounts, bit_set set);

/* Take the members into amounts that have had amounts_init(). Names outside the table become
 * extras. Of those, any that is malformed or finds no room is skipped. */
int amounts_from_json(struct amounts *amounts, const json_t *json, struct error *error);

/* Where energy_gpu does not apply, nor do those of GPU_QUANTITIES that a record leaves out. */
void quantities_imply_gpus(struct amount of[NQUANTITIES], bit_set left_out);

/* Format 1 could not say "does not apply". Tell it from the reasons that release 0.1.0 gave. */
void quantities_upgrade_format_1(struct amount of[NQUANTITIES]);

#endif
