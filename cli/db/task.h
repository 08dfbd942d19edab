/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the actions of "jobmeter db" share: the database, and the rule that it has one writer. While
 * the server runs it is that writer, and an action asks it for each step. */
#ifndef JOBMETER_DB_TASK_H
#define JOBMETER_DB_TASK_H

#include <jansson.h>

#include "common/config.h"
#include "store/module.h"

struct task {
    /* From the command line. */
    const char *path;
    const char *operand;
    const char *users, *nodes; /* lists, or NULL */
    int64_t since, before;     /* seconds since 1970, or 0 */
    int64_t keep;              /* or 0 */
    bool is_dry_run;

    const struct store_module *module;
    struct config *config; /* NULL until it is needed */
    struct store *store;   /* NULL if the server does the work */
    int lock_fd;
};

int task_load_config(struct task *task, struct error *error);

/* Take the server's lock, which keeps it from starting. Returns 0 if a server has it, else 1 or -1.
 * No lock is made here: the server might be unable to open it. */
int task_lock_out_server(struct task *task, struct error *error);

/* Set the store. */
int task_open(struct task *task, const char *path, enum store_mode mode, struct error *error);

/* The same for the task's database, unless a server has that; the store then stays NULL. */
int task_open_unless_served(struct task *task, enum store_mode mode, struct error *error);

void task_close(struct task *task);

/* Have the server do one step, and unpack its answer as json_unpack() does. Releases the request.
 * While it waits it shows the seconds of that activity, unless that is NULL. */
int task_ask_server(struct task *task, const char *path, json_t *request, const char *activity,
                    struct error *error, const char *format, ...);

/* The actions. Each prints what it has done. */
int db_backup(struct task *task, struct error *error);
int db_restore(struct task *task, struct error *error);
int db_check(struct task *task, struct error *error);
int db_prune(struct task *task, struct error *error);
int db_forget(struct task *task, struct error *error);
int db_import(struct task *task, struct error *error);

#endif
