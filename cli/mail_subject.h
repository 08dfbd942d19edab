/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which job a mail of Slurm's is about. Its subject is "Slurm Job_id=12 Name=...", "Slurm Array
 * Task Job_id=12_3 (15) ..." or "Slurm Array Summary Job_id=12_* (12) ...". The name comes later,
 * and so cannot pose as the id. */
#ifndef JOBMETER_MAIL_SUBJECT_H
#define JOBMETER_MAIL_SUBJECT_H

#include "report/model/job_id.h"

struct mail_subject {
    char id[ROW_ID_SIZE];
    bool is_array; /* the mail is about all its tasks */
};

/* False if the mail names no job, or is not about the job's end. It also reads the variables that
 * Slurm sets for MailProg. */
bool mail_subject_read(struct mail_subject *subject, const char *text);

#endif
