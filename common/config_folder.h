/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of conf.d, which lies beside jobmeter.conf. */
#ifndef JOBMETER_CONFIG_FOLDER_H
#define JOBMETER_CONFIG_FOLDER_H

#include "common/log.h"

#define CONFIG_FOLDER_IGNORED 1

typedef int config_file_visit(void *arg, const char *path, struct error *error);

/* Visit each in order, until one fails. Returns 0, also if there is no folder; -1; or
 * CONFIG_FOLDER_IGNORED, with the reason in error. */
int config_folder_each(const char *beside, config_file_visit *visit, void *arg,
                       struct error *error);

#endif
