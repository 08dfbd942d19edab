/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/step_name.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Slurm hands on variables of this form even under --export=NONE. */
#define INHERITED "SLURM_JOBMETER_JOB_NAME"
#define NAME_ROOM 1025 /* Slurm's limit */

void step_name_prepare(void)
{
    const char *inherited = getenv("SLURM_JOB_NAME");

    setenv(INHERITED, inherited ? inherited : "", 1);
}

void step_name_get(spank_t spank, char *name, size_t size)
{
    char inherited[NAME_ROOM], given[NAME_ROOM];
    char **argv = NULL;
    int argc = 0;
    bool was_named = spank_getenv(spank, INHERITED, inherited, NAME_ROOM) == ESPANK_SUCCESS &&
                     spank_getenv(spank, "SLURM_JOB_NAME", given, NAME_ROOM) == ESPANK_SUCCESS &&
                     strcmp(inherited, given) != 0;

    spank_unsetenv(spank, INHERITED);
    if (was_named)
        snprintf(name, size, "%.*s", (int)size - 1, given);
    else if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) == ESPANK_SUCCESS && argc > 0 &&
             argv[0])
        snprintf(name, size, "%s", basename(argv[0]));
}
