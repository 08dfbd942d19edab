/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/verify/helper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_S 120
#define NUMBER_SIZE 24

int helper_list(struct kernel_name kernels[MAX_KERNELS], struct error *error)
{
    char *output = child_output((const char *[]){kernels_path(), "--list", NULL}, TIMEOUT_S, error);
    int count = 0;

    if (!output)
        return -1;
    for (char *rest = output; rest && count < MAX_KERNELS;)
        count += kernel_name_parse(&kernels[count], strsep(&rest, "\n"));
    free(output);
    return count;
}

/* Anything other than the expected answer is the helper's own account of what went wrong. */
static int expect(struct child *helper, const char *word, char *line, size_t size,
                  struct error *error)
{
    int status = child_read_line(helper, line, size, TIMEOUT_S, error);

    if (status == 0)
        return fail(error, "%s ended early; if it ran out of memory, give the job --mem=0",
                    helper->name);
    if (status > 0 && !strstr(line, word))
        return fail(error, "%s", line);
    return status < 0 ? -1 : 0;
}

int helper_start(struct child *helper, const char *kernel, size_t bytes, hwloc_const_bitmap_t cpus,
                 struct error *error)
{
    size_t ncpus = (size_t)hwloc_bitmap_weight(cpus);
    char(*numbers)[NUMBER_SIZE] = calloc(ncpus + 1, NUMBER_SIZE);
    const char **argv = calloc(ncpus + 4, sizeof *argv);
    char line[512];
    int status;

    *helper = (struct child){0};
    if (numbers && argv) {
        int cpu = -1;

        argv[0] = kernels_path();
        argv[1] = kernel;
        for (size_t i = 0; i <= ncpus; i++) {
            snprintf(numbers[i], NUMBER_SIZE, "%zu",
                     i ? (size_t)(cpu = hwloc_bitmap_next(cpus, cpu)) : bytes);
            argv[2 + i] = numbers[i];
        }
        status = child_start(helper, argv, error);
    } else {
        status = fail(error, "out of memory");
    }
    free(argv);
    free(numbers);
    return status < 0 ? -1 : expect(helper, "ready", line, sizeof line, error);
}

int helper_work(struct child *helper, double seconds, struct known_work *work, struct error *error)
{
    char line[512];

    snprintf(line, sizeof line, "%.6f\n", seconds);
    if (child_write(helper, line, error) < 0 ||
        expect(helper, "seconds=", line, sizeof line, error) < 0)
        return -1;
    *work = known_work_parse(line);
    return work->seconds > 0 ? 0 : fail(error, "%s did no work: %s", helper->name, line);
}
