/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/emit.h"

#include <math.h>

#include "report/format.h"
#include "report/render/escape.h"

static void begin_value(struct emitter *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (json->needs_comma || json->needs_line)
        putc_unlocked(json->needs_line ? '\n' : ' ', json->out);
    if (key) {
        put_json(json->out, key);
        fputs_unlocked(": ", json->out);
    }
    json->needs_comma = true;
    json->needs_line = false;
}

void emit_open(struct emitter *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->needs_comma = false;
}

void emit_close(struct emitter *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
}

void emit_break(struct emitter *json)
{
    json->needs_line = !json->one_line;
}

void emit_end(struct emitter *json)
{
    fputs_unlocked("}\n", json->out);
    json->needs_comma = false;
}

void emit_string(struct emitter *json, const char *key, const char *text)
{
    begin_value(json, key);
    put_json(json->out, text);
}

void emit_text(struct emitter *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (*text)
        put_json(json->out, text);
    else
        fputs_unlocked("null", json->out);
}

void emit_number(struct emitter *json, const char *key, double number)
{
    char text[FORMAT_SIZE];
    begin_value(json, key);
    fputs_unlocked(isfinite(number) ? format_number(text, number) : "null", json->out);
}

void emit_flag(struct emitter *json, const char *key, bool flag)
{
    begin_value(json, key);
    fputs_unlocked(flag ? "true" : "false", json->out);
}

void emit_quality(struct emitter *json, const struct amount *amount)
{
    emit_text(json, "quality", quality_name(amount->quality));
    if (amount->reason && amount->quality >= QUALITY_ESTIMATED)
        emit_text(json, "reason", amount->reason);
    if (amount->quality == QUALITY_PARTIAL && !isnan(amount->coverage))
        emit_number(json, "coverage", amount->coverage);
}

void emit_amount(struct emitter *json, const char *key, const struct amount *amount)
{
    emit_open(json, key, '{');
    emit_number(json, "value", amount_has_value(amount) ? amount->value : NAN);
    emit_quality(json, amount);
    emit_close(json, '}');
}

void emit_figure(struct emitter *json, const struct figures *figures, const struct metric *metric,
                 bool with_unit)
{
    struct cell cell;
    struct amount amount = figures_read(figures, metric, &cell);

    emit_open(json, metric->name, '{');
    if (metric->form == FORM_NAME)
        emit_text(json, "value", cell.text);
    else
        emit_number(json, "value", amount_has_value(&amount) ? amount.value : NAN);
    if (with_unit)
        emit_string(json, "unit", figures_meaning(figures, metric)->unit);
    emit_quality(json, &amount);
    emit_close(json, '}');
}

void emit_figures(struct emitter *json, const char *key, const struct figures *figures,
                  const struct metric_list *list)
{
    if (!list || list->count == 0)
        return;
    emit_open(json, key, '{');
    for (size_t i = 0; i < list->count; i++)
        emit_figure(json, figures, list->items[i], true);
    emit_close(json, '}');
}
