/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All figures are copied first, so that a slow reader holds no lock and nothing of the database. A
 * value that is NAN is left out: it is not known, and not 0. */
#include "server/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/grow.h"
#include "server/metrics_token.h"
#include "server/status.h"
#include "store/fleet.h"
#include "store/rejected.h"

#define BEARER "Bearer "

/* X(name, type, whether the cluster has its sum, help, value) */
#define NOW(value) (node->is_up ? (double)(value) : NAN)
#define NODE_METRICS(X)                                                                            \
    X("up", "gauge", false, "Whether the node reports.",                                           \
      node->is_off || node->is_awaited ? NAN : (double)node->is_up)                                \
    X("report_age_seconds", "gauge", false, "Age of the node's last report.",                      \
      node->is_off || node->is_awaited ? NAN : node->age)                                          \
    X("cpus", "gauge", true, "CPUs in all.", node->is_off ? NAN : (double)report->hardware.cpus)   \
    X("held_cpus", "gauge", true, "CPUs that jobs hold.", NOW(report->cpus_held))                  \
    X("jobs", "gauge", false, "Jobs on the node.", NOW(report->njobs))                             \
    X("outbox_items", "gauge", true, "Records and series that wait.",                              \
      (double)report->outbox.items)                                                                \
    X("outbox_bytes", "gauge", true, "Size of what waits.", (double)report->outbox.bytes)          \
    X("dropped_series_total", "counter", false, "Time series that the outbox dropped.",            \
      (double)report->outbox.dropped_series)                                                       \
    X("dropped_records_total", "counter", false, DROPPED_HELP,                                     \
      (double)report->outbox.dropped_records)
#define DROPPED_HELP "Records that the outbox dropped."

static const struct {
    const char *name;
    const char *type;
    bool is_summed;
    const char *help;
} node_metrics[] = {
#define X(name, type, is_summed, help, value) {name, type, is_summed, help},
    NODE_METRICS(X)
#undef X
};

/* Where a series' values are: those of the table above, each rate, and each counter. */
#define RATES (sizeof node_metrics / sizeof *node_metrics)
#define COUNTERS (RATES + NQUANTITIES)
#define NVALUES (COUNTERS + NQUANTITIES)

enum level {
    CLUSTER,
    NODE,
    PARTITION,
    ACCOUNT,
    JOB,
    NLEVELS,
};

static const char *const level_names[NLEVELS] = {"cluster", "node", "partition", "account", "job"};

struct labelled {
    char *labels; /* as they stand between the braces */
    double values[NVALUES];
};

struct snapshot {
    bool has_token;
    struct {
        struct labelled *items;
        size_t count;
    } levels[NLEVELS];
    struct node_counts nodes;
    size_t nodes_awaited;
    struct fleet_members fleet;
    int64_t rejected, dropped;
    bool failed;
};

/* Label values must be UTF-8, which names need not be. */
static void print_label(FILE *out, const char *name, const char *value)
{
    json_t *valid = json_string(value);

    fprintf(out, "%s%s=\"", ftell(out) > 0 ? "," : "", name);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
        if (*c < ' ' || (*c > '~' && !valid))
            fprintf(out, "\\\\x%02x", *c);
        else
            fprintf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    fputc('"', out);
    json_decref(valid);
}

/* The labels are names and values in turn, up to a NULL. Returns the values, all NAN; or NULL. */
static double *add_series(struct snapshot *snapshot, enum level level, const char *const *labels)
{
    size_t count = snapshot->levels[level].count, size;
    struct labelled *items = grow(snapshot->levels[level].items, count, sizeof *items);
    FILE *out = items ? open_memstream(&items[count].labels, &size) : NULL;

    if (items)
        snapshot->levels[level].items = items;
    for (; out && *labels; labels += 2)
        print_label(out, labels[0], labels[1]);
    if (!out || fclose(out) != 0) {
        snapshot->failed = true;
        return NULL;
    }
    snapshot->levels[level].count++;
    for (size_t i = 0; i < NVALUES; i++)
        items[count].values[i] = NAN;
    return items[count].values;
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_known(double *sum, double part)
{
    if (!isnan(part))
        *sum = isnan(*sum) ? part : *sum + part;
}

static void add_counters(double *values, const struct usage_counters *counters)
{
    for (size_t q = 0; values && q < NQUANTITIES; q++)
        add_known(&values[COUNTERS + q], usage_counter(counters, (enum quantity)q));
}

static void add_node(const struct node_state *node, void *arg)
{
    const struct node_report *report = &node->report;
    struct snapshot *snapshot = arg;
    double *sums = snapshot->levels[CLUSTER].items->values, *own;
#define X(name, type, is_summed, help, value) value,
    double values[COUNTERS] = {NODE_METRICS(X)};
#undef X

    count_node(node, &snapshot->nodes);
    snapshot->nodes_awaited += node->is_awaited;
    for (size_t q = 0; q < NQUANTITIES; q++)
        values[RATES + q] = NOW(report->rates[q]);
    for (size_t i = 0; i < COUNTERS; i++)
        if (i < RATES ? node_metrics[i].is_summed : !quantities[i - RATES].is_max)
            add_known(&sums[i], values[i]);
    if (snapshot->has_token && (own = add_series(snapshot, NODE, LABELS("node", node->name)))) {
        memcpy(own, values, sizeof values);
        add_counters(own, &node->counters);
    }
}

static void add_jobs(const struct counted_jobs *jobs, void *snapshot)
{
    char id[16];

    snprintf(id, sizeof id, "%" PRIu32, jobs->job_id);
    if (jobs->job_id) {
        add_counters(add_series(snapshot, JOB,
                                LABELS("job_id", id, "user", jobs->user, "account", jobs->account,
                                       "partition", jobs->partition)),
                     &jobs->counters);
        return;
    }
    add_counters(add_series(snapshot, PARTITION, LABELS("partition", jobs->partition)),
                 &jobs->counters);
    if (*jobs->account)
        add_counters(add_series(snapshot, ACCOUNT, LABELS("account", jobs->account)),
                     &jobs->counters);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct labelled *)a)->labels, ((const struct labelled *)b)->labels);
}

/* Add up the counters of series that have the same labels. Returns how many are left. */
static size_t merge_series(struct labelled *items, size_t count)
{
    size_t last = 0;

    if (count == 0)
        return 0;
    qsort(items, count, sizeof *items, compare_labels);
    for (size_t i = 1; i < count; i++) {
        if (compare_labels(&items[last], &items[i]) != 0) {
            items[++last] = items[i];
            continue;
        }
        for (size_t value = COUNTERS; value < NVALUES; value++)
            add_known(&items[last].values[value], items[i].values[value]);
        free(items[i].labels);
    }
    return last + 1;
}

static int take_snapshot(struct snapshot *snapshot, struct server *server, struct store *store,
                         struct error *error)
{
    double *sums = add_series(snapshot, CLUSTER, LABELS(NULL));
    struct usage_counters counters = recent_cluster_counters(store);

    if (sums && store_each_node(store, epoch_ms(), add_node, snapshot, error) < 0)
        return -1;
    if (store_read_fleet(store, NULL, epoch_ms(), &snapshot->fleet, error) < 0)
        return -1;
    add_counters(sums, &counters);
    /* Until the nodes have reported to a new server, their sum would pass for a dip. */
    for (size_t i = 0; sums && snapshot->nodes_awaited > 0 && i < COUNTERS; i++)
        sums[i] = NAN;
    if (snapshot->has_token)
        recent_each_counted(store, false, add_jobs, snapshot);
    if (snapshot->has_token && server->settings->config->server_job_metrics)
        recent_each_counted(store, true, add_jobs, snapshot);
    for (enum level level = PARTITION; level < NLEVELS; level++)
        snapshot->levels[level].count =
            merge_series(snapshot->levels[level].items, snapshot->levels[level].count);
    snapshot->rejected = store_count_rejected(store);
    snapshot->dropped = store_count_dropped(store);
    return snapshot->failed ? fail(error, "it is out of memory") : 0;
}

static void snapshot_release(struct snapshot *snapshot)
{
    for (enum level level = 0; level < NLEVELS; level++) {
        for (size_t i = 0; i < snapshot->levels[level].count; i++)
            free(snapshot->levels[level].items[i].labels);
        free(snapshot->levels[level].items);
    }
    fleet_members_release(&snapshot->fleet);
}

/* Its head is printed with its first value. */
struct family {
    char name[2 * NAME_SIZE];
    const char *type;
    char help[256];
    bool has_head;
};

static void print_value(FILE *out, struct family *family, const char *labels, const char *domain,
                        double value)
{
    if (isnan(value))
        return;
    if (!family->has_head)
        fprintf(out, "# HELP jobmeter_%s %s\n# TYPE jobmeter_%s %s\n", family->name, family->help,
                family->name, family->type);
    family->has_head = true;
    if (domain)
        fprintf(out, "jobmeter_%s{%s%sdomain=\"%s\"} %.15g\n", family->name, labels,
                *labels ? "," : "", domain, value);
    else if (*labels)
        fprintf(out, "jobmeter_%s{%s} %.15g\n", family->name, labels, value);
    else
        fprintf(out, "jobmeter_%s %.15g\n", family->name, value);
}

static void print_one(FILE *out, const char *name, const char *type, const char *help, double value)
{
    struct family family = {.type = type};

    snprintf(family.name, sizeof family.name, "%s", name);
    snprintf(family.help, sizeof family.help, "%s", help);
    print_value(out, &family, "", NULL, value);
}

static void print_series(FILE *out, struct family *family, const struct snapshot *snapshot,
                         enum level level, size_t index, const char *domain)
{
    for (size_t i = 0; i < snapshot->levels[level].count && !ferror(out); i++) {
        const struct labelled *series = &snapshot->levels[level].items[i];

        print_value(out, family, series->labels, domain, series->values[index]);
    }
}

static void print_quantity(FILE *out, const struct snapshot *snapshot, enum level level, size_t q)
{
    const struct quantity_info *quantity = &quantities[q];
    struct family rate = {.type = "gauge"}, counter = {.type = "counter"};

    if (quantity->rate_name) {
        snprintf(rate.name, sizeof rate.name, "%s_%s", level_names[level], quantity->rate_name);
        snprintf(rate.help, sizeof rate.help, "In each second: %s.", quantity->help);
        print_series(out, &rate, snapshot, level, RATES + q, NULL);
    }
    if (quantity->counter_name) {
        snprintf(counter.name, sizeof counter.name, "%s_%s_total", level_names[level],
                 quantity->counter_name);
        snprintf(counter.help, sizeof counter.help, "Since the server started: %s.",
                 quantity->help);
        print_series(out, &counter, snapshot, level, COUNTERS + q, NULL);
    }
}

static void print_level(FILE *out, const struct snapshot *snapshot, enum level level)
{
    struct family energy = {.type = "counter", .help = "Since the server started: energy."};

    for (size_t i = 0; i < RATES; i++) {
        struct family family = {.type = node_metrics[i].type};

        snprintf(family.name, sizeof family.name, "%s_%s", level_names[level],
                 node_metrics[i].name);
        snprintf(family.help, sizeof family.help, "%s", node_metrics[i].help);
        print_series(out, &family, snapshot, level, i, NULL);
    }
    for (size_t q = 0; q < NQUANTITIES; q++)
        print_quantity(out, snapshot, level, q);
    snprintf(energy.name, sizeof energy.name, "%s_energy_joules_total", level_names[level]);
    for (size_t q = 0; q < NQUANTITIES; q++)
        if (quantities[q].energy_domain)
            print_series(out, &energy, snapshot, level, COUNTERS + q, quantities[q].energy_domain);
}

static double if_known(int64_t count)
{
    return count < 0 ? NAN : (double)count;
}

static void print_problem(FILE *out, struct family *family, const char *node,
                          enum node_problem problem, double value)
{
    char labels[8 * NAME_SIZE] = "";
    FILE *text = fmemopen(labels, sizeof labels, "w");

    if (!text)
        return;
    if (node)
        print_label(text, "node", node);
    print_label(text, "problem", node_problem_name(problem));
    fclose(text);
    print_value(out, family, labels, NULL, value);
}

static void print_problems(FILE *out, const struct snapshot *snapshot)
{
    struct family each = {"node_problem", "gauge", "1 for each problem that the node has.", false};
    struct family all = {"problem_nodes", "gauge", "Nodes that have the problem.", false};
    const struct fleet_members *fleet = &snapshot->fleet;
    size_t counts[NNODE_PROBLEMS] = {0};

    for (size_t i = 0; i < fleet->count; i++) {
        for (unsigned left = fleet->items[i].problems; left; left &= left - 1) {
            counts[first_bit(left)]++;
            if (snapshot->has_token)
                print_problem(out, &each, fleet->items[i].name, first_bit(left), 1);
        }
    }
    for (enum node_problem problem = 0; problem < NNODE_PROBLEMS; problem++)
        print_problem(out, &all, NULL, problem, (double)counts[problem]);
    print_one(out, "slurm_nodes", "gauge", "Nodes that Slurm lists.",
              fleet->nlisted > 0 ? (double)fleet->nlisted : NAN);
}

static void print_health(FILE *out, struct server *server, const struct snapshot *snapshot)
{
    struct health health = server_health(server);
    struct stat file;

    print_one(out, "nodes", "gauge", "Nodes that have reported.", (double)snapshot->nodes.known);
    print_one(out, "silent_nodes", "gauge", "Nodes that have missed three reports.",
              (double)snapshot->nodes.silent);
    print_one(out, "off_nodes", "gauge", "Nodes that Slurm has powered down or removed.",
              (double)snapshot->nodes.off);
    print_problems(out, snapshot);
    /* Without the token this has no label, so that one alert serves both kinds of scrape. */
    if (!snapshot->has_token)
        print_one(out, "node_dropped_records_total", "counter", DROPPED_HELP,
                  if_known(snapshot->dropped));
    print_one(out, "server_writable", "gauge", "Whether the last write succeeded.",
              !health.store_problem.text[0]);
    print_one(out, "server_database_bytes", "gauge", "Size of the database's main file.",
              stat(server->database, &file) == 0 ? (double)file.st_size : NAN);
    print_one(out, "server_rejected_items", "gauge",
              "Records and series that the server could not read, and keeps.",
              if_known(snapshot->rejected));
    print_one(out, "server_slurm_up", "gauge", "Whether Slurm tells the server of all jobs.",
              health.slurm_time > 0 && !health.slurm_problem.text[0] &&
                  !health.rights_problem.text[0]);
    print_one(out, "server_slurm_age_seconds", "gauge", "Time since Slurm last answered.",
              slurm_age(&health));
#define X(member, help)                                                                            \
    print_one(out, "server_" #member "_total", "counter", help, (double)server->member);
    SERVER_COUNTERS(X)
#undef X
}

static ssize_t write_to_call(void *call, const char *data, size_t size)
{
    return call_write(call, data, size) == 0 ? (ssize_t)size : 0;
}

void metrics_answer(struct server *server, struct store *store, struct call *call)
{
    struct snapshot snapshot = {.has_token =
                                    strncasecmp(call->authorization, BEARER, strlen(BEARER)) == 0};
    struct error error = {"it is out of memory"};
    FILE *out = NULL;

    if (snapshot.has_token &&
        !metrics_token_is(server->database, call->authorization + strlen(BEARER))) {
        call_refuse(call, HTTP_UNAUTHORIZED,
                    "the token is not the one in " METRICS_TOKEN_FILE ", beside the database");
        return;
    }
    if (take_snapshot(&snapshot, server, store, &error) == 0)
        out = fopencookie(call, "w", (cookie_io_functions_t){.write = write_to_call});
    if (out) {
        call_begin(call, "text/plain; version=0.0.4; charset=utf-8", REQUEST_SECONDS);
        print_health(out, server, &snapshot);
        for (enum level level = 0; level < NLEVELS; level++)
            print_level(out, &snapshot, level);
        fclose(out);
        call_end(call, NULL, 0);
    } else {
        call_refuse(call, HTTP_SERVUNAVAIL, error.text);
    }
    snapshot_release(&snapshot);
}
