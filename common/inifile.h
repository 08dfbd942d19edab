/* SPDX-License-Identifier: GPL-2.0-or-later */
/* INI files as people save them: CRLF or CR, a byte-order mark, indentation, quoted values. */
#ifndef JOBMETER_INIFILE_H
#define JOBMETER_INIFILE_H

#include <stdio.h>

#include "common/log.h"

/* Called with a NULL key for a section's header, then for each of its keys. Returns 0, or fails
 * with the cause and the fix. Before the first header the section is empty. */
typedef int inifile_visit(void *arg, const char *section, const char *key, const char *value,
                          struct error *error);

/* Stops at the first fault, and puts "name:line: " before it. */
int inifile_read(FILE *file, const char *name, inifile_visit *visit, void *arg,
                 struct error *error);

/* The same, for a visitor that needs the number of its line. */
int inifile_read_counting(FILE *file, const char *name, inifile_visit *visit, void *arg,
                          int *current_line, struct error *error);

#endif
