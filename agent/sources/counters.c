/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters of a CPU, and the memory controllers and energy meters of a socket, through
 * libcounters. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/sources/source.h"

struct counter_set {
    const struct plan *plan;
    struct counters_set *set;
    double remote_share; /* of a CPU's reads, when that was last counted */
};

static void *wrap(const struct target *target, struct counters_set *set, struct amount *lack)
{
    struct counter_set *self = set ? malloc(sizeof *self) : NULL;

    if (self) {
        *self = (struct counter_set){target->plan, set, NAN};
        return self;
    }
    counters_set_close(set);
    *lack = amount_unavailable(target->cgroup ? "the step's cgroup could not be opened"
                                              : "jobmeterd is out of memory");
    return NULL;
}

static void *open_cores(const struct target *target, struct amount *lack)
{
    struct counters_set *set = NULL;
    int fd;

    if (!target->cgroup) {
        set = counters_set_open_cpu(target->plan->counters, target->cpu);
    } else if ((fd = open(target->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) {
        set = counters_set_open_cgroup(target->plan->counters, target->cpu, fd);
        close(fd);
    }
    return wrap(target, set, lack);
}

static void *open_socket(const struct target *target, struct amount *lack)
{
    return wrap(target, counters_set_open_domain(target->plan->counters, target->socket), lack);
}

static struct amount amount_of_value(const struct counters_value *value)
{
    struct amount amount = {.value = value->value, .coverage = value->coverage};

    if (value->quality == COUNTERS_MEASURED && !isnan(value->value))
        return amount;
    amount_weaken(&amount,
                  isnan(value->value) ? QUALITY_UNAVAILABLE : quality_with_number(value->quality),
                  value->reason);
    return amount;
}

static void put_values(struct reading *reading, const struct plan *plan, bit_set set,
                       const struct counters_value *values)
{
    for (; set; set &= set - 1)
        reading_put(reading, first_bit(set),
                    amount_of_value(&values[plan->indexes[first_bit(set)]]));
}

static double value_at(const struct counters_value *values, int index)
{
    return index < 0 ? NAN : values[index].value;
}

static void read_cores(void *state, struct sink *sink)
{
    struct counter_set *self = state;
    const struct plan *plan = self->plan;
    struct reading *reading = &sink->reading;
    struct counters_value values[COUNTERS_MAX_QUANTITIES];

    counters_set_read(self->set, values);
    put_values(reading, plan, plan->core_quantities, values);
    for (size_t i = 0; i < plan->nextras; i++)
        reading->amounts.extras[reading->amounts.nextras++] = (struct extra){
            plan->extras[i].name, false, amount_of_value(&values[plan->extras[i].index])};
    for (enum activity a = 0; a < NACTIVITIES; a++)
        reading->activity[a] = value_at(values, plan->activities[a]);
    /* Where counters are short, only some reads give the remote bytes. */
    double remote = value_at(values, plan->remote_bytes);
    double all = reading->activity[ACTIVITY_READ_BYTES];

    if (remote >= 0 && all > 0)
        self->remote_share = remote / all;
    reading->remote_bytes = self->remote_share * all;
}

static void read_socket(void *state, struct sink *sink)
{
    const struct counter_set *self = state;
    struct counters_value values[COUNTERS_MAX_QUANTITIES];

    counters_set_read(self->set, values);
    put_values(&sink->reading, self->plan, self->plan->socket_quantities, values);
}

static void close_set(void *state)
{
    struct counter_set *self = state;

    if (self)
        counters_set_close(self->set);
    free(self);
}

void socket_source_vacate(void *self, int cpu, bool vacate)
{
    counters_set_vacate(((struct counter_set *)self)->set, cpu, vacate);
}

void socket_source_poll(void *self)
{
    counters_set_poll(((struct counter_set *)self)->set);
}

const struct source cores_source = {.name = "cores",
                                    .scope = SCOPE_CPU,
                                    .open = open_cores,
                                    .read = read_cores,
                                    .close = close_set};

const struct source socket_source = {.name = "socket",
                                     .scope = SCOPE_SOCKET,
                                     .open = open_socket,
                                     .read = read_socket,
                                     .close = close_set};
