/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/command.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "report/nearest.h"

static const struct command *const commands[] = {
    &acct_command,     &summary_command, &show_command,   &advise_command,
    &compare_command,  &top_command,     &nodes_command,  &run_command,
    &topology_command, &groups_command,  &verify_command, &doctor_command,
    &db_command,       &mail_command,    &web_command,    NULL,
};

static const struct command *find_command(const char *name)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; commands[i]; i++) {
        if (strcasecmp(commands[i]->name, name) == 0)
            return commands[i];
        nearest_offer(&nearest, commands[i]->name);
    }
    log_line("unknown command '%s'%s (see 'jobmeter --help')", name,
             HINT_OR_CHOICES(&nearest, "; the nearest is '", "'"));
    return NULL;
}

static int help(int nwords, char **words)
{
    const struct command *command;
    if (nwords <= 0 || strcmp(words[0], "--help") == 0 || strcmp(words[0], "help") == 0)
        help_program(commands);
    else if (strcmp(words[0], "--roff") == 0)
        manual_print(commands);
    else if (strcmp(words[0], "--complete") == 0)
        completion_print(commands, nwords - 1, words + 1);
    else if ((command = find_command(words[0])))
        help_command(command);
    else
        return EXIT_USAGE;
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0)
        return help(argc - 2, argv + 2);
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    /* Slurm's MailProg cannot name a command. */
    if (strcmp(argv[1], "-s") == 0)
        return command_execute(&mail_command, argc, argv);
    const struct command *command = find_command(argv[1]);
    return command ? command_execute(command, argc - 1, argv + 1) : EXIT_USAGE;
}

/* A reader that has seen enough, such as head, is no error to talk about. */
static int finish_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno == EPIPE)
        return 128 + SIGPIPE;
    log_line("cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}

/* The locale is never set, so numbers and dates print the same everywhere. */
int main(int argc, char **argv)
{
    log_open("jobmeter", false);
    return finish_output(dispatch(argc, argv));
}
