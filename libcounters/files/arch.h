/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which arch file describes this CPU, and what it says of a quantity. */
#ifndef COUNTERS_ARCH_H
#define COUNTERS_ARCH_H

#include "libcounters/files/datafile.h"

struct identity {
    char vendor[64];     /* "GenuineIntel", or "arm" for any MIDR */
    uint64_t numbers[3]; /* family, model, stepping; or implementer, part, variant */
    char model[WORD_SIZE];
    char revision[32]; /* of the microcode, or of an Arm core */
    double tsc_hz;     /* 0 if unknown */
};

/* From the first CPU in the text of /proc/cpuinfo. */
void identity_parse(struct identity *identity, const char *cpuinfo);

/* The shipped file of that name, even if a site's hides it; or NULL. */
const struct datafile *arch_shipped(const struct datafile *archs, const char *name);

/* The arch that matches: a site's before a shipped one, then one that needs a PMU or a SoC of the
 * lists before one that needs none. A site's file with a shipped name ranks as the shipped one.
 * NULL if none matches. */
const struct datafile *arch_match(struct arena *arena, const struct datafile *archs,
                                  const struct identity *identity, const char *const *pmus,
                                  const char *socs);

/* The file and all that it extends, ending with "base". */
int arch_layers(struct layers *layers, struct arena *arena, const struct datafile *archs,
                const struct datafile *file, struct counters_error *error);

/* A quantity's first formula or its entry in [missing], whichever the nearer file has; or NULL. */
const struct entry *arch_definition(const struct layers *layers, const char *quantity);

/* The name of the quantity that an entry defines or describes, or NULL. */
const char *arch_entry_quantity(const struct entry *entry);

/* The files' own spelling of a quantity or PAPI preset, or NULL. */
const char *arch_quantity(const struct layers *layers, const char *name);

#endif
