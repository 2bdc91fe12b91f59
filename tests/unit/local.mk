EXTRA_DIST += tests/formats tests/inputs

check_LTLIBRARIES += tests/unit/libsupport.la
tests_unit_libsupport_la_SOURCES = tests/unit/support.c tests/unit/support.h
tests_unit_libsupport_la_CFLAGS = $(unit_cflags)
tests_unit_libsupport_la_LIBADD = probe/libfit.la policy/libpolicy.la $(CMOCKA_LIBS)

unit_test_cflags = $(unit_cflags) -DCT_TESTS_FOLDER='"$(abs_srcdir)/tests"'

check_PROGRAMS += tests/unit/test_config
tests_unit_test_config_CFLAGS = $(unit_test_cflags)
tests_unit_test_config_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_corpus
tests_unit_test_corpus_SOURCES = tests/unit/test_corpus.c tests/fuzz/targets.c tests/fuzz/targets.h
tests_unit_test_corpus_CFLAGS = $(unit_test_cflags)
tests_unit_test_corpus_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_fit
tests_unit_test_fit_CFLAGS = $(unit_test_cflags)
tests_unit_test_fit_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_formats
tests_unit_test_formats_CFLAGS = $(unit_test_cflags)
tests_unit_test_formats_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_policy
tests_unit_test_policy_CFLAGS = $(unit_test_cflags)
tests_unit_test_policy_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_quantity
tests_unit_test_quantity_CFLAGS = $(unit_test_cflags)
tests_unit_test_quantity_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_samples
tests_unit_test_samples_CFLAGS = $(unit_test_cflags)
tests_unit_test_samples_LDADD = tests/unit/libsupport.la

check_PROGRAMS += tests/unit/test_view
tests_unit_test_view_CFLAGS = $(unit_test_cflags)
tests_unit_test_view_LDADD = tests/unit/libsupport.la

# Clients of libcopytune, for tests/cli/test_client.py.
check_PROGRAMS += tests/unit/client tests/unit/starved
tests_unit_client_LDADD = -lpthread
tests_unit_starved_LDADD = policy/libcopytune.la

include tests/fuzz/local.mk
