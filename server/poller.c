/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that asks Slurm about jobs. doc/schema.md lists each command and when it runs.
 *
 * A sweep lists every open job and all that ended since the last one, by sacct or, without
 * slurmdbd, by squeue. Between sweeps, jobs whose steps have just started or ended are asked for by
 * id. The database notes how far the sweeps have come, so after an outage they go on from there.
 * sacct lists a job that is not yet eligible only by its id, so the ids that sweeps have skipped
 * are asked for too.
 *
 * What must stay true:
 *
 * - Slurm is never asked without a pause: each command is followed by one several times as long.
 * - The sweeps' progress is stored only with the facts that they brought, so no job is skipped.
 * - The server's clock may differ from Slurm's, so a sweep reaches from the last thing that Slurm
 *   told of to some minutes ahead.
 * - A job that Slurm does not know is given up on only while Slurm has been answering. */
#include "server/poller.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "server/background.h"
#include "server/site.h"
#include "server/slurm.h"
#include "store/facts.h"
#include "store/write.h"

/* slurmdbd hears of a job late, so each sweep goes back over this much of the one before. */
#define OVERLAP_S 60
/* On a bad day it hears much later, so all is read once more when it is this old. */
#define REREAD_AGE_S 600
/* After an outage, slurmctld takes a while to send what it has queued. */
#define REFILL_S 300
/* Catching up goes in pieces that slurmdbd can hold in memory. */
#define SLICE_S (6 * 3600)
#define LONGEST_CATCH_UP_S (90 * 24 * 3600)

/* In intervals: how seldom to sweep while no job is open, and to retry a command that failed. */
#define IDLE_INTERVALS 5

/* A command is followed by a rest this many times as long, which bounds the load on Slurm. */
#define REST 10
#define SQUEUE_TOO_REST 50
#define FAILED_REST 4 /* one that timed out may have met a Slurm that is overloaded */

#define SQUEUE_TOO_S 10
#define GIVE_UP_S 60
#define QUIET_S 900

/* Of the ids that no sweep has listed: how many to ask for beyond the newest job's, and at once. */
#define IDS_AHEAD 100
#define MAX_UNSEEN_IDS 1000
#define MAX_IDS_BEHIND 100000
#define UNLISTED_REST 20
#define SILENT_NODES_S 5

struct pace {
    double next; /* steady seconds */
    double took; /* last time */
};

struct poller {
    struct server *server;
    struct background background;
    struct slurm slurm;
    struct site site;

    struct pace sweeps;
    struct pace asks;
    struct pace squeue_asks;
    struct pace unlisted_asks;
    struct pace failed_sacct;
    struct pace failed_squeue;

    /* Steady seconds. */
    double last_sweep;
    double last_open;  /* when there was last something to ask for */
    double good_since; /* since when the best source has answered; 0 while it fails */
    bool had_outage;
    double next_silent_nodes;

    /* Seconds since 1970. */
    int64_t now;          /* at the start of this round */
    int64_t read_until;   /* by sweeps; 0 before the first round */
    int64_t reread_until; /* as the database has it */
    int64_t slurm_lag;    /* by how much Slurm's clock may be behind */

    /* Ids from the first on may be of jobs that slurmdbd has yet to hear of. The newest id as of
     * some moment takes its place OVERLAP_S later. */
    int64_t first_unseen_id;
    int64_t next_unseen_id;
    double next_unseen_at;

    struct awaiting awaiting;
    uint32_t ids[SLURM_MAX_IDS];
    size_t nids;
};

/* The functions that take a store run in a transaction. */
static int with_store(struct poller *poller, int (*use)(struct store *, void *, struct error *),
                      struct error *error)
{
    return server_write(poller->server, use, poller, error);
}

static int write_progress(struct store *store, void *poller, struct error *error)
{
    return store_put_swept_until(store, ((struct poller *)poller)->reread_until, error);
}

/* Read how far the sweeps have come. A new database starts from now, and notes that at once, so
 * that Slurm is asked about all that happens from now on. */
static int begin_round(struct store *store, void *arg, struct error *error)
{
    struct poller *poller = arg;
    int64_t now = poller->now = epoch_ms() / 1000, mark = store_swept_until(store);

    if (store_any_open(store))
        poller->last_open = steady_seconds();
    if (mark == FACT_UNKNOWN)
        poller->reread_until = now;
    else if (mark > now) /* the clock was ahead */
        poller->reread_until = now - SLICE_S;
    else
        poller->reread_until = mark > now - LONGEST_CATCH_UP_S ? mark : now - LONGEST_CATCH_UP_S;
    if (poller->read_until == 0 || poller->read_until > now)
        poller->read_until = poller->reread_until;
    if (steady_seconds() >= poller->next_silent_nodes) {
        poller->next_silent_nodes = steady_seconds() + SILENT_NODES_S;
        if (store_note_silent_nodes(store, epoch_ms(), error) < 0)
            return -1;
    }
    if (store_note_steps_listed(
            store, poller->site.config.hides_steps ? FACT_UNKNOWN : now - OVERLAP_S, error) < 0)
        return -1;
    return mark == FACT_UNKNOWN || mark > now ? write_progress(store, poller, error) : 0;
}

static int list_awaited(struct store *store, void *arg, struct error *error)
{
    struct poller *poller = arg;

    (void)error;
    poller->nids = store_awaited(store, &poller->awaiting, poller->ids, SLURM_MAX_IDS);
    return 0;
}

/* Set the ids, and return whether there are any. */
static bool find_awaited(struct poller *poller, struct awaiting awaiting)
{
    struct error error;

    poller->awaiting = awaiting;
    return with_store(poller, list_awaited, &error) == 0 && poller->nids > 0;
}

static double good_for(const struct poller *poller)
{
    return poller->good_since > 0 ? steady_seconds() - poller->good_since : 0;
}

static bool find_overdue(struct poller *poller)
{
    return good_for(poller) > GIVE_UP_S &&
           find_awaited(poller, (struct awaiting){.before = poller->now - GIVE_UP_S,
                                                  .quiet_since = poller->now - QUIET_S});
}

static int give_up(struct store *store, void *arg, struct error *error)
{
    struct poller *poller = arg;

    for (size_t i = 0; i < poller->nids; i++)
        if (store_give_up(store, &poller->awaiting, poller->ids[i], error) < 0)
            return -1;
    return 0;
}

static int begin_sweep(struct store *store, void *arg, struct error *error)
{
    (void)arg;
    return store_sweep_begin(store, error);
}

static int end_sweep(struct store *store, void *arg, struct error *error)
{
    (void)arg;
    return store_sweep_end(store, error);
}

static bool sweep_due(const struct poller *poller, double interval)
{
    double now = steady_seconds(), idle = IDLE_INTERVALS * interval;

    return now >= poller->sweeps.next &&
           (now < poller->last_open + idle || now >= poller->last_sweep + idle);
}

/* One slow answer is no reason for a long rest. */
static void rest(struct pace *pace, double start, double times)
{
    double now = steady_seconds();

    pace->next = now + times * fmin(pace->took, now - start);
    pace->took = now - start;
}

static int reread(struct poller *poller, struct error *error)
{
    int64_t from = poller->reread_until, until = poller->read_until - REREAD_AGE_S;

    if (good_for(poller) < REFILL_S || poller->site.lacks_rights || until - from < REREAD_AGE_S)
        return 0;
    poller->reread_until = until - from > SLICE_S ? from + SLICE_S : until;
    if (sacct_window(&poller->slurm, from, poller->reread_until, error) < 0)
        return -1;
    return with_store(poller, write_progress, error);
}

/* Asked by id, sacct lists all steps of a job and all tasks of an array, unless given a start. */
static int ask_sacct(struct poller *poller, struct error *error)
{
    int64_t from = poller->now - poller->read_until > SLICE_S ? poller->now : poller->read_until;

    return sacct_jobs(&poller->slurm, poller->ids, poller->nids,
                      from - OVERLAP_S - poller->slurm_lag, error);
}

static void advance_unseen_ids(struct poller *poller, int64_t newest, int64_t asked_until)
{
    if (steady_seconds() < poller->next_unseen_at)
        return;
    poller->first_unseen_id =
        MAX(poller->first_unseen_id, MIN(poller->next_unseen_id, asked_until));
    poller->next_unseen_id = newest;
    poller->next_unseen_at = steady_seconds() + OVERLAP_S;
}

/* The ids that are not on record, and those of the open jobs that the sweep left out. */
static int list_unlisted(struct store *store, void *arg, struct error *error)
{
    struct poller *poller = arg;
    int64_t newest = store_newest_job_id(store), id = poller->first_unseen_id;

    (void)error;
    if (id == 0 || id > newest + 1 || id < newest - MAX_IDS_BEHIND)
        id = poller->first_unseen_id = poller->next_unseen_id = MAX(1, newest - IDS_AHEAD);
    poller->nids = 0;
    for (; id <= MIN(newest + IDS_AHEAD, UINT32_MAX) && poller->nids < MAX_UNSEEN_IDS; id++)
        if (!store_has_job(store, (uint32_t)id, poller->now - SLICE_S))
            poller->ids[poller->nids++] = (uint32_t)id;
    advance_unseen_ids(poller, newest, id);
    poller->nids += store_awaited(store, &(struct awaiting){0}, poller->ids + poller->nids,
                                  SLURM_MAX_IDS - poller->nids);
    return 0;
}

/* A failure shows in the next sweep. */
static void ask_for_unlisted(struct poller *poller)
{
    double start = steady_seconds();
    struct error error;

    if (start < poller->unlisted_asks.next || poller->read_until < poller->now - SLICE_S)
        return;
    if (with_store(poller, list_unlisted, &error) < 0 ||
        (poller->nids > 0 && ask_sacct(poller, &error) < 0))
        log_debug("%s", error.text);
    rest(&poller->unlisted_asks, start, UNLISTED_REST);
}

/* Sweeps leave out jobs that are held, and those of whose end slurmdbd heard too late. So a job is
 * first asked for by id: in the sweeps' window, and then at any time. */
static int give_up_on_overdue(struct poller *poller, struct error *error)
{
    if (!find_overdue(poller))
        return 0;
    if (ask_sacct(poller, error) < 0)
        return -1;
    /* Others may have moved up in the list, which does no harm. */
    if (!find_overdue(poller))
        return 0;
    if (sacct_jobs(&poller->slurm, poller->ids, poller->nids, 0, error) < 0)
        return -1;
    return with_store(poller, give_up, error);
}

static int sweep_sacct(struct poller *poller, struct error *error)
{
    int64_t from = poller->read_until - OVERLAP_S - poller->slurm_lag;

    if (poller->now - poller->read_until > SLICE_S) {
        if (sacct_window(&poller->slurm, from, poller->read_until + SLICE_S, error) < 0)
            return -1;
        poller->read_until += SLICE_S;
        poller->last_open = steady_seconds();
        return 0;
    }
    if (with_store(poller, begin_sweep, error) < 0 ||
        sacct_window(&poller->slurm, from, poller->now + MAX_CLOCK_SKEW_S, error) < 0 ||
        with_store(poller, end_sweep, error) < 0)
        return -1;
    if (!poller->had_outage || good_for(poller) > REFILL_S)
        poller->read_until = poller->now;
    poller->slurm_lag = MIN(MAX_CLOCK_SKEW_S, MAX(0, poller->now - poller->slurm.latest));
    return give_up_on_overdue(poller, error) < 0 ? -1 : reread(poller, error);
}

static int sweep_squeue(struct poller *poller, struct error *error)
{
    if (with_store(poller, begin_sweep, error) < 0 ||
        squeue_jobs(&poller->slurm, NULL, 0, error) < 0 || with_store(poller, end_sweep, error) < 0)
        return -1;
    if (find_overdue(poller) && with_store(poller, give_up, error) < 0)
        return -1;
    return poller->last_open > poller->last_sweep ? squeue_steps(&poller->slurm, error) : 0;
}

/* Returns 1, as the functions below do if Slurm answered. They return 0 if it was not asked. */
static int timed_sweep(struct poller *poller, int (*sweep)(struct poller *, struct error *),
                       struct error *error)
{
    double start = steady_seconds();

    if (sweep(poller, error) < 0)
        return -1;
    poller->last_sweep = steady_seconds();
    rest(&poller->sweeps, start, REST);
    return 1;
}

/* Where sweeps are too slow to run in each round, the jobs that have news are asked for between. */
static int poll_sacct(struct poller *poller, double interval, struct error *error)
{
    double start = steady_seconds();

    if (sweep_due(poller, interval))
        return timed_sweep(poller, sweep_sacct, error);
    if (start < poller->asks.next || !find_awaited(poller, (struct awaiting){.reported_since = 1}))
        return 0;
    if (ask_sacct(poller, error) < 0)
        return -1;
    rest(&poller->asks, start, REST);
    return 1;
}

/* slurmdbd hears of a short job up to five seconds after its end, and slurmctld at once. But
 * squeue loads every job to show two, so on a busy cluster this is seldom done. That it no longer
 * knows a job is no failure. */
static void ask_squeue_too(struct poller *poller)
{
    double start = steady_seconds();
    struct error error;

    if (start < poller->squeue_asks.next ||
        !find_awaited(poller, (struct awaiting){.reported_since = poller->now - SQUEUE_TOO_S}))
        return;
    if (squeue_jobs(&poller->slurm, poller->ids, poller->nids, &error) < 0)
        log_debug("%s", error.text);
    rest(&poller->squeue_asks, start, SQUEUE_TOO_REST);
}

static void note_failure(struct poller *poller, const struct error *why)
{
    struct server *server = poller->server;
    struct error problem;

    poller->good_since = 0;
    poller->had_outage = true;
    server->slurm_failures++;
    fail(&problem, "%s; the server catches up once Slurm answers", why->text);
    if (!background_stops_within(&poller->background, 0))
        server_set_problem(server, &server->health.slurm_problem, &problem);
}

static void note_answer(struct poller *poller, enum fact_source source)
{
    struct server *server = poller->server;
    double now = steady_seconds();

    pthread_mutex_lock(&server->lock);
    server->health.slurm_source = source;
    server->health.slurm_time = now;
    pthread_mutex_unlock(&server->lock);
    if (source == SOURCE_SQUEUE && poller->site.config.has_accounting)
        return;
    server_set_problem(server, &server->health.slurm_problem, NULL);
    if (poller->good_since == 0)
        poller->good_since = now;
}

static void poll_slurm(struct poller *poller, double interval)
{
    double start = steady_seconds();
    struct error error;
    int rc;

    if (with_store(poller, begin_round, &error) < 0)
        return;
    if (poller->site.config.has_accounting && start >= poller->failed_sacct.next) {
        if ((rc = poll_sacct(poller, interval, &error)) > 0) {
            note_answer(poller, SOURCE_SACCT);
            ask_squeue_too(poller);
            ask_for_unlisted(poller);
        }
        if (rc >= 0)
            return;
        rest(&poller->failed_sacct, start, FAILED_REST);
        poller->failed_sacct.next += IDLE_INTERVALS * interval;
        if (strstr(error.text, "storage is disabled"))
            poller->site.config.has_accounting = false;
        else
            note_failure(poller, &error);
    }
    if (!sweep_due(poller, interval) || (start = steady_seconds()) < poller->failed_squeue.next)
        return;
    if (timed_sweep(poller, sweep_squeue, &error) > 0) {
        note_answer(poller, SOURCE_SQUEUE);
        return;
    }
    rest(&poller->failed_squeue, start, FAILED_REST);
    if (!poller->site.config.has_accounting)
        note_failure(poller, &error);
}

static void *run(void *arg)
{
    struct poller *poller = arg;
    double next;

    poller->slurm.stop_fd = poller->background.stop_fd;
    do {
        double interval = fmax(0.1, poller->server->settings->config->server_slurm_interval);
        bool was_blind = poller->site.lacks_rights;

        next = steady_seconds() + interval;
        site_refresh(&poller->site, poller->server, poller->slurm.stop_fd, interval);
        if (was_blind && !poller->site.lacks_rights)
            poller->read_until = 0;
        poll_slurm(poller, interval);
    } while (!background_stops_within(&poller->background, fmax(0.05, next - steady_seconds())));
    return NULL;
}

struct poller *poller_create(struct server *server, struct error *error)
{
    struct poller *poller = calloc(1, sizeof *poller);

    if (!poller) {
        fail(error, "out of memory");
        return NULL;
    }
    poller->server = poller->slurm.server = server;
    poller->site.config = SLURM_CONFIG_DEFAULT;
    poller->slurm_lag = MAX_CLOCK_SKEW_S;
    poller->last_sweep = poller->last_open = -INFINITY;
    if (background_start(&poller->background, run, poller, error) == 0)
        return poller;
    free(poller);
    return NULL;
}

void poller_destroy(struct poller *poller)
{
    if (poller)
        background_stop(&poller->background);
    free(poller);
}
