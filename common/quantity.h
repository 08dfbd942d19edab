/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of quantities. A row says all there is to say about one: the database's columns,
 * records, time series, the checkpoint, live rates and /metrics follow from it.
 * doc/architecture.md shows how to add a row. */
#ifndef JOBMETER_QUANTITY_H
#define JOBMETER_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a counter counts for. It picks the rule by which the agent shares the counts out. */
enum scope {
    SCOPE_CPU,    /* to the step that holds the CPU */
    SCOPE_SOCKET, /* by the ledger's shares */
    SCOPE_DEVICE, /* to the steps that hold the device */
    SCOPE_STEP,   /* to that step */
    SCOPE_NONE,   /* the quantity is worked out, not read */
};

struct quantity_info {
    const char *name; /* libcounters' own, where it knows the quantity */
    unsigned number;  /* stands for the name in packed formats; never changed, never reused */
    const char *unit;
    enum scope scope;
    bool is_max;           /* parts combine to their maximum, not to their sum */
    bool is_held;          /* it grows while cores or devices are held, even if no step runs */
    bool is_on_every_node; /* even on one without a meter, where it does not apply */
    bool is_integer;       /* a fraction says nothing, and is not stored */
    bool is_detail;        /* reports give it no line or timeline of its own, unless asked to */

    /* Set both for a part of "energy". There may be seven. */
    const char *energy_domain; /* its name in energy_scope */
    const char *energy_label;  /* and in a sentence */

    /* Set both to give it a time series and a live rate. */
    const char *rate_name;  /* jobmeter_node_NAME in /metrics */
    const char *rate_label; /* heads its timeline */

    /* Set it to give /metrics the counters jobmeter_node_NAME_total and the like. A part of
     * "energy" has them anyway. */
    const char *counter_name;

    const char *help;
};

/* X(identifier, name, the other members of struct quantity_info). Rows may stand in any order. */
/* clang-format off */
#define QUANTITIES(X)                                                                              \
    X(CPU_TIME, "cpu_time", .number = 0, .unit = "s", .scope = SCOPE_STEP,                         \
      .rate_name = "busy_cpus", .rate_label = "Busy CPUs", .counter_name = "cpu_seconds",          \
      .help = "user and system CPU time")                                                          \
    X(SYSTEM_TIME, "system_time", .number = 18, .unit = "s", .scope = SCOPE_STEP,                  \
      .rate_name = "system_cpus", .rate_label = "In the kernel",                                   \
      .help = "CPU time in the kernel")                                                            \
    X(MEMORY_PEAK, "memory_peak", .number = 1, .unit = "B", .scope = SCOPE_STEP, .is_max = true,   \
      .is_integer = true, .is_detail = true, .help = "peak memory on a node, without page cache")                      \
    X(INSTRUCTIONS, "instructions", .number = 2, .unit = "", .scope = SCOPE_CPU,                   \
      .is_integer = true, .is_detail = true, .rate_name = "instructions_per_second",               \
      .rate_label = "Instructions", .help = "instructions retired")                                \
    X(CYCLES, "cycles", .number = 3, .unit = "", .scope = SCOPE_CPU, .is_integer = true,           \
      .is_detail = true, .rate_name = "cycles_per_second", .rate_label = "Cycles",                 \
      .help = "core cycles")                                                                       \
    X(FLOPS, "flops", .number = 4, .unit = "FLOP", .scope = SCOPE_CPU, .is_integer = true,         \
      .rate_name = "flops", .rate_label = "FLOP/s", .counter_name = "flop",                        \
      .help = "floating-point operations of any precision")                                        \
    X(FLOPS_DP, "flops_dp", .number = 5, .unit = "FLOP", .scope = SCOPE_CPU, .is_integer = true,   \
      .is_detail = true, .help = "double-precision operations")                                    \
    X(FLOPS_SP, "flops_sp", .number = 6, .unit = "FLOP", .scope = SCOPE_CPU, .is_integer = true,   \
      .is_detail = true, .help = "single-precision operations")                                    \
    X(FLOPS_SCALAR, "flops_scalar", .number = 7, .unit = "FLOP", .scope = SCOPE_CPU,               \
      .is_integer = true, .is_detail = true, .help = "operations done by scalar instructions")     \
    X(MEM_BYTES, "mem_bytes", .number = 8, .unit = "B", .scope = SCOPE_SOCKET, .is_integer = true, \
      .rate_name = "memory_bytes_per_second", .rate_label = "Bandwidth",                           \
      .counter_name = "memory_bytes", .help = "memory traffic")                                    \
    X(MEM_READ_BYTES, "mem_read_bytes", .number = 9, .unit = "B", .scope = SCOPE_SOCKET,           \
      .is_integer = true, .is_detail = true, .help = "bytes read from memory")                     \
    X(MEM_WRITE_BYTES, "mem_write_bytes", .number = 10, .unit = "B", .scope = SCOPE_SOCKET,        \
      .is_integer = true, .is_detail = true, .help = "bytes written to memory")                    \
    X(MEM_OTHERS_BYTES, "mem_others_bytes", .number = 11, .unit = "B", .scope = SCOPE_SOCKET,      \
      .is_integer = true, .is_detail = true, .help = "traffic of others on the job's sockets")     \
    X(ENERGY, "energy", .number = 12, .unit = "J", .scope = SCOPE_NONE, .is_held = true,           \
      .rate_name = "power_watts", .rate_label = "Power",                                           \
      .help = "energy of the node's domains that do not overlap")                                  \
    X(ENERGY_PACKAGE, "energy_package", .number = 13, .unit = "J", .scope = SCOPE_SOCKET,          \
      .is_held = true, .energy_domain = "package", .energy_label = "CPU package",                  \
      .help = "energy of the CPU packages")                                                        \
    X(ENERGY_DRAM, "energy_dram", .number = 14, .unit = "J", .scope = SCOPE_SOCKET,                \
      .is_held = true, .energy_domain = "dram", .energy_label = "DRAM", .is_on_every_node = true,  \
      .help = "energy of the memory")                                                              \
    X(ENERGY_GPU, "energy_gpu", .number = 15, .unit = "J", .scope = SCOPE_DEVICE, .is_held = true, \
      .energy_domain = "gpu", .energy_label = "GPU", .help = "energy of the job's GPUs")           \
    X(CORE_TIME, "core_time", .number = 16, .unit = "s", .scope = SCOPE_NONE, .is_held = true,     \
      .help = "cores held, times the time they were held")                                         \
    X(AGENT_TIME, "agent_time", .number = 17, .unit = "s", .scope = SCOPE_NONE, .is_detail = true, \
      .help = "CPU time that jobmeterd spent on the job's behalf")
/* clang-format on */

enum quantity {
#define X(id, ...) Q_##id,
    QUANTITIES(X)
#undef X
    NQUANTITIES
};

/* Every permanent number is below this. */
#define QUANTITY_NUMBERS 64

extern const struct quantity_info quantities[NQUANTITIES];

/* The quantity of that name or permanent number, or -1. */
int quantity_find(const char *name);
int quantity_with_number(unsigned number);

static inline bool quantity_has_rate(int quantity)
{
    return quantities[quantity].rate_name;
}

/* Sets of quantities, and of a row's fields, have a bit for each member. */
__extension__ typedef unsigned __int128 bit_set;

#define BIT(n) ((bit_set)1 << (n))
#define ALL_QUANTITIES (BIT(NQUANTITIES) - 1)

/* The lowest member of a set that is not empty; "set &= set - 1" removes it. */
static inline unsigned first_bit(bit_set set)
{
    return (uint64_t)set ? (unsigned)__builtin_ctzll((uint64_t)set)
                         : 64 + (unsigned)__builtin_ctzll((uint64_t)(set >> 64));
}

static inline size_t count_bits(bit_set set)
{
    return (size_t)__builtin_popcountll((uint64_t)set) +
           (size_t)__builtin_popcountll((uint64_t)(set >> 64));
}

/* The quantities that add up to "energy", those that have a rate, and those with counters. */
bit_set energy_domains(void);
bit_set quantities_with_rates(void);
bit_set quantities_with_counters(void);

#endif
