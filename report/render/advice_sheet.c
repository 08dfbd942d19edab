/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/advice_sheet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/render/emit.h"
#include "report/render/escape.h"

#define NAME_WIDTH 40

struct wording_of_resource {
    const char *name, *label, *killed;
    char *(*format)(char out[FORMAT_SIZE], double amount);
    char *(*option)(char out[FORMAT_SIZE], double amount);
};

static char *memory_option(char out[FORMAT_SIZE], double bytes)
{
    double mebibytes = ceil(bytes / MIB);
    bool in_gibibytes = fmod(mebibytes, 1024) == 0;
    return format_append(out, FORMAT_SIZE, "--mem=%.0f%c", mebibytes / (in_gibibytes ? 1024 : 1),
                         in_gibibytes ? 'G' : 'M');
}

static char *time_option(char out[FORMAT_SIZE], double seconds)
{
    return format_append(out, FORMAT_SIZE, "--time=%s",
                         seconds < 3600 ? format_fixed(SCRATCH, seconds / 60, 0)
                                        : format_duration(SCRATCH, (int64_t)seconds));
}

static const struct wording_of_resource memory = {"memory", "Memory", "ran out of memory at",
                                                  format_memory, memory_option};
static const struct wording_of_resource duration = {"time", "Time", "timed out at", format_seconds,
                                                    time_option};

static bool has_line(const struct resource_advice *advice)
{
    return advice->basis != BASIS_UNKNOWN && advice->basis != BASIS_TOO_VARIED;
}

static void put_resource(FILE *out, const struct wording_of_resource *words,
                         const struct resource_advice *advice)
{
    fprintf(out, "# %s: ", words->label);
    switch (advice->basis) {
    case BASIS_UNKNOWN:
        fputs("no run shows how much is enough.\n", out);
        break;
    case BASIS_KEPT:
        fputs("no run shows how much is enough, so this is what the job had.\n", out);
        break;
    case BASIS_KILL:
        fprintf(out, "a run %s %s. Nobody knows its need, so ask again after the next.\n",
                words->killed, words->format(SCRATCH, advice->killed_at));
        break;
    case BASIS_TOO_VARIED:
        fprintf(out, "the runs differ too much for advice: they needed from %s to %s.\n",
                words->format(SCRATCH, advice->least), words->format(SCRATCH, advice->most));
        fprintf(out, "# Give each kind of run its own name. For the largest, %s would do.\n",
                words->option(SCRATCH, advice->amount));
        break;
    case BASIS_NEED:
        fprintf(out, "the most that a run needed was %s", words->format(SCRATCH, advice->most));
        if (!isnan(advice->killed_at))
            fprintf(out, "; an earlier one %s %s", words->killed,
                    words->format(SCRATCH, advice->killed_at));
        fputs(advice->is_sampled ? ".\n# That is from samples, so there is room for a spike.\n"
                                 : ".\n",
              out);
    }
    if (has_line(advice))
        fprintf(out, "#SBATCH %s\n", words->option(SCRATCH, advice->amount));
}

static void put_count(FILE *out, const char **before, size_t count, const char *what)
{
    if (count == 0)
        return;
    fprintf(out, "%s%zu %s", *before, count, what);
    *before = ", ";
}

static void put_script(FILE *out, const char *name, const struct advice *advice)
{
    char shortened[4 * NAME_WIDTH];
    const char *before = ": ";

    fprintf(out, "# From %zu run%s of \"", advice_runs(advice), PLURAL_S(advice_runs(advice)));
    put_text(out, text_shorten(shortened, sizeof(shortened), name, NAME_WIDTH));
    fprintf(out, "\" on %.0f node%s", advice->nodes, PLURAL_S(advice->nodes));
    put_count(out, &before, advice->completed, "completed");
    put_count(out, &before, advice->out_of_memory, "out of memory");
    put_count(out, &before, advice->timed_out, "timed out");
    before = ".\n# Left out: ";
    put_count(out, &before, advice->ended_otherwise, "that failed or were stopped");
    put_count(out, &before, advice->of_other_size, "with other numbers of nodes or GPUs");
    fputs(".\n", out);
    put_resource(out, &memory, &advice->memory);
    put_resource(out, &duration, &advice->time);
    if (!isnan(advice->enough_cpus))
        fprintf(out, "# CPUs: on average, %.0f of the %.0f would have done the work.\n",
                advice->enough_cpus, advice->cpus);
    if (has_line(&advice->memory))
        fputs("# --mem is for each node, and replaces --mem-per-cpu and --mem-per-gpu.\n", out);
}

/* The same lines, to be copied from a page. */
static int put_script_html(FILE *out, const char *name, const struct advice *advice,
                           struct error *error)
{
    char *script = NULL;
    FILE *lines = open_memstream(&script, &(size_t){0});

    if (lines)
        put_script(lines, name, advice);
    if (!lines || fclose(lines) != 0) {
        free(script);
        return fail(error, "out of memory");
    }
    fputs("<pre>", out);
    for (char *rest = script; rest && *rest;) {
        bool is_option = rest[1] != ' ';

        put_element(out, is_option ? "<b>" : "", strsep(&rest, "\n"), is_option ? "</b>\n" : "\n");
    }
    fputs("</pre>\n", out);
    free(script);
    return 0;
}

static void emit_resource(struct emitter *json, const struct wording_of_resource *words,
                          const struct resource_advice *advice)
{
    static const char *const bases[] = {[BASIS_UNKNOWN] = "unknown",
                                        [BASIS_NEED] = "need",
                                        [BASIS_KILL] = "kill",
                                        [BASIS_KEPT] = "kept",
                                        [BASIS_TOO_VARIED] = "too_varied"};
    emit_break(json);
    emit_open(json, words->name, '{');
    emit_text(json, "basis", bases[advice->basis]);
    emit_text(json, "option", has_line(advice) ? words->option(SCRATCH, advice->amount) : "");
    emit_number(json, "amount", advice->amount);
    emit_number(json, "least", advice->least);
    emit_number(json, "most", advice->most);
    emit_number(json, "killed_at", advice->killed_at);
    emit_close(json, '}');
}

static void put_object(FILE *out, const char *name, const struct advice *advice)
{
    struct emitter json = {.out = out};

    emit_open(&json, NULL, '{');
    emit_text(&json, "name", name);
    emit_number(&json, "runs", (double)advice_runs(advice));
    emit_number(&json, "left_out", (double)(advice->ended_otherwise + advice->of_other_size));
    emit_number(&json, "nodes", advice->nodes);
    emit_resource(&json, &memory, &advice->memory);
    emit_resource(&json, &duration, &advice->time);
    emit_number(&json, "enough_cpus", advice->enough_cpus);
    emit_end(&json);
}

int advice_write(FILE *out, const struct layout *layout, const struct history *history,
                 struct error *error)
{
    struct advice advice;

    advice_make(&advice, history->runs, history->count);
    if (history->count == 0)
        return fail(error, "no run of '%.60s' has ended yet; 'jobmeter acct -X' lists your jobs",
                    history->name);
    if (advice_runs(&advice) == 0)
        return fail(error,
                    "the runs of '%.60s' failed or were stopped, so none shows what it needs",
                    history->name);
    if (layout->html)
        return put_script_html(out, history->name, &advice, error);
    (layout->json ? put_object : put_script)(out, history->name, &advice);
    return 0;
}
