/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's configuration files. */
#include <stdint.h>

#include "common/slurm_conf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *stream = size ? fmemopen((void *)data, size, "r") : NULL;
    struct slurm_file *file = stream ? slurm_file_parse(stream, NULL) : NULL;

    if (file) {
        slurm_list_has(slurm_file_get(file, "TaskPlugin", SLURM_VALUE), "cgroup");
        slurm_node_of_host(file, "n2", SLURM_VALUE);
    }
    slurm_file_destroy(file);
    if (stream)
        fclose(stream);
    return 0;
}
