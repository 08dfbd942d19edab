/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Made-up records, series and reports for the server's tests. */
#ifndef JOBMETER_T_SAMPLES_H
#define JOBMETER_T_SAMPLES_H

#include <netinet/in.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/net/auth.h"
#include "common/net/report.h"
#include "common/series_pack.h"

#define SAMPLE_UID 1000

/* A final record of one node of a step, with every quantity but energy_gpu: 4 CPU seconds, 1e9
 * FLOP and 100 J for each second. */
struct record sample_record(uint32_t job_id, uint32_t step_id, const char *node, int64_t start_s,
                            double seconds);

/* A full series over the record's time. Its bytes last until the next call. */
struct packed_series sample_series(const struct record *record);

struct node_report sample_report(void);

static inline void exit_unless(bool ok, const char *message)
{
    if (!ok) {
        log_line("%s", message);
        exit(EXIT_FAILURE);
    }
}

/* For a program that makes load: the address of the configured server, which must be on this host's
 * loopback. Also allows the program all the descriptors that it may have. */
int sample_prepare_load(const struct config *config, struct sockaddr_in *server,
                        struct error *error);

/* Add a whole HTTP request, sealed under a new key, to out. */
int sample_request(const struct config *config, const char *path, struct bytes body,
                   struct seal_key *key, struct buffer *out, struct error *error);

#endif
