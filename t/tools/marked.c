/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A program with regions: "spin" takes 20 ms of CPU time three times, and "nap" sleeps once.
 * An argument starts one more, which never ends. */
#include <stdio.h>
#include <time.h>

#include "libcounters/counters.h"

static void spin(void)
{
    clock_t end = clock() + CLOCKS_PER_SEC / 50;

    while (clock() < end)
        continue;
}

int main(int argc, char **argv)
{
    struct counters_error error;
    struct counters_regions *regions = counters_regions_open(NULL, &error);

    if (!regions) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    for (int i = 0; i < 3; i++) {
        counters_region_begin(regions, "spin");
        spin();
        counters_region_end(regions, "spin");
    }
    counters_region_begin(regions, "nap, \"short\"");
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    counters_region_end(regions, "nap, \"short\"");
    if (argc > 1)
        counters_region_begin(regions, argv[1]);
    counters_regions_close(regions);
    return 0;
}
