/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be wrong with a node. "jobmeter nodes", the portal and /metrics all follow this table.
 * store/fleet.c decides which node has which. */
#ifndef JOBMETER_NODE_PROBLEMS_H
#define JOBMETER_NODE_PROBLEMS_H

#include <strings.h>

/* X(identifier, name, heading, fix), the gravest first. */
#define NODE_PROBLEMS(X)                                                                           \
    X(NO_AGENT, "no_agent", "No agent",                                                            \
      "Install this release's jobmeter-node there, and run 'systemctl enable --now jobmeterd'. "   \
      "If the agent runs, 'jobmeter doctor' on the node says why it does not reach the server.")   \
    X(SILENT, "silent", "Silent",                                                                  \
      "If the node is up, run 'systemctl start jobmeterd' and 'jobmeter doctor' there.")           \
    X(NO_PLUGIN, "no_plugin", "No plugin",                                                         \
      "Name the plugin in the node's plugstack.conf and restart slurmd; 'jobmeter doctor' there "  \
      "checks both. The next job that is measured clears this.")                                   \
    X(DEAD_METER, "dead_meter", "Dead meter",                                                      \
      "'jobmeter doctor' on the node names the cause. Reload the meter's driver or reset the "     \
      "BMC, and restart jobmeterd.")                                                               \
    X(FAILED_CHECK, "failed_self_check", "Failed self-check",                                      \
      "Run 'jobmeter verify' on the idle node, and correct the arch file. To repeat the check, "   \
      "reload jobmeterd with self_check = no, and again with yes.")                                \
    X(WAITING, "records_waiting", "Records waiting",                                               \
      "They drain by themselves after an outage. If they grow, see the server's log and its "      \
      "disk, and 'jobmeter doctor' on the node.")                                                  \
    X(SLOWER, "slower", "Slower than similar nodes",                                               \
      "Compare its cooling, power cap, frequency governor and BIOS settings with its siblings'.")  \
    X(HUNGRIER, "hungrier", "More power than similar nodes",                                       \
      "Look for processes outside jobs, and compare its C-states and cooling with its siblings'.") \
    X(OLD_VERSION, "old_version", "Old version",                                                   \
      "Upgrade jobmeter-node there, and restart jobmeterd and slurmd.")                            \
    X(UNCHECKED, "no_self_check", "No self-check",                                                 \
      "Its counts are shown unchecked. The check runs by itself once the node has been idle for "  \
      "a minute, so drain a node that never is.")

enum node_problem {
#define X(id, name, heading, fix) PROBLEM_##id,
    NODE_PROBLEMS(X)
#undef X
    NNODE_PROBLEMS
};

static inline const char *node_problem_name(enum node_problem problem)
{
#define X(id, name, heading, fix) name,
    static const char *const names[] = {NODE_PROBLEMS(X)};
#undef X
    return names[problem];
}

/* The problem of that name, or NNODE_PROBLEMS. */
static inline enum node_problem node_problem_find(const char *name)
{
    enum node_problem problem = 0;

    while (problem < NNODE_PROBLEMS && strcasecmp(node_problem_name(problem), name) != 0)
        problem++;
    return problem;
}

/* A node's state, as queries give it. */
#define NODE_UP "up"
#define NODE_AWAITED "awaited" /* it was up, and the server has only just started */
#define NODE_SILENT "silent"
#define NODE_UNKNOWN "unknown" /* Slurm has it, and no agent has reported for it */
#define NODE_OFF "off"         /* Slurm has powered it down */

#endif
