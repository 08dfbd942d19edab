/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether this node's agent answers, and what it can do. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/hardware/doctor/checks.h"
#include "common/protocol.h"
#include "report/format.h"

#define TIMEOUT_S 3

/* Sets errno. */
static int ask_status(const char *path, struct reply *reply)
{
    struct request request = {{PROTOCOL_MAGIC, PROTOCOL_VERSION}, .type = REQUEST_STATUS};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval timeout = {.tv_sec = TIMEOUT_S};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    ssize_t size = -1;

    if (fd < 0)
        return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(fd, &request, sizeof request, MSG_NOSIGNAL) >= 0)
        size = recv(fd, reply, sizeof *reply, 0);

    int cause = size == 0 ? ECONNRESET : errno;
    close(fd);
    errno = cause;
    reply->text[sizeof reply->text - 1] = '\0';
    reply->delivery_problem[sizeof reply->delivery_problem - 1] = '\0';
    return size > 0 ? 0 : -1;
}

static void explain_silence(struct examination *exam, const char *path)
{
    if (errno == EACCES || errno == EPERM)
        finding(&exam->findings, FINDING_NOTE, "jobmeterd", "only root may ask it, at %s", path);
    else if (errno == EAGAIN)
        finding(&exam->findings, FINDING_FAULT, "jobmeterd",
                "no answer at %s in %d s, so jobs go unmeasured\nsystemctl restart jobmeterd", path,
                TIMEOUT_S);
    else if (exam->runs_jobs || errno != ENOENT)
        finding(&exam->findings, FINDING_FAULT, "jobmeterd",
                "not running (%s: %s), so jobs go unmeasured\nsystemctl enable --now jobmeterd",
                path, strerror(errno));
    else
        finding(&exam->findings, FINDING_NOTE, "jobmeterd",
                "not running, and Slurm does not name %s as a compute node", exam->config->node);
}

static bool has_device(const struct examination *exam, const char *pattern)
{
    const struct counters_hardware *hardware = exam->machine->hardware;
    char path[PATH_MAX];
    glob_t found;

    snprintf(path, sizeof path, "%s/dev/cpu/%s", hardware ? hardware->sysroot : "", pattern);
    if (glob(path, GLOB_NOSORT, NULL, &found) != 0)
        return false;
    globfree(&found);
    return true;
}

static void examine_msr_watch(struct examination *exam, const struct reply *reply)
{
    struct findings *findings = &exam->findings;

    if (reply->flags & REPLY_WATCHES_MSR)
        finding(findings, FINDING_OK, "MSR writes",
                "a job that writes to MSRs, as LIKWID does, gets the counters at once");
    else if (has_device(exam, "*/msr*"))
        finding(findings, FINDING_WARNING, "MSR writes",
                "LIKWID and other programs that write to MSRs go unnoticed, and spoil counts\n"
                "raise fs.inotify.max_user_instances and max_user_watches, then systemctl reload "
                "jobmeterd");
    if (has_device(exam, "msr_batch"))
        finding(findings, FINDING_WARNING, "MSR writes",
                "those through /dev/cpu/msr_batch cannot be noticed\n"
                "tell users who program counters that way to submit with --jobmeter=off");
}

static void examine_watches(struct examination *exam, const struct reply *reply)
{
    if (reply->flags & REPLY_WATCHES_PERF)
        finding(&exam->findings, FINDING_OK, "stepping aside",
                "a job that runs its own perf or PAPI gets the counters at once");
    else
        finding(&exam->findings, FINDING_WARNING, "stepping aside",
                "a job's own use of perf_event goes unnoticed: %s\n"
                "tell users that only --jobmeter=off frees the counters for their profilers",
                reply->text);
    examine_msr_watch(exam, reply);
}

static void examine_abilities(struct examination *exam, const struct reply *reply)
{
    struct findings *findings = &exam->findings;

    if (!(reply->flags & REPLY_ENABLED))
        finding(findings, FINDING_WARNING, "switch",
                "measuring is switched off\n"
                "set enabled = yes in [agent], then systemctl reload jobmeterd");
    else if (exam->machine->node && !machine_counts_instructions(exam->machine, 0))
        finding(findings, FINDING_NOTE, "stepping aside", "not needed, as no core counter is used");
    else
        examine_watches(exam, reply);
}

static void examine_outbox(struct findings *findings, const struct reply *reply)
{
    const char *problem = reply->delivery_problem;

    finding(findings, *problem ? FINDING_WARNING : FINDING_OK, "outbox",
            "records and series waiting: %lld (%s)%s%s", (long long)reply->outbox_items,
            format_memory(SCRATCH, (double)reply->outbox_bytes), *problem ? "; " : "", problem);
    if (reply->dropped_records || reply->dropped_series)
        finding(findings, FINDING_WARNING, "outbox",
                "dropped so far: %lld records and %lld series\n"
                "keep the server reachable, or raise outbox_size in [agent]",
                (long long)reply->dropped_records, (long long)reply->dropped_series);
}

static void examine_peaks(struct examination *exam)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" PEAKS_FILE, exam->config->agent_state_dir);
    if (access(path, F_OK) == 0)
        finding(&exam->findings, FINDING_OK, "peaks", "measured, in %s", path);
    else if (errno == ENOENT)
        finding(
            &exam->findings, FINDING_NOTE, "peaks",
            "not measured, so rooflines use nominal ones\nrun 'jobmeter verify' on the idle node");
}

void examine_agent(struct examination *exam)
{
    const char *path = exam->config->agent_socket;
    struct reply reply = {0};

    if (ask_status(path, &reply) < 0) {
        explain_silence(exam, path);
    } else if (reply.header.magic != PROTOCOL_MAGIC || reply.header.version != PROTOCOL_VERSION) {
        finding(&exam->findings, FINDING_FAULT, "jobmeterd",
                "it speaks protocol %u, and this installation %d\nsystemctl restart jobmeterd",
                reply.header.version, PROTOCOL_VERSION);
    } else {
        finding(&exam->findings, FINDING_OK, "jobmeterd", "answers at %s", path);
        examine_abilities(exam, &reply);
        examine_outbox(&exam->findings, &reply);
        examine_self_check(exam);
        examine_peaks(exam);
    }
}
