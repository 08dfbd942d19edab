/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm's commands print. The first byte chooses the command, where "u" is sacct for an
 * import, and "r" stands for scontrol, sacctmgr and sinfo. "|" is the delimiter. What is read goes
 * into a database. */
#include <stdlib.h>
#include <string.h>

#include "server/replies.h"
#include "store/import.h"
#include "store/site.h"
#include "store/write.h"

static struct store *store;

static int put(const struct facts *facts, void *importing, struct error *error)
{
    if ((importing ? store_import(store, importing, facts, error)
                   : store_put_facts(store, facts, error)) < 0)
        abort();
    return 0;
}

static void check(bool holds)
{
    if (!holds)
        abort();
}

/* A parser changes its line, so each gets a copy. It lasts until the next call. */
static char *copy_of(const char *line)
{
    static char *copy;

    free(copy);
    check((copy = strdup(line)));
    return copy;
}

static void read_replies(char *text)
{
    struct slurm_config config = SLURM_CONFIG_DEFAULT;
    struct node_memories memories = {0};
    struct reply_account account;
    struct reply_user user;
    struct reply_node node;

    for (const char *line; (line = strsep(&text, "\n"));) {
        reply_take_setting(copy_of(line), &config);
        reply_take_node_memory(copy_of(line), &memories);
        if (reply_read_user(copy_of(line), &user))
            check(!strchr(user.name, '|') &&
                  store_put_coordinator(store, 1, user.coordinates, NULL) == 0);
        if (reply_read_account(copy_of(line), &account))
            check(*account.parent &&
                  store_put_account(store, account.name, account.parent, NULL) == 0);
        if (reply_read_node(copy_of(line), &node))
            check(!strchr(node.name, '|') && !strchr(node.host, '.') && *node.state);
    }
    check(config.sample_seconds >= 0 && memories.count <= MAX_NODE_MEMORIES &&
          store_put_cluster(store, config.cluster, NULL) == 0);
}

static void read_listing(uint8_t command, char *text, size_t size)
{
    struct listing listing = {
        .kind = command % NLISTING_KINDS, .has_usage = command == 'u', .delimiter = "|"};
    struct importing importing = {.sample_seconds = 30};

    check(listing_parse(&listing, text, size, put, listing.has_usage ? &importing : NULL, NULL) <=
          (ssize_t)size);
    check(store_import_end_job(store, &importing, NULL) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unsigned uses;
    /* Only the replies end in a NUL, so that a sanitizer sees a listing being read past its end. */
    char *text = size > 1 ? calloc(size - 1 + (data[0] == 'r'), 1) : NULL;

    if (!text)
        return 0;
    if (uses++ % 256 == 0) {
        store_close(store);
        store = store_open(":memory:", STORE_CREATE, NULL);
    }
    memcpy(text, data + 1, size - 1);
    check(store && store_begin(store, NULL) == 0);
    if (data[0] == 'r')
        read_replies(text);
    else
        read_listing(data[0], text, size - 1);
    check(store_commit_all(store, NULL) == 0);
    free(text);
    return 0;
}
