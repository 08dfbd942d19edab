/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/job_id.h"

#include <stdio.h>
#include <string.h>

#include "report/format.h"

static char *write_number(char *at, int64_t number)
{
    return write_digits(at, (uint32_t)number, 1);
}

static void write_step(char *at, const struct row *row)
{
    if (row->kind == ROW_STEP)
        step_name((uint32_t)row->step_id, stpcpy(at, "."));
}

char *row_raw_id(const struct row *row, char id[ROW_ID_SIZE])
{
    write_step(write_number(id, row->job_id), row);
    return id;
}

char *row_id(const struct row *row, char id[ROW_ID_SIZE])
{
    char *end;
    if (row->array_job_id > 0 && *row->array_tasks)
        end = id + sprintf(id, "%u_[%.80s]", (uint32_t)row->array_job_id, row->array_tasks);
    else if (row->array_job_id > 0 && row->array_task_id >= 0)
        end = write_number(stpcpy(write_number(id, row->array_job_id), "_"), row->array_task_id);
    else if (row->het_job_id > 0 && row->het_offset >= 0)
        end = write_number(stpcpy(write_number(id, row->het_job_id), "+"), row->het_offset);
    else
        end = write_number(id, row->job_id);
    write_step(end, row);
    return id;
}
