/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/hardware/doctor/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"
#include "report/format.h"
#include "report/render/escape.h"

#define TOPIC_WIDTH 22
#define TEXT_COLUMN (2 + 8 + TOPIC_WIDTH + 1)

static const struct {
    const char *name;
    enum style style;
} severities[NSEVERITIES] = {
    {"ok", STYLE_GOOD}, {"note", STYLE_DIM}, {"warning", STYLE_WARNING}, {"fault", STYLE_BAD}};

void findings_begin(struct findings *findings, const char *part)
{
    FILE *out = findings->out;

    if (!findings->json) {
        fprintf(out, "%s%s%s%s\n", findings->part ? "\n" : "", style(out, STYLE_BOLD), part,
                style(out, STYLE_PLAIN));
    } else if (!findings->part) {
        findings->emitter.out = out;
        emit_open(&findings->emitter, NULL, '{');
        emit_open(&findings->emitter, "findings", '[');
    }
    findings->part = part;
}

static void emit_finding(struct findings *findings, enum severity severity, const char *topic,
                         const char *text, const char *fix)
{
    struct emitter *json = &findings->emitter;

    emit_break(json);
    emit_open(json, NULL, '{');
    emit_text(json, "part", findings->part);
    emit_text(json, "severity", severities[severity].name);
    emit_text(json, "topic", topic);
    emit_text(json, "text", text);
    if (fix)
        emit_text(json, "fix", fix);
    emit_close(json, '}');
}

/* Lines are not wrapped, so that a fix can be copied and a cause found with grep. */
static void print_text(FILE *out, enum severity severity, const char *topic, const char *text,
                       const char *fix)
{
    fprintf(out, "  %s%-8s%s%-*s", style(out, severities[severity].style),
            severities[severity].name, style(out, STYLE_PLAIN), TOPIC_WIDTH + 1, topic);
    if (strlen(topic) > TOPIC_WIDTH)
        fprintf(out, "\n%*s", TEXT_COLUMN, "");
    put_text(out, text);
    if (fix) {
        fprintf(out, "\n%*sFix: ", TEXT_COLUMN, "");
        put_text(out, fix);
    }
    fputc('\n', out);
    fflush(out);
}

void finding(struct findings *findings, enum severity severity, const char *topic,
             const char *format, ...)
{
    char text[FINDING_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char *fix = strchr(format, '\n') ? strrchr(text, '\n') : NULL;
    if (fix)
        *fix++ = '\0';
    if (findings->json)
        emit_finding(findings, severity, topic, text, fix);
    else
        print_text(findings->out, severity, topic, text, fix);
    findings->counts[severity]++;
}

int findings_end(struct findings *findings)
{
    FILE *out = findings->out;
    unsigned faults = findings->counts[FINDING_FAULT];
    unsigned warnings = findings->counts[FINDING_WARNING];

    if (findings->json) {
        emit_close(&findings->emitter, ']');
        emit_break(&findings->emitter);
        emit_number(&findings->emitter, "faults", faults);
        emit_number(&findings->emitter, "warnings", warnings);
        emit_end(&findings->emitter);
    } else {
        fprintf(out, "\n%u fault%s, %u warning%s\n", faults, PLURAL_S(faults), warnings,
                PLURAL_S(warnings));
    }
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
