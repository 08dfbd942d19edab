/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>
#include <string.h>

#include "report/timespec.h"

#define NOW 1773579845

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), standard[TIME_SIZE];
    struct error error;
    int64_t time, again;

    /* Whatever is taken can be printed, and what is printed is taken. */
    if (text && time_parse(text, NOW, &time, &error) == 0 && time > 86400 &&
        time_parse(time_format(standard, time, NULL), NOW, &again, &error) < 0)
        abort();
    if (text)
        timelimit_parse(text, &time, &error);
    free(text);
    return 0;
}
