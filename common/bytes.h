/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers and texts as bytes, for the packed formats.
 *
 *   unsigned   a fixed number of bytes, low byte first
 *   integer    zigzag, 7 bits a byte, low bits first
 *   real       IEEE 754, 8 bytes, low byte first
 *   string     its bytes and a NUL
 *   sized      an integer size and that many bytes */
#ifndef JOBMETER_BYTES_H
#define JOBMETER_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct bytes {
    const unsigned char *data;
    size_t size;
};

/* Bytes that grow as needed. All zero is empty; free the data. Once it has run out of memory, what
 * it holds is incomplete and failed stays set, so a writer need ask only at the end. */
struct buffer {
    unsigned char *data;
    size_t size, capacity;
    bool failed;
};

/* Make room for that many more bytes. */
static inline bool buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->data && buffer->capacity - buffer->size >= size)
        return true;
    size_t capacity = 2 * buffer->size + size + 64;
    unsigned char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

static inline void put_bytes(struct buffer *out, const void *data, size_t size)
{
    if (size == 0 || !buffer_reserve(out, size))
        return;
    memcpy(out->data + out->size, data, size);
    out->size += size;
}

static inline void put_unsigned(struct buffer *out, uint64_t number, size_t size)
{
    number = htole64(number);
    put_bytes(out, &number, size);
}

static inline void put_integer(struct buffer *out, int64_t number)
{
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    if (!buffer_reserve(out, 10))
        return;
    for (; bits > 0x7f; bits >>= 7)
        out->data[out->size++] = (unsigned char)(bits | 0x80);
    out->data[out->size++] = (unsigned char)bits;
}

static inline void put_real(struct buffer *out, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    put_unsigned(out, bits, sizeof bits);
}

static inline void put_string(struct buffer *out, const char *text)
{
    put_bytes(out, text, strlen(text) + 1);
}

static inline void put_sized(struct buffer *out, struct bytes bytes)
{
    put_integer(out, (int64_t)bytes.size);
    put_bytes(out, bytes.data, bytes.size);
}

/* Each of these takes from the front, and gives false or NULL if the bytes end too soon. */

static inline const unsigned char *take_bytes(struct bytes *in, size_t size)
{
    if (in->size < size || !in->data)
        return NULL;
    in->data += size;
    in->size -= size;
    return in->data - size;
}

static inline bool take_unsigned(struct bytes *in, uint64_t *number, size_t size)
{
    const unsigned char *bytes = take_bytes(in, size);
    if (!bytes)
        return false;
    *number = 0;
    while (size-- > 0)
        *number = *number << 8 | bytes[size];
    return true;
}

static inline bool take_integer(struct bytes *in, int64_t *number)
{
    uint64_t bits = 0;
    const unsigned char *byte;
    for (int shift = 0; shift < 64 && (byte = take_bytes(in, 1)); shift += 7) {
        bits |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80) {
            *number = (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
            return true;
        }
    }
    return false;
}

static inline bool take_real(struct bytes *in, double *number)
{
    uint64_t bits;
    if (!take_unsigned(in, &bits, sizeof bits))
        return false;
    memcpy(number, &bits, sizeof bits);
    return true;
}

static inline const char *take_string(struct bytes *in)
{
    return in->data ? (const char *)take_bytes(in, strnlen((const char *)in->data, in->size) + 1)
                    : NULL;
}

static inline bool take_sized(struct bytes *in, struct bytes *bytes)
{
    int64_t size;
    if (!take_integer(in, &size))
        return false;
    bytes->size = (size_t)size;
    return (bytes->data = take_bytes(in, bytes->size));
}

#endif
