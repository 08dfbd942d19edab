/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter.so: tells jobmeterd when a step starts and ends. Every hook succeeds, because a hook
 * that fails, hangs or crashes can drain the node. */
#include <errno.h>
#include <poll.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/channel.h"
#include "plugin/gpus.h"
#include "plugin/note.h"
#include "plugin/option.h"
#include "plugin/prolog.h"
#include "plugin/step_name.h"

SPANK_PLUGIN(jobmeter, 1)

#define DEFAULT_TIMEOUT_MS 200

/* slurmstepd's own. A SPANK plugin is built for one release, within which the layout holds. */
extern slurm_conf_t slurm_conf __attribute__((weak));

/* A slurmstepd serves one step. Under contain_spank the task hooks run in a clone that shares this
 * memory, but whose descriptors die with it; so only init may keep one. */
static struct {
    struct request request;
    struct sockaddr_un address;
    int fd;
    bool fd_works;
    bool active;
    bool unanswered;
    bool complained;
    int64_t budget_ns;
    int64_t released_ns; /* 0 until the start is told */
    uint32_t forked;
    uint32_t exited;
    bool left_note; /* of its start */
    int register_fd;
} step = {.fd = -1, .register_fd = -1};

static void complain(int error)
{
    const char *advice = "run \"jobmeter doctor\" on this node";

    if (error == EPROTO)
        advice = "it is of another version, so upgrade both together and restart it";
    if (!step.complained)
        slurm_info(
            "jobmeter: job %u is not fully measured: no answer from jobmeterd at %s (%s); %s",
            step.request.job_id, step.address.sun_path, strerror(error), advice);
    step.complained = true;
}

/* An agent that left a request unanswered gets no more of the step's time until it speaks. */
static void set_deadline(int64_t now_ns)
{
    struct pollfd late_reply = {.fd = step.fd_works ? step.fd : -1, .events = POLLIN};
    int64_t wait_ns = step.budget_ns;

    if (wait_ns < 0 || (step.unanswered && poll(&late_reply, 1, 0) <= 0))
        wait_ns = 0;
    step.request.deadline_ns = now_ns + wait_ns;
}

static int exchange(int fd, struct reply *reply)
{
    if (channel_send(fd, &step.request) < 0)
        return -1;
    return reply ? channel_receive(fd, &step.request, reply) : 0;
}

/* After an agent's restart, each request has a connection of its own. */
static int exchange_anew(struct reply *reply)
{
    int fd = channel_connect(&step.address, step.request.deadline_ns);

    if (fd < 0)
        return -1;
    step.request.flags |= REQUEST_TRANSIENT;
    int rc = exchange(fd, reply);
    int error = errno;

    close(fd);
    errno = error;
    return rc;
}

/* With reply NULL, do not wait for one. */
static int tell_agent(enum request_type type, struct reply *reply)
{
    int64_t began_ns = protocol_now_ns();
    int rc = -1;

    step.request.type = type;
    set_deadline(began_ns);
    if (step.fd_works) {
        rc = exchange(step.fd, reply);
        step.fd_works = rc == 0 || errno == ETIMEDOUT || errno == EPROTO;
    }
    if (!step.fd_works)
        rc = exchange_anew(reply);
    step.unanswered = rc < 0 && errno == ETIMEDOUT;
    if (rc < 0)
        complain(errno);
    step.budget_ns -= protocol_now_ns() - began_ns;
    return rc;
}

static int read_arguments(int argc, char **argv)
{
    const char *path = PROTOCOL_SOCKET;
    const char *node = getenv("SLURMD_NODENAME");

    step.budget_ns = DEFAULT_TIMEOUT_MS * NS_PER_MS;
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], "socket=", 7) == 0)
            path = argv[i] + 7;
        else if (strncmp(argv[i], "timeout=", 8) == 0 && channel_parse_timeout(argv[i] + 8) > 0)
            step.budget_ns = channel_parse_timeout(argv[i] + 8);
        else
            slurm_info("jobmeter: plugstack.conf: ignoring \"%s\"; use socket=PATH or "
                       "timeout=MILLISECONDS (1 to 60000)",
                       argv[i]);
    }
    /* The last quarter is left for the energy plugin. */
    step.budget_ns = step.budget_ns / 4 * 3;
    if (channel_address(&step.address, path, node ? node : "") == 0)
        return 0;
    slurm_info("jobmeter: plugstack.conf: socket=%s must be an absolute path of under %zu bytes",
               path, sizeof(step.address.sun_path));
    return -1;
}

static void get_variable(spank_t spank, const char *name, char *text, size_t size)
{
    if (spank_getenv(spank, name, text, (int)size) != ESPANK_SUCCESS)
        text[0] = '\0';
}

/* A name that does not fit is left out, since a part of it would be another's. */
static void copy_name(char *to, size_t size, const char *name)
{
    if (name && strlen(name) < size)
        snprintf(to, size, "%s", name);
}

/* Of a list such as "0-3,8". */
static uint32_t count_cores(const char *list)
{
    uint32_t count = 0;

    for (char *end; list && *list; list = end + (*end != '\0')) {
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        if (end == list || last < first)
            return 0;
        count += (uint32_t)(last - first + 1);
    }
    return count;
}

static int describe_step(spank_t spank, struct request *request)
{
    char *cores = NULL, *job_cores = NULL;
    struct job_facts facts;
    char nodes[16];
    uid_t uid;

    if (spank_get_item(spank, S_JOB_ID, &request->job_id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_STEPID, &request->step_id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_UID, &uid) != ESPANK_SUCCESS)
        return -1;
    request->uid = uid;
    request->wait_status = -1;
    request->stepd_pid = getpid();
    request->pid_namespace = protocol_pid_namespace();
    spank_get_item(spank, S_JOB_NODEID, &request->node_index);
    spank_get_item(spank, S_JOB_NNODES, &request->step_nodes);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &request->ntasks);
    spank_get_item(spank, S_STEP_ALLOC_CORES, &cores);
    copy_name(request->cores, sizeof(request->cores), cores);
    spank_get_item(spank, S_JOB_ALLOC_CORES, &job_cores);
    request->job_cores = count_cores(job_cores);
    copy_name(request->node, sizeof(request->node), getenv("SLURMD_NODENAME"));
    copy_name(request->cluster, sizeof(request->cluster),
              &slurm_conf ? slurm_conf.cluster_name : NULL);
    if (request->step_id < SLURM_INTERACTIVE_STEP) {
        spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &request->step_tasks);
        step_name_get(spank, request->name, sizeof(request->name));
    }
    get_variable(spank, "SLURM_JOB_NUM_NODES", nodes, sizeof(nodes));
    request->job_nodes = (uint32_t)strtoul(nodes, NULL, 10);
    bool has_facts = request->step_id == SLURM_EXTERN_CONT &&
                     prolog_read_facts(step.address.sun_path, request->job_id, &facts);

    if (has_facts)
        memcpy(request->partition, facts.partition, sizeof(request->partition) - 1);
    gpus_describe(spank, has_facts ? &facts : NULL, request);
    return 0;
}

static int job_prolog(spank_t spank, int argc, char **argv)
{
    if (read_arguments(argc, argv) == 0)
        prolog_leave_facts(spank, step.address.sun_path);
    return ESPANK_SUCCESS;
}

/* If any plugin has this hook, slurmd starts one more process for every job. So the plugin has it
 * only where it is needed: dlsym() asks this function. */
__attribute__((used)) static spank_f *find_job_prolog(void)
{
    return prolog_is_needed() ? job_prolog : NULL;
}

int slurm_spank_job_prolog(spank_t spank, int argc, char **argv)
    __attribute__((ifunc("find_job_prolog")));

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    option_register(spank);
    if (spank_context() == S_CTX_LOCAL)
        step_name_prepare();
    if (!spank_remote(spank) || read_arguments(argc, argv) < 0 ||
        describe_step(spank, &step.request) < 0)
        return ESPANK_SUCCESS;
    int64_t began_ns = protocol_now_ns();

    step.fd = channel_connect(&step.address, began_ns + step.budget_ns);
    step.fd_works = step.fd >= 0;
    step.unanswered = step.fd < 0 && errno == ETIMEDOUT;
    if (step.fd < 0)
        step.register_fd = note_register(step.address.sun_path, &step.request);
    step.budget_ns -= protocol_now_ns() - began_ns;
    step.active = true;
    return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    struct request *request = &step.request;
    struct reply reply;
    struct timespec now;
    pid_t pid;

    (void)argc, (void)argv;
    if (!step.active || step.released_ns)
        return ESPANK_SUCCESS;
    if (step.forked < PROTOCOL_MAX_TASKS &&
        spank_get_item(spank, S_TASK_PID, &pid) == ESPANK_SUCCESS && pid > 0)
        request->pids[step.forked] = pid;
    if (++step.forked < request->ntasks && request->step_id != SLURM_EXTERN_CONT)
        return ESPANK_SUCCESS;

    option_get(spank, request->options, sizeof(request->options));
    if (request->step_id != SLURM_EXTERN_CONT)
        get_variable(spank, "SLURM_JOB_PARTITION", request->partition, sizeof(request->partition));
    clock_gettime(CLOCK_REALTIME, &now);
    request->start_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS;
    if (tell_agent(REQUEST_START, &reply) == 0)
        request->flags |= REQUEST_ANNOUNCED;
    else
        step.left_note = note_leave(step.address.sun_path, request);
    step.released_ns = protocol_now_ns();
    return ESPANK_SUCCESS;
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void describe_end(struct request *request)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_CHILDREN, &usage);
    request->cpu_time_us = microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
    request->system_time_us = microseconds(usage.ru_stime);
    request->flags |= REQUEST_HAS_SYSTEM_TIME;
    request->max_rss_bytes = (int64_t)usage.ru_maxrss * 1024;
    if (!request->elapsed_ns)
        request->elapsed_ns = protocol_now_ns() - step.released_ns;
}

/* The last hook from which text still reaches srun's standard error. */
int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    struct reply reply;
    char *rest;
    int status;

    (void)argc, (void)argv;
    if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) == ESPANK_SUCCESS) {
        step.request.signalled += WIFSIGNALED(status);
        if (status > step.request.wait_status)
            step.request.wait_status = status;
    }
    if (!step.released_ns || ++step.exited != step.request.ntasks)
        return ESPANK_SUCCESS;
    describe_end(&step.request);
    if (tell_agent(REQUEST_STOP, &reply) < 0)
        return ESPANK_SUCCESS;
    for (char *line = strtok_r(reply.text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        slurm_spank_log("%s", line);
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    bool stop_is_told = step.request.elapsed_ns;
    struct reply reply;

    (void)spank, (void)argc, (void)argv;
    if (step.left_note && !note_withdraw(step.address.sun_path, &step.request))
        step.request.flags |= REQUEST_ANNOUNCED;
    if (step.released_ns) {
        describe_end(&step.request);
        /* The extern step has no task to end. Its cgroup goes as soon as this hook returns. */
        if (!stop_is_told)
            tell_agent(REQUEST_STOP, &reply);
        if (tell_agent(REQUEST_GOODBYE, NULL) < 0)
            note_leave(step.address.sun_path, &step.request);
    }
    if (step.request.step_id == SLURM_EXTERN_CONT)
        prolog_remove_facts(step.address.sun_path, step.request.job_id);
    if (step.fd >= 0)
        close(step.fd);
    if (step.register_fd >= 0)
        close(step.register_fd);
    return ESPANK_SUCCESS;
}
