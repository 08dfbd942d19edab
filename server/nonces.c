/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/nonces.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/clock.h"

/* A credential from a clock that is ahead is valid for twice its lifetime. */
#define GENERATION_S (2 * AUTH_LIFETIME_S)
#define FIRST_BITS 10
#define MAX_BITS 20 /* 8 MiB; a generation that fills it ends early */

/* Open addressing, at most half full, with 0 for a free slot. */
struct table {
    uint64_t *slots;
    int bits;
    size_t count;
};

struct nonces {
    pthread_mutex_t lock;
    unsigned char secret[crypto_shorthash_KEYBYTES]; /* so that no caller can choose collisions */
    struct table young;
    struct table old;
    double young_since;
};

struct nonces *nonces_create(void)
{
    struct nonces *nonces = calloc(1, sizeof *nonces);

    if (!nonces || sodium_init() < 0) {
        free(nonces);
        return NULL;
    }
    crypto_shorthash_keygen(nonces->secret);
    nonces->young_since = steady_seconds();
    pthread_mutex_init(&nonces->lock, NULL);
    return nonces;
}

void nonces_destroy(struct nonces *nonces)
{
    if (!nonces)
        return;
    free(nonces->young.slots);
    free(nonces->old.slots);
    free(nonces);
}

static uint64_t *slot_of(const struct table *table, uint64_t hash)
{
    size_t mask = ((size_t)1 << table->bits) - 1, i = hash >> (64 - table->bits);

    while (table->slots[i] && table->slots[i] != hash)
        i = (i + 1) & mask;
    return &table->slots[i];
}

static bool holds(const struct table *table, uint64_t hash)
{
    return table->slots && *slot_of(table, hash);
}

static bool is_full(const struct table *table)
{
    return 2 * table->count >= (size_t)1 << table->bits;
}

static bool grow(struct table *table)
{
    struct table larger = {NULL, table->slots ? table->bits + 1 : FIRST_BITS, table->count};

    if (!(larger.slots = calloc((size_t)1 << larger.bits, sizeof *larger.slots)))
        return false;
    for (size_t i = 0; table->slots && i < (size_t)1 << table->bits; i++)
        if (table->slots[i])
            *slot_of(&larger, table->slots[i]) = table->slots[i];
    free(table->slots);
    *table = larger;
    return true;
}

bool nonces_add(struct nonces *nonces, const struct seal_key *key)
{
    struct table *young = &nonces->young;
    double now = steady_seconds();
    uint64_t hash;
    bool fresh;

    crypto_shorthash((unsigned char *)&hash, key->bytes, sizeof key->bytes, nonces->secret);
    hash |= 1;
    pthread_mutex_lock(&nonces->lock);
    if (now - nonces->young_since > GENERATION_S || (young->bits == MAX_BITS && is_full(young))) {
        free(nonces->old.slots);
        nonces->old = *young;
        *young = (struct table){0};
        nonces->young_since = now;
    }
    fresh = !holds(young, hash) && !holds(&nonces->old, hash);
    if (fresh && ((young->slots && !is_full(young)) || grow(young))) {
        *slot_of(young, hash) = hash;
        young->count++;
    }
    pthread_mutex_unlock(&nonces->lock);
    return fresh;
}
