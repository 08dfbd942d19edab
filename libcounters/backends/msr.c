/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters through /dev/cpu/N/msr: those that we program, and those that run by themselves. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libcounters/backends/registers.h"
#include "libcounters/sysfs.h"

#define TSX_FORCE_ABORT 0x10f
#define CPUID_AMD_PERFMON 0x80000022

struct programmed {
    struct journal journal;
    struct claim claims[BATCH_SIZE];
};

static const struct refusal not_for_tasks = {
    .reason = "MSRs count a CPU, not a process",
    .fix = "count whole CPUs: jobmeter run -a, or -C",
    .absent = true,
};
static const struct refusal not_opted_in = {
    .reason = "the msr backend may not program counters, since that taints the kernel",
    .fix = "set msr_writes = yes in jobmeter.conf",
};
static const struct refusal locked_down = {
    .reason = "kernel lockdown refuses writes to MSRs",
    .fix = "use the perf_event backend, or boot without Secure Boot and lockdown=",
};
static const struct refusal writes_off = {
    .reason = "the msr module refuses writes (allow_writes=off)",
    .fix = "echo on >/sys/module/msr/parameters/allow_writes",
};
static const struct refusal no_module = {
    .reason = "there is no /dev/cpu/N/msr",
    .fix = "modprobe msr",
    .absent = true,
};
static const struct refusal no_cpuid = {
    .reason = "the memory controllers cannot be found without /dev/cpu/N/cpuid",
    .fix = "modprobe cpuid",
};
static const struct refusal denied = {
    .reason = "no permission to use MSRs",
    .fix = "run as root, without kernel lockdown",
};
static const struct refusal no_register = {
    .reason = "the CPU refuses this MSR (EIO)",
    .fix = "use the perf_event backend; in a virtual machine, turn its PMU on",
    .absent = true,
    .telling = true,
};
static const struct refusal hollow = {
    .reason = "the MSR reads 0: this machine does not implement it",
    .fix = "in a virtual machine, turn its PMU on",
    .absent = true,
};
static const struct refusal no_journal = {
    .reason = "MSRs are not written, since the notes that undo the writes cannot be kept",
    .fix = "make /run/jobmeter-msr writable for root alone",
};
static const struct refusal in_use = {
    .reason = "the counters are in use by another program or the NMI watchdog",
    .fix = "stop that program, or sysctl kernel.nmi_watchdog=0",
    .passing = true,
};
static const struct refusal taken = {.reason = "another program took the counter"};
static const struct refusal saturated = {.reason = "the counter was full before it was read"};
static const struct refusal no_address = {
    .reason = "the msr backend needs an event's fields or its register, not a name",
};

static const struct refusal *explain(int error)
{
    switch (error) {
    case ENOENT:
    case ENXIO:
        return &refusal_offline;
    case EACCES:
    case EPERM:
        return &denied;
    case EMFILE:
    case ENFILE:
        return &refusal_no_descriptors;
    default:
        return &no_register;
    }
}

static int first_cpu(const struct pmu *pmu)
{
    return pmu->context->node->hardware.domains[0].cpus[0];
}

static const struct refusal *peek(const struct pmu *pmu, uint32_t address, uint64_t *value)
{
    int device = msr_open_device(pmu->context->node->hardware.sysroot, first_cpu(pmu), O_RDONLY);
    if (device < 0)
        return errno == ENOENT || errno == ENXIO ? &no_module : explain(errno);
    const struct refusal *refusal = msr_get(device, address, value) < 0 ? explain(errno) : NULL;
    close(device);
    return refusal;
}

static const struct refusal *may_write(const struct counters_node *node)
{
    const char *root = node->hardware.sysroot;
    char text[WORD_SIZE];
    if (!node->msr_writes)
        return &not_opted_in;
    if (sysfs_text(text, sizeof(text), "%s/sys/kernel/security/lockdown", root) &&
        strchr(text, '[') && !strstr(text, "[none]"))
        return &locked_down;
    if (sysfs_text(text, sizeof(text), "%s/sys/module/msr/parameters/allow_writes", root) &&
        strcmp(text, "off") == 0)
        return &writes_off;
    return NULL;
}

/* A socket's active memory controllers share one run of counters, which CPUID describes. */
static const struct refusal *add_umc_units(struct pmu *pmu, struct unit unit)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/dev/cpu/%d/cpuid", pmu->context->node->hardware.sysroot,
             unit.cpu);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return &no_cpuid;
    uint32_t leaf[4];
    ssize_t length = pread(fd, leaf, sizeof(leaf), CPUID_AMD_PERFMON);
    close(fd);
    size_t controllers = length == sizeof(leaf) ? (size_t)__builtin_popcount(leaf[2]) : 0;
    if (controllers == 0 || (pmu->counters = (leaf[1] >> 16 & 0x3f) / controllers) == 0)
        return &hollow;
    for (size_t i = 0; i < controllers; i++) {
        unit.first_counter = i * pmu->counters;
        pmu_add_unit(pmu, unit);
    }
    return NULL;
}

static const struct refusal *add_units(struct pmu *pmu)
{
    const struct counters_node *node = pmu->context->node;
    if (pmu->scope != SCOPE_DOMAIN) {
        pmu_add_unit(pmu, (struct unit){0});
        return NULL;
    }
    const struct refusal *refusal = NULL;
    for (size_t i = 0; i < node->hardware.ndomains && !refusal; i++) {
        struct unit unit = {.domain = (int)i, .cpu = node->hardware.domains[i].cpus[0]};
        if (pmu->layout->has_controllers && !node->offline)
            refusal = add_umc_units(pmu, unit);
        else
            pmu_add_unit(pmu, unit);
    }
    return refusal;
}

/* Leave out those that cannot count user mode alone. With the TSX microcode, one more is corrupted
 * unless transactions are forced to abort. */
static void choose_counters(struct pmu *pmu)
{
    size_t user = (size_t)layers_number(&pmu->context->layers, "pmu", pmu->name, "user_counters");
    if (user > 0 && user < pmu->counters)
        pmu->counters = user;
    pmu->usable = pmu->counters < 64 ? (1ULL << pmu->counters) - 1 : UINT64_MAX;
    const char *text = pmu_text(pmu, "tsx_counter");
    uint64_t counter;
    uint64_t state;
    if (text && parse_integer(text, &counter) && counter < pmu->counters && pmu->counters > 1 &&
        !pmu->context->node->offline && !peek(pmu, TSX_FORCE_ABORT, &state) && !(state & 1)) {
        pmu->usable &= ~(1ULL << counter);
        pmu->counters--;
    }
}

static const struct refusal *msr_attach(struct pmu *pmu)
{
    const struct counters_node *node = pmu->context->node;
    const char *name = pmu_text(pmu, "registers");
    if (!name || !(pmu->layout = layout_named(name)))
        return NULL;
    if (node->hardware.ndomains == 0 || (pmu->scope == SCOPE_CPU && pmu->context->tasks))
        return &not_for_tasks;
    uint64_t value;
    const struct refusal *refusal = pmu->layout->control ? may_write(node) : NULL;
    if (!refusal && pmu->layout->control && !node->offline)
        refusal = peek(pmu, pmu->layout->control, &value);
    if (!refusal)
        refusal = add_units(pmu);
    if (!refusal)
        choose_counters(pmu);
    return refusal;
}

/* One count is 2^-bits J. Bits 12:8 of the unit register say so, except for some DRAM meters. */
static const struct refusal *encode_energy(struct event *event, const struct spec *spec)
{
    uint64_t address = 0;
    uint64_t bits = 16;
    if (spec_field(spec, "unit_register", &address) && !event->pmu->context->node->offline) {
        const struct refusal *refusal = peek(event->pmu, (uint32_t)address, &bits);
        if (refusal || (bits = bits >> 8 & 0x1f) == 0)
            return refusal ? refusal : &hollow;
    }
    spec_field(spec, "unit_bits", &bits);
    event->scale = ldexp(1, -(int)(bits & 0x1f));
    event->modulus = 1ULL << 32; /* also right where the register is wider */
    return NULL;
}

static const struct refusal *msr_encode(struct event *event, const struct spec *spec)
{
    const struct layout *layout = event->pmu->layout;
    if (spec->alias[0])
        return &no_address;
    if (layout->control) {
        event->modulus = 1ULL << COUNTER_BITS;
        return event_place_fields(event, spec, layout_format);
    }
    if (!spec_field(spec, "register", &event->config[0]))
        return &no_address;
    uint64_t value;
    const struct refusal *refusal = NULL;
    if (!event->pmu->context->node->offline)
        refusal = peek(event->pmu, (uint32_t)event->config[0], &value);
    return refusal || strcmp(layout->name, "energy") != 0 ? refusal : encode_energy(event, spec);
}

/* Nothing reserves a counter, so a count is good only if its controls are still ours after it. */
static const struct refusal *read_programmed(struct slot *slot, size_t i, uint64_t *count)
{
    const struct programmed *state = slot->state;
    int holds = msr_get(slot->fds[0], state->claims[i].counter, count);
    if (holds == 0)
        holds = journal_holds(&state->journal, state->claims[i].control);
    if (holds <= 0)
        return holds < 0 ? explain(errno) : &taken;
    return slot->batch->pmu->saturates && *count >> COUNTER_BITS ? &saturated : NULL;
}

static const struct refusal *msr_read(struct slot *slot, struct sample *sample)
{
    for (size_t i = 0; i < slot->batch->nevents; i++) {
        const struct event *event = slot->batch->events[i];
        uint64_t count = 0;
        if (slot->state && !slot->failures[i])
            slot->failures[i] = read_programmed(slot, i, &count);
        else if (!slot->state && msr_get(slot->fds[0], (uint32_t)event->config[0], &count) < 0)
            return explain(errno);
        sample->counts[i] = event->modulus ? count % event->modulus : count;
    }
    sample->enabled = sample->running = monotonic_ns();
    return NULL;
}

static void msr_close(struct slot *slot)
{
    struct programmed *state = slot->state;
    if (state)
        journal_close(&state->journal);
    free(state);
    slot->state = NULL;
    close(slot->fds[0]);
}

static const struct refusal *program(struct slot *slot)
{
    const struct pmu *pmu = slot->batch->pmu;
    struct programmed *state = calloc(1, sizeof(*state));
    if (!state)
        return &refusal_no_memory;
    uint32_t address =
        pmu->layout->control + (uint32_t)slot->unit->first_counter * pmu->layout->stride;
    if (journal_open(&state->journal, pmu->context->node->state_dir, slot->fds[0], slot->target.cpu,
                     address) < 0) {
        int error = errno;
        free(state);
        if (error == EMFILE || error == ENFILE)
            return &refusal_no_descriptors;
        return error == EWOULDBLOCK ? &in_use : &no_journal;
    }
    slot->state = state;
    if (registers_claim(slot, &state->journal, state->claims) < 0 ||
        journal_apply(&state->journal) < 0)
        return errno == ENOSPC ? &no_journal : explain(errno);
    for (size_t i = 0; i < slot->batch->nevents; i++) {
        if (!state->claims[i].counter)
            slot->failures[i] = &in_use;
        else if (journal_holds(&state->journal, state->claims[i].control) == 0)
            slot->failures[i] = &hollow;
    }
    return NULL;
}

static void msr_open(struct slot *slot)
{
    const struct pmu *pmu = slot->batch->pmu;
    bool programs = pmu->layout->control != 0;
    if (slot->target.flags & (TARGET_TASK | TARGET_CGROUP)) {
        slot_fail(slot, &not_for_tasks);
        return;
    }
    slot->fds[0] = msr_open_device(pmu->context->node->hardware.sysroot, slot->target.cpu,
                                   programs ? O_RDWR : O_RDONLY);
    if (slot->fds[0] < 0) {
        slot_fail(slot, explain(errno));
        return;
    }
    slot->nopen = slot->batch->nevents;
    const struct refusal *refusal = programs ? program(slot) : NULL;
    if (!refusal)
        refusal = msr_read(slot, &slot->last);
    /* As the kernel does, take a free-running register at 0 for one that is not there. */
    if (!refusal && !programs && slot->last.counts[0] == 0)
        refusal = &hollow;
    if (refusal) {
        slot_close(slot);
        slot_fail(slot, refusal);
    }
}

const struct backend msr_backend = {
    .name = "msr",
    .attach = msr_attach,
    .encode = msr_encode,
    .open = msr_open,
    .read = msr_read,
    .close = msr_close,
};
