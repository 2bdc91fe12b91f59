# The stand-in driver; see README.md in this folder. Plain rules build it, since it must have the
# driver's own file names, and must load into programs that were built without a sanitizer.

standin_clock = tests/standin/libstandin-clock.so
standin_cuda_sources = \
	tests/standin/context.c tests/standin/cost.c tests/standin/device.c \
	tests/standin/driver.c tests/standin/forms.c tests/standin/kernels.c \
	tests/standin/memcpy.c tests/standin/memory.c tests/standin/module.c \
	tests/standin/log.c tests/standin/pinned.c tests/standin/scenario.c \
	tests/standin/stream.c tests/standin/timeline.c tests/standin/volumes.c
standin_headers = \
	tests/standin/calls.h tests/standin/clock.h tests/standin/forms.h tests/standin/scenario.h \
	tests/standin/memory.h tests/standin/standin.h tests/standin/table_reader.h \
	copy/driver/cuda_abi.h copy/driver/driver.h copy/strategies/kernel/table.h probe/measure/kernels.h
standin_link = $(AM_V_CCLD)$(MKDIR_P) $(@D) && \
	$(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) -O2 -g -fPIC -shared -o $@ \
	-Wl,-soname,$(@F),-Bsymbolic-functions,-z,nodelete $(filter %.c %.so,$^) $(LIBS)

standin_libraries = $(standin_clock) tests/standin/libcuda.so.1 tests/standin/libnvidia-ml.so.1 \
	tests/standin/libstandin-paging.so
check_DATA = $(standin_libraries)
CLEANFILES += $(standin_libraries)

$(standin_clock): tests/standin/clock.c tests/standin/clock.h tests/standin/bus.c \
		tests/standin/bus.h tests/standin/scenario.c tests/standin/scenario.h
	$(standin_link)
tests/standin/libcuda.so.1: $(standin_cuda_sources) $(standin_headers) $(standin_clock)
	$(standin_link)
tests/standin/libnvidia-ml.so.1: tests/standin/nvml.c tests/standin/scenario.c \
		tests/standin/scenario.h
	$(standin_link)
tests/standin/libstandin-paging.so: tests/standin/paging.c tests/standin/log.c \
		tests/standin/scenario.c tests/standin/scenario.h $(standin_clock)
	$(standin_link)

EXTRA_DIST += $(standin_cuda_sources) $(standin_headers) tests/standin/clock.c \
	tests/standin/bus.c tests/standin/bus.h tests/standin/nvml.c tests/standin/paging.c tests/standin/README.md

check_PROGRAMS += tests/standin/client
tests_standin_client_LDADD =
