/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/node_list.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/clock.h"
#include "common/grow.h"
#include "server/program.h"
#include "server/replies.h"
#include "store/names.h"
#include "store/nodes.h"
#include "store/site.h"

#define INTERVALS 5
#define QUIET_INTERVALS 150 /* while no node is late */
#define REST 50             /* times as long as it took */

/* A node is asked about well before it would be silent. */
#define LATE_REPORTS 1.5

struct agent {
    char name[NAME_SIZE]; /* first, for comparing */
    double age;
    bool is_late, was_off;
    bool should_report;
};

struct survey {
    struct agent *agents;
    size_t nagents, nlate;
    struct listed_node *listed;
    size_t nlisted, nunreported;
    bool failed;
};

static int compare_in_any_case(const void *a, const void *b)
{
    return strcasecmp(a, b);
}

static bool is_late(const struct node_state *node)
{
    return node->is_off || !(fabs(node->age) <= LATE_REPORTS * node->report.interval);
}

static void add_agent(const struct node_state *node, void *arg)
{
    struct survey *survey = arg;
    struct agent *agents = grow(survey->agents, survey->nagents, sizeof *agents);

    survey->failed |= !agents;
    if (!agents)
        return;
    survey->agents = agents;
    survey->nlate += is_late(node);
    agents[survey->nagents] =
        (struct agent){.age = node->age, .is_late = is_late(node), .was_off = node->is_off};
    snprintf(agents[survey->nagents++].name, NAME_SIZE, "%s", node->name);
}

static int find_agents(struct store *store, void *survey, struct error *error)
{
    return store_each_node(store, epoch_ms(), add_agent, survey, error);
}

static struct agent *find_agent(const struct survey *survey, const char *name)
{
    return survey->nagents ? bsearch(name, survey->agents, survey->nagents, sizeof *survey->agents,
                                     compare_in_any_case)
                           : NULL;
}

/* An agent goes by its host's short name until it learns Slurm's. The name that it has left behind
 * stands for no node. */
static struct agent *agent_of(const struct survey *survey, const char *name, const char *host)
{
    struct agent *by_name = find_agent(survey, name), *by_host = find_agent(survey, host);

    return by_name && !(by_host && by_name->is_late && by_host->age < by_name->age) ? by_name
                                                                                    : by_host;
}

/* A node comes once for each of its partitions. */
static void take_line(char *line, void *arg)
{
    struct survey *survey = arg;
    struct listed_node *listed, *node;
    struct reply_node reply;
    struct agent *agent;

    if (!reply_read_node(line, &reply))
        return;
    if (!(listed = grow(survey->listed, survey->nlisted, sizeof *listed))) {
        survey->failed = true;
        return;
    }
    node = &(survey->listed = listed)[survey->nlisted++];
    agent = agent_of(survey, reply.name, reply.host);
    snprintf(node->name, NAME_SIZE, "%s", agent ? agent->name : reply.name);
    node->state = reply.state;
    if (strcmp(node->state, SLURM_POWERED_DOWN) == 0)
        return;
    if (agent)
        agent->should_report = true;
    survey->nunreported += !agent;
}

/* A node may have reported since it was found late. */
static void excuse_if_on_time(const struct node_state *state, void *survey)
{
    struct agent *agent = is_late(state) ? NULL : find_agent(survey, state->name);

    if (agent)
        agent->is_late = false;
}

static int write_changes(struct store *store, void *arg, struct error *error)
{
    struct survey *survey = arg;

    if (survey->nlate > 0 &&
        store_each_node(store, epoch_ms(), excuse_if_on_time, survey, error) < 0)
        return -1;
    for (size_t i = 0; i < survey->nagents; i++) {
        const struct agent *agent = &survey->agents[i];

        if (agent->is_late && agent->was_off == agent->should_report &&
            store_put_node_off(store, agent->name, !agent->should_report, error) < 0)
            return -1;
    }
    return store_put_slurm_nodes(store, survey->listed, survey->nlisted, error);
}

static void ask_slurm(struct node_list *list, struct survey *survey, struct server *server,
                      int stop_fd, double interval)
{
    static const char *const sinfo[] = {
        "sinfo", "--all", "--local", "--noheader", "--Node", "--format=%N|%n|%T", NULL};
    struct error error;

    if (survey->nagents > 1)
        qsort(survey->agents, survey->nagents, sizeof *survey->agents, compare_in_any_case);
    if (program_read_lines(sinfo, stop_fd, take_line, survey, &error) < 0) {
        log_debug("%s", error.text);
        return;
    }
    list->next_listing = steady_seconds() + QUIET_INTERVALS * interval;
    /* With none, PrivateData may hide them all. */
    if (survey->nlisted == 0 || survey->failed)
        return;
    qsort(survey->listed, survey->nlisted, sizeof *survey->listed, compare_names);
    server_write(server, write_changes, survey, &error);
    list->has_unreported = survey->nunreported > 0;
}

void node_list_refresh(struct node_list *list, struct server *server, int stop_fd, double interval)
{
    double start = steady_seconds();
    struct survey survey = {0};
    struct error error;

    if (start < list->next_look)
        return;
    if (server_write(server, find_agents, &survey, &error) == 0 &&
        (survey.nlate > 0 || list->has_unreported || start >= list->next_listing))
        ask_slurm(list, &survey, server, stop_fd, interval);
    free(survey.agents);
    free(survey.listed);
    list->next_look =
        start + fmax(INTERVALS * interval, fmin(60, REST * (steady_seconds() - start)));
}
