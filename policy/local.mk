include_HEADERS += policy/copytune.h
EXTRA_DIST += policy/libcopytune.sym

# Reading and looking up: all that the shared library takes.
noinst_LTLIBRARIES += policy/liblookup.la
policy_liblookup_la_SOURCES = \
	policy/array.h policy/util.h \
	policy/document.c policy/document.h \
	policy/error.c policy/error.h \
	policy/input.c policy/input.h \
	policy/locate.c policy/locate.h \
	policy/policy.c policy/policy.h \
	policy/quantity.c policy/quantity.h \
	policy/ranges.c policy/ranges.h \
	policy/read.c policy/read_entry.c \
	policy/reader.c policy/reader.h \
	policy/text.c policy/text.h \
	policy/view.c policy/view.h \
	policy/words.c policy/words.h
policy_liblookup_la_LIBADD = $(YAML_LIBS)

# The same with writing and the configuration, for the programs.
noinst_LTLIBRARIES += policy/libpolicy.la
policy_libpolicy_la_SOURCES = \
	policy/config.c policy/config.h \
	policy/label.c policy/label.h \
	policy/output.c policy/output.h \
	policy/stale.c policy/stale.h \
	policy/store.c policy/store.h \
	policy/write.c policy/write.h
policy_libpolicy_la_LIBADD = policy/liblookup.la

lib_LTLIBRARIES += policy/libcopytune.la
policy_libcopytune_la_SOURCES = \
	policy/libcopytune.c \
	policy/ordinal.c policy/ordinal.h \
	policy/snapshot.c policy/snapshot.h
policy_libcopytune_la_LIBADD = policy/liblookup.la
policy_libcopytune_la_LDFLAGS = $(library_ldflags) -version-info 1:0:0 \
	-Wl,--version-script=$(srcdir)/policy/libcopytune.sym
EXTRA_policy_libcopytune_la_DEPENDENCIES = policy/libcopytune.sym

dist_man_MANS += docs/copytune-policy.5
