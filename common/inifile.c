/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/inifile.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

#define MAX_LINE 1024
#define MAX_COMMENT (1024 * 1024)
#define MAX_LINES 10000
#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
    FILE *file;
    inifile_visit *visit;
    void *arg;
    int *line;
    int failed_line;
    struct error error;
    char section[MAX_LINE];
};

static void check(struct reader *reader, int rc)
{
    if (rc < 0 && !reader->failed_line)
        reader->failed_line = *reader->line;
}

/* inih would end a header at its first "]" and cut it at 49 bytes, which host lists outgrow. */
static int take_header(struct reader *reader, const char *text)
{
    const char *start = text + 1 + strspn(text + 1, BLANKS);
    const char *end = memrchr(start, ']', strcspn(start, "#;"));

    if (!end)
        return fail(&reader->error, "the section's name lacks its closing \"]\"");
    if (!strchr("#;", end[1 + strspn(end + 1, BLANKS)]))
        return fail(&reader->error, "text follows the section's name; start a new line for it");
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    snprintf(reader->section, sizeof reader->section, "%.*s", (int)(end - start), start);
    return reader->visit(reader->arg, reader->section, NULL, NULL, &reader->error);
}

/* The next byte, with LF for any end of a line and a space for a no-break space, which comes along
 * with text copied from a web page. */
static int next_byte(FILE *file)
{
    int byte = getc(file), after;

    if (byte != '\r' && byte != 0xc2)
        return byte;
    if ((after = getc(file)) == 0xa0 && byte == 0xc2)
        return ' ';
    if (after != '\n' || byte != '\r')
        ungetc(after, file);
    return byte == '\r' ? '\n' : byte;
}

/* Read a line, without its indentation, its comment and the blanks at its end. */
static int read_line(FILE *file, char line[MAX_LINE], struct error *error)
{
    size_t length = 0, nread = 0;
    bool in_comment = false;

    for (int byte; (byte = next_byte(file)) != EOF && byte != '\n';) {
        if (byte == '\0')
            return fail(error, "the file is UTF-16, or not text at all; save it as UTF-8");
        if (++nread > MAX_COMMENT || length == MAX_LINE - 1)
            return fail(error, "the line is longer than %d bytes", MAX_LINE - 2);
        in_comment |= strchr("#;", byte) && (length == 0 || strchr(BLANKS, line[length - 1]));
        if (!in_comment && (length > 0 || !strchr(BLANKS, byte)))
            line[length++] = (char)byte;
        if (nread == 3 && length == 3 && memcmp(line, BYTE_ORDER_MARK, 3) == 0)
            length = 0;
    }
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    line[length] = '\0';
    return 0;
}

/* Hands inih one line. It would take indentation for a continuation. */
static char *next_line(char *buffer, int size, void *arg)
{
    struct reader *reader = arg;
    char line[MAX_LINE] = "";

    if (reader->failed_line || ungetc(getc(reader->file), reader->file) == EOF)
        return NULL;
    buffer[0] = '\0';
    if (++*reader->line > MAX_LINES)
        check(reader, fail(&reader->error, "the file is longer than %d lines", MAX_LINES));
    else if (read_line(reader->file, line, &reader->error) < 0)
        check(reader, -1);
    else if (*line == '[')
        check(reader, take_header(reader, line));
    else if (snprintf(buffer, (size_t)size, "%s", line) >= size - 1)
        check(reader, fail(&reader->error, "the setting is longer than %d bytes", size - 2));
    return reader->failed_line ? NULL : buffer;
}

static int take_pair(void *arg, const char *section, const char *key, const char *value)
{
    struct reader *reader = arg;
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    char unquoted[MAX_LINE];

    (void)section;
    if (closing && !closing[1]) {
        snprintf(unquoted, sizeof unquoted, "%.*s", (int)(closing - value) - 1, value + 1);
        value = unquoted;
    }
    check(reader, reader->visit(reader->arg, reader->section, key, value, &reader->error));
    return !reader->failed_line;
}

int inifile_read_counting(FILE *file, const char *name, inifile_visit *visit, void *arg,
                          int *current_line, struct error *error)
{
    struct reader reader = {.file = file, .visit = visit, .arg = arg, .line = current_line};

    *current_line = 0;
    int line = ini_parse_stream(next_line, &reader, take_pair, &reader);

    if (line < 0 || ferror(file))
        return fail(error, "cannot read %s: %s", name, strerror(errno));
    if (line > 0 && line != reader.failed_line)
        return fail(error, "%s:%d: expected \"key = value\" or \"[section]\"", name, line);
    if (reader.failed_line)
        return fail(error, "%s:%d: %s", name, reader.failed_line, reader.error.text);
    return 0;
}

int inifile_read(FILE *file, const char *name, inifile_visit *visit, void *arg, struct error *error)
{
    int line;

    return inifile_read_counting(file, name, visit, arg, &line, error);
}
