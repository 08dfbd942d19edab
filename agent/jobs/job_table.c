/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/jobs/job_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct job_table {
    struct job *jobs;
    struct step *steps;
    size_t nsteps;
    size_t nsockets;
    enum numbering numbering;
};

struct job_table *job_table_create(void)
{
    return calloc(1, sizeof(struct job_table));
}

enum numbering *job_table_numbering(struct job_table *table)
{
    return &table->numbering;
}

void job_table_destroy(struct job_table *table)
{
    while (table && table->steps)
        step_destroy(table, table->steps);
    while (table && table->jobs)
        job_destroy(table, table->jobs);
    free(table);
}

int job_table_fit_sockets(struct job_table *table, size_t nsockets)
{
    if (nsockets <= table->nsockets)
        return 0;
    for (struct step *step = table->steps; step; step = step->next) {
        struct step_socket *more = reallocarray(step->sockets, nsockets, sizeof(*more));

        if (!more)
            return -1;
        memset(more + table->nsockets, 0, (nsockets - table->nsockets) * sizeof(*more));
        step->sockets = more;
    }
    table->nsockets = nsockets;
    return 0;
}

struct job *first_job(const struct job_table *table)
{
    return table->jobs;
}

struct step *first_step(const struct job_table *table)
{
    return table->steps;
}

size_t count_steps(const struct job_table *table)
{
    return table->nsteps;
}

struct step *find_step(const struct job_table *table, uint32_t job_id, uint32_t step_id,
                       int64_t start_ms)
{
    struct step *step = table->steps;

    while (step && (step->origin.job_id != job_id || step->id != step_id ||
                    step->origin.start_ms != start_ms))
        step = step->next;
    return step;
}

struct step *find_step_of_stepd(const struct job_table *table, pid_t stepd)
{
    struct step *step = table->steps;

    while (step && (step->tasks.family.stepd != stepd || step->phase == PHASE_GONE))
        step = step->next;
    return step;
}

struct job *job_create(struct job_table *table)
{
    size_t nrates = count_bits(quantities_with_rates());
    struct job *job = calloc(1, sizeof(*job) + nrates * sizeof(*job->rates));

    if (!job)
        return NULL;
    for (size_t i = 0; i < nrates; i++)
        job->rates[i].last = amount_unavailable("there has been no sample yet");
    job->next = table->jobs;
    return table->jobs = job;
}

void job_destroy(struct job_table *table, struct job *job)
{
    struct job **link = &table->jobs;

    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    series_release(&job->series);
    free(job->closed);
    free(job);
}

struct step *step_create(struct job_table *table, struct job *job)
{
    struct step *step =
        calloc(1, sizeof(*step) + count_bits(drawn_quantities()) * sizeof(*step->drawn));

    if (!step)
        return NULL;
    step->job = job;
    step->wait_status = -1;
    step->next = table->steps;
    step->sibling = job->steps;
    table->steps = job->steps = step;
    table->nsteps++;
    step->sockets = calloc(table->nsockets, sizeof(*step->sockets));
    if (placement_init(&step->placement) == 0 && step->sockets)
        return step;
    step_destroy(table, step);
    return NULL;
}

void step_destroy(struct job_table *table, struct step *step)
{
    struct step **link = &table->steps;

    while (*link != step)
        link = &(*link)->next;
    *link = step->next;
    for (link = &step->job->steps; *link != step;)
        link = &(*link)->sibling;
    *link = step->sibling;
    table->nsteps--;
    placement_release(&step->placement);
    cgroup_release(&step->tasks.cgroup);
    free(step->sockets);
    free(step->name);
    free(step->vouched);
    free(step->extras);
    free(step->devices);
    free(step);
}

struct tally *job_closed(struct job *job)
{
    return job->closed ? job->closed : (job->closed = calloc(NQUANTITIES, sizeof *job->closed));
}

struct job_rate *job_rate(const struct job *job, int quantity)
{
    return (struct job_rate *)&job
        ->rates[count_bits(quantities_with_rates() & (BIT(quantity) - 1))];
}

bool job_is_running(const struct job *job)
{
    const struct step *step = job->steps;

    while (step && step->phase != PHASE_RUNNING)
        step = step->sibling;
    return step != NULL;
}

struct tally *step_extra(struct step *step, const char *name)
{
    struct extra_tally *more;

    for (size_t i = 0; i < step->nextras; i++)
        if (step->extras[i].name == name)
            return &step->extras[i].tally;
    if (!name || !(more = reallocarray(step->extras, step->nextras + 1, sizeof(*more))))
        return NULL;
    step->extras = more;
    more[step->nextras] = (struct extra_tally){.name = name};
    return &more[step->nextras++].tally;
}

static struct step_device *find_device(const struct step *step, const char *kind, const char *name)
{
    for (size_t i = 0; i < step->ndevices; i++)
        if (step->devices[i].kind == kind && step->devices[i].name == name)
            return &step->devices[i];
    return NULL;
}

bool step_has_device(const struct step *step, const char *kind, const char *name)
{
    return find_device(step, kind, name);
}

struct step_device *step_device(struct step *step, const char *kind, const char *name)
{
    struct step_device *more = find_device(step, kind, name);

    if (more)
        return more;
    if (!kind || !name || step->ndevices == RECORD_MAX_DEVICES ||
        !(more = reallocarray(step->devices, step->ndevices + 1, sizeof(*more))))
        return NULL;
    step->devices = more;
    more[step->ndevices] = (struct step_device){.kind = kind, .name = name, .model = ""};
    return &more[step->ndevices++];
}

/* A tally of the cores' counts weighs as much as core_time's, unless it began later. */
static void catch_up(const struct step *step, struct tally *tally, const struct amount *before)
{
    double missing = tally ? step->tallies[Q_CORE_TIME].weight - tally->weight : 0;

    if (missing > 1e-6)
        tally_add_interval(tally, before, missing, false);
}

static void set_plan(struct step *step, const struct plan *plan, struct amount before)
{
    step->plan = plan;
    for (int q = 0; q < NQUANTITIES; q++)
        if (plan->core_quantities & BIT(q))
            catch_up(step, &step->tallies[q], &before);
    for (size_t i = 0; i < plan->nextras; i++)
        catch_up(step, step_extra(step, plan->extras[i].name), &before);
}

void step_set_plan(struct step *step, const struct plan *plan)
{
    set_plan(step, plan, amount_unavailable("its group was changed while the step ran"));
}

void step_set_first_plan(struct step *step, const struct plan *plan)
{
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantities[q].scope == SCOPE_CPU && !step->tallies[q].has_value)
            step->tallies[q] = (struct tally){0};
    set_plan(step, plan, amount_of(0, QUALITY_MEASURED));
}

void step_add_gap(struct step *step, double from, double until, const char *reason)
{
    if (until <= from)
        return;
    if (until - from > step->gap)
        step->gap_reason = amount_unavailable(reason).reason;
    step->gap += until - from;
    if (fabs(from - step->gap_until) > 1e-3)
        step->gap_from = from;
    step->gap_until = until;
}
