noinst_LTLIBRARIES += report/libreport.la
report_libreport_la_SOURCES = \
	report/format.c report/format.h \
	report/nearest.c report/nearest.h \
	report/timespec.c report/timespec.h \
	report/model/account_tree.c report/model/account_tree.h \
	report/model/advice.c report/model/advice.h \
	report/model/calendar.c report/model/calendar.h \
	report/model/comparison.c report/model/comparison.h \
	report/model/earlier_runs.c report/model/earlier_runs.h \
	report/model/energy_scope.c report/model/energy_scope.h \
	report/model/facts.c report/model/facts.h \
	report/model/figures.c report/model/figures.h \
	report/model/filters.c report/model/filters.h \
	report/model/findings.c report/model/findings.h \
	report/model/fleet.c report/model/fleet.h \
	report/model/gpu_facts.c report/model/gpu_facts.h \
	report/model/history.c report/model/history.h \
	report/model/idle_gpus.c report/model/idle_gpus.h \
	report/model/job_fields.c report/model/job_fields.h \
	report/model/job_gpus.c report/model/job_gpus.h \
	report/model/job_id.c report/model/job_id.h \
	report/model/job_nodes.c report/model/job_nodes.h \
	report/model/job_sample.c report/model/job_sample.h \
	report/model/judgement.c report/model/judgement.h \
	report/model/live.c report/model/live.h \
	report/model/metrics.c report/model/metrics.h \
	report/model/metrics_groups.c \
	report/model/metrics_internal.h \
	report/model/metrics_search.c \
	report/model/node_index.c report/model/node_index.h \
	report/model/node_review.c report/model/node_review.h \
	report/model/outliers.c \
	report/model/profile.c report/model/profile.h \
	report/model/request.c report/model/request.h \
	report/model/requested_ids.c report/model/requested_ids.h \
	report/model/rollup.c report/model/rollup.h \
	report/model/rules.c report/model/rules.h \
	report/model/savings.c report/model/savings.h \
	report/model/siblings.c \
	report/model/source.c report/model/source.h \
	report/model/spread.c report/model/spread.h \
	report/model/summary.c report/model/summary.h \
	report/model/summary_keys.c \
	report/model/summary_lines.c report/model/summary_lines.h \
	report/model/summary_sort.c \
	report/model/timeline.c report/model/timeline.h \
	report/model/trend.c report/model/trend.h \
	report/model/usage.c report/model/usage.h \
	report/model/verdict.c report/model/verdict.h \
	report/model/waste.c report/model/waste.h \
	report/model/window.c report/model/window.h \
	report/render/advice_sheet.c report/render/advice_sheet.h \
	report/render/charts.h \
	report/render/column.c report/render/column.h \
	report/render/compare.c report/render/compare.h \
	report/render/digest.c report/render/digest.h \
	report/render/emit.c report/render/emit.h \
	report/render/escape.c report/render/escape.h \
	report/render/fleet_html.c report/render/fleet_html.h \
	report/render/fleet_sheet.c report/render/fleet_sheet.h \
	report/render/heatmap.c \
	report/render/job_picker.c report/render/job_picker.h \
	report/render/layout.c report/render/layout.h \
	report/render/legend.c report/render/legend.h \
	report/render/listing.c report/render/listing.h \
	report/render/own_use.c report/render/own_use.h \
	report/render/roofline.c \
	report/render/series_sheet.c report/render/series_sheet.h \
	report/render/sheet.c report/render/sheet.h \
	report/render/show.c report/render/show.h \
	report/render/show_gpus.c report/render/show_gpus.h \
	report/render/show_html.c report/render/show_html.h \
	report/render/show_json.c \
	report/render/show_tables.c \
	report/render/show_text.c \
	report/render/sorter.c report/render/sorter.h \
	report/render/summary_html.c report/render/summary_html.h \
	report/render/summary_sheet.c report/render/summary_sheet.h \
	report/render/svg.c \
	report/render/table.c report/render/table.h \
	report/render/timechart.c \
	report/render/top.c report/render/top.h \
	report/render/trend_chart.c report/render/trend_chart.h \
	report/render/waste_sheet.c report/render/waste_sheet.h \
	report/render/wording.c report/render/wording.h
nodist_report_libreport_la_SOURCES = report/embedded.c

# What a program that uses it links.
REPORT_LIBS = report/libreport.la libcounters/libinner.la store/query/libquery.la \
	common/net/libnet.la common/libcommon.la

report/embedded.c: report/model/verdicts.ini report/render/page.css
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN){ $(srcdir)/scripts/embed shipped_rules $(srcdir)/report/model/verdicts.ini && \
		$(srcdir)/scripts/embed page_style $(srcdir)/report/render/page.css; } >$@.new
	@mv $@.new $@
EXTRA_DIST += report/model/verdicts.ini report/render/page.css
CLEANFILES += report/embedded.c
