/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SPANK plugin that does nothing: what Slurm spends on it, no plugin can save. */
#include <slurm/spank.h>

SPANK_PLUGIN(empty, 1)

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    return ESPANK_SUCCESS;
}
