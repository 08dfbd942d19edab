/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/worker.h"

#include <errno.h>
#include <event2/http.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/descriptors.h"

#define REPLY_FD 3
#define SEND_MAX_SECONDS 120

static void give_up_sending(int number)
{
    (void)number;
    _exit(EXIT_SUCCESS);
}

/* It ends by exit status 0 once it has begun to reply, and in no other case. */
static _Noreturn void work(const struct portal *portal, const struct page_request *request, int fd,
                           const char *form)
{
    struct reply reply = {0};

    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Other viewers' connections would stay open for as long as this page takes. */
    if (dup2(fd, REPLY_FD) < 0)
        _exit(EXIT_FAILURE);
    close_after(REPLY_FD);

    alarm(PAGE_MAX_SECONDS);
    reply_make(&reply, portal, request);
    signal(SIGALRM, give_up_sending);
    alarm(SEND_MAX_SECONDS);
    fcntl(REPLY_FD, F_SETFL, 0);
    reply_send(&reply, REPLY_FD, form, request->is_head);
    _exit(EXIT_SUCCESS);
}

pid_t worker_start(const struct portal *portal, const struct page_request *request, int fd,
                   const char *form, struct error *error)
{
    pid_t pid = fork();

    if (pid == 0)
        work(portal, request, fd, form);
    if (pid < 0)
        fail(error, "the portal cannot start a process: %s", strerror(errno));
    return pid;
}

void worker_finish(const struct portal *portal, const struct page_request *request, int fd,
                   const char *form, int status)
{
    struct reply reply = {0};
    struct error why;

    if (status == 0)
        return;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
        fail(&why, "the page was not ready in %d seconds; ask for less, or see jobmeter doctor",
             PAGE_MAX_SECONDS);
    } else {
        fail(&why, "the process that made a page failed (%s); please report it, with the address",
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
        log_line("%s", why.text);
    }
    reply_fail(&reply, portal, request, HTTP_SERVUNAVAIL, why.text);
    reply_send(&reply, fd, form, request->is_head);
    free(reply.body.data);
}
