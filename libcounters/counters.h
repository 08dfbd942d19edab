/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libcounters: FLOP, memory traffic and energy from hardware counters. See counters(3).
 *
 *     struct counters *c = counters_start("flops,instructions", &error);
 *     work();
 *     counters_stop(c);
 *     struct counters_value flops = counters_get(c, "flops");
 *     counters_close(c);
 *
 * Beneath that lie a node (the machine), a plan (what to count on it, and how) and sets (a plan's
 * counters on one CPU, task or domain). Each must outlive what is made from it. Nodes and plans
 * never change, so threads may share them; a set or a measurement serves one thread at a time.
 *
 * The library never exits, prints, starts a thread, installs a signal handler or executes RDPMC,
 * and has no global state. Core counters count user mode only. A call that fails returns NULL or
 * -1 and fills *error, which may be NULL. Every close function takes NULL. Names are matched in
 * any letter case. */
#ifndef COUNTERS_H
#define COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct counters_error {
    char text[512]; /* one line: what failed, why, and what to do */
};

/* ---- Values ---- */

/* From strongest to weakest. */
enum counters_quality {
    COUNTERS_MEASURED,
    COUNTERS_SCALED,      /* multiplexed, and scaled by its own times */
    COUNTERS_APPORTIONED, /* for callers that split a value; the library never does */
    COUNTERS_PARTIAL,
    COUNTERS_UNAVAILABLE,
};

struct counters_value {
    double value;    /* in base units (s, FLOP, B, J); NaN when unavailable */
    double coverage; /* the share of the time and the hardware that value covers, 0 to 1 */
    enum counters_quality quality;
    const char *reason; /* when partial or unavailable, else NULL; lives as long as the plan */
};

/* The reason of a value that is withheld because it cannot be true. */
#define COUNTERS_IMPOSSIBLE "the count is beyond what this hardware can do"

/* A socket's meter that stands still for longer than these seconds has stopped, and its value is
 * withheld for this reason. Energy meters step about once a millisecond. */
#define COUNTERS_METER_MOVES_WITHIN 0.15
#define COUNTERS_DEAD_METER "the meter does not move"

const char *counters_quality_name(enum counters_quality quality);

/* ---- The node ---- */

/* All zero gives the defaults. */
struct counters_options {
    const char *site_dir;  /* holds archs/ and groups/; NULL: $COUNTERS_SITE_DIR or the system's */
    const char *backends;  /* in order of preference; NULL: "perf_event,powercap,hwmon,msr" */
    const char *arch;      /* NULL: the file that matches this CPU */
    const char *state_dir; /* for the notes that undo MSR writes; NULL: /run/jobmeter-msr */
    bool msr_writes;       /* let the msr backend program counters, which taints the kernel */
    bool tasks_only;       /* skip the topology: faster, but there are no CPUs and no domains */
    bool offline; /* plan from the files alone, and try nothing out: for a captured machine */
};

/* The CPUs that share memory counters and energy meters: a socket, a die or an A64FX CMG. */
struct counters_domain {
    int package; /* the kernel's id: a label, not an index */
    size_t ncores;
    size_t ncpus;
    const int *cpus; /* the kernel's numbers, ascending */
    const struct hwloc_bitmap_s *cpuset;
};

struct counters_hardware {
    const char *arch;        /* "icx", or "generic" */
    const char *arch_title;  /* "Intel Ice Lake-SP" */
    const char *model;       /* the CPU's own name, or else arch_title */
    const char *identity;    /* as an arch file would match it: "GenuineIntel 0x6 0x6a 0x6" */
    const char *evidence;    /* how the arch file was checked */
    const char *sysroot;     /* $JOBMETER_SYSROOT, or "" */
    const char *domain_kind; /* "socket", "die" or "CMG" */
    bool hybrid;             /* more than one kind of core */
    bool smt;
    bool nmi_watchdog;
    int core_counters; /* general counters of one CPU */

    /* Nominal figures, each 0 if unknown. Single precision peaks at twice the double. */
    double clock_hz;
    double dp_flops_per_cycle; /* of one core */
    double mem_bytes_per_s;    /* of one domain */

    /* Online CPUs, whether or not the caller may run on them. */
    struct hwloc_topology *topology;
    size_t ncores; /* in the domains, so without A64FX's assistant cores */
    size_t ncpus;
    int cpu_limit; /* the highest CPU number, plus one */
    size_t ndomains;
    const struct counters_domain *domains;

    /* Changes with whatever can make a count right or wrong: the CPU, its microcode, the kernel,
     * the arch file and the backends. Sixteen hex digits. */
    const char *fingerprint;
};

struct counters_group {
    const char *name;
    const char *description;
    const char *path; /* NULL for a shipped group */
};

struct counters_node;

/* Identify the CPU, load archs and groups, and undo the MSR writes of a process that died.
 * options may be NULL. hwloc loads its plugins unless the program has emptied HWLOC_PLUGINS_PATH.
 */
struct counters_node *counters_node_open(const struct counters_options *options,
                                         struct counters_error *error);
void counters_node_close(struct counters_node *node);

const struct counters_hardware *counters_node_hardware(const struct counters_node *node);

/* The index of a CPU's domain, or -1. */
int counters_node_domain_of(const struct counters_node *node, int cpu);

struct counters_cpu_time {
    double user_s;
    double busy_s; /* in user mode, the kernel and interrupts */
};

/* Each CPU's time since boot, in ticks of 10 ms, for all numbers below cpu_limit. NaN if offline.
 */
void counters_node_cpu_times(const struct counters_node *node, struct counters_cpu_time *cpus);

/* These three give NULL past the last. A problem is a site's file that was left out, as one line
 * with its path, line and cause. The quantities are all that this CPU's arch file names. */
const char *counters_node_problem(const struct counters_node *node, size_t index);
const char *counters_node_quantity(const struct counters_node *node, size_t index);
const struct counters_group *counters_node_group(const struct counters_node *node, size_t index);

const struct counters_group *counters_node_find_group(const struct counters_node *node,
                                                      const char *name);

/* Why this node lacks a group that the site has a file for: "DIVIDE is only for spr, emr". NULL if
 * it has the group, or there is no such file. */
const char *counters_node_group_absence(const struct counters_node *node, const char *name);

/* ---- Plans ---- */

#define COUNTERS_MAX_QUANTITIES 48

struct counters_quantity {
    const char *name;
    const char *unit; /* "s", "FLOP", "B", "J" or "" */
    const char *description;
    bool shared;   /* counted for a domain, not for a CPU or task */
    bool optional; /* counted only where that costs no multiplexing */
    bool helper;   /* there only because of COUNTERS_PLAN_SHARING */
    bool multiplexed;
    const char *backend; /* NULL, as is source, if the node has no way to count it */
    const char *source;  /* "uncore_imc: 64 * CAS_READ" */
    const char *reason;  /* NULL if it is counted; also set for counters that open but stay at 0 */
    const char *fix;     /* NULL if nothing would help */
    bool absent;         /* not counted because the node has no such thing, so nothing is lost */
};

struct counters_metric {
    const char *name;
    const char *unit;
    const char *formula;
};

enum {
    /* Add, where they fit, what it takes to split a domain's meters among its CPUs: cycles,
     * instructions, core_dram_read_bytes (from any socket), core_remote_read_bytes (the part of
     * it from other sockets) and core_dram_write_bytes. The last three are shares, not traffic.
     * Where counters are short, core_remote_read_bytes has a value for only some reads. */
    COUNTERS_PLAN_SHARING = 1,
    /* Plan for threads and processes, which need fewer rights than CPUs and cannot use msr. */
    COUNTERS_PLAN_TASKS = 2,
    /* Keep one idle event open until the plan closes. With none open, the kernel interrupts every
     * CPU many times over to set the first one up, which a daemon would pay for again and again. */
    COUNTERS_PLAN_KEEP_READY = 4,
};

struct counters_plan;

/* names is a comma-separated list of groups, quantities and PAPI presets; NULL is "default". Only
 * an unknown name fails: a quantity that cannot be counted stays in the plan, with its reason.
 * Planning tries the counters out, so keep a plan rather than make it again. */
struct counters_plan *counters_plan_open(const struct counters_node *node, const char *names,
                                         unsigned flags, struct counters_error *error);
void counters_plan_close(struct counters_plan *plan);

/* Every array of values below has this length and this order. */
size_t counters_plan_size(const struct counters_plan *plan);

/* These two give NULL past the last. */
const struct counters_quantity *counters_plan_quantity(const struct counters_plan *plan,
                                                       size_t index);
const struct counters_metric *counters_plan_metric(const struct counters_plan *plan, size_t index);

/* Where energy comes from a power sensor, as on Grace, the seconds that should pass between two
 * calls of counters_set_poll or counters_poll. 0 where nothing needs polling. */
double counters_plan_poll_interval(const struct counters_plan *plan);

/* The index of a quantity or PAPI preset, or -1. */
int counters_plan_find(const struct counters_plan *plan, const char *name);

/* A metric of values that took so many seconds. It has the weakest quality of its inputs. */
struct counters_value counters_plan_evaluate(const struct counters_plan *plan, size_t metric,
                                             const struct counters_value *values, double seconds);

/* Withhold the zeros among core values that cannot be true of code that ran for user_seconds in
 * user mode. A set on a CPU cannot tell dead counters from an idle CPU; its caller may. */
void counters_plan_check(const struct counters_plan *plan, struct counters_value *values,
                         double user_seconds);

/* ---- Sets ---- */

/* Read a domain at least this often, in seconds, or its energy meters may wrap unseen. */
#define COUNTERS_READ_INTERVAL 30

struct counters_set;

enum {
    COUNTERS_INHERIT = 1,     /* also the threads and processes that it starts from now on */
    COUNTERS_ON_EXEC = 2,     /* begin when the task calls exec */
    COUNTERS_NO_CPU_TIME = 4, /* open nothing just for cpu_time */
    COUNTERS_DOMAINS = 8,     /* for counters_open_task: also the domains that it may run on */
};

/* A set counts from the moment it opens until it closes, which gives the counters back. Opening
 * fails only for want of memory: what cannot be counted reads as unavailable. Each event takes a
 * descriptor (close-on-exec), so a program that counts many CPUs should raise RLIMIT_NOFILE.
 * A domain's set gives the shared quantities, and the others give the rest; cpu_time comes only
 * from tasks and cgroups. Pid 0 is the calling thread. cgroup_fd may be closed after the call. */
struct counters_set *counters_set_open_cpu(const struct counters_plan *plan, int cpu);
struct counters_set *counters_set_open_cgroup(const struct counters_plan *plan, int cpu,
                                              int cgroup_fd);
struct counters_set *counters_set_open_task(const struct counters_plan *plan, pid_t pid,
                                            unsigned flags);
struct counters_set *counters_set_open_domain(const struct counters_plan *plan, size_t domain);
void counters_set_close(struct counters_set *set);

/* Give what was counted since the last read, and return how many seconds ago that was. Every
 * value has passed the trust rules. A CPU that comes back online is counted again, and a domain's
 * counter that has stopped for a second is programmed afresh. */
double counters_set_read(struct counters_set *set, struct counters_value *values);

/* Take a reading of the set's power sensors, which the next read then includes. Time over which
 * power changed with no reading for 2 s is left out, and makes the energy partial. With
 * COUNTERS_PLAN_TASKS, so is any time with no reading for 2 s. */
void counters_set_poll(struct counters_set *set);

/* Tell a domain's set, just after a read, that a profiler has one of its CPUs, or no longer.
 * Meanwhile it leaves stopped counters alone, and on A64FX, whose meters use core counters, it
 * gives those on that CPU back. */
void counters_set_vacate(struct counters_set *set, int cpu, bool vacate);

/* ---- Measurements: several sets, with running totals ---- */

struct counters;

/* Count the calling thread and all that it starts from now on, with a node and a plan of its own.
 * Shared quantities cover the whole of the domains that the thread may run on now. They are
 * partial once a read finds a thread of the process that may run elsewhere. */
struct counters *counters_start(const char *names, struct counters_error *error);

struct counters *counters_open_task(const struct counters_plan *plan, pid_t pid, unsigned flags,
                                    struct counters_error *error);

/* Count these CPUs (NULL: all) and the whole of their domains. cpu_time is their busy time. */
struct counters *counters_open_cpus(const struct counters_plan *plan, const int *cpus, size_t ncpus,
                                    struct counters_error *error);

/* Bring the totals up to date; stopping also gives the counters back, and keeps the totals. */
void counters_read(struct counters *counters);
void counters_stop(struct counters *counters);
void counters_close(struct counters *counters);

/* As counters_set_poll, for all its sets. */
void counters_poll(struct counters *counters);

/* The total of a quantity, PAPI preset or metric, as of the last read. */
struct counters_value counters_get(const struct counters *counters, const char *name);

const struct counters_plan *counters_get_plan(const struct counters *counters);

struct counters_part {
    int cpu;    /* or -1 */
    int domain; /* a CPU's or a domain's index, or -1 */
    double seconds;
    const struct counters_value *values; /* since the start */
    double last_seconds;
    const struct counters_value *last_values; /* between the last two reads */
};

/* The sum of the parts. */
const struct counters_part *counters_total(const struct counters *counters);

/* The task or each CPU, then each domain (cpu is -1), then NULL. */
const struct counters_part *counters_get_part(const struct counters *counters, size_t index);

/* ---- Regions ---- */

struct counters_regions;

struct counters_region {
    const char *name;
    unsigned long calls;
    unsigned threads;
    double seconds; /* for which any thread was in it */
    const struct counters_value *values;
};

/* names NULL: $COUNTERS_GROUP, which "jobmeter run" sets, or else "default". */
struct counters_regions *counters_regions_open(const char *names, struct counters_error *error);

/* Any thread may call these at any time; each counts its own core events. Regions may nest and
 * overlap. They return -1 for a name that is empty, over 127 bytes or the 1,025th, and for a begin
 * or end out of turn. With regions NULL they do nothing. */
int counters_region_begin(struct counters_regions *regions, const char *name);
int counters_region_end(struct counters_regions *regions, const char *name);

/* A region's sum over the threads, in order of first use, or NULL past the last. It holds until
 * the next call. No thread may be in begin or end meanwhile. */
const struct counters_region *counters_regions_get(struct counters_regions *regions, size_t index);
const struct counters_plan *counters_regions_plan(const struct counters_regions *regions);

/* Also appends the regions to the file that $COUNTERS_REPORT names, if it exists. */
void counters_regions_close(struct counters_regions *regions);

/* Sum what processes appended to such a file, for counters_regions_get. Quantities that the plan
 * lacks are left out. */
struct counters_regions *counters_regions_load(const struct counters_plan *plan, const char *path,
                                               struct counters_error *error);

#ifdef __cplusplus
}
#endif

#endif
