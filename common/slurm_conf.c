/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm has two readers, with different rules, and this file follows both.
 *
 * In slurm.conf and cgroup.conf, "Include" may be in any letter case, but must be in the first
 * column. Its file must exist, and its name may have %c for the cluster, but no wildcard. A
 * relative name lies beside slurm.conf; before 23.02, beside the file that includes it. A backslash
 * escapes a character or continues the line, CR is a blank, and a bad line stops every program.
 *
 * In plugstack.conf, "include" must be in lower case, and may be indented. It takes a pattern,
 * which may match nothing, and lies beside the file that includes it. A backslash and CR are text,
 * and a bad line is skipped. */
#include "common/slurm_conf.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/grow.h"

#define MAX_FILES 1000 /* ends a file that includes itself */
#define MAX_DEPTH 16
#define BLANKS " \t\r\n"

#define RELEASE_23_02 0x170200
#define RELEASE_25_05_4 0x190504 /* lets DebugFlags=GLOB_SILENCE skip a wildcard */

struct reader {
    struct slurm_file *file;
    const struct slurm_file *slurm_conf; /* the same, unless another file is being read */
    uint32_t release;
    bool is_plugstack;
    bool is_stream; /* which cannot include */
    bool is_out_of_memory;
    unsigned files;
    unsigned depth;
};

struct place {
    const char *path;
    unsigned line;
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
    int folder = *name == '/' ? 0 : (int)(basename(other) - other);

    if (snprintf(path, PATH_MAX, "%.*s%s", folder, other, name) >= PATH_MAX)
        path[0] = '\0';
    return path;
}

PRINTF_LIKE(3, 4)
static void complain(struct reader *reader, struct place place, const char *format, ...)
{
    struct error *problem = &reader->file->problem;
    va_list arguments;

    if (problem->text[0])
        return;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    fail(problem, "%s:%u: %s", place.path, place.line, problem->text);
}

static int read_file(struct reader *reader, const char *path, struct error *error);

static void read_included(struct reader *reader, struct place place, const char *path)
{
    struct error error;

    if (reader->depth == MAX_DEPTH || ++reader->files > MAX_FILES)
        complain(reader, place, "files include each other without end");
    else if (read_file(reader, path, &error) < 0)
        complain(reader, place, "%s", error.text);
}

static void keep_line(struct reader *reader, const char *line)
{
    struct slurm_file *file = reader->file;
    char **lines = grow(file->lines, file->nlines, sizeof *lines);

    if (lines)
        file->lines = lines;
    if (lines && (lines[file->nlines] = strdup(line)))
        file->nlines++;
    else
        reader->is_out_of_memory = true;
}

/* Put the cluster's name for each %c. Returns false if it is needed and not yet set. */
static bool expand_cluster(const struct slurm_file *file, const char *name, char out[PATH_MAX])
{
    char *cluster = slurm_file_get(file, "ClusterName", SLURM_VALUE);
    size_t used = 0;

    for (const char *at = name; *at && used < PATH_MAX - 1; at++) {
        if (at[0] != '%' || at[1] != 'c') {
            out[used++] = *at;
            continue;
        }
        for (const char *letter = cluster; *letter && used < PATH_MAX - 1; letter++)
            out[used++] = (char)tolower((unsigned char)*letter);
        at++;
    }
    out[used] = '\0';
    return *cluster || !strstr(name, "%c");
}

static bool skips_wildcards(const struct reader *reader)
{
    return reader->file != reader->slurm_conf &&
           (reader->release == SLURM_ANY_RELEASE || reader->release >= RELEASE_25_05_4) &&
           slurm_list_has(slurm_file_get(reader->slurm_conf, "DebugFlags", SLURM_VALUE),
                          "GLOB_SILENCE");
}

static void include_settings(struct reader *reader, struct place place, char *words)
{
    char *rest, *word = strtok_r(words, BLANKS, &rest);
    char name[PATH_MAX], path[PATH_MAX];

    if (!word || strtok_r(NULL, BLANKS, &rest)) {
        complain(reader, place, "Include takes one file's name");
    } else if (!expand_cluster(reader->file, word, name)) {
        complain(reader, place, "%%c needs ClusterName on an earlier line of the same file");
    } else if (strchr(name, '*')) {
        if (!skips_wildcards(reader))
            complain(reader, place, "Include takes no wildcard, as in %s", name);
    } else {
        path_beside(path, name, reader->slurm_conf->path);
        if (reader->release == SLURM_ANY_RELEASE ? access(path, F_OK) < 0
                                                 : reader->release < RELEASE_23_02)
            path_beside(path, name, place.path);
        read_included(reader, place, path);
    }
}

/* Whether the text starts with Key=Value. */
static bool is_setting(const char *text)
{
    const char *start = text;

    while (isalnum((unsigned char)*text) || *text == '_' || *text == '.')
        text++;
    if (text == start)
        return false;
    text += strspn(text, BLANKS);
    text += *text && strchr("+-*/", *text);
    return *text == '=' && text[1 + strspn(text + 1, BLANKS)];
}

static void take_setting(struct reader *reader, struct place place, char *line)
{
    char *text = line + strspn(line, BLANKS);
    size_t word = strcspn(text, BLANKS);
    bool is_include = word == strlen("include") && strncasecmp(text, "include", word) == 0;

    if (is_include && text == line && !reader->is_stream)
        include_settings(reader, place, text + word);
    else if (is_include)
        complain(reader, place, "Include must begin in the first column");
    else if (is_setting(text))
        keep_line(reader, text);
    else if (word > 0)
        complain(reader, place, "expected Key=Value, not \"%.60s\"", text);
}

/* Rewrite the line at *text in place: without its comment and escapes, and joined to the next if it
 * ends in a backslash. Moves *text past it, or to NULL at the end. Returns the lines joined. */
static unsigned cut_setting(char **text)
{
    char *from = *text, *to = from;
    unsigned joined = 0;

    while (*from && *from != '\n') {
        const char *after = from + 1 + strspn(from + 1, " \t\r");

        if (*from == '#') {
            from += strcspn(from, "\n");
        } else if (*from != '\\') {
            *to++ = *from++;
        } else if (from[1] == '#' || !strchr("#\n", *after)) {
            *to++ = from[1];
            from += 2;
        } else {
            from += strcspn(from, "\n");
            from += *from != '\0';
            joined++;
        }
    }
    *text = *from ? from + 1 : NULL;
    *to = '\0';
    return joined;
}

static void include_plugins(struct reader *reader, struct place place, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found;

    if (glob(path_beside(path, pattern, place.path), 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_included(reader, place, found.gl_pathv[i]);
    globfree(&found);
}

static void take_plugin(struct reader *reader, struct place place, char *line)
{
    char need[16] = "", path[1024] = "";

    line[strcspn(line, "#")] = '\0';
    line += strspn(line, " \t");
    if (sscanf(line, "%15s %1023s", need, path) < 1)
        return;
    if (strchr(line, '\r'))
        complain(reader, place, "the line ends in CR, which Slurm takes for part of its last word");
    else if (*path && strcmp(need, "include") == 0)
        include_plugins(reader, place, path);
    else if (*path && (strcmp(need, "optional") == 0 || strcmp(need, "required") == 0))
        keep_line(reader, line);
    else
        complain(reader, place,
                 "Slurm skips a line that is not optional, required or include, in lower case, "
                 "and a path");
}

static int read_stream(struct reader *reader, FILE *stream, const char *path, struct error *error)
{
    struct place place = {path, 1};
    char *text = NULL;
    size_t size = 0;
    char *rest = getdelim(&text, &size, '\0', stream) > 0 ? text : NULL;
    int rc = 0;

    if (ferror(stream))
        rc = fail(error, "cannot read %s: %s", path, strerror(errno));
    for (; rest; place.line++) {
        char *line = rest;

        if (reader->is_plugstack) {
            take_plugin(reader, place, strsep(&rest, "\n"));
        } else {
            unsigned joined = cut_setting(&rest);

            take_setting(reader, place, line);
            place.line += joined;
        }
    }
    free(text);
    return rc;
}

static int read_file(struct reader *reader, const char *path, struct error *error)
{
    FILE *stream = fopen(path, "re");

    if (!stream)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    reader->depth++;
    int rc = read_stream(reader, stream, path, error);
    reader->depth--;
    fclose(stream);
    return rc;
}

static struct slurm_file *load(struct reader reader, const char *path, FILE *stream,
                               struct error *error)
{
    struct slurm_file *file = reader.file = calloc(1, sizeof *file);
    int rc = 0;

    if (!reader.slurm_conf)
        reader.slurm_conf = file;
    if (!file || !(file->path = strdup(path)))
        reader.is_out_of_memory = true;
    else
        rc = stream ? read_stream(&reader, stream, path, error) : read_file(&reader, path, error);
    if (reader.is_out_of_memory)
        fail(error, "out of memory");
    else if (rc == 0)
        return file;
    slurm_file_destroy(file);
    return NULL;
}

struct slurm_file *slurm_file_load(const char *path, uint32_t release, struct error *error)
{
    return load((struct reader){.release = release}, path, NULL, error);
}

struct slurm_file *slurm_file_load_beside(const char *name, const struct slurm_file *slurm_conf,
                                          uint32_t release, struct error *error)
{
    char path[PATH_MAX];

    return load((struct reader){.slurm_conf = slurm_conf, .release = release},
                path_beside(path, name, slurm_conf->path), NULL, error);
}

struct slurm_file *slurm_plugstack_load(const struct slurm_file *slurm_conf, struct error *error)
{
    char *setting = slurm_file_get(slurm_conf, "PlugStackConfig", SLURM_VALUE);
    char path[PATH_MAX];

    return load((struct reader){.slurm_conf = slurm_conf, .is_plugstack = true},
                path_beside(path, *setting ? setting : "plugstack.conf", slurm_conf->path), NULL,
                error);
}

struct slurm_file *slurm_file_parse(FILE *stream, struct error *error)
{
    return load((struct reader){.is_stream = true}, "-", stream, error);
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
