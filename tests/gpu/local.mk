# The GPU tests and the benchmark. Neither "make" nor "make install" touches them:
#
#   make gpu-tests            builds them into one folder, $(gpu_bin)
#   make bench                runs the benchmark; BENCH_FLAGS goes to its table: "--only kv"
#   make install-gpu-tests    copies that folder to $(gputestsdir), for a host with no compiler

gpu_bin = tests/gpu/bin
gpu_obj = tests/gpu/obj
gputestsdir = $(pkglibexecdir)/gpu-tests

gpu_headers = tests/gpu/client.hpp tests/gpu/kernels.hpp tests/gpu/policy.hpp tests/gpu/pinned.hpp \
	tests/gpu/harness.hpp tests/gpu/observe.hpp tests/gpu/trial.hpp tests/gpu/random_program.hpp \
	tests/bench/contestants.hpp tests/bench/cub.hpp tests/bench/timing.hpp \
	tests/bench/workload.hpp tests/bench/bare_kernel.h tests/bench/changes.hpp \
	tests/bench/neighbours.hpp tests/bench/hardships.hpp tests/bench/forms.hpp \
	tests/bench/turns.hpp
gpu_common = tests/gpu/client.cpp tests/gpu/kernels.cu tests/gpu/policy.cpp
gpu_tests = tests/gpu/harness.cpp tests/gpu/observe.cpp tests/gpu/per_thread.cpp \
	tests/gpu/trial.cpp tests/gpu/test_bytes.cpp tests/gpu/test_calls.cpp \
	tests/gpu/test_beside.cpp tests/gpu/test_memory.cpp tests/gpu/test_streams.cpp \
	tests/gpu/test_pageable.cpp tests/gpu/test_strided.cpp tests/gpu/test_blocks.cpp
gpu_client = tests/gpu/flags_client.cpp tests/gpu/trial.cpp
gpu_random = tests/gpu/random_program.cpp tests/gpu/random_runner.cpp
gpu_pinned = tests/gpu/pinned.cpp tests/gpu/pinned_calls.cpp tests/gpu/pinned_process.cpp \
	tests/gpu/observe.cpp
gpu_timing = tests/bench/timing.cpp tests/bench/workload.cpp
gpu_peers = tests/bench/contestants.cpp tests/bench/cub.cu
gpu_bench = tests/bench/bench.cpp $(gpu_peers)
gpu_beside = tests/bench/beside.cpp tests/bench/changes.cpp tests/bench/neighbours.cpp \
	tests/bench/bare_kernel.c $(gpu_peers)
gpu_pageable = tests/bench/pageable.cpp tests/bench/hardships.cpp $(gpu_peers)
gpu_forms = tests/bench/forms.cpp tests/bench/strided.cpp tests/bench/blocks.cpp $(gpu_peers)
gpu_targets = tests/bench/targets.cpp
gpu_preloaded = tests/bench/preloaded.cpp
gpu_copier = tests/bench/copier.cpp
gpu_pinner = tests/bench/pinner.cpp
gpu_stager = tests/bench/stager.cpp
gpu_scripts = tests/gpu/frameworks.py tests/gpu/compare_random.py tests/gpu/compare_pinned.py \
	tests/bench/harm.py tests/bench/jobs.py tests/bench/tensors.py \
	tests/bench/pinning.py tests/bench/pinning_jobs.py tests/bench/turns.py \
	tests/bench/estimates.py tests/bench/staging.py tests/bench/staging_jobs.py
gpu_data = tests/bench/workloads.csv tests/bench/shapes.csv tests/bench/beside.csv \
	tests/bench/workloads-pageable.csv
gpu_recording = tests/recordings/h100-cuda-13.2.csv

EXTRA_DIST += $(gpu_headers) $(gpu_common) $(gpu_timing) $(gpu_bench) $(gpu_beside) $(gpu_targets) \
	$(gpu_pageable) $(gpu_tests) $(gpu_client) $(gpu_data) tests/bench/lookup.c \
	$(gpu_forms) $(gpu_preloaded) $(gpu_random) $(gpu_copier) $(gpu_pinner) $(gpu_pinned) \
	$(gpu_stager) tests/bench/overhead.c tests/bench/totals.c $(gpu_scripts) \
	tests/gpu/run.sh tests/gpu/test_gpu.py

gpu_programs = $(gpu_bin)/copy-tests $(gpu_bin)/flags-client $(gpu_bin)/bench $(gpu_bin)/beside \
	$(gpu_bin)/pageable $(gpu_bin)/forms $(gpu_bin)/targets $(gpu_bin)/preloaded \
	$(gpu_bin)/random-programs $(gpu_bin)/copier $(gpu_bin)/pinner $(gpu_bin)/observe-pinned \
	$(gpu_bin)/stager
gpu_libraries = policy/libcopytune.la copy/libcopytune-cuda.la
gpu_ldlibs = -Lcopy/.libs -lcopytune-cuda -Lpolicy/.libs -lcopytune
gpu_includes = -I$(srcdir)/policy -I$(srcdir)/copy
gpu_warnings = $(filter -Wall -Wextra -Werror,$(WARNING_CFLAGS))
gpu_compile = $(MKDIR_P) $(@D) && $(NVCC) -std=c++17 -O2 -I$(srcdir) $(gpu_includes) \
	-Xcompiler -ffunction-sections $(gpu_warnings:%=-Xcompiler %) $(gpu_openmp) $(NVCCFLAGS) \
	-c -o $@ $<
gpu_inputs = $(gpu_headers) policy/copytune.h copy/copytune_cuda.h

$(gpu_obj)/%.cpp.o: %.cpp $(gpu_inputs)
	$(AM_V_GEN)$(gpu_compile)
$(gpu_obj)/tests/bench/bare_kernel.c.o: tests/bench/bare_kernel.c copy/libstrategies.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(COMPILE) -fPIC -c -o $@ $<
$(gpu_obj)/tests/gpu/kernels.cu.o: tests/gpu/kernels.cu tests/gpu/kernels.hpp
	$(AM_V_GEN)$(gpu_compile) $(NVCC_ARCHS)
$(gpu_obj)/tests/bench/cub.cu.o: tests/bench/cub.cu tests/bench/cub.hpp
	$(AM_V_GEN)$(gpu_compile) $(CUB_ARCHS)

$(gpu_bin)/copy-tests: $(gpu_tests:%=$(gpu_obj)/%.o)
$(gpu_bin)/flags-client: $(gpu_client:%=$(gpu_obj)/%.o)
$(gpu_bin)/observe-pinned: $(gpu_pinned:%=$(gpu_obj)/%.o)
$(gpu_bin)/bench: $(gpu_bench:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/beside: $(gpu_beside:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/beside: gpu_archives = copy/.libs/libstrategies.a policy/.libs/liblookup.a
$(gpu_bin)/pageable: $(gpu_pageable:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/forms: $(gpu_forms:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/targets: $(gpu_targets:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/preloaded: $(gpu_preloaded:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/random-programs: $(gpu_random:%=$(gpu_obj)/%.o)
$(gpu_bin)/copier: $(gpu_copier:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/pinner: $(gpu_pinner:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_bin)/stager: $(gpu_stager:%=$(gpu_obj)/%.o) $(gpu_timing:%=$(gpu_obj)/%.o)
$(gpu_obj)/tests/bench/stager.cpp.o: gpu_openmp = -Xcompiler -fopenmp
# Ordinary CUDA programs, which meet copytune only under "copytune run".
$(gpu_bin)/random-programs $(gpu_bin)/copier $(gpu_bin)/pinner: gpu_ldlibs =
$(gpu_bin)/stager: gpu_ldlibs = -Xcompiler -fopenmp
$(gpu_programs): $(gpu_common:%=$(gpu_obj)/%.o) | $(gpu_libraries)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) --no-device-link -o $@ $^ $(gpu_archives) \
		-Xlinker -s,--as-needed,--gc-sections -lpthread -ldl $(gpu_ldlibs)

$(gpu_bin)/lookup: tests/bench/lookup.c | policy/libcopytune.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(COMPILE) $(gpu_includes) $(LDFLAGS) -o $@ $< \
		-Lpolicy/.libs -lcopytune
$(gpu_bin)/overhead: tests/bench/overhead.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(COMPILE) $(LDFLAGS) -o $@ $< -ldl
$(gpu_bin)/totals: tests/bench/totals.c copy/libtrace.la policy/libstore.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(COMPILE) $(AM_LDFLAGS) $(LDFLAGS) -o $@ $< \
		copy/.libs/libtrace.a policy/.libs/libstore.a $(YAML_LIBS)

if HAVE_CUDA_RUNTIME
gpu-tests: $(gpu_programs) $(gpu_bin)/lookup $(gpu_bin)/overhead $(gpu_bin)/totals \
		tests/run/program tests/run/volumes
	$(AM_V_at)$(INSTALL_PROGRAM) tests/run/program tests/run/volumes $(gpu_bin)
	$(AM_V_at)$(INSTALL_DATA) $(gpu_data:%=$(srcdir)/%) $(gpu_bin)
	$(AM_V_at)$(INSTALL_DATA) $(srcdir)/$(gpu_recording) $(gpu_bin)/recording.csv
	$(AM_V_at)$(INSTALL_SCRIPT) $(gpu_scripts:%=$(srcdir)/%) $(gpu_bin)
	$(AM_V_at)$(INSTALL_SCRIPT) $(srcdir)/tests/gpu/run.sh $(gpu_bin)/run
else
gpu-tests:
	@echo "the GPU tests need nvcc, a CUDA runtime from 12.8 and CUB:" \
		"install them and configure again" >&2; false
endif

# In turn, since both would build the libraries at once.
bench: all
	$(MAKE) $(AM_MAKEFLAGS) gpu-tests
	PATH="$(abs_builddir)/cli:$$PATH" \
	LD_LIBRARY_PATH="$(abs_builddir)/policy/.libs:$(abs_builddir)/copy/.libs$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" \
		$(gpu_bin)/run bench $(BENCH_FLAGS)

install-gpu-tests: gpu-tests
	$(MKDIR_P) "$(DESTDIR)$(gputestsdir)"
	cp $(gpu_bin)/* "$(DESTDIR)$(gputestsdir)"

CLEANFILES += $(gpu_bin)/* $(gpu_obj)/tests/*/*.o

.PHONY: gpu-tests bench install-gpu-tests
