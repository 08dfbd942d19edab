/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/host/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/host/list.h"
#include "common/file.h"

#define MAX_DEPTH 4

static const char *const controller_names[NCONTROLLERS] = {"", "cpuacct", "cpuset", "memory",
                                                           "freezer"};

/* Where a hierarchy is mounted, and which of its folders is at the top there. */
static struct mount {
    char *point;
    char *root;
} mounts[NCONTROLLERS];

static bool is_mount_of(const char *line, enum controller controller)
{
    const char *tail = strstr(line, " - ");
    char type[16];
    char options[256];

    if (!tail || sscanf(tail, " - %15s %*s %255s", type, options) != 2)
        return false;
    if (controller == CGROUP_UNIFIED)
        return strcmp(type, "cgroup2") == 0;
    return strcmp(type, "cgroup") == 0 && list_has(options, controller_names[controller]);
}

/* Looked up when first needed, since slurmd may mount a hierarchy after the agent has started. */
static const struct mount *find_mount(enum controller controller)
{
    struct mount *mount = &mounts[controller];
    FILE *file = mount->point ? NULL : fopen("/proc/self/mountinfo", "re");
    char line[2 * PATH_MAX];

    while (file && !mount->point && fgets(line, sizeof(line), file)) {
        if (is_mount_of(line, controller))
            sscanf(line, "%*s %*s %*s %ms %ms", &mount->root, &mount->point);
    }
    if (file)
        fclose(file);
    return mount->point ? mount : NULL;
}

/* Cut a process's cgroup down to its step's. An agent that itself runs inside that step, as in a
 * cluster started from a job, must not take it for the step that it was told of. */
static bool cut_to_step(char *path)
{
    char own[4096];
    char *step = NULL;

    for (char *at = path; (at = strstr(at, "/step_")); at++)
        step = at;
    if (!step)
        return false;
    step[1 + strcspn(step + 1, "/")] = '\0';
    if (file_read(own, sizeof(own), "/proc/self/cgroup") < 0)
        return true;
    const char *inside = strstr(own, path);

    return !inside || !strchr("/\n", inside[strlen(path)]);
}

static char *step_folder(enum controller controller, const char *path)
{
    const struct mount *mount = find_mount(controller);
    char folder[PATH_MAX];

    if (!mount)
        return NULL;
    size_t above = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);

    if (strncmp(path, mount->root, above) != 0)
        return NULL;
    /* Under version 2 the tasks are in "user", apart from slurmstepd. */
    snprintf(folder, sizeof(folder), "%s%s/user", mount->point, path + above);
    if (controller != CGROUP_UNIFIED || access(folder, F_OK) < 0)
        snprintf(folder, sizeof(folder), "%s%s", mount->point, path + above);
    return strdup(folder);
}

void cgroup_find(struct cgroup *cgroup, pid_t pid)
{
    char text[4096];
    char *rest;

    *cgroup = (struct cgroup){0};
    if (pid <= 0 || file_read(text, sizeof(text), "/proc/%d/cgroup", (int)pid) < 0)
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");

        if (!line || !cut_to_step(line))
            continue;
        for (enum controller c = 0; c < NCONTROLLERS; c++) {
            if (!cgroup->folders[c] && list_has(controllers, controller_names[c]))
                cgroup->folders[c] = step_folder(c, line);
        }
    }
}

void cgroup_release(struct cgroup *cgroup)
{
    for (enum controller c = 0; c < NCONTROLLERS; c++)
        free(cgroup->folders[c]);
    if (cgroup->cpu_time_fd > 0)
        close(cgroup->cpu_time_fd);
    *cgroup = (struct cgroup){0};
}

bool cgroup_read_file(const struct cgroup *cgroup, enum controller controller, const char *name,
                      char *text, size_t size)
{
    const char *folder = cgroup->folders[controller];

    return folder && file_read(text, size, "%s/%s", folder, name) == 0;
}

static void walk(const char *folder, void (*visit)(const char *, void *), void *arg, int depth)
{
    DIR *dir = depth > 0 ? opendir(folder) : NULL;
    char below[PATH_MAX];

    visit(folder, arg);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
            snprintf(below, sizeof(below), "%s/%s", folder, entry->d_name) < (int)sizeof(below))
            walk(below, visit, arg, depth - 1);
    }
    if (dir)
        closedir(dir);
}

void cgroup_walk(const char *folder, void (*visit)(const char *folder, void *arg), void *arg)
{
    walk(folder, visit, arg, MAX_DEPTH);
}

const char *cgroup_times_folder(const struct cgroup *cgroup)
{
    return cgroup->folders[cgroup->folders[CGROUP_UNIFIED] ? CGROUP_UNIFIED : CGROUP_CPUACCT];
}

static void open_cpu_time(struct cgroup *cgroup)
{
    const char *unified = cgroup->folders[CGROUP_UNIFIED];
    const char *folder = cgroup_times_folder(cgroup);
    char path[PATH_MAX];

    if (!folder)
        return;
    snprintf(path, sizeof(path), "%s/%s", folder, unified ? "cpu.stat" : "cpuacct.usage");
    cgroup->cpu_time_fd = open(path, O_RDONLY | O_CLOEXEC);
}

int cgroup_read_times(struct cgroup *cgroup, char *text, size_t size)
{
    ssize_t length = -1;

    if (cgroup->cpu_time_fd <= 0 && !cgroup->lacks_times)
        open_cpu_time(cgroup);
    if (cgroup->cpu_time_fd > 0)
        length = pread(cgroup->cpu_time_fd, text, size - 1, 0);
    cgroup->gave_times |= length > 0;
    cgroup->lacks_times = !cgroup->gave_times;
    if (length <= 0)
        return -1;
    text[length] = '\0';
    return 0;
}

bool cgroup_is_still(struct cgroup *cgroup, uint64_t *mark)
{
    char text[64];
    uint64_t before = *mark;

    *mark = cgroup_read_times(cgroup, text, sizeof text) < 0
                ? 0
                : strtoull(text + strcspn(text, "0123456789"), NULL, 10);
    return *mark != 0 && *mark == before;
}

bool cgroup_has_times(const struct cgroup *cgroup)
{
    return !cgroup->lacks_times &&
           (cgroup->folders[CGROUP_UNIFIED] || cgroup->folders[CGROUP_CPUACCT]);
}

bool cgroup_is_frozen(const struct cgroup *cgroup)
{
    char text[64];

    if (cgroup_read_file(cgroup, CGROUP_UNIFIED, "cgroup.events", text, sizeof(text)))
        return strstr(text, "frozen 1") != NULL;
    return cgroup_read_file(cgroup, CGROUP_FREEZER, "freezer.state", text, sizeof(text)) &&
           strncmp(text, "FROZEN", 6) == 0;
}

int cgroup_cpuset(const struct cgroup *cgroup, hwloc_bitmap_t cpus)
{
    char text[8192];

    if (cgroup_read_file(cgroup, CGROUP_UNIFIED, "cpuset.cpus.effective", text, sizeof(text)) ||
        cgroup_read_file(cgroup, CGROUP_CPUSET, "cpuset.cpus", text, sizeof(text)))
        return list_parse(text, cpus);
    return -1;
}
