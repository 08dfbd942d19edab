/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's host lists: "login1,n[01-04,7],r[1-2]c[1-8]". */
#ifndef JOBMETER_HOSTLIST_H
#define JOBMETER_HOSTLIST_H

#define HOSTLIST_MAX_HOSTS 1000000

/* Call visit for each host in order, until it returns other than 0. Returns that value, 0 after
 * the last host, or -1 on reaching a malformed part or the limit. Without visit, only check. */
int hostlist_each(const char *list, int (*visit)(const char *host, void *arg), void *arg);

/* 1 if the list names the host, 0 if not, -1 as above. */
int hostlist_has(const char *list, const char *host);

/* The list with each host for which rename gives a name under that name, and with ranges made anew.
 * The caller frees it. NULL as -1 above, and for want of memory. */
char *hostlist_rename(const char *list, const char *(*rename)(const char *host, void *arg),
                      void *arg);

#endif
