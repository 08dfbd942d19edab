/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways to reach a counter, behind one table of functions.
 *
 * A PMU is a kind of counting hardware, and a unit is one of its instances. A batch is events of
 * one PMU that fit its counters together, and a slot is a batch that is open on one unit. */
#ifndef COUNTERS_BACKEND_H
#define COUNTERS_BACKEND_H

#include "libcounters/files/spec.h"
#include "libcounters/node.h"

#define BATCH_SIZE 16

/* Why something cannot be counted. */
struct refusal {
    const char *reason;
    const char *fix;
    bool absent;  /* the hardware has no such thing, so nothing is lost and retrying is useless */
    bool telling; /* worth more to the user than the refusal of a preferred way */
    bool passing; /* may be over by the time that a set opens */
};

enum scope {
    SCOPE_CPU,        /* counts for a CPU or a task */
    SCOPE_DOMAIN,     /* has units of its own in each domain */
    SCOPE_ONE_CORE,   /* any core sees the whole domain's count */
    SCOPE_EVERY_CORE, /* the domain's count is the sum over its cores */
};

struct unit {
    struct unit *next;
    int domain; /* for SCOPE_DOMAIN, as is cpu */
    int cpu;
    uint32_t type;        /* perf_event's */
    uint64_t config;      /* added to each event's, on a hybrid CPU */
    const char *cpus;     /* those of its kind, on a hybrid CPU */
    const char *path;     /* of a meter's file */
    uint64_t modulus;     /* of that file's number, or 0 */
    size_t first_counter; /* among registers that several units share */
};

/* What PMUs and events are made from, and live in. */
struct context {
    const struct counters_node *node;
    struct layers layers;
    struct arena arena;
    bool tasks;
    bool sharing;
    struct pmu *pmus;
    struct event *events;
};

struct pmu {
    struct pmu *next;
    struct context *context;
    const char *name;
    bool declared; /* by a [pmu] section, or else only by its name in sysfs */
    bool core;     /* the core's own counters */
    bool saturates;
    bool subtracts_kernel; /* user mode is counted as both modes less the kernel's */
    bool one_batch; /* only the first counters work, and two batches would not keep to them */
    enum scope scope;
    size_t counters; /* of a unit; 0 if each event has its own */

    size_t rank; /* of the backend in use, or of the next one to try */
    const struct backend *backend;
    bool tried;
    const struct refusal *refusal;
    struct unit *units;
    const char *folder; /* in sysfs, of the first unit */
    const struct layout *layout;
    uint64_t usable; /* the counters that msr may take, as bits */
};

struct event {
    struct event *next;
    struct pmu *pmu;
    struct traits traits;
    uint64_t config[3];
    double scale;     /* what one count is worth */
    uint64_t modulus; /* at which the count wraps, or 0 */
    bool sampled;     /* estimated from readings of a rate */
    bool is_sign;     /* it shows work that a quantity does not count */
    bool takes_turns; /* with all others of its batch that do, on one counter */
    size_t index;     /* among the plan's events, once it is one of them */
};

struct batch {
    const struct pmu *pmu;
    size_t nevents;
    const struct event *events[BATCH_SIZE];
};

/* Laid out as the kernel gives a group, so that a read needs no copy. Times are in ns. */
struct sample {
    uint64_t nevents;
    uint64_t enabled;
    uint64_t running;
    uint64_t counts[BATCH_SIZE];
};

#define TARGET_TASK 0x100   /* in flags, beside COUNTERS_INHERIT and COUNTERS_ON_EXEC */
#define TARGET_CGROUP 0x200 /* then id is its descriptor */
#define TARGET_AT_ONCE 0x400
#define TARGET_NEVER 0x800 /* open, but do not start */

struct target {
    int cpu; /* or -1 */
    int id;
    unsigned flags;
};

struct slot {
    const struct batch *batch;
    const struct unit *unit;
    struct target target;
    size_t nopen;                               /* events; 0 if the slot is closed */
    const struct refusal *failures[BATCH_SIZE]; /* NULL for an event that counts */
    bool worn;                                  /* still counts, but should be opened afresh */
    bool moved;                                 /* since it was opened */
    uint64_t still_ns;                          /* since it last did */
    size_t on_duty;                             /* of the events that take turns */
    uint64_t turn_began_ns;                     /* in enabled time */
    struct sample last;
    int fds[BATCH_SIZE];
    void *state; /* the backend's */
};

/* A function that returns a refusal returns NULL for success. */
struct backend {
    const char *name;
    bool schedules; /* the kernel shares the counters out: it multiplexes, and follows tasks */
    /* Find the PMU's units. Leaves it with none, and gives no refusal, if it is not for us. */
    const struct refusal *(*attach)(struct pmu *pmu);
    const struct refusal *(*encode)(struct event *event, const struct spec *spec);
    /* Start counting, and set nopen, failures and last. */
    void (*open)(struct slot *slot);
    /* May also set the failure of a single event. */
    const struct refusal *(*read)(struct slot *slot, struct sample *sample);
    void (*close)(struct slot *slot);
    /* Start or stop one event of a slot that counts. NULL if events cannot take turns. */
    void (*toggle)(struct slot *slot, size_t event, bool on);
};

extern const struct backend perf_backend;
extern const struct backend powercap_backend;
extern const struct backend hwmon_backend;
extern const struct backend msr_backend;

extern const struct refusal refusal_no_memory;
extern const struct refusal refusal_no_descriptors;
extern const struct refusal refusal_offline;

const struct refusal *refusal_create(struct context *context, struct refusal refusal);

/* Of two refusals, either of which may be NULL, the one to show. */
const struct refusal *refusal_prefer(const struct refusal *first, const struct refusal *second);

/* A key of the PMU's section, or NULL. */
const char *pmu_text(const struct pmu *pmu, const char *key);
bool pmu_flag(const struct pmu *pmu, const char *key);

/* Whether the NMI watchdog holds that fixed counter of the core. */
bool pmu_watchdog_has(const struct pmu *pmu, int fixed);

/* A unit that only repeats another of its domain is left out. */
void pmu_add_unit(struct pmu *pmu, struct unit unit);

/* The refusal for a PMU that the kernel lacks, with its section's fix. */
const struct refusal *pmu_missing(struct pmu *pmu, const char *what);

/* Put an event's fields into its config. format_of gives a field's bits, or false. */
typedef bool format_source(const struct pmu *pmu, const char *field, char format[WORD_SIZE]);
const struct refusal *event_place_fields(struct event *event, const struct spec *spec,
                                         format_source *format_of);

void slot_open(struct slot *slot);
void slot_close(struct slot *slot);
bool slot_is_off_duty(const struct slot *slot, size_t event);
void slot_fail(struct slot *slot, const struct refusal *refusal);

#endif
