/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/slurm.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "common/clock.h"
#include "server/listing.h"
#include "server/program.h"

#define PATIENCE_S 300
#define NARROWEST_WINDOW_S 30
#define JOBS_OPTION_SIZE (16 + 11 * SLURM_MAX_IDS)

struct piece {
    struct slurm *slurm;
    struct store *store;
    struct listing listing;
    char *text;
    size_t size;
    ssize_t used;
    struct error problem; /* with the text, which is no problem of the database's */
};

static int put_facts(const struct facts *facts, void *arg, struct error *error)
{
    struct piece *piece = arg;
    int64_t *latest = &piece->slurm->latest;

    if (piece->slurm->import)
        return piece->slurm->import(piece->store, facts, piece->slurm->arg, error);
    *latest = MAX(MAX(*latest, facts->time_submit), facts->time_end);
    return store_put_facts(piece->store, facts, error);
}

/* A failure of the store is remembered, and so fails the commit. */
static int write_piece(struct store *store, void *arg, struct error *error)
{
    struct piece *piece = arg;

    (void)error;
    piece->store = store;
    piece->used =
        listing_parse(&piece->listing, piece->text, piece->size, put_facts, piece, &piece->problem);
    return 0;
}

static ssize_t consume(char *text, size_t size, void *arg, struct error *error)
{
    struct piece *piece = arg;

    piece->text = text;
    piece->size = size;
    if (server_write(piece->slurm->server, write_piece, piece, error) < 0)
        return -1;
    return piece->used < 0 ? fail(error, "%s", piece->problem.text) : piece->used;
}

static int run(struct slurm *slurm, struct piece *piece, const char *const *argv,
               struct error *error)
{
    char times[32 + TOKEN_SIZE];

    snprintf(times, sizeof times, "SLURM_TIME_FORMAT=%%s%s", piece->listing.seal);
    return program_run(&(struct program){argv, times, slurm->stop_fd, PATIENCE_S, consume, piece},
                       error);
}

static const char *time_option(char option[64], const char *name, int64_t seconds)
{
    time_t time = (time_t)seconds;
    struct tm utc;

    strftime(stpcpy(option, name), 32, "%Y-%m-%dT%H:%M:%S", gmtime_r(&time, &utc));
    return option;
}

/* jobs may be NULL, and start 0. */
static int run_sacct(struct slurm *slurm, const char *jobs, int64_t start, int64_t end,
                     struct error *error)
{
    struct piece piece = {.slurm = slurm};
    char format[LISTING_FORMAT_SIZE], from[64], until[64];
    const char *argv[14] = {"sacct",       "--allusers",  "--duplicates",
                            "--local",     "--noheader",  "--parsable",
                            "--noconvert", "--delimiter", piece.listing.delimiter,
                            format};
    const char **next = argv + 10;

    if (jobs)
        *next++ = jobs;
    if (start) {
        *next++ = time_option(from, "--starttime=", start);
        *next = time_option(until, "--endtime=", end);
    }
    if (listing_init(&piece.listing, LISTING_SACCT, error) < 0)
        return -1;
    pthread_mutex_lock(&slurm->server->lock);
    struct node_memories node_memories = slurm->server->node_memories;
    pthread_mutex_unlock(&slurm->server->lock);
    piece.listing.node_memories = &node_memories;
    piece.listing.has_usage = slurm->import != NULL;
    listing_format(&piece.listing, "--format=", format);
    return run(slurm, &piece, argv, error);
}

static int run_squeue(struct slurm *slurm, enum listing_kind kind, const char *choice,
                      struct error *error)
{
    struct piece piece = {.slurm = slurm};
    char format[LISTING_FORMAT_SIZE];
    const char *argv[] = {
        "squeue",     "--all",       "--local",
        "--noheader", "--noconvert", kind == LISTING_SQUEUE_STEPS ? "--steps" : "--states=all",
        format,       choice,        NULL};

    if (listing_init(&piece.listing, kind, error) < 0)
        return -1;
    listing_format(&piece.listing, "--Format=", format);
    return run(slurm, &piece, argv, error);
}

static const char *jobs_option(char option[JOBS_OPTION_SIZE], const uint32_t *ids, size_t count)
{
    char *end = stpcpy(option, "--jobs=");

    for (size_t i = 0; i < count && i < SLURM_MAX_IDS; i++)
        end += sprintf(end, "%s%" PRIu32, i ? "," : "", ids[i]);
    return option;
}

static bool was_too_wide(const struct error *error, int64_t width)
{
    return strstr(error->text, "Too wide of a date range") && width > NARROWEST_WINDOW_S;
}

int sacct_latest_part(struct slurm *slurm, int64_t *start, int64_t end, struct error *error)
{
    while (run_sacct(slurm, NULL, *start, end, error) < 0) {
        if (!was_too_wide(error, end - *start))
            return -1;
        *start += (end - *start) / 2;
    }
    return 0;
}

int sacct_window(struct slurm *slurm, int64_t start, int64_t end, struct error *error)
{
    while (start < end) {
        int64_t width = slurm->widest_window ? MIN(slurm->widest_window, end - start) : end - start;

        if (run_sacct(slurm, NULL, start, start + width, error) == 0)
            start += width;
        else if (was_too_wide(error, width))
            slurm->widest_window = width / 2;
        else
            return -1;
    }
    return 0;
}

int sacct_jobs(struct slurm *slurm, const uint32_t *ids, size_t count, int64_t start,
               struct error *error)
{
    char option[JOBS_OPTION_SIZE];

    return run_sacct(slurm, jobs_option(option, ids, count), start,
                     epoch_ms() / 1000 + MAX_CLOCK_SKEW_S, error);
}

int squeue_jobs(struct slurm *slurm, const uint32_t *ids, size_t count, struct error *error)
{
    char option[JOBS_OPTION_SIZE];

    return run_squeue(slurm, LISTING_SQUEUE_JOBS, count ? jobs_option(option, ids, count) : NULL,
                      error);
}

int squeue_steps(struct slurm *slurm, struct error *error)
{
    return run_squeue(slurm, LISTING_SQUEUE_STEPS, NULL, error);
}

int scontrol_config(int stop_fd, struct slurm_config *config, struct error *error)
{
    static const char *const argv[] = {"scontrol", "--local", "show", "config", NULL};

    return program_read_lines(argv, stop_fd, reply_take_setting, config, error);
}
