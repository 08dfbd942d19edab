/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/model/gpu/cards.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TICK_SECONDS 0.1
#define MIB 1048576.0

/* Under tensor work, the multiprocessors run slower than the clock that is reported. */
#define TENSOR_CLOCK 0.91

static int state_fd = -1;
static char truth_path[PATH_MAX];

const char *cards_folder(void)
{
    const char *folder = getenv("JOBMETER_MODEL_GPUS");

    return folder ? folder : getenv("JOBMETER_SYSROOT");
}

double cards_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct cards *cards_attach(const char *folder, bool create)
{
    char path[PATH_MAX];
    struct cards *cards;

    if (!folder)
        return NULL;
    snprintf(path, sizeof path, "%s/gpus.state", folder);
    snprintf(truth_path, sizeof truth_path, "%s/gpu-tasks.truth", folder);
    if ((state_fd = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0666)) < 0)
        return NULL;
    if (create && (ftruncate(state_fd, sizeof *cards) < 0 || fchmod(state_fd, 0666) < 0 ||
                   close(creat(truth_path, 0666)) < 0 || chmod(truth_path, 0666) < 0))
        return NULL;
    cards = mmap(NULL, sizeof *cards, PROT_READ | PROT_WRITE, MAP_SHARED, state_fd, 0);
    return cards == MAP_FAILED ? NULL : cards;
}

void cards_detach(struct cards *cards)
{
    if (!cards)
        return;
    munmap(cards, sizeof *cards);
    close(state_fd);
}

static bool is_running(const struct cards *cards, const struct run *run)
{
    return run->pid && run->start <= cards->now && cards->now < run->end;
}

static const struct row *row_of(const struct cards *cards, const struct run *run)
{
    double at = run->offset + cards->now - run->start + 1e-7;
    int low = 0, high = cards->nrows - 1;

    if (!run->is_replay)
        return &run->row;
    while (low < high) {
        int middle = (low + high) / 2;

        if (cards->rows[middle].until > at)
            high = middle;
        else
            low = middle + 1;
    }
    return &cards->rows[low];
}

double unit_share(const struct card *card, int unit)
{
    return card->nunits ? (double)card->multiprocessors[unit] / MULTIPROCESSORS : 1;
}

double unit_memory_share(const struct card *card, int unit)
{
    return fmax(1, round(8 * unit_share(card, unit))) / 8;
}

struct row cards_row(const struct cards *cards, int card, int unit)
{
    struct row sum = {.mhz = TOP_MHZ, .watts = IDLE_WATTS};

    for (const struct run *run = cards->runs; run < cards->runs + MAX_RUNS; run++) {
        if (!is_running(cards, run) || run->card != card || (unit >= 0 && run->unit != unit))
            continue;
        const struct row *row = row_of(cards, run);

        sum.mhz = fmin(sum.mhz, row->mhz);
        sum.watts += (row->watts - IDLE_WATTS) * unit_share(&cards->cards[card], run->unit);
        sum.utilization = fmin(100, sum.utilization + row->utilization);
        sum.memory += row->memory;
        sum.reasons = (unsigned)sum.reasons | (unsigned)row->reasons;
    }
    return sum;
}

static void add_row(struct sums *sums, const struct row *row, double seconds, double cycles)
{
    for (int m = 0; m < NMETRICS; m++)
        sums->of[m] += row->of[m] * (m < FIRST_OF_CYCLES ? seconds : cycles);
}

static void advance_card(struct cards *cards, int index, double seconds)
{
    struct card *card = &cards->cards[index];
    struct row all = cards_row(cards, index, -1);
    double cycles = all.mhz * 1e6 * seconds;

    card->joules += (all.watts + (cards->kind == GH200 ? MODULE_WATTS : 0)) * seconds;
    for (int unit = 0; unit < MAX_UNITS; unit++) {
        card->sums[unit].seconds += seconds;
        card->sums[unit].cycles += cycles;
    }
    for (struct run *run = cards->runs; run < cards->runs + MAX_RUNS; run++) {
        if (!is_running(cards, run) || run->card != index)
            continue;
        const struct row *row = row_of(cards, run);

        add_row(&card->sums[run->unit], row, seconds, cycles);
        add_row(&run->done, row, seconds, cycles);
        run->done.seconds += seconds;
        run->done.cycles += cycles;
        run->joules += (row->watts - IDLE_WATTS) * unit_share(card, run->unit) * seconds;
        run->capped += row->reasons ? seconds : 0;
        run->memory = fmax(run->memory, row->memory);
    }
}

/* The next time at which a run or its row changes, or else until. */
static double next_change(const struct cards *cards, double until)
{
    for (const struct run *run = cards->runs; run < cards->runs + MAX_RUNS; run++) {
        if (!is_running(cards, run))
            continue;
        double row_end = run->start + row_of(cards, run)->until - run->offset;

        until = fmin(until,
                     run->is_replay && row_end > cards->now ? fmin(row_end, run->end) : run->end);
    }
    return until;
}

void cards_lock(struct cards *cards)
{
    while (flock(state_fd, LOCK_EX) < 0 && errno == EINTR)
        ;
    double now = cards_clock();

    /* A workload that was killed has worked until it was last seen. */
    for (struct run *run = cards->runs; run < cards->runs + MAX_RUNS; run++)
        if (run->pid && kill(run->pid, 0) < 0 && errno == ESRCH)
            run_retire(cards, run);
    while (cards->now < now) {
        double tick = (floor(cards->now / TICK_SECONDS + 1e-6) + 1) * TICK_SECONDS;
        double until = next_change(cards, fmin(now, tick));

        for (int i = 0; i < cards->count; i++) {
            advance_card(cards, i, until - cards->now);
            if (until == tick)
                cards->cards[i].metered = cards->cards[i].joules;
        }
        cards->now = until;
    }
}

void cards_unlock(void)
{
    flock(state_fd, LOCK_UN);
}

void run_print_work(FILE *file, const struct cards *cards, const struct run *run)
{
    const struct card *card = &cards->cards[run->card];
    const struct sums *done = &run->done;
    double share = unit_share(card, run->unit), percent = share * MULTIPROCESSORS / 100;
    double dp = (2 * 64 * done->of[FP64] + 2 * 128 * done->of[DFMA]) * percent;
    double sp = 2 * 128 * done->of[FP32] * percent;
    double tensor = 2 * 2048 * TENSOR_CLOCK * done->of[HMMA] * percent;

    fprintf(file,
            "\"gpu_busy_time\":%.9g,\"gpu_sm_time\":%.9g,\"gpu_capped_time\":%.9g,"
            "\"gpu_memory_peak\":%.12g,\"gpu_mem_bytes\":%.9g,\"gpu_pcie_bytes\":%.9g,"
            "\"gpu_flops\":%.9g,\"gpu_flops_dp\":%.9g,\"gpu_flops_sp\":%.9g,"
            "\"gpu_flops_tensor\":%.9g,\"gpu_active_energy\":%.9g",
            done->of[GRAPHICS] / 100, done->of[SM] / 100 * done->seconds / fmax(1, done->cycles),
            run->capped, run->memory,
            done->of[DRAM] / 100 * PEAK_BANDWIDTH * unit_memory_share(card, run->unit),
            (done->of[PCIE_TX] + done->of[PCIE_RX]) * MIB, dp + sp + tensor, dp, sp, tensor,
            run->joules);
}

void run_retire(struct cards *cards, struct run *run)
{
    FILE *file = fopen(truth_path, "ae");

    run->pid = 0;
    if (!file)
        return;
    fprintf(file,
            "{\"job\":%ld,\"restarts\":%ld,\"step\":%ld,\"start\":%.4f,\"end\":%.4f,\"gpu\":%d,"
            "\"instance\":%d,\"idle_watts\":%g,\"work\":{",
            run->job, run->restarts, run->step, cards->epoch + run->start,
            cards->epoch + run->start + run->done.seconds, run->card,
            cards->cards[run->card].nunits ? run->unit : -1, IDLE_WATTS);
    run_print_work(file, cards, run);
    fputs("}}\n", file);
    fclose(file);
}
