/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/settings.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/net/address.h"
#include "common/net/auth.h"
#include "common/net/tls.h"

#define MAX_GROUP_BYTES (16 * 1024 * 1024)

static int check_tls(const struct config *config, struct error *error)
{
    const char *certificate = config->server_tls_certificate, *key = config->server_tls_key;
    const struct tls_module *tls;
    struct tls_context *context;

    if (!certificate[0] && !key[0])
        return 0;
    if (!certificate[0] || !key[0])
        return fail(error, "only one of tls_certificate and tls_key is set; set both or neither");
    if (!(tls = tls_load(error)) || !(context = tls->server(certificate, key, error)))
        return -1;
    tls->destroy(context);
    return 0;
}

/* By name or number. */
static int find_group(const char *name, gid_t *gid, struct error *error)
{
    char *end;
    unsigned long long number = strtoull(name, &end, 10);
    int code = ERANGE;

    if (name[0] >= '0' && name[0] <= '9' && !*end && number < UINT32_MAX) {
        *gid = (gid_t)number;
        return 0;
    }
    for (size_t size = 4096; code == ERANGE && size <= MAX_GROUP_BYTES; size *= 4) {
        struct group entry, *found = NULL;
        char *buffer = malloc(size);

        code = buffer ? getgrnam_r(name, &entry, buffer, size, &found) : ENOMEM;
        free(buffer);
        if (found) {
            *gid = entry.gr_gid;
            return 0;
        }
    }
    return fail(error,
                "admin_group names \"%s\", but this host has no such group; correct it, and put "
                "commas between groups",
                name);
}

/* Only commas part the groups, since a directory's names may hold spaces: "domain admins". */
static int find_admin_groups(struct settings *settings, struct error *error)
{
    const char *list = settings->config->server_admin_group;

    while (*(list += strspn(list, ", \t"))) {
        size_t length = strcspn(list, ",");
        char name[256];

        while (strchr(" \t", list[length - 1]))
            length--;
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length;
        if (settings->nadmin_groups == MAX_ADMIN_GROUPS)
            return fail(error, "admin_group may name at most %d groups", MAX_ADMIN_GROUPS);
        if (find_group(name, &settings->admin_gids[settings->nadmin_groups++], error) < 0)
            return -1;
    }
    return 0;
}

static int check(struct settings *settings, struct error *error)
{
    const struct config *config = settings->config;
    struct address address;

    if (address_parse(&address, "listen", config->server_listen, error) < 0 ||
        auth_find_user("server_user", config->cluster_server_user, &settings->server_uid, error) <
            0 ||
        auth_find_user("agent_user", config->cluster_agent_user, &settings->agent_uid, error) < 0)
        return -1;
    settings->has_portal_user = config->server_portal_user[0];
    if (settings->has_portal_user &&
        auth_find_user("portal_user", config->server_portal_user, &settings->portal_uid, error) < 0)
        return -1;
    if (find_admin_groups(settings, error) < 0)
        return -1;
    return check_tls(config, error);
}

struct settings *settings_load(const char *path, struct error *error)
{
    struct settings *settings = calloc(1, sizeof *settings);

    if (!settings)
        fail(error, "out of memory");
    else if ((settings->config = config_load(path, NULL, error)) && check(settings, error) == 0)
        return settings;
    settings_destroy(settings);
    return NULL;
}

void settings_destroy(struct settings *settings)
{
    while (settings) {
        struct settings *earlier = settings->earlier;

        config_destroy(settings->config);
        free(settings);
        settings = earlier;
    }
}

int settings_check_user(const struct settings *settings, struct error *error)
{
    if (geteuid() == settings->server_uid)
        return 0;
    return fail(error,
                "it runs as uid %u, but server_user is %s; start it as that user, or change "
                "server_user in jobmeter.conf",
                (unsigned)geteuid(), settings->config->cluster_server_user);
}

static bool belongs_to_other(const char *path, uid_t user)
{
    struct stat status;

    return user != 0 && stat(path, &status) == 0 && status.st_uid != user &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

int settings_check_files(const struct settings *settings, struct error *error)
{
    const struct config *config = settings->config;
    const char *database = config->server_database, *mail = config->reports_mail_program;
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s", (int)(basename(database) - database), database);
    /* systemd makes the default folder when it first starts the server. */
    if (*folder && !config_is_default("database", database) && access(folder, F_OK) < 0)
        return fail(error, "there is no folder for database = %s; make it, for server_user",
                    database);
    if (belongs_to_other(database, settings->server_uid))
        return fail(error, "server_user cannot write database = %s; run \"chown %s %s*\"", database,
                    config->cluster_server_user, database);
    if (*mail == '/' && !config_is_default("mail_program", mail) && access(mail, X_OK) < 0)
        return fail(error, "cannot run mail_program = %s: %s; correct it", mail, strerror(errno));
    return 0;
}

int settings_check_reload(const struct settings *now, const struct settings *newer,
                          struct error *error)
{
    const struct config *a = now->config, *b = newer->config;

    if (strcmp(a->server_listen, b->server_listen) != 0 ||
        strcmp(a->server_database, b->server_database) != 0 ||
        !a->server_tls_certificate[0] != !b->server_tls_certificate[0])
        return fail(error, "listen, database and whether TLS is on change only at a restart");
    return settings_check_user(newer, error);
}
