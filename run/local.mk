# It goes into every process, so it links nothing but the C library.
lib_LTLIBRARIES += run/libcopytune-wrappers.la
run_libcopytune_wrappers_la_SOURCES = \
	base/text.c \
	copy/stats/shared.c \
	run/calls.c run/calls.h \
	run/copies.c \
	run/exit.c \
	run/libc.c \
	run/library.c \
	run/lookup.c
run_libcopytune_wrappers_la_LDFLAGS = $(library_ldflags) -module -avoid-version \
	-Wl,--version-script=$(srcdir)/run/libcopytune-wrappers.sym
EXTRA_run_libcopytune_wrappers_la_DEPENDENCIES = run/libcopytune-wrappers.sym
EXTRA_DIST += run/libcopytune-wrappers.sym

# DT_RPATH, unlike DT_RUNPATH, is searched before LD_LIBRARY_PATH, which may hold another release.
# DT_AUXILIARY must not contain $ORIGIN: if this library were in /etc/ld.so.preload, glibc would
# refuse to start any setuid program.
lib_LTLIBRARIES += run/libcopytune-preload.la
run_libcopytune_preload_la_SOURCES = run/preload.c
run_libcopytune_preload_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wc,-nostartfiles \
	-Wl,--auxiliary=libcopytune-wrappers.so -Wl,--disable-new-dtags -Wl,-rpath,'$$ORIGIN'

dist_man_MANS += docs/copytune-trace.5
