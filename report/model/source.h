/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where every report gets its rows: the server, or a database file. The source also decides who is
 * looking, so a report can show only what its viewer may see. For one thread at a time. */
#ifndef JOBMETER_SOURCE_H
#define JOBMETER_SOURCE_H

#include "common/config.h"
#include "store/module.h"

#define MAX_NAME_ENTRY (1024 * 1024) /* a group's entry lists all its members */

/* The configuration's server takes this process's user for the viewer. The configuration must
 * outlast the source. */
struct source *source_open_server(const struct config *config, struct error *error);

/* The module is that of store_load(). */
struct source *source_open_database(const struct store_module *module, const char *path,
                                    struct viewer viewer, struct error *error);
void source_close(struct source *source);

/* Ask the server for that user from now on, which it grants only to portal_user. */
void source_name_viewer(struct source *source, uint32_t uid);

struct source_viewer {
    uint32_t uid;
    bool is_admin;
    bool is_coordinator; /* of any account, as far as the server knows */
};

/* Whom the source takes to be looking. */
int source_get_viewer(struct source *source, struct source_viewer *viewer, struct error *error);

/* Have each query tell how many rows it has read, and 0 when it ends. NULL stops that. */
void source_set_progress(struct source *source, void (*progress)(size_t nrows));

/* This machine's name for a user or a group, or else the number. It lasts until the next call. */
const char *source_local_name(struct source *source, int64_t id, bool is_group);

/* Return 0 to go on, or fill error and return -1. The row lasts for the call: see row_copy().
 * Where Slurm gave no name for a user, the row has the local one. */
typedef int row_visitor(const struct row *row, void *arg, struct error *error);

/* Visit each row of the answer as it arrives. A visitor must not query the same source. */
int source_query(struct source *source, const struct query *query, row_visitor *visit, void *arg,
                 struct error *error);

/* Fill error for an id that selected nothing, with what to try, and return -1. */
int source_no_such_job(struct source *source, const char *id, struct error *error);

#endif
