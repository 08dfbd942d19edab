/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter doctor: what works, what does not, why, and how to mend it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/hardware/doctor/capture.h"
#include "cli/hardware/doctor/checks.h"
#include "cli/hardware/doctor/plugin_version.h"
#include "report/nearest.h"

enum {
    SLURM_VERSION = OPTION_NO_LETTER,
    CAPTURE,
    REPLAY,
    JSON
};

static const struct command_option options[] = {
    {"node", 'N', "NAME", "Slurm's name for this node, if slurm.conf does not tell", NULL},
    {"slurm-version", SLURM_VERSION, "X.Y.Z", "check the plugins for an upgrade to that release",
     NULL},
    {"capture", CAPTURE, "FILE", "write the hardware's description to a .tar.gz, for a bug report",
     NULL},
    {"replay", REPLAY, "FILE", "examine the hardware in a capture", NULL},
    {"json", JSON, NULL, "print JSON", NULL},
    {0}};

static const struct {
    const char *name;
    void (*examine)(struct examination *exam);
} parts[] = {{"hardware", examine_hardware},
             {"slurm", examine_slurm},
             {"agent", examine_agent},
             {"server", examine_server}};

#define NPARTS (sizeof parts / sizeof *parts)
#define HARDWARE_PART 1U

/* A bit for each part that is wanted; 0 after a usage error. */
static unsigned choose_parts(const struct invocation *invocation)
{
    unsigned chosen = 0;

    for (int i = 0; i < invocation->argc; i++) {
        struct nearest nearest = {.typed = invocation->argv[i]};
        size_t part = 0;

        while (part < NPARTS && strcasecmp(nearest.typed, parts[part].name) != 0)
            nearest_offer(&nearest, parts[part++].name);
        if (part == NPARTS) {
            usage_error(invocation, "unknown part '%s'%s", nearest.typed,
                        HINT_OR_CHOICES(&nearest, "; the nearest is '", "'"));
            return 0;
        }
        chosen |= 1U << part;
    }
    if (option_given(invocation, REPLAY))
        return HARDWARE_PART;
    return chosen ? chosen : (1U << NPARTS) - 1;
}

static void write_hardware_findings(const struct machine *machine, FILE *out)
{
    struct examination exam = {.findings.out = out, .machine = machine, .config = machine->config};

    findings_begin(&exam.findings, parts[0].name);
    examine_hardware(&exam);
}

/* The other parts are examined even if the hardware cannot be. */
static int examine(struct examination *exam, unsigned chosen, const struct error *hardware_problem)
{
    for (size_t part = 0; part < NPARTS; part++) {
        if (!(chosen & 1U << part))
            continue;
        findings_begin(&exam->findings, parts[part].name);
        if (1U << part == HARDWARE_PART && !exam->machine->node)
            finding(&exam->findings, FINDING_FAULT, "cpu", "%s", hardware_problem->text);
        else
            parts[part].examine(exam);
        /* A capture does not hold what a driver would say. */
        if (1U << part == HARDWARE_PART && !exam->replays)
            examine_gpus(exam);
    }
    return findings_end(&exam->findings);
}

static int capture(const struct machine *machine, const char *path, struct error *error)
{
    if (!machine->node || capture_write(machine, path, write_hardware_findings, error) < 0)
        return command_failed(error);
    log_line("wrote %s; 'jobmeter doctor --replay' reads it on any machine", path);
    return EXIT_SUCCESS;
}

static int open_and_examine(const struct invocation *invocation, struct examination *exam,
                            unsigned chosen, const char *node)
{
    struct counters_options wanted = machine_options(invocation);
    struct machine machine;
    struct error error;
    int status;

    wanted.offline = exam->replays;
    machine_open(&machine, node, wanted, &error);
    exam->machine = &machine;
    exam->config = machine.config;
    if (!machine.config)
        status = command_failed(&error);
    else if (option_given(invocation, CAPTURE))
        status = capture(&machine, option_value(invocation, CAPTURE), &error);
    else
        status = examine(exam, chosen, &error);
    exam->machine = NULL;
    machine_close(&machine);
    return status;
}

/* As the agent finds them. */
static struct slurm_names find_names(const struct slurm_file *conf)
{
    struct slurm_names names = slurm_names_in_conf(conf);
    struct config *config = config_load(NULL, names.node[0] ? names.node : NULL, NULL);

    if (config)
        names = slurm_names_load(config->agent_state_dir, &names);
    config_destroy(config);
    return names;
}

/* Slurm's name for this host, or NULL if it runs no jobs. */
static const char *find_node(const struct invocation *invocation, const struct slurm_names *names)
{
    if (option_given(invocation, 'N'))
        return option_value(invocation, 'N');
    if (getenv("SLURMD_NODENAME"))
        return getenv("SLURMD_NODENAME");
    return names->node[0] ? names->node : NULL;
}

static int doctor_main(const struct invocation *invocation)
{
    const char *version = option_value(invocation, SLURM_VERSION);
    const char *replay = option_value(invocation, REPLAY);
    unsigned chosen = choose_parts(invocation);
    struct error error = {"there is no slurm.conf in the usual places"};
    struct examination exam = {.findings = {.out = stdout, .json = option_given(invocation, JSON)},
                               .slurm_problem = error.text,
                               .replays = replay != NULL,
                               .next_slurm = version ? version_parse(version) : 0};
    char folder[PATH_MAX] = "";

    if (!chosen)
        return EXIT_USAGE;
    if (version && !exam.next_slurm)
        return usage_error(invocation, "--slurm-version takes all three numbers, as in 24.11.5");

    struct slurm_file *conf =
        slurm_conf_path() ? slurm_file_load(slurm_conf_path(), SLURM_ANY_RELEASE, &error) : NULL;
    exam.names = find_names(conf);
    const char *node = find_node(invocation, &exam.names);
    exam.slurm_conf = conf;
    exam.runs_jobs = node != NULL;
    int status = replay && capture_enter(replay, folder, &error) < 0
                     ? command_failed(&error)
                     : open_and_examine(invocation, &exam, chosen, node);
    capture_remove(folder);
    slurm_file_destroy(exam.slurm_conf);
    return status;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "find what is missing or broken, and how to fix it",
    .operands = "[hardware] [slurm] [agent] [server]",
    .description =
        "Give each quantity's source, or why it is missing and the fix; then check Slurm's "
        "configuration, jobmeter.conf, the plugins, this node's agent and the server. It changes "
        "no setting. Run it as root, to see what jobmeterd sees.\n"
        "The exit status is 1 if there is a fault: jobs go unmeasured, numbers would be wrong, or "
        "Slurm is at risk. A warning means that less is measured than could be.",
    .choices = "hardware slurm agent server",
    .options = {options, machine_option_table},
    .examples =
        (const struct command_example[]){
            {"Check everything", "jobmeter doctor"},
            {"Before an upgrade of Slurm", "jobmeter doctor slurm --slurm-version 24.11.5"},
            {"Describe this node for a bug report", "jobmeter doctor --capture node.tar.gz"},
            {0}},
    .run = doctor_main,
};
