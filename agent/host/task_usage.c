/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel adds a process's bytes to its parent's when the parent waits for it. So parents are
 * read before their children: a child that is reaped in between is then missed until the next scan,
 * and never counted twice. */
#include "agent/host/task_usage.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/file.h"
#include "common/grow.h"

/* A thread that slept for less of an interval is not asked why. */
#define LEAST_SLEEP_SHARE 0.1

/* A thread that is found awake is looked at again after a nap, of which a scan has only so many. */
#define NAP_NS 300000
#define MAX_NAPS 8

struct thread {
    pid_t id, stepd;
    double run, cpu_wait;
};

static int add_bytes(struct io_bytes *sum, double sign, const char *text)
{
    double read, written;

    if (sscanf(text, "rchar: %lf wchar: %lf", &read, &written) != 2)
        return -1;
    sum->read += sign * read;
    sum->written += sign * written;
    return 0;
}

static int add_process_bytes(struct io_bytes *sum, pid_t pid)
{
    char text[96];

    return file_read(text, sizeof text, "/proc/%d/io", (int)pid) < 0 ? -1 : add_bytes(sum, 1, text);
}

static DIR *open_threads(pid_t pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    return opendir(path);
}

/* 0 after the last. */
static int next_thread(DIR *threads)
{
    const struct dirent *entry;

    while (threads && (entry = readdir(threads))) {
        if (entry->d_name[0] != '.')
            return (int)strtol(entry->d_name, NULL, 10);
    }
    return 0;
}

int reaped_bytes(pid_t stepd, struct io_bytes *bytes)
{
    struct io_bytes sum = {0};
    char text[96];
    DIR *threads = add_process_bytes(&sum, stepd) == 0 ? open_threads(stepd) : NULL;

    if (!threads)
        return -1;
    for (int id; (id = next_thread(threads));) {
        if (file_read(text, sizeof text, "/proc/%d/task/%d/io", (int)stepd, id) == 0)
            add_bytes(&sum, -1, text);
    }
    closedir(threads);
    *bytes = (struct io_bytes){fmax(0, sum.read), fmax(0, sum.written)};
    return 0;
}

static int compare_ids(const void *a, const void *b)
{
    return ((const struct thread *)a)->id - ((const struct thread *)b)->id;
}

static void remember(struct thread_history *history, const struct thread *thread)
{
    struct thread *more = grow(history->now, history->nnow, sizeof *more);

    if (more)
        (history->now = more)[history->nnow++] = *thread;
}

/* Turn a thread's totals into its times since the last scan, and remember them for the next. */
static void take_difference(struct thread_history *history, struct thread *thread)
{
    const struct thread *before =
        history->nbefore
            ? bsearch(thread, history->before, history->nbefore, sizeof *before, compare_ids)
            : NULL;

    remember(history, thread);
    if (before && before->run <= thread->run && before->cpu_wait <= thread->cpu_wait) {
        thread->run -= before->run;
        thread->cpu_wait -= before->cpu_wait;
    }
}

/* Disks and network file systems alike make a thread sleep in state D. */
static bool sleeps_for_io(struct thread_history *history, pid_t pid, pid_t id)
{
    char text[128];
    const char *end;

    while (file_read(text, sizeof text, "/proc/%d/task/%d/stat", (int)pid, (int)id) == 0 &&
           (end = strrchr(text, ')')) && end[1]) {
        if (end[2] != 'R' || history->naps++ >= MAX_NAPS)
            return end[2] == 'D';
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
    }
    return false;
}

static void add_threads(struct task_usage *usage, pid_t stepd, pid_t pid, double seconds,
                        struct thread_history *history)
{
    struct thread_times *times = &usage->times;
    DIR *threads = open_threads(pid);
    char text[96];

    for (struct thread thread = {.stepd = stepd}; (thread.id = next_thread(threads));) {
        if (file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", (int)pid, thread.id) < 0 ||
            sscanf(text, "%lf %lf", &thread.run, &thread.cpu_wait) != 2)
            continue;
        thread.run *= 1e-9;
        thread.cpu_wait *= 1e-9;
        usage->has_threads |= thread.run > 0; /* a kernel that does not keep them shows zeros */
        take_difference(history, &thread);
        double sleep = seconds - thread.run - thread.cpu_wait;

        times->run += thread.run;
        times->cpu_wait += thread.cpu_wait;
        times->busiest = fmax(times->busiest, thread.run);
        if (sleep > LEAST_SLEEP_SHARE * seconds && sleeps_for_io(history, pid, thread.id))
            times->io_wait += sleep;
    }
    if (threads)
        closedir(threads);
}

static int compare_births(const void *first, const void *second)
{
    const struct step_process *a = first, *b = second;

    return a->birth != b->birth ? (a->birth > b->birth) - (a->birth < b->birth) : a->pid - b->pid;
}

void task_usage_read(struct task_usage *usage, pid_t stepd, struct step_process *processes,
                     size_t count, double seconds, struct thread_history *history)
{
    *usage = (struct task_usage){0};
    usage->lacks_bytes = reaped_bytes(stepd, &usage->reaped) < 0;
    if (count == 0)
        return;
    qsort(processes, count, sizeof *processes, compare_births);
    for (const struct step_process *process = processes; process < processes + count; process++) {
        if (add_process_bytes(process->is_orphan ? &usage->orphans : &usage->descendants,
                              process->pid) < 0)
            usage->lacks_bytes |= errno == EACCES || errno == EPERM;
    }
    for (size_t i = 0; i < count; i++)
        add_threads(usage, stepd, processes[i].pid, seconds, history);
}

void thread_history_turn(struct thread_history *history, step_test *was_skipped, const void *arg)
{
    for (size_t i = 0; i < history->nbefore; i++) {
        if (was_skipped(history->before[i].stepd, arg))
            remember(history, &history->before[i]);
    }
    free(history->before);
    *history = (struct thread_history){.before = history->now, .nbefore = history->nnow};
    if (history->nbefore)
        qsort(history->before, history->nbefore, sizeof *history->before, compare_ids);
}

void thread_history_release(struct thread_history *history)
{
    free(history->before);
    free(history->now);
}
