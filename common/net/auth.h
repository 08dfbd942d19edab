/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MUNGE credentials. Each tells the server who calls, and carries the key that seals that one
 * request and its answer (seal.h). MUNGE opens a credential only for the user that it is meant
 * for, so an answer under the key proves that it comes from the server. */
#ifndef JOBMETER_AUTH_H
#define JOBMETER_AUTH_H

#include <stdint.h>
#include <sys/types.h>

#include "common/config.h"
#include "common/net/seal.h"

#define AUTH_SCHEME "MUNGE " /* in the header Authorization */
#define AUTH_LIFETIME_S 300

struct signer {
    uid_t uid;
    uint32_t origin;   /* the IPv4 address by which the signer's munged names its host */
    bool names_viewer; /* the signer asks for another user, as only portal_user may */
    uid_t viewer;
};

/* Choose a key, and return a credential that gives it to the reader alone. The caller frees it.
 * The viewer is NULL unless the request is for another user. */
char *auth_new_key(const struct config *config, uid_t reader, const uid_t *viewer,
                   struct seal_key *key, struct error *error);

#define AUTH_UNAVAILABLE (-2) /* munged did not answer */

/* Who made the credential, and its key. Returns 0, -1 if it is not valid, or AUTH_UNAVAILABLE. */
int auth_open(const struct config *config, const char *credential, struct seal_key *key,
              struct signer *signer, struct error *error);

/* A user by name or number. The key is the setting that an error names. */
int auth_find_user(const char *key, const char *name, uid_t *uid, struct error *error);

#endif
