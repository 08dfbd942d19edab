/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/review.h"

#include "report/model/node_review.h"
#include "store/query/cursor.h"
#include "store/site.h"

static int read_rows(void *store, const struct query *query,
                     int (*visit)(const struct row *row, void *arg, struct error *error), void *arg,
                     struct error *error)
{
    struct cursor *cursor = cursor_open(store, &(struct viewer){.admin = true}, query, error);
    const struct row *row;
    int rc = cursor ? 1 : -1;

    while (rc > 0 && (rc = cursor_next(cursor, &row, error)) > 0)
        rc = visit(row, arg, error) < 0 ? -1 : 1;
    cursor_close(cursor);
    return rc;
}

static int put_finding(const char *node, enum node_problem problem, const char *detail, void *store,
                       struct error *error)
{
    return store_put_node_finding(store, node, problem, detail, error);
}

static int write_findings(struct store *store, void *review, struct error *error)
{
    return store_clear_node_findings(store, error) < 0
               ? -1
               : node_review_each(review, put_finding, store, error);
}

int review_nodes(const struct rollup_maker *maker, int64_t now, struct error *error)
{
    struct node_review *review = node_review_create(read_rows, maker->reader, now, error);
    int rc = review ? maker->write(maker->writer, write_findings, review, error) : -1;

    node_review_destroy(review);
    return rc;
}
