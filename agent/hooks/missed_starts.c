/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/hooks/missed_starts.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/hooks/request.h"
#include "agent/jobs/lifecycle.h"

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

    return process_read(&stepd, note->stepd_pid) == 0 && stepd.state != 'Z' && age >= 0 &&
           process_age(&stepd) > 0.99 * age - 0.1;
}

bool take_missed_starts(struct node *node)
{
    char pattern[PATH_MAX];
    glob_t notes;
    bool any = false;

    snprintf(pattern, sizeof(pattern), "%s" PROTOCOL_NOTE_INFIX "*", node->config->agent_socket);
    if (glob(pattern, 0, NULL, &notes) != 0)
        return false;
    for (size_t i = 0; i < notes.gl_pathc; i++) {
        struct request note;

        /* If the note is gone, its step has just ended. */
        if (read_note(notes.gl_pathv[i], &note) == 0 && unlink(notes.gl_pathv[i]) == 0 &&
            note.type == REQUEST_START && writer_lives(&note) &&
            !find_step(node->jobs, note.job_id, note.step_id, note.start_ms))
            any |= step_start(node, &note) != NULL;
    }
    globfree(&notes);
    return any;
}
