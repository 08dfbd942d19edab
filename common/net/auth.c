/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/net/auth.h"

#include <errno.h>
#include <munge.h>
#include <netinet/in.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

/* The viewer is here and not in the body, so that the server knows whose limits apply before it
 * reads one. Without a viewer the payload ends after the key. */
struct payload {
    struct seal_key key;
    uint32_t viewer; /* low byte first */
};

static munge_ctx_t open_munge(const struct config *config)
{
    munge_ctx_t munge = munge_ctx_create();

    if (munge && config->cluster_munge_socket[0] &&
        munge_ctx_set(munge, MUNGE_OPT_SOCKET, config->cluster_munge_socket) != EMUNGE_SUCCESS) {
        munge_ctx_destroy(munge);
        return NULL;
    }
    return munge;
}

static int explain(munge_ctx_t munge, munge_err_t code, struct error *error)
{
    const char *why = munge_ctx_strerror(munge);

    if (!why)
        why = munge_strerror(code);
    switch (code) {
    case EMUNGE_SOCKET:
    case EMUNGE_TIMEOUT:
    case EMUNGE_NO_MEMORY:
        fail(error,
             "munged does not answer (%s); start it, even if Slurm does not use MUNGE, or correct "
             "munge_socket",
             why);
        return AUTH_UNAVAILABLE;
    case EMUNGE_CRED_UNAUTHORIZED:
        return fail(error, "the credential is for another user; set server_user to the user "
                           "that jobmeter-server runs as");
    case EMUNGE_CRED_EXPIRED:
    case EMUNGE_CRED_REWOUND:
        return fail(error, "the credential is out of date (%s); synchronise the hosts' clocks",
                    why);
    case EMUNGE_CRED_INVALID:
        return fail(error, "the credential is not valid; give both hosts the same MUNGE key");
    default:
        return fail(error, "MUNGE refuses the credential: %s", why);
    }
}

char *auth_new_key(const struct config *config, uid_t reader, const uid_t *viewer,
                   struct seal_key *key, struct error *error)
{
    struct payload payload = {.viewer = viewer ? htole32(*viewer) : 0};
    char *credential = NULL;
    munge_ctx_t munge;
    munge_err_t code;

    if (sodium_init() < 0 || !(munge = open_munge(config))) {
        fail(error, "out of memory");
        return NULL;
    }
    randombytes_buf(key, sizeof *key);
    payload.key = *key;
    /* Not munged's default cipher, which a site may have built as "none". */
    if ((code = munge_ctx_set(munge, MUNGE_OPT_CIPHER_TYPE, MUNGE_CIPHER_AES128)) ||
        (code = munge_ctx_set(munge, MUNGE_OPT_UID_RESTRICTION, reader)) ||
        (code = munge_ctx_set(munge, MUNGE_OPT_TTL, AUTH_LIFETIME_S)) ||
        (code = munge_ctx_set(munge, MUNGE_OPT_ZIP_TYPE, MUNGE_ZIP_NONE)) ||
        (code = munge_encode(&credential, munge, &payload, viewer ? sizeof payload : sizeof *key)))
        explain(munge, code, error);
    munge_ctx_destroy(munge);
    return credential;
}

int auth_open(const struct config *config, const char *credential, struct seal_key *key,
              struct signer *signer, struct error *error)
{
    struct in_addr origin = {0};
    struct payload payload = {0};
    void *bytes = NULL;
    munge_ctx_t munge;
    munge_err_t code;
    int size = 0, rc = 0;

    if (sodium_init() < 0 || !(munge = open_munge(config))) {
        fail(error, "out of memory");
        return AUTH_UNAVAILABLE;
    }
    /* An expired or replayed credential comes with its payload too. */
    if ((code = munge_decode(credential, munge, &bytes, &size, &signer->uid, NULL)) ||
        (code = munge_ctx_get(munge, MUNGE_OPT_ADDR4, &origin)))
        rc = explain(munge, code, error);
    else if (size != sizeof *key && size != sizeof payload)
        rc = fail(error, "the credential was made for another message");
    else
        memcpy(&payload, bytes, (size_t)size);
    *key = payload.key;
    signer->names_viewer = size == sizeof payload;
    signer->viewer = le32toh(payload.viewer);
    signer->origin = origin.s_addr;
    free(bytes);
    munge_ctx_destroy(munge);
    return rc;
}

int auth_find_user(const char *key, const char *name, uid_t *uid, struct error *error)
{
    struct passwd entry, *found = NULL;
    char buffer[16384], *end;
    unsigned long long number = strtoull(name, &end, 10);
    int code;

    if (name[0] >= '0' && name[0] <= '9' && !*end && number < UINT32_MAX) {
        *uid = (uid_t)number;
        return 0;
    }
    if ((code = getpwnam_r(name, &entry, buffer, sizeof buffer, &found)) != 0 && code != ENOENT)
        return fail(error, "cannot look up %s \"%s\": %s", key, name, strerror(code));
    if (!found)
        return fail(error,
                    "%s is \"%s\", but this host has no such user; give the number that it has on "
                    "the server in jobmeter.conf",
                    key, name);
    *uid = found->pw_uid;
    return 0;
}
