/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/rows/energy.h"

#include "cli/output/format.h"
#include "cli/output/terminal.h"

/* A scope's number has a bit for each of these. */
static const enum quantity domains[] = {Q_ENERGY_PACKAGE, Q_ENERGY_DRAM, Q_ENERGY_GPU};

static const struct energy_scope {
    const char *name, *words;
} known[] = {
    {"node", "the node's meter"},
    {"package", "CPU package only"},
    {"dram", "DRAM only"},
    {"package+dram", "CPU package and DRAM only"},
    {"gpu", "GPU only"},
    {"package+gpu", "CPU package and GPU only"},
    {"dram+gpu", "DRAM and GPU only"},
    {"package+dram+gpu", "CPU package, DRAM and GPU only"},
};

unsigned energy_scopes(const struct row *row)
{
    unsigned scope = 0;
    for (unsigned i = 0; i < sizeof(domains) / sizeof(*domains); i++)
        if (row->amounts[domains[i]].quality != QUALITY_UNAVAILABLE)
            scope |= 1U << i;
    return row->amounts[Q_ENERGY].quality == QUALITY_UNAVAILABLE ? 0 : 1U << scope;
}

static struct energy_scope describe(unsigned scopes)
{
    if (scopes & (scopes - 1))
        return (struct energy_scope){"mixed", "mixed"};
    return scopes ? known[first_bit(scopes)] : (struct energy_scope){"", ""};
}

const char *scopes_name(unsigned scopes)
{
    return describe(scopes).name;
}

const char *scopes_words(unsigned scopes)
{
    return describe(scopes).words;
}

void put_scopes(FILE *out, unsigned scopes)
{
    char line[sizeof(known) / sizeof(*known) * 40] = "";
    const char *before = scopes & (scopes - 1) ? "Energy covers, by job: " : "Energy covers ";
    for (unsigned left = scopes; left; left &= left - 1, before = "; ")
        format_append(line, sizeof(line), "%s%s", before, known[first_bit(left)].words);
    if (scopes)
        put_wrapped(out, format_append(line, sizeof(line), "."), 0, REPORT_WIDTH);
}
