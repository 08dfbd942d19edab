check_LTLIBRARIES += t/server/libsamples.la
t_server_libsamples_la_SOURCES = t/server/samples.c t/server/samples.h
t_server_libsamples_la_CFLAGS = $(TEST_CFLAGS)

SERVER_TEST_LIBS = t/server/libsamples.la server/libserver.la agent/libdelivery.la \
	store/libstore.la common/libcommon.la

check_PROGRAMS += t/server/hour t/server/peer t/server/load t/server/crowd t/server/fuzz_batch \
	t/server/fuzz_http t/server/fuzz_listing

t_server_peer_CFLAGS = $(TEST_CFLAGS)
t_server_peer_LDADD = $(SERVER_TEST_LIBS)

t_server_hour_CFLAGS = $(TEST_CFLAGS)
t_server_hour_LDADD = $(SERVER_TEST_LIBS)

t_server_load_CFLAGS = $(TEST_CFLAGS)
t_server_load_LDADD = $(SERVER_TEST_LIBS)

t_server_crowd_CFLAGS = $(TEST_CFLAGS) $(TLS_CFLAGS)
t_server_crowd_LDADD = $(SERVER_TEST_LIBS) $(TLS_LIBS)

t_server_fuzz_batch_CFLAGS = $(TEST_CFLAGS)
t_server_fuzz_batch_LDADD = $(FUZZ_MAIN) $(SERVER_TEST_LIBS)

t_server_fuzz_http_CFLAGS = $(TEST_CFLAGS)
t_server_fuzz_http_LDADD = $(FUZZ_MAIN) $(SERVER_TEST_LIBS)

t_server_fuzz_listing_CFLAGS = $(TEST_CFLAGS)
t_server_fuzz_listing_LDADD = $(FUZZ_MAIN) $(SERVER_TEST_LIBS)

SERVER_TESTS = t/server/attempts.t t/server/growth.t t/server/listing.t t/server/migration.t \
	t/server/outbox.t t/server/protocol.t t/server/recent.t t/server/totals.t
SERVER_TESTS += t/server/allocation.t t/server/nodes.t
check_PROGRAMS += $(SERVER_TESTS)
TESTS += $(SERVER_TESTS)

t_server_allocation_t_SOURCES = t/server/allocation.c t/server/store_fixture.c \
	t/server/store_fixture.h
t_server_allocation_t_CFLAGS = $(TEST_CFLAGS)
t_server_allocation_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_attempts_t_SOURCES = t/server/attempts.c t/server/store_fixture.c t/server/store_fixture.h
t_server_attempts_t_CFLAGS = $(TEST_CFLAGS)
t_server_attempts_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_growth_t_SOURCES = t/server/growth.c t/server/store_fixture.c t/server/store_fixture.h
t_server_growth_t_CFLAGS = $(TEST_CFLAGS)
t_server_growth_t_LDADD = store/query/libquery.la $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_listing_t_SOURCES = t/server/listing.c
t_server_listing_t_CFLAGS = $(TEST_CFLAGS)
t_server_listing_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_migration_t_SOURCES = t/server/migration.c
t_server_migration_t_CFLAGS = $(TEST_CFLAGS)
t_server_migration_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_outbox_t_SOURCES = t/server/outbox.c
t_server_outbox_t_CFLAGS = $(TEST_CFLAGS)
t_server_outbox_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_protocol_t_SOURCES = t/server/protocol.c
t_server_protocol_t_CFLAGS = $(TEST_CFLAGS)
t_server_protocol_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_recent_t_SOURCES = t/server/recent.c t/server/store_fixture.c t/server/store_fixture.h
t_server_recent_t_CFLAGS = $(TEST_CFLAGS)
t_server_recent_t_LDADD = store/query/libquery.la $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_nodes_t_SOURCES = t/server/nodes.c t/server/store_fixture.c t/server/store_fixture.h
t_server_nodes_t_CFLAGS = $(TEST_CFLAGS)
t_server_nodes_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

t_server_totals_t_SOURCES = t/server/totals.c t/server/store_fixture.c t/server/store_fixture.h
t_server_totals_t_CFLAGS = $(TEST_CFLAGS)
t_server_totals_t_LDADD = $(SERVER_TEST_LIBS) $(CMOCKA_LIBS)

check_LTLIBRARIES += t/server/env_shim.la
t_server_env_shim_la_CFLAGS = $(TEST_CFLAGS)
t_server_env_shim_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere

check_PROGRAMS += t/server/fuzz_salvage
t_server_fuzz_salvage_CFLAGS = $(TEST_CFLAGS)
t_server_fuzz_salvage_LDADD = $(FUZZ_MAIN) t/libinput_files.la $(STORE_TEST_LIBS)

check_PROGRAMS += t/server/fuzz_upkeep
t_server_fuzz_upkeep_CFLAGS = $(TEST_CFLAGS)
t_server_fuzz_upkeep_LDADD = $(FUZZ_MAIN) server/libserver.la t/acct/libfixture.la $(STORE_TEST_LIBS)
