/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/records/unmeasured.h"

#include "agent/attribute/attribute.h"

/* An extern step learns what its job has asked for from the next step, which mostly comes at once.
 */
#define EXTERN_WAIT_SECONDS 60

static bool may_yet_be_measured(const struct step *step)
{
    return step->id == STEP_EXTERN && !step->job->has_policy && step->phase != PHASE_GONE &&
           step->elapsed < EXTERN_WAIT_SECONDS;
}

/* What the idle line has too. */
static bool is_metered(enum quantity q)
{
    return (quantities[q].scope == SCOPE_SOCKET && q != Q_MEM_OTHERS_BYTES) ||
           quantities[q].scope == SCOPE_NONE || q == Q_ENERGY_GPU || q == Q_ENERGY_NODE;
}

void unmeasured_take(struct node *node, struct step *step)
{
    struct tally *line = node_tallies(node)->unmeasured;

    if (!step->policy.is_unmeasured || may_yet_be_measured(step))
        return;
    step->has_given_up_use = true;
    for (enum quantity q = 0; q < NQUANTITIES; q++) {
        struct tally *tally = &step->tallies[q];

        if (!is_metered(q) || tally_is_empty(tally))
            continue;
        struct amount part = tally_result(tally);

        amount_for_job(&part);
        tally_add(&line[q], &part, tally->weight, false);
        *tally = (struct tally){0};
    }
}
