# One non-recursive build. Each folder lists its own targets in its Makefile.inc.
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -include config.h -I$(top_srcdir) \
	-DSYSCONFDIR='"$(sysconfdir)"' \
	-DPKGLIBDIR='"$(pkglibdir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(HWLOC_CFLAGS) $(INIH_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) $(EVENT_CFLAGS) \
	$(SODIUM_CFLAGS) $(MUNGE_CFLAGS) $(SYSTEMD_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wconversion $(WERROR)
AM_LDFLAGS = -Wl,--as-needed

# Tests and their helpers are exempt from the type check.
TEST_CFLAGS = -std=c11 -pthread -Wall $(CMOCKA_CFLAGS) -DSRCDIR='"$(abs_top_srcdir)"'

bin_PROGRAMS =
sbin_PROGRAMS =
pkglibexec_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
dist_man_MANS =
TESTS =
CLEANFILES =
EXTRA_DIST = archs gpus groups metrics

include common/Makefile.inc
include common/gpu/Makefile.inc
include common/net/Makefile.inc
include common/verify/Makefile.inc
include libcounters/Makefile.inc
include store/Makefile.inc
include store/query/Makefile.inc
include plugin/Makefile.inc
include agent/Makefile.inc
include server/Makefile.inc
include report/Makefile.inc
include web/Makefile.inc
include cli/Makefile.inc
include packaging/Makefile.inc
include t/Makefile.inc

# What scripts/build makes: the product installed under its prefix, and the tests' programs.
stage.stamp: $(bin_PROGRAMS) $(sbin_PROGRAMS) $(pkglibexec_PROGRAMS) $(lib_LTLIBRARIES) \
		$(pkglib_LTLIBRARIES)
	$(AM_V_GEN)$(MAKE) install >install.log 2>&1 || { cat install.log; exit 1; }
	@touch $@
test-programs: $(check_PROGRAMS) $(check_LTLIBRARIES)
list-unit-tests:
	@echo $(TESTS)
print-tidy-flags:
	@: $(info -I$(abs_builddir) -I$(abs_srcdir) -I$(abs_srcdir)/libcounters $(DEFS) $(PLUGIN_CPPFLAGS) $(TEST_CFLAGS))
.PHONY: test-programs list-unit-tests print-tidy-flags
CLEANFILES += stage.stamp install.log

# A fuzz target's main: it replays a corpus, unless scripts/fuzz puts libFuzzer's in its place.
FUZZ_MAIN = t/libreplay.la

# These folders go into the tarball whole. They hold no built file unless the build is in the tree.
WHOLE_FOLDERS = .ci debian doc packaging scripts t
EXTRA_DIST += .clang-format .clang-tidy .shellcheckrc
dist-hook:
	cd $(srcdir) && tar -cf - --exclude='*.o' --exclude='*.l[oa]' --exclude='*.t' --exclude=.deps \
		--exclude=.libs --exclude=.dirstamp $(WHOLE_FOLDERS) | \
		tar -xf - -C '$(abs_builddir)/$(distdir)' --skip-old-files
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-energy-plugin
