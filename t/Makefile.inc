EXTRA_DIST += t/unit.h

check_LTLIBRARIES += t/libreplay.la
t_libreplay_la_SOURCES = t/replay.c
t_libreplay_la_CFLAGS = $(TEST_CFLAGS)

check_LTLIBRARIES += t/libinput_files.la
t_libinput_files_la_SOURCES = t/input_files.c t/input_files.h
t_libinput_files_la_CFLAGS = $(TEST_CFLAGS)

include t/common/Makefile.inc
include t/counters/Makefile.inc
include t/model/Makefile.inc
include t/tools/Makefile.inc
include t/guest/Makefile.inc
include t/agent/Makefile.inc
include t/server/Makefile.inc
include t/acct/Makefile.inc
include t/show/Makefile.inc
include t/cluster/Makefile.inc
include t/web/Makefile.inc
