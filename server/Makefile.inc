if SERVER
noinst_LTLIBRARIES += server/libserver.la
endif
server_libserver_la_SOURCES = \
	server/head.c server/head.h \
	server/listing.c server/listing.h \
	server/nonces.c server/nonces.h \
	server/program.c server/program.h \
	server/review.c server/review.h \
	server/rollup_maker.c server/rollup_maker.h \
	server/quota.c server/quota.h \
	server/replies.c server/replies.h \
	server/upkeep_json.c server/upkeep_json.h

if SERVER
sbin_PROGRAMS += jobmeter-server
endif
jobmeter_server_SOURCES = \
	server/admission.c server/admission.h \
	server/background.c server/background.h \
	server/call.c server/call.h \
	server/cluster.c server/cluster.h \
	server/gate.c server/gate.h \
	server/import.c server/import.h \
	server/ingest.c server/ingest.h \
	server/listener.c server/listener.h \
	server/local_peer.c server/local_peer.h \
	server/log_guard.c server/log_guard.h \
	server/main.c \
	server/metrics.c server/metrics.h \
	server/metrics_token.c server/metrics_token.h \
	server/node_list.c server/node_list.h \
	server/poller.c server/poller.h \
	server/pool.c server/pool.h \
	server/readers.c server/readers.h \
	server/rollup_thread.c server/rollup_thread.h \
	server/server.c server/server.h \
	server/settings.c server/settings.h \
	server/site.c server/site.h \
	server/slurm.c server/slurm.h \
	server/status.c server/status.h \
	server/upkeep.c server/upkeep.h
jobmeter_server_LDADD = server/libserver.la report/libreport.la libcounters/libinner.la \
	store/query/libquery.la store/libstore.la common/net/libnet.la common/libcommon.la \
	$(SYSTEMD_LIBS)
