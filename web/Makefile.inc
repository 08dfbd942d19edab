noinst_LTLIBRARIES += web/libweb.la
web_libweb_la_SOURCES = \
	web/access.c web/access.h \
	web/cgi.c web/cgi.h \
	web/frame.c web/frame.h \
	web/listener.c web/listener.h \
	web/page.c web/page.h \
	web/page_queue.c web/page_queue.h \
	web/reply.c web/reply.h \
	web/routes.c web/routes.h \
	web/target.c web/target.h \
	web/worker.c web/worker.h
nodist_web_libweb_la_SOURCES = web/embedded.c

# The pages about jobs.
web_libweb_la_SOURCES += \
	web/controls.c web/controls.h \
	web/home_page.c \
	web/job_charts.c web/job_charts.h \
	web/job_list.c web/job_list.h \
	web/job_page.c \
	web/job_runs.c web/job_runs.h \
	web/jobs_page.c

# The pages about the cluster.
web_libweb_la_SOURCES += \
	web/cluster_page.c \
	web/node_page.c \
	web/sums.c web/sums.h \
	web/time_window.c web/time_window.h \
	web/usage_page.c

# style.css is the job page's style sheet and then these. script.js is these scripts.
WEB_CSS = web/frame.css web/pages.css web/fleet.css
WEB_JS = web/live.js web/zoom.js

web_libweb_la_LIBADD = $(SYSTEMD_LIBS)

pkglib_LTLIBRARIES += web/web.la
web_web_la_SOURCES = web/module.c web/module.h
# libtool links every object of these libraries. Those that only the store needs are dropped.
web_web_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -Wl,--gc-sections \
	-export-symbols-regex '^jobmeter_web$$'
web_web_la_LIBADD = web/libweb.la $(REPORT_LIBS)

web/embedded.c: $(WEB_CSS) $(WEB_JS)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN){ $(srcdir)/scripts/embed portal_styles $(WEB_CSS:%=$(srcdir)/%) && \
		$(srcdir)/scripts/embed portal_scripts $(WEB_JS:%=$(srcdir)/%); } >$@.new
	@mv $@.new $@
EXTRA_DIST += $(WEB_CSS) $(WEB_JS)
CLEANFILES += web/embedded.c
