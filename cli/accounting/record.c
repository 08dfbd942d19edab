/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/accounting/record.h"

#include <math.h>

#include "cli/rows/energy.h"
#include "cli/rows/measure.h"
#include "cli/rows/names.h"

#define FIELDS_FROM(first, last) (BIT((last) + 1) - BIT(first))
/* These have their own names; the others are written by hand, or not at all. */
#define SHARED_FIELDS (FIELDS_FROM(F_NAME, F_NODES_REPORTED) & ~BIT(F_ELAPSED) & ~BIT(F_NTASKS))
#define JOB_FIELDS ((FIELDS_FROM(F_CLUSTER, F_ELIGIBLE) & ~BIT(F_USER)) | SHARED_FIELDS)
#define STEP_FIELDS (SHARED_FIELDS | BIT(F_NTASKS) | BIT(F_GROUP))

static void emit_quantities(struct emitter *json, const struct row *row)
{
    struct extra extras[ROW_MAX_EXTRAS];
    size_t nextras = row_extras(row, extras);
    emit_open(json, "quantities", '{');
    for (int quantity = 0; quantity < NQUANTITIES; quantity++)
        emit_amount(json, quantities[quantity].name, &row->amounts[quantity]);
    for (size_t i = 0; i < nextras; i++)
        emit_amount(json, extras[i].name, &extras[i].amount);
    emit_close(json, '}');
}

static void emit_fields(struct emitter *json, const struct row *row, bit_set fields)
{
    for (; fields; fields &= fields - 1) {
        enum field field = first_bit(fields);
        if (row_fields[field].type == FIELD_TEXT) {
            emit_text(json, row_fields[field].name, ROW_MEMBER(row, field, TEXT));
        } else {
            int64_t number = ROW_MEMBER(row, field, INTEGER);
            emit_number(json, row_fields[field].name, number == ROW_NONE ? NAN : (double)number);
        }
    }
}

void emit_record(struct emitter *json, const struct row *row)
{
    char id[ROW_ID_SIZE];
    emit_text(json, "id", row_id(row, id));
    if (row->kind == ROW_STEP) {
        emit_text(json, "step", step_name((uint32_t)row->step_id, id));
        emit_fields(json, row, STEP_FIELDS);
    } else {
        emit_text(json, "user", row_user_name(row));
        emit_fields(json, row, JOB_FIELDS);
        emit_number(json, "timelimit", row->timelimit < 0 ? NAN : (double)row->timelimit * 60);
    }
    emit_flag(json, "running", row->running > 0);
    emit_number(json, "elapsed", isnan(row->elapsed) ? (double)row->slurm_elapsed : row->elapsed);
    emit_text(json, "energy_scope", scopes_name(energy_scopes(row)));
    emit_quantities(json, row);
}
