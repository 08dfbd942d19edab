/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/self_check/trial.h"

#include <math.h>

/* These trials are shorter than those of "jobmeter verify", and nobody looks at them. */
#define TOLERANCE_FACTOR 2

/* Two errors are the same if they differ by one tolerance, or by this share. */
#define SAME_ERROR_SHARE 0.2

/* The cores' events only set proportions, and miss what some prefetchers fetch. Below this part of
 * the traffic, the ledger would take the rest for the system's. */
#define LEAST_CORE_SHARE (1 / 6.0)
#define MOST_CORE_SHARE 2.5
#define CORE_TOLERANCE 0.005

static enum quantity quantity_of(enum subject subject)
{
    if (subject >= SUBJECT_CORE_READS)
        return subject == SUBJECT_CORE_READS ? Q_MEM_READ_BYTES : Q_MEM_WRITE_BYTES;
    return (enum quantity)quantity_find(subject_name(subject));
}

bool subject_is_tested(enum subject subject, bool memory_kernel)
{
    return known_work_tests(quantity_of(subject), memory_kernel);
}

static struct expectation expect(const struct trial *trial, const struct known_work *work,
                                 enum subject subject)
{
    struct expectation expected =
        known_work_expect(work, quantity_of(subject), trial->scaled & 1U << subject);

    if (subject >= SUBJECT_CORE_READS) {
        expected.least *= LEAST_CORE_SHARE;
        expected.most *= MOST_CORE_SHARE;
        expected.tolerance = CORE_TOLERANCE;
    }
    expected.tolerance *= TOLERANCE_FACTOR;
    return expected;
}

/* Of a kernel that does none of it, as a share of all that the kernel does. */
static double ratio_of(const struct known_work *work, enum subject subject, double count)
{
    struct known_work plain = *work;

    plain.cached_share = 0;
    struct expectation expected = known_work_expect(&plain, quantity_of(subject), false);

    return count / (expected.least > 0 ? expected.least : expected.whole);
}

static bool is_same(double first, double error)
{
    return first == error || (first * error > 0 && isfinite(first) &&
                              fabs(first - error) <= fmax(1, SAME_ERROR_SHARE * fabs(first)));
}

static void doubt(struct trial *trial, enum subject subject, const char *why)
{
    trial->open &= ~(1U << subject);
    trial->doubtful |= 1U << subject;
    trial->doubt = why;
}

static void judge(struct trial *trial, const struct known_work *work, enum subject subject,
                  double count)
{
    struct expectation expected = expect(trial, work, subject);
    double allowed = expected.tolerance * expected.whole;
    double error = (count - expectation_nearest(&expected, count)) / allowed;

    if (isnan(error)) {
        doubt(trial, subject, "a counter gave no whole value");
    } else if (fabs(error) <= 1) {
        trial->open &= ~(1U << subject);
    } else if (trial->rounds == 1) {
        trial->errors[subject] = error;
        trial->ratios[subject] = ratio_of(work, subject, count);
        trial->quiet_rates[subject] = allowed / work->seconds / 2;
    } else if (!is_same(trial->errors[subject], error)) {
        doubt(trial, subject, "the counts changed from round to round");
    } else if (trial->rounds == TRIAL_ROUNDS) {
        trial->open &= ~(1U << subject);
        trial->failed |= 1U << subject;
    }
}

void trial_add_round(struct trial *trial, const struct known_work *work,
                     const double counts[NSUBJECTS])
{
    trial->rounds++;
    for (enum subject s = 0; s < NSUBJECTS; s++)
        if (trial->open & 1U << s)
            judge(trial, work, s, counts[s]);
}

void trial_add_rest(struct trial *trial, double seconds, const double counts[NSUBJECTS])
{
    for (enum subject s = 0; s < NSUBJECTS; s++)
        if (trial->open & 1U << s && !(counts[s] <= trial->quiet_rates[s] * seconds))
            doubt(trial, s, "something else ran on the node, or used its memory");
}
