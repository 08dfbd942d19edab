/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timespec.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libcounters/base.h"
#include "report/nearest.h"

#define STANDARD "%FT%T"
#define FORMS "times look like 2026-03-02T14:30, 03/02, 14:30, today or now-2days"
#define KEYWORD_SIZE 16
#define EPOCH_DIGITS 10 /* seconds since 1970 have them, and no date does */
#define LAST_YEAR 9999

struct word {
    const char *name;
    int value;
};

static const struct word days[] = {{"today", 0}, {"tomorrow", 1}, {"yesterday", -1}};
static const struct word hours[] = {
    {"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
/* The start of a name will do, but "m" might be months. */
static const struct word units[] = {{"seconds", 1},  {"minutes", 60},   {"hours", 3600},
                                    {"days", 86400}, {"weeks", 604800}, {"secs", 1},
                                    {"mins", 60},    {"hrs", 3600}};

struct parser {
    const char *text, *rest;
    time_t now;
    struct tm today, time;
    bool has_date, has_clock;
    bool repaired;         /* a number was out of range, and time holds the nearest */
    char offer[TIME_SIZE]; /* a better spelling */
};

/* Take up to that many digits, and return how many there were. */
static int take_digits(struct parser *parser, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && isdigit((unsigned char)*parser->rest); count++)
        *number = *number * 10 + (*parser->rest++ - '0');
    return count;
}

static bool take_text(struct parser *parser, const char *text)
{
    size_t length = strlen(text);
    bool found = strncasecmp(parser->rest, text, length) == 0;
    parser->rest += found ? length : 0;
    return found;
}

static const struct word *take_word(struct parser *parser, const struct word *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take_text(parser, words[i].name))
            return &words[i];
    return NULL;
}

static void skip(struct parser *parser, const char *characters)
{
    parser->rest += strspn(parser->rest, characters);
}

static int clamp(struct parser *parser, int number, int low, int high)
{
    parser->repaired |= number < low || number > high;
    return number < low ? low : number > high ? high : number;
}

/* Copy the letters that come next, and return their number. */
static size_t peek_word(const struct parser *parser, char word[KEYWORD_SIZE])
{
    size_t length = 0;
    for (; length < KEYWORD_SIZE - 1 && isalpha((unsigned char)parser->rest[length]); length++)
        word[length] = parser->rest[length];
    word[length] = '\0';
    return length;
}

/* Offer the text with its next word replaced. */
static bool offer_word(struct parser *parser, const struct nearest *nearest)
{
    if (*nearest->typed && nearest->best)
        snprintf(parser->offer, sizeof(parser->offer), "%.*s%s%.30s",
                 (int)(parser->rest - parser->text), parser->text, nearest->best,
                 parser->rest + strlen(nearest->typed));
    return false;
}

static bool take_unit(struct parser *parser, int *seconds)
{
    char word[KEYWORD_SIZE];
    size_t length = peek_word(parser, word);
    struct nearest nearest = {.typed = word};
    *seconds = 1;
    for (size_t i = 0; length > 0 && i < COUNT_OF(units); i++) {
        if (strcasecmp(word, "m") != 0 && strncasecmp(word, units[i].name, length) == 0) {
            parser->rest += length;
            *seconds = units[i].value;
            return true;
        }
        if (!nearest.best && tolower((unsigned char)*word) == *units[i].name)
            nearest.best = units[i].name;
    }
    return length == 0 || offer_word(parser, &nearest);
}

/* The months in "month", "mo", "years" or "y", which it takes; else 0. */
static int take_months(struct parser *parser)
{
    char word[KEYWORD_SIZE];
    size_t length = peek_word(parser, word);
    int months = length >= 2 && strncasecmp(word, "months", length) == 0  ? 1
                 : length >= 1 && strncasecmp(word, "years", length) == 0 ? 12
                                                                          : 0;
    parser->rest += months ? length : 0;
    return months;
}

static void set_date(struct parser *parser, int year, int month, int day)
{
    parser->time.tm_year = clamp(parser, year, 1970, LAST_YEAR) - 1900;
    parser->time.tm_mon = clamp(parser, month, 1, 12) - 1;
    /* Day 0 of the next month is the last of this one. */
    struct tm last = {.tm_year = parser->time.tm_year, .tm_mon = parser->time.tm_mon + 1};
    timegm(&last);
    parser->time.tm_mday = clamp(parser, day, 1, last.tm_mday);
}

/* By the calendar: a month before 31 March is the last day of February. */
static int64_t add_months(struct parser *parser, int64_t months)
{
    struct parser moved = {0};

    localtime_r(&parser->now, &moved.time);
    int64_t month = 12 * (moved.time.tm_year + INT64_C(1900)) + moved.time.tm_mon + months;
    if (month / 12 < 1970 || month / 12 > LAST_YEAR)
        return months < 0 ? 0 : INT64_MAX;
    set_date(&moved, (int)(month / 12), (int)(month % 12) + 1, moved.time.tm_mday);
    moved.time.tm_isdst = -1;
    return mktime(&moved.time);
}

/* What follows "now". */
static bool take_offset(struct parser *parser, int64_t *result)
{
    int count = 0, unit = 1;
    skip(parser, " \t");
    int sign = take_text(parser, "-") ? -1 : take_text(parser, "+") ? 1 : 0;
    skip(parser, " \t");
    if (sign && take_digits(parser, 9, &count) == 0)
        return false;
    skip(parser, " \t");
    int months = sign ? take_months(parser) : 0;
    if (sign && !months && !take_unit(parser, &unit))
        return false;
    skip(parser, " \t\r\n");
    *result = months ? add_months(parser, (int64_t)sign * count * months)
                     : parser->now + (int64_t)sign * count * unit;
    return *parser->rest == '\0' && *result < (LAST_YEAR - 1970) * INT64_C(365) * 86400;
}

static bool take_clock(struct parser *parser)
{
    int hour, minute = 0, second = 0;
    take_digits(parser, 2, &hour);
    int digits = take_text(parser, ":") ? take_digits(parser, 2, &minute) : 2;
    if (take_text(parser, ":") && take_digits(parser, 2, &second) < 2)
        parser->repaired = true;
    parser->repaired |= digits < 2;
    skip(parser, " \t");
    if (take_text(parser, "pm"))
        hour = clamp(parser, hour > 12 ? hour - 12 : hour, hour > 12 ? hour : 0, 12) % 12 + 12;
    else if (take_text(parser, "am"))
        hour = clamp(parser, hour, 0, 12) % 12;
    if (hour > 23)
        minute = second = 60;
    parser->time.tm_hour = clamp(parser, hour, 0, 23);
    parser->time.tm_min = clamp(parser, minute, 0, 59);
    parser->time.tm_sec = clamp(parser, second, 0, 59);
    return true;
}

/* A date that starts with its year. */
static bool take_full_date(struct parser *parser)
{
    int year, month = 1, day = 1;
    take_digits(parser, 4, &year);
    skip(parser, "-/.");
    if (take_digits(parser, 2, &month) == 0)
        month = 1, parser->repaired = true;
    skip(parser, "-/.");
    if (take_digits(parser, 2, &day) == 0)
        day = 1;
    set_date(parser, year, month, day);
    return true;
}

/* MMDD[YY], with dots or slashes if wanted. Without a year it is the last such month. */
static bool take_short_date(struct parser *parser)
{
    int month, day, year;
    take_digits(parser, 2, &month);
    bool has_dots = *parser->rest == '.';
    bool has_separator = has_dots || *parser->rest == '/';
    skip(parser, "./");
    if (has_separator && strspn(parser->rest, "0123456789") == 4) { /* a month, as 03/2026 */
        take_digits(parser, 4, &year);
        set_date(parser, year, month, 1);
        return true;
    }
    if (take_digits(parser, 2, &day) == 0)
        return false;
    if (month > 12 && day <= 12) {
        int swapped = month;
        month = day, day = swapped, parser->repaired = true;
    }
    skip(parser, "./");
    int digits = take_digits(parser, 4, &year);
    if (digits == 0)
        year = parser->today.tm_year + 1900 - (month - 1 > parser->today.tm_mon);
    else if (digits == 2)
        year += 2000;
    else if (digits != 4)
        return false;
    /* sacct has no such form, and those who write it put the day first. */
    if (has_dots && digits == 4 && !parser->repaired && month != day && day <= 12) {
        snprintf(parser->offer, sizeof(parser->offer), "%04d-%02d-%02d", year, day, month);
        return false;
    }
    set_date(parser, year, month, day);
    return true;
}

static bool take_date(struct parser *parser)
{
    const char *rest = parser->rest;
    size_t digits = strspn(rest, "0123456789");
    /* No month is 19 or 20, and after MMDD comes at most one dash. */
    bool is_year = digits >= 4 && (strncmp(rest, "19", 2) == 0 || strncmp(rest, "20", 2) == 0 ||
                                   (digits == 4 && rest[4] == '-' && strchr(rest + 5, '-')));
    return is_year ? take_full_date(parser) : take_short_date(parser);
}

static bool offer_keyword(struct parser *parser)
{
    char word[KEYWORD_SIZE];
    struct nearest nearest = {.typed = word};
    peek_word(parser, word);
    nearest_offer(&nearest, "now");
    for (size_t i = 0; i < COUNT_OF(days); i++)
        nearest_offer(&nearest, days[i].name);
    for (size_t i = 0; i < COUNT_OF(hours); i++)
        nearest_offer(&nearest, hours[i].name);
    return nearest.is_near && offer_word(parser, &nearest);
}

/* Take a date or a time of day; each may come once. */
static bool take_part(struct parser *parser)
{
    const char *rest = parser->rest;
    const struct word *word;
    const char *after = rest + strspn(rest, "0123456789"), *next = after + strspn(after, " ");
    bool is_clock = after > rest && after - rest <= 2 &&
                    (*after == ':' || !strncasecmp(next, "am", 2) || !strncasecmp(next, "pm", 2));

    if ((word = take_word(parser, hours, COUNT_OF(hours))) || is_clock) {
        if (parser->has_clock)
            return false;
        parser->has_clock = true;
        parser->time.tm_hour = word ? word->value : 0;
        return word || take_clock(parser);
    }
    if ((word = take_word(parser, days, COUNT_OF(days))) || isdigit((unsigned char)*rest)) {
        if (parser->has_date)
            return false;
        parser->has_date = true;
        parser->time.tm_mday += word ? word->value : 0;
        return word || (parser->has_date = take_date(parser));
    }
    return offer_keyword(parser);
}

/* Z, +01:00 or -0500, as "date -Is" and many programs end a time. */
static bool take_zone(struct parser *parser, int *offset)
{
    struct parser ahead = *parser;
    int hour = 0, minute = 0;
    int sign = take_text(&ahead, "+") ? 1 : take_text(&ahead, "-") ? -1 : 0;
    bool found = sign ? take_digits(&ahead, 2, &hour) == 2
                      : take_text(&ahead, "z") || take_text(&ahead, "utc");
    skip(&ahead, ":");
    take_digits(&ahead, sign ? 2 : 0, &minute);
    skip(&ahead, " \t\r\n");
    *offset = sign * (hour * 3600 + minute * 60);
    return found && !*ahead.rest && hour < 24 && minute < 60;
}

static bool take_time(struct parser *parser, int64_t *result)
{
    skip(parser, " \t");
    if (take_text(parser, "now"))
        return take_offset(parser, result);
    size_t digits = strspn(parser->rest, "0123456789");
    if (take_text(parser, "uts") || take_text(parser, "@") || digits == EPOCH_DIGITS) {
        digits = strspn(parser->rest, "0123456789");
        *result = strtoll(parser->rest, NULL, 10);
        return digits > 0 && digits <= 11 && !parser->rest[digits];
    }
    do {
        if (!take_part(parser))
            return false;
        int offset;
        if (parser->has_date && parser->has_clock && take_zone(parser, &offset)) {
            *result = timegm(&parser->time) - offset;
            return true;
        }
        skip(parser, " \t\r\n-");
        if ((*parser->rest == 'T' || *parser->rest == 't') &&
            isdigit((unsigned char)parser->rest[1]))
            parser->rest++;
    } while (*parser->rest);
    *result = mktime(&parser->time);
    return true;
}

static bool parse(struct parser *parser, const char *text, time_t now, int64_t *result)
{
    *parser = (struct parser){.text = text, .rest = text, .now = now, .time.tm_isdst = -1};
    localtime_r(&now, &parser->today);
    parser->time.tm_year = parser->today.tm_year;
    parser->time.tm_mon = parser->today.tm_mon;
    parser->time.tm_mday = parser->today.tm_mday;
    return take_time(parser, result);
}

int time_parse(const char *text, time_t now, int64_t *result, struct error *error)
{
    struct parser parser, check;
    bool parsed = parse(&parser, text, now, result);
    if (parsed && !parser.repaired) {
        /* 0 means "not given" in a query, and no job is older. */
        *result = *result < 1 ? 1 : *result;
        return 0;
    }
    if (!parsed && !*parser.offer && strpbrk(text, "0123456789")) { /* 2days, -2days, 2 days ago */
        const char *start = text + strspn(text, " -"), *ago = strcasestr(start, " ago");
        snprintf(parser.offer, sizeof(parser.offer), "now-%.*s", ago ? (int)(ago - start) : 60,
                 start);
    }
    if (!parse(&check, parser.offer, now, result) || check.repaired)
        *parser.offer = '\0';
    if (!*parser.offer && (parser.has_date || parser.has_clock)) {
        mktime(&parser.time);
        strftime(parser.offer, sizeof(parser.offer), parser.has_clock ? STANDARD : "%F",
                 &parser.time);
    }
    if (*parser.offer)
        return fail(error, "'%.60s' is not a time: did you mean %s?", text, parser.offer);
    return fail(error, "'%.60s' is not a time: " FORMS, text);
}

int timelimit_parse(const char *text, int64_t *minutes, struct error *error)
{
    struct parser parser = {.rest = text};
    int parts[3] = {0}, count = 0, day_count = 0;

    if (!strcasecmp(text, "unlimited") || !strcasecmp(text, "infinite") || !strcmp(text, "-1")) {
        *minutes = UINT32_MAX;
        return 0;
    }
    bool has_days = strchr(text, '-');
    bool valid = !has_days || (take_digits(&parser, 6, &day_count) && take_text(&parser, "-"));
    do
        valid = valid && take_digits(&parser, 9, &parts[count++]);
    while (valid && count < 3 && take_text(&parser, ":"));

    int64_t seconds = (int64_t)day_count * 86400, unit = has_days || count == 3 ? 3600 : 60;
    for (int i = 0; i < count; i++, unit /= 60)
        seconds += parts[i] * unit;
    *minutes = (seconds + 59) / 60;
    if (!valid || *parser.rest || *minutes == 0 || *minutes >= UINT32_MAX)
        return fail(error, "'%.60s' is not a time limit: give minutes, H:M:S or D-H:M:S", text);
    return 0;
}

static const char *relative_format(const struct tm *when)
{
    struct tm today;
    localtime_r(&(time_t){time(NULL)}, &today);
    /* Slurm's measure, by which another year is always far off. */
    int distance = 1000 * (when->tm_year - today.tm_year) + when->tm_yday - today.tm_yday;
    if (abs(distance) <= 1)
        return distance == 0 ? "%H:%M:%S" : distance < 0 ? "Ystday %H:%M" : "Tomorr %H:%M";
    if (abs(distance) > 365)
        return "%-d %b %Y";
    return distance < 0 || distance > 6 ? "%-d %b %H:%M" : "%a %H:%M";
}

char *time_format(char out[TIME_SIZE], int64_t seconds, const char *format)
{
    struct tm when;
    *out = '\0';
    if (!localtime_r(&(time_t){seconds}, &when))
        return out;
    if (format && strcmp(format, "relative") == 0)
        format = relative_format(&when);
    else if (!format || !strchr(format, '%'))
        format = STANDARD;
    if (strftime(out, TIME_SIZE, format, &when) == 0)
        *out = '\0';
    return out;
}
