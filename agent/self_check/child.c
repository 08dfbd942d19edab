/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent starts its own program, which is in memory, and that one sets the limits and loads the
 * other from the disk. So the thread that answers hooks never waits for a disk. */
#include "agent/self_check/child.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/host/link.h"
#include "agent/host/timer.h"
#include "common/file.h"
#include "common/verify/known_work.h"

#define STACK_BYTES ((rlim_t)1 << 20)
#define MAX_DATA_BYTES (CHILD_ARRAY_BYTES + ((rlim_t)16 << 20))
#define LEAST_FREE_BYTES (4.0 * CHILD_ARRAY_BYTES)

/* How often to look whether a process has gone: one that is awaited, and one that was killed. */
#define EXIT_SECONDS 0.002
#define REAP_SECONDS 0.5

struct child {
    const struct child_calls *calls;
    void *arg;
    struct event_base *base;
    pid_t pid; /* 0 once it has been waited for */
    bool is_killed;
    struct event *link; /* NULL once its output has ended */
    struct event *timer;
    size_t used;
    char text[1024];
};

static void reap(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;
    int status = 0;

    (void)fd, (void)what;
    if (waitpid(child->pid, &status, WNOHANG) == 0) {
        timer_arm(child->timer, child->is_killed ? REAP_SECONDS : EXIT_SECONDS);
        return;
    }
    child->pid = 0;
    if (!child->is_killed)
        child->calls->ended(status, child->arg);
}

static void on_output(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;
    ssize_t size =
        recv(fd, child->text + child->used, sizeof child->text - child->used, MSG_DONTWAIT);
    char *end;

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        link_close(&child->link);
        reap(fd, what, child);
        return;
    }
    child->used += (size_t)size;
    while (child->link && (end = memchr(child->text, '\n', child->used))) {
        *end++ = '\0';
        child->calls->line(child->text, child->arg);
        child->used -= (size_t)(end - child->text);
        memmove(child->text, end, child->used);
    }
    if (child->used == sizeof child->text) /* no answer is that long */
        child->used = 0;
}

int child_start(struct child *child, const char *const *arguments)
{
    char *argv[CHILD_MAX_ARGUMENTS + 3] = {"jobmeterd", KNOWN_WORK_OPTION};

    if (child->pid)
        return -1;
    for (size_t i = 0; i < CHILD_MAX_ARGUMENTS && arguments[i]; i++)
        argv[i + 2] = (char *)arguments[i];
    child->used = 0;
    child->is_killed = false;
    child->link =
        link_spawn(child->base, SOCK_STREAM, STDERR_FILENO, argv, on_output, child, &child->pid);
    return child->link ? 0 : -1;
}

void child_ask(struct child *child, double seconds)
{
    char line[32];

    snprintf(line, sizeof line, "%.6f\n", seconds);
    if (child->link)
        send(event_get_fd(child->link), line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void child_dismiss(struct child *child)
{
    if (child->link)
        shutdown(event_get_fd(child->link), SHUT_WR);
}

void child_kill(struct child *child)
{
    if (!child->pid)
        return;
    kill(child->pid, SIGKILL);
    child->is_killed = true;
    link_close(&child->link);
    timer_arm(child->timer, REAP_SECONDS);
}

struct child *child_create(struct event_base *base, const struct child_calls *calls, void *arg)
{
    struct child *child = calloc(1, sizeof *child);

    if (!child || !(child->timer = evtimer_new(base, reap, child))) {
        free(child);
        return NULL;
    }
    child->calls = calls;
    child->arg = arg;
    child->base = base;
    return child;
}

void child_destroy(struct child *child)
{
    if (!child)
        return;
    child_kill(child);
    event_free(child->timer);
    free(child);
}

static bool has_memory_to_spare(void)
{
    static const char key[] = "MemAvailable:";
    char text[512];
    const char *line =
        file_read(text, sizeof text, "/proc/meminfo") == 0 ? strstr(text, key) : NULL;

    return !line || 1024 * strtod(line + strlen(key), NULL) >= LEAST_FREE_BYTES;
}

static void offer_to_oom_killer(void)
{
    FILE *file = fopen("/proc/self/oom_score_adj", "we");

    if (file) {
        fputs("1000", file);
        fclose(file);
    }
}

int child_main(char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    offer_to_oom_killer();
    argv[0] = (char *)kernels_path();
    if (!has_memory_to_spare())
        puts("the node has less than 1 GiB of memory to spare");
    else if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) < 0 ||
             setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0 ||
             setrlimit(RLIMIT_STACK, &(struct rlimit){STACK_BYTES, STACK_BYTES}) < 0 ||
             setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_DATA_BYTES, MAX_DATA_BYTES}) < 0)
        printf("cannot limit the priority and memory of %s: %s\n", argv[0], strerror(errno));
    else if (execv(argv[0], argv) < 0)
        printf("cannot run %s: %s\n", argv[0], strerror(errno));
    return EXIT_FAILURE;
}
