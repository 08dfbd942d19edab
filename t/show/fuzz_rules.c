/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a file of rules, judged and printed; and as a user's text in every format. */
#include <stdlib.h>
#include <string.h>

#include "report/model/verdict.h"
#include "report/render/escape.h"

static void judge(const struct rules *rules)
{
    struct figures figures;
    struct verdict verdict;
    char text[VERDICT_TEXT_SIZE];
    struct row row;

    row_init(&row, ROW_JOB);
    row.elapsed = 10;
    for (int q = 0; q < NQUANTITIES; q++)
        row.amounts[q] = q % 5 ? amount_of(q / 4.0, QUALITY_SCALED) : amount_unavailable("none");
    figures_of_row(&figures, rules->metrics, &row, NULL, 0);
    verdict_judge(&verdict, rules, &figures);
    verdict_why_none(text, &verdict);
    for (size_t i = 0; i < rules->count; i++) {
        verdict_expand(text, rules->items[i].evidence, &figures, NULL);
        verdict_expand(text, rules->items[i].advice, &figures, NULL);
    }
}

static void escape(const char *text)
{
    char *printed = NULL, shortened[16];
    size_t size = 0;
    FILE *out = open_memstream(&printed, &size);
    if (!out)
        return;
    put_text(out, text_shorten(shortened, sizeof(shortened), text, 9));
    put_cell(out, text, 11);
    put_parsable(out, text, "::");
    put_csv(out, text);
    put_json(out, text);
    put_html(out, text);
    fclose(out);
    json_t *valid_utf8 = json_string(printed);
    if (!valid_utf8 || strpbrk(printed, "\n\r\t\033"))
        abort();
    json_decref(valid_utf8);
    free(printed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size > 0 ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    struct metrics *metrics = metrics_create(NULL, 0, NULL);
    struct rules *rules = metrics ? rules_read(file, "input", metrics, NULL) : NULL;
    fclose(file);
    if (rules)
        judge(rules);
    free(rules);
    metrics_destroy(metrics);

    char *text = strndup((const char *)data, size);
    if (text)
        escape(text);
    free(text);
    return 0;
}
