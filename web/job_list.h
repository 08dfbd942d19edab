/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A list of jobs on a page: the lines of "jobmeter acct", one page of them at a time. */
#ifndef JOBMETER_JOB_LIST_H
#define JOBMETER_JOB_LIST_H

#include "report/render/job_picker.h"
#include "report/render/listing.h"
#include "web/page.h"

/* What job_list_read_arguments() reads. */
#define JOB_LIST_ARGUMENTS "sort fields where verdict page rows format"

/* Set the members down to the first blank line, and leave the rest zero. */
struct job_list {
    struct page *page;
    const struct query *jobs;
    const char *order;
    size_t rows;
    bool shows_user;
    const struct row *compared; /* a job that each other line offers to compare with, or NULL */

    bool follows_url;
    size_t number; /* of the page, from 1 */
    struct columns columns;
    struct job_picker picker; /* with the count of the page's jobs */
    struct listing listing;
};

/* Let the URL choose the order, the columns, the page, the format and conditions on the figures.
 * The headings then sort, and links lead to the other pages. The name is that of a CSV or JSON
 * file. */
int job_list_read_arguments(struct job_list *list, const char *name, struct error *error);

/* Find the page's jobs. This writes nothing. */
int job_list_pick(struct job_list *list, struct error *error);

int job_list_write(struct job_list *list, struct error *error);
void job_list_clear(struct job_list *list);

static inline bool job_list_is_a_file(const struct job_list *list)
{
    return layout_is_for_programs(&list->listing.layout);
}

#endif
