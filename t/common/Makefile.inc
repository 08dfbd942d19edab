check_PROGRAMS += t/common/config.t t/common/record.t t/common/series.t t/common/total.t t/common/fuzz_config
TESTS += t/common/config.t t/common/record.t t/common/series.t t/common/total.t

t_common_config_t_SOURCES = t/common/config.c
t_common_config_t_CFLAGS = $(TEST_CFLAGS)
t_common_config_t_LDADD = common/libcommon.la $(CMOCKA_LIBS)

t_common_record_t_SOURCES = t/common/record.c
t_common_record_t_CFLAGS = $(TEST_CFLAGS)
t_common_record_t_LDADD = common/libcommon.la $(CMOCKA_LIBS)

t_common_fuzz_config_CFLAGS = $(TEST_CFLAGS)
t_common_fuzz_config_LDADD = $(FUZZ_MAIN) common/libcommon.la

check_PROGRAMS += t/common/fuzz_series
t_common_fuzz_series_CFLAGS = $(TEST_CFLAGS)
t_common_fuzz_series_LDADD = $(FUZZ_MAIN) common/libcommon.la

t_common_series_t_SOURCES = t/common/series.c
t_common_series_t_CFLAGS = $(TEST_CFLAGS)
t_common_series_t_LDADD = common/libcommon.la $(CMOCKA_LIBS)

t_common_total_t_SOURCES = t/common/total.c
t_common_total_t_CFLAGS = $(TEST_CFLAGS)
t_common_total_t_LDADD = common/libcommon.la $(CMOCKA_LIBS)
