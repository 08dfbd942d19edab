/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/verify/outcome.h"

#include <math.h>
#include <string.h>

#include "cli/hardware/cpulist.h"
#include "cli/hardware/verify/peaks.h"
#include "cli/terminal.h"
#include "report/format.h"
#include "report/render/escape.h"
#include "report/render/legend.h"

struct check_row {
    size_t next;
    const char *kernel;
    enum quantity quantity;
    const struct check *check;
};

/* Each check that had a trial. Start with a row that is all zero. */
static bool next_row(const struct trials *trials, struct check_row *row)
{
    while (row->next < trials->nkernels * NQUANTITIES) {
        size_t kernel = row->next / NQUANTITIES;

        row->kernel = trials->kernels[kernel].name;
        row->quantity = (enum quantity)(row->next++ % NQUANTITIES);
        row->check = &trials->checks[kernel][row->quantity];
        if (row->check->trials)
            return true;
    }
    return false;
}

enum outcome outcome_of(const struct trials *trials)
{
    enum outcome outcome = OUTCOME_UNCHECKED;

    for (struct check_row row = {0}; next_row(trials, &row);) {
        if (row.check->failures)
            return OUTCOME_FAIL;
        if (row.quantity != Q_INSTRUCTIONS)
            outcome = OUTCOME_PASS;
    }
    return outcome;
}

static void add_result(struct table *table, const struct check *check)
{
    if (!check->failures)
        table_cell(table, "pass");
    else
        table_cellf(table, "FAIL in %u%s%s", check->failures, *check->reason ? ": " : "",
                    check->reason);
}

/* A quantity that rightly stayed at nothing gets no row. */
static int print_checks(const struct trials *trials)
{
    struct table *table = table_create();
    unsigned seen = 0;

    table_column(table, "Kernel", ALIGN_LEFT);
    table_column(table, "Quantity", ALIGN_LEFT);
    table_column(table, "Trials", ALIGN_RIGHT);
    table_column(table, "Worst on", ALIGN_LEFT);
    table_column(table, "Expected", ALIGN_RIGHT);
    table_column(table, "Counted", ALIGN_MARKED);
    table_column(table, "Error", ALIGN_RIGHT);
    table_column(table, "Result", ALIGN_LEFT);
    for (struct check_row row = {0}; next_row(trials, &row);) {
        const struct check *check = row.check;
        const char *unit = quantities[row.quantity].unit;

        if (check->expected == 0 && !check->failures)
            continue;
        table_cell(table, row.kernel);
        table_cell(table, quantities[row.quantity].name);
        table_cellf(table, "%u", check->trials);
        table_cell(table, check->where);
        table_cell(table, format_si(SCRATCH, check->expected, unit));
        table_cell(table,
                   format_marked(format_si(SCRATCH, check->counted, unit), check->quality, &seen));
        if (isnan(check->error))
            table_cell(table, "-");
        else
            table_cellf(table, "%+.2f%%", 100 * check->error);
        add_result(table, check);
    }
    putchar('\n');
    int status = print_table(table, stdout, (struct layout){0});
    put_marks(stdout, seen);
    return status;
}

static void print_omissions(const struct trials *trials)
{
    const char *previous = NULL;

    for (enum quantity quantity = 0; quantity <= NQUANTITIES; quantity++) {
        const char *reason = quantity < NQUANTITIES ? trials_omission(trials, quantity) : "";

        if (!reason)
            continue;
        bool same = previous && strcmp(previous, reason) == 0;
        if (previous && !same) {
            fputs(": ", stdout);
            put_text(stdout, previous);
        }
        if (quantity < NQUANTITIES)
            printf("%s%s", same ? ", " : "\nNot checked: ", quantities[quantity].name);
        previous = reason;
    }
    putchar('\n');
}

static void print_verdict(enum outcome outcome)
{
    static const struct {
        enum style style;
        const char *text;
    } verdicts[] = {
        [OUTCOME_PASS] = {STYLE_GOOD, "PASS: every count agrees with the known work."},
        [OUTCOME_FAIL] = {STYLE_BAD, "FAIL: if the node was idle, do not trust the quantities that "
                                     "failed; report this with 'jobmeter doctor --capture FILE'."},
        [OUTCOME_UNCHECKED] = {STYLE_WARNING,
                               "UNCHECKED: neither FLOP nor bytes can be counted here; "
                               "see 'jobmeter doctor hardware'."}};

    printf("%s%s%s\n", style(stdout, verdicts[outcome].style), verdicts[outcome].text,
           style(stdout, STYLE_PLAIN));
}

int outcome_print(const struct trials *trials, const char *not_saved)
{
    const struct machine *machine = trials->machine;

    put_text(stdout, machine->config->node);
    fputs(": ", stdout);
    put_text(stdout, machine->hardware->model);
    printf(" (%s), CPUs %s, counted by %s\n", machine->hardware->arch,
           cpulist_format(CPULIST, trials->cpus), trials->plan_flags ? "process" : "CPU");
    int status = next_row(trials, &(struct check_row){0}) ? print_checks(trials) : 0;
    print_omissions(trials);
    peaks_print(trials, not_saved);
    print_verdict(outcome_of(trials));
    return status;
}

static void emit_check(struct emitter *json, const struct check_row *row)
{
    const struct check *check = row->check;

    emit_break(json);
    emit_open(json, NULL, '{');
    emit_text(json, "kernel", row->kernel);
    emit_text(json, "quantity", quantities[row->quantity].name);
    emit_number(json, "trials", check->trials);
    emit_number(json, "failures", check->failures);
    emit_number(json, "expected", check->expected);
    emit_number(json, "counted", check->counted);
    emit_number(json, "error", check->error);
    emit_number(json, "tolerance", check->tolerance);
    emit_text(json, "where", check->where);
    emit_quality(json, &(struct amount){.coverage = NAN,
                                        .reason = *check->reason ? check->reason : NULL,
                                        .quality = check->quality});
    emit_close(json, '}');
}

void outcome_print_json(const struct trials *trials, const char *not_saved)
{
    static const char *const results[] = {
        [OUTCOME_PASS] = "pass", [OUTCOME_FAIL] = "fail", [OUTCOME_UNCHECKED] = "unchecked"};
    struct emitter json = {.out = stdout};

    emit_open(&json, NULL, '{');
    emit_text(&json, "result", results[outcome_of(trials)]);
    emit_text(&json, "node", trials->machine->config->node);
    emit_text(&json, "arch", trials->machine->hardware->arch);
    peaks_emit(&json, trials);
    emit_flag(&json, "peaks_saved", !not_saved);
    emit_open(&json, "checks", '[');
    for (struct check_row row = {0}; next_row(trials, &row);)
        emit_check(&json, &row);
    emit_close(&json, ']');
    emit_break(&json);
    emit_open(&json, "not_checked", '{');
    for (enum quantity quantity = 0; quantity < NQUANTITIES; quantity++)
        if (trials_omission(trials, quantity))
            emit_text(&json, quantities[quantity].name, trials_omission(trials, quantity));
    emit_close(&json, '}');
    emit_end(&json);
}
