/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/legend.h"

#include <string.h>

#include "report/format.h"
#include "report/model/figures.h"

void legend_note(struct legend *legend, const char *heading, const struct amount *amount)
{
    if (!amount->reason || amount->does_not_apply || legend->nreasons == MAX_REASONS)
        return;
    for (size_t i = 0; i < legend->nreasons; i++)
        if (legend->reasons[i].heading == heading)
            return;
    legend->reasons[legend->nreasons].heading = heading;
    legend->reasons[legend->nreasons++].text = amount->reason;
}

void legend_note_gpu_flops(struct legend *legend, const struct amount *amount)
{
    legend->has_gpu_flops |= amount->quality >= QUALITY_ESTIMATED && amount_has_value(amount);
}

void legend_note_sources(struct legend *legend, const struct amount of[NQUANTITIES],
                         bit_set sources, const struct amount *amount)
{
    const bit_set gpu_flops =
        BIT(Q_GPU_FLOPS) | BIT(Q_GPU_FLOPS_DP) | BIT(Q_GPU_FLOPS_SP) | BIT(Q_GPU_FLOPS_TENSOR);

    if (sources & gpu_flops)
        legend_note_gpu_flops(legend, amount);
    if (amount->quality == QUALITY_ESTIMATED && sources & guessed_quantities(of))
        legend->has_guesses = true;
}

static void write_marks(FILE *out, const struct layout *layout, unsigned marks)
{
    static const char *const meanings[NQUALITIES] = {
        [QUALITY_SCALED] = ": multiplexed",
        [QUALITY_APPORTIONED] = ": a share",
        [QUALITY_ESTIMATED] = ": not counted directly",
        [QUALITY_PARTIAL] = ": time or nodes missing",
        [QUALITY_UNAVAILABLE] = "",
    };
    char line[256] = "";
    for (enum quality quality = QUALITY_SCALED; quality < NQUALITIES; quality++)
        if (marks & 1U << quality)
            format_append(line, sizeof(line), "%s%s %s%s",
                          !*line         ? ""
                          : layout->html ? "; "
                                         : "  ",
                          quality_mark(quality), quality_name(quality), meanings[quality]);
    if (*line)
        put_prose(out, layout, "%s\n", line);
}

static void write_scopes(FILE *out, const struct layout *layout, scope_set scopes)
{
    char line[1024] = "";
    const char *before = scopes & (scopes - 1) ? "Energy covers, by job: " : "Energy covers ";
    for (scope_set left = scopes; left; left &= left - 1, before = "; ")
        format_append(line, sizeof(line), "%s%s", before,
                      scope_words(SCOPE_SCRATCH, BIT(first_bit(left))));
    if (scopes)
        put_paragraph(out, layout, 0, format_append(line, sizeof(line), "."));
}

void legend_note_age(struct legend *legend, double seconds)
{
    legend->has_running = true;
    legend->age = seconds > legend->age ? seconds : legend->age;
}

void legend_write(FILE *out, const struct layout *layout, const struct legend *legend)
{
    bool told[MAX_REASONS] = {false};

    write_marks(out, layout, legend->marks);
    if (legend->has_gpu_flops)
        put_paragraph(out, layout, 0, GPU_FLOP_NOTE);
    if (legend->has_guesses)
        put_paragraph(out, layout, 0, "Estimated counts and traffic were " GUESS_REASON ".");
    for (size_t i = 0; i < legend->nreasons; i++) {
        const char *text = legend->reasons[i].text;
        char line[1024] = "";
        if (told[i])
            continue;
        for (size_t k = i; k < legend->nreasons; k++) {
            if (strcmp(legend->reasons[k].text, text) == 0) {
                format_append(line, sizeof(line), "%s%s", k > i ? ", " : "",
                              legend->reasons[k].heading);
                told[k] = true;
            }
        }
        put_paragraph(out, layout, 2, format_append(line, sizeof(line), ": %s", text));
    }
    if (legend->has_running)
        put_prose(out, layout,
                  "%c still running: the values are up to %s old; the field age says for each\n",
                  RUNNING_MARK, format_age(SCRATCH, legend->age));
    write_scopes(out, layout, legend->scopes);
}
