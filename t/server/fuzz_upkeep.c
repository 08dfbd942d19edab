/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The requests of "jobmeter db prune", "forget" and "import". The first two are carried out on a
 * small database, and then undone. No request may make the database fail or change a sum, and one
 * that is refused, or only counts, may change nothing. */
#include <stdlib.h>

#include "server/upkeep_json.h"
#include "store/internal.h"
#include "t/acct/fixture.h"

#define JOB(id, uid, user, nodes, end)                                                             \
    "{\"job\": {\"job_id\": " #id ", \"uid\": " #uid ", \"user\": \"" user "\","                   \
    " \"account\": \"def-" user "\", \"nodelist\": \"" nodes "\", \"time_start\": 10" end "},"     \
    " \"steps\": [{\"read_at\": 15, \"quantities\": {\"cpu_time\": " #id "}}]}"

#define SUMS "SELECT 1000 * count(*) + total(cpu_time) FROM jobs"
#define NAMES                                                                                      \
    "SELECT total(job_id + uid + length(account || nodelist)) + (SELECT count(*) FROM "            \
    "forgotten_users) + (SELECT total(length(name)) FROM nodes) FROM jobs"

static void check(bool holds)
{
    if (!holds)
        abort();
}

static struct store *open_store(void)
{
    static const char *const jobs[] = {JOB(1, 1000, "ada", "n[1-2]", ", \"time_end\": 20"),
                                       JOB(2, 1001, "bob", "n2", ", \"time_end\": 20"),
                                       JOB(3, 1002, "eve", "n3", "")};
    struct store *store = store_open(":memory:", STORE_CREATE, NULL);

    check(store && store_begin(store, NULL) == 0);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        check(fixture_put_text(store, jobs[i], NULL) == 0);
    check(store_commit_all(store, NULL) == 0);
    return store;
}

static void check_answer(json_t *answer)
{
    check(answer);
    json_decref(answer);
}

static void forget(struct store *store, struct forgetting *forgetting)
{
    int64_t names = sql_number(&store->sql, NAMES, NULL);
    int rc = store_forget_step(store, forgetting, NULL);

    check(rc >= 0);
    if (rc == 0 || forgetting->only_count)
        check(sql_number(&store->sql, NAMES, NULL) == names);
    check_answer(forgetting_to_json(forgetting));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct store *store;
    json_t *request = json_loadb((const char *)data, size, 0, NULL);
    struct forgetting forgetting;
    struct import_slice slice;
    struct pruning pruning;
    int64_t sums;

    if (!request)
        return 0;
    if (!store)
        store = open_store();
    check(store_begin(store, NULL) == 0);
    sums = sql_number(&store->sql, SUMS, NULL);
    if (pruning_from_json(&pruning, request, NULL) == 0) {
        check(store_prune_step(store, &pruning, NULL) == 0 && pruning.is_done);
        check_answer(pruning_to_json(&pruning));
    }
    if (forgetting_from_json(&forgetting, request, NULL) == 0)
        forget(store, &forgetting);
    if (import_slice_from_json(&slice, request, NULL) == 0) {
        check(slice.from > 0 && slice.from < slice.until);
        check_answer(import_slice_to_json(&slice));
    }
    check(sums > 0 && sql_number(&store->sql, SUMS, NULL) == sums);
    store_rollback(store);
    json_decref(request);
    return 0;
}
