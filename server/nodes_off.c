/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/nodes_off.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/clock.h"
#include "common/grow.h"
#include "server/program.h"
#include "store/nodes.h"

#define INTERVALS 5
#define REST 50 /* times as long as it took */
#define PATIENCE_S 30

/* A node is asked about well before it would be silent. */
#define LATE_REPORTS 1.5

/* sinfo ends a state with these while a node is powered down, or on its way down or up. */
#define POWER_MARKS "~%#"

struct late_node {
    char name[NAME_SIZE]; /* first, for comparing */
    bool was_off;
    bool should_report;
};

struct survey {
    struct late_node *nodes;
    size_t count;
    size_t listed; /* by sinfo */
};

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(a, b);
}

static bool is_late(const struct node_state *node)
{
    return node->is_off || !(fabs(node->age) <= LATE_REPORTS * node->report.interval);
}

static void add_if_late(const struct node_state *node, void *arg)
{
    struct survey *survey = arg;
    struct late_node *nodes;

    if (!is_late(node) || !(nodes = grow(survey->nodes, survey->count, sizeof *nodes)))
        return;
    survey->nodes = nodes;
    nodes[survey->count] = (struct late_node){.was_off = node->is_off};
    snprintf(nodes[survey->count++].name, NAME_SIZE, "%s", node->name);
}

static int find_late(struct store *store, void *survey, struct error *error)
{
    return store_each_node(store, epoch_ms(), add_if_late, survey, error);
}

static struct late_node *find_node(const struct survey *survey, const char *name)
{
    return bsearch(name, survey->nodes, survey->count, sizeof *survey->nodes, compare_names);
}

/* "NAME|HOST|STATE". An agent of release 0.1.0 goes by its host's short name. */
static void take_line(struct survey *survey, char *line)
{
    char *names[2] = {strsep(&line, "|")};

    names[1] = strsep(&line, "|");
    if (!line)
        return;
    survey->listed++;
    names[1][strcspn(names[1], ".")] = '\0';
    for (size_t i = 0; i < 2 && !strpbrk(line, POWER_MARKS); i++) {
        struct late_node *node = find_node(survey, names[i]);

        if (node)
            node->should_report = true;
    }
}

static ssize_t consume(char *text, size_t size, void *survey, struct error *error)
{
    char *line = text, *end;

    (void)error;
    for (; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        take_line(survey, line);
    }
    return line - text;
}

/* A node may have reported since it was found late. */
static void forget_if_on_time(const struct node_state *state, void *survey)
{
    struct late_node *node = is_late(state) ? NULL : find_node(survey, state->name);

    if (node)
        node->was_off = !node->should_report;
}

static int write_changes(struct store *store, void *arg, struct error *error)
{
    struct survey *survey = arg;

    if (store_each_node(store, epoch_ms(), forget_if_on_time, survey, error) < 0)
        return -1;
    for (const struct late_node *node = survey->nodes; node < survey->nodes + survey->count; node++)
        if (node->was_off == node->should_report &&
            store_put_node_off(store, node->name, !node->should_report, error) < 0)
            return -1;
    return 0;
}

double nodes_off_refresh(struct server *server, int stop_fd, double interval)
{
    static const char *const sinfo[] = {
        "sinfo", "--all", "--local", "--noheader", "--Node", "--format=%N|%n|%T", NULL};
    double start = steady_seconds();
    struct survey survey = {0};
    struct error error;

    if (server_write(server, find_late, &survey, &error) == 0 && survey.count > 0) {
        qsort(survey.nodes, survey.count, sizeof *survey.nodes, compare_names);
        if (program_run(&(struct program){sinfo, NULL, stop_fd, PATIENCE_S, consume, &survey},
                        &error) < 0)
            log_debug("%s", error.text);
        else if (survey.listed > 0) /* else PrivateData may hide them all */
            server_write(server, write_changes, &survey, &error);
    }
    free(survey.nodes);
    return fmax(INTERVALS * interval, fmin(60, REST * (steady_seconds() - start)));
}
