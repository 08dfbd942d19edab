/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/amount.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NO_REASON "no reason was kept"

static const struct {
    const char *name;
    unsigned number;
} qualities[NQUALITIES] = {
    [QUALITY_MEASURED] = {"measured", 0},       [QUALITY_SCALED] = {"scaled", 1},
    [QUALITY_APPORTIONED] = {"apportioned", 2}, [QUALITY_ESTIMATED] = {"estimated", 5},
    [QUALITY_PARTIAL] = {"partial", 3},         [QUALITY_UNAVAILABLE] = {"unavailable", 4},
};

const char *quality_name(enum quality quality)
{
    return qualities[quality].name;
}

unsigned quality_number(enum quality quality)
{
    return qualities[quality].number;
}

enum quality quality_with_number(unsigned number)
{
    enum quality quality = QUALITY_MEASURED;

    while (quality < QUALITY_UNAVAILABLE && qualities[quality].number != number)
        quality++;
    return quality;
}

static enum quality quality_with_name(const char *name)
{
    enum quality quality = QUALITY_MEASURED;

    while (quality < QUALITY_UNAVAILABLE && strcmp(qualities[quality].name, name) != 0)
        quality++;
    return quality;
}

struct amount amount_of(double value, enum quality quality)
{
    struct amount amount = {.value = value, .coverage = 1};

    if (!isfinite(value) || value < 0)
        return amount_unavailable("the reading was negative or not a number");
    amount_weaken(&amount, quality, NULL);
    return amount;
}

struct amount amount_unavailable(const char *reason)
{
    struct amount amount = {0};

    amount_weaken(&amount, QUALITY_UNAVAILABLE, reason);
    return amount;
}

struct amount amount_not_applicable(const char *reason)
{
    struct amount amount = amount_unavailable(reason);

    amount.does_not_apply = true;
    return amount;
}

void amount_weaken(struct amount *amount, enum quality quality, const char *reason)
{
    if (quality > amount->job_quality)
        amount->job_quality = quality;
    if (quality <= amount->quality)
        return;
    amount->quality = quality;
    if (quality >= QUALITY_ESTIMATED && reason && reason[0])
        amount->reason = intern(reason);
    if (quality >= QUALITY_PARTIAL && !amount->reason)
        amount->reason = NO_REASON;
    if (quality == QUALITY_UNAVAILABLE)
        amount->value = amount->coverage = 0;
}

void amount_limit(struct amount *amount, double coverage, const char *reason)
{
    amount_weaken(amount, QUALITY_PARTIAL, reason);
    amount->coverage = fmin(amount->coverage, coverage);
}

#define ESTIMATE_NOTE "; the rest is estimated"

bool amount_is_estimate(const struct amount *amount, bool for_job)
{
    if (amount->quality == QUALITY_PARTIAL)
        return amount->reason && strstr(amount->reason, ESTIMATE_NOTE);
    return (for_job ? amount->job_quality : amount->quality) == QUALITY_ESTIMATED;
}

void amount_note_estimate(struct amount *amount)
{
    char reason[REASON_SIZE];

    if (amount->quality != QUALITY_PARTIAL || amount_is_estimate(amount, false))
        return;
    snprintf(reason, sizeof reason, "%.*s" ESTIMATE_NOTE,
             (int)(sizeof reason - sizeof ESTIMATE_NOTE), amount->reason);
    amount->reason = intern(reason);
}

void amount_vet(struct amount *amount)
{
    if (amount->quality == QUALITY_PARTIAL && amount->value == 0 && amount->coverage < 0.5)
        amount_weaken(amount, QUALITY_UNAVAILABLE, NULL);
}

void amount_for_job(struct amount *amount)
{
    if (amount->job_quality >= amount->quality) {
        amount_weaken(amount, amount->job_quality, NULL);
        return;
    }
    amount->quality = amount->job_quality;
    if (amount_is_whole(amount))
        amount->reason = NULL;
}

struct amount amount_share(const struct amount *all, double value, bool step_has_all,
                           bool job_has_all)
{
    struct amount share = *all;

    if (!amount_has_value(all))
        return share;
    share.value = value;
    if (!step_has_all && share.quality < QUALITY_APPORTIONED)
        share.quality = QUALITY_APPORTIONED;
    if (!job_has_all)
        share.job_quality = share.quality;
    return share;
}

void amount_mark_estimated(struct amount *share, bool for_step, bool for_job)
{
    if (for_job)
        amount_weaken(share, QUALITY_ESTIMATED, NULL);
    else if (for_step && share->quality < QUALITY_ESTIMATED)
        share->quality = QUALITY_ESTIMATED;
}

json_t *amount_to_json(const struct amount *amount)
{
    bool available = amount_has_value(amount);
    json_t *json;
    int rc = 0;

    if (available && !(isfinite(amount->value) && amount->value >= 0)) {
        struct amount withheld = amount_of(amount->value, amount->quality);
        return amount_to_json(&withheld);
    }
    /* Names and interned texts are ASCII, so they need no check. */
    json = json_object();
    rc |= json_object_set_new_nocheck(json, "value",
                                      available ? json_real(amount->value) : json_null());
    rc |= json_object_set_new_nocheck(json, "quality",
                                      json_string_nocheck(quality_name(amount->quality)));
    if (amount->reason)
        rc |= json_object_set_new_nocheck(json, "reason", json_string_nocheck(amount->reason));
    if (available && amount->coverage < 1)
        rc |= json_object_set_new_nocheck(json, "coverage", json_real(fmax(0, amount->coverage)));
    if (available && amount->job_quality != amount->quality)
        rc |= json_object_set_new_nocheck(json, "job_quality",
                                          json_string_nocheck(quality_name(amount->job_quality)));
    if (amount->does_not_apply)
        rc |= json_object_set_new_nocheck(json, "applies", json_false());
    if (rc == 0)
        return json;
    json_decref(json);
    return NULL;
}

static const char *member_text(const json_t *json, const char *key, const char *absent)
{
    const char *text = json_string_value(json_object_get(json, key));

    return text ? text : absent;
}

int amount_from_json(struct amount *amount, const json_t *json, struct error *error)
{
    const json_t *value = json_object_get(json, "value");
    const json_t *coverage = json_object_get(json, "coverage");
    const char *name = member_text(json, "quality", "");
    enum quality quality = quality_with_name(name);

    if (strcmp(name, quality_name(quality)) != 0)
        return fail(error, "its quality is missing or unknown");
    *amount = (struct amount){.value = json_number_value(value),
                              .coverage = coverage ? json_number_value(coverage) : 1};
    amount_weaken(amount, quality, member_text(json, "reason", NULL));
    if (quality == QUALITY_UNAVAILABLE) {
        amount->does_not_apply = json_is_false(json_object_get(json, "applies"));
        return 0;
    }
    amount->job_quality = quality_with_name(member_text(json, "job_quality", name));
    if (!json_is_number(value) || amount->value < 0 || amount->value > AMOUNT_MAX)
        return fail(error, "its value is not a number from 0 to %g", AMOUNT_MAX);
    if (amount->coverage < 0 || amount->coverage > 1)
        return fail(error, "its coverage is not from 0 to 1");
    if (amount->job_quality == QUALITY_UNAVAILABLE)
        return fail(error, "it has a value, but none for its job");
    return 0;
}
