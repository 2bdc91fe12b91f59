# Built like the stand-in, with no sanitizer, as the programs that get preloaded are.

run_test_programs = tests/run/faults tests/run/host_copies tests/run/host_to_host \
	tests/run/pinning tests/run/program tests/run/volumes
run_test_files = $(run_test_programs) tests/run/libearly.so tests/run/libinterposer.so
check_DATA += $(run_test_files)
CLEANFILES += $(run_test_files)
EXTRA_DIST += $(run_test_programs:=.c) tests/run/early.c tests/run/interposer.c tests/run/scenes.h
EXTRA_DIST += tests/run/call.c tests/run/call.h

tests/run/faults: tests/run/faults.c
tests/run/host_copies: tests/run/host_copies.c
tests/run/host_to_host: tests/run/host_to_host.c
tests/run/pinning: tests/run/pinning.c
tests/run/program: tests/run/program.c tests/run/call.c tests/run/call.h
tests/run/volumes: tests/run/volumes.c tests/run/call.c tests/run/call.h
$(run_test_programs): copy/driver/driver.c $(standin_headers) tests/run/scenes.h \
		tests/standin/libcuda.so.1
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) -O3 -g -o $@ $(filter %.c,$^) \
		-Wl,--no-as-needed,--allow-shlib-undefined,-rpath-link,tests/standin \
		tests/standin/libcuda.so.1 $(LIBS)
tests/run/libinterposer.so: tests/run/interposer.c
	$(standin_link)
tests/run/libearly.so: tests/run/early.c tests/run/scenes.h tests/standin/libcuda.so.1
	$(standin_link) tests/standin/libcuda.so.1

other_hooks = tests/run/liblimiter.so tests/run/liblimiter-versioned.so \
	tests/run/front/libcuda.so.1 tests/run/front/libcuda.so.1.1
check_DATA += $(other_hooks)
CLEANFILES += $(other_hooks)
EXTRA_DIST += tests/run/front.c tests/run/limiter.c tests/run/limiter.sym

tests/run/liblimiter.so: tests/run/limiter.c $(standin_headers)
	$(standin_link) -Wl,-Bno-symbolic
tests/run/liblimiter-versioned.so: tests/run/limiter.c tests/run/limiter.sym $(standin_headers)
	$(standin_link) -DVERSIONED -Wl,-Bno-symbolic,--version-script=$(filter %.sym,$^)
tests/run/front/libcuda.so.1: tests/run/front.c run/calls.h tests/run/front/libcuda.so.1.1
	$(standin_link) -Wl,--no-as-needed,-rpath-link,tests/standin $@.1
tests/run/front/libcuda.so.1.1: $(standin_cuda_sources) $(standin_headers) $(standin_clock)
	$(standin_link)
