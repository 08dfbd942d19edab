/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/query/reader.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/net/report.h"
#include "store/extent.h"
#include "store/query/allotment.h"
#include "store/recent/view.h"

#define NOW "CAST(strftime('%s') AS INTEGER)"
#define SLURM_ELAPSED                                                                              \
    "coalesce(slurm_elapsed, max(0, coalesce(time_end, " NOW ")"                                   \
    " - time_start - coalesce(suspended, 0)), 0)"

/* A job ends with its batch, interactive or extern step. Without one it may outlive its steps. */
#define IDLE_UNTIL                                                                                 \
    "iif(time_end IS NULL AND running = 0 AND source > 0 AND NOT EXISTS"                           \
    " (SELECT 1 FROM steps s WHERE s.job = j.id AND s.step_id < 0), " SLURM_ELAPSED ", NULL)"

#define IS_OPEN "time_end IS NULL OR running"

#define FORMAT_2_FIELDS                                                                            \
    ((ALLOCATION_FIELDS & ~BIT(F_ELAPSED) & ~BIT(F_CPUS)) | BIT(F_IDLE_UNTIL) | BIT(F_STEADY_MS) | \
     BIT(F_JOB_CPUS) | BIT(F_SHARED_TIME) | BIT(F_ALLOC_MEM))

/* Until Slurm has told of a job or step, the nodes that reported stand in for its list. */
#define REPORTING_NODES(condition)                                                                 \
    "coalesce(nodelist, (SELECT group_concat(DISTINCT n.name) FROM stored_records r"               \
    " JOIN nodes n ON n.id = r.node WHERE " condition "))"

#define USER_NAME "(SELECT u.name FROM users u WHERE u.uid = j.uid)"

#define JOB_AND_STEP_COLUMNS                                                                       \
    [F_NAME] = "name", [F_STATE] = "state", [F_CANCELLED_BY] = "cancelled_by",                     \
    [F_EXIT_CODE] = "exit_code", [F_EXIT_SIGNAL] = "exit_signal", [F_START] = "time_start",        \
    [F_END] = "time_end", [F_SUSPENDED] = "suspended", [F_SLURM_ELAPSED] = SLURM_ELAPSED,          \
    [F_CPU_SECONDS] = "cpu_seconds", [F_CORE_SECONDS] = "core_seconds",                            \
    [F_CORES_ARE_ESTIMATED] = "cores_are_estimated", [F_SMT_SECONDS] = "smt_seconds",              \
    [F_NNODES] = "coalesce(nnodes, nodes_reported)", [F_CPUS] = "coalesce(ncpus, cpus)",           \
    [F_GPUS] = "gpus", [F_START_MS] = "start_ms", [F_END_MS] = "end_ms", [F_ELAPSED] = "elapsed",  \
    [F_NODES_REPORTED] = "nodes_reported", [F_RUNNING] = "running", [F_EXTRAS] = "extras"

#define HARDWARE_COLUMNS                                                                           \
    [F_NODE] = "n.name", [F_ARCH] = "h.arch", [F_CPU_MODEL] = "h.cpu",                             \
    [F_NODE_SOCKETS] = "h.sockets", [F_NODE_CORES] = "h.cores", [F_NODE_CPUS] = "h.cpus",          \
    [F_NODE_GPUS] = "h.gpus", [F_PEAK_FLOPS_DP] = "h.peak_flops_dp",                               \
    [F_PEAK_FLOPS_SP] = "h.peak_flops_sp", [F_PEAK_BANDWIDTH] = "h.peak_bandwidth",                \
    [F_PEAKS_MEASURED] = "h.peaks_measured"

enum amount_form {
    AMOUNTS_NONE,
    AMOUNTS_STORED,
    AMOUNTS_JSON,
    AMOUNTS_JOB_RATES,
    AMOUNTS_NODE_RATES,
};

/* A column is no C string that lacks a comma. NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const struct layout {
    void (*select)(sqlite3_str *sql, const struct selection *selection);
    enum amount_form amounts;
    const char *columns[NFIELDS];
} layouts[READ_PLACE + 1] = {
    [ROW_JOB] = {select_jobs,
                 AMOUNTS_STORED,
                 {
                     JOB_AND_STEP_COLUMNS,
                     [F_KEY] = "j.id",
                     [F_IDLE_UNTIL] = IDLE_UNTIL,
                     [F_CLUSTER] = CLUSTER_SQL,
                     [F_JOB_ID] = "job_id",
                     [F_ATTEMPT] = "attempt + 1",
                     [F_ARRAY_JOB_ID] = "array_job_id",
                     [F_ARRAY_TASK_ID] = "array_task_id",
                     [F_ARRAY_TASKS] = "array_tasks",
                     [F_HET_JOB_ID] = "het_job_id",
                     [F_HET_OFFSET] = "het_offset",
                     [F_UID] = "uid",
                     [F_USER] = USER_NAME,
                     [F_GID] = "gid",
                     [F_USER_GROUP] = "(SELECT g.name FROM user_groups g WHERE g.gid = j.gid)",
                     [F_ACCOUNT] = "account",
                     [F_PARTITION] = "partition",
                     [F_QOS] = "qos",
                     [F_WCKEY] = "wckey",
                     [F_CONSTRAINTS] = "constraints",
                     [F_RESERVATION] = "reservation",
                     [F_REQ_CPUS] = "req_cpus",
                     [F_REQ_MEM] = "req_mem",
                     [F_ALLOC_MEM] = "alloc_mem",
                     [F_SUBMIT] = "time_submit",
                     [F_ELIGIBLE] = "time_eligible",
                     [F_TIMELIMIT] = "timelimit - (timelimit < 0)",
                     [F_GROUP] = "(SELECT group_concat(DISTINCT s.group_name) FROM steps s"
                                 " WHERE s.job = j.id)",
                     [F_NODELIST] =
                         "coalesce(" REPORTING_NODES("r.job = j.id") ", '" ROW_NO_NODES "')",
                 }},
    [ROW_STEP] = {select_steps,
                  AMOUNTS_STORED,
                  {
                      JOB_AND_STEP_COLUMNS,
                      [F_STEP_ID] = "step_id & 0xffffffff",
                      [F_NTASKS] = "ntasks",
                      [F_NODELIST] = REPORTING_NODES("r.job = j.job AND r.step_id = j.step_id"),
                      [F_GROUP] = "group_name",
                  }},
    [ROW_JOB_NODE] = {select_records,
                      AMOUNTS_STORED,
                      {
                          HARDWARE_COLUMNS,
                          [F_STEP_ID] = "r.step_id & 0xffffffff",
                          [F_CPUS] = "r.cpus",
                          [F_JOB_CPUS] = "r.job_cpus",
                          [F_STEADY_MS] = "r.steady_ms",
                          [F_SHARED_TIME] = "r.shared_ms / 1000.0",
                          [F_GPUS] = "r.gpus",
                          [F_START_MS] = "r.start_ms",
                          [F_END_MS] = "r.end_ms",
                          [F_ELAPSED] = "r.elapsed",
                          [F_RUNNING] = "r.state != 1",
                          [F_EXTRAS] = "r.extras",
                      }},
    [READ_PLACE] = {select_place, AMOUNTS_NONE, {HARDWARE_COLUMNS}},
    [ROW_SERIES] = {select_series,
                    AMOUNTS_NONE,
                    {
                        [F_NODE] = "n.name",
                        [F_START_MS] = "s.start_ms",
                        [F_SERIES] = "s.packed",
                    }},
    [ROW_DEVICE] = {select_devices,
                    AMOUNTS_JSON,
                    {
                        [F_NODE] = "n.name",
                        [F_STEP_ID] = "d.step_id & 0xffffffff",
                        [F_START_MS] = "d.start_ms",
                        [F_END_MS] = "r.end_ms",
                        [F_ELAPSED] = "r.elapsed",
                        [F_RUNNING] = "r.state != 1",
                        [F_DEVICE_KIND] = "d.kind",
                        [F_DEVICE] = "d.name",
                        [F_DEVICE_MODEL] = "d.model",
                        [F_DEVICE_MEMORY] = "d.memory",
                        [F_PEAK_FLOPS_DP] = "d.peak_flops_dp",
                        [F_PEAK_FLOPS_SP] = "d.peak_flops_sp",
                        [F_PEAK_FLOPS_TENSOR] = "d.peak_flops_tensor",
                        [F_PEAK_BANDWIDTH] = "d.peak_bandwidth",
                    }},
    [ROW_DEFINITION] = {select_definitions,
                        AMOUNTS_NONE,
                        {
                            [F_NAME] = "name",
                            [F_GROUP] = "group_name",
                            [F_UNIT] = "unit",
                            [F_HELP] = "help",
                            [F_FORMULA] = "formula",
                        }},
    [ROW_SUM] = {select_sums,
                 AMOUNTS_NONE,
                 {
                     [F_UID] = "uid",
                     [F_USER] = USER_NAME,
                     [F_ACCOUNT] = "account",
                     [F_PARTITION] = "partition",
                     [F_QOS] = "qos",
                     [F_NODE] = "j.node",
                     [F_CPU_MODEL] = "h.cpu",
                     [F_NODE_CPUS] = "h.cpus",
                     [F_NODE_GPUS] = "h.gpus",
                     [F_START] = "time_from",
                     [F_END] = "time_until",
                     [F_SUM] = "packed",
                 }},
    [ROW_ACCOUNT] = {select_accounts, AMOUNTS_NONE, {[F_ACCOUNT] = "name", [F_PARENT] = "parent"}},
    [ROW_CLUSTER] = {select_cluster, AMOUNTS_NONE, {[F_NODE_GPUS] = "gpus"}},
    [ROW_LIVE] = {select_live,
                  AMOUNTS_JOB_RATES,
                  {
                      [F_CPUS] = "sum(l.cpus_held)",
                      [F_END_MS] = "min(n.seen_ms)",
                      [F_NODES_REPORTED] = "count(*)",
                      [F_REPORT_INTERVAL] = "max(n.report_interval)",
                  }},
    [ROW_IDLE] = {select_idle,
                  AMOUNTS_STORED,
                  {
                      HARDWARE_COLUMNS,
                      [F_START_MS] = "start_ms",
                      [F_END_MS] = "end_ms",
                      [F_ELAPSED] = "elapsed",
                  }},
    [ROW_NODE] = {select_nodes,
                  AMOUNTS_NODE_RATES,
                  {
                      HARDWARE_COLUMNS,
                      [F_CPUS] = "n.cpus_held",
                      [F_END_MS] = "n.seen_ms",
                      [F_REPORT_INTERVAL] = "n.report_interval",
                      [F_NJOBS] = "n.jobs",
                  }},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* A rate has three columns: its value, the rank of its weakest quality, and the nodes that counted
 * it. A node's rates are stored without a quality, but GPU FLOP are always estimated. */
static void append_rate(sqlite3_str *sql, const struct reader *reader, enum quantity quantity)
{
    const char *name = quantities[quantity].name;
    char ranks[NQUALITIES + 1] = "";

    for (enum quality quality = 0; quality < NQUALITIES; quality++)
        ranks[quality_number(quality)] = (char)('0' + quality);
    if (!store_has_rate(reader->store, quantity))
        sqlite3_str_appendall(sql, ", NULL, 0, 0");
    else if (layouts[reader->kind].amounts == AMOUNTS_NODE_RATES)
        sqlite3_str_appendf(sql, ", %s_rate, %d, 1", name,
                            quantity == Q_GPU_FLOPS ? QUALITY_ESTIMATED : QUALITY_MEASURED);
    else
        sqlite3_str_appendf(sql,
                            ", sum(l.%s_rate), max(substr('%s', 1 + (l.qualities >> %d & 7), 1)),"
                            " count(l.%s_rate)",
                            name, ranks, store_rate_shift(quantity), name);
}

static bool reads_details(const struct reader *reader)
{
    for (bit_set left = reader->quantities; left; left &= left - 1)
        if (!quantity_has_column(first_bit(left)))
            return true;
    return false;
}

static void append_fields(sqlite3_str *sql, enum row_kind kind, bit_set fields)
{
    const char *separator = "SELECT ";
    for (bit_set left = fields; left; left &= left - 1, separator = ", ")
        sqlite3_str_appendf(sql, "%s%s", separator, layouts[kind].columns[first_bit(left)]);
}

static void append_columns(sqlite3_str *sql, const struct reader *reader, bool is_format_1)
{
    const struct layout *layout = &layouts[reader->kind];
    const char *separator = reader->fields ? ", " : "SELECT ";
    append_fields(sql, reader->kind, reader->fields);
    if (reader->open_fields)
        sqlite3_str_appendall(sql, ", " IS_OPEN);
    if (layout->amounts == AMOUNTS_STORED && reader->quantities)
        sqlite3_str_appendf(sql, "%smarks, coverage, %s", separator,
                            reads_details(reader) && !is_format_1 ? "details" : "NULL");
    else if (layout->amounts == AMOUNTS_JSON)
        sqlite3_str_appendf(sql, "%sd.quantities", separator);
    else if (!reader->fields)
        sqlite3_str_appendall(sql, "SELECT 0");
    for (bit_set left = reader->quantities; left; left &= left - 1) {
        enum quantity quantity = first_bit(left);
        if (layout->amounts == AMOUNTS_STORED && quantity_has_column(quantity))
            sqlite3_str_appendf(sql, ", %s", quantities[quantity].name);
        else if (layout->amounts != AMOUNTS_STORED && layout->amounts != AMOUNTS_JSON)
            append_rate(sql, reader, quantity);
    }
}

static int failed(const struct reader *reader, struct error *error)
{
    sqlite3 *db = store_db(reader->store);
    int code = sqlite3_errcode(db) & 0xff;
    bool is_damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return fail(error, "cannot read the database: %s%s", sqlite3_errmsg(db),
                is_damaged ? "; run 'jobmeter db check'" : "");
}

static bool has_totals(const struct reader *reader)
{
    return reader->quantities && (reader->kind == ROW_JOB || reader->kind == ROW_STEP);
}

static int prepare(struct reader *reader, sqlite3_str *sql, sqlite3_stmt **statement,
                   struct error *error)
{
    char *text = sqlite3_str_finish(sql);
    if (!text)
        return fail(error, "out of memory");
    int result = sqlite3_prepare_v2(store_db(reader->store), text, -1, statement, NULL);
    sqlite3_free(text);
    return result == SQLITE_OK ? 0 : failed(reader, error);
}

/* The fields by which a row that is still open is brought up to now. */
static bit_set fields_to_update(const struct reader *reader)
{
    bit_set fields = reader->fields | reader->key_fields;

    if (has_totals(reader))
        fields |= BIT(F_RUNNING) | BIT(F_END) | BIT(F_END_MS) | BIT(F_ELAPSED) | BIT(F_CPU_SECONDS);
    if (reader->kind == ROW_JOB && fields & BIT(F_ELAPSED))
        fields |= BIT(F_IDLE_UNTIL) | BIT(F_END_MS);
    return fields;
}

int reader_open(struct reader *reader, struct store *store, enum row_kind kind, bit_set fields,
                bit_set wanted_quantities, const struct selection *selection, struct error *error)
{
    const struct layout *layout = &layouts[kind];
    bit_set known = selection->is_format_1 ? ~FORMAT_2_FIELDS : ALL_FIELDS;
    bool has_keys = kind == ROW_JOB && selection->keys;
    *reader = (struct reader){
        .store = store, .kind = kind, .job = selection->query->unmeasured ? STEP_UNMEASURED : 0};
    if (kind == ROW_IDLE) {
        reader->window_start_ms = 1000 * selection->query->start;
        fields |= BIT(F_START_MS) | BIT(F_END_MS);
    }
    for (enum field field = 0; field < NFIELDS; field++)
        if (layout->columns[field])
            reader->fields |= fields & known & BIT(field);
    if (layout->amounts != AMOUNTS_NONE)
        reader->quantities = wanted_quantities & ALL_QUANTITIES;
    if (reader->quantities && layout->columns[F_EXTRAS])
        reader->fields |= BIT(F_EXTRAS);
    if (reader->quantities || reader->fields & RECENT_FIELDS)
        reader->key_fields = recent_key_fields(store, kind);
    /* A column takes as long to read as to print, and most jobs of a window have ended. */
    if (has_keys)
        reader->open_fields = fields_to_update(reader) & known & ~reader->fields & ~BIT(F_KEY);
    reader->fields |= has_keys ? BIT(F_KEY) : fields_to_update(reader) & known;

    sqlite3_str *sql = sqlite3_str_new(store_db(store));
    append_columns(sql, reader, selection->is_format_1);
    layout->select(sql, selection);
    if (prepare(reader, sql, &reader->statement, error) < 0)
        return -1;
    if (has_keys)
        job_keys_bind(selection->keys, reader->statement);
    return 0;
}

void reader_close(struct reader *reader)
{
    sqlite3_finalize(reader->statement);
    sqlite3_finalize(reader->open_statement);
    free(reader->copy);
}

void reader_seek(struct reader *reader, int64_t key)
{
    sqlite3_reset(reader->statement);
    sqlite3_bind_int64(reader->statement, 1, key);
    reader->job = key;
}

static void read_field(sqlite3_stmt *statement, int column, struct row *row, enum field field)
{
    sqlite3_value *value = sqlite3_column_value(statement, column);
    const void *data;
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        row_clear_field(row, field);
        return;
    }
    switch (row_fields[field].type) {
    case FIELD_INTEGER:
        ROW_MEMBER(row, field, INTEGER) = sqlite3_value_int64(value);
        break;
    case FIELD_REAL:
        ROW_MEMBER(row, field, REAL) = sqlite3_value_double(value);
        break;
    case FIELD_TEXT:
        data = sqlite3_value_text(value);
        ROW_MEMBER(row, field, TEXT) = data ? data : "";
        break;
    case FIELD_BYTES:
        data = sqlite3_value_blob(value);
        ROW_MEMBER(row, field, BYTES) =
            (struct bytes){data ? data : "", data ? (size_t)sqlite3_value_bytes(value) : 0};
        break;
    }
}

static struct amount read_rate(sqlite3_stmt *statement, int column, int64_t nnodes)
{
    if (sqlite3_column_type(statement, column) == SQLITE_NULL)
        return amount_unavailable(
            "not counted in the last sample; 'jobmeter doctor' on the node says why");
    int quality = sqlite3_column_int(statement, column + 1);
    double counted = sqlite3_column_double(statement, column + 2);
    struct amount amount = amount_of(sqlite3_column_double(statement, column), QUALITY_MEASURED);
    if (quality >= QUALITY_PARTIAL || counted < (double)nnodes) {
        amount.coverage *= fmin(1, counted / fmax(1, (double)nnodes));
        amount_weaken(&amount, QUALITY_PARTIAL, "some of the last sample is missing");
    } else {
        amount_weaken(&amount, (enum quality)quality, NULL);
    }
    return amount;
}

/* A node whose driver fails has no GPUs either, but still counts those that jobs hold. */
static void excuse_gpu_rates(const struct reader *reader, struct row *row)
{
    if (row->amounts[Q_GPU_TIME].value > 0 ||
        (reader->kind == ROW_NODE ? row->node_gpus : row->gpus) != 0)
        return;
    for (bit_set left = reader->quantities & GPU_QUANTITIES; left; left &= left - 1)
        row->amounts[first_bit(left)] = amount_not_applicable("it has no GPU");
}

static void read_json_amounts(const struct reader *reader, int column, struct row *row)
{
    const char *text = (const char *)sqlite3_column_text(reader->statement, column);
    json_t *json = text ? json_loads(text, 0, NULL) : NULL;

    device_read_amounts(json, reader->quantities, row->amounts);
    json_decref(json);
}

static void read_amounts(const struct reader *reader, int column, struct row *row)
{
    enum amount_form form = layouts[reader->kind].amounts;

    if (!reader->quantities)
        return;
    if (form == AMOUNTS_STORED) {
        store_read_quantities(reader->store, reader->statement, column, reader->quantities,
                              row->extras, row->amounts);
    } else if (form == AMOUNTS_JSON) {
        read_json_amounts(reader, column, row);
    } else {
        column += !reader->fields;
        for (bit_set left = reader->quantities; left; left &= left - 1, column += 3)
            row->amounts[first_bit(left)] = read_rate(reader->statement, column, row->nnodes);
        excuse_gpu_rates(reader, row);
    }
}

/* Returns the next column. */
static int read_fields(sqlite3_stmt *statement, bit_set fields, struct row *row)
{
    int column = 0;
    for (; fields; fields &= fields - 1)
        read_field(statement, column++, row, first_bit(fields));
    return column;
}

static int read_open_fields(struct reader *reader, struct row *row, struct error *error)
{
    if (!reader->open_statement) {
        sqlite3_str *sql = sqlite3_str_new(store_db(reader->store));

        append_fields(sql, ROW_JOB, reader->open_fields);
        sqlite3_str_appendall(sql, " FROM jobs j WHERE id = ?");
        if (prepare(reader, sql, &reader->open_statement, error) < 0)
            return -1;
    }
    sqlite3_bind_int64(reader->open_statement, 1, row->key);
    if (sqlite3_step(reader->open_statement) != SQLITE_ROW)
        return failed(reader, error);
    read_fields(reader->open_statement, reader->open_fields, row); /* all are numbers */
    sqlite3_reset(reader->open_statement);
    return 0;
}

static void bring_up_to_now(struct reader *reader, struct row *row)
{
    bit_set fields = reader->fields | reader->open_fields;

    if (reader->key_fields)
        recent_view_row(reader->store, reader->kind == ROW_JOB ? row->key : reader->job, row,
                        fields, reader->quantities, &reader->copy);
    if (fields & BIT(F_IDLE_UNTIL))
        allotment_extend_idle_job(row);
    if (has_totals(reader))
        allotment_extend_silent(row);
    for (bit_set left = reader->open_fields; left; left &= left - 1)
        row_clear_field(row, first_bit(left));
}

static int read_row(struct reader *reader, struct row *row, struct error *error)
{
    int result = sqlite3_step(reader->statement);
    if (result != SQLITE_ROW)
        return result == SQLITE_DONE ? 0 : failed(reader, error);
    int column = read_fields(reader->statement, reader->fields, row);
    read_amounts(reader, column + (reader->open_fields != 0), row);
    if (reader->open_fields && !sqlite3_column_int(reader->statement, column))
        return 1;
    if (reader->open_fields && read_open_fields(reader, row, error) < 0)
        return -1;
    bring_up_to_now(reader, row);
    return 1;
}

/* An agent's first idle record has no length, and so says nothing about any time. */
static bool has_no_time_in_window(const struct reader *reader, const struct row *row)
{
    return reader->kind == ROW_IDLE &&
           (row->end_ms <= row->start_ms || row->end_ms <= reader->window_start_ms);
}

int reader_next(struct reader *reader, struct row *row, struct error *error)
{
    int result;

    do
        result = read_row(reader, row, error);
    while (result > 0 && has_no_time_in_window(reader, row));
    return result;
}
