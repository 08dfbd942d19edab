/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/job_list.h"

#include <string.h>
#include <strings.h>

#include "report/model/job_gpus.h"
#include "report/model/job_id.h"
#include "report/render/escape.h"
#include "web/controls.h"

#define MAX_ROWS 200
#define MAX_SKIPPED 100000

/* These keep a file within PAGE_MAX_MIB. A job's record has every quantity. */
#define MAX_CSV_JOBS 20000
#define MAX_JSON_JOBS 1000

static const char *const headings[][2] = {
    {"JobID", "Job"},          {"JobName", "Name"},         {"NNodes", "Nodes"},
    {"NCPUS", "CPUs"},         {"cpu_eff", "CPU use"},      {"gpu_util", "GPU use"},
    {"mem_eff", "Memory use"}, {"flop_rate", "Arithmetic"}, {"mem_bw", "Bandwidth"},
    {"energy", "Energy"},      {"verdict", "Verdict"},      {"array_task", "Task"},
};

/* Without GPUs, there is no doubt whose these are. */
static const char *const headings_beside_gpus[][2] = {{"flop_rate", "CPU FLOP/s"},
                                                      {"mem_bw", "CPU bandwidth"}};

static void rename_columns(struct columns *columns, const char *const names[][2], size_t count)
{
    for (struct column *column = columns->items; column < columns->items + columns->count; column++)
        for (size_t i = 0; i < count; i++)
            if (strcmp(column->heading, names[i][0]) == 0)
                column->heading = names[i][1];
}

static int refuse_field(struct job_list *list, const char *argument, const struct error *cause,
                        struct error *error)
{
    if (metrics_source_failed(list->page->metrics))
        return fail(error, "%s", cause->text);
    fail(error, "%s: %s", argument, cause->text);
    return page_refuse(list->page, HTTP_BADREQUEST);
}

static int add_usual_columns(struct job_list *list, struct error *error)
{
    struct columns *columns = &list->columns;
    char fields[256];

    if (job_list_is_a_file(list))
        return list->listing.layout.csv ? columns_add(columns, CSV_FIELDS, false, error) : 0;
    int has_gpus = cluster_has_gpus(list->page->source, error);
    snprintf(fields, sizeof(fields),
             "JobID,JobName,%sState,verdict,Start,Elapsed,NCPUS,cpu_eff,%sflop_rate,mem_bw,energy",
             list->shows_user ? "User," : "", has_gpus > 0 ? "gpu_util," : "");
    if (has_gpus < 0 || columns_add(columns, fields, false, error) < 0)
        return -1;
    rename_columns(columns, headings_beside_gpus, has_gpus ? 2 : 0);
    return 0;
}

static int check_verdict(struct page *page, const char *verdict, struct error *error)
{
    const struct rules *rules = metrics_rules(page->metrics, error);
    struct nearest nearest = {.typed = verdict};

    if (!rules)
        return -1;
    for (size_t i = 0; i < rules->count; i++) {
        if (strcasecmp(rules->items[i].name, verdict) == 0)
            return 0;
        nearest_offer(&nearest, rules->items[i].name);
    }
    fail(error, "verdict: no rule gives '%.60s'%s", verdict,
         HINT(&nearest, "; the nearest is '", "'"));
    return page_refuse(page, HTTP_BADREQUEST);
}

int job_list_read_arguments(struct job_list *list, const char *name, struct error *error)
{
    struct page *page = list->page;
    const char *fields = page_argument(page, "fields"), *where = page_argument(page, "where");
    struct error cause;

    list->follows_url = true;
    list->columns = (struct columns){page->metrics, .jobs = list->jobs};
    list->picker.verdict = page_argument(page, "verdict");
    if (page_argument(page, "sort"))
        list->order = page_argument(page, "sort");
    if (page_read_format(page, &list->listing.layout, name, error) < 0 ||
        page_read_count(page, "rows", MAX_ROWS, &list->rows, error) < 0 ||
        page_read_count(page, "page", MAX_SKIPPED / list->rows, &list->number, error) < 0)
        return -1;
    if (fields && columns_add(&list->columns, fields, false, &cause) < 0)
        return refuse_field(list, "fields", &cause, error);
    if (where && rule_case_read(&list->picker.when, page->metrics, where, &cause) < 0)
        return refuse_field(list, "where", &cause, error);
    return list->picker.verdict ? check_verdict(page, list->picker.verdict, error) : 0;
}

static bool has_column(const struct columns *columns, const struct metric *metric)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].metric == metric)
            return true;
    return false;
}

static int show_metric(struct columns *columns, const struct metric *metric, struct error *error)
{
    return has_column(columns, metric) ? 0 : columns_add_one(columns, metric->name, error);
}

/* What orders or filters the list is worth seeing. */
static int add_deciding_columns(struct job_list *list, struct error *error)
{
    const struct columns *keys = sorter_keys(list->listing.sorter);
    int result = 0;

    for (size_t i = 0; result == 0 && i < keys->count; i++)
        result = show_metric(&list->columns, keys->items[i].metric, error);
    for (size_t i = 0; result == 0 && i < list->picker.when.nconditions; i++)
        result = show_metric(&list->columns, list->picker.when.conditions[i].metric, error);
    return result;
}

int job_list_pick(struct job_list *list, struct error *error)
{
    struct job_picker *picker = &list->picker;
    bool is_whole = job_list_is_a_file(list) && !list->number;
    bool is_usual = list->columns.count == 0;
    struct error cause;

    list->columns.metrics = list->page->metrics;
    list->number += !list->number;
    if (is_usual && add_usual_columns(list, error) < 0)
        return -1;
    if (!(list->listing.sorter = sorter_create(list->order, &list->columns, NULL, &cause)))
        return refuse_field(list, "sort", &cause, error);
    if (is_usual && !job_list_is_a_file(list) && add_deciding_columns(list, error) < 0)
        return -1;
    picker->line = &list->columns;
    picker->order = list->order;
    picker->now = list->page->now;
    picker->skip = (list->number - 1) * list->rows;
    picker->most = !is_whole ? list->rows : list->listing.layout.csv ? MAX_CSV_JOBS : MAX_JSON_JOBS;
    if (job_picker_run(picker, list->jobs, error) < 0)
        return -1;
    if (!is_whole || !picker->has_more)
        return 0;
    fail(error,
         "a file in this format holds at most %zu jobs; choose fewer, take one page at a time, or "
         "use jobmeter acct",
         picker->most);
    return page_refuse(list->page, HTTP_BADREQUEST);
}

/* Numbers and times start with the largest, names with A, and a second click turns the order. */
static void link_to_order(char href[LINK_SIZE], const struct job_list *list,
                          const struct column *column)
{
    const struct sorter *sorter = list->listing.sorter;
    bool is_name = column->field
                       ? column->field->style == AS_TEXT || column->field->style == AS_STATE
                       : column->metric->form == FORM_NAME;
    bool descends = sorter_keys(sorter)->items[0].metric == column->metric
                        ? !sorter_descends(sorter)
                        : !is_name;
    char order[4 * NAME_SIZE];

    snprintf(order, sizeof(order), "%s%s", descends ? "-" : "", column->metric->name);
    page_self(href, list->page, "sort", order, "page", NULL, NULL);
}

/* An id alone names its last attempt. */
static void link_to_job(char href[LINK_SIZE], const struct job_list *list, const struct row *job)
{
    job_href(href, list->page, row_id(job, (char[ROW_ID_SIZE]){""}));
    if (job->attempt > 1 || list->jobs->end || list->jobs->filters[FILTER_STATE].count > 0)
        format_append(href, LINK_SIZE, "?attempt=%s", format_integer(SCRATCH, job->attempt));
}

static void find_link(char href[LINK_SIZE], const struct table_place *place, void *arg)
{
    const struct job_list *list = arg;
    const struct column *column = &list->columns.items[place->column];
    const struct row *job = list->listing.row;
    char id[ROW_ID_SIZE];

    if (place->column == list->columns.count) {
        page_self(href, list->page, "with", row_id(job, id), NULL);
    } else if (!place->row) {
        if (list->follows_url)
            link_to_order(href, list, column);
    } else if (column->field &&
               (column->field->style == AS_ID || column->field->style == AS_RAW_ID)) {
        link_to_job(href, list, job);
    }
}

static void put_turn(struct job_list *list, bool is_there, size_t number, const char *text)
{
    char href[LINK_SIZE];

    page_self(href, list->page, "page",
              number > 1 ? format_integer(SCRATCH, (int64_t)number) : NULL, NULL);
    put_link(list->page->out, is_there ? href : NULL, text);
}

static void put_paging(struct job_list *list)
{
    const struct job_picker *picker = &list->picker;
    bool is_all = list->number == 1 && !picker->has_more;
    FILE *out = list->page->out;

    fputs("<nav class=\"bar\" aria-label=\"Pages and files\"><span class=\"choices\">\n", out);
    if (!is_all) {
        put_turn(list, list->number > 1, list->number - 1, "Previous");
        put_turn(list, picker->has_more, list->number + 1, "Next");
    }
    if (is_all)
        fprintf(out, "%zu job%s", picker->count, PLURAL_S(picker->count));
    else if (picker->count > 0)
        fprintf(out, "Jobs %zu to %zu", picker->skip + 1, picker->skip + picker->count);
    fputs("</span><span>\n", out);
    if (!is_all) {
        fputs("This page as\n", out);
        page_put_formats(list->page, format_integer(SCRATCH, (int64_t)list->number));
        fputs("</span><span>All as\n", out);
    }
    page_put_formats(list->page, NULL);
    fputs("</span></nav>\n", out);
}

int job_list_write(struct job_list *list, struct error *error)
{
    struct listing *listing = &list->listing;
    bool is_file = job_list_is_a_file(list);

    listing->out = list->page->out;
    listing->columns = &list->columns;
    listing->style = (struct cell_style){
        .for_programs = is_file, .time_format = is_file ? NULL : "%F %R", .now = list->page->now};
    if (!is_file) {
        listing->layout = (struct layout){.html = true, .find_link = find_link, .link_arg = list};
        listing->action = list->compared ? "Compare" : NULL;
        listing->key_without_action = list->compared ? list->compared->key : 0;
        rename_columns(&list->columns, headings, sizeof(headings) / sizeof(*headings));
    }
    if (list->follows_url && !is_file)
        put_paging(list);
    if (!is_file && list->picker.count == 0) {
        put_prose(listing->out, &listing->layout, "%s",
                  list->number > 1 ? "The list ends before this page." : "No job matches.");
        return 0;
    }
    return listing_write(listing, list->page->source, &list->picker.page, error);
}

void job_list_clear(struct job_list *list)
{
    sorter_destroy(list->listing.sorter);
    query_clear(&list->picker.page);
}
