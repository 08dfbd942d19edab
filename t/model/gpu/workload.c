/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Programs of known work for the modelled GPUs. They use no real CPU. */
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "t/model/gpu/cards.h"

#define POWER_CAP 4
#define MAX_COLUMNS 32
#define LINE_SIZE 1024

/* A recording's rows do not end with its pieces, which have half a second of rest between them. */
#define MARGIN_SECONDS 0.2

static const struct {
    const char *name;
    struct row row; /* until, MHz, watts, utilization, memory, reasons */
} kinds[] = {
    {"idle", {0, TOP_MHZ, IDLE_WATTS}},
    {"spin", {0, TOP_MHZ, 130, 100, 0, 0, {[GRAPHICS] = 100, [SM] = 0.8}}},
    {"gemm", {0, 1500, 690, 100, 0, POWER_CAP, {100, 25, [SM] = 96, [HMMA] = 90}}},
    {"dgemm", {0, 1700, 690, 100, 0, POWER_CAP, {100, 15, [SM] = 98, [DFMA] = 95}}},
    {"sgemm", {0, TOP_MHZ, 600, 100, 0, 0, {100, 8, [SM] = 98, [FP32] = 77}}},
    {"triad", {0, TOP_MHZ, 550, 100, 0, 0, {100, 89, [SM] = 99, [FP64] = 1.1}}},
    {"h2d", {0, TOP_MHZ, 135, 99, 0, 0, {0, 1.1, [PCIE_RX] = 52000}}},
};

struct request {
    const char *truth, *recording;
    double busy, gigabytes, gpus;
    struct run run;
    double flop, bytes; /* of a recording's piece; NAN if not known */
};

static double number(const char *argument)
{
    char *end;
    double value = strtod(argument, &end);

    if (*end || end == argument || !(value >= 0 && value < 1e9))
        errx(2, "\"%s\" is not a number from 0 up; see --help", argument);
    return value;
}

struct table {
    FILE *file;
    char head[LINE_SIZE], line[LINE_SIZE];
    char *names[MAX_COLUMNS], *cells[MAX_COLUMNS];
};

static bool read_cells(FILE *file, char line[LINE_SIZE], char *cells[MAX_COLUMNS])
{
    if (!fgets(line, LINE_SIZE, file))
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    for (int i = 0; i < MAX_COLUMNS; i++)
        cells[i] = strsep(&line, ",");
    return true;
}

static void open_table(struct table *table, const char *folder, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (!(table->file = fopen(path, "re")) || !read_cells(table->file, table->head, table->names))
        err(1, "cannot read %s", path);
}

static double cell(const struct table *table, const char *name)
{
    for (int i = 0; i < MAX_COLUMNS && table->names[i] && table->cells[i]; i++)
        if (strcmp(table->names[i], name) == 0)
            return table->cells[i][0] ? strtod(table->cells[i], NULL) : NAN;
    errx(1, "the recording has no column %s", name);
}

/* A row's percentages and energy are of the time since the row before. */
static void load_trace(struct cards *cards, const char *folder)
{
    static const char *const columns[NMETRICS] = {"graphics", "dram", "pcie_tx", "pcie_rx", "sm",
                                                  "dfma",     "hmma", "fp64",    "fp32"};
    struct table table;
    double at = 0, millijoules = 0;
    int count = 0;

    open_table(&table, folder, "trace.csv");
    for (; count < MAX_ROWS && read_cells(table.file, table.line, table.cells); count++) {
        struct row *row = &cards->rows[count];

        *row = (struct row){
            cell(&table, "seconds"),  cell(&table, "sm_mhz"),      IDLE_WATTS,
            cell(&table, "util_gpu"), cell(&table, "memory_used"), cell(&table, "reasons")};
        if (count > 0)
            row->watts = (cell(&table, "energy_mj") - millijoules) / 1000 / (row->until - at);
        for (int m = 0; m < NMETRICS; m++)
            row->of[m] = fmax(0, cell(&table, columns[m]));
        at = row->until;
        millijoules = cell(&table, "energy_mj");
    }
    cards->nrows = count;
    fclose(table.file);
}

/* The piece is a name in work.csv, or the number of its line there, from 1. */
static void find_piece(struct request *request, const char *piece)
{
    struct table table;
    int line = 1;

    open_table(&table, request->recording, "work.csv");
    for (;; line++) {
        if (!read_cells(table.file, table.line, table.cells))
            errx(2, "the recording has no piece %s", piece);
        if (strcmp(table.cells[0], piece) == 0 || strtol(piece, NULL, 10) == line)
            break;
    }
    request->run.is_replay = true;
    request->run.offset = cell(&table, "start") - MARGIN_SECONDS;
    request->run.end = cell(&table, "end") + MARGIN_SECONDS - request->run.offset;
    request->flop = cell(&table, "flop");
    request->bytes = cell(&table, "bytes");
    fclose(table.file);
}

static void find_kind(struct request *request, const char *name)
{
    struct row *row = &request->run.row;
    size_t i = 0;

    while (strcmp(kinds[i].name, name) != 0)
        if (++i == sizeof kinds / sizeof *kinds)
            errx(2, "there is no workload %s; see --help", name);
    *row = kinds[i].row;
    row->memory = request->gigabytes * 1e9;
    row->watts = IDLE_WATTS + (row->watts - IDLE_WATTS) * request->busy;
    row->utilization *= request->busy;
    for (int m = 0; m < NMETRICS; m++)
        row->of[m] *= request->busy;
    if (request->busy < 1)
        row->reasons = 0;
}

static void parse(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"busy", 1, 0, 'b'},  {"memory", 1, 0, 'm'},    {"gpus", 1, 0, 'g'},
        {"truth", 1, 0, 't'}, {"recording", 1, 0, 'r'}, {0},
    };

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            exit(2);
        if (option == 't' || option == 'r')
            *(option == 't' ? &request->truth : &request->recording) = optarg;
        else
            *(option == 'b'   ? &request->busy
              : option == 'm' ? &request->gigabytes
                              : &request->gpus) = number(optarg);
    }
    if (optind == argc)
        errx(2, "name a workload; see --help");
    if (request->recording) {
        find_piece(request, argv[optind]);
    } else {
        find_kind(request, argv[optind]);
        request->run.end = optind + 1 < argc ? number(argv[optind + 1]) : 1;
    }
}

static long number_in(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : otherwise;
}

static bool is_listed(const char *list, int wanted)
{
    for (char *end; list; list = *end == ',' ? end + 1 : NULL)
        if (strtol(list, &end, 10) == wanted && end > list)
            return true;
    return false;
}

static void start_run(struct cards *cards, const struct request *request, int card, int unit)
{
    struct run *run = cards->runs;

    while (run->pid)
        if (++run == cards->runs + MAX_RUNS)
            errx(1, "more than %d workloads run on the node's GPUs", MAX_RUNS);
    *run = request->run;
    run->pid = getpid();
    run->card = card;
    run->unit = unit;
    run->start = cards->now;
    run->end += cards->now;
}

/* Slurm numbers the GPUs by their device files, and CUDA the cards in NVML's order. */
static int start_runs(struct cards *cards, const struct request *request)
{
    const char *slurm = getenv("SLURM_STEP_GPUS") ?: getenv("SLURM_JOB_GPUS");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int slurm_number = 0, count = 0;

    for (int minor = 0; minor < cards->count; minor++) {
        int index = 0;

        while (cards->cards[index].minor != minor)
            index++;
        for (int unit = 0; unit == 0 || unit < cards->cards[index].nunits; unit++) {
            bool is_mine = slurm
                               ? is_listed(slurm, slurm_number++)
                               : !getenv("SLURM_JOB_ID") && (!visible || is_listed(visible, index));

            if (is_mine && count < request->gpus) {
                start_run(cards, request, index, unit);
                count++;
            }
        }
    }
    return count;
}

static void print_truth(FILE *file, const struct cards *cards, const struct request *request,
                        const struct run *run)
{
    fprintf(file, "{\"gpu_seconds\":%.9g,", run->done.seconds);
    if (run->is_replay && !isnan(request->flop))
        fprintf(file, "\"known_flops\":%.9g,", request->flop);
    if (run->is_replay && !isnan(request->bytes))
        fprintf(file, "\"known_bytes\":%.9g,", request->bytes);
    run_print_work(file, cards, run);
    fputs("}\n", file);
    fflush(file);
}

int workload_main(int argc, char **argv)
{
    struct request request = {.busy = 1, .gigabytes = 20, .gpus = INFINITY};
    struct cards *cards = cards_attach(cards_folder(), false);
    FILE *truth = NULL;

    parse(&request, argc, argv);
    if (!cards)
        errx(1, "this only runs on modelled GPUs: use scripts/cluster --gpus");
    if (request.truth &&
        !(truth = strcmp(request.truth, "-") ? fopen(request.truth, "ae") : stdout))
        err(1, "cannot write %s", request.truth);
    request.run.job = number_in("SLURM_JOB_ID", 0);
    request.run.restarts = number_in("SLURM_RESTART_COUNT", 0);
    request.run.step = number_in("SLURM_STEP_ID", -1);
    cards_lock(cards);
    if (request.recording)
        load_trace(cards, request.recording);
    if (start_runs(cards, &request) == 0)
        errx(1, "this process has no GPU");
    double end = cards->now + request.run.end;

    /* Looking at the counters keeps a workload that is killed from losing much of its work. */
    for (double left; (left = end - cards->now) > 0; cards_lock(cards)) {
        cards_unlock();
        usleep((unsigned)(1e6 * fmin(left, 0.25)) + 1);
    }
    for (struct run *run = cards->runs; run < cards->runs + MAX_RUNS; run++) {
        if (run->pid != getpid())
            continue;
        if (truth)
            print_truth(truth, cards, &request, run);
        run_retire(cards, run);
    }
    cards_unlock();
    if (truth)
        fclose(truth);
    return 0;
}
