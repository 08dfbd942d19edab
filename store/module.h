/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The store as a module, so that jobmeter loads SQLite only when it opens a database itself. */
#ifndef JOBMETER_STORE_MODULE_H
#define JOBMETER_STORE_MODULE_H

#include "common/module.h"
#include "store/forget.h"
#include "store/query/cursor.h"
#include "store/upkeep.h"
#include "store/write.h"

#define STORE_MODULE_FUNCTIONS(X)                                                                  \
    X(store_open)                                                                                  \
    X(store_close)                                                                                 \
    X(store_backup)                                                                                \
    X(store_check)                                                                                 \
    X(store_prune_step)                                                                            \
    X(store_begin)                                                                                 \
    X(store_commit)                                                                                \
    X(store_watch)                                                                                 \
    X(store_forget_step)                                                                           \
    X(store_rewrite)                                                                               \
    X(store_finish_rewrite)                                                                        \
    X(cursor_expect_few)                                                                           \
    X(cursor_open)                                                                                 \
    X(cursor_next)                                                                                 \
    X(cursor_close)

struct store_module {
#define X(name) __typeof__(name) *(name);
    STORE_MODULE_FUNCTIONS(X)
#undef X
};

static inline const struct store_module *store_load(struct error *error)
{
    const struct store_module *module = module_load("store", error);

    if (!module && error)
        fail(error, "%s or, if it was built without the server, run this on the server's host",
             error->text);
    return module;
}

#endif
