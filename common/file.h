/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The small files of /proc and /sys. */
#ifndef JOBMETER_FILE_H
#define JOBMETER_FILE_H

#include <stddef.h>

#include "common/log.h"

/* Read the start of the file whose path the format gives, as a string. */
int file_read(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* The folder that stands for "/" on a modelled node, as in libcounters; otherwise "". */
const char *file_sysroot(void);

#endif
