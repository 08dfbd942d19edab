/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/total.h"

#include <math.h>
#include <string.h>

/* So that a part of no length still shows in the coverage. */
#define LEAST_WEIGHT 0.001

static void note_loss(struct tally *tally, const char *reason, double weight)
{
    if (!tally->has_loss || weight > tally->missed)
        tally->reason = reason;
    tally->missed += weight;
    tally->has_loss = true;
}

void tally_add_interval(struct tally *tally, const struct amount *part, double weight, bool is_max)
{
    if (part->does_not_apply) {
        tally->reason = tally->reason ? tally->reason : part->reason;
        return;
    }
    tally->weight += weight;
    if (!amount_has_value(part)) {
        note_loss(tally, part->reason, weight);
        return;
    }
    tally->value = is_max ? fmax(tally->value, part->value) : tally->value + part->value;
    tally->has_value = true;
    if (part->quality == QUALITY_PARTIAL)
        note_loss(tally, part->reason, weight * (1 - part->coverage));
    if (part->quality > tally->quality)
        tally->quality = (uint8_t)part->quality;
    if (part->job_quality > tally->job_quality)
        tally->job_quality = (uint8_t)part->job_quality;
}

void tally_add(struct tally *tally, const struct amount *part, double weight, bool is_max)
{
    tally_add_interval(tally, part, weight, is_max);
    if (!amount_has_value(part) && !part->does_not_apply)
        tally->quality = tally->job_quality = QUALITY_PARTIAL;
}

void tally_merge(struct tally *tally, const struct tally *more, bool is_max)
{
    if (more->has_loss)
        note_loss(tally, more->reason, more->missed);
    else if (!tally->reason)
        tally->reason = more->reason;
    tally->value = is_max ? fmax(tally->value, more->value) : tally->value + more->value;
    tally->weight += more->weight;
    tally->has_value |= more->has_value;
    if (more->quality > tally->quality)
        tally->quality = more->quality;
    if (more->job_quality > tally->job_quality)
        tally->job_quality = more->job_quality;
}

struct amount tally_result(const struct tally *tally)
{
    struct amount result = {.reason = tally->reason,
                            .quality = QUALITY_UNAVAILABLE,
                            .job_quality = QUALITY_UNAVAILABLE,
                            .does_not_apply = !tally->has_loss};

    if (!tally->has_value)
        return tally->reason ? result : amount_unavailable("nothing was counted");
    if (tally->quality < QUALITY_PARTIAL && tally->missed <= NEGLIGIBLE * tally->weight) {
        result = amount_of(tally->value, tally->quality);
        result.job_quality = amount_has_value(&result) ? tally->job_quality : result.quality;
        return result;
    }
    result.value = tally->value;
    result.coverage = tally->weight > 0 ? fmax(0, 1 - tally->missed / tally->weight) : 1;
    result.quality = result.job_quality = QUALITY_PARTIAL;
    result.does_not_apply = false;
    amount_vet(&result);
    return result;
}

/* What a domain would have drawn in all the time, or 0 if that is not known. */
static double size_of_domain(const struct amount *domain)
{
    return amount_has_value(domain) && domain->coverage > 0 ? domain->value / domain->coverage : 0;
}

/* Domains weigh by their size, so that energy over its coverage is the sum of theirs. One whose
 * size is not known weighs as much as the others do on average. */
void derive_energy(struct amount of[NQUANTITIES])
{
    struct tally tally = {0};
    double known = 0, sum = 0;

    for (bit_set left = energy_domains(); left; left &= left - 1) {
        sum += size_of_domain(&of[first_bit(left)]);
        known += size_of_domain(&of[first_bit(left)]) > 0;
    }
    for (bit_set left = energy_domains(); left; left &= left - 1) {
        const struct amount *domain = &of[first_bit(left)];
        double size = size_of_domain(domain);

        tally_add(&tally, domain, size > 0 ? known * size / sum : 1, false);
    }
    of[Q_ENERGY] = tally_result(&tally);
    for (bit_set left = energy_domains(); left; left &= left - 1) {
        if (amount_is_estimate(&of[first_bit(left)], false))
            amount_note_estimate(&of[Q_ENERGY]);
    }
}

bit_set total_inputs(bit_set wanted)
{
    return wanted & BIT(Q_ENERGY) ? wanted | energy_domains() : wanted;
}

void total_init(struct total *total, bit_set wanted)
{
    total->set = total_inputs(wanted);
    total->is_of_one_job = false;
    total->weight = 0;
    total->estimates = total->job_estimates = 0;
    total->gaps = (struct tally){0};
    memset(total->of, 0, sizeof total->of);
    total->nextras = 0;
}

void total_add_quantities(struct total *total, const struct amount of[NQUANTITIES], double weight)
{
    weight = fmax(weight, LEAST_WEIGHT);
    total->weight += weight;
    for (bit_set left = total->set; left; left &= left - 1) {
        unsigned q = first_bit(left);

        tally_add(&total->of[q], &of[q], weight, quantities[q].is_max);
    }
}

static struct extra_tally *tally_of_extra(struct total *total, const struct extra *extra)
{
    for (size_t i = 0; i < total->nextras; i++)
        if (total->extras[i].name == extra->name)
            return &total->extras[i];
    if (total->nextras == MAX_EXTRAS)
        return NULL;
    total->extras[total->nextras] =
        (struct extra_tally){.name = extra->name, .is_max = extra->is_max};
    return &total->extras[total->nextras++];
}

void total_add(struct total *total, const struct amounts *part, double weight)
{
    total_add_quantities(total, part->of, weight);
    for (bit_set left = total->is_of_one_job ? total->set : 0; left; left &= left - 1) {
        unsigned q = first_bit(left);

        total->estimates |= amount_is_estimate(&part->of[q], false) ? BIT(q) : 0;
        total->job_estimates |= amount_is_estimate(&part->of[q], true) ? BIT(q) : 0;
    }
    weight = fmax(weight, LEAST_WEIGHT);
    for (const struct extra *e = part->extras; e < part->extras + part->nextras; e++) {
        struct extra_tally *extra = tally_of_extra(total, e);

        if (!extra)
            continue;
        tally_add(&extra->tally, &e->amount, weight, e->is_max);
        extra->weight += weight;
    }
}

void total_add_gap(struct total *total, const char *reason, double weight)
{
    struct amount gap = amount_unavailable(reason);

    tally_add(&total->gaps, &gap, fmax(weight, LEAST_WEIGHT), false);
}

static void miss_rest(struct tally *tally, double weight, const char *reason)
{
    if (weight > LEAST_WEIGHT / 2) {
        struct amount gap = amount_unavailable(reason);

        tally_add(tally, &gap, weight, false);
    }
}

static struct amount result_with_gaps(const struct total *total, struct tally tally)
{
    bool applies = tally.has_value || tally.has_loss || tally_is_empty(&tally);

    if (applies)
        miss_rest(&tally, total->gaps.weight, total->gaps.reason);
    return tally_result(&tally);
}

void total_result(const struct total *total, struct amounts *result)
{
    for (bit_set left = total->set; left; left &= left - 1) {
        unsigned q = first_bit(left);
        struct tally tally = total->of[q];

        if (total->is_of_one_job && quantities[q].is_on_every_node && tally.has_value)
            miss_rest(&tally, total->weight - tally.weight,
                      "some of the job's nodes do not meter it");
        result->of[q] = result_with_gaps(total, tally);
    }
    if (total->set & BIT(Q_ENERGY))
        derive_energy(result->of);
    result->nextras = total->nextras;
    for (size_t i = 0; i < total->nextras; i++) {
        struct extra_tally extra = total->extras[i];

        miss_rest(&extra.tally, total->weight - extra.weight, "not counted by every step and node");
        result->extras[i] =
            (struct extra){extra.name, extra.is_max, result_with_gaps(total, extra.tally)};
    }
}

void total_note_estimates(const struct total *total, bool for_job, struct amounts *result)
{
    bit_set estimates = for_job ? total->job_estimates : total->estimates;

    if (estimates & energy_domains())
        estimates |= BIT(Q_ENERGY);
    for (bit_set left = estimates; left; left &= left - 1)
        amount_note_estimate(&result->of[first_bit(left)]);
}
