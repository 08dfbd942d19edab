/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "web/cgi.h"

#include <sys/wait.h>
#include <unistd.h>

#include "web/access.h"
#include "web/page.h"
#include "web/worker.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

/* CGI gives the path decoded. The caller frees the text. */
static char *target_text(const char *path, const char *query)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    for (const char *c = path; *c; c++)
        if (*c == '%' || *c == '?')
            fprintf(out, "%%%02X", *c);
        else
            fputc(*c, out);
    fprintf(out, "?%s", query);
    fclose(out);
    return text;
}

static int run_worker(const struct portal *portal, const struct page_request *request,
                      struct error *error)
{
    pid_t pid = worker_start(portal, request, STDOUT_FILENO, AS_CGI, error);
    int status;

    if (pid < 0)
        return -1;
    if (waitpid(pid, &status, 0) == pid)
        worker_finish(portal, request, STDOUT_FILENO, AS_CGI, status);
    return 0;
}

int cgi_answer(const struct portal *portal, struct error *error)
{
    const char *method = variable("REQUEST_METHOD"), *path = variable("PATH_INFO");
    const char *last_slash = strrchr(variable("SCRIPT_NAME"), '/');
    struct page_request request = {.is_head = strcmp(method, "HEAD") == 0};
    struct reply reply = {0};
    char *target;
    int rc;

    if (!*method)
        return fail(error, "--cgi is for a web server to run: REQUEST_METHOD is not set");
    if (access_check_method(method, &reply) && !*path && last_slash && last_slash[1])
        access_add_slash(last_slash + 1, &reply);
    if (reply.status) {
        reply_send(&reply, STDOUT_FILENO, AS_CGI, request.is_head);
        free(reply.body.data);
        return 0;
    }
    if (!(request.target = target = target_text(path + (*path == '/'), variable("QUERY_STRING"))))
        return fail(error, "out of memory");
    rc = run_worker(portal, &request, error);
    free(target);
    return rc;
}
