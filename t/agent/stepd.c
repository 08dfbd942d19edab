/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for slurmstepd around the real plugin, so that faults can be timed and hundreds of
 * steps started without Slurm. It runs one task, and prints how many milliseconds the plugin let
 * pass in waits that ran out.
 *
 * usage: stepd PLUGIN JOB STEP CORES [PLUGIN-ARGUMENT...] -- COMMAND...
 * Its own environment is the step's. Just before the hook that $FAULT_AT names, it runs $FAULT.
 * $STEP_CLUSTER stands for Slurm's ClusterName.
 * With $TIME_LAUNCH, it first prints the microseconds for which the hooks held the task up. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <poll.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

slurm_conf_t slurm_conf = {.gres_plugins = "gpu"};

static char **arguments;
static int plugin_argc;
static void *plugin;
static pid_t task;
static int task_status;
static int64_t waited_ns;
static double hook_seconds;

int spank_remote(spank_t spank)
{
    return 1;
}

spank_context_t spank_context(void)
{
    return S_CTX_REMOTE;
}

spank_err_t spank_unsetenv(spank_t spank, const char *name)
{
    return unsetenv(name) == 0 ? ESPANK_SUCCESS : ESPANK_ERROR;
}

spank_err_t spank_option_register(spank_t spank, struct spank_option *option)
{
    return ESPANK_SUCCESS;
}

spank_err_t spank_getenv(spank_t spank, const char *name, char *text, int size)
{
    const char *value = getenv(name);

    return value && snprintf(text, size, "%s", value) < size ? ESPANK_SUCCESS : ESPANK_ENV_NOEXIST;
}

static uint32_t number_of(spank_item_t item)
{
    switch (item) {
    case S_JOB_ID:
        return strtoul(arguments[2], NULL, 10);
    case S_JOB_STEPID:
        return strcmp(arguments[3], "batch") == 0    ? SLURM_BATCH_SCRIPT
               : strcmp(arguments[3], "extern") == 0 ? SLURM_EXTERN_CONT
                                                     : strtoul(arguments[3], NULL, 10);
    case S_JOB_UID:
        return getuid();
    case S_TASK_PID:
        return strcmp(arguments[3], "extern") == 0 ? 0 : task;
    case S_TASK_EXIT_STATUS:
        return task_status;
    default:
        return item != S_JOB_NODEID;
    }
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...)
{
    va_list list;

    if (item == S_JOB_ALLOC_CORES)
        return ESPANK_NOT_AVAIL;
    va_start(list, item);
    if (item == S_STEP_ALLOC_CORES) {
        *va_arg(list, char **) = arguments[4];
    } else if (item == S_JOB_ARGV) {
        *va_arg(list, int *) = 1;
        *va_arg(list, char ***) = arguments + 6 + plugin_argc;
    } else {
        *va_arg(list, uint32_t *) = number_of(item);
    }
    va_end(list);
    return ESPANK_SUCCESS;
}

void slurm_spank_log(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    vfprintf(stderr, format, list);
    va_end(list);
    fputc('\n', stderr);
}

void slurm_info(const char *format, ...) __attribute__((alias("slurm_spank_log")));
void slurm_error(const char *format, ...) __attribute__((alias("slurm_spank_log")));

/* What the plugin asks for, unlike what a clock shows, does not depend on the machine's load. */
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    struct timespec left = *timeout;
    int ready = (int)syscall(SYS_ppoll, fds, count, &left, NULL, 0);

    if (ready == 0)
        waited_ns += timeout->tv_sec * 1000000000 + timeout->tv_nsec;
    return ready;
}

static void call(const char *name)
{
    spank_f *hook = (spank_f *)dlsym(plugin, name);
    const char *at = getenv("FAULT_AT");
    const char *fault = getenv("FAULT");

    /* NOLINTNEXTLINE(cert-env33-c): the test's own command */
    if (at && fault && strcmp(name + strlen("slurm_spank_"), at) == 0 && system(fault) != 0)
        errx(99, "%s failed", fault);
    double began = steady_seconds();

    if (!hook || hook(NULL, plugin_argc, arguments + 5) != ESPANK_SUCCESS)
        errx(99, "%s failed", name);
    hook_seconds += steady_seconds() - began;
}

/* With $STEP_CGROUP, the task is placed in that cgroup. */
static void place_task(void)
{
    const char *folder = getenv("STEP_CGROUP");
    char path[4096];
    FILE *file;

    if (!folder)
        return;
    snprintf(path, sizeof(path), "%s/cgroup.procs", folder);
    if (!(file = fopen(path, "we")) || fprintf(file, "%d\n", task) < 0 || fclose(file) != 0)
        err(99, "%s", path);
}

/* With $ENERGY_PLUGIN, ask that for the step's joules as Slurm does, and print them. */
static void print_energy(void)
{
    const char *path = getenv("ENERGY_PLUGIN");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*set)(enum acct_energy_type, void *), (*get)(enum acct_energy_type, void *);
    acct_gather_energy_t energy;

    if (!library)
        return;
    *(void **)&set = dlsym(library, "acct_gather_energy_p_set_data");
    *(void **)&get = dlsym(library, "acct_gather_energy_p_get_data");
    set(ENERGY_DATA_STEP_PTR, NULL);
    get(ENERGY_DATA_NODE_ENERGY_UP, &energy);
    printf("%llu ", (unsigned long long)energy.consumed_energy);
}

int main(int argc, char **argv)
{
    int gate[2];
    char byte;

    arguments = argv;
    while (5 + plugin_argc < argc && strcmp(argv[5 + plugin_argc], "--") != 0)
        plugin_argc++;
    if (6 + plugin_argc >= argc)
        errx(99, "usage: stepd PLUGIN JOB STEP CORES [PLUGIN-ARGUMENT...] -- COMMAND...");
    if (!(plugin = dlopen(argv[1], RTLD_NOW)))
        errx(99, "%s", dlerror());
    setsid();
    slurm_conf.cluster_name = getenv("STEP_CLUSTER");
    call("slurm_spank_init");
    if (pipe(gate) < 0 || (task = fork()) < 0)
        err(99, "fork");
    if (task == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 0 && close(gate[0]) == 0)
            execvp(argv[6 + plugin_argc], argv + 6 + plugin_argc);
        _exit(127);
    }
    setpgid(task, task);
    place_task();
    call("slurm_spank_task_post_fork");
    close(gate[1]);
    if (getenv("TIME_LAUNCH"))
        printf("%.0f ", hook_seconds * 1e6);
    waitpid(task, &task_status, 0);
    print_energy();
    call("slurm_spank_task_exit");
    call("slurm_spank_exit");
    printf("%.3f\n", (double)waited_ns * 1e-6);
    return WIFEXITED(task_status) ? WEXITSTATUS(task_status) : 128 + WTERMSIG(task_status);
}
