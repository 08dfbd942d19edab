/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The release of Slurm that a plugin was built for, read from its file without running it. */
#ifndef JOBMETER_PLUGIN_VERSION_H
#define JOBMETER_PLUGIN_VERSION_H

#include <stddef.h>
#include <stdint.h>

#include "common/log.h"

#define VERSION_TEXT_SIZE 16

/* Slurm's own form: 0x16050b is 22.05.11. Returns text. */
char *version_format(char text[VERSION_TEXT_SIZE], uint32_t version);
#define VERSION_OF(number) version_format((char[VERSION_TEXT_SIZE]){""}, number)

/* From "24.11.5" or "slurm-wlm 22.05.8-1". Returns 0 for anything else. */
uint32_t version_parse(const char *text);

/* The value of plugin_version in a shared object for this machine, or 0 if there is none. */
uint32_t plugin_version_in(const unsigned char *image, size_t size);
uint32_t plugin_version_of(const char *path, struct error *error);

#endif
