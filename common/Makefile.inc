noinst_LTLIBRARIES += common/libcommon.la
common_libcommon_la_SOURCES = \
	common/amount.c common/amount.h \
	common/amounts.c common/amounts.h \
	common/bytes.h common/clock.h common/config.c common/config.h \
	common/config_folder.c common/config_folder.h \
	common/config_value.c common/config_value.h \
	common/descriptors.h common/file.c common/file.h \
	common/grow.h common/hostlist.c common/hostlist.h \
	common/inifile.c common/inifile.h \
	common/intern.c common/intern.h \
	common/log.c common/log.h \
	common/module.c common/module.h \
	common/quantity.c common/quantity.h \
	common/record.c common/record.h \
	common/self_check.c common/self_check.h \
	common/series.c common/series.h \
	common/series_pack.c common/series_pack.h \
	common/slurm_conf.c common/slurm_conf.h \
	common/slurm_names.c common/slurm_names.h \
	common/slurm_values.c \
	common/total.c common/total.h common/unmeasured.h
common_libcommon_la_LIBADD = $(INIH_LIBS) $(JANSSON_LIBS) $(SODIUM_LIBS) -lm
