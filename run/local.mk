# It goes into every process, so it links nothing but the C library.
lib_LTLIBRARIES += run/libcopytune-preload.la
run_libcopytune_preload_la_SOURCES = \
	base/text.c \
	copy/stats/shared.c \
	run/calls.c run/calls.h \
	run/copies.c \
	run/exit.c \
	run/libc.c \
	run/library.c \
	run/lookup.c
run_libcopytune_preload_la_LDFLAGS = $(library_ldflags) -module -avoid-version \
	-Wl,--version-script=$(srcdir)/run/libcopytune-preload.sym
EXTRA_run_libcopytune_preload_la_DEPENDENCIES = run/libcopytune-preload.sym
EXTRA_DIST += run/libcopytune-preload.sym

dist_man_MANS += docs/copytune-trace.5
