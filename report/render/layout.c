/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/layout.h"

#include <stdarg.h>
#include <string.h>

#include "report/render/escape.h"

#define MAX_WORD 512
#define MAX_PROSE 2048

const char *layout_style(const struct layout *layout, enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[1m",       [STYLE_DIM] = "\033[2m",
        [STYLE_GOOD] = "\033[1;32m", [STYLE_WARNING] = "\033[1;33m", [STYLE_BAD] = "\033[1;31m",
    };
    return layout->colour ? sequences[style] : "";
}

void put_delimited(FILE *out, const struct layout *layout, const char *text, bool is_last)
{
    if (layout->csv)
        put_csv(out, text);
    else
        put_parsable(out, text, layout->delimiter);
    if (!is_last || layout->trailing_delimiter)
        fputs_unlocked(layout->csv ? "," : layout->delimiter, out);
}

void put_wrapped(FILE *out, const char *text, size_t indent, size_t width)
{
    size_t column = indent;
    while (*(text += strspn(text, " "))) {
        char word[MAX_WORD];
        size_t breaks = strspn(text, "\n");
        text += breaks;
        snprintf(word, sizeof(word), "%.*s", (int)strcspn(text, " \n"), text);
        text += strlen(word);
        if (!*word)
            continue;

        size_t columns = text_width(word);
        if (breaks > 0 || (column > indent && column + 1 + columns > width)) {
            fprintf(out, "%s%*s", breaks > 0 ? "\n\n" : "\n", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            fputc(' ', out);
            column++;
        }
        put_text(out, word);
        column += columns;
    }
    fputc('\n', out);
}

void put_prose(FILE *out, const struct layout *layout, const char *format, ...)
{
    char text[MAX_PROSE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (layout->html && !text[strspn(text, "\n")])
        return;
    fputs(layout->html ? "<p class=\"note\">" : "", out);
    for (char *rest = text; rest;) {
        (layout->html ? put_html : put_text)(out, strsep(&rest, "\n"));
        fputs(rest ? "\n" : "", out);
    }
    fputs(layout->html ? "</p>\n" : "", out);
}

void put_paragraph(FILE *out, const struct layout *layout, size_t indent, const char *text)
{
    if (layout->html) {
        put_prose(out, layout, "%s", text);
        return;
    }
    put_repeated(out, ' ', indent);
    put_wrapped(out, text, indent, REPORT_WIDTH);
}
