/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/fleet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"
#include "libcounters/base.h"
#include "report/format.h"
#include "report/nearest.h"

#define NTEXTS 6

const struct problem_text problem_texts[NNODE_PROBLEMS] = {
#define X(id, name, heading, fix) {heading, fix},
    NODE_PROBLEMS(X)
#undef X
};

static const enum quantity fleet_quantities[NFLEET_RATES] = {Q_ENERGY, Q_CPU_TIME, Q_FLOPS,
                                                             Q_MEM_BYTES, Q_GPU_BUSY_TIME};

/* What follows "name: " in the line of a problem, or NULL. */
static const char *find_detail(const char *lines, enum node_problem problem)
{
    const char *name = node_problem_name(problem);
    size_t length = strlen(name);

    for (const char *line = lines; *line; line += *line == '\n') {
        if (strncmp(line, name, length) == 0 && strncmp(line + length, ": ", 2) == 0)
            return line + length + 2;
        line += strcspn(line, "\n");
    }
    return NULL;
}

char *fleet_detail(char out[NOTE_SIZE], const struct fleet_node *node, enum node_problem problem)
{
    const char *detail = find_detail(node->details, problem);

    *out = '\0';
    if (detail)
        format_append(out, NOTE_SIZE, "%.*s", (int)strcspn(detail, "\n"), detail);
    if (detail && problem == PROBLEM_SILENT)
        format_append(out, NOTE_SIZE, "; the last report was %s ago",
                      format_age(SCRATCH, node->age));
    return out;
}

static double if_known(int64_t count)
{
    return count < 0 ? NAN : (double)count;
}

static struct fleet_node *node_create(const struct row *row, int64_t now_ms)
{
    const char *texts[NTEXTS] = {row->node,    row->state,      row->slurm_state,
                                 row->version, row->self_check, row->problems};
    size_t size = sizeof(struct fleet_node);
    struct fleet_node *node;
    char *next;

    for (size_t i = 0; i < NTEXTS; i++)
        size += strlen(texts[i]) + 1;
    if (!(node = malloc(size)))
        return NULL;
    next = node->texts;
    for (size_t i = 0; i < NTEXTS; i++) {
        char *start = next;

        next = stpcpy(start, texts[i]) + 1;
        texts[i] = start;
    }
    node->name = texts[0];
    node->state = texts[1];
    node->slurm_state = texts[2];
    node->version = texts[3];
    node->self_check = texts[4];
    node->details = texts[5];
    node->problems = 0;
    for (enum node_problem problem = 0; *node->details && problem < NNODE_PROBLEMS; problem++)
        node->problems |= find_detail(node->details, problem) ? 1U << problem : 0;
    node->age = row->end_ms < 0 ? NAN : (double)(now_ms - row->end_ms) / 1000;
    node->cpus = if_known(row->node_cpus);
    node->gpus = if_known(row->node_gpus);
    node->cpus_held = if_known(row->cpus);
    node->jobs = if_known(row->njobs);
    node->waiting = if_known(row->waiting);
    node->peak_flops = row->peak_flops_dp;
    node->peak_bandwidth = row->peak_bandwidth;
    for (size_t i = 0; i < NFLEET_RATES; i++)
        node->rates[i] = row->amounts[fleet_quantities[i]];
    return node;
}

static void add_peak(struct tally *sum, double peak)
{
    struct amount amount = isnan(peak) ? amount_unavailable("a node's peak is not known")
                                       : amount_of(peak, QUALITY_MEASURED);

    tally_add(sum, &amount, 1, false);
}

static void count_node(struct fleet *fleet, const struct fleet_node *node)
{
    fleet->nup += fleet_node_is(node, NODE_UP);
    fleet->noff += fleet_node_is(node, NODE_OFF);
    fleet->nawaited += fleet_node_is(node, NODE_AWAITED);
    fleet->nfaulty += node->problems != 0;
    for (unsigned left = node->problems; left; left &= left - 1)
        fleet->having[first_bit(left)]++;
    for (size_t i = 0; i < NFLEET_RATES; i++)
        tally_add(&fleet->rates[i], &node->rates[i], 1, false);
    /* The cluster's use is that of the nodes with an agent, so its peak is theirs too. */
    if (isnan(node->cpus))
        return;
    fleet->cpus += node->cpus;
    fleet->gpus += fmax(0, node->gpus);
    fleet->cpus_held += fmax(0, node->cpus_held);
    add_peak(&fleet->peak_flops, node->peak_flops);
    add_peak(&fleet->peak_bandwidth, node->peak_bandwidth);
}

static int add_row(const struct row *row, void *arg, struct error *error)
{
    struct fleet *fleet = arg;
    struct fleet_node **nodes;

    if (row->kind == ROW_CLUSTER) {
        fleet->is_visible = true;
        fleet->now_ms = row->end_ms;
        fleet->nlisted = (size_t)row->nnodes;
        return 0;
    }
    if ((nodes = grow(fleet->nodes, fleet->count, sizeof(struct fleet_node *))))
        fleet->nodes = nodes;
    if (!nodes || !(nodes[fleet->count] = node_create(row, fleet->now_ms)))
        return fail(error, "out of memory");
    count_node(fleet, nodes[fleet->count++]);
    return 0;
}

static int compare_nodes(const void *a, const void *b)
{
    return strverscmp((*(struct fleet_node *const *)a)->name,
                      (*(struct fleet_node *const *)b)->name);
}

int fleet_load(struct fleet *fleet, struct source *source, const struct query *filters,
               struct error *error)
{
    struct query query = {.kind = QUERY_FLEET,
                          .filters[FILTER_NODE] = filters->filters[FILTER_NODE],
                          .fields = BIT(F_NODE) | BIT(F_STATE) | BIT(F_SLURM_STATE) |
                                    BIT(F_AGENT_VERSION) | BIT(F_SELF_CHECK) | BIT(F_PROBLEMS) |
                                    BIT(F_WAITING) | BIT(F_END_MS) | BIT(F_NNODES) |
                                    BIT(F_NODE_CPUS) | BIT(F_NODE_GPUS) | BIT(F_CPUS) |
                                    BIT(F_NJOBS) | BIT(F_PEAK_FLOPS_DP) | BIT(F_PEAK_BANDWIDTH)};

    for (size_t i = 0; i < NFLEET_RATES; i++)
        query.quantities |= BIT(fleet_quantities[i]);
    if (source_query(source, &query, add_row, fleet, error) < 0)
        return -1;
    if (!fleet->is_visible)
        return fail(error, "only admins see single nodes; 'jobmeter top' has the cluster's sums");
    if (fleet->count > 1)
        qsort(fleet->nodes, fleet->count, sizeof(struct fleet_node *), compare_nodes);
    return 0;
}

static bool is_chosen(const struct fleet_node *node, const struct node_choice *choice)
{
    return (!choice->problems || node->problems & choice->problems) &&
           (!choice->first || strverscmp(node->name, choice->first) >= 0) &&
           (!choice->last || strverscmp(node->name, choice->last) <= 0) &&
           (!choice->name_part || strcasestr(node->name, choice->name_part));
}

void fleet_keep(struct fleet *fleet, const struct node_choice *choice)
{
    size_t kept = 0;

    for (size_t i = 0; i < fleet->count; i++) {
        if (is_chosen(fleet->nodes[i], choice))
            fleet->nodes[kept++] = fleet->nodes[i];
        else
            free(fleet->nodes[i]);
    }
    fleet->count = kept;
}

void fleet_clear(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++)
        free(fleet->nodes[i]);
    free(fleet->nodes);
}

int fleet_read_problems(unsigned *problems, const char *list, struct error *error)
{
    for (char word[WORD_SIZE]; next_word(&list, ", \r\n", word);) {
        struct nearest nearest = {.typed = word};
        enum node_problem problem = node_problem_find(word);

        for (enum node_problem other = 0; other < NNODE_PROBLEMS; other++)
            nearest_offer(&nearest, node_problem_name(other));
        if (strcasecmp(word, "any") == 0)
            *problems |= (1U << NNODE_PROBLEMS) - 1;
        else if (problem < NNODE_PROBLEMS)
            *problems |= 1U << problem;
        else
            return fail(error, "no problem of a node is called '%s'%s", word,
                        HINT(&nearest, ": did you mean ", "?"));
    }
    return *problems ? 0 : fail(error, "name a problem, such as no_agent, or any");
}
