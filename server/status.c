/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/status.h"

#include <math.h>

#include "common/clock.h"

void count_node(const struct node_state *node, void *arg)
{
    struct node_counts *counts = arg;

    counts->known++;
    counts->off += node->is_off;
    counts->silent += !node->is_up && !node->is_off && !node->is_awaited;
}

double slurm_age(const struct health *health)
{
    return health->slurm_time > 0 ? steady_seconds() - health->slurm_time : NAN;
}

json_t *problem_json(struct error problem)
{
    for (char *c = problem.text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return problem.text[0] ? json_string(problem.text) : json_null();
}

json_t *status_json(struct server *server, struct store *store, uid_t uid, bool admin,
                    struct error *error)
{
    static const char *const sources[] = {"none", "squeue", "sacct"};
    struct health health = server_health(server);
    double age = slurm_age(&health);
    struct node_counts nodes = {0};
    char user[NAME_SIZE];

    if (store_each_node(store, epoch_ms(), count_node, &nodes, error) < 0)
        return NULL;
    fail(error, "it is out of memory");
    /* What Slurm's commands complain of may name a job. */
    if (!admin && health.slurm_problem.text[0])
        fail(&health.slurm_problem, "Slurm does not answer the server; an admin is shown why");
    return json_pack(
        "{s:s, s:o?, s:s, s:I, s:I, s:b, s:{s:s, s:o, s:o}, s:{s:o}, s:{s:I, s:I}}", "version",
        PACKAGE_VERSION, "user", json_string(server_user_name(user)), "cluster", health.cluster,
        "time_ms", (json_int_t)epoch_ms(), "uid", (json_int_t)uid, "admin", (int)admin, "slurm",
        "source", sources[health.slurm_source], "age", isnan(age) ? json_null() : json_real(age),
        "problem",
        problem_json(health.slurm_problem.text[0] ? health.slurm_problem : health.rights_problem),
        "store", "problem", problem_json(health.store_problem), "nodes", "known",
        (json_int_t)nodes.known, "silent", (json_int_t)nodes.silent);
}
