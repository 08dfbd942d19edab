/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/cluster_sum.h"

#include "common/clock.h"
#include "common/net/report.h"
#include "common/total.h"

int cluster_sum(struct reader *nodes, struct row *row, struct error *error)
{
    const struct amount silence = amount_unavailable("a node is silent");
    struct tally tallies[NQUANTITIES] = {0};
    int64_t now_ms = epoch_ms(), count = 0, nsilent = 0;
    int found;

    while ((found = reader_next(nodes, row, error)) > 0) {
        bool is_silent =
            node_is_silent((double)(now_ms - row->end_ms) / 1000, row->report_interval);

        count++;
        nsilent += is_silent;
        for (bit_set left = nodes->quantities; left; left &= left - 1)
            tally_add(&tallies[first_bit(left)],
                      is_silent && !row->amounts[first_bit(left)].does_not_apply
                          ? &silence
                          : &row->amounts[first_bit(left)],
                      1, false);
    }
    if (found < 0)
        return -1;
    row_init(row, ROW_CLUSTER);
    row->nnodes = count;
    row->nodes_reported = count - nsilent;
    for (bit_set left = nodes->quantities; left && count > 0; left &= left - 1)
        row->amounts[first_bit(left)] = tally_result(&tallies[first_bit(left)]);
    return 1;
}
