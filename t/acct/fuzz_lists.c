/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What people type as a filter, a range, a list of fields or a list of nodes. The first byte
 * chooses: "o" is for fields, "r" for a range, "N" for nodes, and "a" and on for the filters. */
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "report/model/filters.h"
#include "report/render/column.h"

#define MOST_HOSTS 1000

static void read_fields(const char *text)
{
    static struct metrics *metrics;
    struct error error;

    if (!metrics && !(metrics = metrics_create(NULL, 400, NULL)))
        abort();
    columns_add(&(struct columns){metrics}, text, false, &error);
}

struct hosts {
    size_t count;
    uint32_t hash;
};

static int add_host(const char *host, void *arg)
{
    struct hosts *hosts = arg;

    do
        hosts->hash = hosts->hash * 33 + (unsigned char)*host;
    while (*host++);
    return ++hosts->count > MOST_HOSTS;
}

static const char *keep_name(const char *host, void *arg)
{
    return NULL;
}

/* With its ranges made anew, a list must name the same hosts in the same order. */
static void rewrite_hosts(const char *list)
{
    struct hosts before = {0}, after = {0};
    char *rewritten;

    if (hostlist_each(list, add_host, &before) != 0)
        return;
    if (!(rewritten = hostlist_rename(list, keep_name, NULL)) ||
        hostlist_each(rewritten, add_host, &after) != 0 || after.hash != before.hash)
        abort();
    free(rewritten);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = size > 0 ? strndup((const char *)data + 1, size - 1) : NULL;
    struct query query = {0};
    struct range range;
    struct error error;

    if (!text)
        return 0;
    if (data[0] == 'o')
        read_fields(text);
    else if (data[0] == 'r')
        filter_read_range(&range, text, &error);
    else if (data[0] == 'N')
        rewrite_hosts(text);
    else if (data[0] >= 'a' && data[0] < 'a' + NFILTERS)
        filter_add_list(&query, (enum filter)(data[0] - 'a'), text, &error);
    query_clear(&query);
    free(text);
    return 0;
}
