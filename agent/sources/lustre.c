/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes that the node's programs read and wrote on each Lustre mount. A line of the client's
 * statistics is "NAME COUNT samples [UNIT] LEAST MOST SUM", and is absent while its count is 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sources/node_files.h"
#include "agent/sources/traffic.h"
#include "common/file.h"

#define MOUNTS "/sys/fs/lustre/llite/*"
#define STATISTICS "/sys/kernel/debug/lustre/llite/*/stats"
#define STATISTICS_BEFORE_2_12 "/proc/fs/lustre/llite/*/stats"

/* The line is named with the line end before it, since other names end as these do. */
static bool take_sum(const char *text, const char *line, uint64_t *sum)
{
    const char *found = strstr(text, line);
    char rest[160], word[32];

    return !found || (sscanf(found + strlen(line), "%159[^\n]", rest) == 1 &&
                      sscanf(rest, "%*s samples [%*[bB]%*s %*s %*s %31s", word) == 1 &&
                      parse_count(word, sum));
}

static void visit_mount(const char *path, void *traffic)
{
    char text[8192], name[NAME_SIZE];
    struct byte_counts counts = {"mount", path_part(name, sizeof name, path, 1), "Lustre",
                                 .began_at_zero = true};

    if (file_read(text, sizeof text, "%s", path) < 0)
        counts.problem = "a Lustre mount's statistics cannot be read";
    else if (strncmp(text, "snapshot_time", 13) != 0 ||
             !take_sum(text, "\nread_bytes ", &counts.in) ||
             !take_sum(text, "\nwrite_bytes ", &counts.out))
        counts.problem = "a Lustre mount's statistics have an unknown layout";
    traffic_put(traffic, &counts);
}

static const char *list_mounts(struct traffic *traffic)
{
    if (node_glob(STATISTICS, visit_mount, traffic) == 0 &&
        node_glob(STATISTICS_BEFORE_2_12, visit_mount, traffic) == 0 && node_has(MOUNTS))
        return "Lustre keeps its statistics in /sys/kernel/debug, which is not mounted or is "
               "locked";
    return NULL;
}

static bool has_lustre(void)
{
    return node_has("/sys/fs/lustre") || node_has("/proc/fs/lustre") ||
           node_has("/sys/kernel/debug/lustre");
}

static void *open_lustre(const struct target *target, struct amount *lack)
{
    (void)target;
    return traffic_open(list_mounts, Q_FS_READ_BYTES, Q_FS_WRITE_BYTES, lack);
}

const struct source lustre_source = {
    .name = "Lustre",
    .scope = SCOPE_NODE,
    .quantities = BIT(Q_FS_READ_BYTES) | BIT(Q_FS_WRITE_BYTES),
    .is_slow = true,
    .is_present = has_lustre,
    .absence = NO_FILE_SYSTEM_REASON,
    .open = open_lustre,
    .read = traffic_read,
    .close = free,
};
