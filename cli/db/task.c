/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/db/task.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "common/clock.h"
#include "common/net/client.h"

int task_load_config(struct task *task, struct error *error)
{
    return task->config || (task->config = config_load(NULL, NULL, error)) ? 0 : -1;
}

int task_lock_out_server(struct task *task, struct error *error)
{
    char real[PATH_MAX], lock[PATH_MAX + sizeof STORE_LOCK_ENDING];

    snprintf(lock, sizeof lock, "%s" STORE_LOCK_ENDING,
             realpath(task->path, real) ? real : task->path);
    if ((task->lock_fd = open(lock, O_RDWR | O_CLOEXEC)) < 0)
        return errno == ENOENT ? 1 : fail(error, "cannot open %s: %s", lock, strerror(errno));
    return flock(task->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

int task_open(struct task *task, const char *path, enum store_mode mode, struct error *error)
{
    if ((task->module = store_load(error)))
        task->store = task->module->store_open(path, mode, error);
    return task->store ? 0 : -1;
}

int task_open_unless_served(struct task *task, enum store_mode mode, struct error *error)
{
    int is_ours = task_lock_out_server(task, error);

    return is_ours <= 0 ? is_ours : task_open(task, task->path, mode, error);
}

void task_close(struct task *task)
{
    if (task->module)
        task->module->store_close(task->store);
    if (task->lock_fd >= 0)
        close(task->lock_fd);
    config_destroy(task->config);
}

struct wait {
    const char *activity;
    double start;
};

static bool show_wait(void *arg)
{
    const struct wait *wait = arg;

    progress_update(wait->activity, (size_t)(steady_seconds() - wait->start), 0);
    return true;
}

/* The server checks that the file is the one that it has open. */
static json_t *exchange(struct task *task, const char *path, json_t *request, const char *activity,
                        struct error *error)
{
    struct wait wait = {activity, steady_seconds()};
    json_t *answer = NULL;
    struct stat file;
    char *body;

    if (stat(task->path, &file) < 0) {
        fail(error, "database %s: %s", task->path, strerror(errno));
        return NULL;
    }
    json_object_set_new(request, "file",
                        json_sprintf("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino));
    if (!(body = json_dumps(request, JSON_COMPACT)))
        fail(error, "the names are not text in UTF-8");
    else if (task_load_config(task, error) == 0)
        answer =
            request_exchange(task->config, path, body, strlen(body),
                             &(struct exchange){activity ? show_wait : NULL, &wait, -1, 0}, error);
    free(body);
    return answer;
}

int task_ask_server(struct task *task, const char *path, json_t *request, const char *activity,
                    struct error *error, const char *format, ...)
{
    json_t *answer = exchange(task, path, request, activity, error);
    const char *failure = json_string_value(json_object_get(answer, "error"));
    int rc = answer ? 0 : -1;
    va_list results;

    va_start(results, format);
    if (failure)
        rc = fail(error, "%s", failure);
    else if (answer && json_vunpack_ex(answer, NULL, 0, format, results) < 0)
        rc = fail(error, "the server's answer makes no sense; run its version of jobmeter");
    va_end(results);
    json_decref(answer);
    json_decref(request);
    return rc;
}
