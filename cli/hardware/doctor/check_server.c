/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the server answers, and what it says of Slurm, its store and the nodes. */
#include <jansson.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "cli/hardware/doctor/checks.h"
#include "common/net/auth.h"
#include "common/net/client.h"

#define MAX_CLOCK_DIFFERENCE_S 5

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

static long long number_of(const json_t *object, const char *key)
{
    return (long long)json_number_value(json_object_get(object, key));
}

static void examine_job_facts(struct findings *findings, const json_t *slurm)
{
    if (*text_of(slurm, "problem"))
        finding(findings, FINDING_FAULT, "job facts", "%s", text_of(slurm, "problem"));
    else if (strcmp(text_of(slurm, "source"), "sacct") == 0)
        finding(findings, FINDING_OK, "job facts", "from sacct");
    else if (strcmp(text_of(slurm, "source"), "squeue") == 0)
        finding(findings, FINDING_NOTE, "job facts",
                "from squeue, as there is no slurmdbd: a job that it misses has the state UNKNOWN");
    else
        finding(findings, FINDING_NOTE, "job facts", "the server has not asked Slurm yet");
}

static void examine_nodes(struct findings *findings, const json_t *nodes)
{
    long long known = number_of(nodes, "known");
    long long silent = number_of(nodes, "silent");

    if (silent)
        finding(
            findings, FINDING_WARNING, "nodes",
            "%lld of %lld have gone silent\nfind them with 'jobmeter nodes', and run doctor there",
            silent, known);
    else if (known)
        finding(findings, FINDING_OK, "nodes", "%lld reporting", known);
    else
        finding(findings, FINDING_NOTE, "nodes", "none has reported yet");
}

/* Requests are sealed for the server's uid, and MUNGE opens them for that uid on any host. */
static void examine_server_user(struct examination *exam, const char *name_on_server)
{
    const struct passwd *here;
    uid_t uid;

    if (*name_on_server &&
        auth_find_user("server_user", exam->config->cluster_server_user, &uid, NULL) == 0 &&
        (here = getpwuid(uid)) && strcmp(here->pw_name, name_on_server) != 0)
        finding(&exam->findings, FINDING_WARNING, "server_user",
                "uid %u is '%s' on the server, but '%s' here, who could open requests that it "
                "overhears\ngive '%s' a uid that is free on every host",
                (unsigned)uid, name_on_server, here->pw_name, name_on_server);
}

void examine_server(struct examination *exam)
{
    struct findings *findings = &exam->findings;
    struct error error;
    json_t *status = request_json(exam->config, PATH_STATUS, "", 0, &error);

    if (!status) {
        finding(findings, FINDING_FAULT, "server", "%s", error.text);
        return;
    }
    finding(findings, FINDING_OK, "server", "version %s at %s, for cluster '%s'",
            text_of(status, "version"), exam->config->cluster_server, text_of(status, "cluster"));
    if (exam->names.cluster[0] && *text_of(status, "cluster") &&
        strcasecmp(exam->names.cluster, text_of(status, "cluster")) != 0)
        finding(findings, FINDING_FAULT, "cluster",
                "this host is of the cluster '%s', whose records that server refuses\n"
                "set server in [cluster] to this cluster's own jobmeter-server",
                exam->names.cluster);

    long long difference = llabs(number_of(status, "time_ms") / 1000 - time(NULL));
    if (difference > MAX_CLOCK_DIFFERENCE_S)
        finding(findings, FINDING_WARNING, "clock",
                "this host's and the server's differ by %lld s\nrun NTP on both", difference);
    examine_server_user(exam, text_of(status, "user"));
    examine_job_facts(findings, json_object_get(status, "slurm"));

    const char *problem = text_of(json_object_get(status, "store"), "problem");
    finding(findings, *problem ? FINDING_FAULT : FINDING_OK, "database", "%s",
            *problem ? problem : "takes records");
    examine_nodes(findings, json_object_get(status, "nodes"));
    json_decref(status);
}
