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
    SCOPE_NODE,   /* to a job that is alone on the node; energy also by shares */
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

/* X(identifier, name, the other members of struct quantity_info). The first row that fits an
 * abbreviation gets it. Those of GPU_QUANTITIES stand together. */
/* clang-format off */
#define QUANTITIES(X)                                                                              \
    X(CPU_TIME, "cpu_time", .number = 0, .unit = "s", .scope = SCOPE_STEP,                         \
      .rate_name = "busy_cpus", .rate_label = "Busy CPUs", .counter_name = "cpu_seconds",          \
      .help = "user and system CPU time")                                                          \
    X(SYSTEM_TIME, "system_time", .number = 18, .unit = "s", .scope = SCOPE_STEP,                  \
      .rate_name = "system_cpus", .rate_label = "In the kernel",                                   \
      .help = "CPU time in the kernel")                                                            \
    X(MEMORY_PEAK, "memory_peak", .number = 1, .unit = "B", .scope = SCOPE_STEP, .is_max = true,   \
      .is_integer = true, .is_detail = true, .rate_name = "largest_job_memory_bytes",              \
      .rate_label = "Memory", .help = "peak memory on a node, without page cache")                 \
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
    X(GPU_TIME, "gpu_time", .number = 32, .unit = "s", .scope = SCOPE_DEVICE, .is_held = true,     \
      .is_detail = true, .rate_name = "held_gpus", .rate_label = "GPUs held",                      \
      .counter_name = "gpu_seconds",                                                               \
      .help = "GPUs held, times the time they were held")                                          \
    X(GPU_BUSY_TIME, "gpu_busy_time", .number = 33, .unit = "s", .scope = SCOPE_DEVICE,            \
      .is_detail = true, .rate_name = "busy_gpus", .rate_label = "Busy GPUs",                      \
      .counter_name = "gpu_busy_seconds",                                                          \
      .help = "time in which a kernel ran, summed over the GPUs")                                  \
    X(GPU_SM_TIME, "gpu_sm_time", .number = 34, .unit = "s", .scope = SCOPE_DEVICE,                \
      .is_detail = true, .rate_name = "filled_gpus", .rate_label = "GPUs filled",                  \
      .help = "the same, weighed by the share of multiprocessors at work")                         \
    X(GPU_CAPPED_TIME, "gpu_capped_time", .number = 35, .unit = "s", .scope = SCOPE_DEVICE,        \
      .is_detail = true, .help = "time under a power or heat cap, summed over the GPUs")           \
    X(GPU_MEMORY_PEAK, "gpu_memory_peak", .number = 36, .unit = "B", .scope = SCOPE_DEVICE,        \
      .is_max = true, .is_integer = true, .is_detail = true, .rate_name = "gpu_memory_bytes",      \
      .rate_label = "GPU memory", .help = "peak memory on a GPU")                                  \
    X(GPU_MEM_BYTES, "gpu_mem_bytes", .number = 37, .unit = "B", .scope = SCOPE_DEVICE,            \
      .is_integer = true, .is_detail = true, .rate_name = "gpu_memory_bytes_per_second",           \
      .counter_name = "gpu_traffic_bytes",                                                         \
      .rate_label = "GPU bandwidth", .help = "traffic of the GPUs' memory")                        \
    X(GPU_PCIE_BYTES, "gpu_pcie_bytes", .number = 38, .unit = "B", .scope = SCOPE_DEVICE,          \
      .is_integer = true, .is_detail = true, .rate_name = "gpu_pcie_bytes_per_second",             \
      .rate_label = "GPU PCIe", .help = "bytes that the GPUs sent and received over PCIe")         \
    X(GPU_LINK_BYTES, "gpu_link_bytes", .number = 39, .unit = "B", .scope = SCOPE_DEVICE,          \
      .is_integer = true, .is_detail = true,                                                       \
      .help = "bytes that the GPUs sent and received over NVLink")                                 \
    X(GPU_FLOPS, "gpu_flops", .number = 40, .unit = "FLOP", .scope = SCOPE_DEVICE,                 \
      .is_integer = true, .is_detail = true, .rate_name = "gpu_flops", .rate_label = "GPU FLOP/s", \
      .counter_name = "gpu_flop",                                                                  \
      .help = "the GPUs' floating-point operations")                                               \
    X(GPU_FLOPS_DP, "gpu_flops_dp", .number = 41, .unit = "FLOP", .scope = SCOPE_DEVICE,           \
      .is_integer = true, .is_detail = true,                                                       \
      .help = "the GPUs' FP64 operations, on tensor cores too")                                    \
    X(GPU_FLOPS_SP, "gpu_flops_sp", .number = 42, .unit = "FLOP", .scope = SCOPE_DEVICE,           \
      .is_integer = true, .is_detail = true, .help = "the GPUs' FP32 operations")                  \
    X(GPU_FLOPS_TENSOR, "gpu_flops_tensor", .number = 43, .unit = "FLOP", .scope = SCOPE_DEVICE,   \
      .is_integer = true, .is_detail = true,                                                       \
      .help = "the GPUs' tensor operations, as if all were of 16 bits")                            \
    X(CORE_TIME, "core_time", .number = 16, .unit = "s", .scope = SCOPE_NONE, .is_held = true,     \
      .help = "cores held, times the time they were held")                                         \
    X(IO_READ_BYTES, "io_read_bytes", .number = 20, .unit = "B", .scope = SCOPE_STEP,              \
      .is_integer = true, .rate_name = "io_read_bytes_per_second", .rate_label = "Reading",        \
      .is_detail = true, .help = "bytes through read calls")                                       \
    X(IO_WRITE_BYTES, "io_write_bytes", .number = 21, .unit = "B", .scope = SCOPE_STEP,            \
      .is_integer = true, .rate_name = "io_write_bytes_per_second", .rate_label = "Writing",       \
      .is_detail = true, .help = "bytes through write calls")                                      \
    X(CPU_STALL_TIME, "cpu_stall_time", .number = 22, .unit = "s", .scope = SCOPE_STEP,            \
      .is_detail = true, .help = "time stalled for a CPU, times the step's CPUs")                  \
    X(MEMORY_STALL_TIME, "memory_stall_time", .number = 23, .unit = "s", .scope = SCOPE_STEP,      \
      .is_detail = true, .help = "time stalled for memory, times the step's CPUs")                 \
    X(IO_STALL_TIME, "io_stall_time", .number = 24, .unit = "s", .scope = SCOPE_STEP,              \
      .is_detail = true, .help = "time stalled for I/O, times the step's CPUs")                    \
    X(CPU_WAIT_TIME, "cpu_wait_time", .number = 25, .unit = "s", .scope = SCOPE_STEP,              \
      .is_detail = true, .help = "time for which threads were ready to run, but had no CPU")       \
    X(MAX_THREAD_TIME, "max_thread_time", .number = 26, .unit = "s", .scope = SCOPE_STEP,          \
      .is_detail = true, .help = "CPU time of the busiest thread of each step and node")           \
    X(OOM_KILLS, "oom_kills", .number = 27, .unit = "", .scope = SCOPE_STEP, .is_integer = true,   \
      .is_detail = true, .help = "processes that the kernel killed for want of memory")            \
    X(NET_RX_BYTES, "net_rx_bytes", .number = 28, .unit = "B", .scope = SCOPE_NODE,                \
      .is_integer = true, .is_detail = true, .help = "bytes that the network ports received")      \
    X(NET_TX_BYTES, "net_tx_bytes", .number = 29, .unit = "B", .scope = SCOPE_NODE,                \
      .is_integer = true, .is_detail = true, .help = "bytes that the network ports sent")          \
    X(FS_READ_BYTES, "fs_read_bytes", .number = 30, .unit = "B", .scope = SCOPE_NODE,              \
      .is_integer = true, .is_detail = true, .help = "bytes read from Lustre, GPFS and NFS")       \
    X(FS_WRITE_BYTES, "fs_write_bytes", .number = 31, .unit = "B", .scope = SCOPE_NODE,            \
      .is_integer = true, .is_detail = true, .help = "bytes written to Lustre, GPFS and NFS")      \
    X(ENERGY_NODE, "energy_node", .number = 48, .unit = "J", .scope = SCOPE_NODE, .is_held = true, \
      .is_on_every_node = true, .is_detail = true, .help = "energy of the whole node")             \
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

/* The quantities that only a job with GPUs has, besides energy_gpu. */
#define GPU_QUANTITIES (BIT(Q_GPU_FLOPS_TENSOR + 1) - BIT(Q_GPU_TIME))

/* The quantities that add up to "energy", those that have a rate, and those with counters. */
bit_set energy_domains(void);
bit_set quantities_with_rates(void);
bit_set quantities_with_counters(void);

#endif
