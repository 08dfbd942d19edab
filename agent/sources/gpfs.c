/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes that the node read and wrote on each GPFS (Storage Scale) file system. Only IBM's
 * mmpmon tells them: for each, a line of keys and values that begins with _fs_io_s_. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/sources/node_files.h"
#include "agent/sources/traffic.h"
#include "common/file.h"

#define MMPMON "/usr/lpp/mmfs/bin/mmpmon"
#define REQUEST "once fs_io_s\n"

static const char *value_of(const char *line, const char *key)
{
    const char *found = strstr(line, key);

    return found ? found + strlen(key) : NULL;
}

/* With no file system mounted, there is one line, whose _rc_ is 1. */
static const char *take_line(struct traffic *traffic, const char *line)
{
    const char *file_system = value_of(line, " _fs_ ");
    char name[NAME_SIZE];
    struct byte_counts counts = {"mount", name, "GPFS", .began_at_zero = true};
    uint64_t status;

    if (!parse_count(value_of(line, " _rc_ "), &status) || status > 1)
        return "mmpmon reports an error";
    if (status == 1)
        return NULL;
    if (!file_system || sscanf(file_system, "%63s", name) != 1 ||
        !parse_count(value_of(line, " _br_ "), &counts.in) ||
        !parse_count(value_of(line, " _bw_ "), &counts.out))
        return "mmpmon's answer has an unknown layout";
    traffic_put(traffic, &counts);
    return NULL;
}

/* It dies with this process, which the agent kills if the answer does not come. */
static pid_t start_mmpmon(int output)
{
    char path[4096];
    int input[2];

    snprintf(path, sizeof path, "%s" MMPMON, file_sysroot());
    if (pipe2(input, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = write(input[1], REQUEST, strlen(REQUEST)) > 0 ? fork() : -1;

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (dup2(input[0], STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
            dup2(output, STDERR_FILENO) >= 0)
            execl(path, "mmpmon", "-p", "-s", (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(input[0]);
    close(input[1]);
    return pid;
}

static const char *list_file_systems(struct traffic *traffic)
{
    const char *problem = NULL;
    char line[1024];
    int output[2], status = 0, nlines = 0;

    if (pipe2(output, O_CLOEXEC) < 0)
        return "mmpmon could not be started";
    pid_t pid = start_mmpmon(output[1]);
    FILE *answer = fdopen(output[0], "r");

    close(output[1]);
    while (answer && fgets(line, sizeof line, answer)) {
        if (strncmp(line, "_fs_io_s_ ", 10) != 0)
            continue;
        const char *fault = take_line(traffic, line);

        problem = fault ? fault : problem;
        nlines++;
    }
    if (answer)
        fclose(answer);
    else
        close(output[0]);
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0 || nlines == 0)
        return "mmpmon failed; GPFS may be down";
    return problem;
}

static bool has_gpfs(void)
{
    return node_has(MMPMON);
}

static void *open_gpfs(const struct target *target, struct amount *lack)
{
    (void)target;
    return traffic_open(list_file_systems, Q_FS_READ_BYTES, Q_FS_WRITE_BYTES, lack);
}

const struct source gpfs_source = {
    .name = "GPFS",
    .scope = SCOPE_NODE,
    .quantities = BIT(Q_FS_READ_BYTES) | BIT(Q_FS_WRITE_BYTES),
    .is_slow = true,
    .is_present = has_gpfs,
    .absence = NO_FILE_SYSTEM_REASON,
    .least_seconds = 30, /* each round starts a program */
    .open = open_gpfs,
    .read = traffic_read,
    .close = free,
};
