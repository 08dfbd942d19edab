/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time that a page of sums is about: one of a few periods, or "start" and "end" as -S and -E
 * take them. */
#ifndef JOBMETER_TIME_WINDOW_H
#define JOBMETER_TIME_WINDOW_H

#include "report/model/calendar.h"
#include "report/model/summary.h"
#include "report/render/layout.h"
#include "web/page.h"

/* Whole hours, days or months, so that roll-ups fit. A list starts with its default, and ends with
 * {0}. */
struct period_choice {
    const char *name, *title;
    enum calendar_unit unit;
    int count;
    bool is_past; /* it ends where the present hour, day or month begins */
};

/* Set the query's start and end. */
int window_read(struct query *query, struct page *page, const struct period_choice *choices,
                struct error *error);

/* Links to the periods. */
void window_put_choices(struct page *page, const struct period_choice *choices);

/* "2026-03-01 00:00 to now", for a <header>. */
void window_put_text(struct page *page, const struct query *query);

/* Add the window to an address that has a query already. */
void window_add_to_link(char href[LINK_SIZE], const struct page *page, const struct query *query);

#endif
