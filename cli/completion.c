/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <string.h>

#include "cli/manual.h"

static void print_words(const char *words)
{
    for (; *words; words++)
        putchar(*words == ' ' ? '\n' : *words);
    putchar('\n');
}

/* The option whose value comes after this word, or NULL. */
static const struct command_option *awaits_value(const struct command *command, const char *word)
{
    const struct command_option *option;
    for (size_t i = 0; word[0] == '-' && (option = command_option_at(command, i)); i++) {
        bool named = word[1] == '-' ? strcmp(word + 2, option->name) == 0
                                    : word[1] == option->key && !word[2];
        if (!named || !option->argument || option->argument[0] == '[')
            continue;
        while (!option->help)
            option--;
        return option;
    }
    return NULL;
}

static void complete_operand(const struct command *command, int noperands)
{
    if (command->runs_command)
        puts(noperands == 0 ? ":COMMAND" : ":FILE");
    else if (command->choices && noperands == 0)
        print_words(command->choices);
    else if (command->operands)
        puts(strstr(command->operands, "JOB") ? ":JOB" : ":FILE");
}

static void complete_argument(const struct command *command, int nwords, char **words)
{
    const struct command_option *option = NULL;
    bool takes_options = true;
    int noperands = 0;

    for (int i = 0; i < nwords - 1; i++) {
        if (option)
            option = NULL;
        else if (takes_options && words[i][0] == '-')
            option = awaits_value(command, words[i]);
        else
            noperands++;
        if (strcmp(words[i], "--") == 0 || (command->runs_command && noperands > 0))
            takes_options = false;
    }
    if (option && option->choices) {
        print_words(option->choices);
    } else if (option) {
        printf(":%s\n", option->argument);
    } else if (takes_options && (words[nwords - 1][0] == '-' || !command->operands)) {
        for (size_t i = 0; (option = command_option_at(command, i)); i++)
            printf("--%s\n", option->name);
    } else {
        complete_operand(command, noperands);
    }
}

void completion_print(const struct command *const commands[], int nwords, char **words)
{
    bool wants_command = nwords < 2 || (nwords == 2 && strcmp(words[0], "help") == 0);
    for (size_t i = 0; commands[i]; i++) {
        if (wants_command)
            puts(commands[i]->name);
        else if (strcmp(commands[i]->name, words[0]) == 0)
            complete_argument(commands[i], nwords - 1, words + 1);
    }
    if (nwords < 2)
        print_words("help --help --version");
}
