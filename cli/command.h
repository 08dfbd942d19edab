/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A command of the jobmeter program. Option parsing, --help, bash completion and the man page
 * all come from this one description. */
#ifndef JOBMETER_COMMAND_H
#define JOBMETER_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "common/log.h"

/* The exit status for a command line that makes no sense. Other failures are EXIT_FAILURE. */
#define EXIT_USAGE 2

/* Keys from here up belong to options that have no letter. */
#define OPTION_NO_LETTER 256

/* A table of these ends with {0}. Every command also takes -h and --help. */
struct command_option {
    const char *name;     /* without dashes */
    int key;              /* the option's letter, or OPTION_NO_LETTER and above */
    const char *argument; /* NULL for a flag, "FILE", or "[LIST]" if it may be left out */
    const char *help;     /* NULL makes this another name for the option above it */
    /* Words that completion offers, with spaces between. Without them, an argument that is
     * called FILE, DIR, USERS or JOB completes as such. */
    const char *choices;
};

/* A table of these ends with {0}. */
struct command_example {
    const char *purpose; /* "Your jobs since Monday" */
    const char *line;    /* "jobmeter acct -S 2026-03-02" */
};

struct given_option {
    int key;
    const char *name;
    const char *value; /* NULL if there is none */
};

/* A command line that has been parsed. */
struct invocation {
    const struct command *command;
    size_t noptions;
    struct given_option *options; /* in the order typed */
    int argc;
    char **argv; /* the operands, then NULL */
};

#define COMMAND_MAX_TABLES 4

struct command {
    const char *name;
    const char *summary;     /* a few words, in lower case, with no full stop */
    const char *operands;    /* "JOB", "[--] COMMAND [ARG...]"; NULL refuses any */
    const char *description; /* is wrapped for you; "\n" starts a paragraph */
    const char *choices;     /* words that completion offers as the first operand */
    bool runs_command;       /* options end at the first operand */
    const struct command_option *options[COMMAND_MAX_TABLES]; /* commands may share tables */
    const struct command_example *examples;
    /* Returns the exit status. The caller flushes standard output and reports its errors. */
    int (*run)(const struct invocation *invocation);
};

extern const struct command nodes_command, web_command;
extern const struct command acct_command, summary_command, show_command, advise_command,
    mail_command, compare_command, top_command, run_command, topology_command, groups_command,
    verify_command, doctor_command, db_command;

bool option_given(const struct invocation *invocation, int key);

/* The value that the option was last given, or NULL. */
const char *option_value(const struct invocation *invocation, int key);

/* Set *number if the option was given. Returns -1 after a usage_error if its value is not a
 * number from min to max. */
int option_number(const struct invocation *invocation, int key, double min, double max,
                  double *number);

/* Log one line that ends by pointing to the command's --help, and return EXIT_USAGE. */
int usage_error(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);

/* Log the error's text, and return EXIT_FAILURE. */
int command_failed(const struct error *error);

/* Every option of a command in turn, --help last; NULL past the end. */
const struct command_option *command_option_at(const struct command *command, size_t index);

/* Parse a command's arguments, argv[0] being its name, and run it. Returns the exit status. */
int command_execute(const struct command *command, int argc, char **argv);

#endif
