/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "jobmeterd -t": checking the configuration, and the site's groups and arch files. */
#ifndef JOBMETER_CONFIG_TEST_H
#define JOBMETER_CONFIG_TEST_H

#include "common/config.h"

/* Logs each mistake. With only_warn, a setting that has no effect is no failure. */
int config_test(const struct config *config, bool only_warn, struct error *error);

#endif
