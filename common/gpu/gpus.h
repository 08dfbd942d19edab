/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's GPUs, of whichever vendor: what the agent's helper and "jobmeter run" read them with.
 *
 * A GPU here is what Slurm hands out: a whole card, a MIG instance, or one die of a card. Any call
 * may hang with its driver, so the caller is a process that can be killed. No call changes a GPU's
 * settings or makes a context on it. */
#ifndef JOBMETER_GPUS_H
#define JOBMETER_GPUS_H

#include "common/protocol.h"
#include "common/record.h"

#define MAX_GPUS PROTOCOL_MAX_GPUS

/* A GPU's first rates stand for the time just before it was opened, if that is no longer. */
#define GPU_LEAD_SECONDS 0.5

/* What is counted only while a GPU is followed. Energy can be read at any time. */
#define GPU_WORK                                                                                   \
    (BIT(Q_GPU_BUSY_TIME) | BIT(Q_GPU_SM_TIME) | BIT(Q_GPU_CAPPED_TIME) | BIT(Q_GPU_MEMORY_PEAK) | \
     BIT(Q_GPU_MEM_BYTES) | BIT(Q_GPU_PCIE_BYTES) | BIT(Q_GPU_LINK_BYTES) | BIT(Q_GPU_FLOPS) |     \
     BIT(Q_GPU_FLOPS_DP) | BIT(Q_GPU_FLOPS_SP) | BIT(Q_GPU_FLOPS_TENSOR))

/* Which GPUs to read. Each set has a bit for each of Slurm's numbers. */
struct gpu_request {
    uint64_t wanted;
    uint64_t kept;  /* those of them to follow until the next request; all others are let go */
    bool wants_all; /* read every other GPU too, and let it go */
    double since;   /* when a job came to hold those that are not yet followed; steady clock */
    /* By Slurm's number. If none is known, the numbers are taken to be the driver's. */
    struct gpu_file files[MAX_GPUS];
    char site_dir[256];
};

/* A card's energy meter, of which a GPU may have only a share. */
struct gpu_meter {
    int card;
    double joules; /* since its driver was loaded; NAN if not known */
    double share;
    double watts;      /* of the card, now; NAN if not known */
    bool is_new;       /* the GPU's energy has no value only because this is the first reading */
    bool includes_cpu; /* it also covers the CPU package of numa_node */
    int numa_node;     /* -1 if not known */
};

struct gpu {
    char name[16];        /* the driver's number of the card; "1.2" for an instance of it */
    const char *model;    /* interned */
    char file[48];        /* its device file; empty if not known */
    int number;           /* Slurm's; -1 if Slurm does not hand it out */
    const char *evidence; /* what its weights rest on; NULL if it has none */
    struct device_peaks peaks;
    struct gpu_meter meter;
    bit_set set; /* the quantities that "of" has: what was counted since the last reading */
    struct amount of[NQUANTITIES];
};

typedef void gpu_visit(const struct gpu *gpu, void *arg);

struct gpus;

/* NULL if no GPU can be read. *lack then says why, and whether the node has none. An empty name of
 * NVIDIA's library leaves its GPUs out. */
struct gpus *gpus_open(const char *nvml_library, struct amount *lack);
void gpus_close(struct gpus *gpus);

/* Visit each GPU that is asked for or followed. One that shares a card with these may come too.
 * After a failure, which sets *lack, only a new process can tell whether the driver is back. */
int gpus_read(struct gpus *gpus, const struct gpu_request *request, gpu_visit *visit, void *arg,
              struct amount *lack);

/* Take the samples that are due. Returns the seconds until the next, which may be INFINITY. */
double gpus_poll(struct gpus *gpus);

/* The processes that compute on a followed GPU, up to so many. -1 if its driver does not say. */
int gpus_processes(struct gpus *gpus, const struct gpu *gpu, int pids[], int room);

/* Whether sysfs shows a GPU that is read without a library. This opens no GPU. */
bool gpus_in_sysfs(void);

/* What the PCI bus has, whether or not a driver has come up for it. */
unsigned gpus_nvidia_on_bus(void);
bool gpus_amd_on_bus(void);

/* The energy between two readings of a meter that are so many seconds apart. */
struct amount gpu_meter_energy(double joules_before, const struct gpu_meter *meter, double seconds);

#endif
