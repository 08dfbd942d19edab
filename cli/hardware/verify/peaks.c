/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/verify/peaks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/format.h"
#include "report/render/escape.h"

static const struct {
    const char *key;
    const char *unit;
    const char *label;
} peaks[NPEAKS] = {{"peak_flops_dp", "FLOP/s", "double precision"},
                   {"peak_flops_sp", "FLOP/s", "single precision"},
                   {"peak_bandwidth", "B/s", "memory"}};

static size_t cores_used(const struct trials *trials)
{
    return machine_cores_of(trials->machine, trials->cpus);
}

void peaks_emit(struct emitter *json, const struct trials *trials)
{
    emit_text(json, "cpu", trials->machine->hardware->model);
    emit_number(json, "cores", (double)cores_used(trials));
    for (enum peak peak = 0; peak < NPEAKS; peak++)
        emit_number(json, peaks[peak].key, trials->peaks[peak]);
}

void peaks_print(const struct trials *trials, const char *not_saved)
{
    printf("Peaks of %zu core%s", cores_used(trials), PLURAL_S(cores_used(trials)));
    for (enum peak peak = 0; peak < NPEAKS; peak++)
        printf("%s %s %s", peak ? "," : ":",
               trials->peaks[peak] > 0 ? format_si(SCRATCH, trials->peaks[peak], peaks[peak].unit)
                                       : "-",
               peaks[peak].label);
    fputs(not_saved ? "\nThe peaks were not saved: " : "\nThe peaks were saved for jobmeterd.",
          stdout);
    put_text(stdout, not_saved ? not_saved : "");
    fputs("\n\n", stdout);
}

static int write_peaks(const struct trials *trials, char *temporary, const char *path)
{
    int fd = mkstemp(temporary);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

    if (!file)
        return -1;
    fchmod(fd, 0644);
    struct emitter json = {.out = file};
    emit_open(&json, NULL, '{');
    peaks_emit(&json, trials);
    emit_end(&json);
    if (fclose(file) == 0 && rename(temporary, path) == 0)
        return 0;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return -1;
}

/* Whether the peaks of a modelled node would reach this machine's own agent. */
static bool would_mislead(const struct machine *machine)
{
    if (!*machine->hardware->sysroot)
        return false;

    struct config *defaults = config_load("/dev/null", NULL, NULL);
    bool same =
        !defaults || strcmp(defaults->agent_state_dir, machine->config->agent_state_dir) == 0;
    config_destroy(defaults);
    return same;
}

int peaks_save(const struct trials *trials, struct error *error)
{
    const char *folder = trials->machine->config->agent_state_dir;
    char temporary[PATH_MAX];
    char path[PATH_MAX];

    if (cores_used(trials) < trials->machine->hardware->ncores)
        return fail(error, "only %zu of the node's %zu cores were used", cores_used(trials),
                    trials->machine->hardware->ncores);
    if (would_mislead(trials->machine))
        return fail(error, "JOBMETER_SYSROOT is set, so they are not this machine's");
    if (trials->disturbed)
        return fail(error, "other work ran on the node, so they are too low");
    snprintf(path, sizeof path, "%s/" PEAKS_FILE, folder);
    snprintf(temporary, sizeof temporary, "%s/peaks.XXXXXX", folder);
    if (write_peaks(trials, temporary, path) < 0)
        return fail(error, "cannot write %s: %s; %s", path, strerror(errno),
                    errno == ENOENT ? "jobmeterd has not run on this node" : "run verify as root");
    return 0;
}

struct peaks peaks_of_machine(const struct machine *machine)
{
    const struct counters_hardware *hardware = machine->hardware;
    double nominal = hardware->clock_hz * hardware->dp_flops_per_cycle * (double)hardware->ncores;
    struct row node = {.node_cores = (int64_t)hardware->ncores,
                       .node_sockets = (int64_t)hardware->ndomains};
    char path[PATH_MAX];
    json_int_t cores;
    const char *cpu;

    snprintf(path, sizeof path, "%s/" PEAKS_FILE, machine->config->agent_state_dir);
    json_t *json = json_load_file(path, 0, NULL);
    node.peaks_measured =
        json_unpack(json, "{ss sI sF sF sF}", "cpu", &cpu, "cores", &cores, peaks[0].key,
                    &node.peak_flops_dp, peaks[1].key, &node.peak_flops_sp, peaks[2].key,
                    &node.peak_bandwidth) == 0 &&
        cores == node.node_cores && strcmp(cpu, hardware->model) == 0;
    json_decref(json);
    if (!node.peaks_measured) {
        node.peak_flops_dp = nominal;
        node.peak_flops_sp = 2 * nominal;
        node.peak_bandwidth = hardware->mem_bytes_per_s * (double)hardware->ndomains;
    }
    return peaks_of_node(&node);
}
