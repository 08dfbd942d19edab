STORE_TEST_LIBS = store/libstore.la common/net/libnet.la common/libcommon.la

check_LTLIBRARIES += t/acct/libfixture.la
t_acct_libfixture_la_SOURCES = t/acct/fixture.c t/acct/fixture.h
t_acct_libfixture_la_CFLAGS = $(TEST_CFLAGS)

check_PROGRAMS += t/acct/mkdb t/acct/fill
t_acct_mkdb_CFLAGS = $(TEST_CFLAGS)
t_acct_mkdb_LDADD = t/acct/libfixture.la $(STORE_TEST_LIBS)
t_acct_fill_CFLAGS = $(TEST_CFLAGS)
t_acct_fill_LDADD = server/libserver.la $(ACCT_TEST_LIBS)

ACCT_TEST_LIBS = t/acct/libfixture.la $(REPORT_LIBS) $(STORE_TEST_LIBS)

check_PROGRAMS += t/acct/cursor.t t/acct/timespec.t t/acct/wire.t
TESTS += t/acct/cursor.t t/acct/timespec.t t/acct/wire.t
t_acct_cursor_t_SOURCES = t/acct/cursor.c
t_acct_cursor_t_CFLAGS = $(TEST_CFLAGS)
t_acct_cursor_t_LDADD = $(ACCT_TEST_LIBS) $(CMOCKA_LIBS)
t_acct_timespec_t_SOURCES = t/acct/timespec.c
t_acct_timespec_t_CFLAGS = $(TEST_CFLAGS)
t_acct_timespec_t_LDADD = $(ACCT_TEST_LIBS) $(CMOCKA_LIBS)
t_acct_wire_t_SOURCES = t/acct/wire.c
t_acct_wire_t_CFLAGS = $(TEST_CFLAGS)
t_acct_wire_t_LDADD = $(ACCT_TEST_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += t/acct/fuzz_id t/acct/fuzz_query t/acct/fuzz_rows t/acct/fuzz_time
t_acct_fuzz_id_SOURCES = t/acct/fuzz_id.c cli/mail_subject.c
t_acct_fuzz_id_CFLAGS = $(TEST_CFLAGS)
t_acct_fuzz_id_LDADD = $(FUZZ_MAIN) $(ACCT_TEST_LIBS)
t_acct_fuzz_query_CFLAGS = $(TEST_CFLAGS)
t_acct_fuzz_query_LDADD = $(FUZZ_MAIN) $(ACCT_TEST_LIBS)
t_acct_fuzz_rows_CFLAGS = $(TEST_CFLAGS)
t_acct_fuzz_rows_LDADD = $(FUZZ_MAIN) $(ACCT_TEST_LIBS)
t_acct_fuzz_time_CFLAGS = $(TEST_CFLAGS)
t_acct_fuzz_time_LDADD = $(FUZZ_MAIN) $(ACCT_TEST_LIBS)

check_PROGRAMS += t/acct/rollups.t
TESTS += t/acct/rollups.t
t_acct_rollups_t_SOURCES = t/acct/rollups.c store/module.c
t_acct_rollups_t_CFLAGS = $(TEST_CFLAGS)
t_acct_rollups_t_LDADD = server/libserver.la t/server/libsamples.la $(ACCT_TEST_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += t/acct/fuzz_packed
t_acct_fuzz_packed_CFLAGS = $(TEST_CFLAGS)
t_acct_fuzz_packed_LDADD = $(FUZZ_MAIN) $(ACCT_TEST_LIBS)

check_PROGRAMS += t/acct/fuzz_lists
t_acct_fuzz_lists_CFLAGS = $(TEST_CFLAGS)
t_acct_fuzz_lists_LDADD = $(FUZZ_MAIN) $(ACCT_TEST_LIBS)
