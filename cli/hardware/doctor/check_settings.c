/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Settings of jobmeter.conf that mean nothing, and sections for nodes or partitions that Slurm does
 * not have. */
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/hardware/child.h"
#include "cli/hardware/doctor/checks.h"
#include "common/hostlist.h"
#include "common/net/config_check.h"
#include "report/model/metrics.h"

#define TOPIC "jobmeter.conf"
#define TIMEOUT_S 5

struct review {
    struct findings *findings;
    json_t *live[2]; /* the names that sinfo lists, of partitions and of nodes; NULL until asked */
    bool has_answered;
    const struct config_note *section; /* whose unknown names are being counted */
    char first_unknown[256];
    size_t nunknown;
    size_t nwarnings;
};

static void report_mistake(const char *text, const char *fix, void *arg)
{
    struct review *review = arg;

    if (fix)
        finding(review->findings, FINDING_FAULT, TOPIC, "%s\n%s", text, fix);
    else
        finding(review->findings, FINDING_FAULT, TOPIC, "%s", text);
}

static int add_name(const char *name, void *names)
{
    return json_object_set_new_nocheck(names, name, json_true());
}

static bool is_live(struct review *review, bool is_node, const char *name)
{
    if (!review->live[is_node]) {
        const char *sinfo[] = {"sinfo", "--all", "--noheader",
                               is_node ? "--format=%N" : "--format=%R", NULL};
        char *names = child_output(sinfo, TIMEOUT_S, NULL);

        review->live[is_node] = json_object();
        review->has_answered = names != NULL;
        hostlist_each(names ? names : "", add_name, review->live[is_node]);
        free(names);
    }
    return json_object_get(review->live[is_node], name) != NULL;
}

static void end_section(struct review *review)
{
    char others[64] = "";

    if (review->nunknown == 0)
        return;
    if (review->nunknown > 1)
        snprintf(others, sizeof others, ", nor %zu more of this section", review->nunknown - 1);
    finding(review->findings, FINDING_WARNING, TOPIC,
            "%s: %s has no %s \"%s\"%s\ncorrect the name, or remove it", review->section->place,
            review->has_answered ? "Slurm" : "slurm.conf",
            review->section->kind == NOTE_NODES ? "node" : "partition", review->first_unknown,
            others);
    review->nunknown = 0;
    review->nwarnings++;
}

static void count_unknown(const struct config_note *section, const char *name, void *arg)
{
    struct review *review = arg;

    if (section != review->section)
        end_section(review);
    review->section = section;
    if (!is_live(review, section->kind == NOTE_NODES, name) && review->nunknown++ == 0)
        snprintf(review->first_unknown, sizeof review->first_unknown, "%s", name);
}

/* A rule may name a figure of a group that only the server knows; if that is away, nothing is said.
 * Returns whether the rules have a fault. */
static bool examine_rules(struct examination *exam)
{
    const char *path = exam->config->reports_rules;
    struct error error;

    if (!*path || access(path, R_OK) < 0)
        return false;
    struct source *source = source_open_server(exam->config, NULL);
    struct metrics *metrics = metrics_create_for_site(source, exam->config, NULL);
    bool has_fault = metrics && !metrics_rules(metrics, &error) && !metrics_source_failed(metrics);

    if (has_fault)
        finding(&exam->findings, FINDING_FAULT, "rules", "%s\ncorrect it, or no job gets a verdict",
                error.text);
    metrics_destroy(metrics);
    source_close(source);
    return has_fault;
}

void examine_settings(struct examination *exam)
{
    struct review review = {.findings = &exam->findings};
    /* sinfo could not read a faulty slurm.conf either, and its names may be only a part. */
    bool has_names = exam->slurm_conf && !exam->slurm_conf->problem.text[0];
    struct config_checker checker = {.slurm_conf = exam->slurm_conf,
                                     .mistake = report_mistake,
                                     .unknown = has_names ? count_unknown : NULL,
                                     .arg = &review};
    size_t mistakes = config_check(exam->config, &checker);

    end_section(&review);
    mistakes += examine_rules(exam);
    if (mistakes + review.nwarnings == 0 && has_names)
        finding(review.findings, FINDING_OK, TOPIC, "its values, files and sections are in order");
    json_decref(review.live[0]);
    json_decref(review.live[1]);
}
