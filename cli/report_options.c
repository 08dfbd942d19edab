/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report_options.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/terminal.h"

const struct command_option layout_options[] = {
    {"noheader", 'n', NULL, "no header and no legend", NULL},
    {"parsable", 'p', NULL, "a | after each field, and values in base units", NULL},
    {"parsable2", 'P', NULL, "the same, without the last |", NULL},
    {"delimiter", OPTION_DELIMITER, "TEXT", "what -p and -P write for |", NULL},
    {"csv", OPTION_CSV, NULL, "CSV, in base units", NULL},
    {"json", OPTION_JSON, NULL, "JSON, in base units and with every quality", NULL},
    {0},
};

const struct command_option source_options[] = {
    {"db", OPTION_DB, "FILE", "read the server's database itself, with no daemon and no Slurm",
     NULL},
    {0},
};

static int read_layout(struct layout *layout, const struct invocation *invocation,
                       struct error *error)
{
    const char *delimiter = option_value(invocation, OPTION_DELIMITER);
    *layout = terminal_layout(stdout);
    layout->json = option_given(invocation, OPTION_JSON);
    layout->csv = option_given(invocation, OPTION_CSV);
    layout->no_header = option_given(invocation, 'n');
    for (size_t i = 0; i < invocation->noptions; i++) {
        int key = invocation->options[i].key;
        if (key == 'p' || key == 'P') {
            layout->delimiter = delimiter ? delimiter : "|";
            layout->trailing_delimiter = key == 'p';
        }
    }
    if (layout->csv && (layout->json || layout->delimiter))
        return fail(error, "--csv goes with neither --json nor -p or -P: choose one");
    if (delimiter && !*delimiter)
        return fail(error, "--delimiter is empty, so fields could not be told apart");
    return 0;
}

int report_run(const struct invocation *invocation,
               int (*command)(const struct invocation *, struct report *, struct error *))
{
    struct report report = {.now = time(NULL)};
    struct error error;
    double co2_per_kwh;

    if (option_number(invocation, OPTION_CO2, 0, 1e4, &co2_per_kwh) < 0)
        return EXIT_USAGE;
    if (read_layout(&report.layout, invocation, &error) < 0)
        return usage_error(invocation, "%s", error.text);
    int status = command(invocation, &report, &error);
    metrics_destroy(report.metrics);
    source_close(report.source);
    config_destroy(report.config);
    query_clear(&report.query);
    return status;
}

static void show_progress(size_t nrows)
{
    if (nrows > 0)
        progress_update("rows read", nrows, 0);
    else
        progress_clear();
}

int report_connect(struct report *report, const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, OPTION_DB);
    const struct store_module *module;

    if (!(report->config = config_load(NULL, NULL, error)))
        return -1;
    if (!path)
        report->source = source_open_server(report->config, error);
    else if ((module = store_load(error)))
        report->source =
            source_open_database(module, path, (struct viewer){getuid(), .admin = true}, error);
    if (!report->source)
        return -1;
    source_set_progress(report->source, show_progress);

    option_number(invocation, OPTION_CO2, 0, 1e4, &report->config->reports_co2_per_kwh);
    report->metrics = metrics_create_for_site(report->source, report->config, error);
    return report->metrics ? 0 : -1;
}

int report_read_fields(struct report *report, const struct invocation *invocation,
                       const struct query *jobs, struct error *error)
{
    for (size_t i = 0; i < invocation->noptions; i++)
        if (invocation->options[i].key == 'o' &&
            metrics_find_list(report->metrics, &report->fields, invocation->options[i].value, jobs,
                              error) < 0)
            return -1;
    return 0;
}

int report_refuse_field(const struct report *report, const struct invocation *invocation,
                        const struct error *error)
{
    return metrics_source_failed(report->metrics) ? command_failed(error)
                                                  : usage_error(invocation, "%s", error->text);
}
