/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUICK_PATIENCE_S 30
#define PIECE_BYTES (512 * 1024)
#define MAX_UNUSED_BYTES (8 * 1024 * 1024) /* a line may list 100,000 scattered nodes or tasks */

enum {
    OUT,
    ERR,
    STOP,
};

struct run {
    const struct program *program;
    struct pollfd fds[3];
    char *text;
    size_t size;
    size_t unused; /* what consume last left */
    char complaint[256];
};

static const char *const dropped[] = {
    "SACCT",         "SQUEUE_",         "SINFO_",       "SCONTROL_", "SLURM_TIME_",
    "SLURM_BITSTR_", "SLURM_CLUSTERS=", "SLURM_DEBUG_", "TZ=",       "LC_ALL="};
static const char *const added[] = {"SLURM_BITSTR_LEN=0", "TZ=UTC0", "LC_ALL=C"};

static const char **environment(const char *variable)
{
    size_t count = 0, nadded = sizeof added / sizeof *added;
    const char **list;

    while (environ[count])
        count++;
    if (!(list = calloc(count + nadded + 2, sizeof *list)))
        return NULL;
    memcpy(list, added, sizeof added);
    count = nadded;
    for (char **entry = environ; *entry; entry++) {
        bool keep = true;

        for (size_t i = 0; i < sizeof dropped / sizeof *dropped; i++)
            keep &= strncmp(*entry, dropped[i], strlen(dropped[i])) != 0;
        if (keep)
            list[count++] = *entry;
    }
    list[count] = variable;
    return list;
}

/* Returns an errno. */
static int spawn(const struct program *program, int out, int err, pid_t *pid)
{
    const char **variables = environment(program->variable);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, pipe;
    int code;

    if (!variables)
        return ENOMEM;
    sigemptyset(&none);
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &pipe);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    if (!(code = posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO)) &&
        !(code = posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO)) &&
        !(code =
              posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)))
        code = posix_spawnp(pid, program->argv[0], &actions, &attributes,
                            (char *const *)program->argv, (char *const *)variables);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(variables);
    return code;
}

static int start(struct run *run, pid_t *pid, struct error *error)
{
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    int code = pipe2(out, O_CLOEXEC) < 0 || pipe2(err, O_CLOEXEC) < 0
                   ? errno
                   : spawn(run->program, out[1], err[1], pid);

    if (out[1] >= 0)
        close(out[1]);
    if (err[1] >= 0)
        close(err[1]);
    run->fds[OUT] = (struct pollfd){out[0], POLLIN, 0};
    run->fds[ERR] = (struct pollfd){err[0], POLLIN, 0};
    run->fds[STOP] = (struct pollfd){run->program->stop_fd, POLLIN, 0};
    if (code)
        return fail(error, "cannot run %s: %s%s", run->program->argv[0], strerror(code),
                    code == ENOENT ? "; put Slurm's commands on the server's PATH" : "");
    return 0;
}

static void stop_reading(struct pollfd *fd)
{
    if (fd->fd >= 0)
        close(fd->fd);
    fd->fd = -1;
}

static int hand_over(struct run *run, struct error *error)
{
    ssize_t used;

    if (run->size == 0)
        return 0;
    run->text[run->size] = '\0';
    if ((used = run->program->consume(run->text, run->size, run->program->arg, error)) < 0)
        return -1;
    run->size = run->unused = run->size - (size_t)used;
    memmove(run->text, run->text + used, run->size);
    if (run->unused > MAX_UNUSED_BYTES)
        return fail(error, "%s printed a line of over %d bytes", run->program->argv[0],
                    MAX_UNUSED_BYTES);
    return 0;
}

static int read_output(struct run *run, struct error *error)
{
    size_t full = run->unused + PIECE_BYTES;
    ssize_t got = read(run->fds[OUT].fd, run->text + run->size, full - run->size);

    if (got > 0)
        run->size += (size_t)got;
    else if (got == 0 || errno != EINTR)
        stop_reading(&run->fds[OUT]);
    return run->size == full ? hand_over(run, error) : 0;
}

/* Keeps the last line. */
static void read_complaint(struct run *run)
{
    char text[4096], *line;
    ssize_t got = read(run->fds[ERR].fd, text, sizeof text - 1);

    if (got == 0 || (got < 0 && errno != EINTR))
        stop_reading(&run->fds[ERR]);
    while (got > 0 && text[got - 1] == '\n')
        got--;
    if (got <= 0)
        return;
    text[got] = '\0';
    line = strrchr(text, '\n');
    snprintf(run->complaint, sizeof run->complaint, "%.255s", line ? line + 1 : text);
}

static int follow(struct run *run, struct error *error)
{
    const char *name = run->program->argv[0];

    while (run->fds[OUT].fd >= 0 || run->fds[ERR].fd >= 0) {
        int ready = poll(run->fds, 3, 1000 * run->program->patience_s);

        if (ready < 0 && errno == EINTR)
            continue;
        if (ready <= 0)
            return fail(error, "%s gave no answer in %d s", name, run->program->patience_s);
        if (run->fds[STOP].revents)
            return fail(error, "%s was stopped", name);
        if (run->fds[OUT].revents && read_output(run, error) < 0)
            return -1;
        if (run->fds[ERR].revents)
            read_complaint(run);
    }
    return 0;
}

/* Returns the status as wait gives it, or -1. */
static int execute(struct run *run, struct error *error)
{
    int rc, status = -1;
    pid_t pid = 0;

    if ((rc = start(run, &pid, error)) == 0) {
        if ((rc = follow(run, error)) < 0)
            kill(pid, SIGKILL);
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    stop_reading(&run->fds[OUT]);
    stop_reading(&run->fds[ERR]);
    return rc < 0 ? -1 : status & 0xffff;
}

static ssize_t discard(char *text, size_t size, void *arg, struct error *error)
{
    (void)text, (void)arg, (void)error;
    return (ssize_t)size;
}

/* Slurm's commands may print an error, list nothing, and yet exit with 0. But they also call it an
 * error if slurm.conf has an old setting, and then say the same when asked for nothing. */
static bool failed_quietly(const struct run *run)
{
    const struct program *real = run->program;
    const char *argv[] = {real->argv[0], "--version", NULL};
    struct program idle = {argv, NULL, real->stop_fd, real->patience_s, discard, NULL};
    struct run trial = {.program = &idle, .text = run->text};

    return run->size == 0 && strstr(run->complaint, "error") &&
           (execute(&trial, NULL) != 0 || strcmp(trial.complaint, run->complaint) != 0);
}

static int finish(struct run *run, int status, struct error *error)
{
    const char *name = run->program->argv[0];

    if (status != 0 || failed_quietly(run))
        return fail(error, "%s failed: %s", name,
                    run->complaint[0] ? run->complaint : "no message");
    if (hand_over(run, error) < 0)
        return -1;
    return run->size == 0 ? 0 : fail(error, "%s stopped in the middle of a line", name);
}

int program_run(const struct program *program, struct error *error)
{
    struct run run = {.program = program, .text = malloc(MAX_UNUSED_BYTES + PIECE_BYTES + 1)};
    int status, rc;

    if (!run.text)
        return fail(error, "cannot run %s: out of memory", program->argv[0]);
    rc = (status = execute(&run, error)) < 0 ? -1 : finish(&run, status, error);
    free(run.text);
    return rc;
}

struct line_taker {
    void (*take)(char *line, void *arg);
    void *arg;
};

static ssize_t consume_lines(char *text, size_t size, void *arg, struct error *error)
{
    const struct line_taker *taker = arg;
    char *line = text, *end;

    (void)error;
    for (; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        taker->take(line, taker->arg);
    }
    return line - text;
}

int program_read_lines(const char *const *argv, int stop_fd, void (*take)(char *line, void *arg),
                       void *arg, struct error *error)
{
    struct line_taker taker = {take, arg};

    return program_run(
        &(struct program){argv, NULL, stop_fd, QUICK_PATIENCE_S, consume_lines, &taker}, error);
}
