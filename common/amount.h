/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A value together with how far it can be trusted. Every number that jobmeter keeps or shows is
 * an amount, and common/total.h adds them up. */
#ifndef JOBMETER_AMOUNT_H
#define JOBMETER_AMOUNT_H

#include <jansson.h>
#include <stdbool.h>

#include "common/intern.h"
#include "common/log.h"

/* From strongest to weakest. Formats hold a quality's name or quality_number(), never its rank. */
enum quality {
    QUALITY_MEASURED,
    QUALITY_SCALED,      /* the events took turns on the counters */
    QUALITY_APPORTIONED, /* a share of a counter that others used too */
    QUALITY_ESTIMATED,   /* worked out from a related counter, under a stated assumption */
    QUALITY_PARTIAL,
    QUALITY_UNAVAILABLE,
    NQUALITIES,
};

const char *quality_name(enum quality quality);

/* The permanent numbers, which are also those of libcounters' enum counters_quality. A number
 * that is not known gives QUALITY_UNAVAILABLE. */
unsigned quality_number(enum quality quality);
enum quality quality_with_number(unsigned number);

#define REASON_SIZE INTERN_SIZE
#define AMOUNT_MAX 1e30 /* beyond any machine, and no sum of such values overflows */

struct amount {
    double value;       /* means nothing when unavailable */
    double coverage;    /* the share of the time and nodes that value covers, 0 to 1 */
    const char *reason; /* interned; NULL unless partial or unavailable; free of counts and times */
    enum quality quality;
    /* The quality that this amount gives to its job's total. A socket that one job's steps
     * split among themselves is apportioned for each step, yet measured for the job. */
    enum quality job_quality;
    /* Unavailable because there is nothing to count, as for the GPUs of a node that has none.
     * Unlike an amount that was lost, it takes nothing from a total's coverage. */
    bool does_not_apply;
};

/* A value that covers everything; unavailable if it is negative or not a number. */
struct amount amount_of(double value, enum quality quality);

/* These and amount_weaken() copy the reason. */
struct amount amount_unavailable(const char *reason);
struct amount amount_not_applicable(const char *reason);

static inline bool amount_has_value(const struct amount *amount)
{
    return amount->quality != QUALITY_UNAVAILABLE;
}

static inline bool amount_is_whole(const struct amount *amount)
{
    return amount->quality < QUALITY_PARTIAL;
}

/* Lower both qualities to at most that one. The reason, which may be NULL, is kept if it is the
 * first for the weakest quality so far. */
void amount_weaken(struct amount *amount, enum quality quality, const char *reason);

/* Make the amount partial, and its coverage at most that. */
void amount_limit(struct amount *amount, double coverage, const char *reason);

/* A partial value does not show that it is an estimate too, so its reason has to. This has it say
 * so, and leaves other values alone. */
void amount_note_estimate(struct amount *amount);

/* By its quality or by that note. */
bool amount_is_estimate(const struct amount *amount, bool for_job);

/* A partial 0 that covers under half says nothing: make it unavailable, for the same reason. */
void amount_vet(struct amount *amount);

/* Give the amount the quality that it has as part of its job's total. */
void amount_for_job(struct amount *amount);

/* A part of a counter's amount. It is apportioned unless the step, or for the job's total its job,
 * had the whole counter to itself. */
struct amount amount_share(const struct amount *all, double value, bool step_has_all,
                           bool job_has_all);

/* A step's share rests on an assumption. Its job's total does too, unless the assumption only
 * divides that total among the job's steps. */
void amount_mark_estimated(struct amount *share, bool for_step, bool for_job);

/* {"value", "quality"}, with "reason", "coverage", "job_quality" and "applies" where they say
 * something. */
json_t *amount_to_json(const struct amount *amount);
int amount_from_json(struct amount *amount, const json_t *json, struct error *error);

#endif
