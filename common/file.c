/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int file_read(char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return -1;
    ssize_t length = read(fd, text, size - 1);

    close(fd);
    if (length < 0)
        return -1;
    text[length] = '\0';
    return 0;
}

const char *file_sysroot(void)
{
    const char *root = secure_getenv("JOBMETER_SYSROOT");

    return root ? root : "";
}
