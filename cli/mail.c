/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter mail. As Slurm's MailProg it is called with "-s SUBJECT ADDRESS".
 *
 * The mail that the user asked for must go whatever is wrong with jobmeter. So a child process
 * makes the report, and is killed at a deadline; unless it ends well, the mail goes without. */
#include "cli/mail.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/mail_subject.h"
#include "common/clock.h"
#include "report/render/advice_sheet.h"
#include "report/render/escape.h"
#include "report/render/show.h"

#define DEADLINE_S 11
#define PATIENCE_S 8 /* for the job's last records */
#define RETRY_US 300000
#define SUBJECT_WIDTH 400
#define DEFAULT_PROGRAM "/bin/mail"

static const struct command_option options[] = {
    {"subject", 's', "SUBJECT", "Slurm's subject, which names the job", NULL},
    {"digest", OPTION_DIGEST, "[users|coordinators]",
     "mail each user, or each coordinator, a summary of their jobs", "users coordinators"},
    {"starttime", 'S', "TIME", "the start of the digest's window (now-1week)", NULL},
    {"endtime", 'E', "TIME", "and its end (now)", NULL},
    {"dry-run", OPTION_DRY_RUN, NULL, "print each mail, and send none", NULL},
    {0},
};

FILE *mail_create_body(struct error *error)
{
    int fd = memfd_create("mail", MFD_CLOEXEC);
    FILE *body = fd >= 0 ? fdopen(fd, "w+") : NULL;

    if (!body) {
        fail(error, "cannot hold a mail: %s", strerror(errno));
        if (fd >= 0)
            close(fd);
    }
    return body;
}

/* mailx takes other words for options, files or commands. */
static bool is_address(const char *text)
{
    for (const char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c) || strchr("|/`$<>", *c) ||
            (*c == '-' && (c == text || strchr(", ", c[-1]))))
            return false;
    return *text;
}

/* mailx may take a line that starts with "~" for a command. */
static void copy_body(FILE *out, FILE *body)
{
    int before = '\n';

    if (!body || fseek(body, 0, SEEK_SET) < 0)
        return;
    for (int c; (c = getc(body)) != EOF; before = c) {
        if (before == '\n' && c == '~')
            fputc(' ', out);
        fputc(c, out);
    }
}

static int run_program(const char *const *argv, FILE *body, struct error *error)
{
    FILE *input = body ? mail_create_body(NULL) : NULL;
    posix_spawn_file_actions_t actions;
    int status = -1;
    pid_t pid;

    if (input)
        copy_body(input, body);
    posix_spawn_file_actions_init(&actions);
    if (input && fseek(input, 0, SEEK_SET) == 0)
        posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int cause = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (input)
        fclose(input);
    if (cause)
        return fail(error, "cannot run %s: %s; set mail_program in jobmeter.conf", argv[0],
                    strerror(cause));
    waitpid(pid, &status, 0);
    return status == 0 ? 0 : fail(error, "%s did not take the mail for %.60s", argv[0], argv[3]);
}

int mail_send(const struct invocation *invocation, const char *program, const char *address,
              const char *subject, FILE *body, struct error *error)
{
    char shortened[4 * SUBJECT_WIDTH], line[4 * sizeof(shortened)] = "";
    FILE *text = fmemopen(line, sizeof(line) - 1, "w");

    if (!text)
        return fail(error, "out of memory");
    put_text(text, text_shorten(shortened, sizeof(shortened), subject, SUBJECT_WIDTH));
    fclose(text);
    if (!is_address(address))
        return fail(error, "'%.60s' is not a mail address", address);
    if (!option_given(invocation, OPTION_DRY_RUN))
        return run_program((const char *[]){program, "-s", line, address, NULL}, body, error);
    printf("To: %s\nSubject: %s\n\n", address, line);
    copy_body(stdout, body);
    putchar('\n');
    return 0;
}

/* An id may have been another user's, if Slurm has started afresh. */
static bool is_of_the_owner(int64_t uid)
{
    const char *number = getenv("SLURM_JOB_UID"), *name = getenv("SLURM_JOB_USER");
    const struct passwd *user = name && !number ? getpwnam(name) : NULL;

    return number ? strtoll(number, NULL, 10) == uid : !user || user->pw_uid == uid;
}

static bool is_complete(const struct profile *profile)
{
    const struct row *job = profile->job;
    return job->end > 0 && job->running <= 0 &&
           (job->start <= 0 || amount_is_whole(&job->amounts[Q_CPU_TIME]));
}

/* Slurm sends the mail before the server has heard of the job's end. */
static struct profile *await_profile(const struct report *report, const char *id,
                                     struct error *error)
{
    for (;; usleep(RETRY_US)) {
        struct profile *profile =
            profile_load(report->source, report->metrics, id, 0, time(NULL), error);
        if ((profile && is_complete(profile)) || time(NULL) >= report->now + PATIENCE_S)
            return profile;
        profile_destroy(profile);
    }
}

static int put_report(FILE *body, const struct report *report, const char *id, struct error *error)
{
    struct profile *profile = await_profile(report, id, error);
    int result = profile ? 0 : -1;

    if (profile && !is_of_the_owner(profile->job->uid))
        result = fail(error, "the job %s that is on record is another user's", id);
    if (result == 0)
        result =
            show_write(body, &(struct show_options){.fields = &report->fields}, profile, error);
    profile_destroy(profile);
    return result;
}

static int put_advice(FILE *body, const struct report *report, const char *id, struct error *error)
{
    struct history history = {0};
    int result = history_load_job(&history, report->metrics, id, error);

    if (result == 0 && !is_of_the_owner(history.uid))
        result = fail(error, "the job %s that is on record is another user's", id);
    if (result == 0) {
        fputc('\n', body);
        advice_write(body, &(struct layout){0}, &history, NULL); /* a failed job may have none */
    }
    history_clear(&history);
    return result;
}

static int put_body(FILE *body, const struct invocation *invocation,
                    const struct mail_subject *subject)
{
    struct report report = {.now = time(NULL)};
    struct error error;

    if (report_connect(&report, invocation, &error) < 0)
        return command_failed(&error);
    /* Nothing tells when the last task's records have come. */
    if (subject->is_array && getenv("SLURM_JOB_MAIL_TYPE"))
        sleep(PATIENCE_S / 2);
    if ((!subject->is_array && put_report(body, &report, subject->id, &error) < 0) ||
        put_advice(body, &report, subject->id, &error) < 0)
        return command_failed(&error);
    return fflush(body) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool make_body(FILE *body, const struct invocation *invocation,
                      const struct mail_subject *subject)
{
    int status = -1;
    pid_t pid = fork();

    if (pid == 0)
        _exit(put_body(body, invocation, subject));
    if (pid < 0)
        return false;
    for (double end = steady_seconds() + DEADLINE_S; steady_seconds() < end; usleep(RETRY_US / 10))
        if (waitpid(pid, &status, WNOHANG) != 0)
            return status == 0;
    log_line("the report on job %s took over %d s; the mail goes without it", subject->id,
             DEADLINE_S);
    kill(pid, SIGKILL);
    return false;
}

static int mail_job(const struct invocation *invocation, const char *text)
{
    struct error error;
    struct mail_subject subject;
    struct config *config = config_load(NULL, NULL, &error);
    FILE *body = config ? mail_create_body(&error) : NULL;

    if (!body)
        log_line("%s", error.text);
    bool has_body =
        body && mail_subject_read(&subject, text) && make_body(body, invocation, &subject);
    int result = mail_send(invocation, config ? config->reports_mail_program : DEFAULT_PROGRAM,
                           invocation->argv[0], text, has_body ? body : NULL, &error);
    if (body)
        fclose(body);
    config_destroy(config);
    return result < 0 ? command_failed(&error) : EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    const char *subject = option_value(invocation, 's');

    /* An ignored SIGCHLD is inherited, and would discard the children's exit status. */
    signal(SIGCHLD, SIG_DFL);
    if (option_given(invocation, OPTION_DIGEST) && !subject && invocation->argc == 0)
        return report_run(invocation, mail_digests);
    if (!subject || invocation->argc != 1 || option_given(invocation, OPTION_DIGEST))
        return usage_error(invocation, "give either -s SUBJECT and one address, or --digest");
    return mail_job(invocation, subject);
}

const struct command mail_command = {
    .name = "mail",
    .summary = "add the report to Slurm's mail, or send digests",
    .operands = "[ADDRESS]",
    .description =
        "With MailProg set to jobmeter in slurm.conf, the mail that a user asks for at a job's end "
        "has the report of 'jobmeter show' and the lines of 'jobmeter advise'. If there is no "
        "report within 11 s, Slurm's plain mail goes. SlurmUser must be in admin_group.\n"
        "With --digest, each user who ran jobs, or each coordinator, gets their sums and the jobs "
        "that left most unused.",
    .options = {options, source_options},
    .examples =
        (const struct command_example[]){
            {"The mail for job 1234", "jobmeter mail --dry-run -s 'Slurm Job_id=1234 Ended' ada"},
            {"Last week's digests", "jobmeter mail --digest --dry-run"},
            {0},
        },
    .run = run,
};
