noinst_LTLIBRARIES += store/query/libquery.la
store_query_libquery_la_SOURCES = \
	store/query/jobref.c store/query/jobref.h \
	store/query/query.c store/query/query.h \
	store/query/row.c store/query/row.h \
	store/query/wire.c store/query/wire.h
# These answer a query from the database, so they need the server's SQLite.
if SERVER
store_query_libquery_la_SOURCES += \
	store/query/allotment.c store/query/allotment.h \
	store/query/answer.c store/query/answer.h \
	store/query/candidates.c \
	store/query/clauses.h \
	store/query/cluster_sum.c store/query/cluster_sum.h \
	store/query/conditions.c \
	store/query/cursor.c store/query/cursor.h \
	store/query/fleet_rows.c store/query/fleet_rows.h \
	store/query/job_keys.c store/query/job_keys.h \
	store/query/lists.c store/query/lists.h \
	store/query/nodesum.c store/query/nodesum.h \
	store/query/reader.c store/query/reader.h \
	store/query/rollup_choice.c store/query/rollup_choice.h \
	store/query/select.c store/query/select.h
endif
store_query_libquery_la_LIBADD = $(SQLITE_LIBS) $(JANSSON_LIBS) -lm
