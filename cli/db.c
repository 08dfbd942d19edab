/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter db backup|check|prune */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "common/net/client.h"
#include "report/format.h"
#include "report/nearest.h"
#include "report/timespec.h"
#include "store/module.h"

enum {
    OPTION_DB = OPTION_NO_LETTER,
    OPTION_BEFORE,
    OPTION_DRY_RUN,
};

struct task {
    const struct store_module *module;
    struct config *config;
    struct store *store; /* NULL if the server does the work */
    int lock_fd;
    const char *path;
    const char *operand;
    struct pruning pruning;
};

static int backup(struct task *task, struct error *error)
{
    if (task->module->store_backup(task->store, task->operand, progress_update, error) < 0)
        return -1;
    progress_clear();
    printf("Copied %s to %s.\n", task->path, task->operand);
    return 0;
}

static void report_fault(const char *fault)
{
    progress_clear();
    log_line("%s", fault);
}

static int check(struct task *task, struct error *error)
{
    struct inventory found;

    if (task->module->store_check(task->store, report_fault, progress_update, &found, error) < 0)
        return -1;
    if (found.faults > 0)
        return fail(error, "database %s is damaged; restore it from a backup", task->path);
    progress_clear();
    printf("%s is sound: %" PRId64 " jobs, %" PRId64 " steps, %" PRId64 " records and %" PRId64
           " time series from %" PRId64 " nodes, in %s (%s unused).\n",
           task->path, found.jobs, found.steps, found.records, found.series, found.nodes,
           format_memory(SCRATCH, (double)found.bytes),
           format_memory(SCRATCH, (double)found.free_bytes));
    if (found.rejected > 0)
        printf("It also keeps %" PRId64 " items that the server could not read, in the table "
               "\"rejected\". The server tries them again at each start.\n",
               found.rejected);
    return 0;
}

/* The server checks that the file is the one that it has open. */
static int prune_step_by_server(struct task *task, struct error *error)
{
    struct pruning *pruning = &task->pruning;
    json_int_t after, last, series, bytes, nodes;
    struct stat file;
    json_t *answer;
    char body[256];
    int is_done, rc;

    if (stat(task->path, &file) < 0)
        return fail(error, "database %s: %s", task->path, strerror(errno));
    snprintf(body, sizeof body,
             "{\"file\":\"%ju:%ju\",\"before\":%" PRId64 ",\"after\":%" PRId64 "}",
             (uintmax_t)file.st_dev, (uintmax_t)file.st_ino, pruning->before, pruning->after);
    if (!(answer = request_json(task->config, PATH_PRUNE, body, strlen(body), error)))
        return -1;
    rc = json_unpack(answer, "{s:I, s:I, s:b, s:I, s:I, s:I}", "after", &after, "last", &last,
                     "done", &is_done, "series", &series, "bytes", &bytes, "nodes", &nodes);
    json_decref(answer);
    if (rc < 0)
        return fail(error, "the server's answer makes no sense; run its version of jobmeter");
    pruning->after = after;
    pruning->last = last;
    pruning->is_done = is_done;
    pruning->series += series;
    pruning->bytes += bytes;
    pruning->nodes += nodes;
    return 0;
}

static int prune(struct task *task, struct error *error)
{
    struct pruning *pruning = &task->pruning;
    char time[TIME_SIZE];

    while (!pruning->is_done) {
        if ((task->store ? task->module->store_prune_step(task->store, pruning, error)
                         : prune_step_by_server(task, error)) < 0)
            return -1;
        progress_update("time series looked at", (size_t)pruning->after, (size_t)pruning->last);
    }
    progress_clear();
    printf("%s %" PRId64 " time series (%s) of jobs that ended before %s",
           pruning->only_count ? "Would drop" : "Dropped", pruning->series,
           format_memory(SCRATCH, (double)pruning->bytes),
           time_format(time, pruning->before, NULL));
    if (pruning->nodes > 0)
        printf(", and the last reports of %" PRId64 " nodes silent since then", pruning->nodes);
    printf(". All totals stay.\n");
    return 0;
}

static const struct action {
    const char *name;
    int (*run)(struct task *task, struct error *error);
    int noperands;
} actions[] = {{"backup", backup, 1}, {"check", check, 0}, {"prune", prune, 0}};

static const struct action *find_action(const struct invocation *invocation)
{
    struct nearest nearest = {.typed = invocation->argv[0]};

    if (invocation->argc == 0) {
        usage_error(invocation, "say backup, check or prune");
        return NULL;
    }
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        if (strcasecmp(actions[i].name, nearest.typed) == 0)
            return &actions[i];
        nearest_offer(&nearest, actions[i].name);
    }
    usage_error(invocation, "there is no action \"%s\"%s", nearest.typed,
                HINT(&nearest, "; the nearest is ", ""));
    return NULL;
}

/* sacct takes "now-90" for seconds, which here would delete nearly everything. */
static bool is_offset_without_unit(const char *time)
{
    const char *digits = strcasestr(time, "now") ? strpbrk(time, "0123456789") : NULL;

    return digits && !digits[strspn(digits, "0123456789 \t\r\n")];
}

/* Returns an exit status. */
static int read_arguments(const struct invocation *invocation, const struct action *action,
                          struct task *task)
{
    const char *before = option_value(invocation, OPTION_BEFORE);
    time_t now = time(NULL);
    struct error error;

    task->operand = invocation->argv[1];
    task->pruning.only_count = option_given(invocation, OPTION_DRY_RUN);
    if (invocation->argc != 1 + action->noperands)
        return usage_error(invocation, "%s takes %s", action->name,
                           action->noperands ? "the name of one new file" : "no argument");
    if (action->run != prune && (before || task->pruning.only_count))
        return usage_error(invocation, "--before and --dry-run are for prune");
    if (action->run == prune && !before)
        return usage_error(invocation, "prune needs a time, such as --before now-90days");
    if (before && time_parse(before, now, &task->pruning.before, &error) < 0)
        return usage_error(invocation, "%s", error.text);
    if (before && is_offset_without_unit(before))
        return usage_error(invocation, "%s would count seconds; give a unit, as in now-90days",
                           before);
    if (task->pruning.before > now)
        return usage_error(invocation, "%s is in the future; for 90 days ago, write now-90days",
                           before);
    return EXIT_SUCCESS;
}

/* Take the server's lock, which keeps it from starting. Returns 0 if a server has it, else 1 or -1.
 * No lock is made here: the server might be unable to open it. */
static int lock_out_server(struct task *task, struct error *error)
{
    char real[PATH_MAX], lock[PATH_MAX + sizeof STORE_LOCK_ENDING];

    snprintf(lock, sizeof lock, "%s" STORE_LOCK_ENDING,
             realpath(task->path, real) ? real : task->path);
    if ((task->lock_fd = open(lock, O_RDWR | O_CLOEXEC)) < 0)
        return errno == ENOENT ? 1 : fail(error, "cannot open %s: %s", lock, strerror(errno));
    return flock(task->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static int prepare(struct task *task, bool writes, struct error *error)
{
    int is_ours;

    if (!task->path && !(task->config = config_load(NULL, NULL, error)))
        return -1;
    if (!task->path)
        task->path = task->config->server_database;
    if ((is_ours = writes ? lock_out_server(task, error) : 1) < 0)
        return -1;
    if (!is_ours)
        return task->config || (task->config = config_load(NULL, NULL, error)) ? 0 : -1;
    if ((task->module = store_load(error)))
        task->store =
            task->module->store_open(task->path, writes ? STORE_WRITE : STORE_READ, error);
    return task->store ? 0 : -1;
}

static int run(const struct invocation *invocation)
{
    const struct action *action = find_action(invocation);
    struct task task = {.path = option_value(invocation, OPTION_DB), .lock_fd = -1};
    int status = action ? read_arguments(invocation, action, &task) : EXIT_USAGE;
    struct error error;

    if (status != EXIT_SUCCESS)
        return status;
    if (prepare(&task, action->run == prune && !task.pruning.only_count, &error) < 0 ||
        action->run(&task, &error) < 0) {
        progress_clear();
        status = command_failed(&error);
    }
    if (task.module)
        task.module->store_close(task.store);
    if (task.lock_fd >= 0)
        close(task.lock_fd);
    config_destroy(task.config);
    return status;
}

static const struct command_option options[] = {
    {"db", OPTION_DB, "FILE", "the database, if not the one in jobmeter.conf", NULL},
    {"before", OPTION_BEFORE, "TIME", "prune what ended before this time, written as for acct",
     NULL},
    {"dry-run", OPTION_DRY_RUN, NULL, "say what prune would drop, and drop nothing", NULL},
    {0},
};

static const struct command_example examples[] = {
    {"Copy the database while the server runs", "jobmeter db backup jobmeter-backup.db"},
    {"Check the database", "jobmeter db check"},
    {"Keep time series for 90 days", "jobmeter db prune --before now-90days"},
    {0},
};

const struct command db_command = {
    .name = "db",
    .summary = "back up, check or prune the server's database",
    .operands = "backup FILE | check | prune",
    .description =
        "Run this on the server's host, as root or as the server's user. The server may go on.\n"
        "backup copies one state of the database to a new file, which reports read with --db. "
        "check looks for damage, and for totals that do not agree with their records. "
        "prune drops old time series and keeps every total. The file does not shrink: new jobs "
        "fill the room.",
    .choices = "backup check prune",
    .options = {options},
    .examples = examples,
    .run = run,
};
