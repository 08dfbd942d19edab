/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/intern.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Few, so that a short run touches one page of them. Most programs keep some dozens of texts. */
#define BUCKETS 512

struct entry {
    struct entry *next;
    char text[];
};

/* Entries are only ever added, at a list's head, so readers need no lock. */
static struct entry *_Atomic buckets[BUCKETS];
static atomic_uint count;

static const char *find(const struct entry *entry, const char *text)
{
    while (entry && strcmp(entry->text, text) != 0)
        entry = entry->next;
    return entry ? entry->text : NULL;
}

static char ascii_of(char byte)
{
    return (char)(byte < ' ' || byte > '~' ? '?' : byte);
}

char *make_ascii(char *text)
{
    for (char *byte = text; *byte; byte++)
        *byte = ascii_of(*byte);
    return text;
}

const char *intern(const char *text)
{
    char clean[INTERN_SIZE];
    uint32_t hash = 0;
    size_t length = 0;

    for (; length < INTERN_SIZE - 1 && text[length]; length++) {
        clean[length] = ascii_of(text[length]);
        hash = hash * 33 + (unsigned char)clean[length];
    }
    clean[length] = '\0';

    struct entry *_Atomic *bucket = &buckets[hash % BUCKETS];
    struct entry *head = *bucket, *entry = NULL;
    const char *known;

    while (!(known = find(head, clean))) {
        if (!entry && (count >= INTERN_MAX_TEXTS || !(entry = malloc(sizeof *entry + length + 1))))
            return NULL;
        entry->next = head;
        memcpy(entry->text, clean, length + 1);
        if (atomic_compare_exchange_strong(bucket, &head, entry)) {
            count++;
            return entry->text;
        }
    }
    free(entry);
    return known;
}
