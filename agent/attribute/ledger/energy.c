/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A socket's energy has a static part, which goes by cores held, and a dynamic part, which goes
 * by what each step did. */
#include <string.h>

#include "agent/attribute/ledger/split.h"

#define WINDOW_SECONDS 5.0
#define STEADY 0.1

/* Until a fit is trusted, one term stands for all. */
static const struct {
    enum term term;
    double joules;
} rules_of_thumb[NENERGY_METERS] = {{TERM_CYCLES, 1.5e-9}, {TERM_BYTES, 2e-10}};

/* How far off each part of a prediction may be, as a share of itself. The difference between the
 * meter and the prediction goes to the parts in proportion to these, squared. */
struct doubt {
    double of_static;
    double of_counted;
    double of_guessed;
};

static const struct doubt fitted_doubt = {0.04, 0.12, 0.4};
static const struct doubt thumb_doubt = {0.1, 2, 2};

/* The claim's dynamic terms, with the usual proportions for what it did not count. Returns
 * whether there was such a guess. */
static bool terms_of(const struct claim *claim, const struct fit *fit, double terms[NTERMS])
{
    bool guessed = isnan(claim->activity[ACTIVITY_CYCLES]);

    terms[TERM_STATIC] = 0;
    terms[TERM_CYCLES] = cycles_of(claim);
    terms[TERM_INSTRUCTIONS] = claim->activity[ACTIVITY_INSTRUCTIONS];
    terms[TERM_FLOPS] = claim->activity[ACTIVITY_FLOPS];
    terms[TERM_BYTES] = claim->shares[METER_MEM];
    if (isnan(terms[TERM_BYTES]))
        terms[TERM_BYTES] = claim->activity[ACTIVITY_READ_BYTES];
    for (enum term term = TERM_INSTRUCTIONS; term < NTERMS; term++) {
        if (isnan(terms[term])) {
            terms[term] = terms[TERM_CYCLES] * fit_per_cycle(fit, term);
            guessed |= terms[term] > 0;
        }
    }
    return guessed && terms[TERM_CYCLES] > 0;
}

static bool is_pinned(const struct ledger *ledger, enum meter meter)
{
    return meter == METER_PACKAGE && ledger->pinned_watts > 0;
}

/* The lowest power seen; half of it on a socket that has never been seen at rest. */
static double guess_static_watts(const struct ledger *ledger, enum meter meter)
{
    const struct calibration *calibration = &ledger->calibration;

    if (is_pinned(ledger, meter))
        return ledger->pinned_watts;
    return calibration->lowest[meter] * (calibration->quiet[meter] > 0 ? 1 : 0.5);
}

struct power_law {
    double joules[NTERMS];
    struct doubt doubt;
    const struct fit *fit;
};

static struct power_law power_law_of(const struct split *split, enum meter meter)
{
    const struct ledger *ledger = split->ledger;
    int index = (int)meter - FIRST_ENERGY_METER;
    struct power_law law = {.doubt = thumb_doubt, .fit = &ledger->calibration.fits[index]};

    if (fit_is_trusted(law.fit)) {
        memcpy(law.joules, law.fit->joules, sizeof(law.joules));
        law.doubt = fitted_doubt;
    } else {
        law.joules[TERM_STATIC] = guess_static_watts(ledger, meter);
        if (ledger->calibration.seen[meter] == 0)
            law.joules[TERM_STATIC] = split->interval->meters[meter] / split->interval->seconds / 2;
        law.joules[rules_of_thumb[index].term] = rules_of_thumb[index].joules;
    }
    if (is_pinned(ledger, meter)) {
        law.joules[TERM_STATIC] = ledger->pinned_watts;
        law.doubt.of_static = fitted_doubt.of_static / 4;
    }
    return law;
}

/* The claim's dynamic joules by the law, and how much of a correction they attract. */
static double predict(const struct power_law *law, const struct claim *claim, double *attraction)
{
    double terms[NTERMS];
    double doubt = terms_of(claim, law->fit, terms) ? law->doubt.of_guessed : law->doubt.of_counted;
    double joules = 0;

    for (int term = 0; term < NTERMS; term++)
        joules += law->joules[term] * terms[term];
    *attraction = doubt * doubt * joules;
    return joules;
}

double energy_weigh(struct split *split, enum meter meter)
{
    const struct interval *interval = split->interval;
    struct power_law law = power_law_of(split, meter);
    double fixed = law.joules[TERM_STATIC] * interval->seconds;
    double dynamic = 0;
    double attractions = 0;
    double attraction;
    double free_cores = interval->cores;

    for (size_t i = 0; i < split->nclaims; i++) {
        dynamic += predict(&law, &split->claims[i], &attraction);
        attractions += attraction;
    }
    double excess = interval->meters[meter] - fixed - dynamic;
    double variance = pow(law.doubt.of_static * fixed, 2) + attractions * dynamic;
    double correction = variance > 0 ? excess * dynamic / variance : 0;

    fixed = interval->meters[meter];
    for (size_t i = 0; i < split->nclaims; i++) {
        double joules = predict(&law, &split->claims[i], &attraction);

        split->claims[i].shares[meter] = fmax(0, joules + correction * attraction);
        fixed -= split->claims[i].shares[meter];
    }
    double per_core = fmax(0, fixed) / interval->cores;

    for (size_t i = 0; i < split->nclaims; i++) {
        split->claims[i].shares[meter] += per_core * split->claims[i].cores;
        free_cores -= split->claims[i].cores;
    }
    return free_cores > 1e-6 ? per_core * free_cores : 0;
}

static bool is_close(double a, double b)
{
    return fabs(a - b) <= STEADY * fmax(a, b);
}

/* A sensor's reading says nothing of an interval in which the load changed. */
static bool is_telling(const struct split *split, enum meter meter, struct window *window)
{
    const struct interval *interval = split->interval;
    double watts = interval->meters[meter] / interval->seconds;
    double hz = split->cycles / interval->seconds;
    bool steady = is_close(watts, window->last_watts) && is_close(hz, window->last_hz);

    window->last_watts = watts;
    window->last_hz = hz;
    return !split->quiet && !interval->partial[meter] && (steady || !interval->sampled[meter]);
}

void energy_learn(struct split *split, enum meter meter)
{
    struct ledger *ledger = split->ledger;
    int index = (int)meter - FIRST_ENERGY_METER;
    struct window *window = &ledger->windows[index];
    struct fit *fit = &ledger->calibration.fits[index];

    if (!is_telling(split, meter, window))
        return;
    for (size_t i = 0; i < split->nclaims; i++) {
        double terms[NTERMS];

        window->guessed |= terms_of(&split->claims[i], fit, terms);
        for (int term = 0; term < NTERMS; term++)
            window->terms[term] += terms[term];
    }
    window->terms[TERM_STATIC] += split->interval->seconds;
    window->joules += split->interval->meters[meter];
    if (window->terms[TERM_STATIC] < WINDOW_SECONDS)
        return;
    fit_add(fit, window->terms, window->joules, window->guessed ? 0.1 : 1);
    if (fit_is_trusted(fit))
        fit_solve(fit, guess_static_watts(ledger, meter), is_pinned(ledger, meter),
                  rules_of_thumb[index].term);
    *window = (struct window){.last_watts = window->last_watts, .last_hz = window->last_hz};
}
