# Slurm exports names such as error and conf, which would win over a plugin's own: each plugin
# exports only what Slurm looks for.
PLUGIN_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CFLAGS) -DBINDIR='"$(bindir)"'
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

noinst_LTLIBRARIES += plugin/libchannel.la
plugin_libchannel_la_SOURCES = plugin/channel.c plugin/channel.h common/protocol.h

pkglib_LTLIBRARIES += plugin/jobmeter.la
plugin_jobmeter_la_SOURCES = plugin/spank.c plugin/gpus.c plugin/gpus.h plugin/note.c plugin/note.h \
	plugin/option.c plugin/option.h plugin/prolog.c plugin/prolog.h plugin/step_name.c \
	plugin/step_name.h
plugin_jobmeter_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
plugin_jobmeter_la_LIBADD = plugin/libchannel.la
plugin_jobmeter_la_LDFLAGS = $(PLUGIN_LDFLAGS) -Wl,--version-script=$(srcdir)/plugin/jobmeter.map
EXTRA_plugin_jobmeter_la_DEPENDENCIES = plugin/jobmeter.map
EXTRA_DIST += plugin/jobmeter.map

if ENERGY_PLUGIN
pkglib_LTLIBRARIES += plugin/acct_gather_energy_jobmeter.la
endif
plugin_acct_gather_energy_jobmeter_la_SOURCES = plugin/energy.c
plugin_acct_gather_energy_jobmeter_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
plugin_acct_gather_energy_jobmeter_la_LIBADD = plugin/libchannel.la
plugin_acct_gather_energy_jobmeter_la_LDFLAGS = $(PLUGIN_LDFLAGS) \
	-export-symbols-regex '^(acct_gather_energy_p_|plugin_|init$$|fini$$)'
