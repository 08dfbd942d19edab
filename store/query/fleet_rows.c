/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/fleet_rows.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "store/fleet.h"

struct fleet_rows {
    struct fleet_members fleet;
    bit_set quantities;
    int64_t now_ms;
    size_t left; /* rows, the cluster's included */
    struct row row;
    struct amount uncounted, unreported, without_gpus;
};

struct fleet_rows *fleet_rows_open(struct store *store, const struct selection *selection,
                                   struct error *error)
{
    const struct values *names = &selection->query->filters[FILTER_NODE];
    struct fleet_rows *rows = calloc(1, sizeof *rows);

    if (!rows) {
        fail(error, "out of memory");
        return NULL;
    }
    if (!selection->viewer.admin)
        return rows;
    rows->now_ms = epoch_ms();
    if (store_read_fleet(store, names->count == 1 ? names->items[0] : NULL, rows->now_ms,
                         &rows->fleet, error) < 0) {
        fleet_rows_close(rows);
        return NULL;
    }
    rows->quantities = selection->query->quantities & quantities_with_rates();
    rows->left = rows->fleet.count + 1;
    rows->uncounted = amount_unavailable(
        "not counted in the last sample; 'jobmeter doctor' on the node says why");
    rows->unreported = amount_unavailable("a node does not report");
    rows->without_gpus = amount_not_applicable("it has no GPU");
    return rows;
}

void fleet_rows_close(struct fleet_rows *rows)
{
    if (rows)
        fleet_members_release(&rows->fleet);
    free(rows);
}

static void read_rates(struct fleet_rows *rows, const struct fleet_member *node)
{
    bool is_up = strcmp(node->state, NODE_UP) == 0, is_off = strcmp(node->state, NODE_OFF) == 0;

    for (int q = 0; q < NQUANTITIES; q++) {
        struct amount *rate = &rows->row.amounts[q];

        if (!(rows->quantities & BIT(q)))
            continue;
        if (is_off)
            *rate = amount_not_applicable("the node is powered down");
        else if (BIT(q) & GPU_QUANTITIES && node->gpus == 0 && !(node->rates[Q_GPU_TIME] > 0))
            *rate = rows->without_gpus;
        else if (!is_up || isnan(node->rates[q]))
            *rate = is_up ? rows->uncounted : rows->unreported;
        else
            *rate =
                amount_of(node->rates[q], q == Q_GPU_FLOPS ? QUALITY_ESTIMATED : QUALITY_MEASURED);
    }
}

static void read_node(struct fleet_rows *rows, const struct fleet_member *node)
{
    struct row *row = &rows->row;
    bool is_up = strcmp(node->state, NODE_UP) == 0, has_reported = !isnan(node->age);

    row->kind = ROW_NODE;
    row->node = node->name;
    row->state = node->state;
    row->slurm_state = node->slurm_state;
    row->version = node->version;
    row->self_check = node->self_check;
    row->problems = node->details ? node->details : "";
    row->end_ms = has_reported ? rows->now_ms - llround(1000 * node->age) : ROW_NONE;
    row->waiting = has_reported ? node->waiting : ROW_NONE;
    row->node_cores = has_reported ? (int64_t)node->cores : ROW_NONE;
    row->node_cpus = has_reported ? (int64_t)node->cpus : ROW_NONE;
    row->node_gpus = has_reported ? (int64_t)node->gpus : ROW_NONE;
    row->peak_flops_dp = node->peak_flops_dp > 0 ? node->peak_flops_dp : NAN;
    row->peak_bandwidth = node->peak_bandwidth > 0 ? node->peak_bandwidth : NAN;
    row->cpus = is_up ? (int64_t)node->cpus_held : ROW_NONE;
    row->njobs = is_up ? (int64_t)node->njobs : ROW_NONE;
    read_rates(rows, node);
}

const struct row *fleet_rows_next(struct fleet_rows *rows)
{
    if (rows->left == 0)
        return NULL;
    if (rows->left-- <= rows->fleet.count) {
        read_node(rows, &rows->fleet.items[rows->fleet.count - 1 - rows->left]);
        return &rows->row;
    }
    row_init(&rows->row, ROW_CLUSTER);
    rows->row.nnodes = (int64_t)rows->fleet.nlisted;
    rows->row.end_ms = rows->now_ms;
    return &rows->row;
}
