/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "t/model/tool/tool.h"

static const struct {
    const char *name;
    size_t offset;
    long long initial;
    const char *help;
} table[] = {
#define X(member, name, initial, help) {name, offsetof(struct switches, member), initial, help},
    SHAPE_SWITCHES(X) FAULT_SWITCHES(X)
#undef X
};

#define NSWITCHES (sizeof(table) / sizeof(*table))
#define FIRST_FAULT offsetof(struct switches, sleep)

static long long *member(struct switches *switches, size_t index)
{
    return (long long *)((char *)switches + table[index].offset);
}

void switches_init(struct switches *switches)
{
    for (size_t i = 0; i < NSWITCHES; i++)
        *member(switches, i) = table[i].initial;
}

void switch_set(struct switches *switches, const char *setting, bool running)
{
    size_t length = strcspn(setting, "=");
    const char *value = setting[length] ? setting + length + 1 : "1";
    char *end;

    for (size_t i = 0; i < NSWITCHES; i++) {
        if (strlen(table[i].name) != length || strncmp(table[i].name, setting, length) != 0)
            continue;
        if (running && table[i].offset < FIRST_FAULT)
            errx(2, "%s can only be given when the node is created", table[i].name);
        *member(switches, i) = strtoll(value, &end, 0);
        if (*end || end == value || (*member(switches, i) < 0 && table[i].offset < FIRST_FAULT))
            errx(2, "%s takes a whole number, not \"%s\"", table[i].name, value);
        return;
    }
    errx(2, "there is no switch \"%.*s\"; jobmeter-model --help lists them", (int)length, setting);
}

void switches_print_help(void)
{
    puts("\nSwitches for create:\n  topology=FILE    take the CPUs from this hwloc XML file");
    for (size_t i = 0; i < NSWITCHES; i++) {
        if (table[i].offset == FIRST_FAULT)
            puts("\nSwitches for create and set:");
        printf("  %-16s %s\n", table[i].name, table[i].help);
    }
}
