/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The same configuration is on every host, so a check here must hold on every host. What only one
 * daemon needs, such as the server's key, that daemon checks. */
#include "common/net/config_check.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/grow.h"
#include "common/hostlist.h"
#include "common/net/address.h"
#include "common/net/auth.h"

/* Each goes through all of Slurm's nodes. */
#define MAX_HOST_SEARCHES 4

struct names {
    char **items; /* in the order of by_host() */
    size_t count;
    bool is_read;
};

struct check {
    const struct config *config;
    const struct config_checker *checker;
    const char *place;
    size_t mistakes;
    unsigned host_searches; /* in the current section */
    struct names nodes, partitions;
    const struct config_note *section; /* whose names are being visited */
};

PRINTF_LIKE(3, 4) static void report(struct check *check, const char *fix, const char *format, ...)
{
    char what[512], text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(text, sizeof text, "%.500s%s%s", check->place, *check->place ? ": " : "", what);
    check->checker->mistake(text, fix, check->checker->arg);
    check->mistakes++;
}

/* Names that differ only in letter case, or after their first dot, are equal. */
static int by_host(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    size_t a_length = strcspn(a, "."), b_length = strcspn(b, ".");
    int order = strncasecmp(a, b, a_length < b_length ? a_length : b_length);

    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static int by_host_and_bytes(const void *left, const void *right)
{
    int order = by_host(left, right);

    return order ? order : strcmp(*(char *const *)left, *(char *const *)right);
}

static int add_name(const char *name, void *arg)
{
    struct names *names = arg;
    char **items = grow(names->items, names->count, sizeof *items);

    if (!items)
        return -1;
    names->items = items;
    if (strcasecmp(name, "DEFAULT") != 0 && (items[names->count] = strdup(name)))
        names->count++;
    return 0;
}

static const struct names *known_names(struct check *check, bool of_nodes)
{
    const struct slurm_file *conf = check->checker->slurm_conf;
    struct names *names = of_nodes ? &check->nodes : &check->partitions;

    if (names->is_read)
        return names;
    for (size_t i = 0; conf && i < conf->nlines; i++)
        hostlist_each(
            slurm_line_get(conf->lines[i], of_nodes ? "NodeName" : "PartitionName", SLURM_VALUE),
            add_name, names);
    if (of_nodes && names->count == 0)
        add_name(check->config->node, names);
    if (names->count > 0)
        qsort(names->items, names->count, sizeof *names->items, by_host_and_bytes);
    names->is_read = true;
    return names;
}

static const char *find_name(const struct names *names, const char *name,
                             int (*compare)(const void *, const void *))
{
    char **found = NULL;

    if (names->count > 0)
        found = bsearch(&name, names->items, names->count, sizeof *names->items, compare);
    return found ? *found : NULL;
}

static void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}

/* Ends a section's list at its first mistake, since the rest of a range has the same. */
static int check_name(const char *name, void *arg)
{
    struct check *check = arg;
    bool is_node = check->section->kind == NOTE_NODES;
    const char *kind = is_node ? "node" : "partition", *meant;
    const struct names *names = known_names(check, is_node);
    const struct slurm_file *conf = check->checker->slurm_conf;
    size_t mistakes = check->mistakes;
    char node[SLURM_VALUE_SIZE];

    if (find_name(names, name, by_host_and_bytes))
        return 0;
    if (strpbrk(name, "*?"))
        report(check,
               is_node ? "list the nodes as Slurm does, as in gpu[01-16]"
                       : "write the name alone; sinfo's * only marks the default partition",
               "no %s is named \"%s\": a section takes no wildcards", kind, name);
    else if (strcasecmp(name, "ALL") == 0 || strcasecmp(name, "DEFAULT") == 0)
        report(check, "put what holds for all under [jobs], [counters] or [agent]",
               "no %s is named \"%s\"", kind, name);
    else if ((meant = find_name(names, name, by_host)) && (is_node || strcasecmp(meant, name) == 0))
        report(check, "write the name exactly as Slurm has it",
               "no %s is named \"%s\", but one is named \"%s\"", kind, name, meant);
    else if (is_node && conf && check->host_searches++ < MAX_HOST_SEARCHES &&
             *slurm_node_of_host(conf, name, node))
        report(check, "write the NodeName", "\"%s\" is the host of the node \"%s\"", name, node);
    else if (conf && check->checker->unknown)
        check->checker->unknown(check->section, name, check->checker->arg);
    return check->mistakes > mistakes;
}

static void check_notes(struct check *check)
{
    const struct config *config = check->config;

    for (size_t i = 0; i < config->nnotes; i++) {
        check->section = &config->notes[i];
        check->place = check->section->place;
        check->host_searches = 0;
        if (check->section->kind == NOTE_IGNORED)
            report(check, NULL, "%s", check->section->text);
        else
            hostlist_each(check->section->text, check_name, check);
    }
    check->place = "";
}

static void check_is_absolute(struct check *check, const char *key, const char *path)
{
    if (*path && *path != '/')
        report(check, "give the whole path, from /",
               "%s = %s depends on the folder in which a program starts", key, path);
}

static void check_exists(struct check *check, const char *key, const char *path, bool is_folder)
{
    struct stat status;

    check_is_absolute(check, key, path);
    if (*path != '/')
        return;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        report(check, "put it on every host, or correct the setting", "cannot read %s = %s: %s",
               key, path, strerror(errno));
    else if (S_ISDIR(status.st_mode) != is_folder)
        report(check, "correct the setting", "%s = %s is not a %s", key, path,
               is_folder ? "folder" : "file");
}

static void check_paths(struct check *check)
{
    const struct config *config = check->config;

    if (!check->checker->must_not_wait)
        check_exists(check, "rules", config->reports_rules, false);
    check_exists(check, "tls_ca", config->cluster_tls_ca, false);
    if (!config_is_default("site_dir", config->counters_site_dir))
        check_exists(check, "site_dir", config->counters_site_dir, true);
    check_is_absolute(check, "munge_socket", config->cluster_munge_socket);
    check_is_absolute(check, "socket", config->agent_socket);
    check_is_absolute(check, "state_dir", config->agent_state_dir);
    check_is_absolute(check, "database", config->server_database);
    if (strlen(config->agent_socket) >= sizeof(struct sockaddr_un){0}.sun_path)
        report(check, "choose a shorter one", "the path of socket is too long for a socket");
}

/* The default user exists only once the server's package is installed. */
static void check_server(struct check *check)
{
    const struct config *config = check->config;
    struct address address;
    struct error error;
    uid_t uid;

    if (strpbrk(config->cluster_server, ", \t"))
        report(check, "write one address; records wait on the nodes while the server is away",
               "server = %s is a list, but a cluster has one server", config->cluster_server);
    else if (address_parse(&address, "server", config->cluster_server, &error) < 0)
        report(check, NULL, "%s", error.text);
    else if (*config->cluster_tls_ca && !address.tls)
        report(check, "begin the address with https://, or remove tls_ca",
               "tls_ca has no effect, since server = %s does not use TLS", config->cluster_server);
    if (!check->checker->must_not_wait &&
        !config_is_default("server_user", config->cluster_server_user) &&
        auth_find_user("server_user", config->cluster_server_user, &uid, &error) < 0)
        report(check, NULL, "%s", error.text);
}

size_t config_check(const struct config *config, const struct config_checker *checker)
{
    struct check check = {.config = config, .checker = checker, .place = ""};

    check_notes(&check);
    check_paths(&check);
    check_server(&check);
    names_free(&check.nodes);
    names_free(&check.partitions);
    return check.mistakes;
}

static void log_mistake(const char *text, const char *fix, void *prefix)
{
    log_line("%s%s%s%s", (const char *)prefix, text, fix ? "; " : "", fix ? fix : "");
}

size_t config_log_mistakes(const struct config *config, enum mistakes_log how)
{
    const char *path = config->nnotes > 0 ? slurm_conf_path() : NULL;
    struct slurm_file *conf = path ? slurm_file_load(path, SLURM_ANY_RELEASE, NULL) : NULL;
    struct config_checker checker = {.slurm_conf = conf,
                                     .mistake = log_mistake,
                                     .arg = how == MISTAKES_AS_ERRORS ? "" : "warning: ",
                                     .must_not_wait = how == MISTAKES_AS_QUICK_WARNINGS};
    size_t mistakes = config_check(config, &checker);

    slurm_file_destroy(conf);
    return mistakes;
}
