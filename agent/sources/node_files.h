/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of /sys and /proc from which the node's own sources read. */
#ifndef JOBMETER_NODE_FILES_H
#define JOBMETER_NODE_FILES_H

#include <stdbool.h>
#include <stdint.h>

/* These two take paths from the top of the node, which for a modelled one is a folder. */
bool node_has(const char *pattern);

/* Visit each match of a shell pattern, in order. Returns how many there were. */
int node_glob(const char *pattern, void (*visit)(const char *path, void *arg), void *arg);

bool folder_has(const char *folder, const char *pattern);

/* A decimal number at the start of a text, which ends there or goes on with a space or an "@". */
bool parse_count(const char *text, uint64_t *count);

/* The same for a file. */
bool read_count(const char *folder, const char *file, uint64_t *count);

/* The last part of a path, or with skip an earlier one. */
char *path_part(char *part, int size, const char *path, int skip);

#endif
