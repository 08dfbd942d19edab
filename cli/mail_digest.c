/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter mail --digest */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/accounts.h"
#include "cli/mail.h"
#include "cli/selection.h"
#include "common/grow.h"
#include "report/render/digest.h"
#include "report/timespec.h"

#define WEEK_S (7 * 86400L)

struct mailing {
    const struct invocation *invocation;
    const struct report *report;
    bool failed; /* for some recipient, which does not keep the others from theirs */

    struct recipient {
        int64_t uid;
        char name[NAME_SIZE];
    } * users;
    size_t nusers;
};

/* Of the jobs in the window that match one of the values, which have commas between. */
static int mail_digest(struct mailing *mailing, const char *address, enum filter filter,
                       char *values, struct error *error)
{
    const struct report *report = mailing->report;
    struct query jobs = {.start = report->query.start, .end = report->query.end};
    FILE *body = mail_create_body(error);
    char subject[2 * TIME_SIZE] = "", day[TIME_SIZE];
    int64_t njobs = body ? 0 : -1;
    struct error cause;

    while (njobs == 0 && values)
        njobs = query_add(&jobs, filter, strsep(&values, ","), error);
    if (njobs == 0)
        njobs = digest_write(body, report->metrics, &jobs,
                             filter == FILTER_UID ? BY_ACCOUNT : BY_USER, report->now, error);
    format_append(subject, sizeof(subject), "%s since %s",
                  filter == FILTER_UID ? "Your jobs" : "The jobs of your accounts",
                  time_format(day, jobs.start, "%F"));
    if (njobs > 0 && mail_send(mailing->invocation, report->config->reports_mail_program, address,
                               subject, body, &cause) < 0) {
        log_line("%s", cause.text);
        mailing->failed = true;
    }
    query_clear(&jobs);
    if (body)
        fclose(body);
    return njobs < 0 ? -1 : 0;
}

static int mail_coordinator(const char *user, char *accounts, void *mailing, struct error *error)
{
    return mail_digest(mailing, user, FILTER_ACCOUNT, accounts, error);
}

static int note_user(const struct row *row, void *arg, struct error *error)
{
    struct mailing *mailing = arg;

    for (size_t i = mailing->nusers; i > 0; i--)
        if (mailing->users[i - 1].uid == row->uid)
            return 0;
    struct recipient *users = grow(mailing->users, mailing->nusers, sizeof(*users));
    if (!users)
        return fail(error, "out of memory");
    mailing->users = users;
    users[mailing->nusers].uid = row->uid;
    snprintf(users[mailing->nusers++].name, NAME_SIZE, "%s", row->user);
    return 0;
}

static int mail_users(struct mailing *mailing, struct error *error)
{
    struct query query = summary_query(&mailing->report->query);

    query.fields = BIT(F_UID) | BIT(F_USER);
    int result = source_query(mailing->report->source, &query, note_user, mailing, error);
    for (size_t i = 0; result == 0 && i < mailing->nusers; i++)
        if (mailing->users[i].uid >= 0 && mailing->users[i].uid != ROW_FORGOTTEN_UID)
            result = mail_digest(mailing, mailing->users[i].name, FILTER_UID,
                                 format_integer(SCRATCH, mailing->users[i].uid), error);
    free(mailing->users);
    return result;
}

static int read_window(struct query *query, const struct invocation *invocation, int64_t now,
                       struct error *error)
{
    const char *start = option_value(invocation, 'S'), *end = option_value(invocation, 'E');

    query->end = now;
    if (end && time_parse(end, now, &query->end, error) < 0)
        return -1;
    query->start = query->end - WEEK_S;
    if (start && time_parse(start, now, &query->start, error) < 0)
        return -1;
    return selection_check_window(query, error);
}

int mail_digests(const struct invocation *invocation, struct report *report, struct error *error)
{
    const char *kind = option_value(invocation, OPTION_DIGEST);
    bool to_coordinators = kind && strcasecmp(kind, "coordinators") == 0;
    struct mailing mailing = {.invocation = invocation, .report = report};

    if (kind && !to_coordinators && strcasecmp(kind, "users") != 0)
        return usage_error(invocation, "--digest: '%.60s' is neither users nor coordinators", kind);
    if (read_window(&report->query, invocation, report->now, error) < 0)
        return usage_error(invocation, "%s", error->text);
    if (report_connect(report, invocation, error) < 0 ||
        (to_coordinators ? accounts_each_coordinator(mail_coordinator, &mailing, error)
                         : mail_users(&mailing, error)) < 0)
        return command_failed(error);
    return mailing.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
