/* SPDX-License-Identifier: GPL-2.0-or-later */
/* jobmeter web */
#include <stdlib.h>
#include <unistd.h>

#include "cli/report_options.h"
#include "web/module.h"

enum {
    OPTION_PORT = OPTION_NO_LETTER,
    OPTION_SOCKET,
    OPTION_CGI,
    OPTION_LABEL,
};

static const struct command_option options[] = {
    {"port", OPTION_PORT, "PORT", "listen on this port of 127.0.0.1, not on a free one", NULL},
    {"socket", OPTION_SOCKET, "FILE",
     "serve the whole site on this Unix socket, behind a proxy that logs users in", NULL},
    {"cgi", OPTION_CGI, NULL, "answer one request as a CGI program, as for Open OnDemand", NULL},
    {"label", OPTION_LABEL, "TEXT", "show this line at the top of every page", NULL},
    {0},
};

static const struct command_example examples[] = {
    {"Your jobs in a browser", "jobmeter web"},
    {"On the port that your SSH tunnel forwards", "jobmeter web --port 8631"},
    {0},
};

/* A database that cannot be read is better told at the start than on every page. */
static int check_database(struct portal *portal, struct error *error)
{
    struct store *store;

    if (!(portal->store = store_load(error)) ||
        !(store = portal->store->store_open(portal->database, STORE_READ, error)))
        return -1;
    portal->store->store_close(store);
    return 0;
}

static int run(const struct invocation *invocation)
{
    struct portal portal = {.database = option_value(invocation, OPTION_DB),
                            .label = option_value(invocation, OPTION_LABEL),
                            .socket = option_value(invocation, OPTION_SOCKET)};
    bool is_cgi = option_given(invocation, OPTION_CGI);
    const struct web_module *web;
    struct config *config;
    struct error error;
    double port = 0;

    if (option_number(invocation, OPTION_PORT, 0, UINT16_MAX, &port) < 0)
        return EXIT_USAGE;
    if (option_given(invocation, OPTION_PORT) + (portal.socket != NULL) + is_cgi > 1)
        return usage_error(invocation, "choose one of --port, --socket and --cgi");
    if (portal.socket && portal.database)
        return usage_error(invocation, "--db would show every job to every user of --socket; a "
                                       "site's portal asks the server");
    portal.way = portal.socket ? PORTAL_SITE : is_cgi ? PORTAL_CGI : PORTAL_LOOPBACK;
    portal.port = (uint16_t)port;
    bool failed = !(portal.config = config = config_load(NULL, NULL, &error)) ||
                  (portal.database && check_database(&portal, &error) < 0) ||
                  !(web = web_load(&error)) || web->run(&portal, &error) < 0;
    config_destroy(config);
    return failed ? command_failed(&error) : EXIT_SUCCESS;
}

const struct command web_command = {
    .name = "web",
    .summary = "the portal: jobs, usage and the cluster in a browser",
    .description =
        "Serve the portal on this host's loopback until interrupted, and print its address. The "
        "address holds a secret: whoever has it sees what you may see, and without it other users "
        "of the host get nothing. From another computer, reach it through an SSH tunnel.\n"
        "An admin can give it to all users instead, as an Open OnDemand app or behind the site's "
        "proxy and login: see portal.md.",
    .options = {options, source_options},
    .examples = examples,
    .run = run,
};
