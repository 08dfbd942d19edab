/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bodies of requests and answers, encrypted and authenticated with libsodium's secretstream.
 *
 * A body is the stream's header and then frames, each a length of 4 bytes, low byte first, and that
 * many sealed bytes. The last frame says that it is the last, so a body that was cut short cannot
 * pass for whole. A stream's key is derived from the credential's key, the direction and the path,
 * so a body is good for nothing else. */
#ifndef JOBMETER_SEAL_H
#define JOBMETER_SEAL_H

#include <sodium.h>

#include "common/bytes.h"

#define SEAL_CONTENT_TYPE "application/x-jobmeter-sealed"

/* What sealing adds to a body of one frame. */
#define SEAL_OVERHEAD                                                                              \
    (crypto_secretstream_xchacha20poly1305_HEADERBYTES + 4 +                                       \
     crypto_secretstream_xchacha20poly1305_ABYTES)
#define SEAL_MAX_FRAME (1024 * 1024) /* before sealing */

struct seal_key {
    unsigned char bytes[crypto_secretstream_xchacha20poly1305_KEYBYTES];
};

enum seal_direction {
    SEAL_REQUEST,
    SEAL_ANSWER,
};

/* One end of one body: it either puts or takes. */
struct seal {
    struct seal_key key;
    crypto_secretstream_xchacha20poly1305_state state;
    bool has_begun;
    bool has_ended;
};

void seal_init(struct seal *seal, const struct seal_key *key, enum seal_direction direction,
               const char *path);

/* Add the bytes, sealed, to out. */
void seal_put(struct seal *seal, struct bytes plain, bool is_last, struct buffer *out);

/* Open the frame at the front of the input, and add it to out. Returns 1, 0 if the frame is not
 * whole yet, or -1 if it is not what the key's other holder sent, or out has failed. */
int seal_take(struct seal *seal, struct bytes *in, struct buffer *out);

/* The same for the whole body of a request. Opening gives 0 or -1. */
void seal_request(const struct seal_key *key, const char *path, struct bytes plain,
                  struct buffer *out);
int seal_open_request(const struct seal_key *key, const char *path, struct bytes sealed,
                      struct buffer *out);

#endif
