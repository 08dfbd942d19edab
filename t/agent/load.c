/* SPDX-License-Identifier: GPL-2.0-or-later */
/* usage: load compute|ping-pong   a fixed amount of work; prints its milliseconds
 *        load read                prints the microseconds of one read of another CPU's events
 *        load crowd N             keeps N sleeping processes until its standard input ends */
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

static double compute(void)
{
    volatile double x = 1;
    double began = steady_seconds();

    for (long i = 0; i < 60000000; i++)
        x = x * 0.999999 + 1;
    return (steady_seconds() - began) * 1e3;
}

static void bind_to(int cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
        err(1, "CPU %d", cpu);
}

static double ping_pong(void)
{
    int there[2];
    int back[2];
    char byte = 0;

    bind_to(sched_getcpu());
    if (pipe(there) < 0 || pipe(back) < 0)
        err(1, "pipe");
    if (fork() == 0) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            continue;
        _exit(0);
    }
    double began = steady_seconds();

    for (int i = 0; i < 100000; i++) {
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            err(1, "ping-pong");
    }
    return (steady_seconds() - began) * 1e3;
}

/* The other CPU is kept busy, as a job's would be. */
static double read_other_cpu(void)
{
    enum {
        EVENTS = 8,
        READS = 20000
    };
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .read_format = PERF_FORMAT_GROUP};
    uint64_t values[1 + EVENTS];
    int leader = -1;

    for (int i = 0; i < EVENTS; i++) {
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, 1, leader, 0);

        if (fd < 0)
            err(1, "counting CPU 1 takes root and two CPUs");
        leader = i == 0 ? fd : leader;
    }
    if (fork() == 0) {
        bind_to(1);
        _exit(compute() < 0);
    }
    bind_to(0);
    double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

    for (int i = 0; i < READS; i++) {
        if (read(leader, values, sizeof(values)) < 0)
            err(1, "read");
    }
    return (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began) * 1e6 / READS;
}

/* They are ended one at a time, since waking them all at once would stall the machine. */
static void keep_crowd(int count)
{
    pid_t *pids = calloc(count, sizeof *pids), parent = getpid();

    for (int i = 0; i < count; i++) {
        if (!pids || (pids[i] = fork()) < 0)
            err(1, "fork");
        if (pids[i] == 0)
            _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && pause());
    }
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    for (int i = 0; i < count; i++)
        if (kill(pids[i], SIGKILL) == 0)
            waitpid(pids[i], NULL, 0);
    free(pids);
}

int main(int argc, char **argv)
{
    const char *kind = argc >= 2 ? argv[1] : "";

    if (strcmp(kind, "compute") == 0)
        printf("%.3f\n", compute());
    else if (strcmp(kind, "ping-pong") == 0)
        printf("%.3f\n", ping_pong());
    else if (strcmp(kind, "read") == 0)
        printf("%.3f\n", read_other_cpu());
    else if (strcmp(kind, "crowd") == 0 && argc == 3)
        keep_crowd(atoi(argv[2]));
    else
        errx(2, "usage: load compute|ping-pong|read|crowd N");
    return 0;
}
