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
	agent/attribute/attribute.c agent/attribute/attribute.h \
	agent/attribute/by_cpu.c agent/attribute/by_cpu.h \
	agent/attribute/by_device.c agent/attribute/by_device.h \
	agent/attribute/by_node.c agent/attribute/by_node.h \
	agent/attribute/by_socket.c agent/attribute/by_socket.h \
	agent/attribute/by_step.c agent/attribute/by_step.h \
	agent/attribute/cpu.h \
	agent/attribute/cpu_owners.c agent/attribute/cpu_owners.h \
	agent/attribute/foreign_work.c agent/attribute/foreign_work.h \
	agent/attribute/gpu_holders.c agent/attribute/gpu_holders.h \
	agent/attribute/idle_gpus.c agent/attribute/idle_gpus.h \
	agent/attribute/stopped_meter.c agent/attribute/stopped_meter.h \
	agent/attribute/node_shares.c agent/attribute/node_shares.h \
	agent/attribute/profiler_yield.c agent/attribute/profiler_yield.h \
	agent/attribute/suspension.c agent/attribute/suspension.h \
	agent/attribute/unowned_load.c agent/attribute/unowned_load.h \
	agent/attribute/work_mix.c agent/attribute/work_mix.h \
	agent/hooks/job_summary.c agent/hooks/job_summary.h \
	agent/hooks/listener.c agent/hooks/listener.h \
	agent/hooks/notes.c agent/hooks/notes.h \
	agent/hooks/pid_namespace.c agent/hooks/pid_namespace.h \
	agent/hooks/request.c agent/hooks/request.h \
	agent/hooks/serve.c agent/hooks/serve.h \
	agent/host/cgroup.c agent/host/cgroup.h \
	agent/host/inventory.c agent/host/inventory.h \
	agent/host/link.c agent/host/link.h \
	agent/host/list.c agent/host/list.h \
	agent/host/process_scan.c agent/host/process_scan.h \
	agent/host/processes.c agent/host/processes.h \
	agent/host/random.h \
	agent/host/task_usage.c agent/host/task_usage.h \
	agent/host/thread.h \
	agent/host/timer.h \
	agent/host/watch.c agent/host/watch.h \
	agent/jobs/checkpoint.c agent/jobs/checkpoint.h \
	agent/jobs/checkpoint_format_1.c \
	agent/jobs/job_table.c agent/jobs/job_table.h \
	agent/jobs/lifecycle.c agent/jobs/lifecycle.h \
	agent/jobs/placement.c agent/jobs/placement.h \
	agent/jobs/policy.c agent/jobs/policy.h \
	agent/jobs/step.h \
	agent/jobs/step_gpus.c agent/jobs/step_gpus.h \
	agent/node.c agent/node.h \
	agent/records/gpu_timeline.c agent/records/gpu_timeline.h \
	agent/records/idle_record.c agent/records/idle_record.h \
	agent/records/live_rates.c agent/records/live_rates.h \
	agent/records/node_report.c agent/records/node_report.h \
	agent/records/publisher.c agent/records/publisher.h \
	agent/records/sampler.c agent/records/sampler.h \
	agent/records/step_amounts.c agent/records/step_amounts.h \
	agent/records/timeline.c agent/records/timeline.h \
	agent/records/unmeasured.c agent/records/unmeasured.h \
	agent/sources/counters.c \
	agent/sources/cpu_time.c \
	agent/sources/file_io.c \
	agent/sources/gpfs.c \
	agent/sources/gpus.c \
	agent/sources/helper.c agent/sources/helper.h \
	agent/sources/helper_main.c \
	agent/sources/helper_packet.c agent/sources/helper_packet.h \
	agent/sources/lustre.c \
	agent/sources/memory.c \
	agent/sources/network.c \
	agent/sources/nfs.c \
	agent/sources/node_files.c agent/sources/node_files.h \
	agent/sources/node_power.c \
	agent/sources/oom.c \
	agent/sources/plans.c agent/sources/plans.h \
	agent/sources/power_acpi.c agent/sources/power_cray.c agent/sources/power_ipmi.c \
	agent/sources/power_meter.h \
	agent/sources/pressure.c \
	agent/sources/source.h \
	agent/sources/sources.c \
	agent/sources/step_usage.c agent/sources/step_usage.h \
	agent/sources/threads.c \
	agent/sources/traffic.c agent/sources/traffic.h
agent_libagent_la_LIBADD = agent/libledger.la common/gpu/libgpu.la $(HWLOC_LIBS) $(EVENT_LIBS)

noinst_LTLIBRARIES += agent/libdelivery.la
agent_libdelivery_la_SOURCES = \
	agent/delivery/delivery.c agent/delivery/delivery.h \
	agent/delivery/peaks.c agent/delivery/peaks.h \
	agent/delivery/sender.c agent/delivery/sender.h
agent_libdelivery_la_LIBADD = store/liboutbox.la common/net/libnet.la

noinst_LTLIBRARIES += agent/libself_check.la
agent_libself_check_la_SOURCES = \
	agent/self_check/child.c agent/self_check/child.h \
	agent/self_check/schedule.c agent/self_check/schedule.h \
	agent/self_check/trial.c agent/self_check/trial.h \
	agent/self_check/trials.c agent/self_check/trials.h
agent_libself_check_la_LIBADD = common/verify/libverify.la

# All that the agent is made of but its main, for tests to link too.
AGENT_LIBS = agent/libagent.la agent/libdelivery.la libcounters/libcounters.la common/libcommon.la

sbin_PROGRAMS += jobmeterd
jobmeterd_SOURCES = agent/main.c agent/config_test.c agent/config_test.h agent/settings.c \
	agent/settings.h
jobmeterd_LDADD = agent/libself_check.la $(AGENT_LIBS) $(SYSTEMD_LIBS)
