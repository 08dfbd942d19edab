/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One request from a web server that has logged the user in, and runs this process as that user. */
#ifndef JOBMETER_CGI_H
#define JOBMETER_CGI_H

#include "web/module.h"

int cgi_answer(const struct portal *portal, struct error *error);

#endif
