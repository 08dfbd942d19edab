/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's id, as a user types it and as the subject of Slurm's mail has it. */
#include <stdlib.h>
#include <string.h>

#include "cli/mail_subject.h"
#include "store/query/jobref.h"

/* An id that was cut within a number would be another job's. */
static void check_subject(const char *text)
{
    const char *key = strstr(text, "Job_id=");
    struct mail_subject subject;

    if (!key || !mail_subject_read(&subject, text))
        return;
    const char *id = key + strlen("Job_id=");
    size_t length = strlen(subject.id);

    if (length == 0 || strncmp(id, subject.id, length) != 0 ||
        (id[length] >= '0' && id[length] <= '9'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct jobrefs refs = {0};
    struct error error;

    if (text && (jobrefs_add(&refs, text, &error) == 0) != (refs.count > 0))
        abort();
    for (size_t i = 0; i < refs.count; i++)
        if (refs.items[i].job_id <= 0 || refs.items[i].first_task > refs.items[i].last_task)
            abort();
    if (text)
        check_subject(text);
    jobrefs_clear(&refs);
    free(text);
    return 0;
}
