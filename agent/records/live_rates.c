/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/records/live_rates.h"

#include <math.h>
#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/records/step_amounts.h"

static void begin_sample(struct live_rates *live, const struct node *node)
{
    live->growth = (struct jobs_growth){.since = attribute_read_at(node)};
    memset(node_tallies(node)->recent, 0, sizeof node_tallies(node)->recent);
}

void live_rates_init(struct live_rates *live, const struct node *node)
{
    for (int q = 0; q < NQUANTITIES; q++)
        live->rates[q] = NAN;
    live->devices_were_late = false;
    begin_sample(live, node);
}

static void take_job_rates(struct job *job)
{
    for (int q = 0; q < NQUANTITIES; q++) {
        if (!quantity_has_rate(q))
            continue;
        struct job_rate *rate = job_rate(job, q);

        rate->last = tally_result(&rate->recent);
        if (!quantities[q].is_max && rate->recent.weight > 0)
            rate->last.value /= rate->recent.weight;
        rate->recent = (struct tally){0};
    }
}

static bool has_unmeasured_step(const struct node *node)
{
    const struct step *step = first_step(node->jobs);

    while (step && !step->policy.is_unmeasured)
        step = step->next;
    return step != NULL;
}

/* What the jobs' CPUs and processes did. A node without a job did none of it. */
static double sum_of_jobs(const struct live_rates *live, const struct node *node, int q)
{
    bool is_countable = quantities[q].scope == SCOPE_STEP ||
                        amount_has_value(&plans_default(node->plans)->lacks[q]);

    if (quantities[q].scope == SCOPE_STEP && (live->growth.lacks_scan || has_unmeasured_step(node)))
        return NAN;
    if (live->growth.of[q].has_value)
        return live->growth.of[q].value;
    return is_countable && !first_step(node->jobs) ? 0 : NAN;
}

/* A node's rate has no quality to say that a meter missed some of the sample, so it has none. */
static void take_node_rates(struct live_rates *live, const struct node *node, double seconds)
{
    struct amounts metered;

    amounts_of_node(node, node_tallies(node)->recent, live->growth.since, &metered);
    /* What the devices counted before this sample began may have arrived in it. */
    for (int q = 0; live->devices_were_late && q < NQUANTITIES; q++) {
        if (quantities[q].scope == SCOPE_DEVICE && amount_has_value(&metered.of[q])) {
            metered.of[q] = amount_unavailable("the last reading was late");
            derive_energy(metered.of);
        }
    }
    live->devices_were_late =
        !devices_are_read(node, attribute_read_at(node) - DEVICE_EXACT_SECONDS);
    for (int q = 0; q < NQUANTITIES; q++) {
        double growth = amount_is_whole(&metered.of[q]) ? metered.of[q].value : NAN;

        if (quantities[q].scope == SCOPE_CPU || quantities[q].scope == SCOPE_STEP)
            growth = sum_of_jobs(live, node, q);
        live->rates[q] = !node->counting ? NAN : quantities[q].is_max ? growth : growth / seconds;
    }
}

void live_rates_sample(struct live_rates *live, struct node *node)
{
    double seconds = attribute_read_at(node) - live->growth.since;

    if (seconds <= 0)
        return;
    for (struct job *job = first_job(node->jobs); job; job = job->next) {
        if (!job->steps)
            continue;
        timeline_extend(node, job, &live->growth);
        take_job_rates(job);
    }
    take_node_rates(live, node, seconds);
    begin_sample(live, node);
}
