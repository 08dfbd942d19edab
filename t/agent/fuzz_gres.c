/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the plugin makes of a step's environment and of Slurm's list of device files. Each line of
 * the input is "NAME=VALUE", or a file's "INDEX MAJOR MINOR". A step never has more or fewer GPUs
 * than SLURM_GPUS_ON_NODE says, which is the one variable that a user cannot forge. */
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/gpus.h"

#define MAX_LINES 256

slurm_conf_t slurm_conf = {.gres_plugins = "gpu,mps,shard"};

static char *lines[MAX_LINES];
static size_t nlines, next_line;

static struct {
    int index, is_allocated;
    uint32_t major, minor;
} devices[MAX_LINES];

spank_err_t spank_getenv(spank_t spank, const char *name, char *text, int size)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < nlines; i++)
        if (strncmp(lines[i], name, length) == 0 && lines[i][length] == '=')
            return snprintf(text, (size_t)size, "%s", lines[i] + length + 1) < size
                       ? ESPANK_SUCCESS
                       : ESPANK_NOSPACE;
    return ESPANK_ENV_NOEXIST;
}

/* These have names of their own here, since the types of Slurm's differ between its releases. */
void *get_devices(void) __asm__("gres_g_get_devices");
void *begin_list(void) __asm__("slurm_list_iterator_create");
void *next_in_list(void) __asm__("slurm_list_next");
void end_list(void) __asm__("slurm_list_destroy");

void *get_devices(void)
{
    return devices;
}

void *begin_list(void)
{
    next_line = 0;
    return devices;
}

void *next_in_list(void)
{
    while (next_line < nlines) {
        size_t i = next_line++;

        if (sscanf(lines[i], "%9d %9u %9u", &devices[i].index, &devices[i].major,
                   &devices[i].minor) == 3)
            return &devices[i];
    }
    return NULL;
}

void end_list(void)
{
}

static void describe(uint32_t step_id)
{
    struct request request = {.step_id = step_id};
    char count[16] = "";
    uint32_t listed = 1;

    gpus_describe(NULL, NULL, &request);
    if (!memchr(request.gpus, '\0', sizeof request.gpus) || request.gpu_hold > GPU_HOLD_UNKNOWN)
        abort();
    for (const char *next = request.gpus; *next; next++)
        listed += *next == ',';
    spank_getenv(NULL, "SLURM_GPUS_ON_NODE", count, sizeof count);
    if (request.gpus[0] &&
        (step_id == SLURM_EXTERN_CONT || listed != (uint32_t)strtoul(count, NULL, 10)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text;

    for (nlines = 0; rest && nlines < MAX_LINES; nlines++)
        lines[nlines] = strsep(&rest, "\n");
    describe(0);
    describe(SLURM_BATCH_SCRIPT);
    describe(SLURM_EXTERN_CONT);
    free(text);
    return 0;
}
