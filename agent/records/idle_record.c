/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/records/idle_record.h"

#include <string.h>

#include "agent/attribute/attribute.h"
#include "agent/attribute/by_device.h"
#include "agent/records/step_amounts.h"
#include "agent/records/unmeasured.h"
#include "common/clock.h"

#define HOUR_MS 3600000

static int64_t end_of_hour(int64_t ms)
{
    return ms - ms % HOUR_MS + HOUR_MS;
}

double seconds_to_next_hour(void)
{
    int64_t wall = epoch_ms();

    return (double)(end_of_hour(wall) - wall) / 1000;
}

static void begin_at(struct idle_record *idle, struct node *node, int64_t wall)
{
    memset(node_tallies(node)->idle, 0, sizeof node_tallies(node)->idle);
    memset(node_tallies(node)->unmeasured, 0, sizeof node_tallies(node)->unmeasured);
    *idle = (struct idle_record){node_origin(node, JOB_IDLE, 0, wall), attribute_read_at(node), 0};
}

void idle_record_begin(struct idle_record *idle, struct node *node)
{
    begin_at(idle, node, epoch_ms());
}

static bool is_over_at(const struct idle_record *idle, int64_t wall)
{
    return wall >= end_of_hour(idle->origin.start_ms) || wall < idle->origin.start_ms;
}

bool idle_record_is_over(const struct idle_record *idle)
{
    return is_over_at(idle, epoch_ms());
}

static bool is_renamed(const struct idle_record *idle, const struct node *node)
{
    struct origin now = node_origin(node, JOB_IDLE, 0, 0);

    return strcmp(now.node, idle->origin.node) != 0 ||
           strcmp(now.cluster, idle->origin.cluster) != 0;
}

/* It covers the same time as the idle record, and exists only if there was such a step. */
static void put_unmeasured(struct record *record, struct node *node, struct delivery *delivery)
{
    for (struct step *step = first_step(node->jobs); step; step = step->next)
        unmeasured_take(node, step);
    if (!node_tallies(node)->unmeasured[Q_CORE_TIME].has_value)
        return;
    record->step_id = STEP_UNMEASURED;
    amounts_of_unmeasured(node, &record->amounts);
    delivery_put_record(delivery, record);
}

/* The first revision may have no length: it tells the server from when a gap has to be counted.
 *
 * Every revision has the state "ended", although later ones follow. So a node that crashes leaves
 * no idle record that seems to run for ever. */
void idle_record_put(struct idle_record *idle, struct node *node, struct delivery *delivery)
{
    const struct tally *tallies = node_tallies(node)->idle;
    int64_t wall = epoch_ms();
    struct record record = {.origin = idle->origin,
                            .revision = ++idle->revision,
                            .wait_status = -1,
                            .state = RECORD_ENDED,
                            .end_ms =
                                is_over_at(idle, wall) ? end_of_hour(idle->origin.start_ms) : wall,
                            .elapsed = attribute_read_at(node) - idle->started_at,
                            .steady_ms = (int64_t)(1000 * idle->started_at),
                            .cpus = (uint32_t)node->hardware->ncpus,
                            .gpus = (uint32_t)devices_count(node),
                            .group = "default"};

    amounts_of_node(node, tallies, idle->started_at, &record.amounts);
    if (tallies[Q_CORE_TIME].has_value || (node->counting && idle->revision == 1))
        delivery_put_record(delivery, &record);
    put_unmeasured(&record, node, delivery);
    if (is_over_at(idle, wall) || !node->counting || is_renamed(idle, node))
        begin_at(idle, node, wall);
}
