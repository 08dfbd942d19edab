/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/help.h"
#include "report/nearest.h"

#define MAX_OPTIONS 128

static const struct command_option help_option = {"help", 'h', NULL, "print this help", NULL};

const struct command_option *command_option_at(const struct command *command, size_t index)
{
    for (size_t t = 0; t < COMMAND_MAX_TABLES && command->options[t]; t++) {
        for (const struct command_option *option = command->options[t]; option->name; option++) {
            if (index-- == 0)
                return option;
        }
    }
    return index == 0 ? &help_option : NULL;
}

static const struct given_option *last_given(const struct invocation *invocation, int key)
{
    for (size_t i = invocation->noptions; i-- > 0;) {
        if (invocation->options[i].key == key)
            return &invocation->options[i];
    }
    return NULL;
}

bool option_given(const struct invocation *invocation, int key)
{
    return last_given(invocation, key) != NULL;
}

const char *option_value(const struct invocation *invocation, int key)
{
    const struct given_option *given = last_given(invocation, key);
    return given ? given->value : NULL;
}

int option_number(const struct invocation *invocation, int key, double min, double max,
                  double *number)
{
    const struct given_option *given = last_given(invocation, key);
    if (!given || !given->value)
        return 0;
    char *end;
    *number = strtod(given->value, &end);
    if (end != given->value && !end[strspn(end, " ")] && *number >= min && *number <= max)
        return 0;
    usage_error(invocation, "--%s takes a number from %.15g to %.15g, not '%s'", given->name, min,
                max, given->value);
    return -1;
}

int usage_error(const struct invocation *invocation, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof(error.text), format, arguments);
    va_end(arguments);
    log_line("%s (see 'jobmeter %s --help')", error.text, invocation->command->name);
    return EXIT_USAGE;
}

int command_failed(const struct error *error)
{
    log_line("%s", error->text);
    return EXIT_FAILURE;
}

/* A command's options as getopt_long wants them. */
struct getopt_tables {
    char letters[3 * MAX_OPTIONS + 3];
    struct option names[MAX_OPTIONS + 1];
};

static void fill_getopt_tables(struct getopt_tables *tables, const struct command *command)
{
    char *letters = stpcpy(tables->letters, command->runs_command ? "+:" : ":");
    const struct command_option *option;
    for (size_t i = 0; i < MAX_OPTIONS && (option = command_option_at(command, i)); i++) {
        int colons = !option->argument ? 0 : option->argument[0] == '[' ? 2 : 1;
        tables->names[i] = (struct option){option->name, colons, NULL, option->key};
        if (option->key < OPTION_NO_LETTER) {
            *letters++ = (char)option->key;
            letters = mempcpy(letters, "::", (size_t)colons);
        }
    }
}

static const struct command_option *find_option(const struct command *command, int key)
{
    const struct command_option *option;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (option->key == key)
            break;
    }
    return option;
}

static int refuse_long_option(const struct invocation *invocation, const char *argument)
{
    char typed[64];
    argument += strspn(argument, "-");
    snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(argument, "="), argument);

    struct nearest nearest = {.typed = typed};
    const struct command_option *option;
    for (size_t i = 0; (option = command_option_at(invocation->command, i)); i++)
        nearest_offer(&nearest, option->name);
    return usage_error(invocation, "unknown option --%s%s", typed,
                       HINT(&nearest, "; the nearest is --", ""));
}

static int refuse_option(const struct invocation *invocation, int result, const char *argument)
{
    const struct command_option *option = find_option(invocation->command, optopt);
    if (option && result == ':')
        return usage_error(invocation, "--%s needs a value: %s", option->name, option->argument);
    if (option)
        return usage_error(invocation, "--%s takes no value", option->name);
    if (optopt)
        return usage_error(invocation, "unknown option -%c", optopt);
    return refuse_long_option(invocation, argument);
}

static int parse(struct invocation *invocation, int argc, char **argv)
{
    struct getopt_tables tables = {0};
    fill_getopt_tables(&tables, invocation->command);

    int key;
    while ((key = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1) {
        const struct command_option *option = find_option(invocation->command, key);
        if (!option)
            return refuse_option(invocation, key, argv[optind - 1]);
        invocation->options[invocation->noptions++] =
            (struct given_option){key, option->name, optarg};
    }
    invocation->argc = argc - optind;
    invocation->argv = argv + optind;
    return 0;
}

static int refuse_operand(const struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->noptions; i++) {
        const struct given_option *given = &invocation->options[i];
        if (!given->value && find_option(invocation->command, given->key)->argument)
            return usage_error(invocation, "unexpected argument '%s': did you mean --%s=%s?",
                               invocation->argv[0], given->name, invocation->argv[0]);
    }
    return usage_error(invocation, "unexpected argument '%s'", invocation->argv[0]);
}

static int dispatch(const struct invocation *invocation)
{
    if (option_given(invocation, help_option.key)) {
        help_command(invocation->command);
        return EXIT_SUCCESS;
    }
    if (invocation->argc > 0 && !invocation->command->operands)
        return refuse_operand(invocation);
    return invocation->command->run(invocation);
}

int command_execute(const struct command *command, int argc, char **argv)
{
    /* Every character could be an option, as in -anP. */
    size_t most = 1;
    for (int i = 1; i < argc; i++)
        most += argv[i][0] == '-' ? strlen(argv[i]) : 0;

    struct invocation invocation = {.command = command};
    if (!(invocation.options = calloc(most, sizeof(*invocation.options)))) {
        log_line("out of memory");
        return EXIT_FAILURE;
    }
    int status = parse(&invocation, argc, argv);
    if (status == 0)
        status = dispatch(&invocation);
    free(invocation.options);
    return status;
}
