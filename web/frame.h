/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is around every HTML page, and the files that it names. page_begin() opens it. */
#ifndef JOBMETER_FRAME_H
#define JOBMETER_FRAME_H

#include "web/routes.h"

bool route_admits(const struct route *route, const struct source_viewer *viewer);

void frame_end(struct page *page);

/* A whole page that says why there is no other, for page->status. */
void frame_put_failure(struct page *page, const char *why);

/* Write the style sheet or the script, if the target is one of them. */
bool frame_put_file(struct page *page);

#endif
