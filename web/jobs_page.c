/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page "Jobs": a form of filters, and the jobs that pass them. */
#include <string.h>
#include <strings.h>

#include "report/model/filters.h"
#include "report/render/escape.h"
#include "report/timespec.h"
#include "web/controls.h"
#include "web/job_list.h"
#include "web/routes.h"

#define ROWS 50
#define OWN_ARGUMENTS "q user account partition state start end name node qos nnodes ncpus"
#define STATE_NAME(brief, name) name,

static const struct list_argument {
    const char *name;
    enum filter filter;
} list_arguments[] = {
    {"account", FILTER_ACCOUNT}, {"partition", FILTER_PARTITION}, {"state", FILTER_STATE},
    {"name", FILTER_NAME},       {"node", FILTER_NODE},           {"qos", FILTER_QOS},
};

/* Those that the form hides until they are asked for or used. */
static const struct further_field {
    const char *name, *label, *example;
} further_fields[] = {
    {"where", "Figures", "cpu_eff < 50% and elapsed > 1h"},
    {"fields", "Columns", "JobID,JobName,ipc,mem_eff"},
    {"account", "Account", NULL},
    {"partition", "Partition", NULL},
    {"qos", "QOS", NULL},
    {"name", "Exact name", NULL},
    {"node", "Ran on", "n[01-04]"},
    {"nnodes", "Nodes", "2-8"},
    {"ncpus", "CPUs", "64-"},
    {"sort", "Order", "-energy"},
    {"rows", "Jobs a page", "50"},
};

#define NFURTHER (sizeof(further_fields) / sizeof(*further_fields))

/* What reads as job ids is taken for them, and anything else for a part of a name. */
static int read_search(struct query *query, const char *text, struct error *error)
{
    struct query ids = {0};
    bool are_ids = filter_add_list(&ids, FILTER_ID, text, NULL) == 0;

    query_clear(&ids);
    return are_ids ? filter_add_list(query, FILTER_ID, text, error)
                   : query_add(query, FILTER_NAME_PART, text, error);
}

static int read_argument(struct query *query, const char *name, const char *value, int64_t now,
                         struct error *error)
{
    if (strcasecmp(name, "q") == 0)
        return read_search(query, value, error);
    if (strcasecmp(name, "user") == 0)
        return filter_add_recorded_users(query, value, error);
    if (strcasecmp(name, "start") == 0)
        return time_parse(value, now, &query->start, error);
    if (strcasecmp(name, "end") == 0)
        return time_parse(value, now, &query->end, error);
    if (strcasecmp(name, "nnodes") == 0)
        return filter_read_range(&query->limits[LIMIT_NNODES], value, error);
    if (strcasecmp(name, "ncpus") == 0)
        return filter_read_range(&query->limits[LIMIT_CPUS], value, error);
    for (size_t i = 0; i < sizeof(list_arguments) / sizeof(*list_arguments); i++)
        if (strcasecmp(name, list_arguments[i].name) == 0)
            return filter_add_list(query, list_arguments[i].filter, value, error);
    return 0;
}

static bool is_only_state(const struct query *query, const char *state)
{
    const struct values *states = &query->filters[FILTER_STATE];

    return states->count == 1 && strcmp(states->items[0], state) == 0;
}

static int read_selection(struct page *page, struct query *query, struct error *error)
{
    struct error cause;

    if (page_check_arguments(page, OWN_ARGUMENTS " " JOB_LIST_ARGUMENTS, error) < 0)
        return -1;
    for (size_t i = 0; i < page->target.narguments; i++) {
        const struct argument *argument = &page->target.arguments[i];

        if (read_argument(query, argument->name, argument->value, page->now, &cause) < 0) {
            fail(error, "%s: %s", argument->name, cause.text);
            return page_refuse(page, HTTP_BADREQUEST);
        }
    }
    /* As in sacct, a state is one that the job was in at some time, and every job has run. */
    if (!query->start && !query->end &&
        (is_only_state(query, "RUNNING") || is_only_state(query, "PENDING")))
        query->start = page->now;
    if (!query->start && query->filters[FILTER_ID].count == 0)
        query->start = (query->end ? query->end : page->now) - RECENT_DAYS * 86400;
    if (!query->end || query->start < query->end)
        return 0;
    fail(error, "the period ends before it starts");
    return page_refuse(page, HTTP_BADREQUEST);
}

/* A value that came by the URL, such as a list, stays a choice. */
static void put_choice(struct page *page, const char *name, const char *label,
                       const char *const *choices, size_t count)
{
    const char *value = page_argument(page, name);

    fprintf(page->out, "<label>%s <select name=\"%s\"><option value=\"\">any</option>", label,
            name);
    for (size_t i = 0; i < count; i++) {
        bool is_chosen = value && strcasecmp(value, choices[i]) == 0;

        put_element(page->out, is_chosen ? "<option selected>" : "<option>", choices[i],
                    "</option>");
        value = is_chosen ? NULL : value;
    }
    if (value)
        put_element(page->out, "<option selected>", value, "</option>");
    fputs("</select></label>\n", page->out);
}

/* Several rules may give one verdict. */
static size_t list_verdicts(const struct rules *rules, const char *names[RULES_MAX])
{
    size_t count = 0;

    for (size_t i = 0, k; rules && i < rules->count; i++) {
        for (k = 0; k < count && strcmp(names[k], rules->items[i].name) != 0; k++)
            continue;
        names[k] = rules->items[i].name;
        count += k == count;
    }
    return count;
}

static void put_form(struct page *page, bool shows_user)
{
    static const char *const states[] = {JOB_STATES(STATE_NAME)};
    const char *verdicts[RULES_MAX];
    bool uses_further = false;

    fputs("<section class=\"filters\" role=\"search\">\n", page->out);
    form_begin(page, "", "");
    form_put_field(page, "q", "Search", "a part of a name, or job ids");
    if (shows_user || page_argument(page, "user"))
        form_put_field(page, "user", "User", NULL);
    put_choice(page, "state", "State", states, sizeof(states) / sizeof(*states));
    put_choice(page, "verdict", "Verdict", verdicts,
               list_verdicts(metrics_rules(page->metrics, NULL), verdicts));
    form_put_field(page, "start", "From", "now-30days");
    form_put_field(page, "end", "Until", "now");
    for (size_t i = 0; i < NFURTHER; i++)
        uses_further |= page_argument(page, further_fields[i].name) &&
                        strcmp(further_fields[i].name, "sort") != 0;
    fprintf(page->out,
            "<button>Show</button>\n<details%s><summary>More filters and columns</summary><div>\n",
            uses_further ? " open" : "");
    for (const struct further_field *field = further_fields; field < further_fields + NFURTHER;
         field++)
        form_put_field(page, field->name, field->label, field->example);
    fputs("</div><p class=\"note\">Figures, columns and the order take any field that "
          "<code>jobmeter acct -e</code> lists.</p></details></form></section>\n",
          page->out);
}

static void put_top(struct page *page, const struct job_list *list)
{
    const struct query *jobs = list->jobs;
    char time[TIME_SIZE];

    page_begin(page, "Jobs");
    fputs("<header><h1>Jobs</h1><p>", page->out);
    fputs(page->viewer.is_admin         ? "Everybody's"
          : page->viewer.is_coordinator ? "Yours, and those of your accounts"
                                        : "Your own",
          page->out);
    if (jobs->start)
        fprintf(page->out, ", from %s", time_format(time, jobs->start, "%F %R"));
    if (jobs->end)
        fprintf(page->out, ", until %s", time_format(time, jobs->end, "%F %R"));
    fputs("</p></header>\n", page->out);
    put_form(page, list->shows_user);
}

static int put_jobs(struct page *page, struct job_list *list, struct query *jobs,
                    struct error *error)
{
    if (read_selection(page, jobs, error) < 0 || job_list_read_arguments(list, "jobs", error) < 0 ||
        job_list_pick(list, error) < 0) {
        if (page->status != HTTP_BADREQUEST || page_argument(page, "format"))
            return -1;
        /* The form keeps what was typed, to be mended. */
        put_top(page, list);
        put_element(
            page->out,
            "<section class=\"verdict warning\" role=\"alert\"><h2>That cannot be shown</h2><p>",
            error->text, "</p></section>\n");
        return 0;
    }
    if (job_list_is_a_file(list))
        return job_list_write(list, error);
    put_top(page, list);
    fputs("<section class=\"jobs\">\n", page->out);
    int result = job_list_write(list, error);
    fputs("</section>\n", page->out);
    return result;
}

int jobs_page(struct page *page, struct error *error)
{
    struct query jobs = {0};
    struct job_list list = {page, &jobs, "-Start", ROWS,
                            .shows_user = page->viewer.is_admin || page->viewer.is_coordinator};
    int result = put_jobs(page, &list, &jobs, error);

    job_list_clear(&list);
    query_clear(&jobs);
    return result;
}
