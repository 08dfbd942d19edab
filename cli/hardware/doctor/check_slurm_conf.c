/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which Slurm this is, and what its configuration says by that release's rules.
 *
 * Every Slurm command reads slurm.conf before it even prints its version, and waits a minute for an
 * included file that is absent. So the file is first read by the rules of any release, and Slurm is
 * asked only if that finds nothing wrong. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/hardware/child.h"
#include "cli/hardware/doctor/checks.h"
#include "cli/hardware/doctor/plugin_version.h"

#define TIMEOUT_S 10
#define UNSET "(null)"

static void replace_conf(struct examination *exam, struct slurm_file *conf)
{
    if (conf) {
        slurm_file_destroy(exam->slurm_conf);
        exam->slurm_conf = conf;
    }
}

/* Slurm may keep its files in a place of its own, or, if it is configless, on the controller. */
static void ask_for_conf(struct examination *exam)
{
    char *text =
        child_output((const char *[]){"scontrol", "show", "config", NULL}, TIMEOUT_S, NULL);
    FILE *stream = text && *text ? fmemopen(text, strlen(text), "r") : NULL;

    for (char *at = text; at && (at = strstr(at, UNSET));)
        memset(at, ' ', strlen(UNSET));
    if (stream) {
        struct slurm_file *listing = slurm_file_parse(stream, NULL);
        struct slurm_file *file = slurm_file_load(
            slurm_file_get(listing, "SLURM_CONF", SLURM_VALUE), SLURM_ANY_RELEASE, NULL);

        if (listing)
            listing->problem.text[0] = '\0'; /* its headings */
        exam->is_configless = listing && !file;
        replace_conf(exam, listing);
        replace_conf(exam, file);
        fclose(stream);
    }
    free(text);
}

/* 0 if it cannot be told. Slurm knows its own keys and values, so its refusal is a fault. */
static uint32_t ask_for_release(struct examination *exam)
{
    struct error error;
    struct child child;
    char line[512], complaint[sizeof line] = "";
    uint32_t release = 0;

    if (child_start(&child, (const char *[]){"scontrol", "--version", NULL}, &error) == 0) {
        fail(&error, "scontrol --version printed no version");
        while (!release && child_read_line(&child, line, sizeof line, TIMEOUT_S, &error) == 1) {
            if (strncmp(line, "slurm", strlen("slurm")) == 0)
                release = version_parse(line);
            else if (!*complaint && (strstr(line, "error: ") || strstr(line, "fatal: ")))
                strcpy(complaint, line);
        }
        child_stop(&child);
    }
    if (!release && *complaint)
        finding(&exam->findings, FINDING_FAULT, "slurm.conf",
                "Slurm refuses its configuration: %s\ncorrect it before Slurm is restarted",
                complaint);
    else if (!release)
        finding(&exam->findings, FINDING_WARNING, "release",
                "%s\nput scontrol in PATH, or give the release with --slurm-version", error.text);
    return release;
}

uint32_t examine_slurm_conf(struct examination *exam)
{
    uint32_t release = exam->next_slurm;

    if (!exam->slurm_conf && !slurm_conf_path())
        ask_for_conf(exam);
    if (!exam->slurm_conf) {
        finding(&exam->findings, FINDING_FAULT, "slurm.conf",
                "%s\nset SLURM_CONF to its path; 'jobmeter run' works without Slurm",
                exam->slurm_problem);
        return 0;
    }
    if (!release && !exam->slurm_conf->problem.text[0])
        release = ask_for_release(exam);
    if (release && !exam->is_configless)
        replace_conf(exam, slurm_file_load(exam->slurm_conf->path, release, NULL));

    const char *source = exam->is_configless ? "the controller" : exam->slurm_conf->path;
    if (exam->next_slurm)
        finding(&exam->findings, FINDING_OK, "release", "%s, checked for an upgrade to Slurm %s",
                source, VERSION_OF(release));
    else if (release)
        finding(&exam->findings, FINDING_OK, "release", "Slurm %s, configured by %s",
                VERSION_OF(release), source);
    if (exam->slurm_conf->problem.text[0])
        finding(&exam->findings, FINDING_FAULT, "slurm.conf",
                "%s\ncorrect it, or no Slurm program will start", exam->slurm_conf->problem.text);
    return release;
}
