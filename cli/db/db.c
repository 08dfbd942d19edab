/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter db: its command line. copies.c and changes.c have the actions. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "cli/command.h"
#include "cli/db/task.h"
#include "cli/terminal.h"
#include "report/nearest.h"
#include "report/timespec.h"

#define MOST_KEPT 100000

enum {
    OPTION_DB = OPTION_NO_LETTER,
    OPTION_BEFORE,
    OPTION_DRY_RUN,
    OPTION_KEEP,
};

static const struct action {
    const char *name;
    int (*run)(struct task *task, struct error *error);
    const char *operand; /* what it is, or NULL */
    int options[3];      /* beside --db */
} actions[] = {
    {"backup", db_backup, "the name of a new file, or of a folder", {OPTION_KEEP}},
    {"check", db_check, NULL, {0}},
    {"prune", db_prune, NULL, {OPTION_BEFORE, OPTION_DRY_RUN}},
    {"restore", db_restore, "the name of a backup", {0}},
    {"forget", db_forget, NULL, {'u', 'N', OPTION_DRY_RUN}},
    {"import", db_import, NULL, {'S', OPTION_BEFORE}},
};

static const struct action *find_action(const struct invocation *invocation)
{
    struct nearest nearest = {.typed = invocation->argc ? invocation->argv[0] : ""};

    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        if (strcasecmp(actions[i].name, nearest.typed) == 0)
            return &actions[i];
        nearest_offer(&nearest, actions[i].name);
    }
    if (invocation->argc == 0)
        usage_error(invocation, "say what to do%s", HINT_OR_CHOICES(&nearest, "", ""));
    else
        usage_error(invocation, "there is no action \"%.60s\"%s", nearest.typed,
                    HINT_OR_CHOICES(&nearest, "; the nearest is ", ""));
    return NULL;
}

/* The functions below return an exit status. */

static int check_words(const struct invocation *invocation, const struct action *action)
{
    for (size_t i = 0; i < invocation->noptions; i++) {
        int key = invocation->options[i].key;

        if (key != OPTION_DB && key != action->options[0] && key != action->options[1] &&
            key != action->options[2])
            return usage_error(invocation, "%s does not take --%s", action->name,
                               invocation->options[i].name);
        for (size_t k = 0; k < i && (key == 'u' || key == 'N'); k++)
            if (invocation->options[k].key == key)
                return usage_error(invocation, "give --%s once, with commas between the names",
                                   invocation->options[i].name);
    }
    if (action->run == db_forget &&
        (invocation->argc > 1 || option_given(invocation, 'u') == option_given(invocation, 'N')))
        return usage_error(invocation, "forget needs either --user USERS or --node NODES");
    if (invocation->argc != 1 + (action->operand != NULL) ||
        (action->operand && !*invocation->argv[1]))
        return usage_error(invocation, "%s takes %s", action->name,
                           action->operand ? action->operand : "no argument");
    if (action->operand && strcmp(invocation->argv[1], "-") == 0)
        return usage_error(invocation, "a database cannot go through a pipe; %s takes %s",
                           action->name, action->operand);
    if (action->run == db_prune && !option_given(invocation, OPTION_BEFORE))
        return usage_error(invocation, "prune needs a time, such as --before now-90days");
    if (action->run == db_import && !option_given(invocation, 'S'))
        return usage_error(invocation, "import needs a time to go back to, such as -S now-1year");
    return EXIT_SUCCESS;
}

/* sacct takes "now-90" for seconds, which here would delete nearly everything. */
static bool is_offset_without_unit(const char *time)
{
    const char *digits = strcasestr(time, "now") ? strpbrk(time, "0123456789") : NULL;

    return digits && !digits[strspn(digits, "0123456789 \t\r\n")];
}

static int read_time(const struct invocation *invocation, int key, int64_t *result)
{
    const char *text = option_value(invocation, key);
    time_t now = time(NULL);
    struct error error;

    if (!text)
        return EXIT_SUCCESS;
    if (time_parse(text, now, result, &error) < 0)
        return usage_error(invocation, "%s", error.text);
    if (is_offset_without_unit(text))
        return usage_error(invocation, "%s would count seconds; give a unit, as in now-90days",
                           text);
    if (*result > now)
        return usage_error(invocation, "%s is in the future; for 90 days ago, write now-90days",
                           text);
    return EXIT_SUCCESS;
}

static int read_options(const struct invocation *invocation, struct task *task)
{
    double keep = 0;

    task->path = option_value(invocation, OPTION_DB);
    task->operand = invocation->argv[1];
    task->users = option_value(invocation, 'u');
    task->nodes = option_value(invocation, 'N');
    task->is_dry_run = option_given(invocation, OPTION_DRY_RUN);
    const char *names = task->users ? task->users : task->nodes;

    if (names && !names[strspn(names, ", \t\r\n")])
        return usage_error(invocation, "the list of names is empty");
    if (option_number(invocation, OPTION_KEEP, 1, MOST_KEPT, &keep) < 0 ||
        read_time(invocation, 'S', &task->since) != EXIT_SUCCESS ||
        read_time(invocation, OPTION_BEFORE, &task->before) != EXIT_SUCCESS)
        return EXIT_USAGE;
    task->keep = (int64_t)keep;
    if (task->before && task->since >= task->before)
        return usage_error(invocation, "--starttime must be earlier than --before");
    return EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    const struct action *action = find_action(invocation);
    struct task task = {.lock_fd = -1};
    int status = EXIT_SUCCESS;
    struct error error;

    if (!action || check_words(invocation, action) != EXIT_SUCCESS ||
        read_options(invocation, &task) != EXIT_SUCCESS)
        return EXIT_USAGE;
    if (!task.path && task_load_config(&task, &error) == 0)
        task.path = task.config->server_database;
    if (!task.path || action->run(&task, &error) < 0) {
        progress_clear();
        status = command_failed(&error);
    }
    task_close(&task);
    return status;
}

static const struct command_option options[] = {
    {"db", OPTION_DB, "FILE", "the database, if not the one in jobmeter.conf", NULL},
    {"keep", OPTION_KEEP, "N", "after a backup to a folder, remove all but the latest N", NULL},
    {"before", OPTION_BEFORE, "TIME",
     "prune or import what ended before this time, written as for acct", NULL},
    {"starttime", 'S', "TIME", "import what ended since this time", NULL},
    {"since", 'S', "TIME", NULL, NULL},
    {"user", 'u', "USERS", "forget these users, by name or uid", NULL},
    {"node", 'N', "NODES", "forget these nodes, such as n[01-04]", NULL},
    {"dry-run", OPTION_DRY_RUN, NULL, "say what prune or forget would do, and do nothing", NULL},
    {0},
};

static const struct command_example examples[] = {
    {"Copy the database while the server runs", "jobmeter db backup jobmeter-backup.db"},
    {"Check the database", "jobmeter db check"},
    {"Keep time series for 90 days", "jobmeter db prune --before now-90days"},
    {"Go back to a backup, with the server stopped", "jobmeter db restore jobmeter-backup.db"},
    {"Remove a user's name and jobs", "jobmeter db forget --user ada"},
    {"Add last year's jobs from Slurm", "jobmeter db import -S now-1year"},
    {0},
};

const struct command db_command = {
    .name = "db",
    .summary = "look after the server's database",
    .operands = "ACTION [FILE]",
    .description =
        "Run this on the server's host, as root or as the server's user. The server may go on, "
        "except for restore. Each action can be stopped with Ctrl-C, and given again.\n"
        "backup FILE copies one state of the database to a new file, which reports read with --db. "
        "In a folder, the file is named by the time. "
        "check looks for damage, and for totals that do not agree with their records. "
        "restore FILE checks a backup and puts it in the database's place; the old one is kept "
        "beside it.\n"
        "prune drops old time series and keeps every total. The file does not shrink: new jobs "
        "fill the room. "
        "forget removes users' or nodes' names for good, and a user's jobs from all listings. "
        "Their numbers stay in the sums, without a name. "
        "import adds the jobs that sacct has and no node has measured, with Slurm's CPU time and "
        "memory.",
    .choices = "backup check prune restore forget import",
    .options = {options},
    .examples = examples,
    .run = run,
};
