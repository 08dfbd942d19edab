/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose process is at the other end of a TCP connection within this host, as the kernel says. */
#ifndef JOBMETER_LOCAL_PEER_H
#define JOBMETER_LOCAL_PEER_H

/* -1 if the kernel does not say. It does not wait. The uid is no proof of who sends the bytes. */
long local_peer_uid(int fd);

#endif
