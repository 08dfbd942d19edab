/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/module.h"

#include <signal.h>
#include <sodium.h>

#include "web/cgi.h"
#include "web/listener.h"

static int run(const struct portal *portal, struct error *error)
{
    log_open("jobmeter", false);
    signal(SIGPIPE, SIG_IGN);
    if (sodium_init() < 0)
        return fail(error, "cannot start libsodium");
    return portal->way == PORTAL_CGI ? cgi_answer(portal, error) : listener_run(portal, error);
}

const struct web_module jobmeter_web = {run};
