noinst_LTLIBRARIES += common/net/libnet.la
common_net_libnet_la_SOURCES = \
	common/net/address.c common/net/address.h \
	common/net/auth.c common/net/auth.h \
	common/net/batch.c common/net/batch.h \
	common/net/client.c common/net/client.h \
	common/net/config_check.c common/net/config_check.h \
	common/net/http_head.c common/net/http_head.h \
	common/net/report.c common/net/report.h \
	common/net/seal.c common/net/seal.h \
	common/net/tls.h
common_net_libnet_la_LIBADD = $(EVENT_LIBS) $(JANSSON_LIBS) $(MUNGE_LIBS) $(SODIUM_LIBS)

pkglib_LTLIBRARIES += common/net/tls.la
common_net_tls_la_SOURCES = common/net/tls_module.c
common_net_tls_la_CPPFLAGS = $(AM_CPPFLAGS) $(TLS_CFLAGS)
common_net_tls_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared
common_net_tls_la_LIBADD = $(TLS_LIBS:-levent=) $(EVENT_LIBS)
