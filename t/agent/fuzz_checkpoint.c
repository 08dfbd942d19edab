/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A checkpoint of any format, which is given the digest that a fuzzer could not guess. The agent
 * must be able to go on from whatever it restores. */
#include "t/unit.h"

#include <sodium.h>

#include "agent/jobs/checkpoint.h"
#include "agent/records/live_rates.h"
#include "t/agent/fake_node.h"

static void go_on(void)
{
    struct buffer saved = {0};
    struct live_rates live;

    live_rates_init(&live, fake.node);
    fake_pass(10);
    attribute_sample(fake.node, steady_seconds());
    live_rates_sample(&live, fake.node);
    for (const struct step *step = first_step(fake.node->jobs); step; step = step->next) {
        struct record record;

        fill_record(fake.node, step, &record);
        json_decref(record_to_json(&record));
        json_decref(record.devices);
        amounts_of_job(fake.node, step->job, &record.amounts);
    }
    checkpoint_save(fake.node, &saved);
    free(saved.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t digest[crypto_hash_sha256_BYTES];
    struct buffer checkpoint = {0};

    crypto_hash_sha256(digest, data, size);
    put_bytes(&checkpoint, data, size);
    put_bytes(&checkpoint, digest, sizeof digest);
    fake_open("pack:2 core:3 pu:2");
    checkpoint_restore(fake.node, (struct bytes){checkpoint.data, checkpoint.size}, NULL);
    go_on();
    fake_close();
    free(checkpoint.data);
    return 0;
}
