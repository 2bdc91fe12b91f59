# pytest runs everything, the cmocka programs included. PYTEST_FLAGS narrows a run: "-k sizes".
PYTEST_PATHS = tests

EXTRA_DIST += tests/copy/driver/abi.c tests/formats/1 tests/formats/1.0.0 tests/formats/1.1.0 \
	tests/formats/client.c \
	tests/copy/strategies/staged/stress.c tests/etc/fleet/alerts_test.yaml \
	tests/inputs tests/install tests/pytest.ini tests/slurm/boot \
	tests/recordings $(wildcard $(addprefix $(srcdir)/tests/,*.py */*.py */*/*.py */*/*/*.py))

AM_CPPFLAGS += $(CMOCKA_CFLAGS)
with_tests_folder = $(AM_CPPFLAGS) -DCT_TESTS_FOLDER='"$(abs_srcdir)/tests"'

# What a program links unless it says otherwise, which only the cmocka programs do not.
LDADD = tests/libsupport.la
check_LTLIBRARIES += tests/libsupport.la
tests_libsupport_la_SOURCES = tests/support.c tests/support.h
tests_libsupport_la_LIBADD = probe/libfit.la policy/libstore.la $(CMOCKA_LIBS)

check_PROGRAMS += \
	tests/base/test_quantity \
	tests/copy/contention/test_wait_estimate \
	tests/copy/host/test_cpu_copy \
	tests/copy/host/test_cpus \
	tests/copy/host/test_pool \
	tests/copy/plan/test_planner \
	tests/copy/stats/test_estimate \
	tests/copy/stats/test_summary \
	tests/copy/strategies/test_pack \
	tests/formats/test_formats \
	tests/fuzz/test_corpus \
	tests/policy/store/test_config \
	tests/policy/test_ask \
	tests/policy/test_cost \
	tests/policy/test_policy \
	tests/policy/test_view \
	tests/probe/fit/test_fit \
	tests/probe/samples/test_samples \
	tests/probe/verify/test_verdict
tests_copy_strategies_test_pack_LDADD = copy/libstrategies.la base/libbase.la $(CMOCKA_LIBS)
tests_copy_host_test_cpu_copy_LDADD = $(tests_copy_strategies_test_pack_LDADD)
tests_copy_host_test_cpus_LDADD = $(tests_copy_strategies_test_pack_LDADD)
tests_copy_host_test_pool_LDADD = $(tests_copy_strategies_test_pack_LDADD)
tests_copy_contention_test_wait_estimate_SOURCES = tests/copy/contention/test_wait_estimate.c \
	copy/contention/wait_estimate.c
tests_copy_contention_test_wait_estimate_CPPFLAGS = $(AM_CPPFLAGS)
tests_copy_plan_test_planner_SOURCES = tests/copy/plan/test_planner.c \
	tests/copy/plan/host.c tests/copy/plan/host.h copy/plan/staging.c
tests_copy_plan_test_planner_CPPFLAGS = $(AM_CPPFLAGS)
tests_copy_plan_test_planner_LDADD = copy/libplan.la copy/libbatch.la $(LDADD)
tests_copy_stats_test_estimate_LDADD = copy/libtrace.la $(LDADD)
tests_copy_stats_test_summary_LDADD = copy/libtrace.la $(LDADD)
tests_formats_test_formats_CPPFLAGS = $(with_tests_folder)
tests_policy_test_ask_CPPFLAGS = $(with_tests_folder)
tests_policy_test_ask_LDADD = policy/libcopytune.la $(LDADD)
tests_policy_store_test_config_CPPFLAGS = $(with_tests_folder)
tests_fuzz_test_corpus_CPPFLAGS = $(with_tests_folder)
tests_fuzz_test_corpus_SOURCES = tests/fuzz/test_corpus.c tests/fuzz/targets.c tests/fuzz/targets.h

# Clients of libcopytune, for tests/policy/test_client.py.
check_PROGRAMS += tests/policy/client tests/policy/starved
tests_policy_client_LDADD = -lpthread
tests_policy_starved_LDADD = policy/libcopytune.la

include tests/fuzz/local.mk

.PHONY: check-programs
check-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES) $(check_DATA)

if HAVE_TEST_TOOLS
check-local: check-programs
	COPYTUNE_BUILD=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 CC='$(CC)' CFLAGS='$(CFLAGS)' \
		$(PYTHON) -m pytest --rootdir=$(abs_srcdir) $(PYTEST_PATHS:%=$(abs_srcdir)/%) \
		$(PYTEST_FLAGS)
else
check-local:
	@echo "the tests need cmocka, pytest, pytest-xdist and PyYAML:" \
		"install them and configure again" >&2; false
endif
