/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/routes.h"

const struct route routes[] = {
    {"", 0, "Home", FOR_USERS, home_page},
    {"jobs", 0, "Jobs", FOR_USERS, jobs_page},
    {"job", 1, NULL, FOR_USERS, job_page},

    {"usage", 0, "Usage", FOR_COORDINATORS, usage_page},
    {"cluster", 0, "Cluster", FOR_ADMINS, cluster_page},
    {"node", 1, NULL, FOR_ADMINS, node_page},

    {0},
};
