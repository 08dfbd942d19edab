/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/server/samples.h"

#include <stdio.h>
#include <sys/resource.h>

#include "common/net/address.h"

struct record sample_record(uint32_t job_id, uint32_t step_id, const char *node, int64_t start_s,
                            double seconds)
{
    struct record record;

    record_init(&record);
    snprintf(record.origin.node, NAME_SIZE, "%s", node);
    snprintf(record.group, NAME_SIZE, "default");
    record.origin.job_id = job_id;
    record.origin.uid = SAMPLE_UID;
    record.origin.start_ms = 1000 * start_s;
    record.step_id = step_id;
    record.step_nodes = 1;
    record.revision = 2;
    record.state = RECORD_ENDED;
    record.end_ms = record.origin.start_ms + (int64_t)(1000 * seconds);
    record.elapsed = seconds;
    record.cpus = 4;
    record.wait_status = 0;
    for (int q = 0; q < NQUANTITIES; q++)
        record.amounts.of[q] = amount_of(seconds * 1234567891.7 * (q + 1), QUALITY_MEASURED);
    record.amounts.of[Q_CPU_TIME].value = record.amounts.of[Q_CORE_TIME].value = 4 * seconds;
    record.amounts.of[Q_FLOPS].value = 1e9 * seconds;
    record.amounts.of[Q_ENERGY].value = 100 * seconds;
    record.amounts.of[Q_ENERGY_PACKAGE].value = 80 * seconds;
    record.amounts.of[Q_ENERGY_DRAM].value = 20 * seconds;
    record.amounts.of[Q_ENERGY_GPU] = amount_not_applicable("the job has no GPUs");
    return record;
}

struct packed_series sample_series(const struct record *record)
{
    static struct buffer bytes;
    int64_t point_ms = (record->end_ms - record->origin.start_ms) / SERIES_MAX_POINTS + 1;
    struct series series = {0};

    for (int i = 0; i < SERIES_MAX_POINTS; i++) {
        series_append(&series, (i + 1) * point_ms, false);
        for (int q = 0; q < NQUANTITIES; q++)
            if (quantity_has_rate(q))
                series_put(&series, q, NULL,
                           record->amounts.of[q].value / SERIES_MAX_POINTS * (i % 2 ? 1.1 : 0.9),
                           1);
    }
    bytes.size = 0;
    series_pack(&series, &bytes);
    series_release(&series);
    return (struct packed_series){record->origin, record->revision, bytes};
}

struct node_report sample_report(void)
{
    return (struct node_report){
        .hardware = {"icx", "Made-up CPU", 2, 32, 64, 0, 2e12, 4e12, 3e11, false},
        .interval = 30,
        .cpus_held = 4,
        .rates = {[Q_CPU_TIME] = 4,
                  [Q_INSTRUCTIONS] = 8e9,
                  [Q_CYCLES] = 1e10,
                  [Q_FLOPS] = 1e9,
                  [Q_MEM_BYTES] = 2e9,
                  [Q_ENERGY] = 100},
    };
}

int sample_prepare_load(const struct config *config, struct sockaddr_in *server,
                        struct error *error)
{
    struct address address;
    struct rlimit files;

    if (address_parse(&address, "server", config->cluster_server, error) < 0)
        return -1;
    if (strcmp(address.host, "127.0.0.1") != 0)
        return fail(error, "the server must be on 127.0.0.1");
    *server = (struct sockaddr_in){AF_INET, htons(address.port), {htonl(INADDR_LOOPBACK)}};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return 0;
}

int sample_request(const struct config *config, const char *path, struct bytes body,
                   struct seal_key *key, struct buffer *out, struct error *error)
{
    char head[1024], *credential;
    uid_t server;

    if (auth_find_user("server_user", config->cluster_server_user, &server, error) < 0 ||
        !(credential = auth_new_key(config, server, NULL, key, error)))
        return -1;
    snprintf(head, sizeof head,
             "POST %s HTTP/1.1\r\nContent-Length: %zu\r\nAuthorization: " AUTH_SCHEME "%s\r\n\r\n",
             path, body.size + SEAL_OVERHEAD, credential);
    free(credential);
    put_bytes(out, head, strlen(head));
    seal_request(key, path, body, out);
    return out->failed ? fail(error, "out of memory") : 0;
}
