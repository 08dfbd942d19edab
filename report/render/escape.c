/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/escape.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define HEX_WIDTH 4
#define SHORT_CELL 32
#define NOT_UTF8 UINT32_MAX

struct character {
    uint32_t code;
    size_t size; /* in bytes; 1 if NOT_UTF8 */
};

static bool is_printable_ascii(char c)
{
    return c >= ' ' && c <= '~';
}

static struct character decode(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    static const struct character invalid = {NOT_UTF8, 1};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80)
        return (struct character){bytes[0], 1};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return invalid;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return (struct character){code, size};
}

/* C0 and C1 controls, line and paragraph separators, and the bidirectional overrides. */
static bool is_unsafe(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == NOT_UTF8;
}

/* Set once, and never changed. Opening it takes too long to do for each character. */
static locale_t utf8;
static pthread_once_t utf8_once = PTHREAD_ONCE_INIT;

static void open_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static size_t character_width(struct character c)
{
    if (is_unsafe(c.code))
        return HEX_WIDTH * c.size;
    if (c.size == 1)
        return 1;
    pthread_once(&utf8_once, open_utf8);
    if (!utf8)
        return 1;
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)c.code);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

static void put_hex(FILE *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        fprintf(out, "\\x%02x", (unsigned char)text[i]);
}

/* Write the first character, and return what follows it. */
static inline const char *put_character(FILE *out, const char *text)
{
    if (is_printable_ascii(*text)) {
        putc_unlocked(*text, out);
        return text + 1;
    }
    struct character c = decode(text);
    if (is_unsafe(c.code))
        put_hex(out, text, c.size);
    else
        fwrite_unlocked(text, 1, c.size, out);
    return text + c.size;
}

void put_text(FILE *out, const char *text)
{
    while (*text)
        text = put_character(out, text);
}

/* The end of the longest start of text that fits in limit columns, and its width. */
static const char *fit(const char *text, size_t limit, size_t *width)
{
    size_t used = 0;
    for (; used < limit && is_printable_ascii(*text); text++)
        used++;
    while (*text) {
        struct character c = decode(text);
        size_t columns = character_width(c);
        if (used + columns > limit)
            break;
        used += columns;
        text += c.size;
    }
    *width = used;
    return text;
}

size_t text_width(const char *text)
{
    size_t width;
    fit(text, SIZE_MAX, &width);
    return width;
}

char *text_shorten(char *out, size_t size, const char *text, size_t width)
{
    size_t used;
    const char *end = fit(text, width, &used);
    if (*end || (size_t)(end - text) >= size) {
        width -= 3;
        while ((size_t)((end = fit(text, width, &used)) - text) + 3 >= size && width > 0)
            width--;
        end = width > 0 ? end : text;
    }
    stpcpy(mempcpy(out, text, (size_t)(end - text)), *end ? "..." : "");
    return out;
}

void put_repeated(FILE *out, char c, size_t count)
{
    while (count-- > 0)
        putc_unlocked(c, out);
}

void put_cell(FILE *out, const char *text, int width)
{
    size_t room = (size_t)abs(width), used = 0;
    char padded[SHORT_CELL];

    /* Nearly every cell is short and plain, and is quicker written in one piece. */
    while (is_printable_ascii(text[used]))
        used++;
    if (!text[used] && used <= room && room <= sizeof(padded)) {
        memset(padded, ' ', sizeof(padded));
        memcpy(padded + (width > 0 ? room - used : 0), text, used);
        fwrite_unlocked(padded, 1, room, out);
        return;
    }
    if (room == 0)
        return;
    const char *end = fit(text, room, &used);
    bool cut = *end != '\0';
    if (cut) {
        end = fit(text, room - 1, &used);
        used++;
    }
    put_repeated(out, ' ', width > 0 ? room - used : 0);
    while (text < end)
        text = put_character(out, text);
    if (cut)
        putc_unlocked('+', out);
    put_repeated(out, ' ', width < 0 ? room - used : 0);
}

/* A field that ends in the start of a long delimiter would also move the split. */
static bool starts_delimiter(const char *text, const char *delimiter)
{
    return *text == *delimiter && strncmp(text, delimiter, strnlen(text, strlen(delimiter))) == 0;
}

void put_parsable(FILE *out, const char *text, const char *delimiter)
{
    while (*text) {
        if (starts_delimiter(text, delimiter))
            put_hex(out, text++, 1);
        else
            text = put_character(out, text);
    }
}

static bool is_formula(const char *text)
{
    while (*text == ' ')
        text++;
    if (*text == '-')
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    return *text == '=' || *text == '+' || *text == '@';
}

void put_csv(FILE *out, const char *text)
{
    /* Spreadsheets in many countries split at semicolons. */
    bool quoted = strpbrk(text, "\",;") != NULL;
    if (quoted)
        putc_unlocked('"', out);
    if (is_formula(text))
        putc_unlocked('\'', out);
    while (*text) {
        if (*text == '"')
            putc_unlocked('"', out);
        text = put_character(out, text);
    }
    if (quoted)
        putc_unlocked('"', out);
}

void put_json(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        if (is_printable_ascii(*text) && *text != '"' && *text != '\\') {
            putc_unlocked(*text++, out);
            continue;
        }
        struct character c = decode(text);
        if (c.code == '"' || c.code == '\\' || c.code == NOT_UTF8)
            putc_unlocked('\\', out);
        if (c.code != NOT_UTF8 && is_unsafe(c.code))
            fprintf(out, "\\u%04x", c.code);
        else
            put_character(out, text);
        text += c.size;
    }
    putc_unlocked('"', out);
}

void put_html(FILE *out, const char *text)
{
    while (*text) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text++);
        else
            text = put_character(out, text);
    }
}

void put_element(FILE *out, const char *start, const char *text, const char *end)
{
    fputs(start, out);
    put_html(out, text);
    fputs(end, out);
}

char *url_append(char *out, size_t size, const char *text)
{
    for (char *end = strchr(out, '\0'); *text && end + sizeof("%HH") <= out + size; text++) {
        unsigned char byte = (unsigned char)*text;
        bool is_plain = byte < 0x80 && (isalnum(byte) || strchr("-._~,", byte));

        end += sprintf(end, is_plain ? "%c" : "%%%02X", byte);
    }
    return out;
}
