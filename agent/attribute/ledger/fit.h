/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A meter's power as a non-negative sum of terms, fitted to the node's own intervals. */
#ifndef JOBMETER_FIT_H
#define JOBMETER_FIT_H

#include <stdbool.h>

/* Seconds, cycles, instructions, FLOP and bytes of traffic. calibration.c has a name for each. */
enum term {
    TERM_STATIC,
    TERM_CYCLES,
    TERM_INSTRUCTIONS,
    TERM_FLOPS,
    TERM_BYTES,
    NTERMS,
};

/* Plain data, in which all zero is a fit that has seen nothing. */
struct fit {
    double seconds;
    double gram[NTERMS][NTERMS]; /* the normal equations, with old intervals fading */
    double moments[NTERMS];      /* their right-hand side */
    double joules[NTERMS];       /* for one unit of each term; so watts for the static one */
};

/* Add an interval, which counts in proportion to its length and to weight. */
void fit_add(struct fit *fit, const double terms[NTERMS], double joules, double weight);

/* Set joules[]. The static power is static_watts if pinned; otherwise static_watts is a guess,
 * which decides only where the intervals cannot. Where they cannot tell the dynamic terms apart,
 * main_term gets the energy. */
void fit_solve(struct fit *fit, double static_watts, bool pinned, enum term main_term);

/* Whether the fit has seen enough to do better than default costs. */
bool fit_is_trusted(const struct fit *fit);

/* How much of a term usually comes with a cycle; 0 if unknown. */
double fit_per_cycle(const struct fit *fit, enum term term);

#endif
