/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every name that a report can show: the quantities, the rows of metrics/metrics.txt, sacct's
 * fields, and what the groups that jobs have counted define. report/model/figures.h works out their
 * values.
 *
 * A table compiles a formula when its name is first asked for, and asks its source for the groups'
 * definitions when one first matters. So it serves one thread at a time, and a row_visitor may look
 * up only names that every job has. A metric lasts as long as its table. */
#ifndef JOBMETER_METRICS_H
#define JOBMETER_METRICS_H

#include "report/format.h"
#include "report/model/job_fields.h"
#include "report/model/source.h"
#include "report/nearest.h"

#define MAX_LISTED 256
#define NAME_SEPARATORS ", \t\r\n" /* in a list of fields or keys */

/* The quantities by which a job or a sum is said to be whole. */
#define MAIN_QUANTITIES (BIT(Q_CPU_TIME) | BIT(Q_FLOPS) | BIT(Q_MEM_BYTES) | BIT(Q_ENERGY))

/* The quantities that have a fixed place in the reports, and those that they add after these. */
bit_set standard_quantities(void);
bit_set further_quantities(void);

enum metric_kind {
    METRIC_QUANTITY,
    METRIC_EXTRA, /* a quantity outside the table, which a row has among its extras */
    METRIC_FORMULA,
    METRIC_FACT,
    METRIC_JOB_FIELD,
    /* NAME_quality, NAME_coverage and NAME_reason, of their one input. */
    METRIC_QUALITY,
    METRIC_COVERAGE,
    METRIC_REASON,
};

/* What it takes to work a metric out. */
struct needs {
    bit_set fields, quantities; /* of a row */
    bool nodes;                 /* the rows of the job's nodes */
    bool gpus, gpu_series;      /* with those, the rows of its GPUs, and its time series */
};

struct metric {
    const char *name, *unit, *help;
    enum form form;
    enum metric_kind kind;
    struct needs needs;

    size_t index; /* of its quantity, fact or job field */
    const char *formula_text;
    struct formula *formula;
    const struct metric **inputs;
    size_t ninputs;
    bool is_prepared;
    bool is_unlisted; /* metrics_next() does not give it */

    /* Groups' own definitions of this name, each a metric with the groups that it came with. */
    struct metric *definitions;
    const char *groups;
    struct metric *next; /* in the table, or among the definitions */
};

/* All zero is empty. */
struct metric_list {
    size_t count;
    const struct metric *items[MAX_LISTED];
};

/* The source may be NULL. co2_per_kwh is in grams, and 0 if the site gives none. */
struct metrics *metrics_create(struct source *source, double co2_per_kwh, struct error *error);

/* With the site's CO2 factor, PUE and rules. The configuration must outlast the table. */
struct metrics *metrics_create_for_site(struct source *source, const struct config *config,
                                        struct error *error);
void metrics_destroy(struct metrics *metrics);

struct source *metrics_source(const struct metrics *metrics);
double metrics_co2_per_kwh(const struct metrics *metrics);

/* The site's power usage effectiveness; 0 if it gives none. */
double metrics_pue(const struct metrics *metrics);

/* The file of the rules, which must outlast the table. NULL or empty gives the shipped ones. They
 * are read when first asked for, as by the metric "verdict", and are the table's own. */
void metrics_set_rules(struct metrics *metrics, const char *path);
const struct rules *metrics_rules(struct metrics *metrics, struct error *error);

/* The metric of exactly that name, in any letter case, among those that the table has so far. NULL
 * if there is none, or if the source fails. */
const struct metric *metrics_get(struct metrics *metrics, const char *name);

/* Add what groups define. Only the first call asks the source. */
int metrics_load_groups(struct metrics *metrics, struct error *error);

/* Until that is done, nothing has asked for a group's figures. */
bool metrics_have_groups(const struct metrics *metrics);

/* Add the names of a row's extras, which may have come without a definition. */
void metrics_add_extras(struct metrics *metrics, const struct row *row);

/* Find a name as a user typed it, or the first that starts so. As a last resort, look among the
 * extras of the jobs that the query selects, unless that is NULL. */
const struct metric *metrics_find(struct metrics *metrics, const char *name,
                                  const struct query *jobs, struct error *error);

/* The same for each name of a list with commas between. */
int metrics_find_list(struct metrics *metrics, struct metric_list *list, const char *names,
                      const struct query *jobs, struct error *error);

/* Whether a search has failed because of the source, and not because of the name. */
bool metrics_source_failed(const struct metrics *metrics);

/* The known name that is most like this one. */
struct nearest metrics_nearest(const struct metrics *metrics, const char *name);

/* Each metric in turn, starting after NULL. Job fields, and NAME_quality and its like, are
 * unlisted.
 */
const struct metric *metrics_next(struct metrics *metrics, const struct metric *previous);

bool metric_is_verdict(const struct metric *metric);

/* Whether it is not the same for every job: it comes from a group, or rests on what one counts. */
static inline bool metric_is_of_a_group(const struct metric *metric)
{
    return metric->needs.fields & BIT(F_EXTRAS) && !metric_is_verdict(metric);
}

/* What the name means where the groups of that list were counted. NULL if they disagree. */
const struct metric *metric_resolve(const struct metric *metric, const char *groups);

/* Whether two definitions mean the same. */
bool metrics_agree(const struct metric *a, const struct metric *b);

/* Whether one of those groups names it. */
bool metric_is_named_by(const struct metric *metric, const char *groups);

void needs_add(struct needs *needs, const struct needs *more);

bool metric_list_has(const struct metric_list *list, const struct metric *metric);

/* Append it unless it is there already. False if it was, or if the list is full. */
bool metric_list_add(struct metric_list *list, const struct metric *metric);

/* Parse the row's extras. Leaves the other quantities undefined. */
void row_extras(const struct row *row, struct amounts *amounts);

#endif
