/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "libcounters/files/datafile.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ENTRIES 1000

struct parser {
    struct arena *arena;
    struct datafile *file;
    struct entry **tail;
    size_t nentries;
    const char *at;
    const char *end;
    int line;
    const char *trouble;
};

static uint32_t hash_text(uint32_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash * 31 + ((uint32_t)(unsigned char)*text | 0x20);
    return hash;
}

static uint32_t hash_key(const char *section, const char *key)
{
    return hash_text(hash_text(0, section), key);
}

/* Step past a line that ends in LF, CRLF or CR, and return where its text ends, before a comment.
 */
static const char *pass_line(struct parser *parser)
{
    const char *end = parser->at;
    const char *comment = NULL;

    for (; end < parser->end; end++) {
        if ((unsigned char)*end > '#')
            continue;
        if (*end == '\n' || *end == '\r')
            break;
        if (*end == '#' && !comment)
            comment = end;
        else if (*end < ' ' && *end != '\t' && !comment)
            parser->trouble = "a control character: save the file as ASCII or UTF-8 text";
    }
    parser->at = end + (end < parser->end && *end == '\r');
    parser->at += parser->at < parser->end && *parser->at == '\n';
    parser->line++;
    return comment ? comment : end;
}

/* Hand inih one line, without the indent that it would take for a continuation, and without a
 * comment that starts with #. */
static char *next_line(char *line, int size, void *context)
{
    struct parser *parser = context;
    if (parser->at == parser->end || parser->trouble)
        return NULL;
    const char *start = parser->at;
    const char *end = pass_line(parser);
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;

    size_t length = start < end && *start != ';' ? (size_t)(end - start) : 0;
    if (length + 3 > (size_t)size)
        parser->trouble = "the line is too long: keep it under 198 characters";
    if (parser->trouble)
        return NULL;
    memcpy(line, start, length);
    line[length] = '\0';
    return line;
}

static char *copy_section(char *to, const char *section)
{
    char word[WORD_SIZE];
    for (const char *start = to; next_word(&section, " \t", word);) {
        if (to != start)
            *to++ = ' ';
        for (const char *c = word; *c; c++)
            *to++ = (char)(*c >= 'A' && *c <= 'Z' ? *c | 0x20 : *c);
    }
    return to + 1;
}

static int add_entry(void *context, const char *section, const char *key, const char *value)
{
    struct parser *parser = context;
    if (++parser->nentries > MAX_ENTRIES) {
        parser->trouble = "a file may have at most 1000 entries";
        return 1;
    }
    size_t size = sizeof(struct entry) + strlen(section) + strlen(key) + strlen(value) + 3;
    struct entry *entry = arena_alloc(parser->arena, size);
    if (!entry) {
        parser->trouble = NO_MEMORY;
        return 1;
    }
    char *text = (char *)(entry + 1);
    entry->section = text;
    entry->key = text = copy_section(text, section);
    entry->value = text = stpcpy(text, key) + 1;
    size_t length = strlen(value);
    bool quoted =
        length >= 2 && strchr("\"'", value[0]) && strchr(value + 1, value[0]) == value + length - 1;
    memcpy(text, value + quoted, length - (quoted ? 2 : 0));
    entry->file = parser->file;
    entry->line = parser->line;
    entry->hash = hash_key(entry->section, key);
    *parser->tail = entry;
    parser->tail = &entry->next;
    struct entry **last = &parser->file->buckets[entry->hash % DATAFILE_BUCKETS];
    while (*last)
        last = &(*last)->next_in_bucket;
    *last = entry;
    return 1;
}

static struct datafile *create(struct arena *arena, const char *path)
{
    struct datafile *file = arena_alloc(arena, sizeof(*file));
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *suffix = strrchr(base, '.') ? strrchr(base, '.') : base + strlen(base);

    if (file) {
        file->name = arena_copy(arena, base, (size_t)(suffix - base));
        file->path = arena_copy(arena, path, strlen(path));
    }
    return file;
}

struct datafile *datafile_parse(struct arena *arena, const char *path, const char *text,
                                size_t length, struct counters_error *error)
{
    struct datafile *file = create(arena, path);
    if (!file) {
        failure(error, NO_MEMORY);
        return NULL;
    }

    struct parser parser = {
        .arena = arena, .file = file, .tail = &file->entries, .at = text, .end = text + length};
    if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        parser.at += 3;
    int line = ini_parse_stream(next_line, &parser, add_entry, &parser);
    if (line != 0)
        failure(error, "%s:%d: expected [section] or key = value", path, line);
    else if (parser.trouble)
        failure(error, "%s:%d: %s", path, parser.line, parser.trouble);
    else
        return file;
    return NULL;
}

/* Text that was copied from a web page has no-break spaces. */
static char *plain_spaces(char *text, size_t length)
{
    for (char *at = text; (at = memmem(at, length - (size_t)(at - text), "\xc2\xa0", 2));)
        memset(at, ' ', 2);
    return text;
}

struct datafile *datafile_read(struct arena *arena, const char *path, struct counters_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char *text = fd < 0 ? NULL : malloc(DATAFILE_MAX_BYTES + 1);
    ssize_t length = text ? read(fd, text, DATAFILE_MAX_BYTES + 1) : -1;
    struct datafile *file = NULL;
    if (length < 0)
        failure(error, "%s: %s", path, strerror(errno));
    else if (length > DATAFILE_MAX_BYTES)
        failure(error, "%s: a file may have at most 64 KiB", path);
    else
        file =
            datafile_parse(arena, path, plain_spaces(text, (size_t)length), (size_t)length, error);
    free(text);
    if (fd >= 0)
        close(fd);
    return file;
}

struct datafile *datafile_shipped(struct arena *arena, const char *path, const char *text)
{
    struct datafile *file = create(arena, path);

    if (file)
        file->text = text;
    return file;
}

const struct datafile *datafile_glance(struct arena *arena, const struct datafile *file)
{
    if (!file->text)
        return file;
    const char *first = file->text[0] == '[' ? file->text : strstr(file->text, "\n[");
    const char *second = first ? strstr(first + 1, "\n[") : NULL;
    size_t length = second ? (size_t)(second - file->text) : strlen(file->text);
    return datafile_parse(arena, file->path, file->text, length, NULL);
}

const struct datafile *datafile_whole(struct arena *arena, const struct datafile *file,
                                      struct counters_error *error)
{
    return file->text ? datafile_parse(arena, file->path, file->text, strlen(file->text), error)
                      : file;
}

const struct datafile *datafile_named(const struct datafile *list, const char *name)
{
    while (list && strcasecmp(list->name, name) != 0)
        list = list->next;
    return list;
}

static const struct entry *search(const struct entry *entry, uint32_t hash, const char *section,
                                  const char *key)
{
    while (entry && (entry->hash != hash || strcasecmp(entry->key, key) != 0 ||
                     strcasecmp(entry->section, section) != 0))
        entry = entry->next_in_bucket;
    return entry;
}

const struct entry *datafile_find(const struct datafile *file, const char *section, const char *key)
{
    uint32_t hash = hash_key(section, key);
    return search(file->buckets[hash % DATAFILE_BUCKETS], hash, section, key);
}

const struct entry *entry_repeat(const struct entry *entry)
{
    return search(entry->next_in_bucket, entry->hash, entry->section, entry->key);
}

const char *entry_section_name(const struct entry *entry, const char *kind)
{
    size_t length = strlen(kind);
    if (strncmp(entry->section, kind, length) != 0 || entry->section[length] != ' ')
        return NULL;
    return entry->section + length + 1;
}

int entry_fail(const struct entry *entry, struct counters_error *error, const char *format, ...)
{
    char text[sizeof(error->text)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return failure(error, "%s:%d: %s", entry->file->path, entry->line, text);
}

struct layers layers_over(const struct datafile *file, const struct layers *beneath)
{
    struct layers layers = {.count = 1, .files = {file}};
    for (size_t i = 0; i < beneath->count; i++)
        layers.files[layers.count++] = beneath->files[i];
    return layers;
}

const struct entry *layers_find(const struct layers *layers, const char *section, const char *key)
{
    uint32_t hash = hash_key(section, key);
    const struct entry *entry = NULL;
    for (size_t i = 0; i < layers->count && !entry; i++)
        entry = search(layers->files[i]->buckets[hash % DATAFILE_BUCKETS], hash, section, key);
    return entry;
}

const char *layers_text(const struct layers *layers, const char *kind, const char *name,
                        const char *key)
{
    char section[2 * WORD_SIZE];
    if (name)
        snprintf(section, sizeof(section), "%s %s", kind, name);
    const struct entry *entry = layers_find(layers, name ? section : kind, key);
    return entry ? entry->value : NULL;
}

double layers_number(const struct layers *layers, const char *kind, const char *name,
                     const char *key)
{
    const char *text = layers_text(layers, kind, name, key);
    return text ? parse_real(text, NULL) : 0;
}
