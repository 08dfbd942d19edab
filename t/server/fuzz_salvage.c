/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A damaged outbox and its write-ahead log, which are read without SQLite. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/salvage.h"
#include "t/input_files.h"

/* The copy lets a sanitizer see a value that reaches beyond its row. */
static void copy_values(const struct salvaged_row *row, void *arg)
{
    struct buffer copy = {0};

    for (size_t i = 0; row->types[i]; i++)
        put_bytes(&copy, row->bytes[i].data, row->bytes[i].size);
    free(copy.data);
}

static void salvage(void *arg)
{
    char file[PATH_MAX], log[PATH_MAX];

    snprintf(file, sizeof file, "%s/file", input_folder());
    snprintf(log, sizeof log, "%s/log", input_folder());
    salvage_rows(file, log, copy_values, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_files_play(data, size, (const char *[]){"file", "log", NULL}, salvage, NULL);
    return 0;
}
