/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/accounts.h"

#include <stdlib.h>
#include <string.h>

#include "cli/hardware/child.h"
#include "report/model/account_tree.h"

#define PATIENCE_S 30

int accounts_add_children(struct query *query, struct error *error)
{
    char *text = child_output((const char *[]){"sacctmgr", "-nP", "show", "associations",
                                               "format=Account,ParentName", NULL},
                              PATIENCE_S, error);
    struct account_tree tree = {0};
    char *rest = text;
    int result = text ? 0 : -1;

    for (char *parent; result == 0 && (parent = strsep(&rest, "\n"));) {
        const char *account = strsep(&parent, "|");
        /* A user's association has no parent. */
        if (parent && *parent)
            result = account_tree_add(&tree, account, parent, error);
    }
    if (result == 0)
        result = account_tree_widen(&tree, query, error);
    account_tree_clear(&tree);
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
