/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What has come of the agent's self-check. */
#include <string.h>

#include "cli/hardware/doctor/checks.h"
#include "common/self_check.h"

#define TOPIC "self-check"
#define AGAIN "to repeat it, reload jobmeterd with self_check = no in [agent], and again with yes"

static void tell_failures(struct findings *findings, const struct self_check *check)
{
    for (enum subject s = 0; s < NSUBJECTS; s++)
        if (check->failed & 1U << s)
            finding(findings, FINDING_WARNING, TOPIC,
                    "failed: %s counted %s, and is withheld\n"
                    "run 'jobmeter verify' on the idle node, and correct the arch file; " AGAIN,
                    subject_name(s), check->failures[s]);
}

void examine_self_check(struct examination *exam)
{
    const struct counters_hardware *hardware = exam->machine->hardware;
    struct findings *findings = &exam->findings;
    struct self_check check;

    self_check_load(&check, exam->config->agent_state_dir);
    if (!hardware || strcmp(check.fingerprint, hardware->fingerprint) != 0)
        check = (struct self_check){0};
    tell_failures(findings, &check);
    if (check.result == SELF_CHECK_OFF)
        finding(findings, FINDING_NOTE, TOPIC, "switched off, so counts are shown unchecked");
    else if (check.result == SELF_CHECK_WAITING || check.result == SELF_CHECK_STARTED)
        finding(
            findings, FINDING_NOTE, TOPIC,
            "has not run yet, so counts are shown unchecked; it needs the node idle for a minute");
    else if (check.result == SELF_CHECK_CRASHED)
        finding(findings, FINDING_WARNING, TOPIC,
                "crashed (%s), so counts are shown unchecked\n" AGAIN, check.problem);
    else if (*check.problem)
        finding(findings, FINDING_WARNING, TOPIC,
                "could not judge everything (tries: %u): %s\n"
                "run 'jobmeter verify' on the idle node",
                check.tries, check.problem);
    else if (check.result == SELF_CHECK_EMPTY)
        finding(findings, FINDING_NOTE, TOPIC, "the node counts nothing that it could check");
    else if (check.result == SELF_CHECK_PASSED)
        finding(findings, FINDING_OK, TOPIC, "the counters agree with known work");
}
