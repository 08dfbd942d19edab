check_PROGRAMS += t/show/output.t t/show/verdicts.t t/show/viewers.t t/show/fuzz_rules t/show/scenes
TESTS += t/show/output.t t/show/verdicts.t t/show/viewers.t

t_show_output_t_SOURCES = t/show/output.c
t_show_output_t_CFLAGS = $(TEST_CFLAGS)
t_show_output_t_LDADD = $(REPORT_LIBS) $(CMOCKA_LIBS)

t_show_verdicts_t_SOURCES = t/show/verdicts.c
t_show_verdicts_t_CFLAGS = $(TEST_CFLAGS)
t_show_verdicts_t_LDADD = $(REPORT_LIBS) $(CMOCKA_LIBS)

t_show_viewers_t_SOURCES = t/show/viewers.c store/module.c
t_show_viewers_t_CFLAGS = $(TEST_CFLAGS)
t_show_viewers_t_LDADD = $(ACCT_TEST_LIBS) $(CMOCKA_LIBS)

t_show_fuzz_rules_CFLAGS = $(TEST_CFLAGS)
t_show_fuzz_rules_LDADD = $(FUZZ_MAIN) $(REPORT_LIBS)

t_show_scenes_CFLAGS = $(TEST_CFLAGS)
t_show_scenes_LDADD = t/acct/libfixture.la $(STORE_TEST_LIBS)
