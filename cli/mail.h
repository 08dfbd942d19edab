/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the two kinds of "jobmeter mail" share. */
#ifndef JOBMETER_MAIL_H
#define JOBMETER_MAIL_H

#include "cli/report_options.h"

enum {
    OPTION_DRY_RUN = OPTION_NO_LETTER,
    OPTION_DIGEST,
};

/* An empty file in memory for a mail's body. */
FILE *mail_create_body(struct error *error);

/* Hand the body to the program, or with --dry-run print the mail. The body may be NULL. The subject
 * may be anybody's text: it stays on one line. */
int mail_send(const struct invocation *invocation, const char *program, const char *address,
              const char *subject, FILE *body, struct error *error);

/* In mail_digest.c, for report_run(). */
int mail_digests(const struct invocation *invocation, struct report *report, struct error *error);

#endif
