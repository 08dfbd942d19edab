# A node needs only these, so only they must build with EL8's glibc and SQLite.
noinst_LTLIBRARIES += store/liboutbox.la
store_liboutbox_la_SOURCES = \
	store/outbox.c store/outbox.h \
	store/outbox_rescue.c store/outbox_rescue.h \
	store/salvage.c store/salvage.h \
	store/sql.c store/sql.h
nodist_store_liboutbox_la_SOURCES = store/schema.c
store_liboutbox_la_LIBADD = $(SQLITE_LIBS) $(JANSSON_LIBS) -lm

if SERVER
noinst_LTLIBRARIES += store/libstore.la
endif
store_libstore_la_SOURCES = \
	store/allocation.c store/allocation.h \
	store/attempts.c \
	store/cluster.c store/cluster.h \
	store/columns.c \
	store/details.c store/details.h \
	store/devices.c \
	store/extent.c store/extent.h \
	store/facts.c store/facts.h \
	store/fleet.c store/fleet.h \
	store/forget.c store/forget.h store/forget_internal.h \
	store/forget_nodes.c \
	store/forget_users.c \
	store/idle.c \
	store/import.c store/import.h \
	store/internal.h \
	store/job_memory.c store/job_memory.h \
	store/job_sum.c store/job_sum.h \
	store/marks.c \
	store/names.h \
	store/node_problems.h \
	store/nodes.c store/nodes.h \
	store/recent/arrivals.c \
	store/recent/counters.c \
	store/recent/internal.h \
	store/recent/item.c \
	store/recent/preview.c \
	store/recent/recent.c store/recent/recent.h \
	store/recent/reports.c \
	store/recent/view.c store/recent/view.h \
	store/rejected.c store/rejected.h \
	store/resizes.c \
	store/rollups.c store/rollups.h \
	store/self_checks.c store/self_checks.h \
	store/short_form.h \
	store/site.c store/site.h \
	store/stale.c \
	store/step_facts.c \
	store/store.c store/store.h \
	store/totals/imported.c \
	store/totals/internal.h \
	store/totals/job.c \
	store/totals/rows.c \
	store/totals/step.c \
	store/upkeep.c store/upkeep.h \
	store/write.c store/write.h
store_libstore_la_LIBADD = store/liboutbox.la

# It opens the server's database, so it needs the server's SQLite.
if SERVER
pkglib_LTLIBRARIES += store/store.la
endif
store_store_la_SOURCES = store/module.c store/module.h
store_store_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared \
	-export-symbols-regex '^jobmeter_store$$'
store_store_la_LIBADD = store/query/libquery.la store/libstore.la common/net/libnet.la \
	common/libcommon.la

SCHEMA_FILES = store/schema/outbox-1.sql store/schema/server-1.sql store/schema/server-2.sql
store/schema.c: $(SCHEMA_FILES)
	$(AM_V_GEN)$(MKDIR_P) store && $(srcdir)/scripts/embed store_schema_files $^ >$@
CLEANFILES += store/schema.c
EXTRA_DIST += $(SCHEMA_FILES)
