/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a request asks for: the path below the portal's root, and the query. */
#ifndef JOBMETER_TARGET_H
#define JOBMETER_TARGET_H

#include <stddef.h>

#include "common/log.h"

#define TARGET_MAX_BYTES 8192
#define TARGET_MAX_PARTS 8
#define TARGET_MAX_ARGUMENTS 64

/* All its texts are decoded, and none is empty. */
struct target {
    size_t depth; /* how many folders below the root a browser takes it to be */
    size_t nparts;
    const char *parts[TARGET_MAX_PARTS]; /* "job" and "1234" */
    size_t narguments;
    struct argument {
        const char *name, *value;
    } arguments[TARGET_MAX_ARGUMENTS]; /* in the URL's order; a name may come several times */
    char text[TARGET_MAX_BYTES + 1];
};

/* The text is as in the URL, without the root's slash: "job/1234?step=0". */
int target_parse(struct target *target, const char *text, struct error *error);

#endif
