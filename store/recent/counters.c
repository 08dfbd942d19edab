/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What nodes, accounts, partitions and jobs have used since the server started: the growth of their
 * records from one revision to the next. */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "store/query/row.h"
#include "store/recent/internal.h"

struct usage_counters counters_none(void)
{
    struct usage_counters counters;

    for (int q = 0; q < MAX_COUNTERS; q++)
        counters.of[q] = NAN;
    return counters;
}

struct usage_counters counters_of(const struct amount of[NQUANTITIES])
{
    struct usage_counters counters = counters_none();
    double *next = counters.of;

    for (bit_set left = quantities_with_counters(); left && next < counters.of + MAX_COUNTERS;
         left &= left - 1)
        *next++ = amount_has_value(&of[first_bit(left)]) ? of[first_bit(left)].value : NAN;
    return counters;
}

double usage_counter(const struct usage_counters *counters, enum quantity quantity)
{
    bit_set set = quantities_with_counters();
    size_t index = count_bits(set & (BIT(quantity) - 1));

    return set & BIT(quantity) && index < MAX_COUNTERS ? counters->of[index] : NAN;
}

static void add(struct usage_counters *sum, const struct usage_counters *part)
{
    for (int q = 0; q < MAX_COUNTERS; q++)
        if (!isnan(part->of[q]))
            sum->of[q] = part->of[q] + (isnan(sum->of[q]) ? 0 : sum->of[q]);
}

void counters_grow(struct recent *recent, struct recent_node *node, struct owner *owner,
                   const struct usage_counters *before, struct usage_counters *now)
{
    struct usage_counters growth;

    for (int q = 0; q < MAX_COUNTERS; q++) {
        now->of[q] = fmax(now->of[q], before->of[q]);
        growth.of[q] = now->of[q] - (isnan(before->of[q]) ? 0 : before->of[q]);
    }
    add(&recent->counters, &growth);
    add(&node->counters, &growth);
    add(&owner->counters, &growth);
    if (owner->share)
        add(&owner->share->counters, &growth);
}

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    int order = strcmp(a->account, b->account);

    return order ? order : strcmp(a->partition, b->partition);
}

static struct share *find_share(struct recent *recent, const char *account, const char *partition)
{
    struct share **found = tfind(&(struct share){.account = account, .partition = partition},
                                 &recent->share_tree, compare_shares);
    struct share *share;
    char *second;

    if (found)
        return *found;
    if (!(share = malloc(sizeof *share + strlen(account) + strlen(partition) + 2)))
        return NULL;
    second = stpcpy(share->texts, account) + 1;
    stpcpy(second, partition);
    share->account = share->texts;
    share->partition = second;
    share->counters = counters_none();
    if (!tsearch(share, &recent->share_tree, compare_shares)) {
        free(share);
        return NULL;
    }
    share->next = recent->shares;
    return recent->shares = share;
}

void counters_book(struct recent *recent, struct owner *job, const char *account,
                   const char *partition)
{
    if ((job->share = find_share(recent, account, partition)))
        add(&job->share->counters, &job->counters);
}

static void move_job(const void *node, VISIT when, void *arg)
{
    struct owner *job = *(struct owner *const *)node;
    struct share **from_to = arg;

    (void)when;
    if (job->share == from_to[0])
        job->share = from_to[1];
}

/* Needs the lock. */
static void merge_share(struct recent *recent, struct share *share, struct share *into)
{
    struct share **link = &recent->shares;

    add(&into->counters, &share->counters);
    twalk_r(recent->owners, move_job, (struct share *[]){share, into});
    while (*link != share)
        link = &(*link)->next;
    *link = share->next;
    tdelete(share, &recent->share_tree, compare_shares);
    free(share);
}

void counters_forget_accounts(struct store *store,
                              bool (*is_forgotten)(struct store *store, const char *account))
{
    struct recent *recent = store->recent;

    for (struct share *share = recent ? recent->shares : NULL, *next, *into; share; share = next) {
        next = share->next;
        if (!is_forgotten(store, share->account))
            continue;
        pthread_mutex_lock(&recent->lock);
        if ((into = find_share(recent, ROW_FORGOTTEN, share->partition)) && into != share)
            merge_share(recent, share, into);
        pthread_mutex_unlock(&recent->lock);
    }
}

void counters_destroy(struct recent *recent)
{
    tdestroy(recent->share_tree, free);
}

struct walk {
    void (*visit)(const struct counted_jobs *jobs, void *arg);
    void *arg;
};

static void visit_job(const void *node, VISIT when, void *arg)
{
    const struct owner *job = *(const struct owner *const *)node;
    const struct walk *walk = arg;

    if ((when == leaf || when == postorder) && job->share && !job->has_ended)
        walk->visit(&(struct counted_jobs){job->share->account, job->share->partition, job->job_id,
                                           job->user, job->counters},
                    walk->arg);
}

void recent_each_counted(const struct store *store, bool each_job,
                         void (*visit)(const struct counted_jobs *jobs, void *arg), void *arg)
{
    struct recent *recent = store->recent;

    pthread_mutex_lock(&recent->lock);
    for (const struct share *share = recent->shares; share && !each_job; share = share->next)
        visit(&(struct counted_jobs){share->account, share->partition, 0, "", share->counters},
              arg);
    if (each_job)
        twalk_r(recent->owners, visit_job, &(struct walk){visit, arg});
    pthread_mutex_unlock(&recent->lock);
}

struct usage_counters recent_cluster_counters(const struct store *store)
{
    struct usage_counters counters;

    pthread_mutex_lock(&store->recent->lock);
    counters = store->recent->counters;
    pthread_mutex_unlock(&store->recent->lock);
    return counters;
}
