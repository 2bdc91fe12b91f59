include_HEADERS += copy/copytune_cuda.h
kernel_headers = copy/strategies/kernel/entries.cuh copy/strategies/kernel/piece.cuh \
	copy/strategies/kernel/rows.cuh
EXTRA_DIST += copy/libcopytune-cuda.sym copy/strategies/kernel/copy_kernel.cu $(kernel_headers)

# DIR/NAME.cu becomes DIR/NAME.image.c, which holds its fatbin as ct_NAME_image.
SUFFIXES = .cu .fatbin .image.c
# From glibc 2.42, GNU's math.h declares an rsqrt that clashes with that of CUDA 13.0 and 13.1.
device_cppflags = -U_GNU_SOURCE -D_DEFAULT_SOURCE -I$(top_srcdir)
.cu.fatbin:
	@$(MKDIR_P) $(@D)
if HAVE_NVCC
	$(AM_V_GEN)$(NVCC) -fatbin -O3 -Xfatbin -compress-all $(NVCC_ARCHS) $(NVCCFLAGS) \
		$(device_cppflags) -o $@ $<
else
	$(AM_V_GEN): >$@
endif
.fatbin.image.c:
	$(AM_V_GEN)name=ct_$(*F)_image; { \
		echo "#include <stddef.h>"; \
		echo "_Alignas(8) const unsigned char $$name[] = {"; \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
		echo "0 };"; \
		echo "const size_t $${name}_bytes = sizeof($$name) - 1;"; \
	} >$@.tmp && mv $@.tmp $@

copy/strategies/kernel/copy_kernel.fatbin: copy/strategies/kernel/table.h $(kernel_headers)
CLEANFILES += copy/strategies/kernel/copy_kernel.fatbin copy/strategies/kernel/copy_kernel.image.c

# The driver and batches, which the Python extension uses too.
noinst_LTLIBRARIES += copy/libbatch.la
copy_libbatch_la_SOURCES = \
	copy/batch/batch.c copy/batch/batch.h \
	copy/batch/rows.c copy/batch/rows.h \
	copy/batch/volume.c copy/batch/volume.h \
	copy/driver/context.c copy/driver/context.h \
	copy/driver/cuda_abi.h \
	copy/driver/driver.c copy/driver/driver.h \
	copy/driver/per_context.c copy/driver/per_context.h \
	copy/driver/stream.c copy/driver/stream.h
copy_libbatch_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize

# The strategies, which the shared library runs and the probe times.
noinst_LTLIBRARIES += copy/libstrategies.la
copy_libstrategies_la_SOURCES = \
	copy/batch/constraints.h \
	copy/host/cpu_copy.c copy/host/cpu_copy.h \
	copy/host/cpus.c copy/host/cpus.h \
	copy/host/faults.c copy/host/faults.h \
	copy/host/helper.c copy/host/helper.h \
	copy/host/numa.c copy/host/numa.h \
	copy/host/openmp.c copy/host/openmp.h \
	copy/host/page_state.c copy/host/page_state.h \
	copy/host/pages.c copy/host/pages.h \
	copy/host/parallel.c copy/host/parallel.h \
	copy/host/parallel_copy.c copy/host/parallel_copy.h \
	copy/host/pinned.c copy/host/pinned.h \
	copy/host/pinned_ranges.c copy/host/pinned_ranges.h \
	copy/host/pool.c copy/host/pool.h \
	copy/host/sysfs.h \
	copy/host/threads.c copy/host/threads.h \
	copy/plan/staging.c copy/plan/staging.h \
	copy/strategies/batch_call.c \
	copy/strategies/loop.c \
	copy/strategies/strategy.c copy/strategies/strategy.h \
	copy/strategies/kernel/launch.c \
	copy/strategies/kernel/module.c copy/strategies/kernel/module.h \
	copy/strategies/kernel/pack.c copy/strategies/kernel/pack.h \
	copy/strategies/kernel/pack_rows.c \
	copy/strategies/kernel/table.h \
	copy/strategies/kernel/table_buffers.c copy/strategies/kernel/table_buffers.h \
	copy/strategies/staged/faults.c copy/strategies/staged/faults.h \
	copy/strategies/staged/job.c copy/strategies/staged/job.h \
	copy/strategies/staged/layout.c copy/strategies/staged/layout.h \
	copy/strategies/staged/paging.c copy/strategies/staged/paging.h \
	copy/strategies/staged/pipeline.c copy/strategies/staged/pipeline.h \
	copy/strategies/staged/slots.c copy/strategies/staged/slots.h \
	copy/strategies/staged/staged.c copy/strategies/staged/staged.h
copy_libstrategies_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize
copy_libstrategies_la_LIBADD = copy/libbatch.la
nodist_copy_libstrategies_la_SOURCES = copy/strategies/kernel/copy_kernel.image.c

# The planner, which its unit tests link too.
noinst_LTLIBRARIES += copy/libplan.la
copy_libplan_la_SOURCES = \
	copy/batch/allocations.c copy/batch/allocations.h \
	copy/batch/indices.c copy/batch/indices.h \
	copy/batch/route.c copy/batch/route.h \
	copy/plan/captures.c copy/plan/captures.h \
	copy/plan/choose.c copy/plan/choose.h \
	copy/plan/loading.c copy/plan/loading.h \
	copy/plan/parts.c copy/plan/parts.h \
	copy/plan/plan.c copy/plan/plan.h \
	copy/plan/planner.c copy/plan/planner.h

# What was counted, which the shared library and the command both print.
noinst_LTLIBRARIES += copy/libtrace.la
copy_libtrace_la_SOURCES = \
	copy/stats/estimate.c copy/stats/estimate.h \
	copy/stats/routes.h \
	copy/stats/shared.c copy/stats/shared.h \
	copy/stats/summary.c copy/stats/summary.h \
	copy/stats/trace.c copy/stats/trace.h

lib_LTLIBRARIES += copy/libcopytune-cuda.la
copy_libcopytune_cuda_la_SOURCES = \
	copy/contention/canary.c copy/contention/canary.h \
	copy/contention/monitor.c copy/contention/monitor.h \
	copy/contention/wait_estimate.c copy/contention/wait_estimate.h \
	copy/device_policy.c copy/device_policy.h \
	copy/execute.c copy/execute.h \
	copy/host_memory.c copy/host_memory.h \
	copy/intercept/driver_call.h \
	copy/intercept/host_copies.c copy/intercept/host_copies.h \
	copy/intercept/intercept.c copy/intercept/intercept.h \
	copy/intercept/interface.c copy/intercept/interface.h \
	copy/intercept/long_copies.c copy/intercept/long_copies.h \
	copy/intercept/passthrough_cache.c copy/intercept/passthrough_cache.h \
	copy/intercept/promises.c copy/intercept/promises.h \
	copy/intercept/volumes.c copy/intercept/volumes.h \
	copy/libcopytune_cuda.c \
	copy/start.c copy/start.h \
	copy/stats/counters.c copy/stats/counters.h \
	copy/stats/long_call.c copy/stats/long_call.h \
	copy/stats/nvtx.c copy/stats/nvtx.h \
	copy/stats/own_summary.c copy/stats/own_summary.h
copy_libcopytune_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(NVTX_CPPFLAGS)
copy_libcopytune_cuda_la_LIBADD = copy/libplan.la copy/libstrategies.la copy/libtrace.la \
	policy/libstore.la policy/libcopytune.la
copy_libcopytune_cuda_la_LDFLAGS = $(library_ldflags) -version-info 3:0:2 \
	-Wl,--version-script=$(srcdir)/copy/libcopytune-cuda.sym
EXTRA_copy_libcopytune_cuda_la_DEPENDENCIES = copy/libcopytune-cuda.sym

# A client's own run path does not reach its libraries' dependencies, so in a tree outside the
# loader's search libcopytune-cuda has to find libcopytune beside itself.
copy_libcopytune_cuda_la_LDFLAGS += -Wl,-rpath,'$$ORIGIN'

# copytune_cuda.h includes copytune.h by the name that it has once installed.
AM_CPPFLAGS += -I$(top_srcdir)/policy
