/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the lines of Slurm's files say, once slurm_conf.c has read them. */
#include <string.h>
#include <strings.h>

#include "common/hostlist.h"
#include "common/slurm_conf.h"

#define BLANKS " \t\r\n"

/* Sets value only if the line has the key. */
static void scan_line(const char *line, const char *key, char value[SLURM_VALUE_SIZE])
{
    while (*(line += strspn(line, BLANKS))) {
        size_t length = strcspn(line, BLANKS "=");
        bool wanted = length == strlen(key) && strncasecmp(line, key, length) == 0;

        line += length + strspn(line + length, BLANKS);
        if (*line != '=')
            continue;
        line += 1 + strspn(line + 1, BLANKS);
        bool quoted = *line == '"';
        line += quoted;
        length = strcspn(line, quoted ? "\"" : BLANKS);
        if (wanted)
            snprintf(value, SLURM_VALUE_SIZE, "%.*s", (int)length, line);
        line += length + (line[length] == '"');
    }
}

char *slurm_line_get(const char *line, const char *key, char value[SLURM_VALUE_SIZE])
{
    *value = '\0';
    scan_line(line, key, value);
    return value;
}

char *slurm_file_get(const struct slurm_file *file, const char *key, char value[SLURM_VALUE_SIZE])
{
    *value = '\0';
    for (size_t i = 0; file && i < file->nlines; i++)
        scan_line(file->lines[i], key, value);
    return value;
}

bool slurm_list_has(const char *list, const char *item)
{
    while (*(list += strspn(list, ",/ "))) {
        size_t length = strcspn(list, ",/ ");

        if (length == strlen(item) && strncasecmp(list, item, length) == 0)
            return true;
        list += length;
    }
    return false;
}

struct host_search {
    const char *host;
    size_t position;
    char *node;
};

static int count_up_to_host(const char *host, void *arg)
{
    struct host_search *search = arg;
    size_t length = strlen(search->host);

    if (strncasecmp(host, search->host, length) == 0 && (!host[length] || host[length] == '.'))
        return 1;
    search->position++;
    return 0;
}

static int take_node_at_position(const char *node, void *arg)
{
    struct host_search *search = arg;

    if (search->position-- > 0)
        return 0;
    snprintf(search->node, SLURM_VALUE_SIZE, "%s", node);
    return 1;
}

char *slurm_node_of_host(const struct slurm_file *conf, const char *host,
                         char node[SLURM_VALUE_SIZE])
{
    *node = '\0';
    for (size_t i = 0; !*node && i < conf->nlines; i++) {
        char *names = slurm_line_get(conf->lines[i], "NodeName", SLURM_VALUE);
        char *hosts = slurm_line_get(conf->lines[i], "NodeHostname", SLURM_VALUE);
        struct host_search search = {.host = host, .node = node};

        if (*names && hostlist_each(*hosts ? hosts : names, count_up_to_host, &search) == 1)
            hostlist_each(names, take_node_at_position, &search);
    }
    return node;
}
