/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job and a step on this node, and what has been counted for them. Each part of the agent writes
 * only the members under its own heading. Times called *_at, *_from and *_until are seconds of the
 * steady clock. */
#ifndef JOBMETER_STEP_H
#define JOBMETER_STEP_H

#include <math.h>

#include "agent/attribute/ledger/ledger.h"
#include "agent/attribute/stopped_meter.h"
#include "agent/attribute/work_mix.h"
#include "agent/jobs/placement.h"
#include "agent/jobs/policy.h"
#include "agent/sources/source.h"
#include "common/series.h"
#include "common/total.h"

/* agent/jobs/lifecycle.c draws these. */
enum phase {
    PHASE_RUNNING,
    PHASE_STOPPED, /* its tasks have ended */
    PHASE_GONE,    /* and so has slurmstepd; only its last record is left to send */
};

/* What a step has done on one socket since that socket's meters were last split. */
struct socket_activity {
    bool any;
    bool is_guess, is_job_guess; /* its counts came from a split by CPU time; with another job */
    double core_seconds;         /* its share of its cores, which other jobs may hold too */
    double held_seconds;         /* those cores in full */
    double activity[NACTIVITIES];
};

struct step_socket {
    struct socket_activity done;
    struct unproven shares[NMETERS];
    struct unproven others_bytes;
};

/* A tally's state when the job's timeline was last extended. */
struct drawn {
    double value, weight, missed;
};

#define DEVICE_TRACKS 5

/* A step's part of one device. */
struct step_device {
    const char *kind, *name, *model; /* interned */
    struct device_peaks peaks;
    struct tally tallies[NQUANTITIES];
    struct drawn drawn[DEVICE_TRACKS], growth[DEVICE_TRACKS]; /* records/gpu_timeline.c */
};

static inline bit_set drawn_quantities(void)
{
    return total_inputs(quantities_with_rates());
}

struct job_rate {
    struct tally recent; /* since the last sample, weighed by seconds */
    struct amount last;  /* a second, over the last sample */
};

struct step {
    /* jobs/: which step it is, and how its life has gone. */
    struct step *next;    /* on the node */
    struct step *sibling; /* in the job */
    struct job *job;
    struct origin origin;
    uint32_t id;
    uint32_t nodes;
    uint32_t ntasks; /* on all of them; 0 if not known */
    char *name;      /* or NULL */
    struct policy policy;
    const struct plan *plan;
    struct placement placement;
    uint64_t gpus;    /* a bit for each of Slurm's numbers */
    double gpus_from; /* when it came to hold them */
    enum gpu_hold gpu_hold;
    uint32_t gpu_parts;
    struct step_tasks tasks;
    enum phase phase;
    double started_at;
    double stopped_at;       /* when its last reading was taken; 0 until then */
    double stepd_missing_at; /* when slurmstepd was first found gone; else 0 */
    double elapsed;
    int64_t end_ms;
    int32_t wait_status;
    bool is_connected;  /* to its plugin, so its death will be noticed at once */
    bool is_unrecorded; /* it has only run while the agent was switched off */
    bool died;          /* it ended without a goodbye */
    bool state_is_lost; /* an earlier agent knew it, and this one knows only its end */
    bool end_was_late;  /* the agent read its end too late */
    bool lost_cpu;      /* a CPU in its reach went offline */
    double gap;         /* seconds of it that the agent missed */
    const char *gap_reason;
    double gap_from, gap_until; /* the last such time */

    /* attribute/: what it holds, and what was counted. */
    bool is_placed; /* it is among the owners of the CPUs in its reach */
    int cpus_held;
    bool is_profiled;       /* it uses the core counters itself */
    bool wrote_msrs;        /* it may have reprogrammed its sockets' memory counters */
    const char *distrust;   /* if set, why what its CPUs count next is not to be believed */
    double suspended;       /* seconds of elapsed */
    double suspended_doubt; /* by which that may be off, since each change is seen late */
    double shared_time;     /* core-seconds that it held, and that are in other jobs' core_time */
    struct cpu_use {
        double looked_at;  /* when its sources were last read */
        double scanned_at; /* when the last scan of /proc that had it began */
        double sampled_at;
        double read_at; /* when it had this CPU time */
        double cpu_time;
        double busy;          /* CPUs, between the last two readings and while not suspended */
        bool knows_busy;      /* there have been two */
        bool was_still;       /* it used none then */
        uint64_t scan_mark;   /* for cgroup_is_still(), as of the last scan */
        int still_scans;      /* in a row, that began with that mark unchanged */
        double awake_mark;    /* its CPU time when it was last found not to be stopped; else 0 */
        double stopped_since; /* its tasks were first seen stopped then; else 0 */
        bool works_on;        /* it has used CPU time since then all the same */
        bool is_suspended;
        bool is_switching;  /* that is about to change, once its CPUs have been read */
        double switched_at; /* when it last did */
        double checked_at;  /* when a look last found no change */
        double paused;      /* seconds of the suspensions that have ended since read_at */
        double unseen;      /* CPU time used while it seemed suspended, until it is marked */
    } use;
    struct vouched { /* its core counts, when its job's CPUs were last held against its CPU time */
        double value, counted;
    } * vouched;
    size_t nvouched;
    struct work_mix mix;
    bool was_mixed_up;     /* the two have disagreed */
    bool hid_logins;       /* and it is an extern step whose CPU time lacks the difference */
    bool took_unseen_work; /* or gave it: see suspension_mark_unseen_work() */
    /* It shared a CPU with a step that seemed suspended, and had no cgroup to prove it. */
    bool was_beside_suspended;
    double others_activity[NACTIVITIES]; /* the most that changes of turns put in its counts */
    struct step_socket *sockets;
    struct power_claim { /* its part in the interval that the node's power meter is asked for */
        double joules, core_seconds;
        double total_joules, total_core_seconds;
        bool is_begun;
    } power_claim;
    struct tally tallies[NQUANTITIES];
    struct extra_tally *extras; /* of its group */
    size_t nextras;
    struct step_device *devices;
    size_t ndevices;
    /* Seconds whose work a late reading shared out by time, summed over its GPUs. */
    double late_gpu_seconds;

    /* records/: what has been handed on. */
    uint32_t revision;
    bool is_reported;                      /* no record of it is owed */
    bool has_given_up_use;                 /* to the node's line of what is not measured */
    bool had_turn;                         /* in this round of reports */
    bool scan_was_late, devices_were_late; /* when the timeline was last extended */
    struct drawn drawn[];                  /* for each of drawn_quantities(), in order */
};

/* One attempt of a job. It outlasts its steps for a while, since more may come. */
struct job {
    /* jobs/ */
    struct job *next;
    struct step *steps;
    struct origin origin;
    double started_at;
    bool is_over; /* a further step with its id belongs to a later attempt */
    bool has_policy;
    bool is_unmeasured;      /* its extern step has turned out to be so, as all its others are */
    bool has_new_edge;       /* a step has started or ended since the timeline was extended */
    uint32_t next_step;      /* above every numbered step so far */
    uint32_t recorded_steps; /* so far, by which the server knows that a record is missing */
    uint64_t gpus;
    char partition[NAME_SIZE]; /* from the batch or extern step, where Slurm vouches for it */

    /* attribute/, while it ranks the owners of one CPU or GPU */
    int top_rank;
    bool is_allotted;

    /* attribute/: since its CPUs were last held against its CPU time. */
    struct job_balance {
        double since;
        double cpu_time, system_time; /* its own, then */
        double skew;                  /* seconds between the readings of the two sides then */
        double least_done, most_done; /* CPU time that its CPUs have spent while it held them */
        double ncpus;
        bool has_lost_steps; /* which have left the table, so their CPUs are not known */
    } balance;

    /* records/ */
    struct tally *closed; /* of the steps that have left the table; NULL before the first */
    bool lacks_closed;    /* there was no memory for one of them */
    struct series series;
    uint32_t series_revision;
    double drawn_until;      /* the series' end */
    int64_t series_sent_ms;  /* its length when it was last handed over */
    struct job_rate rates[]; /* for each quantity that has a rate, in order */
};

static inline double step_held_until(const struct step *step)
{
    return step->stopped_at > 0 ? step->stopped_at : INFINITY;
}

/* Of something that the step holds from held_from to its end: the first of those two times that
 * is later than after, or INFINITY. */
static inline double step_next_edge(const struct step *step, double held_from, double after)
{
    return fmin(held_from > after ? held_from : INFINITY,
                step_held_until(step) > after ? step_held_until(step) : INFINITY);
}

/* Where steps of one job hold the same thing, it goes to those of the highest rank. */
enum rank {
    RANK_EXTERN = 1,
    RANK_SCRIPT, /* the batch or the interactive step */
    RANK_NUMBERED,
};

static inline int step_rank(const struct step *step)
{
    if (step->id == STEP_EXTERN)
        return RANK_EXTERN;
    return step->id == STEP_BATCH || step->id == STEP_INTERACTIVE ? RANK_SCRIPT : RANK_NUMBERED;
}

#endif
