/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The portal's pages. */
#ifndef JOBMETER_ROUTES_H
#define JOBMETER_ROUTES_H

#include "web/page.h"

/* This spares others a link to an empty page. What a viewer may see is the server's to decide. */
enum audience {
    FOR_USERS,
    FOR_COORDINATORS, /* and admins */
    FOR_ADMINS,
};

struct route {
    const char *name;  /* the path's first part */
    size_t noperands;  /* how many parts follow it */
    const char *title; /* in the navigation; NULL if it is not there */
    enum audience audience;
    page_maker *make;
};

/* It ends with {0}. */
extern const struct route routes[];

page_maker home_page;
page_maker jobs_page;
page_maker job_page;

page_maker usage_page;
page_maker cluster_page;
page_maker node_page;

#endif
