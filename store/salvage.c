/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sqlite.org/fileformat2.html has the layout. Nothing in the file is trusted. */
#include "store/salvage.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_PAGE_SIZE 4096
#define MAX_PAGE_SIZE 32768
#define FILE_HEADER_SIZE 100
#define LOG_HEADER_SIZE 32
#define FRAME_HEADER_SIZE 24
#define MAX_PAGES (1 << 22)

enum page_type {
    INDEX_INTERIOR = 2,
    INDEX_LEAF = 10,
    TABLE_LEAF = 13,
};

struct file {
    int fd, log_fd;
    size_t page_size;
    size_t npages;
    off_t *in_log; /* by page number: where the log has its last version, or 0 */
    struct buffer payload;
    void (*visit)(const struct salvaged_row *row, void *arg);
    void *arg;
};

static uint64_t big_endian(const unsigned char *bytes, size_t size)
{
    uint64_t number = 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static bool take_varint(struct bytes *in, uint64_t *number)
{
    const unsigned char *byte;

    *number = 0;
    for (int i = 0; (byte = take_bytes(in, 1)); i++) {
        *number = i == 8 ? *number << 8 | *byte : *number << 7 | (*byte & 0x7f);
        if (i == 8 || *byte < 0x80)
            return true;
    }
    return false;
}

static bool read_at(int fd, unsigned char *to, size_t size, off_t offset)
{
    return fd >= 0 && pread(fd, to, size, offset) == (ssize_t)size;
}

static bool read_page(const struct file *file, uint64_t number, unsigned char *page)
{
    if (number < 1 || number > file->npages)
        return false;
    if (file->in_log[number])
        return read_at(file->log_fd, page, file->page_size, file->in_log[number]);
    return read_at(file->fd, page, file->page_size, (off_t)((number - 1) * file->page_size));
}

static bool take_value(struct bytes *body, uint64_t serial_type, struct salvaged_row *row, size_t i)
{
    static const size_t sizes[] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};
    size_t size = serial_type < 12 ? sizes[serial_type] : (serial_type - 12) / 2;
    const unsigned char *data = take_bytes(body, size);

    if (!data)
        return false;
    row->types[i] = "niiiiiirii??bt"[serial_type < 12 ? serial_type : 12 + serial_type % 2];
    row->bytes[i] = (struct bytes){data, size};
    if (row->types[i] == 'i')
        row->integers[i] = size ? (int64_t)big_endian(data, size) : serial_type == 9;
    if (row->types[i] == 'i' && size > 0 && size < 8 && *data >= 0x80)
        row->integers[i] -= INT64_C(1) << 8 * size;
    return true;
}

static void visit_payload(const struct file *file, bool is_of_index)
{
    struct bytes body = {file->payload.data, file->payload.size}, header = body;
    struct salvaged_row row = {.is_of_index = is_of_index};
    uint64_t header_size, serial_type;

    if (!take_varint(&header, &header_size) || header_size < body.size - header.size ||
        !take_bytes(&body, header_size))
        return;
    header.size -= body.size;
    for (size_t i = 0; header.size > 0; i++)
        if (i == SALVAGE_MAX_VALUES || !take_varint(&header, &serial_type) ||
            !take_value(&body, serial_type, &row, i))
            return;
    if (body.size == 0)
        file->visit(&row, file->arg);
}

/* How much of a payload stands in its cell. The rest is on a chain of overflow pages. */
static size_t local_size(size_t page_size, bool is_of_index, size_t size)
{
    size_t most = is_of_index ? (page_size - 12) * 64 / 255 - 23 : page_size - 35;
    size_t least = (page_size - 12) * 32 / 255 - 23;
    size_t even = least + (size - least) % (page_size - 4);

    return size <= most ? size : even <= most ? even : least;
}

static void visit_cell(struct file *file, enum page_type type, struct bytes cell)
{
    unsigned char overflow[MAX_PAGE_SIZE];
    struct buffer *payload = &file->payload;
    const unsigned char *local, *next;
    uint64_t size, row_id;
    size_t nlocal;

    if ((type == INDEX_INTERIOR && !take_bytes(&cell, 4)) || !take_varint(&cell, &size) ||
        (type == TABLE_LEAF && !take_varint(&cell, &row_id)) ||
        size > file->npages * file->page_size)
        return;
    nlocal = local_size(file->page_size, type != TABLE_LEAF, size);
    if (!(local = take_bytes(&cell, nlocal)))
        return;
    payload->size = 0;
    put_bytes(payload, local, nlocal);
    for (next = take_bytes(&cell, 4); payload->size < size; next = overflow) {
        if (payload->failed || !next || !read_page(file, big_endian(next, 4), overflow))
            return;
        put_bytes(payload, overflow + 4, MIN(size - payload->size, file->page_size - 4));
    }
    visit_payload(file, type != TABLE_LEAF);
}

static void visit_page(struct file *file, size_t number)
{
    unsigned char page[MAX_PAGE_SIZE];
    size_t start = number == 1 ? FILE_HEADER_SIZE : 0;
    struct bytes rest = {page + start, file->page_size - start};
    const unsigned char *header = page + start, *pointer;

    if (!read_page(file, number, page) ||
        (*header != TABLE_LEAF && *header != INDEX_LEAF && *header != INDEX_INTERIOR))
        return;
    take_bytes(&rest, *header == INDEX_INTERIOR ? 12 : 8);
    for (size_t count = big_endian(header + 3, 2); count > 0 && (pointer = take_bytes(&rest, 2));
         count--) {
        size_t at = big_endian(pointer, 2);

        if (at < file->page_size)
            visit_cell(file, *header, (struct bytes){page + at, file->page_size - at});
    }
}

/* Frames of the log's earlier rounds have another salt than its header. */
static bool read_frame(const struct file *file, off_t at, unsigned char frame[FRAME_HEADER_SIZE])
{
    unsigned char header[LOG_HEADER_SIZE];

    return read_at(file->log_fd, header, sizeof header, 0) &&
           big_endian(header + 8, 4) == file->page_size &&
           read_at(file->log_fd, frame, FRAME_HEADER_SIZE, at) &&
           memcmp(frame + 8, header + 16, 8) == 0;
}

/* Fill in_log from the whole transactions. The last frame of each has the file's size. */
static bool read_log(struct file *file)
{
    off_t step = (off_t)(FRAME_HEADER_SIZE + file->page_size), committed = 0;
    unsigned char frame[FRAME_HEADER_SIZE];
    size_t in_file = file->npages;

    for (off_t at = LOG_HEADER_SIZE; read_frame(file, at, frame); at += step) {
        if (big_endian(frame + 4, 4) > 0) {
            committed = at + step;
            file->npages = big_endian(frame + 4, 4);
        }
    }
    /* A damaged size must not let a ring of overflow pages fill the memory. */
    file->npages = MIN(file->npages, MIN(in_file + (size_t)(committed / step), MAX_PAGES));
    if (!(file->in_log = calloc(file->npages + 1, sizeof *file->in_log)))
        return false;
    for (off_t at = LOG_HEADER_SIZE; at < committed && read_frame(file, at, frame); at += step)
        if (big_endian(frame, 4) <= file->npages)
            file->in_log[big_endian(frame, 4)] = at + FRAME_HEADER_SIZE;
    return true;
}

static size_t page_size_of(int fd)
{
    unsigned char header[18];
    size_t size = 0;

    if (read_at(fd, header, sizeof header, 0) && memcmp(header, "SQLite format 3", 16) == 0)
        size = big_endian(header + 16, 2);
    return size >= 512 && size <= MAX_PAGE_SIZE && powerof2(size) ? size : USUAL_PAGE_SIZE;
}

void salvage_rows(const char *path, const char *log_path,
                  void (*visit)(const struct salvaged_row *row, void *arg), void *arg)
{
    struct file file = {.fd = open(path, O_RDONLY | O_CLOEXEC),
                        .log_fd = open(log_path, O_RDONLY | O_CLOEXEC),
                        .visit = visit,
                        .arg = arg};
    struct stat status;

    file.page_size = page_size_of(file.fd);
    if (stat(path, &status) == 0)
        file.npages = (size_t)status.st_size / file.page_size;
    if (read_log(&file))
        for (size_t number = 1; number <= file.npages; number++)
            visit_page(&file, number);
    free(file.in_log);
    free(file.payload.data);
    if (file.fd >= 0)
        close(file.fd);
    if (file.log_fd >= 0)
        close(file.log_fd);
}
