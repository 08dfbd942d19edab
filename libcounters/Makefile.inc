# Unit tests and jobmeter link the inner library. The shared one hides all but counters.h.
noinst_LTLIBRARIES += libcounters/libinner.la
libcounters_libinner_la_SOURCES = \
	libcounters/base.c libcounters/base.h \
	libcounters/cpu_times.c \
	libcounters/node.c libcounters/node.h \
	libcounters/sysfs.c libcounters/sysfs.h \
	libcounters/topology.c libcounters/topology.h \
	libcounters/value.c libcounters/value.h \
	libcounters/backends/backend.c libcounters/backends/backend.h \
	libcounters/backends/journal.c libcounters/backends/journal.h \
	libcounters/backends/meter.c \
	libcounters/backends/msr.c \
	libcounters/backends/native.c libcounters/backends/native.h \
	libcounters/backends/perf.c \
	libcounters/backends/pmu.c libcounters/backends/pmu.h \
	libcounters/backends/registers.c libcounters/backends/registers.h \
	libcounters/count/interval.c \
	libcounters/count/measurement.c libcounters/count/measurement.h \
	libcounters/count/regions.c libcounters/count/regions.h \
	libcounters/count/regions_file.c \
	libcounters/count/set.c libcounters/count/set.h \
	libcounters/count/turns.c libcounters/count/turns.h \
	libcounters/count/trust.c libcounters/count/trust.h \
	libcounters/files/arch.c libcounters/files/arch.h \
	libcounters/files/catalog.c libcounters/files/catalog.h \
	libcounters/files/check.c libcounters/files/check.h \
	libcounters/files/datafile.c libcounters/files/datafile.h \
	libcounters/files/formula.c libcounters/files/formula.h \
	libcounters/files/metric_table.c libcounters/files/metric_table.h \
	libcounters/files/spec.c libcounters/files/spec.h \
	libcounters/plan/choose.c \
	libcounters/plan/metric.c \
	libcounters/plan/pack.c libcounters/plan/pack.h \
	libcounters/plan/plan.c libcounters/plan/plan.h \
	libcounters/plan/probe.c \
	libcounters/plan/resolve.c libcounters/plan/resolve.h
nodist_libcounters_libinner_la_SOURCES = libcounters/shipped.c
libcounters_libinner_la_LIBADD = $(HWLOC_LIBS) $(INIH_LIBS) -lm

lib_LTLIBRARIES += libcounters/libcounters.la
libcounters_libcounters_la_SOURCES =
libcounters_libcounters_la_LIBADD = libcounters/libinner.la
libcounters_libcounters_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/libcounters/counters.map
EXTRA_libcounters_libcounters_la_DEPENDENCIES = libcounters/counters.map
include_HEADERS = libcounters/counters.h libcounters/counters.f90
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = libcounters/counters.pc

arch_files = $(sort $(wildcard $(srcdir)/archs/*.ini))
group_files = $(sort $(wildcard $(srcdir)/groups/*.ini))
libcounters/shipped.c: $(srcdir)/archs $(srcdir)/groups $(arch_files) $(group_files) \
		$(srcdir)/metrics/metrics.txt
	@$(MKDIR_P) libcounters
	$(AM_V_GEN){ $(srcdir)/scripts/embed shipped_archs $(arch_files) && \
		$(srcdir)/scripts/embed shipped_metrics $(srcdir)/metrics/metrics.txt && \
		$(srcdir)/scripts/embed shipped_groups $(group_files); } >$@.new && mv $@.new $@

libcounters/counters.pc: $(srcdir)/libcounters/counters.pc.in Makefile
	@$(MKDIR_P) libcounters
	$(AM_V_GEN)sed -e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@VERSION[@]|$(VERSION)|' \
		$(srcdir)/libcounters/counters.pc.in >$@

EXTRA_DIST += libcounters/counters.map libcounters/counters.pc.in
CLEANFILES += libcounters/shipped.c libcounters/counters.pc

dist_man_MANS += doc/man/counters.3
examplesdir = $(docdir)/libcounters
dist_examples_DATA = libcounters/example.c

# To read, and to start a site's own files from. The library has its copies compiled in.
archsdir = $(docdir)/archs
archs_DATA = $(arch_files)
groupsdir = $(docdir)/groups
groups_DATA = $(group_files)
