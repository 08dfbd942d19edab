/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What pages share: links, forms, and the arguments that these set. */
#ifndef JOBMETER_CONTROLS_H
#define JOBMETER_CONTROLS_H

#include "web/page.h"

/* For a page to show a whole month of jobs, whatever the day. */
#define RECENT_DAYS 30

/* The href is not yet escaped. Without one, the text stands greyed in the link's place. */
void put_link(FILE *out, const char *href, const char *text);

/* The address of a job's page. Returns href. */
char *job_href(char href[LINK_SIZE], const struct page *page, const char *id);

/* Open a form that leads back to this page, at the anchor unless that is "". It carries on the
 * arguments that a list such as "sort rows" names. */
void form_begin(struct page *page, const char *anchor, const char *carried);

/* A labelled field that holds its argument's value. The example, which may be NULL, shows in it
 * while it is empty. */
void form_put_field(struct page *page, const char *name, const char *label, const char *example);

/* Set *number if the argument is there. Refuses all but a whole number from 1 to most. */
int page_read_count(struct page *page, const char *name, size_t most, size_t *number,
                    struct error *error);

/* The layout that the argument "format" asks for: HTML, CSV or JSON. For the last two this also
 * makes the page a file of that name. */
int page_read_format(struct page *page, struct layout *layout, const char *name,
                     struct error *error);

/* Links to this page as CSV and JSON. The page number may be NULL. */
void page_put_formats(struct page *page, const char *page_number);

/* Refuse an argument that a list such as "sort rows" lacks: a mistyped filter must not select all.
 */
int page_check_arguments(struct page *page, const char *known, struct error *error);

/* One of some links in an element of the class "choices". The one that is chosen is no link. */
void put_choice_link(FILE *out, const char *href, const char *text, bool is_chosen);

#endif
