/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/self_check.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

#define TRAFFIC "mem_bytes", "mem_read_bytes", "mem_write_bytes"

/* A subject that fails takes with it the quantities that use the same events or depend on it. */
static const struct {
    const char *name;
    const char *takes[4]; /* ends with NULL */
} subjects[NSUBJECTS] = {
    [SUBJECT_INSTRUCTIONS] = {"instructions", {NULL}},
    [SUBJECT_FLOPS] = {"flops", {"flops_dp", "flops_sp", "flops_scalar"}},
    [SUBJECT_FLOPS_DP] = {"flops_dp", {NULL}},
    [SUBJECT_FLOPS_SP] = {"flops_sp", {NULL}},
    [SUBJECT_FLOPS_SCALAR] = {"flops_scalar", {NULL}},
    [SUBJECT_MEM] = {"mem_bytes", {TRAFFIC}},
    [SUBJECT_MEM_READ] = {"mem_read_bytes", {TRAFFIC}},
    [SUBJECT_MEM_WRITE] = {"mem_write_bytes", {TRAFFIC}},
    [SUBJECT_CORE_READS] = {"core_dram_read_bytes", {"core_remote_read_bytes"}},
    [SUBJECT_CORE_WRITES] = {"core_dram_write_bytes", {NULL}},
};

static const char *const results[] = {
    [SELF_CHECK_WAITING] = "waiting", [SELF_CHECK_STARTED] = "started",
    [SELF_CHECK_CRASHED] = "crashed", [SELF_CHECK_PASSED] = "passed",
    [SELF_CHECK_FAILED] = "failed",   [SELF_CHECK_INCONCLUSIVE] = "inconclusive",
    [SELF_CHECK_EMPTY] = "empty",     [SELF_CHECK_OFF] = "off",
};
#define NRESULTS (sizeof results / sizeof *results)

const char *subject_name(enum subject subject)
{
    return subjects[subject].name;
}

static bool takes(int subject, const char *quantity)
{
    for (const char *const *name = subjects[subject].takes; *name; name++)
        if (strcmp(*name, quantity) == 0)
            return true;
    return strcmp(subjects[subject].name, quantity) == 0;
}

int self_check_withholds(const struct self_check *check, const char *quantity)
{
    for (int s = 0; check && s < NSUBJECTS; s++)
        if (check->failed & 1U << s && takes(s, quantity))
            return s;
    return -1;
}

unsigned self_check_open(const struct self_check *check, unsigned set)
{
    for (int s = 0; s < NSUBJECTS; s++)
        if (self_check_withholds(check, subjects[s].name) >= 0)
            set &= ~(1U << s);
    return set & ~check->passed;
}

json_t *self_check_to_json(const struct self_check *check)
{
    json_t *passed = json_array(), *failed = json_object();

    for (int s = 0; s < NSUBJECTS; s++) {
        if (check->passed & 1U << s)
            json_array_append_new(passed, json_string(subjects[s].name));
        if (check->failed & 1U << s)
            json_object_set_new(failed, subjects[s].name, json_string(check->failures[s]));
    }
    return json_pack("{s:s, s:s, s:I, s:I, s:o, s:o, s:s*}", "fingerprint", check->fingerprint,
                     "result", results[check->result], "time_ms", (json_int_t)check->time_ms,
                     "tries", (json_int_t)check->tries, "passed", passed, "failed", failed,
                     "problem", *check->problem ? intern(check->problem) : NULL);
}

static bool lists(const json_t *array, const char *name)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));

        if (text && strcmp(text, name) == 0)
            return true;
    }
    return false;
}

static void copy_ascii(char *to, size_t size, const char *text)
{
    snprintf(to, size, "%s", text ? text : "");
    make_ascii(to);
}

int self_check_from_json(struct self_check *check, const json_t *json)
{
    const char *fingerprint = json_string_value(json_object_get(json, "fingerprint"));
    const char *name = json_string_value(json_object_get(json, "result"));
    json_int_t tries = json_integer_value(json_object_get(json, "tries"));
    size_t result = 0;

    memset(check, 0, sizeof *check);
    while (name && result < NRESULTS && strcmp(results[result], name) != 0)
        result++;
    if (!fingerprint || !name || result == NRESULTS)
        return -1;
    copy_ascii(check->fingerprint, sizeof check->fingerprint, fingerprint);
    copy_ascii(check->problem, sizeof check->problem,
               json_string_value(json_object_get(json, "problem")));
    check->result = (enum self_check_result)result;
    check->time_ms = json_integer_value(json_object_get(json, "time_ms"));
    check->tries = tries > 0 && tries < INT_MAX ? (unsigned)tries : 0;
    for (int s = 0; s < NSUBJECTS; s++) {
        const json_t *failure = json_object_get(json_object_get(json, "failed"), subjects[s].name);

        check->passed |= lists(json_object_get(json, "passed"), subjects[s].name) ? 1U << s : 0;
        check->failed |= failure ? 1U << s : 0;
        copy_ascii(check->failures[s], sizeof check->failures[s], json_string_value(failure));
    }
    return 0;
}

int self_check_load(struct self_check *check, const char *state_dir)
{
    char text[SELF_CHECK_MAX_BYTES];
    bool exists = file_read(text, sizeof text, "%s/" SELF_CHECK_FILE, state_dir) == 0;
    json_t *json = exists ? json_loads(text, 0, NULL) : NULL;
    int status = self_check_from_json(check, json);

    json_decref(json);
    return status;
}

static int write_file(int folder, const json_t *json)
{
    static const char temporary[] = SELF_CHECK_FILE ".new";
    int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    if (fd < 0)
        return -1;
    bool is_safe = json_dumpfd(json, fd, JSON_INDENT(2)) == 0 && write(fd, "\n", 1) == 1 &&
                   fsync(fd) == 0 && renameat(folder, temporary, folder, SELF_CHECK_FILE) == 0 &&
                   fsync(folder) == 0;
    int cause = errno;

    close(fd);
    errno = cause;
    return is_safe ? 0 : -1;
}

int self_check_save(const struct self_check *check, const char *state_dir)
{
    int folder = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return -1;
    json_t *json = self_check_to_json(check);
    int status = write_file(folder, json);
    int cause = errno;

    json_decref(json);
    close(folder);
    errno = cause;
    return status;
}
