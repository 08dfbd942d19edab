/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/unit.h"

#include <stdlib.h>
#include <string.h>

#include "report/timespec.h"

#define NOW 1773579845 /* 2026-03-15T14:04:05 in Berlin */
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

static void every_spelling_of_sacct_is_understood(void **state)
{
    static const char *const cases[][2] = {
        {"2026-03-02", "2026-03-02T00:00:00"},
        {"2026-03-02T14:30", "2026-03-02T14:30:00"},
        {"2026-03-02T14:30:15", "2026-03-02T14:30:15"},
        {" 2026-03-02 14:30 ", "2026-03-02T14:30:00"},
        {"2026-03-02t2:30PM", "2026-03-02T14:30:00"},
        {"2026-3-2", "2026-03-02T00:00:00"},
        {"2026-02", "2026-02-01T00:00:00"},
        {"03/2026", "2026-03-01T00:00:00"},
        {"3.2025", "2025-03-01T00:00:00"},
        {"2024-02-29", "2024-02-29T00:00:00"},
        {"2026-07-01T12:00", "2026-07-01T12:00:00"},
        {"0302", "2026-03-02T00:00:00"},
        {"0331", "2026-03-31T00:00:00"},
        {"1224", "2025-12-24T00:00:00"},
        {"030224", "2024-03-02T00:00:00"},
        {"3/2", "2026-03-02T00:00:00"},
        {"03.02.25", "2025-03-02T00:00:00"},
        {"03/02/2025", "2025-03-02T00:00:00"},
        {"03/02-14:30:15", "2026-03-02T14:30:15"},
        {"0302-9:05", "2026-03-02T09:05:00"},
        {"23:59", "2026-03-15T23:59:00"},
        {"12:10am", "2026-03-15T00:10:00"},
        {"12:10 PM", "2026-03-15T12:10:00"},
        {"Today", "2026-03-15T00:00:00"},
        {"midnight", "2026-03-15T00:00:00"},
        {"elevenses", "2026-03-15T11:00:00"},
        {"noon", "2026-03-15T12:00:00"},
        {"fika", "2026-03-15T15:00:00"},
        {"tomorrow teatime", "2026-03-16T16:00:00"},
        {"yesterday", "2026-03-14T00:00:00"},
        {"now", "2026-03-15T14:04:05"},
        {"now-65", "2026-03-15T14:03:00"},
        {"now+1hour", "2026-03-15T15:04:05"},
        {"NOW - 2 Days", "2026-03-13T14:04:05"},
        {"now+3weeks", "2026-04-05T15:04:05"},
        {"now-1month", "2026-02-15T14:04:05"},
        {"now-2 Years", "2024-03-15T14:04:05"},
        {"now+4mo", "2026-07-15T14:04:05"},
        {"now-2d", "2026-03-13T14:04:05"},
        {"now-30mins\r\n", "2026-03-15T13:34:05"},
        {"2026/03/02", "2026-03-02T00:00:00"},
        {"20260302", "2026-03-02T00:00:00"},
        {"2026-03-02T14:30:00Z", "2026-03-02T15:30:00"},
        {"2026-03-02T14:30:00-05:00", "2026-03-02T20:30:00"},
        {"2026-03-02 14:30 +0530", "2026-03-02T10:00:00"},
        {"3pm", "2026-03-15T15:00:00"},
        {"1773579845", "2026-03-15T14:04:05"},
        {"uts1773579845", "2026-03-15T14:04:05"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error error;
        char text[TIME_SIZE];
        int64_t time = 0;
        if (time_parse(cases[i][0], NOW, &time, &error) < 0)
            fail_msg("%s", error.text);
        assert_string_equal(time_format(text, time, NULL), cases[i][1]);
    }
}

static void a_bad_time_names_the_nearest_valid_one(void **state)
{
    static const char *const cases[][2] = {
        {"2026-02-30", "mean 2026-02-28?"},
        {"2026-13-01", "mean 2026-12-01?"},
        {"2026", "mean 2026-01-01?"},
        {"24.02.", "mean 2026-02-24?"},
        {"25:00", "mean 2026-03-15T23:59:59?"},
        {"14:75", "mean 2026-03-15T14:59:00?"},
        {"14:30pm", "mean 2026-03-15T14:30:00?"},
        {"2026-03-02T14", "mean 2026-03-02?"},
        {"now-2m", "mean now-2minutes?"},
        {"02.03.2026", "mean 2026-03-02?"},
        {"2days", "mean now-2days?"},
        {"-2h", "mean now-2h?"},
        {"3 weeks ago", "mean now-3 weeks?"},
        {"now-2fortnights", "times look like"},
        {"tuesday", "times look like"},
        {"november", "times look like"},
        {"monday", "times look like"},
        {"Mar-2", "times look like"},
        {"yesterdy", "mean yesterday?"},
        {"", "times look like"},
        {"now-", "times look like"},
        {"now+999999999weeks", "times look like"},
        {"noon noon", "is not a time"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error error = {"it was taken"};
        int64_t time;
        time_parse(cases[i][0], NOW, &time, &error);
        if (!strstr(error.text, cases[i][1]))
            fail_msg("'%s' should give \"%s\": %s", cases[i][0], cases[i][1], error.text);
    }
}

static void time_limits_are_minutes_rounded_up(void **state)
{
    static const struct {
        const char *text;
        int64_t minutes;
    } cases[] = {
        {"5", 5},
        {"5:01", 6},
        {"2:03:00", 123},
        {"1-2", 1560},
        {"1-2:3", 1563},
        {"1-02:03:04", 1564},
        {"Unlimited", UINT32_MAX},
        {"", -1},
        {"0", -1},
        {"1:2:3:4", -1},
        {"1-", -1},
        {"5m", -1},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        int64_t minutes;
        if (timelimit_parse(cases[i].text, &minutes, NULL) < 0)
            minutes = -1;
        assert_int_equal(minutes, cases[i].minutes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_sacct_is_understood),
        cmocka_unit_test(a_bad_time_names_the_nearest_valid_one),
        cmocka_unit_test(time_limits_are_minutes_rounded_up),
    };
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
