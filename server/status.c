/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/status.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/grow.h"
#include "store/nodes.h"
#include "store/rejected.h"

/* X(name, type, help, value). A value that is NAN is left out: it is not known, and not 0. */
#define NOW(value) (node->silent ? NAN : (double)(value))
#define NODE_METRICS(X)                                                                            \
    X("up", "gauge", "Whether the node reports.", !node->silent)                                   \
    X("report_age_seconds", "gauge", "Age of the node's last report.", node->age)                  \
    X("cpus", "gauge", "CPUs of the node.", report->hardware.cpus)                                 \
    X("held_cpus", "gauge", "CPUs that jobs hold.", NOW(report->cpus_held))                        \
    X("jobs", "gauge", "Jobs on the node.", NOW(report->njobs))                                    \
    X("outbox_items", "gauge", "Records and series that wait.", (double)report->outbox.items)      \
    X("outbox_bytes", "gauge", "Size of what waits.", (double)report->outbox.bytes)                \
    X("dropped_series_total", "counter", "Time series that the outbox dropped.",                   \
      (double)report->outbox.dropped_series)                                                       \
    X("dropped_records_total", "counter", "Records that the outbox dropped.",                      \
      (double)report->outbox.dropped_records)

static const struct {
    const char *name;
    const char *type;
    const char *help;
} node_metrics[] = {
#define X(name, type, help, value) {name, type, help},
    NODE_METRICS(X)
#undef X
};

#define NNODE_METRICS (sizeof node_metrics / sizeof *node_metrics)

struct counted_node {
    char label[2 * NAME_SIZE];
    double values[NNODE_METRICS + NQUANTITIES]; /* the table above, then each rate */
};

struct node_snapshot {
    struct counted_node *nodes;
    size_t count;
    size_t silent;
    int64_t rejected;
    bool failed;
};

static void count_node(const struct node_state *node, void *arg)
{
    const struct node_report *report = &node->report;
    struct node_snapshot *snapshot = arg;
    struct counted_node *counted = grow(snapshot->nodes, snapshot->count, sizeof *counted);
    size_t length = 0;

    if (!counted) {
        snapshot->failed = true;
        return;
    }
    snapshot->nodes = counted;
    counted = &snapshot->nodes[snapshot->count++];
#define X(name, type, help, value) value,
    *counted = (struct counted_node){.values = {NODE_METRICS(X)}};
#undef X
    for (size_t q = 0; q < NQUANTITIES; q++)
        counted->values[NNODE_METRICS + q] = NOW(report->rates[q]);
    for (const char *c = node->name; *c && length < sizeof counted->label - 2; c++) {
        if (*c == '"' || *c == '\\')
            counted->label[length++] = '\\';
        counted->label[length++] = *c;
    }
    snapshot->silent += node->silent;
}

struct node_snapshot *node_snapshot_take(struct store *store, struct error *error)
{
    struct node_snapshot *snapshot = calloc(1, sizeof *snapshot);

    fail(error, "it is out of memory");
    if (snapshot && store_each_node(store, epoch_ms(), count_node, snapshot, error) == 0 &&
        !snapshot->failed) {
        snapshot->rejected = store_count_rejected(store);
        return snapshot;
    }
    node_snapshot_destroy(snapshot);
    return NULL;
}

void node_snapshot_destroy(struct node_snapshot *snapshot)
{
    if (snapshot)
        free(snapshot->nodes);
    free(snapshot);
}

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP jobmeter_%s %s\n# TYPE jobmeter_%s %s\n", name, help, name, type);
}

static void print_one(FILE *out, const char *name, const char *type, const char *help, double value)
{
    if (isnan(value))
        return;
    print_family(out, name, type, help);
    fprintf(out, "jobmeter_%s %.15g\n", name, value);
}

static void print_nodes(FILE *out, const struct node_snapshot *snapshot, size_t index,
                        const char *short_name, const char *type, const char *help)
{
    char name[2 * NAME_SIZE];
    bool any = false;

    snprintf(name, sizeof name, "node_%s", short_name);
    for (size_t i = 0; i < snapshot->count && !ferror(out); i++) {
        const struct counted_node *node = &snapshot->nodes[i];

        if (isnan(node->values[index]))
            continue;
        if (!any)
            print_family(out, name, type, help);
        any = true;
        fprintf(out, "jobmeter_%s{node=\"%s\"} %.15g\n", name, node->label, node->values[index]);
    }
}

static void print_rates(FILE *out, const struct node_snapshot *snapshot)
{
    for (int q = 0; q < NQUANTITIES; q++) {
        char help[256];

        snprintf(help, sizeof help, "In each second: %s.", quantities[q].help);
        if (quantity_has_rate(q))
            print_nodes(out, snapshot, NNODE_METRICS + (size_t)q, quantities[q].rate_name, "gauge",
                        help);
    }
}

static double slurm_age(const struct health *health)
{
    return health->slurm_time > 0 ? steady_seconds() - health->slurm_time : NAN;
}

void metrics_print(FILE *out, struct server *server, const struct node_snapshot *snapshot)
{
    struct health health = server_health(server);
    struct stat file;

    print_one(out, "nodes", "gauge", "Nodes that have reported.", (double)snapshot->count);
    print_one(out, "silent_nodes", "gauge", "Nodes that have missed three reports.",
              (double)snapshot->silent);
    print_one(out, "server_writable", "gauge", "Whether the last write succeeded.",
              !health.store_problem.text[0]);
    print_one(out, "server_database_bytes", "gauge", "Size of the database's main file.",
              stat(server->database, &file) == 0 ? (double)file.st_size : NAN);
    print_one(out, "server_rejected_items", "gauge",
              "Records and series that the server could not read, and keeps.",
              snapshot->rejected < 0 ? NAN : (double)snapshot->rejected);
    print_one(out, "server_slurm_up", "gauge", "Whether Slurm tells the server of all jobs.",
              health.slurm_time > 0 && !health.slurm_problem.text[0] &&
                  !health.rights_problem.text[0]);
    print_one(out, "server_slurm_age_seconds", "gauge", "Time since Slurm last answered.",
              slurm_age(&health));
#define X(member, help)                                                                            \
    print_one(out, "server_" #member "_total", "counter", help, (double)server->member);
    SERVER_COUNTERS(X)
#undef X
    for (size_t metric = 0; metric < NNODE_METRICS; metric++)
        print_nodes(out, snapshot, metric, node_metrics[metric].name, node_metrics[metric].type,
                    node_metrics[metric].help);
    print_rates(out, snapshot);
}

/* A problem may quote a path or another program, in any encoding. */
static json_t *problem_json(struct error problem)
{
    for (char *c = problem.text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return problem.text[0] ? json_string(problem.text) : json_null();
}

json_t *status_json(struct server *server, const struct node_snapshot *snapshot, uid_t uid,
                    bool admin)
{
    static const char *const sources[] = {"none", "squeue", "sacct"};
    struct health health = server_health(server);
    double age = slurm_age(&health);

    /* What Slurm's commands complain of may name a job. */
    if (!admin && health.slurm_problem.text[0])
        fail(&health.slurm_problem, "Slurm does not answer the server; an admin is shown why");
    return json_pack(
        "{s:s, s:s, s:I, s:I, s:b, s:{s:s, s:o, s:o}, s:{s:o}, s:{s:I, s:I}}", "version",
        PACKAGE_VERSION, "cluster", health.cluster, "time_ms", (json_int_t)epoch_ms(), "uid",
        (json_int_t)uid, "admin", (int)admin, "slurm", "source", sources[health.slurm_source],
        "age", isnan(age) ? json_null() : json_real(age), "problem",
        problem_json(health.slurm_problem.text[0] ? health.slurm_problem : health.rights_problem),
        "store", "problem", problem_json(health.store_problem), "nodes", "known",
        (json_int_t)snapshot->count, "silent", (json_int_t)snapshot->silent);
}
