/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/config_test.h"

#include "agent/jobs/policy.h"
#include "agent/sources/plans.h"
#include "common/net/config_check.h"

static int check_group(const struct config *config, struct plans *plans, struct error *error)
{
    struct policy policy;

    if (policy_decide(&policy, config, "", plans_find_group, plans) == 0)
        return 0;
    return fail(error, "%s: there is no group \"%s\"; \"jobmeter groups\" lists them",
                config->path ? config->path : "jobmeter.conf", config->jobs_group);
}

int config_test(const struct config *config, bool only_warn, struct error *error)
{
    size_t mistakes =
        config_log_mistakes(config, only_warn ? MISTAKES_AS_QUICK_WARNINGS : MISTAKES_AS_ERRORS);
    struct plans *plans = plans_create(config, error);
    int rc = plans ? check_group(config, plans, error) : -1;

    for (size_t i = 0; rc == 0 && i < config->npartitions; i++)
        rc = check_group(config->partitions[i].config, plans, error);
    if (rc == 0 && plans_problems(plans) > 0)
        rc = fail(error, "correct or remove the files above");
    if (rc == 0 && mistakes > 0 && !only_warn)
        rc = fail(error, "correct or remove the settings above");
    plans_destroy(plans);
    return rc;
}
