/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of sources. */
#include "agent/sources/source.h"

extern const struct source cpu_time_source, memory_source;
extern const struct source file_io_source, oom_source, pressure_source, threads_source;
extern const struct source network_source, lustre_source, gpfs_source, nfs_source,
    node_power_source;

const struct source *const sources[] = {
    &file_io_source, &oom_source,      &pressure_source, &threads_source,    &cores_source,
    &socket_source,  &cpu_time_source, &memory_source,   &gpus_source,       &network_source,
    &lustre_source,  &gpfs_source,     &nfs_source,      &node_power_source, NULL,
};

const struct reading *source_read(const struct source *source, void *self, struct sink *sink)
{
    sink->reading.set = 0;
    sink->reading.amounts.nextras = 0;
    source->read(self, sink);
    return &sink->reading;
}
