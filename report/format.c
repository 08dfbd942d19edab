/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_UNIT 24
#define EXACT_BELOW 9e15 /* a double holds every whole number up to here */

static const double powers_of_ten[] = {1,   1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                       1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

static char *no_value(char *out)
{
    return memcpy(out, "-", 2);
}

char *write_digits(char *at, uint64_t value, int at_least)
{
    int count = 1;
    for (uint64_t next = 10; count < 20 && value >= next; next *= 10)
        count++;
    char *end = at + (count > at_least ? count : at_least);
    for (char *digit = end; digit > at; value /= 10)
        *--digit = (char)('0' + value % 10);
    *end = '\0';
    return end;
}

static char *write_fixed(char *at, double value, int decimals)
{
    double scaled = fabs(value) * powers_of_ten[decimals];
    if (scaled >= EXACT_BELOW)
        return at + sprintf(at, "%.9g", value);
    uint64_t digits = (uint64_t)llrint(scaled), one = (uint64_t)powers_of_ten[decimals];
    if (value < 0 && digits > 0)
        *at++ = '-';
    at = write_digits(at, digits / one, 1);
    if (decimals == 0)
        return at;
    *at++ = '.';
    return write_digits(at, digits % one, decimals);
}

static char *write_three_digits(char *at, double value)
{
    int decimals = 0;
    while (value != 0 && decimals < 9 && fabs(value) * powers_of_ten[decimals] < 99.95)
        decimals++;
    return write_fixed(at, value, decimals);
}

char *format_integer(char out[FORMAT_SIZE], int64_t value)
{
    out[0] = '-';
    write_digits(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
    return out;
}

char *format_fixed(char out[FORMAT_SIZE], double value, int decimals)
{
    if (!isfinite(value))
        return no_value(out);
    write_fixed(out, value, decimals);
    return out;
}

char *format_number(char out[FORMAT_SIZE], double value)
{
    double size = fabs(value);
    if (!isfinite(value))
        return no_value(out);
    if (size >= EXACT_BELOW || (size < 1e-4 && size > 0)) {
        snprintf(out, FORMAT_SIZE, size < 1 ? "%.9g" : "%.17g", value);
        return out;
    }
    int decimals = 0;
    while (decimals < 12 && size * powers_of_ten[decimals] < 1e11)
        decimals++;
    char *end = write_fixed(out, value, decimals);
    if (decimals > 0) {
        while (end[-1] == '0')
            end--;
        end[end[-1] == '.' ? -1 : 0] = '\0';
    }
    return out;
}

char *format_field(char out[FORMAT_SIZE], double value)
{
    out[0] = '\0';
    return isfinite(value) ? format_number(out, value) : out;
}

char *format_plain(char out[FORMAT_SIZE], double value)
{
    if (!isfinite(value))
        return no_value(out);
    write_three_digits(out, value);
    return out;
}

char *format_si(char out[FORMAT_SIZE], double value, const char *unit)
{
    static const char prefixes[] = "num kMGTPEZY";
    if (!isfinite(value))
        return no_value(out);
    if (fabs(value) >= 999.5e3 && strcmp(unit, "g") == 0)
        return format_si(out, value / 1e6, "t");
    const char *prefix = prefixes + 3;
    for (; fabs(value) >= 999.5 && prefix[1]; prefix++)
        value /= 1000;
    for (; value != 0 && fabs(value) < 0.9995 && prefix > prefixes; prefix--)
        value *= 1000;
    char *at = write_three_digits(out, value);
    if (*unit)
        *at++ = ' ';
    if (*prefix != ' ')
        *at++ = *prefix;
    for (size_t i = 0; i < MAX_UNIT && unit[i]; i++)
        *at++ = unit[i];
    *at = '\0';
    return out;
}

char *format_memory(char out[FORMAT_SIZE], double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL};
    if (!isfinite(bytes))
        return no_value(out);
    size_t unit = 0;
    for (; bytes >= 999.5 && units[unit + 1]; unit++)
        bytes /= 1024;
    stpcpy(unit > 0 ? write_three_digits(out, bytes) : write_fixed(out, bytes, 0), units[unit]);
    return out;
}

char *format_percent(char out[FORMAT_SIZE], double share)
{
    if (!isfinite(share))
        return no_value(out);
    if (share > 0 && share < 0.0005)
        stpcpy(out, "<0.1%");
    else
        stpcpy(write_fixed(out, 100 * share, share != 0 && fabs(share) < 0.0995), "%");
    return out;
}

char *format_coverage(char out[FORMAT_SIZE], double share)
{
    return format_percent(out, share > 0.99 && share < 1 ? 0.99 : share);
}

char *format_duration(char out[FORMAT_SIZE], int64_t seconds)
{
    uint64_t left = seconds > 0 ? (uint64_t)seconds : 0;
    char *at = out;
    if (left >= 86400)
        at = stpcpy(write_digits(at, left / 86400, 1), "-");
    at = stpcpy(write_digits(at, left / 3600 % 24, 2), ":");
    at = stpcpy(write_digits(at, left / 60 % 60, 2), ":");
    write_digits(at, left % 60, 2);
    return out;
}

char *format_seconds(char out[FORMAT_SIZE], double seconds)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};

    if (!(seconds >= 59.95 && seconds < EXACT_BELOW))
        return format_si(out, seconds, "s");
    int64_t whole = llround(seconds);
    size_t i = 0;
    while (i < 2 && whole < units[i].seconds)
        i++;
    int64_t rest = whole % units[i].seconds / units[i + 1].seconds;
    int used = sprintf(out, "%" PRId64 " %s", whole / units[i].seconds, units[i].name);
    if (rest > 0)
        sprintf(out + used, " %d %s", (int)rest, units[i + 1].name);
    return out;
}

char *format_age(char out[FORMAT_SIZE], double seconds)
{
    if (!(seconds < 59.5))
        return format_seconds(out, round(seconds));
    stpcpy(write_fixed(out, fmax(0, seconds), 0), " s");
    return out;
}

char *format_value(char out[FORMAT_SIZE], double value, enum form form, const char *unit)
{
    if (form == FORM_COUNT)
        return format_fixed(out, value, value < 99.95 && fabs(value - round(value)) >= 0.05);
    if (form == FORM_SHARE || strcmp(unit, "%") == 0)
        return format_percent(out, form == FORM_SHARE ? value : value / 100);
    if (form == FORM_MEMORY)
        return format_memory(out, value);
    if (strcmp(unit, "s") == 0)
        return format_seconds(out, value);
    if (form == FORM_SI || (form == FORM_ANY && fabs(value) >= 1000))
        return format_si(out, value, unit);
    format_plain(out, value);
    return *unit && isfinite(value) ? format_append(out, FORMAT_SIZE, " %.*s", MAX_UNIT, unit)
                                    : out;
}

char *format_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out + used, size - used, format, arguments);
    va_end(arguments);
    return out;
}

const char *quality_mark(enum quality quality)
{
    static const char *const marks[NQUALITIES] = {
        [QUALITY_MEASURED] = "",   [QUALITY_SCALED] = "~",  [QUALITY_APPORTIONED] = "*",
        [QUALITY_ESTIMATED] = "^", [QUALITY_PARTIAL] = "!", [QUALITY_UNAVAILABLE] = "-",
    };
    return marks[quality];
}

char *format_marked(char text[FORMAT_SIZE], enum quality quality, unsigned *seen)
{
    if (quality == QUALITY_UNAVAILABLE || strcmp(text, "-") == 0) {
        quality = QUALITY_UNAVAILABLE;
        text[0] = '\0';
    }
    if (seen)
        *seen |= 1U << quality;
    stpcpy(text + strnlen(text, FORMAT_SIZE - 2), quality_mark(quality));
    return text;
}
