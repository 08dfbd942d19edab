check_PROGRAMS += t/agent/ledger.t t/agent/requests.t t/agent/books.t t/agent/conservation.t \
	t/agent/reporting.t t/agent/energy.t t/agent/fuzz_request t/agent/stepd
TESTS += t/agent/ledger.t t/agent/requests.t t/agent/books.t t/agent/conservation.t \
	t/agent/reporting.t t/agent/energy.t

t_agent_ledger_t_SOURCES = t/agent/ledger.c t/agent/near.h
t_agent_ledger_t_CFLAGS = $(TEST_CFLAGS)
t_agent_ledger_t_LDADD = agent/libledger.la $(CMOCKA_LIBS)

check_PROGRAMS += t/agent/calibration.t
TESTS += t/agent/calibration.t
t_agent_calibration_t_SOURCES = t/agent/calibration.c t/agent/near.h
t_agent_calibration_t_CFLAGS = $(TEST_CFLAGS)
t_agent_calibration_t_LDADD = agent/libledger.la $(CMOCKA_LIBS)

check_PROGRAMS += t/agent/trial.t
TESTS += t/agent/trial.t
t_agent_trial_t_SOURCES = t/agent/trial.c t/agent/near.h
t_agent_trial_t_CFLAGS = $(TEST_CFLAGS)
t_agent_trial_t_LDADD = agent/libself_check.la common/libcommon.la $(CMOCKA_LIBS)

check_PROGRAMS += t/agent/memory_v2.t
TESTS += t/agent/memory_v2.t
t_agent_memory_v2_t_SOURCES = t/agent/memory_v2.c t/agent/near.h
t_agent_memory_v2_t_CFLAGS = $(TEST_CFLAGS)
t_agent_memory_v2_t_LDADD = $(AGENT_LIBS) $(CMOCKA_LIBS)

# The fake node stands in for libcounters and for the clocks.
check_LTLIBRARIES += t/agent/libfake_node.la
t_agent_libfake_node_la_SOURCES = t/agent/fake_node.c t/agent/fake_node.h
t_agent_libfake_node_la_CFLAGS = $(TEST_CFLAGS)
FAKE_LIBS = t/agent/libfake_node.la agent/libagent.la common/libcommon.la $(CMOCKA_LIBS)
FAKE_LINK = $(AM_LDFLAGS) -Wl,--wrap=clock_gettime

t_agent_requests_t_SOURCES = t/agent/requests.c
t_agent_requests_t_CFLAGS = $(TEST_CFLAGS)
t_agent_requests_t_LDADD = agent/libagent.la common/libcommon.la $(CMOCKA_LIBS)

t_agent_books_t_SOURCES = t/agent/books.c t/agent/books_fixture.h
t_agent_books_t_CFLAGS = $(TEST_CFLAGS)
t_agent_books_t_LDADD = $(FAKE_LIBS)
t_agent_books_t_LDFLAGS = $(FAKE_LINK)

check_PROGRAMS += t/agent/checkpoint.t
TESTS += t/agent/checkpoint.t
t_agent_checkpoint_t_SOURCES = t/agent/checkpoint.c
t_agent_checkpoint_t_CFLAGS = $(TEST_CFLAGS)
t_agent_checkpoint_t_LDADD = $(FAKE_LIBS)
t_agent_checkpoint_t_LDFLAGS = $(FAKE_LINK)

check_PROGRAMS += t/agent/final_cpu_time.t
TESTS += t/agent/final_cpu_time.t
t_agent_final_cpu_time_t_SOURCES = t/agent/final_cpu_time.c
t_agent_final_cpu_time_t_CFLAGS = $(TEST_CFLAGS)
t_agent_final_cpu_time_t_LDADD = $(FAKE_LIBS)
t_agent_final_cpu_time_t_LDFLAGS = $(FAKE_LINK)

check_PROGRAMS += t/agent/amd.t
TESTS += t/agent/amd.t
t_agent_amd_t_SOURCES = t/agent/amd.c
t_agent_amd_t_CFLAGS = $(TEST_CFLAGS)
t_agent_amd_t_LDADD = common/gpu/libgpu.la common/libcommon.la $(CMOCKA_LIBS)
t_agent_amd_t_LDFLAGS = $(FAKE_LINK)

check_PROGRAMS += t/agent/late_readings.t
TESTS += t/agent/late_readings.t
t_agent_late_readings_t_SOURCES = t/agent/late_readings.c
t_agent_late_readings_t_CFLAGS = $(TEST_CFLAGS)
t_agent_late_readings_t_LDADD = $(FAKE_LIBS)
t_agent_late_readings_t_LDFLAGS = $(FAKE_LINK)

t_agent_conservation_t_SOURCES = t/agent/conservation.c
t_agent_conservation_t_CFLAGS = $(TEST_CFLAGS)
t_agent_conservation_t_LDADD = $(FAKE_LIBS)
t_agent_conservation_t_LDFLAGS = $(FAKE_LINK)

t_agent_reporting_t_SOURCES = t/agent/reporting.c
t_agent_reporting_t_CFLAGS = $(TEST_CFLAGS)
t_agent_reporting_t_LDADD = $(FAKE_LIBS) common/net/libnet.la
t_agent_reporting_t_LDFLAGS = $(FAKE_LINK)

t_agent_energy_t_SOURCES = t/agent/energy.c
t_agent_energy_t_CFLAGS = $(TEST_CFLAGS) $(SLURM_CFLAGS)
t_agent_energy_t_LDADD = $(CMOCKA_LIBS)

t_agent_fuzz_request_SOURCES = t/agent/fuzz_request.c
t_agent_fuzz_request_CFLAGS = $(TEST_CFLAGS)
t_agent_fuzz_request_LDADD = $(FUZZ_MAIN) $(FAKE_LIBS)
t_agent_fuzz_request_LDFLAGS = $(FAKE_LINK)

check_PROGRAMS += t/agent/fuzz_checkpoint
t_agent_fuzz_checkpoint_CFLAGS = $(TEST_CFLAGS)
t_agent_fuzz_checkpoint_LDADD = $(FUZZ_MAIN) $(FAKE_LIBS)
t_agent_fuzz_checkpoint_LDFLAGS = $(FAKE_LINK)

t_agent_stepd_SOURCES = t/agent/stepd.c
t_agent_stepd_CFLAGS = $(TEST_CFLAGS) $(SLURM_CFLAGS)
t_agent_stepd_LDFLAGS = -export-dynamic

check_LTLIBRARIES += t/agent/libnvml.la
t_agent_libnvml_la_SOURCES = t/agent/nvml.c
t_agent_libnvml_la_CFLAGS = $(TEST_CFLAGS)
t_agent_libnvml_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere

check_LTLIBRARIES += t/agent/future.la
t_agent_future_la_SOURCES = plugin/spank.c plugin/note.c plugin/option.c plugin/step_name.c \
	plugin/channel.c plugin/gpus.c plugin/prolog.c t/agent/future.h
t_agent_future_la_CPPFLAGS = $(PLUGIN_CPPFLAGS) -include t/agent/future.h
t_agent_future_la_LDFLAGS = $(PLUGIN_LDFLAGS) -rpath /nowhere

check_LTLIBRARIES += t/agent/empty.la
t_agent_empty_la_SOURCES = t/agent/empty.c
t_agent_empty_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
t_agent_empty_la_LDFLAGS = $(PLUGIN_LDFLAGS) -rpath /nowhere

check_PROGRAMS += t/agent/load
t_agent_load_CFLAGS = $(TEST_CFLAGS)

check_LTLIBRARIES += t/agent/libbmc.la
t_agent_libbmc_la_SOURCES = t/agent/bmc.c
t_agent_libbmc_la_CFLAGS = $(TEST_CFLAGS)
t_agent_libbmc_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere

check_PROGRAMS += t/agent/pressure.t
TESTS += t/agent/pressure.t
t_agent_pressure_t_SOURCES = t/agent/pressure.c
t_agent_pressure_t_CFLAGS = $(TEST_CFLAGS)
t_agent_pressure_t_LDADD = $(FAKE_LIBS)

check_LTLIBRARIES += t/agent/libfake_proc.la
t_agent_libfake_proc_la_SOURCES = t/agent/fake_proc.c t/agent/fake_proc.h
t_agent_libfake_proc_la_CFLAGS = $(TEST_CFLAGS)
FAKE_PROC_LIBS = t/agent/libfake_proc.la t/libinput_files.la $(AGENT_LIBS)
FAKE_PROC_LINK = $(AM_LDFLAGS) -Wl,--wrap=open,--wrap=fopen,--wrap=opendir

check_PROGRAMS += t/agent/process_scan.t
TESTS += t/agent/process_scan.t
t_agent_process_scan_t_SOURCES = t/agent/process_scan.c
t_agent_process_scan_t_CFLAGS = $(TEST_CFLAGS)
t_agent_process_scan_t_LDADD = $(FAKE_PROC_LIBS) $(CMOCKA_LIBS)
t_agent_process_scan_t_LDFLAGS = $(FAKE_PROC_LINK)

check_PROGRAMS += t/agent/fuzz_sources
t_agent_fuzz_sources_CFLAGS = $(TEST_CFLAGS)
t_agent_fuzz_sources_LDADD = $(FUZZ_MAIN) $(FAKE_PROC_LIBS)
t_agent_fuzz_sources_LDFLAGS = $(FAKE_PROC_LINK)

check_PROGRAMS += t/agent/fuzz_gres
t_agent_fuzz_gres_SOURCES = t/agent/fuzz_gres.c plugin/gpus.c
t_agent_fuzz_gres_CFLAGS = $(TEST_CFLAGS) $(SLURM_CFLAGS)
t_agent_fuzz_gres_LDADD = $(FUZZ_MAIN)

check_PROGRAMS += t/agent/fuzz_amd
t_agent_fuzz_amd_CFLAGS = $(TEST_CFLAGS)
t_agent_fuzz_amd_LDADD = $(FUZZ_MAIN) t/libinput_files.la common/gpu/libgpu.la common/libcommon.la

check_PROGRAMS += t/agent/fuzz_state
t_agent_fuzz_state_CFLAGS = $(TEST_CFLAGS)
t_agent_fuzz_state_LDADD = $(FUZZ_MAIN) t/libinput_files.la agent/libself_check.la $(AGENT_LIBS)
