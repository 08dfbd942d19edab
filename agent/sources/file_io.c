/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes that a step's processes passed through read and write calls. A cgroup counts only
 * block devices, and so misses every network file system; these come from /proc. */
#include "agent/sources/source.h"

/* An orphan that has moved less is no sign of one that does I/O. */
#define LEAST_ORPHAN_BYTES 1e6

static struct amount marked(const struct step_io *io, const struct step_end *end, double bytes)
{
    struct amount amount = amount_of(bytes, QUALITY_MEASURED);

    if (io->last.lacks_bytes)
        amount_weaken(&amount, bytes > 0 ? QUALITY_PARTIAL : QUALITY_UNAVAILABLE,
                      "/proc/PID/io of the step's processes could not be read");
    if (end->any_killed)
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "a task was killed, and the last seconds of its children's I/O are lost");
    if (io->has_survivors ||
        io->ended_orphans.read + io->ended_orphans.written > LEAST_ORPHAN_BYTES)
        amount_weaken(&amount, QUALITY_PARTIAL,
                      "the last seconds of I/O of a process that outlived its parent are lost");
    return amount;
}

static void read_file_io(void *self, struct sink *sink)
{
    const struct step_tasks *tasks = self;
    const struct step_io *io = &tasks->io;
    const struct task_usage *last = &io->last;

    if (!io->is_read)
        return;
    reading_put(&sink->reading, Q_IO_READ_BYTES,
                marked(io, &tasks->end,
                       last->reaped.read + last->descendants.read + last->orphans.read +
                           io->ended_orphans.read));
    reading_put(&sink->reading, Q_IO_WRITE_BYTES,
                marked(io, &tasks->end,
                       last->reaped.written + last->descendants.written + last->orphans.written +
                           io->ended_orphans.written));
}

const struct source file_io_source = {.name = "file_io",
                                      .scope = SCOPE_STEP,
                                      .quantities = BIT(Q_IO_READ_BYTES) | BIT(Q_IO_WRITE_BYTES),
                                      .read = read_file_io};
