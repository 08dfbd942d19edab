/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What jobmeter needs of Slurm's settings, and whether the plugins fit this Slurm or the next. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/hardware/doctor/checks.h"
#include "cli/hardware/doctor/plugin_version.h"
#include "common/net/auth.h"
#include "common/protocol.h"

#define SPANK_PLUGIN "jobmeter.so"
#define ENERGY_PLUGIN "acct_gather_energy_jobmeter.so"
/* Where distributions and source builds put Slurm's plugins. */
#define USUAL_PLUGIN_DIRS "/usr/lib/*/slurm-wlm:/usr/lib*/slurm:/usr/local/lib*/slurm"

#define SETTING(exam, key) slurm_file_get((exam)->slurm_conf, key, SLURM_VALUE)

static bool find_plugin(const struct examination *exam, const char *name, char path[PATH_MAX])
{
    char *setting = SETTING(exam, "PluginDir");
    const char *folders = *setting ? setting : USUAL_PLUGIN_DIRS;
    bool found = false;

    if (*name == '/')
        return snprintf(path, PATH_MAX, "%s", name) > 0;
    for (size_t length; !found && *folders; folders += length + (folders[length] == ':')) {
        glob_t matches;

        length = strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folders, name);
        if ((found = glob(path, 0, NULL, &matches) == 0)) {
            snprintf(path, PATH_MAX, "%s", matches.gl_pathv[0]);
            globfree(&matches);
        }
    }
    return found;
}

struct plugin_kind {
    const char *topic;
    uint32_t mask; /* of the version, that Slurm compares */
    const char *harm;
    const char *build_option;
};

static void examine_plugin_file(struct examination *exam, const struct plugin_kind *kind,
                                const char *name, uint32_t release)
{
    struct error error;
    char path[PATH_MAX];
    uint32_t built_for = 0;

    if (find_plugin(exam, name, path))
        built_for = plugin_version_of(path, &error);
    else
        fail(&error, "%s is in no folder of PluginDir", name);

    if (!built_for)
        finding(&exam->findings, FINDING_FAULT, kind->topic,
                "%s, so %s\ninstall it on this host; it belongs in " PKGLIBDIR
                ", which PluginDir must then include unless its whole path is given",
                error.text, kind->harm);
    else if (release && (built_for & kind->mask) != (release & kind->mask))
        finding(
            &exam->findings, FINDING_FAULT, kind->topic,
            "%s was built for Slurm %s; with %s, %s\n"
            "rebuild it against the headers of %s (configure %s--with-slurm=PREFIX), or take it "
            "out of Slurm's configuration first",
            path, VERSION_OF(built_for), VERSION_OF(release), kind->harm, VERSION_OF(release),
            kind->build_option);
    else
        finding(&exam->findings, FINDING_OK, kind->topic, "%s, built for Slurm %s", path,
                VERSION_OF(built_for));
}

static void examine_plugin_socket(struct examination *exam, const char *line)
{
    char *named = slurm_line_get(line, "socket", SLURM_VALUE);
    const char *mark = strstr(named, "%n");
    char socket[2 * SLURM_VALUE_SIZE];

    if (mark)
        snprintf(socket, sizeof socket, "%.*s%s%s", (int)(mark - named), named, exam->config->node,
                 mark + 2);
    else
        snprintf(socket, sizeof socket, "%s", *named ? named : PROTOCOL_SOCKET);
    if (exam->runs_jobs && strcmp(socket, exam->config->agent_socket) != 0)
        finding(&exam->findings, FINDING_FAULT, "plugstack",
                "the plugin calls %s, but the agent listens on %s\n"
                "make socket= in plugstack.conf and socket in [agent] the same",
                socket, exam->config->agent_socket);
}

/* Returns whether the line loads jobmeter's plugin. */
static bool examine_plugstack_line(struct examination *exam, const char *line, uint32_t release)
{
    static const struct plugin_kind spank = {"plugin", 0xffff00, "no job is measured", ""};
    char need[16];
    char path[1024];

    if (sscanf(line, "%15s %1023s", need, path) != 2 || strcmp(basename(path), SPANK_PLUGIN) != 0)
        return false;
    if (strcmp(need, "optional") != 0)
        finding(&exam->findings, FINDING_WARNING, "plugstack",
                "the plugin is '%s', so jobs would fail wherever it is missing or out of date\n"
                "begin its line with 'optional'",
                need);
    examine_plugin_file(exam, &spank, path, release);
    examine_plugin_socket(exam, line);
    return true;
}

static void examine_plugstack(struct examination *exam, uint32_t release)
{
    char *setting = SETTING(exam, "PlugStackConfig");
    struct error error;
    unsigned lines = 0;

    if (exam->is_configless) {
        finding(&exam->findings, FINDING_NOTE, "plugstack",
                "this host gets plugstack.conf from the controller\n"
                "run doctor on the controller, or on a compute node");
        return;
    }
    if (*setting && *setting != '/')
        finding(&exam->findings, FINDING_FAULT, "plugstack",
                "each Slurm program looks for PlugStackConfig=%s in the folder in which it starts\n"
                "give the whole path, from /",
                setting);

    struct slurm_file *stack = slurm_plugstack_load(exam->slurm_conf, &error);
    if (stack && stack->problem.text[0])
        finding(&exam->findings, FINDING_FAULT, "plugstack", "%s\ncorrect that line",
                stack->problem.text);
    for (size_t i = 0; stack && i < stack->nlines; i++)
        lines += examine_plugstack_line(exam, stack->lines[i], release);
    if (stack && lines == 0)
        fail(&error, "%s does not load " SPANK_PLUGIN, stack->path);
    if (lines == 0)
        finding(&exam->findings, FINDING_FAULT, "plugstack",
                "%s\nadd this line to that file: optional " PKGLIBDIR "/" SPANK_PLUGIN, error.text);
    else if (lines > 1)
        finding(&exam->findings, FINDING_FAULT, "plugstack",
                "%s loads " SPANK_PLUGIN " %u times\n"
                "keep one line; if its path differs between hosts, write: optional " SPANK_PLUGIN,
                stack->path, lines);
    slurm_file_destroy(stack);
}

static void examine_binding(struct examination *exam, uint32_t release)
{
    char *plugins = SETTING(exam, "TaskPlugin");
    struct slurm_file *cgroup =
        exam->is_configless
            ? NULL
            : slurm_file_load_beside("cgroup.conf", exam->slurm_conf, release, NULL);
    char *constrain = slurm_file_get(exam->is_configless ? exam->slurm_conf : cgroup,
                                     "ConstrainCores", SLURM_VALUE);

    if (cgroup && cgroup->problem.text[0])
        finding(&exam->findings, FINDING_FAULT, "cgroup.conf",
                "%s\ncorrect it, or slurmd will not start", cgroup->problem.text);
    if (slurm_list_has(plugins, "cgroup") && *constrain &&
        slurm_list_has("yes,true,up,1", constrain))
        finding(&exam->findings, FINDING_OK, "binding", "each job is confined to its cores");
    else if (slurm_list_has(plugins, "affinity"))
        finding(
            &exam->findings, FINDING_NOTE, "binding",
            "tasks are bound but not confined, so a job that rebinds itself is charged to others\n"
            "add task/cgroup to TaskPlugin, and set ConstrainCores=yes in cgroup.conf");
    else
        finding(&exam->findings, FINDING_WARNING, "binding",
                "jobs are not bound to their cores, so counts on a shared node may be apportioned\n"
                "set TaskPlugin=task/cgroup,task/affinity, and ConstrainCores=yes in cgroup.conf");
    slurm_file_destroy(cgroup);
}

static void examine_energy_settings(struct examination *exam, const char *types)
{
    char *flags = SETTING(exam, "PrologFlags");
    char *gather = SETTING(exam, "JobAcctGatherType");

    if (strchr(types, ','))
        finding(&exam->findings, FINDING_FAULT, "energy plugin",
                "Slurm adds up the plugins in AcctGatherEnergyType=%s, so energy counts twice\n"
                "set AcctGatherEnergyType=acct_gather_energy/jobmeter",
                types);
    if (!*gather || slurm_list_has(gather, "none"))
        finding(&exam->findings, FINDING_FAULT, "energy plugin",
                "without a jobacct_gather plugin Slurm never asks for a step's energy\n"
                "set JobAcctGatherType=jobacct_gather/cgroup, or jobacct_gather/linux");
    /* The last two imply the first. */
    if (!slurm_list_has(flags, "Contain") && !slurm_list_has(flags, "X11") &&
        !slurm_list_has(flags, "RunInJob"))
        finding(&exam->findings, FINDING_FAULT, "energy plugin",
                "without an extern step, sacct leaves the batch step out of a job's energy\n"
                "add Contain to PrologFlags: PrologFlags=%s%sContain",
                flags, *flags ? "," : "");
}

static void examine_energy(struct examination *exam, uint32_t release)
{
    static const struct plugin_kind energy = {"energy plugin", 0xffffff,
                                              "slurmctld and slurmd will not start",
                                              "--enable-energy-plugin "};
    char *types = SETTING(exam, "AcctGatherEnergyType");

    if (!slurm_list_has(types, "jobmeter")) {
        finding(&exam->findings, FINDING_NOTE, "energy plugin",
                "not in use: each job's share is in 'jobmeter acct', and not in sacct");
        return;
    }
    examine_plugin_file(exam, &energy, ENERGY_PLUGIN, release);
    examine_energy_settings(exam, types);
}

/* Where Slurm uses MUNGE, the site has it already. */
static void examine_munge(struct examination *exam)
{
    char *type = SETTING(exam, "AuthType");
    struct seal_key key;
    struct error error;

    if (!*type || slurm_list_has(type, "munge"))
        return;
    char *credential = auth_new_key(exam->config, geteuid(), NULL, &key, &error);
    if (credential)
        finding(&exam->findings, FINDING_OK, "munge",
                "Slurm uses %s, and jobmeter uses munged, which answers here", type);
    else
        finding(&exam->findings, FINDING_FAULT, "munge",
                "Slurm uses %s, but jobmeter sends no record and no report without MUNGE: %s\n"
                "run munged, with one shared key, on the server, the compute nodes and the login "
                "hosts; Slurm keeps its AuthType",
                type, error.text);
    free(credential);
}

void examine_slurm(struct examination *exam)
{
    uint32_t release = examine_slurm_conf(exam);

    if (exam->slurm_conf) {
        examine_munge(exam);
        examine_plugstack(exam, release);
        examine_binding(exam, release);
        examine_energy(exam, release);
    }
    examine_settings(exam);
}
