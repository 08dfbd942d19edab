/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/metrics_token.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

#define RANDOM_BYTES 32
#define SHORTEST 16
#define TOKEN_SIZE 512
#define SPACES " \t\r\n"

static const char *token_path(char path[PATH_MAX], const char *database)
{
    const char *slash = strrchr(database, '/');

    snprintf(path, PATH_MAX, "%.*s" METRICS_TOKEN_FILE, slash ? (int)(slash + 1 - database) : 0,
             database);
    return path;
}

/* Copy the text's first word, and fill the rest with zeros. Returns its length. */
static size_t first_word(char word[TOKEN_SIZE], const char *text)
{
    memset(word, 0, TOKEN_SIZE);
    text += strspn(text, SPACES);
    return (size_t)snprintf(word, TOKEN_SIZE, "%.*s", (int)strcspn(text, SPACES), text);
}

static size_t read_token(char token[TOKEN_SIZE], const char *path)
{
    char text[TOKEN_SIZE];

    return first_word(token, file_read(text, sizeof text, "%s", path) < 0 ? "" : text);
}

static int write_token(const char *path)
{
    unsigned char secret[RANDOM_BYTES];
    char text[2 * RANDOM_BYTES + 1];
    int fd, rc;

    if (getrandom(secret, sizeof secret, 0) != sizeof secret ||
        (fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
        return -1;
    for (size_t i = 0; i < sizeof secret; i++)
        sprintf(text + 2 * i, "%02x", secret[i]);
    rc = dprintf(fd, "%s\n", text) < 0 ? -1 : fsync(fd);
    close(fd);
    return rc;
}

void metrics_token_make(const char *database)
{
    char path[PATH_MAX], token[TOKEN_SIZE];
    struct stat file;

    /* A crash, or a full disk, may have left it empty. */
    if (lstat(token_path(path, database), &file) == 0 && file.st_size == 0)
        unlink(path);
    if (write_token(path) == 0)
        log_line("made %s; Prometheus needs it for the series of nodes and accounts", path);
    else if (errno != EEXIST)
        log_line("cannot make %s: %s; /metrics has only the cluster's sums", path, strerror(errno));
    else if (read_token(token, path) < SHORTEST)
        log_line("%s cannot be read, or has under %d characters; remove it, and restart", path,
                 SHORTEST);
}

bool metrics_token_is(const char *database, const char *given)
{
    char path[PATH_MAX], right[TOKEN_SIZE], theirs[TOKEN_SIZE];
    volatile char difference = 0;

    if (read_token(right, token_path(path, database)) < SHORTEST)
        return false;
    first_word(theirs, given);
    /* The time that this takes tells nothing of where they differ. */
    for (size_t i = 0; i < TOKEN_SIZE; i++)
        difference = (char)(difference | (right[i] ^ theirs[i]));
    return difference == 0;
}
