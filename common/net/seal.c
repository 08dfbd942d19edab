/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/net/seal.h"

#define HEADER_SIZE crypto_secretstream_xchacha20poly1305_HEADERBYTES
#define TAG_SIZE crypto_secretstream_xchacha20poly1305_ABYTES
#define TAG_LAST crypto_secretstream_xchacha20poly1305_TAG_FINAL
#define LENGTH_SIZE 4

void seal_init(struct seal *seal, const struct seal_key *key, enum seal_direction direction,
               const char *path)
{
    const char *label = direction == SEAL_REQUEST ? "jobmeter request " : "jobmeter answer ";
    crypto_generichash_state hash;

    *seal = (struct seal){0};
    crypto_generichash_init(&hash, key->bytes, sizeof key->bytes, sizeof seal->key.bytes);
    crypto_generichash_update(&hash, (const unsigned char *)label, strlen(label));
    crypto_generichash_update(&hash, (const unsigned char *)path, strlen(path));
    crypto_generichash_final(&hash, seal->key.bytes, sizeof seal->key.bytes);
}

static void put_frame(struct seal *seal, struct bytes plain, bool is_last, struct buffer *out)
{
    if (!buffer_reserve(out, SEAL_OVERHEAD + plain.size))
        return;
    if (!seal->has_begun) {
        crypto_secretstream_xchacha20poly1305_init_push(&seal->state, out->data + out->size,
                                                        seal->key.bytes);
        out->size += HEADER_SIZE;
    }
    put_unsigned(out, plain.size + TAG_SIZE, LENGTH_SIZE);
    crypto_secretstream_xchacha20poly1305_push(&seal->state, out->data + out->size, NULL,
                                               plain.data, plain.size, NULL, 0,
                                               is_last ? TAG_LAST : 0);
    out->size += plain.size + TAG_SIZE;
    seal->has_begun = true;
    seal->has_ended = is_last;
}

void seal_put(struct seal *seal, struct bytes plain, bool is_last, struct buffer *out)
{
    while (plain.size > SEAL_MAX_FRAME)
        put_frame(seal, (struct bytes){take_bytes(&plain, SEAL_MAX_FRAME), SEAL_MAX_FRAME}, false,
                  out);
    put_frame(seal, plain, is_last, out);
}

int seal_take(struct seal *seal, struct bytes *in, struct buffer *out)
{
    struct bytes rest = *in;
    const unsigned char *header = NULL, *frame;
    unsigned char tag;
    uint64_t size;

    if ((!seal->has_begun && !(header = take_bytes(&rest, HEADER_SIZE))) ||
        !take_unsigned(&rest, &size, LENGTH_SIZE))
        return 0;
    if (seal->has_ended || size < TAG_SIZE || size > SEAL_MAX_FRAME + TAG_SIZE)
        return -1;
    if (!(frame = take_bytes(&rest, size)))
        return 0;
    if (header)
        crypto_secretstream_xchacha20poly1305_init_pull(&seal->state, header, seal->key.bytes);
    if (!buffer_reserve(out, size) ||
        crypto_secretstream_xchacha20poly1305_pull(&seal->state, out->data + out->size, NULL, &tag,
                                                   frame, size, NULL, 0) != 0)
        return -1;
    out->size += size - TAG_SIZE;
    seal->has_begun = true;
    seal->has_ended = tag == TAG_LAST;
    *in = rest;
    return 1;
}

void seal_request(const struct seal_key *key, const char *path, struct bytes plain,
                  struct buffer *out)
{
    struct seal seal;

    seal_init(&seal, key, SEAL_REQUEST, path);
    seal_put(&seal, plain, true, out);
}

int seal_open_request(const struct seal_key *key, const char *path, struct bytes sealed,
                      struct buffer *out)
{
    struct seal seal;

    seal_init(&seal, key, SEAL_REQUEST, path);
    while (seal_take(&seal, &sealed, out) > 0)
        continue;
    return seal.has_ended && sealed.size == 0 ? 0 : -1;
}
