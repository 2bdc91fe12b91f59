# pytest runs everything, the cmocka programs included. PYTEST_FLAGS narrows a run: "-k sizes".

EXTRA_DIST += tests/install tests/pytest.ini tests/recordings \
	$(wildcard $(srcdir)/tests/*.py $(srcdir)/tests/*/*.py)

unit_cflags = $(AM_CFLAGS) $(CMOCKA_CFLAGS)

.PHONY: check-programs
check-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_LTLIBRARIES) $(check_DATA)

if HAVE_TEST_TOOLS
check-local: check-programs
	COPYTUNE_BUILD=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 CC='$(CC)' CFLAGS='$(CFLAGS)' \
		$(PYTHON) -m pytest $(abs_srcdir)/tests $(PYTEST_FLAGS)
else
check-local:
	@echo "the tests need cmocka, pytest and PyYAML: install them and configure again" >&2; false
endif
