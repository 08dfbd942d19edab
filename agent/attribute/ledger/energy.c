/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for a socket's energy. Its static part goes by cores held, busy or not, and its dynamic
 * part by what each claim did.
 *
 * A power model predicts both parts: the socket's fit (fit.h), or default costs until that is
 * trusted. The meter never quite agrees. Each part takes some of the difference in proportion to
 * its variance, so a part that is well known, such as a pinned static power, hardly moves.
 *
 * What must stay true:
 * - The model only divides the meter's joules. It never adds to them.
 * - A claim that did nothing gets its cores' static share and no more.
 * - The fit learns nothing from a quiet socket, which may sleep below its static power, nor from an
 *   interval that the meter did not cover. */
#include <float.h>
#include <string.h>

#include "agent/attribute/ledger/split.h"

/* Short intervals are added up to this length before the fit sees them. */
#define WINDOW_SECONDS 5.0
/* A load is steady if power and cycles are within this share of the last interval's. */
#define STEADY_SHARE 0.1
/* The weight in the fit of a window in which some terms were guessed. */
#define GUESSED_WEIGHT 0.1

/* Until its fit is trusted, a meter's dynamic energy goes by these joules for each unit of a term.
 * They are round figures for a server CPU: a core draws about 4 W, and a TFLOP/s 50 W on top. */
static const struct {
    enum term main_term;
    double joules[NTERMS];
} default_costs[NENERGY_METERS] = {
    {TERM_CYCLES, {[TERM_CYCLES] = 1.5e-9, [TERM_FLOPS] = 5e-11}},
    {TERM_BYTES, {[TERM_BYTES] = 2e-10}},
};

/* The standard deviation of each part of a prediction, as a share of that part. */
struct rel_stddev {
    double of_static;
    double of_counted; /* the dynamic energy of a claim whose terms were all counted */
    double of_guessed; /* that of any other claim */
};

static const struct rel_stddev fitted_stddev = {0.04, 0.12, 0.4};
static const struct rel_stddev default_stddev = {0.1, 2, 2};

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
        terms[TERM_BYTES] = read_bytes_of(claim);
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

static double default_joules(enum meter meter, const double terms[NTERMS])
{
    double joules = 0;

    for (int term = 0; term < NTERMS; term++)
        joules += default_costs[meter - FIRST_ENERGY_METER].joules[term] * terms[term];
    return joules;
}

/* The lowest power seen. On a socket that has never been seen at rest, that includes some work. The
 * guess is then what the default cost of the present work leaves of the present power, but at least
 * half of the lowest. */
static double guess_static_watts(const struct ledger *ledger, enum meter meter, double joules,
                                 const double terms[NTERMS])
{
    const struct calibration *calibration = &ledger->calibration;
    double seconds = fmax(terms[TERM_STATIC], DBL_EPSILON);
    double lowest = calibration->seen[meter] > 0 ? calibration->lowest[meter] : joules / seconds;

    if (is_pinned(ledger, meter))
        return ledger->pinned_watts;
    if (calibration->quiet[meter] > 0)
        return lowest;
    return fmin(lowest, fmax(lowest / 2, (joules - default_joules(meter, terms)) / seconds));
}

/* Add the interval's terms to a sum. Returns whether some were guessed. */
static bool add_terms(const struct split *split, const struct fit *fit, double sum[NTERMS])
{
    bool guessed = false;

    for (size_t i = 0; i < split->nclaims; i++) {
        double terms[NTERMS];

        guessed |= terms_of(&split->claims[i], fit, terms);
        for (int term = 0; term < NTERMS; term++)
            sum[term] += terms[term];
    }
    sum[TERM_STATIC] += metered_seconds(split->interval);
    return guessed;
}

struct power_model {
    double joules[NTERMS];
    struct rel_stddev rel_stddev;
    const struct fit *fit;
};

static struct power_model power_model_of(const struct split *split, enum meter meter)
{
    const struct ledger *ledger = split->ledger;
    int index = (int)meter - FIRST_ENERGY_METER;
    struct power_model model = {.rel_stddev = default_stddev,
                                .fit = &ledger->calibration.fits[index]};

    if (fit_is_trusted(model.fit)) {
        memcpy(model.joules, model.fit->joules, sizeof(model.joules));
        model.rel_stddev = fitted_stddev;
    } else {
        double terms[NTERMS] = {0};

        add_terms(split, model.fit, terms);
        memcpy(model.joules, default_costs[index].joules, sizeof(model.joules));
        model.joules[TERM_STATIC] =
            guess_static_watts(ledger, meter, split->interval->meters[meter], terms);
    }
    if (is_pinned(ledger, meter)) {
        model.joules[TERM_STATIC] = ledger->pinned_watts;
        model.rel_stddev.of_static = fitted_stddev.of_static / 4;
    }
    return model;
}

/* The claim's dynamic joules by the model, and its weight in the correction towards the meter. */
static double predict(const struct power_model *model, const struct claim *claim, double *weight)
{
    double terms[NTERMS];
    bool guessed = terms_of(claim, model->fit, terms);
    double rel_stddev = guessed ? model->rel_stddev.of_guessed : model->rel_stddev.of_counted;
    double joules = 0;

    for (int term = 0; term < NTERMS; term++)
        joules += model->joules[term] * terms[term];
    *weight = rel_stddev * rel_stddev * joules;
    return joules;
}

double energy_weigh(struct split *split, enum meter meter)
{
    const struct interval *interval = split->interval;
    struct power_model model = power_model_of(split, meter);
    double static_joules = model.joules[TERM_STATIC] * metered_seconds(interval);
    double dynamic = 0;
    double weights = 0;
    double weight;
    double free_cores = interval->cores;

    for (size_t i = 0; i < split->nclaims; i++) {
        dynamic += predict(&model, &split->claims[i], &weight);
        weights += weight;
    }
    double excess = interval->meters[meter] - static_joules - dynamic;
    double variance = pow(model.rel_stddev.of_static * static_joules, 2) +
                      pow(model.joules[TERM_STATIC] * interval->doubt_seconds, 2) +
                      weights * dynamic;
    double correction = variance > 0 ? excess * dynamic / variance : 0;

    /* The static part is what the corrected dynamic parts leave of the meter. */
    static_joules = interval->meters[meter];
    for (size_t i = 0; i < split->nclaims; i++) {
        double joules = predict(&model, &split->claims[i], &weight);

        split->claims[i].shares[meter] = fmax(0, joules + correction * weight);
        static_joules -= split->claims[i].shares[meter];
    }
    double per_core = fmax(0, static_joules) / interval->cores;

    for (size_t i = 0; i < split->nclaims; i++) {
        split->claims[i].shares[meter] += per_core * split->claims[i].cores;
        free_cores -= split->claims[i].cores;
    }
    return free_cores > 1e-6 ? per_core * free_cores : 0;
}

static bool is_close(double a, double b)
{
    return fabs(a - b) <= STEADY_SHARE * fmax(a, b);
}

/* A power sensor gives one reading for the whole interval, which holds only under a steady load.
 * Notes this interval's load in the window, for the next call. */
static bool can_learn_from(const struct split *split, enum meter meter, struct window *window)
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

    if (!can_learn_from(split, meter, window))
        return;
    window->guessed |= add_terms(split, fit, window->terms);
    window->joules += split->interval->meters[meter];
    if (window->terms[TERM_STATIC] < WINDOW_SECONDS)
        return;
    fit_add(fit, window->terms, window->joules, window->guessed ? GUESSED_WEIGHT : 1);
    if (fit_is_trusted(fit))
        fit_solve(fit, guess_static_watts(ledger, meter, window->joules, window->terms),
                  is_pinned(ledger, meter), default_costs[index].main_term);
    *window = (struct window){.last_watts = window->last_watts, .last_hz = window->last_hz};
}
