/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration as the server needs it, checked. */
#ifndef JOBMETER_SETTINGS_H
#define JOBMETER_SETTINGS_H

#include "server/server.h"

/* The path may be NULL, as for config_load. */
struct settings *settings_load(const char *path, struct error *error);

/* With all earlier ones. */
void settings_destroy(struct settings *settings);

/* Fail unless this process is server_user, for whom alone clients seal their credentials. */
int settings_check_user(const struct settings *settings, struct error *error);

/* Fail if the database, or the program for the digests, could not be used on this host. */
int settings_check_files(const struct settings *settings, struct error *error);

/* Fail if newer differs in what only a restart can change. */
int settings_check_reload(const struct settings *now, const struct settings *newer,
                          struct error *error);

#endif
