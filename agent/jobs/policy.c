/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/jobs/policy.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "agent/host/list.h"
#include "common/protocol.h"

#define SEPARATORS ", \t"

static bool add_group(char groups[NAME_SIZE], const char *name)
{
    size_t length = strlen(groups);

    if (name && list_has(groups, name))
        return true;
    if (!name || length + 1 + strlen(name) >= NAME_SIZE)
        return false;
    snprintf(groups + length, NAME_SIZE - length, "%s%s", length ? "," : "", name);
    return true;
}

/* Naming a group asks for it to be counted, unless "off" is there too. */
static int apply_words(struct policy *policy, const char *text, group_finder *find_group, void *arg)
{
    char words[sizeof(((struct request *)NULL)->options)];
    char groups[NAME_SIZE] = "";
    char *rest;
    bool switched = false;
    int unknown = 0;

    snprintf(words, sizeof(words), "%s", text);
    for (char *word = strtok_r(words, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        if (strcasecmp(word, "on") == 0 || strcasecmp(word, "off") == 0) {
            policy->off = strcasecmp(word, "off") == 0;
            switched = true;
        } else if (strcasecmp(word, "summary") == 0) {
            policy->summary = true;
        } else if (!add_group(groups, find_group(word, arg))) {
            unknown++;
        }
    }
    if (groups[0]) {
        memcpy(policy->groups, groups, sizeof(groups));
        policy->off &= switched;
    }
    return unknown;
}

int policy_decide(struct policy *policy, const struct config *config, const char *options,
                  group_finder *find_group, void *arg)
{
    *policy = (struct policy){.groups = "default"};
    int unknown = apply_words(policy, config->jobs_group, find_group, arg);

    policy->off = !config->jobs_measure;
    policy->summary = config->jobs_summary;
    unknown += apply_words(policy, options, find_group, arg);
    if (config->jobs_measure && !config->jobs_opt_out)
        policy->off = false;
    policy->is_unmeasured = policy->off && !config->jobs_measure;
    return unknown;
}
