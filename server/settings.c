/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/net/address.h"
#include "common/net/tls.h"
#include "server/gate.h"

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

static int check(struct settings *settings, struct error *error)
{
    const struct config *config = settings->config;
    struct address address;

    settings->has_admin_group = config->server_admin_group[0];
    if (address_parse(&address, "listen", config->server_listen, error) < 0 ||
        auth_find_user("server_user", config->cluster_server_user, &settings->server_uid, error) <
            0 ||
        auth_find_user("agent_user", config->cluster_agent_user, &settings->agent_uid, error) < 0)
        return -1;
    settings->has_portal_user = config->server_portal_user[0];
    if (settings->has_portal_user &&
        auth_find_user("portal_user", config->server_portal_user, &settings->portal_uid, error) < 0)
        return -1;
    if (settings->has_admin_group &&
        gate_find_group(config->server_admin_group, &settings->admin_gid, error) < 0)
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
