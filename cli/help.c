/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/help.h"

#include <stdio.h>

#include "cli/terminal.h"
#include "report/format.h"

#define HELP_WIDTH 80
#define HELP_INDENT 28

static void heading(const char *text)
{
    printf("\n%s%s%s\n", style(stdout, STYLE_BOLD), text, style(stdout, STYLE_PLAIN));
}

void help_program(const struct command *const commands[])
{
    puts("usage: jobmeter COMMAND [OPTION...]\n\n"
         "The FLOPS, memory bandwidth and energy of every Slurm job.");
    heading("Commands");
    for (size_t i = 0; commands[i]; i++)
        printf("  %-10s%s\n", commands[i]->name, commands[i]->summary);
    heading("Examples");
    puts("  jobmeter acct             your jobs of today\n"
         "  jobmeter show 1234        what held job 1234 back, and what to try\n"
         "  jobmeter run -- ./a.out   measure a program here, without Slurm\n\n"
         "'jobmeter COMMAND --help' explains a command; 'jobmeter --version' prints the version.");
}

char *option_synopsis(char synopsis[OPTION_SYNOPSIS_SIZE], const struct command *command,
                      size_t index)
{
    const struct command_option *option = command_option_at(command, index), *alias;
    synopsis[0] = '\0';
    if (option->key < OPTION_NO_LETTER)
        snprintf(synopsis, OPTION_SYNOPSIS_SIZE, "-%c, ", option->key);
    format_append(synopsis, OPTION_SYNOPSIS_SIZE, "--%s", option->name);
    while ((alias = command_option_at(command, ++index)) && !alias->help)
        format_append(synopsis, OPTION_SYNOPSIS_SIZE, ", --%s", alias->name);
    if (option->argument && option->argument[0] == '[')
        format_append(synopsis, OPTION_SYNOPSIS_SIZE, "[=%s", option->argument + 1);
    else if (option->argument)
        format_append(synopsis, OPTION_SYNOPSIS_SIZE, "=%s", option->argument);
    return synopsis;
}

static void print_options(const struct command *command)
{
    const struct command_option *option;
    heading("Options");
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (!option->help)
            continue;
        char synopsis[OPTION_SYNOPSIS_SIZE];
        int used = printf("%*s%s", option->key < OPTION_NO_LETTER ? 2 : 6, "",
                          option_synopsis(synopsis, command, i));
        if (used > HELP_INDENT - 2) {
            putchar('\n');
            used = 0;
        }
        printf("%*s", HELP_INDENT - used, "");
        put_wrapped(stdout, option->help, HELP_INDENT, HELP_WIDTH);
    }
}

void help_command(const struct command *command)
{
    printf("usage: jobmeter %s [OPTION...]%s%s\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "");
    put_wrapped(stdout, command->description, 0, HELP_WIDTH);
    print_options(command);
    heading("Examples");
    for (const struct command_example *example = command->examples; example->line; example++)
        printf("  # %s\n  %s\n", example->purpose, example->line);
}
