/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/run/gpus.h"

#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"
#include "common/total.h"
#include "report/format.h"
#include "report/render/legend.h"

#define START_PATIENCE 0.5
#define END_PATIENCE 3

/* All GPUs, unless a list of plain numbers names some. */
static uint64_t visible_gpus(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    uint64_t numbers = 0;

    if (!list || list[strspn(list, "0123456789, ")])
        return UINT64_MAX;
    for (char *end; *(list += strspn(list, ", ")); list = end) {
        unsigned long number = strtoul(list, &end, 10);

        numbers |= number < MAX_GPUS ? UINT64_C(1) << number : 0;
    }
    return numbers;
}

void run_gpus_start(struct run_gpus *gpus, const struct config *config, bool whole_node)
{
    gpu_watch_start(&gpus->watch, config, whole_node ? UINT64_MAX : visible_gpus(), START_PATIENCE);
}

/* Work for which no process was seen is taken to be the command's: that process may have been too
 * short, or the driver may not say. */
static void keep_the_commands(struct gpu_watch *watch)
{
    bool any_ours = false;
    size_t kept = 0;

    for (size_t i = 0; i < watch->count; i++)
        any_ours |= watch->gpus[i].ran_ours;
    for (struct watched_gpu *gpu = watch->gpus; gpu < watch->gpus + watch->count; gpu++) {
        struct amount *of = gpu->figures.amounts.of;
        bool is_unclaimed = !gpu->ran_ours && of[Q_GPU_BUSY_TIME].value > 0;

        if (!gpu->ran_ours && (gpu->ran_others || (any_ours && !is_unclaimed)))
            continue;
        for (bit_set left = RUN_GPU_QUANTITIES & ~BIT(Q_GPU_TIME); left; left &= left - 1) {
            if (gpu->ran_others)
                of[first_bit(left)] = amount_unavailable(
                    "another program used the GPU too; -a counts it for all its users");
            else if (is_unclaimed)
                amount_weaken(&of[first_bit(left)], QUALITY_ESTIMATED, NULL);
        }
        watch->gpus[kept++] = *gpu;
    }
    if (watch->count > 0 && kept == 0)
        watch->lack = amount_not_applicable("only other programs used the GPUs");
    watch->count = kept;
}

void run_gpus_finish(struct run_gpus *gpus, bool whole_node)
{
    struct gpu_watch *watch = &gpus->watch;
    struct total total;

    gpu_watch_finish(watch, END_PATIENCE);
    if (!whole_node)
        keep_the_commands(watch);
    gpus->has_total = watch->count > 0 || !watch->lack.does_not_apply;
    total_init(&total, RUN_GPU_QUANTITIES);
    for (size_t i = 0; i < watch->count; i++)
        total_add_quantities(&total, watch->gpus[i].figures.amounts.of, 1);
    total_result(&total, &gpus->total);
    for (bit_set left = watch->count ? 0 : RUN_GPU_QUANTITIES; left; left &= left - 1)
        gpus->total.of[first_bit(left)] = watch->lack;
}

static const struct {
    const char *heading;
    enum quantity quantity;
    const char *unit; /* of its rate; NULL for a share of the time */
} columns[] = {
    {"busy", Q_GPU_BUSY_TIME, NULL},       {"filled", Q_GPU_SM_TIME, NULL},
    {"capped", Q_GPU_CAPPED_TIME, NULL},   {"FLOP/s", Q_GPU_FLOPS, "FLOP/s"},
    {"bandwidth", Q_GPU_MEM_BYTES, "B/s"}, {"memory", Q_GPU_MEMORY_PEAK, "B"},
    {"power", Q_ENERGY_GPU, "W"},
};

#define NCOLUMNS (sizeof columns / sizeof *columns)

static void add_cell(struct table *table, const struct amount of[NQUANTITIES], size_t column,
                     unsigned *marks)
{
    const struct amount *amount = &of[columns[column].quantity];
    double rate = amount->value / (of[Q_GPU_TIME].value * amount->coverage);
    char text[FORMAT_SIZE];

    if (quantities[columns[column].quantity].is_max)
        format_memory(text, amount->value);
    else if (columns[column].unit)
        format_si(text, rate, columns[column].unit);
    else
        snprintf(text, sizeof text, "%.0f%%", 100 * rate);
    table_cell(table, format_marked(text, amount->quality, marks));
}

int run_gpus_print(const struct run_gpus *gpus, FILE *out, unsigned *marks)
{
    const struct gpu_watch *watch = &gpus->watch;

    if (watch->count == 0)
        return 0;
    struct table *table = table_create();

    table_column(table, "GPU", ALIGN_LEFT);
    table_column(table, "model", ALIGN_LEFT);
    for (size_t c = 0; c < NCOLUMNS; c++)
        table_column(table, columns[c].heading, ALIGN_MARKED);
    for (const struct watched_gpu *gpu = watch->gpus; gpu < watch->gpus + watch->count; gpu++) {
        table_cell(table, gpu->figures.name);
        table_cell(table, gpu->figures.model);
        for (size_t c = 0; c < NCOLUMNS; c++)
            add_cell(table, gpu->figures.amounts.of, c, marks);
    }
    fputc('\n', out);
    return print_table(table, out, (struct layout){.indent = 2});
}

void run_gpus_print_reasons(const struct run_gpus *gpus, FILE *out)
{
    const struct amount *flops = &gpus->total.of[Q_GPU_FLOPS];
    struct legend legend = {0};

    if (!gpus->has_total)
        return;
    if (amount_has_value(flops) && flops->value > 0)
        legend.has_gpu_flops = true;
    for (bit_set left = RUN_GPU_QUANTITIES; left; left &= left - 1)
        legend_note(&legend, quantities[first_bit(left)].name, &gpus->total.of[first_bit(left)]);
    put_legend(out, &legend);
}
