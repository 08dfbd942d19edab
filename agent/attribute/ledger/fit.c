/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Non-negative least squares of a meter's power on the rates of the terms. The fit keeps only the
 * normal equations, in which an interval's weight fades over about a week.
 *
 * A socket that always runs the same load cannot tell the terms apart. Two weak priors then decide:
 * the static power stays near the caller's guess, and the dynamic energy goes to the main term.
 *
 * What must stay true: no cost is negative, and neither time nor memory grows with the history. */
#include "agent/attribute/ledger/fit.h"

#include <math.h>
#include <string.h>

#define TRUSTED_SECONDS 120.0
#define HISTORY_SECONDS (7 * 86400.0)
/* A prior's weight, as a share of the data's. It falls towards a floor as the data grow. */
#define STATIC_PRIOR_WEIGHT(fit) (3e-4 + 0.1 / (fit)->seconds)
#define OTHER_TERMS_PRIOR_WEIGHT(fit) (1e-3 + 3 / (fit)->seconds)

/* a x = b, with each unknown scaled so that the diagonal is near 1. */
struct system {
    double a[NTERMS][NTERMS];
    double b[NTERMS];
};

void fit_add(struct fit *fit, const double terms[NTERMS], double joules, double weight)
{
    double seconds = terms[TERM_STATIC];
    double kept = exp(-seconds / HISTORY_SECONDS);

    for (int i = 0; i < NTERMS; i++) {
        double rate = weight * terms[i] / seconds;

        for (int j = 0; j < NTERMS; j++)
            fit->gram[i][j] = kept * fit->gram[i][j] + rate * terms[j];
        fit->moments[i] = kept * fit->moments[i] + rate * joules;
    }
    fit->seconds += seconds;
}

/* Solve for the terms in the mask, the others being 0. False if that has no positive solution. */
static bool solve_subset(struct system system, unsigned mask, double x[NTERMS])
{
    for (int i = 0; i < NTERMS; i++) {
        if (!(mask >> i & 1))
            continue;
        if (system.a[i][i] < 1e-12)
            return false;
        for (int row = 0; row < NTERMS; row++) {
            double factor = row == i ? 0 : system.a[row][i] / system.a[i][i];

            for (int column = 0; column < NTERMS; column++)
                system.a[row][column] -= factor * system.a[i][column];
            system.b[row] -= factor * system.b[i];
        }
    }
    for (int i = 0; i < NTERMS; i++) {
        x[i] = mask >> i & 1 ? system.b[i] / system.a[i][i] : 0;
        if (!(x[i] >= 0))
            return false;
    }
    return true;
}

/* With five unknowns, trying every subset is exact, and quicker than iterating on terms that
 * move together as cycles and instructions do. */
static void solve_non_negative(const struct system *system, unsigned allowed, double best[NTERMS])
{
    double best_explained = 0;

    memset(best, 0, NTERMS * sizeof(*best));
    for (unsigned mask = 1; mask < 1U << NTERMS; mask++) {
        double x[NTERMS];
        double explained = 0;

        if ((mask & ~allowed) || !solve_subset(*system, mask, x))
            continue;
        for (int i = 0; i < NTERMS; i++)
            explained += x[i] * system->b[i];
        if (explained > best_explained) {
            best_explained = explained;
            memcpy(best, x, sizeof(x));
        }
    }
}

void fit_solve(struct fit *fit, double static_watts, bool pinned, enum term main_term)
{
    struct system system;
    double scale[NTERMS];
    double x[NTERMS];

    for (int i = 0; i < NTERMS; i++)
        scale[i] = fit->gram[i][i] > 0 ? 1 / sqrt(fit->gram[i][i]) : 0;
    for (int i = 0; i < NTERMS; i++) {
        double known = pinned ? static_watts * fit->gram[i][TERM_STATIC] : 0;

        for (int j = 0; j < NTERMS; j++)
            system.a[i][j] = fit->gram[i][j] * scale[i] * scale[j];
        system.b[i] = (fit->moments[i] - known) * scale[i];
        if (i != TERM_STATIC && i != (int)main_term)
            system.a[i][i] *= 1 + OTHER_TERMS_PRIOR_WEIGHT(fit);
    }
    system.a[TERM_STATIC][TERM_STATIC] += STATIC_PRIOR_WEIGHT(fit);
    system.b[TERM_STATIC] +=
        STATIC_PRIOR_WEIGHT(fit) * static_watts * sqrt(fit->gram[TERM_STATIC][TERM_STATIC]);

    solve_non_negative(&system, pinned ? ~(1U << TERM_STATIC) : ~0U, x);
    for (int i = 0; i < NTERMS; i++)
        fit->joules[i] = x[i] * scale[i];
    if (pinned)
        fit->joules[TERM_STATIC] = static_watts;
}

bool fit_is_trusted(const struct fit *fit)
{
    return fit->seconds >= TRUSTED_SECONDS;
}

double fit_per_cycle(const struct fit *fit, enum term term)
{
    double cycles = fit->gram[TERM_STATIC][TERM_CYCLES];

    return cycles > 0 ? fit->gram[TERM_STATIC][term] / cycles : 0;
}
