noinst_LTLIBRARIES += common/verify/libverify.la
common_verify_libverify_la_SOURCES = common/verify/known_work.c common/verify/known_work.h
common_verify_libverify_la_LIBADD = $(HWLOC_LIBS) -lm
