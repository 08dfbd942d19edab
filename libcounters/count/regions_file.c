/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file through which a program's regions reach whoever started it. Each process appends a line
 * for each region, of fields that tabs separate:
 *
 *     name calls threads domains first last seconds [quantity quality value coverage reason]...
 *
 * First and last bound its stays, in ns of the node's steady clock. The name is in hex, and so are
 * the bits of each real number, which no locale can alter. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libcounters/count/regions.h"

#define MAX_LINE (32 * 1024)
#define MAX_REASON 255

/* Two processes on one socket read the same meters, but perhaps not over the same time. */
static const struct counters_value seen_before = {
    .coverage = 1,
    .quality = COUNTERS_PARTIAL,
    .reason = "several processes ran on a socket, and it is counted for the first one's time",
};

static void put_real(FILE *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    fprintf(out, "\t0x%" PRIx64, bits);
}

static void put_region(FILE *out, const struct counters_plan *plan, const struct region *whole)
{
    const struct counters_region *region = &whole->info;
    for (const char *c = region->name; *c; c++)
        fprintf(out, "%02x", (unsigned char)*c);
    fprintf(out, "\t%lu\t%u\t0x%" PRIx64 "\t%" PRIu64 "\t%" PRIu64, region->calls, region->threads,
            whole->domains, whole->first_ns, (uint64_t)whole->settled_ns);
    put_real(out, region->seconds);
    for (size_t i = 0; i < plan->nquantities; i++) {
        const struct counters_value *value = &region->values[i];
        const char *reason = value->reason ? value->reason : "";
        fprintf(out, "\t%s\t%d", plan->quantities[i].info.name, value->quality);
        put_real(out, value->value);
        put_real(out, value->coverage);
        fprintf(out, "\t%.*s", (int)strcspn(reason, "\t\n"), reason);
    }
    fputc('\n', out);
}

void regions_report(struct counters_regions *regions, const char *path)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    for (size_t i = 0; counters_regions_get(regions, i); i++)
        put_region(out, regions->plan, regions->regions[i]);
    /* One write, so that the lines of processes that end together do not mix. */
    int fd = fclose(out) == 0 ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd >= 0) {
        while (write(fd, text, length) < 0 && errno == EINTR)
            continue;
        close(fd);
    }
    free(text);
}

static bool take_integer(char **line, uint64_t *value)
{
    const char *field = strsep(line, "\t");
    return field && parse_integer(field, value);
}

static bool take_real(char **line, double *value)
{
    uint64_t bits;
    if (!take_integer(line, &bits))
        return false;
    memcpy(value, &bits, sizeof(bits));
    return true;
}

static bool take_name(char **line, char name[MAX_REGION_NAME + 1])
{
    const char *hex = strsep(line, "\t");
    size_t length = strlen(hex) / 2;
    if (length > MAX_REGION_NAME || hex[2 * length])
        return false;
    for (size_t i = 0; i < length; i++) {
        uint64_t byte;
        if (!parse_integer((char[]){'0', 'x', hex[2 * i], hex[2 * i + 1], '\0'}, &byte) || !byte)
            return false;
        name[i] = (char)byte;
    }
    name[length] = '\0';
    return true;
}

static bool is_amount(double value)
{
    return value >= 0 && value < 1e30;
}

static bool take_value(char **line, struct counters_value *value)
{
    uint64_t quality;
    if (!take_integer(line, &quality) || quality > COUNTERS_UNAVAILABLE ||
        !take_real(line, &value->value) || !take_real(line, &value->coverage) ||
        !(value->reason = strsep(line, "\t")))
        return false;
    value->quality = (enum counters_quality)quality;
    if (quality < COUNTERS_PARTIAL)
        value->reason = NULL;
    return quality == COUNTERS_UNAVAILABLE ||
           (is_amount(value->value) && is_amount(value->coverage));
}

static void add_value(struct counters_regions *regions, struct value_sum *sum,
                      const struct counters_value *value)
{
    value_sum_add(sum, value, 1);
    if (value->reason && sum->reason == value->reason) {
        struct counters_error printable;
        failure(&printable, "%.*s", MAX_REASON, value->reason);
        sum->reason = arena_printf(&regions->arena, "%s", printable.text);
    }
}

/* Add a process's time, and return whether others were there meanwhile. Where their spans overlap,
 * they are taken to have been in the region together, as the ranks of a parallel program are. */
static bool add_time(struct region *region, uint64_t first_ns, uint64_t last_ns, double seconds)
{
    double first = (double)region->first_ns;
    double last = (double)region->settled_ns;
    double overlap = fmin(last, (double)last_ns) - fmax(first, (double)first_ns);
    if (overlap > 0)
        seconds -= overlap * fmin(region->info.seconds / (last - first),
                                  seconds / (double)(last_ns - first_ns));
    region->info.seconds += seconds;
    if (first_ns < region->first_ns)
        region->first_ns = first_ns;
    if (last_ns > region->settled_ns)
        region->settled_ns = last_ns;
    return overlap > 0;
}

int regions_add_line(struct counters_regions *regions, char *line)
{
    const struct counters_plan *plan = regions->plan;
    char name[MAX_REGION_NAME + 1];
    uint64_t calls;
    uint64_t threads;
    uint64_t domains;
    uint64_t first_ns;
    uint64_t last_ns;
    double seconds;
    if (!take_name(&line, name) || !take_integer(&line, &calls) || !take_integer(&line, &threads) ||
        !take_integer(&line, &domains) || !take_integer(&line, &first_ns) ||
        !take_integer(&line, &last_ns) || !take_real(&line, &seconds) || !is_amount(seconds))
        return -1;
    struct counters_value values[COUNTERS_MAX_QUANTITIES];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = value_unavailable("the program chose a group without it");
    while (line) {
        struct counters_value value;
        int index = counters_plan_find(plan, strsep(&line, "\t"));
        if (!take_value(&line, &value))
            return -1;
        if (index >= 0)
            values[index] = value;
    }
    struct region *region = regions_find(regions, name);
    if (!region)
        return -1;
    region->info.calls += calls;
    region->info.threads += (unsigned)threads;
    bool together = calls > 0 && add_time(region, first_ns, last_ns, seconds);
    for (size_t i = 0; i < plan->nquantities; i++) {
        bool seen = plan->quantities[i].info.shared && together && (domains & region->domains) &&
                    values[i].quality != COUNTERS_UNAVAILABLE;
        add_value(regions, &region->sums[i], seen ? &seen_before : &values[i]);
    }
    region->domains |= domains;
    return 0;
}

static int load_lines(struct counters_regions *regions, FILE *file, const char *path,
                      struct counters_error *error)
{
    char line[MAX_LINE];
    for (int number = 1; fgets(line, sizeof(line), file); number++) {
        char *end = strchr(line, '\n');
        if (end)
            *end = '\0';
        if (!end || regions_add_line(regions, line) < 0)
            return failure(error, "%s:%d: not a region's report, or more than %d regions", path,
                           number, MAX_REGIONS);
    }
    return 0;
}

struct counters_regions *counters_regions_load(const struct counters_plan *plan, const char *path,
                                               struct counters_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        failure(error, "cannot read the regions in %s: %s", path, strerror(errno));
        return NULL;
    }
    struct counters_regions *regions = regions_create(plan);
    if ((regions ? load_lines(regions, file, path, error) : failure(error, NO_MEMORY)) < 0) {
        counters_regions_close(regions);
        regions = NULL;
    }
    fclose(file);
    return regions;
}
