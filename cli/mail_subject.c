/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail_subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool mail_subject_read(struct mail_subject *subject, const char *text)
{
    static const char key[] = "Job_id=";
    const char *id = strstr(text, key), *type = getenv("SLURM_JOB_MAIL_TYPE");

    id = id ? id + strlen(key) : getenv("SLURM_JOB_ID");
    if (!id || (type && strcmp(type, "Ended") != 0 && strcmp(type, "Failed") != 0))
        return false;
    size_t length = strspn(id, "0123456789_");
    subject->is_array = length > 1 && strncmp(id + length - 1, "_*", 2) == 0;
    snprintf(subject->id, sizeof(subject->id), "%.*s", (int)(length - subject->is_array), id);
    return length > 0 && length < sizeof(subject->id);
}
