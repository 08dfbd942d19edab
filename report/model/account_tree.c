/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/account_tree.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/grow.h"

struct account_link {
    const char *account, *parent;
    char texts[];
};

static int compare_links(const void *a, const void *b)
{
    return strcasecmp(((const struct account_link *)a)->account,
                      ((const struct account_link *)b)->account);
}

int account_tree_add(struct account_tree *tree, const char *account, const char *parent,
                     struct error *error)
{
    struct account_link **links = grow(tree->links, tree->count, sizeof(struct account_link *));
    struct account_link *link =
        links ? malloc(sizeof *link + strlen(account) + strlen(parent) + 2) : NULL;
    char *second;

    if (links)
        tree->links = links;
    if (!link)
        return fail(error, "out of memory");
    second = stpcpy(link->texts, account) + 1;
    stpcpy(second, parent);
    link->account = link->texts;
    link->parent = second;
    links[tree->count++] = link;
    return tsearch(link, &tree->index, compare_links) ? 0 : fail(error, "out of memory");
}

static int add_row(const struct row *row, void *tree, struct error *error)
{
    return account_tree_add(tree, row->account, row->parent, error);
}

int account_tree_load(struct account_tree *tree, struct source *source, struct error *error)
{
    return source_query(
        source, &(struct query){.kind = QUERY_ACCOUNTS, .fields = BIT(F_ACCOUNT) | BIT(F_PARENT)},
        add_row, tree, error);
}

static void keep(void *link)
{
    (void)link;
}

void account_tree_clear(struct account_tree *tree)
{
    tdestroy(tree->index, keep);
    for (size_t i = 0; i < tree->count; i++)
        free(tree->links[i]);
    free(tree->links);
}

const char *account_tree_parent(const struct account_tree *tree, const char *account)
{
    struct account_link **found =
        tfind(&(struct account_link){.account = account}, &tree->index, compare_links);

    return found ? (*found)->parent : NULL;
}

static bool is_among(const char *account, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(names[i], account) == 0)
            return true;
    return false;
}

int account_tree_widen(const struct account_tree *tree, struct query *query, struct error *error)
{
    const struct values *accounts = &query->filters[FILTER_ACCOUNT];
    size_t nnamed = accounts->count;

    for (size_t i = 0; i < tree->count; i++) {
        const char *above = tree->links[i]->parent;

        for (int depth = 1; above && !is_among(above, accounts->items, nnamed); depth++)
            above = depth < MAX_ACCOUNT_DEPTH ? account_tree_parent(tree, above) : NULL;
        if (above && query_add(query, FILTER_ACCOUNT, tree->links[i]->account, error) < 0)
            return -1;
    }
    return 0;
}

void account_tree_narrow(struct account_tree *tree, const struct query *query)
{
    const struct values *accounts = &query->filters[FILTER_ACCOUNT];

    for (size_t i = 0; accounts->count > 0 && i < tree->count; i++)
        if (tree->links[i]->parent &&
            !is_among(tree->links[i]->parent, accounts->items, accounts->count))
            tree->links[i]->parent = NULL;
}
