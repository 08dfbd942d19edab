counters_tests = \
	t/counters/api.t \
	t/counters/core.t \
	t/counters/encodings.t \
	t/counters/energy.t \
	t/counters/failures.t \
	t/counters/files.t \
	t/counters/msr.t \
	t/counters/published.t \
	t/counters/regions.t \
	t/counters/topology.t \
	t/counters/traffic.t
check_PROGRAMS += $(counters_tests)
TESTS += $(counters_tests)

check_LTLIBRARIES += t/counters/librig.la
t_counters_librig_la_SOURCES = t/counters/rig.c t/counters/rig.h
t_counters_librig_la_CFLAGS = $(TEST_CFLAGS)
t_counters_librig_la_LIBADD = libcounters/libinner.la $(CMOCKA_LIBS)

t_counters_core_t_SOURCES = t/counters/core.c
t_counters_core_t_CFLAGS = $(TEST_CFLAGS)
t_counters_core_t_LDADD = t/counters/librig.la

t_counters_encodings_t_SOURCES = t/counters/encodings.c
t_counters_encodings_t_CFLAGS = $(TEST_CFLAGS)
t_counters_encodings_t_LDADD = t/counters/librig.la

t_counters_energy_t_SOURCES = t/counters/energy.c
t_counters_energy_t_CFLAGS = $(TEST_CFLAGS)
t_counters_energy_t_LDADD = t/counters/librig.la

t_counters_failures_t_SOURCES = t/counters/failures.c
t_counters_failures_t_CFLAGS = $(TEST_CFLAGS)
t_counters_failures_t_LDADD = t/counters/librig.la

t_counters_files_t_SOURCES = t/counters/files.c
t_counters_files_t_CFLAGS = $(TEST_CFLAGS)
t_counters_files_t_LDADD = t/counters/librig.la

t_counters_msr_t_SOURCES = t/counters/msr.c
t_counters_msr_t_CFLAGS = $(TEST_CFLAGS)
t_counters_msr_t_LDADD = t/counters/librig.la

t_counters_published_t_SOURCES = t/counters/published.c
t_counters_published_t_CFLAGS = $(TEST_CFLAGS)
t_counters_published_t_LDADD = t/counters/librig.la $(JANSSON_LIBS)

t_counters_regions_t_SOURCES = t/counters/regions.c
t_counters_regions_t_CFLAGS = $(TEST_CFLAGS)
t_counters_regions_t_LDADD = t/counters/librig.la

t_counters_topology_t_SOURCES = t/counters/topology.c
t_counters_topology_t_CFLAGS = $(TEST_CFLAGS)
t_counters_topology_t_LDADD = t/counters/librig.la

t_counters_traffic_t_SOURCES = t/counters/traffic.c
t_counters_traffic_t_CFLAGS = $(TEST_CFLAGS)
t_counters_traffic_t_LDADD = t/counters/librig.la

t_counters_api_t_SOURCES = t/counters/api.c
t_counters_api_t_CFLAGS = $(TEST_CFLAGS)
t_counters_api_t_LDADD = libcounters/libinner.la $(CMOCKA_LIBS)

check_PROGRAMS += t/counters/describe t/counters/region_cost
t_counters_describe_LDADD = libcounters/libinner.la
t_counters_region_cost_LDADD = libcounters/libcounters.la

check_PROGRAMS += t/counters/fuzz_archfile t/counters/fuzz_formula t/counters/fuzz_regions
t_counters_fuzz_archfile_CFLAGS = $(TEST_CFLAGS)
t_counters_fuzz_archfile_LDADD = $(FUZZ_MAIN) libcounters/libinner.la
t_counters_fuzz_formula_CFLAGS = $(TEST_CFLAGS)
t_counters_fuzz_formula_LDADD = $(FUZZ_MAIN) libcounters/libinner.la
t_counters_fuzz_regions_CFLAGS = $(TEST_CFLAGS)
t_counters_fuzz_regions_LDADD = $(FUZZ_MAIN) libcounters/libinner.la
