/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's modelled GPUs: a file that workloads, the stand-in for NVML and the tool all map. Its
 * counters are brought up to date by whoever looks at them. The sizes are those of an H200. */
#ifndef MODEL_GPU_CARDS_H
#define MODEL_GPU_CARDS_H

#include <stdbool.h>
#include <stdio.h>

#define MAX_CARDS 16
#define MAX_UNITS 7
#define MAX_RUNS 64
#define MAX_ROWS 4096

#define MULTIPROCESSORS 132
#define TOP_MHZ 1980
#define MEMORY_MHZ 3201
#define BUS_BITS 6016
#define MEMORY_BYTES 150754820096.0
#define RESERVED_BYTES 645e6
#define PEAK_BANDWIDTH (BUS_BITS / 8.0 * 2e6 * MEMORY_MHZ)
#define IDLE_WATTS 120.0
#define MODULE_WATTS 200.0 /* that a GH200's meter shows beyond its GPU's */

/* NVML numbers instances in another order than their handles. */
#define INSTANCE_ID(unit) (MAX_UNITS - (unit))

/* GPM's metrics. Those before FIRST_OF_CYCLES are of time, and the rest of cycles. */
enum metric {
    GRAPHICS,
    DRAM,
    PCIE_TX, /* MiB/s, as is the next; the others are percentages */
    PCIE_RX,
    SM,
    DFMA,
    HMMA,
    FP64,
    FP32,
    NMETRICS,
    FIRST_OF_CYCLES = SM,
};

/* What a GPU shows while a workload runs. */
struct row {
    double until; /* seconds into the recording */
    double mhz, watts, utilization, memory, reasons;
    double of[NMETRICS];
};

struct sums {
    double seconds, cycles;
    double of[NMETRICS]; /* times the seconds or cycles */
};

/* One workload on one GPU. */
struct run {
    int pid; /* 0 if the slot is free */
    int card, unit;
    long job, restarts, step;
    double start, end;
    bool is_replay;
    double offset; /* into the recording, at the start */
    struct row row;
    struct sums done;
    double joules; /* above the idle power */
    double capped, memory;
};

struct card {
    int minor;
    int nunits; /* MIG instances; 0 for a whole card */
    int multiprocessors[MAX_UNITS];
    bool is_lost;
    unsigned opens;
    double joules, metered; /* the second moves in ticks */
    struct sums sums[MAX_UNITS];
};

struct cards {
    enum kind {
        H200,
        A100,
        GH200,
    } kind;
    int count;
    bool hangs, has_no_driver, gives_nan, is_quick, stalls;
    int driver; /* its version; a library that was loaded under another does not match */
    bool mismatches;
    char refuses[64]; /* the calls whose names hold this */
    unsigned starts;  /* calls of nvmlInit */
    double now, epoch;
    struct card cards[MAX_CARDS];
    struct run runs[MAX_RUNS];
    int nrows;
    struct row rows[MAX_ROWS];
};

/* The folder is $JOBMETER_MODEL_GPUS, or else the modelled node's. NULL if it has no GPUs. */
const char *cards_folder(void);
struct cards *cards_attach(const char *folder, bool create);
void cards_detach(struct cards *cards);

/* The first also brings the counters up to date. */
void cards_lock(struct cards *cards);
void cards_unlock(void);

double cards_clock(void);

/* The sum of what the runs on a card, or with a unit from 0 up on that instance, show now. */
struct row cards_row(const struct cards *cards, int card, int unit);

/* An instance's share of its card's multiprocessors, and of its memory. */
double unit_share(const struct card *card, int unit);
double unit_memory_share(const struct card *card, int unit);

/* What the run did, as the members of a JSON object. */
void run_print_work(FILE *file, const struct cards *cards, const struct run *run);

/* Free its slot, and add its line to gpu-tasks.truth. */
void run_retire(struct cards *cards, struct run *run);

/* The commands of model-gpu. */
int workload_main(int argc, char **argv);

#endif
