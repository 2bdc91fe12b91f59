include_HEADERS += policy/copytune.h
EXTRA_DIST += policy/libcopytune.sym

# Reading and looking up: all that the shared library takes.
noinst_LTLIBRARIES += policy/liblookup.la
policy_liblookup_la_SOURCES = \
	policy/forms.h \
	policy/locate.c policy/locate.h \
	policy/policy.c policy/policy.h \
	policy/ranges.c policy/ranges.h \
	policy/read.c policy/read_entry.c \
	policy/reader.c policy/reader.h \
	policy/rules.c policy/rules.h \
	policy/routes.c policy/routes.h \
	policy/staging.h \
	policy/steps.c policy/steps.h \
	policy/strategies.c policy/strategies.h \
	policy/times.c policy/times.h \
	policy/cost.c policy/cost.h \
	policy/view.c policy/view.h \
	policy/vocabulary.c policy/vocabulary.h
policy_liblookup_la_LIBADD = base/libbase.la

# The same with writing and the configuration, for the programs and for intercepted calls.
noinst_LTLIBRARIES += policy/libstore.la
policy_libstore_la_SOURCES = \
	policy/store/built_in.c policy/store/built_in.h \
	policy/store/config.c policy/store/config.h \
	policy/store/health.c policy/store/health.h \
	policy/store/rates.c policy/store/rates.h \
	policy/store/retire.c policy/store/retire.h \
	policy/store/rollback.c policy/store/rollback.h \
	policy/store/run_policy.c policy/store/run_policy.h \
	policy/store/stale.c policy/store/stale.h \
	policy/store/store.c policy/store/store.h \
	policy/store/write.c policy/store/write.h
policy_libstore_la_LIBADD = policy/liblookup.la

lib_LTLIBRARIES += policy/libcopytune.la
policy_libcopytune_la_SOURCES = \
	policy/libcopytune.c \
	policy/ordinal.c policy/ordinal.h \
	policy/snapshot.c policy/snapshot.h
policy_libcopytune_la_LIBADD = policy/liblookup.la
policy_libcopytune_la_LDFLAGS = $(library_ldflags) -version-info 3:0:2 \
	-Wl,--version-script=$(srcdir)/policy/libcopytune.sym
EXTRA_policy_libcopytune_la_DEPENDENCIES = policy/libcopytune.sym

dist_man_MANS += docs/copytune-policy.5
