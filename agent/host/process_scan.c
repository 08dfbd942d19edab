/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two threads take turns with one struct: from process_scan_begin() until the scan's thread
 * signals done_fd, only that thread touches the families and the processes. */
#include "agent/host/process_scan.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/host/cgroup.h"
#include "agent/host/thread.h"
#include "common/clock.h"
#include "common/grow.h"

#define MAX_DEPTH 64
#define REST_FACTOR 50

struct processes {
    struct process *all; /* by pid */
    size_t count;
};

struct process_scan {
    process_scan_callback *callback;
    void *arg;
    struct event *done;
    int done_fd;
    sem_t wanted;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_ending;
    atomic_bool is_done;

    bool is_busy;
    double began_at, rested_at;
    struct scanned_family *families;
    size_t nfamilies;
    struct thread_history threads;
    struct processes kernel_threads; /* most of a large node's processes, so they are read once */
};

static int compare_pids(const void *key, const void *process)
{
    return *(const pid_t *)key - ((const struct process *)process)->pid;
}

static const struct process *find(const struct processes *processes, pid_t pid)
{
    return processes->count ? bsearch(&pid, processes->all, processes->count,
                                      sizeof *processes->all, compare_pids)
                            : NULL;
}

static bool append(struct processes *processes, const struct process *process)
{
    struct process *more = grow(processes->all, processes->count, sizeof *more);

    if (more)
        (processes->all = more)[processes->count++] = *process;
    return more;
}

/* /proc lists by pid. Returns whether the list is complete. */
static bool list_processes(struct process_scan *scan, struct processes *users)
{
    struct processes kernel = {0};
    DIR *proc = opendir("/proc");
    bool is_whole = proc;

    for (const struct dirent *entry; is_whole && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const struct process *known = find(&scan->kernel_threads, pid);
        struct process process;

        /* Kernel threads come and go. A process that has inherited the id has another inode. */
        if (known && known->inode == entry->d_ino) {
            append(&kernel, known);
        } else if (process_read(&process, pid) == 0) {
            process.inode = entry->d_ino;
            is_whole = append(process.kernel ? &kernel : users, &process) && !scan->is_ending;
        }
    }
    if (proc)
        closedir(proc);
    free(scan->kernel_threads.all);
    scan->kernel_threads = kernel;
    return is_whole;
}

static int compare_stepds(const void *a, const void *b)
{
    return ((const struct scanned_family *)a)->family.stepd -
           ((const struct scanned_family *)b)->family.stepd;
}

const struct scanned_family *scanned_family_of(const struct scanned_family *families, size_t count,
                                               pid_t stepd)
{
    return bsearch(&(struct scanned_family){.family.stepd = stepd}, families, count,
                   sizeof *families, compare_stepds);
}

static struct family *found_family(const struct process_scan *scan, pid_t stepd)
{
    const struct scanned_family *found = scanned_family_of(scan->families, scan->nfamilies, stepd);

    return found && found->is_found ? (struct family *)&found->family : NULL;
}

static struct family *family_by_descent(const struct process_scan *scan,
                                        const struct processes *processes,
                                        const struct process *process)
{
    for (int depth = 0; depth < MAX_DEPTH && process && process->parent > 1; depth++) {
        struct family *family = found_family(scan, process->parent);

        if (family)
            return process->birth >= family->stepd_birth ? family : NULL;
        process = find(processes, process->parent);
    }
    return NULL;
}

static struct family *family_by_session(const struct process_scan *scan,
                                        const struct process *process)
{
    for (size_t i = 0; process->session && i < scan->nfamilies; i++) {
        struct family *family = &scan->families[i].family;

        if (scan->families[i].is_found && process->birth >= family->stepd_birth &&
            (process->session == family->session || process->session == family->first_task))
            return family;
    }
    return NULL;
}

static void add_member(struct scanned_family *found, const struct process *process, bool is_orphan)
{
    struct step_process *more = grow(found->members, found->nmembers, sizeof *more);

    if (more)
        (found->members = more)[found->nmembers++] =
            (struct step_process){process->pid, process->birth, is_orphan};
    if (found->wants_memory)
        found->family.most_anonymous += process_anonymous_bytes(process->pid);
}

static void add_process(struct family *family, struct process_times *times,
                        const struct process *process)
{
    struct scanned_family *found = (struct scanned_family *)family;

    if (found->cgroup[0])
        return;
    add_member(found, process, times == &family->orphans);
    if (process->state != 'T' && process->state != 'Z' && process->own.user >= family->awake_time) {
        family->awake = process->pid;
        family->awake_time = process->own.user;
    }
    times->user += process->own.user + process->reaped.user;
    times->system += process->own.system + process->reaped.system;
}

static void sum_families(struct process_scan *scan, const struct processes *processes)
{
    for (size_t i = 0; i < scan->nfamilies; i++) {
        struct family *family = &scan->families[i].family;
        const struct process *stepd = find(processes, family->stepd);

        if ((scan->families[i].is_found = stepd && stepd->birth == family->stepd_birth))
            family->descendants = stepd->reaped;
    }
    for (size_t i = 0; i < processes->count; i++) {
        const struct process *process = &processes->all[i];
        struct family *family;

        if (found_family(scan, process->pid))
            continue;
        if ((family = family_by_descent(scan, processes, process)))
            add_process(family, &family->descendants, process);
        else if ((family = family_by_session(scan, process)))
            add_process(family, &family->orphans, process);
    }
}

static void list_cgroup(const char *folder, void *processes)
{
    char path[PATH_MAX], line[16];
    struct process process;

    snprintf(path, sizeof path, "%s/cgroup.procs", folder);
    FILE *file = fopen(path, "re");

    while (file && fgets(line, sizeof line, file)) {
        if (process_read(&process, (pid_t)strtol(line, NULL, 10)) == 0)
            append(processes, &process);
    }
    if (file)
        fclose(file);
}

static void find_in_cgroup(struct process_scan *scan, struct scanned_family *found)
{
    struct processes processes = {0};

    if (!(found->is_found = family_stepd_lives(&found->family)))
        return;
    cgroup_walk(found->cgroup, list_cgroup, &processes);
    if (processes.count)
        qsort(processes.all, processes.count, sizeof *processes.all, compare_pids);
    for (size_t i = 0; i < processes.count; i++) {
        const struct process *process = &processes.all[i];

        if (process->pid != found->family.stepd && (i == 0 || process->pid != process[-1].pid))
            add_member(found, process, !family_by_descent(scan, &processes, process));
    }
    free(processes.all);
}

static bool needs_all_processes(const struct process_scan *scan)
{
    for (size_t i = 0; i < scan->nfamilies; i++) {
        if (!scan->families[i].cgroup[0])
            return true;
    }
    return false;
}

static bool was_skipped(pid_t stepd, const void *arg)
{
    const struct process_scan *scan = arg;
    const struct scanned_family *found = scanned_family_of(scan->families, scan->nfamilies, stepd);

    return found && found->is_skipped;
}

static void read_usage(struct process_scan *scan)
{
    for (size_t i = 0; i < scan->nfamilies; i++) {
        struct scanned_family *found = &scan->families[i];

        if (found->is_skipped)
            continue;
        if (found->cgroup[0])
            find_in_cgroup(scan, found);
        if (found->is_found && !scan->is_ending)
            task_usage_read(&found->usage, found->family.stepd, found->members, found->nmembers,
                            found->seconds, &scan->threads);
        free(found->members);
        found->members = NULL;
    }
    thread_history_turn(&scan->threads, was_skipped, scan);
}

static void *run(void *arg)
{
    struct process_scan *scan = arg;

    while (sem_wait(&scan->wanted) == 0 && !scan->is_ending) {
        struct processes processes = {0};

        qsort(scan->families, scan->nfamilies, sizeof *scan->families, compare_stepds);
        if (needs_all_processes(scan) && list_processes(scan, &processes))
            sum_families(scan, &processes);
        free(processes.all);
        read_usage(scan);
        scan->is_done = true;
        eventfd_write(scan->done_fd, 1);
    }
    return NULL;
}

static void on_done(evutil_socket_t fd, short what, void *arg)
{
    struct process_scan *scan = arg;
    struct scanned_family *families = scan->families;
    double now = steady_seconds();
    eventfd_t count;

    (void)what;
    if (eventfd_read(fd, &count) < 0 || !atomic_exchange(&scan->is_done, false))
        return;
    scan->is_busy = false;
    scan->families = NULL;
    scan->rested_at = now + REST_FACTOR * (now - scan->began_at);
    scan->callback(families, scan->nfamilies, scan->began_at, scan->arg);
    free(families);
}

int process_scan_begin(struct process_scan *scan, struct scanned_family *families, size_t count)
{
    scan->has_thread = scan->has_thread || thread_start(&scan->thread, run, scan) == 0;
    if (!scan->has_thread) {
        free(families);
        return -1;
    }
    scan->families = families;
    scan->nfamilies = count;
    scan->is_busy = true;
    scan->began_at = steady_seconds();
    return sem_post(&scan->wanted);
}

bool process_scan_is_busy(const struct process_scan *scan)
{
    return scan->is_busy;
}

bool process_scan_has_rested(const struct process_scan *scan, double now)
{
    return !scan->is_busy && now >= scan->rested_at;
}

void process_scan_await(struct process_scan *scan, double seconds)
{
    if (scan->is_busy &&
        poll(&(struct pollfd){scan->done_fd, POLLIN, 0}, 1, (int)ceil(1000 * seconds)) > 0)
        on_done(scan->done_fd, EV_READ, scan);
}

struct process_scan *process_scan_create(struct event_base *base, process_scan_callback *callback,
                                         void *arg)
{
    struct process_scan *scan = calloc(1, sizeof *scan);

    if (!scan)
        return NULL;
    scan->callback = callback;
    scan->arg = arg;
    sem_init(&scan->wanted, 0, 0);
    if ((scan->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
        (scan->done = event_new(base, scan->done_fd, EV_READ | EV_PERSIST, on_done, scan)) &&
        event_add(scan->done, NULL) == 0)
        return scan;
    process_scan_destroy(scan);
    return NULL;
}

void process_scan_destroy(struct process_scan *scan)
{
    struct timespec deadline;

    if (!scan)
        return;
    if (scan->done)
        event_free(scan->done);
    scan->is_ending = true;
    sem_post(&scan->wanted);
    /* A process that hangs in exec makes whoever reads its stat file hang too. Then the thread
     * keeps what it uses, until the agent exits. */
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2;
    if (scan->has_thread && pthread_timedjoin_np(scan->thread, NULL, &deadline) != 0)
        return;
    if (scan->done_fd >= 0)
        close(scan->done_fd);
    sem_destroy(&scan->wanted);
    free(scan->families);
    free(scan->kernel_threads.all);
    thread_history_release(&scan->threads);
    free(scan);
}
