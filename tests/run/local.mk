# Built like the stand-in, with no sanitizer, as the programs that get preloaded are.

run_test_programs = tests/run/faults tests/run/host_copies tests/run/host_to_host \
	tests/run/pinning tests/run/program
run_test_files = $(run_test_programs) tests/run/libearly.so tests/run/libinterposer.so
check_DATA += $(run_test_files)
CLEANFILES += $(run_test_files)
EXTRA_DIST += $(run_test_programs:=.c) tests/run/early.c tests/run/interposer.c tests/run/scenes.h

tests/run/faults: tests/run/faults.c
tests/run/host_copies: tests/run/host_copies.c
tests/run/host_to_host: tests/run/host_to_host.c
tests/run/pinning: tests/run/pinning.c
tests/run/program: tests/run/program.c
$(run_test_programs): copy/driver/driver.c $(standin_headers) tests/run/scenes.h \
		tests/standin/libcuda.so.1
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) -O3 -g -o $@ $(filter %.c,$^) \
		-Wl,--no-as-needed,--allow-shlib-undefined,-rpath-link,tests/standin \
		tests/standin/libcuda.so.1 $(LIBS)
tests/run/libinterposer.so: tests/run/interposer.c
	$(standin_link)
tests/run/libearly.so: tests/run/early.c tests/run/scenes.h tests/standin/libcuda.so.1
	$(standin_link) tests/standin/libcuda.so.1
