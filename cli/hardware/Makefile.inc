# What the unit tests link.
noinst_LTLIBRARIES += cli/hardware/libhardware.la
cli_hardware_libhardware_la_SOURCES = \
	cli/hardware/child.c cli/hardware/child.h \
	cli/hardware/cpulist.c cli/hardware/cpulist.h \
	cli/hardware/doctor/plugin_version.c cli/hardware/doctor/plugin_version.h \
	cli/hardware/verify/check.c cli/hardware/verify/check.h
cli_hardware_libhardware_la_LIBADD = common/verify/libverify.la $(HWLOC_LIBS)

jobmeter_SOURCES += \
	cli/hardware/machine.c cli/hardware/machine.h \
	cli/hardware/gpu_watch.c cli/hardware/gpu_watch.h \
	cli/hardware/groups.c cli/hardware/topology.c \
	cli/hardware/run/run.c \
	cli/hardware/run/fields.c cli/hardware/run/fields.h \
	cli/hardware/run/gpus.c cli/hardware/run/gpus.h \
	cli/hardware/run/process.c cli/hardware/run/process.h \
	cli/hardware/run/reading.c cli/hardware/run/reading.h \
	cli/hardware/run/report.h cli/hardware/run/report_data.c cli/hardware/run/report_text.c \
	cli/hardware/verify/verify.c \
	cli/hardware/verify/helper.c cli/hardware/verify/helper.h \
	cli/hardware/verify/outcome.c cli/hardware/verify/outcome.h \
	cli/hardware/verify/peaks.c cli/hardware/verify/peaks.h \
	cli/hardware/verify/trials.c cli/hardware/verify/trials.h \
	cli/hardware/doctor/doctor.c \
	cli/hardware/doctor/capture.c cli/hardware/doctor/capture.h \
	cli/hardware/doctor/findings.c cli/hardware/doctor/findings.h \
	cli/hardware/doctor/checks.h \
	cli/hardware/doctor/check_agent.c cli/hardware/doctor/check_hardware.c \
	cli/hardware/doctor/check_gpus.c cli/hardware/doctor/check_self_check.c \
	cli/hardware/doctor/check_server.c cli/hardware/doctor/check_settings.c \
	cli/hardware/doctor/check_slurm.c cli/hardware/doctor/check_slurm_conf.c

pkglibexec_PROGRAMS += kernels
kernels_SOURCES = cli/hardware/kernels/main.c cli/hardware/kernels/kernels.h \
	cli/hardware/kernels/flops.c cli/hardware/kernels/memory.c
