/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A packed sum is its count of jobs, its scopes and its plain numbers, its tallies, and for a node
 * its findings. A tally is a byte of flags, and then only what the tally before it does not tell.
 */
#include "report/model/rollup.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/grow.h"

/* Raise this when the layout or the arithmetic of sums changes between releases' versions. */
#define FORMAT 1

#define QUALITY_MASK 7U
#define HAS_VALUE 8U
#define HAS_LOSS 16U
#define HAS_WEIGHT 32U
#define HAS_REASON 64U
#define HAS_NEW_REASON 128U

struct group {
    struct rollup_sum sum;
    struct usage usage;
    struct findings *findings;
    char labels[];
};

struct rollup_builder {
    struct rollup rollup;
    void *tree;
    struct group **groups;
    size_t ngroups;

    struct row **rows; /* of the current job */
    size_t nrows;

    struct rollup_sum *sums;
    int64_t *exceptions;
    size_t nexceptions;
};

static uint32_t hash_text(uint32_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 16777619;
    while (*text++);
    return hash;
}

int64_t rollup_version(void)
{
    uint32_t hash = hash_text(FORMAT + 256 * sizeof(struct usage), PACKAGE_VERSION);

    for (int q = 0; q < NQUANTITIES; q++)
        hash = hash_text(hash, quantities[q].name);
    return (int64_t)hash + 1;
}

static void pack_tally(struct buffer *out, const struct tally *tally, struct tally *last)
{
    unsigned flags =
        tally->quality | (tally->has_value ? HAS_VALUE : 0) | (tally->has_loss ? HAS_LOSS : 0) |
        (tally->weight != last->weight ? HAS_WEIGHT : 0) | (tally->reason ? HAS_REASON : 0) |
        (tally->reason && tally->reason != last->reason ? HAS_NEW_REASON : 0);

    put_unsigned(out, flags, 1);
    if (flags & HAS_VALUE)
        put_real(out, tally->value);
    if (flags & HAS_LOSS)
        put_real(out, tally->missed);
    if (flags & HAS_WEIGHT)
        put_real(out, last->weight = tally->weight);
    if (tally->reason && flags & HAS_NEW_REASON)
        put_string(out, last->reason = tally->reason);
}

/* A sum is not part of a job, so it needs no job_quality of its own. */
static bool take_tally(struct bytes *in, struct tally *tally, struct tally *last)
{
    const unsigned char *flags = take_bytes(in, 1);
    const char *reason;

    *tally = (struct tally){0};
    if (!flags || (*flags & QUALITY_MASK) >= NQUALITIES ||
        (*flags & HAS_VALUE && !take_real(in, &tally->value)) ||
        (*flags & HAS_LOSS && !take_real(in, &tally->missed)) ||
        (*flags & HAS_WEIGHT && !take_real(in, &last->weight)) ||
        (*flags & HAS_NEW_REASON &&
         (!(reason = take_string(in)) || !(last->reason = intern(reason)))))
        return false;
    tally->weight = last->weight;
    tally->reason = *flags & HAS_REASON ? last->reason : NULL;
    tally->quality = tally->job_quality = *flags & QUALITY_MASK;
    tally->has_value = *flags & HAS_VALUE;
    tally->has_loss = *flags & HAS_LOSS;
    return tally->reason || (!tally->has_loss && tally->quality < QUALITY_PARTIAL);
}

static void pack_group(struct group *group)
{
    const struct usage *usage = &group->usage;
    const struct findings *findings = group->findings;
    struct buffer *out = &group->sum.packed;
    struct tally last = {0};

    put_integer(out, usage->jobs);
    put_integer(out, (int64_t)usage->scopes);
    put_integer(out, (int64_t)(usage->scopes >> 64));
    put_integer(out, usage->waste.waste.quality);
#define X(member) put_real(out, usage->member);
    USAGE_NUMBERS(X)
#undef X
#define X(member) pack_tally(out, &usage->member, &last);
    USAGE_TALLIES(X)
#undef X
    for (int q = 0; q < NQUANTITIES; q++)
        pack_tally(out, &usage->of[q], &last);
    if (!findings)
        return;
    put_integer(out, findings->hardware_ms);
    put_string(out, findings->hardware_ms > 0 ? findings->hardware : "");
    put_real(out, findings->job_seconds);
    put_real(out, findings->unmeasured_seconds);
    for (size_t i = 0; i < MAX_FIGURES; i++) {
        put_real(out, findings->figures[i]);
        put_real(out, findings->divisors[i]);
    }
}

static bool take_usage(struct bytes *in, bit_set wanted, struct usage *usage)
{
    int64_t low = 0, high = 0, quality = 0;
    struct tally last = {0};
    bool ok = take_integer(in, &usage->jobs) && take_integer(in, &low) && take_integer(in, &high) &&
              take_integer(in, &quality) && quality >= 0 && quality < NQUALITIES;

    usage->scopes = (scope_set)(uint64_t)high << 64 | (uint64_t)low;
    usage->waste.waste.quality = (enum quality)quality;
#define X(member) ok = ok && take_real(in, &usage->member);
    USAGE_NUMBERS(X)
#undef X
#define X(member) ok = ok && take_tally(in, &usage->member, &last);
    USAGE_TALLIES(X)
#undef X
    for (int q = 0; ok && q < NQUANTITIES; q++)
        ok = take_tally(in, wanted & BIT(q) ? &usage->of[q] : &(struct tally){0}, &last);
    return ok;
}

static bool take_findings(struct bytes *in, struct findings *findings)
{
    const char *hardware = take_integer(in, &findings->hardware_ms) ? take_string(in) : NULL;
    bool ok = hardware && take_real(in, &findings->job_seconds) &&
              take_real(in, &findings->unmeasured_seconds);

    snprintf(findings->hardware, sizeof findings->hardware, "%s", ok ? hardware : "");
    for (size_t i = 0; i < MAX_FIGURES; i++)
        ok = ok && take_real(in, &findings->figures[i]) && take_real(in, &findings->divisors[i]);
    return ok;
}

int rollup_read(const struct row *sum, bit_set wanted, struct usage *usage,
                struct findings *findings, struct error *error)
{
    struct bytes in = sum->sum;

    *usage = (struct usage){0};
    if (take_usage(&in, wanted, usage) && (!findings || take_findings(&in, findings)))
        return 0;
    return fail(error, "a stored sum cannot be read; have the server make them anew: stop it, and "
                       "run DELETE FROM rollups on its database");
}

struct query rollup_query(const struct rollup *rollup)
{
    struct query query = {.kind = rollup->plan->kind,
                          .fields = USAGE_FIELDS,
                          .quantities = ALL_QUANTITIES,
                          .within = rollup->period,
                          .duplicates = true,
                          .measured = true,
                          .any_order = true};

    query.fields |= BIT(F_NNODES) | BIT(F_NODES_REPORTED) | rollup->plan->labels;
    if (rollup->plan->labels & BIT(F_NODE))
        findings_require(FINDINGS_NODE, &query);
    return query;
}

static int compare_groups(const void *left, const void *right)
{
    const struct rollup_sum *a = left, *b = right;
    int order = (a->uid > b->uid) - (a->uid < b->uid);

    for (size_t i = 0; order == 0 && i < NROLLUP_TEXTS; i++)
        order = strcmp(a->texts[i], b->texts[i]);
    return order;
}

static struct group *find_group(struct rollup_builder *builder, const struct rollup_sum *labels)
{
    struct group **found = tfind(labels, &builder->tree, compare_groups), **groups, *group;
    size_t size = sizeof *group;
    char *next;

    if (found)
        return *found;
    for (size_t i = 0; i < NROLLUP_TEXTS; i++)
        size += strlen(labels->texts[i]) + 1;
    if (!(groups = grow(builder->groups, builder->ngroups, sizeof(struct group *))))
        return NULL;
    builder->groups = groups;
    if (!(group = calloc(1, size)))
        return NULL;
    groups[builder->ngroups++] = group;
    group->sum.uid = labels->uid;
    next = group->labels;
    for (size_t i = 0; i < NROLLUP_TEXTS; i++) {
        group->sum.texts[i] = next;
        next = stpcpy(next, labels->texts[i]) + 1;
    }
    return tsearch(group, &builder->tree, compare_groups) ? group : NULL;
}

static int add_to_group(struct rollup_builder *builder, const struct row *row, bit_set labels,
                        struct error *error)
{
    struct rollup_sum wanted = rollup_labels_of(row, labels);
    struct group *group = find_group(builder, &wanted);
    struct figures figures;

    figures_of_row(&figures, NULL, row, NULL, 0);
    if (!group || usage_add(&group->usage, &(struct needs){.quantities = ALL_QUANTITIES}, &figures,
                            row_period(row, 0), 1) < 0)
        return fail(error, "out of memory");
    return findings_add(&group->findings, labels & BIT(F_NODE) ? FINDINGS_NODE : FINDINGS_NONE, row,
                        1, error);
}

static int add_row(struct rollup_builder *builder, struct row *row, struct error *error)
{
    row->extras = "";
    /* A job counts once in the total, however many nodes' sums have it. */
    if (row->kind == ROW_JOB_NODE && add_to_group(builder, row, 0, error) < 0)
        return -1;
    return add_to_group(builder, row, builder->rollup.plan->labels, error);
}

/* A job can lie in the period by Slurm's times, and reach out of it by its nodes'. */
static bool lies_within(const struct rollup_builder *builder, const struct row *row)
{
    struct range period = builder->rollup.period;

    return share_within(row_period(row, 0),
                        (struct period){1000 * period.min, 1000 * period.max}) >= 1;
}

static int add_exception(struct rollup_builder *builder, int64_t job, struct error *error)
{
    int64_t *more = grow(builder->exceptions, builder->nexceptions, sizeof *more);

    if (!more)
        return fail(error, "out of memory");
    (builder->exceptions = more)[builder->nexceptions++] = job;
    return 0;
}

static int add_job_nodes(struct rollup_builder *builder, struct error *error)
{
    bool fits = true;
    int rc;

    for (size_t i = 0; i < builder->nrows; i++)
        fits &= lies_within(builder, builder->rows[i]);
    rc = fits ? 0 : add_exception(builder, builder->rows[0]->key, error);
    for (size_t i = 0; i < builder->nrows; i++) {
        if (fits && rc == 0)
            rc = add_row(builder, builder->rows[i], error);
        free(builder->rows[i]);
    }
    builder->nrows = 0;
    return rc;
}

int rollup_builder_add(struct rollup_builder *builder, const struct row *row, struct error *error)
{
    struct row **rows, copy;

    if (row->kind == ROW_JOB && !lies_within(builder, row))
        return add_exception(builder, row->key, error);
    if (row->kind != ROW_JOB_NODE) {
        copy = *row;
        return add_row(builder, &copy, error);
    }
    if (builder->nrows > 0 && builder->rows[0]->key != row->key &&
        add_job_nodes(builder, error) < 0)
        return -1;
    if ((rows = grow(builder->rows, builder->nrows, sizeof(struct row *))))
        builder->rows = rows;
    if (!rows || !(rows[builder->nrows] = row_copy(row)))
        return fail(error, "out of memory");
    builder->nrows++;
    return 0;
}

int rollup_builder_finish(struct rollup_builder *builder, struct rollup_contents *contents,
                          struct error *error)
{
    if (add_job_nodes(builder, error) < 0)
        return -1;
    if (!(builder->sums = calloc(builder->ngroups + 1, sizeof *builder->sums)))
        return fail(error, "out of memory");
    for (size_t i = 0; i < builder->ngroups; i++) {
        pack_group(builder->groups[i]);
        builder->sums[i] = builder->groups[i]->sum;
        if (builder->sums[i].packed.failed)
            return fail(error, "out of memory");
    }
    *contents = (struct rollup_contents){builder->sums, builder->ngroups, builder->exceptions,
                                         builder->nexceptions};
    return 0;
}

struct rollup_builder *rollup_builder_create(const struct rollup *rollup)
{
    struct rollup_builder *builder = calloc(1, sizeof *builder);

    if (builder)
        builder->rollup = *rollup;
    return builder;
}

static void keep(void *group)
{
    (void)group;
}

void rollup_builder_destroy(struct rollup_builder *builder)
{
    if (!builder)
        return;
    tdestroy(builder->tree, keep);
    for (size_t i = 0; i < builder->ngroups; i++) {
        findings_destroy(builder->groups[i]->findings);
        free(builder->groups[i]->sum.packed.data);
        free(builder->groups[i]);
    }
    for (size_t i = 0; i < builder->nrows; i++)
        free(builder->rows[i]);
    free(builder->groups);
    free(builder->rows);
    free(builder->sums);
    free(builder->exceptions);
    free(builder);
}
