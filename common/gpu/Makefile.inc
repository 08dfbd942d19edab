noinst_LTLIBRARIES += common/gpu/libgpu.la
common_gpu_libgpu_la_SOURCES = \
	common/gpu/amd.c \
	common/gpu/amd_metrics.c common/gpu/amd_metrics.h \
	common/gpu/driver.h \
	common/gpu/gpus.c common/gpu/gpus.h \
	common/gpu/models.c common/gpu/models.h \
	common/gpu/nvidia.c common/gpu/nvidia.h \
	common/gpu/nvidia_describe.c common/gpu/nvidia_sample.c \
	common/gpu/nvml.c common/gpu/nvml.h
nodist_common_gpu_libgpu_la_SOURCES = common/gpu/shipped.c

gpu_files = $(sort $(wildcard $(srcdir)/gpus/*.ini))
common/gpu/shipped.c: $(srcdir)/gpus $(gpu_files)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(srcdir)/scripts/embed shipped_gpus $(gpu_files) >$@.new && mv $@.new $@
CLEANFILES += common/gpu/shipped.c
