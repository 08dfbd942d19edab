/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/files/metric_table.h"

#include <ctype.h>
#include <string.h>

extern const char *const shipped_metrics[][2];

static const char *take_column(char **rest)
{
    char *start = *rest + strspn(*rest, " "), *end = strchrnul(start, '|');

    *rest = end + (*end != '\0');
    while (end > start && end[-1] == ' ')
        end--;
    *end = '\0';
    return start;
}

/* Returns the bytes of line that it used. */
static size_t split(const char *text, struct metric_row *row, char *line)
{
    size_t length = (size_t)(strchrnul(text, '\n') - text);

    length = length < METRIC_ROW_SIZE ? length : METRIC_ROW_SIZE - 1;
    *(char *)mempcpy(line, text, length) = '\0';
    row->name = take_column(&line);
    row->unit = take_column(&line);
    row->form = take_column(&line);
    row->formula = take_column(&line);
    row->help = take_column(&line);
    return length + 1;
}

/* The start of the next line that holds a row, or NULL. The file opens with a comment. */
static const char *next_row(const char *text)
{
    for (text = text ? text : shipped_metrics[0][1]; (text = strchr(text, '\n'));)
        if (isalpha((unsigned char)*++text))
            break;
    return text;
}

size_t metric_table_size(void)
{
    return strlen(shipped_metrics[0][1]);
}

bool metric_table_next(const char **cursor, struct metric_row *row, char **room)
{
    if ((*cursor = next_row(*cursor)))
        *room += split(*cursor, row, *room);
    return *cursor;
}

static const char *row_named(const char *name)
{
    size_t length = strlen(name);
    const char *text = NULL;

    while ((text = next_row(text)))
        if (strncasecmp(text, name, length) == 0 && strncmp(text + length, " |", 2) == 0)
            break;
    return text;
}

bool metric_table_find(const char *name, struct metric_row *row, char line[METRIC_ROW_SIZE])
{
    const char *text = row_named(name);

    if (!text)
        return false;
    split(text, row, line);
    if (!strchr(row->formula, ' ') && (text = row_named(row->formula)))
        split(text, row, line);
    return true;
}
