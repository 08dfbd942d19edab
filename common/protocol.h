/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm's plugins say to jobmeterd, on a SOCK_SEQPACKET Unix socket that only root may use.
 *
 * A packet is one struct, in the node's own byte order. Every request about a step describes the
 * step in full, so an agent that has just started understands it. A step's connection stays open
 * from before REQUEST_START until REQUEST_GOODBYE; if it closes sooner, the step died. Every
 * request but the goodbye gets one reply.
 *
 * A step keeps the plugin that it started with across an upgrade, so the protocol only grows. A
 * request gains members at its end: the agent takes those that an earlier plugin leaves out for
 * zero, and skips those of a later one. A reply keeps its size.
 *
 * A start that gets no reply is also left as a note: a file beside the socket, which holds the
 * request. Notes' names sort by age. The agent removes one as it reads it, or else the plugin. A
 * goodbye that cannot be sent is left as a note too, and stays until an agent comes.
 *
 * Notes take memory, so those goodbyes are counted: each adds a byte to the register, a file that
 * the agent empties. The register also tells the agent which process wrote a note in another PID
 * namespace: a slurmstepd that has no connection locks the byte at protocol_lock_offset(). */
#ifndef JOBMETER_PROTOCOL_H
#define JOBMETER_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#define PROTOCOL_SOCKET "/run/jobmeter/agent.sock"
#define PROTOCOL_NOTE_INFIX ".step."
#define PROTOCOL_FACTS_INFIX ".job." /* of the files that the prolog leaves: plugin/prolog.h */
#define PROTOCOL_REGISTER_SUFFIX ".notes"
#define PROTOCOL_MAX_GOODBYE_NOTES 1024
#define PROTOCOL_MAGIC 0x6a6d7472U
#define PROTOCOL_VERSION 1

#define PROTOCOL_MAX_TASKS 1024
#define PROTOCOL_MAX_GPUS 64

enum request_type {
    REQUEST_START = 1,   /* the tasks are placed, and held until the reply */
    REQUEST_STOP,        /* the last task has ended; the reply may carry a summary */
    REQUEST_GOODBYE,     /* with the tasks' resource usage; stands for a missing stop too */
    REQUEST_STEP_ENERGY, /* of the step that stepd_pid runs; for extern, of its job on this node */
    REQUEST_NODE_ENERGY,
    REQUEST_STATUS,
};

enum request_flag {
    REQUEST_TRANSIENT = 1 << 0, /* this connection closes after the reply, which means nothing */
    REQUEST_ANNOUNCED = 1 << 1, /* an agent has taken this step's start */
    REQUEST_NOTE = 1 << 2,
    REQUEST_HAS_SYSTEM_TIME = 1 << 3,
};

/* The same in every version, so that each side can name a mismatch. */
struct protocol_header {
    uint32_t magic;
    uint32_t version;
};

/* The device file that gres.conf gives for one of Slurm's GPUs. All zero if it is no GPU's. */
struct gpu_file {
    uint16_t major, minor;
    uint16_t access_minors[2]; /* of a MIG instance's further files */
};

#define NVIDIA_MAJOR 195
#define DRM_MAJOR 226
#define GPU_MINOR_UNKNOWN UINT16_MAX /* of an instance that only its further files tell */

/* What a step has of its GPUs. */
enum gpu_hold {
    GPU_HOLD_WHOLE,
    GPU_HOLD_PART,    /* shards, or a percentage under MPS */
    GPU_HOLD_UNKNOWN, /* the node has GPUs, and Slurm has not said which are the job's */
};

struct request {
    struct protocol_header header;
    uint32_t type;
    uint32_t serial; /* returned in the reply */
    uint32_t flags;
    int32_t stepd_pid;

    /* When the sender goes on without a reply, by protocol_now_ns; 0 for never. It tells an agent
     * that was stalled how much of the step it has missed. */
    int64_t deadline_ns;
    int64_t elapsed_ns; /* since the tasks were released, until the last one ended */

    int64_t start_ms; /* wall clock; with the job and the step, the step's key */
    uint32_t job_id;
    uint32_t step_id;
    uint32_t uid;
    uint32_t node_index; /* of this node within the step */
    uint32_t step_nodes; /* 0 if not known */
    uint32_t job_nodes;  /* the user's word, fit only for a summary */
    uint32_t ntasks;     /* on this node; pids has the first of them, and 0 where there is none */

    int32_t wait_status; /* the highest of the tasks that have ended; -1 if none has */
    uint32_t signalled;  /* how many were killed, so that their children may have outlived them */
    int64_t cpu_time_us; /* getrusage of slurmstepd's children; in a stop it may still be 0 */
    int64_t max_rss_bytes;

    char options[128];  /* the user's text after --jobmeter= */
    char partition[64]; /* Slurm's word in a batch or extern step, else the user's */
    char gpus[256];     /* Slurm's numbers: "0,2" */
    char cores[2048];   /* Slurm's abstract core numbers: "0-3,8" */
    int32_t pids[PROTOCOL_MAX_TASKS];

    /* A request of release 0.1.0 ends here. */
    int64_t system_time_us; /* the part of cpu_time_us that was spent in the kernel */

    /* Each is 0 or empty if not known. */
    uint64_t pid_namespace; /* in which stepd_pid and pids hold, by protocol_pid_namespace() */
    uint32_t step_tasks;    /* on all nodes */
    char cluster[64];       /* Slurm's ClusterName */
    char node[64];          /* and NodeName */
    char name[128];         /* a numbered step's, as the user gave it */
    uint32_t gpu_hold;
    uint32_t gpu_parts;                           /* with GPU_HOLD_PART, how many */
    struct gpu_file gpu_files[PROTOCOL_MAX_GPUS]; /* of the whole node, by Slurm's number */
    uint32_t job_cores; /* how many the whole job has on this node, counted as in cores */
};

#define PROTOCOL_FIRST_REQUEST_SIZE offsetof(struct request, system_time_us)

enum reply_flag {
    REPLY_ENABLED = 1 << 0,      /* the admin's switch is on */
    REPLY_WATCHES_PERF = 1 << 1, /* the agent notices a job's own use of perf_event */
    REPLY_WATCHES_MSR = 1 << 2,  /* and its writes to /dev/cpu/N/msr and msr_safe */
    REPLY_HAS_ENERGY = 1 << 3,   /* joules is set, and watts unless it is NaN */
};

struct reply {
    struct protocol_header header;
    uint32_t serial;
    uint32_t flags;
    double joules;
    double watts;
    /* Lines for the job's standard error. In a status, why perf_event is not watched. */
    char text[1024];

    /* In a status. */
    int64_t outbox_items;
    int64_t outbox_bytes;
    int64_t dropped_series;
    int64_t dropped_records;
    char delivery_problem[512]; /* empty if the last attempt worked */
};

static inline uint64_t protocol_pid_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/* A namespace's number has 32 bits, and a process id 22. */
static inline int64_t protocol_lock_offset(const struct request *request)
{
    return (int64_t)((request->pid_namespace & UINT32_MAX) << 22) + request->stepd_pid;
}

static inline int64_t protocol_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
