/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Scans of a /proc that the test writes. */
#include "t/unit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "t/agent/fake_proc.h"
#include "t/input_files.h"

#define KERNEL_THREAD 0x00200000

static struct fake_scan fake;

static void put_process(int pid, int parent, unsigned flags, long seconds)
{
    char path[PATH_MAX];
    FILE *file;

    snprintf(path, sizeof path, "proc/%d", pid);
    assert_int_equal(mkdir(path, 0700), 0);
    snprintf(path, sizeof path, "proc/%d/stat", pid);
    assert_non_null(file = fopen(path, "we"));
    fprintf(file, "%d (a) S %d 0 0 0 0 %u 0 0 0 0 %ld 0 0 0 0 0 0 0 100\n", pid, parent, flags,
            seconds * sysconf(_SC_CLK_TCK));
    fclose(file);
}

static void scan_twice(void *seconds)
{
    assert_int_equal(chdir(input_folder()), 0);
    assert_int_equal(mkdir("proc", 0700), 0);
    put_process(FAKE_STEPD, 1, 0, 0);
    put_process(20, 2, KERNEL_THREAD, 0);
    fake_scan(&fake, "");

    /* The old folder stays, so that the new one cannot have its inode. */
    assert_int_equal(rename("proc/20", "ended"), 0);
    put_process(20, FAKE_STEPD, 0, 7);
    *(double *)seconds = fake_scan(&fake, "")->family.descendants.user;
}

static void a_task_with_the_id_of_an_earlier_kernel_thread_is_counted(void **state)
{
    double seconds = 0;

    fake_scan_open(&fake);
    input_files_play((const uint8_t *)"", 0, (const char *[]){NULL}, scan_twice, &seconds);
    fake_scan_close(&fake);
    assert_true(seconds == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_with_the_id_of_an_earlier_kernel_thread_is_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
