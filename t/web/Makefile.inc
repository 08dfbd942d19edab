check_PROGRAMS += t/web/made_up
t_web_made_up_SOURCES = t/web/made_up.c t/web/made_up_job.c t/web/made_up_job.h
t_web_made_up_CFLAGS = $(TEST_CFLAGS)
t_web_made_up_LDADD = server/libserver.la $(ACCT_TEST_LIBS)

check_PROGRAMS += t/web/fuzz_portal
t_web_fuzz_portal_CFLAGS = $(TEST_CFLAGS)
t_web_fuzz_portal_LDADD = $(FUZZ_MAIN) web/libweb.la $(REPORT_LIBS)
