/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/amounts.h"

#include <string.h>

void amounts_init(struct amounts *amounts, const char *reason)
{
    struct amount unavailable = amount_unavailable(reason);

    for (int q = 0; q < NQUANTITIES; q++)
        amounts->of[q] = unavailable;
    amounts->nextras = 0;
}

bool is_valid_name(const char *text)
{
    size_t length = 0;

    while (text[length] > ' ' && text[length] <= '~')
        length++;
    return text[length] == '\0' && length < NAME_SIZE;
}

void quantities_limit(struct amount of[NQUANTITIES], bool only_held, double coverage,
                      const char *reason)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (!only_held || quantities[q].is_held)
            amount_limit(&of[q], coverage, reason);
}

void amounts_limit(struct amounts *amounts, bool only_held, double coverage, const char *reason)
{
    quantities_limit(amounts->of, only_held, coverage, reason);
    for (size_t i = 0; !only_held && i < amounts->nextras; i++)
        amount_limit(&amounts->extras[i].amount, coverage, reason);
}

void amounts_for_job(struct amounts *amounts)
{
    for (int q = 0; q < NQUANTITIES; q++)
        amount_for_job(&amounts->of[q]);
    for (size_t i = 0; i < amounts->nextras; i++)
        amount_for_job(&amounts->extras[i].amount);
}

static int put_member(json_t *json, const char *name, const struct amount *amount, bool is_max)
{
    json_t *member = amount_to_json(amount);
    int rc = is_max ? json_object_set_new(member, "max", json_true()) : 0;

    return json_object_set_new(json, name, member) | rc;
}

json_t *amounts_to_json(const struct amounts *amounts, bit_set set)
{
    json_t *json = json_object();
    int rc = 0;

    for (; set; set &= set - 1) {
        unsigned q = first_bit(set);

        rc |= put_member(json, quantities[q].name, &amounts->of[q], quantities[q].is_max);
    }
    for (const struct extra *e = amounts->extras; e < amounts->extras + amounts->nextras; e++)
        rc |= put_member(json, e->name, &e->amount, e->is_max);
    if (rc == 0)
        return json;
    json_decref(json);
    return NULL;
}

static void take_extra(struct amounts *amounts, const char *name, const json_t *member)
{
    struct extra *extra = &amounts->extras[amounts->nextras];

    if (amounts->nextras < MAX_EXTRAS && is_valid_name(name) &&
        amount_from_json(&extra->amount, member, NULL) == 0 && (extra->name = intern(name))) {
        extra->is_max = json_is_true(json_object_get(member, "max"));
        amounts->nextras++;
    }
}

int amounts_from_json(struct amounts *amounts, const json_t *json, struct error *error)
{
    const char *name;
    json_t *member;

    if (!json_is_object(json))
        return fail(error, "quantities is not an object");
    json_object_foreach ((json_t *)json, name, member) {
        int q = quantity_find(name);
        struct error why;

        if (q < 0)
            take_extra(amounts, name, member);
        else if (amount_from_json(&amounts->of[q], member, &why) < 0)
            return fail(error, "quantity %s: %s", name, why.text);
    }
    return 0;
}

void quantities_imply_gpus(struct amount of[NQUANTITIES], bit_set left_out)
{
    for (bit_set left = of[Q_ENERGY_GPU].does_not_apply ? left_out & GPU_QUANTITIES : 0; left;
         left &= left - 1)
        of[first_bit(left)] = of[Q_ENERGY_GPU];
}

static bool has_reason(const struct amount *amount, const char *const *starts)
{
    for (; !amount_has_value(amount) && *starts; starts++)
        if (strncmp(amount->reason, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

void quantities_upgrade_format_1(struct amount of[NQUANTITIES])
{
    static const char *const no_meter[] = {
        "this CPU ", "AMD's CPUs ", "Grace meters ", "the kernel offers no ", "no arch file",
        "a hybrid ", NULL,
    };
    static const char *const no_gpu[] = {"the job has no GPU", NULL};

    of[Q_ENERGY_DRAM].does_not_apply |= has_reason(&of[Q_ENERGY_DRAM], no_meter);
    /* An idle record's energy was whole without a GPU's only on a node that had none. */
    of[Q_ENERGY_GPU].does_not_apply |=
        has_reason(&of[Q_ENERGY_GPU], no_gpu) ||
        (!amount_has_value(&of[Q_ENERGY_GPU]) && amount_is_whole(&of[Q_ENERGY]));
}
