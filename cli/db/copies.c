/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter db backup, check and restore. A copy gets its name only once it is whole, and a restore
 * deletes nothing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/db/task.h"
#include "cli/terminal.h"
#include "common/net/auth.h"
#include "report/format.h"

#define STAMP_SIZE 32
#define NAME_ROOM (PATH_MAX + 2 * STAMP_SIZE)

static volatile sig_atomic_t is_stopped;

static void note_signal(int number)
{
    (void)number;
    is_stopped = true;
}

static bool show_progress(const char *what, size_t done, size_t total)
{
    progress_update(what, done, total);
    return !is_stopped;
}

/* From here on a signal only stops the copy, which then removes what it has written. */
static int copy_to(struct task *task, const char *path, struct error *error)
{
    signal(SIGINT, note_signal);
    signal(SIGTERM, note_signal);
    signal(SIGHUP, signal(SIGHUP, note_signal) == SIG_IGN ? SIG_IGN : note_signal);
    if (task->module->store_backup(task->store, path, show_progress, error) < 0)
        return is_stopped ? fail(error, "stopped; nothing was changed") : -1;
    progress_clear();
    return 0;
}

/* In UTC, so that names sort by age. */
static const char *time_stamp(char stamp[STAMP_SIZE])
{
    struct tm utc;

    strftime(stamp, STAMP_SIZE, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &utc));
    return stamp;
}

static int is_dated_backup(const struct dirent *entry)
{
    return fnmatch("jobmeter-2???????T??????Z.db", entry->d_name, 0) == 0;
}

static int remove_oldest(const char *folder, int64_t keep, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_dated_backup, alphasort), rc = 0;
    char path[NAME_ROOM + NAME_MAX];

    if (count < 0)
        return fail(error, "cannot read %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; free(entries[i++])) {
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (i < count - keep && unlink(path) < 0)
            rc = fail(error, "cannot remove %s: %s", path, strerror(errno));
        else if (i < count - keep)
            printf("Removed %s.\n", path);
    }
    free(entries);
    return rc;
}

int db_backup(struct task *task, struct error *error)
{
    const char *path = task->operand;
    char dated[NAME_ROOM], stamp[STAMP_SIZE];
    struct stat status;

    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        snprintf(dated, sizeof dated, "%s%sjobmeter-%s.db", path,
                 path[strlen(path) - 1] == '/' ? "" : "/", time_stamp(stamp));
        path = dated;
    } else if (task->keep) {
        return fail(error, "%s is not a folder, which --keep needs", path);
    }
    if (task_open(task, task->path, STORE_READ, error) < 0 || copy_to(task, path, error) < 0)
        return -1;
    printf("Copied %s to %s.\n", task->path, path);
    return task->keep ? remove_oldest(task->operand, task->keep, error) : 0;
}

static void report_fault(const char *fault)
{
    progress_clear();
    log_line("%s", fault);
}

static int inspect(struct task *task, const char *path, struct inventory *found,
                   struct error *error)
{
    if (task_open(task, path, STORE_READ, error) < 0)
        return -1;
    return task->module->store_check(task->store, report_fault, show_progress, found, error);
}

int db_check(struct task *task, struct error *error)
{
    struct inventory found;

    if (inspect(task, task->path, &found, error) < 0)
        return -1;
    if (found.faults > 0)
        return fail(error, "database %s is damaged; restore it from a backup", task->path);
    progress_clear();
    printf("%s is sound: %" PRId64 " job%s, %" PRId64 " step%s, %" PRId64 " record%s and %" PRId64
           " time series from %" PRId64 " node%s, in %s (%s unused).\n",
           task->path, found.jobs, PLURAL_S(found.jobs), found.steps, PLURAL_S(found.steps),
           found.records, PLURAL_S(found.records), found.series, found.nodes, PLURAL_S(found.nodes),
           format_memory(SCRATCH, (double)found.bytes),
           format_memory(SCRATCH, (double)found.free_bytes));
    if (found.rejected > 0)
        printf("It also keeps %" PRId64 " items that the server could not read, in the table "
               "\"rejected\". The server tries them again at each start.\n",
               found.rejected);
    return 0;
}

/* Whom root is to give the files to: server_user, or with --db the owner of what is there. For any
 * other user that is -1, which changes nothing. */
static int find_owner(struct task *task, const char *folder, uid_t *owner, struct error *error)
{
    struct stat status;

    *owner = (uid_t)-1;
    if (geteuid() != 0)
        return 0;
    if (task->config)
        return auth_find_user("server_user", task->config->cluster_server_user, owner, error);
    if (stat(task->path, &status) == 0 || stat(folder, &status) == 0)
        *owner = status.st_uid;
    return 0;
}

/* On a new host, the server has not yet made its folder and its lock. */
static int claim_place(struct task *task, const char *path, uid_t *owner, struct error *error)
{
    char name[NAME_ROOM], *folder = dirname(strcpy((char[PATH_MAX]){""}, path));
    int fd, is_ours;

    if (find_owner(task, folder, owner, error) < 0)
        return -1;
    if (mkdir(folder, 0700) == 0 ? lchown(folder, *owner, (gid_t)-1) < 0 : errno != EEXIST)
        return fail(error, "cannot create %s: %s", folder, strerror(errno));
    snprintf(name, sizeof name, "%s" STORE_LOCK_ENDING, path);
    if ((fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0) {
        if (fchown(fd, *owner, (gid_t)-1) < 0)
            unlink(name);
        close(fd);
    }
    if ((is_ours = task_lock_out_server(task, error)) == 0)
        return fail(error, "the server is using %s; run 'systemctl stop jobmeter-server' first",
                    task->path);
    return is_ours < 0 ? -1 : 0;
}

/* A log that stayed would be played into the new database. */
static int move_aside(const char *path, const char *aside, struct error *error)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal"};
    char from[NAME_ROOM], to[NAME_ROOM + STAMP_SIZE];

    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        snprintf(from, sizeof from, "%s%s", path, endings[i]);
        snprintf(to, sizeof to, "%s%s", aside, endings[i]);
        if (rename(from, to) < 0 && errno != ENOENT)
            return fail(error, "cannot rename %s: %s", from, strerror(errno));
    }
    return 0;
}

static int install(const char *draft, const char *path, const char *aside, uid_t owner,
                   struct error *error)
{
    if (lchown(draft, owner, (gid_t)-1) < 0)
        return fail(error, "cannot give %s to the server's user: %s", draft, strerror(errno));
    if (access(aside, F_OK) == 0)
        return fail(error, "%s exists; try again", aside);
    if (move_aside(path, aside, error) < 0)
        return -1;
    return rename(draft, path) < 0 ? fail(error, "cannot write %s: %s", path, strerror(errno)) : 0;
}

int db_restore(struct task *task, struct error *error)
{
    char path[PATH_MAX], draft[NAME_ROOM], aside[NAME_ROOM], stamp[STAMP_SIZE];
    struct inventory found;
    uid_t owner;

    if (!realpath(task->path, path))
        snprintf(path, sizeof path, "%s", task->path);
    if (claim_place(task, path, &owner, error) < 0)
        return -1;
    if (inspect(task, task->operand, &found, error) < 0 || found.faults > 0) {
        progress_clear();
        log_line("%s cannot be restored, and nothing was changed", task->operand);
        return task->store ? fail(error, "it is damaged; take an earlier backup") : -1;
    }
    snprintf(draft, sizeof draft, "%s.restoring", path);
    snprintf(aside, sizeof aside, "%s.replaced-%s", path, time_stamp(stamp));
    unlink(draft);
    if (copy_to(task, draft, error) < 0)
        return -1;
    task->module->store_close(task->store);
    task->store = NULL;
    if (install(draft, path, aside, owner, error) < 0) {
        unlink(draft);
        return -1;
    }
    printf("Restored %" PRId64 " jobs from %s to %s. You can start the server.\n", found.jobs,
           task->operand, path);
    if (access(aside, F_OK) == 0)
        printf("The database that was there is now %s. Remove it once all is well.\n", aside);
    return 0;
}
