/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/accounts.h"

#include <stdlib.h>
#include <string.h>

#include "cli/hardware/child.h"

#define PATIENCE_S 30

static bool has_account(const struct query *query, const char *account)
{
    const struct values *accounts = &query->filters[FILTER_ACCOUNT];
    for (size_t i = 0; i < accounts->count; i++)
        if (strcasecmp(accounts->items[i], account) == 0)
            return true;
    return false;
}

int accounts_add_children(struct query *query, struct error *error)
{
    /* A user's association has no parent, and so is passed over. */
    char *text = child_output((const char *[]){"sacctmgr", "-nP", "show", "associations",
                                               "format=Account,ParentName", NULL},
                              PATIENCE_S, error);
    const struct values *accounts = &query->filters[FILTER_ACCOUNT];
    int result = text ? 0 : -1;

    for (size_t before = 0; result == 0 && before < accounts->count;) {
        char *copy = strdup(text), *rest = copy;
        before = accounts->count;
        result = copy ? 0 : fail(error, "out of memory");
        for (char *parent; result == 0 && (parent = strsep(&rest, "\n"));) {
            const char *account = strsep(&parent, "|");
            if (parent && has_account(query, parent) && !has_account(query, account))
                result = query_add(query, FILTER_ACCOUNT, account, error);
        }
        free(copy);
    }
    free(text);
    return result;
}

int accounts_each_coordinator(coordinator_visitor *visit, void *arg, struct error *error)
{
    char *text = child_output((const char *[]){"sacctmgr", "-nP", "show", "users", "withcoord",
                                               "format=User,Coordinators", NULL},
                              PATIENCE_S, error);
    char *rest = text;
    int result = text ? 0 : -1;

    for (char *accounts; result == 0 && (accounts = strsep(&rest, "\n"));) {
        const char *user = strsep(&accounts, "|");
        if (accounts && *accounts)
            result = visit(user, accounts, arg, error);
    }
    free(text);
    return result;
}
