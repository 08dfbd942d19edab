/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/pool.h"

#include <stdlib.h>
#include <unistd.h>

struct pool {
    const struct pool_plan *plan;
    void *arg;
    pthread_mutex_t lock;
    pthread_cond_t work;
    struct call *first;
    struct call *last;
    size_t ncalls;
    size_t bytes;
    bool stopping;
    size_t nidle;
    size_t nthreads;
    pthread_t threads[];
};

/* Under the lock, with a call waiting. */
static struct call *take(struct pool *pool)
{
    struct call *first = pool->first, *last = first;
    size_t count = 1, bytes = first->size;

    while (last->next && count < pool->plan->calls_at_once &&
           bytes + last->next->size <= pool->plan->bytes_at_once) {
        last = last->next;
        count++;
        bytes += last->size;
    }
    pool->first = last->next;
    pool->ncalls -= count;
    pool->bytes -= bytes;
    last->next = NULL;
    return first;
}

static void *run(void *arg)
{
    struct pool *pool = arg;

    /* On Linux this is of the one thread. */
    (void)!nice(pool->plan->niceness);
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (pool->first) {
            struct call *calls = take(pool);

            pthread_mutex_unlock(&pool->lock);
            pool->plan->work(calls, pool->arg);
            pthread_mutex_lock(&pool->lock);
        } else {
            pool->nidle++;
            pthread_cond_wait(&pool->work, &pool->lock);
            pool->nidle--;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_create(const struct pool_plan *plan, void *arg)
{
    struct pool *pool = calloc(1, sizeof *pool + plan->max_threads * sizeof(pthread_t));

    if (pool) {
        pool->plan = plan;
        pool->arg = arg;
        pthread_mutex_init(&pool->lock, NULL);
        pthread_cond_init(&pool->work, NULL);
    }
    return pool;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->nthreads; i++)
        pthread_join(pool->threads[i], NULL);
    for (struct call *call = pool->first, *next; call; call = next) {
        next = call->next;
        call_refuse(call, HTTP_BUSY, BUSY_TEXT);
    }
    free(pool);
}

void pool_submit(struct pool *pool, struct call *call)
{
    const struct pool_plan *plan = pool->plan;
    bool taken;

    pthread_mutex_lock(&pool->lock);
    if (pool->nidle <= pool->ncalls && pool->nthreads < plan->max_threads &&
        pthread_create(&pool->threads[pool->nthreads], NULL, run, pool) == 0)
        pool->nthreads++;
    taken = pool->nthreads > 0 && pool->ncalls < plan->max_waiting_calls &&
            pool->bytes + call->size <= plan->max_waiting_bytes;
    if (taken) {
        call->next = NULL;
        *(pool->first ? &pool->last->next : &pool->first) = call;
        pool->last = call;
        pool->ncalls++;
        pool->bytes += call->size;
        pthread_cond_signal(&pool->work);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!taken)
        call_refuse(call, HTTP_BUSY, BUSY_TEXT);
}
