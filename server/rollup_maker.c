/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/rollup_maker.h"

#include <sys/param.h>

#include "report/model/calendar.h"
#include "report/model/rollup.h"
#include "store/query/cursor.h"
#include "store/write.h"

#define HOURS_KEPT_S (8 * INT64_C(86400))

struct making {
    struct rollup rollup;
    struct rollup_contents contents;
};

static int begin(struct store *store, void *making, struct error *error)
{
    return rollup_begin(store, &((struct making *)making)->rollup, error);
}

static int finish(struct store *store, void *arg, struct error *error)
{
    const struct making *making = arg;

    return rollup_finish(store, &making->rollup, rollup_version(), &making->contents, error);
}

static int sweep(struct store *store, void *until, struct error *error)
{
    return rollups_sweep(store, rollup_version(), *(int64_t *)until - HOURS_KEPT_S, error);
}

int read_rows_as_admin(void *store, const struct query *query,
                       int (*visit)(const struct row *row, void *arg, struct error *error),
                       void *arg, struct error *error)
{
    struct cursor *cursor = cursor_open(store, &(struct viewer){.admin = true}, query, error);
    const struct row *row;
    int rc = cursor ? 1 : -1;

    while (rc > 0 && (rc = cursor_next(cursor, &row, error)) > 0)
        rc = visit(row, arg, error) < 0 ? -1 : 1;
    cursor_close(cursor);
    return rc;
}

static int add_member(const struct row *row, void *builder, struct error *error)
{
    return rollup_builder_add(builder, row, error);
}

static int make(const struct rollup_maker *maker, const struct rollup *rollup, struct error *error)
{
    struct making making = {.rollup = *rollup};
    struct rollup_builder *builder = rollup_builder_create(rollup);
    struct query members = rollup_query(rollup);
    bool failed;

    if (!builder)
        return fail(error, "out of memory");
    failed = maker->write(maker->writer, begin, &making, error) < 0 ||
             read_rows_as_admin(maker->reader, &members, add_member, builder, error) < 0 ||
             rollup_builder_finish(builder, &making.contents, error) < 0 ||
             maker->write(maker->writer, finish, &making, error) < 0;
    rollup_builder_destroy(builder);
    return -failed;
}

/* The latest come first, since they are asked for most. A period without members needs none. */
static int make_of_plan(const struct rollup_maker *maker, const struct rollup_plan *plan,
                        int64_t until, struct error *error)
{
    bool is_hourly = plan->length == ROLLUP_HOUR;
    enum calendar_unit unit = is_hourly                    ? CALENDAR_HOUR
                              : plan->length == ROLLUP_DAY ? CALENDAR_DAY
                                                           : CALENDAR_MONTH;
    struct rollup rollup = {.plan = plan,
                            .period.min = calendar_start(until, MIN(unit, CALENDAR_DAY))};
    int64_t time, first = is_hourly ? MAX(0, until - HOURS_KEPT_S) : 0;

    while ((time = rollup_last_time(maker->reader, plan, rollup.period.min)) >= first) {
        int64_t end = calendar_end(time, unit);

        rollup.period = (struct range){calendar_start(time, unit), MIN(end, rollup.period.min)};
        if (!rollup_is_current(maker->reader, &rollup, rollup_version()) &&
            make(maker, &rollup, error) < 0)
            return -1;
    }
    return 0;
}

int rollups_make(const struct rollup_maker *maker, int64_t until, struct error *error)
{
    for (size_t i = 0; i < NROLLUP_PLANS; i++)
        if (make_of_plan(maker, &rollup_plans[i], until, error) < 0)
            return -1;
    return maker->write(maker->writer, sweep, &until, error);
}

static int write_alone(void *store, store_writing *function, void *arg, struct error *error)
{
    if (store_begin(store, error) == 0 && function(store, arg, error) == 0 &&
        store_commit_all(store, error) == 0)
        return 0;
    store_rollback(store);
    return -1;
}

struct rollup_maker rollup_maker_alone(struct store *store)
{
    return (struct rollup_maker){store, write_alone, store};
}

int rollups_make_alone(struct store *store, int64_t until, struct error *error)
{
    struct rollup_maker maker = rollup_maker_alone(store);

    return rollups_make(&maker, until, error);
}
