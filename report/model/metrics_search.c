/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a name as a user typed it to its metric, or to the nearest name. */
#include <string.h>

#include "report/model/metrics_internal.h"

static int add_extras(const struct row *row, void *metrics, struct error *error)
{
    (void)error;
    metrics_add_extras(metrics, row);
    return 0;
}

static const char *first_that_starts(const struct metrics *metrics, const char *start)
{
    /* The quantities gpu_* stand before it in the table. */
    if (strncasecmp("gpus", start, strlen(start)) == 0)
        return "gpus";
    for (const struct metric *metric = metrics->first; metric; metric = metric->next)
        if (strncasecmp(metric->name, start, strlen(start)) == 0)
            return metric->name;
    for (const struct job_field *field = job_fields; field->name; field++)
        if (field->style != AS_SACCT_ONLY && strncasecmp(field->name, start, strlen(start)) == 0)
            return field->name;
    return NULL;
}

struct nearest metrics_nearest(const struct metrics *metrics, const char *name)
{
    static const char *const synonyms[][2] = {
        {"efficiency", "cpu_eff"}, {"gflops", "flop_rate"}, {"joules", "energy"},
        {"kwh", "energy_kwh"},     {"runtime", "Elapsed"},  {"walltime", "Elapsed"},
        {"watts", "power"},
    };
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (*name && strncasecmp(synonyms[i][0], name, strlen(name)) == 0)
            return (struct nearest){name, synonyms[i][1], .is_near = true};
    for (const struct metric *metric = metrics->first; metric; metric = metric->next)
        nearest_offer(&nearest, metric->name);
    for (const struct job_field *field = job_fields; field->name; field++)
        if (field->style != AS_SACCT_ONLY)
            nearest_offer(&nearest, field->name);
    return nearest;
}

const struct metric *metrics_find(struct metrics *metrics, const char *name,
                                  const struct query *jobs, struct error *error)
{
    const struct metric *metric = metrics_get(metrics, name);
    const char *whole;

    if (metric || metrics_load_groups(metrics, error) < 0 || (metric = metrics_get(metrics, name)))
        return metric;
    if (*name && (whole = first_that_starts(metrics, name))) {
        name = whole;
    } else if (jobs) {
        struct query extras = *jobs;
        extras.kind = QUERY_JOBS;
        extras.fields = BIT(F_EXTRAS);
        extras.quantities = 0;
        extras.steps = false;
        extras.any_order = true;
        if (metrics_ask_source(metrics, &extras, add_extras, error) < 0)
            return NULL;
    }
    if ((metric = metrics_get(metrics, name)))
        return metric;
    struct nearest nearest = metrics_nearest(metrics, name);
    fail(error, "no field is called '%.60s':%s 'jobmeter acct -e' lists them", name,
         HINT(&nearest, " did you mean ", "?"));
    return NULL;
}

int metrics_find_list(struct metrics *metrics, struct metric_list *list, const char *names,
                      const struct query *jobs, struct error *error)
{
    size_t count = 0;
    for (char name[WORD_SIZE]; next_word(&names, NAME_SEPARATORS, name); count++) {
        *strchrnul(name, '%') = '\0'; /* a width, as acct takes it */
        const struct metric *metric = metrics_find(metrics, name, jobs, error);
        if (!metric)
            return -1;
        if (!metric_list_add(list, metric) && !metric_list_has(list, metric))
            return fail(error, "at most %d fields can be shown", MAX_LISTED);
    }
    return count ? 0 : fail(error, "no field is named: 'jobmeter acct -e' lists them");
}
