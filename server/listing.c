/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/listing.h"

#include <ctype.h>
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/record.h"

#define MAX_NUMBER 99999999999 /* beyond any time, id or count, and safe to multiply */

/* The leading digits, or FACT_UNKNOWN for Slurm's "Unknown", "None" and "N/A". */
static int64_t leading_number(const char *text, const char **rest)
{
    int64_t number = 0;
    const char *c = text;

    for (; isdigit((unsigned char)*c) && number <= MAX_NUMBER; c++)
        number = 10 * number + (*c - '0');
    if (rest)
        *rest = c;
    return c == text || number > MAX_NUMBER ? FACT_UNKNOWN : number;
}

/* "[D-][HH:]MM:SS" in seconds. */
static int64_t duration(const char *text)
{
    int64_t days = 0, seconds = leading_number(text, &text);

    if (seconds != FACT_UNKNOWN && *text == '-') {
        days = seconds;
        seconds = leading_number(text + 1, &text);
    }
    for (int parts = 1; seconds != FACT_UNKNOWN && *text == ':' && parts < 3; parts++) {
        int64_t part = leading_number(text + 1, &text);

        seconds = part == FACT_UNKNOWN ? part : 60 * seconds + part;
    }
    return seconds == FACT_UNKNOWN ? seconds : 86400 * days + seconds;
}

/* Each reader gets the facts, its own member of them, and the field. */

static void read_number(struct facts *facts, void *member, char *text)
{
    (void)facts;
    *(int64_t *)member = leading_number(text, NULL);
}

static void read_duration(struct facts *facts, void *member, char *text)
{
    (void)facts;
    *(int64_t *)member = duration(text);
}

static void read_text(struct facts *facts, void *member, char *text)
{
    bool absent = facts->source == SOURCE_SQUEUE && strcmp(text, "(null)") == 0;

    *(const char **)member = absent ? NULL : text;
}

/* "12", or "12.batch" for a step. */
static void read_job_id(struct facts *facts, void *member, char *text)
{
    int64_t id = leading_number(text, NULL);

    (void)member;
    facts->job_id = id > 0 && id <= UINT32_MAX ? (uint32_t)id : 0;
}

/* "12", "12_3", "12_[4-9%2]" or "12+1", and for a step then ".0", ".batch" or ".0+1". */
static void read_full_id(struct facts *facts, void *member, char *text)
{
    char *step = strchr(text, ']') ? NULL : strchr(text, '.');
    const char *rest;
    int64_t first = leading_number(text, &rest);

    (void)member;
    if (step) {
        char *part = strchr(step, '+');

        if (part) {
            facts->step_part = leading_number(part + 1, NULL);
            *part = '\0';
        }
        facts->is_step = true;
        if (step_parse(step + 1, &facts->step_id) < 0)
            facts->job_id = 0;
    } else if (rest[0] == '+') {
        facts->het_job_id = first;
        facts->het_offset = leading_number(rest + 1, NULL);
    } else if (rest[0] == '_') {
        facts->array_job_id = first;
        facts->array_task_id = leading_number(rest + 1, NULL);
        text[strcspn(text, "]")] = '\0';
        facts->array_tasks = rest[1] == '[' ? rest + 2 : NULL;
    }
}

/* "FAILED" or "CANCELLED by 1000". */
static void read_state(struct facts *facts, void *member, char *text)
{
    char *by = strstr(text, " by ");

    (void)member;
    if (by) {
        facts->cancelled_by = leading_number(by + 4, NULL);
        *by = '\0';
    }
    facts->state = text;
}

/* "CODE:SIGNAL", or from older squeues the status as wait gives it. */
static void read_exit(struct facts *facts, void *member, char *text)
{
    const char *rest;
    int64_t first = leading_number(text, &rest);
    int status = (int)(first & 0xffff);

    (void)member;
    if (*rest == ':') {
        facts->exit_code = first;
        facts->exit_signal = leading_number(rest + 1, NULL);
    } else if (first == status) {
        facts->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        facts->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
}

/* Minutes from sacct, a duration from squeue. */
static void read_timelimit(struct facts *facts, void *member, char *text)
{
    int64_t limit = duration(text);

    (void)member;
    if (strcmp(text, "UNLIMITED") == 0)
        facts->timelimit = TIMELIMIT_UNLIMITED;
    else if (strcmp(text, "Partition_Limit") == 0 || strcmp(text, "NOT_SET") == 0)
        facts->timelimit = TIMELIMIT_PARTITION;
    else if (limit != FACT_UNKNOWN)
        facts->timelimit = strchr(text, ':') ? limit / 60 : limit;
}

/* A number in the first of the units, each of which is 1024 times the one before. */
static int64_t size_in(const char *text, const char *units, double most)
{
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;

    if (unit)
        size *= (double)(INT64_C(1) << 10 * (unit - units));
    return end > text && size >= 0 && size <= most ? (int64_t)size : FACT_UNKNOWN;
}

/* "1.50G" in MiB. */
static int64_t mebibytes(const char *text)
{
    return size_in(text, "MGTP", (double)MAX_NUMBER);
}

/* Bytes, or with a unit from older releases: "1024", "1.5K". */
static int64_t bytes(const char *text)
{
    return size_in(text, "BKMGTP", 1e17);
}

/* "cpu=4,mem=1.50G,node=1". It has no memory where Slurm does not allocate that. */
static void read_memory(struct facts *facts, void *member, char *text)
{
    const char *memory = strstr(text, ",mem=");

    (void)member;
    if (memory)
        facts->alloc_mem = mebibytes(memory + strlen(",mem="));
}

/* squeue does not say whether this is for each node or for each CPU. */
static void read_least_memory(struct facts *facts, void *member, char *text)
{
    int64_t size = mebibytes(text);

    (void)member;
    if (facts->alloc_mem == FACT_UNKNOWN && size != FACT_UNKNOWN && facts->nnodes > 0 &&
        (size == 0 || facts->ncpus == facts->nnodes) && size <= MAX_NUMBER / facts->nnodes)
        facts->alloc_mem = size * facts->nnodes;
}

/* The number after a name in a list such as "cpu=00:01:30,mem=1024". */
static const char *find_resource(const char *text, const char *name)
{
    const char *found = strstr(text, name);

    while (found && found > text && found[-1] != ',')
        found = strstr(found + 1, name);
    return found ? found + strlen(name) : "";
}

static void read_gpus(struct facts *facts, void *member, char *text)
{
    (void)facts;
    *(int64_t *)member = leading_number(find_resource(text, "gres/gpu="), NULL);
}

/* A duration, which below an hour has three decimals. */
static void read_milliseconds(struct facts *facts, void *member, char *text)
{
    const char *point = strchr(text, '.');
    int64_t seconds = duration(text);
    int64_t rest = point && strlen(point) == 4 ? leading_number(point + 1, NULL) : 0;

    (void)facts;
    if (seconds >= 0 && seconds <= MAX_NUMBER && rest >= 0)
        *(int64_t *)member = 1000 * seconds + rest;
}

static void read_bytes(struct facts *facts, void *member, char *text)
{
    (void)facts;
    *(int64_t *)member = bytes(text);
}

/* The sums of the tasks' samples, which for a killed step have more CPU time than TotalCPU. */
static void read_samples(struct facts *facts, void *member, char *text)
{
    int64_t seconds = duration(find_resource(text, "cpu="));

    *(int64_t *)member = bytes(find_resource(text, "mem="));
    if (seconds >= 0 && seconds <= MAX_NUMBER)
        facts->usage.cpu_ms = MAX(facts->usage.cpu_ms, 1000 * seconds);
}

/* The sealed time comes first, and what users write last. */
static const struct field {
    void (*read)(struct facts *facts, void *member, char *text);
    size_t offset;
    const char *names[NLISTING_KINDS];
} fields[] = {
#define AT(member) offsetof(struct facts, member)
    {read_number, AT(time_submit), {"Submit", "SubmitTime", "StartTime"}},
    {read_job_id, 0, {"JobIDRaw", "JobID", "JobID"}},
    {read_full_id, 0, {"JobID", "JobArrayID", "StepID"}},
    {read_number, AT(uid), {"UID", "UserID"}},
    {read_text, AT(user), {"User", "UserName"}},
    {read_number, AT(gid), {"GID", "GroupID"}},
    {read_text, AT(group), {"Group", "GroupName"}},
    {read_number, AT(time_eligible), {"Eligible", "EligibleTime"}},
    {read_number, AT(time_start), {"Start", "StartTime", "StartTime"}},
    {read_number, AT(time_end), {"End", "EndTime"}},
    {read_state, 0, {"State", "State"}},
    {read_exit, 0, {"ExitCode", "exit_code"}},
    {read_duration, AT(slurm_elapsed), {"Elapsed", "TimeUsed", "TimeUsed"}},
    {read_duration, AT(suspended), {"Suspended"}},
    {read_timelimit, 0, {"TimelimitRaw", "TimeLimit"}},
    {read_number, AT(restarts), {NULL, "RestartCnt"}},
    {read_number, AT(ncpus), {"AllocCPUS", "NumCPUs", "NumCPUs"}},
    {read_number, AT(req_cpus), {"ReqCPUS"}},
    {read_number, AT(nnodes), {"NNodes", "NumNodes"}},
    {read_number, AT(ntasks), {"NTasks", NULL, "NumTasks"}},
    {read_text, AT(req_mem), {"ReqMem"}},
    {read_memory, 0, {"AllocTRES", "tres-alloc"}},
    {read_least_memory, 0, {NULL, "MinMemory"}},
    {read_gpus, AT(usage.gpus), {"AllocTRES"}},
    {read_milliseconds, AT(usage.cpu_ms), {"TotalCPU"}},
    {read_milliseconds, AT(usage.system_ms), {"SystemCPU"}},
    {read_bytes, AT(usage.max_rss), {"MaxRSS"}},
    {read_samples, AT(usage.total_rss), {"TRESUsageInTot"}},
    {read_text, AT(nodelist), {"NodeList", "NodeList", "Nodes"}},
    {read_text, AT(partition), {"Partition", "Partition"}},
    {read_text, AT(account), {"Account", "Account"}},
    {read_text, AT(qos), {"QOS", "QOS"}},
    {read_text, AT(reservation), {"Reservation", "Reservation"}},
    {read_text, AT(wckey), {"WCKey", "WCKey"}},
    {read_text, AT(constraints), {"Constraints", "Feature"}},
    {read_text, AT(name), {"JobName", "Name", "StepName"}},
#undef AT
};

#define NFIELDS (sizeof fields / sizeof *fields)

static bool is_listed(const struct listing *listing, const struct field *field)
{
    bool is_usage = field->offset - offsetof(struct facts, usage) < sizeof(struct slurm_usage);

    return field->names[listing->kind] && (listing->has_usage || !is_usage);
}

/* With a first byte that does not recur, no end of a name can run into it. */
static bool make_token(char token[TOKEN_SIZE], char first)
{
    unsigned char luck[TOKEN_SIZE];

    if (getrandom(luck, sizeof luck, 0) != sizeof luck)
        return false;
    token[0] = first;
    for (size_t i = 1; i < TOKEN_SIZE - 1; i++)
        token[i] = (char)('a' + luck[i] % 26);
    token[TOKEN_SIZE - 1] = '\0';
    return true;
}

int listing_init(struct listing *listing, enum listing_kind kind, struct error *error)
{
    *listing = (struct listing){.kind = kind, .asked_at = epoch_ms() / 1000};
    if (!make_token(listing->delimiter, '|') || !make_token(listing->seal, '@'))
        return fail(error, "cannot get random bytes: %s", strerror(errno));
    return 0;
}

void listing_format(const struct listing *listing, const char *prefix,
                    char format[LISTING_FORMAT_SIZE])
{
    bool is_squeue = listing->kind != LISTING_SACCT;
    int length = snprintf(format, LISTING_FORMAT_SIZE, "%s", prefix);

    for (const struct field *field = fields; field < fields + NFIELDS; field++)
        if (is_listed(listing, field) && length < LISTING_FORMAT_SIZE)
            length += snprintf(format + length, (size_t)(LISTING_FORMAT_SIZE - length), "%s%s%s%s",
                               field == fields ? "" : ",", field->names[listing->kind],
                               is_squeue ? ":0" : "", is_squeue ? listing->delimiter : "");
}

static bool is_one_of(const char *state, const char *const *states)
{
    while (*states && strcmp(*states, state) != 0)
        states++;
    return *states != NULL;
}

static int count_host(const char *host, void *count)
{
    (void)host;
    ++*(int64_t *)count;
    return 0;
}

/* squeue tells how long a job or step has run, and the rest of its time it was suspended. */
static void infer_suspension(struct facts *facts, int64_t now)
{
    int64_t end = facts->time_end != FACT_UNKNOWN ? facts->time_end : now;

    if (facts->time_start != FACT_UNKNOWN && facts->slurm_elapsed != FACT_UNKNOWN)
        facts->suspended = MAX(0, end - facts->time_start - facts->slurm_elapsed);
}

/* squeue shows flags in place of the state, and expected times in place of unknown ones. */
static void correct_squeue(struct facts *facts)
{
    static const char *const waiting[] = {
        "PENDING",       "REQUEUED",     "REQUEUE_FED", "REQUEUE_HOLD",
        "RESV_DEL_HOLD", "SPECIAL_EXIT", NULL};
    static const char *const ended[] = {"COMPLETED", "CANCELLED",     "FAILED",    "TIMEOUT",
                                        "NODE_FAIL", "PREEMPTED",     "BOOT_FAIL", "DEADLINE",
                                        "REVOKED",   "OUT_OF_MEMORY", NULL};
    /* slurmdbd hears of these ends before the job's script has died of the signal. */
    static const char *const killed[] = {"CANCELLED", "TIMEOUT", "PREEMPTED", NULL};
    int64_t nnodes = 0;

    if (facts->is_step && facts->nodelist &&
        hostlist_each(facts->nodelist, count_host, &nnodes) == 0)
        facts->nnodes = nnodes;
    if (facts->ncpus == 0) /* of a batch or interactive step */
        facts->ncpus = FACT_UNKNOWN;
    if (facts->is_step || !facts->state)
        facts->state = "RUNNING";
    facts->is_completing = strcmp(facts->state, "COMPLETING") == 0;
    if (is_one_of(facts->state, killed))
        facts->exit_code = facts->exit_signal = 0;
    if (is_one_of(facts->state, ended))
        return;
    facts->time_end = FACT_UNKNOWN;
    facts->exit_code = facts->exit_signal = 0;
    if (is_one_of(facts->state, waiting)) {
        facts->state = "PENDING";
        facts->time_start = FACT_UNKNOWN;
    } else if (strcmp(facts->state, "SUSPENDED") != 0) {
        facts->state = "RUNNING";
    }
}

/* Where Slurm does not allocate memory, sacct says that a job which asked for none asked for all
 * of a node's. */
static void correct_default_memory(struct facts *facts, const struct node_memories *nodes)
{
    if (!nodes || !facts->req_mem || facts->alloc_mem != FACT_UNKNOWN || facts->nnodes < 1 ||
        facts->time_start == FACT_UNKNOWN)
        return;
    int64_t asked = mebibytes(facts->req_mem);

    for (size_t i = 0; i < nodes->count; i++)
        if (asked % facts->nnodes == 0 && asked / facts->nnodes == nodes->sizes[i])
            facts->alloc_mem = 0;
}

/* Returns whether the facts are enough to be stored. */
static bool read_fields(const struct listing *listing, char *const *texts, struct facts *facts)
{
    enum listing_kind kind = listing->kind;

    facts_init(facts, kind == LISTING_SACCT ? SOURCE_SACCT : SOURCE_SQUEUE, 0);
    for (size_t i = 0; i < NFIELDS; i++)
        if (is_listed(listing, &fields[i]))
            fields[i].read(facts, (char *)facts + fields[i].offset, texts[i]);
    if (kind != LISTING_SACCT) {
        correct_squeue(facts);
        infer_suspension(facts, listing->asked_at);
    }
    facts->run_time = facts->slurm_elapsed;
    facts->is_stub = !facts->is_step && facts->req_cpus == 0 && facts->name &&
                     strcmp(facts->name, "allocation") == 0;
    if (facts->is_stub)
        facts->req_mem = NULL;
    correct_default_memory(facts, listing->node_memories);
    /* What changes by the second would have every running job written at every poll. */
    if (facts->state && strcmp(facts->state, "SUSPENDED") == 0)
        facts->suspended = FACT_UNKNOWN;
    else if (facts->time_end == FACT_UNKNOWN)
        facts->slurm_elapsed = FACT_UNKNOWN;
    return facts->job_id != 0 && facts->state && facts->state[0] &&
           (facts->is_step || (facts->uid != FACT_UNKNOWN && facts->time_submit != FACT_UNKNOWN));
}

/* Find a line's fields and their ends. Returns the byte after the last, or NULL if it is not all
 * there. */
static char *find_fields(const struct listing *listing, char *text, const char *end, char **texts,
                         char **ends)
{
    size_t length = strlen(listing->delimiter);

    for (size_t i = 0; i < NFIELDS; i++) {
        texts[i] = ends[i] = NULL;
        if (!is_listed(listing, &fields[i]))
            continue;
        if (!(ends[i] = memmem(text, (size_t)(end - text), listing->delimiter, length)))
            return NULL;
        texts[i] = text;
        text = ends[i] + length;
    }
    return text < end ? text : NULL;
}

ssize_t listing_parse(const struct listing *listing, char *text, size_t size,
                      int (*visit)(const struct facts *facts, void *arg, struct error *error),
                      void *arg, struct error *error)
{
    char *line = text, *texts[NFIELDS], *ends[NFIELDS], *newline;
    struct facts facts;

    for (; (newline = find_fields(listing, line, text + size, texts, ends)); line = newline + 1) {
        for (size_t i = 0; i < NFIELDS; i++)
            if (ends[i])
                *ends[i] = '\0';
        /* A time that is not known has no seal. */
        if (*newline == '\n' && isalpha((unsigned char)texts[0][0]))
            continue;
        if (*newline != '\n' ||
            strcmp(texts[0] + strspn(texts[0], "0123456789"), listing->seal) != 0)
            return fail(error, "%s printed a line that is not in the format asked for",
                        listing->kind == LISTING_SACCT ? "sacct" : "squeue");
        if (read_fields(listing, texts, &facts) && visit(&facts, arg, error) < 0)
            return -1;
    }
    return line - text;
}
