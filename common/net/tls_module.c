/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <string.h>

#include "common/net/tls.h"

static struct tls_context *refuse(SSL_CTX *context, const char *setting, const char *path,
                                  struct error *error)
{
    unsigned long code = ERR_peek_error();
    const char *why = ERR_GET_LIB(code) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(code))
                                                       : ERR_reason_error_string(code);

    snprintf(error->text, sizeof error->text,
             "cannot use %s %s: %s; it must be a readable PEM file", setting, path,
             why ? why : "unknown error");
    ERR_clear_error();
    SSL_CTX_free(context);
    return NULL;
}

static SSL_CTX *new_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());

    if (context) {
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
        SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
        SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        SSL_CTX_set_num_tickets(context, 0);
        SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* never prompt */
    }
    return context;
}

static struct tls_context *client(const char *authorities, struct error *error)
{
    SSL_CTX *context = new_context();

    if (!context || (authorities[0] ? SSL_CTX_load_verify_locations(context, authorities, NULL)
                                    : SSL_CTX_set_default_verify_paths(context)) != 1)
        return refuse(context, "tls_ca", authorities, error);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return (struct tls_context *)context;
}

static struct tls_context *server(const char *certificate, const char *key, struct error *error)
{
    SSL_CTX *context = new_context();

    if (!context || SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return refuse(context, "tls_certificate", certificate, error);
    if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return refuse(context, "tls_key", key, error);
    return (struct tls_context *)context;
}

static void destroy(struct tls_context *context)
{
    SSL_CTX_free((SSL_CTX *)context);
}

static bool expect_host(SSL *ssl, const char *host)
{
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) == 1 ||
           (SSL_set1_host(ssl, host) == 1 && SSL_set_tlsext_host_name(ssl, host) == 1);
}

static struct bufferevent *connection(struct tls_context *context, struct event_base *base, int fd,
                                      const char *host)
{
    SSL *ssl = SSL_new((SSL_CTX *)context);
    struct bufferevent *events;

    if (!ssl || (host && !expect_host(ssl, host))) {
        SSL_free(ssl);
        return NULL;
    }
    events = bufferevent_openssl_socket_new(
        base, fd, ssl, host ? BUFFEREVENT_SSL_CONNECTING : BUFFEREVENT_SSL_ACCEPTING,
        BEV_OPT_CLOSE_ON_FREE);
    /* HTTP says where a message ends. */
    if (events)
        bufferevent_openssl_set_allow_dirty_shutdown(events, 1);
    return events;
}

static const char *problem(struct bufferevent *events)
{
    long result = SSL_get_verify_result(bufferevent_openssl_get_ssl(events));
    const char *why = NULL;
    unsigned long code;

    if (result != X509_V_OK)
        return X509_verify_cert_error_string(result);
    while ((code = bufferevent_get_openssl_error(events)))
        if (ERR_GET_LIB(code) == ERR_LIB_SSL)
            why = ERR_reason_error_string(code);
    return why;
}

const struct tls_module jobmeter_tls = {client, server, destroy, connection, problem};
