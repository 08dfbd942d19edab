/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/accounting/column.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/output/nearest.h"
#include "cli/rows/energy.h"
#include "cli/rows/measure.h"

#define ANY(name, width, style, field)                                                             \
    {                                                                                              \
        name, width, COLUMN_##style, F_##field, false, 0, NULL, NULL                               \
    }
#define JOB(name, width, style, field)                                                             \
    {                                                                                              \
        name, width, COLUMN_##style, F_##field, true, 0, NULL, NULL                                \
    }
#define SLURM_ONLY(name, ours)                                                                     \
    {                                                                                              \
        name, 0, COLUMN_SLURM_ONLY, 0, false, 0, NULL, ours                                        \
    }
#define AS_SLURM(name, width, style, quantity)                                                     \
    {                                                                                              \
        name, width, COLUMN_##style, Q_##quantity, false, PER_NOTHING, "", NULL                    \
    }
#define OURS(name, width, style, field, help)                                                      \
    {                                                                                              \
        name, width, COLUMN_##style, F_##field, false, 0, NULL, help                               \
    }
#define METRIC(name, width, style, quantity, per, unit, help)                                      \
    {                                                                                              \
        name, width, COLUMN_##style, Q_##quantity, false, per, unit, help                          \
    }
#define QUANTITY(id, name, ...)                                                                    \
    {name,                                                                                         \
     sizeof(name) > 12 ? (int)sizeof(name) - 1 : 11,                                               \
     COLUMN_AMOUNT,                                                                                \
     Q_##id,                                                                                       \
     false,                                                                                        \
     PER_NOTHING,                                                                                  \
     "",                                                                                           \
     ""},

/* sacct's come first and in its order, since the first that a prefix fits is taken. A name that
 * is not kept stands for all that start with it. */
static struct column_type types[] = {
    ANY("Account", 10, TEXT, ACCOUNT),
    SLURM_ONLY("AdminComment", NULL),
    ANY("AllocCPUS", 10, INTEGER, CPUS),
    ANY("AllocNodes", 10, ALLOCATED, NNODES),
    SLURM_ONLY("AllocTRES", "AllocCPUS,gpus"),
    SLURM_ONLY("AssocID", NULL),
    SLURM_ONLY("AveCPUFreq", "clock"),
    SLURM_ONLY("Ave", NULL),
    SLURM_ONLY("BlockID", NULL),
    ANY("Cluster", 10, TEXT, CLUSTER),
    SLURM_ONLY("Comment", NULL),
    JOB("Constraints", 19, TEXT, CONSTRAINTS),
    AS_SLURM("ConsumedEnergy", 14, SLURM_ENERGY, ENERGY),
    AS_SLURM("ConsumedEnergyRaw", 17, SLURM_RAW, ENERGY),
    SLURM_ONLY("Container", NULL),
    ANY("CPUTime", 10, CPU_TIME, SLURM_ELAPSED),
    ANY("CPUTimeRAW", 10, RAW_CPU_TIME, SLURM_ELAPSED),
    SLURM_ONLY("DBIndex", NULL),
    SLURM_ONLY("DerivedExitCode", "ExitCode"),
    ANY("Elapsed", 10, DURATION, SLURM_ELAPSED),
    ANY("ElapsedRaw", 10, INTEGER, SLURM_ELAPSED),
    ANY("Eligible", 19, TIME, ELIGIBLE),
    ANY("End", 19, TIME, END),
    ANY("ExitCode", 8, EXIT, EXIT_CODE),
    SLURM_ONLY("Flags", NULL),
    JOB("GID", 6, INTEGER, GID),
    JOB("Group", 9, GROUP, USER_GROUP),
    ANY("JobID", -12, ID, JOB_ID),
    ANY("JobIDRaw", -12, RAW_ID, JOB_ID),
    ANY("JobName", 10, TEXT, NAME),
    SLURM_ONLY("Layout", NULL),
    SLURM_ONLY("MaxDisk", NULL),
    SLURM_ONLY("MaxPages", NULL),
    SLURM_ONLY("MaxRSS", "memory_peak"),
    SLURM_ONLY("MaxVMSize", "memory_peak"),
    SLURM_ONLY("McsLabel", NULL),
    SLURM_ONLY("MinCPU", NULL),
    ANY("NCPUS", 10, INTEGER, CPUS),
    ANY("NNodes", 8, INTEGER, NNODES),
    ANY("NodeList", 15, TEXT, NODELIST),
    ANY("NTasks", 8, INTEGER, NTASKS),
    JOB("Partition", 10, TEXT, PARTITION),
    SLURM_ONLY("Planned", NULL),
    SLURM_ONLY("Priority", NULL),
    JOB("QOS", 10, TEXT, QOS),
    SLURM_ONLY("Reason", NULL),
    SLURM_ONLY("ReqCPUFreq", NULL),
    ANY("ReqCPUS", 8, INTEGER, REQ_CPUS),
    JOB("ReqMem", 10, MEMORY, REQ_MEM),
    SLURM_ONLY("ReqNodes", "NNodes"),
    SLURM_ONLY("ReqTRES", "ReqCPUS,ReqMem"),
    JOB("Reservation", 20, TEXT, RESERVATION),
    SLURM_ONLY("Reserved", NULL),
    SLURM_ONLY("ResvCPU", NULL),
    ANY("Start", 19, TIME, START),
    ANY("State", 10, STATE, STATE),
    ANY("Submit", 19, TIME, SUBMIT),
    SLURM_ONLY("SubmitLine", NULL),
    ANY("Suspended", 10, DURATION, SUSPENDED),
    SLURM_ONLY("SystemComment", NULL),
    SLURM_ONLY("SystemCPU", "TotalCPU"),
    JOB("Timelimit", 10, TIMELIMIT, TIMELIMIT),
    JOB("TimelimitRaw", 10, RAW_TIMELIMIT, TIMELIMIT),
    AS_SLURM("TotalCPU", 10, SLURM_CPU, CPU_TIME),
    SLURM_ONLY("TRESUsage", NULL),
    JOB("UID", 6, INTEGER, UID),
    JOB("User", 9, USER, USER),
    SLURM_ONLY("UserCPU", "TotalCPU"),
    JOB("WCKey", 10, TEXT, WCKEY),
    SLURM_ONLY("WorkDir", NULL),

    QUANTITIES(QUANTITY) METRIC("flop_rate", 13, AMOUNT, FLOPS, PER_SECOND, "FLOP/s",
                                "floating-point operations a second"),
    METRIC("mem_bw", 10, AMOUNT, MEM_BYTES, PER_SECOND, "B/s", "memory bandwidth"),
    METRIC("power", 8, AMOUNT, ENERGY, PER_SECOND, "W", "mean power"),
    METRIC("cpu_eff", 7, PERCENT, CPU_TIME, PER_CPU_SECOND, "",
           "share of the allocated CPUs' time that was used"),
    METRIC("busy_cpus", 9, PLAIN, CPU_TIME, PER_SECOND, "", "CPUs in use, on average"),
    METRIC("ipc", 6, PLAIN, INSTRUCTIONS, Q_CYCLES, "", "instructions a cycle"),
    METRIC("clock", 9, AMOUNT, CYCLES, Q_CPU_TIME, "Hz", "cycles a second of CPU time"),
    METRIC("scalar_share", 12, PERCENT, FLOPS_SCALAR, Q_FLOPS, "",
           "share of the operations that were not vectorised"),
    METRIC("intensity", 9, PLAIN, FLOPS, Q_MEM_BYTES, "FLOP/B",
           "operations a byte of memory traffic"),
    METRIC("flop_per_joule", 14, AMOUNT, FLOPS, Q_ENERGY, "FLOP/J", "operations a joule"),
    OURS("energy_scope", 16, SCOPE, JOB_ID, "the domains that energy covers"),
    OURS("quality", 11, QUALITY, JOB_ID, "the weakest quality among the line's values"),
    OURS("coverage", 8, COVERAGE, JOB_ID, "the least share of time and nodes that they cover"),
    OURS("seconds", 10, SECONDS, ELAPSED, "the time measured, on which the rates rest"),
    OURS("age", 10, AGE, END_MS, "how old the values of a running job are"),
    OURS("gpus", 4, INTEGER, GPUS, "GPUs allocated"),
    OURS("nodes_reported", 14, INTEGER, NODES_REPORTED, "nodes whose values have arrived"),
    OURS("attempt", 7, INTEGER, ATTEMPT, "which run of a requeued job it is, from 1"),
    OURS("counter_group", 13, TEXT, GROUP, "the group that a step counted"),
    {0},
};

static const struct {
    const char *suffix;
    int width;
} aspects[] = {
    [ASPECT_VALUE] = {"", 0},
    [ASPECT_QUALITY] = {"_quality", 11},
    [ASPECT_COVERAGE] = {"_coverage", 8},
    [ASPECT_REASON] = {"_reason", -60},
};

static void column_init(struct column *column, const struct column_type *type, enum aspect aspect)
{
    *column = (struct column){.type = *type, .aspect = aspect};
    int length = snprintf(column->heading, sizeof(column->heading), "%s%s", type->name,
                          aspects[aspect].suffix);
    if (aspect != ASPECT_VALUE)
        column->type.width = abs(aspects[aspect].width) > length ? aspects[aspect].width : length;
}

static bool find_whole_name(struct column *column, const char *name)
{
    for (const struct column_type *type = types; type->name; type++) {
        size_t length = strlen(type->name);
        enum aspect last = type->style >= COLUMN_AMOUNT ? ASPECT_REASON : ASPECT_VALUE;
        for (enum aspect aspect = 0; aspect <= last && !strncasecmp(name, type->name, length);
             aspect++) {
            if (strcasecmp(name + length, aspects[aspect].suffix) == 0) {
                column_init(column, type, aspect);
                return true;
            }
        }
    }
    return false;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* "fl" is sacct's Flags, but who types it here wants flops. */
static bool find_prefix(struct column *column, const char *name)
{
    const struct column_type *found = NULL;
    for (const struct column_type *type = types; type->name; type++) {
        bool is_kept = type->style != COLUMN_SLURM_ONLY;
        if (found ? is_kept && type->help && starts_with(type->name, name)
                  : starts_with(type->name, name) || (!is_kept && starts_with(name, type->name)))
            found = type;
        if (found && found->style != COLUMN_SLURM_ONLY)
            break;
    }
    if (found)
        column_init(column, found, ASPECT_VALUE);
    return found;
}

static const char *nearest_name(const char *name)
{
    static const char *const synonyms[][2] = {
        {"bandwidth", "mem_bw"}, {"efficiency", "cpu_eff"}, {"gflops", "flop_rate"},
        {"joules", "energy"},    {"kwh", "energy"},         {"runtime", "Elapsed"},
        {"walltime", "Elapsed"}, {"watts", "power"},
    };
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < sizeof(synonyms) / sizeof(*synonyms); i++)
        if (*name && starts_with(synonyms[i][0], name))
            return synonyms[i][1];
    for (const struct column_type *type = types; type->name; type++)
        if (type->style != COLUMN_SLURM_ONLY)
            nearest_offer(&nearest, type->name);
    return nearest.best;
}

int column_find(struct column *column, const char *name, struct error *error)
{
    if (*name && (find_whole_name(column, name) || find_prefix(column, name))) {
        if (column->type.style != COLUMN_SLURM_ONLY)
            return 0;
        if (column->type.help)
            return fail(error, "only sacct has the field '%.60s': the nearest here is %s", name,
                        column->type.help);
        return fail(error, "only sacct has the field '%.60s': -e lists those that are here", name);
    }
    return fail(error, "no field is called '%.60s': did you mean %s? -e lists them all", name,
                nearest_name(name));
}

static int append(struct columns *columns, const struct column *column, const char *width,
                  struct error *error)
{
    if (columns->count == MAX_COLUMNS)
        return fail(error, "at most %d fields can be shown", MAX_COLUMNS);
    struct column *added = &columns->items[columns->count++];
    *added = *column;
    if (!width)
        return 0;
    char *end;
    long number = strtol(width, &end, 10);
    if (end == width || *end || number < -MAX_COLUMN_WIDTH || number > MAX_COLUMN_WIDTH)
        return fail(error, "'%.60s' is not a width up to %d: write %s%%20, or %%-20 for the left",
                    width, MAX_COLUMN_WIDTH, column->heading);
    added->type.width = (int)number;
    return 0;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static int add_item(struct columns *columns, char *item, bool lenient, struct error *error)
{
    const char *name = trim(strsep(&item, "%")), *width = item ? trim(item) : NULL;
    struct column column;
    if (!*name && !width)
        return 0;
    if (*name && starts_with("ALL", name)) {
        for (const struct column_type *type = types; type->name; type++) {
            column_init(&column, type, ASPECT_VALUE);
            if (type->style != COLUMN_SLURM_ONLY && append(columns, &column, width, error) < 0)
                return -1;
        }
        return 0;
    }
    if (column_find(&column, name, error) < 0)
        return lenient ? 0 : -1;
    return append(columns, &column, width, error);
}

int columns_add(struct columns *columns, const char *list, bool lenient, struct error *error)
{
    char *copy = strdup(list), *rest = copy;
    int result = copy ? 0 : fail(error, "out of memory");
    while (result == 0 && rest)
        result = add_item(columns, strsep(&rest, ",\n"), lenient, error);
    free(copy);
    return result;
}

static void require_measurement(const struct column_type *type, struct query *query)
{
    query->quantities |= BIT(type->source);
    if (type->per >= 0)
        query->quantities |= BIT(type->per);
    else if (type->per != PER_NOTHING)
        query->fields |= BIT(F_ELAPSED) | (type->per == PER_CPU_SECOND ? BIT(F_CPUS) : 0);
}

void columns_require(const struct columns *columns, struct query *query)
{
    /* What a style reads besides its own field. */
    static const bit_set further[COLUMN_AMOUNT] = {
        [COLUMN_TIME] = BIT(F_START) | BIT(F_END),
        [COLUMN_ID] = ID_FIELDS,
        [COLUMN_RAW_ID] = BIT(F_STEP_ID),
        [COLUMN_USER] = BIT(F_UID),
        [COLUMN_GROUP] = BIT(F_GID),
        [COLUMN_STATE] = BIT(F_CANCELLED_BY),
        [COLUMN_EXIT] = BIT(F_EXIT_SIGNAL),
        [COLUMN_CPU_TIME] = BIT(F_CPUS),
        [COLUMN_RAW_CPU_TIME] = BIT(F_CPUS),
        [COLUMN_ALLOCATED] = BIT(F_NODELIST),
        [COLUMN_AGE] = BIT(F_RUNNING),
    };
    bool judges = false, measures = false;
    for (const struct column *column = columns->items; column < columns->items + columns->count;
         column++) {
        const struct column_type *type = &column->type;
        measures |= is_measurement(column);
        judges |= type->style == COLUMN_QUALITY || type->style == COLUMN_COVERAGE;
        if (is_measurement(column))
            require_measurement(type, query);
        else
            query->fields |= BIT(type->source) | further[type->style];
        if (type->style == COLUMN_SCOPE)
            query->quantities |= ENERGY_QUANTITIES;
        else if (!is_measurement(column) && type->source == F_REQ_CPUS)
            query->fields |= BIT(F_CPUS);
    }
    if (judges && !measures)
        query->quantities |= MAIN_QUANTITIES;
}

void columns_describe(FILE *out)
{
    int count = 0;
    for (const struct column_type *type = types; type->name; type++) {
        if (type->style == COLUMN_SLURM_ONLY || type->help)
            continue;
        fprintf(out, "%-19s%c", type->name, ++count % 4 ? ' ' : '\n');
    }
    fputs(count % 4 ? "\n\n" : "\n", out);
    for (const struct column_type *type = types; type->name; type++) {
        if (type->style == COLUMN_SLURM_ONLY || !type->help)
            continue;
        fprintf(out, "%-19s %s", type->name, type->help);
        fprintf(out, type->unit && *type->unit ? " (%s)\n" : "\n", type->unit);
    }
    fputs("\nAdd _quality, _coverage or _reason to a measurement's name to see how far it holds.\n",
          out);
}

__attribute__((constructor)) static void describe_quantities(void)
{
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        int q = types[i].style == COLUMN_AMOUNT ? quantity_find(types[i].name) : -1;
        if (q >= 0) {
            types[i].unit = quantities[q].unit;
            types[i].help = quantities[q].help;
        }
    }
}
