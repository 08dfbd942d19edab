/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/review.h"

#include "report/model/node_review.h"
#include "store/site.h"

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
    struct node_review *review = node_review_create(read_rows_as_admin, maker->reader, now, error);
    int rc = review ? maker->write(maker->writer, write_findings, review, error) : -1;

    node_review_destroy(review);
    return rc;
}
