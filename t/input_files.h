/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the fuzz targets of code that reads files. The input is a row of pieces, and each begins with
 * a line "== PATH". If the target lists that path, the rest of the piece becomes that file, in a
 * temporary folder. Any other piece, such as "== read", has the target read the files so far. */
#ifndef JOBMETER_T_INPUT_FILES_H
#define JOBMETER_T_INPUT_FILES_H

#include <stddef.h>
#include <stdint.h>

/* It is the same for all inputs, and $JOBMETER_SYSROOT names it. */
const char *input_folder(void);

/* The paths end with NULL. read_files is also called after the last piece. The folder is left
 * empty. */
void input_files_play(const uint8_t *data, size_t size, const char *const paths[],
                      void (*read_files)(void *arg), void *arg);

#endif
