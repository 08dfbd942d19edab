/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"

#define PROGRESS_DELAY_S 0.5
#define PROGRESS_INTERVAL_S 0.1

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_terminal(FILE *out)
{
    const char *kind = setting("TERM");
    return isatty(fileno(out)) && !(kind && strcmp(kind, "dumb") == 0);
}

static bool has_utf8_locale(void)
{
    const char *locale = setting("LC_ALL");
    if (!locale && !(locale = setting("LC_CTYPE")) && !(locale = setting("LANG")))
        return false;
    return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
}

struct layout terminal_layout(FILE *out)
{
    return (struct layout){.colour = !setting("NO_COLOR") && is_terminal(out),
                           .utf8 = has_utf8_locale()};
}

const char *style(FILE *out, enum style style)
{
    struct layout layout = terminal_layout(out);
    return layout_style(&layout, style);
}

int print_table(struct table *table, FILE *out, struct layout layout)
{
    struct error error;
    layout.colour = !layout.no_header && terminal_layout(out).colour;
    if (table_finish(table, out, &layout, &error) == 0)
        return 0;
    log_line("%s", error.text);
    return -1;
}

static struct {
    bool started;
    bool wanted;
    bool shown;
    double due;
} progress;

void progress_update(const char *what, size_t done, size_t total)
{
    if (!progress.started) {
        progress.started = true;
        progress.wanted = is_terminal(stderr);
        progress.due = clock_seconds(CLOCK_MONOTONIC_COARSE) + PROGRESS_DELAY_S;
    }
    if (!progress.wanted || clock_seconds(CLOCK_MONOTONIC_COARSE) < progress.due)
        return;
    progress.due = clock_seconds(CLOCK_MONOTONIC_COARSE) + PROGRESS_INTERVAL_S;
    progress.shown = true;
    if (total > 0)
        fprintf(stderr, "\r%s: %zu of %zu\033[K", what, done, total);
    else
        fprintf(stderr, "\r%s: %zu\033[K", what, done);
}

void progress_clear(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}
