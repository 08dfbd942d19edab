/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/hooks/notes.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/hooks/pid_namespace.h"
#include "agent/hooks/request.h"
#include "agent/jobs/lifecycle.h"
#include "common/clock.h"

#define FACTS_SECONDS 3600

/* Fails for a note that is still being written, or is for an agent of another version. */
static int read_note(const char *path, struct request *note)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;

    if (fd < 0)
        return -1;
    bool whole = fstat(fd, &status) == 0 && request_is_trusted(status.st_uid) &&
                 read(fd, note, sizeof(*note)) >= (ssize_t)PROTOCOL_FIRST_REQUEST_SIZE;

    close(fd);
    return whole ? request_check(note, (size_t)status.st_size, NULL) : -1;
}

/* A slurmstepd that is killed leaves its note, and a younger process may have its id by now. The
 * two clocks can differ a little in their rates. */
static bool writer_lives(const struct request *note)
{
    double age = (double)(protocol_now_ns() - note->deadline_ns) * 1e-9;
    struct process stepd;

    return process_read(&stepd, note->stepd_pid) == 0 && stepd.state != 'Z' && !stepd.kernel &&
           age >= 0 && process_age(&stepd) > 0.99 * age - 0.1;
}

/* The kernel gives a lock's holder by the agent's own process ids. */
static pid_t writer_of(const struct request *note, int register_fd)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = protocol_lock_offset(note), .l_len = 1};

    return fcntl(register_fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static bool take_note(struct node *node, struct request *note, int register_fd)
{
    struct step *step = find_step(node->jobs, note->job_id, note->step_id, note->start_ms);

    if (note->type == REQUEST_GOODBYE) {
        /* Its processes have ended, and their ids may be others' by now. */
        note->stepd_pid = 0;
        memset(note->pids, 0, sizeof(note->pids));
        step_goodbye(node, step, note);
        steps_hand_on(node);
        return true;
    }
    if (note->pid_namespace)
        pid_namespace_translate(note, writer_of(note, register_fd));
    return note->type == REQUEST_START && !step && writer_lives(note) && step_start(node, note);
}

/* A prolog's file is read as the job's extern step starts. Where there is no such step to remove
 * it, the prolog still runs if another plugin has one, and its files would fill the memory. */
static void remove_old_facts(const char *socket)
{
    static double next_at;
    char pattern[PATH_MAX];
    struct stat status;
    glob_t files;

    if (steady_seconds() < next_at)
        return;
    next_at = steady_seconds() + FACTS_SECONDS;
    snprintf(pattern, sizeof(pattern), "%s" PROTOCOL_FACTS_INFIX "[0-9]*", socket);
    if (glob(pattern, GLOB_NOSORT, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        if (lstat(files.gl_pathv[i], &status) == 0 && time(NULL) - status.st_mtime > FACTS_SECONDS)
            unlink(files.gl_pathv[i]);
    }
    globfree(&files);
}

bool take_notes(struct node *node)
{
    char path[PATH_MAX];
    glob_t notes;
    bool any = false;

    remove_old_facts(node->config->agent_socket);
    snprintf(path, sizeof(path), "%s" PROTOCOL_NOTE_INFIX "*", node->config->agent_socket);
    if (glob(path, 0, NULL, &notes) != 0)
        return false;
    snprintf(path, sizeof(path), "%s" PROTOCOL_REGISTER_SUFFIX, node->config->agent_socket);
    int register_fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    for (size_t i = 0; i < notes.gl_pathc; i++) {
        struct request note;

        /* If the note is gone, its step has just ended. */
        if (read_note(notes.gl_pathv[i], &note) == 0 && unlink(notes.gl_pathv[i]) == 0)
            any |= take_note(node, &note, register_fd);
    }
    if (register_fd >= 0)
        close(register_fd);
    globfree(&notes);
    return any;
}
