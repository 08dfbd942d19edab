# The modelled node. `make model` gathers all of it in t/model/bin, which can be moved.
# It is loaded into shells and into Slurm, so it is never built with a sanitizer.
MODEL_CFLAGS = $(TEST_CFLAGS) -fPIC -fvisibility=hidden
MODEL_NODE = t/model/node/chip.c t/model/node/chip.h t/model/node/core_events.c \
	t/model/node/memory_events.c t/model/node/node.c t/model/node/node.h \
	t/model/node/pmus.c t/model/node/pmus.h t/model/node/registers.c t/model/node/registers.h \
	t/model/node/switches.h t/model/node/tasks.c t/model/node/tasks.h \
	t/model/node/work.c t/model/node/work.h
MODEL_PRELOAD = t/model/preload/clock.c t/model/preload/counting.c \
	t/model/preload/descriptors.c t/model/preload/event.h t/model/preload/meters.c \
	t/model/preload/msr.c t/model/preload/perf.c t/model/preload/preload.h \
	t/model/preload/processes.c t/model/preload/schedule.c t/model/preload/steps.c \
	t/model/preload/wall_clock.c
MODEL_TOOL = t/model/tool/create.c t/model/tool/kernels.c t/model/tool/main.c \
	t/model/tool/pretend.c t/model/tool/switches.c t/model/tool/tool.h t/model/tool/tree.c \
	t/model/tool/tree_pmus.c t/model/tool/workload.c
MODEL_NAMES = dgemm stream scalar mixed idle imbalanced kernels
MODEL_LINK = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -o $@ $(filter %.o,$^) -pthread
model_objects = $(patsubst %.c,%.plain.o,$(filter %.c,$1))

t/model/%.plain.o: t/model/%.c $(filter %.h,$(MODEL_NODE) $(MODEL_PRELOAD) $(MODEL_TOOL))
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) -I. $(AM_CPPFLAGS) $(MODEL_CFLAGS) -O2 -g -c -o $@ $<

t/model/bin/jobmeter-model.so: $(call model_objects,$(MODEL_NODE) $(MODEL_PRELOAD))
	$(MODEL_LINK) -shared -Wl,-z,now -ldl -lm

t/model/bin/jobmeter-model: $(call model_objects,$(MODEL_NODE) $(MODEL_TOOL))
	$(MODEL_LINK) $(HWLOC_LIBS) $(JANSSON_LIBS) -lm
	@for name in $(MODEL_NAMES); do ln -sf jobmeter-model $(@D)/model-$$name; done

t/model/gpu/cards.plain.o t/model/gpu/main.plain.o t/model/gpu/nvml.plain.o \
	t/model/gpu/workload.plain.o: t/model/gpu/cards.h

t/model/bin/libnvidia-ml.so: $(call model_objects,t/model/gpu/cards.c t/model/gpu/nvml.c)
	$(MODEL_LINK) -shared -lm

t/model/bin/model-gpu: $(call model_objects,t/model/gpu/cards.c t/model/gpu/main.c t/model/gpu/workload.c)
	$(MODEL_LINK) -lm

model: t/model/bin/jobmeter-model t/model/bin/jobmeter-model.so t/model/bin/libnvidia-ml.so \
	t/model/bin/model-gpu
test-programs: model
.PHONY: model
CLEANFILES += t/model/bin/* t/model/*/*.plain.o

check_PROGRAMS += t/model/splitting
t_model_splitting_SOURCES = t/model/splitting.c t/model/shared_socket.c t/model/shared_socket.h \
	t/model/node/chip.c t/model/node/work.c
t_model_splitting_CFLAGS = $(TEST_CFLAGS)
t_model_splitting_LDADD = agent/libledger.la -lm
