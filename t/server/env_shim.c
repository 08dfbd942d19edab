/* SPDX-License-Identifier: GPL-2.0-or-later */
/* To preload. The wall clock is ahead by the seconds in the file $CLOCK_STEP_FILE, read at every
 * call; with $CLOCK_STEP_ALL, so is every clock. With $PRETEND_NFS every file system is NFS. */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

static long step(void)
{
    const char *path = getenv("CLOCK_STEP_FILE");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char text[32] = "";

    if (fd >= 0) {
        (void)!read(fd, text, sizeof text - 1);
        close(fd);
    }
    return strtol(text, NULL, 10);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int rc = (int)syscall(SYS_clock_gettime, clock, now);

    if (clock == CLOCK_REALTIME || getenv("CLOCK_STEP_ALL"))
        now->tv_sec += step();
    return rc;
}

int gettimeofday(struct timeval *now, void *zone)
{
    struct timespec precise;

    clock_gettime(CLOCK_REALTIME, &precise);
    TIMESPEC_TO_TIMEVAL(now, &precise);
    return 0;
}

int statfs(const char *path, struct statfs *status)
{
    int rc = (int)syscall(SYS_statfs, path, status);

    if (getenv("PRETEND_NFS"))
        status->f_type = NFS_SUPER_MAGIC;
    return rc;
}
