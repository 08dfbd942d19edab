/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running one of Slurm's commands. */
#ifndef JOBMETER_PROGRAM_H
#define JOBMETER_PROGRAM_H

#include <stddef.h>
#include <sys/types.h>

#include "common/log.h"

struct program {
    const char *const *argv;
    const char *variable; /* "NAME=VALUE" to add to its environment, or NULL */
    int stop_fd;          /* end it once this is readable */
    int patience_s;       /* or once it has been silent this long */

    /* Gets the output in large pieces, with a NUL after each, and may change it. Returns how much
     * it has used, or -1. The rest comes again; at the end, none may be left. */
    ssize_t (*consume)(char *text, size_t size, void *arg, struct error *error);
    void *arg;
};

/* It runs in UTC, and inherits none of the variables that change a command's output. If it fails,
 * the error has what it last said. */
int program_run(const struct program *program, struct error *error);

/* The same for a command that answers quickly. Each line comes without its newline, and may be
 * changed. */
int program_read_lines(const char *const *argv, int stop_fd, void (*take)(char *line, void *arg),
                       void *arg, struct error *error);

#endif
