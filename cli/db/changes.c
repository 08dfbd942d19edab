/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter db prune, forget and import. Each works in steps that are whole transactions, so it can
 * be stopped at any time, and the same command then finishes the work. */
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <time.h>

#include "cli/db/task.h"
#include "cli/terminal.h"
#include "common/clock.h"
#include "common/net/client.h"
#include "report/format.h"
#include "report/timespec.h"

#define REWRITING "seconds spent on rewriting the file"
#define STEPS_PER_LOOK 10000

/* slurmdbd holds a whole answer in memory. Time without jobs is crossed in ever longer slices. */
#define SLICE_S (6 * INT64_C(3600))
#define LONGEST_SLICE_S (32 * SLICE_S)
#define DAY_S 86400

static int prune_by_server(struct task *task, struct pruning *pruning, struct error *error)
{
    json_int_t after, last, series, bytes, nodes;
    int is_done;

    if (task_ask_server(
            task, PATH_PRUNE,
            json_pack("{s:I, s:b, s:I}", "before", (json_int_t)pruning->before, "dry_run",
                      (int)pruning->only_count, "after", (json_int_t)pruning->after),
            NULL, error, "{s:I, s:I, s:b, s:I, s:I, s:I}", "after", &after, "last", &last, "done",
            &is_done, "series", &series, "bytes", &bytes, "nodes", &nodes) < 0)
        return -1;
    pruning->after = after;
    pruning->last = last;
    pruning->is_done = is_done;
    pruning->series += series;
    pruning->bytes += bytes;
    pruning->nodes += nodes;
    return 0;
}

int db_prune(struct task *task, struct error *error)
{
    struct pruning pruning = {.before = task->before, .only_count = task->is_dry_run};
    char time[TIME_SIZE];

    if (task_open_unless_served(task, task->is_dry_run ? STORE_READ : STORE_WRITE, error) < 0)
        return -1;
    while (!pruning.is_done) {
        if ((task->store ? task->module->store_prune_step(task->store, &pruning, error)
                         : prune_by_server(task, &pruning, error)) < 0)
            return -1;
        progress_update("time series looked at", (size_t)pruning.after, (size_t)pruning.last);
    }
    progress_clear();
    printf("%s %" PRId64 " time series (%s) of jobs that ended before %s",
           pruning.only_count ? "Would drop" : "Dropped", pruning.series,
           format_memory(SCRATCH, (double)pruning.bytes), time_format(time, pruning.before, NULL));
    if (pruning.nodes > 0)
        printf(", and the last reports of %" PRId64 " node%s silent since then", pruning.nodes,
               PLURAL_S(pruning.nodes));
    printf(". All totals stay.\n");
    return 0;
}

static int forget_by_server(struct task *task, struct forgetting *forgetting, struct error *error)
{
    json_int_t after, last, jobs;
    int is_done;

    if (task_ask_server(task, PATH_FORGET,
                        json_pack("{s:s, s:b, s:b, s:I}", "names", forgetting->names, "nodes",
                                  (int)forgetting->is_of_nodes, "dry_run",
                                  (int)forgetting->only_count, "after",
                                  (json_int_t)forgetting->after),
                        NULL, error, "{s:I, s:I, s:b, s:I}", "after", &after, "last", &last, "done",
                        &is_done, "jobs", &jobs) < 0)
        return -1;
    forgetting->after = after;
    forgetting->last = last;
    forgetting->is_done = is_done;
    forgetting->jobs += jobs;
    return 0;
}

/* Closing the store rolls back a step that failed. */
static int forget_here(struct task *task, struct forgetting *forgetting, struct error *error)
{
    if (task->module->store_begin(task->store, error) < 0 ||
        task->module->store_forget_step(task->store, forgetting, error) <= 0)
        return -1;
    return task->module->store_commit(task->store, error);
}

static int show_rewriting(void *start)
{
    progress_update(REWRITING, (size_t)(steady_seconds() - *(double *)start), 0);
    return 0;
}

static int rewrite(struct task *task, struct error *error)
{
    double start = steady_seconds();
    int rc;

    if (!task->store)
        return task_ask_server(task, PATH_REWRITE, json_object(), REWRITING, error, "{}");
    task->module->store_watch(task->store, STEPS_PER_LOOK, show_rewriting, &start);
    rc = task->module->store_rewrite(task->store, error);
    task->module->store_watch(task->store, 0, NULL, NULL);
    if (rc == 0 && (rc = task->module->store_finish_rewrite(task->store, error)) == 0)
        return fail(error, "another program is reading the database; let it end");
    return rc;
}

int db_forget(struct task *task, struct error *error)
{
    struct forgetting forgetting = {.is_of_nodes = task->nodes != NULL,
                                    .names = task->nodes ? task->nodes : task->users,
                                    .only_count = task->is_dry_run};
    struct error why;

    if (task_open_unless_served(task, STORE_WRITE, error) < 0)
        return -1;
    while (!forgetting.is_done) {
        if ((task->store ? forget_here : forget_by_server)(task, &forgetting, error) < 0)
            return -1;
        progress_update("jobs looked at", (size_t)forgetting.after, (size_t)forgetting.last);
    }
    if (!task->is_dry_run && rewrite(task, &why) < 0)
        return fail(error,
                    "the names are out of all reports, but not yet out of the file: %.300s, and "
                    "then give the same command again",
                    why.text);
    progress_clear();
    printf("%s %s, in %" PRId64 " job%s. All sums stay.\n",
           task->is_dry_run ? "Would forget" : "Forgot", forgetting.names, forgetting.jobs,
           PLURAL_S(forgetting.jobs));
    if (!task->is_dry_run)
        printf("Earlier backups, and Slurm's own database, still have the names.\n");
    return 0;
}

/* The latest jobs come first: they matter most if the import is stopped. */
int db_import(struct task *task, struct error *error)
{
    json_int_t until = task->before ? task->before : time(NULL) + 1, from, imported, known;
    json_int_t sample_seconds = -1, all_imported = 0, all_known = 0, end = until, width = SLICE_S;
    int is_ours = task_lock_out_server(task, error);

    if (is_ours != 0)
        return is_ours < 0 ? -1
                           : fail(error, "no server is using %s; start it, since it asks Slurm",
                                  task->path);
    for (; until > task->since; until = from) {
        double start = steady_seconds();

        from = MAX(task->since, until - width);
        if (task_ask_server(task, PATH_IMPORT,
                            json_pack("{s:I, s:I, s:I}", "from", from, "until", until,
                                      "sample_seconds", sample_seconds),
                            NULL, error, "{s:I, s:I, s:I, s:I}", "from", &from, "sample_seconds",
                            &sample_seconds, "imported", &imported, "known", &known) < 0)
            return -1;
        all_imported += imported;
        all_known += known;
        width = MIN(imported + known > 0 ? SLICE_S : LONGEST_SLICE_S, 2 * (until - from));
        progress_update("days looked at", (size_t)((end - from) / DAY_S),
                        (size_t)((end - task->since) / DAY_S));
        /* slurmdbd and the nodes get as much time as the import takes. */
        if (from > task->since)
            poll(NULL, 0, (int)(1000 * (steady_seconds() - start)));
    }
    progress_clear();
    printf("Imported %" PRId64 " job%s from Slurm. %" PRId64 " more were on record, and stay as "
           "they are.\n",
           (int64_t)all_imported, PLURAL_S(all_imported), (int64_t)all_known);
    return 0;
}
