/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter summary: energy and use over a window, by group or by waste. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/accounts.h"
#include "cli/report_options.h"
#include "cli/selection.h"
#include "report/model/calendar.h"
#include "report/model/requested_ids.h"
#include "report/render/summary_sheet.h"
#include "report/render/waste_sheet.h"
#include "report/timespec.h"

#define MAX_TOP 100000

enum {
    OPTION_BY = OPTION_NO_LETTER,
    OPTION_WASTE,
    OPTION_TOP,
    OPTION_THRESHOLD,
    OPTION_SORT,
    OPTION_THROUGH,
    OPTION_SUBACCOUNTS,
    OPTION_TREE,
};

static const struct command_option options[] = {
    {"by", OPTION_BY, "KEYS",
     "sum by user (the default), account, partition, qos, name, node, array, hour, day, month or "
     "year, or by up to three of them",
     "user account partition qos name node array hour day month year"},
    {"format", 'o', "FIELDS", "these fields of 'jobmeter acct -e', in place of the usual columns",
     NULL},
    {"fields", 'o', "FIELDS", NULL, NULL},
    {"sort", OPTION_SORT, "FIELD",
     "order the lines by a field, a key or jobs; -energy puts the most first", NULL},
    {"through", OPTION_THROUGH, "DATE",
     "end the window after this day, month or year, which -E would leave out", NULL},
    {"subaccounts", OPTION_SUBACCOUNTS, NULL, "with -A, also the accounts below those", NULL},
    {"tree", OPTION_TREE, NULL,
     "sum by account, each with the accounts below it, as Slurm has them", NULL},
    {"waste", OPTION_WASTE, "[cores|energy|memory]",
     "rank jobs, or with --by the groups, by what they held and did not use",
     "cores energy memory"},
    {"top", OPTION_TOP, "N", "how many jobs --waste lists (20)", NULL},
    {"threshold", OPTION_THRESHOLD, "PERCENT",
     "--waste lists only jobs that used less of what they held (75)", NULL},
    {"co2", OPTION_CO2, "GRAMS", "grams of CO2 for each kWh, in place of the site's factor", NULL},
    {0},
};

/* "2026" is a year, "2026-12" or "12/2026" a month, and any other date a day. */
static int read_through(struct query *query, const char *text, int64_t now, struct error *error)
{
    char date[TIME_SIZE];
    size_t first = strspn(text += strspn(text, " "), "0123456789");
    size_t second = text[first] ? strspn(text + first + 1, "0123456789") : 0;
    size_t length = second ? first + 1 + second : first;
    bool is_all = !text[length + strspn(text + length, " \r\n")];
    bool is_year = is_all && length == 4 && strncmp(text, "20", 2) == 0;
    bool is_month = is_all && second > 0 && (first == 4 || second == 4);

    snprintf(date, sizeof(date), "%.*s%s", is_year ? 4 : TIME_SIZE / 2, text, is_year ? "-01" : "");
    if (query->end)
        return fail(error, "give only one of -E and --through");
    if (time_parse(date, now, &query->end, error) < 0)
        return -1;
    enum calendar_unit unit = is_year ? CALENDAR_YEAR : is_month ? CALENDAR_MONTH : CALENDAR_DAY;
    if (!query->start && is_year)
        query->start = query->end;
    query->end = calendar_end(query->end, unit);
    return 0;
}

static int read_selection(struct query *query, const struct invocation *invocation, int64_t now,
                          struct error *error)
{
    const struct values *ids = &query->filters[FILTER_ID];
    char month[TIME_SIZE];

    if (selection_read(query, invocation, now, error) < 0)
        return -1;
    if (option_given(invocation, OPTION_THROUGH) &&
        read_through(query, option_value(invocation, OPTION_THROUGH), now, error) < 0)
        return -1;
    if (option_given(invocation, OPTION_SUBACCOUNTS) && query->filters[FILTER_ACCOUNT].count == 0)
        return fail(error, "--subaccounts needs -A");
    for (size_t i = 0; i < ids->count; i++)
        if (strchr(ids->items[i], '.'))
            return fail(error, "summary adds up whole jobs; for a step, use 'jobmeter acct -j %s'",
                        ids->items[i]);
    if (!query->start && ids->count == 0)
        time_parse(time_format(month, query->end ? query->end - 1 : now, "%Y-%m"), now,
                   &query->start, NULL);
    if (query->end)
        return selection_check_window(query, error);
    query->end = now + 1;
    int result = selection_check_window(query, error);

    query->end = window_open_end(now);
    return result;
}

static bool ranks_memory(const struct invocation *invocation)
{
    const char *waste = option_value(invocation, OPTION_WASTE);
    return waste && strcasecmp(waste, "memory") == 0;
}

/* The summary gets no keys if single jobs are ranked. */
static int read_kind(struct summary *summary, const struct invocation *invocation,
                     struct error *error)
{
    const char *by = option_value(invocation, OPTION_BY);
    const char *waste = option_value(invocation, OPTION_WASTE);
    bool ranks = option_given(invocation, OPTION_WASTE);
    bool by_energy = waste && strcasecmp(waste, "energy") == 0;

    if (waste && !by_energy && !ranks_memory(invocation) && strcasecmp(waste, "cores") != 0)
        return fail(error, "--waste: '%.60s' is not one of cores, energy and memory", waste);
    if ((by || option_given(invocation, OPTION_TREE)) && ranks_memory(invocation))
        return fail(error, "--waste=memory ranks single jobs, and does not go with --by or --tree");
    if (ranks && option_given(invocation, 'o'))
        return fail(error, "--waste has its own columns, and does not go with -o");
    if (ranks)
        summary->order = by_energy ? ORDER_WASTED_JOULES : ORDER_WASTED_SECONDS;
    if (ranks && option_given(invocation, OPTION_SORT))
        return fail(error, "--waste has its own order, and does not go with --sort");
    if ((summary->is_tree = option_given(invocation, OPTION_TREE)) && !by)
        by = "account";
    if (ranks && !by)
        return 0;
    if (option_given(invocation, OPTION_TOP) || option_given(invocation, OPTION_THRESHOLD))
        return fail(error, "--top and --threshold are for --waste without --by");
    if (summary_set_keys(summary, by ? by : "user", error) < 0)
        return -1;
    if (summary->is_tree && (summary->nkeys > 1 || summary->keys[0] != BY_ACCOUNT))
        return fail(error, "--tree sums by account alone, and goes with no other --by");
    return 0;
}

static int check_ids(struct report *report, struct error *error)
{
    struct requested_ids ids = {0};
    bool failed = requested_ids_read(&ids, &report->query, error) < 0 ||
                  requested_ids_check(&ids, report->source, error) < 0;
    requested_ids_clear(&ids);
    return failed ? -1 : 0;
}

static int print_ranking(struct waste_ranking ranking, struct report *report, struct error *error)
{
    bool failed = waste_ranking_load(&ranking, report->source, &report->query, error) < 0 ||
                  waste_ranking_write(stdout, &report->layout, &ranking, error) < 0;
    waste_ranking_clear(&ranking);
    return failed ? command_failed(error) : EXIT_SUCCESS;
}

static int print_summary(struct summary *summary, const struct invocation *invocation,
                         struct report *report, struct error *error)
{
    const struct metric_list *fields = &report->fields;
    const char *order = option_value(invocation, OPTION_SORT);
    struct summary_sort sort;

    summary->metrics = report->metrics;
    summary->needs.quantities = report->layout.json ? further_quantities() : 0;
    for (size_t i = 0; i < fields->count; i++)
        needs_add(&summary->needs, &fields->items[i]->needs);
    if (order && summary_read_sort(summary, &sort, order, error) < 0)
        return report_refuse_field(report, invocation, error);
    bool failed =
        summary_load(summary, report->source, &report->query, error) < 0 ||
        (order && summary_sort(summary, &sort, error) < 0) ||
        summary_write(stdout, &report->layout, summary, fields->count ? fields : NULL, error) < 0;
    summary_clear(summary);
    return failed ? command_failed(error) : EXIT_SUCCESS;
}

static int sum(const struct invocation *invocation, struct report *report, struct error *error)
{
    struct summary summary = {.now_ms = report->now * 1000};
    double top = 20, threshold = 75;

    if (option_number(invocation, OPTION_TOP, 1, MAX_TOP, &top) < 0 ||
        option_number(invocation, OPTION_THRESHOLD, 0, 100, &threshold) < 0)
        return EXIT_USAGE;
    if (read_selection(&report->query, invocation, report->now, error) < 0 ||
        read_kind(&summary, invocation, error) < 0)
        return usage_error(invocation, "%s", error->text);
    if (report_connect(report, invocation, error) < 0 || check_ids(report, error) < 0 ||
        (option_given(invocation, OPTION_SUBACCOUNTS) &&
         accounts_add_children(&report->query, error) < 0))
        return command_failed(error);
    struct query jobs = summary_query(&report->query);
    if (report_read_fields(report, invocation, &jobs, error) < 0)
        return report_refuse_field(report, invocation, error);
    if (summary.nkeys > 0)
        return print_summary(&summary, invocation, report, error);
    return print_ranking(
        (struct waste_ranking){(size_t)top, threshold / 100, summary.order == ORDER_WASTED_JOULES,
                               .now_ms = summary.now_ms, .by_memory = ranks_memory(invocation)},
        report, error);
}

static int run(const struct invocation *invocation)
{
    return report_run(invocation, sum);
}

const struct command summary_command = {
    .name = "summary",
    .summary = "sum energy and use by user, account, node or month, or rank waste",
    .description =
        "Sums every job that you may see over a window, by default this month so far. A job that "
        "crosses an edge of the window, of a day or of a month is split in proportion to time. "
        "Admins also get what no job held, so that the total is what the meters read.\n"
        "By node, it names nodes that are slower or draw more power than others with the same "
        "hardware. "
        "By array, it gives the spread of the tasks and names the outliers.",
    .options = {options, selection_options, layout_options, source_options},
    .examples =
        (const struct command_example[]){
            {"This month's energy by account", "jobmeter summary --by account"},
            {"Each month of each account, for a spreadsheet",
             "jobmeter summary --by month,account -S 2026-01 --csv"},
            {"An account and those below it, for a whole year, in kWh",
             "jobmeter summary -A phys --subaccounts --through 2026 -o energy_kwh"},
            {"The tree of accounts, each with the sums of those below it",
             "jobmeter summary --tree"},
            {"Your own choice of fields", "jobmeter summary -o flop_rate,ipc,memory_peak"},
            {"The jobs that wasted most this week", "jobmeter summary --waste -S now-1week"},
            {"Is a node slower than its siblings?", "jobmeter summary --by node"},
            {"The spread of an array's tasks", "jobmeter summary --by array -j 1234"},
            {0},
        },
    .run = run,
};
