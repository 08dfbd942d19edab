noinst_LTLIBRARIES += agent/libledger.la
agent_libledger_la_SOURCES = \
	agent/attribute/ledger/calibration.c agent/attribute/ledger/calibration.h \
	agent/attribute/ledger/energy.c \
	agent/attribute/ledger/fit.c agent/attribute/ledger/fit.h \
	agent/attribute/ledger/ledger.c agent/attribute/ledger/ledger.h \
	agent/attribute/ledger/split.h \
	agent/attribute/ledger/traffic.c
agent_libledger_la_LIBADD = $(JANSSON_LIBS) -lm

noinst_LTLIBRARIES += agent/libagent.la
agent_libagent_la_SOURCES = \
	agent/amounts.c agent/amounts.h \
	agent/aside.c agent/aside.h \
	agent/checkpoint.c agent/checkpoint.h \
	agent/credit.c agent/credit.h \
	agent/describe.c agent/describe.h \
	agent/gpus.c agent/gpus.h \
	agent/holding.c agent/holding.h \
	agent/host/cgroup.c agent/host/cgroup.h \
	agent/host/file.c agent/host/file.h \
	agent/host/inventory.c agent/host/inventory.h \
	agent/host/nvml.c agent/host/nvml.h \
	agent/host/placement.c agent/host/placement.h \
	agent/host/processes.c agent/host/processes.h \
	agent/host/usage.c agent/host/usage.h \
	agent/host/watch.c agent/host/watch.h \
	agent/list.c agent/list.h \
	agent/listener.c agent/listener.h \
	agent/meters.c agent/meters.h \
	agent/node.c agent/node.h \
	agent/notes.c agent/notes.h \
	agent/plans.c agent/plans.h \
	agent/policy.c agent/policy.h \
	agent/rates.c agent/rates.h \
	agent/reporter.c agent/reporter.h \
	agent/request.c agent/request.h \
	agent/roster.c agent/roster.h \
	agent/serve.c agent/serve.h \
	agent/setup.c agent/setup.h \
	agent/step.h \
	agent/steps.c agent/steps.h \
	agent/strays.c agent/strays.h \
	agent/sum.c agent/sum.h \
	agent/summary.c agent/summary.h \
	agent/timeline.c agent/timeline.h
agent_libagent_la_LIBADD = agent/libledger.la $(HWLOC_LIBS) $(EVENT_LIBS)

# All that the agent is made of but its main, for tests to link too.
AGENT_LIBS = agent/libagent.la agent/libdelivery.la libcounters/libcounters.la common/libcommon.la

sbin_PROGRAMS += jobmeterd
jobmeterd_SOURCES = agent/main.c
jobmeterd_LDADD = $(AGENT_LIBS)
