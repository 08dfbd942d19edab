/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Load for a jobmeter-server on this host's loopback, by $JOBMETER_CONF.
 *
 *   load records FIRST COUNT [-- PROBE...]  jobs of two steps in batches of 100, 16 at a time
 *   load steps ID COUNT [-- PROBE...]       the same for the steps of one job
 *   load job ID NODES [-- PROBE...]         each node's record, series and report, all at once
 *   load reports FIRST NODES [-- PROBE...]  what each node with a running job sends, 64 at a time
 *   load trickle FIRST NODES [-- PROBE...]  the same, one at a time
 *   load rates FIRST NODES [-- PROBE...]    only the report, one at a time
 *
 * The batches are made and sealed before the clock starts, and the acknowledgements checked after
 * it stops: on a cluster, each node does that for itself. A node that is refused backs off as the
 * agent does. A batch is made anew for each further try, and if its credential has grown old.
 * Meanwhile the PROBE command runs over and over. Prints one JSON object.
 *
 * With $LOAD_SINCE the nodes are those of t/acct/fill, and their running jobs began at that time.
 */
#include <event2/event.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/net/auth.h"
#include "common/net/batch.h"
#include "common/net/client.h"
#include "store/outbox.h"
#include "t/server/samples.h"

#define BATCH_RECORDS 100
#define MAX_PROBES 100000
#define MAX_TRIES 20
#define LONG_AGO 1767225600 /* so that a second run updates what the first has stored */

struct sending {
    size_t index;
    double made_at;
    struct seal_key key;
    char *request;
    size_t size;
    size_t written;
    char answer[1024];
    size_t answered;
    struct event *event;
    int tries;
};

static const char *mode; /* the arguments */
static uint32_t first;
static size_t count;
static const char *since;

static struct config *config;
static struct error error;
static struct event_base *base;
static struct sockaddr_in server;
static struct sending *sendings;
static size_t nsendings, nstarted, nretries;
static atomic_bool probing, finished;
static double probes[MAX_PROBES];
static size_t nprobes;

static void add_item(struct batch_writer *batch, struct outbox_item *item)
{
    (item->kind == OUTBOX_SERIES ? batch_add_series : batch_add_record)(batch, item->json);
    free(item);
}

/* Two steps that run, their series, and what was idle. */
static void fill_running(struct batch_writer *batch, uint32_t job_id, const char *node)
{
    int64_t now = epoch_ms() / 1000, began = since ? strtoll(since, NULL, 10) : LONG_AGO;
    struct record record = sample_record(JOB_IDLE, 0, node, began, (double)(now - began) + 0.5);
    struct packed_series series;

    record.revision = (uint32_t)now;
    add_item(batch, outbox_item_of_record(&record));
    record.origin.job_id = job_id;
    record.state = RECORD_RUNNING;
    add_item(batch, outbox_item_of_record(&record));
    record.step_id = STEP_BATCH;
    add_item(batch, outbox_item_of_record(&record));
    series = sample_series(&record);
    add_item(batch, outbox_item_of_series(&series));
}

static bool in_batches(void)
{
    return strcmp(mode, "records") == 0 || strcmp(mode, "steps") == 0;
}

static void fill(struct batch_writer *batch, const char *node, size_t index)
{
    int64_t start = epoch_ms() / 1000 - 600;
    struct record record = sample_record(first, 0, node, start, 600 - (double)(index % 7) / 10);
    struct packed_series series = sample_series(&record);

    if (strcmp(mode, "job") == 0) {
        record.step_nodes = (uint32_t)count;
        add_item(batch, outbox_item_of_record(&record));
        add_item(batch, outbox_item_of_series(&series));
    } else if (!in_batches()) {
        fill_running(batch, first + (uint32_t)index, node);
    } else {
        for (size_t i = index * BATCH_RECORDS; i < (index + 1) * BATCH_RECORDS; i++) {
            record = sample_record(first + (uint32_t)(i / 2), i % 2 ? 0 : STEP_BATCH, node, start,
                                   1 + (double)(i % 599));
            if (strcmp(mode, "steps") == 0)
                record = sample_record(first, (uint32_t)i, node, start, 1);
            add_item(batch, outbox_item_of_record(&record));
        }
    }
}

static void prepare(struct sending *sending)
{
    size_t index = sending->index;
    bool is_job = strcmp(mode, "job") == 0;
    struct node_report report = sample_report();
    char node[NAME_SIZE];
    struct batch_head head = {.cluster = "", .node = node};
    struct job_rates job = {first + (is_job ? 0 : (uint32_t)index), SAMPLE_UID, 4};
    struct batch_writer batch;
    struct buffer request = {0};

    for (int q = 0; q < NQUANTITIES; q++)
        job.rates[q] = amount_of(report.rates[q], QUALITY_MEASURED);
    job.rates[Q_FLOPS].value = (double)epoch_ms(); /* SQLite does not write what has not changed */
    report.njobs = 1;
    report.jobs = &job;
    head.report = report_to_json(&report);
    snprintf(node, sizeof node, since ? "n%03zu" : "load%05zu", since ? index + 1 : index);
    exit_unless(batch_begin(&batch, &head) == 0, "out of memory");
    if (strcmp(mode, "rates") != 0)
        fill(&batch, node, index);
    exit_unless(batch_end(&batch) == 0, "out of memory");
    exit_unless(sample_request(config, PATH_BATCH,
                               (struct bytes){(unsigned char *)batch.text, batch.size},
                               &sending->key, &request, &error) == 0,
                error.text);
    free(sending->request);
    sending->made_at = steady_seconds();
    sending->request = (char *)request.data;
    sending->size = request.size;
    free(batch.text);
    json_decref(head.report);
}

/* Nodes report in no order, and so share few of the database's pages. */
static void shuffle(void)
{
    srand48(getpid());
    for (size_t i = nsendings; i > 1; i--) {
        struct sending *other = &sendings[(size_t)lrand48() % i], last = sendings[i - 1];

        sendings[i - 1] = *other;
        *other = last;
    }
}

static void on_event(evutil_socket_t fd, short what, void *arg);

static void watch(struct sending *sending, int fd, short what, const struct timeval *timeout)
{
    if (sending->event)
        event_free(sending->event);
    sending->event = event_new(base, fd, what, on_event, sending);
    event_add(sending->event, timeout);
}

static void start(struct sending *sending)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    ssize_t sent;

    exit_unless(fd >= 0, "out of descriptors; raise ulimit -n");
    exit_unless(++sending->tries <= MAX_TRIES, sending->answer);
    if (sending->tries > 1 || steady_seconds() - sending->made_at > AUTH_LIFETIME_S / 2.0)
        prepare(sending);
    sending->answered = 0;
    (void)!connect(fd, (struct sockaddr *)&server, sizeof server);
    sent = send(fd, sending->request, sending->size, MSG_NOSIGNAL);
    sending->written = sent > 0 ? (size_t)sent : 0;
    watch(sending, fd, sending->written < sending->size ? EV_WRITE : EV_READ, NULL);
}

static void ended(struct sending *sending, int fd)
{
    long pause_us = lround(1e6 * fmin(8, ldexp(0.25, sending->tries - 1)) * (1 + drand48()) / 2);

    close(fd);
    sending->answer[sending->answered] = '\0';
    if (strncmp(sending->answer, "HTTP/1.1 200", 12) != 0) {
        exit_unless(!sending->answered || strncmp(sending->answer, "HTTP/1.1 429", 12) == 0 ||
                        steady_seconds() - sending->made_at > AUTH_LIFETIME_S - 1,
                    sending->answer);
        nretries++;
        watch(sending, -1, 0, &(struct timeval){pause_us / 1000000, pause_us % 1000000});
    } else if (nstarted < nsendings) {
        start(&sendings[nstarted++]);
    }
}

static void on_event(evutil_socket_t fd, short what, void *arg)
{
    struct sending *s = arg;
    ssize_t n;

    if (what & EV_TIMEOUT) {
        start(s);
        return;
    }
    n = what & EV_WRITE ? send(fd, s->request + s->written, s->size - s->written, MSG_NOSIGNAL)
                        : read(fd, s->answer + s->answered, sizeof s->answer - 1 - s->answered);
    if (n <= 0) {
        ended(s, fd);
        return;
    }
    *(what & EV_WRITE ? &s->written : &s->answered) += (size_t)n;
    watch(s, fd, s->written < s->size ? EV_WRITE : EV_READ, NULL);
}

static void verify(struct sending *sending)
{
    const char *gap = strstr(sending->answer, "\r\n\r\n");
    struct bytes body = {(unsigned char *)sending->answer, sending->answered};
    struct buffer text = {0};
    struct seal seal;

    exit_unless(gap && take_bytes(&body, (size_t)(gap + 4 - sending->answer)), sending->answer);
    seal_init(&seal, &sending->key, SEAL_ANSWER, PATH_BATCH);
    exit_unless(seal_take(&seal, &body, &text) > 0, "an acknowledgement is not sealed");
    put_string(&text, "");
    exit_unless(strstr((char *)text.data, "\"rejected\":0"), (char *)text.data);
    free(text.data);
}

/* It starts before the sockets are open, with descriptors of its own: else each process that it
 * starts would first have to copy and close ten thousand. */
static void *probe(void *command)
{
    char **argv = command;
    posix_spawn_file_actions_t quiet;

    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    exit_unless(unshare(CLONE_FILES) == 0, "cannot unshare the descriptors");
    for (probing = true; !finished && nprobes < MAX_PROBES; usleep(50000)) {
        double began = steady_seconds();
        int status = -1;
        pid_t pid;

        if (posix_spawnp(&pid, argv[0], &quiet, NULL, argv, environ) == 0)
            waitpid(pid, &status, 0);
        exit_unless(status == 0, "the probe failed");
        probes[nprobes++] = 1000 * (steady_seconds() - began);
    }
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double run(size_t at_once, char **command)
{
    pthread_t prober;
    double seconds;

    if (command) {
        pthread_create(&prober, NULL, probe, command);
        while (!probing)
            usleep(1000);
    }
    seconds = steady_seconds();
    while (nstarted < nsendings && nstarted < at_once)
        start(&sendings[nstarted++]);
    event_base_dispatch(base);
    seconds = steady_seconds() - seconds;
    finished = true;
    if (command)
        pthread_join(prober, NULL);
    return seconds;
}

int main(int argc, char **argv)
{
    size_t at_once;
    double seconds;

    log_open("load", false);
    count = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    exit_unless(count >= BATCH_RECORDS && count <= 1000000, "see t/server/load.c for its usage");
    since = getenv("LOAD_SINCE");
    mode = argv[1];
    first = (uint32_t)strtoul(argv[2], NULL, 10);
    exit_unless((config = config_load(NULL, NULL, &error)), error.text);
    exit_unless(sample_prepare_load(config, &server, &error) == 0, error.text);

    nsendings = in_batches() ? count / BATCH_RECORDS : count;
    exit_unless((sendings = calloc(nsendings, sizeof *sendings)) && (base = event_base_new()),
                "out of memory");
    for (size_t i = 0; i < nsendings; i++) {
        sendings[i].index = i;
        prepare(&sendings[i]);
    }
    if (!in_batches())
        shuffle();
    at_once = strcmp(mode, "job") == 0 ? count : in_batches() ? 16 : 1;
    seconds = run(strcmp(mode, "reports") == 0 ? 64 : at_once, argc > 5 ? argv + 5 : NULL);
    for (size_t i = 0; i < nsendings; i++)
        verify(&sendings[i]);

    qsort(probes, nprobes, sizeof *probes, ascending);
    printf("{\"seconds\":%.3f,\"per_second\":%.0f,\"request_bytes\":%zu,\"retries\":%zu,\"probes\":"
           "%zu,"
           "\"probe_median_ms\":%.1f,\"probe_max_ms\":%.1f}\n",
           seconds, (double)count / seconds, sendings[0].size, nretries, nprobes,
           probes[nprobes / 2], probes[nprobes ? nprobes - 1 : 0]);
    return 0;
}
