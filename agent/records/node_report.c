/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "agent/records/node_report.h"

#include <stdlib.h>
#include <string.h>

#include "agent/attribute/by_device.h"

static void describe_hardware(const struct node *node, struct hardware *hardware)
{
    const struct counters_hardware *machine = node->hardware;

    snprintf(hardware->arch, sizeof(hardware->arch), "%s", machine->arch);
    snprintf(hardware->cpu, sizeof(hardware->cpu), "%s", machine->model);
    hardware->sockets = (uint32_t)machine->ndomains;
    hardware->cores = (uint32_t)machine->ncores;
    hardware->cpus = (uint32_t)machine->ncpus;
    hardware->gpus = (uint32_t)devices_count(node);
    hardware->peak_flops_dp = machine->clock_hz * machine->dp_flops_per_cycle * hardware->cores;
    hardware->peak_flops_sp = 2 * hardware->peak_flops_dp;
    hardware->peak_bandwidth = machine->mem_bytes_per_s * hardware->sockets;
}

static void describe_job(const struct job *job, hwloc_bitmap_t cpus, struct job_rates *rates)
{
    hwloc_bitmap_zero(cpus);
    for (const struct step *step = job->steps; step; step = step->sibling) {
        if (step->is_placed)
            hwloc_bitmap_or(cpus, cpus, step->placement.allotted);
    }
    rates->job_id = job->origin.job_id;
    rates->uid = job->origin.uid;
    rates->cpus_held = (uint32_t)hwloc_bitmap_weight(cpus);
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantity_has_rate(q))
            rates->rates[q] = job_rate(job, q)->last;
}

void describe_node(const struct node *node, const struct live_rates *live,
                   struct node_report *report)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_t held = hwloc_bitmap_alloc();
    size_t room = 1;

    *report = (struct node_report){0};
    describe_hardware(node, &report->hardware);
    memcpy(report->rates, live->rates, sizeof report->rates);
    for (const struct job *job = first_job(node->jobs); job; job = job->next)
        room++;
    if (node->counting && cpus && held && (report->jobs = calloc(room, sizeof(*report->jobs)))) {
        for (const struct job *job = first_job(node->jobs); job; job = job->next) {
            if (!job_is_running(job) || report->njobs == REPORT_MAX_JOBS)
                continue;
            describe_job(job, cpus, &report->jobs[report->njobs++]);
            hwloc_bitmap_or(held, held, cpus);
        }
        report->cpus_held = (uint32_t)hwloc_bitmap_weight(held);
    }
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(held);
}
