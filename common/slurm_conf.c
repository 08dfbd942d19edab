/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/slurm_conf.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/grow.h"
#include "common/hostlist.h"

#define MAX_FILES 1000 /* ends a file that includes itself */
#define MAX_DEPTH 16
#define BLANKS " \t\r\n"

struct reader {
    struct slurm_file *file;
    unsigned files;
    unsigned depth;
    struct error *error;
};

const char *slurm_conf_path(void)
{
    static const char *const usual[] = {"/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf",
                                        "/usr/local/etc/slurm.conf", "/etc/slurm-llnl/slurm.conf"};
    const char *named = getenv("SLURM_CONF");

    if (named && *named)
        return named;
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if (access(usual[i], F_OK) == 0)
            return usual[i];
    return NULL;
}

static char *path_beside(char path[PATH_MAX], const char *name, const char *other)
{
    const char *slash = other && *name != '/' ? strrchr(other, '/') : NULL;

    snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - other) : 0, slash ? other : "",
             name);
    return path;
}

static int read_file(struct reader *reader, const char *path);

static int include(struct reader *reader, const char *name, const char *from)
{
    char path[PATH_MAX];
    char expanded[PATH_MAX];
    const char *cluster = strstr(name, "%c");
    glob_t found;
    int status = 0;

    if (cluster) {
        snprintf(expanded, sizeof expanded, "%.*s%.64s%s", (int)(cluster - name), name,
                 slurm_file_get(reader->file, "ClusterName", SLURM_VALUE), cluster + 2);
        name = expanded;
    }
    if (glob(path_beside(path, name, from), 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
        status = read_file(reader, found.gl_pathv[i]);
    globfree(&found);
    return status;
}

static int add_line(struct reader *reader, const char *line, const char *path)
{
    struct slurm_file *file = reader->file;
    size_t word;

    line += strspn(line, BLANKS);
    word = strcspn(line, BLANKS);
    if (word == 0)
        return 0;
    if (path && word == strlen("include") && strncasecmp(line, "include", word) == 0)
        return include(reader, line + word + strspn(line + word, BLANKS), path);
    char **lines = grow(file->lines, file->nlines, sizeof *lines);
    if (!lines)
        return fail(reader->error, "out of memory");
    file->lines = lines;
    if (!(file->lines[file->nlines] = strdup(line)))
        return fail(reader->error, "out of memory");
    file->nlines++;
    return 0;
}

/* Rewrite text in place, without comments and blanks at the ends of lines, and with each line
 * that ends in a backslash joined to the next. */
static void clean(char *text)
{
    char *to = text;

    for (const char *from = text; *from;) {
        char *start = to;

        for (; *from && *from != '\n' && *from != '#'; from++) {
            from += from[0] == '\\' && from[1] == '#';
            *to++ = *from;
        }
        from += strcspn(from, "\n");
        while (to > start && strchr(BLANKS, to[-1]))
            to--;
        if (!*from)
            break;
        from++;
        if (to > start && to[-1] == '\\')
            to--;
        else
            *to++ = '\n';
    }
    *to = '\0';
}

static int read_stream(struct reader *reader, FILE *stream, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    int status = 0;

    if (getdelim(&text, &size, '\0', stream) > 0) {
        clean(text);
        for (char *rest = text; status == 0 && rest;)
            status = add_line(reader, strsep(&rest, "\n"), path);
    } else if (ferror(stream)) {
        status = fail(reader->error, "cannot read %s: %s", path ? path : "-", strerror(errno));
    }
    free(text);
    return status;
}

static int read_file(struct reader *reader, const char *path)
{
    if (reader->depth == MAX_DEPTH || ++reader->files > MAX_FILES)
        return fail(reader->error, "%s: files include each other without end", path);

    FILE *stream = fopen(path, "re");
    if (!stream)
        return fail(reader->error, "cannot read %s: %s", path, strerror(errno));
    reader->depth++;
    int status = read_stream(reader, stream, path);
    reader->depth--;
    fclose(stream);
    return status;
}

static struct slurm_file *load(const char *path, FILE *stream, struct error *error)
{
    struct reader reader = {.file = calloc(1, sizeof *reader.file), .error = error};

    if (!reader.file || !(reader.file->path = strdup(path)))
        fail(error, "out of memory");
    else if ((stream ? read_stream(&reader, stream, NULL) : read_file(&reader, path)) == 0)
        return reader.file;
    slurm_file_destroy(reader.file);
    return NULL;
}

struct slurm_file *slurm_file_load(const char *name, const struct slurm_file *beside,
                                   struct error *error)
{
    char path[PATH_MAX];

    return load(path_beside(path, name, beside ? beside->path : NULL), NULL, error);
}

struct slurm_file *slurm_file_parse(FILE *stream, struct error *error)
{
    return load("-", stream, error);
}

void slurm_file_destroy(struct slurm_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->nlines; i++)
        free(file->lines[i]);
    free(file->lines);
    free(file->path);
    free(file);
}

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
